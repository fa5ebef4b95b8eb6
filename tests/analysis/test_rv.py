import itertools

import numpy as np
import pandas as pd
import pytest
from scipy import sparse

import congruo as cg
from congruo.analysis import rv_single
from tests.analysis.support import orders_drawn
from tests.optional import pl
from tests.oracles import analysis as plain
from tests.partitions.support import related
from tests.partitions.test_counting import peak_memory


def definition(x, y):
    x, y = x @ x.T, y @ y.T
    return np.trace(x @ y) / np.sqrt(np.trace(x @ x) * np.trace(y @ y))


def tables(n, p, q):
    rng = np.random.default_rng(0)
    return rng.normal(1, size=(n, p)), rng.normal(2, size=(n, q))


@pytest.mark.kernel
@pytest.mark.parametrize(
    "shape",
    [(50, 3, 4), (10, 40, 30), (20, 2, 300), (20, 300, 2), (2, 1, 1), (700, 300, 200), (9, 5000, 3), (9, 5000, 4000)],
)
def test_it_follows_the_definition_tall_or_wide(shape):
    x, y = tables(*shape)
    assert cg.rv_coefficient(x, y, center=False) == pytest.approx(definition(x, y), abs=1e-13)
    assert cg.rv_coefficient(x, y) == pytest.approx(definition(x - x.mean(axis=0), y - y.mean(axis=0)), abs=1e-13)


@pytest.mark.kernel
@pytest.mark.parametrize("n", [2, 127, 128, 129, 257])
@pytest.mark.parametrize("dtypes", [("f8", "f8"), ("f4", "f4"), ("f4", "f8")])
def test_widths_around_a_vector_follow_the_definition(n, dtypes):
    for p, q in itertools.pairwise([1, 1, 2, 3, 4, 7, 8, 8, 9, 17, 25, 16]):
        x, y = (side.astype(dtype) for side, dtype in zip(tables(n, p, q), dtypes, strict=True))
        expected = definition(*(side - side.mean(axis=0, dtype=float) for side in (x, y)))
        assert cg.rv_coefficient(x[::-1], np.asfortranarray(y[::-1])) == pytest.approx(expected, abs=1e-13)


@pytest.mark.parametrize("shape", [(200_001, 9, 3), (1100, 600, 450)])
@pytest.mark.parametrize("first_row", [0, 1e6])
def test_large_tables_give_one_result_for_any_workers(shape, first_row):
    x, y = tables(*shape)
    x[0] += first_row
    y[:, 0] += x[:, 0]
    (found,) = {cg.rv_coefficient(x, y, workers=workers) for workers in (1, 2, 7)}
    x, y = x - x.mean(axis=0), y - y.mean(axis=0)
    expected = np.linalg.norm(x.T @ y) ** 2 / np.linalg.norm(x.T @ x) / np.linalg.norm(y.T @ y)
    assert found == pytest.approx(expected, rel=1e-11)


def test_uncentred_on_indicator_tables_it_is_rv():
    a, b = related(100, 4, 3)
    assert cg.rv_coefficient(pd.get_dummies(a), np.eye(3)[b], center=False) == pytest.approx(cg.rv(a, b))


@pytest.mark.parametrize("convert", [np.asarray, list, tuple, pd.Series, pl.Series])
def test_for_single_variables_it_is_the_squared_correlation(convert):
    x, y = (side[:, 0] for side in tables(30, 1, 1))
    assert cg.rv_coefficient(convert(x), convert(y)) == pytest.approx(np.corrcoef(x, y)[0, 1] ** 2)


@pytest.mark.parametrize("shape", [(40, 3, 4), (10, 30, 40), (100_000, 3, 4), (150, 220, 220)])
@pytest.mark.parametrize(
    "change",
    [
        lambda x: x * 1e-310,
        lambda x: x * 1e-90,
        lambda x: x * 1e90,
        lambda x: x * 1e306,
        lambda x: x + 100,
        lambda x: x + 1e12,
        lambda x: np.c_[x, np.full(len(x), 1e100 / 3)],
        lambda x: x @ np.linalg.qr(tables(x.shape[1], x.shape[1], 1)[0])[0],
        lambda x: x.astype("f4"),
        lambda x: x.astype(">i2"),
        np.asfortranarray,
        pd.DataFrame,
        sparse.csr_array,
    ],
)
def test_units_origin_rotation_and_storage_change_nothing(shape, change):
    x, y = tables(*shape)
    x = np.round(4 * x)
    x.flags.writeable = y.flags.writeable = False
    assert cg.rv_coefficient(change(x), y) == pytest.approx(cg.rv_coefficient(x, y), rel=1e-9)


@pytest.mark.resources
@pytest.mark.parametrize("shape", [(50_000, 4, 4), (4, 50_000, 50_000), (10, 2, 50_000)])
def test_the_larger_gram_matrix_is_never_built(shape):
    x, y = tables(*shape)
    assert peak_memory(cg.rv_coefficient, x, y) < 3 * (x.nbytes + y.nbytes)


@pytest.mark.parametrize(
    ("x", "error", "message"),
    [
        ([[0.1], [0.1], [0.1]], ValueError, "constant"),
        (np.full((3, 2), 0.1), ValueError, "constant"),
        (np.full((3, 20_000), 0.1), ValueError, "constant"),
        (np.array([[1], [np.nan], [2]]), ValueError, "row 1"),
        ([[1], [2]], ValueError, "2 and 3 rows"),
        ([[1], [np.nan], [2]], ValueError, "row 1"),
        ([[1], [2], [np.inf]], ValueError, "row 2"),
        (pd.DataFrame({"species": list("xyz")}), TypeError, "species"),
        (pd.Series([1, 2, 4], [2, 1, 0]), ValueError, "indexes"),
    ],
)
def test_bad_tables_are_refused(x, error, message):
    with pytest.raises(error, match=message):
        cg.rv_coefficient(x, pd.Series([1, 2, 4]))


def test_labelled_tables_are_aligned():
    x, y = (pd.DataFrame(side, index=list("abcdefgh")) for side in tables(8, 2, 3))
    assert cg.rv_coefficient(x, y[::-1]) == cg.rv_coefficient(x, y)
    assert cg.rv_coefficient(x, y[0][::-1]) == cg.rv_coefficient(x, y[0])
    assert cg.rv_coefficient(x, cg.pca(y[::-1])) == pytest.approx(cg.rv_coefficient(x, y))


@pytest.mark.parametrize("shape", [(4, 2, 2), (30, 3, 4), (12, 40, 30), (60, 2, 55)])
def test_debiased_it_follows_the_definition_in_any_units(shape):
    x, y = tables(*shape)
    expected = plain.rv(x.tolist(), y.tolist(), debiased=True)
    for changed in (x, x * 1e-150, x * 1e150, x + 1e4):
        assert cg.rv_coefficient(changed, y, debiased=True) == pytest.approx(expected, abs=1e-9)


def test_only_debiased_it_is_low_for_unrelated_wide_tables():
    x, y = tables(200, 4096, 4096)
    assert cg.rv_coefficient(x, y) == pytest.approx(0.95, abs=0.005)
    assert abs(cg.rv_coefficient(x, y, debiased=True)) < 0.03


@pytest.mark.parametrize(
    ("x", "message"), [(np.eye(6), "equally far"), (np.eye(6)[0], "single one"), ([1, 2, 4], "4 rows")]
)
def test_debiased_it_refuses_tables_that_leave_nothing(x, message):
    with pytest.raises(ValueError, match=message):
        cg.rv_coefficient(x, np.arange(len(x)), debiased=True)


@pytest.mark.kernel
@pytest.mark.parametrize("shape", [(4500, 65, 64), (129, 2100, 70)])
@pytest.mark.parametrize(
    "change",
    [
        lambda x: x + np.float32(1e4),
        lambda x: np.asfortranarray(x > 1, np.float32) * np.float32(0.1),
        lambda x: x * np.float32(1e-22),
        lambda x: x * np.float32(1e20),
        lambda x: np.vstack([300 * x[:1], x[1:]]),
    ],
)
def test_float32_tables_keep_six_decimals_for_any_workers(shape, change, monkeypatch):
    monkeypatch.setattr(rv_single, "LEAST_SINGLE_WORK", 0)
    x, y = (side.astype(np.float32) for side in tables(*shape))
    y[:, :50] += 3 * x[:, :50]
    x = change(x)
    for options in ({}, {"debiased": True}, {"center": False}):
        (found,) = {cg.rv_coefficient(x, y, workers=workers, **options) for workers in (1, 3)}
        assert found == pytest.approx(cg.rv_coefficient(x.astype(float), y, **options), abs=1e-6)


@pytest.mark.kernel
@pytest.mark.parametrize(
    ("shape", "strata"), [((20, 2, 3), None), ((20, 3, 1), np.arange(20) % 3), ((11, 9, 14), None)]
)
def test_its_test_follows_the_definition_tall_or_wide(shape, strata):
    (x, y), n = tables(*shape), shape[0]
    found = cg.rv_test(x, y, n_permutations=59, strata=strata, rng=0)

    def statistic(order):
        return plain.rv(x.tolist(), y[order].tolist())

    assert found.statistic == pytest.approx(statistic(slice(None)))
    assert found.pvalue == plain.pvalue(statistic, n, orders_drawn(n, 59, strata))
