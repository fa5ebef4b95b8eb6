"""Matching the classes of two partitions, and renaming one after the other."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, Literal

import numpy as np

from congruo._checks import check_choice
from congruo._display import MOST_ROWS, Displayed, Summary
from congruo._shuffles import compute_in_order
from congruo._threads import Team
from congruo._types import Array
from congruo.partitions.counting import classes_of
from congruo.partitions.labels.distinct import (
    are_same,
    as_objects,
    find_among,
    find_missing,
    fresh_labels,
    join,
    positions_among,
    unite,
)
from congruo.partitions.labels.encoding import encode, encode_partition, like_series
from congruo.partitions.labels.images import Layout, is_image, read_images
from congruo.partitions.labels.policy import Missing
from congruo.partitions.labels.reading import contingency, is_lazy, table_of
from congruo.partitions.pairing import best_with_ties_broken
from congruo.partitions.table import Contingency, Origin, assemble


def _replace(chunk: Any, old: Array, new: Array) -> Any:
    labels, spread = classes_of(encode(chunk, "b"))
    return like_series(spread(new[positions_among(old, labels)]), chunk)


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
        own = self.__dict__  # quicker than the generated method, as in Contingency
        own["kappa"], own["accuracy"], own["_counted"], own["_partners"] = kappa, accuracy, _counted, _partners

    @cached_property
    def _old_labels(self) -> Array:
        return self._counted.col_labels[self._counted._cols]

    @cached_property
    def _columns(self) -> Array:
        """Where each class of `b` stands in `table`: at its partner's row, or after all the rows."""
        counted, partners = self._counted, np.array(self._partners)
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

    @property
    def _reserved(self) -> tuple[Any, ...]:
        """Labels that a class without a partner must not get."""
        return self._counted._origin.a.ignored + self._counted._origin.b.ignored

    @cached_property
    def _new_labels(self) -> Array:
        """Those of `a`, then fresh ones for the classes of `b` that have no partner."""
        labels = self._counted.row_labels
        return join([labels, fresh_labels(labels, int((self._columns >= len(labels)).sum()), self._reserved)])

    @cached_property
    def table(self) -> Contingency:
        """The table of `a` against the relabelled `b`, with the pairs on its diagonal."""
        counted, cells = self._counted, self._counted._cells
        entries = counted._rows[cells.rows], self._columns[cells.cols], cells.counts
        labels = counted.row_labels, self._new_labels
        a, b, library = counted._origin
        return assemble(*entries, *labels, counted.n_dropped, Origin(a, b._replace(categories=a.categories), library))

    def relabel(self, b: Any, *, workers: int | None = None) -> Any:
        """The labels of `b` renamed after `a`. Classes without a partner get new labels of the same kind as `a`'s.

        Ignored labels stay as they are, and so do missing ones unless they were counted as a class. A pandas, polars
        or Dask Series gives a Series with its name and index; anything else gives an array, of its shape if an image.
        """
        if is_lazy(b) and hasattr(b, "divisions") and b.ndim == 1:
            return self._relabel_lazily(b)
        if is_image(b):
            image = read_images({"b": compute_in_order(b, "b")})["b"]
            layout = Layout.of(image)
            return layout.restore(self.relabel(layout.flatten(image), workers=workers))
        with Team(workers) as team:
            labels, spread = classes_of(encode_partition(b, "b"), team)
            return like_series(spread(self._renamed(labels)), b)

    def _relabel_lazily(self, b: Any) -> Any:
        """New labels are chosen once for the whole Series, or its chunks could give one to different classes."""
        old = contingency(b, b, missing="class").row_labels
        new = self._renamed(old)
        return b.map_partitions(_replace, old, new, meta=like_series(new[:0], b._meta))

    def _renamed(self, labels: Array) -> Array:
        if are_same(labels, self._old_labels):
            return self._new_labels[self._columns]
        columns = np.append(self._columns, -1)[positions_among(self._old_labels, labels)]
        ignored = self._counted._origin.b.ignored
        kept = (columns < 0) & (find_among(labels, ignored) | find_missing(labels))
        unseen = np.flatnonzero((columns < 0) & ~kept)
        _, (ranks,) = unite([labels[unseen]])  # hashed labels come in order of appearance, which must not matter
        unseen = unseen[np.argsort(ranks)]
        names = join([self._new_labels, fresh_labels(self._new_labels, len(unseen), self._reserved), labels[kept]])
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
    a: Any,
    b: Any = None,
    *,
    criterion: Literal["kappa", "accuracy"] = "kappa",
    weights: Any = None,
    missing: Missing = "raise",
    ignore: Any = None,
    workers: int | None = None,
) -> Matching:
    """Pair the classes of `b` with those of `a` so that kappa, or accuracy, is exactly the largest.

    Ties in the criterion are broken by the other one, up to 25,000 x 25,000 classes. The other options are those of
    `contingency`.

    >>> matching = match_classes(["x", "x", "y", "y"], [1, 1, 1, 0])
    >>> matching.kappa, matching.mapping
    (0.5, {0: 'y', 1: 'x'})
    >>> matching.relabel([1, 1, 1, 0]).tolist()
    ['x', 'x', 'x', 'y']
    """
    check_choice("criterion", criterion, ("kappa", "accuracy"))
    table = table_of(a, b, weights, missing, ignore, workers)
    pairing = best_with_ties_broken(table._cells, criterion)
    return Matching(pairing.kappa, pairing.accuracy, table, pairing.partners)
