"""The map of a weighted sample, extended to all the objects: a first step of the routes for many objects."""

import math
from dataclasses import replace

import numpy as np

from congruo._kernels.sources import Matrix
from congruo._kernels.tile_stress import BLOCK_SIZE
from congruo._threads import SERIAL, Team, blocks
from congruo._types import Floats
from congruo.scaling.criteria.metric import MetricStress
from congruo.scaling.criterion import Criterion
from congruo.scaling.data.objects import Objects
from congruo.scaling.data.pairs import OUTLYING, Pairs
from congruo.scaling.result import in_users_units
from congruo.scaling.routes.direct import Fitted, fit_directly
from congruo.scaling.solve import relocation
from congruo.scaling.solve.descent import Settings
from congruo.scaling.solve.regions import Regions
from congruo.scaling.transform.anchors import Anchors
from congruo.scaling.transform.landmarks import Landmarks, choose_landmarks
from congruo.scaling.transform.place import place_among

MOST_AXES = 16
FINEST_STRESS = 1e-5  # normalized; below it float32 tells too little
FINEST_FOR_REGIONS = 5e-3  # normalized stress; even after a polish, their coarseness adds up to 2e-5
FEWEST_PLACED, MOST_PLACED = 2**8, 2**13  # objects at a time
MOST_WORK = 2**25  # likewise, in pairs times their cost, so that Ctrl-C does not wait
SMALL_SAMPLE = 200
SMALL_SAMPLE_STARTS = 12
SMALL_SAMPLES = 3  # each finds the best arrangement about two times in three


def suits_tiles(criterion: Criterion, settings: Settings) -> bool:
    return type(criterion) is MetricStress and not settings.smacof and settings.n_axes <= MOST_AXES


def may_polish(objects: Objects, fitted: Fitted, settings: Settings) -> bool:
    _, sums, criterion, _ = fitted.solution
    return objects.is_compiled and suits_tiles(criterion, settings) and sums.normalized >= FINEST_STRESS


def pair_weights_of(landmarks: Landmarks, team: Team) -> Pairs:
    return Pairs.of(Matrix(np.outer(landmarks.masses, landmarks.masses)), 0, team)


def _place_roughly(objects: Objects, landmarks: Landmarks, sample: Fitted, settings: Settings) -> Floats:
    """Against the regions of the landmarks' map, for a later search to refine."""
    (numbers, masses), (fit, _, criterion, _) = landmarks, sample.solution
    unit = math.sqrt(np.average(np.square(fit.points).sum(axis=0), weights=masses)) or 1.0
    regions = Regions(fit.points / unit, masses, criterion.power, settings.stop)
    n_blocks = math.ceil(len(numbers) / BLOCK_SIZE)
    anchors = np.resize(numbers, n_blocks * BLOCK_SIZE)

    def place(some: slice) -> Floats:
        order = np.r_[anchors, some]
        return regions.place(
            objects.tiles(order, math.ldexp(unit, sample.exponent - objects.exponent), SERIAL), n_blocks
        )

    work = len(numbers) * objects.against(numbers[:1], numbers[:1]).cost
    parts = blocks(objects.n, max(min(objects.n / 8, MOST_PLACED, MOST_WORK / work), FEWEST_PLACED))
    return np.concatenate(list(settings.team.stream(place, parts))) * unit


def _place(objects: Objects, landmarks: Landmarks, sample: Fitted, settings: Settings) -> Floats:
    fit, _, criterion, _ = sample.solution
    anchors = Anchors.among(objects, landmarks.numbers, sample.exponent)
    positions = np.ascontiguousarray(fit.points.T)
    return place_among(anchors, positions, landmarks.masses, anchors.own(objects), criterion, settings.team)


def fit_and_place(objects: Objects, landmarks: Landmarks, criterion: Criterion, settings: Settings) -> Fitted:
    numbers, team = landmarks.numbers, settings.team
    init = settings.init if isinstance(settings.init, str) else settings.init[numbers]
    sample = fit_directly(
        objects.take(numbers), pair_weights_of(landmarks, team), criterion, replace(settings, init=init)
    )
    fit = sample.solution.fit
    roughly = may_polish(objects, sample, settings) and sample.solution.sums.normalized >= FINEST_FOR_REGIONS
    points = (_place_roughly if roughly else _place)(objects, landmarks, sample, settings)
    points[numbers] = fit.points.T
    return sample._replace(solution=sample.solution._replace(fit=fit._replace(points=points.T)))


def may_arrange(criterion: Criterion, settings: Settings) -> bool:
    wanted = settings.classical and settings.n_init != 1 and settings.n_axes <= relocation.MOST_AXES
    return wanted and suits_tiles(criterion, settings)


def has_outliers_to_arrange(remoteness: Floats) -> bool:
    """Far outliers can circle the rest in any order, and annealing seldom changes it. It takes three to have one."""
    several = np.count_nonzero(remoteness > OUTLYING * np.median(remoteness)) >= 3
    return bool(several and remoteness.max() > OUTLYING**2 * remoteness.mean())


def arrange(
    objects: Objects, masses: Floats, remoteness: Floats, count: int, criterion: Criterion, settings: Settings
) -> Settings:
    """With `count` other starts, each the best map of a small sample, in which orders of groups are cheap to try."""

    def from_sample(seed: int) -> Floats:
        sample = choose_landmarks(remoteness, SMALL_SAMPLE, np.random.default_rng(seed), masses)
        rough = replace(settings, n_init=SMALL_SAMPLE_STARTS, tol=1e-4, seed=seed)
        fitted = fit_and_place(objects, sample, criterion, rough)
        return in_users_units(fitted.solution.fit.points.T, fitted.exponent)

    seeds = [settings.seed + number * SMALL_SAMPLE_STARTS for number in range(count)]
    return replace(settings, other_starts=tuple(map(from_sample, seeds)))
