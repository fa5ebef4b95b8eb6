"""Torgerson's matrix, the doubly centred -delta**2 / 2, and its leading eigenpairs. An object counts `masses` times."""

from collections.abc import Callable
from functools import partial

import numpy as np

from congruo._kernels.pair_passes import multiply_squares
from congruo._kernels.sources import Source
from congruo._linalg.eigen import LARGEST_SERIAL, QUIET_BASIS, SPARE_VECTORS, eigenpairs_of, leading_eigenpairs
from congruo._threads import Team
from congruo._types import Array, Floats
from congruo.scaling.data.bands import over_bands
from congruo.scaling.problem import Problem, centred
from congruo.scaling.transform.gower import FLAT, gower_projection

FEW_OBJECTS = 256  # Lanczos would spend its time in Python
MOST_STORED = 2048  # objects; LAPACK keeps Ctrl-C waiting for a second
OBJECTS_PER_VECTOR = 70  # with fewer, it is quicker to solve the stored matrix

Product = Callable[[Floats], Floats]


def times_squares(source: Source, weights: Source | None, filler: float, rows: Floats, team: Team) -> Floats:
    """rows @ delta**2, with `filler` for the unknown."""

    def band_product(first: int, last: int) -> Floats:
        product = np.zeros_like(rows)
        multiply_squares(source, weights, filler, first, last, rows, product)
        return product

    return sum(over_bands(band_product, source.n_cols, team, source.cost + len(rows) / 4), np.zeros_like(rows))


def inner_products(problem: Problem, team: Team, masses: Floats, times: Product | None = None) -> Product:
    """Multiplication by the matrix, which is never stored. `times` may offer a quicker `times_squares`."""
    roots, shares = np.sqrt(masses), masses / masses.sum()
    filler = 0.0 if problem.known_share == 1 else problem.pairs.typical or 1.0
    times = times or partial(times_squares, problem.pairs.source, problem.weight_source, filler, team=team)

    def multiply(vectors: Floats) -> Floats:
        rows = np.multiply(vectors.T, roots, order="C")
        rows -= rows.sum(axis=1, keepdims=True) * shares
        product = times(rows)
        return (((product * shares).sum(axis=1, keepdims=True) - product) * (roots / 2)).T

    return multiply


def _from_squares(matrix: Floats, masses: Floats) -> Floats:
    """In place."""
    shares, roots = masses / masses.sum(), np.sqrt(masses)
    means = np.einsum("ij,j->i", matrix, shares)
    matrix -= means
    matrix -= (means - (means * shares).sum())[:, None]
    matrix *= roots / -2
    matrix *= roots[:, None]
    return matrix


def stored_inner_products(source: Source, masses: Floats) -> Floats:
    """From the upper triangle alone, like every other pass, since the lower one may differ by rounding."""
    numbers = np.arange(len(masses))
    upper = np.square(source.rows(numbers)) * (numbers[:, None] < numbers)
    return _from_squares(upper + upper.T, masses)


def through_pivots(pivots: Array, rows: Floats, n_axes: int) -> Floats:
    """Classical scaling of the pivots, and Gower's formula for the rest. It is exact for flat data."""
    squares = np.square(rows, out=rows)
    values, vectors = eigenpairs_of(_from_squares(squares[:, pivots], np.ones(len(pivots))), min(n_axes, len(pivots)))
    kept = values > FLAT * values[0]
    points = centred((vectors[:, kept] * np.sqrt(values[kept])).T)
    if not kept.any():
        return np.empty((0, rows.shape[1]))
    return gower_projection(points, np.ones(len(pivots))).lever @ squares


def _sketch(problem: Problem, count: int) -> Floats:
    """Roughly the leading axes, from a few rows."""
    if problem.known_share < 1:
        return np.empty((0, problem.pairs.n))
    pivots = np.arange(0, problem.pairs.n, problem.pairs.n // QUIET_BASIS + 1)
    points = through_pivots(pivots, problem.pairs.source.rows(pivots) / (problem.pairs.typical or 1), count)
    return centred(points)


def leading_axes(
    problem: Problem, masses: Floats, count: int, rough: bool, team: Team, times: Product | None = None
) -> tuple[Floats, Floats]:
    """The eigenvalues, descending, and their vectors as columns."""
    n, count = problem.pairs.n, min(count, problem.pairs.n)
    per_vector = OBJECTS_PER_VECTOR / (1 if n <= LARGEST_SERIAL else 3)
    few = n <= min(max(FEW_OBJECTS, per_vector * (count + SPARE_VECTORS)), MOST_STORED)
    if few and not rough and problem.known_share == 1:
        return eigenpairs_of(stored_inner_products(problem.pairs.source, masses), count)
    multiply, guess = inner_products(problem, team, masses, times), partial(_sketch, problem)
    return leading_eigenpairs(multiply, n, count, rough=rough, guess=guess)
