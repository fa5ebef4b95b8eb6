"""Threads, forks, interruption, leaks and sizes."""

import gc
import multiprocessing
import re
import subprocess
import sys
import threading
import tracemalloc
from concurrent.futures import ThreadPoolExecutor

import dask.array as da
import numpy as np
import psutil
import pytest
from distributed import Client, LocalCluster
from scipy.spatial.distance import pdist, squareform

import congruo as cg
from congruo.scaling.data import objects
from congruo.scaling.solve import sgd
from tests.scaling.support import METHODS, cloud, with_gaps
from tests.support import assert_stops_on_ctrl_c, needs_fork

CALLS = {
    "mds": lambda X, **options: cg.mds(X, **options).embedding,
    "large": lambda X, **options: cg.sammon(np.r_[X, 2 * X[:200]], metric="cityblock", **options).embedding,
    "starts": lambda X, **options: cg.mds(X[:200], 5, n_init=9, **options).embedding,
    "smacof": lambda X, **options: cg.sammon(X, solver="smacof", max_iter=5, **options).embedding,
    "gaps": lambda X, **options: cg.mds(with_gaps(pdist(X), 0.8), metric="precomputed", **options).embedding,
    "generic": lambda X, **options: cg.mds(X, weighting=lambda a, b: 1 / (1 + b), max_iter=2, **options).embedding,
    "nonmetric": lambda X, **options: cg.nonmetric_mds(X.round(1), **options).embedding,
    "curvilinear": lambda X, **options: cg.curvilinear(X, **options).embedding,
    "classical": lambda X, **options: cg.classical_mds(X, metric="cityblock", **options).embedding,
    "landmarks": lambda X, **options: cg.sammon(X, landmarks=len(X) // 3, **options).transform(X + 1, **options),
    "stress": lambda X, **options: cg.stress(X, X[:, :2], **options).per_point,
    "neighbours": lambda X, **options: cg.trustworthiness(X, X[:, :2], **options),
}


def every_call(X):
    return [call(X) for call in CALLS.values()]


@pytest.mark.parametrize("name", CALLS)
def test_any_number_of_workers_gives_the_same_bits(name):
    one, two, seven = (CALLS[name](cloud(900, 9), workers=workers) for workers in (1, 2, 7))
    np.testing.assert_equal([two, seven], [one, one])
    assert not [thread for thread in threading.enumerate() if thread.name.startswith("congruo")]


def test_eight_threads_can_call_at_once():
    X = cloud(230)
    with ThreadPoolExecutor(8) as pool:
        np.testing.assert_equal(list(pool.map(every_call, [X] * 8)), [every_call(X)] * 8)


@needs_fork
@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
def test_a_forked_child_places_after_its_parent_has():
    expected = every_call(cloud(300))
    with multiprocessing.get_context("fork").Pool(1) as pool:
        np.testing.assert_equal(pool.apply_async(every_call, [cloud(300)]).get(60), expected)


def test_transform_works_under_map_blocks_on_worker_processes():
    new = cloud(400, 5, 1)
    options = {"n_workers": 2, "threads_per_worker": 1, "processes": True, "host": "127.0.0.1"}
    with LocalCluster(dashboard_address=None, **options) as cluster, Client(cluster):
        for found in [*(method(cloud(90), metric="seuclidean") for method in METHODS), cg.mds(new, landmarks=30)]:
            placed = da.from_array(new, (150, 5)).map_blocks(found.transform, chunks=((150, 150, 100), 2), dtype=float)
            assert np.array_equal(placed.compute(), found.transform(new))


@pytest.mark.parametrize("name", ["mds", "nonmetric", "curvilinear", "classical", "stress", "neighbours"])
def test_progress_shows_a_bar(name, capsys):
    CALLS[name](cloud(40), progress=True)
    assert re.match(r"(passes|blocks): [1-9]", capsys.readouterr().err.splitlines()[-1])


@pytest.mark.kernel
@pytest.mark.parametrize("metric", ["euclidean", "cityblock", "cosine"])
@pytest.mark.parametrize("method", [cg.mds, cg.sammon])
def test_dissimilarities_computed_on_the_fly_and_a_sample_of_shifts_reach_the_same_stress(method, metric, monkeypatch):
    X = cloud(900, 12)
    stored = method(X, metric=metric).stress.normalized
    monkeypatch.setattr(objects, "MOST_STORED", 0)
    monkeypatch.setattr(sgd, "MOST_SHIFTS", 256)
    assert method(X, metric=metric).stress.normalized == pytest.approx(stored, 1e-3)


def peak_bytes(call):
    tracemalloc.start()
    try:
        call()
        return tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()


@pytest.mark.resources
@pytest.mark.parametrize("method", [cg.mds, cg.sammon, cg.classical_mds])
@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize("square", [False, True])
@pytest.mark.parametrize("flatness", [1, 1e-3])
def test_a_precomputed_matrix_costs_one_float32_condensed_copy_at_most(method, dtype, square, flatness, tmp_path):
    deltas = pdist(cloud(2500) * [1, 1, flatness, flatness, flatness]).astype(dtype)
    np.save(tmp_path / "matrix.npy", squareform(deltas) if square else deltas)
    mapped = np.load(tmp_path / "matrix.npy", mmap_mode="r")
    options = {} if method is cg.classical_mds else {"max_iter": 3}
    assert peak_bytes(lambda: method(mapped, metric="precomputed", **options)) < 4 * len(deltas) + 2000 * 2500


@pytest.mark.resources
def test_pairs_past_31_bits_are_counted_in_linear_memory():
    n = 66_000
    line = np.arange(n, dtype=float)[:, None]
    found = []
    assert peak_bytes(lambda: found.append(cg.stress(line, 2 * line))) < 1000 * n
    assert found[0].raw == pytest.approx(n**2 * (n**2 - 1) / 12, 1e-12)


@pytest.mark.resources
def test_a_condensed_matrix_is_indexed_past_31_bits():
    n = 66_000
    ones = np.broadcast_to(np.float32(1), n * (n - 1) // 2)
    assert cg.stress(ones, np.zeros((n, 1)), metric="precomputed").raw == len(ones)


@pytest.mark.resources
@pytest.mark.skipif(sys.platform != "linux", reason="only Linux caps a process's data")
@pytest.mark.parametrize(
    ("call", "way_out"),
    [
        ("cg.nonmetric_mds(X)", "landmarks=1000"),
        ("cg.mds(X, metric='canberra')", "landmarks=1000"),
        ("cg.mds(X, weighting=lambda a, b: b)", "landmarks=1000"),
        ("cg.mds(X, landmarks=29_000)", "use fewer"),
    ],
)
def test_work_that_cannot_fit_under_a_cap_is_refused_with_its_size(call, way_out):
    script = f"""
import resource, numpy as np, congruo as cg
X = np.random.default_rng(0).random((30_000, 3))
resource.setrlimit(resource.RLIMIT_DATA, (2**31, 2**31))
{call}"""
    last = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True).stderr.splitlines()[-1]
    assert all(words in last for words in ("ValueError", "GiB of memory", way_out))


@pytest.mark.parametrize("call", [cg.mds, cg.curvilinear, lambda X: cg.stress(X, X), lambda X: cg.continuity(X, X)])
def test_too_many_pairs_are_refused(call):
    with pytest.raises(ValueError, match="past the limit"):
        call(cloud(500_001, 2))


LONG = {
    "exact": lambda: cg.mds(cloud(100_000, 16)),
    "long passes": lambda: cg.mds(cloud(100_000, 16), solver="smacof", init="random"),
    "stored": lambda: cg.sammon(cloud(8000, 16), tol=0),
    "small, many starts": lambda: cg.mds(cloud(300), n_init=10**6),
    "small, many steps": lambda: cg.mds(
        cloud(500, 2), 3, solver="smacof", init="random", n_init=2, tol=0, max_iter=10**7
    ),
    "nonmetric": lambda: cg.nonmetric_mds(cloud(6000), tol=0),
    "curvilinear": lambda: cg.curvilinear(cloud(3000), max_iter=10_000),
    "classical": lambda: cg.classical_mds(cloud(100_000), metric="cityblock"),
    "classical, many axes": lambda: cg.classical_mds(cloud(5000, 20), 250, metric="cityblock"),
    "landmarks": lambda: cg.mds(cloud(10**6, 4), landmarks=5000),
    "neighbours": lambda: cg.trustworthiness(cloud(100_000), cloud(100_000, 2)),
}


@pytest.mark.resources
@pytest.mark.parametrize("name", LONG)
def test_ctrl_c_stops_long_work_within_a_second(name):
    assert_stops_on_ctrl_c(LONG[name])


@pytest.mark.resources
def test_many_calls_leak_nothing():
    X = cloud(12)
    found = cg.mds(X)

    def memory_after(rounds):
        for _ in range(rounds):
            every_call(X)
            for _ in range(50):
                cg.stress(X, found.transform(X))
        gc.collect()
        return psutil.Process().memory_info().rss

    before = memory_after(10)
    after = memory_after(100)
    assert after - before < 2**19
    leaked = np.ones(2**23)
    assert memory_after(0) - after > leaked.nbytes / 2  # the measure sees a leak when there is one
