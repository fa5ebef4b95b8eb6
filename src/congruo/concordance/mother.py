"""The mother model of two blocks. Each keeps its own classes, and a free table between them takes any disagreement."""

import math
from collections.abc import Sequence

import numpy as np

from congruo._kernels.cells import from_dense
from congruo._kernels.kmeans import kmeans
from congruo._kernels.sampling import seeds_from
from congruo._memory import require_memory
from congruo._threads import Team
from congruo._types import Array, Floats
from congruo.concordance.fitting import Block, Fit
from congruo.concordance.linking import Linked
from congruo.concordance.model import LatentClassModel
from congruo.concordance.shapes import Warped, blurred
from congruo.partitions.indices.information import mutual_info
from congruo.partitions.pairing import best_by_kappa

KMEANS_STARTS = 5
SHORT_SEARCH = 20  # steps from each start
ONE_PERCENT = 2.326  # the normal quantile
MISFIT = 0.005  # the log-likelihood per individual that a model may lose just by being an approximation
MISFIT_ON_A_LINE = 0.03  # with one variable every stray heads for another class, so a free table can fit its shape


def _is_significant(gain: float, degrees: int) -> bool:
    """Whether a gain in log-likelihood passes the 1% level, by Wilson and Hilferty's approximation of chi-square."""
    return 2 * gain > degrees * (1 - 2 / (9 * degrees) + ONE_PERCENT * math.sqrt(2 / (9 * degrees))) ** 3


def _shared_axes(blocks: Sequence[Block]) -> Floats:
    """The k - 1 canonical variates, along which shared classes differ however their variables are correlated."""
    if not blocks[0].full:
        return np.vstack([block.standard for block in blocks])
    n, k = blocks[0].standard.shape[1], blocks[0].k
    first, second = (
        np.linalg.solve(np.linalg.cholesky(rows @ rows.T / n + 1e-3 * np.eye(len(rows))), rows)
        for rows in (block.standard for block in blocks)
    )
    left, correlations, right = np.linalg.svd(first @ second.T / n, full_matrices=False)
    return (left.T[: k - 1] @ first + right[: k - 1] @ second) * correlations[: k - 1, None]


def _kmeans_partitions(blocks: Sequence[Block], root: int) -> list[tuple[Array, Array]]:
    """Of each block in its own units, and of both at once. Far values are drawn in, lest they take a class."""
    views = [block.standard * (block.units / block.units.max())[:, None] for block in blocks] + [_shared_axes(blocks)]
    drawn_in = (np.arcsinh(view - np.median(view, axis=1)[:, None])[None] for view in views)
    first, second, both = (
        kmeans(view, blocks[0].k, seed, KMEANS_STARTS, True, False, blocks[0].stop)[0]
        for view, seed in zip(drawn_in, seeds_from(root, 0, 3)[:, None], strict=True)
    )
    return [(first, second), (both, both)]


def _best_fit(blocks: Sequence[Block], partitions: Sequence[Sequence[Array]], seed: int, team: Team) -> Linked | Warped:
    """Normal or Student classes, unless the data show other shapes."""
    starts = [Linked(blocks, [block.mixture for block in blocks])]
    starts += [Linked.from_labels(blocks, pair) for pair in partitions]
    merits = [start.merit() for start in starts]
    elliptical = starts[merits.index(max(merits))]
    elliptical.choose_tails()

    rng = np.random.default_rng(seed)
    data = [blurred(block, mixture, rng) for block, mixture in zip(blocks, elliptical.mixtures, strict=True)]
    warped = Warped(elliptical, data)
    if not (_is_significant(*warped.gain_from_shapes()) or any(block.coarse for block in data)):
        return elliptical
    searches = [warped, *(Warped(Linked.from_labels(blocks, pair), data) for pair in partitions)]
    return searches[int(np.argmax(team.map(lambda search: search.climb(SHORT_SEARCH), searches)))]


def _seem_uncorrelated(blocks: Sequence[Block]) -> bool:
    """By Pillai's trace, if there are enough individuals for it to have power."""
    (p, n), q = blocks[0].standard.shape, len(blocks[1].standard)
    if 10 * p * q > n:
        return False
    drawn_in = (np.arcsinh(block.standard.T) for block in blocks)
    first, second = (np.linalg.qr(columns - columns.mean(axis=0)).Q for columns in drawn_in)
    return not _is_significant(n * float(np.sum((first.T @ second) ** 2)) / 2, p * q)


def _seem_unrelated(first: Array, second: Array) -> bool:
    """By the G-test of two partitions, which sees the links that no correlation does."""
    degrees = max(int(first.max()) * int(second.max()), 1)
    return not _is_significant(len(first) * mutual_info(first, second), degrees)


def _pairing(table: Floats) -> tuple[Array, Array]:
    """The first block's classes from the largest down, and their partners."""
    order = np.argsort(-table.sum(axis=1), kind="stable")
    # The floor keeps a class that has emptied in the pairing.
    return order, np.array(best_by_kappa(from_dense(np.maximum(table, 1e-9))).partners)[order]


def _paired_fits(fit: Linked | Warped, partitions: Sequence[Sequence[Array]]) -> list[Fit]:
    """The two mixtures, with the classes that correspond in the same places.

    Where classes overlap, strays and a table off its diagonal look alike, and the free fit may take one for the other.
    So the fit with a diagonal table is preferred unless it is clearly worse. Blocks that could be independent get no
    such benefit: a diagonal table would fit them by making a block's classes all alike.
    """
    free, table = fit.climb(), fit.table.copy()
    rows, cols, k, orders = table.sum(axis=1), table.sum(axis=0), len(table), _pairing(table)
    fits = fit.fits(orders)

    fit.table = np.outer(rows, cols) / rows.sum()
    independent = not _is_significant(free - fit.likelihood(), (k - 1) ** 2)
    if isinstance(fit, Linked) and independent:
        return fits
    # Warped classes are pliant enough to find a link in noise, so they get a second opinion.
    if isinstance(fit, Warped) and (
        independent or (_seem_uncorrelated(fit.blocks) and _seem_unrelated(*partitions[0]))
    ):
        # One block alone cannot tell such classes apart, so its clusters stand for them.
        members = [np.maximum(labels == np.arange(k)[:, None], 1e-30) for labels in partitions[0]]
        return [
            block.resampled(each[np.argsort(-each.sum(axis=1))])
            for block, each in zip(fit.blocks, members, strict=True)
        ]

    diagonal = np.zeros((k, k))
    diagonal[orders] = (rows[orders[0]] + cols[orders[1]]) / 2
    fit.table = diagonal
    on_a_line = any(len(block.standard) == 1 for block in fit.blocks)

    def is_close(candidate: Linked | Warped) -> bool:
        loss, misfit = free - candidate.climb(), MISFIT_ON_A_LINE if on_a_line else MISFIT
        return not _is_significant(loss, k * (k - 1)) or loss <= misfit * rows.sum()

    if is_close(fit):
        return fit.fits(orders)
    if on_a_line and isinstance(fit, Warped):
        # Classes that the free table has let shrink seldom grow their tails again, so the diagonal starts afresh.
        fresh = Warped(Linked.from_labels(fit.blocks, partitions[1]), fit.data)
        fresh.table = np.diag(fresh.table.diagonal())
        if is_close(fresh):
            return fresh.fits(_pairing(fresh.table))
    return fits


def mother_model(points: Sequence[Floats], k: int, covariance: str, root: int, team: Team) -> LatentClassModel:
    """Join the blocks' mixtures, making the blocks independent within a class."""
    n, p = points[0].shape[1], len(points[0]) + len(points[1])
    doubles = n * (12 * k + 8 * p) + 100 * k * k + (4000 + 1000 * k) * p
    require_memory(8 * doubles, "fitting the two blocks", "use fewer rows, columns or classes")
    seeds = seeds_from(root, 0, 4).tolist()
    blocks = team.map(lambda side: Block(points[side], k, covariance, seeds[side], team), (0, 1))
    partitions = _kmeans_partitions(blocks, seeds[2])
    first, second = _paired_fits(_best_fit(blocks, partitions, seeds[3], team), partitions)
    split = first.means.shape[1]
    means = np.hstack([first.means, second.means])
    if first.covariances.ndim == 2:
        covariances = np.hstack([first.covariances, second.covariances])
    else:
        covariances = np.zeros((*means.shape, means.shape[1]))
        covariances[:, :split, :split], covariances[:, split:, split:] = first.covariances, second.covariances
    tails, members = (
        (left or {}) | {tuple(split + column for column in group): value for group, value in (right or {}).items()}
        for left, right in ((first.tails, second.tails), (first.members, second.members))
    )
    return LatentClassModel((first.proportions + second.proportions) / 2, means, covariances, tails, members)
