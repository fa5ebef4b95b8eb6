import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import chisquare, kstest

from congruo._kernels import shuffling
from tests.scaling.support import seeds, sizes

pytestmark = pytest.mark.kernel


@given(seeds, sizes, st.integers(1, 200))
def test_each_epoch_visits_every_shift_once_whatever_the_other_starts(seed, size, count):
    visits = shuffling.orders(np.arange(seed, seed + 3), size, count)
    epochs = visits[:, : count // size * size].reshape(3, -1, size)
    assert (np.sort(epochs) == np.arange(size)).all()
    assert np.array_equal(visits[2], shuffling.orders(np.array([seed + 2]), size, count)[0])


def test_all_orders_are_equally_likely():
    counts = np.unique(shuffling.orders(np.arange(12_000), 4, 4), axis=0, return_counts=True)[1]
    assert len(counts) == 24
    assert chisquare(counts).pvalue > 1e-3


def test_the_noise_of_successive_seeds_is_uniform_and_unrelated():
    noise = shuffling.noise(np.arange(2), 2, 5000).reshape(2, -1)
    assert kstest(noise.ravel() + 0.5, "uniform").pvalue > 1e-3
    assert abs(np.corrcoef(noise)[0, 1]) < 0.04
