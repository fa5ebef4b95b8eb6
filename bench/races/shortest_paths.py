"""Reading a graph: the shortest paths between all its nodes, against SciPy's."""

from functools import partial

import numpy as np
from scipy.sparse import csr_array
from scipy.sparse.csgraph import shortest_path
from scipy.spatial import KDTree

from bench.race import Race
from congruo._threads import Team
from congruo.scaling.data.graphs import read_graph


def mesh(n, with_lengths):
    """Random points in a square, each joined to its six nearest."""
    points = np.random.default_rng(0).random((n, 2))
    lengths, heads = (part[:, 1:].ravel() for part in KDTree(points).query(points, 7))
    return (csr_array((lengths if with_lengths else np.ones(6 * n), (np.repeat(np.arange(n), 6), heads)), (n, n)),)


def all_paths(graph):
    with Team() as team:
        return read_graph(graph, team)


RUNNERS = {"congruo": all_paths, "SciPy": partial(shortest_path, directed=False)}
RACES = [
    Race("shortest paths, 5,000 nodes", partial(mesh, 5000, False), RUNNERS, {"SciPy": 15}),
    Race("shortest paths, 5,000 nodes with lengths", partial(mesh, 5000, True), RUNNERS, {"SciPy": 8}),
]
