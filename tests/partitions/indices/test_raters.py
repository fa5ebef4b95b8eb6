import math

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import cohen_kappa_score
from statsmodels.stats.inter_rater import cohens_kappa

import congruo as cg
from tests.optional import pl
from tests.partitions.support import related, table

pytestmark = pytest.mark.parametrize("weighting", ["linear", "quadratic"])
SCALE = np.array(["low", "fair", "mid", "high", "top"])


def test_weighted_kappa_agrees_with_scikit_learn(weighting):
    a, b = (np.array([1, 2, 5, 6, 9])[side] for side in related(300, 5, 4))
    weights = np.random.default_rng(0).random(300)
    expected = cohen_kappa_score(a, b, weights=weighting, sample_weight=weights)
    assert cg.kappa(a, b, weighting=weighting, weights=weights) == pytest.approx(expected, abs=1e-12)


def test_the_weighted_test_agrees_with_statsmodels(weighting):
    rng = np.random.default_rng(0)
    for size in rng.integers(3, 8, 50):
        counts = rng.integers(1, 30, (size, size)) + np.diag(rng.integers(20, size=size))
        counts[rng.integers(size)] *= rng.integers(2)
        ours, theirs = cg.kappa_test(table(counts), weighting=weighting), cohens_kappa(counts, wt=weighting)
        expected = [theirs[key] for key in ("kappa", "std_kappa", "std_kappa0", "pvalue_two_sided")]
        assert list(vars(ours).values()) == pytest.approx(expected)


@pytest.mark.parametrize(
    "hold", [lambda x: pd.Categorical(x, SCALE, ordered=True), lambda x: pl.Series(x, dtype=pl.Enum(SCALE.tolist()))]
)
def test_steps_follow_the_categories_even_those_that_nobody_used(weighting, hold):
    a, b = (SCALE[[0, 2, 3, 4]][side] for side in related(300, 4, 4))
    expected = pytest.approx(cohen_kappa_score(a, b, labels=SCALE, weights=weighting))
    assert cg.kappa(hold(a), hold(b), weighting=weighting) == expected
    assert cg.kappa(a, hold(b), weighting=weighting) == expected


def test_a_table_of_counts_gives_its_own_order(weighting):
    counts = [[9, 2, 0], [3, 7, 1], [1, 2, 8]]
    named = table(counts, row_labels=SCALE[:3], col_labels=SCALE[:3])
    assert cg.kappa(named, weighting=weighting) == pytest.approx(cohens_kappa(np.array(counts), wt=weighting).kappa)
    a, b = pd.Series([1, 2, 4, 4, 1]), pd.Series([1, 3, 4, 3, 3])
    assert cg.kappa(table(pd.crosstab(a, b)), weighting=weighting) == cg.kappa(a, b, weighting=weighting)


def test_a_crosstab_gives_the_kappa_of_its_ratings_or_is_refused(weighting):
    a, b = (pd.Series(SCALE[[0, 2, 3, 4]][side]) for side in related(300, 4, 4))
    alphabetical = pd.crosstab(a, b)
    with pytest.raises(ValueError, match=r"'high', 'low', 'mid', \.\.\. is not known"):
        cg.kappa(table(alphabetical), weighting=weighting)
    used = SCALE[[0, 2, 3, 4]]
    expected = cohen_kappa_score(a, b, labels=used, weights=weighting)
    assert cg.kappa(table(alphabetical.loc[used, used]), weighting=weighting) == pytest.approx(expected)
    ordered = pd.crosstab(*(side.astype(pd.CategoricalDtype(SCALE, ordered=True)) for side in (a, b)))
    expected = cohen_kappa_score(a, b, labels=SCALE, weights=weighting)
    assert cg.kappa(table(ordered), weighting=weighting) == pytest.approx(expected)
    x, y = related(300, 4, 4)
    shuffled = pd.crosstab(x, y).iloc[[2, 0, 3, 1], [2, 0, 3, 1]]
    assert cg.kappa(table(shuffled), weighting=weighting) == pytest.approx(cohen_kappa_score(x, y, weights=weighting))


def test_labels_without_one_order_are_refused(weighting):
    up, down = (pd.Categorical(SCALE, order, ordered=True) for order in (SCALE, SCALE[::-1]))
    for a, b in ((SCALE, SCALE), (pd.Categorical(SCALE), SCALE), (up, down), (up, range(5))):
        with pytest.raises(ValueError, match="ordered categoricals"):
            cg.kappa(a, b, weighting=weighting)
    with pytest.raises(ValueError, match="missing='drop'"):
        cg.kappa([1, 2, None], [1, 2, 3], weighting=weighting, missing="class")
    assert cg.kappa(["no", "yes", "no"], ["no", "yes", "yes"], weighting=weighting) == pytest.approx(0.4)


def test_constant_raters_give_no_evidence_or_no_kappa(weighting):
    test = cg.kappa_test([1, 1, 1], [1, 2, 3], weighting=weighting)
    assert list(vars(test).values()) == pytest.approx([0, 0, 0, 1])
    with pytest.warns(RuntimeWarning, match="undefined") as caught:
        assert math.isnan(cg.kappa([1, 1], [1, 1], weighting=weighting))
    assert caught[0].filename == __file__


def test_many_ratings_need_no_table_of_their_pairs(weighting):
    k = 200_000
    a = np.arange(k)
    test = cg.kappa_test(a, a[::-1], weighting=weighting)
    # These are the limits for a uniform scale.
    kappa, null_variance = (-0.5, 0.4) if weighting == "linear" else (-1, 1)
    assert (test.kappa, k * test.null_standard_error**2) == pytest.approx((kappa, null_variance))
