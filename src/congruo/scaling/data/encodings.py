"""The changes of variables that turn a metric into one of the compiled formulas.

An encoding has two stages. `prepare` sees a whole table once, checks it, and gives the rows to keep: the table itself
where it can, so that a large one is not copied. `encode` turns some of those rows into the float64 that a kernel reads.
"""

import math
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from congruo._frames import Names
from congruo._linalg.centred import reciprocal, standardise
from congruo._linalg.eigen import eigenpairs_of
from congruo._linalg.powers import times_power_of_2
from congruo._threads import SERIAL
from congruo._types import Array, Floats

SAFE_EXPONENT = 60


def safe_exponent(size: float) -> int:
    """The power of two to divide by, so that squares and their sums stay in range. Ordinary sizes need none."""
    exponent = math.frexp(size)[1]
    return exponent if abs(exponent) > SAFE_EXPONENT else 0


def _largest(values: Array) -> float:
    return max(float(values.max()), -float(values.min()))


def refuse_flat_rows(flat: Array, centred: bool, names: Names) -> None:
    if flat.any():
        metric, kind = ("correlation", "is constant") if centred else ("cosine", "is all 0")
        others = f", like {flat.sum() - 1:,} more" if flat.sum() > 1 else ""
        raise ValueError(
            f"row {names.row(int(flat.argmax()))} {kind}{others}, and the {metric} metric is undefined for such a row; "
            "drop it, or choose another metric"
        )


def refuse_negatives(metric: str, values: Any, names: Names) -> None:
    if values.min() < 0:
        row, column = (int(positions[0]) for positions in (values < 0).nonzero())
        raise ValueError(
            f"the {metric} metric is for amounts, but row {names.row(row)} has {values[row, column]:g} in column "
            f"{names.column(column)}; pass the amounts before any centring, or choose another metric"
        )


class Encoding:
    """Rows as they are."""

    shrink = 0  # the formula's distances, times 2**shrink, are the metric's

    def prepare(self, values: Array, names: Names) -> Array:
        return values

    def encode(self, rows: Array) -> Floats:
        return np.ascontiguousarray(rows, np.float64)

    def reach(self, rows: Any) -> float:
        """The size of prepared rows, where the formula could overflow on them."""
        return 0


@dataclass(frozen=True, eq=False)
class Linear(Encoding):
    """(rows - origin) / 2**power, times a weight for each column or a matrix."""

    origin: Floats | None = None
    power: int = 0
    weights: Floats | None = None
    shrink: int = 0

    @classmethod
    def in_range(cls, values: Array, weights: Floats | None = None) -> Linear:
        """With units that keep squares in range. A constant column may be far larger than the others vary."""
        origin, power = None, safe_exponent(_largest(values))
        if power or weights is not None:
            low, high = values.min(axis=0).astype(np.float64), values.max(axis=0).astype(np.float64)
            counted = True if weights is None else weights.reshape(len(weights), -1).any(axis=1)
            origin = np.where(low == high, low, 0.0)
            power = safe_exponent((high / 2 - low / 2).max(where=counted, initial=0))
        if weights is None:
            return cls(origin, power, None, power)
        heaviest = safe_exponent(_largest(weights))
        return cls(origin, power, np.ldexp(weights, -heaviest), power + heaviest)

    def prepare(self, values: Array, names: Names) -> Array:
        if self.origin is None:
            return values
        with np.errstate(over="ignore", invalid="ignore"):
            rows = np.subtract(values, self.origin, dtype=np.float64, order="C")
            if self.power:
                np.ldexp(rows, -self.power, out=rows)
            if self.weights is None:
                return rows
            if self.weights.ndim == 2:  # not by BLAS, where equal rows may round differently
                return np.ascontiguousarray(np.einsum("ij,jk", rows, self.weights))
            rows[:, self.weights == 0] = 0
            rows *= self.weights
            return rows

    def reach(self, rows: Any) -> float:
        return _largest(rows)


def standardised(values: Any, names: Names, variances: Floats | None) -> Linear:
    if variances is not None:
        return Linear.in_range(values, variances**-0.5)
    table = standardise(values, names, SERIAL)
    return Linear(table.mean, 0, reciprocal(table.deviations) * math.sqrt(1 - 1 / values.shape[0]))


def whitened(values: Array, names: Names, precision: Floats | None) -> Linear:
    """Mahalanobis's variables. Constant columns are left out."""
    if precision is not None:
        return Linear.in_range(values, _square_root(precision))
    table = standardise(values, names, SERIAL, True)
    varying = np.flatnonzero(table.deviations)
    variances, axes = eigenpairs_of(table.correlations()[np.ix_(varying, varying)], len(varying))
    if len(values) <= len(varying) or (variances <= 1e-13 * variances.max(initial=0)).any():
        raise ValueError("the mahalanobis metric needs more rows than columns, and no column that the others determine")
    whitening = np.zeros((values.shape[1], max(len(varying), 1)))
    whitening[varying, : len(varying)] = axes / np.sqrt(variances) / table.deviations[varying, None]
    return Linear(table.mean, 0, whitening * math.sqrt(1 - 1 / len(values)))


def _square_root(precision: Floats) -> Floats:
    """R with R R' = precision, found at a unit diagonal so that columns of any scale keep their digits."""
    scales = np.sqrt(np.abs(precision.diagonal()))
    scales[scales == 0] = 1
    values, axes = eigenpairs_of((precision / 2 + precision.T / 2) / scales / scales[:, None], len(scales))
    if values[-1] < -1e-8 * abs(values[0]):
        raise ValueError(
            "metric_params['VI'] has a negative eigenvalue, so it is not the inverse of a covariance matrix"
        )
    return np.asarray(scales[:, None] * axes * np.sqrt(np.maximum(values, 0)))


@dataclass(frozen=True, eq=False)
class Directions(Encoding):
    """Rows of squared length 1/2, between which the squared distance is 1 - cosine."""

    centred: bool

    def prepare(self, values: Array, names: Names) -> Array:
        flat = (values == values[:, :1]).all(axis=1) if self.centred else ~values.any(axis=1)
        refuse_flat_rows(np.asarray(flat), self.centred, names)
        return values

    def encode(self, rows: Array) -> Floats:
        rows = np.array(rows, np.float64, order="C")
        # Dividing by the peak keeps the squares in range, and gives proportional rows the same bits.
        rows /= np.maximum(rows.max(axis=1), -rows.min(axis=1))[:, None]
        if self.centred:
            rows -= rows.mean(axis=1, keepdims=True)
        rows *= (2 * np.einsum("ij,ij->i", rows, rows))[:, None] ** -0.5
        return rows


@dataclass(frozen=True, eq=False)
class Amounts(Encoding):
    """Rows that are not negative, each followed by its total."""

    metric: str
    power: int = 0
    weights: Floats | None = None

    @classmethod
    def fit(cls, metric: str, values: Any, weights: Floats | None = None) -> Amounts:
        return cls(metric, safe_exponent(_largest(values)), None if weights is None else weights / weights.max())

    def prepare(self, values: Array, names: Names) -> Array:
        refuse_negatives(self.metric, values, names)
        with np.errstate(over="ignore"):
            rows = times_power_of_2(values, -self.power) if self.power else values
        return rows if self.weights is None else rows * self.weights

    def encode(self, rows: Array) -> Floats:
        encoded = np.empty((len(rows), rows.shape[1] + 1))
        encoded[:, :-1] = rows
        encoded[:, -1] = np.einsum("ij->i", encoded[:, :-1])
        return encoded

    def reach(self, rows: Any) -> float:
        return _largest(rows)


def chisquare_weights(totals: Array, names: Names) -> Floats:
    """One over the root of each column's share of the table, and 0 for an empty column."""
    weights = np.sqrt(totals.sum()) * reciprocal(np.sqrt(totals))
    if safe_exponent(weights.max()):
        raise ValueError(
            f"column {names.column(int(weights.argmax()))} holds under 1e-36 of the table's total, too little for the "
            "chisquare metric; drop it"
        )
    return weights


@dataclass(frozen=True, eq=False)
class RowProfiles(Encoding):
    """Rows over their totals, an empty row staying 0.

    Hellinger's metric takes their roots, and chi-square divides them by the roots of the columns' shares.
    """

    amounts: Amounts
    weights: Floats | None = None

    @classmethod
    def fit(cls, metric: str, values: Any, names: Names) -> RowProfiles:
        profiles = cls(Amounts.fit(metric, values))
        if metric == "hellinger":
            return profiles
        totals = np.ascontiguousarray(profiles.amounts.prepare(values, names), np.float64).sum(axis=0)
        return replace(profiles, weights=chisquare_weights(totals, names))

    def prepare(self, values: Array, names: Names) -> Array:
        rows = np.array(self.amounts.prepare(values, names), np.float64, order="C")
        totals = rows.sum(axis=1, keepdims=True)
        with np.errstate(invalid="ignore"):
            rows /= np.where(totals > 0, totals, 1)
        return np.sqrt(rows, out=rows) if self.weights is None else np.multiply(rows, self.weights, out=rows)


class Presences(Encoding):
    """Whatever is not 0 is present."""

    def encode(self, rows: Array) -> Array:
        return np.ascontiguousarray(rows != 0)


class Bits(Encoding):
    """Presences, 32 to a number above 2**52, and then their count."""

    def encode(self, rows: Array) -> Floats:
        packed = np.zeros((len(rows), 4 * math.ceil(rows.shape[1] / 32)), np.uint8)
        packed[:, : math.ceil(rows.shape[1] / 8)] = np.packbits(rows != 0, axis=1)
        words = packed.view(np.uint32)
        return np.column_stack([words + 2.0**52, np.bitwise_count(words).sum(axis=1)])
