"""Recognising the map that variables or species were placed on, without keeping its points."""

from typing import NamedTuple

import numpy as np

from congruo._types import Floats

TOLERANCE = 0.01  # of the map's width: too little to see, and enough for coordinates that were saved rounded


class Extent(NamedTuple):
    """The number of points, and rows of their lowest, mean and highest coordinates. Their order does not matter."""

    n: int
    bounds: Floats

    @classmethod
    def of(cls, points: Floats) -> Extent:
        by_axis = np.ascontiguousarray(points.T)
        means = (by_axis / len(points)).sum(axis=1)
        return cls(len(points), np.array([by_axis.min(axis=1), means, by_axis.max(axis=1)]))

    def contradicts(self, points: Floats, columns: list[int]) -> bool:
        """Whether `points` are not these columns of the map. Fewer or more points may be a part or an extension."""
        if len(points) != self.n:
            return False
        own = self.bounds[:, columns]
        return bool(np.abs(Extent.of(points).bounds - own).max() > TOLERANCE * np.ptp(own, axis=0).max())
