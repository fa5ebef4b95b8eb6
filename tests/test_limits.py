"""Past a limit that the manual states, a call is refused before it does the work or takes the memory."""

import tracemalloc

import numpy as np
import pandas as pd
import pytest
from scipy import sparse

import congruo as cg
from congruo import _memory, plot

FEW = np.random.default_rng(0).random((12, 2))
GROUPS = np.arange(12) % 3
ANSWERS = [["yes", "tea"], ["no", "milk"], ["no", "tea"]]
NO_ROOM = "GiB of memory, and 4.00 GiB is available"


def line(n):
    return np.arange(1.0, n + 1)[:, None]


def halves(n):
    return np.arange(n) % 2


def many_levels(n):
    return pd.Categorical(np.arange(n) // 2)


def wide(n_rows, n_columns):
    return sparse.eye_array(n_rows, n_columns, format="csr")


TOO_MUCH = {
    "classes of consensus": (lambda: cg.consensus([GROUPS], 501), "at most 500"),
    "resamples": (lambda: cg.stability(FEW, len, n_resamples=10**6 + 1), "at most 1,000,000"),
    "partitions of a flow": (lambda: plot.flow([GROUPS] * 51), "to 50 partitions"),
    "classes of a flow": (lambda: plot.flow([np.arange(201)] * 2), "can show 200"),
    "latent classes": (lambda: cg.CategoricalModel.fit(ANSWERS, 1001), "at most 1,000"),
    "starts": (lambda: cg.CategoricalModel.fit(ANSWERS, 2, n_init=10_001), "at most 10,000"),
    "latent levels": (lambda: cg.CategoricalModel.fit(pd.DataFrame({"q": many_levels(120_000)}), 1000), NO_ROOM),
    "categories of mca": (lambda: cg.mca(pd.DataFrame({"q": many_levels(40_000)})), NO_ROOM),
    "objects of silhouette": (lambda: cg.silhouette(line(500_001), halves(500_001)), "500,000"),
    "objects of dissimilarities": (lambda: cg.dissimilarities(line(40_000)), NO_ROOM),
    "objects of mantel": (lambda: cg.mantel(line(20_000), line(20_000)), NO_ROOM),
    "ranks of mantel": (lambda: cg.mantel(line(12_000), line(12_000), method="spearman"), NO_ROOM),
    "objects of permanova": (lambda: cg.permanova(line(40_000), halves(40_000), metric="canberra"), NO_ROOM),
    "terms": (lambda: cg.permanova(FEW, np.tile(FEW[:, :1], 501)), "501 terms"),
    "groups of a later term": (
        lambda: cg.permanova(line(20_000), {"x": halves(20_000), "subject": many_levels(20_000)}),
        NO_ROOM,
    ),
    "axes of procrustes": (lambda: cg.procrustes(FEW, np.tile(FEW[:, :1], 5001)), "5,001 axes"),
    "species": (lambda: cg.weighted_scores(FEW, wide(12, 10**8)), NO_ROOM),
    "columns of rv_test": (lambda: cg.rv_test(FEW, wide(12, 10**8)), NO_ROOM),
}


@pytest.mark.parametrize(("call", "message"), TOO_MUCH.values(), ids=TOO_MUCH)
def test_too_much_is_refused_in_little_memory(call, message, monkeypatch):
    monkeypatch.setattr(_memory, "available_memory", lambda: 2**32)
    tracemalloc.start()
    try:
        with pytest.raises(ValueError, match=message):
            call()
        assert tracemalloc.get_traced_memory()[1] < 2**26
    finally:
        tracemalloc.stop()


@pytest.mark.parametrize("test", [cg.fit_variables, cg.mantel, cg.permanova, cg.procrustes, cg.rv_test])
def test_too_many_permutations_are_refused(test):
    with pytest.raises(ValueError, match="n_permutations must be at most 100,000,000"):
        test(FEW, FEW**2, n_permutations=10**8 + 1)


@pytest.mark.parametrize(
    "function",
    [
        *(cg.pair_precision, cg.pair_recall, cg.pair_f1, cg.bcubed_precision, cg.bcubed_recall, cg.bcubed_f1),
        *(cg.conditional_entropy, cg.element_similarity, cg.per_class),
    ],
)
def test_more_individuals_than_float64_can_count_are_refused(function):
    with pytest.raises(ValueError, match=r"2\W+53"):
        function([0, 1], [0, 1], weights=[2**52, 2**52])
