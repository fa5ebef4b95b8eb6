"""Moving the worst placed objects across the map. Outliers often settle on the wrong side, where no step frees them."""

import numpy as np

from congruo._kernels.criterion import Criterion
from congruo._kernels.placing import place
from congruo._kernels.sources import Matrix
from congruo._threads import Team
from congruo._types import Floats
from congruo.placement.problem import Problem, audit

MOST_CANDIDATES = 16
MOST_ROUNDS = 4
MAX_ITER = 12
NEAR = 1e-3


def _relocate_once(problem: Problem, points: Floats, team: Team) -> bool:
    n, leaders = problem.pairs.n, np.arange(problem.pairs.n) if problem.leaders is None else problem.leaders
    stresses = audit(problem.criterion(), points, team).stresses * (leaders == np.arange(n))
    worst = np.argsort(-stresses, kind="stable")[: min(MOST_CANDIDATES, 1 + n // 12)]
    targets = problem.pairs.source.rows(worst)
    # Twins move together, and so do near twins, whom Sammon's weights would hold back.
    together = (leaders[worst, None] == leaders) | (problem.sammon & (targets < NEAR * problem.pairs.typical))
    targets[together] = np.nan
    weights = None if problem.weight_source is None else Matrix(problem.weight_source.rows(worst))
    here = points[:, worst].T
    turned = np.roll(here, 1, axis=1) * np.r_[-1, np.ones(len(points) - 1)]
    starts = np.ascontiguousarray(np.stack([here, -here, turned, -turned], axis=1))
    found, sums = np.empty((len(worst), len(points))), np.empty((len(worst), 2))
    criterion = Criterion(Matrix(targets), weights, problem.sammon, True)
    winners = place(criterion, points, starts, None, MAX_ITER, False, found, sums)
    moved = winners > 0
    for row in np.flatnonzero(moved):
        points[:, together[row]] += (found[row] - points[:, worst[row]])[:, None]
    return bool(moved.any())


def relocate(problem: Problem, points: Floats, team: Team) -> Floats:
    """Try each of the worst objects a quarter, a half and three quarters of a turn away."""
    for _ in range(MOST_ROUNDS):
        points = points - points.mean(axis=1, keepdims=True)
        if not _relocate_once(problem, points, team):
            break
    return problem.join_twins(points)
