"""How individuals pass from class to class along a series of partitions."""

import itertools
from typing import Any, NamedTuple

import numpy as np
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.collections import PolyCollection
from matplotlib.colors import to_rgba_array

from congruo._types import Array, Floats
from congruo.partitions.counting import tabulate
from congruo.partitions.labels.distinct import as_objects
from congruo.partitions.labels.policy import Missing, Policy, counted_classes
from congruo.partitions.labels.several import Partitions
from congruo.plot.style import COLOURS, INK, LITERAL, axes_or_new, label_text

MOST_CLASSES, MOST_PARTITIONS = 200, 50
GAPS = 0.2  # of the height, shared among the gaps of the partition with the most classes
BAR = 0.06  # half a bar's width, where partitions are 1 apart
MINOR = 0.1  # a band with less than this share of both its classes is drawn faint
FONT_SIZE = 7.0
PALETTE = np.vstack(
    [
        to_rgba_array([colour for colour in COLOURS if colour != "#000000"]),
        colormaps["tab20b"](np.arange(20) * 9 % 20),
        colormaps["tab20c"](np.arange(16) * 5 % 16),
    ]
)


class Resolution(NamedTuple):
    """The classes of one partition, from the top down."""

    labels: Array
    sizes: Array
    colours: Array  # positions in the palette
    members: Array  # each individual's class, or -1


def _counts(left: Array, right: Array, shape: tuple[int, int]) -> Floats:
    cells = tabulate(left + 1, right + 1, None)
    counts = np.zeros((shape[0] + 1, shape[1] + 1))
    counts[cells.row_codes[cells.rows], cells.col_codes[cells.cols]] = cells.counts
    return counts[1:, 1:]


def _following(last: Resolution, labels: Array, members: Array, n_colours: int) -> Resolution:
    """Put each class beside its main source, so that few bands cross. A source's largest part keeps its colour."""
    counts = _counts(last.members, members, (len(last.labels), len(labels)))
    sources, totals = counts.argmax(axis=0), counts.sum(axis=0)
    mean_source = np.arange(len(counts)) @ counts / np.maximum(totals, 1)
    order = np.lexsort((mean_source, sources, totals == 0))
    continues = ((counts.argmax(axis=1)[sources] == np.arange(len(labels))) & (totals > 0))[order]
    inherited = last.colours[sources[order]]
    fresh = n_colours + (~continues).cumsum() - 1
    colours = np.where(continues, inherited, fresh)
    places = np.append(np.argsort(order), -1)[members]
    return Resolution(labels[order], np.bincount(places + 1)[1:], colours, places)


def _read_columns(given: Partitions, policy: Policy) -> list[Resolution]:
    columns: list[Resolution] = []
    for name, partition in zip(given.columns, given.encoded(policy.missing), strict=True):
        labels, members = counted_classes(partition, policy.missing, policy.ignored_in_a)
        if len(labels) == 0:
            raise ValueError(f"no individual is left in {name}: all are missing or ignored")
        if len(labels) > MOST_CLASSES:
            raise ValueError(
                f"{name} has {len(labels):,} classes, and a flow can show {MOST_CLASSES}; "
                "plot.contingency and per_class take any number"
            )
        if columns:
            n_colours = 1 + max(int(column.colours.max()) for column in columns)
            columns.append(_following(columns[-1], labels, members, n_colours))
        else:
            columns.append(Resolution(labels, np.bincount(members + 1)[1:], np.arange(len(labels)), members))
    return columns


def _tops(sizes: Array, height: float) -> Floats:
    """Bars spread over the whole height, so that classes stay level with their sources."""
    gap = (height - sizes.sum()) / len(sizes)
    return np.cumsum(sizes + gap) - sizes - gap / 2


def _bands(x: int, left: Resolution, right: Resolution, left_tops: Floats, right_tops: Floats) -> PolyCollection:
    counts = _counts(left.members, right.members, (len(left.labels), len(right.labels)))
    starts = left_tops[:, None] + np.cumsum(counts, axis=1) - counts
    ends = right_tops + np.cumsum(counts, axis=0) - counts
    rows, cols = np.nonzero(counts)
    order = np.argsort(counts[rows, cols], kind="stable")  # the widest on top
    rows, cols = rows[order], cols[order]
    widths = counts[rows, cols]

    along = np.linspace(0, 1, 24)
    upper = starts[rows, cols, None] + (ends - starts)[rows, cols, None] * along**2 * (3 - 2 * along)
    xs = x + BAR + (1 - 2 * BAR) * np.r_[along, along[::-1]]
    outlines = np.stack(np.broadcast_arrays(xs, np.c_[upper, upper[:, ::-1] + widths[:, None]]), axis=2)
    colours = PALETTE[right.colours[cols] % len(PALETTE)]
    colours[:, 3] = np.where(widths < MINOR * np.minimum(left.sizes[rows], right.sizes[cols]), 0.15, 0.5)
    return PolyCollection(list(outlines), facecolors=colours, linewidths=0)


def _draw_classes(ax: Axes, x: int, column: Resolution, tops: Floats, line_height: float) -> None:
    """Larger classes are named first, and a name that would touch another is left out."""
    colours = PALETTE[column.colours % len(PALETTE)]
    ax.bar(x, column.sizes, 2 * BAR, tops, color=colours, linewidth=0, zorder=2)
    middles, labels = tops + column.sizes / 2, as_objects(column.labels)
    named: list[float] = []
    for k in np.argsort(-column.sizes, kind="stable"):
        if all(abs(middles[k] - other) >= line_height for other in named):
            named.append(middles[k])
            ax.text(x + 1.4 * BAR, middles[k], label_text(labels[k]), va="center", size=FONT_SIZE, color=INK, **LITERAL)


def flow(partitions: Any, *, missing: Missing = "raise", ignore: Any = None, ax: Axes | None = None) -> Axes:
    """Draw which class splits into which, along a series of partitions such as rising resolutions.

    Each partition is a column of bars, as tall as its classes. A band is as wide as the number of individuals that two
    classes share. A class has the colour of its main source if it is that source's largest part, else a new one.

    Args:
        partitions: A list, a dict or a frame of 2 to 50 partitions, as for `congruo.pairwise`, with up to 200 classes
            each. The keys, or the names of Series, label the columns.
        missing: As for `congruo.contingency`. A partition's bars lack the individuals that it leaves out.
        ignore: A label, or a list of them, to leave out.
        ax: Where to draw; by default a new figure, sized for the partitions.
    """
    policy, given = Policy.read_for_all(missing, ignore), Partitions.read(partitions)
    if not 2 <= len(given.keys) <= MOST_PARTITIONS:
        raise ValueError(f"a flow needs from 2 to {MOST_PARTITIONS} partitions, not {len(given.keys)}")
    columns = _read_columns(given, policy)
    height = max(column.sizes.sum() for column in columns) / (1 - GAPS)
    tops = [_tops(column.sizes, height) for column in columns]

    is_new, ax = ax is None, axes_or_new(ax)
    figure: Any = ax.figure
    if is_new:
        most_classes = max(len(column.labels) for column in columns)
        figure.set_size_inches(np.clip(1.1 * len(columns) + 1, 6.4, 20), np.clip(0.2 * most_classes, 4.8, 12))
    height_in_points = ax.bbox.height * 72 / figure.dpi
    for x, (left, right) in enumerate(itertools.pairwise(columns)):
        ax.add_collection(_bands(x, left, right, tops[x], tops[x + 1]))
    for x, column in enumerate(columns):
        _draw_classes(ax, x, column, tops[x], line_height=height * FONT_SIZE / height_in_points)

    names = [label_text(key) for key in given.keys]
    crowded = len(names) * (1 + max(map(len, names))) > 11 * ax.bbox.width / figure.dpi
    ax.set_xticks(range(len(names)), names, rotation=90 * crowded, **LITERAL)
    ax.set(xlim=(-0.2, len(columns) - 0.7), ylim=(height, 0), yticks=[])
    ax.tick_params(length=0)
    ax.spines[:].set_visible(False)
    ax.grid(False)
    return ax
