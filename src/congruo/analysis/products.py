"""Products of two tables with the rows of one permuted, which the tests on maps and tables share."""

import math

import numpy as np

from congruo._linalg.powers import times_power_of_2
from congruo._types import Array, Floats

BLOCK_VALUES = 2**17  # of the permuted copies, so that they stay in cache
BLOCK_PRODUCTS = 2**26
ALIASED = 1e-7  # a direction this much shorter than the columns that it came from is rounding, as in R's lm


def unit_centred(values: Array) -> tuple[Floats, Floats, float]:
    """A table less its column means, scaled to a sum of squares of 1; those means; and its length before scaling."""
    exponent = math.frexp(float(max(values.max(), -values.min())))[1]
    table = times_power_of_2(values, -exponent)
    first = table[0].copy()
    table -= first  # exact for a constant column
    means = np.einsum("i...->...", table) / len(table)  # several times quicker than np.mean on short rows
    table -= means
    length = math.sqrt(np.einsum("i...,i...", table, table).sum())
    table /= length or 1.0
    return table, np.ldexp(first + means, exponent), float(np.ldexp(length, exponent))


def orthonormal_basis(columns: Floats, shortest: float = ALIASED) -> Floats:
    """Of the span of columns that had length 1 before anything was projected out of them."""
    vectors, lengths, _ = np.linalg.svd(columns, full_matrices=False)
    return np.ascontiguousarray(vectors[:, lengths > shortest])


def permuted_products(moved: Floats, fixed: Floats, orders: Array) -> Floats:
    """moved[order].T @ fixed, for each order."""
    return np.matmul(moved.take(orders, axis=0).transpose(0, 2, 1), fixed)


def orders_per_block(n_moved_values: int, n_fixed_columns: int) -> float:
    return min(BLOCK_VALUES, BLOCK_PRODUCTS / max(n_fixed_columns, 1)) / n_moved_values
