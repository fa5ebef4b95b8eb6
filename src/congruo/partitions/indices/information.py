"""Indices from entropies, in nats."""

import math

import numpy as np

from congruo._kernels import information
from congruo._kernels.cells import Cells
from congruo._threads import blocks
from congruo._types import Floats
from congruo.partitions.indices.registry import index, once_per_table
from congruo.partitions.indices.summands import log_likelihood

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


@index(log_likelihood, perfect=None, highest=math.inf)
def mutual_info(cells: Cells) -> float:
    """The mutual information I(a; b), in nats.

    >>> round(mutual_info([0, 0, 1, 1], [1, 1, 0, 0]), 4)
    0.6931
    """
    return entropies(cells)[2]


def _normalized(cells: Cells) -> float:
    of_a, of_b, shared = entropies(cells)
    return 2 * shared / (of_a + of_b) if shared else 0.0


@index(log_likelihood)
def normalized_mutual_info(cells: Cells) -> float:
    """The mutual information over the arithmetic mean of the two entropies.

    >>> round(normalized_mutual_info([0, 0, 1, 1], [0, 0, 1, 2]), 4)
    0.8
    """
    return _normalized(cells)


@index(log_likelihood, whole=True, lowest=-1.0, costly=True)
def adjusted_mutual_info(cells: Cells) -> float:
    """Vinh, Epps and Bailey's (I - E) / (mean entropy - E), with E the exact mean of I over tables of these margins.

    >>> round(adjusted_mutual_info([0, 0, 1, 1], [0, 0, 1, 2]), 4)
    0.5714
    """
    if min(cells.n_rows, cells.n_cols) == 1 or max(cells.n_rows, cells.n_cols) == cells.total:
        return 0.0  # every table of these margins has the same I
    of_a, of_b, shared = entropies(cells)
    expected = expected_information(cells)
    return (shared - expected) / ((of_a + of_b) / 2 - expected)


@index(log_likelihood, perfect=0.0, highest=math.inf)
def variation_of_information(cells: Cells) -> float:
    """Meila's distance H(a | b) + H(b | a), in nats. Lower is closer.

    >>> round(variation_of_information([0, 0, 1, 1], [0, 0, 1, 2]), 4)
    0.3466
    """
    return information.conditional_entropies(cells)


@index(log_likelihood, symmetric=False)
def homogeneity(cells: Cells) -> float:
    """I / H(a): 1 when each class of `b` lies within one class of `a`.

    >>> homogeneity([0, 0, 1, 1], [0, 0, 1, 2])
    1.0
    """
    of_a, _, shared = entropies(cells)
    return shared / of_a if cells.n_cells > cells.n_cols and of_a else 1.0


@index(log_likelihood, symmetric=False)
def completeness(cells: Cells) -> float:
    """I / H(b): 1 when each class of `a` lies within one class of `b`.

    >>> completeness([0, 0, 1, 2], [0, 0, 1, 1])
    1.0
    """
    _, of_b, shared = entropies(cells)
    return shared / of_b if cells.n_cells > cells.n_rows and of_b else 1.0


@index(log_likelihood)
def v_measure(cells: Cells) -> float:
    """Rosenberg and Hirschberg's harmonic mean of homogeneity and completeness, equal to `normalized_mutual_info`.

    >>> round(v_measure([0, 0, 1, 1], [0, 0, 1, 2]), 4)
    0.8
    """
    return _normalized(cells)
