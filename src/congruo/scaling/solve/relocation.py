"""Moving the worst placed objects across the map. Outliers often settle on the wrong side, where no step frees them."""

import numpy as np

from congruo._kernels.place import place
from congruo._kernels.sources import Matrix
from congruo._kernels.stress import Criterion
from congruo._threads import Team
from congruo._types import Array, Floats
from congruo.scaling.criteria.metric import Problem, audit

MOST_CANDIDATES = 16
MOST_ROUNDS = 4
MOST_AXES = 3  # with more, objects slip past each other
MAX_ITER = 12
NEAR = 1e-3


def principal_frame(points: Floats, masses: Floats) -> tuple[Floats, Floats]:
    """A map's centre, its thinnest direction and its widest, as rows; and its scatter matrix."""
    centre = (points * masses).sum(axis=1) / masses.sum()
    centred = points - centre[:, None]
    scatter = np.einsum("im,jm->ij", centred * masses, centred)
    directions = np.linalg.eigh(scatter)[1]
    return np.array([centre, directions[:, 0], directions[:, -1]]), scatter


def _relocate_some(problem: Problem, points: Floats, worst: Array, leaders: Array, frame: Floats) -> bool:
    targets = problem.pairs.source.rows(worst)
    # Twins move together, and so do near twins, whom Sammon's weights would hold back.
    together = (leaders[worst, None] == leaders) | (problem.sammon & (targets < NEAR * problem.pairs.typical))
    targets[together] = np.nan
    weights = None if problem.weight_source is None else Matrix(problem.weight_source.rows(worst))
    placed = np.zeros((len(worst), len(points) + 2))
    placed[:, :-2] = points.T[worst]
    criterion = Criterion(Matrix(targets), weights, problem.sammon, True)
    moved = place(criterion, points, placed, None, frame, True, MAX_ITER)
    for row in moved:
        points[:, together[row]] += (placed[row, :-2] - points[:, worst[row]])[:, None]
    return len(moved) > 0


def relocate(problem: Problem, points: Floats, team: Team) -> Floats:
    """Try each of the worst objects in a mirror, and a quarter, a half and three quarters of a turn away."""
    if len(points) > MOST_AXES:
        return points
    n, points = problem.pairs.n, points.copy()
    leaders = np.arange(n) if problem.leaders is None else problem.leaders
    stresses = audit(problem.criterion(), points, team).stresses * (leaders == np.arange(n))
    order, count = np.argsort(-stresses, kind="stable"), min(MOST_CANDIDATES, 1 + n // 12)
    frame = principal_frame(points, np.ones(n))[0]
    for first in range(0, min(MOST_ROUNDS * count, n), count):
        if not _relocate_some(problem, points, order[first : first + count], leaders, frame):
            break
    return problem.join_twins(points)
