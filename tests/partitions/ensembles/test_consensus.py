import pickle

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra import numpy as hnp

import congruo as cg
from congruo._kernels import profiles
from congruo.partitions.ensembles import search
from studies.ensembles import ENSEMBLES, noisy
from tests.kinds import PARTITIONS
from tests.optional import pl
from tests.oracles import partitions as oracle
from tests.partitions.test_counting import peak_memory
from tests.support import assert_stops_on_ctrl_c

TRUTH, NOISY = ENSEMBLES["10 classes, 30% noise"](300, 0)
SMALL_ENSEMBLES = hnp.arrays(int, hnp.array_shapes(min_dims=2, max_dims=2, max_side=20), elements=st.integers(-1, 4))


@pytest.mark.kernel
@pytest.mark.parametrize("name", ENSEMBLES)
def test_planted_classes_are_recovered(name):
    truth, partitions = ENSEMBLES[name](2000, 11)
    for n_classes in (None, truth.max() + 1):
        found = cg.consensus(partitions, n_classes, ignore=-1)
        assert found.n_classes == truth.max() + 1
        assert cg.adjusted_rand(truth, found.labels) > (0.88 if len(partitions) == 5 else 0.98)


@pytest.mark.parametrize("n", [200, 20_000])
@pytest.mark.parametrize("kind", PARTITIONS)
def test_every_kind_of_partition_comes_back_from_its_copies(kind, n):
    truth, rng = PARTITIONS[kind](n)[0], np.random.default_rng(0)
    exact = cg.consensus([truth, -truth, truth.astype(str)])
    assert cg.variation_of_information(truth, exact.labels) == 0
    assert exact.confidence.min() == 1
    copies = [np.where(rng.random(n) < 0.2, rng.permutation(truth), truth) for _ in range(9)]
    labels = cg.consensus(copies).labels
    for index in (cg.bcubed_f1, cg.adjusted_rand):
        assert index(truth, labels) > max(index(truth, copy) for copy in copies)


def test_the_less_typical_members_of_a_dominant_class_stay_in_it():
    rng = np.random.default_rng(0)
    truth = rng.choice(3, 5000, p=[0.9, 0.08, 0.02])
    found = cg.consensus([np.where(rng.random(5000) < 0.3, rng.permutation(truth), truth) for _ in range(30)])
    assert found.n_classes == 3
    assert cg.adjusted_rand(truth, found.labels) > 0.99


def test_individuals_between_classes_make_no_class_of_their_own():
    truth = np.arange(300) % 3
    partitions = [np.append(truth, [run % 3] * 2) for run in range(31)]
    found = cg.consensus(partitions)
    assert found.n_classes == 3
    assert found.labels[-1] == found.labels[0]  # where 11 of the 31 put it
    assert found.confidence[-1] < 0.4


def test_a_rare_class_among_noise_stays_although_its_confidence_is_low():
    rng, truth = np.random.default_rng(0), np.repeat([0, 1, 2], [1000, 980, 20])
    found = cg.consensus([noisy(truth, 0.3, rng) for _ in range(50)])
    assert found.labels.tolist() == truth.tolist()
    assert found.confidence[-20:].mean() < search.DOUBTFUL


@pytest.mark.parametrize("n_classes", [1, 2, 4, 7, 30])
def test_any_number_of_classes_can_be_asked_for(n_classes):
    labels = cg.consensus(NOISY, n_classes).labels
    assert labels.max() + 1 == n_classes
    assert (np.diff(np.bincount(labels)) <= 0).all()
    coarse, fine = (labels, TRUTH) if n_classes < 10 else (TRUTH, labels)
    assert cg.homogeneity(coarse, fine) > 0.97


def test_as_many_classes_are_made_as_the_partitions_tell_apart():
    rng = np.random.default_rng(0)
    for _ in range(20):
        partitions = rng.integers(3, size=(3, 12))
        n_distinct = np.unique(partitions, axis=1).shape[1]
        assert cg.consensus(list(partitions), n_distinct).n_classes == n_distinct


def test_small_ensembles_mostly_reach_the_best_of_all_splits_in_two():
    rng, n_best = np.random.default_rng(0), 0
    splits = (np.arange(1, 2**9)[:, None] >> np.arange(10)) & 1

    def explained(splits, indicators):
        return sum(((side @ indicators) ** 2).sum(-1) / side.sum(-1) for side in (splits, 1 - splits))

    for _ in range(40):
        truth = rng.integers(4, size=10)
        partitions = np.where(rng.random((12, 10)) < 0.3, rng.integers(4, size=(12, 10)), truth)
        indicators = np.hstack(np.eye(4)[partitions])
        found = explained(cg.consensus(list(partitions), 2).labels, indicators)
        n_best += found > explained(splits, indicators).max() - 1e-9
    assert n_best >= 36


def test_nested_partitions_give_the_level_that_is_asked_for():
    levels = [np.arange(160) // size for size in (80, 40, 20, 10)]
    for level in levels:
        assert cg.adjusted_rand(level, cg.consensus(levels, level.max() + 1).labels) == 1
    assert cg.consensus(levels, 100).n_classes == 16


@pytest.mark.kernel
@given(SMALL_ENSEMBLES, st.sampled_from([None, 1, 3]))
def test_confidence_is_the_mean_overlap_and_only_the_unlabelled_get_no_class(partitions, n_classes):
    partitions[0, 0] = 0
    found = cg.consensus(list(partitions), n_classes, ignore=-1)
    assert np.array_equal(found.labels < 0, (partitions < 0).all(axis=0))
    assert found.n_classes == len(set(found.labels) - {-1}) <= (n_classes or 20)
    assert found.confidence == pytest.approx(oracle.mean_overlaps(found.labels.tolist(), partitions.tolist()))


@pytest.mark.kernel
def test_listed_and_dense_scores_find_the_same_classes(monkeypatch):
    partitions = ENSEMBLES["40 classes, 30% noise"](1000, 0)[1][:12]
    dense = cg.consensus(partitions, 40).labels
    monkeypatch.setattr(search, "MOST_GAINS", 0)
    assert cg.matched_accuracy(dense, cg.consensus(partitions, 40).labels) > 0.995


def test_missing_labels_are_refused_left_out_or_a_class():
    partitions = [["x", "x", None, None, "y"], [0, 0, np.nan, np.nan, 1]]
    with pytest.raises(ValueError, match="partition 0 has 2 missing labels"):
        cg.consensus(partitions)
    dropped = cg.consensus(partitions, missing="drop")
    assert (dropped.labels.tolist(), dropped.confidence.tolist()) == ([0, 0, -1, -1, 1], [1, 1, 0, 0, 1])
    assert "2 individuals have no label" in repr(dropped)
    assert cg.consensus(partitions, missing="class").labels.tolist() == [0, 0, 1, 1, 2]


def test_frames_keep_their_index_and_images_their_shape():
    frame, expected = pd.DataFrame(np.transpose(NOISY), [f"cell {k}" for k in range(300)]), cg.consensus(NOISY)
    found = pickle.loads(pickle.dumps(cg.consensus(frame))).to_frame()
    assert found.index.equals(frame.index)
    assert found["label"].tolist() == expected.labels.tolist()
    assert cg.consensus(pl.DataFrame(NOISY)).to_frame()["confidence"].to_list() == expected.confidence.tolist()
    assert np.array_equal(
        cg.consensus([each.reshape(20, 15) for each in NOISY]).labels, expected.labels.reshape(20, 15)
    )


def test_the_result_is_bit_identical_for_any_number_of_workers():
    partitions = ENSEMBLES["10 classes, 70% noise"](50_000, 0)[1]
    one, seven = (cg.consensus(partitions, workers=workers) for workers in (1, 7))
    assert (one.labels.tobytes(), one.confidence.tobytes()) == (seven.labels.tobytes(), seven.confidence.tobytes())


@pytest.mark.resources
def test_memory_is_linear_even_with_many_singletons():
    partitions = PARTITIONS["giant_and_singletons"](50_000)
    assert peak_memory(lambda: cg.consensus(partitions)) < 500 * 50_000


@pytest.mark.resources
def test_ctrl_c_stops_the_search():
    partitions = list(np.random.default_rng(0).integers(100, size=(20, 300_000), dtype=np.int8))
    assert_stops_on_ctrl_c(lambda: cg.consensus(partitions))


@pytest.mark.parametrize(
    ("partitions", "options", "error", "message"),
    [
        ([], {}, ValueError, "empty"),
        ([[0, 1], [0]], {}, ValueError, "lengths differ"),
        (np.eye(3), {}, TypeError, "list, a dict or a dataframe"),
        ([[0, 0]], {"ignore": 0}, ValueError, "no individual"),
        ([[0, 1]], {"ignore": {"a": 0}}, TypeError, "no partition is the reference"),
        ([[0, 1]], {"n_classes": 0}, ValueError, "at least 1"),
        ([[0, 1]], {"n_classes": 501}, ValueError, "at most 500"),
        ([pd.Series([0, 1]), pd.Series([0, 1])[::-1]], {}, ValueError, "indexes"),
    ],
)
def test_bad_input_is_refused_with_its_cause(partitions, options, error, message):
    with pytest.raises(error, match=message):
        cg.consensus(partitions, **options)


@pytest.mark.kernel
def test_kernels_refuse_positions_outside_their_arrays():
    codes, members, starts, best = np.zeros((2, 1), np.int32), np.arange(2), np.array([0, 2]), np.zeros(2, np.int32)
    for kernel, *arguments in (
        (profiles.count_cells, codes, members + 1, starts, 1),
        (profiles.count_cells, codes, members, starts + 1, 1),
        (profiles.sum_own_cells, codes, members, starts, 1, starts, best + 1, np.ones(2)),
        (profiles.best_of_all, codes, np.ones((1, 3), np.float32), np.ones(3), best),
        (profiles.best_of_listed, codes, starts, best + 1, np.ones(2), np.ones(1), np.ones(1), best),
    ):
        with pytest.raises(ValueError, match="must"):
            kernel(*arguments)


def test_a_given_number_of_classes_keeps_small_ones_and_does_not_cut_large_ones():
    rng, truth = np.random.default_rng(0), np.repeat(np.arange(10), [750, 550, 250, 130, 70, 40, 20, 10, 5, 4])
    partitions = [np.where(rng.random(len(truth)) < 0.3, rng.integers(10, size=len(truth)), truth) for _ in range(30)]
    assert cg.adjusted_rand(truth, cg.consensus(partitions, 10).labels) > 0.99
