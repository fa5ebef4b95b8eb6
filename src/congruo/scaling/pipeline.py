"""The steps of every iterative method: read the data, pose the problem, make a start, search, wrap the result."""

import math
from dataclasses import replace
from typing import Any

import numpy as np

from congruo._kernels.sources import Matrix
from congruo._memory import require_memory
from congruo._threads import Team
from congruo._types import Array, Floats
from congruo.scaling.criteria.metric import MetricStress
from congruo.scaling.criterion import Criterion, Solution
from congruo.scaling.data.objects import FeatureRows, Objects
from congruo.scaling.data.pairs import Pairs
from congruo.scaling.data.reading import in_kernel_units, read_objects, read_pair_weights
from congruo.scaling.options import read_settings
from congruo.scaling.problem import Problem, StressSums, check_connected, find_representatives
from congruo.scaling.result import Placement, in_users_units, make_stress, place_all
from congruo.scaling.solve.descent import Settings
from congruo.scaling.solve.init import first_map
from congruo.scaling.transform.anchors import Anchors
from congruo.scaling.transform.landmarks import choose_landmarks, count_landmarks
from congruo.scaling.transform.place import Placer

COPIES_OF_THE_MAP = 64
SAMMON_STARTS = 6  # weighted landmarks give Sammon's stress minima about 1% apart
SCOUTS = 200
SCOUTING_STARTS = 12


def pose(objects: Objects, weights: Pairs | None, criterion: Criterion, settings: Settings) -> Problem:
    criterion.check_size(objects.n)
    size = 8 * COPIES_OF_THE_MAP * objects.n * settings.n_axes
    require_memory(size, f"placing {objects.n:,} objects in {settings.n_axes} dimensions", "pass landmarks=1000")
    pairs = objects.pairs(settings.team)
    # Pair weights can give identical objects different places to be.
    representatives = find_representatives(objects, pairs) if criterion.is_local or weights is None else None
    problem = Problem(pairs, weights, criterion.power, representatives)
    check_connected(problem, objects)
    return problem


def _fit(objects: Objects, weights: Pairs | None, criterion: Criterion, settings: Settings) -> tuple[Problem, Solution]:
    problem = pose(objects, weights, criterion, settings)
    start, pairs = first_map(objects, problem, settings), problem.pairs
    usual = settings.classical and not settings.smacof and weights is None and not pairs.n_missing
    if (
        isinstance(criterion, MetricStress)
        and usual
        and settings.n_axes <= 3
        and pairs.n > SCOUTS
        and pairs.has_outliers
    ):
        scouted = _through_landmarks(objects, SCOUTS, criterion, replace(settings, n_init=SCOUTING_STARTS, tol=1e-4))
        start = in_kernel_units(scouted.embedding, pairs.exponent, "init")
    return problem, criterion.search(problem, start, settings)


def _through_landmarks(objects: Objects, count: int, criterion: Criterion, settings: Settings) -> Placement:
    require_memory(20 * count**2, f"fitting {count:,} landmarks", "use fewer: a few thousand are enough")
    team = settings.team
    chosen, masses = choose_landmarks(objects, count, team)
    weights = Pairs.of(Matrix(np.outer(masses, masses)), 0, team)
    if not isinstance(settings.init, str):
        settings = replace(settings, init=settings.init[chosen])
    if criterion.power and settings.n_init is None and not settings.smacof and objects.n >= 10 * count:
        settings = replace(settings, n_init=SAMMON_STARTS)
    problem, (fit, _, criterion) = _fit(objects.take(chosen), weights, criterion, settings)

    anchors = Anchors.among(objects, chosen, problem.pairs.exponent)
    snaps = criterion.power > 0 or isinstance(objects, FeatureRows)
    placer = Placer(criterion, np.ascontiguousarray(fit.points.T), masses, snaps)
    placed = place_all(anchors, placer, anchors.own(objects), team)
    placed[chosen] = placer.measure(problem.pairs.source.rows(np.arange(len(chosen))), placer.positions)
    sums = StressSums(placed[:, -2], masses, float(placed[:, -1].sum()) / 2, 0.0)
    return _wrap(objects, problem, Solution(fit._replace(points=placed[:, :-2].T), sums, criterion), chosen, masses)


def _wrap(
    objects: Objects, problem: Problem, solution: Solution, landmarks: Array | None = None, masses: Floats | None = None
) -> Placement:
    (fit, sums, criterion), exponent = solution, problem.pairs.exponent
    radius = None if criterion.radius is None else math.ldexp(criterion.radius, exponent)
    covered = "all pairs" if radius is None else f"the pairs within {radius:.6g} on the map"
    if landmarks is not None:
        covered = f"each object with each of {len(landmarks):,} landmarks, weighted by the objects nearest to it"
    return Placement(
        embedding=in_users_units(fit.points.T, exponent),
        stress=make_stress(sums, problem.stress_exponent, criterion, objects.names, covered),
        history=fit.history,
        n_iter=len(fit.history) - 1,
        converged=bool(fit.converged),
        landmarks=landmarks,
        radius=radius,
        _names=objects.names,
        _anchors=Anchors.among(objects, np.arange(objects.n) if landmarks is None else landmarks, exponent),
        _criterion=criterion,
        _masses=masses,
    )


def scale(
    data: Any,
    criterion: Criterion,
    *,
    metric: Any,
    pair_weights: Any,
    workers: int | None,
    progress: bool,
    landmarks: int | None = None,
    **search_options: Any,
) -> Placement:
    with Team(workers, progress) as team, team.bar("passes") as advance:
        objects = read_objects(data, metric, team)
        settings = read_settings(objects, team, advance, **search_options)
        weights = read_pair_weights(pair_weights, objects, team)
        count = count_landmarks(landmarks, objects, settings.n_axes)
        if count is None:
            return _wrap(objects, *_fit(objects, weights, criterion, settings))
        if weights is not None:
            raise ValueError("landmarks weighs the pairs itself, so it cannot be used with pair_weights")
        return _through_landmarks(objects, count, criterion, settings)
