"""Moving the worst placed objects across the map. Outliers often settle on the wrong side, where no step frees them."""

from functools import partial

import numpy as np

from congruo._kernels.place import place
from congruo._kernels.sources import Matrix
from congruo._kernels.stress import Terms
from congruo._threads import Team, blocks
from congruo._types import Array, Floats
from congruo.scaling.problem import Problem, principal_axes

MOST_CANDIDATES = 48
MOST_ROUNDS = 4
MOST_AXES = 3  # with more, objects slip past each other
MAX_ITER = 12
CLOSE = 0.05  # of the lower quartile of an object's dissimilarities
PROBES = 64
WORTH_A_THREAD = 40_000  # pairs


def _companions(targets: Floats, twins: Array, some: Array) -> Array:
    """For each of some objects: itself, its twins, and the few others that lie far closer to it than the rest."""
    sample = targets[:, :: max(targets.shape[1] // PROBES, 1)]
    usual = np.sort(sample, axis=1)[:, sample.shape[1] // 4]
    return (targets < CLOSE * usual[:, None]) | (twins[some, None] == twins)


def _better_places(problem: Problem, points: Floats, frame: Floats, twins: Array, some: Array) -> Floats:
    """For each of some objects, a place that clearly beats its own if its companions come too, or NaN."""
    targets = problem.pairs.source.rows(some)
    targets[_companions(targets, twins, some)] = np.nan
    weights = None if problem.weight_source is None else Matrix(problem.weight_source.rows(some))
    found, better = np.ascontiguousarray(points.T[some]), np.full((len(some), len(points)), np.nan)
    beaten = place(
        Terms(Matrix(targets), weights, problem.power, True), points, found, None, None, frame, True, True, MAX_ITER
    )
    better[beaten] = found[beaten]
    return better


def relocate(problem: Problem, points: Floats, suspicion: Floats, team: Team) -> Floats:
    """Try each of the most suspect objects in a mirror, and a quarter, a half and three quarters of a turn away.

    A tight group would hold each of its members back, so it moves as one.
    """
    if len(points) > MOST_AXES:
        return points
    n, points = problem.pairs.n, points.copy()
    representatives = np.arange(n) if problem.representatives is None else problem.representatives
    order = np.argsort(-suspicion, kind="stable")
    order = order[representatives[order] == order]
    centre, axes = principal_axes(points, np.ones(n))
    frame, count = np.array([centre, axes[:, 0], axes[:, -1]]), min(MOST_CANDIDATES, 1 + n // 12)
    for first in range(0, min(MOST_ROUNDS * count, len(order)), count):
        worst = order[first : first + count]
        shares = [worst[part] for part in blocks(len(worst), max(WORTH_A_THREAD / n, 1))]
        better = np.concatenate(team.map(partial(_better_places, problem, points, frame, representatives), shares))
        moved = ~np.isnan(better[:, 0])
        if not moved.any():
            break
        groups = _companions(problem.pairs.source.rows(worst[moved]), representatives, worst[moved])
        stale = False  # a whole group's move changes what is best for the rest
        for number, target, group in zip(worst[moved], better[moved], groups, strict=True):
            if stale:
                target = _better_places(problem, points, frame, representatives, np.array([number]))[0]
            if not np.isnan(target[0]):
                points[:, group] += (target - points[:, number])[:, None]
                stale |= bool(group.sum() > 1)
        points = problem.join_twins(points)
    return points


def relocate_worst(problem: Problem, points: Floats, team: Team) -> Floats:
    return (
        points if len(points) > MOST_AXES else relocate(problem, points, problem.measure(points, team).stresses, team)
    )
