"""Moving the worst placed objects across the map. Outliers often settle on the wrong side, where no step frees them."""

import numpy as np

from congruo._kernels.place import place
from congruo._kernels.sources import Matrix
from congruo._kernels.stress import Terms
from congruo._threads import Team
from congruo._types import Array, Floats
from congruo.scaling.problem import Problem, principal_axes

MOST_CANDIDATES = 48
MOST_ROUNDS = 4
MOST_AXES = 3  # with more, objects slip past each other
MAX_ITER = 12


def _relocate_some(problem: Problem, points: Floats, worst: Array, representatives: Array, frame: Floats) -> bool:
    targets = problem.pairs.source.rows(worst)
    together = representatives[worst, None] == representatives
    targets[together] = np.nan
    weights = None if problem.weight_source is None else Matrix(problem.weight_source.rows(worst))
    placed = np.ascontiguousarray(points.T[worst])
    terms = Terms(Matrix(targets), weights, problem.power, True)
    moved = place(terms, points, placed, None, None, frame, True, MAX_ITER)
    for row in moved:
        points[:, together[row]] += (placed[row] - points[:, worst[row]])[:, None]
    return len(moved) > 0


def relocate(problem: Problem, points: Floats, suspicion: Floats) -> Floats:
    """Try each of the most suspect objects in a mirror, and a quarter, a half and three quarters of a turn away."""
    if len(points) > MOST_AXES:
        return points
    n, points = problem.pairs.n, points.copy()
    representatives = np.arange(n) if problem.representatives is None else problem.representatives
    order = np.argsort(-suspicion * (representatives == np.arange(n)), kind="stable")
    centre, axes = principal_axes(points, np.ones(n))
    frame, count = np.array([centre, axes[:, 0], axes[:, -1]]), min(MOST_CANDIDATES, 1 + n // 12)
    for first in range(0, min(MOST_ROUNDS * count, n), count):
        if not _relocate_some(problem, points, order[first : first + count], representatives, frame):
            break
    return problem.join_twins(points)


def relocate_worst(problem: Problem, points: Floats, team: Team) -> Floats:
    return points if len(points) > MOST_AXES else relocate(problem, points, problem.measure(points, team).stresses)
