"""The principal axes of a standardised table whose columns are given weights.

Cross-products are quick, but they square the spread of the spectrum, so the quick routes return only the axes that
they can vouch for. If those are too few, and do not already explain the whole table, a slower route takes over.
"""

import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from congruo._kernels import symmetric
from congruo._linalg.centred import Centred, Standardised, product, reciprocal
from congruo._linalg.eigen import eigenpairs_of, fix_signs, leading_eigenpairs
from congruo._linalg.subspace import filtered_eigenpairs
from congruo._memory import require_memory
from congruo._threads import Team
from congruo._types import Floats

TRUSTED = 1e-6  # a matrix's eigenvalues keep ten digits down to this share of the largest
TRUSTED_ITERATED = 1e-3
NOISE = 1e-12  # a combination of standardised columns that varies less is taken as constant
LARGEST_DIRECT = 2048  # rows of a matrix that one thread reduces without holding up Ctrl-C
LARGEST_CROSS_PRODUCT = 3000
WAY_OUT = "ask for fewer components"


class Axes(NamedTuple):
    deviations: Floats  # of the scores
    vectors: Floats
    correlations: Floats


def _are_few(count: int, size: int) -> bool:
    return size >= 70 + 25 * count


def may_iterate(count: int, size: int) -> bool:
    """Whether a few passes over the table can cost less than its cross-products."""
    return size > 400 + 60 * count


def _trusted_eigenpairs(
    matrix: Floats, count: int, multiply: Callable[[Floats], Floats], team: Team
) -> tuple[Floats, Floats]:
    """Square roots of the leading eigenvalues, as far as they are accurate, and their vectors.

    `multiply` gives products with the matrix from the table itself, which keeps twice the digits of small components.
    """
    size = len(matrix)
    if found := filtered_eigenpairs(matrix, count, team):
        return np.sqrt(found[0]), found[1]
    if 2 * count <= size <= LARGEST_DIRECT:  # LAPACK's threads would go on spinning through the pass for the scores
        values, vectors = symmetric.leading(matrix, count)
    else:
        values, vectors = eigenpairs_of(matrix, size if 2 * count > size else count)
    kept = int(np.count_nonzero(values[:count] > TRUSTED * values[0]))
    if size <= 2 * kept < 2 * count and values[count - 1] > TRUSTED**2 * values[0]:  # as in most nearly square tables
        known, rest = np.hsplit(np.ascontiguousarray(vectors), [kept])
        images = multiply(rest)
        small, rotation = eigenpairs_of(rest.T @ images, count - kept)
        rest = rest - known @ (known.T @ images / values[:kept, None])  # a trace of a large axis would swamp the scores
        return np.sqrt(np.append(values[:kept], small)), np.hstack([known, rest @ rotation])
    return np.sqrt(values[:kept]), vectors[:, :kept]


def _from_columns(data: Standardised, weights: Floats, count: int) -> Axes:
    require_memory(40 * len(weights) ** 2, "the covariance matrix", WAY_OUT)
    covariances = data.correlations() * weights

    def multiply(vectors: Floats) -> Floats:
        return data.table.weighted(weights).covariance_times(vectors)

    deviations, vectors = _trusted_eigenpairs(weights[:, None] * covariances, count, multiply, data.table.team)
    return Axes(deviations, vectors, product(covariances, vectors) / deviations)


def _from_rows(data: Standardised, weights: Floats, count: int) -> Axes:
    height, table = len(data.table.values), data.table.weighted(weights)
    require_memory(40 * height**2, "the products of the rows", WAY_OUT)

    def multiply(vectors: Floats) -> Floats:
        return np.asarray(sum(slab @ (slab.T @ vectors) for slab in table.column_slabs())) / height

    products = np.asarray(sum(slab @ slab.T for slab in table.column_slabs()))
    deviations, scores = _trusted_eigenpairs(products / height, count, multiply, table.team)
    scores = scores / np.sqrt(height)
    correlations = np.concatenate([slab.T @ scores for slab in data.table.column_slabs()])
    vectors, small = correlations * weights[:, None] / deviations, deviations**2 <= TRUSTED * deviations[0] ** 2
    if small.any():  # the division magnified their rounding errors along the large axes
        vectors[:, small] = _away_from(vectors[:, ~small], vectors[:, small])
    return Axes(deviations, vectors, correlations)


def _away_from(known: Floats, vectors: Floats) -> Floats:
    for _ in range(2):
        vectors = vectors - known @ (known.T @ vectors)
    return vectors


def _spread_along(table: Centred, direction: Floats) -> float:
    return float(np.sqrt(np.mean(table.project(direction)[0] ** 2)))


def _random_direction(size: int) -> Floats:
    return np.random.default_rng(0).standard_normal((size, 1)) / np.sqrt(size)


def _explain_everything(vectors: Floats, table: Centred, weights: Floats) -> bool:
    """Whether the rows have nothing off these axes, in a direction that draws on small columns as on large ones."""
    with np.errstate(over="ignore", invalid="ignore"):
        direction = _random_direction(len(weights)) * reciprocal(weights)[:, None]
        return _spread_along(table, _away_from(vectors, direction)) <= NOISE


def _by_iteration(data: Standardised, weights: Floats, count: int) -> Axes:
    """Krylov iteration on the table itself, begun again off the axes found whenever the spectrum falls steeply."""
    table, width = data.table.weighted(weights), len(weights)
    deviations, vectors, tolerance = np.empty(0), np.empty((width, 0)), 1e-11

    def multiply(block: Floats) -> Floats:
        return _away_from(vectors, table.covariance_times(_away_from(vectors, block)))

    while True:
        values, found = leading_eigenpairs(multiply, width, count - len(deviations), tolerance=tolerance)
        kept = values > TRUSTED_ITERATED * values[0]
        if not kept.all():  # what these axes miss would pass for a small component, so polish them
            found = np.linalg.qr(multiply(found) / values[0])[0]
        deviations, vectors = np.append(deviations, np.sqrt(values[kept])), np.hstack([vectors, found[:, kept]])
        if len(deviations) == count:
            break
        rest = _spread_along(table, _away_from(vectors, _random_direction(width))) / deviations[0]
        if rest < 1e-9:
            break
        tolerance = max(1e-11, 1e-16 / rest)  # rounding in the products stays in proportion to the first axis
    return Axes(deviations, vectors, table.covariance_times(vectors) * reciprocal(weights)[:, None] / deviations)


def _square_root(data: Standardised) -> Floats:
    """F with F'F the correlation matrix and as many rows as the rank, as accurate as a QR factor of the table."""
    height, width = data.table.values.shape
    require_memory(80 * min(height, width) * width, "telling small components from rounding errors", WAY_OUT)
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


def _from_square_root(data: Standardised, weights: Floats, count: int) -> Axes:
    root = _square_root(data)
    weighted, count = root.T * weights[:, None], min(count, len(root))
    vectors, deviations, mixes = np.linalg.svd(weighted, full_matrices=False)
    if deviations[count - 1] < TRUSTED * deviations[0]:
        vectors, deviations, mixes = _graded_svd(weighted, count)
    return Axes(deviations[:count], vectors[:, :count], root.T @ mixes[:count].T)


def _falls_quickly(table: Centred, count: int) -> bool:
    """Whether a sample's spectrum promises that few Krylov steps will do. A wrong guess costs only time."""
    height, width = table.values.shape
    sample = table.part(slice(None, None, height // (60 + 2 * count)), slice(None, None, 1 + width // 4096))
    values = eigenpairs_of(product(sample, sample.T), 2 * count + 11)[0]
    return bool(values[-1] < 0.5 * values[count - 1])


def _routes(data: Standardised, weights: Floats, count: int) -> list[Callable[[Standardised, Floats, int], Axes]]:
    height, width = data.table.values.shape
    crossed, size = _from_columns if height >= width else _from_rows, min(height, width)
    if not _are_few(count, size):
        return [crossed]
    if size > LARGEST_CROSS_PRODUCT or (
        may_iterate(count, size) and _falls_quickly(data.table.weighted(weights), count)
    ):
        return [_by_iteration]
    return [crossed, _by_iteration]


def _find(data: Standardised, weights: Floats, count: int) -> Axes:
    height, width = data.table.values.shape
    count = min(count, height - 1, int(np.count_nonzero(weights)))
    if count == 0:
        return Axes(np.empty(0), np.empty((width, 0)), np.empty((width, 0)))
    for route in _routes(data, weights, count):
        axes = route(data, weights, count)
        if len(axes.deviations) == count or _explain_everything(axes.vectors, data.table.weighted(weights), weights):
            return axes
    return _from_square_root(data, weights, count)


def principal_axes(data: Standardised, weights: Floats, count: int) -> Axes:
    """`count` orthonormal axes, the largest weight being 1. Those past the rank have deviation and correlations 0."""
    deviations, vectors, correlations = _find(data, weights, count)
    vectors = vectors * (weights > 0)[:, None]
    if spare := count - len(deviations):
        free = _away_from(vectors, np.random.default_rng(0).standard_normal((len(weights), spare)))
        free = _away_from(vectors, np.linalg.qr(free)[0])
        deviations, vectors = np.append(deviations, np.zeros(spare)), np.hstack([vectors, free])
        correlations = np.hstack([correlations, np.zeros_like(free)])
    signs = fix_signs(vectors)
    return Axes(deviations, vectors * signs + 0.0, np.minimum(np.maximum(correlations * signs, -1), 1) + 0.0)


def deviation_left(data: Standardised, weights: Floats, axes: Axes) -> float:
    """The root mean square distance from the rows to the span of the axes, by the quickest way that is accurate."""
    height, width = data.table.values.shape
    count, total, table = len(axes.deviations), float(weights @ weights), data.table.weighted(weights)
    if axes.deviations[-1] == 0 or count >= min(height - 1, np.count_nonzero(weights)):
        return 0.0
    if (left := total - float(axes.deviations @ axes.deviations)) > TRUSTED * total:
        return math.sqrt(left)
    if _explain_everything(axes.vectors, table, weights):
        return 0.0
    residuals = (slab - (slab @ axes.vectors) @ axes.vectors.T for slab in table.row_slabs())
    if (left := sum(np.einsum("ij,ij", slab, slab) for slab in residuals) / height) > NOISE * total:
        return math.sqrt(left)
    return math.hypot(*_from_square_root(data, weights, width).deviations[count:])
