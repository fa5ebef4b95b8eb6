"""The door for what is known of the objects besides their place: groups, strata and explanatory variables."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from congruo._answers import GAP, Column, read_columns
from congruo._checks import library_of
from congruo._frames import NO_NAMES, Names, align_rows, index_of
from congruo._permutations import Permutations
from congruo._threads import Team
from congruo._types import Array, Seed
from congruo.partitions.labels.distinct import as_objects
from congruo.partitions.labels.encoding import encode, name_of
from congruo.scaling.data.objects import Objects
from congruo.scaling.data.pairs import Pairs

ROUNDING = 16 * np.finfo(np.float64).eps


def is_one_column(data: Any) -> bool:
    if isinstance(data, (list, tuple)):
        return not (data and isinstance(data[0], (list, tuple, np.ndarray)))
    return len(getattr(data, "shape", ())) < 2 and not isinstance(data, Mapping)


def _as_table(column: Any) -> Any:
    if hasattr(column, "to_frame"):
        return column.to_frame()
    if library_of(column) == "pandas":  # a Categorical, or another array of pandas' own
        import pandas

        return pandas.DataFrame({0: column})
    return np.asanyarray(column, object if isinstance(column, (list, tuple)) else None).reshape(-1, 1)


@dataclass(frozen=True, eq=False)
class Rows:
    """The objects that other inputs must pair with, and the argument that they came from."""

    n: int
    names: Names
    source: str

    def align(self, values: Array, labels: Any, name: str) -> Array:
        if len(values) != self.n:
            raise ValueError(f"{name} has {len(values):,} rows, but {self.source} has {self.n:,}")
        return align_rows(values, labels, self.names.rows, name, self.source)

    def or_else(self, names: Names) -> Rows:
        """Unlabelled objects take the labels of a second input, so that a third is aligned with that."""
        return self if self.names.rows is not None or names.rows is None else replace(self, names=names)

    def or_else_those_of(self, variables: Any) -> Rows:
        columns = variables.values() if isinstance(variables, Mapping) else [variables]
        return self.or_else(Names(rows=next((index for index in map(index_of, columns) if index is not None), None)))

    def refuse_gaps(self, gaps: Array, name: str) -> None:
        if gaps.any():
            count, first = int(gaps.sum()), self.names.row(int(gaps.argmax()))
            raise ValueError(
                f"{name} has {count:,} missing value{'s' * (count > 1)}, the first in row {first}; drop those objects "
                "from every input, or fill the gaps"
            )

    def read_labels(self, labels: Any, name: str) -> Column:
        classes, codes = encode(labels, name).classes()
        codes = self.align(codes, index_of(labels), name)
        self.refuse_gaps(codes == GAP, name)
        return Column(_name_of(labels, name), "nominal", np.ascontiguousarray(codes), tuple(as_objects(classes)))

    def read_variables(self, variables: Any, name: str) -> tuple[Names, list[Column]]:
        """A table, a dict of columns or one column. They come back aligned, without gaps or unused categories."""
        if isinstance(variables, Mapping):
            if not variables:
                raise ValueError(f"{name} is empty")
            named = {key: self._read_one(column, f"{name}[{key!r}]") for key, column in variables.items()}
            return NO_NAMES, [replace(column, name=key) for key, column in named.items()]
        if is_one_column(variables):
            return Names(library_of(variables)), [self._read_one(variables, name)]
        names, columns = read_columns(variables, name)
        return names, [self._ready(column, names.rows, name, f"column {column.name!r} of {name}") for column in columns]

    def _read_one(self, values: Any, name: str) -> Column:
        if not is_one_column(values) or isinstance(values, str) or not hasattr(values, "__len__"):
            raise TypeError(f"{name} must hold a value for each object, but it is {values!r:.60}")
        column = read_columns(_as_table(values), name)[1][0]
        return replace(self._ready(column, index_of(values), name, name), name=_name_of(values, name))

    def _ready(self, column: Column, labels: Any, name: str, where: str) -> Column:
        column = replace(column, values=self.align(column.values, labels, name))
        self.refuse_gaps(column.gaps, where)
        if column.kind != "number":
            used, codes = np.unique(column.values, return_inverse=True)
            column = replace(column, values=codes.astype(np.int32), levels=tuple(column.levels[k] for k in used))
        check_varies(column, where)
        return column

    def permutations(self, n_permutations: Any, strata: Any, rng: Seed) -> Permutations:
        codes = None if strata is None else self.read_labels(strata, "strata").values
        return Permutations(self.n, n_permutations, codes, rng)


def _name_of(column: Any, default: str) -> Any:
    name = name_of(column)
    return default if name is None else name


def check_varies(column: Column, where: str) -> None:
    """Refuse a variable that can explain nothing, or everything."""
    if column.kind == "number":
        low, high = float(column.values.min()), float(column.values.max())
        if high - low <= ROUNDING * max(-low, high):
            raise ValueError(f"{where} is constant, so it explains nothing; drop it")
    elif len(column.levels) == 1:
        raise ValueError(f"{where} has a single group, {column.levels[0]!r}, so there is nothing to compare")
    elif len(column.levels) == len(column.values):
        raise ValueError(f"{where} puts every object in a group of its own, so there is no variation within groups")


def complete_pairs(objects: Objects, name: str, way_out: str, team: Team) -> Pairs:
    pairs = objects.pairs(team, reused=False, way_out=way_out)
    if pairs.n_missing:
        raise ValueError(
            f"the test needs every dissimilarity, but {name} lacks {pairs.n_missing:,} of them; drop the objects that "
            "have gaps from every input"
        )
    return pairs


def check_spread(points: Array, name: str) -> None:
    by_axis = np.ascontiguousarray(points.T)  # NumPy is slow to reduce along short rows
    low, high = by_axis.min(axis=1), by_axis.max(axis=1)
    if (high / 2 - low / 2 <= ROUNDING / 2 * np.maximum(-low, high)).all():
        raise ValueError(f"all the points of {name} lie on one spot")
