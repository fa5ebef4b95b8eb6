"""Principal axes that keep the digits of small components, however the units of the columns differ.

The standardised table is reduced to a square root of its correlation matrix, and only then given its weights.
"""

import numpy as np

from congruo._linalg.centred import Standardised
from congruo._memory import require_memory
from congruo._types import Floats

TRUSTED = 1e-6  # a matrix's eigenvalues keep ten digits down to this share of the largest
NOISE = 1e-12  # a combination of standardised columns that varies less is taken as constant


def _square_root(data: Standardised) -> Floats:
    """F with F'F the correlation matrix and as many rows as the rank, as accurate as a QR factor of the table."""
    height, width = data.table.values.shape
    way_out = "ask for fewer components, or pass scale=True if the columns are in different units"
    require_memory(80 * min(height, width) * width, "telling small components from rounding errors", way_out)
    if height < width:
        _, deviations, directions = np.linalg.svd(data.table.part() / np.sqrt(height), full_matrices=False)
        return (deviations[:, None] * directions)[deviations > NOISE]
    products, basis, rows = data.correlations(), np.eye(width)[:, data.deviations > 0], []
    products = products[np.ix_(data.deviations > 0, data.deviations > 0)]
    while True:
        values, rotation = np.linalg.eigh(products)
        basis, kept = basis @ rotation, values > max(TRUSTED * values[-1], NOISE**2)
        rows.append((basis[:, kept] * np.sqrt(values[kept])).T)
        if kept.all() or not kept.any():
            return np.concatenate(rows)
        # Measure the directions of little variance again, away from those that drowned them.
        basis = basis[:, ~kept]
        products = np.asarray(sum(y.T @ y for y in (slab @ basis for slab in data.table.row_slabs()))) / height


def _graded_svd(matrix: Floats, count: int) -> tuple[Floats, Floats, Floats]:
    """An SVD that keeps the digits of small singular values, however the sizes of the rows differ."""
    from scipy.linalg.lapack import dgejsv

    values, left, right, work, _, failed = dgejsv(matrix, joba=2, jobr=0, jobt=0, jobp=0)  # Jacobi, fully pivoted
    if failed:
        raise np.linalg.LinAlgError("the singular value decomposition did not converge")
    values *= work[0] / work[1]
    count = min(count, int(np.count_nonzero(values)))  # the others have underflowed
    values, left, right = values[:count], left[:, :count], right[:, :count]
    # A rounding error of a late axis on a large column would swamp its scores. Each round removes 15 digits of it.
    for _ in range(1 + int((np.log10(values[0]) - np.log10(values[-1])) / 14)):
        leaks = np.triu(right.T @ (matrix.T @ left), 1) / values[:, None]
        left = left - left @ np.where(np.abs(leaks) < NOISE, leaks, 0)  # larger ones come from collinear columns
    return left, values, right.T


def graded_axes(data: Standardised, weights: Floats, count: int) -> tuple[Floats, Floats, Floats]:
    """The deviations, vectors and correlations of up to `count` axes."""
    root = _square_root(data)
    weighted, count = root.T * weights[:, None], min(count, len(root))
    vectors, deviations, mixes = np.linalg.svd(weighted, full_matrices=False)
    if deviations[count - 1] < TRUSTED * deviations[0]:
        vectors, deviations, mixes = _graded_svd(weighted, count)
    return deviations[:count], vectors[:, :count], root.T @ mixes[:count].T
