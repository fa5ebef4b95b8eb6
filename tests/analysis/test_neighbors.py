import itertools

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import sparse
from scipy.spatial.distance import pdist, squareform
from scipy.stats import rankdata
from sklearn.manifold import trustworthiness

import congruo as cg
from tests.kinds import COMPLETE, KINDS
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


def over_all_orders(near, far, k):
    """The measure of two square matrices, with each object's ties put in every order on each side."""
    n, excess = len(near), 0
    for i in range(n):
        orders = np.array(list(itertools.permutations(set(range(n)) - {i})))
        by_near, by_far = (np.take_along_axis(orders, side[i][orders].argsort(stable=True), 1) for side in (near, far))
        chances = np.bincount(by_near[:, :k].ravel(), minlength=n) / len(orders)
        excess += chances[by_far].mean(axis=0) @ np.maximum(np.arange(1, n) - k, 0)
    return 1 - 2 * excess / (n * k * (2 * n - 3 * k - 1))


@pytest.fixture(params=["whole rows", "mirrored", "sorted"])
def route(request, monkeypatch):
    monkeypatch.setattr("congruo.analysis.rows.MIRRORED_COST", 0 if request.param == "mirrored" else np.inf)
    monkeypatch.setattr("congruo.analysis.rows.LEAST_WORK", 1)
    monkeypatch.setattr("congruo.analysis.neighbors.LEAST_WORK", 1)
    monkeypatch.setattr("congruo.analysis.neighbors.MOST_WORK", 1)
    if request.param == "sorted":
        monkeypatch.setattr("congruo.analysis.neighbors.MOST_LISTED", 0)


@pytest.mark.usefixtures("route")
@pytest.mark.parametrize("seed", range(6))
def test_ties_give_the_mean_over_all_their_orders(seed):
    X, points = 0.1 * np.random.default_rng(seed).integers(3, size=(2, 7, 2))
    in_data, on_map, k = squareform(pdist(X)).round(9), squareform(pdist(points)).round(9), 1 + seed % 3
    assert cg.trustworthiness(X, points, n_neighbors=k) == pytest.approx(over_all_orders(on_map, in_data, k))
    assert cg.continuity(X, points, n_neighbors=k) == pytest.approx(over_all_orders(in_data, on_map, k))


def by_mean_ranks(near, far, k, chosen):
    """The same mean from each object's lowest and highest rank, for sizes at which the orders are too many."""
    n, excess = len(near), 0
    owed = np.cumsum(np.maximum(np.arange(n) - k, 0))  # by the ranks up to each
    for i in chosen:
        (first, last), (low, high) = (
            [rankdata(np.delete(side[i], i), end).astype(int) for end in ("min", "max")] for side in (near, far)
        )
        excess += np.clip((k + 1 - first) / (last + 1 - first), 0, 1) @ (
            (owed[high] - owed[low - 1]) / (high + 1 - low)
        )
    return 1 - 2 * excess / (len(chosen) * k * (2 * n - 3 * k - 1))


@pytest.mark.usefixtures("route")
@pytest.mark.parametrize("kind", ["clusters_50", "sparse_bits", "five_point", "duplicates", "graph_paths"])
def test_every_route_agrees_with_ranks_on_tied_data(kind):
    sample, points = KINDS[kind](300), (3 * cloud(300, 2)).round()
    in_data, on_map = squareform(sample.dissimilarities()).round(9), squareform(pdist(points))
    for measure, sides in ((cg.trustworthiness, (on_map, in_data)), (cg.continuity, (in_data, on_map))):
        found = measure(sample.data, points, metric=sample.metric, workers=1)
        assert found == pytest.approx(by_mean_ranks(*sides, 5, range(300)), 1e-12)
        assert found == measure(sample.data, points, metric=sample.metric, workers=3)


@pytest.mark.parametrize("measure", [cg.trustworthiness, cg.continuity])
@pytest.mark.parametrize("kind", COMPLETE)
def test_a_random_map_and_a_single_spot_score_at_chance(measure, kind):
    data, metric, _ = KINDS[kind](400)
    assert measure(data, cloud(400, 2, 99), metric=metric) == pytest.approx(0.505, abs=0.04)
    assert measure(data, np.zeros((400, 2)), metric=metric) == pytest.approx(0.505, abs=0.005)


def test_a_random_map_of_nearly_empty_rows_scores_at_chance():
    rng = np.random.default_rng(0)
    X = rng.random((500, 2000)) < 0.003
    assert cg.trustworthiness(X, rng.random((500, 2)), metric="jaccard") == pytest.approx(0.505, abs=0.01)


@pytest.mark.parametrize("metric", ["cityblock", "canberra", "precomputed"])
def test_a_sample_is_ranked_against_all_the_objects(metric):
    X, chosen = cloud(300), np.random.default_rng(7).choice(300, 40, replace=False)
    condensed = pdist(X, "euclidean" if metric == "precomputed" else metric)
    data, sides = condensed if metric == "precomputed" else X, (squareform(pdist(X[:, :2])), squareform(condensed))
    options = {"metric": metric, "sample": 40, "rng": 7}
    assert cg.trustworthiness(data, X[:, :2], **options) == pytest.approx(by_mean_ranks(*sides, 5, chosen))
    assert cg.continuity(data, X[:, :2], **options) == pytest.approx(by_mean_ranks(*sides[::-1], 5, chosen))


@pytest.mark.usefixtures("route")
@pytest.mark.parametrize(
    ("metric", "params"), [("euclidean", {"w": np.arange(60.0)}), ("minkowski", {"p": 3}), ("cosine", {})]
)
@pytest.mark.parametrize("hold", [np.asarray, np.float32, sparse.csr_array])
def test_the_metrics_parameters_hold_for_dense_and_sparse_rows(hold, metric, params):
    X, points = np.float64(np.float32(np.maximum(cloud(300, 60) - 1, 0) + np.eye(60)[0])), cloud(300, 2)
    sides = squareform(pdist(points)), squareform(pdist(X, metric, **params)).round(11)
    found = cg.trustworthiness(hold(X), points, metric=metric, metric_params=params)
    assert found == pytest.approx(by_mean_ranks(*sides, 5, range(300)), 1e-9)


def test_a_sample_of_everything_and_listing_in_parts_change_nothing(monkeypatch):
    X = cloud(300, 60)
    expected = cg.trustworthiness(X, X[:, :2])
    assert cg.trustworthiness(X, X[:, :2], sample=1000) == expected
    monkeypatch.setattr("congruo.analysis.neighbors.MOST_AT_ONCE", 100)
    assert cg.trustworthiness(X, X[:, :2]) == expected


def test_a_sample_reaches_past_the_limit_on_pairs():
    X = np.random.default_rng(0).random((500_001, 2))
    with pytest.raises(ValueError, match="sample=2000"):
        cg.trustworthiness(X, X)
    assert cg.trustworthiness(X, X, sample=10) == 1


def test_missing_dissimilarities_are_refused():
    with pytest.raises(ValueError, match="lacks 1"):
        cg.continuity(np.r_[np.nan, pdist(cloud(20))[1:]], cloud(20, 2), metric="precomputed")


def test_too_many_neighbours_are_refused():
    with pytest.raises(ValueError, match="less than half"):
        cg.trustworthiness(cloud(7), cloud(7, 2), n_neighbors=5)


@pytest.mark.parametrize("metric", ["euclidean", "cosine", "braycurtis", "canberra"])
@pytest.mark.parametrize("most_stored", [0, 4096])
def test_wide_rows_score_as_their_dissimilarities_do(metric, most_stored, monkeypatch):
    monkeypatch.setattr("congruo.analysis.rows.MOST_STORED", most_stored)
    X = np.abs(cloud(400, 130))
    expected = trustworthiness(squareform(pdist(X, metric)), X[:, :2], metric="precomputed")
    assert cg.trustworthiness(X, X[:, :2], metric=metric) == pytest.approx(expected, 1e-12)
