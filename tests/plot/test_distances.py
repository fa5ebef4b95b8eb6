import tracemalloc

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.spatial.distance import pdist

import congruo as cg
from congruo import plot

X = np.random.default_rng(0).random((30, 4))


def dots(ax):
    return np.asarray(ax.collections[0].get_offsets()).T


@pytest.mark.parametrize("metric", ["euclidean", "cityblock", "canberra"])
def test_each_pair_is_a_dot_under_the_fitted_metric(metric):
    placed = cg.mds(X, metric=metric)
    expected = [pdist(X, metric), pdist(placed.embedding)]
    assert_allclose(dots(plot.shepard(X, placed)), expected)
    assert_allclose(dots(plot.shepard(X, placed.embedding, metric=metric)), expected)


def test_missing_dissimilarities_are_left_out():
    assert_allclose(dots(plot.shepard([1, np.nan, 3], [[0], [1], [5]], metric="precomputed")), [[1, 3], [1, 4]])


@pytest.mark.parametrize("unit", [1e-200, 1e200])
def test_extreme_units_are_kept(unit):
    assert_allclose(dots(plot.shepard(X * unit, X[:, :2] * unit)) / unit, [pdist(X), pdist(X[:, :2])])


def test_a_scaled_pca_is_compared_with_scaled_data():
    assert_allclose(*dots(plot.shepard(X, cg.pca(X, scale=True))))


def test_a_non_metric_map_shows_the_fit_that_its_stress_measures():
    placed = cg.nonmetric_mds(X)
    fit = plot.shepard(X, placed).lines[0].get_ydata()
    distances = pdist(placed.embedding)[pdist(X).argsort()]
    assert ((fit - distances) ** 2).sum() == pytest.approx(placed.stress.raw)


def test_many_pairs_are_binned_and_all_counted():
    points = np.random.default_rng(1).random((200, 3))
    image = plot.shepard(points, points[:, :2]).images[0]
    ranges = np.reshape(image.get_extent(), (2, 2))
    assert_array_equal(image.get_array().T, np.histogram2d(pdist(points), pdist(points[:, :2]), 120, ranges)[0])


@pytest.mark.resources
@pytest.mark.parametrize(("n", "metric"), [(2100, "precomputed"), (600_000, "euclidean")])
def test_too_many_pairs_are_sampled_in_little_memory(n, metric):
    points = np.random.default_rng(1).random((n, 2))
    data = pdist(points) if metric == "precomputed" else points
    tracemalloc.start()
    ax = plot.shepard(data, points, metric=metric)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    counts = ax.images[0].get_array()
    assert peak < 2**28
    assert np.trace(counts) > 0.999 * counts.sum() > 10**6
    assert ax.get_legend().get_title().get_text().startswith(f"{counts.sum():,} of {n * (n - 1) // 2:,} pairs")


def test_a_metric_of_scipy_is_sampled_too():
    points = np.random.default_rng(1).random((50_000, 2))
    assert plot.shepard(points, points, metric="canberra").images[0].get_array().sum() == 1_990_000


def test_a_map_of_other_objects_is_refused():
    frame = pd.DataFrame(X, index=np.arange(30) + 1)
    with pytest.raises(ValueError, match="29 rows"):
        plot.shepard(X, X[1:])
    with pytest.raises(ValueError, match="different indexes"):
        plot.shepard(frame.rename(index={1: 99}), cg.mds(frame))
    with pytest.raises(ValueError, match="no known dissimilarity"):
        plot.shepard([[1, 2]], [[0]])


def test_secondary_ties_get_one_fitted_value_each():
    ratings = np.ceil(4 * pdist(X))
    placed = cg.nonmetric_mds(ratings, metric="precomputed", ties="secondary")
    levels, fit = plot.shepard(ratings, placed).lines[0].get_data()
    assert ((np.interp(ratings, levels, fit) - pdist(placed.embedding)) ** 2).sum() == pytest.approx(placed.stress.raw)


@pytest.mark.parametrize("fit", [cg.mds, lambda frame: cg.pca(frame, 2, scale=True), lambda frame: frame[[0, 1]]])
def test_labelled_data_is_aligned_with_the_map(fit):
    frame = pd.DataFrame(X, index=np.arange(30) + 1)
    result = fit(frame)
    expected, found = (dots(plot.shepard(data, result)) for data in (frame, frame[::-1]))
    assert_allclose(found[:, found[0].argsort()], expected[:, expected[0].argsort()])


def test_a_metric_takes_its_parameters():
    ax = plot.shepard(X, X[:, :2], metric="minkowski", metric_params={"p": 3})
    assert_allclose(dots(ax)[0], pdist(X, "minkowski", p=3))
