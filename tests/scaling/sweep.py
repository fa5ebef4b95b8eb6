"""Checks of the scaling methods that need no stored answer. The tests and studies/scaling.py run them on every kind.

Each takes a `Sample` and gives figures by name. `BOUNDS` has the range in which each is right.
"""

import numpy as np
from scipy.spatial import KDTree
from scipy.spatial.distance import pdist, squareform
from sklearn.cluster import KMeans
from sklearn.manifold import MDS
from sklearn.metrics import silhouette_score

import congruo as cg

BOUNDS = {
    "mds above smacof": (-1, 5e-4),
    "sammon above smacof": (-1, 5e-4),
    "mds above scikit-learn": (-1, 5e-4),
    "landmarks above exact": (-1, 0.02),
    "error of the estimate": (-0.03, 0.03),
    "sammon landmarks above exact": (-1, 0.02),
    "error of sammon's estimate": (-0.03, 0.03),
    "random trustworthiness": (0.45, 0.56),
    "random continuity": (0.45, 0.56),
    "one-spot trustworthiness": (0.45, 0.56),
    "one-spot continuity": (0.45, 0.56),
    "one-spot stress": (1 - 1e-9, 1 + 1e-9),
    "random stress": (0.15, np.inf),
    "random non-metric stress": (0.1, 1),
    "groups invented": (-1, 0.15),
    "groups erased": (-1, 0.15),  # at Sammon's own minimum the groups of wide data touch, which costs 0.11
    "narrowest group": (1 / 3, np.inf),
    "curvilinear trustworthiness lost": (-1, 0.01),
}


def excess(stress, reference):
    return (stress - reference) / max(reference, 1e-8)


def against_majorisation(sample):
    figures = {}
    for method in (cg.mds, cg.sammon):
        ours, plain = (method(sample.data, metric=sample.metric, solver=solver) for solver in ("auto", "smacof"))
        figures[f"{method.__name__} above smacof"] = excess(ours.stress.normalized, plain.stress.normalized)
    return figures


def against_scikit_learn(sample):
    matrix = squareform(sample.dissimilarities())
    theirs = MDS(metric="precomputed", init="classical_mds", n_init=1).fit_transform(matrix)
    reference = cg.stress(matrix, theirs, metric="precomputed").normalized
    return {"mds above scikit-learn": excess(cg.mds(sample.data, metric=sample.metric).stress.normalized, reference)}


def through_landmarks(sample, weighting="uniform"):
    options = {"metric": sample.metric, "weighting": weighting}
    found = cg.mds(sample.data, landmarks=1000, **options)
    measured, exact = cg.stress(sample.data, found, **options), cg.mds(sample.data, **options).stress
    above, error = excess(measured.normalized, exact.normalized), excess(found.stress.normalized, measured.normalized)
    if weighting == "uniform":
        return {"landmarks above exact": above, "error of the estimate": error}
    return {"sammon landmarks above exact": above, "error of sammon's estimate": error}


def worthless_maps(sample):
    deltas, options = sample.dissimilarities(), {"metric": sample.metric}
    random = np.random.default_rng(99).normal(size=(len(squareform(deltas)), 2))
    random *= deltas @ pdist(random) / np.square(pdist(random)).sum()  # the scale that suits it best
    figures = {"random non-metric stress": cg.stress(sample.data, random, ties="secondary", **options).normalized}
    for name, points in {"random": random, "one-spot": np.zeros_like(random)}.items():
        figures[f"{name} trustworthiness"] = cg.trustworthiness(sample.data, points, **options)
        figures[f"{name} continuity"] = cg.continuity(sample.data, points, **options)
        figures[f"{name} stress"] = cg.stress(sample.data, points, **options).normalized
    return figures


def maps_of(sample, landmarks):
    options = {"metric": sample.metric}
    return {
        "mds": cg.mds(sample.data, **options),
        "landmarks": cg.mds(sample.data, landmarks=landmarks, **options),
        "sammon": cg.sammon(sample.data, **options),
        "non-metric": cg.nonmetric_mds(sample.data, **options),
        "curvilinear": cg.curvilinear(sample.data, **options),
    }


def groups_on(sample, maps):
    """Against the exact metric map: the worst of the other maps on each count."""
    reference, *others = (placed.embedding for placed in maps.values())

    def clumping(points):
        """Without the outer fifth, where single outliers would count as groups."""
        radii = np.linalg.norm(points - np.median(points, axis=0), axis=1)
        inner = points[radii <= np.quantile(radii, 0.8)]
        return silhouette_score(inner, KMeans(6, n_init=2, random_state=0).fit_predict(inner))

    def apart(points):
        """The share of each object's five nearest on the map that are of its own group."""
        return np.mean(sample.groups[KDTree(points).query(points, 6)[1][:, 1:]] == sample.groups[:, None])

    def widths(points):
        return np.array([pdist(points[sample.groups == group]).mean() for group in np.unique(sample.groups)])

    trusts = [cg.trustworthiness(sample.data, maps[name], metric=sample.metric) for name in ("mds", "curvilinear")]
    figures = {"curvilinear trustworthiness lost": trusts[0] - trusts[1]}
    if sample.groups is None:
        return figures | {"groups invented": max(map(clumping, others)) - clumping(reference)}
    narrowest = min((widths(points) / widths(reference)).min() for points in others)
    return figures | {"groups erased": apart(reference) - min(map(apart, others)), "narrowest group": narrowest}


def out_of_bounds(figures):
    return {name: value for name, value in figures.items() if not BOUNDS[name][0] <= value <= BOUNDS[name][1]}
