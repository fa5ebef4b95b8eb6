"""From labels as users hold them to integer codes."""

import sys
from collections.abc import Callable, Mapping, Set
from typing import Any, NamedTuple

import numpy as np

from congruo._checks import library_of
from congruo._kernels.counting import bounds
from congruo._kernels.factorize import factorize_arrow, factorize_strings
from congruo._kernels.integers import whole_numbers
from congruo._types import Array
from congruo.partitions.labels.distinct import factorize, find_missing, join, narrow, objects, unite

MISSING = -1
FLOAT_SPAN = 256  # past this, gaps between the labels may cost more than hashing them


class Encoded(NamedTuple):
    """One partition. Integer labels are their own codes; others have a `decode`, and then -1 means missing."""

    codes: Array
    decode: Callable[[Array], Array] | None = None
    bounds: tuple[int, int] | None = None

    def has_missing(self, ascending_codes: Array) -> bool:
        return self.decode is not None and len(ascending_codes) > 0 and ascending_codes[0] == MISSING

    def labels(self, ascending_codes: Array) -> Array:
        """The labels that the codes stand for, with None for the missing."""
        if self.decode is None:
            return ascending_codes.astype(self.codes.dtype)
        if self.has_missing(ascending_codes):
            return join([objects([None]), self.decode(ascending_codes[1:])])
        return narrow(self.decode(ascending_codes))

    def renumbered(self) -> "Encoded":
        """The same partition with codes that leave no gaps."""
        return self if self.decode is not None else _from_codes(*factorize(self.codes))


def _from_codes(codes: Array, labels: Array, has_missing: bool = False) -> Encoded:
    """Send the labels that mean "missing" to one code, and merge those that are equal, such as 0.0 and -0.0."""
    missing = find_missing(labels)
    # Equal floats can differ in their bits: in the sign of zero, or in the padding of long doubles.
    twins = labels.dtype.char in "gFDG" or (labels.dtype.kind == "f" and np.count_nonzero(labels) < len(labels) - 1)
    if twins or missing.any():
        distinct, (positions,) = unite([labels[~missing]])
        if len(distinct) < len(labels):
            recoded = np.full(len(labels) + 1, MISSING, np.int32)
            recoded[:-1][~missing] = positions
            codes, labels, has_missing = recoded[codes], distinct, True
    return Encoded(codes, labels.take, (-has_missing, max(len(labels) - 1, 0)))


def _with_gaps(present: Encoded, missing: Array) -> Encoded:
    present = present.renumbered()
    codes = np.full(len(missing), MISSING, np.int64)
    codes[~missing] = present.codes
    return Encoded(codes, present.decode)


def _from_array(labels: Array, name: str) -> Encoded:
    if labels.ndim == 2 and labels.shape[1] == 1:
        labels = labels[:, 0]
    if labels.ndim != 1:
        raise ValueError(f"{name} must hold one label per individual, but its shape is {labels.shape}")
    kind = labels.dtype.kind
    if kind in "iu":
        return Encoded(labels if labels.dtype.isnative and labels.flags.aligned else labels.astype(labels.dtype.name))
    if kind == "b":
        return Encoded(labels.astype(np.int8), np.array([False, True]).take, (0, 1))
    if kind == "f" and len(labels) and (codes := whole_numbers(labels)) is not None:
        low, high = bounds(codes)  # class numbers often come as a column of floats
        if high - low < FLOAT_SPAN:
            codes -= low
            return Encoded(codes, np.arange(low, high + 1).astype(labels.dtype).take, (0, high - low))
    if kind == "T":
        codes, distinct = factorize_strings(labels)
        null = getattr(labels.dtype, "na_object", "")  # what code -1 stands for, which may be an ordinary label
        return _from_entries(codes, [*distinct.decode(np.arange(len(distinct))), null], name)
    return _by_hashing(labels.tolist() if kind == "V" else labels, name)


def _from_entries(positions: Array, entries: list[Any], name: str) -> Encoded:
    """Labels given as positions in a list that may hold one twice."""
    coded = _by_hashing(entries, name)
    return coded._replace(codes=coded.codes.take(positions))


def _by_hashing(labels: Array | list[Any], name: str) -> Encoded:
    try:
        return _from_codes(*factorize(labels))
    except TypeError as error:
        if any(label is np.ma.masked for label in labels):
            return _by_hashing([None if label is np.ma.masked else label for label in labels], name)
        raise TypeError(f"{name} must hold one hashable label per individual ({error})") from error


def _from_text(column: Any) -> Encoded | None:
    """None unless the column is of text, and can be read through Arrow's interface."""
    if not hasattr(column, "__arrow_c_stream__") or (found := factorize_arrow(column)) is None:
        return None
    codes, distinct = found
    return Encoded(codes, distinct.decode, (MISSING, max(len(distinct) - 1, 0)))


def _from_pandas(labels: Any, name: str) -> Encoded:
    if isinstance(getattr(labels, "dtype", None), np.dtype):
        return _from_array(labels.to_numpy(), name)
    values = getattr(labels, "array", labels)
    storage = getattr(values.dtype, "storage", "")
    if storage == "python":
        return _by_hashing(np.asarray(values), name)
    if storage == "pyarrow" and (text := _from_text(values.__arrow_array__())):
        return text
    if values.dtype.kind in "iu" and hasattr(values.dtype, "numpy_dtype") and not values.isna().any():
        return _from_array(values.to_numpy(values.dtype.numpy_dtype), name)
    codes, distinct = (values.codes, values.categories) if hasattr(values, "categories") else values.factorize()
    return _from_codes(codes, np.asarray(distinct), has_missing=True)


def _from_polars(labels: Any, name: str) -> Encoded:
    kind = type(labels.dtype).__name__
    if kind == "String" and (text := _from_text(labels)):
        return text
    if labels.null_count():
        return _with_gaps(_from_polars(labels.drop_nulls(), name), labels.is_null().to_numpy())
    if kind == "Struct":
        return encode(labels.struct.unnest().rows(), name)
    if kind in ("Int128", "UInt128"):  # NumPy has no such type
        return encode(labels.to_list(), name)
    if kind not in ("Categorical", "Enum"):
        return _from_array(labels.to_numpy(), name)

    def decode(codes: Array) -> Array:
        distinct = labels.unique()
        by_code = dict(zip(distinct.to_physical(), distinct, strict=True))
        return objects(by_code[code] for code in codes.tolist())

    return Encoded(labels.to_physical().to_numpy(), decode)


def _from_arrow(labels: Any, name: str) -> Encoded:
    if labels.type.num_fields:
        return encode(labels.to_pylist(), name)
    pyarrow = sys.modules["pyarrow"]
    if labels.null_count == 0 and pyarrow.types.is_integer(labels.type):
        return _from_array(labels.to_numpy(), name)
    if text := _from_text(pyarrow.chunked_array(getattr(labels, "chunks", [labels]), labels.type)):
        return text
    coded = labels.dictionary_encode()
    coded = coded.combine_chunks() if hasattr(coded, "chunks") else coded
    codes = coded.indices.cast("int64").fill_null(MISSING) if coded.null_count else coded.indices
    return _from_entries(codes.to_numpy(), [*coded.dictionary.to_pylist(), None], name)


def encode(labels: Any, name: str) -> Encoded:
    if type(labels) is np.ndarray:
        return _from_array(labels, name)
    if (codes := whole_numbers(labels)) is not None:
        return Encoded(codes)
    if type(labels) is list:
        return _by_hashing(labels, name)
    library = library_of(labels)
    if isinstance(labels, (str, bytes, Mapping, Set)) or library == "scipy" or not hasattr(type(labels), "__len__"):
        raise TypeError(f"{name} must be a list, array or Series of labels, not {type(labels).__name__}")
    if library and hasattr(type(labels), "columns"):
        if labels.shape[1] != 1:
            raise ValueError(f"{name} must be one column of labels, but it has {labels.shape[1]}")
        labels = labels.iloc[:, 0] if library == "pandas" else labels[labels.columns[0] if library == "polars" else 0]
    if library in _READERS:
        return _READERS[library](labels, name)
    if library == "numpy" and np.any(getattr(labels, "mask", False)) and labels.size == len(labels):
        return _with_gaps(_from_array(labels.compressed(), name), labels.mask.ravel())
    if hasattr(labels, "__array__"):
        return _from_array(np.asarray(labels), name)
    return _by_hashing(list(labels), name)


_READERS = {"pandas": _from_pandas, "polars": _from_polars, "pyarrow": _from_arrow}
