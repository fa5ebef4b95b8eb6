"""The route through landmarks, in linear time: fit a sample, place the rest, improve all on random tiles of pairs."""

import math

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


def _tether(objects: Objects, fitted: Fitted, parents: Array) -> tuple[Array, Floats]:
    """Nearly equal objects weigh hugely on each other but seldom meet, so each follows its parent.

    It keeps the offset that it was placed at, up to their dissimilarity. Returns each root, and the offset from it.
    """
    followers = np.flatnonzero(parents != np.arange(objects.n))
    placed = fitted.solution.fit.points
    offsets = placed - placed[:, parents]
    apart = dissimilarities_between(objects, followers, parents[followers])
    reach, lengths = np.ldexp(apart, objects.exponent - fitted.exponent), np.linalg.norm(offsets[:, followers], axis=0)
    offsets[:, followers] *= np.divide(reach, lengths, np.ones_like(reach), where=lengths > reach)
    while not np.array_equal(parents, further := parents[parents]):  # sums the offsets up to each root
        offsets, parents = offsets + offsets[:, parents], further
    return parents, offsets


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
            # Where a few very short pairs hold most of the weight, random tiles miss them, and polishing does harm.
            roots, offsets = _tether(objects, fitted, find_near_twins(objects, remoteness, NEAR * typical))
            maps = [each[:, roots] + offsets for each in maps]
            points = min(maps, key=lambda each: estimate(each).raw) if len(maps) > 1 else maps[0]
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
