import pickle

import numpy as np
import pandas as pd
import pytest
from scipy.sparse import csr_array
from scipy.spatial.distance import cdist, pdist

import congruo as cg
from tests.scaling.support import METHODS, cloud

pytestmark = pytest.mark.kernel


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("precomputed", [False, True])
@pytest.mark.parametrize("thickness", [1, 0.02])
def test_a_held_out_point_of_a_plane_is_recovered(method, precomputed, thickness):
    X = np.random.default_rng(0).random((220, 2)) * [1, thickness]
    old, new = X[:200], X[200:]
    found = method(pdist(old), metric="precomputed") if precomputed else method(old)
    placed = found.transform(cdist(new, old) if precomputed else new)
    slack = 2e-3 if method in (cg.nonmetric_mds, cg.curvilinear) else 1e-8
    assert cdist(placed, found.embedding) == pytest.approx(cdist(new, old), abs=slack)


def fading(delta, d):
    return np.exp(-d)


@pytest.mark.parametrize("method", [*METHODS, lambda X: cg.mds(X, weighting=fading), lambda X: cg.mds(X, 5)])
def test_each_object_is_placed_independently_of_its_batch(method):
    found, new = method(cloud(70)), cloud(40, 5, 1)
    together = found.transform(new)
    assert np.vstack([found.transform(row[None]) for row in new]) == pytest.approx(together, abs=1e-13)
    assert np.array_equal(pickle.loads(pickle.dumps(found)).transform(new[::-1]), together[::-1])


def over_the_best_of_a_grid(old, new, weighting):
    """Each new object's stress, next to the lowest on a fine grid."""
    found = cg.mds(old, weighting=weighting)
    deltas = cdist(new, old)
    weights = deltas ** -{"uniform": 0, "sammon": 1}.get(weighting, 0.5)
    grid = cdist(np.mgrid[-8:8:0.1, -8:8:0.1].reshape(2, -1).T, found.embedding)
    on_grid = (weights @ grid.T**2 - 2 * (weights * deltas) @ grid.T).min(axis=1) + (weights * deltas**2).sum(axis=1)
    own = (weights * (deltas - cdist(found.transform(new), found.embedding)) ** 2).sum(axis=1)
    return own / on_grid


@pytest.mark.parametrize("weighting", ["uniform", "sammon", lambda delta, d: delta**-0.5])
def test_no_point_of_a_fine_grid_suits_a_new_object_better(weighting):
    assert over_the_best_of_a_grid(cloud(100, 8), 1.5 * cloud(150, 8, 1), weighting).max() <= 1.003


@pytest.mark.parametrize("seed", range(6))
def test_a_new_object_finds_its_side_of_a_map_of_few_skewed_objects(seed):
    X = np.random.default_rng(seed).lognormal(size=(510, 12))
    assert over_the_best_of_a_grid(X[:10], X[10:], "uniform").max() <= 1.05


@pytest.mark.parametrize("method", METHODS)
def test_the_fitted_objects_land_where_they_are(method):
    found = method(cloud(60))
    assert found.transform(cloud(60)) == pytest.approx(found.embedding, abs=1e-12)


@pytest.mark.parametrize("weighting", ["uniform", "sammon", "elastic"])
def test_a_rounded_0_does_not_put_an_object_on_another(weighting):
    rounded = np.array([[0, 0, 2, 3], [0, 0, 1, 2], [2, 1, 0, 1], [3, 2, 1, 0]])
    found = cg.mds(rounded, 1, metric="precomputed", weighting=weighting)
    assert found.transform(rounded) == pytest.approx(found.embedding, abs=1e-2)


@pytest.mark.parametrize("form", [np.array, csr_array])
def test_under_scipys_metrics_only_an_equal_row_lands_on_a_fitted_one(form):
    old, new = np.unique(cloud(40, 12) > 0, axis=0), cloud(40, 12, 1) > 0
    assert (cdist(new, old, "yule") == 0).any()
    assert cdist(new, old, "hamming").all()
    found = cg.mds(form(old), metric="yule")
    assert np.array_equal(found.transform(form(old)), found.embedding)
    assert cdist(found.transform(form(new)), found.embedding).all()


@pytest.mark.parametrize("method", [cg.mds, cg.sammon])
def test_an_object_known_only_to_be_at_0_from_another_lands_on_it(method):
    found, row = method(pdist(cloud(20)), metric="precomputed"), np.where(np.arange(20) == 3, 0, np.nan)
    assert found.transform([row])[0] == pytest.approx(found.embedding[3])


def test_a_few_known_dissimilarities_place_an_object():
    old, new = cloud(50, 2), cloud(20, 2, 1)
    found, table = cg.mds(pdist(old), metric="precomputed"), cdist(new, old)
    table[np.random.default_rng(0).permuted(np.tile(np.arange(50), (20, 1)), axis=1) >= 4] = np.nan
    assert cdist(found.transform(table), found.embedding) == pytest.approx(cdist(new, old), abs=1e-7)


@pytest.mark.parametrize("method", METHODS)
def test_columns_are_put_in_the_fitted_order_or_refused(method):
    frame = pd.DataFrame(cloud(30, 3), columns=list("abc"))
    found, new = method(frame), frame + 0.1
    assert np.array_equal(found.transform(new[list("cab")]), found.transform(new))
    with pytest.raises(ValueError, match=r"missing \['c'\], unexpected \['d'\]"):
        found.transform(new.rename(columns={"c": "d"}))
    with pytest.raises(ValueError, match="2 columns, but 3"):
        found.transform(cloud(4, 2))


@pytest.mark.parametrize("row", [[1, -1, 1], [1, np.inf, 1], [np.nan] * 3])
def test_impossible_dissimilarities_of_a_new_object_are_refused(row):
    with pytest.raises(ValueError, match="row 1 of new"):
        cg.mds([1, 1, 1], metric="precomputed").transform([[1, 1, 1], row])
