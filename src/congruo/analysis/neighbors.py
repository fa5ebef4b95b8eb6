"""How well a map keeps each object's nearest neighbours."""

from typing import Any

import numpy as np

from congruo._checks import check_count
from congruo._frames import Names
from congruo._kernels.neighbors import rank_excess
from congruo._kernels.sources import Source
from congruo._threads import Team, blocks
from congruo._types import Array, Floats
from congruo.scaling.data.metrics import Metric
from congruo.scaling.data.objects import FeatureRows, MatrixRows, Objects
from congruo.scaling.data.pairs import check_pair_limit
from congruo.scaling.data.reading import read_map, read_objects

BLOCK_ENTRIES = 2**17
MANY_FEATURES = 128
MOST_STORED = 4096  # objects
MOST_COUNTED = 32  # past this many neighbours, sorting a row beats counting through it for each


def _worth_storing(objects: FeatureRows) -> bool:
    """Rows hold each pair twice, so costly distances come quicker from a stored triangle."""
    costly = objects.metric.kernel is None or objects.values.shape[1] >= MANY_FEATURES
    return costly and objects.n <= MOST_STORED and not callable(objects.metric.name)


class _Rows:
    """Whole rows of dissimilarities, with each object infinitely far from itself."""

    def __init__(self, objects: Objects, team: Team) -> None:
        self.objects, self.source = objects, None
        if isinstance(objects, MatrixRows):
            if objects.checked.n_missing:
                raise ValueError("ranking neighbours needs every dissimilarity, but some are NaN")
            self.source = objects.checked.source
        elif _worth_storing(objects):
            self.source = objects.pairs(team).source
        elif objects.metric.kernel is not None:
            self.source = objects.metric.between(objects.values, objects.values)

    def __call__(self, rows: Array) -> Floats:
        source: Source = self.source or self.objects.against(rows, np.arange(self.objects.n))
        table = source.rows(rows if self.source else rows - rows[0])
        table[rows - rows[0], rows] = np.inf
        return table


def _score(data: Any, embedding: Any, n_neighbors: int, metric: Any, team: Team, of_map: bool) -> float:
    """Take each object's neighbours on the map (or in the data), and charge for their ranks on the other side."""
    k = check_count("n_neighbors", n_neighbors)
    with team.counting_blocks():
        objects = read_objects(data, metric, team)
        n, points = objects.n, read_map(embedding, objects, "embedding")
        check_pair_limit(n, "measure a sample of the objects")
        if 2 * k >= n:
            raise ValueError(f"n_neighbors must be less than half the number of objects, {n:,}, but it is {k:,}")
        euclidean = Metric.fit("euclidean", points)
        sides = _Rows(objects, team), _Rows(FeatureRows(euclidean.prepare(points, Names()), euclidean, Names()), team)

        def excess(block: slice) -> float:
            near, far = (side(np.arange(block.start, block.stop)) for side in sides[:: -1 if of_map else 1])
            reach = np.maximum(np.partition(near, k - 1)[:, k - 1], 0)
            crowded = k > MOST_COUNTED or np.count_nonzero(near <= reach[:, None]) > MOST_COUNTED * len(near)
            return rank_excess(near, reach, far, np.sort(far) if crowded else None, k)

        total = sum(team.stream(excess, blocks(n, BLOCK_ENTRIES / n)))
    return max(1 - 2 * total / (n * k * (2 * n - 3 * k - 1)), 0.0)


def trustworthiness(
    data: Any,
    embedding: Any,
    *,
    n_neighbors: int = 5,
    metric: Any = None,
    workers: int | None = None,
    progress: bool = False,
) -> float:
    """Venna and Kaski's measure, from 0 to 1, of how far neighbours on the map are neighbours in the data.

    Objects tied for the last place share it, and tied ranks take the lowest, so the order of rows changes nothing.

    >>> round(trustworthiness([[0], [1], [3], [7], [15]], [[0], [1], [3], [15], [7]], n_neighbors=1), 4)
    0.7333
    """
    return _score(data, embedding, n_neighbors, metric, Team(workers, progress), of_map=True)


def continuity(
    data: Any,
    embedding: Any,
    *,
    n_neighbors: int = 5,
    metric: Any = None,
    workers: int | None = None,
    progress: bool = False,
) -> float:
    """The converse of `trustworthiness`: how far neighbours in the data stay neighbours on the map.

    >>> continuity([[0], [1], [3], [7], [15]], [[0], [2], [6], [14], [30]], n_neighbors=1)
    1.0
    """
    return _score(data, embedding, n_neighbors, metric, Team(workers, progress), of_map=False)
