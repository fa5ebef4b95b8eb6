"""What each cell adds to the one sum that an index still depends on once the margins are fixed.

Each takes a stack of dense tables and the cells whose margins they share. Terms are centred on the expected count,
so that the sums keep their digits for any number of individuals.
"""

import numpy as np

from congruo._kernels.cells import Cells
from congruo._types import Floats


def _expected(cells: Cells) -> Floats:
    return cells.row_totals[:, None] * (cells.col_totals / cells.total)


def squares(tables: Floats, cells: Cells) -> Floats:
    centre = np.rint(_expected(cells))
    return (tables - centre) * (tables + centre)


def log_likelihood(tables: Floats, cells: Cells) -> Floats:
    expected = _expected(cells)
    return tables * np.log1p((np.maximum(tables, 1) - expected) / expected)


def chi_squared(tables: Floats, cells: Cells) -> Floats:
    expected = _expected(cells)
    return (tables - expected) ** 2 / expected


def row_spread(tables: Floats, cells: Cells) -> Floats:
    return (tables - _expected(cells)) ** 2 / cells.row_totals[:, None]


def column_spread(tables: Floats, cells: Cells) -> Floats:
    return (tables - _expected(cells)) ** 2 / cells.col_totals


def overlap(tables: Floats, cells: Cells) -> Floats:
    return squares(tables, cells) / np.maximum.outer(cells.row_totals, cells.col_totals)


def agreement(tables: Floats, cells: Cells) -> Floats:
    return tables * (cells.row_codes[:, None] == cells.col_codes)
