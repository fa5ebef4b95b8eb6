"""The search among many objects, on float32 tiles of pairs, whose passes are quicker than exact ones."""

from contextlib import AbstractContextManager
from dataclasses import replace

import numpy as np

from congruo._kernels.tile_stress import BLOCK_SIZE, PARTNERS_PER_ROUND, TileStress
from congruo._kernels.tiles import Tiles
from congruo._memory import fits_in_memory
from congruo._types import Array, Floats
from congruo.scaling.data.bands import LONGEST_BAND, band_edges
from congruo.scaling.solve.descent import SHORTEST_SHARE, Fit, Settings, assisted, descend, safe_steps
from congruo.scaling.solve.regions import Regions

STORED_PER_COST = 2**28  # bytes; at 3 columns a stored tile saves half of a pass, which is not worth more memory
MOST_STORED = 2**32


class TileSearch:
    """Maps are by axis, in the order of the tiles. The tiles count `unit` as 1, but maps and sums here do not."""

    def __init__(self, tiles: Tiles, unit: float, power: int, settings: Settings) -> None:
        self.tiles, self.unit, self.power, self.settings = tiles, unit, power, settings
        stored_cost = BLOCK_SIZE**2 * (1 + settings.n_axes / 2) / 8
        edges = band_edges(tiles.n_blocks, stored_cost, LONGEST_BAND / 2 / tiles.cost, SHORTEST_SHARE)
        self.objective = TileStress(tiles, settings.n_axes, power, edges, settings.stop, settings.on_pass)

    def _assisted(self) -> AbstractContextManager[None]:
        return assisted(self.objective, self.settings.team)

    def _to_tiles(self, points: Floats) -> Floats:
        return np.ascontiguousarray((points / self.unit).clip(-1e12, 1e12))

    def tabulate(self) -> None:
        """Store the tiles where that saves time. It changes no result, so it may depend on the free memory."""
        size = 2 * self.tiles.n**2
        if size <= min(STORED_PER_COST * self.tiles.cost, MOST_STORED) and fits_in_memory(2 * size):
            with self._assisted():
                self.objective.tabulate()

    def times_squares(self, rows: Floats) -> Floats:
        with self._assisted():
            return self.objective.times_squares(rows) * self.unit**2

    def raw_stress(self, points: Floats) -> float:
        with self._assisted():
            return self.objective(self._to_tiles(points))[0] * self.unit ** (2 - self.power)

    def fill_shifts(self, shifts: Array, table: Array) -> None:
        with self._assisted():
            self.objective.fill_shifts(shifts, table)

    def find_misplaced(self, points: Floats) -> Array:
        points = self._to_tiles(points)
        regions = Regions(points, np.ones(self.tiles.n), self.power, self.settings.stop)
        return regions.find_misplaced(self.tiles, points, self.settings.team)

    def descend(self, start: Floats, tol: float) -> Fit:
        """Its history is of raw stresses."""
        with self._assisted():
            steps = safe_steps(2 * self.objective.degrees(self._to_tiles(start)), None, len(start))
        settings = replace(self.settings, tol=max(self.settings.tol, tol))
        points, history, converged, _ = descend(self.objective, self._to_tiles(start), steps, settings)
        return Fit(points * self.unit, history * self.unit ** (2 - self.power), converged)

    def majorise(self, points: Floats, n_partners: int, first_step: float, free: Array) -> Floats:
        """Each object that is `free` to move meets about `n_partners` others, under a step that falls to 0."""
        n_rounds, per_round = -(-n_partners // PARTNERS_PER_ROUND), PARTNERS_PER_ROUND // BLOCK_SIZE
        steps = first_step * np.linspace(1, 0, n_rounds * per_round, endpoint=False).reshape(n_rounds, -1) ** 2
        mobilities = np.zeros(self.tiles.n_blocks * BLOCK_SIZE, np.float32)
        mobilities[: self.tiles.n] = free
        moved = self._to_tiles(points)
        with self._assisted():
            self.objective.majorise(moved, steps, mobilities.reshape(-1, BLOCK_SIZE), self.settings.seed)
        return moved * self.unit
