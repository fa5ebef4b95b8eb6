"""Matching the classes of two partitions, and renaming one after the other."""

from dataclasses import dataclass
from typing import Any, Literal, Unpack

import numpy as np

from congruo._checks import check_choice
from congruo._display import MOST_ROWS, Displayed, Summary
from congruo._types import Array
from congruo.partitions.encoding import encode
from congruo.partitions.labels import as_objects, find_among, find_missing, fresh_labels, join, unite
from congruo.partitions.pairing import best_with_ties_broken
from congruo.partitions.reading import Options, table_of
from congruo.partitions.table import Contingency, assemble


@dataclass(frozen=True, eq=False, repr=False)
class Matching(Displayed):
    """A one-to-one pairing of the classes of `b` with those of `a`.

    Attributes:
        kappa: Cohen's kappa under this pairing.
        accuracy: The share of individuals in paired classes.
        mapping: The label of `a` for each paired label of `b`.
        table: The table of `a` against the relabelled `b`, with the pairs on its diagonal.
    """

    kappa: float
    accuracy: float
    mapping: dict[Any, Any]
    table: Contingency
    _old_labels: Array  # the classes of b
    _columns: Array  # where each stands in `table`

    def relabel(self, b: Any) -> Array:
        """The labels of `b` renamed after `a`. Classes without a partner get new labels of the same kind as `a`'s.

        Ignored labels stay as they are, and so do missing ones unless they were counted as a class.
        """
        encoded = encode(b, "b")
        codes, classes = np.unique(encoded.codes, return_inverse=True)
        labels = encoded.labels(codes)
        every_label, (known, asked) = unite([self._old_labels, labels])
        columns = np.full(len(every_label), -1)
        columns[known] = self._columns
        columns = columns[asked]

        ignored = self.table._ignored
        kept = (columns < 0) & (find_among(labels, ignored) | find_missing(labels))
        unseen = (columns < 0) & ~kept
        fresh = fresh_labels(self.table.col_labels, int(unseen.sum()), ignored)
        names = join([self.table.col_labels, fresh, labels[kept]])
        columns[np.r_[np.flatnonzero(unseen), np.flatnonzero(kept)]] = np.arange(self.table.shape[1], len(names))
        return names[columns][classes]

    def _summary(self) -> Summary:
        return Summary(
            f"Matching with kappa {self.kappa:.6g} and accuracy {self.accuracy:.6g}",
            list(self.mapping.items())[:MOST_ROWS],
            ["b", "a"],
            f"Showing {MOST_ROWS} of {len(self.mapping):,} pairs." if len(self.mapping) > MOST_ROWS else "",
        )


def match_classes(
    a: Any, b: Any = None, *, criterion: Literal["kappa", "accuracy"] = "kappa", **options: Unpack[Options]
) -> Matching:
    """Pair the classes of `b` with those of `a` so that kappa, or accuracy, is exactly the largest.

    Ties in the criterion are broken by the other one. The other options are those of `contingency`.

    >>> matching = match_classes(["x", "x", "y", "y"], [1, 1, 1, 0])
    >>> matching.kappa, matching.mapping
    (0.5, {0: 'y', 1: 'x'})
    >>> matching.relabel([1, 1, 1, 0]).tolist()
    ['x', 'x', 'x', 'y']
    """
    check_choice("criterion", criterion, ("kappa", "accuracy"))
    table = table_of(a, b, **options)
    cells = table._cells
    pairing = best_with_ties_broken(cells, criterion)

    partners = np.array(pairing.partners)
    columns = np.full(cells.n_cols, -1)
    columns[partners[partners >= 0]] = table._rows[partners >= 0]
    paired = columns >= 0
    fresh = fresh_labels(table.row_labels, int((~paired).sum()), table._ignored)
    columns[~paired] = table.shape[0] + np.arange(len(fresh))

    old_labels, new_labels = table.col_labels[table._cols], join([table.row_labels, fresh])
    entries = table._rows[cells.rows], columns[cells.cols], cells.counts
    matched = assemble(*entries, table.row_labels, new_labels, table.n_dropped, table._ignored, table._library)
    mapping = dict(zip(as_objects(old_labels[paired]), as_objects(table.row_labels[columns[paired]]), strict=True))
    return Matching(pairing.kappa, pairing.accuracy, mapping, matched, old_labels, columns)
