"""What many partitions of the same individuals agree on."""
