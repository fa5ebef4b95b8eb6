"""The indices, by family. Importing a family registers its members."""

from congruo.partitions.indices import association, information, matched, overlaps, pairs, raters

__all__ = ["association", "information", "matched", "overlaps", "pairs", "raters"]
