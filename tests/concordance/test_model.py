import pickle

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from scipy import special, stats
from sklearn import datasets
from sklearn.mixture import GaussianMixture

from congruo import LatentClassModel, simulate_concordance
from tests.optional import pl
from tests.oracles.latent import log_joint_densities, log_likelihood

COVARIANCES = pytest.mark.parametrize("covariance", ["full", "diagonal"])
MATRICES = [[[4, 1.2, 0], [1.2, 1, -0.1], [0, -0.1, 0.25]], [[1, -0.9, 0], [-0.9, 1, 0], [0, 0, 9]]]


def parameters(model):
    return np.concatenate([model.proportions, model.means.ravel(), model.covariances.ravel()])


@pytest.mark.kernel
@pytest.mark.parametrize("covariances", [MATRICES, [[4, 1, 0.25], [1, 1, 9]]])
def test_samples_have_the_proportions_means_and_covariances_of_the_model(covariances):
    model = LatentClassModel([0.7, 0.3], [[0, 1, 2], [-5, 5, 0]], covariances)
    X, classes = model.sample(400_000, rng=0)
    assert classes.mean() == pytest.approx(0.3, abs=0.003)
    for c, covariance in enumerate(model.covariances):
        root = np.linalg.cholesky(covariance if covariance.ndim == 2 else np.diag(covariance))
        white = np.linalg.solve(root, (X[classes == c] - model.means[c]).T)
        np.testing.assert_allclose(white @ white.T / white.shape[1], np.eye(3), atol=0.015)
        assert min(stats.kstest(axis, "norm").pvalue for axis in white) > 0.001


@pytest.mark.kernel
def test_draws_are_normal_far_into_the_tails():
    values = LatentClassModel([1], [[0] * 4], [[1] * 4]).sample(10**6, rng=0)[0]
    edges = np.r_[-np.inf, np.linspace(-4.4, 4.4, 89), np.inf]
    assert stats.chisquare(np.histogram(values, edges)[0], values.size * np.diff(stats.norm.cdf(edges))).pvalue > 0.001


@pytest.mark.kernel
@pytest.mark.parametrize("degrees", [2.1, 5, 10**6])
def test_each_group_of_tails_is_a_student_distribution_of_its_own(degrees):
    model = LatentClassModel([1], [[1, 2, 3, 4]], [[4, 4, 4, 4]], {(0, 3): degrees, (1,): 3})
    white = (model.sample(100_000, rng=0)[0] - [1, 2, 3, 4]) / 2
    radii = (white[:, [0, 3]] ** 2).sum(axis=1)
    assert stats.kstest(radii, stats.f(2, degrees, scale=2 * (degrees - 2) / degrees).cdf).pvalue > 0.001
    assert stats.kstest(white[:, 1], stats.t(3, scale=3**-0.5).cdf).pvalue > 0.001
    assert stats.kstest(white[:, 2], "norm").pvalue > 0.001
    assert abs(stats.spearmanr(radii, np.abs(white[:, 1])).statistic) < 0.012
    assert "Student tails" in repr(model)


@pytest.mark.parametrize("tails", [5, [5, 5], {0: 5}, {(0.5,): 5}, {(0,): "5"}])
def test_tails_of_the_wrong_type_are_named(tails):
    with pytest.raises(TypeError, match="tails"):
        LatentClassModel([1], [[0, 0]], [[1, 1]], tails)


@pytest.mark.kernel
def test_each_group_of_members_is_drawn_on_its_own_by_the_weights_of_the_class():
    weights = np.array([[6, 3, 1], [0, 1, 1]])
    members = {(2, 0): ([[0, 10], [1, 11], [2, 12]], weights), (3,): ([[0], [1]], np.ones((2, 2)))}
    X, classes = LatentClassModel([0.5, 0.5], np.ones((2, 4)), np.ones((2, 4)), members=members).sample(10**5, rng=0)
    assert np.array_equal(X[:, 0], X[:, 2] + 10)
    shares = np.histogramdd(np.c_[classes, X[:, 2:]], (2, 3, 2))[0] / len(X)
    np.testing.assert_allclose(shares, np.dstack([weights / weights.sum(axis=1)[:, None] / 4] * 2), atol=0.004)
    assert stats.kstest(X[:, 1] - 1, "norm").pvalue > 0.001


def test_a_simulation_takes_any_columns_of_members():
    rows = [[0, 5, 0], [0, 7, 1], [9, 5, 0], [9, 7, 1]]
    members = {(0, 1, 2): (rows, [[1, 1, 0, 0], [0, 0, 1, 1]])}
    model = LatentClassModel([0.5, 0.5], np.zeros((2, 3)), np.ones((2, 3)), members=members)
    alike, unrelated = (simulate_concordance(model, 200, ([2], [other]), n_replicates=9, rng=0) for other in (1, 0))
    assert alike.samples["j_index"].min() == 1 > 0.1 > unrelated.samples["j_index"].max()


@pytest.mark.parametrize("members", [5, {0: ([[0]], [[1]])}, {(0,): np.eye(2)}, {(0,): ([["a"]], [[1]])}])
def test_members_of_the_wrong_type_are_named(members):
    with pytest.raises(TypeError, match="members"):
        LatentClassModel([1], [[0, 0]], [[1, 1]], members=members)


def test_rows_come_in_no_order_and_class_sizes_are_binomial():
    model = LatentClassModel([0.5, 0, 0.5], [[0], [1], [2]], [[0], [0], [0]])
    drawn = np.array([model.sample(300, rng=seed)[1] for seed in range(500)])
    assert set(drawn.ravel()) == {0, 2}
    assert np.mean(drawn[:, 1:] == drawn[:, :-1]) == pytest.approx(0.5, abs=0.01)
    assert (drawn == 0).sum(axis=1).var() == pytest.approx(75, rel=0.2)


@pytest.mark.kernel
@pytest.mark.parametrize("n", [0, 1, 255, 256, 257, 513, 70_000])
def test_each_row_belongs_to_its_class(n):
    model = LatentClassModel([0.2, 0.3, 0.5], [[0, 1], [2, 3], [4, 5]], np.zeros((3, 2, 2)))
    X, classes = model.sample(n, rng=n)
    assert X.shape == (n, 2)
    assert np.array_equal(X, model.means[classes])


def test_a_singular_covariance_gives_collinear_samples():
    X, _ = LatentClassModel([1], [[0, 0, 7]], [[[1, 2, 0], [2, 4, 0], [0, 0, 0]]]).sample(1000, rng=0)
    np.testing.assert_allclose(X[:, 1:], np.column_stack([2 * X[:, 0], np.full(1000, 7)]), atol=1e-6)
    assert X[:, 0].std() == pytest.approx(1, abs=0.1)


def test_a_generator_advances_and_a_seed_repeats(model):
    rng = np.random.default_rng(3)
    first, second = model.sample(5, rng=rng)[0], model.sample(5, rng=rng)[0]
    assert np.array_equal(first, pickle.loads(pickle.dumps(model)).sample(5, rng=3)[0])
    assert not np.array_equal(first, second)


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"proportions": [0.5, 0.6]}, "must sum to 1, not 1.1"),
        ({"proportions": [1.5, -0.5]}, "class 1 has -0.5"),
        ({"proportions": []}, "one number for each"),
        ({"proportions": [[0.5, 0.5]]}, "one number for each"),
        ({"means": [[0, 0]]}, "a row for each of the 2 classes"),
        ({"means": [0, 1]}, "a row for each of the 2 classes"),
        ({"means": [[0, 0], [1]]}, "differ in length"),
        ({"means": [[0, 0], [np.nan, 0]]}, "means has NaN"),
        ({"means": [[0, 0], [1e308, 0]]}, "rescale"),
        ({"covariances": [1, 1]}, r"shape \(2, 2\) for variances"),
        ({"covariances": [[1, 1], [1, -1]]}, "class 1 a negative variance for variable 1"),
        ({"covariances": [np.eye(2), [[1, 0.5], [0, 1]]]}, "class 1 is not symmetric"),
        ({"covariances": [np.eye(2), [[1, 1.1], [1.1, 1]]]}, "class 1 is not positive"),
        ({"covariances": [[[0, 1e-9], [1e-9, 1]], np.eye(2)]}, "class 0 is not positive"),
        ({"tails": {(0,): 2}}, "must be over 2"),
        ({"tails": {(0,): np.inf}}, "must be finite"),
        ({"tails": {(2,): 5}}, "at most 1, not 2"),
        ({"tails": {(0,): 5, (0, 1): 5}}, "column 0 twice"),
        ({"tails": {(0,): 5}, "covariances": [[[1, 0.5], [0.5, 1]]] * 2}, "same group"),
        ({"members": {(0,): ([[1, 2]], [[1], [1]])}}, "needs m x 1 rows"),
        ({"members": {(0,): ([[1], [2]], [[1, 1]])}}, "2 x m weights"),
        ({"members": {(0,): ([[1]], [[1], [0]])}}, "all 0 for a class"),
        ({"members": {(0,): ([[1], [2]], [[1, -1], [1, 1]])}}, "cannot be negative"),
        ({"members": {(0,): ([[np.nan]], [[1], [1]])}}, "NaN"),
        ({"members": {(0, 0): ([[1, 1]], [[1], [1]])}}, "column 0 twice"),
    ],
)
def test_bad_parameters_are_named(changes, message):
    good = {"proportions": [0.5, 0.5], "means": [[0, 0], [1, 1]], "covariances": np.ones((2, 2))}
    with pytest.raises(ValueError, match=message):
        LatentClassModel(**good | changes)


def test_the_model_keeps_its_own_copy():
    means = np.zeros((1, 1))
    model = LatentClassModel([1], means, [[1]])
    means += 1
    assert model.means[0, 0] == 0
    assert not model.means.flags.writeable


def test_a_sample_too_large_for_memory_is_refused(model):
    with pytest.raises(ValueError, match="GiB"):
        model.sample(10**13)


@pytest.mark.kernel
@COVARIANCES
@pytest.mark.parametrize(("name", "k"), [("iris", 2), ("iris", 3), ("wine", 3), ("breast_cancer", 2), ("diabetes", 1)])
def test_fit_reaches_the_likelihood_of_scikit_learn(name, k, covariance):
    X = getattr(datasets, f"load_{name}")(return_X_y=True)[0]
    peer = GaussianMixture(k, covariance_type=covariance[:4], tol=1e-6, random_state=0).fit(X)
    assert log_likelihood(LatentClassModel.fit(X, k, covariance=covariance, rng=0), X) >= peer.score(X) - 1e-4


@pytest.mark.kernel
@COVARIANCES
@pytest.mark.parametrize("n", [31, 33, 127, 128, 129, 1000])
def test_fit_is_a_fixed_point_of_em(n, covariance):
    X, _ = LatentClassModel([0.6, 0.4], [[0, 1, 2], [3, -1, 0]], MATRICES).sample(n, rng=n)
    model = LatentClassModel.fit(X, 2, covariance=covariance, rng=0)
    for c, weights in enumerate(special.softmax(log_joint_densities(model, X), axis=0)):
        expected = np.cov(X.T, aweights=weights, ddof=0)
        assert model.proportions[c] == pytest.approx(weights.mean(), abs=1e-3)
        np.testing.assert_allclose(model.means[c], np.average(X, axis=0, weights=weights), atol=5e-3)
        np.testing.assert_allclose(
            model.covariances[c], expected if covariance == "full" else expected.diagonal(), atol=1e-2
        )


def test_fit_recovers_the_model_with_the_largest_class_first():
    truth = LatentClassModel([0.7, 0.3], [[0, 1, 2], [3, -1, 0]], MATRICES)
    fitted = LatentClassModel.fit(truth.sample(100_000, rng=0)[0], 2, rng=0)
    np.testing.assert_allclose(parameters(fitted), parameters(truth), rtol=0.03, atol=0.04)


@COVARIANCES
@pytest.mark.parametrize(("factor", "shift"), [(1e-140, 0), (1e150, 0), (1, 1e8)])
def test_fit_follows_the_units(blocks, covariance, factor, shift):
    plain, moved = (
        LatentClassModel.fit(X, 3, covariance=covariance, rng=0) for X in (blocks[0], blocks[0] * factor + shift)
    )
    np.testing.assert_allclose((moved.means - shift) / factor, plain.means, atol=1e-5)
    np.testing.assert_allclose(moved.covariances / factor**2, plain.covariances, atol=1e-5)


def test_tight_distant_classes_keep_their_own_variance():
    X, _ = LatentClassModel([0.5, 0.5], [[0], [1e9]], [[1], [1]]).sample(2000, rng=0)
    np.testing.assert_allclose(LatentClassModel.fit(X, 2, rng=0).covariances, 1, atol=0.15)


@COVARIANCES
def test_a_constant_column_changes_nothing_else(blocks, covariance):
    plain, padded = (
        LatentClassModel.fit(X, 3, covariance=covariance, rng=0) for X in (blocks[0], np.insert(blocks[0], 1, 0.1, 1))
    )
    assert np.array_equal(padded.means[:, [0, 2]], plain.means)
    assert set(padded.sample(50, rng=0)[0][:, 1]) == {0.1}


def test_an_outlier_takes_one_class_and_spoils_no_other(blocks):
    fitted = LatentClassModel.fit(np.vstack([blocks[0], [1e7, -1e7]]), 4, rng=0)
    assert fitted.proportions[3] == pytest.approx(1 / 301)
    np.testing.assert_allclose(fitted.means[:3], LatentClassModel.fit(blocks[0], 3, rng=0).means, atol=0.02)


@pytest.mark.kernel
@COVARIANCES
@given(
    arrays(
        float,
        st.tuples(st.integers(1, 140), st.integers(1, 6)),
        elements=st.integers(-2, 2) | st.floats(-1e150, 1e150).filter(lambda x: abs(x) > 1e-100),
    ),
    st.integers(1, 5),
)
def test_any_table_gives_a_model_with_its_mean(covariance, X, k):
    X.flags.writeable = False
    model = LatentClassModel.fit(X, min(k, len(np.unique(X, axis=0))), covariance=covariance, rng=0)
    assert (np.abs(model.proportions @ model.means - X.mean(axis=0)) <= 1e-9 * np.abs(X).max(axis=0)).all()
    assert np.isfinite(model.sample(20, rng=0)[0]).all()


@pytest.mark.parametrize(
    "convert",
    [
        np.ndarray.tolist,
        np.asfortranarray,
        pd.DataFrame,
        pl.DataFrame,
        lambda X: X.astype(np.int16),
        lambda X: X.astype(">f4"),
        lambda X: X.repeat(2, axis=0)[::2],
    ],
)
def test_every_kind_of_table_gives_the_same_fit(blocks, convert):
    X = np.round(100 * blocks[0])
    assert np.array_equal(*(parameters(LatentClassModel.fit(data, 3, rng=0)) for data in (X, convert(X))))


def test_fit_is_the_same_for_any_number_of_workers(model):
    X = model.sample(8000, rng=0)[0]
    one, *others = (parameters(LatentClassModel.fit(X, 4, rng=0, workers=workers)) for workers in (1, 2, 7))
    assert all(np.array_equal(one, other) for other in others)


@pytest.mark.parametrize(
    ("X", "options", "error", "message"),
    [
        ([[0.0], [-0.0], [1]] * 9000, {"n_classes": 3}, ValueError, "only 2 distinct rows"),
        ([[0], [np.nan]], {}, ValueError, "NaN or infinite values in row 1"),
        ([[0], [1e200]], {}, ValueError, "rescale"),
        ([[0], [1e-200]], {}, ValueError, "rescale"),
        ([0, 1], {}, ValueError, "reshape"),
        (np.eye(2, 1001), {}, ValueError, "covariance='diagonal'"),
        (pd.DataFrame({"kind": ["a", "b"]}), {}, TypeError, "'kind'"),
        ([[0], [1]], {"n_classes": 0}, ValueError, "at least 1"),
        ([[0], [1]], {"n_classes": 2.0}, TypeError, "integer"),
        ([[0], [1]], {"covariance": "tied"}, ValueError, "'diagonal', 'full'"),
    ],
)
def test_fit_names_what_is_wrong(X, options, error, message):
    with pytest.raises(error, match=message):
        LatentClassModel.fit(X, **{"n_classes": 2} | options)
