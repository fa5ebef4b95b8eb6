import numpy as np
import pytest
from scipy.spatial.distance import cdist, pdist
from sklearn.datasets import load_digits

import congruo as cg
from tests.oracles import placement as oracle
from tests.scaling.support import cloud

pytestmark = pytest.mark.kernel
WITH_LANDMARKS = [cg.mds, cg.sammon, cg.classical_mds]


@pytest.mark.parametrize("n", [50, 9000])
def test_landmarks_follow_the_max_min_rule(n):
    X = cloud(n, 3)
    assert cg.mds(X, landmarks=40).landmarks.tolist() == oracle.max_min_landmarks(X.tolist(), 40)


@pytest.mark.parametrize("method", WITH_LANDMARKS)
@pytest.mark.parametrize("precomputed", [False, True])
def test_a_plane_is_recovered_from_a_few_landmarks(method, precomputed):
    X = cloud(500, 2) @ cloud(2, 5, 1)
    found = method(pdist(X), metric="precomputed", landmarks=10) if precomputed else method(X, landmarks=10)
    assert cg.stress(X, found.embedding).normalized < 1e-12


@pytest.mark.parametrize("weighting", ["uniform", "sammon"])
def test_the_full_stress_is_within_a_percent_of_the_exact_fits(weighting):
    X = load_digits().data
    approximate = cg.stress(X, cg.mds(X, weighting=weighting, landmarks=1000).embedding, weighting=weighting)
    assert approximate.normalized < 1.01 * cg.mds(X, weighting=weighting).stress.normalized


def test_the_result_says_which_pairs_its_stress_covers():
    X = cloud(300)
    found = cg.mds(X, landmarks=30)
    deltas, distances = cdist(X, X[found.landmarks]), cdist(found.embedding, found.embedding[found.landmarks])
    masses = np.bincount(deltas.argmin(axis=1))
    expected = (masses * (deltas - distances) ** 2).sum() / (masses * deltas**2).sum()
    assert found.stress.normalized == pytest.approx(expected, 1e-9)
    assert "30 landmarks" in found.stress.pairs
    assert "30 landmarks" in repr(found)


@pytest.mark.parametrize("method", WITH_LANDMARKS)
def test_the_others_are_placed_by_transform(method):
    X = cloud(300)
    found = method(X, metric="cityblock", landmarks=30)
    assert found.transform(X) == pytest.approx(found.embedding, abs=1e-9)


def test_classical_eigenvalues_are_estimated_for_all_the_objects():
    X = cloud(3000, 3)
    assert cg.classical_mds(X, landmarks=400).eigenvalues == pytest.approx(cg.classical_mds(X).eigenvalues, 0.05)


@pytest.mark.parametrize("method", WITH_LANDMARKS)
def test_as_many_landmarks_as_objects_is_the_exact_fit(method):
    found = method(cloud(30), landmarks=30)
    assert found.landmarks is None
    assert np.array_equal(found.embedding, method(cloud(30)).embedding)


@pytest.mark.parametrize("method", WITH_LANDMARKS)
@pytest.mark.parametrize("n_distinct", [1, 2, 5])
def test_data_with_few_distinct_rows_get_fewer_landmarks(method, n_distinct):
    X = np.tile(cloud(n_distinct, 2), (40, 1))
    found = method(X, landmarks=20)
    assert len(found.landmarks) == n_distinct
    assert pdist(found.embedding) == pytest.approx(pdist(X), abs=1e-7)
