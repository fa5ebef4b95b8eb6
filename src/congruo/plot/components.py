"""Pictures that help to read the axes of a map."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.patches import Circle, Rectangle
from matplotlib.ticker import MaxNLocator

from congruo import MultipleCorrespondences, PrincipalComponents, VariableFit, WeightedScores
from congruo._checks import check_count
from congruo._frames import read_features
from congruo._types import Floats
from congruo.plot.labels import Labels
from congruo.plot.maps import draw_map
from congruo.plot.plane import Plane, read_plane, take_plane
from congruo.plot.points import read_marks
from congruo.plot.shapes import Outline
from congruo.plot.style import BLUE, GREY, INK, RED, add_legend, axes_or_new, label_text
from congruo.plot.variables import (
    Spots,
    draw_arrows,
    draw_centroids,
    draw_species,
    fitted_arrows,
    fitted_centroids,
    fitted_correlations,
    longest,
    species_spots,
)

MOST_BARS = 40


def _own_variables(result: Any, table: str, chosen: list[int], most: int) -> Spots:
    """The longest rows of one of a PCA's tables."""
    if not isinstance(result, PrincipalComponents):
        raise TypeError(
            f"result must be what pca or mca returns, not {type(result).__name__}; for another map, pass "
            "variables=congruo.fit_variables(map, variables)"
        )
    tips = take_plane(read_features(getattr(result, table), "the variables")[0], chosen)
    names = result.column_names or [f"x{k}" for k in range(len(tips))]
    if len(names) != len(tips):
        raise ValueError(f"result names {len(names):,} variables, but describes {len(tips):,}")
    return longest(Spots(tips, list(names)), most)


def _category_spots(result: MultipleCorrespondences, plane: Plane, most: int) -> Spots:
    """The categories that bring the most variance to the plane. The farthest are often just the rarest."""
    variances = take_plane(result.variable_contributions * result.eigenvalues, plane.components).sum(axis=1)
    spots = Spots(take_plane(result.categories, plane.components), result.category_labels)
    return spots.take(np.argsort(-variances, kind="stable")[:most])


def _correlation_square(result: MultipleCorrespondences, plane: Plane, most: int, ax: Axes | None) -> Axes:
    names = result.column_names or [f"x{k}" for k in range(len(result.correlation_ratios))]
    questions = longest(Spots(take_plane(result.correlation_ratios, plane.components), list(names)), most)
    ax = axes_or_new(ax)
    ax.add_patch(Rectangle((0, 0), 1, 1, fill=False, color=GREY))
    x, y = questions.points.T
    ax.scatter(x, y, 20, BLUE, zorder=2)
    labels = Labels(ax)
    labels.avoid(questions.points)
    labels.add(questions.points, questions.names, BLUE)
    across, up = (title and f"correlation ratio with {title}" for title in plane.titles)
    ax.set(xlabel=across, ylabel=up, xlim=(-0.1, 1.1), ylim=(-0.1, 1.1), aspect="equal")
    return ax


def scree(result: Any, *, cumulative: bool = True, ax: Axes | None = None) -> Axes:
    """Draw the share of the variance on each axis.

    Args:
        result: What `pca`, `mca` or `classical_mds` returned. It shows the components that were kept.
        cumulative: Whether to draw the running total too, against a second scale on the right.
        ax: Where to draw; by default a new figure.
    """
    if not hasattr(result, "explained_ratio"):
        raise TypeError(f"result must be what pca, mca or classical_mds returns, not {type(result).__name__}")
    shares = read_features(np.reshape(result.explained_ratio, (-1, 1)), "explained_ratio")[0][:, 0]
    numbers, few = np.arange(1, len(shares) + 1), len(shares) <= MOST_BARS
    ax = axes_or_new(ax)
    edges = np.append(0, numbers) + 0.5
    each = ax.bar(numbers, shares, color=BLUE) if few else ax.stairs(shares, edges, fill=True, color=BLUE)
    ax.set(xlabel="component", ylabel="share of the variance", xlim=(0.4, len(shares) + 0.6))
    top = 1.2 * shares.max() or 1.0  # room for the legend
    depth = min(shares.min(), 0) / top
    ax.set_ylim(depth * top, top)
    ax.xaxis.set_major_locator(MaxNLocator(integer=True, min_n_ticks=1, steps=[1, 2, 5, 10]))
    scales = [ax]
    if cumulative:
        right = ax.twinx()
        (total,) = right.plot(numbers, shares.cumsum(), color=RED, marker="o" if few else "", markersize=4)
        top = 1.2 * shares.cumsum().max() or 1.0
        right.set_ylim(depth * top, top)
        right.set_ylabel("cumulative share", color=RED)
        right.tick_params(axis="y", colors=RED)
        add_legend(ax, [each, total], ["each", "cumulative"], loc="upper center", ncols=2, frameon=False)
        scales.append(right)
    for scale in scales:
        low, high = scale.get_ylim()
        ticks = MaxNLocator(8, steps=[1, 2, 5, 10]).tick_values(low, high)
        scale.set_yticks([tick for tick in ticks if low <= tick <= min(high, max(high / 1.2, 1) + 1e-9)])
        scale.yaxis.set_major_formatter(lambda share, _: f"{100 * share:.3g}%")
    return ax


def correlation_circle(
    result: Any,
    *,
    variables: VariableFit | None = None,
    components: tuple[int, int] = (0, 1),
    max_variables: int = 30,
    ax: Axes | None = None,
) -> Axes:
    """Draw each variable at its correlations with two axes. The plane shows it well if it nears the circle.

    For `mca` alone, it draws each question at its correlation ratios with the two axes, in the unit square.

    Args:
        result: What `pca` or `mca` returned; or any map, with `variables`.
        variables: What `fit_variables` returned for this map. Beside a PCA's own, they are drawn as supplementary.
        components: The two axes, counted from 0.
        max_variables: Only this many variables of each kind are drawn, the best shown.
        ax: Where to draw; by default a new figure.
    """
    plane, most = read_plane(result, components), check_count("max_variables", max_variables)
    if variables is None and isinstance(result, MultipleCorrespondences):
        return _correlation_square(result, plane, most, ax)
    kinds = []
    if variables is None or isinstance(result, PrincipalComponents):
        kinds.append(_own_variables(result, "correlations", plane.components, most))
    if variables is not None:
        kinds.append(longest(fitted_correlations(variables, plane), most))
    ax = axes_or_new(ax)
    ax.add_patch(Circle((0, 0), 1, fill=False, color=GREY))
    labels = Labels(ax)
    handles = [draw_arrows(labels, tips, colour) for tips, colour in zip(kinds, (BLUE, RED), strict=False)]
    if len(handles) > 1:
        labels.keep_clear(add_legend(ax, handles, ["active", "supplementary"], loc="lower left", frameon=False))
    ticks = [-1, -0.5, 0, 0.5, 1]
    longest_name = max((len(label_text(name)) for tips in kinds for name in tips.names), default=0)
    reach = min(1.15 + 0.07 * longest_name, 2)  # room for names outside the circle
    ax.set(xlabel=plane.titles[0], ylabel=plane.titles[1], xticks=ticks, yticks=ticks, aspect="equal")
    ax.set(xlim=(-reach, reach), ylim=(-1.2, 1.2))
    return ax


def biplot(
    result: Any,
    *,
    variables: VariableFit | None = None,
    species: WeightedScores | None = None,
    max_pvalue: float | None = None,
    max_variables: int = 30,
    color: Any = None,
    marker: Any = None,
    size: Any = None,
    names: Any = False,
    outline: Outline | None = None,
    caption: bool = True,
    components: tuple[int, int] = (0, 1),
    ax: Axes | None = None,
) -> Axes:
    """Draw a map with its variables as arrows, all stretched by one factor, and its species as crosses.

    A PCA alone shows its own `axes`: a point's projection on an arrow is then in proportion to its centred value of
    that variable, as the plane restores it. An MCA shows its `categories` as crosses. The options not listed are those
    of `embedding`.

    Args:
        result: What `pca` or `mca` returned; or any map, with `variables` or `species`.
        variables: What `fit_variables` returned for this map. A number's arrow points up its slope in this plane, and
            its length goes with the root of its r2 there. A category's groups are drawn at their centroids.
        species: What `weighted_scores` returned for this map.
        max_pvalue: Leave out the `variables` whose p-value is above this.
        max_variables: At most this many of each are drawn: the longest arrows, the groups of the categories that
            fit best, the most abundant species, and the categories of an MCA that contribute most.
    """
    plane, most = read_plane(result, components), check_count("max_variables", max_variables)
    if max_pvalue is not None and variables is None:
        raise ValueError("max_pvalue chooses among fitted variables; pass variables= too")
    marks = read_marks(plane, color, marker, size, None, outline)
    arrows = centroids = places = None
    if species is not None:
        places = species_spots(species, plane, most)
    elif isinstance(result, MultipleCorrespondences):
        places = _category_spots(result, plane, most)
    origin = np.zeros(2)
    if variables is not None:
        arrows = longest(fitted_arrows(variables, plane, max_pvalue), most)
        centroids = fitted_centroids(variables, plane, max_pvalue, most, marks.colours.title)
        origin = plane.points.mean(axis=0)
    elif places is None:
        arrows = _own_variables(result, "axes", plane.components, most)

    labels = draw_map(result, plane, marks, names=names, outline=outline, caption=caption, ax=ax)
    if places is not None:
        draw_species(labels, places)
    if centroids is not None:
        draw_centroids(labels, centroids)
    if arrows is not None and arrows.names:
        stretch = 0.8 * (np.abs(plane.points - origin).max() or 1) / (np.abs(arrows.points).max() or 1)
        tips: Floats = stretch * arrows.points
        draw_arrows(labels, Spots(tips, arrows.names), RED if color is None and places is None else INK, origin)
        labels.ax.update_datalim(origin + 1.2 * tips)
    labels.ax.margins(0.08)
    return labels.ax
