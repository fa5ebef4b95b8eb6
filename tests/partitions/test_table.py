import copy
import dataclasses
import pickle

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import sparse

import congruo as cg
from tests.optional import pl
from tests.partitions.support import PAPER, by_label, every_index, label_pairs, related, table, unpickled_unaligned

RESULTS = [cg.contingency, cg.compare, cg.match_classes, cg.kappa_test, cg.independence_test, cg.confidence_interval]


@pytest.mark.parametrize(
    "convert",
    [np.asfortranarray, pd.DataFrame, sparse.csr_array, sparse.coo_matrix, sparse.lil_array, lambda x: x.astype(">f4")],
)
def test_counts_are_read_from_any_container(convert):
    assert table(convert(np.array(PAPER))).to_dense().tolist() == PAPER


def test_a_crosstab_keeps_its_labels():
    a, b = pd.Series(list("xxyyz")), pd.Series(list("yzyzz"))
    assert table(pd.crosstab(a, b)) == cg.contingency(a, b)
    assert cg.contingency(a, b).to_frame().equals(pd.crosstab(a, b))


def test_polars_labels_give_a_polars_frame():
    frame = cg.contingency(pl.Series(["x", "y"]), pl.Series([3, 4])).to_frame()
    assert frame.to_dict(as_series=False) == {"name": ["x", "y"], "3": [1, 0], "4": [0, 1]}


@pytest.mark.parametrize("options", [{}, {"margins_name": "Ensemble"}, {"normalize": True}, {"normalize": "index"}])
def test_a_crosstab_with_margins_is_refused(options):
    with pytest.raises(ValueError, match="margins=False"):
        table(pd.crosstab(*related(50, 3, 3), margins=True, **options))


def test_empty_classes_keep_their_place_and_change_no_index():
    padded = np.insert(np.insert(PAPER, 1, 0, axis=0), 4, 0, axis=1)
    assert np.array_equal(table(padded).to_sparse().toarray(), padded)
    assert every_index(table(padded)) == every_index(table(PAPER))


def test_a_table_does_not_follow_its_source():
    counts, labels = np.array(PAPER, float), np.arange(4)
    counted = table(counts, row_labels=labels)
    counts[:], labels[:] = 0, 0
    assert counted == table(PAPER)


@pytest.mark.parametrize(
    ("counts", "options", "message"),
    [
        ([[1, -1]], {}, "negative"),
        (sparse.csr_array([[1, -1]]), {}, "negative"),
        ([[1, np.inf]], {}, "finite"),
        ([[1, np.nan]], {}, "finite"),
        ([[0, 0]], {}, "empty"),
        ([[]], {}, "empty"),
        ([1, 2], {}, "rows and columns"),
        ([[1, 2], [3]], {}, "differ in length"),
        ([[2**53, 1]], {}, "limit"),
        ([[1, 2]], {"col_labels": ["x"]}, "1 labels for 2"),
        ([[1, 2]], {"col_labels": ["x", "x"]}, "twice"),
    ],
)
def test_bad_counts_are_refused(counts, options, message):
    with pytest.raises(ValueError, match=message):
        table(counts, **options)


def test_a_huge_sparse_table_refuses_to_be_dense():
    with pytest.raises(ValueError, match="to_sparse"):
        cg.contingency(np.arange(10**6), np.arange(10**6)).to_dense()


@given(label_pairs(), st.integers(1, 9), st.sampled_from([int, str, float, object]))
def test_chunks_sum_to_the_whole(pair, step, dtype):
    a, b = pair[0].astype(dtype), pair[1]
    assert sum(cg.contingency(a[k : k + step], b[k : k + step]) for k in range(0, len(a), step)) == cg.contingency(a, b)


def test_tables_merge_across_label_types():
    first = cg.contingency([1, None, -1], [0, 0, 0], missing="class", ignore=-1)
    merged = first + cg.contingency(["1", None], [0, 0], missing="class") + cg.contingency([1.0], [0])
    assert (by_label(merged), merged.n_dropped) == ({(1, 0): 2, (None, 0): 2, ("1", 0): 1}, 1)


def test_a_table_adds_to_tables_only():
    with pytest.raises(TypeError):
        table(PAPER) + 1


@pytest.mark.parametrize("function", RESULTS)
def test_results_are_frozen_and_survive_pickling(function):
    result = function(*related(100, 3, 4), ignore=0)
    assert repr(pickle.loads(pickle.dumps(result))) == repr(copy.deepcopy(result)) == repr(result)
    with pytest.raises(dataclasses.FrozenInstanceError):
        setattr(result, dataclasses.fields(result)[0].name, None)


def test_a_table_unpickles_from_unaligned_buffers():
    assert unpickled_unaligned(table(PAPER)) == table(PAPER)
    a, b = [0.5, 0.5, 2.5, 7.5], ["x", "y", "y", "z"]
    assert unpickled_unaligned(cg.contingency(a, b)) + cg.contingency(a, b) == cg.contingency(2 * a, 2 * b)
    assert unpickled_unaligned(cg.compare(a, b)).max_kappa == cg.max_kappa(a, b)
    assert np.array_equal(unpickled_unaligned(cg.match_classes(a, b)).relabel(b), cg.match_classes(a, b).relabel(b))


@pytest.mark.parametrize("function", [cg.contingency, cg.match_classes])
def test_labels_stay_text_in_html(function):
    html = function(["<b>", "x"], ["<i>", "y"])._repr_html_()
    assert "&lt;b&gt;" in html
    assert "<i>" not in html


def test_a_large_table_prints_a_corner():
    assert "Showing the first 30 x 20" in repr(cg.contingency(*related(5000, 100, 100)))


@given(label_pairs())
def test_a_transposed_table_scores_as_the_swapped_labels(pair):
    swapped = cg.contingency(*pair).T
    assert swapped == cg.contingency(*pair[::-1])
    assert every_index(swapped) == every_index(*pair[::-1])


def test_the_transpose_is_the_table_of_the_swapped_partitions():
    a, b = pd.Series(["y", "x", "y", None], name="first"), pd.Series([2, 0, 1, 1], name="second")
    swapped, expected = cg.contingency(a, b, missing="drop").T, cg.contingency(b, a, missing="drop")
    assert (swapped, swapped.n_dropped) == (expected, 1)
    pd.testing.assert_frame_equal(swapped.to_frame(), expected.to_frame())
