"""A weighted stress to minimise, in the kernels' units. Maps here are stored by axis: [axis][object]."""

import math
import operator
from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from congruo._kernels.pair_passes import connect
from congruo._kernels.sources import Features, Source
from congruo._kernels.stress import Terms
from congruo._threads import SERIAL, Team
from congruo._types import Array, Floats
from congruo.scaling.data.bands import over_bands
from congruo.scaling.data.objects import Objects, zero_means_identical
from congruo.scaling.data.pairs import Pairs


class StressSums(NamedTuple):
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


def principal_axes(points: Floats, masses: Floats) -> tuple[Floats, Floats]:
    """A map's centre, and its principal axes as columns, the thinnest first."""
    centre = (points * masses).sum(axis=1) / masses.sum()
    centred = points - centre[:, None]
    return centre, np.linalg.eigh(np.einsum("im,jm->ij", centred * masses, centred))[1]


def frame_of(centre: Floats, axes: Floats) -> Floats:
    """What an object is mirrored and turned in: the centre, the thinnest axis and the widest."""
    return np.array([centre, axes[:, 0], axes[:, -1]])


def distances_on(points: Floats) -> Features:
    rows = np.ascontiguousarray(points.T)
    return Features(rows, rows)


def whole_table(source: Source) -> Floats:
    return source.rows(np.arange(source.n_rows))


def sum_band(terms: Terms, distances: Source, first: int, last: int) -> StressSums:
    sums = np.zeros((2, distances.n_cols))
    return StressSums(sums[0], sums[1], *terms.add_stress(distances, first, last, sums))


def add_up(bands: Iterator[StressSums]) -> StressSums:
    total = next(bands)
    for band in bands:
        total = StressSums._make(map(operator.add, total, band, strict=True))
    return total


def sum_stress(terms: Terms, points: Floats, team: Team) -> StressSums:
    distances = distances_on(points)
    cost = terms.targets.cost + distances.cost
    return add_up(over_bands(lambda *band: sum_band(terms, distances, *band), distances.n_cols, team, cost))


@dataclass(frozen=True, eq=False)
class Problem:
    """The sum over the pairs of w (delta - d)^2 / delta^power."""

    pairs: Pairs
    weights: Pairs | None = None
    power: int = 0
    representatives: Array | None = None  # for each object, the last one identical to it

    @property
    def weight_source(self) -> Source | None:
        return None if self.weights is None else self.weights.source

    @property
    def weighted(self) -> bool:
        return self.power > 0 or self.weights is not None or self.pairs.n_missing > 0

    @property
    def known_share(self) -> float:
        """Roughly the share of the pairs that count."""
        share = self.pairs.n_known / max(self.pairs.n_known + self.pairs.n_missing, 1)
        return share if self.weights is None else min(share, 1 - self.weights.n_zeros / max(self.weights.n_known, 1))

    @property
    def has_unlike_pairs_at_0(self) -> bool:
        """Whether some objects at 0 from each other are not identical, as in rounded dissimilarities."""
        sizes = np.bincount([0] if self.representatives is None else self.representatives)
        return self.pairs.n_zeros > int(sizes @ (sizes - 1)) // 2

    @property
    def stress_exponent(self) -> int:
        """The raw stress times 2 to this power is in the user's units."""
        return self.pairs.exponent * (2 - self.power) + (0 if self.weights is None else self.weights.exponent)

    def terms(self) -> Terms:
        gaps = self.pairs.n_missing > 0
        return Terms(self.pairs.source, self.weight_source, self.power, gaps)

    def measure(self, points: Floats, team: Team) -> StressSums:
        return sum_stress(self.terms(), points, team)

    def totals(self, points: Floats, team: Team) -> StressSums:
        """All the sums but the stresses, which equal weights give without a pass."""
        if self.weighted:
            return self.measure(points, team)
        n = self.pairs.n
        return StressSums(
            np.zeros(n), np.full(n, n - 1.0), self.pairs.squares, n * float(np.square(centred(points)).sum())
        )

    def join_twins(self, points: Floats) -> Floats:
        return points if self.representatives is None else np.ascontiguousarray(points[..., self.representatives])


def find_representatives(objects: Objects, pairs: Pairs) -> Array | None:
    """Objects are identical if they are at 0 from each other and at the same dissimilarity from the rest."""
    if not pairs.n_zeros:
        return None
    representatives = np.arange(pairs.n)
    for follower in np.flatnonzero(pairs.next_zero < pairs.n)[::-1].tolist():
        twins = np.array([follower, pairs.next_zero[follower]])
        if not zero_means_identical(objects):
            rows = pairs.source.rows(twins)
            rows[:, twins] = 0
            if not np.allclose(rows[0], rows[1], rtol=0, atol=1e-12 * pairs.highest, equal_nan=True):
                continue
        representatives[follower] = representatives[twins[1]]
    return representatives


def find_parts(problem: Problem) -> Array:
    """For each object, the first one that a chain of known pairs links it to."""
    n, source = problem.pairs.n, problem.pairs.source
    parents, n_groups = np.arange(n), n

    def join(first: int, last: int) -> None:
        nonlocal n_groups
        n_groups = connect(source, problem.weight_source, first, last, parents, n_groups)

    list(over_bands(join, n, SERIAL, 4 * source.cost))
    while (parents[parents] != parents).any():
        parents = parents[parents]
    return parents


def check_connected(problem: Problem, objects: Objects) -> None:
    if problem.known_share < 1 and len(firsts := np.unique(find_parts(problem))) > 1:
        raise ValueError(
            f"the missing dissimilarities and pairs of weight 0 split the objects into {len(firsts):,} unconnected "
            f"groups: nothing links {objects.names.row(0)} to {objects.names.row(int(firsts[1]))}; place each alone"
        )
