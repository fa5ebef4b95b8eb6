"""How much nearer each object is to its own class than to the next."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Literal, NamedTuple

import numpy as np

from congruo._checks import check_choice
from congruo._display import MOST_ROWS, Displayed, Summary
from congruo._frames import Names, align_rows, in_memory, is_frame, make_frame
from congruo._kernels.class_sums import ClassSums
from congruo._kernels.sources import Matrix, Source
from congruo._kernels.visits import visit_block
from congruo._shuffles import compute_in_order
from congruo._threads import Team, blocks
from congruo._types import Array, Floats
from congruo.analysis.rows import LEAST_WORK, MOST_WORK, complete_source, shortest_run, visit_all, worth_mirroring
from congruo.partitions.labels.distinct import as_objects
from congruo.partitions.labels.encoded import MISSING, Encoded
from congruo.partitions.labels.encoding import name_of
from congruo.partitions.labels.policy import Missing, Policy, counted_classes
from congruo.partitions.labels.several import Partitions
from congruo.scaling.data.objects import Objects
from congruo.scaling.data.pairs import check_pair_limit
from congruo.scaling.data.reading import read_objects

MOST_SUMS = 2**24  # objects times classes; past it, each thread holds the sums of a few objects only
STRIP_SUMS = 2**18


@dataclass(frozen=True, eq=False, repr=False)
class Silhouette(Displayed):
    """Rousseeuw's silhouette widths, from -1 to 1. Below 0, an object is nearer to another class than to its own.

    Attributes:
        mean: The mean width of the objects.
        per_point: Each object's width: 0 if it is alone in its class, and NaN if it was left out.
        per_class: The mean width in each class.
        labels: The classes, in the order of `per_class`.
        sizes: The number of objects in each.
        classes: Each object's class, as a position in `labels`; -1 if it was left out.
        neighbors: The other class that is nearest to each object, in the same way.
        name: The partition's key, or the name of its Series; else None.
    """

    mean: float
    per_point: Floats
    per_class: Floats
    labels: Array
    sizes: Array
    classes: Array
    neighbors: Array
    name: Any
    _names: Names

    def to_frame(self, what: Literal["per_point", "per_class"] = "per_point") -> Any:
        """The widths of the objects or of the classes, by name."""
        by_class = check_choice("what", what, ("per_point", "per_class")) == "per_class"
        rows = as_objects(self.labels).tolist() if by_class else self._names.rows
        return make_frame(getattr(self, what)[:, None], rows, ["silhouette"], self._names.library)

    def _summary(self) -> Summary:
        n, n_classes = int(self.sizes.sum()), len(self.labels)
        rows = list(
            zip(as_objects(self.labels[:MOST_ROWS]), self.sizes.tolist(), self.per_class.tolist(), strict=False)
        )
        notes = [f"The first {MOST_ROWS} classes are shown."] if n_classes > MOST_ROWS else []
        if n < len(self.per_point):
            notes.append(f"Left out: {len(self.per_point) - n:,}.")
        title = f"Mean silhouette {self.mean:.4f} of {n:,} objects in {n_classes:,} classes"
        return Summary(title, rows, ("class", "size", "silhouette"), " ".join(notes))


class _Classes(NamedTuple):
    """One partition, in the order of the objects."""

    labels: Array
    sizes: Array
    members: Array  # each object's position in `labels`, or MISSING


def _read_classes(partition: Encoded, policy: Policy, name: str) -> _Classes:
    labels, members = counted_classes(partition, policy.missing, policy.ignored_in_a)
    sizes = np.bincount(members + 1, minlength=len(labels) + 1)[1:]
    if not 1 < len(labels) < sizes.sum():
        raise ValueError(
            f"a silhouette needs two classes or more, and fewer than objects, but {name} has {len(labels):,} for "
            f"{sizes.sum():,}"
        )
    return _Classes(labels, sizes, members)


def _widths(sums: Floats, sizes: Array, members: Array) -> tuple[Floats, Array]:
    """From some objects' sums, class by class, their widths and their nearest other classes."""
    own, others = (members, np.arange(len(members))), sizes[members] - 1
    inside = sums[own] / np.maximum(others, 1)
    means = sums / sizes[:, None]
    means[own] = np.inf
    neighbors = means.argmin(axis=0)
    outside = means[neighbors, own[1]]
    scale = np.maximum(inside, outside)
    widths = np.divide(outside - inside, scale, out=np.zeros(len(members)), where=(scale > 0) & (others > 0))
    return np.where(members == MISSING, np.nan, widths.clip(-1, 1)), np.where(members == MISSING, MISSING, neighbors)


def _sum_strip(
    data: Objects, source: Source | None, classes: Array, n_sums: int, start: int, stop: int, team: Team
) -> Floats:
    """The sums of the objects `start` to `stop` alone."""
    everyone = np.arange(data.n)
    if source is None:
        table = data.against(everyone, everyone[start:stop]).rows(everyone)
        np.fill_diagonal(table[start:], 0)
        source, start, stop = Matrix(table), 0, stop - start
    visitor = ClassSums(classes, n_sums, start, stop)
    for rows in blocks(data.n, MOST_WORK / (source.cost * (stop - start))):
        if not team.stop[0]:
            visit_block(visitor, source, everyone, rows.start, rows.stop, start, stop)
    return visitor.sums


def _measure(data: Objects, partitions: list[_Classes], team: Team) -> tuple[Floats, Array]:
    """Widths and nearest classes, a row for each partition. The sums stack all their classes, then those left out."""
    n, source = data.n, complete_source(data, data.n, "a silhouette", team)
    firsts = np.cumsum([0, *(len(partition.labels) for partition in partitions)]).tolist()
    n_sums = firsts[-1] + 1
    classes = np.empty((n, len(partitions)), np.int32)
    for k, partition in enumerate(partitions):
        classes[:, k] = np.where(partition.members == MISSING, n_sums - 1, partition.members + firsts[k])
    whole = None
    if source is not None and worth_mirroring(data, source) and n * n_sums <= MOST_SUMS:
        whole = ClassSums(classes, n_sums, 0, n)
        visit_all(whole, source, team)
    widths, neighbors = np.empty((len(partitions), n)), np.empty((len(partitions), n), np.intp)
    run = min(shortest_run(data, source), max(MOST_SUMS // n_sums, 1))

    def finish(runs: slice) -> None:
        start, stop = run * runs.start, min(run * runs.stop, n)
        sums = whole.sums[:, start:stop] if whole else _sum_strip(data, source, classes, n_sums, start, stop, team)
        for k, (_, sizes, members) in enumerate(partitions):
            found = _widths(sums[firsts[k] : firsts[k + 1]], sizes, members[start:stop])
            widths[k, start:stop], neighbors[k, start:stop] = found

    width = STRIP_SUMS / n_sums
    if source is None:
        width = min(width, LEAST_WORK / n)
    elif whole is None:
        width = min(width, min(max(n * n * source.cost / 16, 4 * LEAST_WORK), MOST_WORK) / (n * source.cost))
    list(team.stream(finish, blocks(-(-n // run), width / run)))
    return widths, neighbors


def _result(partition: _Classes, widths: Floats, neighbors: Array, name: Any, names: Names) -> Silhouette:
    labels, sizes, members = partition
    totals = np.bincount(members + 1, widths)[1:]
    mean = float(totals.sum() / sizes.sum())
    return Silhouette(mean, widths, totals / sizes, labels, sizes, members, neighbors, name, names)


def _are_several(labels: Any) -> bool:
    """A tuple is a label, and a frame of one column is one partition."""
    if is_frame(labels):
        return bool(labels.shape[1] != 1)
    if isinstance(labels, (list, tuple)) and labels:
        return isinstance(labels[0], list) or len(getattr(labels[0], "shape", ())) > 0
    return isinstance(labels, Mapping)


def silhouette(
    data: Any,
    labels: Any,
    *,
    metric: Any = None,
    metric_params: Mapping[str, Any] | None = None,
    missing: Missing = "raise",
    ignore: Any = None,
    workers: int | None = None,
    progress: bool = False,
) -> Any:
    """How well a partition fits the data: (b - a) / max(a, b) for each object.

    a is its mean dissimilarity to the rest of its class, and b the least such mean to another class.

    Args:
        data: Rows of features or dissimilarities, as for `mds`.
        labels: One label for each object; or several partitions, which share one pass over the pairs.
        metric: As for `mds`.
        metric_params: As for `mds`.
        missing: Whether a missing label raises, is dropped with its object, or is a class.
        ignore: A label, or a list of labels, whose objects are left out, such as the -1 of noise.
        workers: The number of threads; by default the CPUs this process may use.
        progress: Whether to show a progress bar.

    Returns:
        A `Silhouette`. A list of partitions gives a list of them, and a dict or the columns of a frame a dict.

    >>> found = silhouette([[0], [1], [4], [6]], ["a", "a", "b", "b"])
    >>> found.per_point.round(2).tolist(), round(found.mean, 3)
    ([0.8, 0.75, 0.43, 0.64], 0.654)
    """
    policy = Policy.read_for_all(missing, ignore)
    data, labels = compute_in_order(data, "data"), in_memory(compute_in_order(labels, "labels"))
    if several := _are_several(labels):
        given = Partitions.read(labels, by_row=True)
    else:
        given = Partitions([name_of(labels)], {"labels": labels}, None, None)
    with Team(workers, progress).counting_blocks() as team:
        rows = read_objects(data, metric, team, metric_params)
        check_pair_limit(rows.n, "take a sample of the objects")
        partitions = []
        for name, encoded in zip(given.columns, given.encoded(missing), strict=True):
            if len(encoded.codes) != rows.n:
                raise ValueError(f"{name} has {len(encoded.codes):,} entries, but data has {rows.n:,} objects")
            found = _read_classes(encoded, policy, name)
            members = align_rows(found.members, given.row_names, rows.names.rows, "labels", "data")
            partitions.append(found._replace(members=members))
        widths, neighbors = _measure(rows, partitions, team)
    names = Names("pandas", given.row_names) if rows.names.rows is None and given.row_names is not None else rows.names
    results = [_result(*parts, names) for parts in zip(partitions, widths, neighbors, given.keys, strict=True)]
    if not several:
        return results[0]
    return results if isinstance(labels, (list, tuple)) else dict(zip(given.keys, results, strict=True))
