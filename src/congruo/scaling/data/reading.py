"""The door for scaling: the data, a map and the weights of the pairs, as users hold them."""

import math
from dataclasses import replace
from typing import Any

import numpy as np

from congruo._checks import library_of
from congruo._frames import (
    NO_NAMES,
    Names,
    align_rows,
    as_floats,
    in_memory,
    is_frame,
    is_sparse,
    match_rows,
    read_features,
    read_numbers,
)
from congruo._kernels.sources import METRICS
from congruo._linalg.powers import times_power_of_2
from congruo._threads import Team
from congruo._types import Floats
from congruo.scaling.data.graphs import read_graph
from congruo.scaling.data.matrices import (
    looks_like_dissimilarities,
    read_dissimilarities,
    read_labelled,
    read_matrix,
)
from congruo.scaling.data.metric_options import read_metric_name
from congruo.scaling.data.metrics import Metric
from congruo.scaling.data.mixed import read_mixed
from congruo.scaling.data.objects import FeatureRows, MatrixRows, Objects
from congruo.scaling.data.pairs import Pairs, count_objects
from congruo.scaling.data.sparse import SPARSE_FORMULAS, as_dense, read_sparse

MATRIX_READERS = {"precomputed": read_dissimilarities, "shortest_path": read_graph}
DENSE_SHARE = 0.2  # of entries stored, from which dense rows are quicker, and about as small


def read_objects(data: Any, metric: Any, team: Team, metric_params: Any = None) -> Objects:
    """`metric` may also be a fitted `Metric`, whose name and parameters are then fitted to this data."""
    unstated = metric is None or isinstance(metric, Metric)
    if isinstance(metric, Metric):
        metric, metric_params = metric.name, metric.params if metric_params is None else metric_params
    data = in_memory(data)
    if isinstance(metric, str) and metric.lower() in MATRIX_READERS:
        if metric_params is not None and metric_params != {}:
            raise ValueError(f"metric={metric!r} takes no metric_params")
        return MatrixRows(*MATRIX_READERS[metric.lower()](data, team))
    name = read_metric_name("euclidean" if metric is None else metric)
    try:
        if unstated and name not in ("gower", "hamming"):
            data = _unless_dissimilarities(data)
        values, names = _read_rows(data, name)
    except TypeError as error:
        if is_frame(data) and name not in ("gower", "hamming"):
            raise TypeError(f"{error}. For text and categories, pass metric='gower'") from None
        raise
    fitted = Metric.fit(name, values, metric_params, names)
    return FeatureRows(fitted.prepare(values, names), fitted, names)


def is_graph_metric(metric: Any) -> bool:
    return isinstance(metric, str) and metric.lower() == "shortest_path"


def _looks_like_graph(table: Any) -> bool:
    """Whether a sparse matrix is square, with edges that have no loops, or that go both ways."""
    if table.shape[0] != table.shape[1]:
        return False
    n_loops = np.count_nonzero(table.diagonal())
    return bool(table.count_nonzero() > n_loops and (n_loops == 0 or not (table != table.T).nnz))


def _unless_dissimilarities(data: Any) -> Any:
    """Data that came without a metric are features, unless they look like a matrix of pairs."""
    if is_sparse(data):
        table = read_sparse(data, "data")
        if _looks_like_graph(table):
            raise ValueError(
                "data looks like a graph or like dissimilarities: pass metric='shortest_path' or metric='precomputed'; "
                "if it holds features, pass metric='euclidean'"
            )
        return table
    if not is_frame(data) and library_of(data) != "skbio":
        data = read_numbers(data, "data")[0]
    if looks_like_dissimilarities(data):
        if len(data.shape) == 1:
            raise ValueError(
                "data looks like dissimilarities: if it is, pass metric='precomputed'; if it is one feature, pass "
                "metric='euclidean' with it as a column"
            )
        without_ids = ", without the first column" if data.shape[1] > data.shape[0] else ""
        raise ValueError(
            f"data looks like dissimilarities: if it is, pass metric='precomputed'{without_ids}; if it is a graph, "
            "where 0 means no edge, metric='shortest_path'; if it holds features, metric='euclidean'"
        )
    return data


def _read_rows(data: Any, metric: Any) -> tuple[Any, Names]:
    if metric == "gower":
        return read_mixed(data, "data")
    if is_sparse(data):
        rows = read_sparse(data, "data")
        if metric == "mahalanobis" or (metric in METRICS and metric not in SPARSE_FORMULAS):
            data = as_dense(rows, "data", f"the {metric} metric needs that, so choose another")
        elif rows.nnz >= DENSE_SHARE * math.prod(rows.shape):
            data = as_dense(rows, "data", "use fewer rows")
        else:
            return rows, NO_NAMES
    try:
        return read_features(data, "data")
    except TypeError, ValueError:
        if metric != "hamming":
            raise
    return read_mixed(data, "data")  # answers, or numbers with gaps


def _has_name_column(map: Any) -> bool:
    """Whether it is a polars frame with its row names first, as `to_frame` writes them."""
    return (
        library_of(map) == "polars" and is_frame(map) and map.columns[:1] == ["name"] and not map.dtypes[0].is_float()
    )


def read_coordinates(map: Any, name: str) -> tuple[Floats, Names]:
    """A map given as coordinates or as any placement result: finite, one row per object. It may not be a copy."""
    map = in_memory(map)
    if not library_of(map) and hasattr(map, "row_names"):
        values = read_features(map.embedding if hasattr(map, "embedding") else map.scores, name)[0]
        names = Names(getattr(map, "_names", NO_NAMES).library, map.row_names)
    elif _has_name_column(map):
        values, names = read_features(map.drop("name"), name)
        names = replace(names, rows=map["name"].to_list())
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
        points = times_power_of_2(rows.T, -exponent, order="C")
    if np.abs(points).max() > 1e70:
        raise ValueError(f"{name} is out of all scale with the dissimilarities; check its units")
    return points


def read_pair_weights(pair_weights: Any, objects: Objects, team: Team) -> Pairs | None:
    if pair_weights is None:
        return None
    values, names = read_labelled(in_memory(pair_weights), "pair_weights")
    if count_objects(values, "pair_weights") != objects.n:
        raise ValueError(f"pair_weights of shape {values.shape} does not fit the {objects.n:,} objects of data")
    order = match_rows(names.rows, objects.names.rows, "pair_weights", "data")
    if order is not None and values.ndim == 1:
        raise ValueError("pair_weights lists the objects in another order than data; pass it as a square frame")
    if order is not None:
        values = values[np.ix_(order, order)]
    weights = read_matrix(as_floats(values), "pair_weights", objects.names, team)
    if weights.n_missing:
        raise ValueError(f"pair_weights holds {weights.n_missing:,} NaN; give such pairs the weight 0")
    return weights
