"""The leading eigenpairs of a symmetric operator that is known only by its products."""

from collections.abc import Callable

import numpy as np

from congruo._kernels import symmetric
from congruo._linalg.centred import product
from congruo._threads import blocks
from congruo._types import Floats

SPARE_VECTORS = 2
MOST_STEPS = 5000
LARGEST_DENSE = 8000
QUIET_BASIS = 25  # on a larger one LAPACK wakes its threads, which then spin against ours
ROUGH = 1e-2
MOST_ROUGH_STEPS = 12
SPENT = 1e-14
TRUST = 100  # in a guess, against the noise that lets every eigenvector in
SMALL_MATRIX = 256
LARGEST_SERIAL = 1024  # up to here one thread finds a few eigenpairs sooner than LAPACK finds them all


def fix_signs(vectors: Floats) -> Floats:
    """The sign for each column that makes its largest entry positive. Of nearly equal entries the first decides."""
    sizes = np.abs(vectors)
    first = (sizes >= (1 - 1e-8) * sizes.max(axis=0)).argmax(axis=0)
    return np.where(vectors[first, np.arange(vectors.shape[1])] < 0, -1.0, 1.0)


def eigenpairs_of(matrix: Floats, count: int) -> tuple[Floats, Floats]:
    """The leading ones of a stored matrix, from LAPACK where its threads stay asleep or are worth waking.

    LAPACK finds them all, because its search for a subset fails on repeated eigenvalues.
    """
    size = len(matrix)
    if size <= QUIET_BASIS or size > LARGEST_SERIAL or (size > SMALL_MATRIX and 8 * count > size):
        values, vectors = np.linalg.eigh(matrix)
        return values[::-1][:count], vectors[:, ::-1][:, :count]
    return symmetric.leading(matrix, count)


def _mix(mixes: Floats, rows: Floats) -> Floats:
    """mixes @ rows, with the larger factor where `product` reads it in place."""
    return product(rows.T, mixes.T).T


def _extend(basis: Floats, used: int, block: Floats, rng: np.random.Generator) -> None:
    """Append the block's rows by Gram-Schmidt, repeated until it removes little. A spent row gives way to noise."""
    old, new = basis[:used], basis[used : used + len(block)]
    new[:] = block
    while True:
        for row in np.flatnonzero(np.einsum("ij,ij->i", new, new) <= SPENT**2):
            new[row] = rng.standard_normal(new.shape[1])
        symmetric.orthonormalise(new)
        if used:
            new -= _mix(product(old, new.T).T, old)
        if symmetric.orthonormalise(new).min() > 0.5:
            return


def _dense_eigenpairs(multiply: Callable[[Floats], Floats], size: int, count: int) -> tuple[Floats, Floats]:
    identity = np.eye(size)
    matrix = np.hstack([multiply(identity[:, part]) for part in blocks(size, 64)])
    return eigenpairs_of((matrix + matrix.T) / 2, count)


def leading_eigenpairs(
    multiply: Callable[[Floats], Floats],
    size: int,
    count: int,
    *,
    tolerance: float = 1e-11,
    rough: bool = False,
    guess: Callable[[int], Floats] | None = None,
) -> tuple[Floats, Floats]:
    """The `count` largest eigenvalues, descending, and their vectors as columns, by restarted block Lanczos.

    `multiply` takes and returns vectors as columns. The block is wider than `count`, so that repeated eigenvalues
    are all found. Residuals end below `tolerance` times the operator's norm, unless a `rough` answer will do: then
    they are a small share of each eigenvalue, and a few steps are the most. `guess` gives up to so many rows near
    the leading vectors.
    """
    width = count + SPARE_VECTORS
    capacity = max(QUIET_BASIS // width, 2) * width if rough else min(max(8 * width, 80), size // 2)
    if size <= (capacity + 1 if rough else max(8 * width, 128)):
        return _dense_eigenpairs(multiply, size, count)

    rng = np.random.default_rng(0)
    basis, images = np.empty((2, capacity, size))
    projected = np.empty((capacity, capacity))
    block, used, norm = rng.standard_normal((width, size)), 0, 0.0
    if guess is not None:
        rows = guess(width)
        block[: len(rows)] += rows * (TRUST / np.sqrt(np.square(rows).mean(axis=1, keepdims=True)))
    # Eigenvalues in a tight cluster converge slowly: stop once the whole matrix would have cost no more.
    for step in range(size // width if size <= LARGEST_DENSE else MOST_STEPS):
        new, used = slice(used, used + width), used + width
        _extend(basis, new.start, block, rng)
        images[new] = multiply(basis[new].T).T
        projected[new, :used] = product(basis[:used], images[new].T).T
        projected[:used, new] = projected[new, :used].T
        values, mixes = eigenpairs_of(projected[:used, :used], used)
        mixes = np.ascontiguousarray(mixes.T)
        norm = max(norm, values[0], -values[-1])
        vectors = _mix(mixes[:width], basis[:used])
        block = (_mix(mixes[:width], images[:used]) - values[:width, None] * vectors) / (norm or 1.0)
        residuals = np.linalg.norm(block, axis=1)
        bounds = ROUGH * (np.abs(values[:count]) / (norm or 1.0) + 1e-9) if rough else tolerance
        if (residuals[:count] <= bounds).all() or (rough and step + 1 >= MOST_ROUGH_STEPS):
            return values[:count], vectors[:count].T
        if used + width > capacity:
            kept = used // 2
            basis[:kept], images[:kept] = (_mix(mixes[:kept], rows[:used]) for rows in (basis, images))
            projected[:kept, :kept], used = np.diag(values[:kept]), kept
    if size <= LARGEST_DENSE:
        return _dense_eigenpairs(multiply, size, count)
    raise ValueError("the leading eigenvalues lie too close together to be told apart; ask for more components")
