"""Tables drawn under independence, and tables with individuals left out."""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np

from congruo._kernels.cells import Cells, from_dense
from congruo._types import Array, Floats
from congruo.partitions.counting import tabulate

NUMPY_URN_LIMIT = 10**9
JACKKNIFE_CELLS = 2000
JACKKNIFE_GROUPS = 500


def hypergeometric(good: Array, bad: Array, drawn: Array, rng: np.random.Generator) -> Array:
    """Exact for any size. NumPy's sampler stops at 10^9, so larger urns are first thinned at random.

    Marking each ball with the same chance gives a uniform subset. If it is too large the draw continues within it;
    if too small, it is taken whole and the draw continues among the rest.
    """
    taken = np.zeros_like(good)
    while max(good.max(), bad.max()) >= NUMPY_URN_LIMIT:
        marked_good, marked_bad = rng.binomial(good, 0.5), rng.binomial(bad, 0.5)
        short = marked_good + marked_bad < drawn
        taken, drawn = taken + short * marked_good, drawn - short * (marked_good + marked_bad)
        good, bad = np.where(short, good - marked_good, marked_good), np.where(short, bad - marked_bad, marked_bad)
    return taken + rng.hypergeometric(good, bad, drawn)


def _draw_dense(row_totals: Array, col_totals: Array, count: int, rng: np.random.Generator) -> Floats:
    """Patefield's cell-by-cell draw. Cells on one antidiagonal do not depend on each other, so they go together."""
    p, q = len(row_totals), len(col_totals)
    tables = np.empty((count, p, q))
    row_left, col_left = np.tile(row_totals, (count, 1)), np.tile(col_totals, (count, 1))
    urn = np.tile(np.cumsum(row_totals[::-1])[::-1], (count, 1))
    for diagonal in range(p + q - 1):
        rows = np.arange(max(0, diagonal - q + 1), min(p, diagonal + 1))
        cols = diagonal - rows
        urn[:, rows] -= col_left[:, cols]
        tables[:, rows, cols] = drawn = hypergeometric(col_left[:, cols], urn[:, rows], row_left[:, rows], rng)
        row_left[:, rows] -= drawn
        col_left[:, cols] -= drawn
    return tables


def draw_cost(cells: Cells) -> float:
    """Roughly the work of one draw, in shuffled individuals."""
    return min(8 * cells.n_rows * cells.n_cols, cells.total)


def independent_tables(cells: Cells, count: int, keep_codes: bool, rng: np.random.Generator) -> Iterator[Cells]:
    """Random tables with the margins of `cells`, by cells or, where those outnumber them, by individuals."""
    row_totals, col_totals = cells.row_totals.astype(np.int64), cells.col_totals.astype(np.int64)
    row_codes = cells.row_codes if keep_codes else np.arange(cells.n_rows)
    col_codes = cells.col_codes if keep_codes else np.arange(cells.n_cols)
    if draw_cost(cells) == cells.total:
        rows, cols = np.repeat(row_codes, row_totals), np.repeat(col_codes, col_totals)
        return (tabulate(rows, rng.permutation(cols), None) for _ in range(count))
    tables = _draw_dense(row_totals, col_totals, count, rng)
    if not keep_codes:
        return map(from_dense, tables)
    rows, cols = np.repeat(row_codes, cells.n_cols), np.tile(col_codes, cells.n_rows)
    return (tabulate(rows, cols, table.ravel()) for table in tables)


def jackknife_tables(cells: Cells, keep_codes: bool) -> tuple[Floats, Iterator[Cells]]:
    """Tables that each lack one individual, and how many individuals each stands for.

    Past 2,000 cells that would be quadratic, so each table lacks one of 500 fixed random groups instead.
    """
    rows, cols, counts = cells.rows, cells.cols, cells.counts
    if keep_codes:
        rows, cols = cells.row_codes[rows], cells.col_codes[cols]

    def without_individuals() -> Iterator[Cells]:
        for cell in range(cells.n_cells):
            fewer = counts.copy()
            fewer[cell] -= 1
            yield tabulate(rows, cols, fewer)

    def without_groups() -> Iterator[Cells]:
        rng, ungrouped = np.random.default_rng(0), counts.astype(np.int64)
        for groups_left in range(JACKKNIFE_GROUPS, 0, -1):
            group = rng.binomial(ungrouped, 1 / groups_left)
            ungrouped -= group
            yield tabulate(rows, cols, counts - group)

    if cells.n_cells <= JACKKNIFE_CELLS:
        return counts, without_individuals()
    return np.ones(JACKKNIFE_GROUPS), without_groups()
