import numpy as np
import pytest
from scipy.spatial.distance import pdist, squareform
from sklearn.datasets import make_swiss_roll

import congruo as cg
from tests.kinds import clusters
from tests.oracles import placement as oracle
from tests.scaling.support import cloud, with_gaps

pytestmark = pytest.mark.kernel


@pytest.mark.parametrize("seed", range(6))
def test_a_swiss_roll_is_unrolled(seed):
    X = make_swiss_roll(1500, random_state=seed)[0]
    points = cg.curvilinear(X).embedding
    assert cg.trustworthiness(X, points, n_neighbors=10) >= 0.999
    assert cg.continuity(X, points, n_neighbors=10) >= 0.999


def test_a_sphere_is_torn_open_rather_than_squashed():
    X = np.random.default_rng(0).standard_normal((1200, 3))
    X /= np.linalg.norm(X, axis=1, keepdims=True)
    assert cg.trustworthiness(X, cg.curvilinear(X).embedding, n_neighbors=10) >= 0.99


@pytest.mark.parametrize("radius", [None, 2.0])
def test_the_stress_is_that_of_the_pairs_within_the_final_radius(radius):
    X = cloud(80)
    found = cg.curvilinear(X, radius=radius)
    tenth_neighbours = np.sort(squareform(pdist(X)))[:, 10]
    assert found.radius == pytest.approx(radius or 2 * np.median(tenth_neighbours))
    expected = oracle.stress(pdist(X), found.embedding, pdist(found.embedding) <= found.radius)[1]
    assert found.stress.normalized == pytest.approx(expected, 1e-10)


def test_missing_pairs_and_pairs_of_no_weight_do_not_bend_a_plane():
    deltas = pdist(cloud(200, 2))
    known = ~np.isnan(with_gaps(deltas, 0.4))
    for data, weights in [(np.where(known, deltas, np.nan), None), (np.where(known, deltas, 1), known)]:
        found = cg.curvilinear(data, metric="precomputed", pair_weights=weights)
        assert np.corrcoef(deltas, pdist(found.embedding))[0, 1] > 0.999


def test_new_points_land_on_their_own_turn_of_the_roll():
    X = make_swiss_roll(1700, random_state=0)[0]
    found = cg.curvilinear(X[:1500])
    assert cg.trustworthiness(X, np.r_[found.embedding, found.transform(X[1500:])], n_neighbors=10) >= 0.995


def test_twins_alone_within_the_radius_have_no_stress():
    assert cg.curvilinear([[0, 0], [0, 0], [1, 0], [0, 1]], pair_weights=np.ones(6)).stress.normalized == 0


def test_wide_clusters_do_not_fly_apart():
    X = clusters(600, np.random.default_rng(0), 300).data
    found, metric = cg.curvilinear(X), cg.mds(X)
    assert cg.trustworthiness(X, found) >= cg.trustworthiness(X, metric) - 0.01
    assert cg.continuity(X, found) >= cg.continuity(X, metric) - 0.05
    assert pdist(found.embedding).mean() < 1.2 * pdist(X).mean()
    assert found.stress.normalized > 0.05


def test_a_radius_under_the_distances_between_neighbours_is_flagged():
    X = cloud(200, 50)
    assert "flown apart" in repr(cg.curvilinear(X, radius=0.2))
    assert not cg.curvilinear(X, radius=3.0).degenerate


def test_one_epoch_has_not_converged():
    X = make_swiss_roll(400, random_state=0)[0]
    assert [cg.curvilinear(X, radius=6.0, max_iter=epochs).converged for epochs in (1, 50)] == [False, True]


@pytest.mark.parametrize("seed", range(3))
def test_a_mistyped_value_does_not_stop_the_unrolling(seed):
    X = make_swiss_roll(1000, random_state=seed)[0]
    X[0, 0] = 250
    assert cg.trustworthiness(X, cg.curvilinear(X)) > 0.99


def test_a_far_new_row_lands_far_away_even_beside_an_outlier():
    X = np.r_[cloud(100, 3), [[30, 0, 0]]]
    found = cg.curvilinear(X, radius=2.0)
    assert np.linalg.norm(found.transform([[1030, 0, 0]]) - found.embedding[-1]) == pytest.approx(1000, 1e-3)
