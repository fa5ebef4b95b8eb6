import pickle

import numpy as np
import pytest
import scipy.spatial
from numpy.testing import assert_allclose

import congruo as cg
from tests.analysis.support import orders_drawn, survey
from tests.oracles import analysis as plain


@pytest.mark.parametrize(("p", "q"), [(1, 1), (2, 2), (2, 4), (3, 2)])
def test_it_is_scipys_fit_in_the_units_of_the_first_map(p, q):
    one, other = np.hsplit(np.random.default_rng(0).normal(7, 3, (15, p + q)), [p])
    found = cg.procrustes(one, other)
    padded = [np.pad(points, [(0, 0), (0, max(p, q) - points.shape[1])]) for points in (one, other)]
    _, fitted, disparity = scipy.spatial.procrustes(*padded)
    centre = padded[0].mean(axis=0)
    assert found.disparity == pytest.approx(disparity)
    expected = centre + np.linalg.norm(padded[0] - centre) * fitted
    assert_allclose(found.aligned[:, :p], expected[:, :p], atol=1e-12)  # any turn of the other axes fits as well
    assert_allclose(found.aligned, found.scale * other @ found.rotation + found.translation, atol=1e-12)
    assert_allclose(found.residuals, np.linalg.norm(found.aligned - padded[0], axis=1))


@pytest.mark.parametrize("strata", [None, np.arange(12) % 2])
def test_the_pvalue_follows_the_definition(strata):
    one, other = np.random.default_rng(0).normal(size=(2, 12, 2))

    def correlation(order):
        return plain.procrustes_correlation(one.tolist(), other[order].tolist())

    found = cg.procrustes(one, other, n_permutations=99, strata=strata, rng=0)
    assert found.correlation == pytest.approx(correlation(slice(None)))
    assert found.pvalue == plain.pvalue(correlation, 12, orders_drawn(12, 99, strata))


def test_results_are_maps_and_are_aligned_by_name():
    counts = survey(20)[0]
    found = pickle.loads(pickle.dumps(cg.procrustes(cg.pca(counts, 2), cg.classical_mds(1e100 * counts[::-1]))))
    assert found.disparity < 1e-20
    assert found.pvalue == 0.001
    assert found.to_frame().index.equals(counts.index)
    assert cg.stress(counts, found).raw == pytest.approx(cg.stress(counts, cg.pca(counts, 2)).raw)


@pytest.mark.parametrize(
    ("other", "message"), [([[0.3], [0.1 + 0.2], [0.3]], "one spot"), ([[1], [2]], "2 rows"), ([[np.nan]] * 3, "NaN")]
)
def test_bad_maps_are_named(other, message):
    with pytest.raises(ValueError, match=message):
        cg.procrustes([[0], [1], [3]], other)


def test_the_spare_components_of_a_pca_do_not_silently_count_as_misfit():
    table = np.random.default_rng(0).normal(size=(20, 6))
    flat, whole = cg.pca(table, 2), cg.pca(table)
    for maps in ((flat, whole), (whole, flat.scores)):
        with pytest.raises(ValueError, match="has 6 components, but the other map has 2"):
            cg.procrustes(*maps)
    assert cg.procrustes(flat.to_frame(), whole.to_frame()).disparity == pytest.approx(whole.explained_ratio[2:].sum())


def test_more_axes_than_points_give_the_pvalue_of_the_definition():
    one, other = np.random.default_rng(0).normal(size=(2, 8, 30))
    disparities = np.array([scipy.spatial.procrustes(one, other[order])[2] for order in orders_drawn(8, 99)])
    found = cg.procrustes(one, other, n_permutations=99, rng=0)
    assert found.pvalue == (1 + (disparities <= found.disparity).sum()) / 100
