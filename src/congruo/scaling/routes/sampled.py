"""The route through landmarks, in linear time: fit a sample, place the rest, improve all on random tiles of pairs."""

import math

import numpy as np

from congruo._memory import require_memory
from congruo._threads import Team
from congruo._types import Array, Floats
from congruo.scaling.criterion import Criterion, Solution
from congruo.scaling.data.objects import Objects
from congruo.scaling.data.pairs import Pairs
from congruo.scaling.problem import Problem, StressSums, centred
from congruo.scaling.routes.coreset import (
    SMALL_SAMPLE,
    SMALL_SAMPLES,
    arrange,
    fit_and_place,
    has_outliers_to_arrange,
    may_arrange,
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


class NearTwins:
    """Under Sammon's weights, nearly equal objects weigh hugely on each other, but random pairs seldom hold them."""

    def __init__(self, objects: Objects, exponent: int, parents: Array) -> None:
        followers, apart = np.flatnonzero(parents != np.arange(objects.n)), np.zeros(objects.n)
        apart[followers] = dissimilarities_between(objects, followers, parents[followers])
        self.parents, self.apart = parents, np.ldexp(apart, objects.exponent - exponent)
        self.linked = np.flatnonzero(self.apart)

    def tethered(self, maps: list[Floats], placed: Floats) -> list[Floats]:
        """The maps with each of them following its parent."""
        if not len(self.linked):
            return []
        roots, offsets = _tether(placed, self.parents, self.apart)
        return [each[:, roots] + offsets for each in maps]

    def stress(self, points: Floats) -> float:
        distances = np.linalg.norm(points[:, self.linked] - points[:, self.parents[self.linked]], axis=0)
        return float((np.square(distances - self.apart[self.linked]) / self.apart[self.linked]).sum())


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
    if count > 2 * SMALL_SAMPLE and may_arrange(criterion, settings):
        sample, n_samples = objects.take(drawn.numbers), SMALL_SAMPLES if has_outliers_to_arrange(remoteness) else 1
        settings = arrange(sample, drawn.masses, remoteness[drawn.numbers], n_samples, criterion, settings)
    fitted = fit_and_place(objects, landmarks, criterion, settings)
    solution, placed = fitted.solution, fitted.solution.fit.points

    def estimate(points: Floats, judge: Criterion = solution.criterion) -> StressSums:
        same_pairs = np.random.default_rng(settings.seed + 1)
        return estimate_stress(objects, fitted.exponent, judge, points, remoteness, same_pairs, team)

    maps, typical, near_twins = [placed], math.sqrt(remoteness.mean()), None
    if may_polish(objects, fitted, settings):
        polished = polish(objects, fitted, drawn, typical, lambda points: estimate(points).raw, settings)
        maps = polished + maps * (criterion.power > 0)
    if typical and objects.is_compiled:
        if criterion.power:
            near_twins = NearTwins(objects, fitted.exponent, find_near_twins(objects, remoteness, NEAR * typical))
            maps = near_twins.tethered(maps, placed) + maps
        if (twins := find_twins(objects)) is not None:
            maps = [each[:, twins] for each in maps]

    def measure(points: Floats) -> Solution:
        points, judge = centred(points), solution.criterion
        if criterion.ties is not None:  # the landmarks' own disparities suit their pairs alone
            judge = _refit(objects, judge, points, fitted.exponent, choose_landmarks(remoteness, REFITTED, rng), team)
        return solution._replace(fit=solution.fit._replace(points=points), sums=estimate(points, judge))

    def score(candidate: Solution) -> float:
        return candidate.sums.raw + (near_twins.stress(candidate.fit.points) if near_twins else 0)

    return fitted._replace(solution=min(map(measure, maps), key=score), landmarks=landmarks)
