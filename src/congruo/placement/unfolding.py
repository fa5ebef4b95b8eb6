"""Curvilinear component analysis: only pairs within a shrinking radius on the map count."""

from dataclasses import replace

import numpy as np

from congruo._types import Floats
from congruo.placement.annealing import Annealer, falling
from congruo.placement.problem import Problem, distances_on
from congruo.placement.reweighting import seek_fixed_point
from congruo.placement.solver import Fit, Settings, turn_towards

EPOCHS = 50
FIRST_STEP = 0.5
LAST_STEP = 0.01


def within(problem: Problem, points: Floats, radius: float) -> Problem:
    return replace(problem, frozen=distances_on(points), radius=radius)


def unfold(problem: Problem, start: Floats, radius: float, settings: Settings) -> Fit:
    if problem.pairs.highest == 0:
        return Fit(np.zeros_like(start), np.zeros(1), True)
    team, rng = settings.team, settings.rng
    annealer = Annealer(problem, problem.totals(start, team), team)
    count = annealer.count_visits(EPOCHS)
    steps, radii = falling(FIRST_STEP, LAST_STEP, count), falling(max(problem.pairs.highest, radius), radius, count)

    def attempt() -> Fit:
        points = annealer.anneal(start, steps, radii, rng, team)
        return seek_fixed_point(lambda at: within(problem, at, radius), points, settings)

    best = min((attempt() for _ in range(settings.n_init or 1)), key=Fit.value)
    return best._replace(points=problem.join_twins(turn_towards(best.points, start)))
