"""Matching the classes of two partitions, and renaming one after the other."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, Literal, Unpack

import numpy as np

from congruo._checks import check_choice
from congruo._display import MOST_ROWS, Displayed, Summary
from congruo._threads import Team
from congruo._types import Array
from congruo.partitions.counting import classes_of
from congruo.partitions.labels.distinct import are_same, as_objects, find_among, find_missing, fresh_labels, join, unite
from congruo.partitions.labels.encoding import encode
from congruo.partitions.labels.reading import Options, table_of
from congruo.partitions.pairing import best_with_ties_broken
from congruo.partitions.table import Contingency, assemble


@dataclass(frozen=True, eq=False, repr=False)
class Matching(Displayed):
    """A one-to-one pairing of the classes of `b` with those of `a`.

    Attributes:
        kappa: Cohen's kappa under this pairing.
        accuracy: The share of individuals in paired classes.
    """

    kappa: float
    accuracy: float
    _counted: Contingency
    _partners: list[int]  # the column of each row of the cells, or -1

    def __init__(self, kappa: float, accuracy: float, _counted: Contingency, _partners: list[int]) -> None:
        if not (isinstance(_counted, Contingency) and len(_partners) == _counted._cells.n_rows):
            raise ValueError("the pairs do not fit the table; make a Matching with match_classes()")
        own = self.__dict__
        own["kappa"], own["accuracy"], own["_counted"], own["_partners"] = kappa, accuracy, _counted, _partners

    @cached_property
    def _old_labels(self) -> Array:
        return self._counted.col_labels[self._counted._cols]

    @cached_property
    def _columns(self) -> Array:
        """Where each class of `b` stands in `table`: at its partner's row, or after all the rows."""
        counted, partners = self._counted, np.array(self._partners)
        if partners.dtype.kind != "i" or partners.max() >= counted._cells.n_cols:
            raise ValueError("the pairs do not fit the table; make a Matching with match_classes()")
        columns = np.full(counted._cells.n_cols, -1)
        columns[partners[partners >= 0]] = counted._rows[partners >= 0]
        columns[columns < 0] = counted.shape[0] + np.arange(np.count_nonzero(columns < 0))
        return columns

    @cached_property
    def mapping(self) -> dict[Any, Any]:
        """The label of `a` for each paired label of `b`."""
        paired = self._columns < self._counted.shape[0]
        old, new = self._old_labels[paired], self._counted.row_labels[self._columns[paired]]
        return dict(zip(as_objects(old), as_objects(new), strict=True))

    @cached_property
    def _new_labels(self) -> Array:
        """Those of `a`, then fresh ones for the classes of `b` that have no partner."""
        labels = self._counted.row_labels
        return join([labels, fresh_labels(labels, int((self._columns >= len(labels)).sum()), self._counted._ignored)])

    @cached_property
    def table(self) -> Contingency:
        """The table of `a` against the relabelled `b`, with the pairs on its diagonal."""
        counted, cells = self._counted, self._counted._cells
        entries = counted._rows[cells.rows], self._columns[cells.cols], cells.counts
        labels = counted.row_labels, self._new_labels
        return assemble(*entries, *labels, counted.n_dropped, counted._ignored, counted._library)

    def relabel(self, b: Any, *, workers: int | None = None) -> Array:
        """The labels of `b` renamed after `a`. Classes without a partner get new labels of the same kind as `a`'s.

        Ignored labels stay as they are, and so do missing ones unless they were counted as a class.
        """
        with Team(workers) as team:
            labels, spread = classes_of(encode(b, "b"), team)
            return spread(self._renamed(labels))

    def _renamed(self, labels: Array) -> Array:
        if are_same(labels, self._old_labels):
            return self._new_labels[self._columns]
        every_label, (known, asked) = unite([self._old_labels, labels])
        columns = np.full(len(every_label), -1)
        columns[known] = self._columns
        columns = columns[asked]

        ignored = self._counted._ignored
        kept = (columns < 0) & (find_among(labels, ignored) | find_missing(labels))
        unseen = np.flatnonzero((columns < 0) & ~kept)
        _, (ranks,) = unite([labels[unseen]])  # hashed labels come in order of appearance, which must not matter
        unseen = unseen[np.argsort(ranks)]
        names = join([self._new_labels, fresh_labels(self._new_labels, len(unseen), ignored), labels[kept]])
        columns[np.r_[unseen, np.flatnonzero(kept)]] = np.arange(len(self._new_labels), len(names))
        return names[columns]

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
    pairing = best_with_ties_broken(table._cells, criterion)
    return Matching(pairing.kappa, pairing.accuracy, table, pairing.partners)
