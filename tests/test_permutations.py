import math

import numpy as np
import pytest
from scipy.stats import chisquare

from congruo._permutations import Permutations, lower_tail, upper_tails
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
    expected = np.vstack([np.arange(9), permutations.orders(1, 51)])
    for per_block, workers in [(0.3, 1), (7, 3), (1000, 2)]:
        with Team(workers) as team:
            assert (permutations.evaluate(np.copy, per_block, team) == expected).all()


def test_a_pvalue_counts_the_observation_and_ties_lost_to_rounding():
    assert upper_tails(np.array([[0.1 + 0.2, 9], [0.3, 1], [0.1, 1], [0.4, 1]])).tolist() == [3 / 4, 1 / 4]
    assert math.isnan(lower_tail(np.array([]), 1.0))
    assert math.isnan(lower_tail(np.ones(3), math.nan))


def test_strata_of_one_object_each_are_refused():
    with pytest.raises(ValueError, match="nothing to permute"):
        Permutations(3, 9, np.arange(3), 0)
