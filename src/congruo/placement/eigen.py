"""The leading eigenpairs of a symmetric operator that is known only by its products."""

from collections.abc import Callable

import numpy as np

from congruo._threads import blocks
from congruo._types import Floats

SPARE_VECTORS = 2
MOST_STEPS = 5000
LARGEST_DENSE = 8000
QUIET_BASIS = 25  # on a larger one LAPACK wakes its threads, which then spin against ours


def fix_signs(vectors: Floats) -> Floats:
    """The sign for each column that makes its largest entry positive. Of nearly equal entries the first decides."""
    sizes = np.abs(vectors)
    first = (sizes >= (1 - 1e-8) * sizes.max(axis=0)).argmax(axis=0)
    return np.where(vectors[first, np.arange(vectors.shape[1])] < 0, -1.0, 1.0)


def _orthonormal(rows: Floats, basis: Floats) -> Floats:
    rows = np.linalg.qr((rows - (rows @ basis.T) @ basis).T)[0].T
    overlaps = rows @ basis.T
    rows = rows - overlaps @ basis
    # Removing small overlaps changes lengths and angles only by their squares. Large ones mean that a direction was
    # made out of rounding errors.
    return rows if np.vdot(overlaps, overlaps) < 1e-16 else np.linalg.qr(rows.T)[0].T


def _dense_eigenpairs(multiply: Callable[[Floats], Floats], size: int, count: int) -> tuple[Floats, Floats]:
    identity = np.eye(size)
    values, vectors = np.linalg.eigh(np.hstack([multiply(identity[:, part]) for part in blocks(size, 64)]))
    return values[::-1][:count], vectors[:, ::-1][:, :count]


def leading_eigenpairs(
    multiply: Callable[[Floats], Floats], size: int, count: int, *, tolerance: float = 1e-11, rough: bool = False
) -> tuple[Floats, Floats]:
    """The `count` largest eigenvalues, descending, and their vectors as columns, by restarted block Lanczos.

    `multiply` takes and returns vectors as columns. The block is wider than `count`, so that repeated eigenvalues
    are all found. Residuals end below `tolerance` times the operator's norm, unless a `rough` answer will do: then
    they are taken relative to each eigenvalue, and a few steps are the most.
    """
    width = count + SPARE_VECTORS
    capacity = max(QUIET_BASIS // width, 3) * width if rough else min(max(8 * width, 80), size // 2)
    if size <= (capacity + 1 if rough else max(8 * width, 48)):
        return _dense_eigenpairs(multiply, size, count)

    rng = np.random.default_rng(0)
    basis, images = np.empty((2, capacity, size))
    projected = np.empty((capacity, capacity))
    block, used, norm = rng.standard_normal((width, size)), 0, 0.0
    # Eigenvalues in a tight cluster converge slowly: stop once the whole matrix would have cost no more.
    for _ in range(size // width if size <= LARGEST_DENSE else MOST_STEPS):
        new, used = slice(used, used + width), used + width
        basis[new] = _orthonormal(block, basis[: new.start])
        images[new] = multiply(basis[new].T).T
        projected[new, :used] = images[new] @ basis[:used].T
        values, mixes = np.linalg.eigh(projected[:used, :used])
        values, mixes = values[::-1], np.ascontiguousarray(mixes.T[::-1])
        norm = max(norm, values[0], -values[-1])
        vectors = mixes[:width] @ basis[:used]
        block = (mixes[:width] @ images[:used] - values[:width, None] * vectors) / (norm or 1.0)
        residuals = np.linalg.norm(block, axis=1)
        bounds = tolerance * (np.abs(values[:count]) / (norm or 1.0) + 1e-9 if rough else 1)
        if (residuals[:count] <= bounds).all() or (rough and used == capacity):
            return values[:count], vectors[:count].T
        spent = residuals < 1e-14
        block[spent] = rng.standard_normal((spent.sum(), size))
        if used + width > capacity:
            kept = capacity // 2
            basis[:kept], images[:kept] = mixes[:kept] @ basis[:used], mixes[:kept] @ images[:used]
            projected[:kept, :kept], used = np.diag(values[:kept]), kept
    if size <= LARGEST_DENSE:
        return _dense_eigenpairs(multiply, size, count)
    raise ValueError("the leading eigenvalues lie too close together to be told apart; ask for more components")
