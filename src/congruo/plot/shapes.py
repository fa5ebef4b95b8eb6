"""Lines on a map: outlines around its groups, and the edges of a graph."""

import math
from collections.abc import Sequence, Set
from numbers import Real
from typing import Any, Literal

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from matplotlib.colors import to_rgba
from matplotlib.patches import Polygon
from matplotlib.patheffects import withStroke

from congruo._checks import check_choice, library_of
from congruo._frames import are_positions, is_sparse
from congruo._types import Array, Floats
from congruo.plot.plane import Plane
from congruo.plot.points import CROWD, MOST_LISTED, Marks
from congruo.scaling.data.matrices import read_labelled, stored_entries

type Outline = Literal["ellipse", "hull"]

RADIUS = math.sqrt(-2 * math.log(0.05))  # in deviations: holds 95% of a normal distribution in the plane
MOST_EDGES = 200_000


def _ellipse(points: Floats) -> Floats:
    centre, angles = points.mean(axis=0), np.linspace(0, 2 * np.pi, 121)[:-1]
    _, lengths, axes = np.linalg.svd(points - centre, full_matrices=False)
    return (
        centre
        + np.column_stack([np.cos(angles), np.sin(angles)]) * RADIUS * lengths / math.sqrt(len(points) - 1) @ axes
    )


def _hull(points: Floats) -> Floats:
    from scipy.spatial import ConvexHull

    shifted = points - points[0]
    # Joggling lets Qhull take points that lie on a line.
    return points[ConvexHull(shifted / (np.abs(shifted).max() or 1), qhull_options="QJ").vertices]


def read_outlines(outline: Any, plane: Plane, marks: Marks) -> list[tuple[Floats, str]]:
    """The corners and the colour of each class's outline. Two points are just joined, and one gets none."""
    if outline is None:
        return []
    around = _ellipse if check_choice("outline", outline, ("ellipse", "hull")) == "ellipse" else _hull
    classes = marks.colours
    if not classes.labels or len(classes.labels) > MOST_LISTED:
        raise ValueError(f"outline goes around the classes of color=, so pass from 1 to {MOST_LISTED} classes there")
    groups = [(plane.points[classes.values == k], marks.colour_of(k)) for k in range(len(classes.labels))]
    return [(around(points) if len(points) > 2 else points, colour) for points, colour in groups if len(points) > 1]


def draw_outlines(ax: Axes, outlines: list[tuple[Floats, str]], crowded: bool) -> None:
    opacity = min(0.08, 0.24 / max(len(outlines), 1))  # many fills on top of each other would turn grey
    for corners, colour in outlines:
        patch = Polygon(corners, facecolor=to_rgba(colour, opacity), edgecolor=colour, linewidth=1, zorder=0.5)
        if crowded:  # over the points, with a white edge to stand out from them
            patch.set(fill=False, zorder=1.5, path_effects=[withStroke(linewidth=2.5, foreground="white")])
        ax.add_patch(patch)


def _are_row_numbers(values: Array, n: int) -> Array:
    return (values >= 0) & (values < n) & (values == np.round(values))


def _read_pairs(values: Array, n: int) -> tuple[Array, Array]:
    if values.size and (values.ndim != 2 or values.shape[1] != 2):
        raise ValueError(f"edges must be an adjacency matrix of {n:,} x {n:,} or pairs, not of shape {values.shape}")
    if (wrong := ~_are_row_numbers(values, n)).any():
        raise ValueError(f"edges holds {values[wrong][0]}, but its pairs are row numbers, from 0 to {n - 1:,}")
    pairs = values.reshape(-1, 2).astype(np.intp)
    return pairs[:, 0], pairs[:, 1]


def _ends_of(edges: Any) -> list[Any]:
    """The two ends of each pair in turn, or nothing if `edges` is not a list of pairs."""
    if hasattr(edges, "shape"):
        return np.asarray(edges, object).ravel().tolist() if edges.shape[1:] == (2,) else []
    are_pairs = isinstance(edges, Sequence) and all(
        isinstance(pair, (tuple, list, np.ndarray)) and len(pair) == 2 for pair in edges
    )
    return [end for pair in edges for end in pair] if are_pairs else []


def _read_named_pairs(edges: Any, names: Any) -> Array | None:
    """The rows of the tails and of the heads, if `edges` holds pairs of the map's names; else None."""
    if names is None or are_positions(names) or not (ends := _ends_of(edges)):
        return None
    numeric = all(issubclass(kind, Real) for kind in set(map(type, ends)))
    if numeric and len(names) == 2 and len(ends) == 4:
        return None  # the adjacency matrix of two nodes
    could_be_rows = numeric and _are_row_numbers(np.array(ends, np.float64), len(names)).all()
    row_of = {name: row for row, name in enumerate(names)}
    rows = [row_of.get(end, -1) for end in ends]
    if -1 in rows:
        if could_be_rows:
            return None
        raise ValueError(
            f"edges holds {ends[rows.index(-1)]!r}, which names no point of the map; pass pairs of its row names, or "
            f"of row numbers from 0 to {len(names) - 1:,}"
        )
    if could_be_rows and rows != ends:
        raise ValueError(
            "the pairs in edges could be row numbers or the map's row names, which are numbers too; pass the "
            "adjacency matrix instead"
        )
    if len(row_of) < len(names):
        raise ValueError("the map's row names repeat, so edges cannot use them; pass row numbers")
    return np.reshape(rows, (-1, 2)).T


def read_edges(edges: Any, plane: Plane) -> Floats:
    """The two ends of each edge, once whatever its direction. Of too many, a random sample."""
    n = len(plane.points)
    if library_of(edges) == "networkx" and (plane.row_names is None or are_positions(plane.row_names)):
        raise ValueError(
            "the map has no names by which to find the graph's nodes, whose numbers need not be their rows; pass the "
            "adjacency matrix that was mapped as edges"
        )
    edges = list(edges) if isinstance(edges, Set) else edges  # such as networkx's G.edges
    if is_sparse(edges):
        if edges.shape != (n, n):
            raise ValueError(f"edges has the shape {edges.shape}, but the map has {n:,} points")
        tails, heads, lengths = stored_entries(edges)
        tails, heads = tails[np.isfinite(lengths)], heads[np.isfinite(lengths)]
    elif (named := _read_named_pairs(edges, plane.row_names)) is not None:
        tails, heads = named
    else:
        values, names = read_labelled(edges, "edges")
        if values.shape == (n, n):
            order = plane.align(np.arange(n), names.rows, "edges")
            tails, heads = np.argsort(order)[np.array(np.nonzero((values != 0) & np.isfinite(values)))]
        else:
            tails, heads = _read_pairs(values, n)
    keys = np.unique((np.minimum(tails, heads).astype(np.int64) * n + np.maximum(tails, heads))[tails != heads])
    if len(keys) > MOST_EDGES:
        keys = np.random.default_rng(0).choice(keys, MOST_EDGES, replace=False)
    return plane.points[np.column_stack(np.divmod(keys, n))]


def draw_edges(ax: Axes, segments: Floats) -> None:
    width = float(np.clip(4 / max(len(segments), 1) ** 0.3, 0.15, 0.8))
    lines = LineCollection(list(segments), colors="#777777", alpha=0.6, linewidths=width, zorder=0.8)
    lines.set_rasterized(len(segments) > CROWD)
    ax.add_collection(lines, autolim=False)
