"""Indices over pairs of individuals, from S = sum n_ij^2, U = sum r_i^2 and V = sum c_j^2 in exact integers.

Each formula takes n, S, U, V and the numbers of classes p and q. Leaving out an individual changes those in a known
way, so the jackknife needs no new table.
"""

import functools
import math
from collections.abc import Callable
from typing import Any

import numpy as np

from congruo._kernels.cells import Cells
from congruo._kernels.sums import square_sums
from congruo._types import Floats
from congruo.partitions.indices.registry import Index, index
from congruo.partitions.indices.summands import squares
from congruo.partitions.labels.distinct import factorize

OfSums = Callable[[int, int, int, int, int, int], float]


def _without_one(formula: OfSums, cells: Cells) -> Floats:
    """Cells with the same count and totals give the same score, and a table of tiny classes has few kinds of them."""
    n, s, u, v, p, q = square_sums(cells)

    def score(count: int, r: int, c: int) -> float:
        s_less, u_less, v_less = s - 2 * count + 1, u - 2 * r + 1, v - 2 * c + 1
        if s_less == u_less == v_less:  # the partitions have become identical
            return 1.0
        return formula(n - 1, s_less, u_less, v_less, p - (r == 1), q - (c == 1))

    triples = np.empty((cells.n_cells, 3), np.int64)
    triples[:, 0], triples[:, 1], triples[:, 2] = (
        cells.counts,
        cells.row_totals[cells.rows],
        cells.col_totals[cells.cols],
    )
    kinds, distinct = factorize(triples.view("V24").ravel())
    return np.array([score(*triple) for triple in distinct.view(np.int64).reshape(-1, 3).tolist()]).take(kinds)


def pair_index(**traits: Any) -> Callable[[OfSums], Index]:
    def register(formula: OfSums) -> Index:
        @functools.wraps(formula)
        def of_cells(cells: Cells) -> float:
            return formula(*square_sums(cells))

        return index(squares, without_one=functools.partial(_without_one, formula), **traits)(of_cells)

    return register


@pair_index()
def j_index(n: int, s: int, u: int, v: int, p: int, q: int) -> float:
    """Janson and Vegelius' J: the RV of the two relational matrices after 1/p and 1/q are subtracted.

    J = (p q S - p U - q V + n^2) / sqrt((p (p-2) U + n^2) (q (q-2) V + n^2)). It is not corrected for chance:
    independent partitions with one dominant class score high.

    >>> j_index([0, 0, 0, 1, 1], [0, 0, 1, 1, 1])
    0.36
    """
    if p == 1 or q == 1:
        return 0.0
    spread = (p * (p - 2) * u + n * n) * (q * (q - 2) * v + n * n)
    return min((p * q * s - p * u - q * v + n * n) / math.sqrt(spread), 1.0)


@pair_index()
def rv(n: int, s: int, u: int, v: int, p: int, q: int) -> float:
    """Robert and Escoufier's RV of the two indicator tables, S / sqrt(U V). It is not corrected for chance.

    >>> round(rv([0, 0, 0, 1, 1], [0, 0, 1, 1, 1]), 4)
    0.6923
    """
    return min(s / math.sqrt(u * v), 1.0)


@pair_index(whole=True)
def rand(n: int, s: int, u: int, v: int, p: int, q: int) -> float:
    """Rand's index: the share of pairs that both partitions put together, or both apart.

    >>> rand([0, 0, 0, 1, 1], [0, 0, 1, 1, 1])
    0.6
    """
    return (n * n - n + 2 * s - u - v) / (n * n - n)


@pair_index(whole=True, lowest=-0.5)
def adjusted_rand(n: int, s: int, u: int, v: int, p: int, q: int) -> float:
    """Hubert and Arabie's adjusted Rand index: 0 on average for independent partitions, 1 for identical ones.

    >>> round(adjusted_rand([0, 0, 0, 1, 1], [0, 0, 1, 1, 1]), 4)
    0.1667
    """
    pairs, chance = n * n - n, 2 * (u - n) * (v - n)
    return (2 * pairs * (s - n) - chance) / (pairs * (u + v - 2 * n) - chance)


@pair_index(whole=True, symmetric=False)
def asymmetric_rand(n: int, s: int, u: int, v: int, p: int, q: int) -> float:
    """Chavent's index: 1 less the share of pairs that `a` puts together and `b` apart. It is 1 when `a` refines `b`.

    >>> asymmetric_rand([0, 0, 1, 2], [0, 0, 1, 1])
    1.0
    """
    return (n * n - n + s - u) / (n * n - n)


@pair_index(link=(lambda jaccard: jaccard / (1 + jaccard), lambda share: share / (1 - share)), whole=True)
def jaccard(n: int, s: int, u: int, v: int, p: int, q: int) -> float:
    """Of the pairs that either partition puts together, the share that both do.

    >>> jaccard([0, 0, 0, 1], [0, 0, 1, 1])
    0.25
    """
    return (s - n) / (u + v - s - n)


@pair_index(whole=True)
def fowlkes_mallows(n: int, s: int, u: int, v: int, p: int, q: int) -> float:
    """The geometric mean of precision and recall over the pairs put together, (S - n) / sqrt((U - n) (V - n)).

    >>> fowlkes_mallows([0, 0, 0, 1, 1], [0, 0, 1, 1, 1])
    0.5
    """
    return (s - n) / math.sqrt((u - n) * (v - n)) if s > n else 0.0


@pair_index(whole=True, symmetric=False, printed=False)
def pair_precision(n: int, s: int, u: int, v: int, p: int, q: int) -> float:
    """Of the pairs that `b` puts together, the share that the truth `a` does too. It is 1 if there are none.

    >>> pair_precision([0, 0, 0, 1], [0, 0, 1, 1])
    0.5
    """
    return (s - n) / (v - n) if v > n else 1.0


@pair_index(whole=True, symmetric=False, printed=False)
def pair_recall(n: int, s: int, u: int, v: int, p: int, q: int) -> float:
    """Of the pairs that the truth `a` puts together, the share that `b` does too. It is 1 if there are none.

    >>> round(pair_recall([0, 0, 0, 1], [0, 0, 1, 1]), 4)
    0.3333
    """
    return (s - n) / (u - n) if u > n else 1.0


@pair_index(whole=True, printed=False)
def pair_f1(n: int, s: int, u: int, v: int, p: int, q: int) -> float:
    """The harmonic mean of `pair_precision` and `pair_recall`.

    >>> pair_f1([0, 0, 0, 1], [0, 0, 1, 1])
    0.4
    """
    return 2 * (s - n) / (u + v - 2 * n)
