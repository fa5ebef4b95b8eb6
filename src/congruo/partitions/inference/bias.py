"""The biases that an index may have. A table cannot tell which it has, so an interval allows for all of them."""

import math
from collections.abc import Callable

import numpy as np

from congruo._kernels.cells import Cells, recounted
from congruo._types import Floats
from congruo.partitions.indices.information import entropies
from congruo.partitions.indices.registry import Definition

FEWEST_HALVINGS, MOST_HALVINGS = 2, 8
NEGLIGIBLE = 0.05  # of the interval's reach

# How much mutual information makes one unit of each index, given the two entropies.
INFORMATION_UNITS: dict[str, Callable[[float, float], float]] = {
    "mutual_info": lambda of_a, of_b: 1.0,
    "variation_of_information": lambda of_a, of_b: -0.5,
    "normalized_mutual_info": lambda of_a, of_b: (of_a + of_b) / 2,
    "v_measure": lambda of_a, of_b: (of_a + of_b) / 2,
    "homogeneity": lambda of_a, of_b: of_a,
    "completeness": lambda of_a, of_b: of_b,
}


def _all_classes(totals: Floats) -> float:
    """Chao's estimate of the number of classes, seen or not."""
    once, twice = np.count_nonzero(totals == 1), np.count_nonzero(totals == 2)
    return float(len(totals) + once * (once - 1) / (2 * (twice + 1)))


def _hidden_entropy(counts: Floats, n_empty: float) -> float:
    """The most that the jackknife misses, times n: the counts of 1 may come from a mass spread over the empty places.

    Their number is itself uncertain, so it is raised by a standard error.
    """
    once = int(np.count_nonzero(counts == 1))
    return (once + math.sqrt(once)) * math.log1p(n_empty / (math.e * once)) if once else 0.0


def _hidden_information(name: str, cells: Cells) -> list[float]:
    """In the index's units. Unseen cells may lower what the partitions share, and unseen classes may raise it."""
    rows, cols = cells.row_totals, cells.col_totals
    p, q = _all_classes(rows), _all_classes(cols)
    in_cells = _hidden_entropy(cells.counts, p * q - cells.n_cells)
    in_classes = min(_hidden_entropy(rows, p - len(rows)), _hidden_entropy(cols, q - len(cols)))
    unit = INFORMATION_UNITS[name](*entropies(cells)[:2])
    return [entropy / cells.total / unit if unit else 0.0 for entropy in (in_cells, -in_classes)]


def _bias_at_a_corner(definition: Definition, cells: Cells, observed: float, reach: float) -> float:
    """Near a corner of the index, such as a tie between pairings, the bias falls only as the root of n.

    It is then sqrt(2) times as large in half the sample. The mean of the two halves cancels most of their noise.
    """
    rng, counts = np.random.default_rng(0), cells.counts.astype(np.int64)
    gaps: list[float] = []
    for attempt in range(MOST_HALVINGS):
        if attempt == FEWEST_HALVINGS and max(map(abs, gaps), default=reach) < NEGLIGIBLE * reach:
            break
        half = rng.binomial(counts, 0.5).astype(np.float64)
        if 0 < (share := half.sum() / cells.total) < 1:
            first, second = (definition(recounted(cells, part)) for part in (half, cells.counts - half))
            gaps.append(share * first + (1 - share) * second - observed)
    return sum(gaps) / max(len(gaps), 1) / (math.sqrt(2) - 1)


def possible_biases(definition: Definition, cells: Cells, jackknifed: float, reach: float) -> list[float]:
    """Values that enclose the bias, given the jackknife's estimate of it and how far its interval reaches down."""
    name = definition.name
    if name in INFORMATION_UNITS:
        return [jackknifed + hidden for hidden in _hidden_information(name, cells)]
    crowding = max(map(_all_classes, (cells.row_totals, cells.col_totals))) / cells.total
    # The jackknife removes the first term of a series in classes / n. This adds twice the next.
    largest = jackknifed * (1 + 2 * crowding)
    if not (definition.costly or name == "cramers_v"):
        return [jackknifed, largest]
    value = definition(cells)
    biases = [0.0, _bias_at_a_corner(definition, cells, value, reach)]
    if name == "cramers_v":  # the series is that of its square, so the low end is found on that scale
        low = math.sqrt(max(value * (value - 2 * (largest + reach)), 0))
        biases.append(value - reach - low)
    if name == "pair_sets_index":
        # It divides by the larger of two class sizes, which noise raises. In halves, the matching's bias hides that.
        biases.append(-value * math.sqrt(max(1 - value, 0) * crowding / 2))
    return biases
