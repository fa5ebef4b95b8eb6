"""Time and peak memory at n and 10 n, each job in a process of its own."""

import multiprocessing
import resource
import time
from concurrent.futures import ProcessPoolExecutor

import numpy as np

import congruo
from bench.data import dataset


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


JOBS = [
    ("adjusted_rand, int8 labels", labels, congruo.adjusted_rand, 10**8, "label"),
    ("mds, exact, 16 columns", clusters, congruo.mds, 5000, "pair"),
    ("sammon, exact, 16 columns", clusters, congruo.sammon, 5000, "pair"),
    ("mds, 1,000 landmarks", clusters, through_landmarks, 10**5, "row"),
]


def compare_landmarks():
    print(f"\n{'excess stress of 1,000 landmarks':<36}{'uniform':>9}{'sammon':>9}")
    for name in ("LetterRecognition", "Shuttle", "Satellite"):
        X, line = dataset(name)[:20_000], ""
        for weighting in ("uniform", "sammon"):
            points = congruo.mds(X, weighting=weighting, landmarks=1000).embedding
            exact = congruo.mds(X, weighting=weighting).stress.normalized
            line += f"{congruo.stress(X, points, weighting=weighting).normalized / exact - 1:>9.2%}"
        print(f"{f'{name}, {len(X):,} rows':<36}{line}", flush=True)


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
    compare_landmarks()
