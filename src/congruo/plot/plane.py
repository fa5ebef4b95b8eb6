"""The two axes of a map that a plot shows."""

from typing import Any, NamedTuple

import numpy as np

from congruo import PrincipalComponents
from congruo._checks import check_count, library_of
from congruo._frames import align_rows
from congruo._types import Array, Floats
from congruo.scaling.data.reading import read_coordinates


class Plane(NamedTuple):
    points: Floats
    components: list[int]
    n_axes: int  # of the whole map
    titles: list[str]
    row_names: Any

    @property
    def axes(self) -> list[int]:
        """The `components` that the map has: a map of one axis is drawn along a line."""
        return [axis for axis in self.components if axis < self.n_axes]

    def align(self, values: Array, labels: Any, name: str) -> Array:
        """One value for each point, in the points' order."""
        if len(values) != len(self.points):
            raise ValueError(f"{name} has {len(values):,} entries for {len(self.points):,} points")
        return align_rows(values, labels, self.row_names, name, "the map")


def read_components(components: Any, count: int) -> list[int]:
    if np.ndim(components) != 1 or len(components) != 2:
        raise TypeError(f"components must be two numbers, such as (0, 1), not {components!r}")
    return [check_count("each of components", k, 0, max(count - 1, 1)) for k in components]


def take_plane(table: Array, components: list[int]) -> Floats:
    """Two columns; a table of one column lies along a line."""
    return np.array([table[:, k] if k < table.shape[1] else np.zeros(len(table)) for k in components], np.float64).T


def axis_titles(result: Any, components: list[int], count: int) -> list[str]:
    prefix = "PC" if isinstance(result, PrincipalComponents) else "axis "
    shares = [f" ({share:.1%})" for share in getattr(result, "explained_ratio", ())]
    return [f"{prefix}{k + 1}{''.join(shares[k : k + 1])}" if k < count else "" for k in components]


def read_plane(result: Any, components: Any) -> Plane:
    values, names = read_coordinates(result, "the map")
    n_axes = values.shape[1]
    chosen = read_components(components, n_axes)
    titles = axis_titles(None if library_of(result) else result, chosen, n_axes)
    return Plane(take_plane(values, chosen), chosen, n_axes, titles, names.rows)
