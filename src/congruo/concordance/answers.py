"""Answers as the kernels take them: as codes for EM, and as points for a clustering."""

import math
from collections.abc import Sequence

import numpy as np

from congruo._answers import Column
from congruo._types import Array, Floats


def refuse_numbers(columns: Sequence[Column], name: str, other_way: str = "") -> None:
    numeric = [column.name for column in columns if column.kind == "number"]
    if numeric:
        listed = ", ".join(map(repr, numeric[:5])) + (f" and {len(numeric) - 5:,} more" if len(numeric) > 5 else "")
        raise TypeError(
            f"{name} has numbers, not answers, in column{'s' * (len(numeric) > 1)} {listed}. Make codes and scales "
            f"categorical, as with astype('category'), and cut measurements into bands, as with pandas.qcut{other_way}"
        )


def codes_of(columns: Sequence[Column]) -> tuple[Array, Array]:
    """codes[item, individual], and each item's number of levels."""
    codes = np.stack([column.values for column in columns])
    return codes, np.array([len(column.levels) for column in columns], np.int64)


def level_points(item: Column) -> Floats:
    """A row for each level: its indicators, or its rank. The lowest and highest ranks are as far apart as two names."""
    n_levels = len(item.levels)
    return np.linspace(0, math.sqrt(2), n_levels)[:, None] if item.kind == "ordered" else np.eye(n_levels)


def as_points(columns: Sequence[Column]) -> Floats:
    """points[axis, individual]. A gap stands at the item's mean, so that it draws a row to no cluster."""
    parts = []
    for column in columns:
        counts = np.bincount(column.values[~column.gaps], minlength=len(column.levels))
        levels = level_points(column)
        # The code of a gap, -1, takes the last row.
        parts.append(np.vstack([levels, counts @ levels / counts.sum()]).T[:, column.values])
    return np.ascontiguousarray(np.vstack(parts))
