"""Fitting a mixture of normal distributions: several k-means starts, a short EM from each, a long one from the best."""

from typing import Any

import numpy as np

from congruo._checks import check_choice, check_count
from congruo._frames import NO_NAMES, read_features
from congruo._kernels.elliptical import EllipticalMixture
from congruo._kernels.kmeans import kmeans
from congruo._kernels.sampling import seeds_from
from congruo._linalg.centred import standardise
from congruo._memory import require_memory
from congruo._threads import SERIAL, Flag, Team
from congruo._types import Array, Floats
from congruo.concordance.em import MOST_CLASSES, improve_with_momentum

MOST_VARIABLES = {"diagonal": 10**5, "full": 1000}
LARGEST, SMALLEST_SPREAD = 1e152, 1e-152  # beyond them a variance leaves float64
RIDGE = 1e-6
# The least gain per individual, and the most steps.
SHORT_EM, LONG_EM = (1e-3, 100), (1e-6, 1000)
MOST_STARTS, FEWEST_STARTS = 10, 2
STARTS_BUDGET = 1e7  # multiplications in one step of all the starts
THREADS_FROM = 1e6  # multiplications in one step


def read_points(data: Any, name: str, n_classes: int, covariance: str) -> Floats:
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
    check_distinct(points, n_classes, name)
    return points


def count_distinct(points: Floats, enough: int) -> int:
    """The number of distinct rows, counted only until there are `enough`."""
    seen: set[tuple[float, ...]] = set()
    step = 2 * enough + 256 // len(points)
    for start in range(0, points.shape[1], step):
        seen.update(map(tuple, points[:, start : start + step].T.tolist()))
        if len(seen) >= enough:
            break
    return len(seen)


def check_distinct(points: Floats, n_classes: int, name: str) -> None:
    if (count := count_distinct(points, n_classes)) < n_classes:
        raise ValueError(
            f"n_classes is {n_classes}, but {name} has only {count} distinct row{'s' * (count > 1)}; "
            "ask for fewer classes"
        )


def standardised(points: Floats) -> tuple[Floats, Floats, Floats]:
    """points[axis, individual] in standard units, with their means and deviations. A constant axis becomes 0."""
    table, means, deviations, _ = standardise(points.T, NO_NAMES, SERIAL, crossed=False)
    return np.ascontiguousarray(table.part().T), means, deviations


def within_variances(points: Floats, labels: Array, k: int, stop: Flag) -> Floats:
    """Each axis's variance within the classes of a partition."""
    return EllipticalMixture(points, labels, k, False, True, np.full(len(points), 1e-100), stop).roots[0, :, 0] ** 2


def _distinct_partitions(partitions: list[Array]) -> list[Array]:
    """Starts that end with the same class sizes have, all but surely, found the same partition."""
    return list({np.sort(np.bincount(labels)).tobytes(): labels for labels in partitions}.values())


def _merit(mixture: EllipticalMixture) -> tuple[int, float]:
    """A class too small to have a covariance owes its high likelihood to the ridge, so fewer of them come first."""
    return -int(np.sum(mixture.sizes < mixture.roots.shape[2] + 0.5)), mixture.likelihood


def _best_start(points: Floats, standard: Floats, k: int, full: bool, root: int, team: Team) -> EllipticalMixture:
    p, n = standard.shape
    step_cost = n * k * (p * (p if full else 1) + 4 * p + 30)
    seeds = seeds_from(root, 0, int(np.clip(STARTS_BUDGET / step_cost, FEWEST_STARTS, MOST_STARTS)))
    run = (team if step_cost > THREADS_FROM else SERIAL).map

    def partition(start: int) -> Array:
        """The data's own units may show the classes or hide them, so the starts take turns with standard units."""
        n_init = 3 if start < FEWEST_STARTS else 1
        labels: Array = kmeans(points[None], k, seeds[start : start + 1], n_init, True, start % 2 == 1, team.stop)[0]
        return labels

    partitions = run(partition, range(len(seeds)))
    within = within_variances(standard, partitions[1], k, team.stop)  # distant classes would inflate the total variance
    ridge = RIDGE * np.where(within > 1e-26, within, 1)

    def short_fit(labels: Array) -> EllipticalMixture:
        mixture = EllipticalMixture(standard, labels, k, full, False, ridge, team.stop)
        mixture.improve(*SHORT_EM)
        return mixture

    return max(run(short_fit, _distinct_partitions(partitions)), key=_merit)


def fit_mixture(points: Floats, k: int, full: bool, root: int, team: Team) -> tuple[Floats, Floats, Floats]:
    """The proportions, means and covariances, from the largest class down. Constant columns take no part."""
    p, n = points.shape
    standard, centre, deviations = standardised(points)
    varying = np.flatnonzero(deviations)
    means, covariances = np.tile(centre, (k, 1)), np.zeros((k, p, p) if full else (k, p))
    if not len(varying):
        return np.full(k, 1 / k), means, covariances

    mixture = _best_start(points, standard[varying], k, full, root, team)
    improve_with_momentum(mixture, *LONG_EM)
    order, units = np.argsort(-mixture.sizes, kind="stable"), deviations[varying]
    roots = mixture.roots[order] * units[:, None]
    means[:, varying] += mixture.means[order] * units
    if full:
        covariances[:, varying[:, None], varying] = roots @ roots.mT
    else:
        covariances[:, varying] = roots[:, :, 0] ** 2
    return mixture.sizes[order] / n, means, covariances
