"""A confidence interval for any index: the jackknife, widened for what a sample cannot show."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np

from congruo._checks import check_probability
from congruo._display import Displayed, Summary
from congruo._kernels.cells import Cells
from congruo.partitions.indices.bias import Estimate
from congruo.partitions.indices.registry import INDICES, Definition, check_whole, definition_of
from congruo.partitions.inference.jackknife import jackknife, unseen_tables, variance_slope
from congruo.partitions.labels.policy import Missing
from congruo.partitions.labels.reading import cells_of, table_of

SMALL_CLASS = 5
NO_BIAS_PAST = 10**9  # individuals; the bias is then far below the standard error, and its estimate is rounding noise


@dataclass(frozen=True, repr=False)
class ConfidenceInterval(Displayed):
    """An interval for an index; it unpacks as ``low, high``."""

    low: float
    high: float
    level: float
    index: str

    def __iter__(self) -> Iterator[float]:
        return iter((self.low, self.high))

    def _summary(self) -> Summary:
        title = f"{100 * self.level:g}% confidence interval for {self.index}"
        return Summary(title, [("low", self.low), ("high", self.high)])


def normal_quantile(level: float) -> float:
    from statistics import NormalDist

    return -NormalDist().inv_cdf((1 - level) / 2)


def enclosing(index: Definition, centre: float, offsets: list[float], level: float) -> ConfidenceInterval:
    """The shortest interval that reaches all the offsets from the centre, within the index's range."""
    low, high = np.clip([centre + min(offsets), centre + max(offsets)], index.lowest, index.highest).tolist()
    return ConfidenceInterval(low, high, level, index.name)


def _offsets(definition: Definition, cells: Cells, observed: float, level: float) -> list[float]:
    """How far from the observed value the interval must reach."""
    score = definition.resampled or definition
    repeats, shifts = jackknife(definition, cells, observed)
    parts, mean_shift = repeats.sum(), np.average(shifts, weights=repeats)
    variance = (parts - 1) * np.average((shifts - mean_shift) ** 2, weights=repeats)
    bias = (parts - 1) * mean_shift if parts <= NO_BIAS_PAST else 0.0

    # Wilson's interval, for a variance that changes with the index.
    z = normal_quantile(level)
    lean = z * z * variance_slope(score, cells, mean_shift - shifts) / 2
    if definition.costly or min(cells.row_totals.min(), cells.col_totals.min()) < SMALL_CLASS:
        # A pairing may flip or a class vanish, so the slope is not trusted to bring an end nearer.
        offsets = [-z * math.sqrt(variance), z * math.sqrt(variance)]
    else:
        # The jackknife counts the variance of the index's quadratic part twice. This is the least that part has.
        offsets, variance = [], max(variance - 2 * bias**2 / max(cells.n_cells - 1, 1), variance / 2)
    reach = math.sqrt(z * z * variance + lean * lean)
    unchanged, *changed = map(score, unseen_tables(cells, (1 - level) / 2, definition.by_label))
    offsets += [lean - reach, lean + reach, *(value - unchanged for value in changed)]

    biases = definition.bias(Estimate(score, cells, observed, bias, -min(offsets)))
    return [offset - each for offset in offsets for each in biases]


def confidence_interval(
    a: Any,
    b: Any = None,
    *,
    index: Any = "adjusted_rand",
    level: float = 0.95,
    weights: Any = None,
    missing: Missing = "raise",
    ignore: Any = None,
    workers: int | None = None,
) -> ConfidenceInterval:
    """A bias-corrected jackknife interval for the index in the population that the individuals were drawn from.

    Where the table leaves the index in doubt, as with a rare class or many rare cells, the interval widens to allow
    for it. The other options are those of `contingency`.

    >>> from congruo import Contingency
    >>> low, high = confidence_interval(Contingency.from_counts([[80, 20], [10, 90]]), index="kappa")
    >>> round(low, 2), round(high, 2)
    (0.59, 0.79)
    """
    asked, level = definition_of(index), check_probability("level", level)
    if asked.by_label:
        cells = asked.cells(table_of(a, b, weights, missing, ignore, workers))
    else:
        cells = cells_of(a, b, weights, missing, ignore, workers)
    check_whole(cells, "confidence_interval")
    if cells.total < 2:
        raise ValueError("a confidence interval needs at least 2 individuals")
    definition = INDICES[asked.in_population or asked.name]
    if math.isnan(observed := definition(cells)):
        return ConfidenceInterval(observed, observed, level, asked.name)
    return enclosing(asked, observed, _offsets(definition, cells, observed, level), level)
