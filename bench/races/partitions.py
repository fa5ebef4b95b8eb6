"""Partition comparison beside scikit-learn, genieclust, SciPy, statsmodels and plain Python."""

import itertools
import time
from functools import partial

import numpy as np
import pandas as pd
import polars as pl
from genieclust import compare_partitions as genie
from scipy import optimize, stats
from sklearn import metrics
from statsmodels.stats.inter_rater import cohens_kappa

import congruo as cg
from bench.race import Race, Timed
from congruo._threads import Team, blocks
from tests.oracles import partitions as oracle

GENIECLUST = {
    "adjusted_rand": genie.adjusted_rand_score,
    "rand": genie.rand_score,
    "fowlkes_mallows": genie.fm_score,
    "mutual_info": genie.mi_score,
    "normalized_mutual_info": genie.normalized_mi_score,
    "adjusted_mutual_info": genie.adjusted_mi_score,
    "normalized_clustering_accuracy": genie.normalized_clustering_accuracy,
    "pair_sets_index": genie.pair_sets_index,
}
BY_PERMUTATIONS = ("normalized_clustering_accuracy", "pair_sets_index")  # their oracles try all 10! pairings
FOUR_INDICES = {
    "adjusted_rand": metrics.adjusted_rand_score,
    "normalized_mutual_info": metrics.normalized_mutual_info_score,
    "fowlkes_mallows": metrics.fowlkes_mallows_score,
    "v_measure": metrics.v_measure_score,
}


def labels(n, n_classes, copied=0.7):
    """Two int64 partitions, of which the second copies a share of the first under other names."""
    rng = np.random.default_rng(0)
    a, noise = rng.integers(n_classes, size=(2, n))
    return a, np.where(rng.random(n) < copied, rng.permutation(n_classes)[a], noise)


def raters(n, n_classes):
    rng = np.random.default_rng(0)
    a, noise = rng.integers(n_classes, size=(2, n))
    return a, np.where(rng.random(n) < 0.7, a, noise)


def strings(dtype):
    names = np.array([f"cell type {k}" for k in range(30)], dtype)
    return tuple(names[side] for side in labels(10**6, 30))


def text_columns(convert):
    return tuple(map(convert, strings(str)))


def factorized_ari(a, b):
    columns = (side.to_pandas() if isinstance(side, pl.Series) else pd.Series(side) for side in (a, b))
    return genie.adjusted_rand_score(*(column.factorize()[0] for column in columns))


def weighted_labels():
    return (*labels(4 * 10**6, 10), np.random.default_rng(1).random(4 * 10**6))


def matched_labels():
    a, b = labels(10**6, 30)
    return cg.match_classes(a, b), b


def categoricals(convert):
    codes = labels(10**7, 10)
    return (*(convert(pd.Series(pd.Categorical.from_codes(side, list("abcdefghij")))) for side in codes), *codes)


def large_table(copied):
    return (cg.contingency(*labels(10**6, 1000, copied)).to_dense(),)


def numeric_tables(n, width):
    x, noise = np.random.default_rng(0).normal(size=(2, n, width))
    return x, x + noise


def pure_python(formula):
    return lambda a, b: formula(oracle.table(a.tolist(), b.tolist()))


def pairwise_in_pure_python(partitions):
    """Timed on a fiftieth of the pairs."""
    start = time.perf_counter()
    pairs = list(itertools.combinations([partition.tolist() for partition in partitions], 2))
    converted = time.perf_counter()
    total = sum(oracle.adjusted_rand(oracle.table(a, b)) for a, b in pairs[::50])
    return Timed(converted - start + 50 * (time.perf_counter() - converted), 50 * total)


def value(result, *inputs):
    return float(result)


def read_both(a, b):
    """On as many threads as congruo counts on."""
    with Team() as team:
        return team.map(lambda block: (a[block].max(), b[block].max()), blocks(len(a), len(a) / team.size))


def scipy_dinkelbach(counts):
    shares = counts / counts.sum()
    chance, best = np.outer(shares.sum(axis=1), shares.sum(axis=0)), 0.0
    while True:
        pairs = optimize.linear_sum_assignment(shares - (1 - best) * chance, maximize=True)
        kappa = (shares[pairs].sum() - chance[pairs].sum()) / (1 - chance[pairs].sum())
        if kappa <= best:
            return best
        best = kappa


def compare_four(a, b):
    both = cg.compare(a, b)
    return sum(getattr(both, name) for name in FOUR_INDICES)


def scipy_matching(a, b):
    counts = genie.confusion_matrix(a, b)
    return counts[optimize.linear_sum_assignment(counts, maximize=True)].sum() / len(a)


def scipy_independence(a, b):
    method = stats.MonteCarloMethod(n_resamples=9999, rng=np.random.default_rng(0))
    return stats.chi2_contingency(genie.confusion_matrix(a, b), correction=False, method=method).pvalue


def scipy_bootstrap(a, b):
    options = {"paired": True, "vectorized": False, "n_resamples": 999, "method": "percentile", "rng": 0}
    return stats.bootstrap((a, b), genie.adjusted_rand_score, **options).confidence_interval.low


def numpy_rv(x, y):
    x, y = x - x.mean(axis=0), y - y.mean(axis=0)
    if len(x) > x.shape[1]:
        return np.linalg.norm(x.T @ y) ** 2 / np.linalg.norm(x.T @ x) / np.linalg.norm(y.T @ y)
    x, y = x @ x.T, y @ y.T
    return np.vdot(x, y) / np.linalg.norm(x) / np.linalg.norm(y)


def against_ari(name, size, n, n_classes, targets, formula=None):
    runners = {"congruo": getattr(cg, name)}
    if n_classes <= 1000:  # genieclust's table is dense
        runners["genieclust ARI"] = genie.adjusted_rand_score
    runners["scikit-learn ARI"] = metrics.adjusted_rand_score
    if formula:
        runners["pure Python"] = pure_python(formula)
    if "reading the input" in targets:
        runners["reading the input"] = read_both
    return Race(f"{name}: {size} labels, {n_classes:,} classes", partial(labels, n, n_classes), runners, targets)


def duel(title, inputs, ours, peer, theirs, target, plain=None):
    runners = {"congruo": ours, peer: theirs} | ({"pure Python": plain} if plain else {})
    return Race(title, inputs, runners, {peer: target}, value)


HEADLINE = {"genieclust ARI": 5, "scikit-learn ARI": 100, "reading the input": 1 / 1.2}
RACES = [
    against_ari("adjusted_rand", "10^7", 10**7, 10, HEADLINE, oracle.adjusted_rand),
    against_ari("j_index", "10^7", 10**7, 10, HEADLINE, oracle.j_index),
    against_ari("max_kappa", "10^7", 10**7, 10, HEADLINE, oracle.dinkelbach),
    against_ari("adjusted_rand", "10^7", 10**7, 1000, {"genieclust ARI": 3}, oracle.adjusted_rand),
    against_ari("adjusted_rand", "10^6", 10**6, 10**5, {"scikit-learn ARI": 20}),
    against_ari(
        "adjusted_rand", "1,000", 1000, 10, {"genieclust ARI": 1, "scikit-learn ARI": 40}, oracle.adjusted_rand
    ),
    *(
        duel(
            f"max_kappa: a 1,000 x 1,000 table, {kind}",
            partial(large_table, copied),
            lambda counts: cg.max_kappa(cg.Contingency.from_counts(counts)),
            "SciPy",
            scipy_dinkelbach,
            2,
            plain,
        )
        for kind, copied, plain in (
            ("related", 0.7, lambda counts: oracle.dinkelbach(counts.tolist())),
            ("independent", 0, None),
        )
    ),
    Race(
        "adjusted_mutual_info: 10^5 labels, 300 classes",
        partial(labels, 10**5, 300),
        {
            "congruo": cg.adjusted_mutual_info,
            "genieclust": genie.adjusted_mi_score,
            "scikit-learn": metrics.adjusted_mutual_info_score,
        },
        {"genieclust": 100, "scikit-learn": 100},
        value,
    ),
    duel(
        "compare, four indices: 10^6 labels",
        partial(labels, 10**6, 10),
        compare_four,
        "scikit-learn",
        lambda a, b: sum(score(a, b) for score in FOUR_INDICES.values()),
        200,
        pure_python(lambda counts: sum(getattr(oracle, name)(counts) for name in FOUR_INDICES)),
    ),
    *(
        Race(
            f"adjusted_rand: 10^6 {kind}, 30 classes",
            partial(strings, dtype),
            {
                "congruo": cg.adjusted_rand,
                "scikit-learn": metrics.adjusted_rand_score,
                "pure Python": pure_python(oracle.adjusted_rand),
            },
            {"scikit-learn": target},
            value,
        )
        for kind, dtype, target in (("NumPy strings", str, 10), ("string objects", object, 50))
    ),
    *(
        duel(
            f"adjusted_rand: 10^7 {library} categoricals",
            partial(categoricals, convert),
            lambda a, b, *codes: cg.adjusted_rand(a, b),
            "congruo on int64",
            lambda a, b, *codes: cg.adjusted_rand(*codes),
            1 / 1.5,
        )
        for library, convert in (("pandas", pd.Series), ("polars", pl.from_pandas))
    ),
    *(
        duel(f"adjusted_rand: 10^6 {kind}", inputs, cg.adjusted_rand, "pandas + genieclust", factorized_ari, 2)
        for kind, inputs in (
            ("pandas strings", partial(text_columns, pd.Series)),
            ("polars strings", partial(text_columns, pl.Series)),
            ("widely spaced integers", lambda: tuple(side * 10**9 for side in labels(10**6, 30))),
        )
    ),
    duel(
        "contingency: 4 x 10^6 weighted labels",
        weighted_labels,
        lambda a, b, weights: cg.contingency(a, b, weights=weights).to_dense().max(),
        "NumPy",
        lambda a, b, weights: np.bincount(a * (b.max() + 1) + b, weights).max(),
        2,
    ),
    duel(
        "relabel: 10^6 labels",
        matched_labels,
        lambda matching, b: matching.relabel(b)[-1],
        "pandas",
        lambda matching, b: pd.Series(b).map(matching.mapping).iloc[-1],
        2,
    ),
    duel(
        "pairwise: 100 partitions of 10^5",
        lambda: (list(np.random.default_rng(0).integers(10, size=(100, 10**5))),),
        lambda partitions: np.triu(cg.pairwise(partitions), 1).sum(),
        "genieclust",
        lambda partitions: sum(itertools.starmap(genie.adjusted_rand_score, itertools.combinations(partitions, 2))),
        10,
        pairwise_in_pure_python,
    ),
    *(
        duel(
            f"{name} beside genieclust: {size}",
            partial(labels, n, 10),
            getattr(cg, name),
            "genieclust",
            peer,
            target,
            pure_python(getattr(oracle, name)) if n == 1000 and name not in BY_PERMUTATIONS else None,
        )
        for size, n, target in (("1,000 labels", 1000, 1), ("10^5 labels", 10**5, 2), ("10^7 labels", 10**7, 2))
        for name, peer in GENIECLUST.items()
    ),
    *(
        duel(
            f"matched_accuracy beside genieclust: {size}",
            partial(labels, n, 10),
            cg.matched_accuracy,
            "genieclust",
            lambda a, b: 0.1 + 0.9 * genie.normalized_pivoted_accuracy(a, b),
            target,
        )
        for size, n, target in (("1,000 labels", 1000, 1), ("10^5 labels", 10**5, 2), ("10^7 labels", 10**7, 2))
    ),
    *(
        duel(
            f"kappa_test: {n:,} labels",
            partial(raters, n, 5),
            lambda a, b: cg.kappa_test(a, b).standard_error,
            "genieclust + statsmodels",
            lambda a, b: cohens_kappa(genie.confusion_matrix(a, b)).std_kappa,
            target,
        )
        for n, target in ((1000, 1), (10**6, 2))
    ),
    *(
        duel(
            f"independence_test: {n:,} labels, {n_classes} classes",
            partial(labels, n, n_classes, 0),
            lambda a, b: cg.independence_test(a, b, index="cramers_v", rng=0).pvalue,
            "SciPy",
            scipy_independence,
            2,
        )
        for n, n_classes in ((1000, 4), (1000, 20), (10**6, 10))
    ),
    duel(
        "confidence_interval: 1,000 labels",
        partial(labels, 1000, 10),
        lambda a, b: cg.confidence_interval(a, b).low,
        "SciPy + genieclust",
        scipy_bootstrap,
        2,
    ),
    *(
        duel(
            f"match_classes: {n:,} labels, {n_classes:,} classes",
            partial(labels, n, n_classes),
            lambda a, b: cg.match_classes(a, b, criterion="accuracy").accuracy,
            "genieclust + SciPy",
            scipy_matching,
            target,
        )
        for n, n_classes, target in ((1000, 10, 1), (10**6, 10, 2), (10**6, 2000, 2))
    ),
    *(
        duel(
            f"rv_coefficient: {n:,} x {width:,}",
            partial(numeric_tables, n, width),
            cg.rv_coefficient,
            "NumPy",
            numpy_rv,
            target,
        )
        for n, width, target in ((100, 5, 1), (10**5, 20, 2), (200, 10**4, 1))
    ),
]
