"""A weighted stress to minimise, in the kernels' units. Maps here are stored by axis: [axis][object]."""

import math
import operator
from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from congruo._kernels.pair_passes import connect
from congruo._kernels.sources import Features, Source
from congruo._kernels.stress import Criterion
from congruo._threads import SERIAL, Team
from congruo._types import Array, Floats
from congruo.scaling.data.bands import over_bands
from congruo.scaling.data.objects import FeatureRows, Objects
from congruo.scaling.data.pairs import Pairs


class Audit(NamedTuple):
    stresses: Floats  # of each object's pairs
    degrees: Floats  # the weight of each object's pairs
    normaliser: float  # sum w delta^2
    squares: float  # sum w d^2

    @property
    def raw(self) -> float:
        return float(self.stresses.sum()) / 2

    @property
    def normalized(self) -> float:
        return self.raw / self.normaliser if self.normaliser else math.inf if self.raw else 0.0


def centred(points: Floats) -> Floats:
    return points - np.add.reduce(points, axis=-1, keepdims=True) / points.shape[-1]  # np.mean is slow on small maps


def distances_on(points: Floats) -> Features:
    rows = np.ascontiguousarray(points.T)
    return Features(rows, rows)


def audit_band(criterion: Criterion, distances: Source, first: int, last: int) -> Audit:
    sums = np.zeros((2, distances.n_cols))
    return Audit(sums[0], sums[1], *criterion.audit(distances, first, last, sums))


def add_up(audits: Iterator[Audit]) -> Audit:
    total = next(audits)
    for band in audits:
        total = Audit._make(map(operator.add, total, band))
    return total


def audit(criterion: Criterion, points: Floats, team: Team) -> Audit:
    distances = distances_on(points)
    cost = criterion.targets.cost + distances.cost
    return add_up(over_bands(lambda *band: audit_band(criterion, distances, *band), distances.n_cols, team, cost))


@dataclass(frozen=True, eq=False)
class Problem:
    pairs: Pairs
    weights: Pairs | None = None
    sammon: bool = False
    leaders: Array | None = None  # for each object, the last one identical to it
    frozen: Source | None = None
    radius: float = math.inf

    @property
    def weight_source(self) -> Source | None:
        return None if self.weights is None else self.weights.source

    @property
    def weighted(self) -> bool:
        return self.sammon or self.weights is not None or self.frozen is not None or self.pairs.n_missing > 0

    @property
    def known_share(self) -> float:
        """Roughly the share of the pairs that count."""
        share = self.pairs.n_known / max(self.pairs.n_known + self.pairs.n_missing, 1)
        return share if self.weights is None else min(share, 1 - self.weights.n_zeros / max(self.weights.n_known, 1))

    @property
    def stress_exponent(self) -> int:
        """The raw stress times 2 to this power is in the user's units."""
        return self.pairs.exponent * (1 if self.sammon else 2) + (0 if self.weights is None else self.weights.exponent)

    def criterion(self, ceiling: float = math.inf) -> Criterion:
        gaps = self.pairs.n_missing > 0
        return Criterion(self.pairs.source, self.weight_source, self.sammon, gaps, ceiling, self.frozen, self.radius)

    def totals(self, points: Floats, team: Team) -> Audit:
        """All of the audit but the stresses, which equal weights give without a pass."""
        if self.weighted:
            return audit(self.criterion(), points, team)
        n = self.pairs.n
        return Audit(np.zeros(n), np.full(n, n - 1.0), self.pairs.squares, n * float(np.square(centred(points)).sum()))

    def join_twins(self, points: Floats) -> Floats:
        return points if self.leaders is None else np.ascontiguousarray(points[..., self.leaders])


def find_leaders(objects: Objects, pairs: Pairs) -> Array | None:
    """Objects are identical if they are at 0 from each other and at the same dissimilarity from the rest."""
    if not pairs.n_zeros:
        return None
    leaders = np.arange(pairs.n)
    for follower in np.flatnonzero(pairs.next_zero < pairs.n)[::-1].tolist():
        twins = np.array([follower, pairs.next_zero[follower]])
        if not (isinstance(objects, FeatureRows) and objects.metric.kernel):
            rows = pairs.source.rows(twins)
            rows[:, twins] = 0
            if (np.abs(rows[0] - rows[1]) > 1e-12 * pairs.highest).any():
                continue
        leaders[follower] = leaders[twins[1]]
    return leaders


def check_connected(problem: Problem, objects: Objects) -> None:
    if problem.known_share == 1:
        return
    n, source = problem.pairs.n, problem.pairs.source
    parents, n_groups = np.arange(n), n

    def join(first: int, last: int) -> None:
        nonlocal n_groups
        n_groups = connect(source, problem.weight_source, first, last, parents, n_groups)

    list(over_bands(join, n, SERIAL, 4 * source.cost))
    if n_groups > 1:
        stranger = int(np.flatnonzero(parents == np.arange(n))[1])
        raise ValueError(
            f"the missing dissimilarities and pairs of weight 0 split the objects into {n_groups:,} unconnected "
            f"groups: nothing links {objects.names.row(0)} to {objects.names.row(stranger)}; place each group alone"
        )
