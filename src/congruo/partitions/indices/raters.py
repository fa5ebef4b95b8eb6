"""Cohen's kappa, for two raters who share a set of labels."""

import datetime
import math
import numbers
import warnings
from typing import Any, Literal, NamedTuple

import numpy as np

from congruo._checks import check_choice
from congruo._kernels.cells import Cells
from congruo._kernels.sums import same_code
from congruo._types import Array, Floats
from congruo.partitions.indices.registry import define
from congruo.partitions.indices.scales import Linear, Margin, Quadratic
from congruo.partitions.indices.summands import agreement
from congruo.partitions.labels.distinct import as_objects, positions_among, unite
from congruo.partitions.labels.policy import Missing
from congruo.partitions.labels.reading import count_plain, table_of
from congruo.partitions.pairing import pair
from congruo.partitions.table import Contingency, cells_by_label

Weighting = Literal["linear", "quadratic"] | None
QUANTITIES = numbers.Number, datetime.date, datetime.time, datetime.timedelta, np.datetime64


def undefined_kappa(stacklevel: int) -> float:
    warnings.warn("kappa is undefined when both raters use a single label", RuntimeWarning, stacklevel=stacklevel + 1)
    return math.nan


def _kappa(cells: Cells) -> float:
    pairing = pair(cells, same_code(cells))
    return undefined_kappa(stacklevel=4) if pairing.chance == pairing.n**2 else pairing.kappa


def _kappa_or_one(cells: Cells) -> float:
    """Leaving someone out can leave two raters with one label, on which they agree."""
    return pair(cells, same_code(cells)).kappa


KAPPA = define("kappa", _kappa, agreement, perfect=None, lowest=-1.0, by_label=True, resampled=_kappa_or_one)


def _holds_in_order(scale: Array, labels: Array) -> bool:
    positions = positions_among(scale, labels)
    return bool((positions >= 0).all() and (np.diff(positions) > 0).all())


def _scale(table: Contingency) -> Array:
    """The ratings from lowest to highest. Text is never sorted for this, as high, low, mid is no scale."""
    used, _ = unite([table.row_labels, table.col_labels])
    labels = as_objects(used)
    if any(label is None for label in labels):
        raise ValueError("a missing label has no place on the scale of a weighted kappa; pass missing='drop'")
    sides = table._origin.a.categories, table._origin.b.categories
    stated = [categories.labels for categories in sides if categories is not None and categories.ordered]
    for scale in stated:
        if (positions_among(scale, used) >= 0).all() and all(_holds_in_order(scale, other) for other in stated):
            return scale
    quantities = all(isinstance(label, QUANTITIES) for label in labels)
    if quantities and stated:
        used, _ = unite([used, *stated])
    if len(used) <= 2 or (quantities and all(_holds_in_order(used, other) for other in stated)):
        return used
    raise ValueError(
        "a weighted kappa needs one order for the labels of both raters, and that of "
        f"{', '.join(map(repr, labels[:3]))}{', ...' * (len(labels) > 3)} is not known; pass numbers, or ordered "
        "categoricals with the same categories. If a square crosstab is in the right order, pass its .to_numpy()"
    )


class Disagreements(NamedTuple):
    """How far apart two raters are, in steps of the scale or their square."""

    measure: Linear | Quadratic
    a: Margin
    b: Margin
    in_cells: Floats
    row_means: Floats  # if b rated at random


def disagreements(table: Contingency, weighting: str) -> Disagreements:
    check_choice("weighting", weighting, ("linear", "quadratic"))
    cells, scale = table._cells, _scale(table)
    measure = Linear(len(scale)) if weighting == "linear" else Quadratic()
    a = Margin(positions_among(scale, table.row_labels[table._rows]), cells.row_totals / cells.total)
    b = Margin(positions_among(scale, table.col_labels[table._cols]), cells.col_totals / cells.total)
    in_cells = measure.between(a.ratings[cells.rows], b.ratings[cells.cols])
    return Disagreements(measure, a, b, in_cells, measure.mean_from(a.ratings, b))


def weighted_kappa(cells: Cells, apart: Disagreements) -> float:
    observed, by_chance = apart.in_cells @ (cells.counts / cells.total), apart.a.shares @ apart.row_means
    return float(1 - observed / by_chance) if by_chance else undefined_kappa(stacklevel=3)


def kappa(
    a: Any,
    b: Any = None,
    *,
    weighting: Weighting = None,
    weights: Any = None,
    missing: Missing = "raise",
    ignore: Any = None,
    workers: int | None = None,
) -> float:
    """Cohen's kappa, (Po - Pe) / (1 - Pe), for two raters who share a set of labels. For clusterings use `max_kappa`.

    With `weighting`, a disagreement counts by the steps between the two ratings ("linear") or by their square
    ("quadratic"). The steps are the categories of an ordered categorical, or else the distinct numbers that occur.

    If both raters use one and the same label, kappa is undefined: the result is NaN, with a warning.

    >>> kappa(["yes", "yes", "no", "no"], ["yes", "no", "no", "no"])
    0.5
    >>> round(kappa([1, 2, 3, 3], [1, 2, 2, 3], weighting="quadratic"), 4)
    0.8
    """
    if weighting is not None:
        table = table_of(a, b, weights, missing, ignore, workers)
        return weighted_kappa(table._cells, disagreements(table, weighting))
    cells = count_plain(a, b, weights, missing, ignore, workers)
    if cells is None or max(same_code(cells)) < 0:
        cells = cells_by_label(table_of(a, b, weights, missing, ignore, workers))
    return KAPPA(cells)
