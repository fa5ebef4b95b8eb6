"""Pictures of how two partitions agree."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.patches import Rectangle

from congruo import Comparison, Matching, match_classes
from congruo._types import Array
from congruo.partitions.labels.distinct import as_objects
from congruo.partitions.labels.policy import Missing
from congruo.partitions.labels.reading import table_of
from congruo.plot.style import COLOURS, INK, LITERAL, axes_or_new, label_text

MOST_SQUARES = 200  # along a side; past this, neighbouring classes share a square
MOST_TICKS = 25
SMALLEST_FONT = 6.5


def _name_classes(axis: Axis, labels: Array) -> None:
    positions = np.arange(0, len(labels), 1 if len(labels) <= MOST_TICKS else -(-len(labels) // 10))
    texts = [label_text(label) for label in as_objects(labels[positions])]
    crowded = axis is axis.axes.xaxis and len(texts) * (1 + max(map(len, texts))) > 40
    axis.set_ticks(positions, texts, rotation=90 * crowded, **LITERAL)


def _count_text(count: float) -> str:
    return f"{count:.0f}" if count % 1 == 0 else f"{count:.3g}"


def _write_counts(ax: Axes, counts: Array, size: float) -> None:
    for row, column in np.argwhere(counts).tolist():
        colour = "white" if counts[row, column] > 0.6 * counts.max() else INK
        ax.text(column, row, _count_text(counts[row, column]), ha="center", va="center", color=colour, fontsize=size)


def _outline(ax: Axes, cells: Sequence[tuple[int, int]]) -> None:
    for row, column in cells:
        ax.add_patch(Rectangle((column - 0.5, row - 0.5), 1, 1, fill=False, color=COLOURS[1], lw=1.5, clip_on=False))


def contingency(
    a: Any,
    b: Any = None,
    *,
    matched: bool = False,
    weights: Any = None,
    missing: Missing = "raise",
    ignore: Any = None,
    workers: int | None = None,
    ax: Axes | None = None,
) -> Axes:
    """Draw the table of two partitions, shaded by count.

    Args:
        a: The reference labels, or a `Contingency`, a `Comparison` or a `Matching`.
        b: The other labels.
        matched: Whether to put the columns in the order of `match_classes`, and outline the pairs. They keep the
            labels of `b`. A `Matching` is always drawn so.
        ax: Where to draw; by default a new figure.

    The other options are those of `congruo.contingency`. The axes take the names of Series.
    """
    matching = a if isinstance(a, Matching) else None
    table = table_of(a.table if isinstance(a, (Matching, Comparison)) else a, b, weights, missing, ignore, workers)
    if matched and matching is None:
        matching = match_classes(table)
    cells, column_labels = (matching.table if matching else table).to_sparse(), table.col_labels
    if matching:
        order = np.argsort(matching._columns)
        partners, column_labels = matching._columns[order], matching._old_labels[order]
        cells = cells[:, partners]
    cells, (height, width) = cells.tocoo(), cells.shape
    squares = min(height, MOST_SQUARES), min(width, MOST_SQUARES)
    counts = np.histogram2d(cells.row + 0.5, cells.col + 0.5, squares, [(0, height), (0, width)], weights=cells.data)[0]

    ax = axes_or_new(ax)
    aspect: Any = "equal" if max(height, width) <= 2 * min(height, width) else "auto"
    extent = (-0.5, width - 0.5, height - 0.5, -0.5)
    image = ax.imshow(counts, "Blues", vmin=0, extent=extent, aspect=aspect, interpolation="nearest", origin="upper")
    font_size = min(10, 300 / (width * max(2, *map(len, map(_count_text, np.unique(counts))))), 150 / height)
    if font_size >= SMALLEST_FONT:
        _write_counts(ax, counts, font_size)
    else:
        ax.figure.colorbar(image, ax=ax, label="individuals")
    if matching:
        ax.set_title(f"Matched: kappa {matching.kappa:.3f}, accuracy {matching.accuracy:.3f}", fontsize="medium")
        if max(height, width) <= MOST_TICKS:
            _outline(ax, [(row, column) for column, row in enumerate(partners) if row < height])
    _name_classes(ax.xaxis, column_labels)
    _name_classes(ax.yaxis, table.row_labels)
    for axis, side, default in (
        (ax.yaxis, table._origin.a, "classes of a"),
        (ax.xaxis, table._origin.b, "classes of b"),
    ):
        axis.set_label_text(default if side.name is None else label_text(side.name), **LITERAL)
    ax.grid(False)
    return ax
