"""Objects as marks: their colours, shapes and sizes, and the legend of those."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from matplotlib.axes import Axes
from matplotlib.lines import Line2D
from matplotlib.markers import MarkerStyle

from congruo._frames import NO_NAMES, index_of, read_numbers
from congruo._types import Array, Floats
from congruo.partitions.labels.distinct import as_objects
from congruo.partitions.labels.encoding import encode, name_of
from congruo.plot.plane import Plane
from congruo.plot.style import BLUE, COLOURS, GREY, INK, MORE_COLOURS, label_text

MARKERS = "os^DvPX"
MOST_LISTED = 24
MOST_NUMBERED_CLASSES = 20
MOST_DRAWN = 20_000
GRID = 300
CROWD = 5000  # more points than this hide each other, and are too small to show a shape
LAYERS = 16
ON_TOP = 50  # points of each class in a crowd
RARE = 0.01  # a class with less of a crowd gets larger marks

Entry = tuple[Any, str]  # of a legend


class Classes(NamedTuple):
    values: Array  # positions among the labels, with -1 for a gap; or numbers, if there are no labels
    labels: list[Any] | None
    title: str


class Marks(NamedTuple):
    colours: Classes
    shapes: Classes | str | None
    sizes: Floats
    strain: Floats | None  # each point's stress, over the largest

    def colour_of(self, k: int) -> str:
        if not self.colours.labels:
            return BLUE
        palette = COLOURS if self.shape_follows_colour else COLOURS + MORE_COLOURS
        return palette[k % len(palette)]

    @property
    def shape_follows_colour(self) -> bool:
        return self.shapes is None and len(self.sizes) <= CROWD


def _read_classes(column: Any, plane: Plane, name: str, numbers_too: bool) -> Classes:
    title = "" if name_of(column) is None else label_text(name_of(column))
    encoded = encode(column, name)
    labels, positions = encoded.classes()
    positions = plane.align(positions, index_of(column), name)
    if numbers_too and labels.dtype.kind in "iuf" and encoded.categories is None:
        numbers = labels.astype(np.float64)
        if len(labels) > MOST_NUMBERED_CLASSES or (numbers != np.round(numbers)).any():
            return Classes(np.append(numbers, np.nan)[positions], None, title)
    return Classes(positions, list(as_objects(labels)), title)


def _read_shapes(marker: Any, plane: Plane) -> Classes | str | None:
    if marker is None:
        return None
    if isinstance(marker, str):
        MarkerStyle(marker)  # refuses an unknown one
        return marker
    shapes = _read_classes(marker, plane, "marker", False)
    if len(shapes.labels or ()) > len(MARKERS):
        raise ValueError(f"marker has more classes than the {len(MARKERS)} shapes that can be told apart; use color=")
    return shapes


def _read_sizes(size: Any, plane: Plane) -> Floats:
    n = len(plane.points)
    if size is None:
        return np.full(n, np.clip(600 / n**0.6, 2, 30))
    areas = read_numbers(size, "size")[0].astype(np.float64)
    if areas.ndim > 1 or not (np.isfinite(areas) & (areas >= 0)).all():
        raise ValueError("size must be an area, or one for each point: finite and not negative")
    return plane.align(areas, index_of(size), "size") if areas.ndim else np.full(n, areas)


def _is_mixed_crowd(classes: Classes) -> bool:
    return len(classes.values) > CROWD and 1 < len(classes.labels or ()) <= MOST_LISTED


def _class_sizes(classes: Classes) -> Array:
    """For each point, the size of its class."""
    return np.bincount(classes.values + 1)[classes.values + 1]


def read_marks(plane: Plane, color: Any, marker: Any, size: Any, stress: Any, outline: Any = None) -> Marks:
    """`stress` is a `Stress` or None. An `outline` goes around classes, so it makes classes of any numbers."""
    plain = Classes(np.zeros(len(plane.points), np.int8), [], "")
    colours = plain if color is None else _read_classes(color, plane, "color", outline is None)
    sizes, strain = _read_sizes(size, plane), None
    if size is None and stress is None and _is_mixed_crowd(colours):
        sizes[_class_sizes(colours) < RARE * len(sizes)] *= 4
    if stress is not None:
        if np.ndim(size):
            raise ValueError("stress and a size for each point would both set the areas; pass one of them")
        values = plane.align(stress.per_point, getattr(stress, "_names", NO_NAMES).rows, "stress")
        strain = np.maximum(values, 0) / (values.max() or 1)
        sizes = sizes * (0.25 + 6 * strain)
    return Marks(colours, _read_shapes(marker, plane), sizes, strain)


def _visible(points: Floats, priority: Floats) -> Array:
    """One point for each cell of a fine grid: the others would be hidden under it."""
    x, y = (axis - axis.min() for axis in points.T)
    step = max(x.max(), y.max()) / (GRID - 1) or 1.0
    cells = (x / step).astype(np.intp) * GRID + (y / step).astype(np.intp)
    highest, winners = np.zeros(GRID**2), np.full(GRID**2, -1)
    np.maximum.at(highest, cells, priority)
    best = np.flatnonzero(priority == highest[cells])
    winners[cells[best]] = best
    return np.sort(winners[winners >= 0])


def in_layers(points: Floats, marks: Marks) -> list[Array]:
    """The points to draw, from the bottom up.

    The classes of a crowd are mixed through the layers, or the last would cover the rest. A few points of each
    lie on top, so that a rare class shows.
    """
    n = len(points)
    if n <= CROWD:
        return [np.arange(n)]
    chance = np.random.default_rng(0).random(n)
    mixed = _is_mixed_crowd(marks.colours)
    on_top = chance * _class_sizes(marks.colours) < ON_TOP if mixed else np.zeros(n, bool)
    priority = chance + on_top if marks.strain is None else marks.strain
    shown = _visible(points, priority) if n > MOST_DRAWN else np.arange(n)
    if not mixed:
        return [shown]
    layers = np.where(on_top[shown], LAYERS, np.random.default_rng(1).integers(LAYERS, size=len(shown)))
    return [shown[layers == layer] for layer in range(LAYERS + 1)]


def _shape_of(marks: Marks, colour_class: int, shape_class: int) -> str:
    if isinstance(marks.shapes, Classes):
        return MARKERS[shape_class] if shape_class >= 0 else "."
    if marks.shape_follows_colour:
        return MARKERS[max(colour_class, 0) % len(MARKERS)]
    return marks.shapes or "o"


def scatter(ax: Axes, points: Floats, marks: Marks, layers: Sequence[Array]) -> None:
    values, crowded = marks.colours.values, len(points) > CROWD
    shapes = marks.shapes.values if isinstance(marks.shapes, Classes) else np.zeros(len(points), np.int8)
    if marks.colours.labels is None:
        finite = np.isfinite(values)
        styles = finite - 1
        scale = {"cmap": "viridis", "vmin": values[finite].min(), "vmax": values[finite].max()}
    else:  # the numbers of colours and shapes share no factor, so each pairing comes once
        n_styles = len(COLOURS) * len(MARKERS) if marks.shape_follows_colour else len(COLOURS + MORE_COLOURS)
        styles = np.where(values < 0, -1, values.astype(np.intp) % n_styles)
    shaded = None
    for layer in layers:
        for style in np.unique(styles[layer]).tolist():
            members = layer[styles[layer] == style]
            for shape in np.unique(shapes[members]).tolist():
                chosen = members[shapes[members] == shape]
                sizes, marker = marks.sizes[chosen], MarkerStyle(_shape_of(marks, style, shape))
                # Markers of one size are stamped, not drawn. Snapping to pixels would leave nothing of a small cross.
                look: dict[str, Any] = {"s": sizes if np.ptp(sizes) else sizes[0], "marker": marker, "snap": False}
                look |= {"linewidths": 0 if marker.is_filled() else 1, "alpha": 0.85, "rasterized": crowded}
                x, y = points[chosen].T
                if style >= 0 and marks.colours.labels is None:
                    shaded = ax.scatter(x, y, c=values[chosen], **scale, **look)
                else:
                    ax.scatter(x, y, color=marks.colour_of(style) if style >= 0 else GREY, **look)
    if shaded is not None:
        ax.figure.colorbar(shaded, ax=ax).set_label(marks.colours.title, parse_math=False)


def legend_mark(colour: str, marker: str, filled: bool = True) -> Line2D:
    return Line2D([], [], linestyle="", marker=marker, markersize=5.5, color=colour, mfc=colour if filled else "none")


def _listed(classes: Classes) -> list[tuple[int, str]]:
    gaps = [(-1, "missing")] if (classes.values < 0).any() else []
    return gaps + list(enumerate(map(label_text, classes.labels or ())))


def legend_entries(marks: Marks) -> tuple[str, list[Entry]]:
    """The legend's title and entries: the colours, then the shapes."""
    title, entries = "", []
    if marks.colours.labels is not None and len(marks.colours.labels) <= MOST_LISTED:
        title = marks.colours.title
        for k, text in _listed(marks.colours):
            entries.append((legend_mark(marks.colour_of(k) if k >= 0 else GREY, _shape_of(marks, k, 0)), text))
    if isinstance(marks.shapes, Classes):
        prefix = f"{marks.shapes.title}: " if entries and marks.shapes.title else ""
        title = title if entries else marks.shapes.title
        entries += [
            (legend_mark(INK, _shape_of(marks, 0, k), filled=False), prefix + text) for k, text in _listed(marks.shapes)
        ]
    return title, entries
