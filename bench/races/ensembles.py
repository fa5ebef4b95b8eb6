"""Segmentations, linked records, consensus and stability, beside scikit-image, scikit-learn and R's clue."""

import itertools
import tempfile
import time
from functools import partial
from pathlib import Path

import numpy as np
from scipy.spatial import KDTree
from skimage.metrics import variation_of_information
from sklearn.cluster import KMeans
from sklearn.metrics import pair_confusion_matrix

import congruo as cg
from bench.data import rscript
from bench.race import Race, Timed
from studies.ensembles import ENSEMBLES
from tests.kinds import PARTITIONS


def volumes(n_segments):
    """Two 256^3 segmentations into Voronoi cells, the second with its seeds moved and a tenth of them replaced."""
    rng = np.random.default_rng(0)
    seeds = rng.uniform(0, 64, (n_segments, 3))
    moved = np.where(
        rng.random((n_segments, 1)) < 0.1, rng.uniform(0, 64, seeds.shape), seeds + rng.normal(0, 0.3, seeds.shape)
    )
    grid = np.indices((64, 64, 64)).reshape(3, -1).T
    coarse = (KDTree(points).query(grid)[1].astype(np.uint32).reshape(64, 64, 64) for points in (seeds, moved))
    a, b = (labels.repeat(4, 0).repeat(4, 1).repeat(4, 2) for labels in coarse)
    return a, np.roll(b, (1, 2, 3), (0, 1, 2))


def splits_and_merges(a, b):
    table = cg.contingency(a, b)
    return (cg.conditional_entropy(table) + cg.conditional_entropy(table.T)) / np.log(2)


def record_scores(a, b):
    both = cg.compare(a, b)
    names = itertools.product(("pair", "bcubed"), ("precision", "recall", "f1"))
    precision, *_ = (getattr(both, f"{family}_{score}") for family, score in names)
    return precision


def scikit_learn_precision(a, b):
    (_, only_b), (_, both) = pair_confusion_matrix(a, b)
    return both / (both + only_b)


def clue_consensus(truth, partitions):
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "input")
        (np.array(partitions, np.int32) + 1).tofile(path)
        output = rscript(
            f"library(clue); set.seed(0); n <- {len(truth)}; m <- {len(partitions)}; "
            f"labels <- matrix(readBin('{path}', 'integer', n * m), n); "
            "all <- cl_ensemble(list = lapply(1:m, function(k) as.cl_hard_partition(labels[, k]))); "
            "began <- Sys.time(); found <- cl_consensus(all, method = 'HE'); "
            "cat(as.numeric(Sys.time() - began, units = 'secs'), cl_class_ids(found))"
        )
    seconds, *labels = output.split()
    return Timed(float(seconds), labels)


def stability_times(n, width):
    """The whole call, and its part inside k-means. One run gives both, since k-means varies between runs."""
    rng, inside = np.random.default_rng(0), []
    X = rng.normal(size=(n, width)) + 4 * rng.normal(size=(8, width))[rng.integers(8, size=n)]

    class TimedKMeans(KMeans):
        def fit_predict(self, X):
            start = time.perf_counter()
            labels = super().fit_predict(X)
            inside.append(time.perf_counter() - start)
            return labels

    TimedKMeans(8).fit(X)  # loads its libraries
    start = time.perf_counter()
    cg.stability(X, TimedKMeans(8), rng=0)
    return Timed(time.perf_counter() - start), Timed(sum(inside))


def value(result, *inputs):
    return float(result)


def closeness(labels, truth, partitions):
    return cg.adjusted_rand(truth, labels)


def ours(truth, partitions):
    return cg.consensus(partitions).labels


RECORDS = partial(PARTITIONS["tiny_classes"], 2_500_000)
RACES = [
    *(
        Race(
            f"splits and merges: 256^3 voxels, {n_segments:,} segments",
            partial(volumes, n_segments),
            {"congruo": splits_and_merges, "scikit-image": lambda a, b: variation_of_information(a, b).sum()},
            {"scikit-image": 20},
            value,
        )
        for n_segments in (100, 5000)
    ),
    Race(
        "pair and B-cubed scores: 2.5 million records, 10^6 classes",
        RECORDS,
        {"congruo": record_scores, "scikit-learn": scikit_learn_precision},
        {"scikit-learn": 50},
        value,
    ),
    Race(
        "confidence_interval: 2.5 million records, 10^6 classes",
        RECORDS,
        {"congruo": cg.confidence_interval, "the index alone": cg.adjusted_rand},
        {"the index alone": 1 / 10},
    ),
    *(
        Race(
            f"consensus: 50 partitions of 5,000, {name}",
            partial(ENSEMBLES[name], 5000, 0),
            {"congruo": ours, "R clue": clue_consensus},
            {"R clue": 20},
            closeness,
        )
        for name in ("10 classes, 30% noise", "classes joined and cut")
    ),
    Race(
        "consensus: 50 partitions of 10^6",
        partial(ENSEMBLES["10 classes, 30% noise"], 10**6, 0),
        {
            "congruo": ours,
            "a tenth of them": lambda truth, partitions: ours(truth, [each[: 10**5] for each in partitions]),
        },
        {"a tenth of them": 1 / 15},
    ),
    *(
        Race(
            f"stability: k-means of {n:,} x {width}",
            partial(stability_times, n, width),
            {"congruo": lambda whole, inside: whole, "the clusterer alone": lambda whole, inside: inside},
            {"the clusterer alone": 1 / 1.1},
        )
        for n, width in ((2000, 16), (20_000, 50))
    ),
]
