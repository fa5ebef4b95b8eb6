"""The silhouette widths of a partition, class by class."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import PolyCollection

from congruo._types import Array, Floats
from congruo.analysis.silhouette import Silhouette
from congruo.partitions.labels.distinct import as_objects
from congruo.plot.style import COLOURS, INK, LITERAL, axes_or_new, label_text

MOST_STEPS = 400  # in the outline of one class
MOST_TICKS = 30
FILLS = COLOURS[:6]  # the line of the mean shows on these
GAP = 0.2  # between classes, as a share of the mean class


def _outline(widths: Floats, top: float) -> Floats:
    """The polygon around a bar for each of the descending widths, or for evenly spaced ones of very many."""
    count = min(len(widths), MOST_STEPS)
    shown = widths[np.linspace(0, len(widths) - 1, count).round().astype(np.intp)]
    edges = np.linspace(top, top + len(widths), count + 1)
    return np.column_stack([np.r_[0, np.repeat(shown, 2), 0], np.repeat(edges, 2)])


def _named_classes(sizes: Array, heights: Floats) -> list[int]:
    """The largest classes whose names leave room for each other. Heights run from 0 to 1."""
    named, free = [], np.ones(len(sizes), bool)
    while free.any():
        named.append(int(np.argmax(sizes * free)))
        free &= np.abs(heights - heights[named[-1]]) > 1 / MOST_TICKS
    return sorted(named)


def silhouette(result: Silhouette, *, ax: Axes | None = None) -> Axes:
    """Draw a bar for each object, by class and in descending order, with a line at the mean.

    Args:
        result: From `congruo.silhouette`; of several partitions, pass one.
        ax: Where to draw; by default a new figure.
    """
    if not isinstance(result, Silhouette):
        raise TypeError(f"result must be one Silhouette, from congruo.silhouette, not {type(result).__name__}")
    sizes, n = result.sizes, int(result.sizes.sum())
    order = np.lexsort((-result.per_point, result.classes))[-n:]  # those left out come first
    by_class = np.split(result.per_point[order], np.cumsum(sizes)[:-1])
    # A small class gets a band of some height, for its name.
    bands = np.maximum(sizes + GAP * sizes.mean(), 2 * n / max(MOST_TICKS, len(sizes)))
    centres = np.cumsum(bands) - bands / 2
    outlines = [_outline(widths, centre - len(widths) / 2) for widths, centre in zip(by_class, centres, strict=True)]

    ax = axes_or_new(ax)
    ax.add_collection(PolyCollection(outlines, facecolors=FILLS, edgecolors="face", linewidths=0.3))
    ax.axvline(0, color=INK, linewidth=0.6)
    ax.axvline(result.mean, color=INK, linewidth=1, linestyle="--")
    named = _named_classes(sizes, centres / bands.sum())
    labels = as_objects(result.labels[named])
    texts = [f"{label_text(label)} ({size:,})" for label, size in zip(labels, sizes[named], strict=True)]
    ax.set_yticks(centres[named], texts, fontsize="small", **LITERAL)
    ax.set_ylabel("class" if result.name is None else label_text(result.name), **LITERAL)
    lowest = min(float(np.nanmin(result.per_point)), 0) - 0.05
    ax.set(xlim=(lowest, 1), ylim=(bands.sum(), 0), xlabel="silhouette width")
    ax.set_title(f"Mean silhouette {result.mean:.3f}", fontsize="medium")
    return ax
