"""The RV coefficient of two numeric tables."""

import math
from typing import Any

import numpy as np

from congruo._frames import check_finite, check_same_index, read_table
from congruo._kernels.deviations import small_deviations
from congruo._threads import blocks
from congruo._types import Array, Floats

LONGEST_PRODUCT = 2**33  # multiplications between two chances for Ctrl-C
LONGEST_COPY = 2**15
MOST_IN_MEANS = 0.999  # of the sum of squares: centring the Gram matrix then loses three digits at most


def _means(values: Array) -> Floats:
    return np.ones(len(values)) @ values / len(values)


def _rescaled(values: Array) -> Floats:
    return np.ldexp(values, -math.frexp(max(values.max(), -values.min()))[1], dtype=np.float64)


def _is_ordinary(squares: float, in_means: float) -> bool:
    """Whether fourth powers neither overflow nor vanish, and the rounding of the means does not show."""
    return 1e-60 + 1e-10 * in_means < squares < 1e60


def _is_centred_later(table: Floats) -> bool:
    return len(table) < table.shape[1] and table.size > LONGEST_COPY


def _squares(table: Floats) -> float:
    flat = table.ravel("K")
    return float(flat @ flat)


def _read(data: Any, name: str, center: bool) -> Floats:
    if center and (small := small_deviations(data)) and _is_ordinary(small[1], small[2]):
        return small[0]
    with np.errstate(over="ignore", invalid="ignore"):
        return _read_any(data, name, center)


def _read_any(data: Any, name: str, center: bool) -> Floats:
    """The table in float64 and in ordinary units. A wide one may be left for `_smaller_gram` to centre."""
    flat_list = isinstance(data, (list, tuple)) and data and np.isscalar(data[0])
    one_variable = flat_list or len(getattr(data, "shape", ())) == 1
    values, names = read_table(np.asanyarray(data)[:, None] if one_variable else data, name)
    table = values.astype(np.float64, copy=False)
    means = _means(table) if center else np.zeros(1)
    in_means = len(table) * _squares(means)
    if center and not (_is_centred_later(table) and in_means < MOST_IN_MEANS * _squares(table)):
        table = np.subtract(table, means, out=None if table is values else table)
    if _is_ordinary(_squares(table), in_means):
        return table
    check_finite(values, name, names)
    table = _rescaled(values)
    if center:
        table = table - table[0]  # exact for a constant column
        table -= _means(table)
    if not table.any():
        raise ValueError(f"the RV coefficient is undefined, because {name} is {'constant' if center else 'all zeros'}")
    return _rescaled(table)


def _product(x: Floats, y: Floats) -> Floats:
    """x' y"""
    if x.size * y.shape[1] <= LONGEST_PRODUCT:
        return x.T @ y
    total = np.zeros((x.shape[1], y.shape[1]))
    for rows in blocks(len(x), LONGEST_PRODUCT / total.size):
        total += x[rows].T @ y[rows]
    return total


def _smaller_gram(x: Floats, center: bool) -> Floats:
    gram = _product(x.T, x.T) if len(x) < x.shape[1] else _product(x, x)
    if center and _is_centred_later(x):
        means = _means(gram)
        means -= means.mean() / 2
        gram -= means
        gram -= means[:, None]
    return gram


def rv_coefficient(X: Any, Y: Any, *, center: bool = True) -> float:
    """Robert and Escoufier's RV of two tables on the same individuals: the cosine between X X' and Y Y'.

    With ``center=False`` on indicator tables it equals `rv`.

    >>> round(rv_coefficient([[1, 0], [2, 1], [4, 1]], [[0, 2], [-2, 4], [-2, 8]]), 12)
    1.0
    """
    x, y = _read(X, "X", center), _read(Y, "Y", center)
    if len(x) != len(y):
        raise ValueError(f"X and Y must describe the same individuals, but they have {len(x)} and {len(y)} rows")
    if not (type(X) is type(Y) is np.ndarray):
        check_same_index({"X": X, "Y": Y})
    of_x, of_y = _smaller_gram(x, center), _smaller_gram(y, center)
    if len(x) < min(x.shape[1], y.shape[1]):
        shared = np.vdot(of_x, of_y)
    else:
        cross = _product(x, y)  # one centred table is enough
        shared = np.vdot(cross, cross)
    return min(max(float(shared) / math.sqrt(np.vdot(of_x, of_x) * np.vdot(of_y, of_y)), 0.0), 1.0)
