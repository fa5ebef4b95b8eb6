"""Pictures that help to read principal components."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.patches import Circle
from matplotlib.ticker import MaxNLocator, PercentFormatter

from congruo import PrincipalComponents
from congruo._checks import check_count
from congruo._frames import read_features
from congruo._types import Floats
from congruo.plot.labels import Labels
from congruo.plot.maps import axis_titles, draw_points, read_components, read_plane, take_plane
from congruo.plot.style import BLUE, GREY, INK, RED, add_legend, axes_or_new, label_text

MOST_BARS = 40


def _check_result(result: Any) -> None:
    if not isinstance(result, PrincipalComponents):
        raise TypeError(f"result must be what pca returns, not {type(result).__name__}")


def _longest(table: Floats, result: PrincipalComponents, chosen: list[int], most: int) -> tuple[Floats, list[Any]]:
    """The tips and names of the longest arrows, longest first."""
    tips = take_plane(read_features(table, "the variables")[0], chosen)
    names = result.column_names or [f"x{k}" for k in range(len(tips))]
    if len(names) != len(tips):
        raise ValueError(f"result names {len(names):,} variables, but describes {len(tips):,}")
    order = np.argsort(-np.hypot(*tips.T), kind="stable")[: check_count("max_variables", most)]
    return tips[order], [names[k] for k in order]


def _draw_arrows(labels: Labels, tips: Floats, names: list[Any], colour: str) -> None:
    ax, origins = labels.ax, np.zeros(len(tips))
    for line in (ax.axhline, ax.axvline):
        line(0, color=GREY, linewidth=0.6, zorder=0)
    shape: dict[str, Any] = {"units": "inches", "width": 0.013, "headwidth": 5, "headlength": 7, "headaxislength": 6}
    ax.quiver(origins, origins, *tips.T, angles="xy", scale_units="xy", scale=1, color=colour, zorder=2, **shape)
    labels.avoid(np.linspace(0 * tips, tips, 25, axis=1).reshape(-1, 2))
    labels.add(tips, names, colour, outward=True)


def scree(result: Any, *, ax: Axes | None = None) -> Axes:
    """Draw the share of the variance on each axis, and its running total.

    Args:
        result: What `pca` or `classical_mds` returned. It shows the components that were kept.
        ax: Where to draw; by default a new figure.
    """
    if not hasattr(result, "explained_ratio"):
        raise TypeError(f"result must be what pca or classical_mds returns, not {type(result).__name__}")
    shares = read_features(np.reshape(result.explained_ratio, (-1, 1)), "explained_ratio")[0][:, 0]
    numbers, few = np.arange(1, len(shares) + 1), len(shares) <= MOST_BARS
    ax = axes_or_new(ax)
    edges = np.append(0, numbers) + 0.5
    each = ax.bar(numbers, shares, color=BLUE) if few else ax.stairs(shares, edges, fill=True, color=BLUE)
    (total,) = ax.plot(numbers, shares.cumsum(), color=RED, marker="o" if few else "", markersize=4)
    ax.set(xlabel="component", ylabel="share of the variance", xlim=(0.4, len(shares) + 0.6))
    ax.set_ylim(min(shares.min(), 0), 1.05 * max(shares.cumsum().max(), 1))
    ax.xaxis.set_major_locator(MaxNLocator(integer=True, min_n_ticks=1, steps=[1, 2, 5, 10]))
    ax.yaxis.set_major_formatter(PercentFormatter(1, decimals=0))
    add_legend(ax, [total, each], ["cumulative", "each"], loc="best", frameon=False)
    return ax


def correlation_circle(
    result: PrincipalComponents,
    *,
    components: tuple[int, int] = (0, 1),
    max_variables: int = 30,
    ax: Axes | None = None,
) -> Axes:
    """Draw each variable at its correlations with two components. The plane shows it well if it nears the circle.

    Args:
        result: What `pca` returned.
        components: The two components, counted from 0.
        max_variables: Only this many variables are drawn, the best shown.
        ax: Where to draw; by default a new figure.
    """
    _check_result(result)
    count = len(result.eigenvalues)
    chosen = read_components(components, count)
    tips, names = _longest(result.correlations, result, chosen, max_variables)
    ax = axes_or_new(ax)
    ax.add_patch(Circle((0, 0), 1, fill=False, color=GREY))
    _draw_arrows(Labels(ax), tips, names, BLUE)
    across, up = axis_titles(result, chosen, count)
    ticks = [-1, -0.5, 0, 0.5, 1]
    reach = min(1.15 + 0.06 * max(len(label_text(name)) for name in names), 2)  # room for names outside the circle
    ax.set(xlabel=across, ylabel=up, xticks=ticks, yticks=ticks, xlim=(-reach, reach), ylim=(-1.2, 1.2), aspect="equal")
    return ax


def biplot(
    result: PrincipalComponents,
    *,
    color: Any = None,
    names: Any = False,
    components: tuple[int, int] = (0, 1),
    max_variables: int = 30,
    ax: Axes | None = None,
) -> Axes:
    """Draw the rows as points and the variables as arrows along their `axes`, all stretched by one factor.

    A point's projection on an arrow is in proportion to its centred value of that variable, as the plane restores
    it. The options are those of `embedding` and `correlation_circle`.
    """
    _check_result(result)
    plane = read_plane(result, components)
    tips, variables = _longest(result.axes, result, plane.components, max_variables)
    tips *= 0.8 * (np.abs(plane.points).max() or 1) / (np.abs(tips).max() or 1)
    labels = draw_points(result, plane, color, names, False, ax)
    _draw_arrows(labels, tips, variables, RED if color is None else INK)
    labels.ax.update_datalim(1.2 * tips)
    labels.ax.autoscale_view()
    return labels.ax
