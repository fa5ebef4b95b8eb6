import math

import numpy as np
import pytest
from hypothesis import given
from scipy import stats
from statsmodels.stats.inter_rater import cohens_kappa

import congruo as cg
from congruo._kernels.cells import recounted
from congruo._kernels.random_tables import draw_by_cells, draw_by_individuals
from congruo.partitions.indices.registry import INDICES
from studies.inference import class_shares, coverage, coverage_and_width, population, rejection_rate
from tests.partitions.support import LABEL_FREE, PAPER, label_pairs, related, table


def test_kappa_test_gives_the_published_errors():
    cohen = cg.kappa_test(table([[88, 14, 18], [10, 40, 10], [2, 6, 12]]))
    assert (cohen.kappa, cohen.standard_error) == pytest.approx((29 / 59, 0.0510018), abs=5e-8)
    stata = cg.kappa_test(table([[1395, 118], [261, 158]]))
    expected = 0.3411969, 0.0262914, 0.0220367
    assert (stata.kappa, stata.standard_error, stata.null_standard_error) == pytest.approx(expected, abs=5e-8)


def test_a_constant_rater_has_no_error_and_no_evidence():
    test = cg.kappa_test(table([[60, 29], [0, 0]]))
    assert (test.kappa, test.standard_error, test.pvalue) == (0, 0, 1)


def test_kappa_test_agrees_with_statsmodels():
    rng = np.random.default_rng(0)
    for size in rng.integers(3, 8, 100):
        counts = rng.integers(1, 30, (size, size)) + np.diag(rng.integers(20, size=size))
        counts[rng.integers(size)] *= rng.integers(2)
        ours, theirs = cg.kappa_test(table(counts)), cohens_kappa(counts)
        assert (*vars(ours).values(), *ours.confidence_interval()) == pytest.approx(
            [theirs[key] for key in ("kappa", "std_kappa", "std_kappa0", "pvalue_two_sided", "kappa_low", "kappa_upp")]
        )


@pytest.mark.parametrize("function", [cg.kappa_test, cg.independence_test, cg.confidence_interval])
def test_an_undefined_kappa_gives_nan(function):
    with pytest.warns(RuntimeWarning, match="undefined"):
        result = function([1, 1], [1, 1], **({} if function is cg.kappa_test else {"index": "kappa"}))
    assert math.isnan(result.low if function is cg.confidence_interval else result.pvalue)


@pytest.mark.kernel
@pytest.mark.parametrize("draw", [draw_by_cells, draw_by_individuals])
def test_drawn_tables_follow_their_exact_law(draw):
    rows, cols = np.array([3, 6, 2]), np.array([5, 2, 4])
    tables, seen = np.unique(draw(rows, cols, 1, 50_000), axis=0, return_counts=True)
    chances = stats.random_table(rows, cols).pmf(tables)
    assert chances.sum() == pytest.approx(1, abs=1e-3)
    assert stats.chisquare(seen, chances / chances.sum() * seen.sum()).pvalue > 1e-3


@pytest.mark.kernel
@pytest.mark.parametrize(
    ("good", "drawn", "n"),
    [(1, 1, 50), (40, 70, 100), (8192, 8192, 16_384), (4100, 300, 10**4), (10**6, 10**6, 10**12), (5, 10**14, 10**15)]
    + [(n // 3, n // 4, n) for n in (10**6, 10**12, 8 * 10**15)],
)
def test_a_drawn_cell_is_hypergeometric_at_any_size(good, drawn, n):
    cells = draw_by_cells(np.array([drawn, n - drawn]), np.array([good, n - good]), 2, 200_000)[:, 0, 0]
    mean = good * drawn / n
    if n <= 10**6:
        law = stats.hypergeom(n, good, drawn)
    elif mean < 10:
        law = stats.binom(good, drawn / n)
    else:
        law = stats.norm(mean, math.sqrt(mean * (1 - good / n) * (1 - drawn / n)))
    points = np.floor(mean + law.std() * np.linspace(-3, 3, 13))
    np.testing.assert_allclose((cells[:, None] <= points).mean(axis=0), law.cdf(points), atol=0.004)


@pytest.mark.parametrize("name", INDICES)
def test_samples_are_the_index_of_the_shuffled_labels(name):
    a, b = np.array([0, 0, 0, 1, 1, 2, 2, 2, 2]), np.array([1, 1, 3, 1, 2, 2, 2, 2, 3])
    index, rng = getattr(cg, name), np.random.default_rng(0)
    shuffled = np.array([index(a, rng.permutation(b)) for _ in range(3000)])
    test = cg.independence_test(a, b, index=name, n_resamples=3000, rng=0)
    assert set(test.samples.round(9)) == set(shuffled.round(9))
    direction = -1 if name in ("variation_of_information", "conditional_entropy") else 1
    assert test.statistic == index(a, b)
    assert test.pvalue == pytest.approx(np.mean(direction * (shuffled - test.statistic) > -1e-9), abs=0.035)


def test_the_pvalue_of_a_two_by_two_table_is_fishers():
    counts = [[30, 21], [22, 33]]
    pvalue = cg.independence_test(table(counts), index="kappa", n_resamples=99_999, rng=0).pvalue
    assert pvalue == pytest.approx(stats.fisher_exact(counts, "greater").pvalue, abs=0.002)


@pytest.mark.parametrize("name", ["mutual_info", "cramers_v"])
def test_a_trillion_individuals_follow_the_chi_squared_law(name):
    counts = np.outer([2, 3, 5], [1, 9]) * 10**10 + [[10**5, -(10**5)], [-(10**5), 10**5], [0, 0]]
    pvalue = cg.independence_test(table(counts), index=name, rng=0).pvalue
    assert pvalue == pytest.approx(stats.chi2_contingency(counts).pvalue, abs=0.015)


@pytest.mark.parametrize("name", INDICES)
def test_close_partitions_get_the_smallest_pvalue_which_is_not_zero(name):
    assert cg.independence_test(table(PAPER), index=name, n_resamples=99, rng=0).pvalue == 0.01


@pytest.mark.parametrize("name", ["kappa", "adjusted_rand", "adjusted_mutual_info"])
def test_sparse_tables_are_centred_on_chance(name):
    samples = cg.independence_test(*related(1000, 300, 200), index=name, n_resamples=500, rng=0).samples
    assert abs(samples.mean()) < 4 * stats.sem(samples)


@pytest.mark.parametrize(("n", "k", "name"), [(5000, 8, "rand"), (3000, 50, "max_kappa"), (3000, 500, "rv")])
def test_draws_are_bit_identical_for_any_number_of_workers(n, k, name):
    options = {"index": name, "n_resamples": 3000 if k == 8 else 100}
    one, two, seven, other = (
        cg.independence_test(*related(n, k, k), rng=seed, workers=workers, **options).samples.tolist()
        for seed, workers in ((1, 1), (1, 2), (1, 7), (2, 1))
    )
    assert one == two == seven != other


@pytest.mark.parametrize("index", ["adjusted_rand", "max_kappa", "variation_of_information"])
def test_the_five_percent_test_holds_its_level(index):
    assert 0.03 <= rejection_rate(class_shares(4, 0.05), 500, index, 600, n_resamples=39) <= 0.07


@pytest.mark.parametrize("index", ["j_index", "kappa", "adjusted_rand"])
@pytest.mark.parametrize(("k", "kappa", "errors"), [(4, 0.2, "next"), (4, 0.8, "random"), (20, 0.6, "random")])
def test_the_interval_covers_the_truth(index, k, kappa, errors):
    assert 0.92 <= coverage(population(class_shares(k, 0.02), kappa, errors), 500, index, 400) <= 0.98


@pytest.mark.parametrize("index", LABEL_FREE)
@pytest.mark.parametrize(("k", "kappa", "n"), [(25, 0.5, 100), (25, 0, 100), (4, 0, 500)])
def test_every_interval_covers_on_sparse_tables_and_at_independence(index, k, kappa, n):
    assert coverage(population(class_shares(k, 1 / k), kappa), n, index, 60) >= 0.88


@pytest.mark.parametrize("index", INDICES)
def test_every_interval_covers_with_a_class_of_two_percent(index):
    assert coverage(population(np.array([0.49, 0.49, 0.02]), 0.8), 200, index, 100) >= 0.9


@pytest.mark.parametrize("name", [name for name in INDICES if INDICES[name].without_one])
@given(label_pairs())
def test_the_formula_for_leaving_one_out_equals_counting_again(name, pair):
    cells, definition = cg.contingency(*pair)._cells, INDICES[name]
    if cells.total > 1:
        recounts = [definition(recounted(cells, cells.counts - one)) for one in np.eye(cells.n_cells)]
        assert definition.without_one(cells).tolist() == recounts


@pytest.mark.parametrize("index", ["normalized_mutual_info", "max_kappa"])
def test_an_ordinary_table_gets_an_interval_no_wider_than_the_index_varies(index):
    cells = population(class_shares(4, 0.25), 0.5)
    draws = np.random.default_rng(1).multinomial(500, cells.ravel(), 1000).reshape(-1, 4, 4)
    low, high = np.quantile([getattr(cg, index)(table(counts)) for counts in draws], [0.025, 0.975])
    assert coverage_and_width(cells, 500, index, 50)[1] == pytest.approx(high - low, rel=0.12)


def test_the_interval_covers_where_the_index_is_nearly_flat():
    assert coverage(population(class_shares(4, 0.25), 0.4, "next"), 500, "adjusted_rand", 600) >= 0.92


@pytest.mark.parametrize("counts", [PAPER, np.array(PAPER) * 10**9, 5 + 200 * np.eye(50, dtype=int)])
def test_the_interval_for_kappa_is_close_to_the_normal_one(counts):
    normal, ours = cg.kappa_test(table(counts)), cg.confidence_interval(table(counts), index="kappa", level=0.9)
    assert tuple(ours) == pytest.approx(tuple(normal.confidence_interval(0.9)), abs=0.15 * normal.standard_error)


def test_the_interval_is_not_too_wide_at_a_minimum_of_the_index():
    assert coverage(population(class_shares(10, 0.1), 0.4, "next"), 500, "j_index", 600) <= 0.98


def test_one_dissenter_gives_a_finite_interval_for_kappa():
    low, high = cg.confidence_interval(table([[9, 0], [0, 1]]), index="kappa")
    assert 0 < low < high == 1


@pytest.mark.parametrize("n", [20, 500, 10**6])
def test_identical_partitions_get_the_exact_binomial_interval_for_accuracy(n):
    interval = cg.confidence_interval(table(np.diag([n // 2, n // 4, n // 4])), index="matched_accuracy")
    assert tuple(interval) == pytest.approx(tuple(stats.binomtest(n, n).proportion_ci()), abs=1e-9)


@given(label_pairs())
def test_any_table_gives_a_pvalue_and_an_interval_in_range(pair):
    for name in LABEL_FREE:
        assert 0.1 <= cg.independence_test(*pair, index=name, n_resamples=9, rng=0).pvalue <= 1
        if len(pair[0]) > 1:
            low, high = cg.confidence_interval(*pair, index=name)
            assert INDICES[name].lowest <= low <= high <= INDICES[name].highest


@pytest.mark.parametrize(
    ("function", "options", "error", "message"),
    [
        (cg.kappa_test, {"weights": [0.5, 1, 1]}, ValueError, "whole counts"),
        (cg.independence_test, {"weights": [0.5, 1, 1], "index": "rv"}, ValueError, "whole counts"),
        (cg.confidence_interval, {"weights": [0.5, 1, 1], "index": "rv"}, ValueError, "whole counts"),
        (cg.confidence_interval, {"weights": [0, 0, 1]}, ValueError, "at least 2"),
        (cg.confidence_interval, {"level": 95}, ValueError, "between 0 and 1"),
        (cg.independence_test, {"n_resamples": 0}, ValueError, "at least 1"),
        (cg.independence_test, {"n_resamples": 10**12}, ValueError, "at most"),
        (cg.independence_test, {"n_resamples": 9.5}, TypeError, "integer"),
        (cg.independence_test, {"index": "silhouette"}, ValueError, "index must be one of"),
        (cg.independence_test, {"resamples": 9}, TypeError, "resamples"),
    ],
)
def test_bad_options_are_refused(function, options, error, message):
    with pytest.raises(error, match=message):
        function([0, 0, 1], [0, 1, 1], **options)


@pytest.mark.parametrize("index", ["adjusted_rand", "homogeneity", "max_kappa"])
@pytest.mark.parametrize("weights", [None, np.arange(60) % 3])
def test_an_interval_is_the_same_from_small_integers_as_from_text(index, weights):
    # Labels have gaps, and the weights of 0 leave a class empty.
    a, b = np.random.default_rng(0).choice([-1, 2, 5], (2, 60))
    a[[0, 3]] = 7
    expected = cg.confidence_interval(a.astype(str), b.astype(str), index=index, weights=weights)
    for labels in ((a, b), (a.tolist(), b.tolist())):
        assert cg.confidence_interval(*labels, index=index, weights=weights) == expected
