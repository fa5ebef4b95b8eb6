import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import sparse
from scipy.sparse.csgraph import shortest_path
from scipy.spatial import KDTree
from scipy.spatial.distance import pdist

import congruo as cg
from congruo._kernels.paths import Graph
from tests.scaling.data.support import as_read
from tests.scaling.support import seeds

pytestmark = pytest.mark.kernel


def random_graph(n, degree, length, seed=0):
    """Directed, with loops, and in several parts if the degree is low."""
    rng = np.random.default_rng(seed)
    return (rng.random((n, n)) < degree / n) * (length or rng.lognormal(0, 2, (n, n)))


def scipy_paths(graph):
    paths = shortest_path(sparse.csr_array(graph), directed=False)
    return pytest.approx(np.where(paths < np.inf, paths, np.nan), rel=1e-13, abs=0, nan_ok=True)


@given(
    seeds, st.sampled_from([1, 2, 7, 63, 64, 65, 130]), st.sampled_from([0, 0.7, 3, 40]), st.sampled_from([1, 0.3, 0])
)
def test_paths_are_scipys(seed, n, degree, length):
    graph = random_graph(n, degree, length, seed)
    paths = as_read(graph, "shortest_path")
    assert paths[::5] == pytest.approx(scipy_paths(graph).expected[::5], rel=1e-13, abs=0, nan_ok=True)
    assert np.array_equal(as_read(sparse.csc_matrix(graph), "shortest_path"), paths, equal_nan=True)


@pytest.mark.parametrize("length", [1, 0])
def test_blocks_and_threads_change_nothing(length, monkeypatch):
    graph = random_graph(300, 2, length)
    expected = as_read(graph, "shortest_path", 1)
    monkeypatch.setattr("congruo.scaling.data.graphs.BLOCK_STEPS", 1)
    assert np.array_equal(as_read(graph, "shortest_path", 3), expected, equal_nan=True)


@pytest.mark.parametrize("absent", [0, np.nan, np.inf])
def test_a_dense_matrix_marks_no_edge_in_three_ways(absent):
    graph = random_graph(20, 2, 0)
    assert as_read(np.where(graph > 0, graph, absent), "shortest_path") == scipy_paths(graph)


def test_a_stored_zero_is_an_edge_as_in_scipy():
    graph = sparse.csr_array(([0.0, 2.0], ([0, 1], [1, 2])), shape=(3, 3))
    assert as_read(graph, "shortest_path").tolist() == [[0, 0, 2], [0, 0, 2], [2, 2, 0]]


def test_the_nearest_neighbours_of_equal_rows_keep_their_edges_of_length_0():
    points = np.random.default_rng(0).random((30, 2))[np.r_[:30, 0, 0, 7]]
    lengths, heads = (part.ravel() for part in KDTree(points).query(points, 6))
    graph = sparse.csr_array((lengths, (np.repeat(np.arange(33), 6), heads)))
    assert as_read(graph, "shortest_path") == scipy_paths(graph)
    assert as_read(graph, "shortest_path")[0, 31] == 0


@pytest.mark.parametrize("length", [1, 0])
def test_zeros_left_behind_by_a_threshold_are_refused_until_they_are_dropped(length):
    graph = sparse.csr_array(random_graph(30, 6, length))
    graph.data[::3] = 0
    with pytest.raises(ValueError, match=r"edges of length 0.*eliminate_zeros"):
        as_read(graph, "shortest_path")
    graph.eliminate_zeros()
    assert as_read(graph, "shortest_path") == scipy_paths(graph)


def test_a_labelled_path_is_drawn_as_a_line():
    graph = pd.DataFrame(np.eye(4, k=1, dtype=bool), list("abcd"), list("abcd"))
    found = cg.classical_mds(graph.iloc[:, ::-1], metric="shortest_path")
    assert list(found.row_names) == list("abcd")
    assert pdist(found.embedding) == pytest.approx([1, 2, 3, 1, 2, 1])


@pytest.mark.parametrize(
    ("graph", "message"),
    [
        (pd.DataFrame([[0, 1], [-3, 0]], ["a", "b"], ["a", "b"]), "from 'b' to 'a' has the negative length -3"),
        (sparse.csr_array([[0, -np.inf], [0, 0]]), "from 0 to 1 has the negative length -inf"),
        ([[0, 1e308], [0, 0]], "too long"),
        ([[0, 1], [1, 2], [2, 3]], "square adjacency matrix"),
        (sparse.coo_array((10**9, 10**9)), "past the limit"),
    ],
)
def test_bad_graphs_are_refused_with_the_cause(graph, message):
    with pytest.raises(ValueError, match=message):
        as_read(graph, "shortest_path")


def test_a_graph_without_a_metric_is_told_of_this_one():
    with pytest.raises(ValueError, match="metric='shortest_path'"):
        cg.mds(np.eye(5, k=1) + np.eye(5, k=-1))


@pytest.mark.parametrize("graph", [np.eye(5, k=1), np.eye(5, k=1) + np.eye(5, k=-1) + np.eye(5)])
def test_a_sparse_graph_with_directions_or_loops_is_not_taken_for_features(graph):
    with pytest.raises(ValueError, match="metric='shortest_path'"):
        cg.mds(sparse.csr_array(graph))
    assert cg.dissimilarities(sparse.csr_array(graph), "euclidean") == pytest.approx(pdist(graph))


def test_the_kernel_refuses_arrays_that_do_not_fit():
    with pytest.raises(ValueError, match="heads must be nodes"):
        Graph(np.array([0, 1, 1]), np.int32([2]), np.ones(1))
    graph = Graph(np.array([0, 1, 1]), np.int32([1]), np.ones(1))
    with pytest.raises(ValueError, match="all the pairs"):
        graph.dijkstra(np.int32([0]), np.empty(0))
    with pytest.raises(ValueError, match="ascending nodes"):
        graph.breadth_first(np.int32([0, 2]), np.empty(1))
