"""Moving the worst placed objects across the map. Outliers often settle on the wrong side, where no step frees them."""

from functools import partial

import numpy as np

from congruo._kernels.place import place
from congruo._kernels.sources import Matrix
from congruo._kernels.stress import Terms
from congruo._threads import Team, blocks
from congruo._types import Array, Floats
from congruo.scaling.problem import Problem, frame_of, principal_axes

MOST_CANDIDATES = 48
MOST_ROUNDS = 4
MOST_AXES = 3  # with more, objects slip past each other
MAX_ITER = 12
CLOSE = 0.05  # of the lower quartile of an object's dissimilarities
PROBES = 64
WORTH_A_THREAD = 40_000  # pairs

type Move = tuple[int, Floats, Array]  # an object, its better place, and the objects that go with it


def _companions(targets: Floats, twins: Array, some: Array) -> Array:
    """For each of some objects: itself, its twins, and the few others that lie far closer to it than the rest."""
    sample = targets[:, :: max(targets.shape[1] // PROBES, 1)]
    usual = np.sort(sample, axis=1)[:, sample.shape[1] // 4]
    return (targets < CLOSE * usual[:, None]) | (twins[some, None] == twins)


def _find_moves(problem: Problem, points: Floats, frame: Floats, twins: Array, some: Array) -> list[Move]:
    """Of those objects that have a place which clearly beats their own, if their companions come too."""
    targets, weights = problem.pairs.source.rows(some), None
    if problem.weight_source is not None:
        weights = Matrix(problem.weight_source.rows(some))
        targets[weights.values == 0] = np.nan
    groups = _companions(targets, twins, some)
    targets[groups] = np.nan
    terms, found = Terms(Matrix(targets), weights, problem.power, True), np.ascontiguousarray(points.T[some])
    beaten, _ = place(terms, points, found, None, None, frame, MAX_ITER, every_start=True, rough=True)
    return list(zip(some[beaten], found[beaten], groups[beaten], strict=True))


def relocate(problem: Problem, points: Floats, suspects: Array, team: Team) -> Floats:
    """Try each suspect in a mirror, and a quarter, a half and three quarters of a turn away, until a batch stays put.

    A tight group would hold each of its members back, so it moves as one.
    """
    n, points = problem.pairs.n, points.copy()
    twins = np.arange(n) if problem.representatives is None else problem.representatives
    suspects = suspects[twins[suspects] == suspects]
    frame, count = frame_of(*principal_axes(points, np.ones(n))), min(MOST_CANDIDATES, 1 + n // 12)
    for first in range(0, min(MOST_ROUNDS * count, len(suspects)), count):
        batch, find_moves = suspects[first : first + count], partial(_find_moves, problem, points, frame, twins)
        shares = [batch[part] for part in blocks(len(batch), max(WORTH_A_THREAD / n, 1))]
        moves = [move for share in team.map(find_moves, shares) for move in share]
        if not moves:
            break
        stale = False  # a whole group's move changes what is best for the rest
        for move in moves:
            for number, target, group in find_moves(np.array([move[0]])) if stale else [move]:
                points[:, group] += (target - points[:, number])[:, None]
                stale |= bool(group.sum() > 1)
        points = problem.join_twins(points)
    return points


def relocate_worst(problem: Problem, points: Floats, team: Team) -> Floats:
    if len(points) > MOST_AXES:
        return points
    return relocate(problem, points, np.argsort(-problem.measure(points, team).stresses, kind="stable"), team)
