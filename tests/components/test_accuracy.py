"""`pca` on tables that defeat a plain covariance matrix, and on each route that it takes."""

import tracemalloc
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from congruo import pca
from congruo.components import axes
from tests.kinds import KINDS, standardised
from tests.oracles.pca import exact_pca, svd_pca

pytestmark = pytest.mark.kernel


def correlated(height, width, seed=0):
    rng = np.random.default_rng(seed)
    factors = rng.normal(size=(height, 12)) * 0.7 ** np.arange(12)
    return factors @ rng.normal(size=(12, width)) + 0.1 * rng.normal(size=(height, width))


def with_spectrum(height, width, deviations):
    rng = np.random.default_rng(1)
    left, right = rng.normal(size=(height, len(deviations))), rng.normal(size=(width, len(deviations)))
    return (np.linalg.qr(left - left.mean(axis=0))[0] * deviations) @ np.linalg.qr(right)[0].T * np.sqrt(height)


def assert_agrees(result, expected, tolerance=1e-9):
    """Each component is judged against its own size, however small."""
    deviations = np.sqrt(expected.eigenvalues)
    assert_allclose(result.eigenvalues, expected.eigenvalues, rtol=tolerance)
    assert_allclose(result.axes, expected.axes, atol=tolerance)
    assert_allclose(result.scores / deviations, expected.scores / deviations, atol=10 * tolerance)
    if hasattr(expected, "correlations"):
        assert_allclose(result.correlations, expected.correlations, atol=tolerance)


@pytest.mark.parametrize("scale", [False, True])
@pytest.mark.parametrize(
    "shape", [(7, 3), (33, 8), (393, 9), (785, 31), (9, 40), (600, 256), (600, 257), (200, 900), (700, 600), (600, 700)]
)
def test_every_shape_matches_the_svd(shape, scale):
    X = correlated(*shape) + 1e6
    result, expected = pca(X, 3, scale=scale), svd_pca(X, 3, scale)
    assert_agrees(result, expected)
    assert result.reconstruction_error == pytest.approx(expected.reconstruction_error, rel=1e-9)
    assert_allclose(result.correlations, np.corrcoef(X.T, result.scores.T)[:-3, -3:], atol=1e-9)


@pytest.mark.parametrize("kind", [name for name, kind in KINDS.items() if kind(30).metric != "precomputed"])
@pytest.mark.parametrize(("count", "scale"), [(2, False), (3, True), (None, False), (None, True)])
def test_every_kind_of_data_matches_the_svd(kind, count, scale):
    """Tied eigenvalues leave the axes free, so these are judged by their equation."""
    X = KINDS[kind](250).data
    table = standardised(X) if scale else X - X.mean(axis=0)
    spectrum, result = np.linalg.svd(table, compute_uv=False) ** 2 / len(X), pca(X, count, scale=scale)
    count, rounding = len(result.eigenvalues), 1e-12 * spectrum[0]
    assert_allclose(result.eigenvalues, spectrum[:count], rtol=1e-9, atol=1e-12 * rounding)
    assert_allclose(result.axes.T @ result.axes, np.eye(count), atol=1e-10)
    assert_allclose(result.scores, table @ result.axes, atol=1e-10 * spectrum[0] ** 0.5)
    assert_allclose(table.T @ result.scores / len(X), result.axes * result.eigenvalues, atol=100 * rounding)
    assert_allclose(result.correlations, standardised(X).T @ standardised(result.scores) / len(X), atol=1e-9)
    assert result.reconstruction_error == pytest.approx(spectrum[count:].sum(), abs=rounding)


@pytest.mark.parametrize("shape", [(511, 257), (513, 263), (640, 264), (641, 265), (700, 561)])
def test_threads_that_share_the_covariance_matrix_change_no_bit(shape):
    X = (correlated(*shape) + 1000).astype(np.float32)
    one, *others = (pca(X, 12, workers=workers) for workers in (1, 2, 7))
    assert_agrees(one, svd_pca(X, 12))
    for other in others:
        assert_array_equal(other.scores, one.scores)


@pytest.mark.parametrize("shape", [(700, 600), (600, 700)])
@pytest.mark.parametrize("limit", [None, "LARGEST_DIRECT", "LARGEST_CROSS_PRODUCT"])
def test_a_flat_spectrum_is_exact_by_every_route(shape, limit, monkeypatch):
    if limit:
        monkeypatch.setattr(axes, limit, 0)
    X = np.random.default_rng(2).normal(size=shape)
    assert_agrees(pca(X, 2), svd_pca(X, 2))


@pytest.mark.parametrize("unit", [1e-150, 1e150])
@pytest.mark.parametrize("shape", [(3000, 5), (6, 20)])
def test_extreme_units_scale_the_result(shape, unit):
    X = correlated(*shape)
    result, plain = pca(X * unit, 3), pca(X, 3)
    assert_allclose(result.eigenvalues, plain.eigenvalues * unit**2, rtol=1e-12)
    assert_allclose(result.cos2, plain.cos2, atol=1e-11)
    assert_allclose(result.contributions, plain.contributions, atol=1e-11)
    assert_allclose(pca(X * unit**1.8, 3, scale=True).scores, pca(X, 3, scale=True).scores, atol=1e-11)


@pytest.mark.parametrize("shape", [(40, 6), (6, 8)])
@pytest.mark.parametrize("span", [2, 8, 40, 150])
@pytest.mark.parametrize("count", [1, 3, 5])
def test_columns_of_very_different_units_keep_their_digits(shape, span, count):
    X = correlated(*shape) * np.random.default_rng(span).permutation(np.logspace(-span, span, shape[1]))
    result, expected = pca(X, count), exact_pca(X, count, digits=60 + 4 * span)
    assert_agrees(result, expected)
    if count < shape[0] - 1:
        assert_allclose(result.reconstruction_error, expected.reconstruction_error, rtol=1e-8)


@pytest.mark.parametrize("shape", [(50, 6), (7, 9)])
def test_nearly_collinear_columns_are_as_exact_as_in_an_svd(shape):
    X = with_spectrum(*shape, [1, 1e-2, 1e-4, 1e-6, 1e-8])
    assert_agrees(pca(X, 5), exact_pca(X, 5), 1e-6)


@pytest.mark.parametrize("shape", [(60, 40), (41, 40), (40, 40), (40, 60), (300, 300)])
def test_the_small_end_of_a_whole_spectrum_keeps_its_digits(shape):
    count = min(shape[0] - 1, shape[1])
    X = with_spectrum(*shape, [*np.logspace(0, -2.9, count - 3), 5e-4, 1e-4, 3e-6])
    result = pca(X, count)
    assert_agrees(result, svd_pca(X, count))
    assert_allclose(result.correlations, np.corrcoef(X.T, result.scores.T)[:-count, -count:], atol=1e-9)


@pytest.mark.parametrize("shape", [(700, 600), (600, 700), (300, 200)])
@pytest.mark.parametrize("unit", [1e3, 1e6, 1e14])
def test_one_dominant_column_does_not_drown_a_large_table(shape, unit):
    X = correlated(*shape)
    lead = X[:, 0] - X[:, 0].mean()
    X[:, 0] *= unit
    result = pca(X, 3)
    # As the unit grows, the other components become those of what the column does not predict.
    rest = svd_pca(X[:, 1:] - np.outer(lead, lead @ X[:, 1:]) / (lead @ lead), 2)
    assert_allclose(result.eigenvalues[1:], rest.eigenvalues, rtol=max(1e-9, 1e4 / unit**2))
    assert_allclose(result.correlations, np.corrcoef(X.T, result.scores.T)[:-3, -3:], atol=1e-7)


@pytest.mark.parametrize("shape", [(50, 6), (6, 50), (700, 650), (300, 400)])
@pytest.mark.parametrize("deviations", [[3, 1], [1, 1e-5]])
def test_components_past_the_rank_are_exactly_zero(shape, deviations):
    result = pca(with_spectrum(*shape, deviations), 4)
    assert_allclose(result.eigenvalues, np.square([*deviations, 0, 0]), rtol=1e-9)
    assert_allclose(result.axes.T @ result.axes, np.eye(4), atol=1e-12)
    assert not result.scores[:, 2:].any()
    assert not result.correlations[:, 2:].any()
    assert result.reconstruction_error == 0


def test_repeated_eigenvalues_are_all_found():
    assert_allclose(pca(with_spectrum(700, 650, [2, 2, 2, 1, 1, 0.5]), 4).eigenvalues, [4, 4, 4, 1])


def test_a_tight_cluster_of_leading_eigenvalues_is_resolved():
    deviations = 1 - (np.arange(500) / 500) ** 3
    assert_allclose(pca(with_spectrum(600, 500, deviations), 5).eigenvalues, deviations[:5] ** 2, rtol=1e-12)


@pytest.mark.parametrize("shape", [(20_000, 5), (3000, 200), (1500, 530)])
def test_float32_is_analysed_in_float64(shape):
    X = (correlated(*shape) + 1000).astype(np.float32)
    assert_agrees(pca(X, 5), svd_pca(X, 5), 1e-11)


def test_an_outlier_among_the_sampled_rows_costs_no_digit():
    X = correlated(50_000, 3) + 1e9
    X[0] += 1e4
    result = pca(X, 2)
    assert_agrees(result, svd_pca(X, 2), 1e-8)
    assert_allclose(result.scores.mean(axis=0), 0, atol=1e-12)


@pytest.mark.parametrize("shape", [(300_000, 9), (8000, 300), (5000, 600), (40, 60_000)])
def test_results_do_not_depend_on_the_workers(shape):
    X = correlated(*shape)
    one, *others = (pca(X, 2, workers=workers) for workers in (1, 2, 7))
    for other in others:
        assert_array_equal(other.scores, one.scores)
        assert_array_equal(other.correlations, one.correlations)


def test_calls_from_eight_threads_agree():
    X = correlated(120_000, 10)
    with ThreadPoolExecutor(8) as pool:
        for scores in pool.map(lambda _: pca(X, 2).scores, range(8)):
            assert_array_equal(scores, pca(X, 2).scores)


@pytest.mark.resources
@pytest.mark.parametrize(("shape", "dtype"), [((400_000, 40), "f8"), ((400_000, 40), "i1"), ((60_000, 300), "f4")])
def test_a_tall_table_is_not_copied(shape, dtype):
    X = np.random.default_rng(0).integers(0, 100, shape, np.int8).astype(dtype)
    tracemalloc.start()
    pca(X, 2, scale=True, workers=2)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 0.3 * 8 * X.size


def test_a_component_too_small_for_float64_is_zero():
    X = np.zeros((5, 9))
    X[0, 2], X[1, 4], X[1, 6], X[2, 7] = 1e87, 1e-96, 1e-210, 1e-272
    assert_allclose(pca(X).eigenvalues, [1.6e173, 1.5e-193, 0, 0, 0], 1e-12)
