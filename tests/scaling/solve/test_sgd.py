import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.spatial.distance import pdist, squareform
from scipy.stats import chisquare, kstest

from congruo._kernels import sgd, shuffling
from congruo._kernels.sources import Matrix
from congruo._kernels.stress import Terms
from congruo._threads import NEVER
from tests.scaling.support import cloud, seeds, sizes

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


@given(seeds, st.integers(2, 300), st.integers(1, 5), st.integers(0, 1), st.sampled_from([2.0, np.inf]), st.data())
def test_a_small_step_moves_each_pair_of_a_shift_once(seed, n, n_axes, power, radius, draws):
    shift, step = draws.draw(st.integers(1, n // 2)), 1e-3
    matrix, points = squareform(1 + pdist(cloud(n, 7, seed))), cloud(n, n_axes, seed + 1).astype(np.float32)
    maps, targets = sgd.padded(n_axes, n)[None], sgd.padded(1, n)
    maps[0, :, :n] = points.T
    sgd.fill_shifts(Matrix(matrix), np.array([shift]), 1, targets)
    visit = np.array([shift]), np.array([[0]]), np.array([[step]]), np.array([radius])
    sgd.sweep(maps, n, targets, None, Terms(Matrix(matrix), None, power), *visit, NEVER)

    expected, in_doubt = np.zeros((n, n_axes)), []
    for i, j in {tuple(sorted((i, (i + shift) % n))) for i in range(n)}:
        distance = np.linalg.norm(points[i] - points[j])
        move = (distance < radius) * (1 - matrix[i, j] / distance) * (points[i] - points[j]) / matrix[i, j] ** power
        expected[[i, j]] += [-move, move]
        if distance < 0.5 or abs(distance - radius) < 0.05:  # an earlier move could turn it, or put it out of reach
            in_doubt += [i, j]
    errors = (maps[0, :, :n].T - points) / step - expected
    assert np.abs(np.delete(errors, in_doubt, axis=0)).max(initial=0) < 0.2
    assert not maps[0, :, n:].any()
