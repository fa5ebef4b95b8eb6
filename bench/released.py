"""Large maps, against those of release 0.2.0, which runs in a process of its own.

Run `python -m bench.released FOLDER`, where FOLDER holds that release; words after it choose among the rows.
"""

import multiprocessing
import sys
import time
from concurrent.futures import ProcessPoolExecutor
from typing import NamedTuple

import numpy as np

from tests.kinds import COMPLETE, KINDS

SEED = 11  # the solver was tuned on others
MOST_SCORED = 20_000  # rows
SECONDS = 1.5  # of 0.2.0, after which no round starts; the quickest round of each side counts


class Contest(NamedTuple):
    kind: str
    n: int
    speed_up: float  # the least
    excess: float  # of stress, the most
    landmarks: int | None = None
    released_landmarks: int | None = None

    def __str__(self):
        return f"{'landmarks' if self.landmarks else 'exact'}:{self.kind}:{self.n}"


CONTESTS = [
    *(Contest(kind, n, 1, 0.0005) for kind in ("noise_16", "clusters_16", "lognormal") for n in (100, 400, 1000, 1900)),
    *(Contest(kind, 5000, 2, 0.0005) for kind in COMPLETE),
    *(Contest(kind, 10_000, 3, 0.0005) for kind in COMPLETE),
    Contest("LetterRecognition", 20_000, 15, 0.005, 1000),
    *(Contest(kind, 20_000, 15, 0.01, 1000) for kind in COMPLETE),
    Contest("clusters_16", 10**6, 1.5, 0, 1000, 1000),
]


def import_from(folder):
    sys.path.insert(0, folder)
    import congruo

    if congruo.__version__ != "0.2.0":
        raise ImportError(f"{folder} does not hold congruo 0.2.0")


def time_mds(data, metric, landmarks):
    import congruo  # not above, where it would be this version in both processes

    congruo.mds(np.random.default_rng(0).random((1000, 8)).repeat(2, axis=0))  # loads what is imported late
    start = time.perf_counter()
    embedding = congruo.mds(data, metric=metric, landmarks=landmarks, rng=SEED).embedding
    return time.perf_counter() - start, embedding


def run(contest, released):
    import congruo
    from bench.data import dataset

    kind, n = contest.kind, contest.n
    data, metric, *_ = KINDS[kind](n, SEED) if kind in KINDS else (dataset(kind)[:n], "euclidean")
    our_times, their_times = [], []
    while sum(their_times) < SECONDS and len(their_times) < 10:
        seconds, our_map = time_mds(data, metric, contest.landmarks)
        our_times.append(seconds)
        seconds, their_map = released.submit(time_mds, data, metric, contest.released_landmarks).result()
        their_times.append(seconds)
    ours, theirs = min(our_times), min(their_times)
    scored = data if metric == "precomputed" else data[:MOST_SCORED]
    stresses = [congruo.stress(scored, each[:MOST_SCORED], metric=metric).normalized for each in (our_map, their_map)]
    ratio, excess = theirs / ours, stresses[0] / stresses[1] - 1
    speed = f"{ratio:6.2f}x, target {contest.speed_up:g}x {'met' if ratio >= contest.speed_up else 'MISSED'}"
    quality = f"{excess:+7.2%}, target {contest.excess:.2%} {'met' if excess <= contest.excess else 'MISSED'}"
    print(f"{contest!s:<36}{ours:8.3f} s {speed:<30} stress {quality}", flush=True)


def main(folder, *words):
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn"), import_from, (folder,)) as released:
        for contest in CONTESTS:
            if not words or any(word in str(contest) for word in words):
                run(contest, released)


if __name__ == "__main__":
    main(*sys.argv[1:])
