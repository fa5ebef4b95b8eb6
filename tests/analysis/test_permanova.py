import pickle

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.spatial.distance import pdist
from scipy.stats import f_oneway

import congruo as cg
from tests.analysis.support import as_lists, bray_curtis, orders_drawn, survey
from tests.optional import pl
from tests.oracles import analysis as plain
from tests.support import assert_stops_on_ctrl_c


@pytest.mark.kernel
@pytest.mark.parametrize("by", ["terms", "margin"])
@pytest.mark.parametrize("columns", [["use"], ["depth"], ["use", "depth", "wet"], ["depth", "wet", "use"]])
@pytest.mark.parametrize("n", [9, 63, 64, 65, 131])
def test_the_table_follows_the_definition(n, columns, by):
    counts, env = survey(n)
    found = cg.permanova(counts, env[columns], metric="braycurtis", by=by, n_permutations=0)
    expected = plain.permanova(plain.squared(bray_curtis(counts).tolist()), as_lists(env[columns]), by)
    assert_allclose(np.c_[found.df, found.r2, found.statistic], expected, rtol=1e-9)
    assert found.total == pytest.approx((pdist(counts, "braycurtis") ** 2).sum() / n)
    assert np.isnan(found.pvalue).all()


@pytest.mark.kernel
@pytest.mark.parametrize(
    ("by", "strata"), [("terms", None), ("terms", np.arange(12) % 2), ("margin", np.arange(12) % 2)]
)
@pytest.mark.parametrize("permute", ["residuals", "objects"])
def test_pvalues_follow_the_definition(by, strata, permute):
    counts, env = survey(12)
    deltas, terms = bray_curtis(counts).tolist(), as_lists(env)
    blocks = [0] * 12 if strata is None else strata.tolist()
    options = {"by": by, "permute": permute, "n_permutations": 69, "strata": strata, "rng": 0}
    found = cg.permanova(counts, env, metric="braycurtis", **options)
    for k in range(3):
        squares = (
            plain.reduced_squares(deltas, terms, k, by, blocks) if permute == "residuals" else plain.squared(deltas)
        )

        def statistic(order, k=k, squares=squares):
            return plain.permanova(squares, [[term[i] for i in order] for term in terms], by)[k][2]

        assert found.pvalue[k] == plain.pvalue(statistic, 12, orders_drawn(12, 69, strata))


@pytest.mark.kernel
@pytest.mark.parametrize("columns", [["use"], ["use", "depth", "wet"]])
def test_narrow_features_give_what_their_distances_do_for_any_workers(columns):
    x, env = np.random.default_rng(1).normal(1e3, size=(700, 3)), survey(700)[1][columns]
    results = [
        [cg.permanova(data, env, metric=metric, n_permutations=199, rng=0, workers=k).to_frame() for k in (1, 3)]
        for data, metric in [(x, None), (pdist(x), "precomputed")]
    ]
    assert all(one.equals(other) for one, other in results)
    assert_allclose(results[0][0], results[1][0], rtol=1e-9)


@pytest.mark.parametrize("by", ["terms", "margin"])
def test_many_groups_of_narrow_features_give_what_their_distances_do(by):
    rng = np.random.default_rng(1)
    x, design = rng.normal(size=(600, 2)), {"plot": pd.Categorical(rng.integers(40, size=600))}
    design |= {f"x{k}": rng.normal(size=600) for k in range(12)}
    options = {"by": by, "n_permutations": 19, "strata": np.arange(600) % 3, "rng": 0}
    expected = cg.permanova(pdist(x), design, metric="precomputed", **options)
    assert_allclose(cg.permanova(x, design, **options).to_frame(), expected.to_frame(), rtol=1e-7)


def test_each_of_many_margins_is_what_the_term_adds_last():
    rng = np.random.default_rng(2)
    design = pd.DataFrame(rng.normal(size=(60, 5)).cumsum(axis=1), columns=list("abcde"))
    design = design.assign(f=pd.Categorical(np.arange(60) % 3), g=pd.Categorical(np.arange(60) % 7))
    x = rng.normal(size=(60, 3))
    last = [cg.permanova(x, design[[*design.columns.drop(name), name]], n_permutations=0).r2[-1] for name in design]
    assert_allclose(cg.permanova(x, design, by="margin", n_permutations=0).r2, last)


@pytest.mark.parametrize("n_groups", [3, 2000])
def test_one_variable_gives_the_f_of_anova_without_any_pairs(n_groups):
    x, groups = np.random.default_rng(0).normal(size=(200_000, 1)), np.arange(200_000) % n_groups
    found = cg.permanova(x, groups, n_permutations=1)
    assert found.statistic[0] == pytest.approx(f_oneway(*(x[k::n_groups, 0] for k in range(n_groups))).statistic)


def test_a_design_is_read_as_users_hold_it():
    counts, env = survey(20)
    unused = pd.Categorical(env["use"], ["wood", "none", "hay", "pasture"])
    alone = [env["use"][::-1], env["use"].tolist(), unused, env["use"].factorize()[0], pl.Series(env["use"].tolist())]
    expected = cg.permanova(counts, env[["use"]], rng=0)
    for design in alone:
        found = cg.permanova(counts, design, rng=0)
        assert_allclose([found.statistic, found.pvalue], [expected.statistic, expected.pvalue])
    mixed = {"use": unused, "depth": 1e9 + 1e3 * env["depth"][::-1], "wet": env["wet"].tolist()}
    for design in (env.sort_values("depth"), pl.from_pandas(env), pl.from_pandas(env).lazy(), env.to_numpy(), mixed):
        assert_allclose(cg.permanova(counts, design).statistic, cg.permanova(counts, env).statistic, rtol=1e-7)
    assert pickle.loads(pickle.dumps(expected)).to_frame().index.tolist() == ["use", "Residual", "Total"]


def test_series_are_aligned_with_each_other_when_the_data_has_no_labels():
    counts, env = survey(20)
    design = {"use": env["use"], "depth": env["depth"][::-1]}
    found = cg.permanova(counts.to_numpy(), design, strata=env["wet"][::-1], rng=0)
    assert found.to_frame().equals(cg.permanova(counts, env[["use", "depth"]], strata=env["wet"], rng=0).to_frame())


@pytest.mark.kernel
def test_ties_among_many_objects_survive_rounding():
    rng = np.random.default_rng(0)
    present, groups = rng.random(2000) < 0.01, np.arange(2000) % 2
    counts = present @ groups[np.array([range(2000), *orders_drawn(2000, 199)])].T
    excess = np.abs(2 * counts - present.sum())
    deltas = 0.3 * pdist(present[:, None])
    assert cg.permanova(deltas, groups, metric="precomputed", n_permutations=199, rng=0).pvalue == np.mean(
        excess >= excess[0]
    )
    test = cg.mantel(deltas, groups[:, None], metric=("precomputed", None), n_permutations=199, rng=0)
    assert test.pvalue == np.mean(excess >= excess[0])


def test_a_nested_term_keeps_the_degrees_of_freedom_that_it_adds():
    counts, env = survey(24)
    found = cg.permanova(counts, env[["use", "wet"]].assign(both=env["use"] + env["wet"].astype(str)))
    assert_array_equal(found.df, [2, 1, 2])


def test_a_strong_term_does_not_change_the_pvalue_of_another():
    x, env = np.random.default_rng(0).normal(size=(30, 4)), survey(30)[1]
    moved = x + 50 * np.outer(env["wet"], [1, 2, 0, 0])
    for strata in (None, env["use"]):
        weak, strong = (cg.permanova(data, env[["wet", "depth"]], strata=strata, rng=0).pvalue for data in (x, moved))
        assert (strong[0], strong[1]) == (0.001, weak[1])


def test_a_term_that_strata_hold_fixed_gets_no_pvalue():
    counts, env = survey(20)
    found = cg.permanova(counts, env, strata=env["use"], rng=0)
    assert_array_equal(np.isnan(found.pvalue), [True, False, False])
    assert "constant within each stratum: 'use'" in repr(found)


def test_a_perfect_fit_is_infinite_and_ties_with_its_mirror_image():
    found = cg.permanova([[0.1]] * 3 + [[0.7]] * 3, list("aaabbb"), n_permutations=9999, rng=0)
    assert found.statistic[0] == np.inf
    assert found.pvalue[0] == pytest.approx(2 / 20, abs=0.01)
    assert "residual is not positive" in repr(found)


@pytest.mark.parametrize(
    ("change", "options", "message"),
    [
        (lambda env: env.assign(depth=env["depth"].mask(env.index == "site3")), {}, "'depth'.* in row 'site3'"),
        (lambda env: env["use"].mask(env.index == "site3"), {}, "1 missing value"),
        (lambda env: env.assign(k=[0.3, 0.1 + 0.2] * 6), {}, "'k' of design is constant"),
        (lambda env: ["a"] * 12, {}, "single group"),
        (lambda env: list(range(12)), {}, "group of its own"),
        (lambda env: env["depth"], {}, "for a numeric term"),
        (lambda env: env.assign(feet=3 * env["depth"] + 1), {}, "'feet' is aliased"),
        (lambda env: env.assign(hay=env["use"] == "hay"), {"by": "margin"}, "'hay' is aliased"),
        (lambda env: np.random.default_rng(0).random((12, 11)), {}, "no residual"),
        (lambda env: env[1:], {}, "design has 11 rows, but data has 12"),
        (lambda env: env.reset_index(drop=True), {}, "different indexes"),
        (lambda env: env, {"by": "marginal"}, "by must be"),
    ],
)
def test_a_bad_design_is_named(change, options, message):
    counts, env = survey(12)
    with pytest.raises(ValueError, match=message):
        cg.permanova(counts, change(env), **options)


@pytest.mark.parametrize(("deltas", "message"), [(np.zeros(6), "are 0"), ([1, 2, 3, 4, 5, np.nan], "lacks 1")])
def test_bad_dissimilarities_are_named(deltas, message):
    with pytest.raises(ValueError, match=message):
        cg.permanova(deltas, list("aabb"), metric="precomputed")


@pytest.mark.resources
def test_it_stops_on_ctrl_c():
    counts, env = survey(1000)
    assert_stops_on_ctrl_c(lambda: cg.permanova(counts, env, metric="cityblock", n_permutations=10**6))


@pytest.mark.parametrize("values", [[140, 150, 210], [0, 0.1, 6], [2019, 2020, 2021], [1, 2, 4]])
def test_a_column_of_repeated_numbers_is_not_silently_taken_as_groups(values):
    counts, column = survey(12)[0].to_numpy(), pd.Series(4 * values)
    with pytest.raises(ValueError, match="could be a quantity or groups"):
        cg.permanova(counts, column)
    designs = [column.to_frame(), column.astype("category"), column.astype(str), column.rank(method="dense")]
    assert [cg.permanova(counts, design).df[0] for design in designs] == [1, 2, 2, 2]


@pytest.mark.parametrize("by", ["terms", "margin"])
def test_a_copy_in_single_precision_is_aliased_but_a_square_is_not(by):
    counts, celsius = survey(30)[0], np.random.default_rng(0).normal(15, 5, 30)
    with pytest.raises(ValueError, match="is aliased"):
        cg.permanova(counts, {"celsius": celsius, "kelvin": (celsius + 273.15).astype(np.float32)}, by=by)
    year = np.arange(30) % 3 + 2020
    assert_array_equal(cg.permanova(counts, {"year": year, "square": year**2}, by=by).df, [1, 1])
