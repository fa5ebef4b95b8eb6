import numpy as np
import pytest
from scipy.spatial.distance import cdist, pdist, squareform

from congruo._threads import SERIAL, Team
from congruo.scaling.data.reading import read_objects

pytestmark = pytest.mark.kernel
COMPILED = ["euclidean", "sqeuclidean", "cityblock", "chebyshev", "cosine", "correlation", "seuclidean"]
COMPILED += ["braycurtis", "hamming", "jaccard", "dice"]


def whole(tiles):
    return np.block([[tiles.tile(a, b) for b in range(tiles.n_blocks)] for a in range(tiles.n_blocks)])


def counts(n, width):
    rng = np.random.default_rng(width)
    values = rng.poisson(1.0, (n, width)).astype(float)
    values[:, 0] = 7 + rng.integers(3, size=n)
    return values


@pytest.mark.parametrize("width", [3, 33, 400])
@pytest.mark.parametrize("metric", COMPILED)
def test_tiles_hold_scipys_dissimilarities_in_the_given_order(metric, width):
    X, order = counts(90, width), np.random.default_rng(0).permutation(90)[:75]
    expected = squareform(pdist(X != 0 if metric == "dice" else X, metric))[np.ix_(order, order)]
    unit = expected.mean()
    found = whole(read_objects(X, metric, SERIAL).tiles(order, unit, SERIAL))
    assert found.shape == (96, 96)
    assert np.isfinite(found).all()
    assert found[:75, :75] == pytest.approx(expected / unit, rel=1e-4, abs=1e-9)


@pytest.mark.parametrize(("offset", "scale"), [(1e9, 1), (0, 1e-200), (0, 1e200), (1e20, 1e15)])
def test_an_offset_or_a_unit_costs_no_digits(offset, scale):
    X = np.random.default_rng(1).normal(size=(64, 5))
    objects = read_objects(X * scale + offset, "euclidean", SERIAL)
    found = whole(objects.tiles(np.arange(64), np.ldexp(float(scale), -objects.exponent), SERIAL))
    assert found == pytest.approx(cdist(X, X), 1e-4)


def test_a_wild_value_leaves_the_tiles_finite_and_the_rest_right():
    X = np.random.default_rng(2).normal(size=(64, 5))
    X[0, 0] = 1e17
    found = whole(read_objects(X, "sqeuclidean", SERIAL).tiles(np.arange(64), 1e-6, SERIAL))
    assert np.isfinite(found).all()
    assert found[1:, 1:] * 1e-6 == pytest.approx(cdist(X[1:], X[1:], "sqeuclidean"), 1e-4)


def test_hamming_tells_apart_labels_that_a_float_would_merge():
    X = np.array([[1e12, 0.0], [1e12 + 1, -0.0]])
    assert read_objects(X, "hamming", SERIAL).tiles(np.arange(2), 1, SERIAL).tile(0, 0)[0, 1] == 0.5


def test_a_matrix_gives_tiles_with_its_gaps():
    matrix = squareform(pdist(counts(40, 4)))
    matrix[39, 5] = matrix[5, 39] = np.nan
    order = np.random.default_rng(0).permutation(39)
    order = np.append(order, 39)
    found = whole(read_objects(squareform(matrix, checks=False), "precomputed", SERIAL).tiles(order, 2, SERIAL))
    assert found[:40, :40] == pytest.approx(matrix[np.ix_(order, order)] / 2, nan_ok=True)
    assert np.isnan(found).sum() == 2


def test_threads_build_the_same_tiles():
    objects, order = read_objects(counts(3000, 100), "cosine", SERIAL), np.arange(3000)[::-1]
    with Team(3) as team:
        threaded, serial = objects.tiles(order, 1, team), objects.tiles(order, 1, SERIAL)
    assert all(np.array_equal(threaded.tile(a, 0), serial.tile(a, 0)) for a in range(serial.n_blocks))


@pytest.mark.parametrize("form", [squareform, np.asarray, np.float32])
def test_a_matrix_in_its_own_order_gives_the_same_tiles(form):
    deltas = pdist(counts(130, 4))
    found = whole(read_objects(form(deltas), "precomputed", SERIAL).tiles(np.arange(130), 2, SERIAL))
    assert found[:130, :130] == pytest.approx(squareform(deltas) / 2, 1e-6)


def test_near_pairs_of_wide_rows_keep_their_digits():
    rng = np.random.default_rng(3)
    X = rng.normal(size=(96, 64))
    X[70:74] = X[:4] + rng.normal(size=(4, 64)) * [[0], [1e-2], [3e-2], [1e-1]]
    found = whole(read_objects(X, "euclidean", SERIAL).tiles(np.arange(96), 1, SERIAL))
    assert found == pytest.approx(cdist(X, X), rel=2e-4, abs=0)
