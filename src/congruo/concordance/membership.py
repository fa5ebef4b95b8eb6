"""Each row's chance of belonging to each class, in each of two blocks: the weights by which the replicates draw rows.

The blocks are fitted together, each with classes of its own, and a k x k table links them. Under concordance the table
is diagonal. But a diagonal fit would absorb real disagreement as overlap, and a free one takes the tails of skewed or
flat classes for disagreement. So both are made, and the free one is used only on clear evidence.
"""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from congruo._kernels.cells import from_dense
from congruo._kernels.elliptical import EllipticalMixture
from congruo._kernels.em import step_together
from congruo._threads import Flag, Team
from congruo._types import Array, Floats
from congruo.concordance.blocks import Block, kmeans_labels
from congruo.concordance.em import AnyMixture
from congruo.concordance.tails import likeliest_degrees
from congruo.partitions import adjusted_rand
from congruo.partitions.pairing import best_by_accuracy

LEAST_GAIN, MOST_STEPS = 1e-4, 60  # of EM; the gain is per individual
FIRST_DEGREES, TAIL_ROUNDS, STEPS_IN_ROUND = 8, 3, 4
INDEPENDENT_SHARE = 0.1  # of a starting table, so that no cell is 0
ONE_PERCENT = 2.326  # the normal quantile
# The log-likelihood that each row off the diagonal must gain. In studies/concordance.py a wrong shape of class seldom
# gains as much, and rows shuffled among classes 4 deviations apart gain 0.5 to 2.
LEAST_EVIDENCE = 0.3
FEWEST_MISPLACED = 0.13  # a smaller share must gain as much, since a skewed class's tail can pass for so many
# Slices of curved or skewed shapes have a confirmation of 0.8 to 1.05. Clear classes have about 1.12 with all the rows
# shuffled, and 1.45 with 30%.
LEAST_CONFIRMATION = 1.1


class Linked(NamedTuple):
    likelihood: float  # the mean
    table: Floats  # the expected counts of the pairs of classes
    posteriors: Floats  # [block, class, individual]

    @property
    def misplaced(self) -> float:
        """The share of the rows that are off the diagonal, once the classes are paired."""
        return float(1 - np.trace(self.table) / self.table.sum())

    @property
    def kappa(self) -> float:
        shares = self.table / self.table.sum()
        by_chance = shares.sum(axis=0) @ shares.sum(axis=1)
        return float(1 - self.misplaced / max(1 - by_chance, 1e-12))

    @property
    def sharpness(self) -> float:
        """The share of the variance of a class's indicator that the rows explain: the best class of the worse block."""
        shares = self.posteriors.mean(axis=2)
        explained = self.posteriors.var(axis=2) / (shares * (1 - shares) + 1e-12)
        return float(explained.max(axis=1).min())


class Fits(NamedTuple):
    free: Linked
    diagonal: Linked


class Membership(NamedTuple):
    weights: Floats  # [block, class, individual], with the classes that correspond in the same places
    shuffled: float  # the share of the rows whose shuffling would misplace as many as the free fits do
    free: bool  # whether the weights are a free fit's; if not, the classes rest on the link between the blocks


def _improve(mixtures: Sequence[AnyMixture], table: Floats, most_steps: int) -> Linked:
    """A cell that is 0 is held there."""
    first, second = mixtures
    allowed = table > 0
    before, posteriors = -math.inf, np.empty((2, first.k, first.n))
    for _ in range(most_steps):
        likelihood, table = step_together(first, second, table * allowed, posteriors)
        if abs(likelihood - before) < LEAST_GAIN:
            break
        before = likelihood
    return Linked(likelihood, table, posteriors)


def _free_fit(mixtures: Sequence[AnyMixture], partitions: Sequence[Array]) -> Linked:
    first, second = mixtures
    table = INDEPENDENT_SHARE * np.outer(first.sizes, second.sizes) / first.n
    np.add.at(table, tuple(partitions), 1 - INDEPENDENT_SHARE)
    numeric = [(side, mixture) for side, mixture in enumerate(mixtures) if isinstance(mixture, EllipticalMixture)]
    for _, mixture in numeric:
        mixture.set_degrees(FIRST_DEGREES)
    for _ in range(TAIL_ROUNDS):
        _, table, posteriors = _improve(mixtures, table, STEPS_IN_ROUND)
        for side, mixture in numeric:
            mixture.set_degrees(likeliest_degrees(mixture, posteriors[side]))
    return _improve(mixtures, table, MOST_STEPS)


def _paired(fit: Linked, partners: list[int]) -> Linked:
    posteriors = np.stack([fit.posteriors[0], fit.posteriors[1, partners]])
    return Linked(fit.likelihood, fit.table[:, partners], posteriors)


def _both_fits(blocks: Sequence[Block], partitions: Sequence[Array], tied: bool, stop: Flag) -> Fits:
    """The free fit from a start, and the diagonal one from that, with the same tails."""
    mixtures = [block.mixture(labels, tied, stop) for block, labels in zip(blocks, partitions, strict=True)]
    free = _free_fit(mixtures, partitions)
    # The floor keeps a class that has emptied in the pairing.
    partners = best_by_accuracy(from_dense(np.maximum(free.table, 1e-9))).partners
    table = np.zeros_like(free.table)
    table[np.arange(len(table)), partners] = (free.table.sum(axis=1) + free.table.sum(axis=0)[partners]) / 2
    return Fits(_paired(free, partners), _paired(_improve(mixtures, table, MOST_STEPS), partners))


def _canonical_variates(blocks: Sequence[Block]) -> Floats:
    """The k - 1 axes along which the blocks are most correlated, which is where shared classes differ."""
    first, second = (block.scores / block.scores.std(axis=1, keepdims=True) for block in blocks)
    left, correlations, right = np.linalg.svd(first @ second.T / first.shape[1], full_matrices=False)
    count = blocks[0].k - 1
    return (left.T[:count] @ first + right[:count] @ second) * correlations[:count, None]


def _chance_gain(degrees: int) -> float:
    """The gain in log-likelihood that chance passes 1% of the time: half of Wilson and Hilferty's chi-square."""
    spread = 2 / (9 * degrees)
    return degrees * (1 - spread + ONE_PERCENT * math.sqrt(spread)) ** 3 / 2


def _evidence(fits: Fits) -> float:
    """What the free table gains in log-likelihood beyond chance, for each row that it puts off the diagonal."""
    _, k, n = fits.free.posteriors.shape
    gain = fits.free.likelihood - fits.diagonal.likelihood - _chance_gain(k * (k - 1)) / n
    return max(gain, 0) / max(fits.free.misplaced, FEWEST_MISPLACED)


def _confirmation(tied: Linked, own: Linked) -> float:
    """Any shape can be cut into slices. Real classes stand apart, and the other model or the other block finds them."""
    pairs = zip(tied.posteriors.argmax(axis=1), own.posteriors.argmax(axis=1), strict=True)
    between_models = min(adjusted_rand(*pair, workers=1) for pair in pairs)
    return min(tied.sharpness, own.sharpness) + max(tied.kappa, own.kappa) / 2 + between_models / 4


def _rows_change_class(tied: Fits, own: Fits) -> bool:
    """Whether the free table does more than make up for a wrong shape of class, between classes that are real."""
    evidence = math.sqrt(_evidence(tied) * _evidence(own))  # 0 if either model gains nothing
    return evidence > LEAST_EVIDENCE and _confirmation(tied.free, own.free) >= LEAST_CONFIRMATION


def _share_shuffled(tied: Fits, own: Fits, blocks: Sequence[Block]) -> float:
    """A model can take shuffled rows for the tails of its classes, or a class that it cuts in two for shuffled rows.

    So both count if both gain from a free table, and otherwise only the one whose classes match better. Answers always
    take that one, since items that depend on each other within a class pass for shuffled rows too.
    """
    kappas = tied.free.kappa, own.free.kappa
    both_count = _evidence(tied) and _evidence(own) and not any(block.data.answers for block in blocks)
    return 1 - max(sum(kappas) / 2 if both_count else max(kappas), 0)


def _resemblance(fit: Linked, blocks: Sequence[Block]) -> float:
    """Of the classes to the clusters: the sum over the blocks of the adjusted Rand index."""
    pairs = zip(fit.posteriors, blocks, strict=True)
    return sum(adjusted_rand(chances.argmax(axis=0), block.labels, workers=1) for chances, block in pairs)


def membership(blocks: Sequence[Block], rng: np.random.Generator, team: Team) -> Membership:
    """Classes are fitted tied to one shape, and with their own. Each is misled by other data, so both must gain."""
    shared = kmeans_labels(_canonical_variates(blocks), blocks[0].k, rng, team.stop)
    starts = [[block.labels for block in blocks], [shared, shared]]

    def best_fits(tied: bool) -> Fits:
        fits = [_both_fits(blocks, start, tied, team.stop) for start in starts]
        return Fits(*(max(each, key=lambda fit: fit.likelihood) for each in zip(*fits, strict=True)))

    tied, own = team.map(best_fits, (True, False))
    is_free = _rows_change_class(tied, own)
    candidates = (tied.free, own.free) if is_free else (tied.diagonal, own.diagonal)
    chosen = max(candidates, key=lambda fit: _resemblance(fit, blocks))
    largest_first = np.argsort(-chosen.posteriors.sum(axis=(0, 2)), kind="stable")
    return Membership(chosen.posteriors[:, largest_first], _share_shuffled(tied, own, blocks), is_free)
