"""Many partitions side by side, and the tables of one more partition against all of them."""

from collections.abc import Sequence
from functools import cached_property

import numpy as np

from congruo._kernels.profiles import count_cells, sum_own_cells
from congruo._memory import require_memory
from congruo._threads import blocks
from congruo._types import Array, Floats

BLOCK_ENTRIES = 2**17  # of the codes: they stay in the cache while they are transposed


class Ensemble:
    """Partitions whose classes are numbered in one sequence, the columns.

    Attributes:
        codes: Each individual's column in each partition, or -1.
        owners: Each column's partition.
        n_votes: In how many partitions each individual has a class.
    """

    def __init__(self, partitions: Sequence[Array]) -> None:
        """Each partition numbers its classes from 0, with -1 for individuals that it leaves out."""
        self.n, self.n_partitions = len(partitions[0]), len(partitions)
        self.n_classes = np.array([int(partition.max()) + 1 for partition in partitions])
        self.owners = np.repeat(np.arange(self.n_partitions), self.n_classes)
        if len(self.owners) >= 2**31:
            raise ValueError("the partitions have 2**31 classes or more between them; pass fewer partitions")
        self.firsts = (np.cumsum(self.n_classes) - self.n_classes).astype(np.int32)
        require_memory(4 * self.n * self.n_partitions, f"reading {self.n_partitions:,} partitions", "pass fewer")
        self.codes = np.empty((self.n, self.n_partitions), np.int32)
        self.n_votes = np.empty(self.n, np.int32)
        for block in blocks(self.n, max(BLOCK_ENTRIES / self.n_partitions, 1024)):
            classes = np.array([partition[block] for partition in partitions], np.int32)
            labelled = classes >= 0
            classes += self.firsts[:, None] * labelled
            self.codes[block], self.n_votes[block] = classes.T, labelled.sum(axis=0, dtype=np.int32)

    def partition(self, number: int) -> Array:
        return np.maximum(self.codes[:, number] - self.firsts[number], -1)


def without_gaps(labels: Array) -> tuple[Array, Array]:
    """The classes renumbered in their order so that none is empty, and their sizes. -1 stays."""
    sizes = np.bincount(labels + 1)[1:]
    if sizes.all():
        return labels, sizes
    return np.append(np.cumsum(sizes > 0) - 1, -1).astype(np.int32)[labels], sizes[sizes > 0]


class Profiles:
    """How the members of each class fall into the ensemble's columns. Individuals labelled -1 are left out.

    Attributes:
        rows, columns, counts: The class, column and count of each non-empty cell, class by class.
    """

    def __init__(self, ensemble: Ensemble, labels: Array) -> None:
        self.ensemble = ensemble
        self.labels, self.sizes = without_gaps(labels)
        self.n_classes = len(self.sizes)
        narrow = self.labels.astype(np.int16) if self.n_classes < 2**15 else self.labels  # sorts in linear time
        self.starts = np.concatenate([[0], np.cumsum(self.sizes)])
        self.members = np.argsort(narrow, kind="stable")[ensemble.n - self.starts[-1] :]
        self._grouping = ensemble.codes, self.members, self.starts, len(ensemble.owners)
        self.cell_starts, self.columns, self.counts = count_cells(*self._grouping)
        self.rows = np.repeat(np.arange(self.n_classes), np.diff(self.cell_starts))

    @cached_property
    def pairs(self) -> Array:
        """Each cell's place in an array of classes by partitions."""
        return self.rows * self.ensemble.n_partitions + self.ensemble.owners.take(self.columns)

    @cached_property
    def present(self) -> Array:
        """How many members of each class each partition labels."""
        shape = self.n_classes, self.ensemble.n_partitions
        return np.bincount(self.pairs, self.counts, shape[0] * shape[1]).reshape(shape)

    @cached_property
    def row_totals(self) -> Floats:
        """For each cell, the total of its row in its own partition's table."""
        return self.present.take(self.pairs)

    @cached_property
    def column_totals(self) -> Array:
        return np.bincount(self.columns, self.counts).take(self.columns)

    @cached_property
    def shares(self) -> Floats:
        return self.counts / self.row_totals

    def sum_by_individual(self, values: Floats) -> Floats:
        """Over the partitions, the sum of the values of the cells that each individual falls in."""
        return sum_own_cells(*self._grouping, self.cell_starts, self.columns, values)

    def agreement_with(self, chosen: Array) -> Floats:
        """How many partitions put each individual with the chosen member of its class."""
        codes = self.ensemble.codes[chosen]
        cell_starts = np.concatenate([[0], np.cumsum(self.ensemble.n_votes[chosen])])
        return sum_own_cells(*self._grouping, cell_starts, codes[codes >= 0], np.ones(cell_starts[-1]))

    def summed_overlaps(self) -> Floats:
        """Each individual's n_ij / max(r_i, c_j), as in `element_similarity`, summed over the partitions."""
        return self.sum_by_individual(self.counts / np.maximum(self.row_totals, self.column_totals))
