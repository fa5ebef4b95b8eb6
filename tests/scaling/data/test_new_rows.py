"""`transform` after a fit to sparse rows or to a mixed frame."""

import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from scipy.spatial.distance import cdist

import congruo as cg
from congruo.estimators import MDS
from tests.optional import pl

COUNTS = np.random.default_rng(0).poisson(0.12, (50, 120))
FITTED = 40
GRADES = ["low", "mid", "high"]


def gower(rows, fitted):
    """By the definition, with the ranges of the fitted rows."""

    def gaps(one, other):
        return np.abs(np.subtract.outer(np.asarray(one, float), np.asarray(other, float)))

    smokers = np.logical_or.outer(rows.smokes.to_numpy(), fitted.smokes.to_numpy())
    terms = [
        gaps(rows.age, fitted.age) / (fitted.age.max() - fitted.age.min()),
        gaps(rows.grade.cat.codes, fitted.grade.cat.codes) / 2,
        np.not_equal.outer(rows.town.to_numpy(), fitted.town.to_numpy()),
        np.where(smokers, gaps(rows.smokes, fitted.smokes), np.nan),
        gaps(rows.height, fitted.height) / (fitted.height.max() - fitted.height.min()),
    ]
    return np.nanmean(np.array(terms, float), axis=0)


@pytest.fixture
def people():
    """Among the new rows are an age beyond the fitted range, a new town and a gap."""
    rng = np.random.default_rng(0)
    frame = pd.DataFrame(
        {
            "age": rng.uniform(20, 60, 50),
            "grade": pd.Categorical(rng.choice(GRADES, 50), GRADES, ordered=True),
            "town": rng.choice(["Lyon", "Oslo", "Bern"], 50),
            "smokes": rng.random(50) < 0.4,
            "height": rng.normal(170, 9, 50),
        }
    )
    frame.loc[[3, 17, 44], "age"] = np.nan
    frame.loc[45, "age"], frame.loc[46, "town"] = 95, "Riga"
    return frame


@pytest.mark.parametrize("metric", ["euclidean", "cosine", "braycurtis", "jaccard", "canberra"])
@pytest.mark.parametrize("form", [sparse.csc_matrix, sparse.coo_array, np.asarray])
def test_new_rows_after_a_sparse_fit_land_where_scipys_dissimilarities_put_them(metric, form):
    table = COUNTS > 0 if metric == "jaccard" else COUNTS
    matrix = cdist(table, table[:FITTED], metric)
    expected = cg.classical_mds(matrix[:FITTED], metric="precomputed").transform(matrix[FITTED:])
    found = cg.classical_mds(sparse.csr_array(COUNTS[:FITTED]), metric=metric).transform(form(COUNTS[FITTED:]))
    assert found == pytest.approx(expected, abs=1e-8)


@pytest.mark.parametrize("metric", ["cityblock", "seuclidean", "hellinger", "chisquare", "gower"])
def test_a_sparse_fit_places_new_rows_as_the_dense_fit_does(metric):
    rows = sparse.csr_array(COUNTS)
    start = cg.mds(COUNTS[:FITTED], metric=metric).embedding
    dense, found = (cg.mds(X[:FITTED], metric=metric, init=start, solver="smacof") for X in (COUNTS, rows))
    assert found.transform(rows[FITTED:]) == pytest.approx(dense.transform(COUNTS[FITTED:]), abs=1e-5)
    assert np.array_equal(found.transform(rows[:FITTED]), found.embedding)


@pytest.mark.parametrize("method", [cg.classical_mds, cg.mds, cg.sammon])
def test_new_rows_after_a_gower_fit_are_measured_by_the_fitted_ranges(method, people):
    fitted, new = people[:FITTED], people[FITTED:]
    found = method(fitted, metric="gower")
    expected = method(gower(fitted, fitted), metric="precomputed").transform(gower(new, fitted))
    assert found.transform(new) == pytest.approx(expected, abs=1e-4)
    assert found.transform(new.iloc[5:6, ::-1]) == pytest.approx(expected[5:6], abs=1e-4)
    assert found.transform(pl.DataFrame(new.to_dict("list"))) == pytest.approx(expected, abs=1e-4)


def test_an_estimator_places_new_mixed_rows_as_its_function_does(people):
    expected = cg.mds(people[:FITTED], metric="gower").transform(people[FITTED:])
    assert np.array_equal(MDS(metric="gower").fit(people[:FITTED]).transform(people[FITTED:]), expected)


@pytest.mark.parametrize("method", [cg.mds, cg.sammon, cg.nonmetric_mds, cg.curvilinear])
def test_a_row_with_gaps_does_not_land_on_the_first_row_that_agrees_with_it(method, people):
    people.loc[49, ["age", "grade", "smokes", "height"]] = people.loc[48, ["age", "grade", "smokes", "height"]]
    answers = people.assign(town=people.town.mask(people.index == 49))
    found = method(answers, metric="gower")
    assert np.array_equal(found.transform(answers), found.embedding)
    only_town = answers[:1].assign(age=None, grade=None, smokes=None, height=None)
    fitted = method(answers[:49], metric="gower")
    assert cdist(fitted.transform(only_town), fitted.embedding).min() > 0


def test_the_padding_of_a_block_matrix_is_no_dissimilarity():
    matrix = cdist(COUNTS, COUNTS[:FITTED])
    found, known = cg.mds(matrix[:FITTED], metric="precomputed"), matrix[FITTED:] * (COUNTS[FITTED:, :FITTED] == 0)
    padded = sparse.bsr_array(known, blocksize=(2, 2))
    assert np.array_equal(found.transform(padded), found.transform(sparse.csr_array(known)))
