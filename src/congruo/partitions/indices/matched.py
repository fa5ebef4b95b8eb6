"""Indices that pair each class of one partition with a class of the other."""

import math
import warnings

from congruo._kernels.cells import Cells
from congruo._kernels.sums import same_code, size_overlap
from congruo.partitions.indices.registry import index
from congruo.partitions.indices.summands import agreement
from congruo.partitions.pairing import assignment, best_by_accuracy, best_by_kappa, pair


@index(agreement, perfect=None, lowest=-1.0, by_label=True)
def kappa(cells: Cells) -> float:
    """Cohen's kappa, (Po - Pe) / (1 - Pe), for two raters who share a set of labels. For clusterings use `max_kappa`.

    If both raters use one and the same label, kappa is undefined: the result is NaN, with a warning.

    >>> kappa(["yes", "yes", "no", "no"], ["yes", "no", "no", "no"])
    0.5
    """
    pairing = pair(cells, same_code(cells))
    if pairing.chance == pairing.n**2:
        warnings.warn("kappa is undefined when both raters use a single label", RuntimeWarning, stacklevel=4)
        return math.nan
    return pairing.kappa


@index(costly=True)
def max_kappa(cells: Cells) -> float:
    """The largest kappa over all one-to-one pairings of the classes (Youness and Saporta). See `match_classes`.

    >>> max_kappa([0, 0, 1, 1], ["x", "y", "y", "y"])
    0.5
    """
    return best_by_kappa(cells).kappa


@index(costly=True)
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


@index(symmetric=False, costly=True)
def normalized_clustering_accuracy(cells: Cells) -> float:
    """Gagolewski's NCA, (max sum n_ij / r_i - 1) / (p - 1): each class of `a` counts the same, whatever its size.

    Where `b` has more classes the surplus ones stay unpaired, and the index stops at 0.

    >>> normalized_clustering_accuracy([0, 0, 1, 1], ["x", "y", "y", "y"])
    0.5
    """
    return max((_best_gain(cells, "row_share") - 1) / (cells.n_rows - 1), 0.0) if cells.n_rows > 1 else 0.0


@index(costly=True)
def pair_sets_index(cells: Cells) -> float:
    """Rezaei and Franti's PSI: the best sum of n_ij / max(r_i, c_j), corrected for chance and stopped at 0.

    >>> round(pair_sets_index([0, 0, 1, 1], ["x", "y", "y", "y"]), 4)
    0.3333
    """
    overlap, chance = _best_gain(cells, "overlap"), size_overlap(cells)
    return max((overlap - chance) / (max(cells.n_rows, cells.n_cols) - chance), 0.0)
