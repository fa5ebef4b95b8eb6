"""Curvilinear component analysis: only pairs within a shrinking radius on the map count."""

from dataclasses import replace

import numpy as np

from congruo._threads import SERIAL
from congruo._types import Floats
from congruo.placement.annealing import Annealer
from congruo.placement.paths import along_neighbours
from congruo.placement.problem import Audit, Problem, audit, distances_on
from congruo.placement.solver import Fit, Settings, turn_towards

FIRST_STEP = 0.5
LAST_STEP = 0.01
FAR_BETTER = 1 / 3  # a scattered map has few pairs within the radius, so a small gain in stress proves nothing


def unfold(problem: Problem, start: Floats, classical: bool, radius: float, settings: Settings) -> tuple[Fit, Audit]:
    """`max_iter` epochs of annealing. Pairs come to rest on the radius itself, where exact descent would not settle."""
    team, highest = settings.team, problem.pairs.highest
    if highest == 0:
        points = np.zeros_like(start)
        return Fit(points, np.zeros(1), True), audit(problem.criterion(), points, team)
    annealer = Annealer(problem, problem.totals(start, team), team, settings.on_pass)
    entropy, n_starts = int(settings.rng.integers(2**63)), settings.n_init or 1
    runner, each = (SERIAL, team) if annealer.tables is None else (team, SERIAL)

    def attempt(number: int) -> tuple[Fit, Audit]:
        """Number -1 starts flat already, so it needs neither a wide radius nor many epochs."""
        first = along_neighbours(problem, len(start), settings.on_pass) if number < 0 else start
        count = annealer.count_visits(-(-settings.max_iter // 3) if number < 0 else settings.max_iter)
        # A slow finish at the final radius takes out the noise.
        steps = np.r_[np.geomspace(FIRST_STEP, LAST_STEP, count), np.geomspace(LAST_STEP, LAST_STEP / 20, count // 8)]
        widest = radius if number < 0 else max(highest, radius)
        radii = np.r_[np.geomspace(widest, radius, count), np.full(count // 8, radius)]
        points = annealer.anneal(first, steps, radii, np.random.default_rng([entropy, number + 1]), each)
        points = problem.join_twins(turn_towards(points, first))
        sums = audit(replace(problem, frozen=distances_on(points), radius=radius).criterion(), points, each)
        return Fit(points, np.array([sums.normalized]), True), sums

    numbers = range(-1 if classical else 0, n_starts)
    outcomes = zip(runner.stream(attempt, numbers), numbers, strict=True)
    return min(outcomes, key=lambda pair: (pair[0][0].value() / (FAR_BETTER if pair[1] < 0 else 1), pair[1] < 0))[0]
