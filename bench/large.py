"""Time and peak memory at n and 10 n, each job in a process of its own."""

import multiprocessing
import resource
import time
from concurrent.futures import ProcessPoolExecutor

import numpy as np

import congruo
from tests.kinds import KINDS


def labels(n):
    rng = np.random.default_rng(0)
    return rng.integers(10, size=n, dtype=np.int8), rng.integers(10, size=n, dtype=np.int8)


def clusters(n):
    rng = np.random.default_rng(0)
    X, centres = rng.standard_normal((n, 16)), 3 * rng.standard_normal((12, 16))
    for number, centre in enumerate(centres):
        X[number::12] += centre
    return (X,)


def through_landmarks(X):
    return congruo.mds(X, landmarks=1000)


def sites(n):
    return (KINDS["counts"](n).data,)


def ranks_through_landmarks(X):
    return congruo.nonmetric_mds(X, metric="braycurtis", landmarks=1000)


JOBS = [
    ("adjusted_rand, int8 labels", labels, congruo.adjusted_rand, 10**8, "label"),
    ("mds, exact, 16 columns", clusters, congruo.mds, 5000, "pair"),
    ("sammon, exact, 16 columns", clusters, congruo.sammon, 5000, "pair"),
    ("mds, 1,000 landmarks", clusters, through_landmarks, 10**6, "row"),
    ("nonmetric_mds, landmarks", sites, ranks_through_landmarks, 10**4, "row"),
]


def measure(make, job, n):
    inputs = make(n)
    job(*make(2000))
    start = time.perf_counter()
    job(*inputs)
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024
    return time.perf_counter() - start, peak, sum(array.nbytes for array in inputs) / 2**20


def main():
    congruo.show_config()
    print(f"\n{'job':<28}{'n':>15}{'seconds':>9}{'ns each':>16}{'peak MiB':>10}{'input MiB':>11}")
    for title, make, job, size, unit in JOBS:
        for n in (size, 10 * size):
            with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
                seconds, peak, held = pool.submit(measure, make, job, n).result()
            each = 1e9 * seconds / (n * (n - 1) / 2 if unit == "pair" else n)
            print(f"{title:<28}{n:>15,}{seconds:>9.2f}{each:>10.2f} {unit:<5}{peak:>10,.0f}{held:>11,.0f}", flush=True)


if __name__ == "__main__":
    main()
