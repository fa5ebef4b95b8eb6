"""Classical measures of association between two categorical variables."""

import math

import numpy as np

from congruo._kernels.cells import Cells
from congruo._types import Floats
from congruo.partitions.indices.bias import root_bias
from congruo.partitions.indices.registry import index
from congruo.partitions.indices.summands import chi_squared, row_spread


def _rest(totals: Floats) -> Floats:
    """For each class the total of the others, summed apart so that a dominant class does not absorb them."""
    before, after = np.zeros((2, len(totals)))
    np.cumsum(totals[:-1], out=before[1:])
    np.cumsum(totals[:0:-1], out=after[1:])
    return before + after[::-1]


def _profile_spread(cells: Cells, col_weights: Floats) -> float:
    """The sum over all cells, empty ones too, of w_j p_i (p_j|i - p_j)^2."""
    n, cols = cells.total, cells.cols
    counts, r, c = cells.counts, cells.row_totals[cells.rows], cells.col_totals[cols]
    # The complements keep their digits where a share is close to 1.
    gaps = np.where(c > n / 2, _rest(cells.col_totals)[cols] / n - (r - counts) / r, counts / r - c / n)
    filled = np.bincount(cols, r / n * gaps**2)
    empty = np.maximum(n - np.bincount(cols, r), 0) / n * (cells.col_totals / n) ** 2
    return float(((filled + empty) * col_weights).sum())


@index(chi_squared, link=(np.square, np.sqrt), bias=root_bias)
def cramers_v(cells: Cells) -> float:
    """Cramer's V, sqrt(chi^2 / (n (min(p, q) - 1))), without a continuity correction. One class against several is 0.

    >>> round(cramers_v([0, 0, 0, 1, 1], [0, 0, 1, 1, 1]), 4)
    0.6667
    """
    degrees = min(cells.n_rows, cells.n_cols) - 1
    if cells.col_totals.min() < 1e-300 * cells.total:
        raise ValueError("a class of b has under 1e-300 of the weight, too little for float64; leave it out")
    return min(math.sqrt(_profile_spread(cells, cells.total / cells.col_totals) / degrees), 1.0) if degrees else 0.0


@index(row_spread, symmetric=False)
def goodman_kruskal_tau(cells: Cells) -> float:
    """How well `a` predicts `b`: the share of the Gini impurity of `b` that knowing `a` removes.

    >>> goodman_kruskal_tau([0, 1, 2, 2], [0, 0, 1, 1])
    1.0
    """
    if cells.n_cells == cells.n_rows:
        return 1.0
    impurity = float((cells.col_totals / cells.total * (_rest(cells.col_totals) / cells.total)).sum())
    return min(_profile_spread(cells, np.ones(cells.n_cols)) / impurity, 1.0)
