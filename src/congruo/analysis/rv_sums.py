"""The sums of which the RV coefficient is made.

Products are taken first and centred afterwards, which spares a copy of each table. Where that would lose digits, the
table is centred first.
"""

import functools
import math
import operator
from typing import NamedTuple

import numpy as np

from congruo._frames import Names, check_finite
from congruo._kernels.centring import MOST_FUSED_COLUMNS, block_squares, joint_moments
from congruo._linalg.powers import times_power_of_2
from congruo._threads import Team, blocks
from congruo._types import Array, Floats

BLOCK = 2**19  # values
LONGEST_PRODUCT = 2**33  # multiplications between two chances for Ctrl-C
MOST_IN_MEANS = 0.999  # of the sum of squares: centring the products then loses three digits at most


class Sums(NamedTuple):
    """The sums of squares of X'X, X'Y and Y'Y, then of X and Y, with each table in a unit of its own."""

    xx: float
    xy: float
    yy: float
    x: float
    y: float


def _is_ordinary(squares: float, in_means: float) -> bool:
    """Whether fourth powers neither overflow nor vanish, and the means do not drown the rest."""
    return 1e-60 < squares < 1e60 and in_means < MOST_IN_MEANS * squares


def _in_one_pass(x: Array, y: Array, center: bool, team: Team) -> Sums | None:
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
    if not all(map(_is_ordinary, squares, in_means, strict=True)):
        return None
    return Sums(norms[0], norms[1], norms[2], squares[0] - in_means[0], squares[1] - in_means[1])


def _means(values: Floats) -> Floats:
    return np.ones(len(values)) @ values / len(values)


def _squares(values: Floats) -> float:
    flat = values.ravel("K")
    return float(flat @ flat)


def _rescaled(values: Array) -> Floats:
    return times_power_of_2(values, -math.frexp(max(values.max(), -values.min()))[1])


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


def row_products(x: Floats, center: bool) -> Floats:
    products = _product(x.T, x.T)
    if center:
        means = _means(products)
        means -= means.mean() / 2
        products -= means
        products -= means[:, None]
    return products


def _of_row_products(of_x: Floats, of_y: Floats) -> Sums:
    return Sums(_squares(of_x), float(np.vdot(of_x, of_y)), _squares(of_y), float(of_x.trace()), float(of_y.trace()))


def _of_column_products(xx: Floats, xy: Floats, yy: Floats) -> Sums:
    return Sums(_squares(xx), _squares(xy), _squares(yy), float(xx.trace()), float(yy.trace()))


def _column_products(x: Floats, x_means: Floats, y: Floats, y_means: Floats) -> Floats:
    products = _product(x, y)
    products -= np.outer(len(x) * x_means, y_means)
    return products


def in_double(x: Array, x_names: Names, y: Array, y_names: Names, center: bool, team: Team) -> Sums:
    n, width = len(x), x.shape[1] + y.shape[1]
    tall = width <= min(max(n, 48), max(n // 8, 256), MOST_FUSED_COLUMNS)  # a wide one needs rows for several threads
    if tall and (sums := _in_one_pass(x, y, center, team)):
        return sums
    with np.errstate(over="ignore", invalid="ignore"):
        left, right = _made_ordinary(x, x_names, "X", center), _made_ordinary(y, y_names, "Y", center)
    if n < width:
        return _of_row_products(row_products(left[0], center), row_products(right[0], center))
    return _of_column_products(
        _column_products(*left, *left), _column_products(*left, *right), _column_products(*right, *right)
    )
