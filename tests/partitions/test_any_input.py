"""Every public function of two partitions, on labels in any storage, and on junk."""

import copy
import datetime
from collections import Counter
from fractions import Fraction

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from hypothesis import assume, given
from hypothesis import strategies as st
from hypothesis.extra import numpy as hnp

import congruo as cg
from tests.optional import pl
from tests.partitions.support import CALLS, EDGES, LAYOUTS, PAPER, by_label, label_pairs, related, seeds

pytestmark = pytest.mark.filterwarnings("ignore:kappa is undefined", "ignore:.*[mM]asked")

DTYPES = ["i1", "u2", ">i4", "u8", "f2", "f4", "f8", ">f8", "g", "c16", "U3", ">U2", "S2", "T", "O", "M8[D]", ">m8[s]"]
CONTAINERS = [list, tuple, pd.Series, pd.array, pd.Categorical, pl.Series, pa.array]
SCALARS = st.one_of(
    st.sampled_from([None, pd.NA, pd.NaT, np.ma.masked, (), (1, 2), b"x", Fraction(1, 2), datetime.date(2000, 1, 1)]),
    st.sampled_from([-1, 0, 1, 2, 2**63, 10**30, True, 0.5, "drop", "class", "accuracy", "kappa", "rv"]),
    st.integers(),
    st.floats(),
    st.text(max_size=2),
)
ARRAYS = hnp.arrays(
    hnp.scalar_dtypes() | hnp.unicode_string_dtypes(), hnp.array_shapes(min_dims=0, max_dims=3, min_side=0, max_side=4)
)
JUNK = SCALARS | ARRAYS | st.lists(SCALARS | st.lists(SCALARS, max_size=4), max_size=4) | st.just({"x": [0, 1, 1, 0]})
A, B = np.array([0, 0, 1, 2]), np.array([0, 1, 1, 1])
X = np.array([[0.0, 1], [1, 3], [5, 2], [7, 9]])
MODEL = cg.LatentClassModel([0.5, 0.5], [[0, 0], [3, 3]], np.ones((2, 2)))
OPTIONS = {"weights": None, "missing": "raise", "ignore": None, "workers": None}
PAIR = {"a": A, "b": B, **OPTIONS}
CLUSTERING = {"n_replicates": 3, "n_init": 1, "init": "random", "clusterer": None, "executor": None, "rng": 0}
GOOD_ARGUMENTS = {
    **dict.fromkeys([cg.contingency, cg.compare, cg.max_kappa, cg.cramers_v], PAIR),
    **dict.fromkeys([cg.adjusted_rand, cg.adjusted_mutual_info, cg.pair_sets_index], PAIR),
    cg.per_class: PAIR,
    cg.v_measure: PAIR | {"beta": 2},
    **dict.fromkeys([cg.kappa, cg.kappa_test], PAIR | {"weighting": None}),
    cg.consensus: {"partitions": [A, B], "n_classes": None, "missing": "raise", "ignore": None},
    cg.stability: {"X": A, "clusterer": lambda rows: [0] * len(rows), "n_resamples": 3, "share": 0.8, "ignore": None},
    cg.match_classes: PAIR | {"criterion": "kappa"},
    cg.match_classes(A, B).relabel: {"b": B},
    cg.independence_test: PAIR | {"index": "rv", "n_resamples": 5, "rng": 0},
    cg.confidence_interval: PAIR | {"index": "rv", "level": 0.9},
    cg.pairwise: {"partitions": [A, B], "index": "rv", **OPTIONS},
    cg.Contingency.from_counts: {"counts": PAPER, "row_labels": None, "col_labels": None},
    cg.rv_coefficient: {"X": X, "Y": X**2, "center": True},
    cg.LatentClassModel: vars(MODEL),
    cg.LatentClassModel.fit: {"X": X, "n_classes": 2, "covariance": "full", "rng": 0},
    MODEL.sample: {"n": 3, "rng": 0},
    cg.simulate_concordance: {"model": MODEL, "n": 9, "blocks": ([0], [1]), **CLUSTERING},
    cg.concordance_test: {"X1": X, "X2": X, "n_classes": 2, "index": "rv", "scale": False, **CLUSTERING},
}
SIZES = {"n", "n_init", "n_replicates", "n_resamples", "workers"}


def outcome(name, a, b):
    assume(len(a) > 1 and np.intersect1d(a, b).size)  # kappa needs a shared label, and an interval two individuals
    return CALLS[name](a, b)


@st.composite
def stored(draw, labels, dtype):
    array = labels.astype(dtype)
    layouts = [name for name in LAYOUTS if name != "unaligned" or dtype not in "TO"]
    array = LAYOUTS[draw(st.sampled_from(layouts))](array)
    array.flags.writeable = draw(st.booleans()) and array.flags.writeable
    return array


@pytest.mark.parametrize(
    "name", [pytest.param(name, marks=[pytest.mark.kernel] * (name in ("contingency", "pairwise"))) for name in CALLS]
)
@given(data=st.data(), n=st.sampled_from(EDGES[:18]), dtype=st.sampled_from(DTYPES), seed=seeds)
def test_storage_and_row_order_change_nothing_and_arguments_stay_as_they_were(name, data, n, dtype, seed):
    a, b = related(n, 4, 3, seed)
    order = np.random.default_rng(seed).permutation(n)
    arguments = [data.draw(stored(side[order], dtype)) for side in (a, b)]
    before = copy.deepcopy(arguments)
    assert outcome(name, *arguments) == pytest.approx(outcome(name, a, b), rel=1e-12, abs=1e-14, nan_ok=True)
    assert all(map(np.array_equal, arguments, before, strict=True))


@given(label_pairs(), st.sampled_from(CONTAINERS), st.sampled_from(CONTAINERS), st.sampled_from([1, -1.0, 0.5, 2**40]))
def test_any_two_containers_of_numbers_are_counted(pair, first, second, unit):
    a, b = ((side * unit).tolist() for side in pair)
    assert by_label(cg.contingency(first(a), second(b))) == Counter(zip(a, b, strict=True))


@pytest.mark.kernel
@given(st.sampled_from([*EDGES, 2**18]), st.sampled_from(["f4", "f8"]), st.data())
def test_one_odd_float_among_whole_ones_keeps_its_own_label(n, dtype, data):
    a, b = ((side - 1).astype(dtype) for side in related(n, 5, 5))
    odd = st.sampled_from([0.5, -0.0, 1e-30, 300, 15999, -16000, 2**16, 2**32, np.inf, 1e-45])
    a[data.draw(st.integers(0, n - 1))] = data.draw(odd)
    counted = cg.contingency(a, b)
    assert by_label(counted) == Counter(zip(a.tolist(), b.tolist(), strict=True))
    assert counted.row_labels.dtype == dtype


@given(label_pairs(), st.permutations(range(7)), st.permutations(range(7)))
def test_relabelling_changes_no_matching_and_no_test_of_kappa(pair, first, second):
    a, b = pair
    first, second = np.array(first), np.array(second)
    for criterion in ("kappa", "accuracy"):
        plain, renamed = (cg.match_classes(*sides, criterion=criterion) for sides in (pair, (first[a], second[b])))
        assert (plain.kappa, plain.accuracy) == (renamed.kappa, renamed.accuracy)
    assert outcome("kappa_test", first[a], first[b]) == pytest.approx(outcome("kappa_test", a, b), nan_ok=True)


@pytest.mark.parametrize("function", GOOD_ARGUMENTS, ids=lambda function: function.__name__)
@given(data=st.data())
def test_junk_gives_a_printable_result_or_a_value_or_type_error(function, data):
    """This looks only for crashes and stray errors. Whether a refusal is right is tested beside each function."""
    name = data.draw(st.sampled_from(list(GOOD_ARGUMENTS[function])))
    junk = data.draw(JUNK.filter(lambda value: not (name in SIZES and type(value) is int and 99 < value < 2**63)))
    try:
        result = function(**GOOD_ARGUMENTS[function] | {name: junk})
    except ValueError, TypeError:
        return
    assert "nan" not in repr(result) or function in (cg.kappa, cg.kappa_test, cg.stability) or "nan" in repr(junk)
