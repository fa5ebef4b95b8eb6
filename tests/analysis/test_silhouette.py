import pickle
import sys
import tracemalloc

import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from scipy.spatial.distance import pdist, squareform
from sklearn.metrics import silhouette_samples

import congruo as cg
from congruo._kernels.class_sums import ClassSums
from congruo._kernels.sources import Matrix
from congruo._kernels.visits import visit_block, visit_mirrored
from tests.kinds import COMPLETE, KINDS
from tests.optional import pl
from tests.oracles.silhouette import mean_silhouette
from tests.scaling.support import cloud
from tests.support import assert_stops_on_ctrl_c

X = cloud(60)
LABELS = np.digitize(X[:, 0], [-0.5, 0.5])


def expected_widths(condensed, labels):
    return pytest.approx(silhouette_samples(squareform(condensed), labels, metric="precomputed"), abs=1e-12)


@pytest.mark.kernel
@pytest.mark.parametrize("kind", COMPLETE)
def test_widths_are_scikit_learns_on_every_kind(kind):
    sample = KINDS[kind](150)
    labels = np.arange(150) % 4 if sample.groups is None else sample.groups
    found = cg.silhouette(sample.data, labels, metric=sample.metric)
    assert found.per_point == expected_widths(sample.dissimilarities(), labels)


@pytest.mark.kernel
@pytest.mark.parametrize("n", [3, 31, 33, 128, 129, 401])
@pytest.mark.parametrize(
    ("metric", "settings"),
    [
        ("euclidean", {"MIRRORED_COST": 0, "LEAST_WORK": 1}),
        ("euclidean", {"MIRRORED_COST": np.inf}),
        ("canberra", {"MOST_STORED": 0}),
        ("canberra", {}),
    ],
    ids=["mirrored", "strips", "scipy in strips", "scipy stored"],
)
def test_every_route_gives_the_same_widths_on_any_threads(n, metric, settings, monkeypatch):
    for name, value in settings.items():
        monkeypatch.setattr(f"congruo.analysis.rows.{name}", value)
    rows, labels = cloud(n), np.random.default_rng(n).permutation(n) % (n // 3 + 1)
    monkeypatch.setattr(sys.modules["congruo.analysis.silhouette"], "STRIP_SUMS", 2**12)
    found = cg.silhouette(rows, labels, metric=metric, workers=1).per_point
    assert found == expected_widths(pdist(rows, metric), labels)
    assert np.array_equal(found, cg.silhouette(rows, labels, metric=metric, workers=3).per_point)


@pytest.mark.parametrize("metric", ["euclidean", "cosine", "cityblock", "jaccard", "canberra"])
@pytest.mark.parametrize("width", [40, 2000])
def test_sparse_rows_score_as_dense_ones(metric, width):
    rows, labels = np.maximum(cloud(300, width) - 1.2, 0) + np.eye(width)[0], np.arange(300) % 5
    found = cg.silhouette(sparse.csr_array(rows), labels, metric=metric)
    assert found.per_point == expected_widths(pdist(rows > 0 if metric == "jaccard" else rows, metric), labels)


def test_mixed_frames_and_the_metrics_parameters_are_taken():
    frame = pd.DataFrame({"size": X[:, 0], "kind": np.where(X[:, 1] > 0, "a", "b")})
    gower = (pdist(X[:, :1]) / np.ptp(X[:, 0]) + pdist(X[:, 1:2] > 0, "hamming")) / 2
    assert cg.silhouette(frame, LABELS, metric="gower").per_point == expected_widths(gower, LABELS)
    found = cg.silhouette(X, LABELS, metric="minkowski", metric_params={"p": 3})
    assert found.per_point == expected_widths(pdist(X, "minkowski", p=3), LABELS)


def test_the_summaries_follow_from_the_widths():
    found = cg.silhouette(X, np.array(["c", "a", "b"])[LABELS])
    assert found.labels.tolist() == ["a", "b", "c"]
    assert found.mean == pytest.approx(mean_silhouette(X.tolist(), LABELS.tolist()))
    assert found.per_class == pytest.approx([found.per_point[k == LABELS].mean() for k in (1, 2, 0)])
    assert found.sizes.tolist() == np.bincount(LABELS)[[1, 2, 0]].tolist()
    assert found.to_frame("per_class")["silhouette"].to_dict() == dict(zip("abc", found.per_class, strict=True))
    assert f"{found.mean:.4f} of 60 objects in 3 classes" in repr(pickle.loads(pickle.dumps(found)))


def test_the_nearest_other_class_is_named():
    found = cg.silhouette([[0], [1], [4], [6], [9]], list("aabbc"))
    assert "".join(found.labels[found.neighbors]) == "bbacb"


def test_a_singleton_and_identical_objects_have_width_zero():
    assert cg.silhouette([[0], [0], [0], [0], [5]], [0, 0, 1, 1, 2]).per_point.tolist() == [0] * 5


def test_several_partitions_score_as_each_does_alone():
    partitions = {"coarse": LABELS > 0, "fine": LABELS, "noise": np.arange(60) % 7}
    alone = [cg.silhouette(X, labels).per_point.tolist() for labels in partitions.values()]
    assert [found.per_point.tolist() for found in cg.silhouette(X, list(partitions.values()))] == alone
    for held in (partitions, pd.DataFrame(partitions), pl.DataFrame(partitions).lazy()):
        found = cg.silhouette(X, held)
        assert list(found) == [each.name for each in found.values()] == list(partitions)
        assert [each.per_point.tolist() for each in found.values()] == alone


def test_tuples_are_labels():
    assert cg.silhouette(X, [(k, "x") for k in LABELS.tolist()]).mean == cg.silhouette(X, LABELS).mean


def test_labels_are_aligned_with_the_data_or_refused():
    frame = pd.DataFrame(X, [f"cell {k}" for k in range(60)])
    found = cg.silhouette(frame, pd.Series(LABELS, frame.index)[::-1]).to_frame()
    assert found.equals(cg.silhouette(frame, LABELS).to_frame())
    assert found.index.equals(frame.index)
    with pytest.raises(ValueError, match="different indexes"):
        cg.silhouette(pd.DataFrame(X).sort_values(0), pd.Series(LABELS))


def test_objects_left_out_count_for_no_one():
    kept = np.arange(60) % 5 > 0
    gaps = pd.Series(LABELS, dtype="Int64").where(kept)
    for found in (cg.silhouette(X, np.where(kept, LABELS, -1), ignore=-1), cg.silhouette(X, gaps, missing="drop")):
        assert found.per_point[kept] == expected_widths(pdist(X[kept]), LABELS[kept])
        assert np.isnan(found.per_point[~kept]).all()
        assert found.mean == pytest.approx(np.nanmean(found.per_point))
        assert "Left out: 12" in repr(found)
    assert cg.silhouette(X, gaps, missing="class").per_point == expected_widths(pdist(X), np.where(kept, LABELS, -1))


@pytest.mark.parametrize(
    ("labels", "message"),
    [
        (np.zeros(60), "two classes or more.*has 1 for 60"),
        (np.arange(60), "fewer than objects"),
        (LABELS[1:], "59 entries, but data has 60"),
        ([None, *LABELS[1:]], "missing label"),
        ({"good": LABELS, "flat": 0 * LABELS}, "partition 'flat' has 1"),
        (X[:, 0], "measurements"),
    ],
)
def test_bad_labels_are_refused_with_the_cause(labels, message):
    with pytest.raises(ValueError, match=message):
        cg.silhouette(X, labels)


def test_missing_dissimilarities_are_refused():
    with pytest.raises(ValueError, match="lacks 1"):
        cg.silhouette(np.r_[np.nan, pdist(X)[1:]], LABELS, metric="precomputed")


def test_kernels_refuse_blocks_that_do_not_fit():
    classes, source = np.zeros((4, 1), np.int32), Matrix(np.zeros((4, 4)))
    with pytest.raises(ValueError, match="outside sums"):
        ClassSums(classes + 1, 1, 0, 4)
    with pytest.raises(ValueError, match="outside"):
        visit_block(ClassSums(classes, 1, 0, 2), source, np.arange(4), 0, 4, 0, 4)
    with pytest.raises(ValueError, match="outside"):
        visit_block(ClassSums(classes, 1, 0, 4), source, np.arange(4) + 1, 0, 4, 0, 4)
    with pytest.raises(ValueError, match="diagonal"):
        visit_mirrored(ClassSums(classes, 1, 0, 4), source, 0, 3, 2, 4)


@pytest.mark.resources
def test_memory_stays_small_with_as_many_classes_as_pairs_of_objects():
    rows = cloud(8000, 50)
    tracemalloc.start()
    cg.silhouette(rows, np.arange(8000) // 2, workers=2)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert 0 < peak < 8000 * 4000 * 8 / 8


@pytest.mark.resources
@pytest.mark.parametrize("width", [4, 64])
def test_it_stops_on_ctrl_c(width):
    rows = np.random.default_rng(0).random((200_000, width))
    assert_stops_on_ctrl_c(lambda: cg.silhouette(rows, rows[:, 0] < 0.5))
