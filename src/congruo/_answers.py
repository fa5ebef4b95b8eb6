"""Tables of answers, or of answers and numbers, read column by column.

Answers are columns of text, booleans or categoricals. Gaps are None, NaN, NA, masked entries and blank text.
"""

import importlib
import numbers
import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, Literal

import numpy as np

from congruo._checks import library_of
from congruo._frames import NO_NAMES, Names, align_columns, is_frame
from congruo._types import Array

GAP = -1
FEWEST_IDS = 10  # fewer distinct values than this are answers, however short the table
# A number, with perhaps a currency sign before it or one word after it.
QUANTITY = re.compile(
    r"[-+]?[$€£¥₹]? ?[-+]?[.,]?\d[\d.,' ]*(?:e[-+]?\d+)?(?:[%$€£¥₹]?|(?P<unit>°?[a-zµ/]+))", re.IGNORECASE
)
DATE = re.compile(r"(\d{4}-\d\d-\d\d|\d\d?/\d\d?/\d{4})([ T].*)?")


@dataclass(frozen=True, eq=False)
class Column:
    """Numbers as float64 with NaN for gaps, or answers as int32 positions in `levels` with -1 for gaps.

    A categorical keeps its own levels in its own order, used or not. Other levels are sorted.
    """

    name: Any  # the position, in a table without names
    kind: Literal["number", "nominal", "ordered"]
    values: Array
    levels: tuple[Any, ...] = ()
    is_text: bool = False  # and not a categorical, which is taken as it is

    @property
    def gaps(self) -> Array:
        return np.isnan(self.values) if self.kind == "number" else self.values == GAP

    def without_rows(self) -> Column:
        """What a fitted result keeps in order to read new rows."""
        return replace(self, values=self.values[:0].copy())


def read_columns(data: Any, name: str) -> tuple[Names, list[Column]]:
    """Read a pandas or polars frame, a 2-D array or a list of rows, and refuse columns that look like mistakes."""
    names, columns = _read(data, name)
    for column in columns:
        if column.gaps.all():
            raise ValueError(f"column {column.name!r} of {name} has no values; drop it")
        if column.is_text:
            _check_text(column, name)
    return names, columns


def read_new_rows(
    data: Any, fitted: Sequence[Column], name: str, *, by_name: bool = True, allow_unseen: bool = False
) -> tuple[Names, list[Column]]:
    """Read rows into the order, kinds and codes of the `fitted` columns.

    Pass `by_name=False` if the fitted table had no column names. Levels that were not fitted are refused, or with
    `allow_unseen` come after the fitted ones.
    """
    names, columns = _read(data, name)
    expected = [column.name for column in fitted] if by_name else None
    order = align_columns(np.arange(len(columns))[None], names, expected, len(fitted), name)[0]
    recoded = [_recode(columns[position], like, name) for position, like in zip(order, fitted, strict=True)]
    for column, like in zip(recoded, fitted, strict=True):
        unseen = column.levels[len(like.levels) :]
        if unseen and not allow_unseen:
            raise ValueError(
                f"column {like.name!r} of {name} holds {_listed(unseen)}, but the fitted answers are "
                f"{_listed(like.levels)}"
            )
    if names.columns is not None:
        names = replace(names, columns=tuple(names.columns[position] for position in order))
    return names, recoded


def _listed(values: Sequence[Any]) -> str:
    return ", ".join(map(repr, values[:5])) + (f" and {len(values) - 5:,} more" if len(values) > 5 else "")


def _in_one_unit(levels: Sequence[str]) -> list[str]:
    """The most levels that are numbers in the same unit, or in none. "1 poor" and "2 fair" have no unit in common."""
    by_unit: dict[str | None, list[str]] = {}
    for level in levels:
        if quantity := QUANTITY.fullmatch(level.strip()):
            by_unit.setdefault(quantity["unit"], []).append(level)
    return max(by_unit.values(), key=len, default=[])


def _check_text(column: Column, name: str) -> None:
    where = f"column {column.name!r} of {name}"
    as_it_is = "make it a categorical to have it taken as it is"
    levels = column.levels

    # A few words among many numbers are marks for gaps, such as "?". Among few they are answers, such as "3 or more".
    dates = [level for level in levels if DATE.fullmatch(level.strip())]
    for kind, found in (("numbers", _in_one_unit(levels)), ("dates", dates)):
        if len(found) > 0.8 * len(levels):
            raise ValueError(f"{where} holds {kind} as text ({_listed(found)}); convert it to numbers, or {as_it_is}")

    n_values = np.count_nonzero(~column.gaps)
    if len(levels) >= FEWEST_IDS and 2 * len(levels) > n_values:
        raise ValueError(
            f"{where} looks like ids, with {len(levels):,} distinct values among {n_values:,} ({_listed(levels)}); "
            f"drop it, or {as_it_is}"
        )

    spellings: dict[str, str] = {}
    for level in levels:
        first = spellings.setdefault(" ".join(level.casefold().split()), level)
        if first != level:
            raise ValueError(
                f"{where} holds {first!r} beside {level!r}, which differ only in case or spaces; spell them alike, "
                f"or {as_it_is}"
            )


def _recode(column: Column, like: Column, name: str) -> Column:
    if like.kind == "number":
        if column.kind == "number":
            return replace(like, values=column.values)
        if column.gaps.all():
            return replace(like, values=np.full(len(column.values), np.nan))
        raise TypeError(f"column {like.name!r} of {name} holds {_listed(column.levels)}, but it was fitted as numbers")
    known = ~column.gaps
    used, inverse = np.unique(column.values[known], return_inverse=True)
    levels = used.tolist() if column.kind == "number" else [column.levels[code] for code in used]
    positions = {level: code for code, level in enumerate(like.levels)}
    translation = np.array([positions.setdefault(level, len(positions)) for level in levels], np.int32)
    codes = np.full(len(known), GAP, np.int32)
    codes[known] = translation[inverse]
    return replace(like, values=codes, levels=tuple(positions))


def _read(data: Any, name: str) -> tuple[Names, list[Column]]:
    library = library_of(data)
    if library == "dask" or (library == "polars" and hasattr(data, "collect")):
        raise TypeError(f"{name} is lazy; pass {name}.{'compute' if library == 'dask' else 'collect'}()")
    if library == "scipy":
        raise TypeError(
            f"{name} is a sparse matrix, which holds numbers; pass a dataframe, with any answers as text, booleans or "
            "categoricals"
        )
    if library == "pyarrow" and hasattr(data, "column_names"):
        data, library = data.to_pandas(), "pandas"
    table = data if is_frame(data) else _as_array(data, name)
    if 0 in table.shape:
        raise ValueError(f"{name} is empty: its shape is {table.shape}")
    if not is_frame(table):
        names = NO_NAMES
        columns = [_from_array(values, position, name) for position, values in enumerate(table.T)]
    elif library == "polars":
        names = Names(library, None, tuple(table.columns))
        columns = [_from_polars(series, name) for series in table.get_columns()]
    else:
        names = Names(library, table.index, tuple(table.columns))
        columns = [_from_pandas(series, name) for _, series in table.items()]
    for column in columns:
        if column.kind == "number" and np.isinf(column.values).any():
            row = names.row(int(np.argmax(np.isinf(column.values))))
            raise ValueError(f"column {column.name!r} of {name} is infinite in row {row}")
    return names, columns


def _as_array(data: Any, name: str) -> Any:
    # Without `object`, a list that mixes text, numbers and None would become text throughout.
    table = np.asarray(data, object if isinstance(data, (list, tuple)) else None)
    if table.ndim == 1 and len(table) and isinstance(table[0], (list, tuple, np.ndarray)):
        raise ValueError(f"the rows of {name} differ in length")
    if table.ndim != 2:
        hint = "; use reshape(-1, 1) for one variable, or reshape(1, -1) for one row" if table.ndim == 1 else ""
        raise ValueError(f"{name} must be a table of rows and columns, not of shape {table.shape}{hint}")
    if isinstance(data, np.ma.MaskedArray):
        table = table.astype(object)
        table[np.ma.getmaskarray(data)] = None
    return table


def _from_array(values: Array, label: Any, name: str) -> Column:
    if values.dtype.kind in "iuf":
        return Column(label, "number", values.astype(np.float64))
    if values.dtype.kind == "b":
        return _from_distinct(values.astype(np.intp), [False, True], label, name)
    if values.dtype.kind not in "OUT":
        raise _unreadable(label, name, values.dtype)
    positions: dict[Any, int] = {}
    try:
        codes = [positions.setdefault(value, len(positions)) for value in values.tolist()]
    except TypeError as error:
        raise _unreadable(label, name, "containers") from error
    return _from_distinct(np.array(codes), list(positions), label, name)


def _from_pandas(series: Any, name: str) -> Column:
    if series.dtype.name == "category":
        codes, levels = series.array.codes.astype(np.int32), tuple(series.dtype.categories.tolist())
        return Column(series.name, "ordered" if series.dtype.ordered else "nominal", codes, levels)
    if series.dtype.kind in "iuf":
        return Column(series.name, "number", series.to_numpy(np.float64, na_value=np.nan, copy=True))
    if series.dtype.kind in "mMc":
        raise _unreadable(series.name, name, series.dtype)
    try:
        codes, distinct = series.factorize()
    except (TypeError, NotImplementedError) as error:
        raise _unreadable(series.name, name, "containers") from error
    return _from_distinct(codes, distinct.tolist(), series.name, name)


def _from_polars(series: Any, name: str) -> Column:
    polars = importlib.import_module("polars")

    def codes_of(enum: Any) -> Array:
        codes: Array = enum.to_physical().cast(polars.Int32).fill_null(GAP).to_numpy(writable=True)
        return codes

    if series.dtype.is_numeric() or series.dtype == polars.Null:
        return Column(series.name, "number", series.cast(polars.Float64).to_numpy(writable=True))
    if series.dtype == polars.Boolean:
        return _from_distinct(codes_of(series), [False, True], series.name, name)
    if series.dtype == polars.Enum:
        return Column(series.name, "ordered", codes_of(series), tuple(series.dtype.categories))
    if series.dtype not in (polars.String, polars.Categorical):
        raise _unreadable(series.name, name, series.dtype)
    text = series.cast(polars.String)
    levels = sorted(text.drop_nulls().unique())
    codes = codes_of(text.cast(polars.Enum(levels)))
    if series.dtype == polars.Categorical:
        return Column(series.name, "nominal", codes, tuple(levels))
    return _from_distinct(codes, levels, series.name, name)


def _is_gap(value: Any) -> bool:
    if isinstance(value, str):
        return not value.strip()
    if isinstance(value, numbers.Number):
        return value != value  # NaN
    return value is None or type(value).__name__ in ("NAType", "NaTType")


def _from_distinct(codes: Array, distinct: list[Any], label: Any, name: str) -> Column:
    """The column whose values are `distinct[codes]`, of the kind that their types tell."""
    distinct = [value.item() if isinstance(value, (np.str_, np.bool_)) else value for value in distinct]
    known = {code: value for code, value in enumerate(distinct) if not _is_gap(value)}
    texts = [value for value in known.values() if isinstance(value, str)]
    others = [value for value in known.values() if not isinstance(value, str)]
    for value in others:
        if not isinstance(value, numbers.Number) or isinstance(value, (complex, np.timedelta64)):
            raise _unreadable(label, name, type(value).__name__)
    if texts and others:
        raise TypeError(
            f"column {label!r} of {name} mixes text ({_listed(texts)}) with {_listed(others)}; convert it to one kind"
        )
    # Each translation has a last entry for the code -1.
    if not all(isinstance(value, bool) for value in others):
        floats = np.full(len(distinct) + 1, np.nan)
        floats[list(known)] = others
        return Column(label, "number", floats[codes])
    levels = sorted(texts) if texts else [False, True]
    positions = {level: code for code, level in enumerate(levels)}
    translation = np.full(len(distinct) + 1, GAP, np.int32)
    translation[list(known)] = [positions[value] for value in known.values()]
    return Column(label, "nominal", translation[codes], tuple(levels), is_text=bool(texts))


def _unreadable(label: Any, name: str, held: Any) -> TypeError:
    return TypeError(
        f"column {label!r} of {name} holds {held}, not numbers, text, booleans or categories; drop it or convert it"
    )
