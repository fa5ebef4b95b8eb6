"""The eigensolver for stored matrices, against LAPACK."""

import numpy as np
import pytest
from numpy.testing import assert_allclose

from congruo._kernels.symmetric import leading

pytestmark = pytest.mark.kernel


def rotated(values, rng):
    rotation = np.linalg.qr(rng.normal(size=(len(values), len(values))))[0]
    return rotation * values @ rotation.T


def graded(size, rng):
    units = rng.permutation(np.logspace(0, -160, size))
    return rotated(rng.random(size), rng) * units * units[:, None]


MATRICES = {
    "indefinite": lambda size, rng: rotated(rng.normal(size=size), rng),
    "repeated": lambda size, rng: rotated(rng.integers(0, 3, size), rng),
    "clustered": lambda size, rng: rotated(1 + 1e-14 * rng.random(size), rng),
    "steep": lambda size, rng: rotated(0.1 ** np.arange(size), rng),
    "huge": lambda size, rng: rotated(1e300 * rng.random(size), rng),
    "graded": graded,
    "zero": lambda size, rng: np.zeros((size, size)),
    "ones": lambda size, rng: np.ones((size, size)),
    "diagonal": lambda size, rng: np.diag(rng.random(size)),
    "path": lambda size, rng: np.eye(size, k=1) + np.eye(size, k=-1),
    "Wilkinson": lambda size, rng: np.diag(abs(np.arange(size) - size // 2)) + np.eye(size, k=1) + np.eye(size, k=-1),
}


@pytest.mark.parametrize("kind", MATRICES)
def test_eigenpairs_are_as_accurate_as_lapacks(kind):
    rng = np.random.default_rng(0)
    for size in (1, 2, 3, 7, 8, 9, 16, 17, 41, 130):
        matrix = MATRICES[kind](size, rng)
        expected = np.linalg.eigvalsh(matrix)[::-1]
        rounding = 2e-14 * abs(expected).max()
        for count in (1, 1 + size // 3, size):
            values, vectors = leading(matrix, count)
            assert_allclose(values, expected[:count], rtol=0, atol=rounding)
            assert_allclose(matrix @ vectors, vectors * values, rtol=0, atol=rounding)
            assert_allclose(vectors.T @ vectors, np.eye(count), rtol=0, atol=2e-14)


@pytest.mark.parametrize(("shape", "count"), [((3, 4), 1), ((3, 3), 4), ((3, 3), 0)])
def test_impossible_sizes_are_refused(shape, count):
    with pytest.raises(ValueError, match="must be square"):
        leading(np.ones(shape), count)
