import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.spatial.distance import pdist, squareform
from sklearn.manifold import trustworthiness

import congruo as cg
from tests.oracles import placement as oracle
from tests.scaling.support import cloud, seeds, sizes

pytestmark = pytest.mark.kernel


@given(seeds, sizes, st.integers(1, 40))
def test_both_measures_follow_their_definition(seed, size, wanted):
    n = size + 1
    X, points, k = cloud(n, 4, seed), cloud(n, 2, seed + 1), min(wanted, (n - 1) // 2)
    assert cg.trustworthiness(X, points, n_neighbors=k) == pytest.approx(oracle.trustworthiness(X, points, k))
    assert cg.continuity(X, points, n_neighbors=k) == pytest.approx(oracle.trustworthiness(points, X, k))


@pytest.mark.parametrize("metric", ["euclidean", "cosine", "canberra"])
@pytest.mark.parametrize("k", [5, 100])
def test_trustworthiness_is_scikit_learns(metric, k):
    X = np.abs(cloud(1100))
    expected = pytest.approx(trustworthiness(X, X[:, :2], n_neighbors=k, metric=metric), 1e-12)
    assert cg.trustworthiness(X, X[:, :2], n_neighbors=k, metric=metric) == expected
    assert cg.trustworthiness(pdist(X, metric), X[:, :2], n_neighbors=k, metric="precomputed") == expected


@given(seeds)
def test_ties_do_not_make_the_order_of_rows_matter(seed):
    X, order = cloud(60, 4, seed).round(), np.random.default_rng(seed).permutation(60)
    assert cg.trustworthiness(X[order], X[order, :2]) == pytest.approx(cg.trustworthiness(X, X[:, :2]), 1e-12)
    assert cg.trustworthiness(X, X) == 1


def test_too_many_neighbours_are_refused():
    with pytest.raises(ValueError, match="less than half"):
        cg.trustworthiness(cloud(7), cloud(7, 2), n_neighbors=5)


@pytest.mark.parametrize("metric", ["euclidean", "cosine", "braycurtis", "canberra"])
@pytest.mark.parametrize("most_stored", [0, 4096])
def test_wide_rows_score_as_their_dissimilarities_do(metric, most_stored, monkeypatch):
    monkeypatch.setattr("congruo.analysis.neighbors.MOST_STORED", most_stored)
    X = np.abs(cloud(400, 130))
    expected = trustworthiness(squareform(pdist(X, metric)), X[:, :2], metric="precomputed")
    assert cg.trustworthiness(X, X[:, :2], metric=metric) == pytest.approx(expected, 1e-12)
