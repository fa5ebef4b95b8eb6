"""The RV coefficient of two numeric tables.

Products are taken first and centred afterwards, which spares a copy of each table. Where that would lose digits, the
table is centred first.
"""

import functools
import math
import operator
from collections.abc import Sequence
from typing import Any

import numpy as np

from congruo._frames import Names, check_finite, check_same_index, read_table
from congruo._kernels.centring import MOST_FUSED_COLUMNS, block_squares, joint_moments
from congruo._threads import Team, blocks
from congruo._types import Array, Floats

BLOCK = 2**19  # values
LONGEST_PRODUCT = 2**33  # multiplications between two chances for Ctrl-C
MOST_IN_MEANS = 0.999  # of the sum of squares: centring the products then loses three digits at most

Norms = Sequence[float]  # the sums of squares of X'X, X'Y and Y'Y


def _read(data: Any, name: str) -> tuple[Array, Names]:
    flat_list = isinstance(data, (list, tuple)) and data and np.isscalar(data[0])
    one_variable = flat_list or len(getattr(data, "shape", ())) == 1
    return read_table(np.asanyarray(data)[:, None] if one_variable else data, name)


def _is_ordinary(squares: float, in_means: float) -> bool:
    """Whether fourth powers neither overflow nor vanish, and the means do not drown the rest."""
    return 1e-60 < squares < 1e60 and in_means < MOST_IN_MEANS * squares


def _in_one_pass(x: Array, y: Array, center: bool, team: Team) -> Norms | None:
    """For tall tables; None if they are not ordinary."""
    n, width = len(x), x.shape[1] + y.shape[1]
    if x.dtype != y.dtype:
        x, y = x.astype(np.float64, copy=False), y.astype(np.float64, copy=False)
    longest = max(BLOCK // width, 4 * width)
    if n <= longest:
        sums = joint_moments(x, y, 0, n, center)
    else:
        with np.errstate(over="ignore", invalid="ignore"):
            parts = team.stream(lambda rows: joint_moments(x, y, rows.start, rows.stop, center), blocks(n, longest))
            sums = functools.reduce(operator.iadd, parts)
    norms, squares, in_means = block_squares(sums, x.shape[1], y.shape[1], center / n)
    return norms if all(map(_is_ordinary, squares, in_means)) else None


def _means(values: Floats) -> Floats:
    return np.ones(len(values)) @ values / len(values)


def _squares(values: Floats) -> float:
    flat = values.ravel("K")
    return float(flat @ flat)


def _rescaled(values: Array) -> Floats:
    return np.ldexp(values, -math.frexp(max(values.max(), -values.min()))[1], dtype=np.float64)


def _made_ordinary(values: Array, names: Names, name: str, center: bool) -> tuple[Floats, Floats]:
    """The table in float64, moved and rescaled only if it must be, and the means that remain to be taken out."""
    table = values.astype(np.float64, copy=False)
    for _ in range(1 + center):
        means = _means(table) if center else np.zeros(table.shape[1])
        if _is_ordinary(_squares(table), len(table) * _squares(means)):
            return table, means
        table = table - table[0]
    check_finite(values, name, names)
    table = _rescaled(values)
    if center:
        table = table - table[0]  # exact for a constant column
        table -= _means(table)
    if not table.any():
        raise ValueError(f"the RV coefficient is undefined, because {name} is {'constant' if center else 'all zeros'}")
    return _rescaled(table), np.zeros(table.shape[1])


def _product(x: Floats, y: Floats) -> Floats:
    """x' y"""
    parts = (x[rows].T @ y[rows] for rows in blocks(len(x), LONGEST_PRODUCT / x.shape[1] / y.shape[1]))
    return functools.reduce(operator.iadd, parts)


def _row_products(x: Floats, center: bool) -> Floats:
    products = _product(x.T, x.T)
    if center:
        means = _means(products)
        means -= means.mean() / 2
        products -= means
        products -= means[:, None]
    return products


def _by_rows(x: Floats, y: Floats, center: bool) -> Norms:
    of_x, of_y = _row_products(x, center), _row_products(y, center)
    return _squares(of_x), float(np.vdot(of_x, of_y)), _squares(of_y)


def _by_columns(x: Floats, x_means: Floats, y: Floats, y_means: Floats) -> float:
    products = _product(x, y)
    products -= np.outer(len(x) * x_means, y_means)
    return _squares(products)


def rv_coefficient(X: Any, Y: Any, *, center: bool = True, workers: int | None = None) -> float:
    """Robert and Escoufier's RV of two tables on the same individuals: the cosine between X X' and Y Y'.

    With ``center=False`` on indicator tables it equals `rv`.

    >>> round(rv_coefficient([[1, 0], [2, 1], [4, 1]], [[0, 2], [-2, 4], [-2, 8]]), 12)
    1.0
    """
    (x, x_names), (y, y_names), center = _read(X, "X"), _read(Y, "Y"), bool(center)
    if len(x) != len(y):
        raise ValueError(f"X and Y must describe the same individuals, but they have {len(x)} and {len(y)} rows")
    if not (type(X) is type(Y) is np.ndarray):
        check_same_index({"X": X, "Y": Y})
    n, width = len(x), x.shape[1] + y.shape[1]
    tall = width <= min(max(n, 48), max(n // 8, 256), MOST_FUSED_COLUMNS)  # a wide one needs rows for several threads
    with Team(workers) as team:
        norms = _in_one_pass(x, y, center, team) if tall else None
    if norms is None:
        with np.errstate(over="ignore", invalid="ignore"):
            left, right = _made_ordinary(x, x_names, "X", center), _made_ordinary(y, y_names, "Y", center)
        if n < width:
            norms = _by_rows(left[0], right[0], center)
        else:
            norms = _by_columns(*left, *left), _by_columns(*left, *right), _by_columns(*right, *right)
    return min(max(norms[1] / math.sqrt(norms[0] * norms[2]), 0.0), 1.0)
