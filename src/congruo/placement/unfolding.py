"""Curvilinear component analysis: only pairs within a shrinking radius on the map count."""

from dataclasses import replace

import numpy as np

from congruo._types import Floats
from congruo.placement.annealing import Annealer
from congruo.placement.problem import Audit, Problem, audit, distances_on
from congruo.placement.solver import Fit, Settings, turn_towards

FIRST_STEP = 0.5
LAST_STEP = 0.01


def unfold(problem: Problem, start: Floats, radius: float, settings: Settings) -> tuple[Fit, Audit]:
    """`max_iter` epochs of annealing. Pairs come to rest on the radius itself, where exact descent would not settle."""
    team, rng, highest = settings.team, settings.rng, problem.pairs.highest
    if highest == 0:
        points = np.zeros_like(start)
        return Fit(points, np.zeros(1), True), audit(problem.criterion(), points, team)
    annealer = Annealer(problem, problem.totals(start, team), team)
    count = annealer.count_visits(settings.max_iter)
    # A slow finish at the final radius takes out the noise.
    steps = np.r_[np.geomspace(FIRST_STEP, LAST_STEP, count), np.geomspace(LAST_STEP, LAST_STEP / 20, count // 8)]
    radii = np.r_[np.geomspace(max(highest, radius), radius, count), np.full(count // 8, radius)]

    def attempt() -> tuple[Fit, Audit]:
        points = problem.join_twins(turn_towards(annealer.anneal(start, steps, radii, rng, team), start))
        sums = audit(replace(problem, frozen=distances_on(points), radius=radius).criterion(), points, team)
        return Fit(points, np.array([sums.normalized]), True), sums

    return min((attempt() for _ in range(settings.n_init or 1)), key=lambda outcome: outcome[0].value())
