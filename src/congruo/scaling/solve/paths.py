"""First maps laid out from the shortest paths through a graph of pairs."""

from collections.abc import Callable
from typing import Any

import numpy as np

from congruo._kernels.neighbors import keep_nearest
from congruo._threads import SERIAL, blocks
from congruo._types import Array, Floats
from congruo.scaling.data.bands import over_bands
from congruo.scaling.problem import Problem, centred
from congruo.scaling.torgerson import through_pivots

PIVOTS = 20
MOST_EDGES = 64
NEIGHBOURS = 7


def _known(problem: Problem, rows: Array) -> tuple[Floats, Array]:
    values = problem.pairs.source.rows(rows)
    return values, (values == values) & (problem.weight_source is None or problem.weight_source.rows(rows) > 0)


def gaps_have_a_pattern(problem: Problem) -> bool:
    """Whether objects lack the same partners, as when only short distances are known. A mean cannot fill such gaps."""
    if problem.known_share > 0.9:
        return False
    n = problem.pairs.n
    known = _known(problem, np.arange(0, n, n // 16 + 1))[1]
    deviations = centred(known)
    products = np.einsum("in,jn->ij", deviations, deviations) ** 2
    return bool(products.sum() - products.trace() > 3 / n * np.sqrt(products.diagonal()).sum() ** 2)


def _lay_out(graph: Any, n_axes: int, count: int) -> Floats:
    """From the paths to every object from pivots that lie far from each other."""
    from scipy.sparse.csgraph import dijkstra

    graph, pivots, paths = graph.maximum(graph.T), [0], []
    for _ in range(min(count + 2 * n_axes, graph.shape[0])):
        paths.append(dijkstra(graph, indices=pivots[-1]))
        pivots.append(int(np.min(paths, axis=0).argmax()))
    lengths = np.array(paths)
    found = through_pivots(np.array(pivots[:-1]), np.minimum(lengths, lengths[lengths < np.inf].max()), n_axes)
    return np.r_[centred(found), np.zeros((n_axes - len(found), graph.shape[0]))]


def along_known_pairs(problem: Problem, n_axes: int) -> Floats:
    from scipy.sparse import csr_array, vstack

    n, parts = problem.pairs.n, []
    for block in blocks(n, 2**21 / n):
        values, known = _known(problem, np.arange(block.start, block.stop))
        lengths = np.where(known, np.maximum(values, 1e-9 * problem.pairs.typical), 0)  # 0 is no edge
        if n > MOST_EDGES:  # the shortest edges, and a regular sample of the rest, keep the paths and their cost down
            bars = np.partition(np.where(known, lengths, np.inf), MOST_EDGES // 2)[:, MOST_EDGES // 2, None]
            lengths[(lengths > bars) & (known.cumsum(axis=1) % (1 + known.sum(axis=1, keepdims=True) // 32) > 0)] = 0
        parts.append(csr_array(lengths))
    return _lay_out(vstack(parts, "csr"), n_axes, PIVOTS)


def along_neighbours(problem: Problem, n_axes: int, on_band: Callable[[int], object]) -> Floats:
    """A curved sheet comes out flat, as in Isomap."""
    from scipy.sparse import csr_array

    n, criterion = problem.pairs.n, problem.terms()
    lengths, names = np.full((n, NEIGHBOURS), np.inf), np.zeros((n, NEIGHBOURS), np.intp)
    for _ in over_bands(
        lambda i, j: keep_nearest(criterion, i, j, lengths, names), n, SERIAL, 8 * criterion.targets.cost
    ):
        on_band(0)
    found = lengths < np.inf
    ends = found.nonzero()[0].astype(np.int32), names[found].astype(np.int32)
    return _lay_out(
        csr_array((np.maximum(lengths[found], 1e-9 * problem.pairs.typical), ends), (n, n)), n_axes, PIVOTS // 2
    )
