"""Monte Carlo p-values, and the permutations behind every permutation test."""

import math
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from congruo._checks import check_count
from congruo._kernels.permutations import draw
from congruo._threads import Team
from congruo._types import Array, Floats, Seed

TIE = 1e-12  # relative; statistics that are equal on paper differ by rounding
MOST_PERMUTATIONS = 10**8


def _pvalue(n_as_extreme: Any, n_samples: int) -> Any:
    """The Monte Carlo p-value, which counts the observation among the samples and so is never 0."""
    return (1 + n_as_extreme) / (1 + n_samples)


def lower_tail(samples: Floats, value: float) -> float:
    """The p-value of a statistic that is small if extreme."""
    if math.isnan(value) or len(samples) == 0:
        return math.nan
    slack = TIE * max(abs(value), float(np.abs(samples).max()))
    return _pvalue(int(np.count_nonzero(samples <= value + slack)), len(samples))


class Tested(NamedTuple):
    """An entry for each statistic."""

    observed: Floats
    pvalues: Floats


class Permutations:
    """Random orders of n objects, each of which stays in its stratum. `strata` holds class numbers from 0."""

    def __init__(self, n: int, n_permutations: Any, strata: Array | None, rng: Seed) -> None:
        self.n, self.count = n, check_count("n_permutations", n_permutations, 0, MOST_PERMUTATIONS)
        self.stratified = strata is not None
        self.strata = np.zeros(n, np.intp) if strata is None else strata
        self._members = np.argsort(self.strata, kind="stable").astype(np.int32)
        sizes = np.bincount(self.strata)
        if self.stratified and sizes.max() < 2:
            raise ValueError("strata puts every object in a group of its own, which leaves nothing to permute")
        self._edges = np.append(0, sizes.cumsum())
        self._seed = int(np.random.default_rng(rng).integers(2**63))

    def orders(self, first: int, last: int) -> Array:
        """Permutations number `first` to `last`, one a row."""
        return draw(self._seed, first, last, self._members, self._edges)

    def can_move(self, values: Array) -> bool:
        """Whether the values differ within some stratum, so that a permutation can change them."""
        same_stratum = np.diff(self.strata[self._members]) == 0
        listed = values[self._members]
        return bool((listed[1:] != listed[:-1])[same_stratum].any())

    def test(self, statistics: Callable[[Array], Floats], per_block: float, team: Team) -> Tested:
        """The statistics in the objects' own order, and their p-values. Only counts are kept of the permutations.

        `statistics` takes up to `per_block` orders, and returns a row for each. They are shares or correlations, large
        if extreme, whose rounding errors are those of numbers near 1.
        """
        total, step = self.count + 1, max(int(per_block), 1)

        def run(first: int) -> Floats:
            orders = self.orders(first, min(first + step, total))
            if first == 0:
                orders[0] = np.arange(self.n)
            return statistics(orders).reshape(len(orders), -1)

        with team.bar("permutations", total) as advance:
            parts = team.stream(run, range(0, total, step))
            first_part = next(parts)
            observed = first_part[0].copy()
            threshold = observed - TIE * np.maximum(np.abs(observed), 1)
            n_as_extreme = np.count_nonzero(first_part[1:] >= threshold, axis=0)
            advance(len(first_part))
            for part in parts:
                n_as_extreme += np.count_nonzero(part >= threshold, axis=0)
                advance(len(part))
        untested = np.isnan(observed) | (self.count == 0)
        return Tested(observed, np.where(untested, np.nan, _pvalue(n_as_extreme, self.count)))
