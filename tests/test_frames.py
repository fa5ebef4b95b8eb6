import dask.array as da
import dask.dataframe as dd
import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from scipy import sparse

import congruo as cg
from congruo._frames import read_numbers
from tests.optional import pl

FRAME = pd.DataFrame(np.random.default_rng(0).random((12, 3)), columns=list("xyz"))
MASKED = np.ma.masked_greater(FRAME.to_numpy(), 0.8)


@pytest.mark.parametrize(
    "held",
    [MASKED, list(MASKED), (MASKED.filled(np.nan)[0], *MASKED[1:]), da.from_array(MASKED, chunks=5)],
    ids=["array", "rows", "some rows", "dask"],
)
def test_masked_entries_are_missing_however_they_are_held(held):
    assert np.array_equal(read_numbers(held, "X")[0], MASKED.filled(np.nan), equal_nan=True)


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize(
    "held",
    [pl.from_pandas(FRAME).lazy(), dd.from_pandas(FRAME, 3), pa.Table.from_pandas(FRAME)],
    ids=["polars", "dask", "arrow"],
)
def test_lazy_and_arrow_tables_keep_their_values_and_names(held):
    values, names = read_numbers(held, "X")
    assert np.array_equal(values, FRAME)
    assert names.columns == ("x", "y", "z")
    assert np.array_equal(cg.mds(held).transform(held), cg.mds(FRAME).transform(FRAME))


@pytest.mark.parametrize(
    ("held", "message"),
    [
        (type("AnnData", (), {"__module__": "anndata._core.anndata"})(), r"AnnData.*\.X"),
        (type("Graph", (list,), {"__module__": "networkx.classes.graph", "adj": {}})([0, 1, 2]), "adjacency matrix"),
        (cg.pca(FRAME), r"PrincipalComponents.*\.scores"),
        (cg.classical_mds(FRAME), r"ClassicalScaling.*\.embedding"),
        ({"x": [1, 2]}, "not dict"),
        (iter([1, 2]), "not list_iterator"),
        (sparse.eye_array(2), "sparse.*unknown"),
    ],
)
def test_what_is_no_array_is_named(held, message):
    with pytest.raises(TypeError, match=message):
        read_numbers(held, "X")


def test_columns_of_a_joined_dask_frame_are_not_paired_by_chance():
    left = pd.DataFrame({"id": np.arange(400), "x": np.random.default_rng(0).random(400)})
    joined = dd.from_pandas(left, 8).merge(dd.from_pandas(left.rename(columns={"x": "y"}), 8), on="id")
    with pytest.raises(ValueError, match="different order"):
        cg.rv_coefficient(joined[["x"]], joined[["y"]])
    computed = joined.compute()
    assert cg.rv_coefficient(computed[["x"]], computed[["y"]]) == pytest.approx(1)
