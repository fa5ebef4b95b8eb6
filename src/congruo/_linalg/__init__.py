"""Linear algebra that the jobs share."""
