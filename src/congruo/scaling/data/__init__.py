"""Reading the objects to place, and the dissimilarities of their pairs."""
