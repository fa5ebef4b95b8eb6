"""The ways from objects to a fitted map, by their number and by how their pairs hang together."""
