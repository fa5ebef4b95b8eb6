"""Tables of numbers and answers with gaps, for Gower's coefficient and for Hamming's on answers."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from congruo._answers import GAP, Column, read_columns, read_new_rows
from congruo._frames import NO_NAMES, Names, is_sparse
from congruo._kernels.sources import Features
from congruo._linalg.centred import standardise
from congruo._linalg.sparse import read_sparse_rows
from congruo._threads import SERIAL, blocks
from congruo._types import Array, Floats
from congruo.scaling.data.encodings import Bits, Encoding
from congruo.scaling.data.sparse import as_dense


def _written_out(data: Any, name: str, way_out: str) -> Any:
    """Sparse rows as a dense table, in which booleans stay booleans and a stored NaN is a gap."""
    if not is_sparse(data):
        return data
    table = as_dense(read_sparse_rows(data, name), name, way_out)
    return table != 0 if data.dtype == bool else table


def read_mixed(data: Any, name: str) -> tuple[list[Column], Names]:
    names, columns = read_columns(_written_out(data, name, "the gower metric needs that, so choose another"), name)
    if names.library == "pandas":
        for position, dtype in enumerate(data.dtypes):
            if dtype.name == "category" and _is_boolean(columns[position]):  # taken as it is: two categories
                columns[position] = replace(columns[position], levels=(0, 1))
    return columns, names


@dataclass(frozen=True, eq=False)
class Mixed(Encoding):
    """Numbers and ranks as shares of their fitted range, the codes of categories, and NaN for gaps."""

    fitted: tuple[Column, ...]
    lowest: Floats
    half_ranges: Floats
    rules: Floats  # for the kernel, by column: the weight, the cap on a gap, and the floor under a pair's sum
    patterns: Array  # of the fitted rows: each set of columns that have values, and the first row with it
    first_rows: Array

    @classmethod
    def fit(cls, metric: str, columns: list[Column], weights: Floats | None, names: Names) -> Mixed:
        if metric == "hamming":
            columns = [_as_nominal(column) for column in columns]
        rules = np.tile([1, np.inf, -np.inf], (len(columns), 1))
        if weights is not None:
            rules[:, 0] = weights / weights.max()
        lowest, half_ranges = np.zeros(len(columns)), np.full(len(columns), 0.5)
        for position, column in enumerate(columns):
            if column.kind != "nominal":
                lowest[position], half_ranges[position] = _range(column.values[~column.gaps])
                continue
            rules[position, 1] = 1
            if metric == "gower" and _is_boolean(column):  # as in daisy, two absences say nothing
                rules[position, 2] = 0
        patterns, first_rows = _patterns(columns, rules)
        if (apart := _disjoint(patterns, patterns)) is not None and len(columns[0].values) > 1:
            one, other = (int(first_rows[side]) for side in apart)
            _refuse(names.row(one), None if one == other else f"row {names.row(other)}")
        fitted = tuple(column.without_rows() for column in columns)
        return cls(fitted, lowest, half_ranges, rules, patterns, first_rows)

    def prepare(self, values: Any, names: Names) -> Array:
        rows = np.empty((len(values[0].values), len(values)))
        for position, (column, like) in enumerate(zip(values, self.fitted, strict=True)):
            column = _as_nominal(column) if like.kind == "nominal" else column
            with np.errstate(over="ignore"):
                shares = (column.values / 2 - self.lowest[position] / 2) / self.half_ranges[position]
            rows[:, position] = np.where(column.gaps, np.nan, shares)
        return rows

    def reach(self, rows: Any) -> float:
        return float(np.fmax.reduce(np.abs(rows), axis=None))

    def read_new(self, new: Any, name: str, by_name: bool) -> tuple[list[Column], Names]:
        """A category that was not fitted differs from all that were."""
        new = _written_out(new, name, "pass them in parts")
        names, columns = read_new_rows(new, self.fitted, name, by_name=by_name, allow_unseen=True)
        for column, like in zip(columns, self.fitted, strict=True):
            _check_unseen(column.levels[len(like.levels) :], like, name)
        patterns, first_rows = _patterns(columns, self.rules)
        if (apart := _disjoint(patterns, self.patterns)) is not None:
            row = f"{names.row(int(first_rows[apart[0]]))} of {name}"
            _refuse(row, f"the fitted row at position {self.first_rows[apart[1]]}")
        return columns, names


def _check_unseen(unseen: tuple[Any, ...], like: Column, name: str) -> None:
    """Refuse a new category that has no rank, or that is more likely a fitted one in another type or spelling."""
    if not unseen:
        return
    where = f"column {like.name!r} of {name}"
    if like.kind == "ordered":
        raise ValueError(f"{where} holds {unseen[0]!r}, which has no rank among the fitted categories")
    are_text = {isinstance(level, str) for level in like.levels}
    spellings = {tuple(level.casefold().split()): level for level in like.levels} if like.is_text else {}
    for level in unseen:
        if isinstance(level, str) not in are_text or _is_boolean(like):
            raise TypeError(f"{where} holds {level!r}, but it was fitted to values like {like.levels[0]!r}; convert it")
        if spellings and (fitted := spellings.get(tuple(level.casefold().split()))):
            raise ValueError(
                f"{where} holds {level!r}, which differs from the fitted {fitted!r} only in case or spaces; spell "
                "them alike"
            )


def _is_boolean(column: Column) -> bool:
    return [type(level) for level in column.levels] == [bool, bool] and not column.levels[0]


def _as_nominal(column: Column) -> Column:
    if column.kind != "number":
        return replace(column, kind="nominal")
    levels = np.unique(column.values[~column.gaps])
    codes = np.where(column.gaps, GAP, np.searchsorted(levels, column.values)).astype(np.int32)
    return replace(column, kind="nominal", values=codes, levels=tuple(levels.tolist()))


def _range(values: Array) -> tuple[float, float]:
    """The lowest value and half the range, which is infinite for a constant column so that it adds no gap."""
    is_constant = not standardise(values[:, None].astype(np.float64), NO_NAMES, SERIAL).deviations[0]
    return values.min(), np.inf if is_constant else values.max() / 2 - values.min() / 2


def _patterns(columns: list[Column], rules: Floats) -> tuple[Array, Array]:
    """The distinct sets of weighted columns in which rows have values, and the first row with each."""
    known = np.column_stack([~column.gaps for column in columns]) & (rules[:, 0] > 0)
    is_full = known.sum(axis=1) == np.count_nonzero(rules[:, 0])
    candidates = np.union1d(np.flatnonzero(~is_full), [is_full.argmax()])
    packed = np.packbits(known[candidates], axis=1)
    first_rows = np.sort(candidates[np.unique(packed.view(f"V{packed.shape[1]}").ravel(), return_index=True)[1]])
    return known[first_rows], first_rows


def _disjoint(patterns: Array, others: Array) -> tuple[int, int] | None:
    """Two patterns with no column in common. Only those that fit side by side need comparing."""
    if (patterns.all(axis=0) & others.all(axis=0)).any():
        return None
    sizes, other_sizes = patterns.sum(axis=1), others.sum(axis=1)
    if not sizes.all():
        return int(sizes.argmin()), int(other_sizes.argmin())
    room = patterns.shape[1]
    rows, cols = np.flatnonzero(sizes + other_sizes.min() <= room), np.flatnonzero(other_sizes + sizes.min() <= room)
    source = Features(Bits().encode(patterns[rows]), Bits().encode(others[cols]), "jaccard")
    for block in blocks(len(rows), 2**20 / max(len(cols), 1)):
        table = source.rows(np.arange(block.start, block.stop))
        if table.max() == 1:
            row, col = np.unravel_index(table.argmax(), table.shape)
            return int(rows[block][row]), int(cols[col])
    return None


def _refuse(row: str, other: str | None) -> None:
    fault = "has no values" if other is None else f"and {other} have no column in which both have a value"
    raise ValueError(f"row {row} {fault}; drop such a row, or fill its gaps")
