"""Placing objects one by one on a fixed map, by the criterion that made it."""

import numpy as np

from congruo._kernels.place import place
from congruo._kernels.sources import Features, Matrix, Source
from congruo._kernels.stress import Terms
from congruo._types import Array, Floats
from congruo.scaling.criterion import Criterion
from congruo.scaling.problem import whole_table

MAX_ITER = 200
COSTLY = 12  # past this cost, rows of dissimilarities come cheaper several at once than as the kernel asks for them
MOST_ROUNDS = 200
SETTLED = 1e-6  # a move, next to the size of the map


def principal_frame(points: Floats, masses: Floats) -> tuple[Floats, Floats]:
    """A map's centre, its thinnest direction and its widest, as rows; and its scatter matrix."""
    centre = (points * masses).sum(axis=1) / masses.sum()
    centred = points - centre[:, None]
    scatter = np.einsum("im,jm->ij", centred * masses, centred)
    directions = np.linalg.eigh(scatter)[1]
    return np.array([centre, directions[:, 0], directions[:, -1]]), scatter


class Placer:
    """Places objects among anchors at `positions`, of which each stands for `masses` objects.

    If it `snaps`, an object at 0 from an anchor lands on it.
    """

    def __init__(self, criterion: Criterion, positions: Floats, masses: Floats | None, snaps: bool) -> None:
        self.criterion, self.positions, self.masses, self.snaps = criterion, positions, masses, snaps
        masses = np.ones(len(positions)) if masses is None else masses
        self.frame, scatter = principal_frame(positions.T, masses)
        self.centre, self.frame[0] = self.frame[0].copy(), 0
        self.anchors = positions - self.centre
        self.by_axis = np.ascontiguousarray(self.anchors.T)
        self.size = float(np.sqrt(scatter.trace() / masses.sum()))
        # Least squares on the squared distances, which is exact for an object that lies in the map's space.
        inverse = np.linalg.pinv(scatter * (self.size > 1e-120), 1e-13)
        lever = np.einsum("ij,jm->im", inverse, self.by_axis * masses / -2)
        self.lever = np.ascontiguousarray(np.c_[lever, np.einsum("im,mj,mj->i", lever, self.anchors, self.anchors)])

    def _trilaterate(self, terms: Terms) -> Floats:
        """The same least squares for the rows with gaps; NaN leaves the others to the kernel."""
        guess = np.full((terms.targets.n_rows, len(self.by_axis)), np.nan)
        if not isinstance(terms.targets, Matrix):
            return guess
        targets = terms.targets.values
        known = targets == targets if terms.weights is None else whole_table(terms.weights) > 0
        for row in np.flatnonzero(known.any(axis=1) & ~known.all(axis=1)):
            local = self.anchors[known[row]]
            middle = local.mean(axis=0)
            excess = np.square(local - middle).sum(axis=1) - np.square(targets[row, known[row]])
            guess[row] = middle + np.linalg.lstsq(2 * (local - middle), excess - excess.mean(), 1e-7)[0]
        return guess

    def _descend(self, terms: Terms, starts: Floats, search: bool, max_iter: int = MAX_ITER) -> tuple[Floats, Array]:
        """The result about the centre, and the rows with a target of 0."""
        if self.masses is not None:
            weights = np.broadcast_to(self.masses, (len(starts), len(self.masses)))
            if terms.weights is not None:
                weights = whole_table(terms.weights) * weights
            terms = Terms(terms.targets, Matrix(weights), terms.power)
        placed = np.empty((len(starts), len(self.by_axis) + 2))
        placed[:, :-2] = starts
        frame = self.frame if search else None
        return placed, place(terms, self.by_axis, placed, self.lever, frame, False, max_iter)

    def _terms_at(self, table: Floats, points: Floats) -> Terms:
        return self.criterion.terms(Matrix(table), Features(np.ascontiguousarray(points), self.anchors))

    def _settle(self, table: Floats, points: Floats) -> Floats:
        """Alternate terms and steps until each object stands still."""
        moving = np.arange(len(table))
        for _ in range(MOST_ROUNDS):
            before = points[moving]
            points[moving] = self._descend(self._terms_at(table[moving], before), before, False)[0][:, :-2]
            moving = moving[np.abs(points[moving] - before).max(axis=1) > SETTLED * self.size]
            if not len(moving):
                break
        return points

    def measure(self, table: Floats, positions: Floats) -> Floats:
        """The result for objects that stay at these positions."""
        points = positions - self.centre
        placed = self._descend(self._terms_at(table, points), points, False, 0)[0]
        placed[:, :-2] = positions
        return placed

    def __call__(self, source: Source) -> Floats:
        """Each object's coordinates, then its raw stress and its sum of w delta^2."""
        if source.cost > COSTLY:
            source = Matrix(whole_table(source))
        terms = self.criterion.first_terms(source)
        if terms is not None and terms.targets is source:
            placed, twins = self._descend(terms, self._trilaterate(terms), True)
        else:
            table = whole_table(source)
            twins = np.flatnonzero((table <= 0).any(axis=1))
            if terms is None:
                placed = np.pad(self.anchors[np.nanargmin(table, axis=1)], ((0, 0), (0, 2)))
            else:
                placed = self._descend(terms, self._trilaterate(terms), True)[0]
        if self.criterion.follows_map:
            self._settle(whole_table(source), placed[:, :-2])
        placed[:, :-2] += self.centre
        if self.criterion.follows_map or self.criterion.calls_user:
            placed = self.measure(whole_table(source), placed[:, :-2])
        if self.snaps and len(twins):
            table = source.rows(twins)
            placed[twins] = self.measure(table, self.positions[np.nanargmin(table, axis=1)])
        return placed
