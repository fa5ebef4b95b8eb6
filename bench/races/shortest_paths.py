"""A graph's shortest paths against SciPy's, and its whole layout against s_gd2's and networkx's."""

from functools import partial

import networkx as nx
import numpy as np
import s_gd2
from scipy.sparse import csr_array, triu
from scipy.sparse.csgraph import shortest_path
from scipy.spatial import KDTree
from scipy.spatial.distance import pdist

import congruo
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


def geometric(n):
    return nx.from_scipy_sparse_array(*mesh(n, False))


def scale_free(n):
    return nx.barabasi_albert_graph(n, 2, seed=0)


def in_each_form(make, n):
    """The graph's largest part, as each library takes it: a matrix, the two ends of the edges, and networkx's own."""
    graph = make(n)
    graph = nx.convert_node_labels_to_integers(graph.subgraph(max(nx.connected_components(graph), key=len)))
    adjacency = nx.to_scipy_sparse_array(graph)
    return adjacency, np.int32(triu(adjacency).nonzero()), graph


def elastic_stress(points, adjacency, ends, graph):
    """At the scale that suits the map best, since networkx shrinks its own to the unit square."""
    ratios = pdist(points) / congruo.dissimilarities(adjacency, "shortest_path")
    return 1 - ratios.mean() ** 2 / np.mean(ratios**2)


LAYOUTS = {
    "congruo": lambda adjacency, *_: congruo.mds(adjacency, metric="shortest_path", weighting="elastic").embedding,
    "s_gd2": lambda adjacency, ends, graph: s_gd2.layout(*ends, random_seed=0),
    "networkx": lambda adjacency, ends, graph: np.array(list(nx.kamada_kawai_layout(graph).values())),
}


def layout_race(kind, make, n, peer, target):
    runners = {name: LAYOUTS[name] for name in ("congruo", peer)}
    inputs = partial(in_each_form, make, n)
    return Race(f"graph layout, {n:,} nodes, {kind}", inputs, runners, {peer: target}, elastic_stress)


RUNNERS = {"congruo": all_paths, "SciPy": partial(shortest_path, directed=False)}
RACES = [
    Race("shortest paths, 5,000 nodes", partial(mesh, 5000, False), RUNNERS, {"SciPy": 15}),
    Race("shortest paths, 5,000 nodes with lengths", partial(mesh, 5000, True), RUNNERS, {"SciPy": 8}),
    layout_race("geometric", geometric, 5000, "s_gd2", 25),
    layout_race("scale-free", scale_free, 5000, "s_gd2", 25),
    layout_race("geometric", geometric, 1000, "networkx", 100),
    layout_race("scale-free", scale_free, 1000, "networkx", 100),
]
