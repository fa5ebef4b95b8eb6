"""The Shepard diagram: distances on a map against the dissimilarities."""

from dataclasses import replace
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import LogNorm

from congruo import ClassicalScaling, Placement, PrincipalComponents
from congruo._frames import NO_NAMES, Names, align_columns, is_sparse, read_features
from congruo._kernels.sources import Features, Source
from congruo._threads import SERIAL, Team
from congruo._types import Array, Floats
from congruo.plot.style import BLUE, RED, add_legend, axes_or_new
from congruo.scaling.data.bands import count_pairs
from congruo.scaling.data.metrics import safe_exponent
from congruo.scaling.data.objects import Objects
from congruo.scaling.data.reading import read_map, read_objects

MOST_DOTS = 5000
MOST_OBJECTS = 2000  # whose pairs are all drawn; more objects give a sample of about as many pairs
SMALLEST_GROUP = 200
BINS = 120


def _scaled_like(data: Any, result: PrincipalComponents) -> tuple[Any, Names]:
    if is_sparse(data):
        return data.multiply(1 / result.scale), NO_NAMES
    values, names = read_features(data, "data")
    return align_columns(values, names, result.column_names, len(result.scale), "data") / result.scale, names


def _read(data: Any, result: Any, metric: Any, metric_params: Any, team: Team) -> tuple[Objects, Floats]:
    names = None
    if isinstance(result, PrincipalComponents):
        metric = "euclidean" if metric is None else metric
        if (result.scale != 1).any():
            data, names = _scaled_like(data, result)
    elif isinstance(result, (Placement, ClassicalScaling)) and metric is None:
        features, of_matrix = result._anchors.features, "shortest_path" if result._anchors.of_graph else "precomputed"
        metric = of_matrix if features is None else features.metric
    objects = read_objects(data, metric, team, metric_params)
    if names is not None:
        objects = replace(objects, names=names)
    return objects, read_map(result, objects, "the map")


def _condensed(source: Source, exponent: int) -> Floats:
    values = np.empty(count_pairs(source.n_cols))
    source.condense(0, source.n_cols, values)
    return np.ldexp(values, exponent) if exponent else values


def _pairs_of(objects: Objects, points: Floats) -> Floats:
    """Two rows: the dissimilarities and the distances."""
    pairs, exponent = objects.pairs(SERIAL, reused=False), safe_exponent(np.abs(points).max())
    points = np.ldexp(points, -exponent)
    return np.array([_condensed(pairs.source, pairs.exponent), _condensed(Features(points, points), exponent)])


def _sampled_pairs(objects: Objects, points: Floats, team: Team) -> Floats:
    """The pairs within random groups of objects, so that each pair has the same chance and none comes twice."""

    def within(group: Array) -> Floats:
        return _pairs_of(replace(objects.take(group), names=Names(rows=group.tolist())), points[group])

    size = max(MOST_OBJECTS**2 // objects.n, SMALLEST_GROUP)
    chosen = np.random.default_rng(0).choice(objects.n, min(objects.n, MOST_OBJECTS**2 // size), replace=False)
    return np.hstack(team.map(within, np.array_split(chosen, -(-len(chosen) // size))))


def _draw_bins(ax: Axes, pairs: Floats) -> None:
    tops = [float(top) or 1.0 for top in pairs.max(axis=1)]
    across, up = (np.minimum(row / top * BINS, BINS - 1).astype(np.intp) for row, top in zip(pairs, tops, strict=True))
    counts = np.bincount(up * BINS + across, minlength=BINS**2).reshape(BINS, BINS)
    extent, norm = (0, tops[0], 0, tops[1]), LogNorm(1, max(int(counts.max()), 10))
    image = ax.imshow(counts, "viridis_r", norm, origin="lower", extent=extent, aspect="auto", interpolation="nearest")
    ax.figure.colorbar(image, ax=ax, label="pairs")


def _monotone_fit(pairs: Floats, primary: bool) -> tuple[Floats, Floats]:
    from scipy.optimize import isotonic_regression

    pairs = pairs[:, :: 1 + pairs.shape[1] // 50_000]
    dissimilarities, distances = pairs[:, np.lexsort(pairs[::-1])]
    if primary:
        return dissimilarities, isotonic_regression(distances).x
    levels, firsts, counts = np.unique(dissimilarities, return_index=True, return_counts=True)
    return levels, isotonic_regression(np.add.reduceat(distances, firsts) / counts, weights=counts).x


def shepard(
    data: Any,
    result_or_embedding: Any,
    *,
    metric: Any = None,
    metric_params: Any = None,
    workers: int | None = None,
    ax: Axes | None = None,
) -> Axes:
    """Draw each pair's distance on the map against its dissimilarity. Pairs under the line are drawn too close.

    Past 5,000 pairs it shades their density. Past 2,000 objects it takes about two million pairs at random.

    Args:
        data: What was given to the method. For a scaled `pca`, it is scaled in the same way.
        result_or_embedding: What `pca` or a scaling method returned, or a table of coordinates. All its axes count.
        metric: As in `mds`; by default, the one with which the result was fitted.
        metric_params: Likewise.
        workers: The number of threads; by default the CPUs this process may use.
        ax: Where to draw; by default a new figure.
    """
    with Team(workers) as team:
        objects, points = _read(data, result_or_embedding, metric, metric_params, team)
        sampled = objects.n > MOST_OBJECTS
        pairs = _sampled_pairs(objects, points, team) if sampled else _pairs_of(objects, points)
    title = f"{pairs.shape[1]:,} of {count_pairs(objects.n):,} pairs, at random" if sampled else ""
    if (missing := np.isnan(pairs[0])).any():
        pairs = pairs[:, ~missing]
    if pairs.size == 0:
        raise ValueError("data has no known dissimilarity between two objects to draw")

    ax = axes_or_new(ax)
    if pairs.shape[1] > MOST_DOTS:
        _draw_bins(ax, pairs)
    else:
        ax.scatter(pairs[0], pairs[1], 9, BLUE, alpha=0.5, linewidths=0)
    ties = result_or_embedding.stress.ties if isinstance(result_or_embedding, Placement) else None
    if ties is not None:
        fit = _monotone_fit(pairs, ties == "primary")
        line, label = ax.plot(*fit, color=RED, drawstyle="steps-post")[0], "monotone fit"
    else:
        line, label = ax.axline((0, 0), slope=1, color=RED, linewidth=1), "distance = dissimilarity"
    right, top = (1.04 * float(highest) or 1.0 for highest in pairs.max(axis=1))
    ax.set(xlabel="dissimilarity", ylabel="distance on the map", xlim=(0, right), ylim=(0, top))
    add_legend(ax, [line], [label], title, loc="upper left", frameon=False, alignment="left")
    return ax
