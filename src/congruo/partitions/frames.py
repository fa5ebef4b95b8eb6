"""Frames whose columns differ in type, for results that list labels beside numbers."""

from typing import Any

import numpy as np

from congruo._frames import make_frame
from congruo._types import Array
from congruo.partitions.labels.encoding import polars_series


def frame_of(columns: dict[str, Array], rows: Any, library: str, name: Any = None) -> Any:
    """`rows`, called `name`, become the index of a pandas frame or the first column of a polars one."""
    if library == "polars":
        first = [] if rows is None else [polars_series(str(name) if name not in columns else "class", np.asarray(rows))]
        head, *others = *first, *(polars_series(key, values) for key, values in columns.items())
        return head.to_frame().with_columns(others)
    n_rows = len(next(iter(columns.values())))
    frame = make_frame(np.empty((n_rows, 0)), rows, [], library).assign(**columns)
    return frame if name is None else frame.rename_axis(name)
