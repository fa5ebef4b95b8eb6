"""The RV coefficient of two numeric tables."""

import math
from typing import Any

import numpy as np

from congruo._frames import check_finite, check_same_index, read_table
from congruo._threads import blocks
from congruo._types import Array, Floats

LONGEST_PRODUCT = 2**33  # multiplications between two chances for Ctrl-C


def _means(values: Array) -> Floats:
    return np.ones(len(values)) @ values / len(values)


def _rescaled(values: Array) -> Floats:
    return np.ldexp(values, -math.frexp(max(values.max(), -values.min()))[1], dtype=np.float64)


def _read(data: Any, name: str, center: bool) -> Floats:
    """The table in float64, in units whose fourth powers neither overflow nor vanish."""
    flat_list = isinstance(data, (list, tuple)) and data and np.isscalar(data[0])
    one_variable = flat_list or len(getattr(data, "shape", ())) == 1
    values, names = read_table(np.asanyarray(data)[:, None] if one_variable else data, name)
    table = values.astype(np.float64, copy=False)
    means = _means(table) if center else np.zeros(1)
    if center:
        table = np.subtract(table, means, out=None if table is values else table)
    flat = table.ravel("K")
    if 1e-60 + 1e-10 * len(table) * (means @ means) < flat @ flat < 1e60:
        return table
    # Extreme units, or means so large that their rounding shows.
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


def _smaller_gram(x: Floats) -> Floats:
    return _product(x.T, x.T) if len(x) < x.shape[1] else _product(x, x)


def rv_coefficient(X: Any, Y: Any, *, center: bool = True) -> float:
    """Robert and Escoufier's RV of two tables on the same individuals: the cosine between X X' and Y Y'.

    With ``center=False`` on indicator tables it equals `rv`.

    >>> round(rv_coefficient([[1, 0], [2, 1], [4, 1]], [[0, 2], [-2, 4], [-2, 8]]), 12)
    1.0
    """
    with np.errstate(over="ignore", invalid="ignore"):
        x, y = _read(X, "X", center), _read(Y, "Y", center)
    if len(x) != len(y):
        raise ValueError(f"X and Y must describe the same individuals, but they have {len(x)} and {len(y)} rows")
    if not (type(X) is type(Y) is np.ndarray):
        check_same_index({"X": X, "Y": Y})
    of_x, of_y = _smaller_gram(x), _smaller_gram(y)
    if len(x) < min(x.shape[1], y.shape[1]):
        shared = np.vdot(of_x, of_y)
    else:
        cross = _product(x, y)
        shared = np.vdot(cross, cross)
    return min(max(float(shared) / math.sqrt(np.vdot(of_x, of_x) * np.vdot(of_y, of_y)), 0.0), 1.0)
