"""The objects to place, as rows of features or as a matrix of dissimilarities."""

from collections.abc import Callable, Hashable, Iterable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from congruo._frames import Names, align_columns, in_memory, is_sparse, read_features
from congruo._kernels.sources import Matrix, Recomputed, Source
from congruo._kernels.tiles import SourceTiles, Tiles
from congruo._memory import fits_in_memory, require_memory
from congruo._threads import SERIAL, Team
from congruo._types import Array, Floats
from congruo.scaling.data.bands import LONGEST_BAND, count_pairs, over_bands, pairs_before
from congruo.scaling.data.metrics import Metric
from congruo.scaling.data.mixed import Mixed
from congruo.scaling.data.pairs import Pairs, check_pair_limit
from congruo.scaling.data.sparse import as_dense, read_sparse

# Storing a distance saves more the more it costs.
STORED_PER_COST = 2**27
MOST_STORED = 2**32
FEWER_ROWS = "use fewer rows, or pass the data and the metric straight to the function that needs them"
FARTHEST = 1e60  # of a new row's prepared values, whose squares must stay in range


def _fill_bands(
    condense: Callable[[int, int, Floats], None], n: int, team: Team, cost: int, longest: int, way_out: str
) -> Floats:
    require_memory(8 * count_pairs(n), f"the dissimilarities of {n:,} objects", way_out)
    values = np.empty(count_pairs(n))

    def fill(first: int, last: int) -> None:
        condense(first, last, values[pairs_before(n, first) : pairs_before(n, last)])

    list(over_bands(fill, n, team, cost, longest))
    return values


def _condensed(source: Source, team: Team, way_out: str) -> Floats:
    return _fill_bands(source.condense, source.n_cols, team, source.cost, LONGEST_BAND, way_out)


@dataclass(frozen=True, eq=False)
class FeatureRows:
    values: Any  # prepared by the metric: float32 or float64 of any strides, or a CSR array
    metric: Metric
    names: Names

    @property
    def n(self) -> int:
        return int(self.values.shape[0])

    @property
    def exponent(self) -> int:
        return self.metric.exponent

    @property
    def is_compiled(self) -> bool:
        return self.metric.kernel is not None

    def take(self, chosen: Array) -> FeatureRows:
        return FeatureRows(self.values[chosen], self.metric, Names(columns=self.names.columns))

    def read_new(self, new: Any, name: str) -> FeatureRows:
        """Other rows with the same columns, under the same fitted metric."""
        rows: Any
        if isinstance(self.metric.encoding, Mixed):
            rows, names = self.metric.encoding.read_new(in_memory(new), name, self.names.columns is not None)
        else:
            rows, names = self._read_like(new, name)
        rows = self.metric.prepare(rows, names)
        if not self.metric.encoding.reach(rows) <= FARTHEST:
            raise ValueError(f"{name} holds objects too far from the fitted ones to be placed; check its units")
        return FeatureRows(rows, self.metric, names)

    def _read_like(self, new: Any, name: str) -> tuple[Any, Names]:
        """In the fitted order of the columns, and sparse if the fitted rows are."""
        rows, names = (read_sparse(new, name), Names()) if is_sparse(new) else read_features(new, name)
        rows = align_columns(rows, names, self.names.columns, self.metric.n_columns, name)
        if is_sparse(self.values) and not is_sparse(rows):
            rows = type(self.values)(rows)
        elif is_sparse(rows) and not is_sparse(self.values):
            rows = as_dense(rows, name, "pass them in parts")
        return rows, replace(names, columns=self.names.columns)

    def _keys(self) -> Iterable[Hashable]:
        """One for each row, equal where the rows' values and gaps are."""
        rows = self.values[:, self.metric.weighted_columns].astype(np.float64)
        if not is_sparse(rows):
            return map(bytes, np.nan_to_num(rows + 0.0, nan=np.inf))  # one bit pattern for 0, and for a gap
        rows.eliminate_zeros()
        listed = rows.tolil()
        return zip(map(tuple, listed.rows), map(tuple, listed.data), strict=True)

    def find_equal(self, others: FeatureRows) -> Array:
        """For each of the other rows, the number of an equal one here, or else -1."""
        numbers = {key: number for number, key in enumerate(self._keys())}
        return np.array([numbers.get(key, -1) for key in others._keys()], np.intp)

    def tiles(self, order: Array, unit: float, team: Team) -> Tiles:
        """Rough dissimilarities over `unit`, block k holding order[32 k : 32 k + 32], under a compiled metric."""
        return self.metric.tiles(self.values, order, unit, team)

    def against(self, rows: slice | Array, chosen: Array) -> Source:
        return self.towards(rows, self.values[chosen], chosen)

    def towards(self, rows: slice | Array, anchors: Array, numbers: Array) -> Source:
        source = self.metric.between(self.values[rows], anchors)
        if isinstance(source, Matrix):
            self.metric.check(source.values, lambda k: self.names.row(int(np.arange(self.n)[rows][k])), numbers.item)
        return source

    def pairs(self, team: Team, *, reused: bool = True, way_out: str = "pass landmarks=1000") -> Pairs:
        """Stored if they will be `reused` and that is worth the memory; else computed whenever they are read.

        The size alone chooses between the two. Where the memory is not free, a stand-in gives the stored pairs' bits.
        """
        check_pair_limit(self.n, way_out)
        size = 8 * count_pairs(self.n)
        if not self.is_compiled:
            return Pairs.of(Matrix(self.condensed(team, way_out), self.n), 0, team)
        source = self.metric.between(self.values, self.values)
        if reused and source.cost > 1 and size <= min(STORED_PER_COST * (source.cost - 1), MOST_STORED):
            fits = fits_in_memory(2 * size)
            source = Matrix(_condensed(source, team, way_out), self.n) if fits else Recomputed(source)
        return Pairs.of(source, self.exponent, team)

    def condensed(self, team: Team, way_out: str = FEWER_ROWS) -> Floats:
        """All the pairs as a new array, in the units of `against`."""
        if self.is_compiled:
            return _condensed(self.metric.between(self.values, self.values), team, way_out)
        cost = self.values.shape[1]
        longest = 2**14 * cost if callable(self.metric.name) else 2**24
        return _fill_bands(self._condense, self.n, team, cost, longest, way_out)

    def _condense(self, first: int, last: int, out: Floats) -> None:
        table = self.metric.table(self.values[first:last], self.values[first:])
        table[:, : len(table)] = np.triu(table[:, : len(table)], 1)
        self.metric.check(table, lambda k: self.names.row(first + k), lambda k: self.names.row(first + k))
        Matrix(table).condense(0, len(table), out)


@dataclass(frozen=True, eq=False)
class MatrixRows:
    checked: Pairs
    names: Names

    @property
    def n(self) -> int:
        return self.checked.n

    @property
    def exponent(self) -> int:
        return self.checked.exponent

    @property
    def is_compiled(self) -> bool:
        return True

    def take(self, chosen: Array) -> MatrixRows:
        return MatrixRows(Pairs.of(self.against(chosen, chosen), self.exponent, SERIAL), Names())

    def against(self, rows: slice | Array, chosen: Array) -> Source:
        numbers = np.arange(self.n, dtype=np.int32)[rows]
        table = self.checked.source.pairs(np.repeat(numbers, len(chosen)), np.tile(np.int32(chosen), len(numbers)))
        return Matrix(table.reshape(len(numbers), len(chosen)))

    def tiles(self, order: Array, unit: float, team: Team) -> Tiles:
        return SourceTiles(self.checked.source, order.astype(np.int32), unit)

    def pairs(self, team: Team, *, reused: bool = True, way_out: str = "") -> Pairs:
        return self.checked

    def condensed(self, team: Team, way_out: str = FEWER_ROWS) -> Floats:
        return _condensed(self.checked.source, team, way_out)


type Objects = FeatureRows | MatrixRows


def zero_means_identical(objects: Objects | None) -> bool:
    """In a matrix, rounding or gaps can put unlike objects at 0."""
    return isinstance(objects, FeatureRows) and objects.metric.zero_means_identical
