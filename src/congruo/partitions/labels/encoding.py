"""From labels as users hold them to integer codes."""

import numbers
import sys
from collections.abc import Callable, Mapping, Set
from typing import Any

import numpy as np

from congruo._checks import library_of
from congruo._kernels.counting import bounds
from congruo._kernels.factorize import factorize_arrow, factorize_strings
from congruo._kernels.integers import whole_numbers
from congruo._shuffles import compute_in_order
from congruo._types import Array
from congruo.partitions.labels.distinct import as_objects, factorize, objects
from congruo.partitions.labels.encoded import MISSING, Encoded, from_categories, from_codes, with_gaps
from congruo.partitions.labels.images import refuse_memberships
from congruo.partitions.labels.times import times_of_day, zoned_times

FLOAT_SPAN = 256  # past this, gaps between the labels may cost more than hashing them
FEW_FRACTIONS = 4  # so few, such as 0.1 and 0.7, pass as labels even if each occurs once
SAMPLED_LABELS = 64


def _from_array(labels: Array, name: str) -> Encoded:
    if labels.ndim == 2 and labels.shape[1] == 1:
        labels = labels[:, 0]
    if labels.ndim != 1:
        refuse_memberships(labels, name)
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
        return from_codes(*factorize(labels))
    except TypeError as error:
        if any(label is np.ma.masked for label in labels):
            return _by_hashing([None if label is np.ma.masked else label for label in labels], name)
        raise TypeError(
            f"{name} must hold one hashable label per individual ({error}); pass an image as a NumPy array, and for "
            "rows of one-hot classes or probabilities, their argmax"
        ) from error


def _from_text(column: Any) -> Encoded | None:
    """None unless the column is of text, and can be read through Arrow's interface."""
    if not hasattr(column, "__arrow_c_stream__") or (found := factorize_arrow(column)) is None:
        return None
    codes, distinct = found
    return Encoded(codes, distinct.decode, (MISSING, max(len(distinct) - 1, 0)))


def _from_times_of_day(nanoseconds: Array) -> Encoded:
    codes, distinct = factorize(nanoseconds)
    return from_codes(codes, times_of_day(distinct))


def _from_pandas(labels: Any, name: str) -> Encoded:
    if isinstance(getattr(labels, "dtype", None), np.dtype):
        return _from_array(labels.to_numpy(), name)
    values = getattr(labels, "array", labels)
    if hasattr(values, "categories"):
        return from_categories(values.codes, np.asarray(values.categories), bool(values.ordered))
    storage = getattr(values.dtype, "storage", "")
    if storage == "python":
        return _by_hashing(np.asarray(values), name)
    if storage == "pyarrow":
        return _from_arrow(values.__arrow_array__(), name)
    if values.dtype.kind in "iu" and hasattr(values.dtype, "numpy_dtype") and not values.isna().any():
        return _from_array(values.to_numpy(values.dtype.numpy_dtype), name)
    codes, distinct = values.factorize()
    return from_codes(codes, np.asarray(distinct), has_missing=True)


def _from_polars(labels: Any, name: str) -> Encoded:
    kind = type(labels.dtype).__name__
    if kind == "String" and (text := _from_text(labels)):
        return text
    if labels.null_count():
        return with_gaps(_from_polars(labels.drop_nulls(), name), labels.is_null().to_numpy())
    if kind == "Struct":
        fields = (as_objects(_from_polars(field, name).each_label()) for field in labels.struct.unnest())
        return encode(list(zip(*fields, strict=True)), name)
    if kind in ("Int128", "UInt128"):  # NumPy has no such type
        return encode(labels.to_list(), name)
    if kind == "Enum":
        return from_categories(labels.to_physical().to_numpy(), objects(labels.dtype.categories), ordered=True)
    if kind == "Time":
        return _from_times_of_day(labels.to_physical().to_numpy())
    if kind == "Datetime" and labels.dtype.time_zone:
        codes, ticks = factorize(labels.to_physical().to_numpy())
        rounded = type(labels)(ticks).cast(labels.dtype).to_list()
        return from_codes(codes, zoned_times(rounded, ticks) if labels.dtype.time_unit == "ns" else objects(rounded))
    if kind != "Categorical":
        return _from_array(labels.to_numpy(), name)

    def decode(codes: Array) -> Array:
        distinct = labels.unique()
        by_code = dict(zip(distinct.to_physical(), distinct, strict=True))
        return objects(by_code[code] for code in codes.tolist())

    return Encoded(labels.to_physical().to_numpy(), decode)


def _from_dictionary(column: Any, name: str) -> Encoded:
    """Each chunk has its own dictionary, and a null may be in the indices or in the dictionary."""
    entries: list[Any] = [None]
    positions = [np.zeros(0, np.int64)]
    dictionary, start = None, 0
    for chunk in column.chunks:
        if dictionary is None or not chunk.dictionary.equals(dictionary):
            dictionary, start = chunk.dictionary, len(entries)
            entries += dictionary.to_pylist()
        positions.append(chunk.indices.cast("int64").fill_null(-start).to_numpy() + start)
    if not column.type.ordered:
        return _from_entries(np.concatenate(positions), entries, name)
    codes, labels = factorize(entries)  # None keeps the first place, and so becomes MISSING
    return from_categories((codes - 1).take(np.concatenate(positions)), labels[1:], ordered=True)


def _from_arrow(labels: Any, name: str) -> Encoded:
    pyarrow = sys.modules["pyarrow"]
    kind, column = labels.type, pyarrow.chunked_array(getattr(labels, "chunks", [labels]), labels.type)
    if kind.num_fields or isinstance(kind, pyarrow.BaseExtensionType):
        return encode(column.to_pylist(), name)
    if pyarrow.types.is_dictionary(kind):
        return _from_dictionary(column, name)
    if text := _from_text(column):
        return text
    if pyarrow.types.is_integer(kind) or kind == pyarrow.time64("ns"):
        if column.null_count:
            return with_gaps(_from_arrow(column.drop_null(), name), column.is_null().to_numpy())
        if pyarrow.types.is_integer(kind):
            return _from_array(column.to_numpy(), name)
        return _from_times_of_day(column.cast("int64").to_numpy())
    return _from_dictionary(column.dictionary_encode(), name)


def encode(labels: Any, name: str) -> Encoded:
    """Any column of hashable values. Where they must be a partition's, use `encode_partition`."""
    if type(labels) is np.ndarray:
        return _from_array(labels, name)
    if (codes := whole_numbers(labels)) is not None:
        return Encoded(codes)
    if type(labels) is list:
        return _by_hashing(labels, name)
    library = library_of(labels)
    if library == "dask":
        return encode(compute_in_order(labels, name), name)
    if isinstance(labels, (str, bytes, Mapping, Set)) or library == "scipy" or not hasattr(type(labels), "__len__"):
        raise TypeError(f"{name} must be a list, array or Series of labels, not {type(labels).__name__}")
    if library and hasattr(type(labels), "columns"):
        if labels.shape[1] != 1:
            raise ValueError(
                f"{name} must be one column of labels, but it has {labels.shape[1]}; select the column, or if each "
                "is a class, take the argmax of each row"
            )
        labels = labels.iloc[:, 0] if library == "pandas" else labels[labels.columns[0] if library == "polars" else 0]
    if library in _READERS:
        return _READERS[library](labels, name)
    if library == "numpy" and np.any(getattr(labels, "mask", False)) and labels.size == len(labels):
        return with_gaps(_from_array(labels.compressed(), name), labels.mask.ravel())
    if hasattr(labels, "__array__"):
        return _from_array(np.asarray(labels), name)
    return _by_hashing(list(labels), name)


def _is_fraction(label: Any) -> bool:
    is_number = isinstance(label, numbers.Number) and not isinstance(label, (complex, numbers.Integral))
    return is_number and abs(label) < 2**53 and label != int(label)


def refuse_measurements(decode: Callable[[Array], Array], n_labels: int, n: int, name: str) -> None:
    """Any two columns of measurements put each individual in a class of its own, and so agree perfectly."""
    if n_labels <= max(FEW_FRACTIONS, n / 2):
        return
    sample = decode(np.arange(0, n_labels, -(-n_labels // SAMPLED_LABELS))).tolist()
    fractions = list(filter(_is_fraction, sample))
    if len(fractions) > max(FEW_FRACTIONS, len(sample) / 2):
        raise ValueError(
            f"{name} holds measurements, not labels: {n:,} individuals have {n_labels:,} distinct values, such as "
            f"{float(fractions[0]):.6g}. Pass each individual's class (from scores by class, their argmax). If every "
            "value really names a class, convert them to text or to a categorical"
        )


def encode_partition(labels: Any, name: str) -> Encoded:
    """`encode`, but measurements are refused."""
    partition = encode(labels, name)
    if partition.decode is not None and partition.bounds is not None and partition.categories is None:
        codes, (lowest, highest) = partition.codes, partition.bounds
        if highest >= FEW_FRACTIONS and isinstance(partition.decode(np.zeros(1, int))[0], numbers.Number):
            n_labelled = len(codes) if lowest > MISSING else int(np.count_nonzero(codes != MISSING))
            refuse_measurements(partition.decode, highest + 1, n_labelled, name)
    return partition


def name_of(labels: Any) -> Any:
    """The name of a Series, or None."""
    is_series = library_of(labels) in ("pandas", "polars", "dask") and hasattr(type(labels), "to_frame")
    name = getattr(labels, "name", None) if is_series else None
    return None if isinstance(name, str) and not name else name


def polars_series(name: str, values: Array) -> Any:
    polars = sys.modules["polars"]
    if values.dtype.kind != "O":
        return polars.Series(name, values)
    mixed = len(set(map(type, values)) - {type(None)}) > 1  # a common type could merge 1 and "1"
    return polars.Series(name, values.tolist(), polars.Object if mixed else None)


def like_series(values: Array, model: Any) -> Any:
    """The values with the name and index of `model` if that is a pandas or polars Series; else as they are."""
    library = library_of(model)
    if library not in ("pandas", "polars") or not isinstance(model, sys.modules[library].Series):
        return values
    if library == "pandas":
        return sys.modules[library].Series(values, model.index, name=model.name, copy=False)
    return polars_series(model.name, values)


_READERS = {"pandas": _from_pandas, "polars": _from_polars, "pyarrow": _from_arrow}
