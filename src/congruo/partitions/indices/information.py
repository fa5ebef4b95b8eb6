"""Indices from entropies, in nats."""

import math
from collections.abc import Callable
from typing import Any, Literal

import numpy as np

from congruo._checks import check_choice, check_number
from congruo._kernels import information
from congruo._kernels.cells import Cells
from congruo._threads import blocks
from congruo._types import Floats
from congruo.partitions.indices.bias import entropy_bias
from congruo.partitions.indices.registry import check_whole, define, index, once_per_table
from congruo.partitions.indices.summands import log_likelihood
from congruo.partitions.labels.policy import Missing
from congruo.partitions.labels.reading import cells_of

AverageMethod = Literal["arithmetic", "geometric", "min", "max"]
Mean = Callable[[float, float], float]
MEANS: dict[str, Mean] = {
    "arithmetic": lambda of_a, of_b: (of_a + of_b) / 2,
    "geometric": lambda of_a, of_b: math.sqrt(of_a) * math.sqrt(of_b),
    "min": min,
    "max": max,
}

entropies = once_per_table(information.entropies)


def _distinct_sizes(totals: Floats) -> tuple[Floats, Floats]:
    if len(totals) < 16:
        return totals, np.ones(len(totals))
    sizes, repeats = np.unique(totals, return_counts=True)
    return sizes, repeats.astype(np.float64)


@once_per_table
def expected_information(cells: Cells) -> float:
    (sizes, repeats), cols = _distinct_sizes(cells.row_totals), _distinct_sizes(cells.col_totals)
    return sum(
        information.expected_information(sizes[block], repeats[block], *cols, cells.total)
        for block in blocks(len(sizes), 30_000 / len(cols[0]))
    )


@index(log_likelihood, perfect=None, highest=math.inf, bias=entropy_bias(lambda of_a, of_b: 1.0))
def mutual_info(cells: Cells) -> float:
    """The mutual information I(a; b), in nats.

    >>> round(mutual_info([0, 0, 1, 1], [1, 1, 0, 0]), 4)
    0.6931
    """
    return entropies(cells)[2]


def _normalized(cells: Cells, mean: Mean = MEANS["arithmetic"]) -> float:
    of_a, of_b, shared = entropies(cells)
    return min(shared / mean(of_a, of_b), 1.0) if shared else 0.0


def _adjusted(cells: Cells, mean: Mean = MEANS["arithmetic"]) -> float:
    if min(cells.n_rows, cells.n_cols) == 1 or max(cells.n_rows, cells.n_cols) == cells.total:
        return 0.0  # every table of these margins has the same I
    of_a, of_b, shared = entropies(cells)
    expected = expected_information(cells)
    return (shared - expected) / (mean(of_a, of_b) - expected)


def _mean(average_method: Any) -> Mean:
    return MEANS[check_choice("average_method", average_method, MEANS)]


define("normalized_mutual_info", _normalized, log_likelihood, bias=entropy_bias(MEANS["arithmetic"]))
define(
    "adjusted_mutual_info",
    _adjusted,
    log_likelihood,
    whole=True,
    lowest=-1.0,
    costly=True,
    in_population="normalized_mutual_info",  # there, chance leaves nothing to adjust for
)


def normalized_mutual_info(
    a: Any,
    b: Any = None,
    *,
    average_method: AverageMethod = "arithmetic",
    weights: Any = None,
    missing: Missing = "raise",
    ignore: Any = None,
    workers: int | None = None,
) -> float:
    """The mutual information over a mean of the two entropies: "arithmetic", "geometric", "min" or "max".

    >>> round(normalized_mutual_info([0, 0, 1, 1], [0, 0, 1, 2]), 4)
    0.8
    """
    mean = _mean(average_method)
    cells = cells_of(a, b, weights, missing, ignore, workers)
    return 1.0 if cells.identical else _normalized(cells, mean)


def adjusted_mutual_info(
    a: Any,
    b: Any = None,
    *,
    average_method: AverageMethod = "arithmetic",
    weights: Any = None,
    missing: Missing = "raise",
    ignore: Any = None,
    workers: int | None = None,
) -> float:
    """Vinh, Epps and Bailey's (I - E) / (mean entropy - E), with E the exact mean of I over tables of these margins.

    `average_method` is that of `normalized_mutual_info`.

    >>> round(adjusted_mutual_info([0, 0, 1, 1], [0, 0, 1, 2]), 4)
    0.5714
    """
    mean = _mean(average_method)
    cells = cells_of(a, b, weights, missing, ignore, workers)
    check_whole(cells, "adjusted_mutual_info")
    return 1.0 if cells.identical else _adjusted(cells, mean)


@index(log_likelihood, perfect=0.0, highest=math.inf, bias=entropy_bias(lambda of_a, of_b: -0.5))
def variation_of_information(cells: Cells) -> float:
    """Meila's distance H(a | b) + H(b | a), in nats. Lower is closer.

    >>> round(variation_of_information([0, 0, 1, 1], [0, 0, 1, 2]), 4)
    0.3466
    """
    return information.conditional_entropy(cells, True) + information.conditional_entropy(cells, False)


@index(
    log_likelihood,
    perfect=0.0,
    highest=math.inf,
    symmetric=False,
    printed=False,
    bias=entropy_bias(lambda of_a, of_b: -1.0),
)
def conditional_entropy(cells: Cells) -> float:
    """H(b | a), in nats: how much `b` splits the classes of `a`. With the two swapped, how much it merges them.

    >>> round(conditional_entropy([0, 0, 1, 1], [0, 0, 1, 2]), 4), conditional_entropy([0, 0, 1, 2], [0, 0, 1, 1])
    (0.3466, 0.0)
    """
    return information.conditional_entropy(cells, True)


@index(log_likelihood, symmetric=False, bias=entropy_bias(lambda of_a, of_b: of_a))
def homogeneity(cells: Cells) -> float:
    """I / H(a): 1 when each class of `b` lies within one class of `a`.

    >>> homogeneity([0, 0, 1, 1], [0, 0, 1, 2])
    1.0
    """
    of_a, _, shared = entropies(cells)
    return shared / of_a if cells.n_cells > cells.n_cols and of_a else 1.0


@index(log_likelihood, symmetric=False, bias=entropy_bias(lambda of_a, of_b: of_b))
def completeness(cells: Cells) -> float:
    """I / H(b): 1 when each class of `a` lies within one class of `b`.

    >>> completeness([0, 0, 1, 2], [0, 0, 1, 1])
    1.0
    """
    _, of_b, shared = entropies(cells)
    return shared / of_b if cells.n_cells > cells.n_rows and of_b else 1.0


define("v_measure", _normalized, log_likelihood, bias=entropy_bias(MEANS["arithmetic"]))


def v_measure(
    a: Any,
    b: Any = None,
    *,
    beta: float = 1.0,
    weights: Any = None,
    missing: Missing = "raise",
    ignore: Any = None,
    workers: int | None = None,
) -> float:
    """Rosenberg and Hirschberg's harmonic mean of homogeneity and completeness, the second weighing `beta` times more.

    With `beta=1` it equals `normalized_mutual_info`.

    >>> round(v_measure([0, 0, 1, 1], [0, 0, 1, 2], beta=2), 4)
    0.75
    """
    if not (type(beta) is float and 0 <= beta < math.inf) and (beta := check_number("beta", beta)) < 0:
        raise ValueError(f"beta must not be negative, but it is {beta}")
    cells = cells_of(a, b, weights, missing, ignore, workers)
    share = beta / (1 + beta)
    return 1.0 if cells.identical else _normalized(cells, lambda of_a, of_b: of_a / (1 + beta) + of_b * share)
