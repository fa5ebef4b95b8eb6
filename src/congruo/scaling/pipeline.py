"""The steps of every iterative method: read the data and the options, take a route to a map, wrap the result."""

import math
from collections.abc import Mapping
from typing import Any

import numpy as np

from congruo._threads import Team
from congruo._types import Array
from congruo.scaling.criterion import Criterion
from congruo.scaling.data.objects import MatrixRows, Objects
from congruo.scaling.data.pairs import Pairs
from congruo.scaling.data.reading import is_graph_metric, read_objects, read_pair_weights
from congruo.scaling.options import read_settings
from congruo.scaling.result import ALL_PAIRS, Placement, in_users_units, make_stress
from congruo.scaling.routes.direct import Fitted, fit_directly
from congruo.scaling.routes.large import fit_large, is_large
from congruo.scaling.routes.parts import fit_by_parts
from congruo.scaling.routes.sampled import fit_through_landmarks
from congruo.scaling.solve.descent import Settings
from congruo.scaling.transform.anchors import Anchors
from congruo.scaling.transform.landmarks import count_landmarks


def _fit_exactly(objects: Objects, weights: Pairs | None, criterion: Criterion, settings: Settings) -> Fitted:
    if weights is None and is_large(objects, criterion, settings):
        return fit_large(objects, criterion, settings)
    return fit_directly(objects, weights, criterion, settings)


def _fit_graph(objects: Objects, weights: Pairs | None, criterion: Criterion, settings: Settings) -> Fitted:
    def fit_part(part: Array, settings: Settings) -> Fitted:
        own_weights = None if weights is None else MatrixRows(weights, objects.names).take(part).checked
        return _fit_exactly(objects.take(part), own_weights, criterion, settings)

    if not objects.pairs(settings.team).n_missing:
        return _fit_exactly(objects, weights, criterion, settings)
    return fit_by_parts(objects, criterion, settings, fit_part)


def _wrap(objects: Objects, fitted: Fitted, of_graph: bool) -> Placement:
    (fit, sums, criterion, degenerate), exponent, stress_exponent, landmarks = fitted
    radius = None if criterion.radius is None else math.ldexp(criterion.radius, exponent)
    covered = ALL_PAIRS if radius in (None, math.inf) else f"the pairs within {radius:.6g} on the map"
    if landmarks is not None:
        covered = "all pairs, estimated from a sample"
    anchors = np.arange(objects.n) if landmarks is None else landmarks.numbers
    return Placement(
        embedding=in_users_units(fit.points.T, exponent),
        stress=make_stress(sums, stress_exponent, criterion, objects.names, covered),
        history=fit.history,
        n_iter=fit.n_iter,
        converged=bool(fit.converged),
        degenerate=degenerate,
        landmarks=None if landmarks is None else landmarks.numbers,
        radius=radius,
        _names=objects.names,
        _anchors=Anchors.among(objects, anchors, exponent, of_graph),
        _criterion=criterion,
        _masses=None if landmarks is None else landmarks.masses,
    )


def scale(
    data: Any,
    criterion: Criterion,
    *,
    metric: Any,
    metric_params: Mapping[str, Any] | None,
    pair_weights: Any,
    workers: int | None,
    progress: bool,
    landmarks: int | None = None,
    **search_options: Any,
) -> Placement:
    with Team(workers, progress) as team, team.bar("passes") as advance:
        objects, of_graph = read_objects(data, metric, team, metric_params), is_graph_metric(metric)
        settings = read_settings(objects, team, advance, **search_options)
        weights = read_pair_weights(pair_weights, objects, team)
        count = count_landmarks(landmarks, objects, settings.n_axes)
        if count is None:
            fitted = (_fit_graph if of_graph else _fit_exactly)(objects, weights, criterion, settings)
        elif weights is None:
            fitted = fit_through_landmarks(objects, count, criterion, settings)
        else:
            raise ValueError("landmarks samples the pairs, so it cannot be used with pair_weights")
        return _wrap(objects, fitted, of_graph)
