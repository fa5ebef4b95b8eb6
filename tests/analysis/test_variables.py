import pickle

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse

import congruo as cg
from tests.analysis.support import as_lists, orders_drawn, survey
from tests.optional import pl
from tests.oracles import analysis as plain

COUNTS, ENV = survey(20)
MAP = pd.DataFrame(np.random.default_rng(0).normal(5, size=(20, 3)) @ np.tri(3), index=ENV.index)


@pytest.mark.parametrize("strata", [None, np.arange(20) // 7])
def test_r2_and_pvalues_follow_the_definition(strata):
    found = cg.fit_variables(MAP, ENV, components=range(3), n_permutations=49, strata=strata, rng=0)
    points = MAP.to_numpy()
    assert found.names == ("use", "depth", "wet")
    for k, variable in enumerate(as_lists(ENV)):

        def r2(order, variable=variable):
            return plain.variable_r2(points[order].tolist(), variable)

        assert found.r2[k] == pytest.approx(r2(slice(None)), abs=1e-13)
        assert found.pvalue[k] == plain.pvalue(r2, 20, orders_drawn(20, 49, strata))


def test_directions_are_unit_slopes_and_centroids_are_means():
    found = pickle.loads(pickle.dumps(cg.fit_variables(MAP, ENV[::-1], components=(2, 0))))
    slopes = np.linalg.lstsq(np.c_[MAP[[2, 0]], np.ones(20)], ENV["depth"])[0][:2]
    assert_allclose(found.to_frame("directions").loc["depth", ["dim3", "dim1"]], slopes / np.linalg.norm(slopes))
    assert found.categories == (("use", "hay"), ("use", "pasture"), ("use", "wood"), ("wet", False), ("wet", True))
    assert_allclose(found.centroids[:3], MAP[[2, 0]].groupby(ENV["use"]).mean())


def test_the_default_is_the_plane_that_is_drawn_however_many_components_were_kept():
    found, expected = (cg.fit_variables(cg.pca(COUNTS, k), ENV, rng=0) for k in (None, 2))
    assert_allclose(found.to_frame(), expected.to_frame())
    assert f"on 2 of {COUNTS.shape[1]} axes" in repr(found)


def test_the_variables_of_a_pca_land_on_its_correlation_circle():
    components = cg.pca(COUNTS, 2, scale=True)
    found = cg.fit_variables(components, COUNTS)
    assert_allclose(found.correlations, components.correlations, atol=1e-12)
    assert_allclose(found.r2, components.variable_cos2.sum(axis=1))


@pytest.mark.parametrize("unit", [1e-200, 1e200])
def test_units_and_empty_axes_change_nothing(unit):
    expected = cg.fit_variables(MAP, ENV, components=range(3), rng=0)
    points, variables = unit * MAP.assign(empty=0.1), ENV.assign(depth=unit * ENV["depth"])
    found = cg.fit_variables(points, variables, components=range(4), rng=0, workers=3)
    assert_allclose(found.to_frame(), expected.to_frame())
    assert_allclose(found.directions, np.c_[expected.directions, 0], atol=1e-13)


@pytest.mark.parametrize("wrap", [list, np.array, pl.Series, pd.array])
@pytest.mark.parametrize("name", ["depth", "use"])
def test_one_variable_needs_no_frame(wrap, name):
    assert_allclose(cg.fit_variables(MAP, wrap(ENV[name].tolist())).r2, cg.fit_variables(MAP, ENV[[name]]).r2)


@pytest.mark.parametrize(
    ("points", "variables", "message"),
    [
        (MAP, ENV.assign(k=1), "'k' of variables is constant"),
        (MAP, ENV.assign(k="a"), "single group"),
        (MAP, ENV.assign(k=[np.nan, *range(19)]), "1 missing value, the first in row 'site0'"),
        (MAP, ENV[1:], "19 rows"),
        (0 * MAP, ENV, "one spot"),
        (MAP[:3], [1, 2, 4], "fit any variable of 3 objects exactly"),
    ],
)
def test_bad_variables_are_named(points, variables, message):
    with pytest.raises(ValueError, match=message):
        cg.fit_variables(points, variables)


@pytest.mark.parametrize("wrap", [lambda table: table[::-1], pl.from_pandas, sparse.csc_array, sparse.coo_matrix])
def test_weighted_scores_follow_the_definition(wrap):
    expected = plain.weighted_scores(MAP.to_numpy().tolist(), COUNTS.to_numpy().tolist())
    assert_allclose(cg.weighted_scores(MAP, wrap(COUNTS)).scores, expected)


def test_expanded_scores_have_the_spread_of_the_sites():
    scores = cg.weighted_scores(MAP, COUNTS, expand=True).scores
    of_sites = np.cov(MAP.T, aweights=COUNTS.sum(axis=1), ddof=0)
    assert_allclose(np.cov(scores.T, aweights=COUNTS.sum(), ddof=0).diagonal(), of_sites.diagonal())


def test_an_absent_species_has_no_place_and_negative_amounts_are_refused():
    found = cg.weighted_scores(MAP, COUNTS.assign(b=0), expand=True)
    assert_array_equal(found.to_frame()["dim1"].isna(), COUNTS.columns == "b")
    assert "occur nowhere" in repr(found)
    with pytest.raises(ValueError, match="negative in row 'site0', column 'c'"):
        cg.weighted_scores(MAP, COUNTS.assign(c=-1))
