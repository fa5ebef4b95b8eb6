import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.spatial.distance import cdist, pdist

from congruo._kernels.sources import Features, Matrix
from congruo.scaling.data.bands import pairs_before
from tests.scaling.support import cloud, seeds, sizes

pytestmark = pytest.mark.kernel
NORMS = ["euclidean", "sqeuclidean", "cityblock", "chebyshev"]
widths = st.sampled_from([1, 2, 7, 64, 600])  # the wide ones have short tiles


@given(seeds, sizes, sizes, widths, st.sampled_from(NORMS))
def test_rows_are_scipys_and_do_not_depend_on_their_group(seed, height, n, width, metric):
    points, others = cloud(height, width, seed), cloud(n, width, seed + 1)
    source, wanted = Features(points, others, metric), np.random.default_rng(seed).integers(height, size=height)
    table = source.rows(wanted)
    assert table == pytest.approx(cdist(points[wanted], others, metric), 1e-12)
    assert np.array_equal(table, [source.rows(wanted[k : k + 1])[0] for k in range(height)])


@given(seeds, sizes | st.just(300), widths, st.sampled_from(NORMS))
def test_any_band_holds_its_part_of_pdist(seed, n, width, metric):
    X = cloud(n, width, seed)
    first, last = sorted(np.random.default_rng(seed).choice(n + 1, 2, replace=False).tolist())
    expected = pdist(X, metric)[pairs_before(n, first) : pairs_before(n, last)]
    band = np.full(len(expected), np.nan)
    Features(X, X, metric).condense(first, last, band)
    assert band == pytest.approx(expected, 1e-12)


@pytest.mark.parametrize(
    "misuse",
    [
        lambda X: Features(X, X[:, :2].copy()),
        lambda X: Features(X.astype(np.float32), X),
        lambda X: Features(X, X, "gower"),
        lambda X: Features(X, X).rows(np.array([5])),
        lambda X: Features(X, X).pairs(np.int32([0]), np.int32([-1])),
        lambda X: Features(X, X).pairs(np.int32([0]), np.int32([1, 2])),
        lambda X: Features(X, X).condense(0, 5, np.empty(9)),
        lambda X: Features(X, X).condense(0, 6, np.empty(10)),
        lambda X: Matrix(X.astype(np.int64)),
        lambda X: Matrix(X[None]),
    ],
)
def test_wrong_shapes_and_dtypes_are_refused(misuse):
    with pytest.raises((ValueError, TypeError, IndexError)):
        misuse(np.ones((5, 3)))


@pytest.mark.parametrize("metric", ["euclidean", "sqeuclidean"])
@pytest.mark.parametrize(("offset", "by_products"), [(0, True), (2, True), (1e6, False)])
def test_wide_rows_keep_their_digits_however_near_they_are(metric, offset, by_products):
    rng = np.random.default_rng(0)
    X = offset + rng.normal(size=(203, 77))
    X[100:112] = X[:12] + rng.normal(size=(12, 77)) * np.r_[0, np.geomspace(1e-9, 1, 11)][:, None]
    source = Features(X, X, metric)
    found = source.rows(np.arange(203))
    assert source.by_products == by_products
    assert found == pytest.approx(cdist(X, X, metric), rel=1e-13, abs=0)
    assert np.array_equal(found, found.T)
    assert np.array_equal(found[5], source.rows(np.array([5]))[0])


@pytest.mark.parametrize("scale", [1e-100, 1, 1e100])
def test_roots_are_correctly_rounded(scale):
    X, every = scale * np.random.default_rng(0).normal(size=(500, 3)), np.arange(500)
    assert np.array_equal(Features(X, X).rows(every), np.sqrt(Features(X, X, "sqeuclidean").rows(every)))
