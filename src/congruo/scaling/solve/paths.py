"""First maps laid out from the shortest paths through a graph of pairs."""

from dataclasses import replace
from typing import Any

import numpy as np

from congruo._kernels.neighbors import keep_nearest
from congruo._threads import SERIAL, blocks
from congruo._types import Array, Floats
from congruo.scaling.data.bands import over_bands
from congruo.scaling.data.graphs import read_graph
from congruo.scaling.problem import Problem, centred, principal_axes
from congruo.scaling.solve.descent import AS_GOOD_AS_0, Fit, MetricDescent, Settings
from congruo.scaling.solve.sgd import Sgd
from congruo.scaling.torgerson import through_pivots

PIVOTS = 20
MOST_EDGES = 64
NEIGHBOURS = 7
SPARSE_SHARE = 0.3
EXTRA_AXES = 3
ROUGH = 1e-3  # the tolerance of the descents that only make a start


def known_rows(problem: Problem, rows: Array) -> tuple[Floats, Array]:
    values = problem.pairs.source.rows(rows)
    return values, (values == values) & (problem.weight_source is None or problem.weight_source.rows(rows) > 0)


def _gaps_have_a_pattern(problem: Problem) -> bool:
    """Whether objects lack the same partners, as when only short distances are known. A mean cannot fill such gaps."""
    if problem.known_share > 0.9:
        return False
    n = problem.pairs.n
    known = known_rows(problem, np.arange(0, n, n // 16 + 1))[1]
    deviations = centred(known)
    products = np.einsum("in,jn->ij", deviations, deviations) ** 2
    return bool(products.sum() - products.trace() > 3 / n * np.sqrt(products.diagonal()).sum() ** 2)


def needs_paths(problem: Problem) -> bool:
    return problem.known_share < SPARSE_SHARE or _gaps_have_a_pattern(problem)


def _lay_out(graph: Any, n_axes: int) -> Floats:
    """From the paths to every object from a few random ones. Far apart ones would be the outliers."""
    from scipy.sparse.csgraph import dijkstra

    n = graph.shape[0]
    pivots = np.random.default_rng(0).choice(n, min(PIVOTS + 2 * n_axes, n), replace=False)
    lengths = dijkstra(graph, directed=False, indices=pivots)
    found = through_pivots(pivots, np.minimum(lengths, lengths[lengths < np.inf].max()), n_axes)
    return np.r_[centred(found), np.zeros((n_axes - len(found), n))]


def _graph_of(problem: Problem) -> Any:
    from scipy.sparse import csr_array, vstack

    n, parts = problem.pairs.n, []
    for block in blocks(n, 2**21 / n):
        values, known = known_rows(problem, np.arange(block.start, block.stop))
        lengths = np.where(known, np.maximum(values, 1e-9 * problem.pairs.typical), 0)  # 0 is no edge
        if n > MOST_EDGES:  # the shortest edges, and a regular sample of the rest, keep the paths and their cost down
            bars = np.partition(np.where(known, lengths, np.inf), MOST_EDGES // 2)[:, MOST_EDGES // 2, None]
            lengths[(lengths > bars) & (known.cumsum(axis=1) % (1 + known.sum(axis=1, keepdims=True) // 32) > 0)] = 0
        parts.append(csr_array(lengths))
    return vstack(parts, "csr")


def _fit_paths(graph: Any, start: Floats, settings: Settings) -> Floats:
    paths = Problem(read_graph(graph, settings.team)[0])
    sgd = Sgd(paths, paths.totals(start, settings.team), settings)
    return sgd.cool(start[None], np.ones(1), np.array([settings.seed]))[0]


def from_few_pairs(problem: Problem, settings: Settings) -> Floats:
    """The best descent from three maps of the shortest paths. Annealing on a few pairs would only fold them.

    The first is classical. The second has extra axes, along which objects with few partners slip past them, and gives
    these up one by one. The third minimises the paths' stress, which keeps a long thin sheet from folding lengthwise.
    """
    n_axes, settings = settings.n_axes, replace(settings, tol=max(settings.tol, ROUGH))
    graph = _graph_of(problem)
    widest = problem.join_twins(_lay_out(graph, n_axes + EXTRA_AXES))
    if settings.smacof or not widest.any():
        return widest[:n_axes]

    def descend(points: Floats) -> Fit:
        return MetricDescent(problem, points, settings)(points, settings)

    fits = [descend(widest[:n_axes])]
    if fits[0].value() > AS_GOOD_AS_0:
        squeezed = descend(widest)
        for _ in range(EXTRA_AXES):
            axes = principal_axes(squeezed.points, np.ones(problem.pairs.n))[1]
            squeezed = descend(np.einsum("ij,in->jn", axes[:, :0:-1], centred(squeezed.points), order="C"))
        fits += [squeezed, descend(problem.join_twins(_fit_paths(graph, widest[:n_axes], settings)))]
    return min(fits, key=Fit.value).points


def along_neighbours(problem: Problem, n_axes: int) -> Floats:
    """A curved sheet comes out flat, as in Isomap."""
    from scipy.sparse import csr_array

    n, terms = problem.pairs.n, problem.terms()
    lengths, names = np.full((n, NEIGHBOURS), np.inf), np.zeros((n, NEIGHBOURS), np.intp)
    list(over_bands(lambda i, j: keep_nearest(terms, i, j, lengths, names), n, SERIAL, 8 * terms.targets.cost))
    found = lengths < np.inf
    ends = found.nonzero()[0].astype(np.int32), names[found].astype(np.int32)
    return _lay_out(csr_array((np.maximum(lengths[found], 1e-9 * problem.pairs.typical), ends), (n, n)), n_axes)
