import math
import pickle

import numpy as np
import pytest
from hypothesis import given
from scipy.stats import contingency as scipy_contingency
from sklearn import metrics

import congruo as cg
from congruo.partitions.indices.registry import INDICES
from tests.oracles import partitions as oracle
from tests.partitions.support import (
    LABEL_FREE,
    PAPER,
    every_index,
    is_identical,
    label_pairs,
    random_counts,
    related,
    seeds,
    table,
)


def genie():
    return pytest.importorskip("genieclust.compare_partitions", reason="it has no build for this Python")


PEERS = [
    (cg.rand, metrics.rand_score),
    (cg.adjusted_rand, metrics.adjusted_rand_score),
    (cg.fowlkes_mallows, metrics.fowlkes_mallows_score),
    (cg.mutual_info, metrics.mutual_info_score),
    (cg.normalized_mutual_info, metrics.normalized_mutual_info_score),
    (cg.adjusted_mutual_info, metrics.adjusted_mutual_info_score),
    (cg.homogeneity, metrics.homogeneity_score),
    (cg.completeness, metrics.completeness_score),
    (cg.v_measure, metrics.v_measure_score),
    (cg.kappa, metrics.cohen_kappa_score),
    (cg.rand, lambda a, b: genie().rand_score(a, b)),
    (cg.adjusted_rand, lambda a, b: genie().adjusted_rand_score(a, b)),
    (cg.fowlkes_mallows, lambda a, b: genie().fm_score(a, b)),
    (cg.mutual_info, lambda a, b: genie().mi_score(a, b)),
    (cg.normalized_mutual_info, lambda a, b: genie().normalized_mi_score(a, b)),
    (cg.adjusted_mutual_info, lambda a, b: genie().adjusted_mi_score(a, b)),
    (cg.pair_sets_index, lambda a, b: max(genie().pair_sets_index(a, b), 0)),
    (cg.cramers_v, lambda a, b: scipy_contingency.association(scipy_contingency.crosstab(a, b).count)),
]
HUGE_TABLES = [
    (np.array(PAPER) * 10**9).tolist(),
    [[10**12 - 3, 1], [1, 1]],
    [[10**12 - 12, 2, 0], [1, 4, 1], [0, 1, 3]],
    [[5 * 10**11, 1], [0, 5 * 10**11 - 1]],
    [[25 * 10**10 + 10**6, 25 * 10**10], [25 * 10**10, 25 * 10**10 - 10**6]],
    [[1, 5 * 10**11], [2, 5 * 10**11 - 3]],
]


@pytest.mark.parametrize(
    ("counts", "index", "expected"),
    [
        (PAPER, cg.kappa, 0.335060),
        (PAPER, cg.max_kappa, 0.786698),
        (PAPER, cg.j_index, 0.648297),
        (PAPER, cg.rv, 0.736449),
        ([[2, 1], [0, 2]], cg.j_index, 0.36),
        ([[2, 1], [0, 2]], cg.rv, 9 / 13),
        ([[2, 1], [0, 2]], cg.rand, 0.6),
        ([[2, 1], [0, 2]], cg.adjusted_rand, 1 / 6),
        ([[2, 1], [0, 2]], cg.goodman_kruskal_tau, 4 / 9),
        ([[1, 2], [3, 5]], cg.max_kappa, 1 / 34),
        ([[5, 0, 1], [1, 3, 2], [9, 3, 2]], cg.max_kappa, 0.155),
        ([[2, 5, 5], [4, 4, 1]], cg.max_kappa, 0.2),
        ([[2, 5, 5], [4, 4, 1]], cg.matched_accuracy, 9 / 21),
        ([[0, 0, 1], [0, 0, 1], [2, 1, 0]], cg.max_kappa, 3 / 8),
        ([[0, 0, 1], [0, 0, 1], [2, 1, 0], [0, 0, 0]], cg.max_kappa, 3 / 8),
        ([[2, 0], [2, 0], [0, 4]], cg.goodman_kruskal_tau, 1),
        ([[2, 2, 0], [0, 0, 4]], cg.goodman_kruskal_tau, 0.6),
        ([[88, 14, 18], [10, 40, 10], [2, 6, 12]], cg.kappa, 29 / 59),
        ([[2, 0], [2, 0], [0, 4]], cg.asymmetric_rand, 1),
        ([[2, 1], [0, 2]], cg.pair_precision, 1 / 2),
        ([[2, 1], [0, 2]], cg.pair_recall, 1 / 2),
        ([[2, 1], [0, 2]], cg.bcubed_precision, 11 / 15),
        ([[2, 1], [0, 2]], cg.bcubed_recall, 11 / 15),
        ([[2, 1], [0, 2]], cg.element_similarity, 3 / 5),
        ([[3], [4]], cg.goodman_kruskal_tau, 1),
        ([[3], [4]], cg.cramers_v, 0),
        ([[3, 4]], cg.cramers_v, 0),
        ([[2, 2, 0], [0, 0, 4]], cg.normalized_clustering_accuracy, 0.5),
        ([[1, 1, 1], [1, 1, 1]], cg.normalized_clustering_accuracy, 0),
    ],
)
def test_known_values(counts, index, expected):
    assert index(table(counts)) == pytest.approx(expected, abs=5e-7)


@pytest.mark.parametrize("name", LABEL_FREE)
def test_indices_follow_their_definitions(name):
    rng = np.random.default_rng(0)
    for counts in (random_counts(rng, 4) for _ in range(300)):
        if not is_identical(counts):
            expected = getattr(oracle, name)(counts.tolist())
            assert getattr(cg, name)(table(counts)) == pytest.approx(expected, abs=1e-12), counts


@pytest.mark.parametrize(("n", "p", "q"), [(50, 2, 2), (300, 5, 5), (1000, 3, 8), (2000, 40, 25), (100_000, 2, 3)])
def test_indices_agree_with_peers(n, p, q):
    a, b = related(n, p, q)
    for index, peer in PEERS:
        assert index(a, b) == pytest.approx(peer(a, b), abs=1e-10), peer


@pytest.mark.parametrize(("n", "p", "q"), [(50, 2, 2), (1000, 3, 8), (2000, 40, 25)])
def test_options_and_pair_scores_agree_with_scikit_learn(n, p, q):
    a, b = related(n, p, q)
    for method in ("arithmetic", "geometric", "min", "max"):
        for name in ("normalized_mutual_info", "adjusted_mutual_info"):
            expected = getattr(metrics, f"{name}_score")(a, b, average_method=method)
            assert getattr(cg, name)(a, b, average_method=method) == pytest.approx(expected, abs=1e-10)
    for beta in (0, 0.5, 2, np.int8(30)):
        assert cg.v_measure(a, b, beta=beta) == pytest.approx(
            metrics.v_measure_score(a, b, beta=float(beta)), abs=1e-10
        )
    (_, only_b), (only_a, both) = metrics.pair_confusion_matrix(a, b)
    assert (cg.pair_precision(a, b), cg.pair_recall(a, b)) == (both / (both + only_b), both / (both + only_a))


@pytest.mark.parametrize(
    ("index", "options", "error"),
    [
        (cg.normalized_mutual_info, {"average_method": "mean"}, ValueError),
        (cg.adjusted_mutual_info, {"average_method": None}, ValueError),
        (cg.v_measure, {"beta": -1.0}, ValueError),
        (cg.v_measure, {"beta": math.nan}, ValueError),
        (cg.v_measure, {"beta": "2"}, TypeError),
        (cg.kappa, {"weighting": "cubic"}, ValueError),
    ],
)
def test_a_bad_option_is_refused_even_for_identical_partitions(index, options, error):
    with pytest.raises(error, match=next(iter(options))):
        index([0, 1], [0, 1], **options)


@pytest.mark.parametrize("k", [2, 5, 30])
def test_matched_accuracies_agree_with_genieclust(k):
    a, b = related(2000, k, k, copied=0.1)
    assert cg.normalized_clustering_accuracy(a, b) == pytest.approx(genie().normalized_clustering_accuracy(a, b), 1e-10)
    assert (k * cg.matched_accuracy(a, b) - 1) / (k - 1) == pytest.approx(
        genie().normalized_pivoted_accuracy(a, b), 1e-10
    )


@pytest.mark.parametrize("counts", HUGE_TABLES)
@pytest.mark.parametrize("name", [name for name in LABEL_FREE if name != "adjusted_mutual_info"])
def test_counts_summing_to_a_trillion_keep_their_digits(name, counts):
    assert getattr(cg, name)(table(counts)) == pytest.approx(getattr(oracle, name)(counts), rel=1e-9, abs=2e-16)


def test_variation_of_information_sees_one_stray_among_a_trillion():
    counts = HUGE_TABLES[3]
    assert cg.variation_of_information(table(counts)) == pytest.approx(
        oracle.variation_of_information(counts), 1e-12, 0
    )


def test_expected_information_of_a_trillion_reaches_its_chi_squared_limit():
    counts = HUGE_TABLES[4]
    expected = (oracle.mutual_info(counts) - 1 / 2e12) / math.log(2)
    assert cg.adjusted_mutual_info(table(counts)) == pytest.approx(expected, abs=2e-16)


def test_conditional_entropies_of_a_full_table_follow_their_definition():
    counts = np.random.default_rng(0).integers(5, size=(9, 12)) + np.eye(9, 12, dtype=int) * 10**6
    for name in ("conditional_entropy", "variation_of_information"):
        assert getattr(cg, name)(table(counts)) == pytest.approx(getattr(oracle, name)(counts.tolist()), rel=1e-13)


def test_a_few_strays_among_a_trillion_are_not_adjusted_away():
    counts = HUGE_TABLES[2]
    assert cg.adjusted_mutual_info(table(counts)) == pytest.approx(oracle.normalized_mutual_info(counts), rel=1e-9)


def test_crossed_halves_have_their_closed_forms():
    n = 10**6
    a, b = np.arange(n) % 2, np.arange(n) // 2 % 2
    assert cg.adjusted_rand(a, b) == pytest.approx(-1 / (n - 2), rel=1e-14, abs=0)
    assert cg.fowlkes_mallows(a, b) == pytest.approx((n / 4 - 1) / (n / 2 - 1), rel=1e-14)


def test_adjusted_mutual_info_is_exact_with_thousands_of_classes():
    n = 10**6
    a, b = np.arange(n) % 8000, np.arange(n) % 7000
    expected = sum(
        8000 * repeats * math.comb(c, k) * math.comb(n - c, 125 - k) / math.comb(n, 125) * k * math.log(n * k / 125 / c)
        for c, repeats in ((143, 6000), (142, 1000))
        for k in range(1, 30)
    )
    mean_entropy = (oracle.entropy([125] * 8000) + oracle.entropy([143] * 6000 + [142] * 1000)) / 2
    exact = (metrics.mutual_info_score(a, b) - expected / n) / (mean_entropy - expected / n)
    assert cg.adjusted_mutual_info(a, b) == pytest.approx(exact, abs=1e-12)


@pytest.mark.parametrize("labels", [[7], [1, 1, 1], [0, 1, 2, 3], [0, 0, 1, 2, 2]])
def test_identical_partitions_get_the_perfect_score(labels):
    values = every_index(labels, [f"class {label}" for label in labels])
    assert values.pop("mutual_info") == pytest.approx(metrics.mutual_info_score(labels, labels))
    assert values.pop("variation_of_information") == values.pop("conditional_entropy") == 0
    assert set(values.values()) == {1.0}


@pytest.mark.parametrize(
    "index", [cg.j_index, cg.max_kappa, cg.adjusted_rand, cg.normalized_mutual_info, cg.adjusted_mutual_info]
)
def test_one_class_against_several_scores_zero(index):
    constant = np.zeros(100_000, int)
    one_changed = np.r_[constant[1:], 1]
    assert index(constant, one_changed) == index(one_changed, constant) == 0


def test_kappa_of_one_shared_label_is_nan_with_a_warning_at_the_call():
    with pytest.warns(RuntimeWarning, match="undefined") as caught:
        assert math.isnan(cg.kappa(["x", "x"], ["x", "x"]))
    assert caught[0].filename == __file__


@pytest.mark.parametrize(("a", "b"), [(["x", "y"], [0, 1]), (np.array([0, 1]), np.array([2, 3]))])
def test_kappa_without_a_common_label_points_to_max_kappa(a, b):
    with pytest.raises(ValueError, match="max_kappa"):
        cg.kappa(a, b)


def test_kappa_pairs_by_label_where_the_label_sets_differ():
    a, b = ["x", "y", "z", "z", "y"], ["y", "y", "z", "w", "y"]
    assert cg.kappa(a, b) == pytest.approx(metrics.cohen_kappa_score(a, b))


@given(label_pairs(), seeds)
def test_relabelling_and_row_order_change_no_index(pair, seed):
    rng = np.random.default_rng(seed)
    order = rng.permutation(len(pair[0]))
    a, b = (rng.choice(10**6, 7, replace=False)[side][order] for side in pair)
    assert every_index(a, b.astype(str)) == pytest.approx(every_index(*pair), abs=1e-12)


@given(label_pairs())
def test_indices_are_floats_with_their_declared_range_and_symmetry(pair):
    swapped = every_index(*pair[::-1])
    for name, value in every_index(*pair).items():
        assert type(value) is float
        assert INDICES[name].lowest <= value <= INDICES[name].highest, name
        assert not INDICES[name].symmetric or value == pytest.approx(swapped[name], abs=1e-12)


@given(label_pairs(), seeds)
def test_whole_weights_equal_repeated_rows(pair, seed):
    weights = np.r_[1, np.random.default_rng(seed).integers(4, size=len(pair[0]) - 1)]
    assert every_index(*pair, weights=weights) == every_index(*(side.repeat(weights) for side in pair))


@pytest.mark.parametrize("name", INDICES)
@pytest.mark.parametrize("scale", [0.37, 1e-12, 1e-300])
def test_fractional_counts_work_where_the_index_ignores_the_scale(name, scale):
    index, scaled = getattr(cg, name), table(np.array(PAPER) * scale)
    if INDICES[name].whole:
        with pytest.raises(ValueError, match="fractional"):
            index(scaled)
    else:
        assert index(scaled) == pytest.approx(index(table(PAPER)), abs=1e-12)


@given(label_pairs(), seeds)
def test_weights_of_wildly_different_sizes_give_values_in_range(pair, seed):
    rng = np.random.default_rng(seed)
    weights = 10 ** rng.uniform(-rng.choice([12, 30, 320]), 12, len(pair[0]))
    for name in LABEL_FREE:
        if not INDICES[name].whole:
            assert 0 <= getattr(cg, name)(*pair, weights=weights) <= INDICES[name].highest, name


def test_indices_pickle_by_name():
    assert pickle.loads(pickle.dumps(cg.max_kappa)) is cg.max_kappa
