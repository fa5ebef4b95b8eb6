"""Fitting a mixture of normal distributions: several k-means starts, a short EM from each, a long one from the best."""

from typing import Any, NamedTuple

import numpy as np

from congruo._checks import check_choice, check_count
from congruo._frames import read_features
from congruo._kernels.kmeans import kmeans
from congruo._kernels.mixture import Mixture
from congruo._kernels.sampling import seeds_from
from congruo._memory import require_memory
from congruo._threads import SERIAL
from congruo._types import Array, Floats
from congruo.partitions.latent.stopping import Flag, StoppingTeam

MOST_CLASSES = 1000
MOST_VARIABLES = {"diagonal": 10**5, "full": 1000}
LARGEST, SMALLEST_SPREAD = 1e152, 1e-152  # beyond them a variance leaves float64
RIDGE = 1e-6
SHORT_EM, LONG_EM = (1e-3, 100), (1e-6, 1000)  # the least gain per individual, and the most steps
MOST_STARTS, FEWEST_STARTS = 10, 2
STARTS_BUDGET = 1e7  # multiplications in one step of all the starts
THREADS_FROM = 2e5  # multiplications in one step


class Fit(NamedTuple):
    proportions: Floats
    means: Floats
    covariances: Floats
    classes: Array  # the most probable one of each individual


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


def _best_mixture(points: Floats, standard: Floats, k: int, full: bool, root: int, team: StoppingTeam) -> Mixture:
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

    best = max(run(climb, _distinct_partitions(partitions)), key=merit)
    best.improve(*LONG_EM)
    best.classify()
    return best


def fit_mixture(points: Floats, k: int, covariance: str, root: int, team: StoppingTeam) -> Fit:
    """Fit in standard units. Constant columns take no part, and come back with variance 0."""
    p, n = points.shape
    full = covariance == "full"
    spans = np.ptp(points, axis=1)
    varying = np.flatnonzero(spans)
    means, covariances = np.tile(points[:, 0], (k, 1)), np.zeros((k, p, p) if full else (k, p))
    if len(varying) == 0:
        return Fit(np.ones(1), means, covariances, np.zeros(n, np.int32))
    standard = points[varying]
    centre = standard.mean(axis=1)
    standard -= centre[:, None]
    standard /= spans[varying, None]
    spread = np.sqrt(np.einsum("ij,ij->i", standard, standard) / n)
    standard /= spread[:, None]
    units = spans[varying] * spread

    mixture = _best_mixture(points, standard, k, full, root, team)
    roots = mixture.roots * units[:, None]
    means[:, varying] = mixture.means * units + centre
    if full:
        covariances[:, varying[:, None], varying] = roots @ roots.mT
    else:
        covariances[:, varying] = roots[:, :, 0] ** 2
    order = np.argsort(-mixture.sizes, kind="stable")
    return Fit(mixture.sizes[order] / n, means[order], covariances[order], np.argsort(order)[mixture.labels])
