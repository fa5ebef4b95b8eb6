"""The door for partitions: two sets of labels and their options in, a table out."""

import functools
import sys
from operator import length_hint
from typing import Any

import numpy as np

from congruo._checks import check_count, library_of
from congruo._frames import check_same_index
from congruo._kernels.cells import Cells
from congruo._kernels.counting import count_small
from congruo._kernels.integers import whole_numbers
from congruo._threads import Team
from congruo._types import Array
from congruo.partitions.counting import SIDE_BY_SIDE
from congruo.partitions.labels.encoding import encode_partition
from congruo.partitions.labels.images import Layout, is_image, read_images
from congruo.partitions.labels.policy import (
    Counted,
    Missing,
    Policy,
    check_lengths,
    check_not_empty,
    count_encoded,
    locate_missing,
    missing_error,
    read_weights,
)
from congruo.partitions.table import Contingency

CONVERTED_UP_TO = 2**13  # labels; past it the long way costs little more


def _columns(a: Any, b: Any, weights: Any) -> dict[str, Any]:
    return {"a": a, "b": b} if weights is None else {"a": a, "b": b, "weights": weights}


def count_labels(a: Any, b: Any, weights: Any, policy: Policy, team: Team) -> Counted:
    layout = None
    if is_image(a) or is_image(b):
        images = read_images(_columns(a, b, weights))
        layout = Layout.of(images["a"])
        a, b, weights = (layout.flatten(images[name]) if name in images else None for name in ("a", "b", "weights"))
    if length_hint(a) in SIDE_BY_SIDE and getattr(getattr(a, "dtype", None), "kind", "") not in ("i", "u", "b"):
        rows, cols = team.map(lambda side: encode_partition(*side), ((a, "a"), (b, "b")))
    else:
        rows, cols = encode_partition(a, "a"), encode_partition(b, "b")
    check_lengths(len(rows.codes), len(cols.codes))
    if not (type(a) is type(b) is np.ndarray):
        check_same_index(_columns(a, b, weights))
    if layout is not None and policy.missing == "raise":
        for name, (n_missing, first) in (("a", locate_missing(rows)), ("b", locate_missing(cols))):
            if n_missing:
                raise missing_error(name, n_missing, layout.position(first))
    return count_encoded(rows, cols, read_weights(weights, len(rows.codes), team), policy, team)


def count_plain(a: Any, b: Any, weights: Any, missing: Missing, ignore: Any, workers: int | None) -> Cells | None:
    """The short way for a few whole numbers of which none is left out, whose codes are their labels; else None."""
    if not (ignore is None and missing == "raise"):
        return None
    if workers is not None:
        check_count("workers", workers)
    return count_small(a, b, None, None, weights) or count_small(
        whole_numbers(a, CONVERTED_UP_TO), whole_numbers(b, CONVERTED_UP_TO), None, None, weights
    )


@functools.lru_cache(64)
def _positions(count: int) -> Array:
    """Read-only, since small tables share them."""
    return np.broadcast_to(np.arange(count), count)


def is_lazy(*inputs: Any) -> bool:
    return "dask" in sys.modules and any(hasattr(type(x), "__dask_graph__") and library_of(x) == "dask" for x in inputs)


def contingency(
    a: Any, b: Any, *, weights: Any = None, missing: Missing = "raise", ignore: Any = None, workers: int | None = None
) -> Contingency:
    """Count the individuals in each pair of classes.

    A categorical's labels keep the order of its categories. Other labels come out sorted, if they can be.

    Args:
        a: The reference partition, which gives the rows: one hashable label per individual, in a list, an array, a
            pandas, polars or Arrow column, or a Dask array or Series. In an image or a volume, each element is an
            individual.
        b: The other partition.
        weights: How many times each individual counts.
        missing: What None, NaN and their kin mean: an error ("raise"), individuals to leave out ("drop"), or one more
            class, labelled None ("class").
        ignore: A label, or a list of them. Individuals that have one on either side are left out. A dict, such as
            ``{"a": 0}``, gives each side its own.
        workers: The number of threads; by default, the CPUs this process may use.

    >>> contingency(["x", "x", "y"], [0, 1, 1])
    Contingency of 3 individuals, 2 x 2 classes
      a \\ b  0  1
      x      1  1
      y      0  1
    """
    if (cells := count_plain(a, b, weights, missing, ignore, workers)) is not None:
        row_labels = np.array(cells.row_codes, getattr(a, "dtype", int))
        col_labels = np.array(cells.col_codes, getattr(b, "dtype", int))
        return Contingency(row_labels, col_labels, 0, cells, _positions(cells.n_rows), _positions(cells.n_cols))
    policy = Policy.read(missing, ignore)
    with Team(workers) as team:
        if is_lazy(a, b, weights):
            from congruo.partitions.labels.distributed import count_chunks

            table = count_chunks(_columns(a, b, weights), policy)
        else:
            table = count_labels(a, b, weights, policy, team).labelled(policy, a, b)
    check_not_empty(table._cells)
    return table


def table_of(
    a: Any, b: Any, weights: Any = None, missing: Missing = "raise", ignore: Any = None, workers: int | None = None
) -> Contingency:
    """The table of two partitions, or the one given in their place."""
    if isinstance(a, Contingency):
        if b is not None:
            raise TypeError("pass either two partitions or one Contingency")
        if workers is not None:
            check_count("workers", workers)
        given = {"weights": weights is not None, "missing": missing != "raise", "ignore": ignore is not None}
        if name := next(filter(given.get, given), None):
            raise TypeError(f"{name} cannot be used with a Contingency; labels' options go to contingency()")
        check_not_empty(a._cells)
        return a
    if b is None:
        raise TypeError(
            "b is missing: pass two sets of labels, as in f(data[:, 0], data[:, 1]), or wrap a table of counts in "
            "Contingency.from_counts(counts)"
        )
    return contingency(a, b, weights=weights, missing=missing, ignore=ignore, workers=workers)


def cells_of(a: Any, b: Any, weights: Any, missing: Missing, ignore: Any, workers: int | None) -> Cells:
    """Like `table_of`, without the work of naming the classes."""
    if (cells := count_plain(a, b, weights, missing, ignore, workers)) is not None:
        return cells
    if b is None or isinstance(a, Contingency) or is_lazy(a, b, weights):
        return table_of(a, b, weights, missing, ignore, workers)._cells
    with Team(workers) as team:
        return check_not_empty(count_labels(a, b, weights, Policy.read(missing, ignore), team).cells)
