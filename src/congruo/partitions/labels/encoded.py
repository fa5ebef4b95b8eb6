"""A partition as integer codes, with the way back to its labels."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from congruo._types import Array
from congruo.partitions.labels.distinct import Categories, factorize, find_missing, join, narrow, objects, unite

MISSING = -1


class Encoded(NamedTuple):
    """One partition. Integer labels are their own codes; others have a `decode`, and then -1 means missing."""

    codes: Array
    decode: Callable[[Array], Array] | None = None
    bounds: tuple[int, int] | None = None
    categories: Categories | None = None  # of a categorical, whose codes are positions among them

    def has_missing(self, ascending_codes: Array) -> bool:
        return self.decode is not None and len(ascending_codes) > 0 and ascending_codes[0] == MISSING

    def labels(self, ascending_codes: Array) -> Array:
        """The labels that the codes stand for, with None for the missing."""
        if self.decode is None:
            return ascending_codes.astype(self.codes.dtype)
        if self.has_missing(ascending_codes):
            return join([objects([None]), self.decode(ascending_codes[1:])])
        return narrow(self.decode(ascending_codes))

    def listed(self, ascending_codes: Array) -> tuple[Array, Array]:
        """Those labels in the order in which tables list them, and the place of each code there.

        Categories keep their own order, other labels are sorted if they can be, and the missing come last.
        """
        labels, places = self.labels(ascending_codes), np.arange(len(ascending_codes))
        if self.categories is not None:
            return (np.roll(labels, -1), np.roll(places, 1)) if self.has_missing(ascending_codes) else (labels, places)
        if labels.dtype.kind != "O" and (labels[1:] > labels[:-1]).all():
            return labels, places
        labels, (places,) = unite([labels])
        return labels, places

    def classes(self) -> tuple[Array, Array]:
        """The labels that occur, as `listed`, and each individual's position among them: -1 if it has no label."""
        partition = self.renumbered()
        shifted = np.add(partition.codes, 1, dtype=np.intp)
        sizes = np.bincount(shifted, minlength=1)
        present = np.flatnonzero(sizes[1:])
        positions = np.full(len(sizes), MISSING, np.int32)
        labels, positions[present + 1] = partition.listed(present)
        return labels, positions.take(shifted)

    def each_label(self) -> Array:
        """One label per individual, None for the missing."""
        labels, positions = self.classes()
        return (join([labels, objects([None])]) if (positions == MISSING).any() else labels)[positions]

    def renumbered(self) -> Encoded:
        """The same partition with codes that leave no gaps."""
        return self if self.decode is not None else from_codes(*factorize(self.codes))


def from_codes(codes: Array, labels: Array, has_missing: bool = False) -> Encoded:
    """Send the labels that mean "missing" to one code, and merge those that are equal, such as 0.0 and -0.0."""
    missing = find_missing(labels)
    # Equal floats can differ in their bits: in the sign of zero, or in the padding of long doubles.
    twins = labels.dtype.char in "gFDG" or (labels.dtype.kind == "f" and np.count_nonzero(labels) < len(labels) - 1)
    if twins or missing.any():
        distinct, (positions,) = unite([labels[~missing]])
        if len(distinct) < len(labels):
            recoded = np.full(len(labels) + 1, MISSING, np.int32)
            recoded[:-1][~missing] = positions
            codes, labels, has_missing = recoded[codes], distinct, True
    return Encoded(codes, labels.take, (-has_missing, max(len(labels) - 1, 0)))


def from_categories(codes: Array, labels: Array, ordered: bool) -> Encoded:
    return Encoded(codes, labels.take, (MISSING, max(len(labels) - 1, 0)), Categories(labels, ordered))


def with_gaps(present: Encoded, missing: Array) -> Encoded:
    """The partition of all individuals, from that of those who have a label."""
    present = present.renumbered()
    codes = np.full(len(missing), MISSING, np.int64)
    codes[~missing] = present.codes
    return present._replace(codes=codes, bounds=present.bounds and (MISSING, present.bounds[1]))
