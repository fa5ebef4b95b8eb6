import inspect
import pickle

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.sparse import csr_array
from scipy.spatial.distance import pdist, squareform
from sklearn import decomposition
from sklearn.cluster import KMeans
from sklearn.metrics import adjusted_rand_score, make_scorer
from sklearn.model_selection import GridSearchCV, KFold, cross_val_score
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.utils import estimator_checks

import congruo as cg
from congruo.estimators import MDS, PCA, ClassicalMDS, Curvilinear, NonMetricMDS, Sammon
from tests.optional import pl

FUNCTIONS = {
    ClassicalMDS: cg.classical_mds,
    MDS: cg.mds,
    Sammon: cg.sammon,
    NonMetricMDS: cg.nonmetric_mds,
    Curvilinear: cg.curvilinear,
}
ALL = [PCA, *FUNCTIONS]
FRAME_CHECKS = [
    "check_dataframe_column_names_consistency",
    "check_get_feature_names_out_error",
    "check_global_output_transform_pandas",
    "check_set_output_transform",
    "check_set_output_transform_pandas",
    "check_set_output_transform_polars",
    "check_transformer_get_feature_names_out",
    "check_transformer_get_feature_names_out_pandas",
]


@pytest.fixture
def flowers(iris):
    return iris.drop(columns="Species")


@estimator_checks.parametrize_with_checks([*(kind() for kind in ALL), PCA(0.9, scale=True, whiten=True)])
def test_scikit_learns_checks_pass(estimator, check):
    check(estimator)


def checks_that_feed_no_dissimilarities(estimator):
    negative = {"check_positive_only_tag_during_fit": "refused, but in other words than the check looks for"}
    if isinstance(estimator, ClassicalMDS):
        sparse = {f"check_estimator_sparse_{form}": "pairs are missing" for form in ("tag", "array", "matrix")}
        return {**negative, **sparse, "check_estimators_nan_inf": "not square"}
    return {**negative, "check_estimators_pickle": "NaN on one side of the diagonal"}


@estimator_checks.parametrize_with_checks(
    [ClassicalMDS(metric="precomputed"), MDS(metric="precomputed")],
    expected_failed_checks=checks_that_feed_no_dissimilarities,
)
def test_scikit_learns_checks_pass_on_precomputed_input(estimator, check):
    check(estimator)


@pytest.mark.filterwarnings("ignore:X (has|does not have valid) feature names")
@pytest.mark.parametrize("check", FRAME_CHECKS)
@pytest.mark.parametrize("kind", ALL)
def test_feature_name_and_output_checks_pass(kind, check):
    getattr(estimator_checks, check)(kind.__name__, kind())


@pytest.mark.parametrize("options", [{}, {"n_components": 2}, {"n_components": 0.95, "whiten": True}])
def test_pca_equals_scikit_learns(glass, options):
    X = glass.iloc[:, 1:9]
    ours, theirs = PCA(**options), decomposition.PCA(**options, svd_solver="full")
    assert_allclose(ours.fit_transform(X), theirs.fit_transform(X), atol=1e-10)
    for name in vars(theirs):
        if name.endswith("_") and name != "feature_names_in_":
            assert_allclose(getattr(ours, name), getattr(theirs, name), atol=1e-10, err_msg=name)
    assert_allclose(ours.inverse_transform(ours.transform(X)), theirs.inverse_transform(theirs.transform(X)), atol=1e-9)


def test_a_fitted_pca_does_not_grow_with_the_rows():
    X = pd.DataFrame(np.random.default_rng(0).random((10_000, 3)), index=np.arange(10_000) ** 2)
    assert len(pickle.dumps(PCA().fit(X))) < 3000


@pytest.mark.parametrize("kind", FUNCTIONS)
def test_defaults_are_those_of_the_function(kind, flowers):
    assert_array_equal(kind().fit_transform(flowers[::3]), FUNCTIONS[kind](flowers[::3]).embedding)


def test_stress_is_the_figure_that_each_method_is_known_by(flowers):
    X = flowers[::3]
    metric, sammon, ranks = MDS().fit(X), Sammon().fit(X), NonMetricMDS().fit(X)
    assert metric.stress_ == pytest.approx(((pdist(X) - pdist(metric.embedding_)) ** 2).sum())
    assert sammon.stress_ == pytest.approx(cg.stress(X, sammon.embedding_, weighting="sammon").normalized)
    assert ranks.stress_ == pytest.approx(cg.stress(X, ranks.embedding_, ties="primary").stress1)


def test_pair_weights_reach_the_function_through_a_pipeline(flowers):
    X, weights = flowers[:20], np.random.default_rng(0).random(190)
    placed = make_pipeline(MDS()).fit_transform(X, mds__pair_weights=weights)
    assert_array_equal(placed, cg.mds(X, pair_weights=weights).embedding)


def test_random_state_may_be_a_seed_or_a_random_state(flowers):
    def start(state):
        return MDS(init="random", n_init=1, random_state=state).fit_transform(flowers[:20])

    assert_array_equal(start(np.random.RandomState(1)), start(np.random.RandomState(1)))
    assert not np.array_equal(start(1), start(2))
    assert not np.array_equal(start(None), start(None))


@pytest.mark.parametrize("precomputed", [False, True])
@pytest.mark.parametrize("kind", FUNCTIONS)
def test_grid_search_classifies_held_out_flowers(kind, precomputed, iris, flowers):
    X = squareform(pdist(flowers)) if precomputed else flowers
    pipeline = make_pipeline(kind(metric="precomputed" if precomputed else None), KNeighborsClassifier())
    grid = {f"{kind.__name__.lower()}__n_components": [1, 2]}
    search = GridSearchCV(pipeline, grid, cv=2, error_score="raise").fit(X, iris["Species"])
    assert search.best_score_ > 0.9


@pytest.mark.parametrize("kind", ALL)
def test_frames_get_congruos_messages_and_come_back_with_names(kind, iris, flowers):
    with pytest.raises(TypeError, match="column 'Species'"):
        kind().fit(iris)
    placed = kind(2).set_output(transform="polars").fit_transform(pl.from_pandas(flowers[:20]))
    assert placed.columns == [f"{kind.__name__.lower()}{k}" for k in range(2)]


def test_a_masked_entry_is_not_taken_for_data():
    with pytest.raises(ValueError, match="row 1"):
        PCA().fit(np.ma.masked_equal([[1.0, 2], [3, -999], [0, 1]], -999))


def test_indices_serve_as_scorers(iris, flowers):
    def scores(index):
        model, folds = KMeans(3, n_init=1, random_state=0), KFold(3, shuffle=True, random_state=0)
        return cross_val_score(model, flowers, iris["Species"], scoring=make_scorer(index), cv=folds)

    assert_allclose(scores(cg.adjusted_rand), scores(adjusted_rand_score))
    assert scores(cg.max_kappa).min() > 0.6


@pytest.mark.parametrize("kind", ALL)
def test_sparse_rows_and_lazy_frames_are_read(kind, flowers):
    expected = pdist(kind(2).fit_transform(flowers))
    for X in (csr_array(flowers.to_numpy()), pl.from_pandas(flowers).lazy()):
        fitted = kind(2).fit(X)
        assert np.corrcoef(pdist(fitted.transform(X)), expected)[0, 1] > 0.99


def test_a_mixed_frame_is_fitted_and_transformed_under_gower(iris):
    fitted = MDS(metric="gower").fit(iris)
    assert_allclose(fitted.transform(iris[::10]), fitted.embedding_[::10])


def test_the_defaults_are_those_of_the_functions():
    assert Sammon().get_params()["max_iter"] == inspect.signature(cg.sammon).parameters["max_iter"].default
    with pytest.raises(TypeError, match="weighting"):
        Sammon(weighting="uniform")
