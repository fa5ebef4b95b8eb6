"""Permutation tests and the RV coefficient, against scikit-bio, vegan and NumPy. Each test draws 999 permutations.

scikit-bio's PERMANOVA is compiled only if it finds libskbb.so, from conda-forge's scikit-bio-binaries, on the
library path. The name of its runner says whether it did.
"""

import tempfile
import time
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
import skbio
from scipy.spatial.distance import pdist, squareform
from skbio import binaries
from skbio.stats import distance

import congruo as cg
from bench.data import rscript
from bench.race import Race, Timed
from bench.races.partitions import numpy_rv
from tests.oracles import analysis as plain

SKBIO_PERMANOVA = "scikit-bio, binaries" if binaries.available() else "scikit-bio, no binaries"


def community(n, seed=0):
    counts = np.random.default_rng(seed).poisson(2.0, (n, 30))
    return skbio.DistanceMatrix(squareform(pdist(counts, "braycurtis")))


def two_communities(n):
    return community(n), community(n, seed=1)


def grouped(n, n_groups):
    return community(n), np.random.default_rng(2).integers(n_groups, size=n)


def three_terms(n):
    rng = np.random.default_rng(2)
    terms = {"site": rng.choice(list("abcde"), n), "depth": rng.normal(size=n), "season": rng.choice(list("wxyz"), n)}
    deltas = community(n)
    return deltas, pd.DataFrame(terms, index=deltas.ids)


def map_and_variables(n, width):
    rng = np.random.default_rng(0)
    return rng.normal(size=(n, 2)), rng.normal(size=(n, width))


def activations(n, x_width, y_width):
    rng = np.random.default_rng(0)
    shared = rng.standard_normal((n, 32), np.float32)
    mixed = (shared @ rng.standard_normal((32, width), np.float32) for width in (x_width, y_width))
    return tuple(np.maximum(table + 4 * rng.standard_normal(table.shape, np.float32), 0) for table in mixed)


def in_vegan(call, x, table):
    """Time a call on the matrix `x`, its dissimilarities `d` if it is square, and the frame `table`."""
    with tempfile.TemporaryDirectory() as folder:
        x.T.tofile(Path(folder, "x"))
        pd.DataFrame(table).to_csv(Path(folder, "table"), index=False)
        output = rscript(
            f"suppressMessages(library(vegan)); setwd('{folder}'); table <- read.csv('table'); "
            f"x <- matrix(readBin('x', 'double', {x.size}), {len(x)}); if (nrow(x) == ncol(x)) d <- as.dist(x); "
            f"began <- Sys.time(); value <- {call}; "
            "cat(format(c(as.numeric(Sys.time() - began, units = 'secs'), value), digits = 17))"
        )
    return Timed(*map(float, output.split()))


def once_for_all(statistic):
    """A pure Python runner: the time of one statistic, times the 1,000 that a test takes."""

    def runner(*inputs):
        start = time.perf_counter()
        result = statistic(*inputs)
        return Timed(1000 * (time.perf_counter() - start), result)

    return runner


def value(result, *inputs):
    return result


def mantel_race(n, method, target=None, pure=False):
    runners = {
        "congruo": lambda one, other: cg.mantel(one, other, metric="precomputed", method=method).statistic,
        "scikit-bio": lambda one, other: distance.mantel(one, other, method, alternative="greater")[0],
    }
    if pure:
        runners["pure Python"] = once_for_all(lambda x, y: plain.mantel(x.data.tolist(), y.data.tolist(), range(n)))
    targets = {"scikit-bio": target} if target else {}
    return Race(f"mantel, {method}: {n:,} objects", partial(two_communities, n), runners, targets, value)


def one_factor_race(n, n_groups, target=None, pure=False):
    runners = {
        "congruo": lambda deltas, groups: cg.permanova(deltas, groups, metric="precomputed").statistic[0],
        SKBIO_PERMANOVA: lambda deltas, groups: distance.permanova(deltas, groups)["test statistic"],
    }
    if pure:
        runners["pure Python"] = once_for_all(
            lambda d, groups: plain.permanova((d.data**2).tolist(), [list(groups)])[0][2]
        )
    targets = {SKBIO_PERMANOVA: target} if target else {}
    return Race(
        f"permanova: {n_groups} groups of {n:,} objects", partial(grouped, n, n_groups), runners, targets, value
    )


def three_terms_race(n, target=None):
    call = "adonis2(d ~ site + depth + season, table, by = 'terms')$F[3]"
    runners = {
        "congruo": lambda deltas, terms: cg.permanova(deltas, terms, metric="precomputed").statistic[2],
        "vegan adonis2": lambda deltas, terms: in_vegan(call, deltas.data, terms),
    }
    targets = {"vegan adonis2": target} if target else {}
    return Race(f"permanova: three terms, {n:,} objects", partial(three_terms, n), runners, targets, value)


def variables_race(n, width, target=None):
    runners = {
        "congruo": lambda points, table: cg.fit_variables(points, table).r2[0],
        "vegan envfit": partial(in_vegan, "envfit(x, table)$vectors$r[1]"),
        "pure Python": once_for_all(lambda x, table: [plain.variable_r2(x.tolist(), v) for v in table.T.tolist()][0]),  # noqa: RUF015
    }
    targets = {"vegan envfit": target} if target else {}
    return Race(f"fit_variables: {n:,} x {width}", partial(map_and_variables, n, width), runners, targets, value)


def rv_race(n, x_width, y_width, target=None):
    runners = {
        "congruo": cg.rv_coefficient,
        "NumPy": numpy_rv,
        "congruo, debiased": partial(cg.rv_coefficient, debiased=True),
    }
    title = f"rv_coefficient, float32: {n:,} x {x_width:,} against {y_width:,}"
    return Race(title, partial(activations, n, x_width, y_width), runners, {"NumPy": target} if target else {}, value)


RACES = [
    mantel_race(100, "pearson", pure=True),
    mantel_race(1000, "spearman"),
    mantel_race(3000, "pearson", 4),
    one_factor_race(100, 3, pure=True),
    one_factor_race(3000, 4, 2),
    one_factor_race(3000, 50, 2),
    three_terms_race(100),
    three_terms_race(1000, 50),
    variables_race(50, 10),
    variables_race(1000, 20, 50),
    rv_race(50_000, 768, 512, 1),
    rv_race(2000, 4096, 3072),
    Race(
        "procrustes: 1,000 objects",
        partial(map_and_variables, 1000, 2),
        {
            "congruo": lambda one, other: cg.procrustes(one, other).disparity,
            "vegan protest": partial(in_vegan, "protest(x, table)$ss"),
        },
        score=value,
    ),
]
