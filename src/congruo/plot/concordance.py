"""The simulated distribution of the test of concordance."""

import math
import textwrap
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator

from congruo import Comparison, ConcordanceTest, NullDistribution
from congruo._checks import check_number
from congruo.concordance.simulation import LEVEL
from congruo.partitions.indices.registry import definition_of
from congruo.partitions.labels.reading import table_of
from congruo.plot.style import COLOURS, INK, RED, add_legend, axes_or_new

TITLE_WIDTH = 70  # characters


def null_distribution(
    result: NullDistribution | ConcordanceTest,
    index: Any = None,
    *,
    observed: float | None = None,
    alpha: float = LEVEL,
    ax: Axes | None = None,
) -> Axes:
    """Draw the simulated values of an index, with its critical value and the observed one.

    A test's verdict is the title, unless another index, value or level is asked for. A test without a p-value has no
    critical value either.

    Args:
        result: What `simulate_concordance` or `concordance_test` returned.
        index: The index or its name; by default the test's own, or `j_index`.
        observed: The value to mark; by default, for a test, that of its two partitions.
        alpha: The level of the critical value. The side that rejects concordance is shaded.
        ax: Where to draw; by default a new figure.
    """
    test, null = (result, result.null) if isinstance(result, ConcordanceTest) else (None, result)
    if not isinstance(null, NullDistribution):
        raise TypeError(f"result must be a NullDistribution or a ConcordanceTest, not {type(null).__name__}")
    name = definition_of(index if index is not None else test.index if test else "j_index").name
    is_the_test = test is not None and (name, observed, alpha) == (test.index, None, LEVEL)
    has_pvalue = test is None or not math.isnan(test.pvalue)
    if observed is None and test:
        observed = test.statistic if name == test.index else getattr(Comparison(table_of(*test.partitions)), name)
    values, sign = null._closeness(name)
    critical = null.critical_value(name, alpha)
    observed = None if observed is None else check_number("observed", observed)

    ax = axes_or_new(ax)
    low, high = values.min(), values.max()
    # An odd number of bins centres a lone bar on its value.
    margin, bins = (0, int(np.clip(len(values) ** 0.5, 5, 40))) if high - low > 1e-9 else (0.005, 5)
    ax.hist(values, bins, range=(low - margin, high + margin), color=COLOURS[4])
    lines = {}
    if has_pvalue:
        lines[f"{100 * alpha:g}% critical value, {critical:.3f}"] = ax.axvline(critical, color=RED, linestyle="--")
    if observed is not None:
        pvalue = f"p = {null.pvalue(name, observed):.3g}" if has_pvalue else "no p-value"
        lines[f"observed, {observed:.3f} ({pvalue})"] = ax.axvline(observed, color=INK)
    if test and is_the_test:
        ax.set_title(f"{test.verdict.capitalize()}\n{textwrap.fill(test.reason, TITLE_WIDTH)}", fontsize="medium")
    limits = ax.get_xlim()
    if has_pvalue:
        ax.axvspan(critical, limits[0] if sign > 0 else limits[1], color=RED, alpha=0.08, linewidth=0)
    ax.set(xlim=limits, ylim=(0, 1.2 * ax.get_ylim()[1]), xlabel=name, ylabel="replicates")
    ax.yaxis.set_major_locator(MaxNLocator("auto", integer=True, steps=[1, 2, 5, 10]))
    add_legend(ax, list(lines.values()), list(lines), loc="upper center", framealpha=1)
    return ax
