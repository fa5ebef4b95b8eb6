"""Classical scaling of pairs, and the other first maps."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial

import numpy as np

from congruo._kernels.sources import Source
from congruo._kernels.survey import multiply_squares
from congruo._threads import Team
from congruo._types import Floats
from congruo.placement.bands import over_bands
from congruo.placement.eigen import QUIET_BASIS, fix_signs, leading_eigenpairs
from congruo.placement.objects import FeatureRows, Objects
from congruo.placement.paths import along_known_pairs, gaps_have_a_pattern, through_pivots
from congruo.placement.problem import Problem

ROUGH = 3e-2
SPARSE_SHARE = 0.3


def times_squares(source: Source, weights: Source | None, filler: float, rows: Floats, team: Team) -> Floats:
    """rows @ delta**2, with `filler` for the unknown."""

    def band_product(first: int, last: int) -> Floats:
        product = np.zeros_like(rows)
        multiply_squares(source, weights, filler, first, last, rows, product)
        return product

    return sum(over_bands(band_product, source.n_cols, team, source.cost + len(rows) / 4), np.zeros_like(rows))


def inner_products(problem: Problem, team: Team, masses: Floats | None = None) -> Callable[[Floats], Floats]:
    """Multiplication by Torgerson's matrix, the doubly centred -delta**2 / 2, each object counted `masses` times."""
    masses = np.ones(problem.pairs.n) if masses is None else masses
    roots, shares = np.sqrt(masses), masses / masses.sum()
    filler = 0.0 if problem.known_share == 1 else problem.pairs.typical or 1.0

    def multiply(vectors: Floats) -> Floats:
        rows = np.multiply(vectors.T, roots, order="C")
        rows -= rows.sum(axis=1, keepdims=True) * shares
        product = times_squares(problem.pairs.source, problem.weight_source, filler, rows, team)
        return (((product * shares).sum(axis=1, keepdims=True) - product) * (roots / 2)).T

    return multiply


def sketch(problem: Problem, count: int) -> Floats:
    """Roughly the leading axes, from a few rows."""
    if problem.known_share < 1:
        return np.empty((0, problem.pairs.n))
    pivots = np.arange(0, problem.pairs.n, problem.pairs.n // QUIET_BASIS + 1)
    points = through_pivots(pivots, problem.pairs.source.rows(pivots) / (problem.pairs.typical or 1), count)
    return points - points.mean(axis=1, keepdims=True)


def _principal_plane(rows: Floats, n_axes: int, tolerance: float) -> Floats:
    """Principal components without BLAS, whose threads would spin against ours for long after."""
    centred = rows - rows.mean(axis=0)

    def scores(axes: Floats) -> Floats:
        return np.einsum("np,kp->kn", centred, np.ascontiguousarray(axes.T))

    def multiply(axes: Floats) -> Floats:
        return np.einsum("np,kn->kp", centred, scores(axes)).T

    size = rows.shape[1]
    return scores(
        leading_eigenpairs(multiply, size, min(n_axes, size), tolerance=tolerance, rough=tolerance == ROUGH)[1]
    )


def classical_start(objects: Objects, problem: Problem, n_axes: int, rough: bool, team: Team) -> Floats:
    """Annealing forgets the details of its start, so before it a `rough` one will do."""
    n, tolerance = problem.pairs.n, ROUGH if rough else 1e-11
    if problem.known_share < SPARSE_SHARE or gaps_have_a_pattern(problem):
        points = along_known_pairs(problem, n_axes)
    elif isinstance(objects, FeatureRows) and objects.metric.kernel == "euclidean" and problem.known_share == 1:
        points = _principal_plane(objects.values, n_axes, tolerance)
    else:
        multiply, guess = inner_products(problem, team), partial(sketch, problem)
        values, vectors = leading_eigenpairs(multiply, n, min(n_axes, n), tolerance=tolerance, rough=rough, guess=guess)
        points = (vectors * np.sqrt(np.maximum(values, 0))).T
    start = np.zeros((n_axes, n))
    start[: len(points)] = points - points.mean(axis=1, keepdims=True)
    return start * fix_signs(start.T)[:, None]


def random_start(problem: Problem, n_axes: int, rng: np.random.Generator) -> Floats:
    return rng.standard_normal((n_axes, problem.pairs.n)) * (problem.pairs.typical / (2 * n_axes) ** 0.5)
