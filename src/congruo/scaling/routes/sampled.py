"""The route through landmarks, in linear time: fit a sample, place the rest, improve all on random tiles of pairs."""

import math
from dataclasses import replace

import numpy as np

from congruo._kernels.sources import Matrix
from congruo._memory import require_memory
from congruo._threads import SERIAL, Team
from congruo._types import Array, Floats
from congruo.scaling.criteria.metric import MetricStress
from congruo.scaling.criterion import Criterion
from congruo.scaling.data.objects import FeatureRows, Objects
from congruo.scaling.data.pairs import Pairs
from congruo.scaling.problem import Problem
from congruo.scaling.routes.direct import Fitted, fit_directly
from congruo.scaling.routes.estimate import estimate_stress
from congruo.scaling.routes.twins import find_twins
from congruo.scaling.solve.descent import Settings
from congruo.scaling.solve.tiles import TileSearch
from congruo.scaling.transform.anchors import Anchors, shifted
from congruo.scaling.transform.landmarks import Landmarks, calibrate, choose_landmarks, measure_remoteness
from congruo.scaling.transform.place import Placer

PARTNERS_PER_LANDMARK = 16
FEWEST_PARTNERS = 4096
POLISHING_WORK = 2**31  # objects times partners, past which the partners are cut down to the fewest
FIRST_STEP = 0.15
REFITTED = 1000  # objects
MOST_AXES = 16
FINEST_STRESS = 1e-5  # normalized; below it float32 tells too little


def suits_tiles(criterion: Criterion, settings: Settings) -> bool:
    return isinstance(criterion, MetricStress) and not settings.smacof and settings.n_axes <= MOST_AXES


def _may_polish(fitted: Fitted, settings: Settings) -> bool:
    return suits_tiles(fitted.solution.criterion, settings) and fitted.solution.sums.normalized >= FINEST_STRESS


def _pair_weights(landmarks: Landmarks, team: Team) -> Pairs:
    return Pairs.of(Matrix(np.outer(landmarks.masses, landmarks.masses)), 0, team)


def fit_and_place(objects: Objects, landmarks: Landmarks, criterion: Criterion, settings: Settings) -> Fitted:
    (numbers, masses), team = landmarks, settings.team
    require_memory(
        20 * len(numbers) ** 2, f"fitting {len(numbers):,} landmarks", "use fewer: a few thousand are enough"
    )
    init = settings.init if isinstance(settings.init, str) else settings.init[numbers]
    sample = fit_directly(
        objects.take(numbers), _pair_weights(landmarks, team), criterion, replace(settings, init=init)
    )
    fit, _, criterion, _ = sample.solution
    anchors = Anchors.among(objects, numbers, sample.exponent)
    snaps = criterion.power > 0 or isinstance(objects, FeatureRows)
    placer = Placer(
        criterion,
        np.ascontiguousarray(fit.points.T),
        masses,
        snaps,
        rough=_may_polish(sample, settings),
    )
    points = anchors.map(anchors.own(objects), placer, SERIAL if criterion.calls_user else team)
    points[numbers] = fit.points.T
    return sample._replace(solution=sample.solution._replace(fit=fit._replace(points=points.T)))


def _polish(objects: Objects, fitted: Fitted, held: Array, unit: float, n_partners: int, settings: Settings) -> Floats:
    points, power = fitted.solution.fit.points, fitted.solution.criterion.power
    order = np.random.default_rng(settings.seed).permutation(objects.n)
    if (tiles := objects.tiles(order, unit, settings.team)) is None:
        return points
    search = TileSearch(tiles, math.ldexp(unit, objects.exponent - fitted.exponent), power, settings)
    free, polished = np.ones(objects.n, bool), np.empty(points.shape)
    free[held] = False
    polished[:, order] = search.majorise(points.take(order, axis=1), n_partners, FIRST_STEP, free[order])
    del search, tiles
    twins = find_twins(objects)
    return polished if twins is None else polished[:, twins]


def _refit(
    objects: Objects, criterion: Criterion, points: Floats, exponent: int, sample: Landmarks, team: Team
) -> Criterion:
    table = shifted(objects.against(sample.numbers, sample.numbers), objects.exponent - exponent)
    problem = Problem(Pairs.of(table, 0, team), _pair_weights(sample, team))
    return criterion.refitted(problem, np.ascontiguousarray(points[:, sample.numbers]), team)


def fit_through_landmarks(objects: Objects, count: int, criterion: Criterion, settings: Settings) -> Fitted:
    team, rng = settings.team, np.random.default_rng(settings.seed)
    remoteness = measure_remoteness(objects, rng, team)
    drawn = choose_landmarks(remoteness, count, rng)
    landmarks = calibrate(objects, drawn, rng, team)
    fitted = fit_and_place(objects, landmarks, criterion, settings)
    solution, points = fitted.solution, fitted.solution.fit.points
    if _may_polish(fitted, settings) and remoteness.any():
        held = drawn.numbers[drawn.masses == 1]  # the rare pairs of two remote objects would jolt them
        n_partners = max(min(PARTNERS_PER_LANDMARK * count, POLISHING_WORK // objects.n), FEWEST_PARTNERS)
        points = _polish(objects, fitted, held, math.sqrt(remoteness.mean()), n_partners, settings)
    judge = solution.criterion
    if judge.ties is not None:  # the landmarks' own disparities suit their pairs alone
        judge = _refit(objects, judge, points, fitted.exponent, choose_landmarks(remoteness, REFITTED, rng), team)
    sums = estimate_stress(objects, fitted.exponent, judge, points, remoteness, rng, team)
    solution = solution._replace(fit=solution.fit._replace(points=points), sums=sums)
    return fitted._replace(solution=solution, landmarks=landmarks)
