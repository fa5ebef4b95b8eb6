"""The leading eigenpairs of a symmetric matrix: by LAPACK if it is stored, by block Lanczos from its products.

The Lanczos iteration is not ARPACK's, which multiplies one vector at a time. A pass over a table costs about the same
for eight, so with ARPACK `pca` of 5,000 x 784 took 2.8 times as long, and of 3,000 x 3,100 twice. One vector can also
miss copies of a repeated eigenvalue: ARPACK found three of five.
"""

from collections.abc import Callable
from contextlib import nullcontext

import numpy as np

from congruo._linalg.blas import one_blas_thread
from congruo._memory import require_memory
from congruo._threads import blocks
from congruo._types import Floats

Operator = Callable[[Floats], Floats]  # takes and returns vectors as columns

QUIET_BASIS = 25  # up to this size LAPACK wakes no thread
LARGEST_SERIAL = 1024  # past this size its threads are worth waking
LARGEST_DENSE = 8000  # the largest operator that is written out when Lanczos stalls

SPARE_VECTORS = 2
WIDEST_BLOCK = 8  # what the kernels multiply at once; a wider block needs more products in all
SHORTEST_BASIS = 80
MOST_STEPS = 5000
MOST_ROUGH_STEPS = 12
# Residuals, as shares of their eigenvalue:
EXACT = 1e-11
ROUGH = 1e-2
GUESS_WEIGHT = 100  # against the noise that lets every eigenvector in

FEWER = "ask for fewer components, or use less data"


def fix_signs(vectors: Floats) -> Floats:
    """The sign for each column that makes its largest entry positive. Of nearly equal entries the first decides."""
    sizes = np.abs(vectors)
    first = (sizes >= (1 - 1e-8) * sizes.max(axis=0)).argmax(axis=0)
    return np.where(vectors[first, np.arange(vectors.shape[1])] < 0, -1.0, 1.0)


def eigenpairs_of(matrix: Floats, count: int) -> tuple[Floats, Floats]:
    """The `count` largest eigenvalues of a stored matrix, descending, and their vectors as columns."""
    size = len(matrix)
    threads = one_blas_thread if QUIET_BASIS < size <= LARGEST_SERIAL else nullcontext
    if size > QUIET_BASIS + 5 * count:  # otherwise it is as quick to find them all
        from scipy.linalg.lapack import dsyevr

        with threads():
            values, vectors, found, _, failed = dsyevr(matrix, range="I", lower=True, il=size - count + 1, iu=size)
        if found == count and not failed:  # the search for a subset can fail among equal eigenvalues
            return values[:count][::-1], vectors[:, ::-1]
    with threads():
        values, vectors = np.linalg.eigh(matrix)
    return values[::-1][:count], vectors[:, ::-1][:, :count]


def matrix_of(multiply: Operator, size: int) -> Floats:
    """The operator written out."""
    require_memory(40 * size**2, f"a matrix of {size:,} x {size:,}", FEWER)
    matrix = np.empty((size, size))
    for part in blocks(size, 64):
        matrix[part] = multiply(np.eye(size, part.stop - part.start, -part.start)).T
    return (matrix + matrix.T) / 2


def _orthonormal(block: Floats, basis: Floats, rng: np.random.Generator) -> Floats:
    """Orthonormal rows that, with those of the basis, span the block's. Noise makes up for any lack of rank."""
    columns = np.linalg.qr(block.T)[0]
    while True:
        columns, triangle = np.linalg.qr(columns - ((columns.T @ basis.T) @ basis).T)
        if np.abs(triangle.diagonal()).min() > 0.5:  # little was removed, so little was rounded
            return columns.T
        columns += 1e-16 / np.sqrt(len(columns)) * rng.standard_normal(columns.shape)


def _lanczos(
    multiply: Operator, start: Floats, count: int, capacity: int, tolerance: float, rough: bool
) -> tuple[Floats, Floats] | None:
    """Thick-restart block Lanczos from the rows of `start`, with up to `capacity` in its basis. None if it stalls."""
    (width, size), rng = start.shape, np.random.default_rng(1)
    basis, projected = np.empty((capacity, size)), np.zeros((capacity, capacity))
    used, previous, norm = 0, 0, 0.0
    with one_blas_thread():
        block = np.linalg.qr(start.T)[0].T
    # Eigenvalues in a tight cluster converge slowly: stop at twice the products of the whole matrix.
    for step in range(1, 1 + (2 * size // width if size <= LARGEST_DENSE else MOST_STEPS)):
        images = multiply(block.T).T
        with one_blas_thread():
            new, used = slice(used, used + width), used + width
            basis[new] = block
            # But for rounding, the images have no part along rows before the previous block.
            recent, previous = slice(previous, used), new.start
            projected[new, recent] = images @ basis[recent].T
            remainder = images - projected[new, recent] @ basis[recent]
            block = _orthonormal(remainder, basis[:used], rng)
            full = used + width > capacity
            worth_solving = full or used <= SHORTEST_BASIS or step % 4 == 0  # a long basis costs more than a step
            if used < count or not worth_solving:
                continue

            values, mixes = np.linalg.eigh(projected[:used, :used], "L")
            values, mixes = values[::-1], np.ascontiguousarray(mixes.T[::-1])
            norm = max(norm, values[0], -values[-1]) or 1.0
            coupling: Floats = remainder @ block.T / norm
            misses: Floats = mixes[:count, new] @ coupling
            residuals = np.linalg.norm(misses, axis=1)
            bounds = np.maximum((ROUGH if rough else EXACT) * np.abs(values[:count]) / norm, tolerance)
            if (residuals <= bounds).all() or (rough and step >= MOST_ROUGH_STEPS):
                return values[:count], (mixes[:count] @ basis[:used]).T
            if full:
                kept = min(max(count + (used - count) // 3, width), capacity - width)
                basis[:kept] = mixes[:kept] @ basis[:used]
                projected[:] = 0
                projected[:kept, :kept], used, previous = np.diag(values[:kept]), kept, 0
    return None


def _may_lack_copies(values: Floats, width: int, tolerance: float) -> bool:
    """A block finds no more copies of an eigenvalue than it has vectors. Further copies of the last do not matter."""
    errors = np.maximum(EXACT * np.abs(values), tolerance * np.abs(values).max())
    return any(
        values[k] - values[k + width - 1] <= 100 * errors[k] and values[k] - values[-1] > errors[k]
        for k in range(len(values) - width + 1)
    )


def leading_eigenpairs(
    multiply: Operator,
    size: int,
    count: int,
    *,
    tolerance: float = EXACT,
    rough: bool = False,
    guess: Callable[[int], Floats] | None = None,
) -> tuple[Floats, Floats]:
    """The `count` largest eigenvalues of an operator, descending, and their vectors as columns.

    Each residual ends below `EXACT` times its eigenvalue, or `tolerance` times the operator's norm. If a `rough`
    answer will do, they end below `ROUGH` times, or after a few steps. `guess` gives up to so many rows near the
    leading vectors.
    """
    whole = count + SPARE_VECTORS
    for width in [WIDEST_BLOCK, whole] if whole > WIDEST_BLOCK and not rough else [whole]:
        capacity = max(QUIET_BASIS // width, 2) * width if rough else max(3 * count + 6 * width, SHORTEST_BASIS)
        if size <= 1.5 * capacity:
            break
        require_memory(8 * size * (1.5 * capacity + 6 * width), f"finding {count:,} axes of length {size:,}", FEWER)
        start = np.random.default_rng(0).standard_normal((width, size))
        if guess is not None:
            rows = guess(width)
            start[: len(rows)] += rows * (GUESS_WEIGHT / np.sqrt(np.square(rows).mean(axis=1, keepdims=True)))
        found = _lanczos(multiply, start, count, capacity, tolerance, rough)
        if found is None:
            if size > LARGEST_DENSE:
                raise ValueError(
                    "the leading eigenvalues lie too close together to be told apart; ask for more components"
                )
            break
        if not _may_lack_copies(found[0], width, tolerance):
            return found
    return eigenpairs_of(matrix_of(multiply, size), count)
