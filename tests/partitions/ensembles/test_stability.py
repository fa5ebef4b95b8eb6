from concurrent.futures import Future, ThreadPoolExecutor

import numpy as np
import pandas as pd
import pytest
from distributed import Client
from scipy import sparse
from scipy.spatial.distance import cdist
from sklearn.cluster import DBSCAN, AgglomerativeClustering, KMeans
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import congruo as cg
from studies.ensembles import groups_beside_noise, real_and_cut
from tests.optional import pl
from tests.oracles import partitions as oracle
from tests.support import assert_stops_on_ctrl_c

X = groups_beside_noise(0)[1][::5]


def bits(result):
    return result.labels.tobytes(), result.jaccard.tobytes(), result.confidence.tobytes()


@pytest.mark.parametrize("clusterer", [KMeans(5), AgglomerativeClustering(5)], ids=str)
def test_real_classes_are_stable_and_classes_cut_out_of_noise_are_not(clusterer):
    real, cut = real_and_cut(clusterer, seed=20, n_resamples=20)
    assert (len(real), len(cut)) == (2, 3)
    assert real.min() > 0.9
    assert cut.max() < 0.7


@pytest.mark.kernel
def test_the_figures_are_those_that_sets_give():
    runs, rng = [], np.random.default_rng(0)

    def clusterer(rows):
        runs.append(np.full(30, -1))
        runs[-1][rows] = np.where(rng.random(len(rows)) < 0.3, rng.integers(7, size=len(rows)), rows % 4)
        return runs[-1][rows]

    result = cg.stability(np.arange(30), clusterer, n_resamples=40, share=0.5, rng=0)
    whole, *parts = runs
    assert [np.count_nonzero(part >= 0) for part in parts] == [15] * 40
    assert result.labels.tolist() == whole.tolist()
    tables = [oracle.per_class(whole[part >= 0].tolist(), part[part >= 0].tolist()) for part in parts]
    expected = [np.mean([rows[label][2] for rows in tables if label in rows]) for label in result.classes]
    assert result.jaccard == pytest.approx(expected)
    assert result.confidence == pytest.approx(oracle.mean_overlaps(whole.tolist(), [part.tolist() for part in parts]))


def test_a_seed_gives_the_same_bits_on_threads_and_executors():
    clusterer = make_pipeline(StandardScaler(), KMeans(5))
    options = {"n_resamples": 6, "rng": 0}
    expected = bits(cg.stability(X, clusterer, **options))
    assert bits(cg.stability(X, clusterer, workers=3, **options)) == expected
    with (
        ThreadPoolExecutor(2) as pool,
        Client(processes=False, n_workers=1, dashboard_address=None, protocol="tcp", host="127.0.0.1") as client,
    ):
        for executor in (pool, client.get_executor()):
            assert bits(cg.stability(X, clusterer, executor=executor, **options)) == expected
    assert bits(cg.stability(X, clusterer, n_resamples=6, rng=1)) != expected
    assert not hasattr(clusterer[-1], "labels_")


def test_an_executor_holds_a_bounded_number_of_subsamples():
    class Counting(Future):
        unread = most_unread = 0

        @classmethod
        def submit(cls, work, seed):
            cls.unread += 1
            cls.most_unread = max(cls.most_unread, cls.unread)
            future = cls()
            future.set_result(work(seed))
            return future

        def result(self):
            Counting.unread -= 1
            return super().result()

    given, options = (X, lambda rows: rows[:, 0] > rows[:, 0].mean()), {"n_resamples": 700, "rng": 0}
    assert bits(cg.stability(*given, executor=Counting, **options)) == bits(cg.stability(*given, **options))
    assert Counting.most_unread == 512


@pytest.mark.parametrize("hold", [pd.DataFrame, pl.DataFrame, sparse.csr_array, np.ndarray.tolist])
def test_the_clusterer_gets_rows_of_the_type_that_was_given(hold):
    def by_median(rows):
        first = np.asarray(rows.toarray() if sparse.issparse(rows) else rows)[:, 0]
        return first > np.median(first)

    def clusterer(rows):
        assert type(rows) is type(hold(X))
        return by_median(rows)

    assert bits(cg.stability(hold(X), clusterer, rng=0)) == bits(cg.stability(X, by_median, rng=0))


def test_a_clusterer_of_distances_gets_their_submatrix():
    on_rows, on_matrix = (AgglomerativeClustering(5, metric=m, linkage="average") for m in ("euclidean", "precomputed"))
    options = {"n_resamples": 5, "rng": 0}
    for clusterer in (on_matrix, make_pipeline(on_matrix)):
        assert bits(cg.stability(cdist(X, X), clusterer, **options)) == bits(cg.stability(X, on_rows, **options))


def test_a_clusterer_that_changes_its_input_changes_only_a_copy():
    def clusterer(rows):
        rows -= 1
        return rows[:, 0] > 4

    data = X.copy()
    assert cg.stability(data, clusterer, n_resamples=5, rng=0).jaccard.tolist() == [1, 1]
    assert np.array_equal(data, X)


def test_noise_is_no_class_and_a_class_that_dissolves_into_it_is_unstable():
    points = np.r_[np.zeros(30), np.full(5, 10), 20, 30][:, None]
    result = cg.stability(points, DBSCAN(min_samples=5), n_resamples=30, ignore=-1, rng=0)
    assert (result.classes.tolist(), result.size.tolist(), result.labels[-1]) == ([0, 1], [30, 5], -1)
    assert result.jaccard[0] == 1
    assert result.jaccard[1] < 0.6
    assert result.confidence[-1] == 0
    assert "1 of 2 classes do not reach 0.75" in repr(result)
    assert result.to_frame()["size"].to_dict() == {0: 30, 1: 5}


def test_a_class_that_no_subsample_finds_scores_zero():
    result = cg.stability(np.zeros((5, 1)), DBSCAN(min_samples=5), n_resamples=20, ignore=-1, rng=0)
    assert (result.jaccard.tolist(), result.confidence.tolist()) == ([0], [0] * 5)


@pytest.mark.resources
def test_ctrl_c_stops_the_resampling():
    assert_stops_on_ctrl_c(lambda: cg.stability(X, lambda rows: rows[:, 0] > 4, n_resamples=10**6, workers=2))


@pytest.mark.parametrize(
    ("data", "clusterer", "options", "error", "message"),
    [
        (X, KMeans, {}, TypeError, "not the class"),
        (X, "kmeans", {}, TypeError, "function from rows"),
        ({"x": X}, KMeans(2), {}, TypeError, "not dict"),
        (X[:2], KMeans(2), {}, ValueError, "at least 2 rows"),
        (X, KMeans(2), {"share": 1}, ValueError, "between 0 and 1"),
        (X, KMeans(2), {"executor": 4}, TypeError, "Executor"),
        (X, DBSCAN(metric="precomputed"), {}, ValueError, "square"),
        (X, DBSCAN(0.01), {"ignore": -1}, ValueError, "no individual"),
        (X, lambda rows: np.zeros(100), {}, ValueError, "each of the 80 rows"),
        (X, lambda rows: rows[:, 0], {}, ValueError, "measurements"),
        (X, lambda rows: [None] * len(rows), {}, ValueError, "missing labels"),
        (pd.DataFrame(X), lambda rows: (rows[0] > 4).sort_values(), {}, ValueError, "indexes"),
    ],
)
def test_bad_input_is_refused_with_its_cause(data, clusterer, options, error, message):
    with pytest.raises(error, match=message):
        cg.stability(data, clusterer, **options)
