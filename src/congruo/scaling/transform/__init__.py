"""Placing further objects on a fitted map."""
