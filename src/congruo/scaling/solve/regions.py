"""A map cut into small regions, each of which stands for its objects as one anchor.

An object's stress against them follows its stress against all the objects, without the noise of a sample. So its best
place is found at a small, fixed cost, once its dissimilarities have been read.
"""

import numpy as np

from congruo._kernels.kmeans import kmeans
from congruo._kernels.place import place
from congruo._kernels.regions import average_by_region
from congruo._kernels.sampling import seeds_from
from congruo._kernels.sources import Matrix
from congruo._kernels.stress import Terms
from congruo._kernels.tile_stress import BLOCK_SIZE
from congruo._kernels.tiles import Tiles
from congruo._threads import Flag, Team, blocks
from congruo._types import Array, Floats
from congruo.scaling.problem import frame_of, principal_axes
from congruo.scaling.transform.gower import projection_onto

N_REGIONS = 128
MAX_ITER = 12
PAIRS_AT_A_TIME = 2**22


class Regions:
    """Of a map of the first objects of some tiles, in the tiles' unit. Maps are by axis."""

    def __init__(self, points: Floats, masses: Floats, power: int, stop: Flag) -> None:
        self.centre, axes = principal_axes(points, masses)
        points = points - self.centre[:, None]
        radii = np.linalg.norm(points, axis=0)
        drawn_in = points / np.sqrt(1 + radii / (np.median(radii) or 1.0))  # or heavy tails would take most regions
        labels = kmeans(drawn_in[None], N_REGIONS, seeds_from(0, 0, 1), 1, True, False, stop)[0]
        self.labels = np.unique(labels, return_inverse=True)[1].astype(np.int32)
        self.masses, self.power = masses.astype(np.float32), power
        totals = np.bincount(self.labels, masses)
        self.anchors = np.array([np.bincount(self.labels, masses * along) / totals for along in points])
        squares = np.square(points - self.anchors[:, self.labels]).sum(axis=0)
        # Seen from afar, a region's spread across the line of sight makes it seem farther than its centre.
        self.heights = np.sqrt(np.bincount(self.labels, masses * squares) / totals * (1 - 1 / len(points)), dtype="f4")
        self.frame = frame_of(np.zeros(len(axes)), axes)
        self.projection = projection_onto(self.anchors, axes, totals)

    def _descend(self, tiles: Tiles, some: slice, rows: Floats) -> Array:
        """Improve the places of some blocks' objects. Returns whether another start beat each one's first."""
        means, weights = average_by_region(
            tiles, some.start, some.stop, self.labels, self.masses, self.heights, self.power
        )
        terms, gower = Terms(Matrix(means), Matrix(weights)), self.projection
        beaten, _ = place(terms, self.anchors, rows, gower.lever, gower.offset, self.frame, MAX_ITER, rough=True)
        return beaten

    def place(self, tiles: Tiles, first: int) -> Floats:
        """The objects from block `first` on, a row each, to about two digits."""
        rows = np.full((tiles.n - first * BLOCK_SIZE, len(self.anchors)), np.nan)
        self._descend(tiles, slice(first, tiles.n_blocks), rows)
        return rows + self.centre

    def find_misplaced(self, tiles: Tiles, points: Floats, team: Team) -> Array:
        """Whether each object seems to have a better place, across the map."""
        rows, misplaced = np.ascontiguousarray(points.T - self.centre), np.zeros(tiles.n, bool)

        def search(some: slice) -> None:
            own = slice(some.start * BLOCK_SIZE, some.stop * BLOCK_SIZE)
            misplaced[own] = self._descend(tiles, some, rows[own])

        most = min(PAIRS_AT_A_TIME / BLOCK_SIZE / tiles.n, tiles.n_blocks / 8)
        list(team.stream(search, blocks(tiles.n_blocks, max(most, 1))))
        return misplaced
