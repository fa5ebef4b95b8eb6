import tracemalloc

import numpy as np
import pytest
from scipy import sparse
from scipy.spatial.distance import pdist, squareform

import congruo as cg
from congruo._kernels.sparse_features import SparseRows
from congruo._threads import SERIAL
from congruo.scaling.data.metrics import FORMULAS, UNWEIGHTED_FORMULAS
from congruo.scaling.data.reading import read_objects

pytestmark = pytest.mark.kernel
COMPILED = sorted((FORMULAS | UNWEIGHTED_FORMULAS).keys() - {"gower", "mahalanobis"})


def table(n, width, empty_rows=True):
    """With duplicates, a nearly equal row, and an empty column."""
    rng = np.random.default_rng(n)
    X = rng.integers(1, 4, (n, width)) * (rng.random((n, width)) < 0.06) * 0.37
    X[np.arange(n), rng.integers(width, size=n)] = 1
    X[:, 3], X[:, 0] = 0, X[:, 3] + X[:, 0]
    X[1], X[2], X[5] = X[0], X[0], X[5] * (not empty_rows)
    X[2, X[2].argmax()] += 1e-7
    return X


@pytest.mark.parametrize(("n", "width"), [(70, 700), (1100, 30)])
@pytest.mark.parametrize("metric", COMPILED)
def test_runs_tiles_and_listed_pairs_equal_those_of_dense_rows(metric, n, width):
    X = table(n, width, metric not in ("cosine", "correlation"))
    expected = squareform(cg.dissimilarities(X, metric))
    objects, rng = read_objects(sparse.csr_array(X), metric, SERIAL), np.random.default_rng(0)
    assert sparse.issparse(objects.values)
    found = squareform(objects.condensed(SERIAL))
    assert found[0, 1] == 0
    np.testing.assert_allclose(found, expected, 1e-11, 1e-15)
    rows, cols = rng.integers(n, size=(2, 300), dtype=np.int32)
    source = objects.metric.between(objects.values, objects.values)
    np.testing.assert_allclose(source.pairs(rows, cols), expected[rows, cols], 1e-11, 1e-15)
    order = np.arange(50)[::-1]
    tiles = objects.tiles(order, 0.5, SERIAL)
    found = np.block([[tiles.tile(a, b) for b in range(2)] for a in range(2)])
    assert np.isfinite(found).all()
    np.testing.assert_allclose(found[:50, :50], 2 * expected[np.ix_(order, order)], 1e-4, 1e-12)


@pytest.mark.parametrize("form", ["csr", "csc", "coo", "lil", "dok", "bsr"])
@pytest.mark.parametrize("dtype", [bool, np.int8, np.float32])
def test_any_format_is_read_and_left_alone(form, dtype):
    X = (table(20, 30) * 9).astype(dtype)
    given = sparse.coo_matrix(X).asformat(form)
    assert cg.dissimilarities(given) == pytest.approx(pdist(X.astype(float)))
    assert np.array_equal(given.toarray(), X)


@pytest.mark.parametrize(
    ("metric", "params"),
    [
        ("canberra", {}),
        ("yule", {}),
        ("minkowski", {"p": 3}),
        ("cosine", {"w": np.arange(1, 31)}),
        ("euclidean", {"w": np.arange(30)}),
        ("braycurtis", {"w": np.arange(30)}),
        ("seuclidean", {"V": np.arange(1, 31) * 1e-80}),
        ("gower", {}),
    ],
)
def test_other_metrics_and_parameters_equal_those_of_dense_rows(metric, params):
    X = table(20, 30, empty_rows=False)
    expected = cg.dissimilarities(X, metric, metric_params=params)
    assert cg.dissimilarities(sparse.csr_array(X), metric, metric_params=params) == pytest.approx(expected)


def test_stored_zeros_are_absent_and_no_entries_are_no_distance():
    rows = sparse.csr_array(([0.0, 2.0, 5.0], [0, 1, 1], [0, 2, 3]), (2, 30))
    assert cg.dissimilarities(rows, "jaccard") == [0]
    assert rows.nnz == 3
    assert cg.dissimilarities(sparse.csr_array((3, 3))).tolist() == [0, 0, 0]


def test_memory_follows_the_stored_entries():
    rng = np.random.default_rng(0)
    rows = sparse.coo_array((rng.random(3000), (np.arange(3000) % 300, rng.integers(10**9, size=3000))), (300, 10**9))
    tracemalloc.start()
    found = cg.dissimilarities(rows, "cosine")
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert found.nbytes < peak < 4 * found.nbytes
    assert found == pytest.approx(1)


@pytest.mark.parametrize("fitted_as", [np.asarray, sparse.csr_array])
@pytest.mark.parametrize("new_as", [np.asarray, sparse.csc_matrix])
def test_new_rows_may_be_sparse_or_dense(fitted_as, new_as):
    X = table(20, 30)
    fitted = read_objects(fitted_as(X), "chisquare", SERIAL)
    source = fitted.read_new(new_as(X[:7]), "new").towards(slice(None), fitted.values, np.arange(20))
    assert source.rows(np.arange(7)) == pytest.approx(squareform(cg.dissimilarities(X, "chisquare"))[:7])


@pytest.mark.parametrize(
    ("value", "metric", "message"),
    [
        (np.nan, None, "row 1 and column 2"),
        (-1, "braycurtis", "row 1 has -1 in column 2"),
        (1, "cosine", "row 0 is all 0"),
    ],
)
def test_bad_entries_are_named(value, metric, message):
    with pytest.raises(ValueError, match=message):
        cg.dissimilarities(sparse.coo_array(([value], ([1], [2])), (3, 9)), metric)


def test_a_graph_is_not_taken_for_features():
    with pytest.raises(ValueError, match="metric='shortest_path'"):
        cg.dissimilarities(sparse.eye_array(9, k=1) + sparse.eye_array(9, k=-1))


@pytest.mark.parametrize(("starts", "columns"), [([0, 3], [0, 1]), ([0, 2, 1, 2], [0, 1]), ([0, 2], [0, 5])])
def test_the_kernel_refuses_a_broken_table(starts, columns):
    with pytest.raises(ValueError, match=r"must|outside"):
        SparseRows(np.array(starts), np.array(columns, np.int32), np.ones(2), 5, "euclidean")
