"""Classical scaling of pairs, and the other first maps."""

from __future__ import annotations

from collections.abc import Callable

import numpy as np

from congruo._kernels.sources import Source
from congruo._kernels.survey import multiply_squares
from congruo._threads import Team, blocks
from congruo._types import Floats
from congruo.placement.bands import over_bands
from congruo.placement.eigen import fix_signs, leading_eigenpairs
from congruo.placement.objects import FeatureRows, Objects
from congruo.placement.pca import pca
from congruo.placement.problem import Problem

ROUGH = 1e-2
SPARSE_SHARE = 0.3
PIVOTS = 64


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

    def multiply(vectors: Floats) -> Floats:
        rows = np.multiply(vectors.T, roots, order="C")
        rows -= rows.sum(axis=1, keepdims=True) * shares
        product = times_squares(problem.pairs.source, problem.weight_source, problem.pairs.typical, rows, team)
        return (((product * shares).sum(axis=1, keepdims=True) - product) * (roots / 2)).T

    return multiply


def _by_pivots(problem: Problem, n_axes: int) -> Floats:
    """With few pairs known, their shortest paths to some pivots stand in for the rest (Brandes and Pich)."""
    from scipy.sparse import csr_array, vstack
    from scipy.sparse.csgraph import dijkstra

    n, parts = problem.pairs.n, []
    for block in blocks(n, 2**21 / n):
        rows = np.arange(block.start, block.stop)
        lengths = np.maximum(problem.pairs.source.rows(rows), 1e-9 * problem.pairs.typical)  # 0 would be no edge
        known = lengths > 0 if problem.weight_source is None else (lengths > 0) & (problem.weight_source.rows(rows) > 0)
        parts.append(csr_array(np.where(known, lengths, 0)))
    graph, paths, gaps = vstack(parts, "csr"), [], np.ones(n)
    for _ in range(min(max(PIVOTS, 2 * n_axes), n)):
        paths.append(dijkstra(graph, indices=int(gaps.argmax())))
        gaps = np.minimum(gaps, paths[-1]) if len(paths) > 1 else paths[-1]
    squares = np.square(paths)
    pivots = squares.argmin(axis=1)
    centred = squares - squares.mean(axis=0)
    among = centred[:, pivots] - centred[:, pivots].mean(axis=1, keepdims=True)
    values, vectors = np.linalg.eigh(-among / 2)
    kept = np.flatnonzero(values > 1e-9 * values[-1])[::-1][:n_axes]
    return (vectors[:, kept] / np.sqrt(values[kept])).T @ centred / -2


def classical_start(objects: Objects, problem: Problem, n_axes: int, team: Team) -> Floats:
    n = problem.pairs.n
    if isinstance(objects, FeatureRows) and objects.metric.kernel == "euclidean" and problem.known_share == 1:
        points = pca(objects.values, min(n_axes, *objects.values.shape), workers=team.size).scores.T
    elif problem.known_share < SPARSE_SHARE:
        points = _by_pivots(problem, n_axes)
    else:
        values, vectors = leading_eigenpairs(inner_products(problem, team), n, min(n_axes, n), tolerance=ROUGH)
        points = (vectors * np.sqrt(np.maximum(values, 0))).T
    start = np.zeros((n_axes, n))
    start[: len(points)] = points - points.mean(axis=1, keepdims=True)
    return start * fix_signs(start.T)[:, None]


def random_start(problem: Problem, n_axes: int, rng: np.random.Generator) -> Floats:
    return rng.standard_normal((n_axes, problem.pairs.n)) * (problem.pairs.typical / (2 * n_axes) ** 0.5)
