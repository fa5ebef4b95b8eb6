"""Very small inputs, and large ones of other shapes than in the other races, each against its fastest peer."""

from functools import partial

import numpy as np
from genieclust import compare_partitions as genie
from scipy import spatial
from scipy.spatial.distance import pdist
from skimage.metrics import variation_of_information
from sklearn import metrics

import congruo as cg
from bench.race import Race
from bench.races import analysis, ensembles, mca
from tests.kinds import KINDS, PARTITIONS

SEED = 19


def sample(kind, n):
    data, _, groups = KINDS[kind](n, SEED)
    return data, groups


def ratings(n):
    return tuple(KINDS["five_point"](n, SEED).data.astype(int).T[:2].copy())


def two_tables(n):
    return tuple(np.array_split(KINDS["lognormal"](n, SEED).data, [6], axis=1))


def sites(n):
    return np.random.default_rng(SEED).normal(size=(n, 2)), KINDS["counts"](n, SEED).data


def numpy_rv_test(x, y):
    rng, x, y = np.random.default_rng(0), x - x.mean(axis=0), y - y.mean(axis=0)
    return [np.square(x.T @ y[rng.permutation(len(y))]).sum() for _ in range(999)]


def race(title, inputs, ours, peer_name, peer):
    return Race(f"untuned: {title}", inputs, {"congruo": ours, peer_name: peer}, {peer_name: 1})


def of_labels(n):
    labels = partial(PARTITIONS["giant_and_singletons" if n < 1000 else "background"], n, SEED)
    yield race(f"pair_f1, {n:,}", labels, cg.pair_f1, "genieclust's Rand", genie.rand_score)
    yield race(f"bcubed_f1, {n:,}", labels, cg.bcubed_f1, "genieclust's Rand", genie.rand_score)
    yield race(f"element_similarity, {n:,}", labels, cg.element_similarity, "genieclust's Rand", genie.rand_score)
    yield race(f"conditional_entropy, {n:,}", labels, cg.conditional_entropy, "scikit-image", variation_of_information)
    yield race(f"per_class, {n:,}", labels, cg.per_class, "scikit-learn", partial(metrics.jaccard_score, average=None))
    ours, peer = partial(cg.kappa, weighting="quadratic"), partial(metrics.cohen_kappa_score, weights="quadratic")
    yield race(f"weighted kappa, {n:,}", partial(ratings, n), ours, "scikit-learn", peer)


def of_rows(n):
    yield race(
        f"silhouette, {n:,}", partial(sample, "one_hot", n), cg.silhouette, "scikit-learn", metrics.silhouette_score
    )
    for kind, metric in (("counts", "braycurtis"), ("sparse_bits", "jaccard"), ("embeddings", "cosine")):
        ours, peer = partial(cg.dissimilarities, metric=metric), partial(pdist, metric=metric)
        yield race(f"{metric}, {n:,}", lambda kind=kind: sample(kind, n)[:1], ours, "SciPy", peer)
    tables = partial(two_tables, n)
    yield race(f"rv_test, {n:,}", tables, cg.rv_test, "NumPy", numpy_rv_test)
    yield race(
        f"procrustes alone, {n:,}", tables, partial(cg.procrustes, n_permutations=0), "SciPy", spatial.procrustes
    )
    yield race(
        f"weighted_scores, {n:,}",
        partial(sites, n),
        cg.weighted_scores,
        "NumPy",
        lambda points, counts: counts.T @ points / counts.sum(axis=0)[:, None],
    )


def consensus(n):
    def inputs():
        rng = np.random.default_rng(SEED)
        truth = rng.choice(4, n, p=[0.55, 0.3, 0.1, 0.05])
        return truth, [np.where(rng.random(n) < 0.2, rng.integers(4, size=n), truth) for _ in range(12)]

    return race(f"consensus, {n:,}", inputs, ensembles.ours, "R clue", ensembles.clue_consensus)


OTHER_SIZES = [
    *(analysis.mantel_race(n, method, 1) for n, method in ((24, "spearman"), (700, "pearson"))),
    *(analysis.one_factor_race(n, n_groups, 1) for n, n_groups in ((24, 2), (1300, 11))),
    *(analysis.variables_race(n, width, 1) for n, width in ((24, 3), (4000, 2))),
    *(mca.race(n, n_questions, 1) for n, n_questions in ((40, 4), (3000, 70))),
]
RACES = [
    *(each for n in (60, 3_000_000) for each in of_labels(n)),
    *(each for n in (40, 4500) for each in of_rows(n)),
    *map(consensus, (60, 30_000)),
    *(
        Race(f"untuned: {each.title}", each.inputs, dict(list(each.runners.items())[:2]), each.targets)
        for each in OTHER_SIZES
    ),
]
