import datetime

import numpy as np
import pytest
from hypothesis import given
from scipy import optimize, sparse
from scipy.optimize import linear_sum_assignment

import congruo as cg
from tests.kinds import PARTITIONS
from tests.oracles import partitions as oracle
from tests.partitions.support import PAPER, label_pairs, random_counts, related, table


def best_total(gains):
    return gains[linear_sum_assignment(gains, maximize=True)].sum()


def scipy_max_kappa(counts):
    shares, best = counts / counts.sum(), 0.0
    chance = np.outer(shares.sum(axis=1), shares.sum(axis=0))
    while True:
        pairs = linear_sum_assignment(shares - (1 - best) * chance, maximize=True)
        kappa = (shares[pairs].sum() - chance[pairs].sum()) / (1 - chance[pairs].sum())
        if kappa <= best:
            return best
        best = kappa


def larger_counts(rng):
    """Sparse to dense, square or not, with even or skewed classes, related or not."""
    p = rng.integers(2, 160)
    q = rng.choice([p, p + 1, p - p // 10, rng.integers(2, 160)])
    shares = np.outer(*(rng.dirichlet(np.full(k, rng.choice([0.5, 5, 500]))) for k in (p, q)))
    shares += rng.choice([0, 0.01, 1]) * np.eye(p, q) / p
    counts = rng.poisson(shares * rng.choice([300, 3000, 10**5, 10**8]))
    return counts[counts.any(axis=1)][:, counts.any(axis=0)]


def test_the_papers_last_two_columns_are_swapped():
    matching = cg.match_classes(table(PAPER))
    assert matching.mapping == {0: 0, 1: 1, 2: 3, 3: 2}
    assert np.array_equal(matching.table.to_dense(), np.array(PAPER)[:, [0, 1, 3, 2]])
    assert matching.accuracy == 0.84


def test_matching_equals_brute_force_with_ties_broken_by_the_other_criterion():
    rng = np.random.default_rng(0)
    for counts in (random_counts(rng) for _ in range(4000)):
        pairings = list(oracle.all_pairings(counts.tolist()))
        by_kappa, by_accuracy = (cg.match_classes(table(counts), criterion=name) for name in ("kappa", "accuracy"))
        assert cg.max_kappa(table(counts)) == by_kappa.kappa
        assert (by_kappa.kappa, by_kappa.accuracy) == tuple(map(float, max(pairings))), counts
        best = max(pairings, key=lambda pairing: pairing[::-1])
        assert (by_accuracy.kappa, by_accuracy.accuracy) == tuple(map(float, best)), counts


def test_matching_equals_scipy_on_larger_tables():
    rng = np.random.default_rng(0)
    for counts in (larger_counts(rng) for _ in range(400)):
        counted, rows = table(counts), counts.sum(axis=1, keepdims=True)
        assert cg.max_kappa(counted) == pytest.approx(scipy_max_kappa(counts), abs=1e-13)
        assert cg.match_classes(counted).kappa == cg.max_kappa(counted)
        assert cg.matched_accuracy(counted) == best_total(counts) / counts.sum()
        assert cg.match_classes(counted, criterion="accuracy").accuracy == cg.matched_accuracy(counted)
        expected = max(best_total(counts / rows) - 1, 0) / (len(counts) - 1)
        assert cg.normalized_clustering_accuracy(counted) == pytest.approx(expected, abs=1e-13)


@pytest.mark.parametrize(("n", "p", "q"), [(3000, 1000, 1000), (30_000, 1000, 1000), (300_000, 800, 1000)])
def test_matching_is_exact_with_a_thousand_unrelated_classes(n, p, q):
    counted = cg.contingency(*related(n, p, q, copied=0))
    assert cg.max_kappa(counted) == pytest.approx(scipy_max_kappa(counted.to_dense()), abs=1e-14)


def test_the_pure_python_iteration_agrees():
    counts = cg.contingency(*related(500, 30, 25, copied=0)).to_dense()
    assert cg.max_kappa(table(counts)) == pytest.approx(oracle.dinkelbach(counts.tolist()), abs=1e-14)


def test_twenty_thousand_shuffled_classes_are_recovered():
    a, b = related(10**6, 20_000, 20_000)
    names = np.random.default_rng(0).permutation(20_000)
    assert np.array_equal(cg.match_classes(a, names[b]).relabel(names[b]), b)


@pytest.mark.parametrize("shape", [(3, 3), (2, 4), (4, 3)])
def test_any_number_of_classes_are_matched_in_small_connected_parts(shape):
    parts = np.random.default_rng(0).integers(4, size=(40, *shape))
    counted = table(sparse.block_diag([sparse.block_diag(list(map(sparse.coo_array, parts)))] * 300))
    best = sum(part[optimize.linear_sum_assignment(part, maximize=True)].sum() for part in parts) / parts.sum()
    assert cg.matched_accuracy(counted) == cg.match_classes(counted, criterion="accuracy").accuracy == best


def test_tiny_classes_with_stray_members_are_matched_as_scipy_matches_them():
    counted = cg.contingency(*PARTITIONS["tiny_classes"](80_000))
    counts = counted.to_sparse()
    unmatched = sparse.eye_array(counts.shape[0])
    rows, cols = sparse.csgraph.min_weight_full_bipartite_matching(
        sparse.hstack([counts + (counts > 0), unmatched], "csr"), maximize=True
    )
    paired = cols < counts.shape[1]
    assert cg.matched_accuracy(counted) == counts[rows[paired], cols[paired]].sum() / counted.n


def test_matching_refuses_past_its_limit_while_the_rest_works():
    both = cg.compare(*related(200_000, 30_000, 30_000))
    for function in (cg.max_kappa, cg.match_classes, cg.matched_accuracy, cg.pair_sets_index):
        with pytest.raises(ValueError, match="limit of 25,000"):
            function(both.table)
    assert f"{both.adjusted_rand:.6f}" in repr(both)


@given(label_pairs())
def test_relabelling_reaches_the_reported_figures_and_merges_no_classes(pair):
    a, b = pair
    matching = cg.match_classes(a, b)
    renamed = matching.relabel(b)
    assert cg.rand(b, renamed) == 1
    assert np.mean(a == renamed) == matching.accuracy
    assert matching.accuracy == 1 or cg.kappa(a, renamed) == cg.kappa(matching.table) == matching.kappa


@pytest.mark.parametrize(
    ("label", "fresh"),
    [
        (np.int8(127), 128),
        (np.uint8(255), 256),
        (0.5, 1.5),
        ("x", "unmatched_1"),
        ("unmatched_1", "unmatched_2"),
        (b"x", b"unmatched_1"),
        (datetime.date(2020, 1, 1), datetime.date(2020, 1, 2)),
    ],
)
def test_surplus_classes_get_fresh_labels_of_the_same_kind(label, fresh):
    assert cg.match_classes(np.array([label] * 3), [0, 0, 1]).relabel([0, 1]).tolist() == [label, fresh]


def test_relabel_leaves_ignored_and_missing_labels_and_names_unseen_ones():
    matching = cg.match_classes([0, 0, 1, 1, 1], [1, 1, 0, -1, None], ignore=[-1, 2], missing="drop")
    assert matching.relabel([1, 0, -1, None, 7, 2]).tolist() == [0, 1, -1, None, 3, 2]


@pytest.mark.parametrize(("first", "second"), [(7, 8), (7, 2**40), (7.5, 8.5), ("p", "q")])
def test_unseen_labels_are_named_whatever_the_order_of_the_individuals(first, second):
    matching = cg.match_classes([0, 1], [1, 0])
    assert matching.relabel([first, second]).tolist() == [2, 3]
    assert matching.relabel([second, first]).tolist() == [3, 2]


def test_a_class_of_missing_labels_is_matched_like_any_other():
    assert cg.match_classes(["x", "y"], [None, 0], missing="class").relabel([np.nan, 0]).tolist() == ["x", "y"]


def test_relabel_of_nothing_is_empty():
    assert len(cg.match_classes(table(PAPER)).relabel([])) == 0


def test_an_unknown_criterion_is_refused():
    with pytest.raises(ValueError, match="criterion"):
        cg.match_classes(table(PAPER), criterion="rand")


@pytest.mark.parametrize("names", [np.arange(5), np.arange(5) - 2, np.arange(5) * 10**12, np.array(list("vwxyz"))])
@pytest.mark.parametrize("workers", [1, 7])
def test_long_labels_are_renamed_by_the_mapping(names, workers):
    a, codes = related(600_001, 5, 5)
    matching = cg.match_classes(a, names[codes])
    expected = np.array([matching.mapping[name] for name in names.tolist()])[codes]
    assert np.array_equal(matching.relabel(names[codes], workers=workers), expected)
