"""What a map is asked to minimise, one criterion a file."""
