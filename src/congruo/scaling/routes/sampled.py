"""The route through landmarks, in linear time: fit a sample, place the rest, improve all on random tiles of pairs."""

import math
from collections.abc import Callable

import numpy as np

from congruo._memory import require_memory
from congruo._threads import Team
from congruo._types import Array, Floats
from congruo.scaling.criterion import Criterion
from congruo.scaling.data.objects import FeatureRows, Objects
from congruo.scaling.data.pairs import Pairs
from congruo.scaling.problem import Problem, StressSums, centred
from congruo.scaling.routes.coreset import (
    SMALL_SAMPLE,
    SMALL_SAMPLES,
    arrange_outliers,
    fit_and_place,
    has_outliers_to_arrange,
    may_polish,
    pair_weights_of,
)
from congruo.scaling.routes.direct import Fitted
from congruo.scaling.routes.estimate import estimate_stress
from congruo.scaling.routes.polish import polish
from congruo.scaling.routes.twins import dissimilarities_between, find_near_twins, find_twins
from congruo.scaling.solve.descent import Settings
from congruo.scaling.transform.anchors import shifted
from congruo.scaling.transform.landmarks import Landmarks, calibrate, choose_landmarks, measure_remoteness

NEAR = 1e-4  # of the typical dissimilarity
REFITTED = 1000  # objects


def _tether(placed: Floats, parents: Array, reach: Floats) -> tuple[Array, Floats]:
    """Each object keeps the offset from its parent that it was placed at, up to its `reach`.

    Returns the root of each, and the offset from that.
    """
    offsets = placed - placed[:, parents]
    lengths = np.linalg.norm(offsets, axis=0)
    offsets *= np.divide(reach, lengths, np.ones_like(reach), where=lengths > reach)
    while not np.array_equal(parents, further := parents[parents]):  # sums the offsets up to each root
        offsets, parents = offsets + offsets[:, parents], further
    return parents, offsets


def _best_with_near_twins(
    objects: Objects, fitted: Fitted, parents: Array, maps: list[Floats], estimate: Callable[[Floats], StressSums]
) -> Floats:
    """Under Sammon's weights, nearly equal objects weigh hugely on each other, but random pairs seldom hold them.

    So each map is also tried with them following their `parents`, and their pairs are added to the estimates.
    """
    followers, apart = np.flatnonzero(parents != np.arange(objects.n)), np.zeros(objects.n)
    apart[followers] = dissimilarities_between(objects, followers, parents[followers])
    apart = np.ldexp(apart, objects.exponent - fitted.exponent)
    if (linked := apart > 0).any():
        roots, offsets = _tether(fitted.solution.fit.points, parents, apart)
        maps = [each[:, roots] + offsets for each in maps] + maps

    def score(points: Floats) -> float:
        distances = np.linalg.norm(points[:, linked] - points[:, parents[linked]], axis=0)
        return estimate(points).raw + float((np.square(distances - apart[linked]) / apart[linked]).sum())

    return min(maps, key=score) if len(maps) > 1 else maps[0]


def _refit(
    objects: Objects, criterion: Criterion, points: Floats, exponent: int, sample: Landmarks, team: Team
) -> Criterion:
    table = shifted(objects.against(sample.numbers, sample.numbers), objects.exponent - exponent)
    problem = Problem(Pairs.of(table, 0, team), pair_weights_of(sample, team))
    return criterion.refitted(problem, np.ascontiguousarray(points[:, sample.numbers]), team)


def fit_through_landmarks(objects: Objects, count: int, criterion: Criterion, settings: Settings) -> Fitted:
    if criterion.power > 1:
        raise ValueError("elastic stress lies in the closest pairs, which landmarks would miss; leave landmarks out")
    require_memory(20 * count**2, f"fitting {count:,} landmarks", "use fewer: a few thousand are enough")
    team, rng = settings.team, np.random.default_rng(settings.seed)
    remoteness = measure_remoteness(objects, rng, team)
    drawn = choose_landmarks(remoteness, count, rng)
    landmarks = calibrate(objects, drawn, rng, team)
    if count > 2 * SMALL_SAMPLE and has_outliers_to_arrange(remoteness, criterion, settings):
        sample = objects.take(drawn.numbers)
        settings = arrange_outliers(sample, drawn.masses, remoteness[drawn.numbers], SMALL_SAMPLES, criterion, settings)
    fitted = fit_and_place(objects, landmarks, criterion, settings)
    solution, points = fitted.solution, fitted.solution.fit.points

    def estimate(points: Floats, criterion: Criterion = solution.criterion) -> StressSums:
        same_pairs = np.random.default_rng(settings.seed + 1)
        return estimate_stress(objects, fitted.exponent, criterion, points, remoteness, same_pairs, team)

    if remoteness.any() and (not isinstance(objects, FeatureRows) or objects.metric.kernel is not None):
        maps, typical = [points], math.sqrt(remoteness.mean())
        if may_polish(fitted, settings):
            maps.insert(0, polish(objects, fitted, drawn, typical, estimate, settings))
        points = maps[0]
        if criterion.power:
            parents = find_near_twins(objects, remoteness, NEAR * typical)
            points = _best_with_near_twins(objects, fitted, parents, maps, estimate)
        if (twins := find_twins(objects)) is not None:
            points = points[:, twins]
    points = centred(points)
    if criterion.ties is None:
        sums = estimate(points)
    else:  # the landmarks' own disparities suit their pairs alone
        others = choose_landmarks(remoteness, REFITTED, rng)
        sums = estimate(points, _refit(objects, solution.criterion, points, fitted.exponent, others, team))
    solution = solution._replace(fit=solution.fit._replace(points=points), sums=sums)
    return fitted._replace(solution=solution, landmarks=landmarks)
