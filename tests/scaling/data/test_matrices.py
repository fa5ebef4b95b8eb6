import io

import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from scipy.spatial.distance import pdist, squareform

import congruo as cg
from tests.optional import pl
from tests.scaling.data.support import as_read
from tests.scaling.support import METHODS, cloud

CONDENSED = pdist(cloud(24))
SQUARE = squareform(CONDENSED)
BELOW = np.tri(24, k=-1, dtype=bool)
LABELLED = pd.DataFrame(SQUARE, *[[f"site {k}" for k in range(24)]] * 2)
NUMBERED = pd.DataFrame(SQUARE, *[range(101, 125)] * 2)

MATRICES = {
    "NaN diagonal": SQUARE + np.diag([np.nan] * 24),
    "rounded diagonal": SQUARE + np.diag([1e-7, -1e-4] * 12),
    "lower, then zeros": np.tril(SQUARE),
    "upper, then zeros": np.triu(SQUARE),
    "lower, then NaN": np.where(BELOW, SQUARE, np.nan),
    "upper by column, then NaN": np.asfortranarray(np.where(BELOW, np.nan, SQUARE)),
    "masked triangle": np.ma.array(SQUARE + 7 * BELOW, mask=BELOW),
    "columns in another order": LABELLED.iloc[:, ::-1],
    "header read as text": pd.read_csv(io.StringIO(NUMBERED.iloc[:, ::-1].to_csv()), index_col=0),
    "after a column of names": LABELLED.reset_index(),
    "after a column of numbers": NUMBERED.reset_index(),
    "polars, after a column of names": pl.from_pandas(LABELLED.iloc[:, ::-1].reset_index()),
}


@pytest.mark.parametrize("form", MATRICES)
def test_every_way_to_write_a_matrix_reads_the_same(form):
    assert as_read(MATRICES[form], "precomputed") == pytest.approx(SQUARE, rel=1e-14, abs=0)


@pytest.mark.parametrize("method", METHODS)
def test_a_nan_diagonal_is_ignored(method):
    found = method(MATRICES["NaN diagonal"], metric="precomputed")
    assert np.array_equal(found.embedding, method(CONDENSED, metric="precomputed").embedding)


@pytest.mark.parametrize("matrix", [[[1e-7, 3, 4], [3, 0, 5], [4, 5, 0]], [[0, 0, 0], [3, 0, 0], [4, 5, 0]]])
def test_a_right_triangle_keeps_its_sides(matrix):
    assert pdist(cg.mds(matrix, metric="precomputed").embedding) == pytest.approx([3, 4, 5])


def test_a_triangle_may_have_gaps_and_zeros_of_its_own():
    condensed = np.r_[0, np.nan, CONDENSED[2:]]
    for blank in (0, np.nan):
        found = as_read(np.where(BELOW, squareform(condensed), blank), "precomputed")
        assert np.array_equal(found, squareform(condensed), equal_nan=True)


def test_weights_may_be_one_triangle():
    points = cloud(24, 2)
    expected = cg.stress(cloud(24), points, pair_weights=CONDENSED).raw
    assert cg.stress(cloud(24), points, pair_weights=np.tril(SQUARE)).raw == expected


def test_a_nearly_blank_triangle_is_asymmetry():
    matrix = np.tril(SQUARE)
    matrix[20, 22] = 1
    with pytest.raises(ValueError, match=r"not symmetric.*NaN, not 0"):
        as_read(matrix, "precomputed")


@pytest.mark.parametrize("data", [*MATRICES.values(), np.c_[np.arange(24) + 1, SQUARE]], ids=[*MATRICES, "ids"])
def test_a_matrix_is_not_taken_for_features(data):
    with pytest.raises(ValueError, match="looks like dissimilarities"):
        cg.mds(data)


@pytest.mark.parametrize(
    "data", [cloud(6, 6), cloud(6, 7), np.eye(5), np.tri(5), [[0, 0], [1, 0]], [[0, 0, 0], [1, 0, 0]], SQUARE[:, :-1]]
)
def test_features_of_a_similar_shape_are_features(data):
    assert as_read(data, None) == pytest.approx(squareform(pdist(data)))


@pytest.mark.parametrize("form", ["csr", "csc", "coo", "lil", "dok"])
@pytest.mark.parametrize("container", [sparse.coo_array, sparse.coo_matrix])
def test_the_stored_entries_of_a_sparse_matrix_are_the_known_pairs(form, container):
    """One pair is stored above the diagonal, one below, and one on both sides."""
    matrix = container(([3, 4, 5, 5], ([0, 2, 1, 3], [1, 0, 3, 1])), shape=(4, 4)).asformat(form)
    expected = squareform([3, 4, np.nan, np.nan, 5, np.nan])
    assert np.array_equal(as_read(matrix, "precomputed"), expected, equal_nan=True)


def test_a_stored_zero_is_a_known_pair():
    matrix = sparse.csr_array(([0.0, 2.0], ([0, 1], [1, 2])), shape=(3, 3))
    assert np.array_equal(as_read(matrix, "precomputed"), squareform([0, np.nan, 2]), equal_nan=True)


@pytest.mark.parametrize(
    ("matrix", "message"),
    [
        (sparse.csr_array([[0, 1], [2, 0]]), r"\[0, 1\] is 1.0 but \[1, 0\] is 2.0"),
        (sparse.csr_array([[0, 0], [-2, 0]]), r"data\[0, 1\] is -2"),
        (sparse.csr_array([[1, 0.5], [0.5, 1]]), "similarities"),
        (sparse.csr_array((3, 2)), "square"),
        (sparse.eye_array(4, k=1), "adjacency matrix.*metric='shortest_path'"),
        (sparse.coo_array((10**6, 10**6)), "past the limit"),
    ],
)
def test_bad_sparse_dissimilarities_are_refused(matrix, message):
    with pytest.raises(ValueError, match=message):
        as_read(matrix, "precomputed")


def test_correlations_are_not_taken_for_features():
    with pytest.raises(ValueError, match="looks like"):
        cg.mds(np.corrcoef(np.random.default_rng(0).normal(size=(8, 30))))
