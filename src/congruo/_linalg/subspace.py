"""The leading eigenpairs of a stored covariance matrix, by Chebyshev-filtered subspace iteration.

A block of vectors is multiplied by the polynomial in the matrix that stays smallest between 0 and the block's lowest
Ritz value. Nearly all the work is in products with the whole block, which run on every thread at full speed, where
the reduction to tridiagonal form runs on one and waits for memory.
"""

import math

import numpy as np

from congruo._kernels import symmetric
from congruo._linalg.centred import as_centred, product
from congruo._threads import Team
from congruo._types import Floats

# As shares of the largest eigenvalue:
ROUNDING = 1e-16
TOLERANCE = 1e-14  # on the residuals
FLOOR = 1e-6  # smaller eigenvalues are filtered alike, so that the block keeps its rank

MOST_TRACE = 1e5
WIDEST_BLOCK = 1024


def _orthonormal(block: Floats) -> Floats | None:
    """None if the columns are too nearly dependent."""
    while True:
        gram = product(block.T, block)
        factors = gram.diagonal() ** -0.5
        values, vectors = symmetric.leading(gram * factors * factors[:, None], len(gram))
        if not values[-1] > 1e-15 * values[0]:
            return None
        block = product(block, factors[:, None] * vectors / np.sqrt(values))
        if values[-1] > 0.1 * values[0]:
            return block


def filtered_eigenpairs(matrix: Floats, count: int, team: Team) -> tuple[Floats, Floats] | None:
    """The `count` largest eigenvalues, descending, and their vectors as columns.

    None as soon as a direct solution promises to be quicker, or the last of them is too small to be found accurately.
    """
    size, width = len(matrix), 8 * math.ceil((1.3 * count + 12) / 8)
    if size < 350 + 5 * width or width > WIDEST_BLOCK:
        return None
    table, products_left = as_centred(matrix, team), 3 * size / width
    block = np.random.default_rng(0).random((size, width)) - 0.5
    block = table.project(block)[0] + FLOOR * matrix.trace() * block
    while (basis := _orthonormal(block)) is not None:
        images = table.project(basis)[0]
        values, mixes = symmetric.leading(product(basis.T, images), width)
        values, edge = values[:count], max(values[-1], FLOOR * values[0])
        if values[-1] < 10 * FLOOR * values[0]:
            return None
        basis, images = product(basis, mixes), product(images, mixes)
        residuals = np.linalg.norm(images[:, :count] - basis[:, :count] * values, axis=0) + ROUNDING * values[0]
        if (excess := residuals.max() / (TOLERANCE * values[0])) <= 1:
            return values, basis[:, :count]
        # Each degree multiplies an eigenvector by exp(growth) against those below the edge.
        growths = np.arccosh(2 * values / edge - 1)
        if math.log(excess) >= growths[-1] * products_left:
            return None
        # The last vectors hold traces of the first, as large as their residuals, which must not come to swamp them.
        safe = (np.log(MOST_TRACE * values / residuals) / growths).min()
        degree = max(int(min(math.log(2 * excess) / growths[-1] + 1, safe)), 1)
        previous, block = basis, images * (2 / edge) - basis
        for _ in range(degree - 1):
            previous, block = block, table.project(block)[0] * (4 / edge) - 2 * block - previous
        products_left -= degree + 1
    return None
