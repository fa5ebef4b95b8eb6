"""Who is counted, and with what weight: the options that every function of partitions takes."""

import re
from collections.abc import Hashable, Mapping
from dataclasses import dataclass
from typing import Any, Literal, NamedTuple

import numpy as np

from congruo._checks import check_choice, library_of
from congruo._frames import read_numbers
from congruo._kernels.cells import Cells, recounted
from congruo._threads import SERIAL, Team
from congruo._types import Array, Floats
from congruo.partitions.counting import count, merge_runs
from congruo.partitions.labels.distinct import as_objects, find_among, join, objects
from congruo.partitions.labels.encoded import MISSING, Encoded
from congruo.partitions.labels.encoding import name_of
from congruo.partitions.table import Contingency, Origin, Side, assemble, read_amounts

Missing = Literal["raise", "drop", "class"]
WHOLE_NUMBER = re.compile(r"0|-?[1-9][0-9]{0,17}")


def _read_ignored(ignore: Any) -> tuple[Any, ...]:
    if ignore is None:
        return ()
    if isinstance(ignore, tuple):
        raise TypeError("a tuple given as ignore could be one label or several; pass a list of the labels")
    several = isinstance(ignore, (list, set, frozenset, range)) or len(getattr(ignore, "shape", ())) > 0
    ignored = tuple(ignore) if several else (ignore,)
    if not all(isinstance(label, Hashable) for label in ignored):
        raise TypeError(f"ignore must be a label or a list of labels, not {ignore!r}")
    return ignored


@dataclass(frozen=True)
class Policy:
    """Which individuals to leave out."""

    missing: str
    ignored_in_a: tuple[Any, ...] = ()
    ignored_in_b: tuple[Any, ...] = ()

    @classmethod
    def read(cls, missing: Any, ignore: Any) -> Policy:
        check_choice("missing", missing, ("raise", "drop", "class"))
        if ignore is None:
            return cls(missing)
        if not isinstance(ignore, Mapping):
            return cls(missing, ignored := _read_ignored(ignore), ignored)
        if unknown := [key for key in ignore if key not in ("a", "b")]:
            raise ValueError(f"a dict given as ignore names its sides 'a' and 'b', not {unknown[0]!r}")
        return cls(missing, _read_ignored(ignore.get("a")), _read_ignored(ignore.get("b")))

    @classmethod
    def read_for_all(cls, missing: Any, ignore: Any) -> Policy:
        """For partitions that are all treated alike."""
        if isinstance(ignore, Mapping):
            raise TypeError("ignore must be a label or a list of labels here, since no partition is the reference")
        return cls.read(missing, ignore)


class Counted(NamedTuple):
    cells: Cells
    rows: Encoded
    cols: Encoded
    n_dropped: int | float = 0

    def labelled(self, policy: Policy, a: Any = None, b: Any = None) -> Contingency:
        """The table with its labels, and with the names of the inputs `a` and `b`."""
        cells = self.cells
        (row_labels, rows), (col_labels, cols) = self.rows.listed(cells.row_codes), self.cols.listed(cells.col_codes)
        origin = Origin(
            Side(name_of(a), policy.ignored_in_a, self.rows.categories),
            Side(name_of(b), policy.ignored_in_b, self.cols.categories),
            library_of(a),
        )
        if all((places[1:] > places[:-1]).all() for places in (rows, cols)):
            return Contingency(row_labels, col_labels, self.n_dropped, cells, rows, cols, origin)
        entries = rows[cells.rows], cols[cells.cols], cells.counts
        return assemble(*entries, row_labels, col_labels, self.n_dropped, origin)


def missing_error(name: str, n_missing: int, first: object) -> ValueError:
    return ValueError(
        f"{name} has {n_missing} missing label{'s' * (n_missing > 1)}, the first at position {first}; "
        "pass missing='drop' or missing='class'"
    )


def locate_missing(partition: Encoded) -> tuple[int, int]:
    """How many labels are missing, and where the first is."""
    if partition.decode is None or len(partition.codes) == 0 or (partition.bounds or (MISSING,))[0] > MISSING:
        return 0, 0
    gaps = partition.codes == MISSING
    return int(np.count_nonzero(gaps)), int(gaps.argmax())


def _find_ignored(labels: Array, ignored: tuple[Any, ...]) -> Array:
    """Clusters are often numbered in text, where -1 would match nothing and so leave the noise in as a class."""
    found = find_among(labels, ignored)
    if found.any():
        return found
    as_text = [str(label) for label in ignored if isinstance(label, (int, np.integer))]
    as_numbers = [int(label) for label in ignored if isinstance(label, str) and WHOLE_NUMBER.fullmatch(label)]
    lookalikes = [*as_text, *as_numbers] if labels.dtype.kind in "OUT" else as_numbers
    if lookalikes and (alike := find_among(labels, lookalikes)).any():
        label = as_objects(labels[alike])[0]
        raise TypeError(
            f"ignore does not match the label {label!r}, since one is text and the other a number; to leave that "
            f"class out, add {label!r} to ignore"
        )
    return found


def _left_out(partition: Encoded, codes: Array, missing: str, ignored: tuple[Any, ...]) -> Array | None:
    """Which of the ascending codes stand for classes that are not counted; None if that is plainly none."""
    has_missing = missing != "class" and partition.has_missing(codes)
    if not (has_missing or ignored):
        return None
    unwanted = _find_ignored(partition.labels(codes), ignored) if ignored else np.zeros(len(codes), bool)
    unwanted[:1] |= has_missing
    return unwanted


def count_encoded(rows: Encoded, cols: Encoded, weights: Floats | None, policy: Policy, team: Team = SERIAL) -> Counted:
    """Count everyone, then take out the unwanted classes, which spares a pass over the individuals."""
    a, b = rows, cols
    if weights is None and (merged := merge_runs(a, b, team)) is not None:
        rows, cols, weights = merged
    cells, rows, cols = count(rows, cols, weights, team)
    if policy.missing == "raise":
        for name, given, partition, codes in (("a", a, rows, cells.row_codes), ("b", b, cols, cells.col_codes)):
            if partition.has_missing(codes):
                raise missing_error(name, *locate_missing(given))
    bad_rows = _left_out(rows, cells.row_codes, policy.missing, policy.ignored_in_a)
    bad_cols = _left_out(cols, cells.col_codes, policy.missing, policy.ignored_in_b)
    if bad_rows is None and bad_cols is None:
        return Counted(cells, rows, cols)
    dropped = np.zeros(cells.n_cells, bool)
    for unwanted, classes in ((bad_rows, cells.rows), (bad_cols, cells.cols)):
        if unwanted is not None:
            dropped |= unwanted[classes]
    kept = recounted(cells, np.where(dropped, 0.0, cells.counts))
    n_dropped = float(cells.counts[dropped].sum())
    return Counted(kept, rows, cols, int(n_dropped) if cells.whole else n_dropped)


def counted_classes(partition: Encoded, missing: str, ignored: tuple[Any, ...]) -> tuple[Array, Array]:
    """The labels that a table would list, and each individual's position among them: -1 if it is left out."""
    labels, positions = partition.classes()
    if missing == "class" and (gaps := positions == MISSING).any():
        labels, positions[gaps] = join([labels, objects([None])]), len(labels)
    if ignored and len(labels) and not (kept := ~_find_ignored(labels, ignored)).all():
        places = np.append(np.where(kept, np.cumsum(kept) - 1, -1), -1).astype(np.int32)
        labels, positions = labels[kept], places[positions]
    return labels, positions


def read_weights(weights: Any, n: int, team: Team = SERIAL) -> Floats | None:
    if weights is None:
        return None
    if isinstance(weights, str):
        raise TypeError(f"weights holds a number for each individual; for a weighted kappa, pass weighting={weights!r}")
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
