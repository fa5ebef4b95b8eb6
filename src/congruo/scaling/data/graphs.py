"""The lengths of the shortest paths through a graph, as dissimilarities."""

import math
from typing import Any

import numpy as np

from congruo._frames import Names, is_sparse
from congruo._kernels.paths import BREADTH_FIRST_BATCH, DIJKSTRA_BATCH, Graph
from congruo._kernels.sources import Matrix
from congruo._memory import require_memory
from congruo._threads import Team, blocks
from congruo._types import Array, Floats
from congruo.scaling.data.matrices import allocate_pairs, read_labelled, stored_entries
from congruo.scaling.data.pairs import Pairs

BYTES_PER_EDGE = 100
BLOCK_STEPS = 2**20  # sources times nodes and edges, in one piece of work
SAME_LENGTH = 1e-5  # of the longest edge


def _zeros_are_lengths(n: int, tails: Array, heads: Array, lengths: Floats) -> bool:
    """Whether stored zeros can be edges between copies of one node, as among the nearest neighbours of equal rows.

    They cannot if the other edges count steps, or if two copies would lie at different lengths from a node.
    """
    from scipy.sparse import coo_array
    from scipy.sparse.csgraph import connected_components

    zero = lengths == 0
    if (lengths[~zero] == 1).all():
        return False
    copies = coo_array((np.ones(zero.sum()), (tails[zero], heads[zero])), (n, n))
    places = connected_components(copies, directed=False)[1].astype(np.intp)
    ends = np.sort([places[tails], places[heads]], axis=0)
    _, firsts, alike = np.unique(ends[0] * n + ends[1], return_index=True, return_inverse=True)
    return bool(np.abs(lengths - lengths[firsts][alike]).max() <= SAME_LENGTH * lengths.max())


def _read_edges(data: Any) -> tuple[int, Array, Array, Floats, Names]:
    """The number of nodes, and each edge's ends and length. NaN and infinity are no edge, nor is 0 unless stored."""
    if is_sparse(data):
        n, names, (tails, heads, lengths) = data.shape[0], Names(), stored_entries(data)
    else:
        values, names = read_labelled(data, "data")
        if values.ndim != 2 or not values.shape[0] == values.shape[1] > 0:
            raise ValueError(
                f"under metric='shortest_path' data is a square adjacency matrix, but its shape is {values.shape}"
            )
        n, (tails, heads) = len(values), np.nonzero((values != 0) & (values < np.inf))
        lengths = values[tails, heads]
    edges = (tails != heads) & (lengths < np.inf)
    tails, heads, lengths = tails[edges], heads[edges], lengths[edges].astype(np.float64)
    if (lengths < 0).any():
        k = int(np.argmax(lengths < 0))
        raise ValueError(
            f"the edge from {names.row(tails[k])} to {names.row(heads[k])} has the negative length {lengths[k]:g}; "
            "under metric='shortest_path' the entries of data are lengths"
        )
    if not math.isfinite(n * float(lengths.max(initial=0))):
        raise ValueError("the edges are too long to add up in float64; divide data by a constant")
    if not lengths.all() and not _zeros_are_lengths(n, tails, heads, lengths):
        k = int(lengths.argmin())
        raise ValueError(
            f"data stores {np.count_nonzero(lengths == 0):,} zeros, the first from {tails[k]} to {heads[k]}, which "
            "would be edges of length 0; if they mean no edge, call data.eliminate_zeros(); if they are edges, give "
            "them a small positive length"
        )
    return n, tails, heads, lengths, names


def _undirected(n: int, tails: Array, heads: Array, lengths: Floats) -> Graph:
    """Each edge in both directions, by the shorter of the two lengths where both are given."""
    require_memory(BYTES_PER_EDGE * len(lengths), f"sorting {len(lengths):,} edges", "take a part of the graph")
    keys = np.concatenate([tails * n + heads, heads * n + tails])
    order = np.argsort(keys)
    keys = keys[order]
    firsts = np.flatnonzero(np.diff(keys, prepend=-1))
    shortest = np.minimum.reduceat(np.tile(lengths, 2)[order], firsts)
    starts = np.searchsorted(keys[firsts], n * np.arange(n + 1))
    return Graph(starts, (keys[firsts] % n).astype(np.int32), shortest)


def read_graph(data: Any, team: Team) -> tuple[Pairs, Names]:
    """Pairs that no path joins are missing."""
    n, tails, heads, lengths, names = _read_edges(data)
    counts_hops = bool((lengths == 1).all())  # which float32 holds exactly
    paths = allocate_pairs(n, np.float32 if counts_hops else np.float64, "the shortest paths between all pairs")
    graph = _undirected(n, tails, heads, lengths)
    equal_lengths = bool((lengths == lengths[:1]).all())
    search, size = (graph.breadth_first, BREADTH_FIRST_BATCH) if equal_lengths else (graph.dijkstra, DIJKSTRA_BATCH)
    order = graph.batches(size)

    def fill(firsts: range) -> None:
        for first in firsts:
            search(np.sort(order[first : first + size]), paths)

    firsts = range(0, n, size)
    parts = blocks(len(firsts), BLOCK_STEPS / (size * (n + len(lengths))))
    list(team.stream(fill, [firsts[part] for part in parts]))
    return Pairs.of(Matrix(paths, n), 0, team), names
