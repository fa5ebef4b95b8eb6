"""`pca` of sparse rows, against the SVD of the dense table."""

import tracemalloc

import numpy as np
import pytest
from hypothesis import given
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse

from congruo import pca
from congruo._kernels.sparse_rows import SparseRows
from tests.components.test_accuracy import assert_agrees
from tests.components.test_pca import TABLES
from tests.oracles.pca import exact_pca, svd_pca
from tests.support import assert_stops_on_ctrl_c

AIDS = ("scores", "axes", "eigenvalues", "explained_ratio", "correlations", "cos2", "contributions", "mean", "scale")


def counts(height, width, level=0.08):
    """Five classes of rows, with an empty row, and a first column that is mostly stored."""
    rng = np.random.default_rng(0)
    rates = level * rng.lognormal(size=(5, width))
    rates[:, 0] = 3
    table = rng.poisson(rates[rng.integers(5, size=height)])
    table[1] = 0
    table[3, table.sum(axis=0) == 0] = 1
    return table


def assert_same(result, expected, tolerance=1e-9):
    for name in (*AIDS, "reconstruction_error"):
        assert_allclose(getattr(result, name), getattr(expected, name), atol=tolerance, err_msg=name)


@pytest.mark.kernel
@pytest.mark.parametrize("scale", [False, True])
@pytest.mark.parametrize(
    ("shape", "count"), [((300, 17), 17), ((20, 90), 9), ((900, 530), 2), ((900, 530), 11), ((530, 900), 11)]
)
def test_sparse_rows_give_the_dense_result(shape, count, scale):
    X = counts(*shape)
    result = pca(sparse.csr_array(X), count, scale=scale)
    assert_agrees(result, svd_pca(X, count, scale))
    assert_same(result, pca(X, count, scale=scale))


@pytest.mark.parametrize("kind", ["array", "matrix"])
@pytest.mark.parametrize("layout", ["csr", "csc", "coo", "lil", "dok", "bsr", "dia"])
@pytest.mark.parametrize("dtype", ["?", "u1", "i8", "f4", "g"])
def test_every_format_and_dtype_is_read(kind, layout, dtype):
    X = counts(40, 12, level=0.3).astype(dtype)
    assert_same(pca(getattr(sparse, f"{layout}_{kind}")(X), 3, scale=True), pca(X, 3, scale=True))


def test_duplicates_add_up_and_the_matrix_is_left_as_it_was():
    arrays = np.array([1.0, 2, 0, 4, 5, 6]), np.array([2, 0, 1, 2, 1, 1]), np.array([0, 4, 4, 6])
    X = sparse.csr_array(tuple(array.copy() for array in arrays), (3, 3))
    assert_same(pca(X, 2), pca([[2, 0, 5], [0, 0, 0], [0, 11, 0]], 2))
    for held, array in zip((X.data, X.indices, X.indptr), arrays, strict=True):
        assert_array_equal(held, array)


@pytest.mark.parametrize("shape", [(700, 450), (450, 700)])
def test_columns_far_from_zero_lose_no_digit(shape):
    X = counts(*shape).astype(float)
    X[:, 0] += 1e12
    X[:, 5] = np.where(X[:, 5] > 0, 0.3, 0.1 + 0.2)
    result, expected = pca(sparse.csc_array(X), 3, scale=True), svd_pca(np.delete(X, 5, axis=1), 3, True)
    assert_allclose(result.eigenvalues, expected.eigenvalues, rtol=1e-12)
    assert_allclose(result.scores, expected.scores, atol=1e-8)


@pytest.mark.parametrize("shape", [(40, 6), (6, 8)])
def test_columns_of_very_different_units_keep_their_digits(shape):
    X = counts(*shape, level=0.5) * np.logspace(-20, 20, shape[1])
    assert_agrees(pca(sparse.csr_array(X), 4), exact_pca(X, 4, digits=150))


@pytest.mark.parametrize("shape", [(700, 450), (450, 700)])
def test_one_dominant_column_does_not_drown_the_rest(shape):
    X = counts(*shape) * np.r_[1, 1e6, np.ones(shape[1] - 2)]
    assert_agrees(pca(sparse.csr_array(X), 3), svd_pca(X, 3), 1e-8)


def test_a_balanced_design_has_all_its_equal_eigenvalues():
    X = sparse.kron(np.ones((2, 1)), sparse.diags_array(np.r_[np.full(14, 3.0), np.linspace(2, 1, 686)]))
    assert_allclose(pca(X, 20).eigenvalues, svd_pca(X.toarray(), 20).eigenvalues)


@pytest.mark.parametrize("shape", [(700, 450), (450, 700)])
def test_components_past_the_rank_are_exactly_zero(shape):
    X = counts(4, shape[1])[np.arange(shape[0]) % 4]
    assert_allclose(pca(sparse.csr_array(X), 5).eigenvalues, [*svd_pca(X, 3).eigenvalues, 0, 0])
    assert not pca(sparse.csr_array(shape), 2).scores.any()


@pytest.mark.kernel
@given(TABLES)
def test_any_table_has_the_dense_spectrum(X):
    X = np.where(X < 1, 0, X)
    for scale in (False, True):
        result, dense = pca(sparse.csr_array(X), scale=scale), pca(X, scale=scale)
        assert_allclose(result.eigenvalues, dense.eigenvalues, atol=1e-12 * dense.eigenvalues[0])
        assert_allclose(
            result.scores, dense.transform(X) @ dense.axes.T @ result.axes, atol=1e-8 * dense.eigenvalues[0] ** 0.5
        )


def test_either_fit_transforms_either_kind_of_rows():
    X = counts(200, 30)
    X[:150, 4] = 0
    expected = pca(X[:150], 30, scale=True)
    for fitted in (expected, pca(sparse.coo_array(X[:150]), 30, scale=True)):
        for rows in (X[150:], X[1:2], X[160:161]):
            for new in (rows, sparse.csc_matrix(rows)):
                assert_allclose(fitted.transform(new), (rows - fitted.mean) / fitted.scale @ fitted.axes, atol=1e-11)
    with pytest.raises(ValueError, match="29 columns, but 30"):
        expected.transform(sparse.csr_array(X[:, 1:]))
    with pytest.raises(ValueError, match="first in row 1 and column 4"):
        expected.transform(sparse.coo_array(([np.inf], ([1], [4])), (3, 30)))


@pytest.mark.parametrize(
    ("X", "error", "message"),
    [
        (sparse.csr_array([[0, 1], [0, 0], [2, np.nan]]), ValueError, "first in row 2 and column 1"),
        (sparse.csr_array([[np.inf, 1], [0, 0]]), ValueError, "first in row 0 and column 0"),
        (sparse.csr_array([[0, 1j], [1, 0]]), TypeError, "real numbers"),
        (sparse.csr_array((0, 3)), ValueError, "at least one row"),
        (sparse.coo_array(np.ones(3)), ValueError, "of shape"),
        (sparse.coo_array((3, 2**31)), ValueError, "past the limit"),
        (sparse.csc_array(([1.0], [7], [0, 1, 1]), (2, 2)), ValueError, "ind"),
        (sparse.coo_array((10**6, 10**6)), ValueError, "GiB"),
    ],
)
def test_bad_input_is_named(X, error, message):
    with pytest.raises(error, match=message):
        pca(X)


def scattered(height, width, per_row):
    rng = np.random.default_rng(0)
    columns = rng.integers(width, size=height * per_row, dtype=np.int32)
    starts = np.arange(0, len(columns) + 1, per_row, dtype=np.int32)
    return sparse.csr_array((100 * rng.random(len(columns)) / (1 + columns), columns, starts), (height, width))


@pytest.mark.parametrize("shape", [(20_000, 600, 60), (600, 20_000, 2000)])
def test_results_do_not_depend_on_the_workers(shape):
    X = scattered(*shape)
    one, other = (pca(X, 2, workers=workers) for workers in (1, 3))
    assert_array_equal(one.scores, other.scores)
    assert_allclose(one.scores, X @ one.axes - one.mean @ one.axes, atol=1e-10)
    assert_allclose(X.T @ one.scores / shape[0], one.axes * one.eigenvalues, atol=1e-10)


@pytest.mark.resources
@pytest.mark.parametrize("shape", [(50_000, 5000, 10), (5000, 50_000, 100)])
def test_memory_follows_the_stored_entries(shape):
    X = scattered(*shape)
    tracemalloc.start()
    pca(X, 2)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 120 * X.nnz  # the dense table would take 4,000 bytes for each


@pytest.mark.resources
def test_ctrl_c_stops_long_work_within_a_second():
    X = scattered(100_000, 20_000, 20)
    assert_stops_on_ctrl_c(lambda: pca(X, 200, scale=True))


def test_the_kernel_refuses_arrays_that_do_not_fit():
    starts, columns, values = np.array([0, 1, 2]), np.array([0, 2], np.int32), np.ones(2)
    for arguments in [(starts, columns, values, 2), (starts, -columns, values, 3), (starts + 1, columns, values, 3)]:
        with pytest.raises(ValueError, match=r"outside|start at 0"):
            SparseRows(*arguments)
    with pytest.raises(ValueError, match="vectors do not fit"):
        SparseRows(starts, columns, values, 3).multiply(0, 2, np.ones(2), np.ones((3, 8)), np.ones((2, 8)), False)
