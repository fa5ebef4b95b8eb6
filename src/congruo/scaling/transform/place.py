"""Placing objects one by one on a fixed map, by the criterion that made it."""

import numpy as np

from congruo._kernels.place import place
from congruo._kernels.sources import Features, Matrix, Source
from congruo._kernels.stress import Terms
from congruo._threads import SERIAL, Team
from congruo._types import Array, Floats
from congruo.scaling.criterion import Criterion
from congruo.scaling.data.objects import zero_means_identical
from congruo.scaling.problem import frame_of, principal_axes, whole_table
from congruo.scaling.transform.anchors import Anchors, NewObjects
from congruo.scaling.transform.gower import projection_onto

MAX_ITER = 200
COSTLY = 12  # past this cost, rows of dissimilarities come cheaper several at once than as the kernel asks for them
FEW_ANCHORS = 256  # they make a rugged stress, and every start cheap
MOST_ROUNDS = 200
ASIDE = 1e-3
SETTLED = 1e-6  # a move, next to the size of the map


class Placer:
    """Places objects among anchors at `positions`, of which each stands for `masses` objects.

    If it `snaps`, an object at 0 from an anchor lands on it.
    """

    def __init__(self, criterion: Criterion, positions: Floats, masses: Floats | None, snaps: bool) -> None:
        self.criterion, self.positions, self.masses, self.snaps = criterion, positions, masses, snaps
        masses = np.ones(len(positions)) if masses is None else masses
        self.centre, axes = principal_axes(positions.T, masses)
        self.frame = frame_of(np.zeros(len(axes)), axes)
        self.anchors = np.ascontiguousarray(positions - self.centre)
        self.by_axis = np.ascontiguousarray(self.anchors.T)
        self.size = float(np.sqrt(np.square(self.anchors).sum(axis=1) @ masses / masses.sum()))
        self.projection = projection_onto(self.by_axis, axes, masses)

    def _trilaterate(self, terms: Terms) -> Floats:
        """Gower's formula for the rows with gaps, on the anchors that each knows. NaN leaves a row to the kernel."""
        guess = np.full((terms.targets.n_rows, len(self.by_axis)), np.nan)
        if not isinstance(terms.targets, Matrix):
            return guess
        targets = terms.targets.values
        known = targets == targets if terms.weights is None else whole_table(terms.weights) > 0
        for row in np.flatnonzero(known.any(axis=1) & ~known.all(axis=1)):
            local = Placer(self.criterion, self.anchors[known[row]], None, False)
            guess[row] = local.centre + local.projection(Matrix(targets[row, known[row]][None]))[0]
        return guess

    def _descend(self, terms: Terms, starts: Floats, search: bool) -> tuple[Floats, Array]:
        """The points about the centre, and the rows with a target of 0."""
        if self.masses is not None:
            weights = np.broadcast_to(self.masses, (len(starts), len(self.masses)))
            if terms.weights is not None:
                weights = whole_table(terms.weights) * weights
            terms = Terms(terms.targets, Matrix(weights), terms.power)
        points, frame = starts.copy(), self.frame if search else None
        lever, offset, few = self.projection.lever, self.projection.offset, len(self.anchors) <= FEW_ANCHORS
        # The peaks that a sample makes at its anchors are its own noise, and not worth stepping past.
        spacing = 2 * self.size / np.sqrt(len(self.anchors)) if few and self.masses is None else np.inf
        _, has_zero = place(
            terms, self.by_axis, points, lever, offset, frame, MAX_ITER, every_start=few, spacing=spacing
        )
        return points, np.flatnonzero(has_zero)

    def _beside_nearest(self, table: Floats) -> Floats:
        """A little outwards of each object's nearest anchor, since on the anchor itself nothing would push it off."""
        nearest = self.anchors[np.nanargmin(table, axis=1)]
        outwards = np.where(nearest.any(axis=1, keepdims=True), nearest, 1.0)
        step = ASIDE * np.minimum(np.nanmin(table, axis=1), self.criterion.radius or np.inf)
        return nearest + outwards * (step / np.linalg.norm(outwards, axis=1))[:, None]

    def _settle(self, table: Floats, points: Floats) -> None:
        """Alternate terms and steps until each object stands still."""
        moving = np.arange(len(table))
        for _ in range(MOST_ROUNDS):
            before = points[moving]
            terms = self.criterion.terms(Matrix(table[moving]), Features(before, self.anchors))
            points[moving] = self._descend(terms, before, False)[0]
            moving = moving[np.abs(points[moving] - before).max(axis=1) > SETTLED * self.size]
            if not len(moving):
                break

    def __call__(self, source: Source) -> Floats:
        """The points of the objects with these dissimilarities to the anchors, a row each."""
        if source.cost > COSTLY:
            source = Matrix(whole_table(source))
        terms = self.criterion.first_terms(source)
        if terms is None:
            points = self._beside_nearest(whole_table(source))
        else:
            points, twins = self._descend(terms, self._trilaterate(terms), True)
        if terms is None or terms.targets is not source:
            twins = np.flatnonzero((whole_table(source) <= 0).any(axis=1))
        if self.criterion.follows_map:
            self._settle(whole_table(source), points)
        points += self.centre
        if self.snaps and len(twins):
            points[twins] = self.positions[np.nanargmin(source.rows(twins), axis=1)]
        return points


def place_among(
    anchors: Anchors, positions: Floats, masses: Floats | None, new: NewObjects, criterion: Criterion, team: Team
) -> Floats:
    """A row for each new object. One whose features equal an anchor's lands on it."""
    placer = Placer(criterion, positions, masses, zero_means_identical(anchors.features))
    points = anchors.map(new, placer, SERIAL if criterion.calls_user else team)
    if new.equals is not None:
        found = new.equals >= 0
        points[found] = positions[new.equals[found]]
    return points
