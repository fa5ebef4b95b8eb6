"""Filtered subspace iteration, against matrices built from their eigenpairs."""

import numpy as np
import pytest
from numpy.testing import assert_allclose

from congruo._linalg.subspace import filtered_eigenpairs
from congruo._threads import SERIAL

pytestmark = pytest.mark.kernel

SIZE = 563
RANKS = np.arange(1.0, SIZE + 1)


@pytest.fixture(scope="module")
def rotation():
    return np.linalg.qr(np.random.default_rng(0).normal(size=(SIZE, SIZE)))[0]


SPECTRA = {
    "slow": 1 / RANKS,
    "steep": RANKS**-3.5,
    "repeated": 0.3 ** (RANKS // 4),
    "low rank": np.maximum(20 - RANKS, 0),
    "one dominant": np.r_[1e3, RANKS[:-1] ** -1.5],
    "on a floor": 1e-3 + 0.7**RANKS,
}


@pytest.mark.parametrize("spectrum", SPECTRA)
@pytest.mark.parametrize("count", [1, 3, 4, 16])
def test_the_leading_eigenpairs_are_found_to_rounding(rotation, spectrum, count):
    expected = SPECTRA[spectrum] / SPECTRA[spectrum][0]
    matrix = rotation * expected @ rotation.T
    values, vectors = filtered_eigenpairs(matrix, count, SERIAL)
    assert_allclose(values, expected[:count], rtol=0, atol=1e-14)
    assert_allclose(matrix @ vectors, vectors * values, rtol=0, atol=1e-14)
    assert_allclose(vectors.T @ vectors, np.eye(count), rtol=0, atol=1e-14)


@pytest.mark.parametrize("spectrum", [1 - RANKS / 1e5, np.r_[1, 1e-9 / RANKS[1:]], RANKS < 3])
def test_flat_spectra_and_tiny_eigenvalues_are_left_to_the_direct_solver(rotation, spectrum):
    assert filtered_eigenpairs(rotation * spectrum @ rotation.T, 4, SERIAL) is None
