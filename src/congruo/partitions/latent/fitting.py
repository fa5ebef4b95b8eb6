"""Fitting a mixture of normal distributions: several k-means starts, a short EM from each, a long one from the best."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from congruo._checks import check_choice, check_count
from congruo._frames import read_features
from congruo._kernels.cells import from_dense
from congruo._kernels.kmeans import kmeans
from congruo._kernels.mixture import Mixture
from congruo._kernels.sampling import seeds_from
from congruo._memory import require_memory
from congruo._threads import SERIAL, Flag, Team
from congruo._types import Array, Floats
from congruo.partitions.latent.tails import improve_with_tails
from congruo.partitions.pairing import best_by_kappa

MOST_CLASSES = 1000
MOST_VARIABLES = {"diagonal": 10**5, "full": 1000}
LARGEST, SMALLEST_SPREAD = 1e152, 1e-152  # beyond them a variance leaves float64
RIDGE = 1e-6
# The least gain per individual, and the most steps.
SHORT_EM, LONG_EM, PAIRED_EM = (1e-3, 100), (1e-6, 1000), (1e-4, 1000)
MOMENTUM, OVERSHOOT = 0.95, 0.8
MOST_STARTS, FEWEST_STARTS = 10, 2
STARTS_BUDGET = 1e7  # multiplications in one step of all the starts
THREADS_FROM = 1e6  # multiplications in one step


class Fit(NamedTuple):
    proportions: Floats
    means: Floats
    covariances: Floats
    tails: dict[tuple[int, ...], float]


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
    step = 2 * enough + 4096 // len(points)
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


def _best_mixture(points: Floats, standard: Floats, k: int, full: bool, root: int, team: Team) -> Mixture:
    p, n = standard.shape
    step_cost = n * k * (p * (p if full else 1) + 4 * p + 30)
    seeds = seeds_from(root, 0, int(np.clip(STARTS_BUDGET / step_cost, FEWEST_STARTS, MOST_STARTS)))
    run = (team if step_cost > THREADS_FROM else SERIAL).map

    def partition(start: int) -> Array:
        """The data's own units may show the classes or hide them, so the starts take turns with standard units."""
        n_init = 3 if start < FEWEST_STARTS else 1
        return kmeans(points[None], k, seeds[start : start + 1], n_init, True, start % 2 == 1, team.stop)[0]

    partitions = run(partition, range(len(seeds)))
    ridge = _ridge(standard, partitions[1], k, team.stop)

    def climb(labels: Array) -> Mixture:
        mixture = Mixture(standard, labels, k, full, ridge, team.stop)
        mixture.improve(*SHORT_EM)
        return mixture

    def merit(mixture: Mixture) -> tuple[int, float]:
        """A class too small to have a covariance owes its high likelihood to the ridge."""
        return -int(np.sum(mixture.sizes < (p if full else 1) + 0.5)), mixture.likelihood

    return max(run(climb, _distinct_partitions(partitions)), key=merit)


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


class _Block:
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
        self.mixture = _best_mixture(points, standard, k, self.full, root, team)

    def fit(self, order: Array) -> Fit:
        """The mixture in the data's units, with its classes in the given order."""
        (p, n), k, varying = self.points.shape, len(order), self.varying
        means, covariances = np.tile(self.points[:, 0], (k, 1)), np.zeros((k, p, p) if self.full else (k, p))
        means[:, varying] = self.mixture.means[order] * self.units + self.centre
        roots = self.mixture.roots[order] * self.units[:, None]
        if self.full:
            covariances[:, varying[:, None], varying] = roots @ roots.mT
        else:
            covariances[:, varying] = roots[:, :, 0] ** 2
        if degrees := self.mixture.degrees:
            covariances *= degrees / (degrees - 2)
        return Fit(self.mixture.sizes[order] / n, means, covariances, {tuple(range(p)): degrees} if degrees else {})

    def largest_first(self) -> Array:
        return np.argsort(-self.mixture.sizes, kind="stable")


def fit_mixture(points: Floats, k: int, covariance: str, root: int, team: Team) -> Fit:
    if not np.ptp(points, axis=1).any():
        p = len(points)
        return Fit(np.ones(1), points[:, :1].T, np.zeros((1, p, p) if covariance == "full" else (1, p)), {})
    block = _Block(points, k, covariance, root, team)
    _improve_with_momentum(block.mixture, *LONG_EM)
    return block.fit(block.largest_first())


def fit_paired(blocks: Sequence[Floats], k: int, covariance: str, roots: Array, team: Team) -> tuple[Fit, Fit]:
    """A mixture for each of two blocks, with the classes that correspond in the same places.

    One block alone tells poorly how far its classes overlap, so the last steps let each inform the other.
    """
    first, second = team.map(lambda side: _Block(blocks[side], k, covariance, int(roots[side]), team), (0, 1))
    table = improve_with_tails(first.mixture, second.mixture, *PAIRED_EM)
    # The floor keeps a class that has emptied in the pairing.
    partners = np.array(best_by_kappa(from_dense(np.maximum(table, 1e-9))).partners)
    order = first.largest_first()
    return first.fit(order), second.fit(partners[order])
