"""The experiment of Youness and Saporta: how close are two k-means partitions of the same latent classes?

The paper gives no parameters for its latent class model. Those below are ours, chosen to give about its mean J.
"""

from pathlib import Path

import matplotlib.pyplot as plt
import numpy as np

import congruo as cg
from congruo import plot

CORNERS = np.array([[0, 0], [4.4, 0], [0, 2.92], [4.4, 2.92]])
MODEL = cg.LatentClassModel([0.25] * 4, np.hstack([CORNERS, CORNERS]), np.ones((4, 4)))
PAPER_TABLE = [[248, 0, 0, 2], [1, 198, 27, 9], [2, 6, 43, 202], [0, 58, 192, 12]]
FIGURE = Path("figures/paper_experiment.png")


def simulate(n_init):
    return cg.simulate_concordance(MODEL, 1000, ([0, 1], [2, 3]), n_init=n_init, init="random", rng=0)


def main():
    null, paper = simulate(n_init=1), cg.compare(cg.Contingency.from_counts(PAPER_TABLE))
    observed = {"j_index": paper.j_index, "max_kappa": paper.max_kappa}
    print("The paper gives no model, so this one is ours.", MODEL, null, sep="\n\n", end="\n\n")
    print(f"Mean J is {null.samples['j_index'].mean():.3f}; the paper reports 0.617.")
    for index, value in observed.items():
        pvalue = null.pvalue(index, value)
        verdict = "rejected" if pvalue <= 0.05 else "not rejected"
        print(f"The paper's example has {index} {value:.3f}: p = {pvalue:.2f}, so concordance is {verdict}.")
    single, ten = (np.mean(result.samples["j_index"] < 0.55) for result in (null, simulate(n_init=10)))
    print(f"Local optima of k-means put {single:.1%} of the replicates below J = 0.55; with ten starts, {ten:.1%}.")

    figure, axes = plt.subplots(1, 2, figsize=(11, 4), layout="constrained")
    for ax, (index, value) in zip(axes, observed.items(), strict=True):
        plot.null_distribution(null, index, observed=value, ax=ax)
    FIGURE.parent.mkdir(exist_ok=True)
    figure.savefig(FIGURE, dpi=120)
    print(f"Wrote {FIGURE}")


if __name__ == "__main__":
    main()
