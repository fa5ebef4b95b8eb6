"""From labels as users hold them to a table."""
