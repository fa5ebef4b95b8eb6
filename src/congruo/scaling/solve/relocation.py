"""Moving the worst placed objects across the map. Outliers often settle on the wrong side, where no step frees them."""

import numpy as np

from congruo._kernels.place import place
from congruo._kernels.sources import Matrix
from congruo._kernels.stress import Terms
from congruo._threads import Team
from congruo._types import Array, Floats
from congruo.scaling.problem import Problem
from congruo.scaling.transform.place import principal_frame

MOST_CANDIDATES = 16
MOST_ROUNDS = 4
MOST_AXES = 3  # with more, objects slip past each other
MAX_ITER = 12
NEAR = 1e-3


def _relocate_some(problem: Problem, points: Floats, worst: Array, representatives: Array, frame: Floats) -> bool:
    targets = problem.pairs.source.rows(worst)
    # Twins move together, and so do near twins, whom Sammon's weights would hold back.
    together = (representatives[worst, None] == representatives) | (
        (problem.power > 0) & (targets < NEAR * problem.pairs.typical)
    )
    targets[together] = np.nan
    weights = None if problem.weight_source is None else Matrix(problem.weight_source.rows(worst))
    placed = np.zeros((len(worst), len(points) + 2))
    placed[:, :-2] = points.T[worst]
    terms = Terms(Matrix(targets), weights, problem.power, True)
    moved = place(terms, points, placed, None, frame, True, MAX_ITER)
    for row in moved:
        points[:, together[row]] += (placed[row, :-2] - points[:, worst[row]])[:, None]
    return len(moved) > 0


def relocate(problem: Problem, points: Floats, team: Team) -> Floats:
    """Try each of the worst objects in a mirror, and a quarter, a half and three quarters of a turn away."""
    if len(points) > MOST_AXES:
        return points
    n, points = problem.pairs.n, points.copy()
    representatives = np.arange(n) if problem.representatives is None else problem.representatives
    stresses = problem.measure(points, team).stresses * (representatives == np.arange(n))
    order, count = np.argsort(-stresses, kind="stable"), min(MOST_CANDIDATES, 1 + n // 12)
    frame = principal_frame(points, np.ones(n))[0]
    for first in range(0, min(MOST_ROUNDS * count, n), count):
        if not _relocate_some(problem, points, order[first : first + count], representatives, frame):
            break
    return problem.join_twins(points)
