"""Metrics on rows of features. Most are a change of variables and a compiled formula; SciPy computes the rest."""

import itertools
import math
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from congruo._frames import NO_NAMES, Names, is_sparse
from congruo._kernels.sources import METRICS, Features, Matrix, Source, suit_products
from congruo._kernels.sparse_features import SparseFeatures, SparseTiles
from congruo._kernels.tiles import FeatureTiles, SourceTiles, Tiles
from congruo._threads import Team, blocks
from congruo._types import Array, Floats
from congruo.scaling.data.encodings import (
    Amounts,
    Bits,
    Directions,
    Encoding,
    Linear,
    Presences,
    RowProfiles,
    safe_exponent,
    standardised,
    whitened,
)
from congruo.scaling.data.metric_options import PRESENCE_METRICS, read_metric
from congruo.scaling.data.mixed import Mixed
from congruo.scaling.data.sparse import Sparse

__all__ = ["Metric", "safe_exponent"]

# For the norms, the power of a column's weight that multiplies the column.
WEIGHT_POWERS = {"euclidean": 0.5, "sqeuclidean": 0.5, "cityblock": 1, "chebyshev": 0}
# The formula of each compiled metric, and of those that SciPy computes once they are given weights.
FORMULAS = {
    **{name: name for name in (*WEIGHT_POWERS, "braycurtis", "gower")},
    **dict.fromkeys(("seuclidean", "mahalanobis", "hellinger", "chisquare"), "euclidean"),
}
UNWEIGHTED_FORMULAS = {
    **{name: name for name in METRICS},
    **dict.fromkeys(("cosine", "correlation"), "sqeuclidean"),
}
ENTRIES_LOADED = 2**17  # into tiles at a time: their float64 copy stays in the second cache
CENTRE_SAMPLE = 255
ENTRIES_WRITTEN_OUT = 2**21  # of sparse rows at a time, for SciPy


def _formula(name: Any, params: Mapping[str, Any]) -> str | None:
    if callable(name):
        return None
    return FORMULAS.get(name) or (None if params else UNWEIGHTED_FORMULAS.get(name))


def _fit_encoding(name: Any, params: Mapping[str, Any], values: Any, names: Names) -> Encoding:
    if callable(name):
        return Encoding()
    weights = params.get("w")
    if isinstance(values, list):
        return Mixed.fit(name, values, weights, names)
    if name in WEIGHT_POWERS and weights is not None:
        weights = (weights > 0) * weights ** WEIGHT_POWERS[name]
    if is_sparse(values) and _formula(name, params):
        return Sparse.fit(name, values, weights, params.get("V"))
    if name in WEIGHT_POWERS:
        return Linear.in_range(values, weights)
    if name == "seuclidean":
        return standardised(values, names, params.get("V"))
    if name == "mahalanobis":
        return whitened(values, names, params.get("VI"))
    if name == "braycurtis":
        return Amounts.fit(name, values, weights)
    if name in ("hellinger", "chisquare"):
        return RowProfiles.fit(name, values, names)
    if name in ("cosine", "correlation") and weights is None:
        return Directions(centred=name == "correlation")
    if name in PRESENCE_METRICS:
        return Bits() if name in UNWEIGHTED_FORMULAS and weights is None else Presences()
    return Encoding()


@dataclass(frozen=True, eq=False)
class Metric:
    """Dissimilarities between prepared rows, times 2**exponent, are the metric's."""

    name: Any  # or the user's function
    params: Mapping[str, Any] = field(default_factory=dict)
    encoding: Encoding = field(default_factory=Encoding)
    n_columns: int = 0  # of the table that it was fitted to

    @classmethod
    def fit(cls, metric: Any, values: Any, metric_params: Any = None, names: Names = NO_NAMES) -> Metric:
        """`values` is a finite table, dense or CSR, or a list of the columns of a mixed one."""
        width = len(values) if isinstance(values, list) else values.shape[1]
        name, params = read_metric(metric, metric_params, width, names)
        return cls(name, params, _fit_encoding(name, params, values, names), width)

    @property
    def formula(self) -> str | None:
        """The compiled formula, if there is one."""
        return "gower" if isinstance(self.encoding, Mixed) else _formula(self.name, self.params)

    @property
    def kernel(self) -> str | None:
        """The formula, marked if the rows are sparse. So "euclidean" promises dense coordinates."""
        return f"sparse {self.formula}" if isinstance(self.encoding, Sparse) else self.formula

    @property
    def zero_means_identical(self) -> bool:
        """Whether two objects at 0 are sure to be equally far from every other. With gaps they need not be."""
        return self.formula not in (None, "gower")

    @property
    def exponent(self) -> int:
        return self.encoding.shrink * (2 if self.name == "sqeuclidean" else 1)

    @property
    def _rules(self) -> Floats | None:
        return self.encoding.rules if isinstance(self.encoding, Mixed) else None

    @property
    def weighted_columns(self) -> Array:
        return np.flatnonzero(self.params.get("w", np.ones(self.n_columns)))

    def prepare(self, values: Any, names: Names) -> Array:
        """The rows to keep, which may be `values` itself."""
        return self.encoding.prepare(values, names)

    def between(self, points: Any, others: Any) -> Source:
        """Of prepared rows."""
        if self.formula is None:
            return Matrix(self.table(points, others))
        if isinstance(self.encoding, Sparse):
            rows = self.encoding.for_kernel(points, self.formula)
            return SparseFeatures(rows, rows if others is points else self.encoding.for_kernel(others, self.formula))
        own = self.encoding.encode(points)
        return Features(own, own if others is points else self.encoding.encode(others), self.formula, self._rules)

    def tiles(self, values: Any, order: Array, unit: float, team: Team) -> Tiles:
        assert self.formula is not None
        if not isinstance(self.encoding, Sparse):
            return self._dense_tiles(self.formula, values, order, unit, team)
        rows = values[order]
        if self.formula == "chebyshev":
            return SourceTiles(self.between(rows, rows), np.arange(len(order), dtype=np.int32), unit)
        return SparseTiles(self.encoding.for_kernel(rows, self.formula), unit)

    def _dense_tiles(self, formula: str, values: Array, order: Array, unit: float, team: Team) -> Tiles:
        sample = self.encoding.encode(values[order[:: math.ceil(len(order) / CENTRE_SAMPLE)]])
        origin, scale, factor = np.zeros(sample.shape[1]), 1.0, 1 / unit
        if formula in WEIGHT_POWERS:  # floats keep most digits of the gaps between rows that lie around 0
            origin = np.sort(sample, axis=0)[len(sample) // 2]
            scale, factor = unit**-0.5 if formula == "sqeuclidean" else 1 / unit, 1
        elif formula == "braycurtis":
            scale = math.ldexp(1, -max(math.frexp(sample.max())[1], -1000))
        by_products = suit_products(sample - origin, formula)
        tiles = FeatureTiles(len(order), formula, origin, scale, factor, self._rules, by_products)

        def load(part: slice) -> None:
            rows = values.take(order[part], axis=0) if values.flags.c_contiguous else values[order[part]]
            tiles.load(part.start, self.encoding.encode(rows))

        for _ in team.stream(load, blocks(len(order), max(ENTRIES_LOADED / values.shape[1], 256))):
            pass
        return tiles

    def table(self, points: Any, others: Any) -> Floats:
        """By SciPy."""
        from scipy.spatial.distance import cdist

        if is_sparse(points):
            table, longest = np.empty((points.shape[0], others.shape[0])), ENTRIES_WRITTEN_OUT / points.shape[1]
            for rows, cols in itertools.product(blocks(len(table), longest), blocks(others.shape[0], longest)):
                table[rows, cols] = self.table(points[rows].toarray(), others[cols].toarray())
            return table
        with np.errstate(divide="ignore", invalid="ignore", over="ignore"):
            return cdist(self.encoding.encode(points), self.encoding.encode(others), self.name, **self.params)

    def check(self, table: Floats, name_row: Any, name_column: Any) -> None:
        if table.size and not (table.min() >= 0 and table.max() < np.inf):
            row, column = np.argwhere(~((table >= 0) & (table < np.inf)))[0].tolist()
            raise ValueError(
                f"the metric {self.name!r} gives {table[row, column]} between rows {name_row(row)} and "
                f"{name_column(column)}, but a dissimilarity must be finite and not negative"
            )
