"""Turning a formula over a table into a public index that `compare`, `pairwise` and the tests of inference know."""

import functools
import operator
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Protocol, TypeVar

from congruo._checks import check_choice
from congruo._kernels.cells import Cells
from congruo._kernels.sums import same_code
from congruo._types import Floats
from congruo.partitions.labels.reading import Missing, cells_of, count_plain, table_of
from congruo.partitions.table import Contingency, cells_by_label

Formula = Callable[[Cells], float]
Summand = Callable[[Floats, Cells], Floats]
Link = tuple[Callable[[Any], Any], Callable[[Any], Any]]
Value = TypeVar("Value")


class Index(Protocol):
    __name__: str

    def __call__(
        self,
        a: Any,
        b: Any = None,
        *,
        weights: Any = None,
        missing: Missing = "raise",
        ignore: Any = None,
        workers: int | None = None,
    ) -> float: ...


@dataclass(frozen=True)
class Definition:
    name: str
    formula: Formula
    summand: Summand | None  # with fixed margins, the index depends only on the sum of this
    link: Link  # a function of the index that is linear in that sum, and its inverse
    perfect: float | None  # the score of identical partitions; None leaves them to the formula
    lowest: float
    highest: float
    symmetric: bool
    whole: bool  # defined for whole counts only
    by_label: bool
    costly: bool  # takes more than a pass over the cells

    def __call__(self, cells: Cells) -> float:
        if self.whole and not cells.whole:
            check_whole(cells, self.name)
        if cells.identical and self.perfect is not None:
            return self.perfect
        return self.formula(cells)

    def cells(self, table: Contingency) -> Cells:
        return cells_by_label(table) if self.by_label else table._cells


INDICES: dict[str, Definition] = {}


def check_whole(cells: Cells, name: str) -> None:
    if not cells.whole:
        raise ValueError(f"{name} counts individuals, so it needs whole counts, but some weights are fractional")


def definition_of(index: Any) -> Definition:
    """Look up an index by its name, or by the public function itself."""
    ours = getattr(index, "__module__", "").startswith("congruo.")
    return INDICES[check_choice("index", getattr(index, "__name__", index) if ours else index, INDICES)]


def index(
    summand: Summand | None = None,
    *,
    link: Link = (operator.pos, operator.pos),
    perfect: float | None = 1.0,
    lowest: float = 0.0,
    highest: float = 1.0,
    symmetric: bool = True,
    whole: bool = False,
    by_label: bool = False,
    costly: bool = False,
) -> Callable[[Formula], Index]:
    def register(formula: Formula) -> Index:
        name = formula.__name__
        INDICES[name] = Definition(
            name, formula, summand, link, perfect, lowest, highest, symmetric, whole, by_label, costly
        )
        evaluate = INDICES[name].__call__

        def public(
            a: Any,
            b: Any = None,
            *,
            weights: Any = None,
            missing: Missing = "raise",
            ignore: Any = None,
            workers: int | None = None,
        ) -> float:
            cells = count_plain(a, b, weights, missing, ignore, workers)
            if by_label and (cells is None or max(same_code(cells)) < 0):
                cells = cells_by_label(table_of(a, b, weights=weights, missing=missing, ignore=ignore, workers=workers))
            elif cells is None:
                cells = cells_of(a, b, weights, missing, ignore, workers)
            return evaluate(cells)

        for attribute in ("__name__", "__qualname__", "__module__", "__doc__"):
            setattr(public, attribute, getattr(formula, attribute))
        return public

    return register


def once_per_table(function: Callable[[Cells], Value]) -> Callable[[Cells], Value]:
    """Keep a costly sum with the table, for the other indices that need it."""

    @functools.wraps(function)
    def remembered(cells: Cells) -> Value:
        memo = cells.memo
        if remembered not in memo:
            memo[remembered] = function(cells)
        return memo[remembered]

    return remembered
