"""How well a map keeps each object's nearest neighbours."""

import math
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from congruo._checks import check_count
from congruo._frames import NO_NAMES
from congruo._kernels.neighbor_ranks import MOST_LISTED, TIED, Nearest, Ranks, excess_of_sorted
from congruo._kernels.visits import SQUARE, Visitor, visit_block
from congruo._threads import Team, blocks
from congruo._types import Array, Floats, Seed
from congruo.analysis.rows import LEAST_WORK, MOST_WORK, complete_source, visit_all, worth_mirroring
from congruo.scaling.data.metrics import Metric
from congruo.scaling.data.objects import FeatureRows, Objects
from congruo.scaling.data.pairs import MOST_OBJECTS, check_pair_limit
from congruo.scaling.data.reading import read_map, read_objects
from congruo.scaling.result import metric_for

MOST_AT_ONCE = 2**16  # objects whose neighbours are listed, at 2 KiB each
FEWEST_ROWS = 32  # of a block, which share each reading of the other objects
TABLE_ENTRIES = 2**17  # of the rows that are sorted together


class _Side:
    """The dissimilarities of the data, or of the map."""

    def __init__(self, objects: Objects, n_measured: int, team: Team) -> None:
        if isinstance(objects, FeatureRows) and objects.metric.kernel == "euclidean":
            objects = replace(objects, metric=Metric("sqeuclidean"))  # the same order, without the roots
        self.objects, self.source = objects, complete_source(objects, n_measured, "ranking neighbours", team)

    def rows(self, chosen: Array) -> Floats:
        if self.source is not None:
            return self.source.rows(chosen)
        return self.objects.against(chosen, np.arange(self.objects.n)).rows(np.arange(len(chosen)))

    def visit(self, visitor: Visitor, chosen: Array, team: Team) -> None:
        source, n = self.source, self.objects.n
        assert source is not None
        if len(chosen) == n and worth_mirroring(self.objects, source):
            visit_all(visitor, source, team)
            return

        height = max(4 * LEAST_WORK / (n * source.cost), FEWEST_ROWS)
        width = SQUARE * math.ceil(MOST_WORK / (height * source.cost * SQUARE))

        def visit_rows(block: slice) -> None:
            """Start at their own columns: where the objects are in order, their neighbours are then met first."""
            own = int(chosen[block.start]) // SQUARE * SQUARE
            for start in (*range(own, n, width), *range(0, own, width)):
                stop = min(start + width, n if start >= own else own)
                if not team.stop[0]:
                    visit_block(visitor, source, chosen, block.start, block.stop, start, stop)

        list(team.stream(visit_rows, blocks(len(chosen), height)))


def _excess_by_counting(near: _Side, far: _Side, chosen: Array, k: int, team: Team) -> Floats:
    """NaN for the objects that it cannot serve."""
    if k >= MOST_LISTED or near.source is None or (source := far.source) is None:
        return np.full(len(chosen), np.nan)
    nearest = Nearest(chosen, source.n_cols, k)
    near.visit(nearest, chosen, team)
    if not nearest.n_listed():
        return np.full(len(chosen), np.nan)
    ranks, height = Ranks(nearest), LEAST_WORK / (k * source.cost)
    list(team.stream(lambda block: ranks.look_up(source, block.start, block.stop), blocks(len(chosen), height)))
    far.visit(ranks, chosen, team)
    return ranks.excess()


def _excess_by_sorting(near: Floats, far: Floats, chosen: Array, k: int) -> Floats:
    """For rows with too many neighbours to count for each. Two spare bits say which of the sorted are neighbours."""
    own = np.arange(len(chosen)), chosen
    near[own] = far[own] = np.inf
    reach = np.maximum(np.partition(near, k - 1)[:, k - 1 : k], 0)
    keys = np.maximum(far, 0, out=far).view(np.int64)
    keys &= 2**63 - 4
    keys += (near <= reach * (1 + TIED)).view(np.int8) + ((near < reach * (1 - TIED)) & (reach > 0))
    keys.sort()
    return excess_of_sorted(keys, k)


def _excess(near: _Side, far: _Side, chosen: Array, k: int, team: Team) -> Floats:
    """For each chosen object, how far the ranks of its neighbours on one side exceed k on the other."""
    excess = _excess_by_counting(near, far, chosen, k, team)
    left = np.flatnonzero(np.isnan(excess))

    def sort_rows(block: slice) -> None:
        rows = chosen[left[block]]
        excess[left[block]] = _excess_by_sorting(near.rows(rows), far.rows(rows), rows, k)

    list(team.stream(sort_rows, blocks(len(left), max(TABLE_ENTRIES / near.objects.n, 4))))
    return excess


def _choose(n: int, sample: int | None, rng: Seed) -> Array:
    if sample is None or check_count("sample", sample) >= n:
        check_pair_limit(n, "pass sample=2000")
        return np.arange(n)
    if sample * n > MOST_OBJECTS**2:
        raise ValueError(f"sample times the number of objects must be at most {MOST_OBJECTS**2:,}; take a smaller one")
    return np.sort(np.random.default_rng(rng).choice(n, sample, replace=False))


def _score(near: Objects, far: Objects, n_neighbors: int, sample: int | None, rng: Seed, team: Team) -> float:
    n, k = near.n, check_count("n_neighbors", n_neighbors)
    if 2 * k >= n:
        raise ValueError(f"n_neighbors must be less than half the number of objects, {n:,}, but it is {k:,}")
    chosen = _choose(n, sample, rng)
    sides = _Side(near, len(chosen), team), _Side(far, len(chosen), team)
    excess = np.concatenate([_excess(*sides, chosen[part], k, team) for part in blocks(len(chosen), MOST_AT_ONCE)])
    worst = k * (2 * n - 3 * k - 1) / 2
    return max(1 - float(excess.mean()) / worst, 0.0)


def _read(data: Any, embedding: Any, metric: Any, metric_params: Any, team: Team) -> tuple[Objects, Objects]:
    objects = read_objects(data, metric_for(embedding, metric), team, metric_params)
    points = read_map(embedding, objects, "embedding")
    euclidean = Metric.fit("euclidean", points)
    return objects, FeatureRows(euclidean.prepare(points, NO_NAMES), euclidean, NO_NAMES)


def trustworthiness(
    data: Any,
    embedding: Any,
    *,
    n_neighbors: int = 5,
    metric: Any = None,
    metric_params: Mapping[str, Any] | None = None,
    sample: int | None = None,
    rng: Seed = 0,
    workers: int | None = None,
    progress: bool = False,
) -> float:
    """Venna and Kaski's measure, from 0 to 1, of how far neighbours on the map are neighbours in the data.

    A random map scores about 0.5. Under ties it is the mean over all their orders, in the data and on the map apart,
    so data with many ties cannot score 1.

    Args:
        data: Rows of features or dissimilarities, as for `mds`.
        embedding: The map: coordinates, or any placement result.
        n_neighbors: The size of each object's neighbourhood, under half the number of objects.
        metric: As for `mds`.
        metric_params: As for `mds`.
        sample: Take the mean over this many random objects, each still ranked against all the others.
        rng: The seed of that sample.
        workers: The number of threads; by default the CPUs this process may use.
        progress: Whether to show a progress bar.

    >>> round(trustworthiness([[0], [1], [3], [7], [15]], [[0], [1], [3], [15], [7]], n_neighbors=1), 4)
    0.7333
    """
    with Team(workers, progress).counting_blocks() as team:
        in_data, on_map = _read(data, embedding, metric, metric_params, team)
        return _score(on_map, in_data, n_neighbors, sample, rng, team)


def continuity(
    data: Any,
    embedding: Any,
    *,
    n_neighbors: int = 5,
    metric: Any = None,
    metric_params: Mapping[str, Any] | None = None,
    sample: int | None = None,
    rng: Seed = 0,
    workers: int | None = None,
    progress: bool = False,
) -> float:
    """The converse of `trustworthiness`: how far neighbours in the data stay neighbours on the map.

    >>> continuity([[0], [1], [3], [7], [15]], [[0], [2], [6], [14], [30]], n_neighbors=1)
    1.0
    """
    with Team(workers, progress).counting_blocks() as team:
        in_data, on_map = _read(data, embedding, metric, metric_params, team)
        return _score(in_data, on_map, n_neighbors, sample, rng, team)
