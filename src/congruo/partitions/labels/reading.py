"""The door for partitions: two sets of labels and their options in, a table out."""

import functools
import sys
from collections.abc import Hashable
from dataclasses import dataclass
from operator import length_hint
from typing import Any, Literal, NamedTuple, TypedDict, Unpack

import numpy as np

from congruo._checks import check_choice, check_count, library_of
from congruo._frames import check_same_index, read_numbers
from congruo._kernels.cells import Cells, recounted
from congruo._kernels.counting import count_small
from congruo._kernels.integers import whole_numbers
from congruo._threads import SERIAL, Team
from congruo._types import Array, Floats
from congruo.partitions.counting import SIDE_BY_SIDE, count
from congruo.partitions.labels.distinct import find_among, unite
from congruo.partitions.labels.encoding import MISSING, Encoded, encode
from congruo.partitions.table import Contingency, assemble, read_amounts

Missing = Literal["raise", "drop", "class"]

CONVERTED_UP_TO = 2**13  # labels; past it the long way costs little more


class Options(TypedDict, total=False):
    """The options of `contingency`, which every function of two partitions takes."""

    weights: Any
    missing: Missing
    ignore: Any
    workers: int | None


@dataclass(frozen=True)
class Policy:
    """Which individuals to leave out."""

    missing: str
    ignored: tuple[Any, ...]

    @classmethod
    def read(cls, missing: Any, ignore: Any) -> "Policy":
        check_choice("missing", missing, ("raise", "drop", "class"))
        if ignore is None:
            return cls(missing, ())
        if isinstance(ignore, tuple):
            raise TypeError("a tuple given as ignore could be one label or several; pass a list of the labels")
        several = isinstance(ignore, (list, set, frozenset, range)) or len(getattr(ignore, "shape", ())) > 0
        ignored = tuple(ignore) if several else (ignore,)
        if not all(isinstance(label, Hashable) for label in ignored):
            raise TypeError(f"ignore must be a label or a list of labels, not {ignore!r}")
        return cls(missing, ignored)


class Counted(NamedTuple):
    cells: Cells
    rows: Encoded
    cols: Encoded
    n_dropped: int | float = 0

    def labelled(self, policy: Policy, library: str = "") -> Contingency:
        cells = self.cells
        labels = self.rows.labels(cells.row_codes), self.cols.labels(cells.col_codes)
        notes = policy.ignored, library
        if all(side.dtype.kind != "O" and (side[1:] > side[:-1]).all() for side in labels):
            return Contingency(*labels, self.n_dropped, cells, np.arange(cells.n_rows), np.arange(cells.n_cols), *notes)
        (row_labels, (rows,)), (col_labels, (cols,)) = unite(labels[:1]), unite(labels[1:])
        return assemble(
            rows[cells.rows], cols[cells.cols], cells.counts, row_labels, col_labels, self.n_dropped, *notes
        )


def missing_error(name: str, n_missing: int, first: int) -> ValueError:
    return ValueError(
        f"{name} has {n_missing} missing label{'s' * (n_missing > 1)}, the first at position {first}; "
        "pass missing='drop' or missing='class'"
    )


def locate_missing(partition: Encoded) -> tuple[int, int]:
    """How many labels are missing, and where the first is."""
    if partition.decode is None:
        return 0, 0
    gaps = partition.codes == MISSING
    return int(np.count_nonzero(gaps)), int(gaps.argmax())


def _left_out(partition: Encoded, codes: Array, policy: Policy, name: str) -> Array | None:
    has_missing = policy.missing != "class" and partition.has_missing(codes)
    if has_missing and policy.missing == "raise":
        raise missing_error(name, *locate_missing(partition))
    if not (has_missing or policy.ignored):
        return None
    unwanted = find_among(partition.labels(codes), policy.ignored) if policy.ignored else np.zeros(len(codes), bool)
    unwanted[:1] |= has_missing
    return unwanted


def count_encoded(rows: Encoded, cols: Encoded, weights: Floats | None, policy: Policy, team: Team = SERIAL) -> Counted:
    """Count everyone, then take out the unwanted classes, which spares a pass over the individuals."""
    cells, rows, cols = count(rows, cols, weights, team)
    bad_rows, bad_cols = _left_out(rows, cells.row_codes, policy, "a"), _left_out(cols, cells.col_codes, policy, "b")
    if bad_rows is None and bad_cols is None:
        return Counted(cells, rows, cols)
    dropped = np.zeros(cells.n_cells, bool)
    for unwanted, classes in ((bad_rows, cells.rows), (bad_cols, cells.cols)):
        if unwanted is not None:
            dropped |= unwanted[classes]
    kept = recounted(cells, np.where(dropped, 0.0, cells.counts))
    n_dropped = float(cells.counts[dropped].sum())
    return Counted(kept, rows, cols, int(n_dropped) if cells.whole else n_dropped)


def read_weights(weights: Any, n: int, team: Team = SERIAL) -> Floats | None:
    if weights is None:
        return None
    values = read_numbers(weights, "weights")[0]
    if values.shape != (n,):
        raise ValueError(f"weights must hold one number for each of the {n} individuals, not shape {values.shape}")
    return read_amounts(values, "weights", team)


def check_lengths(n_a: int, n_b: int) -> None:
    if n_a != n_b:
        raise ValueError(f"a and b must label the same individuals, but their lengths differ: {n_a} and {n_b}")
    if n_a == 0:
        raise ValueError("a and b are empty")


def check_not_empty(cells: Cells) -> Cells:
    if cells.n_cells == 0:
        raise ValueError("no individual is left to compare: all are missing, ignored or of weight 0")
    return cells


def count_labels(a: Any, b: Any, weights: Any, policy: Policy, team: Team) -> Counted:
    if length_hint(a) in SIDE_BY_SIDE and getattr(getattr(a, "dtype", None), "kind", "") not in ("i", "u", "b"):
        rows, cols = team.map(lambda side: encode(*side), ((a, "a"), (b, "b")))
    else:
        rows, cols = encode(a, "a"), encode(b, "b")
    check_lengths(len(rows.codes), len(cols.codes))
    if not (type(a) is type(b) is np.ndarray):
        check_same_index({"a": a, "b": b, "weights": weights})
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


def _is_lazy(*inputs: Any) -> bool:
    return "dask" in sys.modules and any(hasattr(type(x), "__dask_graph__") and library_of(x) == "dask" for x in inputs)


def contingency(
    a: Any, b: Any, *, weights: Any = None, missing: Missing = "raise", ignore: Any = None, workers: int | None = None
) -> Contingency:
    """Count the individuals in each pair of classes. Labels come out sorted, if they can be.

    Args:
        a: The reference partition, which gives the rows: one hashable label per individual, in a list, an array, a
            pandas, polars or Arrow column, or a Dask array or Series.
        b: The other partition.
        weights: How many times each individual counts.
        missing: What None, NaN and their kin mean: an error ("raise"), individuals to leave out ("drop"), or one more
            class, labelled None ("class").
        ignore: A label, or a list of them. Individuals that have one on either side are left out.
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
        if _is_lazy(a, b, weights):
            from congruo.partitions.labels.distributed import count_chunks

            table = count_chunks(a, b, weights, policy)
        else:
            table = count_labels(a, b, weights, policy, team).labelled(policy, library_of(a))
    check_not_empty(table._cells)
    return table


def table_of(a: Any, b: Any, **options: Unpack[Options]) -> Contingency:
    """The table of two partitions, or the one given in their place."""
    if isinstance(a, Contingency):
        if b is not None:
            raise TypeError("pass either two partitions or one Contingency")
        Team(options.pop("workers", None))  # checks it
        for name, value in options.items():
            if value is not None and not (name == "missing" and value == "raise"):
                raise TypeError(f"{name} cannot be used with a Contingency; labels' options go to contingency()")
        check_not_empty(a._cells)
        return a
    if b is None:
        raise TypeError(
            "b is missing: pass two sets of labels, as in f(data[:, 0], data[:, 1]), or wrap a table of counts in "
            "Contingency.from_counts(counts)"
        )
    return contingency(a, b, **options)


def cells_of(a: Any, b: Any, weights: Any, missing: Missing, ignore: Any, workers: int | None) -> Cells:
    """Like `table_of`, without the work of naming the classes."""
    if b is None or isinstance(a, Contingency) or _is_lazy(a, b, weights):
        return table_of(a, b, weights=weights, missing=missing, ignore=ignore, workers=workers)._cells
    with Team(workers) as team:
        return check_not_empty(count_labels(a, b, weights, Policy.read(missing, ignore), team).cells)
