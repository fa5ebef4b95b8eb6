"""The measures that read every object's whole row of dissimilarities: silhouettes and the neighbour measures."""

from functools import partial

import numpy as np
from sklearn import manifold
from sklearn.metrics import silhouette_score

import congruo
from bench.race import Race
from tests.kinds import clusters
from tests.oracles.silhouette import mean_silhouette


def labelled(n, width):
    rows, _, groups = clusters(n, np.random.default_rng(0), width, n_groups=12)
    return rows, groups


def silhouette_race(n, width, target):
    runners = {"congruo": lambda X, labels: congruo.silhouette(X, labels).mean, "scikit-learn": silhouette_score}
    if n <= 300:
        runners["pure Python"] = lambda X, labels: mean_silhouette(X.tolist(), labels.tolist())
    title = f"silhouette, {n:,} x {width}"
    return Race(title, partial(labelled, n, width), runners, {"scikit-learn": target}, lambda value, *_: value)


def ten_partitions():
    """Unrelated ones, of 5 to 41 classes."""
    rng = np.random.default_rng(1)
    return labelled(20_000, 16)[0], [rng.integers(n_classes, size=20_000) for n_classes in range(5, 45, 4)]


def mapped(n, width):
    rows = labelled(n, width)[0]
    return rows, congruo.pca(rows, 2).scores


RACES = [
    silhouette_race(200, 4, 1),
    silhouette_race(20_000, 16, 10),
    silhouette_race(10_000, 384, 2),
    Race(
        "silhouette, ten partitions of 20,000 x 16",
        ten_partitions,
        {"congruo": congruo.silhouette, "one partition": lambda X, partitions: congruo.silhouette(X, partitions[4])},
        {"one partition": 1 / 3},
    ),
    Race(
        "trustworthiness, 6,000 x 400",
        partial(mapped, 6000, 400),
        {
            "congruo": congruo.trustworthiness,
            "scikit-learn": manifold.trustworthiness,
            "matrix product": lambda X, _: X @ X.copy().T,
        },
        {"scikit-learn": 4, "matrix product": 1},
    ),
]
