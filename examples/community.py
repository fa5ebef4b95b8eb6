"""Take a simulated survey of meadows from counts to a tested, annotated map, drawn into figures/."""

from pathlib import Path

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd

import congruo as cg
from congruo import plot

GENERA = [
    "Festuca",
    "Thymus",
    "Achillea",
    "Poa",
    "Lolium",
    "Urtica",
    "Trifolium",
    "Holcus",
    "Ranunculus",
    "Juncus",
    "Carex",
    "Caltha",
]
USES = ["hay", "pasture", "manured"]


def simulate():
    """Counts of 12 plants at 36 sites on 4 farms. The plants follow moisture and fertility, and ignore slope."""
    rng, sites = np.random.default_rng(0), [f"s{k + 1}" for k in range(36)]
    use, moisture = np.arange(36) % 3, rng.uniform(-1, 1, 36)
    fertility = 0.55 * (use - 1) + rng.normal(0, 0.2, 36)
    best_moisture, best_fertility = np.linspace(-1.1, 1.1, 12), np.array([0, -9, 4, 9, 7, 12, -2, 3, 5, -3, -9, 4]) / 10
    misfit = (moisture[:, None] - best_moisture) ** 2 + (fertility[:, None] - best_fertility) ** 2
    counts = pd.DataFrame(rng.poisson(25 * np.exp(-1.2 * misfit)), sites, GENERA)
    known = {
        "farm": np.repeat(list("ABCD"), 9),
        "use": pd.Categorical.from_codes(use, USES),
        "moisture": 30 + 12 * moisture,
        "nitrogen": 4 + 2 * fertility + rng.normal(0, 0.5, 36),
        "slope": rng.uniform(0, 10, 36),
    }
    return counts, pd.DataFrame(known, sites)


if __name__ == "__main__":
    counts, sites = simulate()
    placed = cg.nonmetric_mds(counts, metric="braycurtis", rng=0)
    test = cg.permanova(counts, sites[["moisture", "use"]], metric="braycurtis", strata=sites["farm"], rng=0)
    fit = cg.fit_variables(placed, sites[["moisture", "nitrogen", "slope"]], strata=sites["farm"], rng=0)
    print(placed, test, fit, sep="\n\n")

    species = cg.weighted_scores(placed, counts, expand=True)
    ax = plot.biplot(placed, variables=fit, max_pvalue=0.05, species=species, color=sites["use"], outline="hull")
    ax.set_title(f"Use after moisture: R² = {test.r2[1]:.2f}, p = {test.pvalue[1]:.3f}")
    Path("figures").mkdir(exist_ok=True)
    ax.figure.savefig("figures/community.png", dpi=110)
    plt.close(ax.figure)
