"""What the plots share: their axes, their colours, and text that stays text."""

from collections.abc import Sequence
from typing import Any

from matplotlib.axes import Axes

# Okabe and Ito's palette for colour-blind readers, then two dark colours from Paul Tol's.
COLOURS = ("#0072B2", "#E69F00", "#009E73", "#CC79A7", "#56B4E9", "#D55E00", "#000000", "#F0E442", "#882255", "#332288")
# For crowds of more classes, where marks are too small to differ in shape.
MORE_COLOURS = (
    "#A6D854", "#8B5A2B", "#FF00AA", "#00E5D4", "#808000", "#9B59FF", "#FFB3A7",
    "#004D40", "#E6194B", "#607D8B", "#D7BDFF", "#00C800", "#0000FF", "#C8B273",
)  # fmt: skip
BLUE, RED, GREY, INK = COLOURS[0], COLOURS[5], "#B0B0B0", "#222222"
LITERAL: dict[str, Any] = {"parse_math": False, "usetex": False}  # or a dollar sign would start a formula
LONGEST_LABEL = 30


def axes_or_new(ax: Axes | None) -> Axes:
    if ax is None:
        from matplotlib import pyplot

        return pyplot.subplots(layout="constrained")[1]
    if not isinstance(ax, Axes):
        raise TypeError(f"ax must be one matplotlib Axes, not {type(ax).__name__}")
    return ax


def label_text(label: Any) -> str:
    text = " ".join(str(label).split())
    half = LONGEST_LABEL // 2
    return text if len(text) <= LONGEST_LABEL else f"{text[: half - 1]}…{text[-half:]}"


def add_legend(ax: Axes, handles: Sequence[Any], labels: Sequence[str], title: str = "", **options: Any) -> Any:
    # The texts are set afterwards because some versions of matplotlib drop labels that start with an underscore.
    legend = ax.legend(handles, ["."] * len(labels), title=title, fontsize="small", title_fontsize="small", **options)
    for text, label in zip(legend.get_texts(), labels, strict=True):
        text.set(text=label, **LITERAL)
    legend.get_title().set(**LITERAL)
    return legend
