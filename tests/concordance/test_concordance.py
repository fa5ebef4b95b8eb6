import pickle

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from scipy import stats
from sklearn.datasets import load_wine

import congruo as cg
from congruo._threads import SERIAL
from congruo.concordance.blocks import Block, read_block
from congruo.concordance.membership import Membership, membership
from congruo.concordance.verdict import decide
from studies.concordance import SHUFFLED, of_cell, split_at_random, verdicts
from studies.concordance_scenarios import SCENARIOS, Cell, shuffled
from tests.optional import pl


def run(X1, X2, n_classes=3, **options):
    return cg.concordance_test(X1, X2, n_classes, **{"n_replicates": 99, "rng": 0} | options)


@pytest.mark.parametrize(
    "cell",
    [
        Cell("one row times 30", 4),
        Cell("independent", 1),
        Cell("one uniform variable", 1.5),
        Cell("one exponential variable", 1),
        Cell("one exponential variable", 3),
        Cell("ordered answers with a style", 2),
    ],
    ids=str,
)
@pytest.mark.rates
def test_the_level_is_at_most_9_percent(cell):
    assert of_cell(cell, 0, 40)["discordant"] <= stats.binom.ppf(0.95, 40, 0.09)


@pytest.mark.parametrize(
    "cell",
    [
        Cell("mostly zero", 2),
        Cell("banana", 0.5),
        Cell("lognormal", 0.5),
        Cell("repeated answers", 3),
        Cell("uniform", 2),
    ],
    ids=str,
)
@pytest.mark.rates
def test_a_shape_that_the_classes_do_not_fit_is_not_discordant(cell):
    assert of_cell(cell, 0, 16)["discordant"] <= 1


@pytest.mark.parametrize("scenario", ["half zero", "soft floor", "floor and ceiling"])
@pytest.mark.rates
def test_a_pile_of_values_at_a_floor_is_not_a_class(scenario):
    found = of_cell(Cell(scenario, 4), 0, 12)
    assert found["discordant"] == 0
    assert found["concordant"] >= 9
    assert of_cell(Cell(scenario, 8), SHUFFLED, 4) == {"discordant": 4}


@pytest.mark.parametrize("scenario", SCENARIOS)
def test_unrelated_blocks_of_any_shape_are_not_concordant(scenario):
    rng = np.random.default_rng(0)
    X1, X2 = Cell(scenario, 4, 120).draw(rng)
    assert run(X1, shuffled(X2, 1, rng), n_replicates=19, n_init=1).verdict != "concordant"


def test_a_class_that_is_a_pile_of_zeros_is_still_found():
    rng = np.random.default_rng(0)
    X1, X2 = (rng.random((400, 1)) < 0.4) * rng.gamma(9, size=(2, 400, 3))
    assert run(X1, X2, 2).verdict == "concordant"
    assert run(X1, shuffled(X2, SHUFFLED, rng), 2).verdict == "discordant"


@pytest.mark.rates
def test_many_sparse_bits_keep_their_classes():
    """Spread over its step, a rare bit would be half noise."""
    assert of_cell(Cell("sparse bits", 8), SHUFFLED, 5) == {"discordant": 5}


@pytest.mark.parametrize("seed", range(4))
def test_one_class_that_stands_apart_gives_unrelated_blocks_a_pvalue(iris, seed):
    petals = iris.iloc[:, 2:4].sample(frac=1, random_state=seed).to_numpy()
    assert run(iris.iloc[:, :2], petals, n_replicates=199).pvalue < 0.01


@pytest.mark.rates
def test_wine_in_its_own_units_is_concordant():
    """k-means sees little but the column with the largest unit, so that half the rows shuffled barely show."""
    assert verdicts(split_at_random(load_wine(as_frame=True).data), 3, 0, 20)["concordant"] >= 16


@pytest.mark.rates
def test_replicates_of_a_wide_block_agree_as_well_as_its_data():
    """With repeated rows, k-means would follow the noise in them."""
    tests = [run(*Cell("50 variables", 4).draw(np.random.default_rng(seed)), n_replicates=19) for seed in range(6)]
    assert np.mean([test.statistic - test.null.samples["j_index"].mean() for test in tests]) < 0.03


@pytest.mark.parametrize(
    "scenario",
    ["correlated", "lognormal", "five points", "one row times 30", "nominal answers", "8 noise variables", "ring"],
)
@pytest.mark.rates
def test_clear_classes_are_concordant_until_rows_are_shuffled(scenario):
    assert of_cell(Cell(scenario, 4), 0, 8)["concordant"] >= 7
    assert of_cell(Cell(scenario, 4), SHUFFLED, 8)["discordant"] >= 7


@pytest.mark.rates
def test_independent_skewed_blocks_are_never_concordant():
    assert verdicts(lambda rng: rng.lognormal(size=(2, 400, 3)), 2, 0, 40)["concordant"] == 0


@pytest.mark.rates
def test_a_few_misplaced_rows_are_found_among_distant_classes():
    assert of_cell(Cell("independent", 12, 2000), 0.03, 2) == {"discordant": 2}


def test_clusters_that_cut_across_each_other_are_discordant():
    rng = np.random.default_rng(0)
    groups = rng.integers(4, size=(400, 1))
    merged = (6 * np.take(classes, groups) + rng.normal(size=(400, 2)) for classes in ([0, 0, 1, 2], [0, 1, 2, 2]))
    assert run(*merged).verdict == "discordant"


def test_a_null_that_misses_the_clusters_is_inconclusive():
    """Half the rows are tight in some columns. That makes the likeliest classes, but k-means cannot see it."""
    rng = np.random.default_rng(0)
    centres = 4 * rng.integers(2, size=(400, 1))
    tight = (np.where(rng.random((400, 1)) < 0.5, 0.01, 0.5) * rng.normal(size=(400, 6)) for _ in range(2))
    test = run(*(np.c_[centres + rng.normal(size=(400, 1)), columns] for columns in tight), 2)
    fits = test.null.samples["j_index"].mean() == pytest.approx(test.statistic, abs=0.1)
    assert test.verdict == ("concordant" if fits else "inconclusive")


def test_each_doubt_is_inconclusive_and_gives_its_reason(blocks):
    rng = np.random.default_rng(0)
    doubts = {
        "fewer than 10 rows a class": (run(*(X[:29] for X in blocks)), True),
        "as many distinct rows as classes": (run(blocks[0], np.digitize(blocks[1][:, :1], [1, 3])), True),
        "no better than chance": (run(*rng.normal(size=(2, 300, 2))), True),
        "had been shuffled": (run(*Cell("one exponential variable", 1.5).draw(rng)), True),
        "would not have rejected": (run(*Cell("independent", 2.3).draw(rng)), False),
        "too few replicates": (run(blocks[0], blocks[1][::-1], n_replicates=18), False),
    }
    for reason, (test, lacks_a_null) in doubts.items():
        assert (test.verdict, np.isnan(test.pvalue)) == ("inconclusive", lacks_a_null)
        assert reason in test.reason
        assert ("pvalue" in repr(test)) != lacks_a_null


def test_a_rejection_that_no_misplaced_rows_explain_is_inconclusive():
    fit = Membership(np.full((2, 3, 400), 1 / 3), shuffled=0.01, free=False)
    verdict, reason, pvalue = decide(fit, 400, 0.01, 99, 0.001, lambda: True)
    assert (verdict, np.isnan(pvalue)) == ("inconclusive", True)
    assert "no rows clearly change class" in reason
    assert decide(fit._replace(free=True), 400, 0.01, 99, 0.001, lambda: True).verdict == "discordant"


@pytest.mark.parametrize("rarer", [0.08, 0.5])
def test_the_share_shuffled_is_found_whatever_the_sizes_of_the_classes(rarer):
    rng = np.random.default_rng(0)
    X1, X2 = 8 * (rng.random((2000, 1)) < rarer) + rng.normal(size=(2, 2000, 2))
    data = (read_block(X, "X", 2, "full", False) for X in (X1, shuffled(X2, SHUFFLED, rng)))
    fit = membership([Block.of(each, 2, "full", False, rng, SERIAL) for each in data], rng, SERIAL)
    assert fit.shuffled == pytest.approx(SHUFFLED, abs=0.07)


@pytest.mark.rates
def test_a_rare_class_that_one_model_misses_is_not_taken_for_shuffled_rows():
    assert of_cell(Cell("16 variables", 4, 400, "rare"), 0, 15)["concordant"] >= 12


def test_the_verdict_heads_the_printout(iris):
    sepals, petals = iris.iloc[:, :2], iris.iloc[:, 2:4]
    assert repr(pickle.loads(pickle.dumps(run(sepals, petals)))).startswith("Concordant. The partitions agree as well")
    assert repr(run(sepals, shuffled(petals, 0.5, np.random.default_rng(0)))).startswith("Discordant. ")


def test_answers_give_the_same_test_from_any_container():
    cell = Cell("answers with 20% gaps", 5)
    X1, X2 = (
        X.apply(lambda item: item.cat.rename_categories(list("abc"))) for X in cell.draw(np.random.default_rng(0))
    )
    expected = run(X1, X2)
    assert expected.verdict == "concordant"
    text = X1.astype("str").rename(columns=str)
    for same in (text, pl.from_pandas(text), text.to_numpy(), text.to_numpy().tolist()):
        assert repr(run(same, X2)) == repr(expected)


def test_a_clusterer_gets_indicators_and_ranks_with_gaps_at_the_mean():
    grades = pd.Categorical(["low", "high", None, "mid"], ["low", "mid", "high"], ordered=True)
    answers, seen = pd.DataFrame({"milk": [True, False, True, None], "grade": grades}), []
    run(answers, answers, 2, n_replicates=1, clusterer=lambda X: seen.append(X) or X[:, 0] > 0.5)
    expected = [[0, 1, 0], [1, 0, 2**0.5], [0, 1, 0.5**0.5], [1 / 3, 2 / 3, 0.5**0.5]]
    np.testing.assert_allclose(seen[0], expected)


@pytest.mark.parametrize("covariance", ["full", "diagonal"])
def test_skewed_classes_are_made_of_the_rows_and_keep_their_strays(covariance):
    rng = np.random.default_rng(0)
    X = 4.0 * (rng.random((6000, 1)) < 0.3) + rng.exponential(size=(6000, 4))
    fitted = run(X[:, :2], X[:, 2:], 2, covariance=covariance, n_replicates=1).model
    drawn, classes = fitted.sample(30_000, rng=0)
    assert np.isin(drawn, X).all()
    np.testing.assert_allclose(fitted.proportions, [0.7, 0.3], atol=0.02)
    np.testing.assert_allclose(fitted.means, [[1] * 4, [5] * 4], atol=0.08)
    np.testing.assert_allclose((drawn[classes == 0] > 4).mean(axis=0), np.exp(-4), rtol=0.3)


@pytest.mark.parametrize("covariance", ["full", "diagonal"])
def test_the_model_pairs_the_classes_of_the_blocks(covariance):
    means, variances = [[0, 0, 9], [6, 0, 18], [3, 6, 0]], [[1, 1, 2], [0.5, 2, 1], [2, 1, 0.5]]
    X, _ = cg.LatentClassModel([1 / 3] * 3, means, variances).sample(9000, rng=0)
    fitted = run(X[:, :2], X[:, 2:], covariance=covariance, n_replicates=1).model
    order = np.argsort(fitted.means[:, 2])[[1, 2, 0]]
    np.testing.assert_allclose(fitted.means[order], means, atol=0.1)
    expected = variances if covariance == "diagonal" else list(map(np.diag, variances))
    np.testing.assert_allclose(fitted.covariances[order], expected, atol=0.15)


def test_a_shuffled_block_keeps_its_own_classes_in_the_model(model):
    X1, X2 = np.hsplit(model.sample(10_000, rng=0)[0], 2)
    test = run(X1, X2[::-1], n_replicates=19)
    assert test.pvalue == 0.05
    np.testing.assert_allclose(np.sort(test.model.means, axis=0), np.sort(model.means, axis=0), atol=0.1)


@pytest.mark.parametrize("index", ["j_index", "max_kappa", cg.rv, "adjusted_mutual_info", "variation_of_information"])
def test_any_index_is_measured_between_the_partitions_and_set_against_the_null(blocks, index):
    test = run(*blocks, index=index)
    assert test.statistic == getattr(cg, test.index)(*test.partitions)
    assert test.pvalue == test.null.pvalue(index, test.statistic) > 0.05
    assert run(blocks[0], blocks[1][::-1], index=index).pvalue == 0.01


def test_scaling_makes_the_units_of_a_column_irrelevant(blocks):
    X1, X2 = blocks
    plain, stretched = run(X1, X2, scale=True), run(X1 * [1000, 1], X2, scale=True)
    assert stretched.statistic == plain.statistic > run(X1 * [1000, 1], X2).statistic + 0.1
    assert stretched.null.samples["rv"].mean() == pytest.approx(plain.null.samples["rv"].mean(), abs=0.003)


def test_scaling_does_not_make_clusters_of_rounding_errors(blocks):
    X1, X2 = blocks
    rounded = np.c_[X1, np.resize([0.3, 0.1 + 0.2], len(X1))]
    assert run(rounded, X2, scale=True).statistic == run(X1, X2, scale=True).statistic


def test_data_and_replicates_reach_the_clusterer_scaled_alike(blocks):
    seen = []

    def signs(block):
        seen.append([block.mean(axis=0), block.std(axis=0)])
        return np.where(block[:, 0] > 0, "high", "low")

    test = run(*(np.insert(X, 2, 0.1, axis=1) for X in blocks), scale=True, clusterer=signs, n_replicates=4)
    np.testing.assert_allclose(seen, [[[0, 0, 0], [1, 1, 0]]] * 10, atol=1e-12)
    assert np.array_equal(test.partitions[0] == "high", blocks[0][:, 0] > blocks[0][:, 0].mean())


def test_a_clusterer_that_overwrites_its_block_harms_nothing(blocks):
    def careless(block):
        labels = block[:, 0] > 1
        block[:] = 0
        return labels

    before = np.hstack(blocks)
    assert run(*blocks, clusterer=careless).pvalue == run(*blocks, clusterer=lambda X: X[:, 0] > 1).pvalue
    assert np.array_equal(np.hstack(blocks), before)


@pytest.mark.parametrize("convert", [np.ndarray.tolist, np.asfortranarray, pd.DataFrame, pl.DataFrame])
def test_every_kind_of_table_gives_the_same_test(blocks, convert):
    assert repr(run(*map(convert, blocks))) == repr(run(*blocks))


@given(
    arrays(float, st.tuples(st.integers(2, 70), st.just(5)), elements=st.integers(-2, 2) | st.floats(width=32)),
    st.integers(1, 4),
    st.integers(2, 4),
    st.sampled_from(["full", "diagonal"]),
    st.booleans(),
)
def test_any_tables_give_a_verdict_or_a_named_cause(X, split, k, covariance, scale):
    X.flags.writeable = False
    arguments, options = (*np.hsplit(X, [split]), k), {"covariance": covariance, "scale": scale, "n_replicates": 9}
    if np.isfinite(X).all() and min(len(np.unique(block, axis=0)) for block in arguments[:2]) >= k:
        test = run(*arguments, **options)
        assert test.verdict == "inconclusive"
        assert not test.pvalue < 0.1
        assert test.statistic == cg.j_index(*test.partitions)
    else:
        with pytest.raises(ValueError, match=r"NaN or infinite|distinct row"):
            run(*arguments, **options)


def test_the_name_of_a_clusterer_stays_text_in_html(blocks):
    assert "&lt;lambda&gt;" in run(*blocks, clusterer=lambda X: X[:, 0] > 1)._repr_html_()


@pytest.mark.parametrize(
    ("options", "error", "message"),
    [
        ({"X2": np.eye(5)}, ValueError, "300 and 5 rows"),
        ({"X2": np.empty((300, 0))}, ValueError, "X2 is empty"),
        ({"X2": np.full((300, 1), np.nan)}, ValueError, "X2 has (NaN|no values)"),
        ({"X2": np.eye(300, 1)}, ValueError, "X2 has only 2 distinct rows"),
        ({"X2": pd.DataFrame(np.eye(300, 3))[::-1]}, ValueError, "different indexes"),
        ({"X2": pd.DataFrame({"age": range(300), "tea": "green"})}, TypeError, "column 'age'.*category.*'tea'"),
        ({"X2": pd.DataFrame({"tea": ["Yes", "yes "] * 150})}, ValueError, "column 'tea' of X2 holds 'Yes' beside"),
        ({"X2": pd.DataFrame({"tea": ["yes", "no"] * 150})}, ValueError, "X2 has only 2 distinct rows"),
        ({"n_classes": 1}, ValueError, "at least 2"),
        ({"index": "kappa"}, ValueError, "max_kappa"),
        ({"covariance": "diag"}, ValueError, "covariance"),
        ({"scale": "no"}, TypeError, "scale"),
    ],
)
def test_a_bad_argument_is_named(blocks, options, error, message):
    with pytest.raises(error, match=message):
        run(**{"X1": pd.DataFrame(blocks[0]), "X2": blocks[1]} | options)


@pytest.mark.parametrize("seed", range(4))
def test_blocks_that_share_classes_need_not_be_correlated(seed):
    rng = np.random.default_rng(seed)
    classes = rng.choice(3, (600, 1), p=[0.55, 0.33, 0.12])
    blocks = (4 * np.take(means, classes) + rng.exponential(size=(600, 1)) for means in ([0, 1, 2], [1, 2, 0]))
    assert cg.concordance_test(*blocks, 3, n_replicates=99, rng=seed).pvalue > 0.01
