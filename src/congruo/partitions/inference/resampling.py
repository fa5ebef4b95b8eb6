"""An index on tables drawn under independence."""

import numpy as np

from congruo._kernels.cells import Cells, from_dense
from congruo._kernels.random_tables import draw_by_cells, draw_by_individuals
from congruo._types import Floats
from congruo.partitions.counting import tabulate
from congruo.partitions.indices.information import expected_information
from congruo.partitions.indices.registry import Definition

CELL_COST = 24  # drawing one cell takes as long as shuffling this many individuals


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
    memo = cells.memo.copy()  # another thread may be adding to it
    same_for_all = {key: value for key, value in memo.items() if key is expected_information}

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
