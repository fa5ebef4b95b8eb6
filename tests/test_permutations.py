import math
import tracemalloc

import numpy as np
import pytest
from scipy.stats import chisquare

from congruo._permutations import Permutations, lower_tail
from congruo._threads import Team


@pytest.mark.kernel
@pytest.mark.parametrize(("strata", "n_orders"), [(None, 120), (np.array([1, 0, 1, 1, 0]), 12)])
def test_every_allowed_order_is_equally_likely(strata, n_orders):
    orders, counts = np.unique(Permutations(5, 0, strata, 0).orders(0, 24_000), axis=0, return_counts=True)
    assert len(orders) == n_orders
    assert (np.sort(orders) == np.arange(5)).all()
    assert strata is None or (strata[orders] == strata).all()
    assert chisquare(counts).pvalue > 0.01


def test_the_own_order_comes_first_and_blocks_and_threads_change_nothing():
    permutations = Permutations(9, 50, None, 1)
    expected = (1 + (permutations.orders(1, 51) >= np.arange(9)).sum(axis=0)) / 51
    for per_block, workers in [(0.3, 1), (7, 3), (1000, 2)]:
        with Team(workers) as team:
            observed, pvalues = permutations.test(np.copy, per_block, team)
        assert observed.tolist() == list(range(9))
        assert pvalues.tolist() == expected.tolist()


def test_memory_does_not_grow_with_the_permutations():
    tracemalloc.start()
    Permutations(5, 20_000, None, 0).test(lambda orders: np.ones((len(orders), 200)), 50, Team(1))
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 2**22  # all the statistics would take 32 MB


def test_a_pvalue_counts_the_observation_and_ties_lost_to_rounding():
    statistics = np.array([[0.1 + 0.2, 9, np.nan], [0.3, 1, 1], [0.1, 1, 1], [0.4, 1, 1]])
    pvalues = Permutations(5, 3, None, 0).test(lambda orders: statistics, 4, Team(1)).pvalues
    np.testing.assert_array_equal(pvalues, [3 / 4, 1 / 4, np.nan])
    assert lower_tail(np.array([0.1 + 0.2, 1, 1]), 0.3) == 2 / 4
    assert math.isnan(lower_tail(np.array([]), 1.0))
    assert math.isnan(lower_tail(np.ones(3), math.nan))


def test_strata_of_one_object_each_are_refused():
    with pytest.raises(ValueError, match="nothing to permute"):
        Permutations(3, 9, np.arange(3), 0)
