"""Monte Carlo p-values, and the permutations behind every permutation test."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np

from congruo._checks import check_count
from congruo._kernels.permutations import draw
from congruo._memory import require_memory
from congruo._threads import Team
from congruo._types import Array, Floats, Seed

TIE = 1e-12  # relative; statistics that are equal on paper differ by rounding
MOST_PERMUTATIONS = 10**8


def lower_tail(samples: Floats, value: float, scale: float = 0.0) -> float:
    """The Monte Carlo p-value, which counts the observation among the samples and so is never 0.

    `scale` is the size of the terms of a statistic that is a small difference, and so has their rounding errors.
    """
    if math.isnan(value) or len(samples) == 0:
        return math.nan
    slack = TIE * max(scale, abs(value), float(np.abs(samples).max()))
    return (1 + int(np.count_nonzero(samples <= value + slack))) / (1 + len(samples))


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

    def evaluate(self, statistics: Callable[[Array], Floats], per_block: float, team: Team) -> Floats:
        """A row of statistics for the objects' own order, then one for each permutation.

        `statistics` takes up to `per_block` orders, and returns a row for each.
        """
        total, step = self.count + 1, max(int(per_block), 1)

        def run(first: int) -> Floats:
            orders = self.orders(first, min(first + step, total))
            if first == 0:
                orders[0] = np.arange(self.n)
            return statistics(orders).reshape(len(orders), -1)

        parts: list[Floats] = []
        with team.bar("permutations", total) as advance:
            for part in team.stream(run, range(0, total, step)):
                if not parts:
                    require_memory(32 * total * part.shape[1], "the permuted statistics", "lower n_permutations")
                parts.append(part)
                advance(len(part))
        return np.concatenate(parts)


def upper_tails(statistics: Floats) -> Floats:
    """The p-value of each column of what `Permutations.evaluate` returned: shares or correlations, large if extreme."""
    return np.array([lower_tail(-column[1:], -column[0], scale=1.0) for column in statistics.T])
