"""Turning a formula over a table into a public index that `compare`, `pairwise` and the tests of inference know."""

import functools
import operator
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Protocol

from congruo._checks import check_choice
from congruo._kernels.cells import Cells
from congruo._types import Floats
from congruo.partitions.indices.bias import BiasRule, smooth_bias
from congruo.partitions.labels.policy import Missing
from congruo.partitions.labels.reading import cells_of
from congruo.partitions.table import Contingency, cells_by_label

Formula = Callable[[Cells], float]
Summand = Callable[[Floats, Cells], Floats]
Link = tuple[Callable[[Any], Any], Callable[[Any], Any]]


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
    """All that the library knows of an index."""

    name: str
    formula: Formula
    summand: Summand | None = None  # with fixed margins, the index depends only on the sum of this
    link: Link = (operator.pos, operator.pos)  # a function of the index that is linear in that sum, and its inverse
    perfect: float | None = 1.0  # the score of identical partitions; None leaves them to the formula
    lowest: float = 0.0
    highest: float = 1.0
    symmetric: bool = True
    whole: bool = False  # defined for whole counts only
    by_label: bool = False
    costly: bool = False  # takes more than a pass over the cells
    printed: bool = True  # in the summary of `compare`
    bias: BiasRule = smooth_bias
    in_population: str = ""  # another index that it equals there, and whose interval it takes
    resampled: Formula | None = None  # for resampled tables, if the formula could be undefined on them
    without_one: Callable[[Cells], Floats] | None = None  # the index without one individual of each cell, all at once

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


def define(name: str, formula: Formula, summand: Summand | None = None, **traits: Any) -> Definition:
    """Make an index known by its name. The traits are the fields of `Definition`."""
    INDICES[name] = Definition(name, formula, summand, **traits)
    return INDICES[name]


def index(summand: Summand | None = None, **traits: Any) -> Callable[[Formula], Index]:
    """`define` an index that has no options of its own, and turn its formula into the public function of labels."""

    def register(formula: Formula) -> Index:
        evaluate = define(formula.__name__, formula, summand, **traits).__call__

        def public(
            a: Any,
            b: Any = None,
            *,
            weights: Any = None,
            missing: Missing = "raise",
            ignore: Any = None,
            workers: int | None = None,
        ) -> float:
            return evaluate(cells_of(a, b, weights, missing, ignore, workers))

        for attribute in ("__name__", "__qualname__", "__module__", "__doc__"):
            setattr(public, attribute, getattr(formula, attribute))
        return public

    return register


def once_per_table[Value](function: Callable[[Cells], Value]) -> Callable[[Cells], Value]:
    """Keep a costly sum with the table, for the other indices that need it."""

    @functools.wraps(function)
    def remembered(cells: Cells) -> Value:
        memo = cells.memo
        if remembered not in memo:
            memo[remembered] = function(cells)
        return memo[remembered]

    return remembered
