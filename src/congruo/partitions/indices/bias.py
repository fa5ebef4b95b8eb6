"""Rules for the biases that an index may have. A table cannot tell which it has, so an interval allows for all."""

import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from congruo._kernels.cells import Cells, recounted
from congruo._kernels.information import entropies
from congruo._types import Floats

FEWEST_HALVINGS, MOST_HALVINGS = 2, 8
NEGLIGIBLE = 0.05  # of the interval's reach


class Estimate(NamedTuple):
    """What the jackknife found."""

    score: Callable[[Cells], float]
    cells: Cells
    value: float
    bias: float
    reach: float  # how far its interval goes down


BiasRule = Callable[[Estimate], list[float]]  # values that enclose the bias


def _all_classes(totals: Floats) -> float:
    """Chao's estimate of the number of classes, seen or not."""
    once, twice = np.count_nonzero(totals == 1), np.count_nonzero(totals == 2)
    return float(len(totals) + once * (once - 1) / (2 * (twice + 1)))


def classes_per_individual(cells: Cells) -> float:
    return max(map(_all_classes, (cells.row_totals, cells.col_totals))) / cells.total


def smooth_bias(estimate: Estimate) -> list[float]:
    """The jackknife removes the first term of a series in classes / n. This allows for twice the next."""
    return [estimate.bias, estimate.bias * (1 + 2 * classes_per_individual(estimate.cells))]


def corner_bias(estimate: Estimate) -> list[float]:
    """Near a corner of the index, such as a tie between pairings, the bias falls only as the root of n.

    It is then sqrt(2) times as large in half the sample. The mean of the two halves cancels most of their noise.
    """
    cells = estimate.cells
    rng, counts = np.random.default_rng(0), cells.counts.astype(np.int64)
    gaps: list[float] = []
    for attempt in range(MOST_HALVINGS):
        if attempt == FEWEST_HALVINGS and gaps and max(map(abs, gaps)) < NEGLIGIBLE * estimate.reach:
            break
        half = rng.binomial(counts, 0.5).astype(np.float64)
        if 0 < (share := half.sum() / cells.total) < 1:
            first, second = (estimate.score(recounted(cells, part)) for part in (half, cells.counts - half))
            gaps.append(share * first + (1 - share) * second - estimate.value)
    return [0.0, sum(gaps) / max(len(gaps), 1) / (math.sqrt(2) - 1)]


def overlap_bias(estimate: Estimate) -> list[float]:
    """For an index that divides by the larger of two class sizes, which noise raises. Halving does not show that."""
    value = estimate.value
    lowered = value * math.sqrt(max(1 - value, 0) * classes_per_individual(estimate.cells) / 2)
    return [*corner_bias(estimate), -lowered]


def root_bias(estimate: Estimate) -> list[float]:
    """For the root of a smooth index: it has a corner at 0, and its low end is found on the scale of its square."""
    value, reach = estimate.value, estimate.reach
    low = math.sqrt(max(value * (value - 2 * (smooth_bias(estimate)[1] + reach)), 0))
    return [*corner_bias(estimate), value - reach - low]


def _hidden_entropy(counts: Floats, n_empty: float) -> float:
    """The most that the jackknife misses, times n: the counts of 1 may come from a mass spread over the empty places.

    Their number is itself uncertain, so it is raised by a standard error.
    """
    once = int(np.count_nonzero(counts == 1))
    return (once + math.sqrt(once)) * math.log1p(n_empty / (math.e * once)) if once else 0.0


def entropy_bias(unit: Callable[[float, float], float]) -> BiasRule:
    """`unit` says how much mutual information makes one unit of the index, given the two entropies."""

    def rule(estimate: Estimate) -> list[float]:
        """Unseen cells may lower what the partitions share, and unseen classes may raise it."""
        cells = estimate.cells
        rows, cols = cells.row_totals, cells.col_totals
        p, q = _all_classes(rows), _all_classes(cols)
        in_cells = _hidden_entropy(cells.counts, p * q - cells.n_cells)
        in_classes = min(_hidden_entropy(rows, p - len(rows)), _hidden_entropy(cols, q - len(cols)))
        scale = cells.total * unit(*entropies(cells)[:2])
        return [estimate.bias + (hidden / scale if scale else 0.0) for hidden in (in_cells, -in_classes)]

    return rule
