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


def principal_frame(points: Floats, masses: Floats) -> tuple[Floats, Floats]:
    """A map's centre, its thinnest direction and its widest, as rows; and its scatter matrix."""
    centre = (points * masses).sum(axis=1) / masses.sum()
    centred = points - centre[:, None]
    scatter = np.einsum("im,jm->ij", centred * masses, centred)
    directions = np.linalg.eigh(scatter)[1]
    return np.array([centre, directions[:, 0], directions[:, -1]]), scatter


def _relocate_once(problem: Problem, points: Floats, team: Team) -> bool:
    n, leaders = problem.pairs.n, np.arange(problem.pairs.n) if problem.leaders is None else problem.leaders
    stresses = audit(problem.criterion(), points, team).stresses * (leaders == np.arange(n))
    worst = np.argsort(-stresses, kind="stable")[: min(MOST_CANDIDATES, 1 + n // 12)]
    targets = problem.pairs.source.rows(worst)
    # Twins move together, and so do near twins, whom Sammon's weights would hold back.
    together = (leaders[worst, None] == leaders) | (problem.sammon & (targets < NEAR * problem.pairs.typical))
    targets[together] = np.nan
    weights = None if problem.weight_source is None else Matrix(problem.weight_source.rows(worst))
    placed = np.zeros((len(worst), len(points) + 2))
    placed[:, :-2] = points.T[worst]
    criterion = Criterion(Matrix(targets), weights, problem.sammon, True)
    moved = place(criterion, points, placed, None, principal_frame(points, np.ones(n))[0], True, MAX_ITER)
    for row in moved:
        points[:, together[row]] += (placed[row, :-2] - points[:, worst[row]])[:, None]
    return len(moved) > 0


def relocate(problem: Problem, points: Floats, team: Team) -> Floats:
    """Try each of the worst objects in a mirror, and a quarter, a half and three quarters of a turn away."""
    points = points.copy()
    for _ in range(MOST_ROUNDS):
        if not _relocate_once(problem, points, team):
            break
    return problem.join_twins(points)
