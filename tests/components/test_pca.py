"""What `pca` returns, and what it takes."""

import pickle

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.decomposition import PCA

from congruo import pca
from tests.optional import pl
from tests.oracles.pca import exact_pca, plain_scores, svd_pca


@pytest.fixture
def flowers(iris):
    return iris.drop(columns="Species")


def test_iris_and_glass_have_their_known_eigenvalues(flowers, glass):
    assert_allclose(pca(flowers, scale=True).eigenvalues, [2.918498, 0.914030, 0.146757, 0.020715], atol=5e-7)
    for shift in (0, 1e8):
        assert_allclose(pca(flowers + shift).eigenvalues, [4.200053, 0.241053, 0.077688, 0.023676], atol=5e-7)
    assert_allclose(pca(glass.iloc[:, :9], 3, scale=True).eigenvalues, [2.511164, 2.050072, 1.404844], atol=5e-7)


@pytest.mark.parametrize("scale", [False, True])
def test_every_figure_matches_its_definition(glass, scale):
    result = pca(glass.iloc[:, :9], 5, scale=scale)
    for name, expected in vars(exact_pca(glass.iloc[:, :9], 5, scale)).items():
        assert_allclose(getattr(result, name), expected, rtol=1e-10, atol=1e-12, err_msg=name)


def test_scores_are_those_of_plain_python(flowers):
    assert_allclose(pca(flowers, 2).scores, plain_scores(flowers.to_numpy().tolist(), 2), atol=1e-9)


def test_ddof_one_gives_scikit_learns_figures(flowers):
    result, peer = pca(flowers, 2, ddof=1), PCA(2).fit(flowers)
    assert_allclose(result.eigenvalues, peer.explained_variance_)
    assert_allclose(result.axes, peer.components_.T)
    assert_allclose(result.scores, peer.transform(flowers), atol=1e-12)
    assert result.reconstruction_error == pytest.approx(2 * peer.noise_variance_)


def test_ddof_changes_scaled_scores_but_not_their_eigenvalues(flowers):
    result = pca(flowers, scale=True, ddof=1)
    assert_allclose(result.eigenvalues, pca(flowers, scale=True).eigenvalues)
    assert_allclose(result.scores.var(axis=0, ddof=1), result.eigenvalues)
    assert_allclose(result.scale, flowers.std(ddof=1))


@pytest.mark.parametrize("scale", [False, True])
@pytest.mark.parametrize("constant", [0, 0.1, 1e300])
def test_a_constant_column_changes_nothing(flowers, scale, constant):
    plain, padded = pca(flowers, scale=scale), pca(np.insert(flowers.to_numpy(), 2, constant, axis=1), scale=scale)
    assert_allclose(padded.eigenvalues, [*plain.eigenvalues, 0])
    assert_allclose(padded.scores[:, :4], plain.scores, atol=1e-12)
    assert_allclose(padded.axes[:, 4], [0, 0, 1, 0, 0], atol=1e-14)
    assert not padded.axes[2, :4].any()
    assert not padded.correlations[2].any()
    assert not padded.variable_contributions[2].any()


def test_a_column_that_varies_by_rounding_is_constant():
    result = pca([[1, 0.3], [2, 0.1 + 0.2], [3, 0.1 + 0.2], [4, 0.3]], scale=True)
    assert_allclose(result.explained_ratio, [1, 0])
    assert result.scale[1] == 1


@pytest.mark.parametrize(("dtype", "unit"), [("f8", 1), ("f8", -1e30), ("f8", 1e-200), ("f4", 1)])
@pytest.mark.parametrize("scale", [False, True])
def test_a_total_of_shares_is_constant(dtype, unit, scale):
    amounts = np.random.default_rng(0).lognormal(size=(2000, 12)).astype(dtype)
    totals = unit * (amounts / amounts.sum(axis=1, keepdims=True)).sum(axis=1)
    assert np.ptp(totals) > 0
    result, plain = pca(np.c_[amounts, totals], 3, scale=scale), pca(amounts, 3, scale=scale)
    assert_allclose(result.explained_ratio, plain.explained_ratio)
    assert_allclose(result.cos2, plain.cos2, atol=1e-10)


@pytest.mark.parametrize(
    ("dtype", "usual", "rare"), [("f4", 1e6, 1e6 + 1), ("f8", 1, 1 + 1e-13), ("i8", 2**52, 2**52 + 1)]
)
def test_one_small_real_difference_is_not_rounding(dtype, usual, rare):
    X = np.full((10_000, 1), usual, dtype)
    X[7] = rare
    assert_allclose(pca(X, scale=True).eigenvalues, [1])


@pytest.mark.parametrize("X", [[[3.0]], [[1, 2, 3]], np.full((5, 3), 0.1)])
def test_a_table_without_variance_gives_zeros(X):
    result = pca(X, scale=True)
    for name in ("scores", "eigenvalues", "explained_ratio", "correlations", "cos2", "contributions"):
        assert not getattr(result, name).any()
    assert_array_equal(result.inverse_transform(result.scores), X)


@pytest.mark.parametrize("scale", [False, True])
def test_transform_and_its_inverse_agree_with_the_fit(flowers, scale):
    result = pca(flowers, scale=scale)
    assert_array_equal(result.transform(flowers[5:8]), result.scores[5:8])
    assert_allclose(result.inverse_transform(result.scores), flowers)
    plane = pca(flowers, 2, scale=scale)
    residuals = (plane.inverse_transform(plane.scores) - flowers.to_numpy()) / plane.scale
    assert (residuals**2).sum(axis=1).mean() == pytest.approx(plane.reconstruction_error)


def test_a_new_row_may_vary_where_the_fitted_ones_did_not():
    result = pca([[0, 5], [2, 5], [7, 5]])
    assert_allclose(result.transform([[4, 8]]), [[1, 3]])


def test_transform_matches_columns_by_name(flowers):
    result = pca(flowers, 2)
    assert_allclose(result.transform(flowers.iloc[:, ::-1]), result.scores, atol=1e-13)
    with pytest.raises(ValueError, match=r"missing \['Sepal.Length'\]"):
        result.transform(flowers.rename(columns={"Sepal.Length": "length"}))
    with pytest.raises(ValueError, match="3 columns, but 4"):
        result.transform(np.ones((2, 3)))
    with pytest.raises(ValueError, match="NaN or infinite values in row 1"):
        result.transform([[1, 2, 3, 4], [1, np.inf, 3, 4]])
    with pytest.raises(ValueError, match="4 columns, but 2"):
        result.inverse_transform(flowers)


def test_names_come_back_in_frames(flowers):
    result = pca(flowers.set_axis([f"plant {k}" for k in range(150)]), 2)
    assert result.to_frame().loc["plant 7", "PC2"] == result.scores[7, 1]
    assert result.to_frame("correlations").loc["Petal.Width", "PC1"] == result.correlations[3, 0]
    assert pca(pl.from_pandas(flowers), 2).to_frame("axes")["name"].to_list() == list(flowers)
    assert pca(flowers.to_numpy(), 2).to_frame("axes").shape == (4, 2)
    with pytest.raises(ValueError, match="what must be one of"):
        result.to_frame("loadings")


def test_the_result_stands_apart_from_the_table(flowers):
    X = flowers.to_numpy(copy=True)
    result = pca(X, 2)
    X[:] = 0
    copy = pickle.loads(pickle.dumps(result))
    assert_allclose(copy.cos2, exact_pca(flowers, 2).cos2)
    assert_array_equal(copy.transform(flowers), result.scores)
    assert "<td>92.46%</td>" in copy._repr_html_()


def test_inverse_transform_reads_a_frame_by_name(flowers):
    result = pca(flowers, 2)
    scores, expected = result.to_frame(), result.inverse_transform(result.scores)
    for frame in (scores[["PC2", "PC1"]], pl.from_pandas(scores[["PC2", "PC1"]]), scores.set_axis(["x", "y"], axis=1)):
        assert_allclose(result.inverse_transform(frame), expected)
    with pytest.raises(ValueError, match=r"missing \['PC1'\], unexpected \['PC3'\]"):
        result.inverse_transform(pca(flowers).to_frame()[["PC2", "PC3"]])


@pytest.mark.kernel
@pytest.mark.parametrize("dtype", ["u1", "i8", ">i4", "f2", "f4", ">f8", "g", "O"])
def test_every_dtype_and_layout_gives_the_same_result(dtype):
    X = np.random.default_rng(0).integers(0, 100, (500, 11))
    expected, typed = pca(X.astype(float), 3), X.astype(dtype)
    typed.setflags(write=False)
    strided = np.repeat(typed, 2, axis=1)[::-1].copy()[::-1, ::2]
    packed = np.zeros(500, [("flag", "u1"), ("row", dtype, 11)])
    packed["row"] = typed
    for table in (typed, np.asfortranarray(typed), strided, packed["row"], typed.tolist()):
        assert_allclose(pca(table, 3).scores, expected.scores, atol=1e-10)


@pytest.mark.parametrize(
    ("X", "options", "error", "message"),
    [
        ([1, 2, 3], {}, ValueError, "reshape"),
        (np.empty((0, 3)), {}, ValueError, "empty"),
        ([[1, 2], [3, np.nan], [0, 1]], {}, ValueError, r"row 1 \(first in column 1\)"),
        ([[-np.inf, 2], [3, 4]], {}, ValueError, "row 0"),
        (pd.DataFrame({"size": [1, 2], "kind": ["1,5", "2"]}), {}, TypeError, "column 'kind'"),
        (np.eye(3), {"n_components": 4}, ValueError, "at most 3"),
        (np.eye(3), {"n_components": 0.9}, TypeError, "integer"),
        (np.eye(3), {"scale": "no"}, TypeError, "True or False"),
        ([[1, 2]], {"ddof": 1}, ValueError, "1 row, too few"),
        (np.eye(3) * 1e200, {}, ValueError, "rescale it"),
        (np.eye(3) * 1e-200, {}, ValueError, "rescale it"),
        ([[1e308, 0], [-1e308, 1]], {"scale": True}, ValueError, "column 0 of X varies"),
        (np.broadcast_to(1.0, (10**7, 10**7)), {}, ValueError, "GiB"),
    ],
)
def test_bad_input_is_named(X, options, error, message):
    with pytest.raises(error, match=message):
        pca(X, **options)


TABLES = st.tuples(st.integers(1, 12), st.integers(1, 12)).flatmap(
    lambda shape: arrays(float, shape, elements=st.integers(-3, 3) | st.floats(1e-30, 1e30) | st.floats(1, 2))
)


@pytest.mark.kernel
@given(TABLES, st.booleans())
def test_any_table_is_decomposed_whole(X, scale):
    before, result = X.copy(), pca(X, scale=scale)
    assert_array_equal(X, before)
    centred = X - X[0] - (X - X[0]).mean(axis=0)
    centred, size = centred / result.scale, np.sqrt(result.eigenvalues[0])
    assert_allclose(result.axes.T @ result.axes, np.eye(min(X.shape)), atol=1e-9)
    assert_allclose(result.scores @ result.axes.T, centred, atol=1e-9 * size)
    assert_allclose(result.scores.T @ result.scores / len(X), np.diag(result.eigenvalues), atol=1e-12 * size**2)
    assert_allclose(result.variable_cos2.sum(axis=1), np.ptp(X, axis=0) > 2.0**-48 * abs(X.mean(axis=0)), atol=1e-8)
    assert (np.diff(result.eigenvalues) <= 0).all()


@given(st.integers(0, 2**32), st.integers(-8, 8))
def test_rotation_units_and_row_order_leave_the_spectrum(seed, power):
    rng = np.random.default_rng(seed)
    X, rotation = rng.normal(size=(30, 5)), np.linalg.qr(rng.normal(size=(5, 5)))[0]
    moved = (rng.permutation(X) @ rotation + 100) * 10.0**power
    assert_allclose(pca(moved).eigenvalues, pca(X).eigenvalues * 100.0**power, rtol=1e-10)


@pytest.mark.kernel
@given(TABLES, st.booleans(), st.integers(1, 12))
def test_a_few_components_leave_out_what_they_report(X, scale, count):
    count = min(count, *X.shape)
    whole, few = pca(X, scale=scale), pca(X, count, scale=scale)
    assert_allclose(few.eigenvalues, whole.eigenvalues[:count], atol=1e-9 * whole.eigenvalues[0])
    assert_allclose(few.reconstruction_error, whole.eigenvalues[count:].sum(), atol=1e-9 * whole.eigenvalues[0])
    assert_allclose(few.transform(X), few.scores, atol=1e-9 * whole.eigenvalues[0] ** 0.5)


@pytest.mark.kernel
@given(
    st.integers(0, 2**32),
    st.sampled_from([31, 32, 33, 127, 128, 129, 393]),
    st.sampled_from([3, 7, 8, 9, 16, 24, 25, 33, 256, 257, 265]),
)
def test_strides_do_not_matter_at_the_edges_of_tiles(seed, height, width):
    X = np.random.default_rng(seed).normal(size=(height, width)) / np.arange(1, width + 1) ** 2
    expected = svd_pca(X, 2).scores
    for table in (X, np.asfortranarray(X), X[::-1, ::-1].copy()[::-1, ::-1]):
        assert_allclose(pca(table, 2).scores, expected, atol=1e-10)
