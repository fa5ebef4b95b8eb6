"""Telling when a non-metric map has shrunk its groups to points.

If a gap parts the small dissimilarities from the large, as one far object or two distinct groups make it, shrinking
the small distances lowers Kruskal's stress whatever their order. The stress then says nothing about them.
"""

from collections.abc import Callable

import numpy as np

from congruo._types import Floats
from congruo.scaling.criteria.ranking import Ranking
from congruo.scaling.problem import distances_on

SAMPLE = 2**13  # pairs
FEWEST_SHORT = 0.02  # as a share of the pairs; single short pairs shrink on any map
NARROWEST = 0.4  # next to the metric map
POINTLIKE = 1e-3  # likewise; undoing a distortion left 0.04 or more, and a collapse 2e-5 or less
IN_ORDER = 0.01  # the mean error in rank, as a share, of pairs that count as in the right order


def _keeps_order(distances: Floats) -> bool:
    """By ranks, since the distances may span many orders of magnitude."""
    places = np.argsort(distances, kind="stable")
    return bool(distances[0] > 0 and np.abs(places - np.arange(len(places))).mean() < IN_ORDER * len(places))


def has_collapsed(ranking: Ranking, points: Floats, metric_map: Callable[[], Floats]) -> bool:
    """Whether the shortest pairs are far shorter than on the metric map.

    That is excused where it puts them in an order that the metric map misses, and leaves them large enough to see.
    `metric_map` is called only if they are also far shorter than their dissimilarities, as they seldom are.
    """
    first = np.searchsorted(ranking.values, 0, "right")
    sample = slice(first, None, 1 + len(ranking.values) // SAMPLE)
    rows, cols, values = ranking.rows[sample].copy(), ranking.cols[sample].copy(), ranking.values[sample]
    if len(values) < 3:
        return False
    fewest = max(int(len(values) * max(FEWEST_SHORT, ranking.n / 2 / len(ranking.values))), 3)
    distances = distances_on(points).pairs(rows, cols)

    def count_shrunk(reference: Floats, factor: float = NARROWEST) -> int:
        """The largest number of shortest pairs that have shrunk, taken together."""
        scale = np.sqrt(np.square(distances).sum() / (np.square(reference).sum() or 1.0))
        shrunk = np.flatnonzero(distances.cumsum() < factor * scale * reference.cumsum())
        return int(shrunk[-1]) + 1 if len(shrunk) and shrunk[-1] + 1 >= fewest else 0

    if not count_shrunk(values):
        return False
    metric = distances_on(metric_map()).pairs(rows, cols)
    if not (count := count_shrunk(metric)):
        return False
    gains_order = _keeps_order(distances[:count]) and not _keeps_order(metric[:count])
    return not gains_order or count_shrunk(metric, POINTLIKE) > 0
