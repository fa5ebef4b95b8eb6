"""Fitting a mixture of normal distributions: several k-means starts, a short EM from each, a long one from the best."""

from typing import Any, NamedTuple

import numpy as np

from congruo._checks import check_choice, check_count
from congruo._frames import read_features
from congruo._kernels.kmeans import kmeans
from congruo._kernels.mixture import Mixture
from congruo._kernels.sampling import seeds_from
from congruo._memory import require_memory
from congruo._threads import SERIAL, Flag, Team
from congruo._types import Array, Floats

MOST_CLASSES = 1000
MOST_VARIABLES = {"diagonal": 10**5, "full": 1000}
LARGEST, SMALLEST_SPREAD = 1e152, 1e-152  # beyond them a variance leaves float64
RIDGE = 1e-6
# The least gain per individual, and the most steps.
SHORT_EM, LONG_EM = (1e-3, 100), (1e-6, 1000)
MOMENTUM, OVERSHOOT = 0.95, 0.8
MOST_STARTS, FEWEST_STARTS = 10, 2
STARTS_BUDGET = 1e7  # multiplications in one step of all the starts
THREADS_FROM = 1e6  # multiplications in one step


class Fit(NamedTuple):
    proportions: Floats
    means: Floats
    covariances: Floats
    tails: dict[tuple[int, ...], float] | None = None
    members: dict[tuple[int, ...], tuple[Floats, Floats]] | None = None


def read_block(data: Any, name: str, n_classes: int, covariance: str) -> Floats:
    """The data by axis, once it is known that a model can be fitted to them."""
    check_count("n_classes", n_classes, maximum=MOST_CLASSES)
    check_choice("covariance", covariance, MOST_VARIABLES)
    values, names = read_features(data, name)
    n, p = values.shape
    if p > MOST_VARIABLES[covariance]:
        raise ValueError(
            f"{name} has {p:,} columns, and covariance={covariance!r} takes at most {MOST_VARIABLES[covariance]:,}; "
            "reduce them with pca" + ", or pass covariance='diagonal'" * (covariance == "full")
        )
    matrices = 5 * n_classes * p * (p if covariance == "full" else 1)
    require_memory(8 * (5 * n * (p + 2) + MOST_STARTS * matrices), f"fitting {name}", "use fewer rows or columns")
    points = np.array(values.T, np.float64, order="C")
    low, high = points.min(axis=1), points.max(axis=1)
    with np.errstate(over="ignore"):
        extreme = (np.maximum(high, -low) > LARGEST) | ((high > low) & (high - low < SMALLEST_SPREAD))
    if extreme.any():
        raise ValueError(
            f"the variance of column {names.column(int(extreme.argmax()))} of {name} may not fit in float64; rescale "
            f"it so that its values stay under {LARGEST:g} and span more than {SMALLEST_SPREAD:g}"
        )
    if (distinct := _count_distinct(points, n_classes)) < n_classes:
        raise ValueError(
            f"n_classes is {n_classes}, but {name} has only {distinct} distinct row{'s' * (distinct > 1)}; "
            "ask for fewer classes"
        )
    return points


def _count_distinct(points: Floats, enough: int) -> int:
    seen: set[tuple[float, ...]] = set()
    step = 2 * enough + 256 // len(points)
    for start in range(0, points.shape[1], step):
        seen.update(map(tuple, points[:, start : start + step].T.tolist()))
        if len(seen) >= enough:
            break
    return len(seen)


def _ridge(points: Floats, labels: Array, k: int, stop: Flag) -> Floats:
    """A small share of each axis's variance within the classes. Distant classes would inflate the total variance."""
    classes = Mixture(points, labels, k, False, np.full(len(points), 1e-100), stop)
    within = np.average(classes.roots[:, :, 0] ** 2, axis=0, weights=classes.sizes)
    return RIDGE * np.where(within > 1e-26, within, 1)


def _distinct_partitions(partitions: list[Array]) -> list[Array]:
    """Starts that end with the same class sizes have, all but surely, found the same partition."""
    return list({np.sort(np.bincount(labels)).tobytes(): labels for labels in partitions}.values())


def too_small(mixture: Mixture) -> int:
    """How many classes are too small to have a covariance, and so owe their high likelihood to the ridge."""
    return int(np.sum(mixture.sizes < mixture.roots.shape[2] + 0.5))


def _improve_with_momentum(mixture: Mixture, tolerance: float, most_steps: int) -> None:
    """EM creeps where classes overlap, so each step starts beyond the last one's end. Only a plain step can stop it."""
    start = reached = mixture.parameters.copy()
    best, pushed = mixture.likelihood, False
    for _ in range(most_steps):
        mixture.improve(0, 1)
        gain, previous = mixture.likelihood - best, reached
        if gain < tolerance and not pushed:
            return
        if gain >= 0:
            reached, best = mixture.parameters.copy(), mixture.likelihood
        start = reached + MOMENTUM * (reached - previous) + OVERSHOOT * (reached - start)
        if not (pushed := gain >= tolerance and mixture.adopt(start)):
            mixture.adopt(start := reached)
    mixture.adopt(reached)


class Block:
    """Variables in standard units, and the best of the short fits to them. Constant columns take no part."""

    def __init__(self, points: Floats, k: int, covariance: str, root: int, team: Team) -> None:
        spans = np.ptp(points, axis=1)
        self.points, self.full, self.varying = points, covariance == "full", np.flatnonzero(spans)
        standard = points[self.varying]
        self.centre = standard.mean(axis=1)
        standard -= self.centre[:, None]
        standard /= spans[self.varying, None]
        spread = np.sqrt(np.einsum("ij,ij->i", standard, standard) / points.shape[1])
        standard /= spread[:, None]
        self.units = spans[self.varying] * spread
        self.standard, self.k, self.stop = standard, k, team.stop

        p, n = standard.shape
        step_cost = n * k * (p * (p if self.full else 1) + 4 * p + 30)
        seeds = seeds_from(root, 0, int(np.clip(STARTS_BUDGET / step_cost, FEWEST_STARTS, MOST_STARTS)))
        run = (team if step_cost > THREADS_FROM else SERIAL).map
        partitions = run(lambda start: self._partition(start, seeds), range(len(seeds)))
        self.ridge = _ridge(standard, partitions[1], k, team.stop)
        self.mixture = max(run(self._short_fit, _distinct_partitions(partitions)), key=self._merit)

    def _partition(self, start: int, seeds: Array) -> Array:
        """The data's own units may show the classes or hide them, so the starts take turns with standard units."""
        n_init = 3 if start < FEWEST_STARTS else 1
        return kmeans(self.points[None], self.k, seeds[start : start + 1], n_init, True, start % 2 == 1, self.stop)[0]

    def started(self, labels: Array) -> Mixture:
        return Mixture(self.standard, labels, self.k, self.full, self.ridge, self.stop)

    def _short_fit(self, labels: Array) -> Mixture:
        mixture = self.started(labels)
        mixture.improve(*SHORT_EM)
        return mixture

    def _merit(self, mixture: Mixture) -> tuple[int, float]:
        return -too_small(mixture), mixture.likelihood

    def resampled(self, weights: Floats) -> Fit:
        """Classes made of the data's rows, with these k x n weights."""
        sizes = weights.sum(axis=1)
        shares = weights / sizes[:, None]
        means = shares @ self.standard.T
        gaps = ((self.standard - mean[:, None]) * np.sqrt(share) for mean, share in zip(means, shares, strict=True))
        scatters = np.array([gap @ gap.T if self.full else (gap * gap).sum(axis=1) for gap in gaps])
        members = {tuple(range(len(self.points))): (self.points.T, weights)}
        return self._in_units(sizes, means, scatters)._replace(members=members)

    def fit(self, mixture: Mixture, order: Array) -> Fit:
        """The mixture, with its classes in the given order."""
        roots, degrees = mixture.roots[order], mixture.degrees
        scatters = (roots @ roots.mT if self.full else roots[:, :, 0] ** 2) * (degrees / (degrees - 2) or 1)
        tails = {tuple(range(len(self.points))): degrees} if degrees else None
        return self._in_units(mixture.sizes[order], mixture.means[order], scatters)._replace(tails=tails)

    def _in_units(self, sizes: Floats, centres: Floats, scatters: Floats) -> Fit:
        (p, n), k, varying = self.points.shape, self.k, self.varying
        means, covariances = np.tile(self.points[:, 0], (k, 1)), np.zeros((k, p, p) if self.full else (k, p))
        means[:, varying] = centres * self.units + self.centre
        if self.full:
            covariances[:, varying[:, None], varying] = scatters * np.outer(self.units, self.units)
        else:
            covariances[:, varying] = scatters * self.units**2
        return Fit(sizes / n, means, covariances)


def fit_mixture(points: Floats, k: int, covariance: str, root: int, team: Team) -> Fit:
    if not np.ptp(points, axis=1).any():
        p = len(points)
        return Fit(np.ones(1), points[:, :1].T, np.zeros((1, p, p) if covariance == "full" else (1, p)))
    block = Block(points, k, covariance, root, team)
    _improve_with_momentum(block.mixture, *LONG_EM)
    return block.fit(block.mixture, np.argsort(-block.mixture.sizes, kind="stable"))
