"""The eigensolvers, against whole spectra from NumPy."""

from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from numpy.testing import assert_allclose
from threadpoolctl import threadpool_info, threadpool_limits

from congruo._linalg.eigen import eigenpairs_of, leading_eigenpairs


@pytest.fixture(autouse=True)
def serial_oracles():
    """On a busy machine, threads make these small matrices many times slower."""
    with threadpool_limits(1):
        yield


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
    "simplex": lambda size, rng: np.eye(size) - 1 / size,
    "diagonal": lambda size, rng: np.diag(rng.random(size)),
    "path": lambda size, rng: np.eye(size, k=1) + np.eye(size, k=-1),
    "Wilkinson": lambda size, rng: np.diag(abs(np.arange(size) - size // 2)) + np.eye(size, k=1) + np.eye(size, k=-1),
}


def assert_leading(found, matrix, count, tolerance):
    (values, vectors), expected = found, np.linalg.eigvalsh(matrix)[::-1]
    rounding = tolerance * abs(expected).max()
    assert_allclose(values, expected[:count], rtol=0, atol=rounding)
    assert_allclose(matrix @ vectors, vectors * values, rtol=0, atol=rounding)
    assert_allclose(vectors.T @ vectors, np.eye(count), rtol=0, atol=1e-12)


@pytest.mark.parametrize("kind", MATRICES)
def test_a_stored_matrix_is_solved_to_rounding(kind):
    rng = np.random.default_rng(0)
    for size in (1, 2, 3, 31, 41, 64, 130):
        matrix = MATRICES[kind](size, rng)
        for count in (1, min(2, size), 1 + size // 8, size):
            assert_leading(eigenpairs_of(matrix, count), matrix, count, 2e-14)


@pytest.mark.parametrize("kind", [kind for kind in MATRICES if kind != "huge"])
@pytest.mark.parametrize("count", [1, 2, 7, 30])
def test_an_operator_is_solved_to_the_tolerance(kind, count):
    matrix = MATRICES[kind](260, np.random.default_rng(0))
    assert_leading(leading_eigenpairs(matrix.__matmul__, 260, count), matrix, count, 2e-11)


@pytest.mark.parametrize("copies", [2, 8, 9, 15])
@pytest.mark.parametrize("spread", [0, 1e-12, 1e-10, 1e-8, 1e-6])
def test_more_copies_of_an_eigenvalue_than_a_block_holds_are_all_found(copies, spread):
    spectrum = np.r_[3, 2 - spread * np.arange(copies), 0.8 ** np.arange(500)]
    values, _ = leading_eigenpairs(lambda block: spectrum[:, None] * block, len(spectrum), 20)
    assert_allclose(values, spectrum[:20], atol=1e-10)


def test_a_falling_spectrum_takes_few_products_and_a_rough_answer_fewer():
    spectrum, widths = 1 / np.arange(1.0, 5001), []

    def multiply(block):
        widths.append(block.shape[1])
        return spectrum[:, None] * block

    assert_allclose(leading_eigenpairs(multiply, 5000, 2)[0], [1, 0.5], rtol=1e-13)
    exact = sum(widths)
    assert_allclose(leading_eigenpairs(multiply, 5000, 2, rough=True)[0], [1, 0.5], rtol=1e-3)
    assert sum(widths) - exact < exact <= 60


def test_calls_from_many_threads_leave_blas_its_threads():
    matrix = MATRICES["indefinite"](100, np.random.default_rng(0))
    expected = eigenpairs_of(matrix, 2)[0]
    with threadpool_limits(2), ThreadPoolExecutor(8) as pool:
        before = threadpool_info()
        assert all((values == expected).all() for values, _ in pool.map(eigenpairs_of, [matrix] * 200, [2] * 200))
        assert threadpool_info() == before
