"""Calls from eight threads at once on shared inputs, which without the GIL truly run side by side."""

import inspect
import os
import subprocess
import sys
import sysconfig
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from functools import partial

import numpy as np
import pandas as pd
import pytest
from scipy import sparse

import congruo as cg
from congruo.partitions.indices.registry import INDICES
from tests.partitions.support import related

N_THREADS = 8
A, B = related(3000, 6, 6)
WORDS = [f"class {code}" for code in A], np.array([f"class {code}" for code in B], object)
GROUPS = A[:90] % 3
X = np.random.default_rng(0).random((90, 4)) + 2 * GROUPS[:, None]
MAP = X[:, :2]
ANSWERS = pd.DataFrame(np.array(list("abcdef"))[X.round().astype(int)])
MODEL = cg.LatentClassModel([0.5, 0.5], [[0, 0], [3, 3]], np.ones((2, 2)))

OF_LABELS = [*INDICES, "compare", "confidence_interval", "contingency", "kappa_test", "match_classes", "per_class"]
CALLS = [
    *(partial(getattr(cg, name), *WORDS) for name in OF_LABELS),
    partial(cg.adjusted_rand, A.tolist(), B.tolist()),
    partial(cg.independence_test, *WORDS, n_resamples=50, rng=0),
    partial(cg.pairwise, [*WORDS, A]),
    partial(cg.consensus, [*WORDS, A]),
    partial(cg.stability, X, lambda rows: rows[:, 0] > 2.5, n_resamples=5, rng=0),
    partial(cg.concordance_test, MAP, X[:, 2:], 3, n_replicates=20, rng=0),
    partial(cg.simulate_concordance, MODEL, 50, ([0], [1]), n_replicates=20, rng=0),
    partial(cg.LatentClassModel.fit, X, 3, rng=0),
    partial(cg.CategoricalModel.fit, ANSWERS, 3, rng=0),
    partial(cg.pca, X),
    partial(cg.pca, sparse.csr_array(X), 2),
    partial(cg.mca, ANSWERS),
    *(partial(method, X, rng=0) for method in (cg.mds, cg.sammon, cg.nonmetric_mds, cg.curvilinear)),
    partial(cg.mds, X, landmarks=30, rng=0),
    partial(cg.classical_mds, X, metric="cityblock"),
    partial(cg.dissimilarities, ANSWERS, "gower"),
    *(partial(measure, X, MAP) for measure in (cg.stress, cg.trustworthiness, cg.continuity, cg.rv_coefficient)),
    *(partial(test, MAP, X[:, 2:], rng=0) for test in (cg.mantel, cg.procrustes, cg.rv_test, cg.fit_variables)),
    partial(cg.permanova, X, GROUPS, rng=0),
    partial(cg.silhouette, X, GROUPS),
    partial(cg.weighted_scores, MAP, X),
]


def contents(value):
    """A result's public attributes, including those computed on first use, but not the endless `T`."""
    if isinstance(value, pd.Index):
        return value.tolist()
    if not type(value).__module__.startswith("congruo"):
        return value
    members = inspect.getmembers(value, lambda member: not callable(member))
    return {name: contents(member) for name, member in members if name[0].islower()}


def at_once(work):
    start = threading.Barrier(N_THREADS)

    def wait_and_work(_):
        start.wait()
        return work()

    with ThreadPoolExecutor(N_THREADS) as pool:
        return list(pool.map(wait_and_work, range(N_THREADS)))


def test_every_public_function_is_called_here():
    functions = {getattr(cg, name) for name in cg.__all__ if inspect.isroutine(getattr(cg, name))}
    assert functions - {call.func for call in CALLS} == {cg.show_config}


@pytest.mark.parametrize("call", CALLS, ids=lambda call: call.func.__name__)
def test_eight_threads_get_the_result_of_one(call):
    expected = [contents(call())] * N_THREADS
    np.testing.assert_equal(at_once(lambda: contents(call())), expected)
    np.testing.assert_equal(at_once(partial(contents, call())), expected)


@pytest.mark.parametrize("method", [cg.pca, cg.classical_mds, cg.mds, cg.nonmetric_mds, cg.curvilinear])
def test_eight_threads_can_transform_by_one_fit(method):
    np.testing.assert_equal(at_once(partial(method(X).transform, X + 0.1)), [method(X).transform(X + 0.1)] * N_THREADS)


@pytest.mark.parametrize("label", [lambda k: f"class {k % 2}", lambda k: 1000 + k % 2], ids=["text", "integers"])
def test_a_list_that_another_thread_refills_is_counted_or_refused(label):
    """Each refill frees the list's memory and its labels, which a kernel that had only borrowed them would read."""
    n = 8000
    labels, truth, done = [label(k) for k in range(n)], np.arange(n) % 2, threading.Event()

    def refill():
        while not done.is_set():
            fresh = [label(k) for k in range(n)]
            labels.clear()
            labels.extend(fresh)

    def count():
        scores = []
        while len(scores) < 100:
            with suppress(ValueError):  # the list was empty just then
                scores.append(cg.adjusted_rand(labels, truth))
        return set(scores)

    with ThreadPoolExecutor(1) as pool:
        pool.submit(refill)
        try:
            assert at_once(count) == [{1}] * N_THREADS
        finally:
            done.set()


@pytest.mark.skipif(not sysconfig.get_config_var("Py_GIL_DISABLED"), reason="this Python always has the GIL")
def test_no_kernel_turns_the_gil_on():
    script = """
import importlib, pkgutil, sys
from congruo import _kernels
for module in pkgutil.iter_modules(_kernels.__path__, "congruo._kernels."):
    importlib.import_module(module.name)
print(sys._is_gil_enabled())"""
    unforced = {name: value for name, value in os.environ.items() if name != "PYTHON_GIL"}
    assert subprocess.check_output([sys.executable, "-c", script], env=unforced, text=True).strip() == "False"
