"""The map of a weighted sample, extended to all the objects: a first step of the routes for many objects."""

from dataclasses import replace

import numpy as np

from congruo._kernels.sources import Matrix
from congruo._threads import SERIAL, Team
from congruo._types import Floats
from congruo.scaling.criteria.metric import MetricStress
from congruo.scaling.criterion import Criterion
from congruo.scaling.data.objects import FeatureRows, Objects
from congruo.scaling.data.pairs import OUTLYING, Pairs
from congruo.scaling.result import in_users_units
from congruo.scaling.routes.direct import Fitted, fit_directly
from congruo.scaling.solve.descent import Settings
from congruo.scaling.transform.anchors import Anchors
from congruo.scaling.transform.landmarks import Landmarks, choose_landmarks
from congruo.scaling.transform.place import Placer

MOST_AXES = 16
FINEST_STRESS = 1e-5  # normalized; below it float32 tells too little
SMALL_SAMPLE = 200
SMALL_SAMPLE_STARTS = 12
SMALL_SAMPLES = 3  # each finds the best arrangement about two times in three


def suits_tiles(criterion: Criterion, settings: Settings) -> bool:
    return type(criterion) is MetricStress and not settings.smacof and settings.n_axes <= MOST_AXES


def may_polish(fitted: Fitted, settings: Settings) -> bool:
    return suits_tiles(fitted.solution.criterion, settings) and fitted.solution.sums.normalized >= FINEST_STRESS


def pair_weights_of(landmarks: Landmarks, team: Team) -> Pairs:
    return Pairs.of(Matrix(np.outer(landmarks.masses, landmarks.masses)), 0, team)


def fit_and_place(objects: Objects, landmarks: Landmarks, criterion: Criterion, settings: Settings) -> Fitted:
    (numbers, masses), team = landmarks, settings.team
    init = settings.init if isinstance(settings.init, str) else settings.init[numbers]
    sample = fit_directly(
        objects.take(numbers), pair_weights_of(landmarks, team), criterion, replace(settings, init=init)
    )
    fit, _, criterion, _ = sample.solution
    anchors = Anchors.among(objects, numbers, sample.exponent)
    snaps = criterion.power > 0 or isinstance(objects, FeatureRows)
    placer = Placer(
        criterion,
        np.ascontiguousarray(fit.points.T),
        masses,
        snaps,
        rough=may_polish(sample, settings),
    )
    points = anchors.map(anchors.own(objects), placer, SERIAL if criterion.calls_user else team)
    points[numbers] = fit.points.T
    return sample._replace(solution=sample.solution._replace(fit=fit._replace(points=points.T)))


def has_outliers_to_arrange(remoteness: Floats, criterion: Criterion, settings: Settings) -> bool:
    """Far outliers can circle the rest in any order, and annealing seldom changes it. With more axes they slip past."""
    wanted = settings.classical and settings.n_init != 1 and settings.n_axes <= 3 and suits_tiles(criterion, settings)
    return wanted and bool(remoteness.max() > OUTLYING**2 * remoteness.mean())


def arrange_outliers(
    objects: Objects, masses: Floats, remoteness: Floats, count: int, criterion: Criterion, settings: Settings
) -> Settings:
    """With `count` other starts, each the best map of a small sample, in which starts are cheap."""

    def arrange(seed: int) -> Floats:
        sample = choose_landmarks(remoteness, SMALL_SAMPLE, np.random.default_rng(seed), masses)
        rough = replace(settings, n_init=SMALL_SAMPLE_STARTS, tol=1e-4, seed=seed)
        fitted = fit_and_place(objects, sample, criterion, rough)
        return in_users_units(fitted.solution.fit.points.T, fitted.exponent)

    seeds = [settings.seed + number * SMALL_SAMPLE_STARTS for number in range(count)]
    return replace(settings, other_starts=tuple(map(arrange, seeds)))
