import dataclasses
import pickle

import numpy as np
import pandas as pd
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from scipy import stats

import congruo as cg
from congruo._kernels.mixture import Mixture, improve_together
from congruo._threads import NEVER
from studies.concordance import SHUFFLED, Cell, draw_blocks, rejections
from tests.oracles import latent as oracle


def run(X1, X2, n_classes=3, **options):
    return cg.concordance_test(X1, X2, n_classes, **{"n_replicates": 99, "rng": 0} | options)


@pytest.mark.parametrize(
    "cell",
    [
        Cell("independent", 4, 400, "unequal"),
        Cell("correlated", 6, 400, "equal"),
        Cell("Student 5", 5, 400, "unequal"),
    ],
)
def test_concordant_data_are_seldom_rejected_and_shuffled_data_nearly_always(cell):
    assert rejections(cell, 0, "full", range(200), 39) <= 0.09 * 200
    assert rejections(cell, SHUFFLED, "full", range(60), 39) >= 0.95 * 60


@pytest.mark.parametrize("shape", ["exponential", "turned exponential", "lognormal", "mixed", "five points"])
def test_classes_of_other_shapes_keep_the_level_and_the_power(shape):
    cell = Cell(shape, 5, 400, "unequal")
    assert rejections(cell, 0, "full", range(30), 19) <= 2
    assert rejections(cell, SHUFFLED, "full", range(5), 19) == rejections(cell, 1, "full", range(5), 19) == 5


def test_unrelated_blocks_are_rejected_though_their_classes_are_faint():
    assert rejections(Cell("five points", 3, 400, "unequal"), 1, "full", range(20), 19) >= 19


def test_classes_that_overlap_much_keep_the_level():
    assert rejections(Cell("independent", 1.5, 2000, "unequal"), 0, "full", range(15), 19) <= 2


def test_noise_variables_leave_the_test_its_power():
    assert rejections(Cell("noisy", 3, 400, "unequal"), SHUFFLED, "full", range(20), 39) >= 15


@pytest.mark.parametrize("covariance", ["full", "diagonal"])
def test_skewed_classes_are_made_of_the_rows_and_keep_their_strays(covariance):
    rng = np.random.default_rng(0)
    X = 4.0 * (rng.random((6000, 1)) < 0.3) + rng.exponential(size=(6000, 4))
    mother = run(X[:, :2], X[:, 2:], 2, covariance=covariance, n_replicates=1).model
    drawn, classes = mother.sample(30_000, rng=0)
    assert np.isin(drawn, X).all()
    np.testing.assert_allclose(mother.proportions, [0.7, 0.3], atol=0.02)
    np.testing.assert_allclose(mother.means, [[1] * 4, [5] * 4], atol=0.08)
    np.testing.assert_allclose((drawn[classes == 0] > 4).mean(axis=0), np.exp(-4), rtol=0.3)


@pytest.mark.parametrize("covariance", ["full", "diagonal"])
def test_the_mother_model_pairs_the_classes_of_the_blocks(covariance):
    means, variances = [[0, 0, 9], [6, 0, 18], [3, 6, 0]], [[1, 1, 2], [0.5, 2, 1], [2, 1, 0.5]]
    X, _ = cg.LatentClassModel([1 / 3] * 3, means, variances).sample(9000, rng=0)
    mother = run(X[:, :2], X[:, 2:], covariance=covariance, n_replicates=1).model
    order = np.argsort(mother.means[:, 2])[[1, 2, 0]]
    np.testing.assert_allclose(mother.means[order], means, atol=0.1)
    expected = variances if covariance == "diagonal" else list(map(np.diag, variances))
    np.testing.assert_allclose(mother.covariances[order], expected, atol=0.15)


@pytest.mark.parametrize("covariance", ["full", "diagonal"])
@pytest.mark.parametrize("degrees", [4, 8])
def test_only_a_block_with_heavy_tails_gets_them(covariance, degrees):
    rng = np.random.default_rng(0)
    centres = np.array([[0, 0], [6, 0], [3, 6]])[rng.integers(3, size=20_000)]
    heavy = centres + stats.multivariate_t([0, 0], df=degrees).rvs(len(centres), rng)
    mother = run(centres + rng.normal(size=centres.shape), heavy, covariance=covariance, n_replicates=1).model
    assert mother.tails == {(2, 3): pytest.approx(degrees, rel=0.12)}
    variances = mother.covariances if covariance == "diagonal" else mother.covariances.diagonal(axis1=1, axis2=2)
    np.testing.assert_allclose(variances, [[1, 1, *[degrees / (degrees - 2)] * 2]] * 3, rtol=0.1)


def test_collinear_and_constant_columns_are_not_taken_for_tails(blocks):
    X1, X2 = blocks
    assert run(np.column_stack([X1, X1.sum(axis=1), np.ones(len(X1))]), X2).model.tails == {}


def test_a_shuffled_block_keeps_its_own_classes_in_the_model(model):
    X1, X2 = np.hsplit(model.sample(10_000, rng=0)[0], 2)
    shuffled = run(X1, X2[::-1], n_replicates=19)
    assert shuffled.pvalue == 0.05
    np.testing.assert_allclose(np.sort(shuffled.model.means, axis=0), np.sort(model.means, axis=0), atol=0.1)


@pytest.mark.kernel
@pytest.mark.parametrize("n", [127, 128, 129, 1000])
@pytest.mark.parametrize("full", [True, False])
@pytest.mark.parametrize("degrees", [0, 4.5])
def test_steps_on_two_blocks_together_are_those_of_plain_em(n, full, degrees):
    blocks = draw_blocks(Cell("correlated", 3, n, "unequal"), SHUFFLED, np.random.default_rng(0))
    starts = [np.digitize(X[:, 0], [0.7, 2.2]).astype(np.int32) for X in blocks]
    mixtures = [
        Mixture(X.T.copy(), start, 3, full, np.zeros(2), NEVER) for X, start in zip(blocks, starts, strict=True)
    ]
    for mixture in mixtures:
        mixture.degrees, mixture.dimension = degrees, 2
    table, means = oracle.em_together(blocks, starts, full, 5, degrees)
    ours = np.outer(mixtures[0].sizes, mixtures[1].sizes) / n
    improve_together(*mixtures, ours, 5)
    np.testing.assert_allclose(ours, table, rtol=1e-8)
    np.testing.assert_allclose([mixture.means for mixture in mixtures], means, atol=1e-8)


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


def test_the_sepals_and_petals_of_iris_are_concordant(iris):
    assert run(iris.iloc[:, :2], iris.iloc[:, 2:4]).pvalue > 0.05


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
def test_any_tables_give_a_pvalue_or_a_named_cause(X, split, k, covariance, scale):
    X.flags.writeable = False
    arguments, options = (*np.hsplit(X, [split]), k), {"covariance": covariance, "scale": scale, "n_replicates": 9}
    if np.isfinite(X).all() and min(len(np.unique(block, axis=0)) for block in arguments[:2]) >= k:
        test = run(*arguments, **options)
        assert 0.1 <= test.pvalue <= 1
        assert test.statistic == cg.j_index(*test.partitions)
    else:
        with pytest.raises(ValueError, match=r"NaN or infinite|distinct row"):
            run(*arguments, **options)


def test_the_printed_result_says_what_follows(blocks):
    X1, X2 = blocks
    assert "share one partition of 300 individuals" in repr(pickle.loads(pickle.dumps(run(X1, X2))))
    assert "is not rejected" in repr(run(X1, X2))
    assert "is rejected" in repr(run(X1, X2[::-1], n_replicates=19))
    assert "too few replicates" in repr(run(X1, X2[::-1], n_replicates=18))


def test_the_name_of_a_clusterer_stays_text_in_html(blocks):
    assert "&lt;lambda&gt;" in run(*blocks, clusterer=lambda X: X[:, 0] > 1)._repr_html_()


@pytest.mark.parametrize("change", [{"null": None}, {"index": "rand"}, {"pvalue": "low"}, {"statistic": np.nan}])
def test_an_altered_result_is_refused(blocks, change):
    with pytest.raises((TypeError, ValueError), match=r"null|rand|pvalue|statistic"):
        repr(dataclasses.replace(run(*blocks), **change))


@pytest.mark.parametrize(
    ("options", "error", "message"),
    [
        ({"X2": np.eye(5)}, ValueError, "300 and 5 rows"),
        ({"X2": np.empty((300, 0))}, ValueError, "X2 is empty"),
        ({"X2": np.full((300, 1), np.nan)}, ValueError, "X2 has NaN"),
        ({"X2": np.eye(300, 1)}, ValueError, "X2 has only 2 distinct rows"),
        ({"X2": pd.DataFrame(np.eye(300, 3))[::-1]}, ValueError, "different indexes"),
        ({"n_classes": 1}, ValueError, "at least 2"),
        ({"index": "kappa"}, ValueError, "max_kappa"),
        ({"covariance": "diag"}, ValueError, "covariance"),
        ({"scale": "no"}, TypeError, "scale"),
    ],
)
def test_a_bad_argument_is_named(blocks, options, error, message):
    with pytest.raises(error, match=message):
        run(**{"X1": pd.DataFrame(blocks[0]), "X2": blocks[1]} | options)


def test_overlapping_classes_of_one_variable_keep_the_level():
    def rejects(seed):
        rng = np.random.default_rng(seed)
        centres = 2.0 * rng.choice(3, (400, 1), p=[0.6, 0.25, 0.15])
        blocks = (centres + rng.uniform(0, 12**0.5, centres.shape) for _ in range(2))
        return cg.concordance_test(*blocks, 3, n_replicates=39, rng=seed).pvalue <= 0.05

    assert sum(map(rejects, range(30))) <= 6


@pytest.mark.parametrize("seed", range(4))
def test_blocks_that_share_classes_need_not_be_correlated(seed):
    rng = np.random.default_rng(seed)
    classes = rng.choice(3, (600, 1), p=[0.55, 0.33, 0.12])
    blocks = (4 * np.take(means, classes) + rng.exponential(size=(600, 1)) for means in ([0, 1, 2], [1, 2, 0]))
    assert cg.concordance_test(*blocks, 3, n_replicates=99, rng=seed).pvalue > 0.01
