import pickle

import numpy as np
import pandas as pd
import pytest
from scipy.spatial.distance import pdist, squareform

import congruo as cg
from tests.analysis.support import bray_curtis, orders_drawn, survey
from tests.optional import pl
from tests.oracles import analysis as plain
from tests.support import assert_stops_on_ctrl_c


@pytest.mark.kernel
@pytest.mark.parametrize("method", ["pearson", "spearman"])
@pytest.mark.parametrize(("n", "stratified"), [(4, False), (9, True), (10, False), (27, True)])
def test_it_follows_the_definition(n, stratified, method):
    one = bray_curtis(survey(n)[0])
    other = squareform(pdist(np.random.default_rng(1).integers(4, size=(n, 3)), "cityblock"))  # many ties
    strata = np.arange(n) % 3 if stratified else None
    found = cg.mantel(one, other, metric="precomputed", method=method, n_permutations=49, strata=strata, rng=0)

    def statistic(order):
        return plain.mantel(one.tolist(), other.tolist(), order, method)

    assert found.statistic == pytest.approx(statistic(range(n)), abs=1e-13)
    assert found.pvalue == plain.pvalue(statistic, n, orders_drawn(n, 49, strata))


def test_each_input_has_its_own_metric_and_units_change_nothing():
    counts, env = survey(30)
    expected = np.corrcoef(pdist(counts, "braycurtis"), pdist(env[["depth"]]))[0, 1]
    for unit in (1, 1e-200, 1e200):
        found = cg.mantel(counts, unit * pdist(env[["depth"]]), metric=("braycurtis", "precomputed"), rng=0)
        assert found.statistic == pytest.approx(expected, abs=1e-13)
    assert "999 permutations" in repr(pickle.loads(pickle.dumps(found)))


def test_labelled_inputs_are_aligned_and_workers_change_nothing():
    counts, other, strata = survey(300)[0], survey(300, 1)[0], survey(300)[1]["use"]
    options = {"n_permutations": 199, "rng": 0}
    expected = cg.mantel(counts, other, strata=strata, workers=1, **options)
    found = cg.mantel(counts, other[::-1], strata=strata.sort_values(), workers=3, **options)
    assert (found.statistic, found.pvalue) == (pytest.approx(expected.statistic), expected.pvalue)
    assert cg.mantel(counts, other, strata=strata, workers=3, **options).statistic == expected.statistic


@pytest.mark.parametrize(
    ("other", "options", "message"),
    [
        (np.ones(6), {}, "of data2 are equal"),
        ([1, 2, np.nan, 4, 5, 6], {}, "data2 lacks 1"),
        ([1, 2, -3, 4, 5, 6], {}, "about data2"),
        ([1, 2, 3], {}, "data2 has 3 rows, but data1 has 4"),
        (pd.DataFrame(squareform(np.arange(6.0)), list("abcx"), list("abcx")), {}, "data2 lacks 'd'"),
        (np.arange(6), {"method": "kendall"}, "method must be"),
        (np.arange(6), {"strata": [0, 0, 1]}, "strata has 3 rows"),
        (np.arange(6), {"strata": ["a", None, "b", "b"]}, "strata has 1 missing value, the first in row 'b'"),
        (np.arange(6), {"n_permutations": -1}, "at least 0"),
    ],
)
def test_bad_input_is_named(other, options, message):
    one = pd.DataFrame(squareform([1, 3, 2, 5, 4, 7]), list("abcd"), list("abcd"))
    with pytest.raises(ValueError, match=message):
        cg.mantel(one, other, metric="precomputed", **options)


@pytest.mark.resources
def test_it_stops_on_ctrl_c():
    x = np.random.default_rng(0).random((1000, 2))
    assert_stops_on_ctrl_c(lambda: cg.mantel(x, x, n_permutations=10**6))


def test_one_variable_needs_no_frame_under_a_named_metric():
    counts, env = survey(12)
    options = {"metric": ("braycurtis", "euclidean"), "n_permutations": 0}
    expected = cg.mantel(counts, env[["depth"]], **options).statistic
    for depth in (env["depth"][::-1], pl.from_pandas(env["depth"])):
        assert cg.mantel(counts, depth, **options).statistic == pytest.approx(expected)
