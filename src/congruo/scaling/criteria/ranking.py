"""The pairs in the order of their dissimilarities, and the levels that isotonic regression works on."""

import itertools
from typing import NamedTuple

import numpy as np

from congruo._kernels import ranking
from congruo._memory import require_memory
from congruo._threads import Team, blocks, sort_in_place
from congruo._types import Array, Floats
from congruo.scaling.data.bands import count_pairs, over_bands
from congruo.scaling.problem import Problem

TIE = 1e-12  # relative; distances that are equal on paper differ by rounding
BLOCK = 2**17
BYTES_PER_PAIR = 100
MOST_RANKED = 65_000


class Levels(NamedTuple):
    n: int
    rows: Array
    cols: Array
    weights: Floats | None
    starts: Array  # of each level among the sorted pairs, then their number
    loose: Array
    cuts: Array  # the first level of each thread's part, then their number
    of_pair: Array  # condensed


def check_rankable(n: int, way_out: str) -> None:
    require_memory(BYTES_PER_PAIR * count_pairs(n), f"ranking the pairs of {n:,} objects", way_out)
    if n > MOST_RANKED:
        raise ValueError(f"non-metric stress takes at most {MOST_RANKED:,} objects, not {n:,}; {way_out}")


class Ranking:
    def __init__(self, problem: Problem, primary: bool, team: Team) -> None:
        self.n, self.primary, self.team = problem.pairs.n, primary, team
        source, criterion, width = problem.pairs.source, problem.terms(), self.n.bit_length()
        keys = np.empty(count_pairs(self.n), np.uint64)
        list(over_bands(lambda i, j: ranking.pack_keys(criterion, i, j, width, keys), self.n, team, 2 * source.cost))
        sort_in_place(keys, team)
        keys = keys[: np.searchsorted(keys, ~np.uint64(0))]
        self.rows, self.cols = np.empty((2, len(keys)), np.int32)
        self.values = np.empty(len(keys))

        def read(block: slice) -> None:
            ranking.unpack_keys(keys[block], width, self.rows[block], self.cols[block])
            np.maximum(source.pairs(self.rows[block], self.cols[block]), 0, out=self.values[block])

        team.map(read, blocks(len(keys), BLOCK))
        self._finish_sorting(keys, 2 * width)
        weights = problem.weight_source
        self.weights = None if weights is None else weights.pairs(self.rows, self.cols)
        rises = np.ones(len(keys) + 1, bool)
        np.less(self.values[:-1], self.values[1:] * (1 - TIE), out=rises[1:-1])
        self.starts = np.flatnonzero(rises)

    def _finish_sorting(self, keys: Array, name_bits: int) -> None:
        """Order the pairs whose keys held the same leading bits."""
        falls = np.flatnonzero(self.values[1:] < self.values[:-1])
        if not (self.values[falls + 1] < self.values[falls] * (1 - TIE)).any():
            return
        keys >>= name_bits
        shared = np.zeros(len(keys) + 1, bool)
        np.equal(keys[1:], keys[:-1], out=shared[1:-1])
        doubtful = np.flatnonzero(shared[1:] | shared[:-1])
        order = doubtful[np.argsort(self.values[doubtful])]
        for column in (self.rows, self.cols, self.values):
            column[doubtful] = column[order]

    @property
    def n_levels(self) -> int:
        return len(self.starts) - 1

    def levels(self, most: int | None = None) -> Levels:
        """One level per distinct value, or about `most` of them, each of neighbouring values treated as equal."""
        starts, size = self.starts, len(self.rows)
        single, fewest_loose = np.array(True), 1
        if most is not None and most < self.n_levels:
            # Cutting on both sides of each quantile leaves a large group of ties a level to itself.
            after = np.searchsorted(starts, np.arange(most) * size // most, "right")
            large = starts[after] - starts[after - 1] > size / most
            kept = np.sort(np.concatenate([after - 1, after[large], [self.n_levels]]))
            kept = kept[np.diff(kept, prepend=-1) > 0]
            starts, single, fewest_loose = starts[kept], np.diff(kept) == 1, size // most
        loose = (np.diff(starts) > fewest_loose) & single & self.primary
        parts = [block.start for block in blocks(size, max(BLOCK, min(size / 16, 2**23)))]
        cuts = np.unique(np.searchsorted(starts, [*parts, size]))
        of_pair = np.full(count_pairs(self.n), len(loose), np.int32)
        spans = list(itertools.pairwise(cuts.tolist()))
        self.team.map(lambda span: ranking.assign_levels(self.rows, self.cols, starts, *span, self.n, of_pair), spans)
        return Levels(self.n, self.rows, self.cols, self.weights, starts, loose.view(np.uint8), cuts, of_pair)
