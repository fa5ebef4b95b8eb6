"""The indices, by family. Importing a family registers its members."""

from congruo.partitions.indices import association, information, matched, pairs

__all__ = ["association", "information", "matched", "pairs"]
