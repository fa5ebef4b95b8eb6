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


@pytest.fixture(params=[("sync", "disk"), ("threads", "disk"), ("threads", "tasks"), ("distributed", "p2p")], ids=str)
def joined(request, client):
    """Two equal columns of labels, brought together by a join."""
    scheduler, method = request.param
    left = pd.DataFrame({"id": np.arange(3000), "a": A, "w": 1 + A})
    right = pd.DataFrame({"id": np.arange(3000), "b": A}).sample(frac=1, random_state=0, ignore_index=True)
    with dask.config.set({"scheduler": client if method == "p2p" else scheduler, "dataframe.shuffle.method": method}):
        yield dd.from_pandas(left, 4).merge(dd.from_pandas(right, 4), on="id"), method


def test_columns_of_a_joined_frame_pair_row_by_row(joined):
    frame, _ = joined
    assert cg.contingency(frame.a, frame.b + 1, weights=frame.w) == cg.contingency(A, A + 1, weights=1 + A)
    assert cg.pairwise([frame.a, frame.b]).min() == 1


def test_arrays_of_a_joined_frame_pair_or_are_refused(joined):
    frame, method = joined
    if method != "tasks":  # the one shuffle that always gives the same order
        for b in (frame.b.values, frame.b, A):
            with pytest.raises(ValueError, match=r"cannot be paired.*persist"):
                cg.adjusted_rand(frame.a.values, b)
        frame = frame.persist()
    assert cg.adjusted_rand(frame.a.values, frame.b.values) == 1


def test_results_by_individual_refuse_rows_whose_order_is_unknown(joined):
    frame, method = joined
    calls = [
        lambda frame: cg.silhouette(frame[["a", "w"]], frame.b).mean,
        lambda frame: cg.silhouette(frame[["a", "w"]].compute(), [frame.b])[0].mean,
        lambda frame: cg.adjusted_rand(cg.consensus(frame[["a", "b"]]).labels, frame.a.compute()),
        lambda frame: cg.adjusted_rand(cg.match_classes(A, A).relabel(frame.b.values), frame.a.compute()),
    ]
    kept = frame if method == "tasks" else frame.persist()
    for call in calls:
        if method != "tasks":
            with pytest.raises(ValueError, match=r"cannot be paired.*frame.compute\(\) once"):
                call(frame)
        assert call(kept) == 1


def test_a_sorted_index_without_repeats_fixes_the_order_of_a_shuffled_frame():
    rows = pd.DataFrame({"id": np.arange(3000), "a": A}).sample(frac=1, random_state=0, ignore_index=True)
    with dask.config.set({"scheduler": "sync", "dataframe.shuffle.method": "disk"}):
        frame = dd.from_pandas(rows, 3).set_index("id", divisions=[0, 500, 3000])
        assert cg.silhouette(frame, A).mean == 1
        assert cg.adjusted_rand(cg.consensus(frame).labels, A) == 1


def test_separately_shuffled_series_pair_only_by_a_sorted_index_without_repeats():
    def by_id(ids, seed):
        frame = pd.DataFrame({"id": ids, "label": A}).sample(frac=1, random_state=seed, ignore_index=True)
        return dd.from_pandas(frame, 3).set_index("id", divisions=[0, 500, 3000]).label

    with dask.config.set({"scheduler": "sync", "dataframe.shuffle.method": "disk"}):
        assert cg.adjusted_rand(by_id(np.arange(3000), 0), by_id(np.arange(3000), 1)) == 1
        with pytest.raises(ValueError, match="cannot be paired"):
            cg.adjusted_rand(by_id(np.arange(3000) // 2, 0), by_id(np.arange(3000) // 2, 1))


def test_pairwise_takes_series_arrays_and_frames():
    expected = cg.pairwise([A, B])
    assert np.array_equal(cg.pairwise([series(A, 3), da.from_array(B, 700)]), expected)
    assert np.array_equal(cg.pairwise(dd.from_pandas(pd.DataFrame({"a": A, "b": B}), 3)), expected)


def test_a_series_is_relabelled_lazily_with_one_new_label_for_each_unseen_class():
    matching, labels = cg.match_classes(np.array(list("uvwxyz"))[A], B), np.r_[77, B, 99]
    renamed = matching.relabel(series(labels, 4).rename("run"))
    assert (type(renamed), renamed.name) == (dd.Series, "run")
    assert renamed.compute().tolist() == matching.relabel(labels).tolist()


def test_lazy_volumes_count_as_in_memory():
    a, b = A.reshape(10, 15, 20), B.reshape(10, 15, 20)
    assert cg.contingency(da.from_array(a, (5, 15, 7)), da.from_array(b, 8), weights=b) == cg.contingency(
        A, B, weights=B
    )


@pytest.mark.parametrize("b", [3, da.ones(3).sum(), "labels"])
def test_a_single_value_is_no_column(b):
    with pytest.raises(TypeError, match="b must be a list, array or Series"):
        cg.rand(series(A, 2), b)


def test_lazy_measurements_are_refused():
    with pytest.raises(ValueError, match="b holds measurements"):
        cg.rand(A, da.from_array(np.random.default_rng(0).random(3000), 500))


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
