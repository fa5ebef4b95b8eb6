"""The door for scaling: the data, a map and the weights of the pairs, as users hold them."""

import math
from dataclasses import replace
from typing import Any

import numpy as np

from congruo._checks import library_of
from congruo._frames import (
    NO_NAMES,
    Names,
    align_columns,
    align_rows,
    are_positions,
    as_floats,
    check_finite,
    is_frame,
    match_rows,
    read_features,
    read_numbers,
    read_table,
)
from congruo._threads import Team
from congruo._types import Array, Floats
from congruo.scaling.data.metrics import Metric
from congruo.scaling.data.objects import FeatureRows, MatrixRows, Objects
from congruo.scaling.data.pairs import Pairs, check_pair_limit, count_objects, read_matrix


def _looks_like_dissimilarities(values: Array) -> bool:
    if values.ndim != 2 or not len(values) == values.shape[1] > 1:
        return values.ndim == 1
    corner = values[:512, :512]
    slack = 1e-6 * float(np.abs(np.nan_to_num(corner)).max())
    return bool((np.abs(values.diagonal()) <= slack).all()) and np.allclose(corner, corner.T, 1e-5, slack, True)


def align_square(values: Array, names: Names, name: str) -> Array:
    """Put the columns of a labelled matrix in the order of its rows."""
    if names.rows is None or names.columns is None or values.shape != (len(values), len(values)):
        return values
    rows = tuple(names.rows)
    same_labels = set(rows) == set(names.columns) and len(set(rows)) == len(rows)
    return align_columns(values, names, rows, len(rows), name) if same_labels else values


def read_objects(data: Any, metric: Any, team: Team, metric_params: Any = None) -> Objects:
    if metric_params:
        raise ValueError(f"the metric {metric!r} takes no metric_params")
    values, names = read_numbers(data, "data")
    if isinstance(metric, str) and metric == "precomputed":
        check_pair_limit(count_objects(values, "data"), "place features with landmarks=1000")
        values = as_floats(align_square(values, names, "data"))
        if names.columns is not None and (names.rows is None or are_positions(names.rows)):
            names = replace(names, rows=names.columns)
        pairs = read_matrix(values, "data", names, team)
        if values.ndim == 2:
            _check_diagonal(values, names, math.ldexp(pairs.highest, pairs.exponent))
        return MatrixRows(pairs, names)
    if metric is None and values.size and _looks_like_dissimilarities(values):
        raise ValueError(
            "data looks like dissimilarities: if it is, pass metric='precomputed'; if it holds features, pass "
            f"metric='euclidean'{' with data.reshape(-1, 1)' if values.ndim == 1 else ''}"
        )
    values = read_table(values, "data")[0]
    check_finite(values, "data", names)
    fitted = Metric.fit("euclidean" if metric is None else metric, values)
    return FeatureRows(fitted.prepare(values, names), fitted, names)


def _check_diagonal(values: Array, names: Names, highest: float) -> None:
    wrong = np.abs(values.diagonal(), dtype=np.float64) > float(np.finfo(values.dtype).eps) ** 0.5 * highest
    if wrong.any():
        i = int(wrong.argmax())
        raise ValueError(
            f"data[{names.row(i)}, {names.row(i)}] is {values[i, i]}, but the diagonal of dissimilarities is 0; "
            "convert similarities first, as with 1 - s"
        )


def check_rows(names: Names, objects: Objects, name: str) -> None:
    match_rows(names.rows, objects.names.rows, name, "data", reorder=False)


def read_coordinates(map: Any, name: str) -> tuple[Floats, Names]:
    """A map given as coordinates or as any placement result: finite, one row per object. It may not be a copy."""
    if not library_of(map) and hasattr(map, "row_names"):
        values = read_features(map.embedding if hasattr(map, "embedding") else map.scores, name)[0]
        names = Names(getattr(map, "_names", NO_NAMES).library, map.row_names)
    elif library_of(map) == "polars" and is_frame(map) and map.collect_schema().names()[:1] == ["name"]:
        values, names = read_features(map.drop("name"), name)  # as `to_frame` writes it
        names = replace(names, rows=map.lazy().select("name").collect()["name"].to_list())
    else:
        values, names = read_features(map, name)
    return np.ascontiguousarray(values, np.float64), names


def read_map(map: Any, objects: Objects, name: str) -> Floats:
    """The coordinates of the objects, in their order."""
    values, names = read_coordinates(map, name)
    if len(values) != objects.n:
        raise ValueError(f"{name} has {len(values):,} rows, but data has {objects.n:,} objects")
    return align_rows(values, names.rows, objects.names.rows, name, "data")


def in_kernel_units(rows: Floats, exponent: int, name: str) -> Floats:
    """A user's map, by axis."""
    with np.errstate(over="ignore"):
        points = np.ldexp(rows.T, -exponent, dtype=np.float64, order="C")
    if np.abs(points).max() > 1e70:
        raise ValueError(f"{name} is out of all scale with the dissimilarities; check its units")
    return points


def read_pair_weights(pair_weights: Any, objects: Objects, team: Team) -> Pairs | None:
    if pair_weights is None:
        return None
    values, names = read_numbers(pair_weights, "pair_weights")
    if count_objects(values, "pair_weights") != objects.n:
        raise ValueError(f"pair_weights of shape {values.shape} does not fit the {objects.n:,} objects of data")
    if values.ndim == 2:
        values = align_square(values, names, "pair_weights")
        if (order := match_rows(names.rows, objects.names.rows, "pair_weights", "data")) is not None:
            values = values[np.ix_(order, order)]
    weights = read_matrix(as_floats(values), "pair_weights", objects.names, team)
    if weights.n_missing:
        raise ValueError(f"pair_weights holds {weights.n_missing:,} NaN; give such pairs the weight 0")
    return weights
