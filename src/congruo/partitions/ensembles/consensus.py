"""One partition that many agree on."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from congruo._checks import check_count
from congruo._display import MOST_ROWS, Displayed, Summary
from congruo._threads import Team
from congruo._types import Array, Floats
from congruo.partitions.ensembles.profiles import Ensemble
from congruo.partitions.ensembles.search import MOST_CLASSES, find_consensus
from congruo.partitions.frames import frame_of
from congruo.partitions.labels.policy import Missing, Policy, counted_classes
from congruo.partitions.labels.several import Partitions


@dataclass(frozen=True, eq=False, repr=False)
class Consensus(Displayed):
    """The partition that an ensemble agrees on.

    Attributes:
        labels: Each individual's class, numbered from 0 by decreasing size; -1 if no partition labels it.
        confidence: For each individual, from 0 to 1, how far its class in each partition coincides with its class
            here: the mean of the overlap over the larger of the two, as in `element_similarity`.
        n_classes: The number of classes. It is less than was asked for if the partitions cannot tell so many apart.
        n_partitions: The number of partitions.
    """

    labels: Array
    confidence: Floats
    n_classes: int
    n_partitions: int
    _row_names: Any = None
    _library: str = ""

    def to_frame(self) -> Any:
        """Each individual's label and confidence, under the partitions' index."""
        columns = {"label": self.labels.ravel(), "confidence": self.confidence.ravel()}
        return frame_of(columns, self._row_names, self._library)

    def _summary(self) -> Summary:
        shifted = self.labels.ravel() + 1
        sizes, sums = np.bincount(shifted), np.bincount(shifted, self.confidence.ravel())
        shown = range(min(self.n_classes, MOST_ROWS))
        notes = [f"Showing the largest {MOST_ROWS} classes."] * (self.n_classes > MOST_ROWS)
        notes += [f"{sizes[0]:,} individuals have no label in any partition."] * bool(sizes[0])
        return Summary(
            f"Consensus of {self.n_partitions:,} partition{'s' * (self.n_partitions > 1)} of "
            f"{self.labels.size:,} individuals: {self.n_classes:,} class{'es' * (self.n_classes > 1)}",
            [(label, sizes[label + 1], f"{sums[label + 1] / sizes[label + 1]:.3f}") for label in shown],
            ["class", "size", "confidence"],
            " ".join(notes),
        )


def consensus(
    partitions: Any,
    n_classes: int | None = None,
    *,
    missing: Missing = "raise",
    ignore: Any = None,
    workers: int | None = None,
    progress: bool = False,
) -> Consensus:
    """The partition that many partitions of the same individuals agree on, in time and memory linear in their size.

    Args:
        partitions: A list, a dict or a frame of them, as for `pairwise`. Their numbers of classes may differ.
        n_classes: How many classes to make, up to 500. By default, as many as agree best with the partitions by the
            adjusted Rand index, where that leaves together what most of them put together.
        missing: As for `contingency`. With "drop", a partition has no say about the individuals that it leaves out.
        ignore: A label, or a list of them, such as -1 for noise. A partition has no say about those individuals either.
        workers: The number of threads; by default, the CPUs this process may use.
        progress: Whether to show a progress bar.

    >>> agreed = consensus([[0, 0, 0, 1, 1], ["y", "y", "y", "x", "x"], [0, 0, 1, 1, 1]])
    >>> agreed.labels.tolist(), agreed.confidence.round(2).tolist()
    ([0, 0, 0, 1, 1], [0.89, 0.89, 0.78, 0.89, 0.89])
    """
    if n_classes is not None:
        n_classes = check_count("n_classes", n_classes, maximum=MOST_CLASSES)
    policy, team = Policy.read_for_all(missing, ignore), Team(workers, progress)
    given = Partitions.read(partitions, by_row=True)
    encoded = given.encoded(policy.missing)
    ensemble = Ensemble([counted_classes(each, policy.missing, policy.ignored_in_a)[1] for each in encoded])
    if not ensemble.n_votes.any():
        raise ValueError("no individual is left: all are missing or ignored in every partition")
    with team:
        found = find_consensus(ensemble, n_classes, team)
    by_size = np.lexsort((found.members[found.starts[:-1]], -found.sizes))
    labels = np.append(np.argsort(by_size), -1)[found.labels]
    confidence = found.summed_overlaps() / np.maximum(ensemble.n_votes, 1)
    shape = given.shape or -1
    return Consensus(
        labels.reshape(shape),
        confidence.reshape(shape),
        found.n_classes,
        len(given.keys),
        given.row_names,
        given.library,
    )
