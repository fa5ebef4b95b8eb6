"""Sparse rows of features under the compiled metrics, in memory that follows their stored entries."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np

from congruo._frames import NO_NAMES, Names
from congruo._kernels.sparse_features import SparseRows
from congruo._linalg.sparse import check_entries, read_sparse_rows
from congruo._memory import require_memory
from congruo._types import Array, Floats
from congruo.scaling.data.encodings import (
    Encoding,
    chisquare_weights,
    refuse_flat_rows,
    refuse_negatives,
    safe_exponent,
    standardised,
)

AMOUNTS = ("braycurtis", "hellinger", "chisquare")
UNITLESS = ("cosine", "correlation", "hamming", "jaccard", "dice")

# What the sparse kernel computes. Rows are written out for any other formula.
SPARSE_FORMULAS = ("euclidean", "sqeuclidean", "cityblock", "chebyshev", "hamming", "braycurtis", "jaccard", "dice")


def read_sparse(matrix: Any, name: str) -> Any:
    rows = read_sparse_rows(matrix, name)
    check_entries(rows, name)
    return rows


def as_dense(rows: Any, name: str, way_out: str) -> Array:
    dtype = np.dtype(np.float32 if np.can_cast(rows.dtype, np.float32) else np.float64)
    require_memory(dtype.itemsize * math.prod(rows.shape), f"the rows of {name}, written out,", way_out)
    return np.asarray(rows.astype(dtype).toarray())


def _by_row(operation: np.ufunc, values: Array, rows: Any) -> Array:
    """Reduce the values of each row's entries. An empty row gives 0."""
    filled = np.diff(rows.indptr) > 0
    result = np.zeros(rows.shape[0])
    result[filled] = operation.reduceat(values, rows.indptr[:-1][filled])
    return result


def _by_entry(values: Array, rows: Any) -> Array:
    return np.repeat(values, np.diff(rows.indptr))


@dataclass(frozen=True, eq=False)
class Sparse(Encoding):
    """The dense encodings without their shifts, which would fill the rows and do not change a distance."""

    metric: str
    power: int = 0
    weights: Floats | None = None
    shrink: int = 0

    @classmethod
    def fit(cls, metric: str, rows: Any, weights: Floats | None, variances: Floats | None) -> Sparse:
        """`weights` multiply the columns."""
        if metric in UNITLESS:
            return cls(metric)
        if metric == "seuclidean" and variances is None:
            return cls(metric, 0, standardised(rows, NO_NAMES, None).weights)
        power = safe_exponent(np.abs(rows.data, dtype=np.float64).max(initial=0))
        if metric == "chisquare":
            refuse_negatives(metric, rows, NO_NAMES)
            totals = np.bincount(rows.indices, np.ldexp(rows.data, -power, dtype=np.float64), rows.shape[1])
            return cls(metric, power, chisquare_weights(totals, NO_NAMES))
        weights = weights if variances is None else variances**-0.5
        heaviest = 0 if weights is None else safe_exponent(weights.max())
        weights = None if weights is None else np.ldexp(weights, -heaviest)
        return cls(metric, power, weights, 0 if metric in AMOUNTS else power + heaviest)

    def prepare(self, values: Any, names: Names) -> Any:
        rows = values.astype(np.float64)
        if self.metric in AMOUNTS:
            refuse_negatives(self.metric, rows, names)
        rows.eliminate_zeros()
        with np.errstate(over="ignore", invalid="ignore"):
            np.ldexp(rows.data, -self.power, out=rows.data)
            if self.metric in ("jaccard", "dice"):
                rows.data[:] = 1
            if self.metric in ("cosine", "correlation"):
                _normalise(rows, self.metric == "correlation", names)
            if self.metric in ("hellinger", "chisquare"):
                totals = _by_row(np.add, rows.data, rows)
                rows.data /= _by_entry(np.where(totals > 0, totals, 1), rows)
            if self.metric == "hellinger":
                np.sqrt(rows.data, out=rows.data)
            if self.weights is not None:
                rows.data *= self.weights[rows.indices]
        return rows

    def reach(self, rows: Any) -> float:
        return 0 if self.metric in UNITLESS else float(np.abs(rows.data).max(initial=0))

    def for_kernel(self, rows: Any, formula: str) -> SparseRows:
        offsets = _by_row(np.add, rows.data, rows) / math.sqrt(rows.shape[1]) if self.metric == "correlation" else None
        starts, columns = np.asarray(rows.indptr, np.int64), np.asarray(rows.indices, np.int32)
        return SparseRows(starts, columns, rows.data, rows.shape[1], formula, offsets)


def _normalise(rows: Any, centred: bool, names: Names) -> None:
    """Give each row the squared length 1/2, or that which it would have once centred."""
    rows.data /= _by_entry(_by_row(np.maximum, np.abs(rows.data), rows), rows)
    means = _by_row(np.add, rows.data, rows) / rows.shape[1] * centred
    n_zeros = rows.shape[1] - np.diff(rows.indptr)
    squares = _by_row(np.add, (rows.data - _by_entry(means, rows)) ** 2, rows) + n_zeros * means**2
    refuse_flat_rows(squares == 0, centred, names)
    rows.data *= _by_entry((2 * squares) ** -0.5, rows)
