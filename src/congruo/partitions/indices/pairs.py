"""Indices over pairs of individuals, from S = sum n_ij^2, U = sum r_i^2 and V = sum c_j^2 in exact integers."""

import math

from congruo._kernels.cells import Cells
from congruo._kernels.sums import square_sums
from congruo.partitions.indices.registry import index
from congruo.partitions.indices.summands import squares


@index(squares)
def j_index(cells: Cells) -> float:
    """Janson and Vegelius' J: the RV of the two relational matrices after 1/p and 1/q are subtracted.

    J = (p q S - p U - q V + n^2) / sqrt((p (p-2) U + n^2) (q (q-2) V + n^2)). It is not corrected for chance:
    independent partitions with one dominant class score high.

    >>> j_index([0, 0, 0, 1, 1], [0, 0, 1, 1, 1])
    0.36
    """
    p, q = cells.n_rows, cells.n_cols
    if p == 1 or q == 1:
        return 0.0
    n, s, u, v = square_sums(cells)
    spread = (p * (p - 2) * u + n * n) * (q * (q - 2) * v + n * n)
    return min((p * q * s - p * u - q * v + n * n) / math.sqrt(spread), 1.0)


@index(squares)
def rv(cells: Cells) -> float:
    """Robert and Escoufier's RV of the two indicator tables, S / sqrt(U V). It is not corrected for chance.

    >>> round(rv([0, 0, 0, 1, 1], [0, 0, 1, 1, 1]), 4)
    0.6923
    """
    _, s, u, v = square_sums(cells)
    return min(s / math.sqrt(u * v), 1.0)


@index(squares, whole=True)
def rand(cells: Cells) -> float:
    """Rand's index: the share of pairs that both partitions put together, or both apart.

    >>> rand([0, 0, 0, 1, 1], [0, 0, 1, 1, 1])
    0.6
    """
    n, s, u, v = square_sums(cells)
    return (n * n - n + 2 * s - u - v) / (n * n - n)


@index(squares, whole=True, lowest=-0.5)
def adjusted_rand(cells: Cells) -> float:
    """Hubert and Arabie's adjusted Rand index: 0 on average for independent partitions, 1 for identical ones.

    >>> round(adjusted_rand([0, 0, 0, 1, 1], [0, 0, 1, 1, 1]), 4)
    0.1667
    """
    n, s, u, v = square_sums(cells)
    pairs, chance = n * n - n, 2 * (u - n) * (v - n)
    return (2 * pairs * (s - n) - chance) / (pairs * (u + v - 2 * n) - chance)


@index(squares, whole=True, symmetric=False)
def asymmetric_rand(cells: Cells) -> float:
    """Chavent's index: 1 less the share of pairs that `a` puts together and `b` apart. It is 1 when `a` refines `b`.

    >>> asymmetric_rand([0, 0, 1, 2], [0, 0, 1, 1])
    1.0
    """
    n, s, u, _ = square_sums(cells)
    return (n * n - n + s - u) / (n * n - n)


@index(squares, link=(lambda jaccard: jaccard / (1 + jaccard), lambda share: share / (1 - share)), whole=True)
def jaccard(cells: Cells) -> float:
    """Of the pairs that either partition puts together, the share that both do.

    >>> jaccard([0, 0, 0, 1], [0, 0, 1, 1])
    0.25
    """
    n, s, u, v = square_sums(cells)
    return (s - n) / (u + v - s - n)


@index(squares, whole=True)
def fowlkes_mallows(cells: Cells) -> float:
    """The geometric mean of precision and recall over the pairs put together, (S - n) / sqrt((U - n) (V - n)).

    >>> fowlkes_mallows([0, 0, 0, 1, 1], [0, 0, 1, 1, 1])
    0.5
    """
    n, s, u, v = square_sums(cells)
    return (s - n) / math.sqrt((u - n) * (v - n)) if s > n else 0.0
