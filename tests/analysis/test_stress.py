import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.spatial.distance import pdist, squareform
from scipy.stats import ortho_group

import congruo as cg
from tests.oracles import placement as oracle
from tests.scaling.support import cloud, seeds, sizes, with_gaps

pytestmark = pytest.mark.kernel
TIES = ["primary", "secondary"]


@given(seeds, sizes, st.integers(1, 5), st.booleans(), st.booleans(), st.booleans())
def test_stress_is_the_weighted_sum_over_the_known_pairs(seed, n, n_axes, sammon, weighted, gaps):
    rng = np.random.default_rng(seed)
    deltas, points = with_gaps(pdist(cloud(n, 3, seed).round()), 0.3 * gaps, seed), cloud(n, n_axes, seed + 1)
    weights = rng.integers(0, 4, len(deltas)) * rng.random() if weighted else None
    weighting = "sammon" if sammon else "uniform"
    found = cg.stress(deltas, points, metric="precomputed", weighting=weighting, pair_weights=weights)
    raw, normalized, per_point = oracle.stress(deltas, points, weights, sammon)
    assert (found.raw, found.normalized, found.stress1) == pytest.approx((raw, normalized, normalized**0.5), 1e-12)
    assert found.per_point == pytest.approx(per_point, 1e-12)


@pytest.mark.parametrize("n", [1023, 1025, 1057, 2050])
@pytest.mark.parametrize("width", [3, 17, 600])
def test_every_pair_is_read_once_across_tiles_and_bands(n, width):
    X, points = cloud(n, width), cloud(n, 2, 1)
    assert cg.stress(X, points).raw == pytest.approx(((pdist(X) - pdist(points)) ** 2).sum(), 1e-12)


@given(seeds, sizes, st.integers(1, 4), st.sampled_from(TIES), st.sampled_from([1, 2, 5, 40, 10**9]), st.booleans())
def test_nonmetric_stress_is_that_of_the_isotonic_regression(seed, n, n_axes, ties, n_levels, weighted):
    rng, X = np.random.default_rng(seed), cloud(n, 4, seed)
    deltas = with_gaps(np.floor(pdist(X) * n_levels / 4), 0.2 * weighted, seed)
    points = (X[:, :n_axes] + rng.choice([0, 0.3, 30]) * cloud(n, n_axes, seed + 1)).round(rng.choice([0, 9]))
    weights = rng.integers(0, 4, len(deltas)) * 10.0 ** rng.integers(-2, 3, len(deltas)) if weighted else None
    found = cg.stress(deltas, points, metric="precomputed", ties=ties, pair_weights=weights)
    assert found.normalized == pytest.approx(oracle.nonmetric_stress(deltas, points, ties, weights), 1e-9, 1e-20)


@pytest.mark.parametrize("ties", TIES)
@pytest.mark.parametrize("n_levels", [3, 300, 50_000, 10**9])
def test_nonmetric_stress_pools_across_the_parts_of_threads(ties, n_levels):
    X = cloud(560)
    deltas = np.floor(pdist(X) * n_levels / 4)
    found = cg.stress(deltas, X[:, :2], metric="precomputed", ties=ties).normalized
    assert found == pytest.approx(oracle.nonmetric_stress(deltas.tolist(), X[:, :2].tolist(), ties), 1e-10)


@given(seeds, sizes, st.integers(-150, 150), st.sampled_from([{}, {"weighting": "sammon"}, {"ties": "primary"}]))
def test_units_rotation_translation_and_row_order_change_nothing(seed, n, power, options):
    X, points, order = cloud(n, 4, seed), cloud(n, 2, seed + 1), np.random.default_rng(seed).permutation(n)
    moved = (X @ ortho_group.rvs(4, random_state=seed) + 3, points @ ortho_group.rvs(2, random_state=seed) - 7)
    found = cg.stress(*(10.0**power * table[order] for table in moved), **options).normalized
    assert found == pytest.approx(cg.stress(X, points, **options).normalized, 1e-9, 1e-20)


def test_a_callable_weighting_sees_both_distances_in_the_users_units():
    X, points = 1e30 * cloud(400), 1e30 * cloud(400, 2, 1)
    deltas, distances = pdist(X), pdist(points)
    weights = np.exp(-distances / 1e30) / deltas
    found = cg.stress(X, points, weighting=lambda delta, d: np.exp(-d / 1e30) / delta)
    assert found.raw == pytest.approx((weights * (deltas - distances) ** 2).sum(), 1e-12)
    assert found.normalized == pytest.approx(found.raw / (weights * deltas**2).sum(), 1e-12)


@pytest.mark.parametrize(
    "metric",
    [
        *("euclidean", "sqeuclidean", "cityblock", "chebyshev", "cosine", "correlation", "seuclidean", "mahalanobis"),
        *("minkowski", "braycurtis", "canberra", "hamming", "jensenshannon"),
        lambda a, b: abs(a - b).sum() ** 0.5,
    ],
)
def test_metrics_are_scipys(metric):
    X, points = np.abs(cloud(70, 9)).round(1) + 0.1, cloud(70, 2)
    expected = oracle.stress(pdist(X, metric), points)[0]
    assert cg.stress(X, points, metric=metric).raw == pytest.approx(expected, 1e-11)


def test_two_empty_rows_are_alike_under_jaccard():
    assert cg.stress([[0, 0], [0, 0], [1, 0]], [[0], [0], [1]], metric="jaccard").raw == 0


def test_distances_far_from_the_origin_keep_their_digits():
    X = cloud(50, 40)
    assert cg.stress(X + 1e8, X).normalized < 1e-15


def test_the_stress_of_a_map_of_nothing_is_zero():
    assert cg.stress(np.zeros((4, 3)), np.ones((4, 2))).normalized == 0
    assert cg.stress(squareform(np.zeros(6)), np.ones((4, 2)), metric="precomputed", ties="primary").normalized == 0


def test_the_printed_stress_names_its_figures():
    text = repr(cg.stress(cloud(9), cloud(9, 2), weighting="sammon"))
    assert all(words in text for words in ("sammon", "all pairs", "normalized stress", "stress1", "raw stress"))


@pytest.mark.parametrize("metric", ["cosine", "cityblock"])
def test_a_result_is_judged_by_the_metric_that_it_was_fitted_with(metric):
    X = cloud(40)
    found = cg.mds(X, metric=metric)
    assert cg.stress(X, found).normalized == pytest.approx(found.stress.normalized)
    assert cg.continuity(X, found) == cg.continuity(X, found.embedding, metric=metric)
    with pytest.raises(ValueError, match="looks like dissimilarities"):
        cg.stress(squareform(pdist(X, metric)), found)
