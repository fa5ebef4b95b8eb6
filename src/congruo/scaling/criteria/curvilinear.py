"""Curvilinear component analysis: only pairs within a shrinking radius on the map count."""

import math
from dataclasses import replace

import numpy as np

from congruo._threads import SERIAL
from congruo._types import Floats
from congruo.scaling.criteria.metric import Audit, Problem, audit, distances_on
from congruo.scaling.solve.descent import Fit, Settings
from congruo.scaling.solve.multistart import turn_towards
from congruo.scaling.solve.paths import along_neighbours
from congruo.scaling.solve.sgd import Annealer

FIRST_STEP = 0.5
LAST_STEP = 0.01
FAR_BETTER = 1 / 3  # a scattered map has few pairs within the radius, so a small gain in stress proves nothing


def unfold(problem: Problem, start: Floats, radius: float, settings: Settings) -> tuple[Fit, Audit]:
    """`max_iter` epochs of annealing. Pairs come to rest on the radius itself, where exact descent would not settle."""
    team, highest = settings.team, problem.pairs.highest
    if highest == 0:
        points = np.zeros_like(start)
        return Fit(points, np.zeros(1), True), audit(problem.criterion(), points, team)
    annealer = Annealer(problem, problem.totals(start, team), team, settings.on_pass)
    runner, each = (SERIAL, team) if annealer.tables is None else (team, SERIAL)

    def attempt(number: int) -> tuple[float, Fit, Audit]:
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
        sums = audit(replace(problem, frozen=distances_on(points), radius=radius).criterion(), points, each)
        return sums.normalized / bar, Fit(points, np.array([sums.normalized]), True), sums

    numbers = [*range(1, (settings.n_init or 1) + 1), *([0] if settings.classical else [])]
    return min(runner.stream(attempt, numbers), key=lambda outcome: outcome[0])[1:]
