import numpy as np
import pandas as pd
import polars as pl
import pytest

import congruo as cg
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
