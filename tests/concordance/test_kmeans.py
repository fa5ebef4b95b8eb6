import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from sklearn import datasets
from sklearn.cluster import KMeans

import congruo as cg
from congruo._kernels.kmeans import kmeans
from congruo._kernels.sampling import seeds_from
from tests.oracles.latent import inertia

pytestmark = pytest.mark.kernel


def cluster(X, k, seed=0, n_init=1, init="k-means++", scale=False):
    points = np.ascontiguousarray(X.T, float)[None]
    return kmeans(points, k, seeds_from(seed, 0, 1), n_init, init == "k-means++", scale, bytes(1))[0]


DATA = {
    "iris": lambda: (datasets.load_iris().data, 3),
    "wine": lambda: (datasets.load_wine().data, 5),
    "digits": lambda: (datasets.load_digits().data[:500], 10),
    "blobs": lambda: (datasets.make_blobs(700, 3, centers=12, random_state=0)[0], 12),
}


@pytest.mark.parametrize("init", ["k-means++", "random"])
@pytest.mark.parametrize(("n_init", "n_runs"), [(1, 60), (10, 12)])
@pytest.mark.parametrize("name", DATA)
def test_inertia_is_as_low_as_that_of_scikit_learn(name, n_init, n_runs, init):
    X, k = DATA[name]()
    ours = [inertia(X, cluster(X, k, seed, n_init, init)) for seed in range(n_runs)]
    theirs = [KMeans(k, init=init, n_init=n_init, random_state=seed).fit(X).inertia_ for seed in range(n_runs)]
    standard_error = np.sqrt((np.var(ours) + np.var(theirs)) / n_runs)
    assert np.mean(ours) <= np.mean(theirs) * (1 + 1e-9) + 3 * standard_error


@pytest.mark.parametrize("n", [3, 15, 16, 17, 63, 64, 65, 127, 128, 129, 257])
@pytest.mark.parametrize("p", [1, 2, 7])
def test_each_point_ends_nearest_to_the_mean_of_its_class(n, p):
    X = np.random.default_rng([n, p]).normal(size=(n, p))
    labels = cluster(X, 3)
    means = np.array([X[labels == c].mean(axis=0) for c in range(3)])
    assert np.array_equal(((X[:, None] - means) ** 2).sum(axis=2).argmin(axis=1), labels)


@given(
    arrays(float, st.tuples(st.integers(1, 140), st.integers(1, 3)), elements=st.integers(-3, 3)),
    st.integers(1, 9),
    st.sampled_from(["k-means++", "random"]),
    st.booleans(),
)
def test_no_class_stays_empty_while_distinct_points_remain(X, k, init, scale):
    labels = cluster(X, k, init=init, scale=scale)
    assert 0 <= labels.min() <= labels.max() < k
    assert len(np.unique(labels)) == min(k, len(np.unique(X, axis=0)))


@pytest.mark.parametrize(("factor", "shift"), [(1e-150, 0), (1e150, 0), (1, 1e10)])
def test_units_and_origin_change_no_label(factor, shift):
    X = datasets.make_blobs(300, 3, centers=4, cluster_std=3, random_state=1)[0]
    assert np.array_equal(cluster(X * factor + shift, 4), cluster(X, 4))


def test_scaling_is_clustering_the_standardised_columns():
    X = datasets.load_wine().data
    padded = np.column_stack([X, np.full(len(X), 0.1)])
    assert np.array_equal(cluster(padded, 3, scale=True), cluster((X - X.mean(axis=0)) / X.std(axis=0), 3))


def test_classes_too_fine_for_float32_are_found():
    classes = np.arange(400) % 4
    X = np.array([0, 1, 1e10, 1e10 + 1])[classes, None] + np.random.default_rng(0).normal(0, 0.01, (400, 1))
    assert cg.adjusted_rand(classes, cluster(X, 4, n_init=3)) == 1
