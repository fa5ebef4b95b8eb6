"""Variables, groups and species on a map. Each kind has its own mark and its own type."""

from typing import Any, NamedTuple

import numpy as np
from matplotlib.lines import Line2D

from congruo import VariableFit, WeightedScores
from congruo._checks import check_number
from congruo._types import Array, Floats
from congruo.analysis.extent import Extent
from congruo.plot.labels import Labels
from congruo.plot.plane import Plane, take_plane
from congruo.plot.style import GREY, INK

SPECIES = "#7A1F1F"
ORIGIN = np.zeros(2)


class Spots(NamedTuple):
    points: Floats
    names: list[Any]

    def take(self, chosen: Array) -> Spots:
        return Spots(self.points[chosen], [self.names[k] for k in chosen])


def longest(tips: Spots, most: int) -> Spots:
    return tips.take(np.argsort(-np.hypot(*tips.points.T), kind="stable")[:most])


def _check_same_map(extent: Extent, columns: list[int], plane: Plane, name: str, function: str) -> None:
    if extent.contradicts(plane.points[:, np.less(plane.components, plane.n_axes)], columns):
        raise ValueError(f"{name} was computed on another map, or before this one was moved; call {function} on it")


def _columns(fit: Any, plane: Plane) -> list[int]:
    """Where the plane's axes are in the fit's tables. A map of one axis has one."""
    if not isinstance(fit, VariableFit):
        raise TypeError(f"variables must be what fit_variables returns, not {type(fit).__name__}")
    if not set(plane.axes) <= set(fit.components):
        raise ValueError(
            f"variables was fitted on the axes {fit.components}, but the plot shows {tuple(plane.axes)}; pass the same "
            "components= to fit_variables"
        )
    columns = [fit.components.index(axis) for axis in plane.axes]
    _check_same_map(fit._extent, columns, plane, "variables", "fit_variables")
    return columns


def _on_plane(table: Floats, plane: Plane) -> Floats:
    points = np.zeros((len(table), 2))
    points[:, [axis < plane.n_axes for axis in plane.components]] = table
    return points


def _significant(fit: VariableFit, max_pvalue: Any) -> Array:
    if max_pvalue is None:
        return np.ones(len(fit.names), bool)
    if fit.n_permutations == 0:
        raise ValueError("max_pvalue needs p-values, but variables was fitted with n_permutations=0")
    return fit.pvalue <= check_number("max_pvalue", max_pvalue)


def fitted_correlations(fit: VariableFit, plane: Plane) -> Spots:
    columns = _columns(fit, plane)
    return Spots(_on_plane(fit.correlations[:, columns], plane), list(fit.numeric))


def fitted_arrows(fit: VariableFit, plane: Plane, max_pvalue: Any) -> Spots:
    columns = _columns(fit, plane)
    arrows = Spots(_on_plane(fit._arrows(columns), plane), list(fit.numeric))
    return arrows.take(np.flatnonzero(_significant(fit, max_pvalue)[fit._n_groups == 0]))


def fitted_centroids(fit: VariableFit, plane: Plane, max_pvalue: Any, most: int, in_legend: str) -> Spots:
    """The groups of the variable that the legend names need no prefix."""
    names = [group if name == in_legend else f"{name}: {group}" for name, group in fit.categories]
    centroids = Spots(_on_plane(fit.centroids[:, _columns(fit, plane)], plane), names)
    best_first = np.argsort(-np.repeat(fit.r2, fit._n_groups), kind="stable")
    return centroids.take(best_first[np.repeat(_significant(fit, max_pvalue), fit._n_groups)[best_first]][:most])


def species_spots(species: Any, plane: Plane, most: int) -> Spots:
    if not isinstance(species, WeightedScores):
        raise TypeError(f"species must be what weighted_scores returns, not {type(species).__name__}")
    if species.scores.shape[1] != plane.n_axes:
        raise ValueError(f"species lies on a map of {species.scores.shape[1]} axes, but this one has {plane.n_axes}")
    _check_same_map(species._extent, plane.axes, plane, "species", "weighted_scores")
    commonest = np.argsort(-species.totals, kind="stable")[: min(most, np.count_nonzero(species.totals))]
    return Spots(take_plane(species.scores, plane.components), list(species.names)).take(commonest)


def draw_arrows(labels: Labels, tips: Spots, colour: str, origin: Floats = ORIGIN) -> Line2D:
    """Returns a mark for a legend."""
    ax, starts = labels.ax, np.tile(origin, (len(tips.points), 1))
    for line, position in zip((ax.axvline, ax.axhline), origin, strict=True):
        line(position, color=GREY, linewidth=0.6, zorder=0)
    shape: dict[str, Any] = {"units": "inches", "width": 0.013, "headwidth": 5, "headlength": 7, "headaxislength": 6}
    ax.quiver(*starts.T, *tips.points.T, angles="xy", scale_units="xy", scale=1, color=colour, zorder=2, **shape)
    labels.avoid(np.linspace(starts, starts + tips.points, 25, axis=1).reshape(-1, 2))
    labels.add(starts + tips.points, tips.names, colour, origin=origin, font={"fontweight": "bold"})
    return Line2D([], [], color=colour, linewidth=1)


def draw_centroids(labels: Labels, centroids: Spots) -> None:
    x, y = centroids.points.T
    labels.ax.scatter(x, y, 70, marker="*", facecolors="white", edgecolors=INK, linewidths=0.8, zorder=2)
    labels.avoid(centroids.points)
    frame = {"boxstyle": "round,pad=0.15", "facecolor": "white", "edgecolor": GREY, "linewidth": 0.5, "alpha": 0.85}
    labels.add(centroids.points, centroids.names, INK, font={"bbox": frame, "fontsize": "x-small"})


def draw_species(labels: Labels, species: Spots) -> None:
    x, y = species.points.T
    labels.ax.scatter(x, y, 16, SPECIES, marker="+", linewidths=0.8, zorder=1.8)
    labels.avoid(species.points)
    labels.add(species.points, species.names, SPECIES, font={"fontstyle": "italic", "fontsize": "x-small"})
