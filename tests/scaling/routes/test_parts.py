import itertools

import numpy as np
import pytest
from scipy.sparse import block_diag, csr_array, diags_array
from scipy.sparse.csgraph import shortest_path
from scipy.spatial.distance import pdist, squareform

import congruo as cg


def path(n):
    return diags_array(np.ones(n - 1), offsets=1, shape=(n, n)) if n > 1 else csr_array((1, 1))


def ring(n):
    return path(n) + csr_array(([1.0], ([0], [n - 1])), shape=(n, n))


PARTS = [path(1), ring(30), path(12), ring(5), path(1), path(2)]


@pytest.mark.parametrize("n_axes", [1, 2, 3])
@pytest.mark.parametrize("method", [cg.mds, cg.sammon, cg.nonmetric_mds, cg.curvilinear])
def test_the_parts_of_a_graph_do_not_overlap(method, n_axes):
    points = method(block_diag(PARTS), n_axes, metric="shortest_path").embedding
    parts = np.split(points, np.cumsum([part.shape[0] for part in PARTS])[:-1])
    for one, other in itertools.combinations(parts, 2):
        assert ((one.max(axis=0) < other.min(axis=0)) | (other.max(axis=0) < one.min(axis=0))).any()


def test_the_elastic_stress_covers_the_pairs_that_a_path_joins():
    graph = block_diag(PARTS)
    found = cg.mds(graph, metric="shortest_path", weighting="elastic")
    deltas, distances = squareform(shortest_path(graph, directed=False)), pdist(found.embedding)
    assert found.stress.normalized == pytest.approx(np.mean((1 - distances / deltas)[deltas < np.inf] ** 2))
    assert pdist(found.embedding[31:43]) == pytest.approx(pdist(np.arange(12)[:, None]), 1e-3)


def test_lone_nodes_do_not_dwarf_the_largest_part():
    grid = csr_array(np.kron(path(20).toarray(), np.eye(20)) + np.kron(np.eye(20), path(20).toarray()))
    points = cg.mds(block_diag([grid, csr_array((100, 100))]), metric="shortest_path", weighting="elastic").embedding
    assert np.ptp(points[:400], axis=0).prod() > 0.4 * np.ptp(points, axis=0).prod()


def test_a_graph_without_edges_is_spread_out():
    assert pdist(cg.mds(csr_array((9, 9)), metric="shortest_path").embedding).min() > 0


def test_a_new_node_is_refused():
    with pytest.raises(ValueError, match="whole graph again"):
        cg.mds(ring(6), metric="shortest_path").transform(np.ones((1, 6)))
