"""Which classes a clustering method finds again in subsamples of the data."""

import itertools
from collections import deque
from collections.abc import Iterator
from contextlib import closing
from dataclasses import dataclass
from typing import Any

import numpy as np

from congruo._checks import check_count, check_probability, library_of
from congruo._display import MOST_ROWS, Displayed, Summary
from congruo._threads import Team
from congruo._types import Array, Executor, Floats, Seed
from congruo.partitions.ensembles.profiles import Ensemble, Profiles
from congruo.partitions.ensembles.subsamples import Subsamples
from congruo.partitions.frames import frame_of
from congruo.partitions.labels.distinct import as_objects
from congruo.partitions.labels.policy import Missing, Policy, counted_classes

MOST_RESAMPLES = 10**6
MOST_WAITING = 512  # on an executor, where each may hold a copy of the data; enough to keep a cluster busy
SCORED_AT_ONCE = 32
STABLE = 0.75  # Hennig's rule of thumb


@dataclass(frozen=True, eq=False, repr=False)
class Stability(Displayed):
    """How well each class of a clustering comes back in subsamples.

    Attributes:
        labels: The clustering of all the data, one label per row.
        classes: Its labels, in the order of `size` and `jaccard`, without those that were ignored.
        size: Each class's number of members.
        jaccard: For each class, the mean over the subsamples of its largest Jaccard index with a class found there.
        confidence: For each row, from 0 to 1, how far its class in each subsample coincides with its own: the mean of
            the overlap over the larger of the two. It is 0 for a row that was always ignored, and NaN if never drawn.
        n_resamples: The number of subsamples.
    """

    labels: Array
    classes: Array
    size: Array
    jaccard: Floats
    confidence: Floats
    n_resamples: int
    _library: str = ""

    def to_frame(self) -> Any:
        """Each class's size and Jaccard index."""
        return frame_of({"size": self.size, "jaccard": self.jaccard}, self.classes, self._library, name="class")

    def _summary(self) -> Summary:
        rows = zip(as_objects(self.classes[:MOST_ROWS]), self.size, self.jaccard, strict=False)
        notes = [f"Showing the first {MOST_ROWS} classes."] * (len(self.classes) > MOST_ROWS)
        if n_unstable := np.count_nonzero(~(self.jaccard >= STABLE)):
            notes.append(f"{n_unstable:,} of {len(self.classes):,} classes do not reach {STABLE}: do not rely on them.")
        if len(self.classes) == 1:
            notes.append("A single class comes back whatever the data are.")
        return Summary(
            f"Stability over {self.n_resamples:,} subsamples of {len(self.labels):,} individuals",
            [(label, size, f"{jaccard:.3f}") for label, size, jaccard in rows],
            ["class", "size", "jaccard"],
            " ".join(notes),
        )


class Tally:
    """The sums over the subsamples so far, for the classes `own` of all the rows."""

    def __init__(self, own: Array, n_classes: int) -> None:
        self.own = own
        self.jaccards, self.class_draws = np.zeros((2, n_classes))
        self.overlaps, self.draws, self.votes = np.zeros((3, len(own)))

    def add(self, batch: list[tuple[Array, Array]]) -> None:
        """Each subsample is the rows drawn, and every row's class or -1. A class drawn but ignored scores 0."""
        n_classes = len(self.jaccards)
        for drawn, _ in batch:
            self.draws += drawn
            self.class_draws += np.bincount(self.own + 1, drawn, n_classes + 1)[1:] > 0
        profiles = Profiles(Ensemble([classes for _, classes in batch]), self.own)
        jaccards = profiles.counts / (profiles.row_totals + profiles.column_totals - profiles.counts)
        best = np.zeros(n_classes * len(batch))
        np.maximum.at(best, profiles.pairs, jaccards)
        self.jaccards += best.reshape(n_classes, -1).sum(axis=1)
        self.overlaps += profiles.summed_overlaps()
        self.votes += profiles.ensemble.n_votes

    def means(self) -> tuple[Floats, Floats]:
        """By class and by row."""
        jaccard = np.where(self.class_draws > 0, self.jaccards / np.maximum(self.class_draws, 1), np.nan)
        return jaccard, np.where(self.draws > 0, self.overlaps / np.maximum(self.votes, 1), np.nan)


def _on_threads(subsamples: Subsamples, seeds: list[int], team: Team) -> Iterator[tuple[Array, Array]]:
    """Drawing many subsamples at once takes half as long as between fits, which empty the processor's caches."""
    for start in range(0, len(seeds), SCORED_AT_ONCE):
        draws = [(seed, subsamples.draw(seed)) for seed in seeds[start : start + SCORED_AT_ONCE]]
        yield from team.stream(lambda draw: subsamples.cluster(*draw), draws, 2)


def _on_executor(subsamples: Subsamples, seeds: list[int], executor: Executor) -> Iterator[tuple[Array, Array]]:
    unsent = iter(seeds)
    waiting = deque(executor.submit(subsamples.cluster, seed) for seed in itertools.islice(unsent, MOST_WAITING))
    try:
        while waiting:
            yield waiting[0].result()
            waiting.popleft()
            if (seed := next(unsent, None)) is not None:
                waiting.append(executor.submit(subsamples.cluster, seed))
    finally:
        for future in waiting:
            future.cancel()


def stability(
    X: Any,
    clusterer: Any,
    *,
    n_resamples: int = 100,
    share: float = 0.8,
    missing: Missing = "raise",
    ignore: Any = None,
    executor: Executor | None = None,
    rng: Seed = None,
    workers: int | None = None,
    progress: bool = False,
) -> Stability:
    """Cluster all of `X`, then subsamples of it, and see how well each class comes back, by Hennig's method.

    Args:
        X: One row per individual: an array, a sparse matrix, a frame or a list. The clusterer gets rows of that type.
        clusterer: A function from such rows to their labels, or a scikit-learn clusterer, which is cloned for each
            fit and seeded from `rng` if it has no seed. One that takes precomputed distances gets their submatrix.
        n_resamples: The number of subsamples.
        share: The share of the rows in each, drawn without replacement.
        missing: As for `contingency`, for the labels that the clusterer returns.
        ignore: As for `contingency`, such as -1 for noise; `a` is the clustering of all the rows.
        executor: A `concurrent.futures.Executor`, such as Dask's ``client.get_executor()``, to cluster the subsamples.
        rng: A seed or a NumPy generator. It gives the same result with any executor or number of threads.
        workers: The number of threads that call the clusterer; by default one, since it may not be safe for more.
        progress: Whether to show a progress bar.

    >>> stability([1, 2, 3, 11, 12, 13], lambda rows: [row > 7 for row in rows], rng=0).jaccard.tolist()
    [1.0, 1.0]
    """
    n_resamples = check_count("n_resamples", n_resamples, maximum=MOST_RESAMPLES)
    if not (executor is None or callable(getattr(executor, "submit", None))):
        raise TypeError(f"executor must be a concurrent.futures.Executor, not {executor!r}")
    policy, team = Policy.read(missing, ignore), Team(1 if workers is None else workers, progress)
    subsamples = Subsamples.of(X, clusterer, check_probability("share", share), policy)
    first_seed, *seeds = np.random.default_rng(rng).integers(2**32, size=n_resamples + 1).tolist()

    whole = subsamples.labels_of(np.arange(subsamples.n), first_seed)
    classes, own = counted_classes(whole, policy.missing, policy.ignored_in_a)
    if len(classes) == 0:
        raise ValueError("no individual is left: the clusterer's labels are all missing or ignored")

    tally = Tally(own, len(classes))
    results: Any = _on_executor(subsamples, seeds, executor) if executor else _on_threads(subsamples, seeds, team)
    with team, team.bar("subsamples", n_resamples) as advance, closing(results):
        for _ in range(0, n_resamples, SCORED_AT_ONCE):
            batch = []
            for result in itertools.islice(results, SCORED_AT_ONCE):
                batch.append(result)
                advance(1)
            tally.add(batch)
    sizes = np.bincount(own + 1)[1:]
    return Stability(whole.each_label(), classes, sizes, *tally.means(), n_resamples, library_of(X))
