import pickle

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats
from sklearn.cluster import KMeans

import congruo as cg
from examples.paper_experiment import MODEL as PAPER_MODEL
from tests.oracles import latent as oracle

BLOCKS = [0, 1], [2, 3]


def simulate(model, n=200, blocks=BLOCKS, **options):
    return cg.simulate_concordance(model, n, blocks, **{"n_replicates": 50, "rng": 0} | options)


@pytest.mark.kernel
def test_the_distributions_are_those_of_a_pure_python_simulation(model):
    ours = simulate(model, 100, n_replicates=4000, n_init=1, init="random").samples
    theirs = oracle.simulate(model, 100, BLOCKS, 400, seed=0)
    assert list(ours) == list(theirs)
    assert min(stats.ks_2samp(ours[name], theirs[name]).pvalue for name in ours) > 0.01


def test_scikit_learn_as_the_clusterer_gives_the_same_distribution(model):
    theirs = simulate(model, n_replicates=150, clusterer=KMeans(3, n_init=3, random_state=0).fit_predict)
    ours = simulate(model, n_replicates=2000, n_init=3)
    assert stats.ks_2samp(ours.samples["j_index"], theirs.samples["j_index"]).pvalue > 0.01


def test_the_recorded_indices_are_those_of_the_clusterers_labels(model):
    partitions, reused = [], np.empty(200, int)

    def thirds(block):
        reused[:] = np.digitize(block[:, 0], [1, 3])
        partitions.append(reused.tolist())
        return reused

    samples = simulate(model, n_replicates=5, clusterer=thirds).samples
    for replicate in range(5):
        expected = oracle.four_indices(*partitions[2 * replicate : 2 * replicate + 2])
        assert {name: values[replicate] for name, values in samples.items()} == pytest.approx(expected)


def test_the_clusterer_sees_the_chosen_columns_with_their_covariance():
    covariance, seen = 0.8 ** np.abs(np.subtract.outer(range(5), range(5))), []
    model = cg.LatentClassModel([1], [[0, 10, 20, 30, 40]], [covariance])
    simulate(model, 50_000, ([4, 0], [1]), n_replicates=1, clusterer=lambda X: seen.append(X) or ["one"] * len(X))
    assert [block.shape[1] for block in seen] == [2, 1]
    np.testing.assert_allclose(np.hstack(seen).mean(axis=0), [40, 0, 10], atol=0.03)
    np.testing.assert_allclose(np.cov(np.hstack(seen).T), covariance[np.ix_([4, 0, 1], [4, 0, 1])], atol=0.03)


def test_chosen_columns_keep_their_tails():
    model, seen = cg.LatentClassModel([1], [[0, 0, 0]], [np.eye(3)], {(2,): 3}), []
    simulate(model, 5000, ([2], [0]), n_replicates=1, clusterer=lambda X: seen.append(X) or ["one"] * len(X))
    assert stats.kurtosis(seen[0]) > 3 > 0.3 > stats.kurtosis(seen[1])


def test_two_classes_on_a_line_agree_as_theory_says():
    error = stats.norm.cdf(-1.5)
    null = simulate(cg.LatentClassModel([0.5, 0.5], [[0, 0], [3, 3]], np.ones((2, 2))), 20_000, ([0], [1]))
    assert null.samples["max_kappa"].mean() == pytest.approx((1 - 2 * error) ** 2, abs=0.002)


@pytest.mark.parametrize("k", [1, 2, 70])
def test_classes_without_scatter_agree_perfectly(k):
    model = cg.LatentClassModel(np.full(k, 1 / k), np.arange(4 * k).reshape(k, 4), np.zeros((k, 4)))
    assert all((values == 1).all() for values in simulate(model, n_replicates=3).samples.values())


def test_a_longer_run_begins_with_the_shorter_one_and_another_seed_differs(model):
    short, long, other = (
        simulate(model, n_replicates=count, rng=seed).samples["rv"] for count, seed in ((70, 0), (200, 0), (70, 1))
    )
    assert np.array_equal(short, long[:70])
    assert len(set(long) | set(other)) > 260


def test_the_papers_experiment_has_two_modes_and_accepts_its_example():
    null = simulate(PAPER_MODEL, 1000, n_replicates=1000, n_init=1, init="random")
    low, between, high = np.histogram(null.samples["j_index"], [0.35, 0.52, 0.57, 0.75])[0]
    assert null.samples["j_index"].mean() == pytest.approx(0.617, abs=0.01)
    assert between < 15 < 70 < low < high
    assert min(null.pvalue("j_index", 0.648), null.pvalue("max_kappa", 0.787)) > 0.05


@given(
    st.lists(st.integers(0, 20), min_size=19, max_size=120),
    st.sampled_from([0.05, 0.07, 0.1, 0.29, 0.5, 0.999]),
    st.sampled_from([("j_index", 1), ("variation_of_information", -1)]),
)
def test_the_pvalue_is_at_most_alpha_exactly_beyond_the_critical_value(counts, alpha, direction):
    index, sign = direction
    null = cg.NullDistribution({index: np.array(counts) / 20}, 10, "hand")
    critical = null.critical_value(index, alpha)
    assert null.pvalue(index, critical - sign * 1e-6) <= alpha < null.pvalue(index, critical)


def test_the_pvalue_counts_the_observation_and_ties():
    null = cg.NullDistribution({"rv": [0.1, 0.2, 0.2, 0.4]}, 10, "hand")
    assert [null.pvalue(cg.rv, value) for value in (0, 0.2, 1)] == [0.2, 0.8, 1]


def test_the_result_prints_its_method_and_survives_a_pickle(model):
    null = simulate(model, n_init=1, init="random")
    assert repr(pickle.loads(pickle.dumps(null))) == repr(null)
    for words in ("50 replicates of 200 individuals", "1 random start)", f"{null.critical_value('rv'):.4f}"):
        assert words in repr(null)


@pytest.mark.parametrize(
    ("ask", "error", "message"),
    [
        (lambda null: null.critical_value("j_index", 0.001), ValueError, "at least 999"),
        (lambda null: null.critical_value("j_index", 5), ValueError, "between 0 and 1"),
        (lambda null: null.critical_value("rand"), ValueError, "rand was not recorded"),
        (lambda null: null.pvalue("J", 0.5), ValueError, "index must be one of"),
        (lambda null: null.pvalue("rv", np.nan), ValueError, "finite"),
        (lambda null: null.pvalue("rv", "0.5"), TypeError, "number"),
    ],
)
def test_a_bad_question_is_named(model, ask, error, message):
    with pytest.raises(error, match=message):
        ask(simulate(model))


@pytest.mark.parametrize(
    ("options", "error", "message"),
    [
        ({"blocks": ([0, 1], [1, 2])}, ValueError, "overlap: column 1"),
        ({"blocks": ([0, 1], [])}, ValueError, r"blocks\[1\] is empty"),
        ({"blocks": ([0, 0], [1])}, ValueError, "repeats column 0"),
        ({"blocks": ([0], range(1, 10**12))}, ValueError, "names column 4"),
        ({"blocks": ([0], [-1])}, ValueError, "at least 0"),
        ({"blocks": ([0], [1.0])}, TypeError, "integer"),
        ({"blocks": ([True], [False])}, TypeError, "integer"),
        ({"blocks": [0, 1]}, TypeError, "two lists"),
        ({"blocks": ([0], [1], [2])}, TypeError, "two lists"),
        ({"model": np.eye(4)}, TypeError, "must be a LatentClassModel"),
        ({"n": 2}, ValueError, "3 classes"),
        ({"n": 10**10}, ValueError, "at most"),
        ({"n": 10**9, "workers": 50}, ValueError, "GiB"),
        ({"n_replicates": 0}, ValueError, "n_replicates"),
        ({"n_replicates": 10**9}, ValueError, "n_replicates"),
        ({"n_init": 0}, ValueError, "n_init"),
        ({"init": "pca"}, ValueError, "init must be"),
        ({"workers": 0}, ValueError, "workers"),
        ({"executor": 4}, TypeError, "Executor"),
        ({"clusterer": KMeans(3)}, TypeError, "fit_predict"),
        ({"clusterer": lambda X: [0, 1]}, ValueError, "each of the 200 rows, not 2"),
        ({"clusterer": lambda X: X}, ValueError, "result of clusterer"),
        ({"clusterer": lambda X: None}, TypeError, "result of clusterer"),
        ({"clusterer": lambda X: X[:, 0] * np.nan}, ValueError, "missing label"),
    ],
)
def test_a_bad_argument_is_named(model, options, error, message):
    with pytest.raises(error, match=message):
        simulate(**{"model": model} | options)
