"""What follows from a test of concordance. Not being rejected is no evidence, so "concordant" needs more."""

import math
from collections.abc import Callable
from typing import Literal, NamedTuple

from congruo.concordance.membership import Membership
from congruo.concordance.simulation import LEVEL, rejecting_ranks

Verdict = Literal["concordant", "discordant", "inconclusive"]

FEWEST_PER_CLASS = 10  # rows, on average
CHANCE_LEVEL = 0.01
MOST_SHUFFLED = 0.11  # concordant classes 4 deviations apart seldom seem to have as much


class Decision(NamedTuple):
    verdict: Verdict
    reason: str
    pvalue: float


def _doubt(shuffled: float, chance: float) -> str:
    if not chance <= CHANCE_LEVEL:
        return "The partitions agree no better than chance, but the classes are too uncertain to expect more."
    if shuffled > MOST_SHUFFLED:
        return (
            f"The classes match as if about {shuffled:.0%} of the rows had been shuffled, but classes that overlap "
            "could look the same."
        )
    return ""


def _two_of_three(trial: Callable[[], bool]) -> bool:
    """One shuffle alone would leave too many verdicts to luck."""
    first, second = trial(), trial()
    return first if first == second else trial()


def decide(
    fit: Membership,
    n_distinct: int,
    pvalue: float,
    n_replicates: int,
    chance: float,
    rejects_half_shuffled: Callable[[], bool],
) -> Decision:
    """`chance` is the p-value of independence. That of concordance becomes NaN if its null is not to be trusted."""
    _, k, n = fit.weights.shape
    if n < FEWEST_PER_CLASS * k:
        reason = f"With fewer than {FEWEST_PER_CLASS} rows a class, the data cannot say how the classes overlap."
        return Decision("inconclusive", reason, math.nan)
    if n_distinct <= k:
        reason = "A block has only as many distinct rows as classes, so it cannot show how they overlap."
        return Decision("inconclusive", reason, math.nan)
    doubt = _doubt(fit.shuffled, chance)
    if doubt and not fit.free:
        return Decision("inconclusive", doubt, math.nan)
    if pvalue <= LEVEL and not fit.free:
        reason = "The partitions agree less than the fitted classes predict, but no rows clearly change class."
        return Decision("inconclusive", reason, math.nan)
    if pvalue <= LEVEL:
        reason = "The partitions agree less than shared classes would make them: each block has classes of its own."
        return Decision("discordant", reason, pvalue)
    if rejecting_ranks(n_replicates, LEVEL) == 0:
        return Decision("inconclusive", "There are too few replicates to reject concordance at the 5% level.", pvalue)
    if doubt:
        return Decision("inconclusive", doubt, pvalue)
    if not _two_of_three(rejects_half_shuffled):
        reason = "The classes are too uncertain: the test would not have rejected even with half the rows shuffled."
        return Decision("inconclusive", reason, pvalue)
    reason = (
        "The partitions agree as well as shared classes would make them, and the test would have rejected with half "
        "the rows shuffled."
    )
    return Decision("concordant", reason, pvalue)
