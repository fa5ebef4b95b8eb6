"""Place the iris and glass data by PCA and by scaling, and draw the maps into figures/."""

from functools import partial
from pathlib import Path

import matplotlib.pyplot as plt
import pandas as pd

import congruo as cg
from congruo import plot

DATA = Path(__file__).parent / "data"
FIGURES = Path("figures")


def panels(titles, widths, height):
    figure, axes = plt.subplots(
        1, len(titles), figsize=(sum(widths), height), width_ratios=widths, layout="constrained"
    )
    for ax, title in zip(axes, titles, strict=True):
        ax.set_title(title)
    return figure, axes


def save(figure, name):
    figure.savefig(FIGURES / f"{name}.png", dpi=100)
    plt.close(figure)
    print(f"wrote {FIGURES / name}.png")


def study(name, class_column):
    X = pd.read_csv(DATA / f"{name}.csv")
    classes = X.pop(class_column)
    standardised = (X - X.mean()) / X.std(ddof=0)
    raw, scaled = cg.pca(X), cg.pca(X, scale=True)
    sammon_raw, sammon_scaled = cg.sammon(X), cg.sammon(standardised)

    print(f"\n{name}, standardised\n", scaled, sep="\n")
    print(
        "\nCorrelations with the first two components", scaled.to_frame("correlations").iloc[:, :2].round(2), sep="\n"
    )
    print(f"\nNormalized stress of the PCA plane: {cg.stress(standardised, scaled.scores[:, :2]).normalized:.6g}")
    print(cg.mds(standardised), sammon_scaled, "", sep="\n")

    by_class = partial(plot.embedding, color=classes)
    for kind, title, draw, results in [
        ("pca", "PCA", by_class, (raw, scaled)),
        ("scree", "scree plot", plot.scree, (raw, scaled)),
        ("circle", "correlation circle", plot.correlation_circle, (raw, scaled)),
        ("sammon", "Sammon map", by_class, (sammon_raw, sammon_scaled)),
    ]:
        figure, axes = panels([f"{name}: {title}, not scaled", f"{name}: {title}, scaled"], (5.5, 5.5), 4.5)
        for result, ax in zip(results, axes, strict=True):
            draw(result, ax=ax)
        save(figure, f"{name}_{kind}")

    figure, axes = panels(
        [f"Sammon map of {name}", "Its Shepard diagram", "PCA: correlation circle"], (3.6, 3, 5.4), 3.2
    )
    plot.embedding(sammon_scaled, color=classes, ax=axes[0])
    plot.shepard(standardised, sammon_scaled, ax=axes[1])
    plot.correlation_circle(scaled, ax=axes[2])
    save(figure, name)


if __name__ == "__main__":
    FIGURES.mkdir(exist_ok=True)
    study("iris", "Species")
    study("glass", "Type")
