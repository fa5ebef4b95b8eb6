"""An index on tables with individuals left out, and on tables with individuals that the sample may have missed."""

import math
from collections.abc import Iterator

import numpy as np

from congruo._kernels.cells import Cells, recounted
from congruo._types import Array, Floats
from congruo.partitions.counting import tabulate
from congruo.partitions.indices.registry import Definition, Formula

JACKKNIFE_CELLS = 2000
JACKKNIFE_GROUPS = 500


def _without_individuals(cells: Cells) -> Iterator[Cells]:
    for cell in range(cells.n_cells):
        fewer = cells.counts.copy()
        fewer[cell] -= 1
        yield recounted(cells, fewer)


def _without_groups(cells: Cells) -> Iterator[Cells]:
    rng, ungrouped = np.random.default_rng(0), cells.counts.astype(np.int64)
    for groups_left in range(JACKKNIFE_GROUPS, 0, -1):
        group = rng.binomial(ungrouped, 1 / groups_left)
        ungrouped -= group
        yield recounted(cells, cells.counts - group)


def jackknife(definition: Definition, cells: Cells, observed: float) -> tuple[Floats, Floats]:
    """How many individuals are in each cell, and how the index shifts without one of them.

    Unless the index has a formula for that, it is quadratic in the cells. Past 2,000 of them, each of 500 fixed random
    groups is left out instead.
    """
    if definition.without_one is not None:
        return cells.counts, definition.without_one(cells) - observed
    few = cells.n_cells <= JACKKNIFE_CELLS
    tables = _without_individuals(cells) if few else _without_groups(cells)
    scores = np.fromiter(map(definition.resampled or definition, tables), np.float64)
    return cells.counts if few else np.ones(JACKKNIFE_GROUPS), scores - observed


def _magnified(cells: Cells) -> Floats:
    """Many copies of each individual, which let the table change smoothly and stay whole."""
    return cells.counts * max(2**44 // cells.total, 1)


def _two_largest(totals: Floats) -> tuple[int, int]:
    """The same class twice if there is no other."""
    largest = int(totals.argmax())
    others = totals.copy()
    others[largest] = 0
    return largest, int(others.argmax())


def _rare_cells(totals: Floats, own: Array, other: Array, counts: Floats, other_totals: Floats) -> set[tuple[int, int]]:
    """The smallest class of one side, with the classes of the other where one more individual would matter most."""
    rare = int(totals.argmin())
    commonest = int(other[np.argmax(counts * (own == rare))])
    return {(rare, partner) for partner in (commonest, int(other_totals.argmin()), *_two_largest(other_totals))}


def unseen_tables(cells: Cells, chance: float, by_label: bool) -> Iterator[Cells]:
    """The table, and then with as large a share of individuals as a sample misses with this chance put elsewhere.

    The jackknife cannot see a kind of individual that the sample lacks: any disagreement, if there is none, or one in
    a class so rare that its few members happen to be alike.
    """
    counts, rows, cols = _magnified(cells), cells.rows, cells.cols
    moved = np.trunc(counts * min(-math.expm1(math.log(chance) / cells.total), 0.5))

    def with_more(more_rows: Array, more_cols: Array, more: Floats) -> Cells:
        all_rows, all_cols = np.concatenate([rows, more_rows]), np.concatenate([cols, more_cols])
        if by_label:
            all_rows, all_cols = cells.row_codes[all_rows], cells.col_codes[all_cols]
        return tabulate(all_rows, all_cols, np.concatenate([counts - moved, more]))

    yield recounted(cells, counts)
    largest, second = _two_largest(cells.col_totals)
    yield with_more(rows, np.where(cols == largest, second, largest), moved)

    if min(cells.n_rows, cells.n_cols) ** 2 > JACKKNIFE_CELLS:
        return  # among so many classes, no single one moves an index
    in_rows = _rare_cells(cells.row_totals, rows, cols, counts, cells.col_totals)
    in_cols = _rare_cells(cells.col_totals, cols, rows, counts, cells.row_totals)
    for row, col in in_rows | {cell[::-1] for cell in in_cols}:
        yield with_more(np.array([row]), np.array([col]), moved.sum(keepdims=True))


def variance_slope(score: Formula, cells: Cells, influence: Floats) -> float:
    """How fast the index's variance grows with the index, as the table tilts in the direction that changes it most.

    Two things add up: the skew of the individuals' influences, and the index's bend over one standard error.
    """
    if cells.n_cells > JACKKNIFE_CELLS or (variance := cells.counts @ influence**2) == 0:
        return 0.0
    counts = _magnified(cells)
    tilt = np.trunc(counts * influence / math.sqrt(variance))
    lower, middle, upper = (score(recounted(cells, np.maximum(counts + side * tilt, 0))) for side in (-1, 0, 1))
    return float(cells.counts @ influence**3 / variance) + 2 * (lower + upper - 2 * middle)
