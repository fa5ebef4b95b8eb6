"""A block of variables in the test of concordance: the points that are clustered, and the classes that are fitted."""

import itertools
import math
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from congruo._answers import Column, read_columns
from congruo._checks import library_of
from congruo._kernels.categorical import Answers, CategoricalMixture
from congruo._kernels.elliptical import EllipticalMixture
from congruo._kernels.kmeans import kmeans
from congruo._kernels.sampling import seeds_from
from congruo._linalg.centred import reciprocal
from congruo._memory import require_memory
from congruo._threads import Flag, Team
from congruo._types import Array, Floats
from congruo.components.pca import pca
from congruo.concordance.answers import as_points, codes_of, level_points, refuse_numbers
from congruo.concordance.em import AnyMixture
from congruo.concordance.fitting import check_distinct, read_points, standardised, within_variances
from congruo.concordance.sampling import root_seed

SPARE_AXES = 6  # beyond the k - 1 that k centres span; with 2, classes of real tables were often too faint
KMEANS_STARTS = 5
RIDGE = 0.02  # of an axis's variance within the clusters
SMOOTHING = 1.0  # answers to each item that a class is credited with
REPEAT = 0.5  # the RV coefficient of two items within the clusters: 1 for a copy, and near 0 if they are independent


@dataclass(frozen=True)
class Data:
    """A block as it was read."""

    points: Floats  # [axis, individual], as they are clustered
    steps: Floats  # by axis, the least distance between two values, gaps aside
    answers: tuple[Array, Array] | None = None  # the codes, and each item's number of levels
    widths: tuple[int, ...] = ()  # each item's number of axes


def read_block(data: Any, name: str, k: int, covariance: str, scale: bool) -> Data:
    is_matrix = library_of(data) in ("numpy", "scipy") and data.dtype.kind in "iuf"
    columns = [] if is_matrix else read_columns(data, name)[1]
    if any(column.kind != "number" for column in columns):
        return _read_answers(columns, name, k)
    points = read_points(data, name, k, covariance)
    if scale:  # which must not turn a column's rounding errors into clusters
        constant = standardised(points)[2] == 0
        points[constant] = points[constant, :1]
        check_distinct(points, k, name)
    return Data(points, _steps(points))


def _read_answers(columns: list[Column], name: str, k: int) -> Data:
    answer = next(column.name for column in columns if column.kind != "number")
    other_way = f". Or make numbers of the answers, such as column {answer!r}, as with pandas.get_dummies(dtype=float)"
    refuse_numbers(columns, name, other_way)
    n_levels = [len(column.levels) for column in columns]
    doubles = 5 * len(columns[0].values) * sum(n_levels) + 4 * max(n_levels) ** 2
    require_memory(8 * doubles, f"the indicators of {name}", "merge or drop its rare answers")
    points = as_points(columns)
    check_distinct(points, k, name)
    steps = [_steps(level_points(column).T) for column in columns]
    return Data(points, np.concatenate(steps), codes_of(columns), tuple(map(len, steps)))


def _steps(points: Floats) -> Floats:
    gaps = np.diff(np.sort(points, axis=1), axis=1)
    least = gaps.min(axis=1, where=gaps > 0, initial=np.inf)
    return np.where(np.isfinite(least), least, 0)


def kmeans_labels(points: Floats, k: int, rng: np.random.Generator, stop: Flag) -> Array:
    seeds = seeds_from(root_seed(rng), 0, 1)
    labels: Array = kmeans(np.ascontiguousarray(points)[None], k, seeds, KMEANS_STARTS, True, False, stop)[0]
    return labels


def _drawn_in(data: Data, scale: bool) -> tuple[Floats, Floats]:
    """The axes that vary, and their steps, in units of twice the distance from the median that holds nine rows in ten.

    No row stays farther out than 1, lest it take a class.
    """
    varying = np.ptp(data.points, axis=1) > 0
    points, steps = data.points[varying], data.steps[varying]
    if scale:
        points, _, deviations = standardised(points)
        steps = steps * reciprocal(deviations)
    centred = points - np.median(points, axis=1, keepdims=True)
    largest = np.abs(centred).max()
    centred /= largest
    radii = np.linalg.norm(centred, axis=0)
    limit = 2 * np.quantile(radii[radii > 0], 0.9)
    return centred / np.maximum(radii, limit), np.minimum(steps / largest / limit, 1)


def _without_piles(points: Floats, deviations: Floats) -> Floats:
    """Each axis keeps its order, but its values are moved apart until none lie closer than one normal class's would.

    A mixture of such classes is at least that spread out, so it is left alone. A pile at a floor, such as 0, gets a
    tail, and no longer passes for a tight class. One that is a class is still told by its gap from the others.
    """
    n = points.shape[1]
    order = np.argsort(points, axis=1)
    shares = (np.arange(n) + 0.5) / n
    normal = 4.91 * (shares**0.14 - (1 - shares) ** 0.14)  # Tukey's approximation of its quantiles
    ramp = deviations[:, None] * normal
    slack = np.take_along_axis(points, order, axis=1) - ramp
    # The rising sequence that is nearest to `slack` in its largest difference.
    rising = (np.maximum.accumulate(slack, axis=1) + np.minimum.accumulate(slack[:, ::-1], axis=1)[:, ::-1]) / 2
    spread = np.empty_like(points)
    np.put_along_axis(spread, order, rising + ramp, axis=1)
    return spread


def _leading_axes(points: Floats, count: int, workers: int) -> Floats:
    """Principal components, which hold what k-means sees. Classes fitted to many more axes would follow the noise."""
    components = pca(points.T, min(count, len(points), points.shape[1] - 1), workers=workers)
    return np.ascontiguousarray(components.scores.T[components.eigenvalues > 1e-12 * components.eigenvalues[0]])


def _communalities(points: Floats, scores: Floats) -> Floats:
    """The share of each axis's variance that uncorrelated, centred `scores` hold."""
    held = ((points @ scores.T / np.linalg.norm(scores, axis=1)) ** 2).sum(axis=1)
    shares: Floats = np.minimum(held / (points.shape[1] * points.var(axis=1) + 1e-300), 1)
    return shares


def _smoothed(data: Data, k: int, full: bool, scale: bool, rng: np.random.Generator, team: Team) -> Floats:
    """Without the peaks that are no classes: the values of a coarse column, which are spread over its step, and piles.

    That adds noise, so a column gets it only as far as the fit can see the column: leading axes blur it with others.
    """
    points, steps = _drawn_in(data, scale)
    scores = _leading_axes(points, k - 1 + SPARE_AXES, team.size)
    smooth = points + steps[:, None] * rng.uniform(-0.5, 0.5, points.shape)
    if data.answers is None:  # answers are all piles, and their categorical model knows it
        variances = within_variances(smooth, kmeans_labels(scores, k, rng, team.stop), k, team.stop)
        smooth = _without_piles(smooth, np.sqrt(variances))
    seen = _communalities(points, scores)[:, None] if full else 1
    return points + seen * (smooth - points)


def _without_repeats(data: Data, labels: Array) -> Data:
    """Leaves out of `answers` each item that repeats an earlier one. Latent classes would form around the pair."""
    if data.answers is None:
        return data
    residuals = data.points.copy()
    for label in np.unique(labels):
        residuals[:, labels == label] -= data.points[:, labels == label].mean(axis=1, keepdims=True)
    starts = np.cumsum([0, *data.widths])
    inertias, kept = np.empty(len(data.widths)), []
    for item, (start, end) in enumerate(itertools.pairwise(starts)):
        products = residuals[:end] @ residuals[start:end].T
        shared = np.add.reduceat((products**2).sum(axis=1), starts[: item + 1])
        inertias[item] = math.sqrt(shared[item])
        if not (shared[:item] > REPEAT * inertias[:item] * inertias[item]).any():
            kept.append(item)
    codes, n_levels = data.answers
    return Data(data.points, data.steps, (codes[kept], n_levels[kept]))


@dataclass(frozen=True)
class Block:
    """A block ready for EM."""

    data: Data
    k: int
    scores: Floats  # [axis, individual], on the leading axes
    labels: Array  # their k-means partition
    fitted: Floats  # what Student's classes are fitted to
    ridge: Floats
    full: bool

    @classmethod
    def of(cls, data: Data, k: int, covariance: str, scale: bool, rng: np.random.Generator, team: Team) -> Block:
        full = covariance == "full" or data.answers is not None
        points = _smoothed(data, k, full, scale, rng, team)
        scores = _leading_axes(points, k - 1 + SPARE_AXES, team.size)
        labels = kmeans_labels(scores, k, rng, team.stop)
        fitted = scores if full else points
        ridge = RIDGE * within_variances(fitted, labels, k, team.stop) + 1e-100
        return cls(_without_repeats(data, labels), k, scores, labels, fitted, ridge, full)

    def reordered(self, order: Array) -> Block:
        answers = self.data.answers and (self.data.answers[0].take(order, axis=1), self.data.answers[1])
        data = Data(self.data.points.take(order, axis=1), self.data.steps, answers)
        scores, fitted = self.scores.take(order, axis=1), self.fitted.take(order, axis=1)
        return replace(self, data=data, scores=scores, labels=self.labels[order], fitted=fitted)

    def mixture(self, labels: Array, tied: bool, stop: Flag) -> AnyMixture:
        """Classes started from a partition. Student's, but for answers that are not `tied` to one shape."""
        if tied or self.data.answers is None:
            return EllipticalMixture(self.fitted, labels, self.k, self.full, tied, self.ridge, stop)
        mixture = CategoricalMixture(Answers(*self.data.answers), self.k, SMOOTHING, stop)
        mixture.start_from(labels)
        return mixture
