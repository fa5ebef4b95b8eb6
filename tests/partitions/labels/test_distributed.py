import os

import dask
import dask.array as da
import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest
from distributed import Client, LocalCluster

import congruo as cg
from tests.partitions.support import by_label, related

A, B = related(3000, 6, 5)


@pytest.fixture(scope="module", autouse=True)
def client():
    options = {"n_workers": 2, "threads_per_worker": 1, "processes": True, "host": "127.0.0.1"}
    with LocalCluster(dashboard_address=None, **options) as cluster, Client(cluster) as client:
        yield client


def series(values, npartitions):
    return dd.from_pandas(pd.Series(values), npartitions=npartitions)


def test_arrays_chunked_differently_count_as_in_memory():
    a, b = da.from_array(A, 250), da.from_array(B, ((0, 1700, 0, 1300),))
    assert cg.contingency(a, b) == cg.contingency(A, B)
    assert cg.max_kappa(a, b) == cg.max_kappa(A, B)
    assert cg.kappa(a, B) == cg.kappa(list(A), b) == cg.kappa(A, B)


def test_series_merge_by_label_when_each_chunk_has_its_own_categories():
    words = np.sort(np.array(list("uvwxyz"))[A])
    assert cg.contingency(series(words, 7).astype("category"), series(B, 3)) == cg.contingency(words, B)


def test_chunks_of_unknown_length_are_measured():
    a, b = da.from_array(A, 700), da.from_array(B, 700)
    assert cg.contingency(a[a > 1], b[a > 1]) == cg.contingency(A[A > 1], B[A > 1])


def test_options_apply_even_where_they_empty_a_chunk():
    a, weights = np.r_[np.full(500, np.nan), A[500:]], np.arange(3000) % 3
    for missing in ("drop", "class"):
        lazy = cg.contingency(da.from_array(a, 400), B, weights=da.from_array(weights, 999), missing=missing, ignore=2)
        eager = cg.contingency(a, B, weights=weights, missing=missing, ignore=2)
        assert (by_label(lazy), lazy.n_dropped) == (by_label(eager), eager.n_dropped)


def test_missing_labels_are_reported_by_their_position_in_the_whole():
    b = np.where(np.isin(np.arange(3000), [1234, 2900]), np.nan, B)
    with pytest.raises(ValueError, match="b has 2 missing labels, the first at position 1234"):
        cg.rand(da.from_array(A, 300), da.from_array(b, 500))


def test_chunks_are_made_and_counted_on_the_workers():
    class Stranded(np.ndarray):
        def __reduce__(self):
            assert self.size < 1000, "a chunk was sent away from its worker"
            return np.array, (self.tolist(),)

    chunk = dask.delayed(lambda: np.full(10_000, os.getpid()).view(Stranded))
    labels = da.concatenate([da.from_delayed(chunk(), (10_000,), int) for _ in range(6)])
    counted = cg.contingency(labels, labels)
    assert counted.n == 60_000
    assert os.getpid() not in counted.row_labels


@pytest.mark.resources
def test_merged_counts_pass_31_bits():
    n = 2**31 + 5
    labels = da.ones(n, dtype=np.int8, chunks=2**27)
    assert by_label(cg.contingency(labels, labels)) == {(1, 1): n}


@pytest.mark.parametrize(
    ("b", "options", "message"),
    [
        (da.zeros(2999), {}, "lengths differ"),
        (da.zeros((3000, 2)), {}, "dimensions"),
        (B, {"weights": da.ones(5)}, "weights"),
        (B, {"weights": -da.ones(3000)}, "negative"),
        (B, {"ignore": range(6)}, "no individual"),
        (pd.Series(B)[::-1], {}, "indexes"),
    ],
)
def test_bad_lazy_input_is_refused(b, options, message):
    with pytest.raises(ValueError, match=message):
        cg.contingency(series(A, 2), b, **options)
