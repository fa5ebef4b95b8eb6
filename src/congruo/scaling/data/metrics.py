"""Metrics on rows of features. The common ones become a change of variables and a compiled distance."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from congruo._frames import Names, check_finite
from congruo._kernels.sources import METRICS, Features, Matrix, Source
from congruo._types import Array, Floats

SAFE_EXPONENT = 60
ALIASES = {
    **dict.fromkeys(("l2", "minkowski", "euclid", "eu", "e"), "euclidean"),
    **dict.fromkeys(("l1", "manhattan", "cblock", "cb", "c"), "cityblock"),
    **dict.fromkeys(("se", "s"), "seuclidean"),
    **dict.fromkeys(("mahal", "mah"), "mahalanobis"),
}
KERNELS = {
    **{name: name for name in METRICS},
    **dict.fromkeys(("seuclidean", "mahalanobis"), "euclidean"),
    **dict.fromkeys(("cosine", "correlation"), "sqeuclidean"),
}
# The ecologists' metrics, and the rows on which they are a cityblock distance over a total.
SHARES: dict[str, Callable[[Floats], Any]] = {
    "braycurtis": lambda rows: rows.min(initial=0) >= 0,
    "jaccard": lambda rows: ((rows == 0) | (rows == 1)).all(),
}


def safe_exponent(size: float) -> int:
    """The power of two to divide by, so that squares and their sums stay in range. Ordinary sizes need none."""
    exponent = math.frexp(size)[1]
    return exponent if abs(exponent) > SAFE_EXPONENT else 0


@dataclass(frozen=True, eq=False)
class Metric:
    """Distances between prepared rows, times 2**exponent, are the metric's."""

    name: Any
    origin: Floats | None = None
    shrink: int = 0
    whitening: Floats | None = None

    @classmethod
    def fit(cls, metric: Any, values: Array) -> "Metric":
        if callable(metric):
            return cls(metric)
        if not isinstance(metric, str):
            raise TypeError(f"metric must be a name or a function of two rows, not {metric!r}")
        name = ALIASES.get(metric.lower(), metric.lower())
        if name not in KERNELS or name in ("cosine", "correlation"):
            return cls(name)
        origin, shrink = None, safe_exponent(max(float(values.max()), -float(values.min())))
        if shrink or name not in METRICS:
            low, high = values.min(axis=0).astype(np.float64), values.max(axis=0).astype(np.float64)
            origin, shrink = np.where(low == high, low, 0.0), safe_exponent((high / 2 - low / 2).max())
        plain = cls(name, origin, shrink)
        return plain if name in METRICS else cls(name, origin, shrink, _whitening(name, plain.prepare(values, Names())))

    @property
    def kernel(self) -> str | None:
        return KERNELS.get(self.name) if isinstance(self.name, str) else None

    @property
    def exponent(self) -> int:
        return 0 if self.whitening is not None else self.shrink * (2 if self.name == "sqeuclidean" else 1)

    def prepare(self, values: Array, names: Names) -> Floats:
        angular = self.name in ("cosine", "correlation")
        rows = np.array(values, np.float64, order="C", copy=angular or None)
        with np.errstate(over="ignore", invalid="ignore", divide="ignore"):
            if self.origin is not None:
                rows = np.ldexp(rows - self.origin, -self.shrink)
            if self.whitening is not None:
                rows = rows * self.whitening if self.whitening.ndim == 1 else np.einsum("ij,jk", rows, self.whitening)
            if angular:
                rows /= np.maximum(rows.max(axis=1), -rows.min(axis=1))[:, None]
                if self.name == "correlation":
                    rows -= rows.mean(axis=1, keepdims=True)
                rows /= np.sqrt(2 * np.einsum("ij,ij->i", rows, rows))[:, None]
                check_finite(rows, f"the {self.name} metric, which is undefined for a row without variation,", names)
        return np.ascontiguousarray(rows)

    def between(self, points: Floats, others: Floats) -> Source:
        if self.kernel is not None:
            return Features(points, others, self.kernel)
        return Matrix(self.table(points, others))

    def table(self, points: Floats, others: Floats) -> Floats:
        with np.errstate(divide="ignore", invalid="ignore", over="ignore"):
            if isinstance(self.name, str) and self.name in SHARES and all(map(SHARES[self.name], (points, others))):
                return _unshared(self.name, points, others)
            from scipy.spatial.distance import cdist

            return cdist(points, others, self.name)

    def check(self, table: Floats, name_row: Any, name_column: Any) -> None:
        if table.size and not (table.min() >= 0 and table.max() < np.inf):
            row, column = np.argwhere(~((table >= 0) & (table < np.inf)))[0].tolist()
            raise ValueError(
                f"the metric {self.name!r} gives {table[row, column]} between rows {name_row(row)} and "
                f"{name_column(column)}; drop such rows, or choose another metric"
            )


def _unshared(name: str, points: Floats, others: Floats) -> Floats:
    """The share of two rows' amounts that they do not have in common, from the compiled cityblock distance."""
    gaps = Features(points, others, "cityblock").rows(np.arange(len(points)))
    totals = points.sum(axis=1)[:, None] + others.sum(axis=1)
    if name == "jaccard":  # what is in common counts once, and two empty rows are alike
        totals = np.maximum((totals + gaps) / 2, 1)
    return np.divide(gaps, totals, out=gaps)


def _whitening(name: str, rows: Floats) -> Floats:
    centred = rows - rows.mean(axis=0)
    peaks = np.abs(centred).max(axis=0)
    centred /= np.where(peaks > 0, peaks, 1)
    spreads = np.sqrt(np.einsum("ij,ij->j", centred, centred) / max(len(rows) - 1, 1))
    if (faint := (peaks > 0) & (peaks < 1e-290)).any():
        raise ValueError(f"column {faint.argmax()} varies too little for the {name} metric; rescale it")
    inverse = np.divide(1, spreads * peaks, out=np.zeros_like(spreads), where=peaks > 0)
    if name == "seuclidean":
        return inverse
    if len(rows) > rows.shape[1] and peaks.all():
        centred /= spreads
        variances, axes = np.linalg.eigh(centred.T @ centred / (len(rows) - 1))
        if variances[0] > 1e-13 * variances[-1]:
            return inverse[:, None] * axes / np.sqrt(variances)
    raise ValueError("the mahalanobis metric needs more rows than columns, and no column that the others determine")
