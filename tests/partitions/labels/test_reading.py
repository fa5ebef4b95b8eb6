import datetime
import decimal
import enum
import uuid

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest

import congruo as cg
from tests.optional import pl
from tests.partitions.support import by_label, every_index, related

CODES, OTHER = [0, 0, 1, 2, 1, 2, 2], [0, 1, 1, 0, 1, 0, 1]
WORDS = ["x", "x", "yy", "zzzzzzzzz", "yy", "zzzzzzzzz", "zzzzzzzzz"]
DATES = [datetime.date(2020, 1, 1 + code) for code in CODES]
Colour = enum.Enum("Colour", "red green blue")


def named(*labels):
    return [labels[code] for code in CODES]


HOLDERS = {
    "list": CODES,
    "tuple": tuple(WORDS),
    "gaps": named(-1, 0, 5),
    "huge integers": named(2**70, 2**70 + 1, -1),
    "near the top of uint64": named(2**64 - 1, 2**64 - 2, -1),
    "floats": named(0.1, 0.7, np.inf),
    "signed zeros": np.array([0.0, -0.0, 1, 2.5, 1, 2.5, 2.5]),
    "nearly whole floats": np.array(named(0.0, 1e-300, 1.0)),
    "long doubles": np.array(named(0.5, -1, 1e300), "g"),
    "1 and '1'": named(1, "1", b"1"),
    "trailing NUL": named("x", "x\0", "y"),
    "tuples": named((0, 1), (0, 2), ()),
    "enums": named(*Colour),
    "decimals": named(*map(decimal.Decimal, "123")),
    "sets": named(*map(frozenset, ("a", "b", "ab"))),
    "dates": DATES,
    **{dtype: np.array(WORDS, dtype) for dtype in ("U", ">U9", "S", "T", "O")},
    **{dtype: np.array(CODES, dtype) for dtype in ("f2", ">f4", "g", "c16", "U1", "S3", "m8[s]", "M8[D]", "M8[ns]")},
    "strided strings": np.repeat(WORDS, 2)[::2],
    "records": np.array(named((0, 1), (0, 2), (1, 1)), "i1,i8"),
    "unmasked": np.ma.array(CODES, mask=False),
    **{f"pandas {dtype}": pd.Series(WORDS, dtype=dtype) for dtype in ("str", "string[python]", "category", object)},
    **{f"pandas {dtype}": pd.Series(CODES, dtype=dtype) for dtype in ("Int64", "Float32", "int8[pyarrow]", "Sparse")},
    "pandas unused categories": pd.Categorical(WORDS, ["unused", "zzzzzzzzz", "yy", "x", "nor this"]),
    "pandas time zone": pd.Series(pd.to_datetime(DATES, utc=True)),
    "pandas intervals": pd.cut(CODES, 3),
    "pandas index": pd.Index(WORDS),
    "pandas multi-index": pd.MultiIndex.from_arrays([WORDS, CODES]),
    "pandas frame": pd.DataFrame({"label": WORDS}),
    "polars integers": pl.Series(CODES),
    "polars 128-bit": pl.Series(named(2**100, 2**100 + 1, 0), dtype=pl.Int128),
    "polars dates": pl.Series(DATES),
    "polars strings": pl.Series(WORDS),
    "polars categorical": pl.Series(WORDS, dtype=pl.Categorical),
    "polars enum": pl.Series(WORDS, dtype=pl.Enum(["unused", "zzzzzzzzz", "yy", "x"])),
    "polars struct": pl.Series([{"x": code, "y": 0} for code in CODES]),
    "polars struct of times": pl.Series([{"t": code} for code in CODES]).cast(pl.Struct({"t": pl.Datetime("ns")})),
    "polars frame": pl.DataFrame({"label": WORDS}),
    "arrow": pa.array(WORDS),
    "arrow chunks": pa.chunked_array([WORDS[:3], WORDS[3:]]),
    "arrow dictionaries": pa.chunked_array([pa.array(part).dictionary_encode() for part in (WORDS[:3], WORDS[3:])]),
    "arrow UUIDs": pa.array([uuid.UUID(int=code).bytes for code in CODES], pa.uuid()),
    "pandas UUIDs": pd.Series([uuid.UUID(int=code).bytes for code in CODES], dtype=pd.ArrowDtype(pa.uuid())),
    **{
        f"arrow {kind}": pa.array(CODES, kind)
        for kind in (pa.time64("ns"), pa.timestamp("ns", "UTC"), pa.duration("ns"))
    },
    **{
        f"polars {kind}": pl.Series(CODES).cast(kind) for kind in (pl.Time, pl.Datetime("ns", "UTC"), pl.Duration("ns"))
    },
    "pandas times of day": pd.Series(pd.arrays.ArrowExtensionArray(pa.array(CODES, pa.time64("ns")))),
    "arrow table": pa.table({"label": CODES}),
}
WITH_GAPS = {
    "None": ["x", None, "y", None, "y"],
    "NaN among strings": ["x", float("nan"), "y", float("nan"), "y"],
    "NA and NaT": [0, pd.NA, 1, pd.NaT, 1],
    "masked constant": [0, np.ma.masked, 1, None, 1],
    "floats": np.array([0, np.nan, 1, -np.nan, 1]),
    "times": np.array([0, "NaT", 1, "NaT", 1], "M8[s]"),
    "NumPy strings": np.array(["x", None, "y", None, "y"], np.dtypes.StringDType(na_object=None)),
    "masked": np.ma.masked_equal([0, 9, 1, 9, 1], 9),
    "masked floats": np.ma.masked_equal([0, 9, 1, np.nan, 1], 9),
    **{f"pandas {kind}": pd.Series([0, None, 1, None, 1], dtype=kind) for kind in ("Int64", "boolean", "category")},
    "pandas strings": pd.Series(["x", None, "y", None, "y"]),
    "polars integers": pl.Series([-1, None, 1, None, 1]),
    "polars floats": pl.Series([0.0, None, 1.0, np.nan, 1.0]),
    "polars categorical": pl.Series(["x", None, "y", None, "y"], dtype=pl.Categorical),
    "arrow integers": pa.array([2**62, None, 2**62 + 1, None, 2**62 + 1]),
    "arrow dictionaries": pa.chunked_array(
        [pa.array(part).dictionary_encode("encode") for part in (["x", None, "y"], [None, "y"])]
    ),
    "arrow null indices": pa.chunked_array(
        [pa.array(part).dictionary_encode() for part in (["x", None], ["y", None, "y"])]
    ),
    "polars enum": pl.Series(["y", None, "x", None, "x"], dtype=pl.Enum(["y", "x"])),
    "arrow": pa.array([0.0, None, 1.0, np.nan, 1.0]),
}


@pytest.mark.parametrize("holder", HOLDERS)
def test_labels_count_alike_however_they_are_held(holder):
    labels = HOLDERS[holder]
    assert every_index(labels, OTHER) == pytest.approx(every_index(CODES, OTHER))
    assert cg.kappa(labels, labels) == 1
    counted = cg.contingency(labels, OTHER)
    assert counted.shape == (counted + counted).shape == (3, 2)
    assert cg.kappa(labels, cg.match_classes(labels, CODES).relabel(CODES)) == 1
    assert len(set(cg.match_classes(labels, range(7)).relabel(range(7)).tolist())) == 7


@pytest.mark.parametrize("labels", [WORDS, DATES, named(1, "1", b"1"), named(2**64 - 1, 0, -1), named("x", "x\0", "")])
def test_tables_carry_the_users_labels(labels):
    found = cg.contingency(labels, OTHER).row_labels.tolist()
    assert {(type(label), label) for label in found} == {(type(label), label) for label in labels}


@pytest.mark.parametrize("unit", ["ms", "us", "ns"])
def test_polars_times_keep_their_zone_as_pandas_times_do(unit):
    times = pl.Series([1_700_000_000_000 + code for code in CODES]).cast(pl.Datetime(unit, "Europe/Paris"))
    counted = cg.contingency(times, OTHER)
    assert counted == cg.contingency(times.to_pandas(), OTHER)
    assert {str(label.tzinfo) for label in counted.row_labels} == {"Europe/Paris"}
    assert cg.kappa(times, times.to_pandas()) == 1


@pytest.mark.parametrize("hold", [np.array, list, np.float32, pd.Series, pd.array, pl.Series, pa.array])
@pytest.mark.parametrize(
    "function", [cg.adjusted_rand, cg.contingency, lambda *pair, **options: cg.pairwise(pair, **options)]
)
def test_measurements_are_refused_but_a_few_fractions_are_labels(hold, function):
    a, b = np.random.default_rng(0).random((2, 50))
    for measured in (a, np.where(b < 0.7, np.nan, a)):
        with pytest.raises(ValueError, match="measurements, not labels"):
            function(hold(measured.tolist()), b > 0.5, missing="drop")
    assert cg.rand(hold([0.1, 0.7]), [0, 1]) == cg.rand(hold(np.arange(50.0).tolist()), range(50)) == 1
    assert cg.rand(hold(np.tile(a, 2).tolist()), np.tile(range(50), 2)) == cg.rand(pd.Categorical(a), range(50)) == 1


def test_booleans_stay_booleans():
    counted = cg.contingency(np.array([True, False, True]), [True, True, False])
    assert counted.row_labels.dtype == counted.col_labels.dtype == bool
    assert counted.to_dense().tolist() == [[0, 1], [1, 1]]


@pytest.mark.parametrize("dtype", ["U", "S", "O", "f8", "f4"])
@pytest.mark.parametrize(("n", "n_classes"), [(30_000, 20_000), (300_000, 30)])
def test_long_label_arrays_equal_their_integer_codes(dtype, n, n_classes):
    a, b = related(n, n_classes, n_classes)
    names = np.arange(n_classes).astype(dtype)
    assert {cg.adjusted_rand(names[a], names[b], workers=workers) for workers in (1, 2, 7)} == {cg.adjusted_rand(a, b)}


@pytest.mark.parametrize("holder", WITH_GAPS)
def test_missing_labels_are_refused_dropped_or_a_class(holder):
    labels, other = WITH_GAPS[holder], [0, 0, 0, 1, 1]
    with pytest.raises(ValueError, match=r"b has 2 missing labels, the first at position 1; pass missing="):
        cg.rand(other, labels)
    dropped = cg.contingency(labels, other, missing="drop")
    assert (dropped.to_dense().tolist(), dropped.n_dropped) == ([[1, 0], [1, 1]], 2)
    kept = cg.contingency(labels, other, missing="class")
    assert (kept.to_dense().tolist(), kept.row_labels[-1]) == ([[1, 0], [1, 1], [1, 1]], None)


@pytest.mark.parametrize("convert", [list, np.array, pd.Categorical, pl.Series, lambda x: np.array(x, float)])
@pytest.mark.parametrize("ignore", [-1, np.int8(-1), [-1, 99], {-1, "noise"}, np.array([-1])])
def test_ignored_labels_leave_from_either_side(convert, ignore):
    counted = cg.contingency(convert([0, -1, 1, 1, 2]), convert([0, 0, 1, 1, -1]), ignore=ignore)
    assert (by_label(counted), counted.n_dropped, counted.shape) == ({(0, 0): 1, (1, 1): 2}, 2, (2, 2))


@pytest.mark.parametrize("unit", ["D", "s", "ns"])
def test_a_date_can_be_ignored_in_any_unit(unit):
    assert cg.contingency(np.array(DATES, f"M8[{unit}]"), OTHER, ignore=np.datetime64("2020-01-01")).n == 5


@pytest.mark.parametrize("hold", [list, np.array, pd.Categorical, pl.Series])
def test_a_number_to_ignore_is_not_silently_lost_on_labels_that_are_text(hold):
    text, numbers = hold(["-1", "0", "0", "1"]), hold([5, 5, -1, 6])
    with pytest.raises(TypeError, match="add '-1' to ignore"):
        cg.rand(text, numbers, ignore=-1)
    with pytest.raises(TypeError, match="add -1 to ignore"):
        cg.consensus([text, numbers], ignore="-1")
    assert cg.contingency(text, numbers, ignore=[-1, "-1"]).n == 2
    assert cg.contingency(text, numbers, ignore={"b": -1}).n == 3
    assert cg.contingency(text, numbers, ignore=[7, "noise"]).n == 4


def test_a_tuple_label_is_ignored_from_within_a_list():
    assert cg.contingency(HOLDERS["tuples"], OTHER, ignore=[(0, 1)]).n == 5


def test_series_must_share_their_index():
    a = pd.Series([0, 0, 1])
    for call in (lambda: cg.rand(a, a[::-1]), lambda: cg.rand(a, a, weights=a[::-1])):
        with pytest.raises(ValueError, match=r"reindex.*position"):
            call()


def test_arguments_are_left_unchanged():
    arguments = np.array([1.0, np.nan, -0.0, 1.0]), np.array([900_000, -1, 3, 3]), np.array([1.0, 2.0, 3.0, 4.0])
    before = [argument.tobytes() for argument in arguments]
    for function in (every_index, cg.match_classes, cg.independence_test, cg.confidence_interval):
        function(*arguments[:2], weights=arguments[2], missing="drop", ignore=-1)
    assert [argument.tobytes() for argument in arguments] == before


@pytest.mark.parametrize(
    ("a", "b", "options", "error", "message"),
    [
        ([], [], {}, ValueError, "empty"),
        (np.array([], int), np.array([], int), {}, ValueError, "empty"),
        (pl.Series([], dtype=pl.String), pa.array([]), {}, ValueError, "empty"),
        (np.array([0, 1]), np.array([0, 1, 2]), {}, ValueError, "lengths differ: 2 and 3"),
        (np.eye(2, dtype=int), None, {}, TypeError, "from_counts"),
        (np.eye(2), np.eye(2), {}, ValueError, "argmax"),
        ([[0], [1]], [0, 1], {}, TypeError, "hashable.*argmax"),
        ("ab", "ab", {}, TypeError, "not str"),
        ({0, 1}, [0, 1], {}, TypeError, "not set"),
        (iter([0, 1]), [0, 1], {}, TypeError, "list, array or Series"),
        (np.array(3), 3, {}, ValueError, "shape"),
        (pa.scalar(1), [0], {}, TypeError, "list, array or Series"),
        (pl.col("a"), [0], {}, TypeError, "list, array or Series"),
        (pl.LazyFrame({"a": [0]}), [0], {}, TypeError, "list, array or Series"),
        (pd.NA, [0], {}, TypeError, "list, array or Series"),
        (pa.array([[0], [1]]), [0, 1], {}, TypeError, "hashable"),
        (pl.Series([[0], [1]]), [0, 1], {}, TypeError, "hashable"),
        (pd.DataFrame({"x": [0], "y": [0]}), [0], {}, ValueError, "one column"),
        ([0, 1], [0, 1], {"weights": [1, -1]}, ValueError, "negative"),
        ([0, 1], [0, 1], {"weights": [1, np.nan]}, ValueError, "finite"),
        ([0, 1], [0, 1], {"weights": "linear"}, TypeError, "weighting='linear'"),
        ([0, 1], [0, 1], {"weights": [1]}, ValueError, "one number for each"),
        ([0, 1], [0, 1], {"weights": ["1", "2"]}, TypeError, "real numbers"),
        ([0, 1], [0, 1], {"weights": [1e308, 1e308]}, ValueError, "limit"),
        ([0, 1], [0, 1], {"weights": [0, 0]}, ValueError, "no individual"),
        ([None, None], [0, 1], {"missing": "drop"}, ValueError, "no individual"),
        (pl.Series([None, None]), [0, 1], {"missing": "drop"}, ValueError, "no individual"),
        (pd.Categorical([None, None]), [0, 1], {"missing": "drop"}, ValueError, "no individual"),
        ([0, 1], [0, 1], {"ignore": [0, 1]}, ValueError, "no individual"),
        ([0, 1], [0, 1], {"ignore": (0, 1)}, TypeError, "list"),
        ([0, 1], [0, 1], {"ignore": [[0]]}, TypeError, "ignore"),
        (np.arange(2), np.arange(2), {"missing": "skip"}, ValueError, "missing must be one of"),
        (np.arange(2), np.arange(2), {"workers": 0}, ValueError, "workers"),
        (cg.contingency([0], [0]), [0], {}, TypeError, "either"),
        (cg.contingency([0], [0]), None, {"ignore": 0}, TypeError, "cannot be used"),
    ],
)
@pytest.mark.parametrize("function", [cg.adjusted_rand, cg.kappa, cg.compare])
def test_bad_input_is_refused_with_its_cause(function, a, b, options, error, message):
    with pytest.raises(error, match=message):
        function(a, b, **options)
