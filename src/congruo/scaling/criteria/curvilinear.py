"""Curvilinear component analysis: only pairs within a shrinking radius on the map count."""

import math
from dataclasses import dataclass, replace

import numpy as np

from congruo._kernels.sources import Source
from congruo._kernels.stress import Terms, WithinRadius
from congruo._threads import SERIAL
from congruo._types import Floats
from congruo.scaling.criterion import Criterion, Solution
from congruo.scaling.problem import Problem, StressSums, distances_on, sum_stress
from congruo.scaling.solve.descent import Fit, Settings
from congruo.scaling.solve.multistart import turn_towards
from congruo.scaling.solve.paths import along_neighbours
from congruo.scaling.solve.sgd import Annealer

FINAL_RADIUS = 0.15
FIRST_STEP = 0.5
LAST_STEP = 0.01
FAR_BETTER = 1 / 3  # a scattered map has few pairs within the radius, so a small gain in stress proves nothing


def _anneal(problem: Problem, start: Floats, radius: float, settings: Settings) -> tuple[Fit, StressSums]:
    """`max_iter` epochs of annealing. Pairs come to rest on the radius itself, where exact descent would not settle."""
    team, highest = settings.team, problem.pairs.highest
    if highest == 0:
        points = np.zeros_like(start)
        return Fit(points, np.zeros(1), True), sum_stress(problem.terms(), points, team)
    annealer = Annealer(problem, problem.totals(start, team), team, settings.on_pass)
    runner, each = (SERIAL, team) if annealer.tables is None else (team, SERIAL)

    def attempt(number: int) -> tuple[float, Fit, StressSums]:
        """Number 0 starts flat already, so it needs neither a wide radius nor many epochs."""
        if number == 0:
            first = along_neighbours(problem, len(start), settings.on_pass)
            epochs, widest, bar = math.ceil(settings.max_iter / 3), radius, FAR_BETTER
        else:
            first, epochs, widest, bar = start, settings.max_iter, max(highest, radius), 1.0
        count = annealer.count_visits(epochs)
        # A slow finish at the final radius takes out the noise.
        steps = np.r_[np.geomspace(FIRST_STEP, LAST_STEP, count), np.geomspace(LAST_STEP, LAST_STEP / 20, count // 8)]
        radii = np.r_[np.geomspace(widest, radius, count), np.full(count // 8, radius)]
        points = annealer.anneal(first[None], steps[None], radii, np.array([settings.seed + number]), each)[0]
        points = problem.join_twins(turn_towards(points, first))
        near = WithinRadius(distances_on(points), radius, problem.weight_source)
        sums = sum_stress(Terms(problem.pairs.source, near, gaps=problem.pairs.n_missing > 0), points, each)
        return sums.normalized / bar, Fit(points, np.array([sums.normalized]), True), sums

    numbers = [*range(1, (settings.n_init or 1) + 1), *([0] if settings.classical else [])]
    return min(runner.stream(attempt, numbers), key=lambda outcome: outcome[0])[1:]


@dataclass(frozen=True)
class CurvilinearStress(Criterion):
    chosen_radius: float | None  # in the user's units
    radius: float | None = None

    name = "curvilinear"
    follows_map = True
    is_local = True

    def search(self, problem: Problem, start: Floats, settings: Settings) -> Solution:
        radius = FINAL_RADIUS * problem.pairs.highest
        if self.chosen_radius is not None:
            with np.errstate(over="ignore"):
                radius = float(np.clip(np.ldexp(self.chosen_radius, -problem.pairs.exponent), 1e-70, 1e70))
        return Solution(*_anneal(problem, start, radius, settings), replace(self, radius=radius))

    def terms(self, dissimilarities: Source, distances: Source) -> Terms:
        return Terms(dissimilarities, WithinRadius(distances, self.radius or 0.0))

    def first_terms(self, dissimilarities: Source) -> None:
        return None
