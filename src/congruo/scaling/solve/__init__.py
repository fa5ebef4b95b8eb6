"""The search for a map of low stress."""
