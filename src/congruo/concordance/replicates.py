"""Running replicates: draw a sample, cluster each block, compare the two partitions."""

import threading
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np

from congruo._checks import check_choice, check_count
from congruo._kernels.cells import Cells
from congruo._kernels.kmeans import kmeans
from congruo._kernels.sampling import seeds_from
from congruo._memory import require_memory
from congruo._threads import NEVER, Flag, Team
from congruo._types import Array, Executor, Floats
from congruo.concordance.em import MOST_STARTS
from congruo.concordance.fitting import standardised
from congruo.concordance.sampling import Sampler
from congruo.partitions.counting import classes_of
from congruo.partitions.indices.registry import INDICES
from congruo.partitions.labels.encoding import encode
from congruo.partitions.labels.policy import locate_missing
from congruo.partitions.labels.reading import cells_of

if TYPE_CHECKING:
    from concurrent.futures import Future

Clusterer = Callable[[Floats], Any]
Record = Callable[[int, Floats], None]  # takes the indices of the replicates from a given one on

MOST_REPLICATES = 10**8
BATCH_VALUES = 2**16  # drawn at a time, so that they stay in the cache
MOST_IN_BATCH = 64
TASK_WORK = 2 * 10**8  # values x classes x starts in an executor's task: a fraction of a second
FEWEST_TASKS = 32
TASKS_IN_FLIGHT = 256


@dataclass(frozen=True)
class Procedure:
    """How a block becomes a partition. Observed and simulated data go through the same one."""

    n_classes: int
    n_init: int
    init: str
    clusterer: Clusterer | None
    scale: bool = False

    def __post_init__(self) -> None:
        check_count("n_init", self.n_init, maximum=MOST_STARTS)
        check_choice("init", self.init, ("k-means++", "random"))
        if not (self.clusterer is None or callable(self.clusterer)):
            raise TypeError(
                f"clusterer must be a function from a block to its labels, not {type(self.clusterer).__name__}; "
                "for an estimator, pass its fit_predict"
            )
        if not isinstance(self.scale, (bool, np.bool_)):
            raise TypeError(f"scale must be True or False, not {self.scale!r}")

    def __str__(self) -> str:
        if self.clusterer is None:
            method = f"k-means ({self.n_init} {self.init} start{'s' * (self.n_init > 1)})"
        else:
            method = getattr(self.clusterer, "__qualname__", type(self.clusterer).__name__)
        return method + " on standardised columns" * bool(self.scale)

    def partition(self, points: Floats, seeds: Array, stop: Flag) -> Any:
        """The labels of each of points[sample, axis, individual]."""
        if self.clusterer is None:
            return kmeans(points, self.n_classes, seeds, self.n_init, self.init == "k-means++", self.scale, stop)
        blocks = ((standardised(sample)[0] if self.scale else sample).T for sample in points)
        return [_check_labels(self.clusterer(block.copy()), len(block)) for block in blocks]


def _check_labels(labels: Any, n: int) -> Array:
    """Returns a copy, since a clusterer may reuse its array."""
    name = "the result of clusterer"
    encoded = encode(labels, name)
    if len(encoded.codes) != n:
        raise ValueError(f"clusterer must return one label for each of the {n} rows, not {len(encoded.codes)}")
    if (missing := locate_missing(encoded))[0]:
        raise ValueError(f"{name} has a missing label at position {missing[1]}; give such rows a class of their own")
    if encoded.decode is None:
        return encoded.codes.copy()
    distinct, spread = classes_of(encoded)
    return spread(distinct)


def cross(a: Array, b: Array) -> Cells:
    return cells_of(a, b, None, "raise", None, 1)


@dataclass(frozen=True)
class Experiment:
    """All that a replicate needs. Replicate r has streams of its own, so it does not matter who runs it."""

    sampler: Sampler  # the variables of the first block, then those of the second
    split: int
    n: int
    procedure: Procedure
    indices: tuple[str, ...]
    root: int

    @property
    def batch(self) -> int:
        size = BATCH_VALUES // (self.n * self.sampler.n_columns) if self.procedure.clusterer is None else 1
        return min(max(size, 1), MOST_IN_BATCH)

    def run(self, replicates: range, stop: Flag = NEVER) -> Floats:
        """One row of indices per replicate."""
        definitions, values = [INDICES[name] for name in self.indices], []
        for start in range(0, len(replicates), self.batch):
            for a, b in self._partitions(replicates[start : start + self.batch], stop):
                cells = cross(a, b)
                values.append([definition(cells) for definition in definitions])
        return np.array(values)

    def _partitions(self, batch: range, stop: Flag) -> Iterator[tuple[Array, Array]]:
        seeds = seeds_from(self.root, 3 * batch.start, 3 * len(batch)).reshape(-1, 3).T.copy()
        points = self.sampler.draw(seeds[0], self.n, stop)[0]
        if self.procedure.clusterer is not None:  # it may depend on the order of the rows, which come class by class
            points = np.random.default_rng(seeds[0]).permutation(points, axis=2)
        first = self.procedure.partition(points[:, : self.split], seeds[1], stop)
        return zip(first, self.procedure.partition(points[:, self.split :], seeds[2], stop), strict=True)


def _on_threads(experiment: Experiment, replicates: range, record: Record, team: Team) -> None:
    def run(start: int) -> None:
        record(start, experiment.run(replicates[start : start + experiment.batch], team.stop))

    starts, wave = replicates[:: experiment.batch], TASKS_IN_FLIGHT * team.size
    for first in range(0, len(starts), wave):
        team.map(run, starts[first : first + wave])


def _on_executor(experiment: Experiment, replicates: range, record: Record, executor: Executor) -> None:
    procedure = experiment.procedure
    n_starts = procedure.n_init if procedure.clusterer is None else 100
    work = experiment.n * experiment.sampler.n_columns * procedure.n_classes * n_starts
    size = max(min(TASK_WORK // work, len(replicates) // FEWEST_TASKS), 1)
    starts = replicates[::size]
    pending: dict[int, Future[Floats]] = {}
    try:
        for position, start in enumerate(starts):
            for later in starts[position + len(pending) : position + TASKS_IN_FLIGHT]:
                pending[later] = executor.submit(experiment.run, replicates[later : later + size])
            record(start, pending[start].result())
            del pending[start]
    finally:
        for future in pending.values():
            future.cancel()


def check_schedule(n_replicates: Any, executor: Any) -> int:
    if not (executor is None or callable(getattr(executor, "submit", None))):
        raise TypeError(f"executor must be a concurrent.futures.Executor, not {executor!r}")
    return check_count("n_replicates", n_replicates, maximum=MOST_REPLICATES)


def team_for(procedure: Procedure, workers: int | None, progress: bool) -> Team:
    """A user's clusterer gets threads only on request: an estimator's fit_predict, shared by two, mixes up labels."""
    return Team(1 if workers is None and procedure.clusterer is not None else workers, progress)


def run_replicates(
    experiment: Experiment, n_replicates: int, executor: Executor | None, team: Team
) -> dict[str, Floats]:
    at_once = min(team.size, n_replicates) if executor is None else 1
    each = 8 * experiment.n * (3 * experiment.sampler.n_columns + 4)
    require_memory(
        at_once * each + 8 * n_replicates * len(experiment.indices),
        f"{n_replicates:,} replicates of {experiment.n:,} individuals",
        "lower n, n_replicates or workers",
    )
    samples, lock = np.empty((len(experiment.indices), n_replicates)), threading.Lock()
    with team.bar("replicates", n_replicates) as advance:

        def record(start: int, values: Floats) -> None:
            samples[:, start : start + len(values)] = values.T
            with lock:
                advance(len(values))

        if executor is None:
            _on_threads(experiment, range(n_replicates), record, team)
        else:
            _on_executor(experiment, range(n_replicates), record, executor)
    return dict(zip(experiment.indices, samples, strict=True))
