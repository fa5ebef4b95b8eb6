"""How often `independence_test` rejects true nulls, and how often `confidence_interval` covers the truth.

Run `python studies/inference.py [level] [coverage] [limits] [rare]`. The tables of docs/partitions.md come from it.
"""

import itertools
import sys
import warnings

import numpy as np

import congruo as cg
from congruo.partitions.indices.registry import INDICES

table = cg.Contingency.from_counts


def class_shares(n_classes: int, smallest: float) -> np.ndarray:
    """Shares that rise evenly from the smallest."""
    return np.linspace(smallest, 2 / n_classes - smallest, n_classes)


def population(shares: np.ndarray, kappa: float, errors: str = "random") -> np.ndarray:
    """Cell probabilities with this kappa. The second rater errs to any class at random, or to the next one."""
    agreeing, independent = np.diag(shares), np.outer(shares, shares)
    if errors == "random":
        return kappa * agreeing + (1 - kappa) * independent
    chance, chance_if_shifted = shares @ shares, shares @ np.roll(shares, 1)
    shifted = (1 - kappa) * (1 - chance) / (1 + (1 - kappa) * (chance_if_shifted - chance))
    return (1 - shifted) * agreeing + shifted * np.roll(agreeing, 1, axis=1)


def samples(cells: np.ndarray, n: int, trials: int, rng: np.random.Generator) -> list[cg.Contingency]:
    return [table(counts.reshape(cells.shape)) for counts in rng.multinomial(n, cells.ravel(), trials)]


def rejection_rate(shares: np.ndarray, n: int, index: str, trials: int, n_resamples: int = 199) -> float:
    rng = np.random.default_rng(0)
    tables = samples(np.outer(shares, shares), n, trials, rng)
    tests = (cg.independence_test(each, index=index, n_resamples=n_resamples, rng=rng, workers=1) for each in tables)
    return sum(test.pvalue <= 0.05 for test in tests) / trials


def coverage_and_width(cells: np.ndarray, n: int, index: str, trials: int) -> tuple[float, float]:
    truth = getattr(cg, index)(table(np.rint(cells * 1e14)))
    tables = samples(cells, n, trials, np.random.default_rng(0))
    low, high = np.array([tuple(cg.confidence_interval(each, index=index)) for each in tables]).T
    return np.mean((low - 1e-9 <= truth) & (truth <= high + 1e-9)), np.mean(high - low)


def coverage(cells: np.ndarray, n: int, index: str, trials: int) -> float:
    return coverage_and_width(cells, n, index, trials)[0]


def print_row(title: object, rates: list[float]) -> None:
    print(f"| {title} | " + " | ".join(f"{100 * rate:.1f}" for rate in rates) + " |", flush=True)


def study_level() -> None:
    designs = [(2, 0.5, 20), (4, 0.25, 100), (4, 0.05, 500), (10, 0.02, 500), (5, 0.02, 10**9)]
    print("Percent rejected in 2,000 trials; columns are (classes, smallest share, n):", designs)
    for index in (
        "adjusted_rand",
        "j_index",
        "kappa",
        "max_kappa",
        "normalized_mutual_info",
        "variation_of_information",
    ):
        print_row(index, [rejection_rate(class_shares(k, smallest), n, index, 2000) for k, smallest, n in designs])


def study_coverage() -> None:
    print("Lowest and highest percent covered at n = 500, over 16 populations of 2,000 trials, for J, kappa and ARI")
    for k in (4, 6, 10, 20):
        designs = itertools.product((1 / k, 0.02), (0.2, 0.4, 0.6, 0.8), ("random", "next"))
        populations = [population(class_shares(k, smallest), kappa, errors) for smallest, kappa, errors in designs]
        rates = [
            [coverage(cells, 500, index, 2000) for cells in populations]
            for index in ("j_index", "kappa", "adjusted_rand")
        ]
        print_row(k, [extreme(row) for row in rates for extreme in (min, max)])


def study_limits() -> None:
    indices = ("j_index", "kappa", "adjusted_rand", "max_kappa", "normalized_mutual_info")
    print("Percent covered in 1,000 trials, and the mean width:", indices)
    for k, smallest, kappa, n in [
        (4, 0.25, 0.5, 500),
        (20, 0.05, 0.5, 500),
        (4, 0.25, 0.5, 30),
        (4, 0.004, 0.5, 500),
        (50, 0.02, 0.5, 200),
        (50, 0.02, 0.0, 200),
        (4, 0.25, 0.0, 500),
        (4, 0.25, 0.05, 500),
        (4, 0.25, 0.98, 500),
        (4, 0.25, 0.995, 500),
    ]:
        cells = population(class_shares(k, smallest), kappa)
        results = (coverage_and_width(cells, n, index, 1000) for index in indices)
        figures = " | ".join(f"{100 * rate:.1f} ({width:.2f})" for rate, width in results)
        print(f"| {k} | {smallest * n:g} | {kappa} | {n} | {figures} |", flush=True)


def study_rare() -> None:
    designs = [
        (shares, kappa, errors)
        for shares in ([0.49, 0.49, 0.02], [0.98, 0.02], [0.32, 0.32, 0.32, 0.02, 0.02])
        for kappa, errors in ((0.5, "random"), (0.8, "random"), (0.95, "random"), (0.8, "next"))
    ]
    populations = [population(np.array(shares), kappa, errors) for shares, kappa, errors in designs]
    print("Percent covered at n = 200 in 400 trials; columns are (shares, kappa, errors):", designs)
    warnings.filterwarnings("ignore", "kappa is undefined")  # in a sample without the rare class; it counts as a miss
    for index in INDICES:
        print_row(index, [coverage(cells, 200, index, 400) for cells in populations])


if __name__ == "__main__":
    studies = {"level": study_level, "coverage": study_coverage, "limits": study_limits, "rare": study_rare}
    for name in sys.argv[1:] or studies:
        studies[name]()
