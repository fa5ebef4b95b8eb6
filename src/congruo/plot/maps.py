"""Objects as points on a map."""

from typing import Any, NamedTuple

import numpy as np
from matplotlib.axes import Axes

from congruo import PrincipalComponents
from congruo._checks import check_count, library_of
from congruo._frames import read_features
from congruo._types import Array, Floats
from congruo.partitions.labels.distinct import as_objects, unite
from congruo.partitions.labels.encoding import encode
from congruo.plot.labels import MOST_NAMES, Labels
from congruo.plot.style import BLUE, COLOURS, GREY, INK, add_legend, axes_or_new, label_text

MARKERS = "os^DvPX"
MOST_LISTED = 24
MOST_NUMBERED_CLASSES = 20
MOST_DRAWN = 20_000
GRID = 300


class Plane(NamedTuple):
    points: Floats
    components: list[int]
    titles: list[str]
    row_names: Any


class Colouring(NamedTuple):
    values: Array  # numbers, or positions among the labels
    labels: list[Any] | None
    title: str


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
    fitted = not library_of(result) and hasattr(result, "row_names")
    table = result.scores if isinstance(result, PrincipalComponents) else result.embedding if fitted else result
    values, names = read_features(table, "the map")
    chosen = read_components(components, values.shape[1])
    titles = axis_titles(result if fitted else None, chosen, values.shape[1])
    return Plane(take_plane(values, chosen), chosen, titles, result.row_names if fitted else names.rows)


def _check_pairs_with(plane: Plane, column: Any, length: int, name: str) -> None:
    if length != len(plane.points):
        raise ValueError(f"{name} has {length:,} entries for {len(plane.points):,} points")
    indexed = library_of(column) == library_of(plane.row_names) == "pandas" and hasattr(column, "iloc")
    if indexed and not column.index.equals(plane.row_names):
        raise ValueError(f"{name} and the map have different indexes; align them with .reindex(), or use .to_numpy()")


def _read_colouring(color: Any, plane: Plane) -> Colouring:
    if color is None:
        return Colouring(np.zeros(len(plane.points), np.int8), [], "")
    title = "" if getattr(color, "name", None) is None else label_text(color.name)
    encoded = encode(color, "color").renumbered()
    _check_pairs_with(plane, color, len(encoded.codes), "color")
    present = np.flatnonzero(np.bincount(encoded.codes.astype(np.intp) + 1)) - 1
    positions = np.searchsorted(present, encoded.codes)
    known = present >= 0
    labels, (places,) = unite([encoded.labels(present[known])])
    positions = np.append(np.full((~known).sum(), -1), places)[positions]
    categorical = str(getattr(color, "dtype", "")).lower().startswith(("categor", "enum"))
    if labels.dtype.kind in "iuf" and not categorical:
        numbers = labels.astype(np.float64)
        if len(labels) > MOST_NUMBERED_CLASSES or (numbers != np.round(numbers)).any():
            return Colouring(np.append(numbers, np.nan)[positions], None, title)
    return Colouring(positions, list(as_objects(labels)), title)


def _read_stress(result: Any, plane: Plane, stress: Any) -> Floats:
    """Each point's stress, over the largest."""
    source: Any = getattr(result, "stress", None) if stress is True else stress
    if not hasattr(source, "per_point"):
        raise TypeError("stress must be what congruo.stress returns, or True for a result that has a stress")
    values = read_features(np.reshape(source.per_point, (-1, 1)), "stress")[0][:, 0]
    _check_pairs_with(plane, values, len(values), "stress")
    return np.maximum(values, 0) / (values.max() or 1)


def _visible(points: Floats, priority: Floats | None) -> Array:
    """The points to draw. Of a crowd, one for each cell of a fine grid: the others would be hidden under it."""
    if len(points) <= MOST_DRAWN:
        return np.arange(len(points))
    x, y = (axis - axis.min() for axis in points.T)
    step = max(x.max(), y.max()) / (GRID - 1) or 1.0
    cells = (x / step).astype(np.intp) * GRID + (y / step).astype(np.intp)
    priority = np.random.default_rng(0).random(len(points)) if priority is None else priority
    highest, winners = np.zeros(GRID**2), np.full(GRID**2, -1)
    np.maximum.at(highest, cells, priority)
    best = np.flatnonzero(priority == highest[cells])
    winners[cells[best]] = best
    return np.sort(winners[winners >= 0])


def _scatter(ax: Axes, points: Floats, sizes: Floats, colouring: Colouring, shown: Array) -> None:
    values = colouring.values[shown]

    def draw(chosen: Array, **options: Any) -> Any:
        x, y = points[chosen].T
        size = sizes[chosen] if sizes.min() < sizes.max() else sizes[0]  # markers of one size are stamped, not drawn
        # Snapping to pixels would leave nothing of a small cross.
        return ax.scatter(x, y, size, linewidths=0, snap=False, alpha=0.85, rasterized=len(points) > 5000, **options)

    missing = ~np.isfinite(values) if colouring.labels is None else values < 0
    entries = [(draw(missing, color=GREY), "missing")] if missing.any() else []
    if colouring.labels is None:
        finite = colouring.values[np.isfinite(colouring.values)]
        dots = draw(~missing, c=values[~missing], cmap="viridis", vmin=finite.min(), vmax=finite.max())
        ax.figure.colorbar(dots, ax=ax).set_label(colouring.title, parse_math=False)
    elif not colouring.labels:
        draw(~missing, color=BLUE)
    else:
        styles = len(COLOURS) * len(MARKERS)  # the two lengths share no factor, so each pairing comes once
        for k, label in enumerate(colouring.labels[:styles]):
            dots = draw(
                ~missing & (values % styles == k), color=COLOURS[k % len(COLOURS)], marker=MARKERS[k % len(MARKERS)]
            )
            entries.append((dots, label_text(label)))
        if len(entries) <= MOST_LISTED:
            handles, labels = zip(*entries, strict=True)
            where = {"loc": "upper left", "bbox_to_anchor": (1, 1), "frameon": False, "handletextpad": 0.2}
            for handle in add_legend(ax, handles, labels, colouring.title, **where).legend_handles:
                handle.set_sizes([30])


def _read_names(names: Any, plane: Plane, order: Array) -> list[Any]:
    if names is None or isinstance(names, (bool, np.bool_)):
        if not names:
            return []
        names = range(len(plane.points)) if plane.row_names is None else plane.row_names
    if isinstance(names, str) or not hasattr(names, "__len__"):
        raise TypeError(f"names must be True or one name for each point, not {names!r}")
    _check_pairs_with(plane, names, len(names), "names")
    listed = list(names)
    return [listed[k] for k in order]


def draw_points(result: Any, plane: Plane, color: Any, names: Any, stress: Any, ax: Axes | None) -> Labels:
    colouring, points = _read_colouring(color, plane), plane.points
    strain = None if stress is None or stress is False else _read_stress(result, plane, stress)
    shown = _visible(points, strain)
    importance = np.hypot(*(points[shown] - points[shown].mean(axis=0)).T) if strain is None else strain[shown]
    named = shown[np.argsort(-importance, kind="stable")[:MOST_NAMES]]
    texts = _read_names(names, plane, named)

    ax = axes_or_new(ax)
    size = float(np.clip(600 / len(points) ** 0.6, 2, 30))
    sizes = np.full(len(shown), size) if strain is None else size * (0.25 + 6 * strain[shown])
    _scatter(ax, points[shown], sizes, colouring, shown)
    ax.set(xlabel=plane.titles[0], ylabel=plane.titles[1])
    ax.set_aspect("equal", adjustable="datalim")
    ax.margins(0.1 if texts else 0.05)
    labels = Labels(ax)
    labels.avoid(points[shown])
    labels.add(points[named], texts, INK)
    return labels


def embedding(
    result: Any,
    *,
    color: Any = None,
    names: Any = False,
    stress: Any = False,
    components: tuple[int, int] = (0, 1),
    ax: Axes | None = None,
) -> Axes:
    """Draw a map, with one scale for both axes.

    Args:
        result: What `pca` or a scaling method returned, or a table of coordinates.
        color: A class or a value for each point. Numbers are values, unless they are at most 20 whole ones.
        names: True for the row names, or a name for each point. Names that find no room are left out.
        stress: True to size the points by their stress, or what `congruo.stress` returned for this map.
        components: The two axes to draw, counted from 0.
        ax: Where to draw; by default a new figure.
    """
    return draw_points(result, read_plane(result, components), color, names, stress, ax).ax
