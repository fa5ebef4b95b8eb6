"""Tables of numbers in, from arrays, lists and dataframes; and dataframes out.

Frames are read through their own libraries. Through narwhals, `pca` of a 150 x 4 frame took 1.6 to 5.4 times as long,
and of a 200 x 1,000 frame 1.4 to 7.8 times.
"""

import importlib
from collections.abc import Sequence
from dataclasses import dataclass
from numbers import Integral
from typing import Any

import numpy as np

from congruo._checks import library_of
from congruo._shuffles import compute_in_order
from congruo._types import Array


@dataclass(frozen=True, eq=False)
class Names:
    """What a dataframe knew beyond its numbers."""

    library: str = ""
    rows: Any = None
    columns: tuple[Any, ...] | None = None

    def row(self, position: int) -> str:
        return str(position) if self.rows is None else repr(list(self.rows[position : position + 1])[0])  # noqa: RUF015

    def column(self, position: int) -> str:
        return str(position) if self.columns is None else repr(self.columns[position])


NO_NAMES = Names()


def is_frame(data: Any) -> bool:
    """Whether it is a pandas or polars table in memory. A lazy one has no shape."""
    return library_of(data) in ("pandas", "polars") and len(getattr(data, "shape", ())) == 2


def is_sparse(data: Any) -> bool:
    return library_of(data) == "scipy" and hasattr(data, "tocsr")


def in_memory(data: Any) -> Any:
    """Dask collections and polars LazyFrames computed, Arrow tables as pandas frames, and anything else as it is."""
    library = library_of(data)
    if library == "dask":
        return compute_in_order(data)
    if library == "polars" and hasattr(data, "collect"):
        return data.collect()
    if library == "pyarrow" and hasattr(data, "column_names"):
        return data.to_pandas()
    return data


def _frame_values(frame: Any, name: str) -> tuple[Array, Names]:
    library, dtypes = library_of(frame), list(frame.dtypes)
    for column, dtype in zip(frame.columns, dtypes, strict=True):
        if library == "polars":
            numeric = dtype.is_numeric() or str(dtype) in ("Boolean", "Null")
        else:
            numeric = dtype.kind in "biuf" or (str(dtype) == "object" and _holds_numbers(frame[column].to_numpy()))
        if not numeric:
            raise TypeError(f"column {column!r} of {name} holds {dtype}, not numbers; drop it or convert it")
    if library == "polars":
        if not all(dtype.is_float() for dtype in dtypes):
            frame = frame.cast(importlib.import_module("polars").Float64)
        return frame.to_numpy(), Names(library, None, tuple(frame.columns))
    kinds = {dtype.kind if isinstance(dtype, np.dtype) else "O" for dtype in dtypes}
    if "O" in kinds:
        values = frame.astype("Float64").to_numpy(np.float64, na_value=np.nan)
    else:
        values = frame.to_numpy(None if kinds == {"f"} else np.float64)
    return values, Names(library, frame.index, tuple(frame.columns))


def _holds_numbers(values: Array) -> bool:
    kinds = set(map(type, values.ravel().tolist())) - {type(None)}
    return all(hasattr(kind, "__float__") and not issubclass(kind, (str, bytes, complex)) for kind in kinds)


def _is_masked(kind: type) -> bool:
    return issubclass(kind, np.ndarray) and hasattr(kind, "mask")  # naming numpy.ma would import it


def _refuse_container(data: Any, name: str) -> None:
    """Name what NumPy would take for a single object, or would walk through entry by entry."""
    if is_sparse(data):
        raise TypeError(
            f"{name} cannot be sparse here; pass a dense array, with 0 for an entry that is not stored only if it is "
            "0 rather than unknown"
        )
    if library_of(data) == "anndata":
        raise TypeError(f"{name} is an AnnData; pass the matrix that you mean, such as its .X or .obsm['X_pca']")
    if library_of(data) == "networkx" and hasattr(data, "adj"):
        raise TypeError(f"{name} is a networkx graph; pass its adjacency matrix, from networkx.to_scipy_sparse_array")
    if hasattr(type(data), "row_names"):
        field = "embedding" if hasattr(data, "embedding") else "scores"
        raise TypeError(f"{name} must hold numbers, but it is a {type(data).__name__}; its coordinates are .{field}")


def read_numbers(data: Any, name: str) -> tuple[Array, Names]:
    """Real numbers of any shape, in their own dtype and without a copy where possible. Missing entries become NaN."""
    names = NO_NAMES
    if type(data) is np.ndarray and data.dtype.kind in "biuf":
        return data, names
    data = in_memory(data)
    if is_frame(data):
        return _frame_values(data, name)
    if library_of(data) == "skbio" and hasattr(data, "ids"):
        return data.data, Names("", list(data.ids), tuple(data.ids))
    _refuse_container(data, name)
    try:
        values = np.asarray(data)
    except ValueError as error:
        raise ValueError(f"the rows of {name} differ in length") from error
    if values.dtype.kind == "O" and _holds_numbers(values):
        try:
            values = values.astype(np.float64)
        except OverflowError as error:
            raise ValueError(f"{name} holds a number too large for float64") from error
    if values.dtype.kind not in "biuf":
        raise TypeError(f"{name} must hold real numbers, not {values.dtype if values.ndim else type(data).__name__}")
    if isinstance(data, (list, tuple)) and values.ndim > 1 and any(map(_is_masked, set(map(type, data)))):
        data = np.ma.stack(data)
    if _is_masked(type(data)) and np.any(data.mask):
        values = np.where(data.mask, np.nan, values)
    return values, names


def as_floats(values: Array) -> Array:
    """Aligned native float32 or float64, whichever holds the values without loss."""
    # By its letter: where a long double has 8 bytes its dtype equals float64, but the kernels refuse its buffer.
    if values.dtype.char in "fd" and values.dtype.isnative and values.flags.aligned:
        return values
    single = values.dtype.kind == "f" and values.dtype.itemsize <= 4
    with np.errstate(over="ignore"):
        return np.require(values, np.float32 if single else np.float64, "A")


def read_table(data: Any, name: str) -> tuple[Array, Names]:
    """Rows of features, not yet checked to be finite."""
    values, names = read_numbers(data, name)
    if values.ndim == 1 and library_of(data) == "skbio":  # held condensed
        values = data.redundant_form()
    if values.ndim != 2:
        hint = "; use reshape(-1, 1) for one variable, or reshape(1, -1) for one row" if values.ndim == 1 else ""
        raise ValueError(f"{name} must be a table of rows and columns, not of shape {values.shape}{hint}")
    if values.size == 0:
        raise ValueError(f"{name} is empty: its shape is {values.shape}")
    return as_floats(values), names


def check_finite(values: Array, name: str, names: Names) -> None:
    if np.isfinite(values.min()) and np.isfinite(values.max()):
        return
    rows = np.flatnonzero(~np.isfinite(values).all(axis=1))
    column = int(np.argmin(np.isfinite(values[rows[0]])))
    listed = ", ".join(map(names.row, rows[:5].tolist())) + (f" and {len(rows) - 5} more" if len(rows) > 5 else "")
    raise ValueError(
        f"{name} has NaN or infinite values in row{'s' * (len(rows) > 1)} {listed} (first in column "
        f"{names.column(column)}); drop or fill them"
    )


def read_features(data: Any, name: str) -> tuple[Array, Names]:
    values, names = read_table(data, name)
    check_finite(values, name, names)
    return values, names


def align_columns(values: Array, names: Names, expected: Sequence[Any] | None, count: int, name: str) -> Array:
    """Put the columns in the fitted order, or refuse them."""
    if expected is not None and names.columns is not None and names.columns != tuple(expected):
        positions = {column: position for position, column in enumerate(names.columns)}
        absent = [column for column in expected if column not in positions]
        unknown = list(positions.keys() - set(expected))
        if absent or unknown or not len(positions) == len(names.columns) == len(expected):
            raise ValueError(
                f"the columns of {name} differ from the fitted ones: missing {absent[:5]}, unexpected {unknown[:5]}"
            )
        values = values[:, [positions[column] for column in expected]]
    if values.shape[1] != count:
        raise ValueError(f"{name} has {values.shape[1]} columns, but {count} were expected")
    return values


def index_of(data: Any) -> Any:
    """The row labels of a pandas Series or frame; None for anything else."""
    return data.index if library_of(data) == "pandas" and hasattr(data, "iloc") else None


def _same_labels(one: Any, other: Any) -> bool:
    if library_of(one) == library_of(other) == "pandas":
        return bool(one.equals(other))
    return list(one) == list(other)


def are_positions(labels: Any) -> bool:
    """Whether the labels are 0, 1, 2, ..., which a frame gets when it is given none."""
    return all(isinstance(label, Integral) and label == position for position, label in enumerate(labels))


def match_rows(rows: Any, wanted: Any, name: str, other: str, *, reorder: bool = True) -> Array | None:
    """The rule by which two inputs are paired: where each label of `wanted` is in `rows`, or None to pair by position.

    Position serves if either has no labels or they agree. The same distinct labels in another order are aligned,
    unless one side is 0, 1, 2, ...: that may be the index from before a sort, or a new one made after it, and the two
    pair differently. Everything else is refused. Unequal lengths are left to the caller, who can say more about them.
    """
    if rows is None or wanted is None or len(rows) != len(wanted) or _same_labels(rows, wanted):
        return None
    cause = ""
    if are_positions(rows) or are_positions(wanted):
        cause = ", and one is just 0, 1, 2, ..., which may or may not name the same objects"
    elif reorder:
        positions = {label: position for position, label in enumerate(rows)}
        absent = [label for label in wanted if label not in positions]
        if not absent and len(set(wanted)) == len(wanted):
            return np.array([positions[label] for label in wanted], np.intp)
        cause = f": {name} lacks {absent[0]!r}" if absent else ", with repeated labels"
    raise ValueError(
        f"{other} and {name} have different indexes{cause}; if equal labels mean the same object, align them with "
        ".reindex(); if the rows are already in the same order, pair them by position with .to_numpy()"
    )


def align_rows(values: Array, rows: Any, wanted: Any, name: str, other: str) -> Array:
    """`values`, whose rows are labelled `rows`, in the order of `wanted`."""
    order = match_rows(rows, wanted, name, other)
    return values if order is None else values[order]


def check_same_index(named: dict[str, Any]) -> None:
    """For inputs that are read in place: refuse those that `match_rows` would reorder, too."""
    indexed = [(name, index) for name, data in named.items() if (index := index_of(data)) is not None]
    for name, index in indexed[1:]:
        match_rows(index, indexed[0][1], name, indexed[0][0], reorder=False)


def make_frame(values: Array, rows: Any, columns: Sequence[Any], library: str) -> Any:
    """A polars frame for those who gave one, with row names in a first column; otherwise a pandas frame."""
    if library == "polars":
        polars = importlib.import_module("polars")
        frame = polars.DataFrame(values, schema=[str(column) for column in columns], orient="row")
        return frame if rows is None else frame.insert_column(0, polars.Series("name", list(rows), strict=False))
    try:
        import pandas
    except ModuleNotFoundError as error:
        raise ImportError("to_frame needs pandas: pip install pandas") from error
    return pandas.DataFrame(values, index=rows, columns=list(columns), copy=True)
