"""Text labels, which are numbered by their bytes, against Python's own equality."""

import enum
from collections import Counter

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest

import congruo as cg
from tests.optional import pl
from tests.partitions.support import by_label

# Every size around the word and the group of words, with one letter changed at each position.
NEAR_TWINS = [
    *("x" * size for size in range(70)),
    *("x" * place + "y" + "x" * (size - place - 1) for size in range(70) for place in range(size)),
    *("é", "e\u0301", "Ā", "\0\1", "\1\0", "\0", "x\0", "細胞" * 3, "🙂"),
]


def in_pieces(labels, kind):
    """Chunks that start in the middle of their buffers and of a byte of null bits, and an empty one."""
    whole = pa.array(["before"] * 3 + labels, kind)
    return pa.chunked_array([whole[3:14], whole[14:14], whole[14:]])


HOLDERS = {
    "list": lambda labels: [label and label.encode().decode() for label in labels],
    "objects": lambda labels: np.array(labels, object).repeat(2)[::2],
    "StringDType": lambda labels: np.array(labels[::-1], np.dtypes.StringDType(na_object=None))[::-1],
    "pandas": lambda labels: pd.Series(["before", *labels], dtype="str")[1:],
    "pandas without Arrow": lambda labels: pd.Series(labels, dtype="string[python]"),
    "pandas ArrowDtype": lambda labels: pd.Series(labels, dtype=pd.ArrowDtype(pa.string())),
    "polars": lambda labels: pl.Series(["before", *labels[:9]]).append(pl.Series(labels[9:], dtype=pl.String))[1:],
    "arrow": pa.array,
    "arrow chunks": lambda labels: in_pieces(labels, pa.string()),
    "arrow large": lambda labels: in_pieces(labels, pa.large_string()),
    "arrow views": lambda labels: in_pieces(labels, pa.string_view()),
}


def assert_counted(held, labels):
    other = np.arange(len(labels)) % 3
    assert by_label(cg.contingency(held, other, missing="class")) == Counter(zip(labels, other.tolist(), strict=True))


@pytest.mark.parametrize("holder", HOLDERS)
@pytest.mark.parametrize(
    ("classes", "n"), [([*NEAR_TWINS, *[None] * 500], 20_000), (["", "short", None], 50), (["a", "b" * 13], 2**18 + 20)]
)
def test_text_is_counted_as_python_compares_it(holder, classes, n):
    labels = np.random.default_rng(0).choice(np.array(classes, object), n).tolist()
    assert_counted(HOLDERS[holder](labels), labels)


@pytest.mark.parametrize("size", [1, 2, 3, 4, 5, 7, 8, 9, 16, 17, 31, 32, 33, 64, 65])
def test_labels_of_fixed_width_differ_by_any_byte(size):
    labels = [label.encode() for label in NEAR_TWINS if len(label) == size and label.isalpha() and label.isascii()] * 4
    assert_counted(np.array(labels), labels)


@pytest.mark.parametrize(("dtype", "empty"), [("S0", b""), ("U0", "")])
def test_labels_of_no_width_are_empty(dtype, empty):
    labels = np.zeros(3, [("name", dtype), ("age", int)])["name"]
    np.full(1, "x", dtype[0] + "1")  # leaves a letter in the memory that NumPy hands out next
    assert_counted(labels, [empty] * 3)


@pytest.mark.parametrize("padding", [16, 40])
def test_labels_with_one_hash_stay_apart(padding):
    """The first word cancels the hash's constant, so the second does not count."""
    labels = [np.uint64(0x9E3779B97F4A7C15).tobytes() + b"%8d" % k + b"x" * padding for k in range(20)] * 4
    assert_counted(np.array(labels), labels)


def test_a_string_and_its_subclass_are_one_class():
    Pet = enum.StrEnum("Pet", "cat dog")
    labels = [Pet.cat, "cat", "dog", np.str_("dog"), Pet.dog, "fox", b"fox"]
    assert cg.adjusted_rand(labels, [0, 0, 1, 1, 1, 2, 3]) == 1


def test_a_null_that_numpy_reads_as_text_is_that_text():
    assert_counted(np.array(["x", "?", "y"], np.dtypes.StringDType(na_object="?")), ["x", "?", "y"])
    assert_counted(np.append(np.empty(2, "T"), ["", "x"]), ["", "", "", "x"])


def test_a_list_that_shrinks_while_it_is_read_is_refused():
    class Shrinking:
        def __hash__(self):
            labels.clear()
            return 0

    labels = [Shrinking(), *"abc"]
    with pytest.raises(ValueError, match="changed"):
        cg.rand(labels, range(4))
