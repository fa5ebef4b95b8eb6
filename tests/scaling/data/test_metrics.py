import tracemalloc

import numpy as np
import pandas as pd
import pytest
from scipy.spatial import distance
from scipy.spatial.distance import cdist, pdist, squareform

import congruo as cg
from congruo._threads import SERIAL
from congruo.scaling.data import objects as objects_module
from congruo.scaling.data.metric_options import PARAMETERS, PRESENCE_METRICS
from congruo.scaling.data.reading import read_objects

SCIPYS = [name for name in PARAMETERS if name not in ("gower", "hellinger", "chisquare")]
ABUNDANCES = [[3, 0, 1, 8], [0, 2, 2, 0], [10, 5, 0, 1], [0, 0, 0, 0]]


def counts(n, width, seed=0):
    values = np.random.default_rng(seed).poisson(1.0, (n, width)).astype(float)
    values[:, 0] += 9
    return values


def scipys(X, metric, **params):
    return pdist(X != 0 if metric in PRESENCE_METRICS else X, metric, **params)


@pytest.mark.kernel
@pytest.mark.parametrize("width", [2, 32, 70])
@pytest.mark.parametrize("metric", SCIPYS)
def test_runs_and_listed_pairs_are_scipys(metric, width):
    X = counts(90, width)
    expected = pytest.approx(scipys(X, metric), rel=1e-10, abs=1e-14)
    assert cg.dissimilarities(X, metric) == expected
    source = read_objects(X, metric, SERIAL).pairs(SERIAL, reused=False).source
    assert source.pairs(*np.array(np.triu_indices(90, 1), np.int32)) == expected


@pytest.mark.parametrize("metric", [name for name in SCIPYS if "w" in PARAMETERS[name]])
def test_weights_are_scipys(metric):
    X, w = counts(20, 5), [2, 0.5, 0, 1, 7]
    assert cg.dissimilarities(X, metric, metric_params={"w": w}) == pytest.approx(scipys(X, metric, w=w), abs=1e-12)


@pytest.mark.parametrize(
    ("metric", "params"),
    [
        *(("minkowski", {"p": p, "w": [1, 0, 3]}) for p in (0.5, 1, 2, 3, np.inf)),
        ("seuclidean", {"V": [1, 4, 1e-3]}),
        ("mahalanobis", {"VI": [[2, 1, 0], [1, 2, 0], [0, 0, 1e12]]}),
        ("mahalanobis", {"VI": np.ones((3, 3))}),
        (lambda u, v, power: abs(u - v).sum() ** power, {"power": 0.5}),
    ],
)
def test_parameters_are_scipys(metric, params):
    X = counts(20, 3)
    assert cg.dissimilarities(X, metric, metric_params=params) == pytest.approx(pdist(X, metric, **params), abs=1e-7)


def test_labelled_parameters_go_by_the_columns_names():
    frame = pd.DataFrame(counts(20, 3), columns=list("abc"))
    shuffled = frame[list("cab")]
    for metric, params in [("seuclidean", {"V": shuffled.var()}), ("mahalanobis", {"VI": shuffled.cov()})]:
        in_order = {key: (frame.var() if key == "V" else frame.cov()).to_numpy() for key in params}
        assert cg.dissimilarities(frame, metric, metric_params=params) == pytest.approx(
            pdist(frame, metric, **in_order)
        )


@pytest.mark.parametrize(
    ("metric", "params", "message"),
    [
        ("eucledian", None, "did you mean 'euclidean'"),
        ("Bray-Curtis", None, "did you mean 'braycurtis'"),
        ("zzz", None, "choose one of braycurtis, canberra"),
        ("euclidean", {"p": 3}, "holds 'p', but the euclidean metric takes 'w'"),
        ("euclidean", [1, 2], "must be a dict"),
        ("minkowski", {"p": 0}, "must be positive"),
        ("minkowski", {"p": "3"}, "must be a number"),
        ("cityblock", {"w": [1, 2]}, "each of the 3 columns"),
        ("cityblock", {"w": [1, -2, 1]}, "not negative"),
        ("seuclidean", {"V": [1, 0, 1]}, "0 for column 1"),
        ("mahalanobis", {"VI": -np.eye(3)}, "negative eigenvalue"),
        ("precomputed", {"p": 1}, "takes no metric_params"),
    ],
)
def test_a_bad_metric_or_parameter_is_named(metric, params, message):
    with pytest.raises((ValueError, TypeError), match=message):
        cg.dissimilarities(counts(9, 3), metric, metric_params=params)


def test_hellinger_and_chisquare_are_vegans():
    """The empty row is `decostand`'s: all 0."""
    assert cg.dissimilarities(ABUNDANCES, "hellinger") == pytest.approx(
        [1.261646428, 0.8950878697, 1, 1.099741145, 1, 1]
    )
    chisquare = [2.174580893, 1.47122262, 1.344681056, 1.95007905, 1.951800146, 1.192416002]
    assert cg.dissimilarities(np.c_[ABUNDANCES, np.zeros(4)], "chisquare") == pytest.approx(chisquare)


def test_chisquare_refuses_a_column_whose_weight_would_overflow():
    with pytest.raises(ValueError, match="column 1 holds under"):
        cg.dissimilarities([[1, 0], [0, 1e-320]], "chisquare")


def test_presence_metrics_read_counts_as_presences():
    for metric in ("dice", distance.dice):
        assert cg.dissimilarities([[2, 0, 0], [1, 1, 1]], metric) == [0.5]


@pytest.mark.parametrize("metric", ["braycurtis", "jaccard", "dice"])
def test_empty_rows_are_alike_and_at_one_from_the_rest(metric):
    assert cg.dissimilarities([[0, 0], [0, 0], [3, 1]], metric).tolist() == [0, 1, 1]


@pytest.mark.parametrize("metric", ["braycurtis", "hellinger", "chisquare"])
def test_metrics_of_amounts_refuse_negatives_and_ignore_the_unit(metric):
    with pytest.raises(ValueError, match="row 'y' has -1 in column 'b'"):
        cg.dissimilarities(pd.DataFrame({"a": [1, 2], "b": [0, -1]}, ["x", "y"]), metric)
    for unit in (1e-300, 1e307):
        found = cg.dissimilarities(np.multiply(ABUNDANCES, unit), metric)
        assert found == pytest.approx(cg.dissimilarities(ABUNDANCES, metric))


@pytest.mark.parametrize("metric", ["seuclidean", "mahalanobis"])
def test_a_column_that_varies_by_rounding_is_constant(metric):
    X = [[1, 0.3], [2, 0.1 + 0.2], [3, 0.1 + 0.2], [4, 0.3]]
    assert cg.dissimilarities(X, metric) == pytest.approx(pdist([[1], [2], [3], [4]], "seuclidean"))


@pytest.mark.parametrize("function", [distance.seuclidean, distance.mahalanobis])
def test_scipys_functions_act_as_their_names(function):
    X = counts(400, 3)
    assert np.array_equal(cg.dissimilarities(X, function), cg.dissimilarities(X, function.__name__))


def test_wide_duplicates_are_at_zero_and_near_rows_keep_their_digits():
    X = np.random.default_rng(0).normal(size=(40, 400)) + 1e3
    X[1], X[2] = X[0], X[0] + 1e-9
    found = cg.dissimilarities(X)
    assert found[0] == 0
    assert found == pytest.approx(pdist(X), rel=1e-13, abs=0)


@pytest.mark.parametrize("metric", ["euclidean", "cosine", "braycurtis", "jaccard", "hamming"])
def test_float32_rows_are_not_copied_and_give_the_same_bits(metric):
    X = counts(50_000, 16).astype(np.float32, order="F")
    tracemalloc.start()
    objects = read_objects(X, metric, SERIAL)
    found = objects.against(slice(50), np.arange(50)).rows(np.arange(50))
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert 0 < peak < X.nbytes / 2
    assert np.array_equal(found, squareform(cg.dissimilarities(np.array(X[:50], float, order="C"), metric)))


@pytest.mark.parametrize("metric", ["seuclidean", "mahalanobis", "chisquare"])
def test_new_rows_are_measured_with_what_was_fitted(metric):
    X, new = counts(30, 4), 3 * counts(5, 4, seed=1)
    fitted = read_objects(X, metric, SERIAL)
    found = fitted.read_new(new, "new").towards(slice(None), fitted.values, np.arange(30)).rows(np.arange(5))
    if metric == "chisquare":
        expected = cdist(new / new.sum(1)[:, None], X / X.sum(1)[:, None], w=X.sum() / X.sum(0))
    else:
        params = {"V": X.var(0, ddof=1)} if metric == "seuclidean" else {"VI": np.linalg.inv(np.cov(X.T))}
        expected = cdist(new, X, metric, **params)
    assert found == pytest.approx(expected)


@pytest.mark.parametrize("method", [cg.mds, cg.nonmetric_mds, cg.classical_mds])
def test_the_free_memory_does_not_change_a_map(method, monkeypatch):
    X, asked = np.random.default_rng(0).random((300, 40)), []
    stored = method(X, metric="braycurtis")
    monkeypatch.setattr(objects_module, "fits_in_memory", asked.append)
    assert np.array_equal(method(X, metric="braycurtis").embedding, stored.embedding)
    assert asked


def test_dissimilarities_come_in_the_users_units_from_any_number_of_threads():
    X = counts(900, 9)
    assert np.array_equal(cg.dissimilarities(X, workers=1), cg.dissimilarities(X, workers=3))
    assert cg.dissimilarities(X[:9] * 1e200, "euclidean") / 1e200 == pytest.approx(pdist(X[:9]))
    assert cg.dissimilarities([[0, 3, 4], [3, 0, 5], [4, 5, 0]], "precomputed").tolist() == [3, 4, 5]
    assert cg.dissimilarities([[1, 2]]).shape == (0,)
    with pytest.raises(ValueError, match="too large"):
        cg.dissimilarities(X * 1e200, "sqeuclidean")
    with pytest.raises(ValueError, match="GiB"):
        cg.dissimilarities(np.ones((10**6, 1)))
