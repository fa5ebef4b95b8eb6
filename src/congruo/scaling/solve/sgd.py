"""Stochastic descent under a falling step, which finds a good basin for the exact descent to finish in.

It takes the pairs (i, i + s) for one shift s at a time. Among many objects a sample of the shifts is enough.
"""

import math
from collections.abc import Callable

import numpy as np

from congruo._kernels import sgd, shuffling
from congruo._kernels.sources import Source
from congruo._memory import require_memory
from congruo._threads import Team, blocks
from congruo._types import Array, Floats
from congruo.scaling.data.bands import count_pairs, over_bands
from congruo.scaling.problem import Problem, StressSums
from congruo.scaling.solve.descent import Settings

EPOCHS = 18
MOST_VISITS = 10_000
MOST_SHIFTS = 1024
HEAVY = 10
MISSING = -1  # as a target
WORK_BETWEEN_REPORTS = 2**27


def _choose_shifts(n: int, count: float, seed: int) -> Array:
    shifts = np.arange(1, n // 2 + 1)
    if len(shifts) <= count:
        return shifts
    return np.sort(np.random.default_rng(seed).choice(shifts, int(count), replace=False))


class Sgd:
    """The pairs of one problem by shift, shared by all its starts. `fill` may offer a quicker table of targets."""

    def __init__(
        self,
        problem: Problem,
        sums: StressSums,
        settings: Settings,
        fill: Callable[[Array, Array], None] | None = None,
    ) -> None:
        self.problem, self.n, self.settings = problem, problem.pairs.n, settings
        self.unit = problem.pairs.typical or 1.0
        typical_weight = sums.normaliser / (self.unit**2 * count_pairs(self.n) * problem.known_share) or 1.0
        self.weight_unit = typical_weight * self.unit**problem.power
        median_degree = float(np.sort(sums.degrees)[self.n // 2])
        self.heaviness = median_degree / (max(self.n - 1, 1) * problem.known_share * typical_weight)
        # Where a few pairs hold the weight, a sample of the shifts would leave them out.
        count = math.inf if self.heaviness > HEAVY else MOST_SHIFTS / problem.known_share
        self.shifts = _choose_shifts(self.n, count, settings.seed)
        size = 4 * self.n * len(self.shifts) * (1 if problem.weights is None else 2)
        require_memory(size, f"annealing {self.n:,} objects", "use fewer objects, or solver='smacof'")
        self.targets, self.weights = sgd.padded(len(self.shifts), self.n), None
        if fill is None:
            self._fill(self.targets, problem.pairs.source, 1 / self.unit, settings.team)
        else:
            # Its first band would otherwise fault in every page, on one thread and deaf to Ctrl-C.
            settings.team.map(lambda rows: self.targets[rows].fill(0), blocks(len(self.shifts), 2**22 / self.n))
            fill(self.shifts, self.targets)
        if problem.power and problem.has_unlike_pairs_at_0:
            # The stress leaves them out. Drawn together as twins are, a chain of them would shrink the map to a point.
            self.targets[self.targets == 0] = MISSING
        if problem.weight_source is not None:
            self.weights = sgd.padded(len(self.shifts), self.n)
            self._fill(self.weights, problem.weight_source, 1 / self.weight_unit, settings.team)

    def _fill(self, table: Array, source: Source, factor: float, team: Team) -> None:
        if len(self.shifts) == self.n // 2:
            cost = source.cost + 1
            list(over_bands(lambda first, last: sgd.fill_band(source, first, last, factor, table), self.n, team, cost))
        else:
            rows = blocks(len(self.shifts), min(len(self.shifts) / 8, 2**24 / self.n / source.cost))
            team.map(lambda block: sgd.fill_shifts(source, self.shifts[block], factor, table[block]), rows)

    def count_visits(self, epochs: int) -> int:
        """An object needs a number of moves, not a number per partner, so large problems take fewer epochs."""
        return min(epochs * (self.n // 2), math.ceil(MOST_VISITS * epochs / EPOCHS / self.problem.known_share))

    def anneal(self, starts: Floats, steps: Floats, radii: Floats, seeds: Array) -> Floats:
        """Take a stack of maps, each with a seed and a row of steps, through one visit for each radius."""
        (n_maps, n_axes, n), problem, n_shifts = starts.shape, self.problem, len(self.shifts)
        maps = sgd.padded(n_maps * n_axes, n).reshape(n_maps, n_axes, -1)
        # The noise parts coincident objects and lets a flat start leave its plane.
        noise = 1e-3 * shuffling.noise(seeds, n_axes, n)
        maps[..., :n] = (starts / self.unit).clip(-1e12, 1e12) + noise
        visits = shuffling.orders(seeds, n_shifts, len(radii))
        if problem.power and problem.weights is None:
            steps = steps / self.weight_unit
        radii = radii / self.unit
        tables = self.targets, self.weights, problem.terms(), self.shifts
        for batch in blocks(len(radii), WORK_BETWEEN_REPORTS / starts.size):
            sgd.sweep(maps, n, *tables, visits[:, batch], steps[:, batch], radii[batch], self.settings.stop)
            self.settings.on_pass(n_maps * (batch.stop // n_shifts - batch.start // n_shifts))
        annealed = np.multiply(maps[..., :n], self.unit, dtype=np.float64)
        # Weights beyond the range of float32 are left to the exact descent.
        return problem.join_twins(np.where(np.isfinite(annealed).all(axis=(1, 2), keepdims=True), annealed, starts))

    def cool(self, starts: Floats, first_steps: Floats, seeds: Array) -> Floats:
        count, n_axes = self.count_visits(EPOCHS), starts.shape[1]
        if n_axes > 3:  # more axes leave fewer local minima
            count = min(count, max(3 * MOST_VISITS // n_axes, 500))
        steps = first_steps[:, None] * np.square(np.arange(count, 0, -1) / count)
        # Short heavy pairs, as in tight clusters, still move when the long ones have stopped.
        if self.heaviness > HEAVY:
            steps = np.hstack([steps, steps / self.heaviness])
        return self.anneal(starts, steps, np.full(steps.shape[1], np.inf), seeds)
