"""Kinds of data, as seeded generators that the tests, the studies and the benchmarks share.

Narrow, well-behaved tables hide most faults, so every method is tried on every kind that it accepts.
`KINDS[name](n, seed)` gives a `Sample`, and `PARTITIONS[name](n, seed)` gives two related sets of labels.
"""

from functools import partial
from typing import Any, NamedTuple

import numpy as np
from scipy.sparse import coo_array
from scipy.sparse.csgraph import shortest_path
from scipy.spatial import KDTree
from scipy.spatial.distance import pdist, squareform


class Sample(NamedTuple):
    data: Any
    metric: str = "euclidean"
    groups: Any = None  # the planted class of each object, if there are any

    def dissimilarities(self):
        """Condensed, and computed by SciPy."""
        return self.data if self.metric == "precomputed" else pdist(self.data, self.metric)

    @property
    def complete(self):
        return not np.isnan(self.data).any()


def standardised(values):
    deviations = values.std(axis=0)
    return (values - values.mean(axis=0)) / np.where(deviations > 0, deviations, 1)


def noise(n, rng, width):
    return Sample(rng.normal(size=(n, width)))


def clusters(n, rng, width, n_groups=6, spread=2.0):
    groups = rng.integers(n_groups, size=n)
    centres = spread * rng.normal(size=(n_groups, width)) * min(1, (16 / width) ** 0.25)
    return Sample(centres[groups] + rng.normal(size=(n, width)), groups=groups)


def embeddings(n, rng):
    rows, _, groups = clusters(n, rng, 128, n_groups=10, spread=1.5)
    return Sample(rows / np.linalg.norm(rows, axis=1, keepdims=True), groups=groups)


def lognormal(n, rng):
    return Sample(rng.lognormal(size=(n, 12)))


def student(n, rng):
    return Sample(rng.normal(size=(n, 12)) / np.sqrt(rng.chisquare(3, size=(n, 1)) / 3))


def mostly_zero(n, rng):
    present = rng.random((n, 50)) < np.geomspace(0.02, 0.4, 50) * rng.gamma(2, 0.5, size=(n, 1))
    return Sample(standardised(present * rng.lognormal(size=(n, 50))))


def mistyped(n, rng):
    rows, _, groups = clusters(n, rng, 5, n_groups=3)
    rows[0, 0] += 100
    return Sample(rows, groups=groups)


def rare_far_class(n, rng):
    rows, _, groups = clusters(n, rng, 8, n_groups=3)
    rare = rng.choice(n, max(n // 200, 3), replace=False)
    rows[rare] += 15
    groups[rare] = 3
    return Sample(rows, groups=groups)


def separated(n, rng):
    groups = rng.integers(2, size=n)
    return Sample(rng.normal(size=(n, 5)) + 20 * groups[:, None] * np.eye(5)[0], groups=groups)


def swiss_roll(n, rng):
    angles = 1.5 * np.pi * (1 + 2 * rng.random(n))
    return Sample(np.c_[angles * np.cos(angles), 21 * rng.random(n), angles * np.sin(angles)])


def sparse_bits(n, rng):
    return Sample((rng.random((n, 300)) < 0.02).astype(float), "jaccard")


def one_hot(n, rng):
    groups = rng.integers(3, size=n)
    favourites = rng.integers(4, size=(3, 10))
    answers = np.where(rng.random((n, 10)) < 0.6, favourites[groups], rng.integers(4, size=(n, 10)))
    return Sample(np.eye(4)[answers].reshape(n, -1), groups=groups)


def five_point(n, rng):
    opinions = rng.normal(size=(n, 2)) @ rng.normal(size=(2, 8)) + rng.normal(size=(n, 8))
    return Sample(np.clip(np.rint(3 + 0.7 * opinions), 1, 5))


def counts(n, rng):
    """Species that each prefer a place along two gradients. Every site has one at least."""
    sites, optima = rng.random((n, 2)), rng.random((40, 2))
    abundances = rng.poisson(rng.lognormal(1.5, 1, 40) * np.exp(-np.square(sites[:, None] - optima).sum(axis=2) / 0.06))
    abundances[np.arange(n), KDTree(optima).query(sites)[1]] += 1
    return Sample(abundances.astype(float))


def duplicates(n, rng):
    distinct = rng.normal(size=(max(n // 20, 8), 6))
    return Sample(distinct[rng.zipf(1.3, size=n) % len(distinct)])


def bray_curtis(n, rng):
    """One site is nearly empty, and shares no species with the others."""
    abundances = np.c_[counts(n, rng).data, np.zeros(n)]
    abundances[0] = np.eye(abundances.shape[1])[-1]
    return Sample(abundances, "braycurtis")


def cosine(n, rng):
    return clusters(n, rng, 30)._replace(metric="cosine")


def graph_paths(n, rng):
    """A random tree with a few more edges."""
    tails = np.r_[np.arange(1, n), rng.integers(n, size=n // 10)]
    heads = np.r_[rng.integers(np.arange(1, n)), rng.integers(n, size=n // 10)]
    graph = coo_array((np.ones(len(tails)), (tails, heads)), shape=(n, n)).tocsr()
    return Sample(squareform(shortest_path(graph, directed=False, unweighted=True)), "precomputed")


def few_known_pairs(n, rng):
    """Planar points, each with a dozen known distances on average: 2% of the pairs of 600 points."""
    distances = pdist(rng.random((n, 2)))
    known = squareform(rng.random(len(distances)) < 12 / n)
    known[np.arange(n - 1), np.arange(1, n)] = True  # keeps them connected
    return Sample(np.where(squareform(known, checks=False), distances, np.nan), "precomputed")


def nearest_neighbours_known(n, rng):
    """A planar C, of which each point knows its distance to the 20 nearest."""
    angles, radii = rng.uniform(0.15 * np.pi, 1.85 * np.pi, n), rng.uniform(0.6, 1, n)
    points = radii[:, None] * np.c_[np.cos(angles), np.sin(angles)]
    known = np.zeros((n, n), bool)
    known[np.arange(n)[:, None], KDTree(points).query(points, 21)[1]] = True
    return Sample(np.where(squareform(known | known.T, checks=False), pdist(points), np.nan), "precomputed")


def _seeded(generate, n, seed=0):
    return generate(n, np.random.default_rng(seed))


_BY_WIDTH = {f"{kind.__name__}_{p}": partial(kind, width=p) for kind in (noise, clusters) for p in (3, 16, 50, 400)}
_OTHERS = [
    *(embeddings, lognormal, student, mostly_zero, mistyped, rare_far_class, separated, swiss_roll),
    *(sparse_bits, one_hot, five_point, counts, duplicates),
    *(bray_curtis, cosine, graph_paths, few_known_pairs, nearest_neighbours_known),
]
KINDS = {name: partial(_seeded, kind) for name, kind in (_BY_WIDTH | {kind.__name__: kind for kind in _OTHERS}).items()}
WITH_GAPS = ("few_known_pairs", "nearest_neighbours_known")
COMPLETE = tuple(name for name in KINDS if name not in WITH_GAPS)


def _with_errors(truth, rng, share=0.2):
    return truth, np.where(rng.random(len(truth)) < share, rng.permutation(truth), truth)


def rare_class(n, rng):
    return _with_errors(rng.choice(3, n, p=[0.49, 0.49, 0.02]), rng)


def giant_and_singletons(n, rng):
    return _with_errors(np.where(rng.random(n) < 0.7, 0, np.arange(1, n + 1)), rng)


def background(n, rng):
    return _with_errors(np.where(rng.random(n) < 0.6, 0, rng.integers(1, 12, size=n)), rng)


def tiny_classes(n, rng):
    return _with_errors(rng.integers(2 * n // 5, size=n), rng)


PARTITIONS = {
    kind.__name__: partial(_seeded, kind) for kind in (rare_class, giant_and_singletons, background, tiny_classes)
}
