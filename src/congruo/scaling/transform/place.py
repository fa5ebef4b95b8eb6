"""Placing objects one by one on a fixed map, by the criterion that made it."""

from dataclasses import dataclass

import numpy as np

from congruo._kernels.place import place
from congruo._kernels.sources import Features, Matrix, Source
from congruo._kernels.stress import Criterion
from congruo._types import Array, Floats
from congruo.scaling.criteria.custom import Weighting
from congruo.scaling.solve.relocation import principal_frame

MAX_ITER = 200
COSTLY = 12
MOST_ROUNDS = 200
SETTLED = 1e-6


@dataclass(frozen=True, eq=False)
class Rule:
    """What a method asks of an object's distances to the anchors."""

    sammon: bool = False
    snaps: bool = False  # an object at 0 from an anchor lands on it
    masses: Floats | None = None
    weighting: Weighting | None = None
    adaptive: bool = False  # the weighting depends on the map
    radius: float | None = None
    knots: Floats | None = None  # non-metric: dissimilarities, and the range of distances that suits each
    bounds: Floats | None = None

    @property
    def plain(self) -> bool:
        """Whether the kernel can work out the targets and weights by itself."""
        return self.weighting is None and self.radius is None and self.knots is None


class Placer:
    """Its calls return each object's coordinates, then its raw stress and its sum of w delta^2."""

    def __init__(self, rule: Rule, positions: Floats) -> None:
        self.rule, self.positions = rule, positions
        masses = np.ones(len(positions)) if rule.masses is None else rule.masses
        self.frame, scatter = principal_frame(positions.T, masses)
        self.centre, self.frame[0] = self.frame[0].copy(), 0
        self.anchors = positions - self.centre
        self.by_axis = np.ascontiguousarray(self.anchors.T)
        self.size = float(np.sqrt(scatter.trace() / masses.sum()))
        # Least squares on the squared distances, which is exact for an object that lies in the map's space.
        inverse = np.linalg.pinv(scatter * (self.size > 1e-120), 1e-13)
        lever = np.einsum("ij,jm->im", inverse, self.by_axis * masses / -2)
        self.lever = np.ascontiguousarray(np.c_[lever, np.einsum("im,mj,mj->i", lever, self.anchors, self.anchors)])

    def _trilaterate(self, targets: Floats, weights: Floats | None) -> Floats:
        """The same least squares for the rows with gaps; NaN leaves the others to the kernel."""
        guess = np.full((len(targets), len(self.by_axis)), np.nan)
        known = targets == targets if weights is None else weights > 0
        for row in np.flatnonzero(known.any(axis=1) & ~known.all(axis=1)):
            local = self.anchors[known[row]]
            middle = local.mean(axis=0)
            excess = np.square(local - middle).sum(axis=1) - np.square(targets[row, known[row]])
            guess[row] = middle + np.linalg.lstsq(2 * (local - middle), excess - excess.mean(), 1e-7)[0]
        return guess

    def _descend(
        self, targets: Source, weights: Floats | None, starts: Floats | float, search: bool, max_iter: int = MAX_ITER
    ) -> tuple[Floats, Array]:
        """The result about the centre, and the rows with a target of 0."""
        if (masses := self.rule.masses) is not None:
            weights = np.broadcast_to(masses, (targets.n_rows, len(masses))) if weights is None else weights * masses
        criterion = Criterion(targets, None if weights is None else Matrix(weights), self.rule.sammon)
        placed = np.empty((targets.n_rows, len(self.by_axis) + 2))
        placed[:, :-2] = starts
        frame = self.frame if search else None
        return placed, place(criterion, self.by_axis, placed, self.lever, frame, False, max_iter)

    def _terms(self, table: Floats, points: Floats) -> tuple[Matrix, Floats | None]:
        """The targets and weights for objects at these points."""
        rule = self.rule
        if rule.plain:
            return Matrix(table), None
        distances = Features(np.ascontiguousarray(points), self.anchors).rows(np.arange(len(points)))
        if rule.knots is not None:
            return Matrix(np.clip(distances, *self._ranges(table))), None
        if rule.weighting is not None:
            return Matrix(table), rule.weighting(table.ravel(), distances.ravel()).reshape(table.shape)
        return Matrix(table), (distances <= (rule.radius or 0)).astype(np.float64)

    def _ranges(self, table: Floats) -> tuple[Floats, Floats]:
        knots, bounds = self.rule.knots, self.rule.bounds
        assert knots is not None
        assert bounds is not None
        growth = np.maximum(table / knots[-1], 1) if knots[-1] > 0 else 1.0
        if knots[0] > 0:
            knots, bounds = np.r_[0, knots], np.r_[np.zeros((1, 2)), bounds]
        return np.interp(table, knots, bounds[:, 0]) * growth, np.interp(table, knots, bounds[:, 1]) * growth

    def _settle(self, table: Floats, points: Floats) -> Floats:
        """Alternate terms and steps until each object stands still."""
        moving = np.arange(len(table))
        for _ in range(MOST_ROUNDS):
            before = points[moving]
            points[moving] = self._descend(*self._terms(table[moving], before), before, False)[0][:, :-2]
            moving = moving[np.abs(points[moving] - before).max(axis=1) > SETTLED * self.size]
            if not len(moving):
                break
        return points

    def _place_table(self, table: Floats) -> Floats:
        rule = self.rule
        points = self.anchors[np.nanargmin(table, axis=1)]
        if rule.radius is None:
            targets = table if rule.knots is None else np.mean(self._ranges(table), axis=0)
            weights = None if rule.adaptive or rule.weighting is None else self._terms(table, points)[1]
            points = self._descend(Matrix(targets), weights, self._trilaterate(targets, weights), True)[0][:, :-2]
        if rule.adaptive or rule.radius is not None:
            points = self._settle(table, points)
        return self.measure(table, points + self.centre)

    def measure(self, table: Floats, positions: Floats) -> Floats:
        """The result for objects that stay at these positions."""
        points = positions - self.centre
        placed = self._descend(*self._terms(table, points), points, False, 0)[0]
        placed[:, :-2] = positions
        return placed

    def __call__(self, source: Source) -> Floats:
        if self.rule.plain:
            starts = self._trilaterate(source.values, None) if isinstance(source, Matrix) else np.nan
            if source.cost > COSTLY:  # the kernel asks for one row at a time, and several at once come cheaper
                source = Matrix(source.rows(np.arange(source.n_rows)))
            placed, twins = self._descend(source, None, starts, True)
            placed[:, :-2] += self.centre
        else:
            table = source.rows(np.arange(source.n_rows))
            placed, twins = self._place_table(table), np.flatnonzero((table <= 0).any(axis=1))
        if self.rule.snaps and len(twins):
            table = source.rows(twins)
            placed[twins] = self.measure(table, self.positions[np.nanargmin(table, axis=1)])
        return placed
