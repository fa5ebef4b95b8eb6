"""The contingency table that users see: cells with their labels."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from congruo._checks import library_of
from congruo._display import MOST_COLUMNS, MOST_ROWS, Displayed, Summary
from congruo._frames import Names, make_frame, read_numbers
from congruo._kernels.cells import Cells, from_dense, transposed
from congruo._kernels.counting import total_of
from congruo._memory import require_memory
from congruo._threads import SERIAL, Team, blocks
from congruo._types import Array, Floats
from congruo.partitions.counting import BLOCK, classes_of, tabulate
from congruo.partitions.labels.distinct import Categories, are_same, as_objects, positions_among, unite
from congruo.partitions.labels.encoding import encode

LARGEST_TOTAL = 2**53


def read_amounts(values: Array, name: str, team: Team = SERIAL) -> Floats:
    """Counts or weights as float64, which holds whole numbers exactly up to the limit."""
    ready = values.dtype == np.float64 and values.flags.c_contiguous and values.flags.aligned
    amounts = values if ready else np.empty(values.shape)

    def read(block: slice) -> float:
        if not ready:
            with np.errstate(over="ignore", invalid="ignore"):
                amounts[block] = values[block]
        return total_of(amounts[block])

    total = sum(team.map(read, blocks(len(values), BLOCK)))
    if total < LARGEST_TOTAL:
        return amounts
    bad = amounts[~(np.isfinite(amounts) & (amounts >= 0))]
    if len(bad):
        raise ValueError(f"{name} must be finite and not negative, but one is {bad[0]}")
    raise ValueError(
        f"{name} sum to {total:.3g}, past the limit of 2**53; divided by a constant, they still serve the "
        "indices that depend on shares alone"
    )


class Side(NamedTuple):
    """What one partition was, beyond its labels."""

    name: Any = None
    ignored: tuple[Any, ...] = ()
    categories: Categories | None = None


class Origin(NamedTuple):
    a: Side = Side()
    b: Side = Side()
    library: str = ""  # of the frames to give back

    def named(self, a: Any, b: Any) -> Origin:
        return Origin(self.a._replace(name=a), self.b._replace(name=b), self.library)


NO_ORIGIN = Origin()


@dataclass(frozen=True, eq=False, repr=False)
class Contingency(Displayed):
    """Counts of individuals by class of `a` (rows) and of `b` (columns). Only non-empty cells take memory.

    Make one with `contingency` or `from_counts`. Tables merge by label with ``+`` and ``sum``.

    Attributes:
        row_labels: The labels of `a`.
        col_labels: The labels of `b`.
        n_dropped: How many individuals (or how much weight) `missing` and `ignore` left out.
    """

    row_labels: Array
    col_labels: Array
    n_dropped: int | float
    _cells: Cells
    _rows: Array  # where each row of the cells stands among the labels
    _cols: Array
    _origin: Origin

    def __init__(
        self,
        row_labels: Array,
        col_labels: Array,
        n_dropped: int | float,
        _cells: Cells,
        _rows: Array,
        _cols: Array,
        _origin: Origin = NO_ORIGIN,
    ) -> None:
        # The generated method would take as long as counting 1,000 labels.
        own = self.__dict__
        own["row_labels"], own["col_labels"], own["n_dropped"] = row_labels, col_labels, n_dropped
        own["_cells"], own["_rows"], own["_cols"], own["_origin"] = _cells, _rows, _cols, _origin

    @classmethod
    def from_counts(cls, counts: Any, *, row_labels: Any = None, col_labels: Any = None) -> Contingency:
        """A table from an array, a sparse matrix or a crosstab without margins. Labels default to positions.

        >>> Contingency.from_counts([[2, 1], [0, 2]], row_labels=["x", "y"]).n
        5
        """
        sparse = library_of(counts) == "scipy"
        values: Any
        values, names = (counts.tocoo(), Names()) if sparse else read_numbers(counts, "counts")
        if values.ndim != 2:
            raise ValueError(f"counts must have rows and columns, but its shape is {values.shape}")
        amounts = read_amounts(read_numbers(values.data, "counts")[0] if sparse else values, "counts")
        cells = tabulate(values.row, values.col, amounts) if sparse else from_dense(amounts)
        if cells.n_cells == 0:
            raise ValueError("counts is empty: it holds no individual")
        if names.rows is not None and names.columns is not None:
            _refuse_margins(values, names.rows[-1], names.columns[-1])
        index, columns = (counts.index, counts.columns) if names.library == "pandas" else (names.rows, names.columns)
        named = index is not None and columns is not None
        row_labels, a = _read_labels(row_labels, index if named else None, values.shape[0], "row_labels")
        col_labels, b = _read_labels(col_labels, columns if named else None, values.shape[1], "col_labels")
        origin = Origin(a, b, names.library)
        if names.library == "pandas":
            origin = origin.named(counts.index.name, counts.columns.name)
        return cls(row_labels, col_labels, 0, cells, cells.row_codes, cells.col_codes, origin)

    @property
    def n(self) -> int | float:
        """The number of individuals counted, or their total weight."""
        return int(self._cells.total) if self._cells.whole else self._cells.total

    @property
    def shape(self) -> tuple[int, int]:
        """The numbers of row and column labels."""
        return len(self.row_labels), len(self.col_labels)

    @property
    def T(self) -> Contingency:
        """The table with `a` and `b` swapped."""
        a, b, library = self._origin
        labels, places = (self.col_labels, self.row_labels), (self._cols, self._rows)
        return Contingency(*labels, self.n_dropped, transposed(self._cells), *places, Origin(b, a, library))

    def _entries(self) -> tuple[Array, Array, Floats]:
        return self._rows[self._cells.rows], self._cols[self._cells.cols], self._cells.counts

    def _corner(self, height: int, width: int) -> Array:
        rows, cols, counts = self._entries()
        shown = (rows < height) & (cols < width)
        dense = np.zeros((height, width), np.int64 if self._cells.whole else np.float64)
        dense[rows[shown], cols[shown]] = counts[shown]
        return dense

    def to_dense(self) -> Array:
        """The counts as an array: int64, or float64 if any is fractional."""
        require_memory(8 * self.shape[0] * self.shape[1], f"a dense table of shape {self.shape}", "use to_sparse()")
        return self._corner(*self.shape)

    def to_sparse(self) -> Any:
        """The counts as a `scipy.sparse.csr_array`."""
        from scipy.sparse import csr_array

        rows, cols, counts = self._entries()
        return csr_array((counts.astype(np.int64) if self._cells.whole else counts, (rows, cols)), shape=self.shape)

    def to_frame(self) -> Any:
        """The counts with their labels: a polars frame if the labels came from polars, else a pandas frame."""
        a, b, library = self._origin
        frame = make_frame(self.to_dense(), self.row_labels, list(as_objects(self.col_labels)), library)
        if library != "polars":
            frame.index.name, frame.columns.name = a.name, b.name
        return frame

    def __add__(self, other: Contingency) -> Contingency:
        return merge([self, other]) if isinstance(other, Contingency) else NotImplemented

    def __radd__(self, other: int) -> Contingency:
        return self if isinstance(other, int) and other == 0 else NotImplemented

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, Contingency):
            return NotImplemented
        ours, theirs = ((as_objects(t.row_labels), as_objects(t.col_labels), *t._entries()) for t in (self, other))
        return all(map(np.array_equal, ours, theirs, strict=True))

    def __reduce__(self) -> tuple[Any, ...]:
        labels = self.row_labels, self.col_labels
        return assemble, (*self._entries(), *labels, self.n_dropped, self._origin)

    def _summary(self) -> Summary:
        height, width = min(self.shape[0], MOST_ROWS), min(self.shape[1], MOST_COLUMNS)
        dropped = f", {self.n_dropped:,} left out" if self.n_dropped else ""
        corner = self._corner(height, width).tolist()
        return Summary(
            f"Contingency of {self.n:,} individuals, {self.shape[0]:,} x {self.shape[1]:,} classes{dropped}",
            [[label, *row] for label, row in zip(as_objects(self.row_labels[:height]), corner, strict=True)],
            ["a \\ b", *as_objects(self.col_labels[:width])],
            "" if (height, width) == self.shape else f"Showing the first {height} x {width} classes.",
        )


def assemble(
    rows: Array, cols: Array, counts: Floats, row_labels: Array, col_labels: Array, n_dropped: float, origin: Origin
) -> Contingency:
    """A table from cells given by their positions among the labels."""
    # Arrays unpickled from a network buffer may be unaligned.
    cells = tabulate(np.require(rows, None, "A"), np.require(cols, None, "A"), read_amounts(counts, "counts"))
    return Contingency(row_labels, col_labels, n_dropped, cells, cells.row_codes, cells.col_codes, origin)


def _same_categories(one: Categories, other: Categories | None) -> bool:
    return other is not None and one.ordered == other.ordered and one.labels.tolist() == other.labels.tolist()


def _merge_side(parts: list[Array], sides: list[Side]) -> tuple[Array, list[Array], Side]:
    """All the labels, in the order of their categories if the parts agree on those; and where each part's stand."""
    labels, places = unite(parts)
    categories = sides[0].categories
    if categories is not None and all(_same_categories(categories, side.categories) for side in sides[1:]):
        ranks = positions_among(categories.labels, labels)
        order = np.lexsort((ranks, ranks < 0))
        labels, places = labels[order], list(map(np.argsort(order).take, places))
    else:
        categories = None
    ignored = tuple(dict.fromkeys(label for side in sides for label in side.ignored))
    return labels, places, Side(sides[0].name, ignored, categories)


def merge(tables: Sequence[Contingency]) -> Contingency:
    row_labels, row_places, a = _merge_side([each.row_labels for each in tables], [each._origin.a for each in tables])
    col_labels, col_places, b = _merge_side([each.col_labels for each in tables], [each._origin.b for each in tables])
    rows, cols, counts = zip(*(table._entries() for table in tables), strict=True)
    return assemble(
        np.concatenate(list(map(np.take, row_places, rows, strict=True))),
        np.concatenate(list(map(np.take, col_places, cols, strict=True))),
        np.concatenate(counts),
        row_labels,
        col_labels,
        sum(table.n_dropped for table in tables),
        Origin(a, b, tables[0]._origin.library),
    )


def cells_by_label(table: Contingency) -> Cells:
    """The cells, recoded so that a row and a column share a code if they share a label."""
    cells = table._cells
    rows, cols = table.row_labels[table._rows], table.col_labels[table._cols]
    if are_same(rows, cols) and are_same(cells.row_codes, cells.col_codes):
        return cells
    labels, (row_places, col_places) = unite([table.row_labels, table.col_labels])
    if len(labels) == sum(table.shape):
        first_row, first_col = table.row_labels[:1].tolist()[0], table.col_labels[:1].tolist()[0]
        raise ValueError(
            f"kappa pairs classes by label, but a and b have none in common: a has {first_row!r} "
            f"and b {first_col!r}. Give the raters' labels one type and spelling; for "
            "clusterings, whose labels are arbitrary, use max_kappa"
        )
    rows, cols, counts = table._entries()
    return tabulate(row_places[rows], col_places[cols], counts)


def _read_labels(stated: Any, from_frame: Any, size: int, name: str) -> tuple[Array, Side]:
    if stated is None and from_frame is None:
        return np.arange(size), Side()
    encoded = encode(from_frame if stated is None else stated, name)
    if len(encoded.codes) != size:
        raise ValueError(f"{name} has {len(encoded.codes)} labels for {size} classes")
    distinct, spread = classes_of(encoded)
    if len(distinct) < size:
        raise ValueError(f"{name} holds a label twice")
    listed = spread(distinct)
    if encoded.categories is not None and encoded.categories.ordered:
        return listed, Side(categories=encoded.categories)
    return listed, Side(categories=Categories(listed, ordered=stated is not None or _is_arranged_text(listed)))


def _is_arranged_text(labels: Array) -> bool:
    """A crosstab sorts text, and high, low, mid is no scale. Numbers have their own order."""
    words = labels.tolist()
    return all(isinstance(word, str) for word in words) and words != sorted(words)


def _refuse_margins(counts: Array, last_row: Any, last_col: Any) -> None:
    summed = [len(side) > 1 and np.allclose(side[-1], side[:-1].sum(axis=0), 1e-9, 0) for side in (counts, counts.T)]
    named = [str(label).lower() in ("all", "total", "totals", "sum") for label in (last_row, last_col)]
    renamed = all(summed) and min(counts.shape) > 2 and isinstance(last_row, str) and last_row == last_col
    profiles = [np.allclose(side.sum(axis=1), 1) for side in (counts, counts.T)]
    if renamed or any(named[side] and (summed[side] or profiles[side]) for side in (0, 1)):
        raise ValueError(
            "the last row or column of counts holds the totals of the others; make the crosstab with margins=False, "
            "or pass counts.to_numpy() if it is a real class"
        )
