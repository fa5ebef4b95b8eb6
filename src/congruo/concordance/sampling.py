"""Drawing samples from latent classes, in the form that the kernels take."""

from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

import numpy as np

from congruo._kernels.sampling import draw_classes, draw_elliptical, draw_members, seeds_from
from congruo._threads import NEVER, Flag, blocks
from congruo._types import Array, Floats, Seed

PLACES_PER_ROW, FEWEST_PLACES = 8, 2**12  # enough for rounding the weights to add little to the sampling error
FIRST_POOL_STREAM = 2**32  # past the streams of the axes


def root_seed(rng: Seed) -> int:
    """The seed from which the kernels derive all their streams."""
    return int(np.random.default_rng(rng).integers(2**64, dtype=np.uint64))


def _aligned(arrays: Iterable[Any]) -> list[Any]:
    """Arrays unpickled from a network buffer may be unaligned."""
    return [np.require(array, None, ["C", "A"]) for array in arrays]


class Pool(NamedTuple):
    """The rows that some columns are drawn from. Class c picks evenly among places[bounds[c]:bounds[c + 1]]."""

    rows: Floats
    columns: Array
    places: Array
    bounds: Array

    @classmethod
    def weighted(cls, rows: Floats, columns: Sequence[int], weights: Floats) -> Pool:
        """Each class picks the m rows in proportion to its row of the k x m weights."""
        places = []
        for running in np.cumsum(weights / weights.max(axis=1)[:, None], axis=1):
            size = max(int(PLACES_PER_ROW * running[-1]), FEWEST_PLACES)
            places.append(np.searchsorted(running, (np.arange(size) + 0.5) * (running[-1] / size)))
        bounds = np.cumsum([0, *map(len, places)])
        return cls(np.ascontiguousarray(rows), np.array(columns, np.int64), np.concatenate(places), bounds)

    def select(self, columns: list[int]) -> Pool:
        positions = {column: position for position, column in enumerate(columns)}
        kept = np.isin(self.columns, columns)
        moved = np.array([positions[column] for column in self.columns[kept].tolist()], np.int64)
        return self._replace(rows=self.rows[:, kept], columns=moved)


class Ellipsoids(NamedTuple):
    """Normal or Student classes: the first arguments of `draw_elliptical`."""

    means: Floats
    roots: Floats
    groups: Array
    degrees: Floats

    def select(self, columns: list[int]) -> Ellipsoids:
        roots = self.roots[:, columns]
        if roots.shape[2] > len(columns):
            roots = np.linalg.qr(roots.mT).R.mT
        return Ellipsoids(self.means[:, columns], roots, self.groups[columns], self.degrees)


class Sampler(NamedTuple):
    """Each column comes from its pool, or else from the ellipsoids."""

    proportions: Floats
    n_columns: int
    pools: list[Pool]
    ellipsoids: Ellipsoids | None = None
    systematic: bool = False  # whether each class and row is drawn as often as its weight asks, but for rounding

    def select(self, columns: list[int]) -> Sampler:
        """The model of some variables, in the given order."""
        pools = [pool.select(columns) for pool in self.pools]
        ellipsoids = self.ellipsoids and self.ellipsoids.select(columns)
        return self._replace(n_columns=len(columns), pools=pools, ellipsoids=ellipsoids)

    def draw(self, seeds: Array, n: int, stop: Flag) -> tuple[Floats, Array]:
        """points[sample, axis, individual], with the individuals class by class, and where each class ends."""
        cumulative = np.cumsum(self.proportions)
        cumulative /= cumulative[-1]
        if self.systematic:
            ends = np.tile(np.rint(n * cumulative).astype(np.int64), (len(seeds), 1))
        else:
            ends = draw_classes(cumulative, seeds, self.n_columns, n, stop)
        points = np.empty((len(seeds), self.n_columns, n))
        if self.ellipsoids is not None:
            means, roots, groups, degrees = _aligned(self.ellipsoids)
            draw_elliptical(means, roots, groups, degrees, seeds, ends, points, stop)
        for stream, (rows, columns, places, bounds) in enumerate(map(_aligned, self.pools), FIRST_POOL_STREAM):
            draw_members(rows, columns, places, bounds, self.systematic, seeds, stream, ends, points, stop)
        return points, ends

    def sample(self, n: int, rng: np.random.Generator) -> tuple[Floats, Array]:
        """Rows in no order, and their classes."""
        values, classes = np.empty((n, self.n_columns)), np.empty(n, np.int64)
        for block in blocks(n, max(2**17 / self.n_columns, 512)):
            size = block.stop - block.start
            (points,), (ends,) = self.draw(seeds_from(root_seed(rng), 0, 1), size, NEVER)
            order = rng.permutation(size)
            values[block] = points.take(order, axis=1).T
            classes[block] = np.arange(len(ends)).repeat(np.diff(ends, prepend=0))[order]
        return values, classes
