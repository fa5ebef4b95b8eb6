"""Agreement class by class."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from congruo._display import MOST_ROWS, Displayed, Summary
from congruo._types import Array, Floats
from congruo.partitions.frames import frame_of
from congruo.partitions.labels.distinct import as_objects
from congruo.partitions.labels.policy import Missing
from congruo.partitions.labels.reading import table_of
from congruo.partitions.table import NO_ORIGIN, Origin

COLUMNS = ("size", "best", "jaccard", "precision", "recall", "majority")


@dataclass(frozen=True, eq=False, repr=False)
class PerClass(Displayed):
    """A row for each class of `a`. Ties go to the label of `b` that a table lists first.

    Attributes:
        labels: The labels of `a`.
        size: Each class's number of individuals, or their weight.
        best: The label of `b` whose class has the largest Jaccard index with it.
        jaccard: That index: the individuals in both, over those in either.
        precision: The share of that class of `b` that lies in this class.
        recall: The share of this class that lies in that class of `b`.
        majority: The commonest label of `b` in this class, by which to name it.
    """

    labels: Array
    size: Array
    best: Array
    jaccard: Floats
    precision: Floats
    recall: Floats
    majority: Array
    _origin: Origin = NO_ORIGIN

    def to_frame(self) -> Any:
        """The rows, under the labels of `a`."""
        columns = {name: getattr(self, name) for name in COLUMNS}
        a, _, library = self._origin
        return frame_of(columns, self.labels, library, "class" if a.name is None else a.name)

    def _summary(self) -> Summary:
        a, b, _ = self._origin
        columns = [as_objects(getattr(self, name)[:MOST_ROWS]) for name in ("labels", *COLUMNS)]
        columns[3:6] = ([f"{share:.3f}" for share in shares] for shares in columns[3:6])  # type: ignore[misc]
        classes, each = ("one class", "") if len(self.labels) == 1 else (f"{len(self.labels):,} classes", "each ")
        return Summary(
            f"The {classes} of {a.name or 'a'}, {each}with its best match in {b.name or 'b'}",
            list(zip(*columns, strict=True)),
            ["class", *COLUMNS],
            f"Showing the first {MOST_ROWS} classes." if len(self.labels) > MOST_ROWS else "",
        )


def _largest_in_rows(values: Floats, rows: Array, starts: Array) -> Array:
    """The first cell of each row that has the row's largest value."""
    largest = np.flatnonzero(values == np.maximum.reduceat(values, starts)[rows])
    return largest[np.flatnonzero(np.diff(rows[largest], prepend=-1))]


def per_class(
    a: Any,
    b: Any = None,
    *,
    weights: Any = None,
    missing: Missing = "raise",
    ignore: Any = None,
    workers: int | None = None,
) -> PerClass:
    """For each class of `a`, the class of `b` that is most like it. The options are those of `contingency`.

    Unlike in `match_classes`, several classes may have the same match.

    >>> per_class(["cat", "cat", "cat", "dog"], [0, 0, 1, 1])
    The 2 classes of a, each with its best match in b
      class  size  best  jaccard  precision  recall  majority
      cat       3     0    0.667      1.000   0.667         0
      dog       1     1    0.500      0.500   1.000         1
    """
    table = table_of(a, b, weights, missing, ignore, workers)
    cells = table._cells
    rows, cols, counts, sizes = cells.rows, cells.cols, cells.counts, cells.row_totals
    starts = np.flatnonzero(np.diff(rows, prepend=-1))
    jaccards = counts / (sizes[rows] + (cells.col_totals[cols] - counts))
    best, commonest = _largest_in_rows(jaccards, rows, starts), _largest_in_rows(counts, rows, starts)
    col_labels = table.col_labels[table._cols]
    return PerClass(
        labels=table.row_labels[table._rows],
        size=sizes.astype(np.int64 if cells.whole else np.float64),
        best=col_labels[cols[best]],
        jaccard=jaccards[best],
        precision=counts[best] / cells.col_totals[cols[best]],
        recall=counts[best] / sizes,
        majority=col_labels[cols[commonest]],
        _origin=table._origin,
    )
