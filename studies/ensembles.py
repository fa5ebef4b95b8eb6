"""Whether `consensus` recovers planted classes, and whether `stability` tells real classes from cuts through noise.

Run `python -m studies.ensembles [consensus] [stability]`. The tables of docs/resolution.md come from it.
"""

import sys
from collections.abc import Callable

import numpy as np
from sklearn.cluster import AgglomerativeClustering, KMeans
from sklearn.mixture import GaussianMixture

import congruo as cg

Planted = tuple[np.ndarray, list[np.ndarray]]


def noisy(truth: np.ndarray, share: float, rng: np.random.Generator) -> np.ndarray:
    """A copy under other names, in which a share of the individuals go to any class."""
    k = truth.max() + 1
    return rng.permutation(k)[np.where(rng.random(len(truth)) < share, rng.integers(k, size=len(truth)), truth)]


def regrouped(truth: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """A copy in which up to three classes join others, and up to three are cut in two at random."""
    k = truth.max() + 1
    groups = np.arange(k)
    groups[rng.integers(k, size=rng.integers(4))] = rng.integers(k)
    cut = np.isin(truth, rng.integers(k, size=rng.integers(4))) & (rng.random(len(truth)) < 0.5)
    return np.unique(groups[truth] + k * cut, return_inverse=True)[1]


def planted(
    shares: list[float], copy: Callable[[np.ndarray, np.random.Generator], np.ndarray], count: int = 50
) -> Callable[[int, int], Planted]:
    def draw(n: int, seed: int) -> Planted:
        rng = np.random.default_rng(seed)
        truth = rng.choice(len(shares), n, p=np.divide(shares, sum(shares)))
        return truth, [copy(truth, rng) for _ in range(count)]

    return draw


ENSEMBLES = {
    "10 classes, 30% noise": planted([1] * 10, lambda truth, rng: noisy(truth, 0.3, rng)),
    "10 classes, 70% noise": planted([1] * 10, lambda truth, rng: noisy(truth, 0.7, rng)),
    "40 classes, 30% noise": planted([1] * 40, lambda truth, rng: noisy(truth, 0.3, rng)),
    "a 2% class, 30% noise": planted([49, 49, 2], lambda truth, rng: noisy(truth, 0.3, rng)),
    "sizes halving from 50% to 1.6%": planted([32, 16, 8, 4, 2, 1], lambda truth, rng: noisy(truth, 0.3, rng)),
    "classes joined and cut": planted([1] * 10, lambda truth, rng: noisy(regrouped(truth, rng), 0.2, rng)),
    "half the partitions random": planted([1] * 10, lambda truth, rng: noisy(truth, rng.choice([0.2, 1]), rng)),
    "half the labels missing": planted(
        [1] * 10, lambda truth, rng: np.where(rng.random(len(truth)) < 0.5, -1, noisy(truth, 0.3, rng))
    ),
    "5 partitions, 30% noise": planted([1] * 10, lambda truth, rng: noisy(truth, 0.3, rng), count=5),
}


def study_consensus() -> None:
    print(
        "Lowest ARI with the truth in 10 ensembles of 5,000: a partition's mean, n_classes given, chosen; the choices"
    )
    for name, draw in ENSEMBLES.items():
        scores, choices = [], set()
        for truth, partitions in (draw(5000, seed) for seed in range(10)):
            given, chosen = (cg.consensus(partitions, k, ignore=-1, workers=1) for k in (truth.max() + 1, None))
            single = np.mean([cg.adjusted_rand(truth, partition, ignore=-1) for partition in partitions])
            scores.append([single, cg.adjusted_rand(truth, given.labels), cg.adjusted_rand(truth, chosen.labels)])
            choices.add(chosen.n_classes)
        figures = " | ".join(f"{score:.3f}" for score in np.min(scores, axis=0))
        print(f"| {name} | {figures} | {', '.join(map(str, sorted(choices)))} |", flush=True)


def groups_beside_noise(seed: int) -> tuple[np.ndarray, np.ndarray]:
    """Two tight groups of 100, and a cloud of 300 without structure, which is class 2."""
    truth = np.repeat([0, 1, 2], [100, 100, 300])
    scatter = np.random.default_rng(seed).normal(size=(500, 8)) * np.array([0.5, 0.5, 1])[truth, None]
    return truth, 10 * np.eye(8)[truth] + scatter


def real_and_cut(clusterer: object, seed: int, n_resamples: int = 50) -> tuple[np.ndarray, np.ndarray]:
    """The stabilities of the two real groups, and of the classes into which the cloud is cut."""
    truth, X = groups_beside_noise(seed)
    result = cg.stability(X, clusterer, n_resamples=n_resamples, rng=seed)
    is_cut = cg.per_class(result.labels, truth).majority == 2
    return result.jaccard[~is_cut], result.jaccard[is_cut]


def study_stability() -> None:
    print("Over 10 data sets in 5 classes: the lowest real group; the median and highest class cut out of noise")
    for clusterer in (KMeans(5), KMeans(5, n_init=10), AgglomerativeClustering(5), GaussianMixture(5)):
        real, cut = map(np.concatenate, zip(*(real_and_cut(clusterer, seed) for seed in range(10)), strict=True))
        print(f"| {clusterer} | {real.min():.2f} | {np.median(cut):.2f} | {cut.max():.2f} |", flush=True)


if __name__ == "__main__":
    studies = {"consensus": study_consensus, "stability": study_stability}
    for name in sys.argv[1:] or studies:
        studies[name]()
