"""The races, by subject. Each module lists its own in RACES."""
