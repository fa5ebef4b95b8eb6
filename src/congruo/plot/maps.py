"""Objects as points on a map."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.lines import Line2D
from matplotlib.offsetbox import AnchoredText

from congruo import Procrustes, Stress
from congruo._frames import index_of
from congruo._types import Array
from congruo.plot.labels import MOST_NAMES, Labels
from congruo.plot.plane import Plane, read_plane, take_plane
from congruo.plot.points import CROWD, Entry, Marks, in_layers, legend_entries, legend_mark, read_marks, scatter
from congruo.plot.shapes import Outline, draw_edges, draw_outlines, read_edges, read_outlines
from congruo.plot.style import BLUE, INK, add_legend, axes_or_new

FAINT = "#666666"


def _read_names(names: Any, plane: Plane, order: Array) -> list[Any]:
    if names is None or isinstance(names, (bool, np.bool_)):
        if not names:
            return []
        names = range(len(plane.points)) if plane.row_names is None else plane.row_names
    if isinstance(names, str) or not hasattr(names, "__len__"):
        raise TypeError(f"names must be True or one name for each point, not {names!r}")
    listed = list(names)
    return [listed[k] for k in plane.align(np.arange(len(listed)), index_of(names), "names")[order]]


def _describe(result: Any, stress: Any, plane: Plane) -> str:
    """How well the map fits."""
    if isinstance(result, Procrustes):
        tested = f", p = {result.pvalue:.3g}" if result.n_permutations else ""
        return f"disparity {result.disparity:.3g}{tested}"
    stress = getattr(result, "stress", None) if stress is None else stress
    if not isinstance(stress, Stress):
        return ""
    if stress.ties is not None or stress.criterion == "uniform":
        text = f"stress-1 {stress.stress1:.3f}"
    else:  # weighted stresses are quoted without the root
        text = f"{stress.criterion} stress {stress.normalized:.3g}"
    if plane.n_axes > 2:
        text += f" in {plane.n_axes} dimensions"
    return f"{text}, degenerate" if getattr(result, "degenerate", False) else text


def draw_map(
    result: Any,
    plane: Plane,
    marks: Marks,
    *,
    names: Any,
    caption: bool,
    ax: Axes | None,
    outline: Any = None,
    edges: Any = None,
    stress: Any = None,
    more_entries: Sequence[Entry] = (),
) -> Labels:
    """Check the rest of the input, and only then open a figure. More can be named through what this returns."""
    points, layers = plane.points, in_layers(plane.points, marks)
    shown = np.concatenate(layers)
    spread = np.hypot(*(points[shown] - points[shown].mean(axis=0)).T)
    interest = spread if marks.strain is None else marks.strain[shown]
    ranking = np.argsort(-interest, kind="stable")
    named = shown[ranking[:MOST_NAMES]]
    texts, outlines = _read_names(names, plane, named), read_outlines(outline, plane, marks)
    segments = None if edges is None else read_edges(edges, plane)

    ax = axes_or_new(ax)
    scatter(ax, points, marks, layers)
    draw_outlines(ax, outlines, len(points) > CROWD)
    if segments is not None:
        draw_edges(ax, segments)
    ax.set(xlabel=plane.titles[0], ylabel=plane.titles[1])
    ax.set_aspect("equal", adjustable="datalim")
    ax.margins(0.1 if texts else 0.05)
    labels = Labels(ax)
    radii = np.sqrt(marks.sizes) / 2
    labels.avoid(points[shown], radii[shown])
    labels.add(points[named], texts, INK, radii=radii[named])

    title, entries = legend_entries(marks)
    if entries := [*entries, *more_entries]:
        beside = {"loc": "upper left", "bbox_to_anchor": (1, 1), "frameon": False}
        inside = {"loc": "best"}  # where a colour bar takes the side
        where = inside if marks.colours.labels is None else beside
        handles, words = zip(*entries, strict=True)
        labels.keep_clear(add_legend(ax, handles, words, title, handletextpad=0.2, alignment="left", **where))
    if caption and (text := _describe(result, stress, plane)):
        corner = AnchoredText(text, "lower right", pad=0.1, borderpad=0.4, frameon=False, prop={"size": "small"})
        labels.keep_clear(ax.add_artist(corner))
    return labels


def embedding(
    result: Any,
    *,
    color: Any = None,
    marker: Any = None,
    size: Any = None,
    names: Any = False,
    outline: Outline | None = None,
    edges: Any = None,
    stress: Any = False,
    caption: bool = True,
    components: tuple[int, int] = (0, 1),
    ax: Axes | None = None,
) -> Axes:
    """Draw a map, with one scale for both axes. Series are aligned with it by index, and name their legends.

    Args:
        result: What `pca` or a scaling method returned, or a table of coordinates.
        color: A class or a value for each point. Numbers are values, unless they are at most 20 whole ones or
            there is an `outline`.
        marker: One of matplotlib's markers, or a second class for each point. By default shapes follow `color`.
        size: The area of the marks in square points: one, or one for each.
        names: True for the row names, or a name for each point. Names that find no room are left out.
        outline: Around each class of `color`, its convex "hull", or the "ellipse" that would hold 95% of a normal
            distribution with its mean and covariance.
        edges: A sparse or dense adjacency matrix, or pairs of the map's row names or row numbers.
        stress: True to size the points by their stress, or what `congruo.stress` returned for this map.
        caption: Whether to write the map's stress in a corner, if it has one.
        components: The two axes to draw, counted from 0.
        ax: Where to draw; by default a new figure.
    """
    plane, measured = read_plane(result, components), None
    if stress is not None and stress is not False:
        measured = getattr(result, "stress", None) if stress is True else stress
        if not isinstance(measured, Stress):
            raise TypeError("stress must be what congruo.stress returns, or True for a result that has a stress")
    marks = read_marks(plane, color, marker, size, measured, outline)
    return draw_map(
        result, plane, marks, names=names, outline=outline, edges=edges, stress=measured, caption=caption, ax=ax
    ).ax


def procrustes(
    result: Procrustes,
    *,
    color: Any = None,
    marker: Any = None,
    size: Any = None,
    names: Any = False,
    caption: bool = True,
    components: tuple[int, int] = (0, 1),
    ax: Axes | None = None,
) -> Axes:
    """Draw each object on the first map, joined to its place on the second. Long lines show where the maps disagree.

    `result` is what `congruo.procrustes` returned, and the options are those of `embedding`.
    """
    if not isinstance(result, Procrustes):
        raise TypeError(f"result must be what congruo.procrustes returns, not {type(result).__name__}")
    moved = read_plane(result, components)
    plane = moved._replace(points=take_plane(result.target, moved.components))
    marks = read_marks(plane, color, marker, size, None)
    ring = Line2D([], [], color=FAINT, linewidth=0.8, marker="o", markersize=3.5, mfc="white")
    entries = [(legend_mark(BLUE if color is None else INK, "o"), "first map"), (ring, "second map")]
    labels = draw_map(result, plane, marks, names=names, caption=caption, ax=ax, more_entries=entries)
    shown = np.concatenate(in_layers(plane.points, marks))
    draw_edges(labels.ax, np.stack([plane.points[shown], moved.points[shown]], axis=1))
    look: dict[str, Any] = {"facecolors": "white", "edgecolors": FAINT, "linewidths": 0.7, "zorder": 0.9}
    x, y = moved.points[shown].T
    labels.ax.scatter(x, y, 0.4 * marks.sizes.mean(), rasterized=len(shown) > CROWD, **look)
    labels.avoid(moved.points[shown])
    return labels.ax
