"""Placing objects one by one on a fixed map, by the criterion that made it."""

from dataclasses import dataclass

import numpy as np

from congruo._kernels.criterion import Criterion
from congruo._kernels.placing import place
from congruo._kernels.sources import Matrix
from congruo._kernels.survey import project_squares
from congruo._types import Floats
from congruo.placement.metrics import Metric
from congruo.placement.reweighting import Weighting

MAX_ITER = 200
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


class Placer:
    def __init__(self, rule: Rule, positions: Floats) -> None:
        self.rule, self.positions = rule, positions
        self.masses = np.ones(len(positions)) if rule.masses is None else rule.masses
        self.centre = np.average(positions, axis=0, weights=self.masses)
        self.anchors = positions - self.centre
        self.by_axis = np.ascontiguousarray(self.anchors.T)
        scatter = np.einsum("m,im,jm->ij", self.masses, self.by_axis, self.by_axis)
        self.size = float(np.sqrt(scatter.trace() / self.masses.sum()))
        self.mirror = np.linalg.eigh(scatter)[1][:, 0].copy()
        self.lever = np.einsum("ij,jm->im", np.linalg.pinv(scatter, 1e-13), self.by_axis * self.masses / -2, order="C")
        self.squares = np.square(self.anchors).sum(axis=1)

    def _trilaterate(self, targets: Floats) -> Floats:
        """Least squares on the squared distances, which is exact for an object that lies in the map's space."""
        guess = np.empty((len(targets), len(self.by_axis)))
        project_squares(targets, self.lever, guess)
        guess -= (self.lever * self.squares).sum(axis=1)
        for row in np.flatnonzero(np.isnan(guess[:, 0])):
            known = ~np.isnan(targets[row])
            middle = self.anchors[known].mean(axis=0)
            local = self.anchors[known] - middle
            excess = np.square(local).sum(axis=1) - np.square(targets[row, known])
            guess[row] = middle + np.linalg.lstsq(2 * local, excess - excess.mean(), 1e-7)[0]
        return guess

    def _descend(self, targets: Floats, weights: Floats | None, starts: Floats) -> Floats:
        """Each row's coordinates, raw stress and sum of w delta^2."""
        if self.rule.masses is not None:
            weights = np.broadcast_to(self.masses, targets.shape) if weights is None else weights * self.masses
        gaps = weights is None and bool(np.isnan(targets.min()))
        criterion = Criterion(Matrix(targets), None if weights is None else Matrix(weights), self.rule.sammon, gaps)
        points, sums = np.empty((len(targets), len(self.by_axis))), np.empty((len(targets), 2))
        place(
            criterion, self.by_axis, starts, self.mirror if starts.shape[1] > 1 else None, MAX_ITER, True, points, sums
        )
        return np.hstack([points, sums])

    def _terms(self, table: Floats, points: Floats) -> tuple[Floats, Floats | None]:
        """The targets and weights for objects at these points."""
        rule = self.rule
        distances = Metric("euclidean").between(np.ascontiguousarray(points), self.anchors).rows(np.arange(len(points)))
        if rule.knots is not None:
            return np.clip(distances, *self._ranges(table)), None
        if rule.weighting is not None:
            return table, rule.weighting(table.ravel(), distances.ravel()).reshape(table.shape)
        assert rule.radius is not None
        return table, (distances <= rule.radius).astype(np.float64)

    def _ranges(self, table: Floats) -> tuple[Floats, Floats]:
        knots, bounds = self.rule.knots, self.rule.bounds
        assert knots is not None
        assert bounds is not None
        growth = np.maximum(table / knots[-1], 1) if knots[-1] > 0 else 1.0
        if knots[0] > 0:
            knots, bounds = np.r_[0, knots], np.r_[np.zeros((1, 2)), bounds]
        return np.interp(table, knots, bounds[:, 0]) * growth, np.interp(table, knots, bounds[:, 1]) * growth

    def _settle(self, table: Floats, placed: Floats) -> None:
        """Alternate terms and steps until each object stands still."""
        moving = np.arange(len(table))
        for _ in range(MOST_ROUNDS):
            points = placed[moving, :-2]
            placed[moving] = self._descend(*self._terms(table[moving], points), np.ascontiguousarray(points[:, None]))
            moving = moving[np.abs(placed[moving, :-2] - points).max(axis=1) > SETTLED * self.size]
            if not len(moving):
                break

    def __call__(self, table: Floats) -> Floats:
        """Each row's coordinates, then its raw stress and its sum of w delta^2."""
        rule, nearest = self.rule, table.argmin(axis=1)
        if np.isnan(table[np.arange(len(table)), nearest]).any():
            nearest = np.nanargmin(table, axis=1)
        if rule.radius is not None:
            placed = np.hstack([self.anchors[nearest], np.zeros((len(table), 2))])
        else:
            targets = table if rule.knots is None else np.mean(self._ranges(table), axis=0)
            starts = np.stack([self._trilaterate(targets), self.anchors[nearest]], axis=1)
            fixed = rule.weighting is not None and not rule.adaptive
            placed = self._descend(targets, self._terms(table, starts[:, 1])[1] if fixed else None, starts)
        if rule.adaptive or rule.radius is not None:
            self._settle(table, placed)
        placed[:, :-2] += self.centre
        if rule.snaps:
            twins = np.flatnonzero(table[np.arange(len(table)), nearest] <= 0)
            placed[twins, :-2] = self.positions[nearest[twins]]
        return placed
