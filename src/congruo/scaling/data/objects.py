"""The objects to place, as rows of features or as a matrix of dissimilarities."""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any, TypeAlias

import numpy as np

from congruo._frames import Names, align_columns, as_floats, check_finite, read_features, read_numbers, read_table
from congruo._kernels.sources import Matrix, Source
from congruo._memory import fits_in_memory, require_memory
from congruo._threads import SERIAL, Team
from congruo._types import Array, Floats
from congruo.scaling.data.bands import count_pairs, over_bands, pairs_before
from congruo.scaling.data.metrics import Metric
from congruo.scaling.data.pairs import Pairs, check_pair_limit, count_objects, read_matrix

# Storing a distance saves more the more features it has.
STORED_PER_FEATURE = 2**24
MOST_STORED = 2**32
FEWEST_FEATURES_STORED = 8


@dataclass(frozen=True, eq=False)
class FeatureRows:
    values: Floats  # prepared by the metric
    metric: Metric
    names: Names

    @property
    def n(self) -> int:
        return len(self.values)

    @property
    def exponent(self) -> int:
        return self.metric.exponent

    def take(self, chosen: Array) -> "FeatureRows":
        return FeatureRows(self.values[chosen], self.metric, Names(columns=self.names.columns))

    def against(self, rows: slice | Array, chosen: Array) -> Source:
        return self.towards(rows, self.values[chosen], chosen)

    def among(self, chosen: Array) -> Callable[[int], Floats]:
        """A function that gives one of the chosen objects' dissimilarities to them all."""
        rows = self.values[chosen]
        if self.metric.kernel is None:
            return lambda k: self.towards(chosen[k : k + 1], rows, chosen).rows(np.array([0]))[0]
        source = self.metric.between(rows, rows)
        return lambda k: source.rows(np.array([k]))[0]

    def towards(self, rows: slice | Array, anchors: Floats, numbers: Array) -> Source:
        source = self.metric.between(self.values[rows], anchors)
        if isinstance(source, Matrix):
            self.metric.check(source.values, lambda k: self.names.row(int(np.arange(self.n)[rows][k])), numbers.item)
        return source

    def pairs(self, team: Team, *, reused: bool = True, way_out: str = "pass landmarks=1000") -> Pairs:
        """Stored if they will be `reused` and that is worth the memory; else computed whenever they are read."""
        check_pair_limit(self.n, way_out)
        size, n_features = 8 * count_pairs(self.n), self.values.shape[1]
        if self.metric.kernel is None:
            what = f"the dissimilarities of {self.n:,} rows under this metric"
            require_memory(size, what, f"use the euclidean, cityblock or cosine metric, or {way_out}")
            return Pairs.of(self._stored(self._condense, n_features, 2**24, team), 0, team)
        source = self.metric.between(self.values, self.values)
        worth_it = n_features >= FEWEST_FEATURES_STORED and size <= min(STORED_PER_FEATURE * n_features, MOST_STORED)
        if reused and worth_it and fits_in_memory(2 * size):
            source = self._stored(source.condense, source.cost, 2**27, team)
        return Pairs.of(source, self.exponent, team)

    def _stored(self, condense: Any, cost: int, longest: int, team: Team) -> Matrix:
        n, values = self.n, np.empty(count_pairs(self.n))

        def fill(first: int, last: int) -> None:
            condense(first, last, values[pairs_before(n, first) : pairs_before(n, last)])

        list(over_bands(fill, n, team, cost, 2**14 * cost if callable(self.metric.name) else longest))
        return Matrix(values, n)

    def _condense(self, first: int, last: int, out: Floats) -> None:
        table = self.metric.table(self.values[first:last], self.values[first:])
        table[:, : len(table)] = np.triu(table[:, : len(table)], 1)
        self.metric.check(table, lambda k: self.names.row(first + k), lambda k: self.names.row(first + k))
        Matrix(table).condense(0, len(table), out)


@dataclass(frozen=True, eq=False)
class MatrixRows:
    checked: Pairs
    names: Names

    @property
    def n(self) -> int:
        return self.checked.n

    @property
    def exponent(self) -> int:
        return self.checked.exponent

    def take(self, chosen: Array) -> "MatrixRows":
        return MatrixRows(Pairs.of(self.against(chosen, chosen), self.exponent, SERIAL), Names())

    def against(self, rows: slice | Array, chosen: Array) -> Source:
        numbers = np.arange(self.n, dtype=np.int32)[rows]
        table = self.checked.source.pairs(np.repeat(numbers, len(chosen)), np.tile(np.int32(chosen), len(numbers)))
        return Matrix(table.reshape(len(numbers), len(chosen)))

    def among(self, chosen: Array) -> Callable[[int], Floats]:
        return lambda k: self.against(chosen[k : k + 1], chosen).rows(np.array([0]))[0]

    def pairs(self, team: Team, *, reused: bool = True, way_out: str = "") -> Pairs:
        return self.checked


Objects: TypeAlias = FeatureRows | MatrixRows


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


def read_objects(data: Any, metric: Any, team: Team) -> Objects:
    values, names = read_numbers(data, "data")
    if isinstance(metric, str) and metric == "precomputed":
        check_pair_limit(count_objects(values, "data"), "place features with landmarks=1000")
        values = as_floats(align_square(values, names, "data"))
        if names.columns is not None and (names.rows is None or list(names.rows) == list(range(len(values)))):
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
    """Refuse a frame whose rows would pair with the objects differently by position and by name."""
    if names.rows is None or objects.names.rows is None or list(names.rows) == list(range(objects.n)):
        return
    if list(names.rows) != list(objects.names.rows) and list(objects.names.rows) != list(range(objects.n)):
        raise ValueError(
            f"data and {name} have different indexes; align them with .reindex(), or pair them by position with "
            ".to_numpy()"
        )


def read_map(embedding: Any, objects: Objects, name: str) -> Floats:
    values, names = read_features(embedding, name)
    if len(values) != objects.n:
        raise ValueError(f"{name} has {len(values):,} rows, but data has {objects.n:,} objects")
    check_rows(names, objects, name)
    return np.ascontiguousarray(values, np.float64)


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
    check_rows(names, objects, "pair_weights")
    weights = read_matrix(as_floats(align_square(values, names, "pair_weights")), "pair_weights", objects.names, team)
    if weights.n_missing:
        raise ValueError(f"pair_weights holds {weights.n_missing:,} NaN; give such pairs the weight 0")
    return weights
