import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.spatial.distance import cdist, pdist, squareform

import congruo as cg
from tests.scaling.support import cloud, seeds, sizes

pytestmark = pytest.mark.kernel


def torgerson(deltas):
    squares = squareform(deltas) ** 2
    return (squares.mean(axis=0) + squares.mean(axis=1)[:, None] - squares - squares.mean()) / 2


def assert_leading_eigenpairs(found, deltas):
    matrix, count = torgerson(deltas), len(found.eigenvalues)
    spectrum = np.linalg.eigvalsh(matrix)[::-1]
    size, points = np.abs(spectrum).max(), found.embedding
    assert found.eigenvalues == pytest.approx(spectrum[:count], abs=1e-9 * size)
    assert found.explained_ratio == pytest.approx(spectrum[:count] / matrix.trace(), abs=1e-9)
    assert found.smallest_eigenvalue == pytest.approx(min(spectrum[-1], 0), abs=1e-8 * size)
    assert matrix @ points == pytest.approx(points * found.eigenvalues, abs=1e-9 * size**1.5)
    assert points.T @ points == pytest.approx(np.diag(np.maximum(spectrum[:count], 0)), abs=1e-9 * size)


@given(seeds, sizes, st.integers(1, 4), st.sampled_from(["euclidean", "cityblock", "canberra"]))
def test_the_axes_are_the_leading_eigenvectors(seed, n, count, metric):
    X = cloud(n, 6, seed)
    for data, given_as in [(X, metric), (pdist(X, metric), "precomputed")]:
        assert_leading_eigenpairs(cg.classical_mds(data, min(count, n), metric=given_as), pdist(X, metric))


@pytest.mark.parametrize(
    "deltas",
    [
        np.ones(300 * 299 // 2),
        np.random.default_rng(0).random(300 * 299 // 2),
        pdist(np.indices((7, 7, 7)).reshape(3, -1).T, "cityblock"),
        pdist(cloud(300, 1)) ** 4,
    ],
    ids=["all equal", "noise", "three equal eigenvalues", "large negative eigenvalues"],
)
@pytest.mark.parametrize("per_vector", [0, 1000], ids=["Lanczos", "stored"])
def test_repeated_and_negative_eigenvalues_are_safe(deltas, per_vector, monkeypatch):
    monkeypatch.setattr("congruo.scaling.torgerson.OBJECTS_PER_VECTOR", per_vector)
    assert_leading_eigenpairs(cg.classical_mds(deltas, 3, metric="precomputed"), deltas)


@pytest.mark.parametrize(("n", "count"), [(600, 2), (600, 30), (1100, 12), (1100, 60)])
def test_close_eigenvalues_are_told_apart(n, count):
    deltas = pdist(np.random.default_rng(0).integers(2, size=(n, 100)), "cityblock")
    assert_leading_eigenpairs(cg.classical_mds(deltas, count, metric="precomputed"), deltas)


def test_only_the_upper_triangle_is_read():
    upper = squareform(pdist(cloud(50, 2)))
    found = cg.classical_mds(upper + np.tril(upper * 1e-6 * cloud(50, 50, 1)), 3, metric="precomputed")
    assert np.array_equal(found.embedding, cg.classical_mds(upper, 3, metric="precomputed").embedding)
    assert found.eigenvalues[2] == 0


def test_a_broken_triangle_gives_a_finite_line():
    found = cg.classical_mds([[0, 1, 3], [1, 0, 1], [3, 1, 0]], metric="precomputed")
    assert found.eigenvalues == pytest.approx([4.5, 0])
    assert found.embedding == pytest.approx(np.array([[1.5, 0], [0, 0], [-1.5, 0]]))
    assert found.smallest_eigenvalue == pytest.approx(-5 / 6)


def test_small_integers_do_not_overflow_when_squared():
    found = cg.classical_mds(np.int16([300, 400, 700]), 1, metric="precomputed")
    assert found.eigenvalues == pytest.approx([246666.67], abs=0.01)


@pytest.mark.parametrize("metric", ["euclidean", "cityblock"])
def test_features_and_their_matrix_give_the_same_map_and_transform(metric):
    X, new = cloud(80), cloud(7, 5, 1)
    direct, through = cg.classical_mds(X, metric=metric), cg.classical_mds(pdist(X, metric), metric="precomputed")
    assert direct.embedding == pytest.approx(through.embedding, abs=1e-9)
    assert direct.transform(X) == pytest.approx(direct.embedding, abs=1e-9)
    assert direct.transform(new) == pytest.approx(through.transform(cdist(new, X, metric)), abs=1e-9)


def test_a_matrix_changed_before_the_smallest_eigenvalue_is_read_is_noticed():
    deltas = pdist(cloud(20), "cityblock")
    found = cg.classical_mds(deltas, metric="precomputed")
    deltas[3] += 1
    with pytest.raises(ValueError, match="have changed"):
        _ = found.smallest_eigenvalue


def test_missing_dissimilarities_point_to_mds():
    with pytest.raises(ValueError, match="use mds"):
        cg.classical_mds([1, np.nan, 1], metric="precomputed")


def test_a_negative_eigenvalue_is_printed_beside_the_shares():
    ring = [[0, 1, 2, 1], [1, 0, 1, 2], [2, 1, 0, 1], [1, 2, 1, 0]]
    assert "smallest eigenvalue is -1: no points" in repr(cg.classical_mds(ring, metric="precomputed"))
    assert "smallest" not in repr(cg.classical_mds(pdist(cloud(9)), metric="precomputed"))


@pytest.mark.parametrize("n", [12, 300])
def test_lingoes_correction_leaves_no_negative_eigenvalue(n):
    X = cloud(n)
    deltas = pdist(X, "cityblock")
    constant = -np.linalg.eigvalsh(torgerson(deltas))[0]
    found = cg.classical_mds(X, 3, metric="cityblock", correction="lingoes")
    assert found.correction == pytest.approx(constant)
    assert_leading_eigenpairs(found, np.sqrt(deltas**2 + 2 * constant))
    assert found.transform(X) == pytest.approx(found.embedding, abs=1e-8)
