import tracemalloc
from collections import Counter

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import congruo as cg
from tests.partitions.support import EDGES, LAYOUTS, by_label, related, seeds

INTEGERS = ["i1", "i2", "i4", "i8", "u1", "u2", "u4", "u8", ">i2", ">i8", ">u8"]


@st.composite
def integer_labels(draw, n):
    dtype, rng = np.dtype(draw(st.sampled_from(INTEGERS))), np.random.default_rng(draw(seeds))
    low, high = np.iinfo(dtype).min, np.iinfo(dtype).max
    span = min(draw(st.sampled_from([0, 3, 31, 63, 200, 5000, 2**64])), high - low)
    start = min(draw(st.sampled_from([low, 0, (low + high) // 2 - 1, high])), high - span)
    classes = rng.integers(start, start + span, draw(st.sampled_from([2, 10, 3000])), dtype.name, endpoint=True)
    labels = LAYOUTS[draw(st.sampled_from(list(LAYOUTS)))](rng.choice(classes, n).astype(dtype))
    labels.flags.writeable = False
    return labels


def assert_counted(a, b, **options):
    counted = cg.contingency(a, b, **options)
    assert by_label(counted) == Counter(zip(a.ravel().tolist(), b.ravel().tolist(), strict=True))
    assert counted.row_labels.tolist() == sorted(set(a.ravel().tolist()))
    assert cg.rv(a, b) == cg.rv(counted) == cg.pairwise([a, b], index="rv")[0, 1]


def peak_memory(function, *arguments):
    tracemalloc.start()
    try:
        function(*arguments)
        return tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()


@pytest.mark.kernel
@pytest.mark.parametrize("sizes", [EDGES[:12], EDGES[12:]])
@given(data=st.data())
def test_integers_of_any_width_range_and_layout_are_counted(sizes, data):
    n = data.draw(st.sampled_from(sizes))
    assert_counted(data.draw(integer_labels(n)), data.draw(integer_labels(n)))


@pytest.mark.kernel
@pytest.mark.parametrize("n", [20_001, 2**19, 2**19 + 1])
@pytest.mark.parametrize(("dtype", "stray"), [("i1", -128), ("i1", 127), ("i8", 12), ("i8", -(2**63)), ("u8", 2**63)])
def test_a_label_that_the_sample_missed_is_counted(n, dtype, stray):
    a, b = (side.astype(dtype) for side in related(n, 10, 10))
    a[-2] = stray
    assert_counted(a, b)


@pytest.mark.kernel
@pytest.mark.parametrize("n_classes", [3, 33, 300, 100_000])
def test_results_are_bit_identical_for_any_number_of_workers(n_classes):
    a, b = related(1_200_003, n_classes, n_classes)
    for weights in (None, np.random.default_rng(0).random(len(a))):
        one, two, seven = (cg.contingency(a, b, weights=weights, workers=workers) for workers in (1, 2, 7))
        assert one == two == seven
        keys, cells = np.unique(a * n_classes + b, return_inverse=True)
        counted = one.to_sparse().tocoo()
        assert np.array_equal(one.row_labels[counted.row] * n_classes + one.col_labels[counted.col], keys)
        np.testing.assert_allclose(counted.data, np.bincount(cells, weights), rtol=1e-10)


@pytest.mark.resources
def test_a_cell_counts_past_32_bits():
    n = 2**32 + 3
    assert by_label(cg.contingency(np.broadcast_to(1, n), np.broadcast_to(2, n))) == {(1, 2): n}


@pytest.mark.resources
def test_few_classes_are_counted_without_a_copy():
    a, b = related(2_000_000, 10, 10)
    assert peak_memory(cg.adjusted_rand, a, b) < 200_000


@pytest.mark.resources
@pytest.mark.parametrize("values", [np.arange(10**5), 2**62 + np.array([0, 10**9, 10**15])])
def test_memory_is_linear_in_the_number_of_individuals(values):
    a, b = np.random.default_rng(0).choice(values, (2, 10**5))
    assert peak_memory(lambda: repr(cg.compare(a, b))) < 200 * len(a)


@pytest.mark.kernel
@pytest.mark.parametrize("n", [1, 7, 255, 256, 257, 8192, 8193, 2**19 + 1])
@pytest.mark.parametrize("n_classes", [3, 32, 33, 90, 91])
def test_weights_of_any_type_add_up_in_their_cells(n, n_classes):
    a, b = related(n, n_classes, n_classes)
    weights = np.random.default_rng(0).integers(1, 9, n)
    expected = np.bincount(a * n_classes + b, weights, n_classes**2).reshape(n_classes, -1)[np.unique(a)][
        :, np.unique(b)
    ]
    for held in (weights, weights * 1.0, weights.astype("f2"), weights.astype(">f4").repeat(2)[::2]):
        assert np.array_equal(cg.contingency(a, b, weights=held).to_dense(), expected)


@pytest.mark.kernel
@pytest.mark.parametrize("n", [2, 300, 2**19 + 1])
@pytest.mark.parametrize(("bad", "message"), [(-1e-9, "negative"), (np.nan, "finite"), (2.0**53, "limit")])
def test_one_bad_weight_is_found(n, bad, message):
    with pytest.raises(ValueError, match=message):
        cg.kappa(*related(n, 3, 3), weights=np.r_[np.ones(n - 1), bad])
