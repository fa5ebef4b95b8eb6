"""What a fitted map keeps in order to measure new objects against the old."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from congruo._frames import Names, align_columns, is_sparse, read_table
from congruo._kernels.sources import Matrix, Source
from congruo._linalg.powers import times_power_of_2
from congruo._memory import require_memory
from congruo._threads import Team, blocks
from congruo._types import Array, Floats
from congruo.scaling.data.matrices import list_entries
from congruo.scaling.data.objects import FeatureRows, Objects, zero_means_identical
from congruo.scaling.data.reading import in_kernel_units

FEWEST_ENTRIES = 2**16  # of a block
MOST_ENTRIES = 2**20


class NewObjects(NamedTuple):
    n: int
    names: Names
    source: Callable[[slice], Source]  # some rows' dissimilarities to the anchors, in the kernels' units
    equals: Array | None = None  # each row's equal among the anchors, or -1; given where being at 0 does not show it


def _check_within_reach(values: Floats) -> None:
    if max(np.fmax.reduce(values, axis=None), -np.fmin.reduce(values, axis=None)) > 1e60:
        raise ValueError("new holds objects too far from the fitted ones to be placed; check its units")


def shifted(source: Source, shift: int) -> Source:
    if shift:
        with np.errstate(over="ignore"):
            source = Matrix(np.ldexp(source.rows(np.arange(source.n_rows)), shift))
    if isinstance(source, Matrix):
        _check_within_reach(source.values)
    return source


def _known_entries(matrix: Any) -> Floats:
    """As in fitting, what a sparse matrix does not store is unknown."""
    require_memory(8 * math.prod(matrix.shape), "the dissimilarities of new", "transform fewer rows at a time")
    (rows, columns, values), table = list_entries(matrix), np.full(matrix.shape, np.nan)
    table[rows, columns] = values
    return table


@dataclass(frozen=True, eq=False)
class Anchors:
    numbers: Array  # among the fitted objects
    n_fitted: int
    columns: tuple[Any, ...] | None
    features: FeatureRows | None  # None for precomputed dissimilarities
    exponent: int
    of_graph: bool = False

    @classmethod
    def among(cls, objects: Objects, numbers: Array, exponent: int, of_graph: bool = False) -> Anchors:
        features = objects.take(numbers) if isinstance(objects, FeatureRows) else None
        return cls(numbers, objects.n, objects.names.columns, features, exponent, of_graph)

    def own(self, objects: Objects) -> NewObjects:
        """The fitted objects themselves."""
        shift = objects.exponent - self.exponent
        return NewObjects(
            objects.n,
            objects.names,
            lambda rows: shifted(objects.against(rows, self.numbers), shift),
            self._equals(objects),
        )

    def _equals(self, objects: Objects) -> Array | None:
        if self.features is None or not isinstance(objects, FeatureRows) or zero_means_identical(objects):
            return None
        return self.features.find_equal(objects)

    def read(self, new: Any) -> NewObjects:
        if self.of_graph:
            raise ValueError("a new node changes the paths between the others, so map the whole graph again")
        if self.features is None:
            return self._read_dissimilarities(new)
        rows, anchors = self.features.read_new(new, "new"), self.features.values
        shift, equals = rows.exponent - self.exponent, self._equals(rows)
        return NewObjects(
            rows.n, rows.names, lambda block: shifted(rows.towards(block, anchors, self.numbers), shift), equals
        )

    def _read_dissimilarities(self, new: Any) -> NewObjects:
        values, names = read_table(_known_entries(new) if is_sparse(new) else new, "new")
        values = align_columns(values, names, self.columns, self.n_fitted, "new")

        def table(block: slice) -> Source:
            with np.errstate(over="ignore"):
                part = times_power_of_2(values[block][:, self.numbers], -self.exponent, order="C")
            highest = np.fmax.reduce(part, axis=1)
            wrong = ~(highest < np.inf) | (np.fmin.reduce(part, axis=1) < -1e-6 * highest)
            if wrong.any():
                raise ValueError(
                    f"row {names.row(block.start + int(wrong.argmax()))} of new has a negative or infinite "
                    "dissimilarity, or only missing ones"
                )
            _check_within_reach(part)
            return Matrix(part)

        return NewObjects(len(values), names, table)

    def positions(self, embedding: Floats) -> Floats:
        """The anchors on the map, in the kernels' units."""
        return np.ascontiguousarray(in_kernel_units(embedding[self.numbers], self.exponent, "embedding").T)

    def map(self, new: NewObjects, place: Callable[[Source], Floats], team: Team) -> Floats:
        """Apply `place` to the dissimilarities, a block of rows at a time."""
        width, done = len(self.numbers), []
        parts = blocks(new.n, min(max(new.n * width / 16, FEWEST_ENTRIES), MOST_ENTRIES) / width)
        with team.bar("objects", new.n) as advance:
            for part in team.stream(lambda block: place(new.source(block)), parts):
                done.append(part)
                advance(len(part))
        return np.concatenate(done)
