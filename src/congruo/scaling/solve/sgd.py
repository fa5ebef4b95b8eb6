"""Annealed stochastic descent, which finds a good basin for the exact solver to finish in."""

from __future__ import annotations

import math
from collections.abc import Callable

import numpy as np

from congruo._kernels import sgd, shuffling
from congruo._kernels.sources import Matrix, Source
from congruo._memory import fits_in_memory
from congruo._threads import Team, blocks
from congruo._types import Array, Floats
from congruo.scaling.data.bands import count_pairs, over_bands
from congruo.scaling.problem import Problem, StressSums

EPOCHS = 18
MOST_VISITS = 10_000
HEAVY = 10
BATCH_BYTES = 2**25
ALWAYS_STORED = 2**27
WORK_BETWEEN_SIGNALS = 2**27

OnPass = Callable[[int], object]  # told of passes over the pairs; it raises if the call has been interrupted


class Annealer:
    """The pairs of one problem by cyclic shift, shared by all its starts."""

    def __init__(self, problem: Problem, sums: StressSums, team: Team, on_pass: OnPass, precise: bool = False) -> None:
        self.problem, self.n, self.on_pass, self.precise = problem, problem.pairs.n, on_pass, precise
        self.unit = problem.pairs.typical or 1.0
        typical_weight = sums.normaliser / (self.unit**2 * count_pairs(self.n) * problem.known_share) or 1.0
        self.weight_unit = typical_weight * self.unit**problem.power
        median_degree = float(np.sort(sums.degrees)[self.n // 2])
        self.heaviness = median_degree / (max(self.n - 1, 1) * problem.known_share * typical_weight)
        self.shifts = np.arange(1, self.n // 2 + 1)
        size = 4 * self.n * len(self.shifts) * (1 if problem.weights is None else 2)
        worth_it = size <= ALWAYS_STORED or isinstance(problem.pairs.source, Matrix)
        self.tables = self._tabulate(None, team) if worth_it and fits_in_memory(2 * size) else None

    def count_visits(self, epochs: int) -> int:
        """An object needs a number of moves, not a number per partner, so large problems take fewer epochs."""
        return min(epochs * (self.n // 2), math.ceil(MOST_VISITS * epochs / EPOCHS / self.problem.known_share))

    def _table(self, source: Source, factor: float, shifts: Array | None, team: Team) -> Array:
        table = sgd.padded(len(self.shifts if shifts is None else shifts), self.n, False)
        if shifts is None:
            list(over_bands(lambda i, j: sgd.fill_band(source, i, j, factor, table), self.n, team, source.cost + 1))
        else:
            rows = blocks(len(shifts), min(len(shifts) / 8, 2**24 / self.n / source.cost))
            team.map(lambda block: sgd.fill_shifts(source, shifts[block], factor, table[block]), rows)
        return table

    def _tabulate(self, shifts: Array | None, team: Team) -> tuple[Array, Array | None]:
        """The targets and weights of some shifts, or of all."""
        weights = self.problem.weight_source
        targets = self._table(self.problem.pairs.source, 1 / self.unit, shifts, team)
        return targets, None if weights is None else self._table(weights, 1 / self.weight_unit, shifts, team)

    def anneal(self, starts: Floats, steps: Floats, radii: Floats, seeds: Array, team: Team) -> Floats:
        """Take a stack of maps, each with a seed and a row of steps, through one visit for each radius."""
        (n_maps, n_axes, n), problem = starts.shape, self.problem
        maps = sgd.padded(n_maps * n_axes, n, self.precise).reshape(n_maps, n_axes, -1)
        # The noise parts coincident objects and lets a flat start leave its plane.
        noise = (1e-12 if self.precise else 1e-3) * shuffling.noise(seeds, n_axes, n)
        maps[..., :n] = (starts / self.unit).clip(-1e12, 1e12) + noise
        visits = shuffling.orders(seeds, len(self.shifts), len(radii))
        if problem.power and problem.weights is None:
            steps = steps / self.weight_unit
        radii = np.minimum(radii / self.unit, 1e18)
        longest = WORK_BETWEEN_SIGNALS / starts.size if self.tables else BATCH_BYTES / (4 * n * n_maps)
        for batch in blocks(len(radii), longest):
            shifts, rows = self.shifts, visits[:, batch]
            if self.tables is None:
                shifts, rows = shifts[rows.ravel()], np.arange(rows.size).reshape(rows.shape)
            tables = self.tables or self._tabulate(shifts, team)
            sgd.sweep(maps, n, *tables, problem.terms(), shifts, rows, steps[:, batch], radii[batch])
            self.on_pass(n_maps * (batch.stop // len(self.shifts) - batch.start // len(self.shifts)))
        annealed = np.multiply(maps[..., :n], self.unit, dtype=np.float64)
        # Weights beyond the range of float32 are left to the exact descent.
        return problem.join_twins(np.where(np.isfinite(annealed).all(axis=(1, 2), keepdims=True), annealed, starts))

    def cool(self, starts: Floats, first_steps: Floats, seeds: Array, team: Team) -> Floats:
        count, n_axes = self.count_visits(EPOCHS), starts.shape[1]
        if n_axes > 3:  # more axes leave fewer local minima
            count = min(count, max(3 * MOST_VISITS // n_axes, 500))
        steps = first_steps[:, None] * np.square(np.arange(count, 0, -1) / count)
        if self.heaviness > HEAVY:  # short heavy pairs, as in tight clusters, are still hot when the long ones are cold
            steps = np.hstack([steps, steps / self.heaviness])
        return self.anneal(starts, steps, np.full(steps.shape[1], np.inf), seeds, team)
