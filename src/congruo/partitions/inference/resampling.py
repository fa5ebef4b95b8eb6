"""An index on tables drawn under independence, and tables with individuals left out."""

import math
from collections.abc import Iterator

import numpy as np

from congruo._kernels.cells import Cells, from_dense, recounted
from congruo._kernels.random_tables import draw_by_cells, draw_by_individuals
from congruo._types import Floats
from congruo.partitions.counting import tabulate
from congruo.partitions.indices.information import expected_information
from congruo.partitions.indices.registry import Definition, Formula

CELL_COST = 24  # drawing one cell takes as long as shuffling this many individuals
JACKKNIFE_CELLS = 2000
JACKKNIFE_GROUPS = 500


def _is_sparse(cells: Cells) -> bool:
    return cells.n_rows * cells.n_cols > 4 * cells.total + 4096


def draws_per_block(definition: Definition, cells: Cells) -> float:
    """As many as stay in the cache and keep Ctrl-C prompt."""
    size = cells.total if _is_sparse(cells) else cells.n_rows * cells.n_cols
    return min(2**16 / size, 2500 if definition.summand else 256)


def independent_samples(definition: Definition, cells: Cells, seed: int, count: int) -> Floats:
    """The index of `count` random tables with the margins of `cells`."""
    row_totals, col_totals = cells.row_totals.astype(np.int64), cells.col_totals.astype(np.int64)
    row_codes = cells.row_codes if definition.by_label else np.arange(cells.n_rows)
    col_codes = cells.col_codes if definition.by_label else np.arange(cells.n_cols)
    same_for_all = {key: value for key, value in cells.memo.items() if key is expected_information}

    def evaluate(drawn: Cells) -> float:
        drawn.memo.update(same_for_all)
        return definition(drawn)

    def evaluate_dense(table: Floats) -> float:
        if definition.by_label:
            return evaluate(tabulate(row_codes.repeat(cells.n_cols), np.tile(col_codes, cells.n_rows), table.ravel()))
        return evaluate(from_dense(table))

    if _is_sparse(cells):
        rows, cols, rng = row_codes.repeat(row_totals), col_codes.repeat(col_totals), np.random.default_rng(seed)
        return np.array([evaluate(tabulate(rows, rng.permutation(cols), None)) for _ in range(count)])
    draw = draw_by_cells if CELL_COST * (cells.n_rows - 1) * (cells.n_cols - 1) < cells.total else draw_by_individuals
    tables = draw(row_totals, col_totals, seed, count)
    if definition.summand is None:
        return np.array([evaluate_dense(table) for table in tables])
    # Two evaluations fix the line from the sums to the index.
    sums = definition.summand(tables, cells).reshape(count, -1).sum(axis=1)
    ends = [sums.argmin(), sums.argmax()]
    straighten, restore = definition.link
    return restore(np.interp(sums, sums[ends], [straighten(evaluate_dense(tables[end])) for end in ends]))


def jackknife_tables(cells: Cells) -> tuple[Floats, Iterator[Cells]]:
    """Tables that each lack one individual, and how many individuals each stands for.

    Past 2,000 cells that would be quadratic, so each table lacks one of 500 fixed random groups instead.
    """
    counts = cells.counts

    def without_individuals() -> Iterator[Cells]:
        for cell in range(cells.n_cells):
            fewer = counts.copy()
            fewer[cell] -= 1
            yield recounted(cells, fewer)

    def without_groups() -> Iterator[Cells]:
        rng, ungrouped = np.random.default_rng(0), counts.astype(np.int64)
        for groups_left in range(JACKKNIFE_GROUPS, 0, -1):
            group = rng.binomial(ungrouped, 1 / groups_left)
            ungrouped -= group
            yield recounted(cells, counts - group)

    if cells.n_cells <= JACKKNIFE_CELLS:
        return counts, without_individuals()
    return np.ones(JACKKNIFE_GROUPS), without_groups()


def _magnified(cells: Cells) -> Floats:
    """Many copies of each individual, which let the table change smoothly and stay whole."""
    return cells.counts * max(2**44 // cells.total, 1)


def unseen_shift(score: Formula, cells: Cells, chance: float) -> float:
    """How the index moves if as large a share as a sample misses with this chance goes to b's largest other class.

    With few disagreements or none, the jackknife cannot see those that the sample missed.
    """
    counts = _magnified(cells)
    moved = np.trunc(counts * min(-math.expm1(math.log(chance) / cells.total), 0.5))
    largest = np.argsort(cells.col_totals)[-2:]
    rows, cols = np.tile(cells.rows, 2), np.r_[cells.cols, np.where(cells.cols == largest[-1], largest[0], largest[-1])]
    changed = tabulate(cells.row_codes[rows], cells.col_codes[cols], np.r_[counts - moved, moved])
    return score(changed) - score(recounted(cells, counts))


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
