import numpy as np
import pytest
from scipy.spatial.distance import pdist
from sklearn.datasets import load_digits, load_sample_image

import congruo as cg
from congruo.scaling.transform.landmarks import choose_landmarks
from tests.kinds import KINDS
from tests.scaling.support import cloud

pytestmark = pytest.mark.kernel
WITH_LANDMARKS = [cg.mds, cg.sammon, cg.classical_mds]


def test_remote_objects_are_certain_and_the_masses_are_unbiased():
    remoteness = np.r_[np.random.default_rng(0).exponential(size=497), 1e3, 2e3, 3e3]
    totals = np.zeros(500)
    for seed in range(2000):
        numbers, masses = choose_landmarks(remoteness, 100, np.random.default_rng(seed))
        assert (numbers[-3:].tolist(), masses[-3:].tolist()) == ([497, 498, 499], [1, 1, 1])
        totals[numbers] += masses
    assert totals / 2000 == pytest.approx(1, abs=0.3)
    assert totals.mean() / 2000 == pytest.approx(1, abs=0.005)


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


@pytest.mark.parametrize("weighting", ["uniform", "sammon"])
def test_wide_noise_is_not_drawn_as_clusters(weighting):
    X = np.random.default_rng(0).normal(size=(8000, 100))
    found = cg.mds(X, weighting=weighting, landmarks=1000)
    measured = cg.stress(X, found, weighting=weighting).normalized
    assert measured < 1.02 * {"uniform": 0.163, "sammon": 0.165}[weighting]
    assert found.stress.normalized == pytest.approx(measured, 0.03)
    assert "estimated" in repr(found)


@pytest.mark.parametrize("options", [{}, {"weighting": "sammon"}, {"weighting": lambda delta, d: 1 / (1 + delta)}])
@pytest.mark.parametrize("metric", ["euclidean", "canberra"])
def test_the_stress_of_a_few_hundred_objects_is_exact(options, metric):
    X = cloud(300)
    found = cg.mds(X, metric=metric, landmarks=30, **options)
    measured = cg.stress(X, found, metric=metric, **options)
    assert found.stress.per_point == pytest.approx(measured.per_point, 1e-9)
    assert found.stress.normalized == pytest.approx(measured.normalized, 1e-9)


@pytest.mark.parametrize("ties", ["primary", "secondary"])
def test_a_non_metric_map_through_landmarks_is_near_the_exact_one(ties):
    X = KINDS["counts"](1200).data
    found = cg.nonmetric_mds(X, metric="braycurtis", ties=ties, landmarks=500)
    measured = cg.stress(X, found, metric="braycurtis", ties=ties).normalized
    assert measured < 1.04 * cg.nonmetric_mds(X, metric="braycurtis", ties=ties).stress.normalized
    assert found.stress.normalized == pytest.approx(measured, 0.03)


@pytest.mark.parametrize("method", WITH_LANDMARKS)
def test_a_landmark_is_transformed_to_its_own_place(method):
    X = cloud(300)
    found = method(X, metric="cityblock", landmarks=30)
    assert found.transform(X[found.landmarks]) == pytest.approx(found.embedding[found.landmarks], abs=1e-9)


@pytest.mark.parametrize("metric", ["euclidean", "cityblock"])
def test_classical_eigenvalues_are_those_of_the_returned_map(metric):
    X = np.random.default_rng(0).normal(size=(3000, 100))
    found = cg.classical_mds(X, metric=metric, landmarks=400)
    assert found.embedding.T @ found.embedding == pytest.approx(np.diag(found.eigenvalues), rel=1e-9, abs=1e-6)
    assert (found.eigenvalues <= cg.classical_mds(X, metric=metric).eigenvalues * (1 + 1e-9)).all()
    assert found.explained_ratio == pytest.approx(found.eigenvalues * 3000 / np.square(pdist(X, metric)).sum(), 0.01)
    assert found.transform(X) == pytest.approx(found.embedding, abs=1e-9)


@pytest.mark.parametrize("method", WITH_LANDMARKS)
def test_as_many_landmarks_as_objects_is_the_exact_fit(method):
    found = method(cloud(30), landmarks=30)
    assert found.landmarks is None
    assert np.array_equal(found.embedding, method(cloud(30)).embedding)


@pytest.mark.parametrize("method", WITH_LANDMARKS)
@pytest.mark.parametrize("n_distinct", [1, 2, 5])
def test_a_few_distinct_rows_are_placed_exactly(method, n_distinct):
    X = np.tile(cloud(n_distinct, 2), (40, 1))
    assert pdist(method(X, landmarks=20).embedding) == pytest.approx(pdist(X), abs=1e-7)


@pytest.mark.parametrize("method", [cg.mds, cg.sammon])
def test_identical_rows_land_together(method):
    points = method(np.tile(cloud(700, 9), (2, 1)), landmarks=100).embedding
    assert np.array_equal(points[:700], points[700:])


def test_the_non_metric_estimate_holds_where_the_landmarks_are_overfitted():
    X = np.random.default_rng(0).normal(size=(1500, 30))
    found = cg.nonmetric_mds(X, landmarks=200)
    assert found.stress.normalized == pytest.approx(cg.stress(X, found, ties="primary").normalized, 0.03)


@pytest.mark.parametrize("seed", [0, 3])
def test_the_map_turns_to_the_best_plane_of_all_the_objects(seed):
    X = KINDS["noise_3"](10_000, 7).data
    assert cg.stress(X, cg.mds(X, landmarks=1000, rng=seed)).normalized < 1.01 * cg.mds(X).stress.normalized


def test_there_are_as_many_landmarks_as_were_asked_for():
    assert len(cg.mds(load_digits().data, landmarks=1000).landmarks) == 1000


@pytest.mark.parametrize("seed", range(4))
def test_nearly_equal_objects_do_not_wreck_sammons_stress(iris, seed):
    X = cloud(600, 12)
    for data, metric in [(np.r_[X, X[:50].astype(np.float32)], "euclidean"), (iris.iloc[:, :4], "correlation")]:
        placed = cg.sammon(data, metric=metric, landmarks=100, rng=seed)
        measured = cg.stress(data, placed, weighting="sammon").normalized
        assert measured < 1.1 * cg.sammon(data, metric=metric).stress.normalized


@pytest.mark.parametrize("metric", ["gower", "minkowski"])
def test_identical_rows_land_together_where_0_does_not_show_them(metric):
    params = {"p": 3} if metric == "minkowski" else None
    points = cg.sammon(np.tile(cloud(400, 9), (2, 1)), metric=metric, metric_params=params, landmarks=100).embedding
    assert np.array_equal(points[:400], points[400:])


def test_elastic_stress_is_refused():
    with pytest.raises(ValueError, match="closest pairs"):
        cg.mds(cloud(100), weighting="elastic", landmarks=10)


def test_long_chains_of_nearly_equal_objects_are_not_shrunk():
    """A cosine dissimilarity is the square of an angle, so short ones add up to much less than a long one."""
    pixels = load_sample_image("flower.jpg").reshape(-1, 3)[::100]
    options = {"data": pixels[pixels.any(axis=1)], "metric": "cosine"}
    found = cg.stress(embedding=cg.sammon(landmarks=1000, rng=0, **options), weighting="sammon", **options)
    assert found.normalized < 1.02 * cg.sammon(rng=0, **options).stress.normalized


def test_the_estimate_holds_for_a_class_that_fills_a_run_of_rows():
    rng = np.random.default_rng(0)
    rows = rng.normal(size=(4000, 3))
    rows[:300, 0], rows[-300:, 1], rows[2000:2300, 2] = 30, 30, 30
    for seed in range(4):
        placed = cg.mds(rows, landmarks=200, rng=seed)
        assert placed.stress.normalized == pytest.approx(cg.stress(rows, placed).normalized, rel=0.02)


@pytest.mark.parametrize("weighting", ["uniform", "sammon"])
def test_a_nearly_exact_map_in_five_dimensions_keeps_its_low_stress(weighting):
    X = np.random.default_rng(0).normal(size=(2000, 8)) * [3, 2, 1.5, 1, 1, 0.3, 0.2, 0.2]
    found = cg.stress(X, cg.mds(X, 5, weighting=weighting, landmarks=1000), weighting=weighting).normalized
    assert found < 1.01 * cg.mds(X, 5, weighting=weighting).stress.normalized
