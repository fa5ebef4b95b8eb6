"""The principal axes of a standardised table whose columns are given weights.

Cross-products are quick, but they square the spread of the spectrum, so the quick routes return only the axes that
they can vouch for. If those are too few, and do not already explain the whole table, a slower route takes over:

1. the cross-products of the shorter side, unless a few passes over the table cost less;
2. Lanczos iteration on the table, if the components are few;
3. the SVD of a square root of the correlation matrix, in `graded`.

On the tables that need it, `pca` takes 5 times as long without the second route, 4 times without the check that the
axes explain everything, and 2.5 times without the extra pass for nearly square tables.
"""

import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from congruo._linalg.centred import Centred, Standardised, Table, as_centred, product, reciprocal
from congruo._linalg.eigen import Operator, eigenpairs_of, fix_signs, leading_eigenpairs
from congruo._memory import require_memory
from congruo._types import Floats
from congruo.components.graded import NOISE, TRUSTED, graded_axes

ROUNDING = 1e-15  # the least residual that iteration asks for, as a share of the largest eigenvalue
# Past these sizes, iteration is the quicker even on a flat spectrum:
LARGEST_DIRECT = 1500  # on a stored matrix, against LAPACK
LARGEST_CROSS_PRODUCT = 3000  # on a dense table, against its cross-products


class Weighted(NamedTuple):
    data: Standardised
    weights: Floats  # the deviation of each column, the largest being 1
    table: Table  # the standardised columns times their weights


class Axes(NamedTuple):
    deviations: Floats  # of the scores
    vectors: Floats
    correlations: Floats


Route = Callable[[Weighted, int], Axes]


def _are_few(count: int, size: int) -> bool:
    """Whether Lanczos iteration on a matrix of this size can be quicker than LAPACK."""
    return size > 400 + 10 * count


def may_iterate(count: int, size: int) -> bool:
    """Whether a few passes over a dense table can cost less than its cross-products."""
    return size > 400 + 60 * count


def _iteration_pays(table: Table, count: int, always_past: int) -> bool:
    """Iteration halves the time on a falling spectrum and doubles it on a flat one, so a sample of the rows decides."""
    height, width = table.values.shape
    if not _are_few(count, min(height, width)):
        return False
    if not isinstance(table, Centred) or min(height, width) > always_past:
        return True
    sample = table.part(slice(None, None, height // (60 + 2 * count)), slice(None, None, 1 + width // 4096))
    values = eigenpairs_of(product(sample, sample.T), 2 * count + 11)[0]
    return bool(values[-1] < 0.5 * values[count - 1])


def _away_from(known: Floats, vectors: Floats) -> Floats:
    for _ in range(2 if known.size else 0):
        vectors = vectors - product(known, product(known.T, vectors))
    return vectors


def _trusted(values: Floats, vectors: Floats) -> tuple[Floats, Floats]:
    """The square roots of the eigenvalues that are accurate, and their vectors."""
    kept = int(np.count_nonzero(values > TRUSTED * values[0]))
    return np.sqrt(values[:kept]), vectors[:, :kept]


def _solve_products(matrix: Floats, count: int, table: Table, multiply: Operator) -> tuple[Floats, Floats]:
    """`_trusted` eigenpairs of the table's cross-products. `multiply` applies them through the table itself."""
    size = len(matrix)
    if _iteration_pays(table, count, LARGEST_DIRECT):
        stored = as_centred(matrix, table.team)
        return _trusted(*leading_eigenpairs(lambda block: stored.project(block)[0], size, count, tolerance=ROUNDING))
    values, vectors = eigenpairs_of(matrix, size if 2 * count > size else count)
    deviations, known = _trusted(values[:count], vectors)
    kept = len(deviations)
    if not (size <= 2 * kept < 2 * count and values[count - 1] > TRUSTED**2 * values[0]):
        return deviations, known
    # A nearly square table has a few small components. One more pass, with twice the digits, measures them.
    known, rest = np.hsplit(np.ascontiguousarray(vectors), [kept])
    images = multiply(rest)
    small, rotation = eigenpairs_of(product(rest.T, images), count - kept)
    traces = product(known.T, images) / values[:kept, None]  # of the large axes, which would swamp the scores
    rest = rest - product(known, traces)
    return np.append(deviations, np.sqrt(small)), np.hstack([known, product(rest, rotation)])


def _from_columns(weighted: Weighted, count: int) -> Axes:
    data, weights, table = weighted
    require_memory(40 * len(weights) ** 2, "the covariance matrix", "ask for fewer components")
    covariances = data.correlations() * weights
    deviations, vectors = _solve_products(weights[:, None] * covariances, count, table, table.covariance_times)
    return Axes(deviations, vectors, product(covariances, vectors) / deviations)


def _from_rows(weighted: Weighted, count: int) -> Axes:
    _, weights, table = weighted
    height = table.values.shape[0]
    if not isinstance(table, Centred) and _are_few(count, height):
        deviations, scores = _trusted(*leading_eigenpairs(table.row_products_times, height, count, tolerance=ROUNDING))
    else:
        require_memory(40 * height**2, "the products of the rows", "ask for fewer components")
        deviations, scores = _solve_products(table.row_products(), count, table, table.row_products_times)
    loadings = table.transposed_times(scores / np.sqrt(height))
    vectors, small = loadings / deviations, deviations**2 <= TRUSTED * deviations[0] ** 2
    if small.any():  # the division magnified their rounding errors along the large axes
        vectors[:, small] = _away_from(vectors[:, ~small], vectors[:, small])
    return Axes(deviations, vectors, _without_weights(loadings, weights))


def _without_weights(rows: Floats, weights: Floats) -> Floats:
    return rows / np.where(weights > 0, weights, np.inf)[:, None]


def _spread_off(vectors: Floats, table: Table, emphasis: Floats | float = 1.0) -> float:
    """The deviation of the rows along a random direction off these axes, with an `emphasis` for each column."""
    direction = np.random.default_rng(0).standard_normal(len(vectors)) / np.sqrt(len(vectors)) * emphasis
    return float(np.sqrt(np.mean(table.project(_away_from(vectors, direction[:, None]))[0] ** 2)))


def _explain_everything(vectors: Floats, weighted: Weighted) -> bool:
    """Whether the rows have nothing off these axes, in a direction that draws on small columns as on large ones."""
    with np.errstate(over="ignore", invalid="ignore"):
        return _spread_off(vectors, weighted.table, reciprocal(weighted.weights)) <= NOISE


def _by_iteration(weighted: Weighted, count: int) -> Axes:
    """Begun again off the axes found, whenever the spectrum falls too steeply for the rest to be trusted."""
    _, weights, table = weighted
    deviations, vectors = np.empty(0), np.empty((len(weights), 0))

    def multiply(block: Floats) -> Floats:
        return _away_from(vectors, table.covariance_times(_away_from(vectors, block)))

    while True:
        more, found = _trusted(*leading_eigenpairs(multiply, len(weights), count - len(deviations), tolerance=ROUNDING))
        done = len(deviations) + len(more) == count
        if not done:  # what these axes miss would pass for a small component, so polish them
            found = np.linalg.qr(multiply(found) / more**2)[0]
        deviations, vectors = np.append(deviations, more), np.hstack([vectors, _away_from(vectors, found)])
        if done or _spread_off(vectors, table) < 1e-9 * deviations[0]:  # rounding stays in proportion to the first axis
            return Axes(deviations, vectors, _without_weights(table.covariance_times(vectors), weights) / deviations)


def _quick_routes(table: Table, count: int) -> list[Route]:
    height, width = table.values.shape
    crossed, size = _from_columns if height >= width else _from_rows, min(height, width)
    if not _are_few(count, size):
        return [crossed]
    if isinstance(table, Centred):
        iterate = may_iterate(count, size) and _iteration_pays(table, count, LARGEST_CROSS_PRODUCT)
    else:  # a wide one iterates too, but on its shorter side
        iterate = height >= width
    return [_by_iteration] if iterate else [crossed, _by_iteration]


def _find(weighted: Weighted, count: int) -> Axes:
    height, width = weighted.table.values.shape
    count = min(count, height - 1, int(np.count_nonzero(weighted.weights)))
    if count == 0:
        return Axes(np.empty(0), np.empty((width, 0)), np.empty((width, 0)))
    for route in _quick_routes(weighted.table, count):
        axes = route(weighted, count)
        if len(axes.deviations) == count or _explain_everything(axes.vectors, weighted):
            return axes
    return Axes(*graded_axes(weighted.data, weighted.weights, count))


def principal_axes(weighted: Weighted, count: int) -> Axes:
    """`count` orthonormal axes. Those past the rank have deviation and correlations 0."""
    deviations, vectors, correlations = _find(weighted, count)
    vectors = vectors * (weighted.weights > 0)[:, None]
    if spare := count - len(deviations):
        free = _away_from(vectors, np.random.default_rng(0).standard_normal((len(vectors), spare)))
        free = _away_from(vectors, np.linalg.qr(free)[0])
        deviations, vectors = np.append(deviations, np.zeros(spare)), np.hstack([vectors, free])
        correlations = np.hstack([correlations, np.zeros_like(free)])
    signs = fix_signs(vectors)
    correlations = correlations * signs
    correlations = np.maximum(correlations, -1)
    return Axes(deviations, vectors * signs + 0.0, np.minimum(correlations, 1) + 0.0)


def deviation_left(weighted: Weighted, axes: Axes) -> float:
    """The root mean square distance from the rows to the span of the axes, by the quickest way that is accurate."""
    data, weights, table = weighted
    height, width = table.values.shape
    count, total = len(axes.deviations), float(np.square(weights).sum())
    if axes.deviations[-1] == 0 or count >= min(height - 1, np.count_nonzero(weights)):
        return 0.0
    if (left := total - float(axes.deviations @ axes.deviations)) > TRUSTED * total:
        return math.sqrt(left)
    if _explain_everything(axes.vectors, weighted):
        return 0.0
    residuals = (slab - (slab @ axes.vectors) @ axes.vectors.T for slab in table.row_slabs())
    if (left := sum(np.einsum("ij,ij", slab, slab) for slab in residuals) / height) > NOISE * total:
        return math.sqrt(left)
    return math.hypot(*graded_axes(data, weights, width)[0][count:])
