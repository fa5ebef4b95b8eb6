"""All the pairs under each compiled metric, against SciPy's pdist, the gower package and scikit-learn."""

from functools import partial

import gower
import numpy as np
import pandas as pd
from scipy import sparse
from scipy.spatial.distance import pdist
from sklearn.metrics import pairwise_distances

import congruo
from bench.race import Race

NUMERIC = ["euclidean", "sqeuclidean", "cityblock", "chebyshev", "cosine", "correlation", "seuclidean"]


def normal(height, width, dtype=np.float64):
    return (np.random.default_rng(0).standard_normal((height, width), dtype),)


def counts(height, width):
    return (np.random.default_rng(0).poisson(1.0, (height, width)).astype(float),)


def presences(height, width):
    return (np.random.default_rng(0).random((height, width)) < 0.3,)


def scattered(height, width, share):
    return (sparse.random_array((height, width), density=share, format="csr", rng=0),)


def mixed(height):
    rng = np.random.default_rng(0)
    numbers = {f"number {k}": rng.normal(size=height) for k in range(8)}
    answers = {f"answer {k}": pd.Series(rng.choice(list("abcde"), height), dtype=object) for k in range(8)}
    return (pd.DataFrame(numbers | answers),)


def hellinger(X):
    return pdist(np.sqrt(X / X.sum(axis=1, keepdims=True)))


def chisquare(X):
    return pdist(X / X.sum(axis=1, keepdims=True) * np.sqrt(X.sum() / X.sum(axis=0)))


def mahalanobis(X):
    """Whitened first, which is far quicker than the metric of that name in pdist."""
    return pdist(X @ np.linalg.cholesky(np.linalg.inv(np.cov(X.T))))


def plain_euclidean(X):
    rows = X.tolist()
    pairs = ((a, b) for k, a in enumerate(rows) for b in rows[k + 1 :])
    return np.array([sum((x - y) ** 2 for x, y in zip(a, b, strict=True)) ** 0.5 for a, b in pairs])


def mean_pair(result, X):
    n = X.shape[0]
    return result.sum(dtype=np.float64) / result.ndim / (n * (n - 1) / 2)


def race(metric, shape, inputs, peers, target=None):
    runners = {"congruo": partial(congruo.dissimilarities, metric=metric), **peers}
    targets = {next(iter(peers)): target} if target else {}
    return Race(f"dissimilarities, {metric}, {shape}", inputs, runners, targets, mean_pair)


def against_pdist(metric, inputs, peer=None):
    return race(metric, "5,000 x 50", partial(inputs, 5000, 50), {"SciPy": peer or partial(pdist, metric=metric)}, 5)


def against_products(metric, shape, inputs):
    return race(metric, shape, inputs, {"scikit-learn": partial(pairwise_distances, metric=metric)}, 1)


RACES = [
    *(against_pdist(metric, normal) for metric in NUMERIC),
    *(against_pdist(metric, counts) for metric in ("braycurtis", "hamming")),
    *(against_pdist(metric, presences) for metric in ("jaccard", "dice")),
    against_pdist("mahalanobis", normal, mahalanobis),
    against_pdist("hellinger", counts, hellinger),
    against_pdist("chisquare", counts, chisquare),
    race("gower", "5,000 x 16 mixed", partial(mixed, 5000), {"gower": gower.gower_matrix}, 50),
    race("euclidean", "150 x 4", partial(normal, 150, 4), {"SciPy": pdist, "pure Python": plain_euclidean}),
    against_products("euclidean", "5,000 x 400", partial(normal, 5000, 400)),
    against_products("cosine", "5,000 x 400 in float32", partial(normal, 5000, 400, np.float32)),
    against_products("euclidean", "sparse 5,000 x 4,000 at 5%", partial(scattered, 5000, 4000, 0.05)),
    against_products("cosine", "sparse 5,000 x 100,000 at 0.1%", partial(scattered, 5000, 100_000, 0.001)),
]
