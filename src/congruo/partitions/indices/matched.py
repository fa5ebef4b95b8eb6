"""Indices that pair each class of one partition with a class of the other."""

from congruo._kernels.cells import Cells
from congruo._kernels.sums import size_overlap
from congruo.partitions.indices.bias import corner_bias, overlap_bias
from congruo.partitions.indices.registry import index
from congruo.partitions.pairing import assignment, best_by_accuracy, best_by_kappa


@index(costly=True, bias=corner_bias)
def max_kappa(cells: Cells) -> float:
    """The largest kappa over all one-to-one pairings of the classes (Youness and Saporta). See `match_classes`.

    >>> max_kappa([0, 0, 1, 1], ["x", "y", "y", "y"])
    0.5
    """
    return best_by_kappa(cells).kappa


@index(costly=True, bias=corner_bias)
def matched_accuracy(cells: Cells) -> float:
    """The largest share of individuals that a one-to-one pairing of the classes can put in agreement.

    >>> matched_accuracy([0, 0, 1, 1], ["x", "y", "y", "y"])
    0.75
    """
    return best_by_accuracy(cells).accuracy


def _best_gain(cells: Cells, gain: str) -> float:
    solver = assignment(cells, gain)
    solver.solve()
    return solver.total_gain()


@index(symmetric=False, costly=True, bias=corner_bias)
def normalized_clustering_accuracy(cells: Cells) -> float:
    """Gagolewski's NCA, (max sum n_ij / r_i - 1) / (p - 1): each class of `a` counts the same, whatever its size.

    Where `b` has more classes the surplus ones stay unpaired, and the index stops at 0.

    >>> normalized_clustering_accuracy([0, 0, 1, 1], ["x", "y", "y", "y"])
    0.5
    """
    return max((_best_gain(cells, "row_share") - 1) / (cells.n_rows - 1), 0.0) if cells.n_rows > 1 else 0.0


@index(costly=True, bias=overlap_bias)
def pair_sets_index(cells: Cells) -> float:
    """Rezaei and Franti's PSI: the best sum of n_ij / max(r_i, c_j), corrected for chance and stopped at 0.

    >>> round(pair_sets_index([0, 0, 1, 1], ["x", "y", "y", "y"]), 4)
    0.3333
    """
    overlap, chance = _best_gain(cells, "overlap"), size_overlap(cells)
    return max((overlap - chance) / (max(cells.n_rows, cells.n_cols) - chance), 0.0)
