"""Indices that average, over the individuals, how far an individual's two classes overlap. `a` is the truth."""

from congruo._kernels import sums
from congruo._kernels.cells import Cells
from congruo.partitions.indices.bias import overlap_bias
from congruo.partitions.indices.registry import index, once_per_table
from congruo.partitions.indices.summands import column_spread, overlap, row_spread

mean_overlaps = once_per_table(sums.mean_overlaps)


@index(column_spread, symmetric=False, printed=False)
def bcubed_precision(cells: Cells) -> float:
    """Bagga and Baldwin's mean of n_ij / c_j: the share of an individual's class in `b` that is in its class in `a`.

    >>> round(bcubed_precision([0, 0, 0, 1], [0, 0, 1, 1]), 4)
    0.75
    """
    return mean_overlaps(cells)[1]


@index(row_spread, symmetric=False, printed=False)
def bcubed_recall(cells: Cells) -> float:
    """The mean of n_ij / r_i: the share of an individual's class in `a` that is in its class in `b`.

    >>> round(bcubed_recall([0, 0, 0, 1], [0, 0, 1, 1]), 4)
    0.6667
    """
    return mean_overlaps(cells)[0]


@index(printed=False)
def bcubed_f1(cells: Cells) -> float:
    """The harmonic mean of `bcubed_precision` and `bcubed_recall`.

    >>> round(bcubed_f1([0, 0, 0, 1], [0, 0, 1, 1]), 4)
    0.7059
    """
    recall, precision, _ = mean_overlaps(cells)
    return 2 * precision * recall / (precision + recall)


@index(overlap, printed=False, bias=overlap_bias)
def element_similarity(cells: Cells) -> float:
    """The element-centric similarity of Gates, Wood, Hetrick and Ahn: the mean of n_ij / max(r_i, c_j).

    >>> element_similarity([0, 0, 0, 1, 1], [0, 0, 1, 1, 1])
    0.6
    """
    return mean_overlaps(cells)[2]
