import numpy as np
import pytest
from scipy.optimize import isotonic_regression
from scipy.spatial.distance import pdist, squareform

import congruo as cg
from tests.kinds import KINDS
from tests.oracles import placement as oracle
from tests.scaling.support import cloud, polished, with_gaps

pytestmark = pytest.mark.kernel


@pytest.mark.parametrize("ties", ["primary", "secondary"])
@pytest.mark.parametrize("n_levels", [4, 50, 10**9])
@pytest.mark.parametrize("n", [12, 130])
@pytest.mark.parametrize("weighted", [False, True])
def test_the_reported_stress_is_that_of_the_returned_map(ties, n_levels, n, weighted):
    deltas = with_gaps(np.ceil(pdist(cloud(n, 9)) * n_levels / 4), 0.2 * weighted)
    weights = np.random.default_rng(0).random(len(deltas)) if weighted else None
    found = cg.nonmetric_mds(deltas, metric="precomputed", ties=ties, pair_weights=weights)
    expected = oracle.nonmetric_stress(deltas, found.embedding, ties, weights)
    assert found.stress.normalized == pytest.approx(expected, 1e-9, 1e-18)
    assert found.converged


@pytest.mark.parametrize("n", [40, 300])
@pytest.mark.parametrize("digits", [0, 9])
def test_another_optimiser_cannot_bring_the_map_nearer_its_disparities(n, digits):
    deltas = pdist(cloud(n, 6)).round(digits)
    points = cg.nonmetric_mds(deltas, metric="precomputed").embedding
    distances = pdist(points)
    order, disparities = np.lexsort((distances, deltas)), np.empty_like(distances)
    disparities[order] = isotonic_regression(distances[order]).x
    own = 1 - (disparities @ distances) ** 2 / (disparities @ disparities) / (distances @ distances)
    assert own < 1.001 * polished(disparities, points)


@pytest.mark.parametrize("distort", [np.sqrt, np.square, np.log1p, lambda d: 100 + d, lambda d: np.exp(6 * d)])
@pytest.mark.parametrize("n", [30, 400])
def test_any_increasing_distortion_of_a_plane_is_undone(distort, n):
    distances = pdist(cloud(n, 2))
    found = cg.nonmetric_mds(distort(distances), metric="precomputed")
    assert found.stress.stress1 < 1e-3
    assert np.corrcoef(distances, pdist(found.embedding))[0, 1] > 0.999


@pytest.mark.parametrize("distort", [lambda d: d**0.05, lambda d: np.exp(6 * d)])
def test_only_the_order_decides_the_stress_reached(distort):
    deltas = pdist(cloud(300, 8))
    plain, distorted = (cg.nonmetric_mds(d, metric="precomputed").stress.normalized for d in (deltas, distort(deltas)))
    assert distorted == pytest.approx(plain, 5e-3)


def test_the_map_has_the_scale_of_the_data():
    X = 1e3 * cloud(60)
    assert np.square(pdist(cg.nonmetric_mds(X).embedding)).sum() == pytest.approx(np.square(pdist(X)).sum())


@pytest.mark.parametrize("n", [20, 900])
def test_a_start_at_one_point_unfolds(n):
    X = cloud(n)
    found = cg.nonmetric_mds(X, init=np.zeros((n, 2)))
    assert found.stress.normalized == pytest.approx(cg.nonmetric_mds(X).stress.normalized, 0.05)


def collapsing_cases(iris):
    mistyped = iris.iloc[:, :4].to_numpy().copy()
    mistyped[0, 0] = 51
    separated = KINDS["separated"](200)
    sites = np.random.default_rng(0).poisson(np.random.default_rng(1).lognormal(1, 1, 20), (60, 20))
    sites[0] = np.eye(20)[0]
    return {
        "mistyped": (mistyped, "euclidean", np.arange(150) > 0),
        "separated": (separated.data, "euclidean", separated.groups == 0),
        "nearly empty row": (sites, "braycurtis", np.arange(60) > 0),
    }


@pytest.mark.parametrize("case", ["mistyped", "separated", "nearly empty row"])
def test_groups_are_not_shrunk_to_points(iris, case):
    X, metric, group = collapsing_cases(iris)[case]
    found, reference = cg.nonmetric_mds(X, metric=metric), cg.mds(X, metric=metric)
    assert found.degenerate
    assert "degenerate" in repr(found)
    assert pdist(found.embedding[group]).mean() > pdist(reference.embedding[group]).mean() / 3
    assert cg.trustworthiness(X, found, metric=metric) > cg.trustworthiness(X, reference, metric=metric) - 0.02
    assert found.stress.normalized == pytest.approx(cg.stress(X, found, metric=metric, ties="primary").normalized)


@pytest.mark.parametrize("n", [25, 60])
@pytest.mark.parametrize("n_far", [1, 8])
@pytest.mark.parametrize("power", [0.5, 1, 2])
def test_a_nearly_flat_group_is_not_shrunk_to_a_point_that_keeps_its_order(n, n_far, power):
    X = cloud(n, 4) * [1, 0.5, 0.1, 0.03]
    X[:n_far, 0] += 20
    deltas = pdist(X) ** power
    found, reference = (method(deltas, metric="precomputed").embedding for method in (cg.nonmetric_mds, cg.mds))
    assert pdist(found[n_far:]).mean() > pdist(reference[n_far:]).mean() / 10


@pytest.mark.parametrize("seed", range(5))
def test_skewed_planar_data_come_back_exactly(seed):
    X = np.exp(3 * cloud(60, 1, seed) + 0.4 * cloud(60, 2, 9))
    found = cg.nonmetric_mds(X)
    assert (found.converged, found.degenerate) == (True, False)
    assert pdist(found.embedding) == pytest.approx(pdist(X))


@pytest.mark.parametrize("distort", [np.sqrt, lambda d: d**0.2])
def test_tight_groups_in_the_right_order_are_not_degenerate(distort):
    rng = np.random.default_rng(0)
    points = rng.normal(size=(120, 2)) * np.geomspace(0.01, 3, 120)[:, None]
    found = cg.nonmetric_mds(distort(pdist(points)), metric="precomputed")
    assert not found.degenerate
    assert found.stress.stress1 < 1e-3


def test_ordinary_data_keep_kruskals_minimum(iris, glass):
    for X in (iris.iloc[:, :4], glass.iloc[:, :9], cloud(40, 8)):
        found = cg.nonmetric_mds(X)
        assert not found.degenerate
        assert found.stress.normalized < cg.stress(X, cg.mds(X), ties="primary").normalized


def test_a_map_on_one_spot_has_no_stress():
    with pytest.raises(ValueError, match="one spot"):
        cg.stress(cloud(20), np.ones((20, 2)), ties="primary")


def test_a_regression_that_does_not_settle_says_so(monkeypatch):
    X = cloud(150).round()
    monkeypatch.setattr("congruo.scaling.criteria.nonmetric.MOST_ROUNDS", 1)
    assert not cg.nonmetric_mds(X).converged
    with pytest.raises(ArithmeticError, match="did not settle"):
        cg.stress(X, X[:, :2] + cloud(150, 2, 1), ties="primary")


@pytest.mark.parametrize("seed", range(4))
def test_nearly_flat_data_end_no_higher_than_the_metric_map_or_a_given_one(seed):
    X = cloud(41, 12, seed) * np.r_[300, 12, np.ones(10)]
    metric = cg.mds(X)
    bar = cg.stress(X, metric, ties="primary").normalized
    assert cg.nonmetric_mds(X).stress.normalized <= bar
    assert cg.nonmetric_mds(X, init=metric).stress.normalized <= bar


@pytest.mark.parametrize("digits", [0, 9])
def test_new_objects_are_not_pulled_to_the_centre(digits):
    X = np.random.default_rng(0).normal(size=(300, 30))
    matrix = squareform(pdist(X).round(digits))
    found = cg.nonmetric_mds(matrix, metric="precomputed")
    np.fill_diagonal(matrix, np.nan)
    assert np.linalg.norm(found.transform(matrix)) == pytest.approx(np.linalg.norm(found.embedding), 0.02)
