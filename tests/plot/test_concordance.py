import matplotlib.pyplot as plt
import numpy as np
import pytest

import congruo as cg
from congruo import plot

NULL = cg.NullDistribution({"j_index": np.arange(1, 100) / 100, "variation_of_information": np.arange(99.0)}, 9, "")


def texts(artists):
    return [artist.get_text() for artist in artists]


def marked(ax):
    return [line.get_xdata()[0] for line in ax.lines]


def test_the_critical_and_observed_values_are_marked():
    ax = plot.null_distribution(NULL, observed=0.3, alpha=0.1)
    assert marked(ax) == [NULL.critical_value("j_index", 0.1), 0.3]
    assert sum(bar.get_height() for bar in ax.containers[0]) == 99
    assert texts(ax.get_legend().texts) == ["10% critical value, 0.100", "observed, 0.300 (p = 0.31)"]


def test_the_shaded_side_is_the_one_that_rejects():
    assert plot.null_distribution(NULL).patches[-1].get_width() < 0
    assert plot.null_distribution(NULL, cg.variation_of_information).patches[-1].get_width() > 0


def test_a_test_brings_its_own_observed_value(iris):
    test = cg.concordance_test(iris.iloc[:, :2], iris.iloc[:, 2:4], 3, n_replicates=20, rng=0)
    assert marked(plot.null_distribution(test))[1] == test.statistic
    assert marked(plot.null_distribution(test, "max_kappa"))[1] == cg.max_kappa(*test.partitions)


def test_the_verdict_is_the_title_of_the_test_that_gave_it(iris):
    test = cg.concordance_test(iris.iloc[:, :2], iris.iloc[:, 2:4], 3, n_replicates=39, rng=0)
    assert plot.null_distribution(test).get_title().split() == ["Concordant", *test.reason.split()]
    assert plot.null_distribution(test, "max_kappa").get_title() == ""


def test_a_test_without_a_pvalue_shows_none():
    ax = plot.null_distribution(cg.concordance_test(*np.random.default_rng(0).normal(size=(2, 200, 2)), 2, rng=0))
    assert ax.get_title().startswith("Inconclusive")
    (label,) = texts(ax.get_legend().texts)
    assert label.endswith("(no p-value)")
    assert list(ax.patches) == list(ax.containers[0])


def test_replicates_that_all_agree_make_one_bar_on_their_value():
    model = cg.LatentClassModel([0.5, 0.5], [[0, 0], [50, 50]], [[1, 1], [1, 1]])
    ax = plot.null_distribution(cg.simulate_concordance(model, 50, ([0], [1]), n_replicates=39, rng=0))
    assert [bar.get_center()[0] for bar in ax.containers[0] if bar.get_height()] == [pytest.approx(1)]


def test_bad_input_is_refused_before_a_figure_opens():
    with pytest.raises(TypeError, match="NullDistribution or a ConcordanceTest"):
        plot.null_distribution([0.1, 0.2])
    with pytest.raises(ValueError, match="observed must be finite"):
        plot.null_distribution(NULL, observed=np.nan)
    assert not plt.get_fignums()
