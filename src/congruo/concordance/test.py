"""The test of concordance between the partitions of two blocks of variables."""

import math
import textwrap
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from congruo._checks import check_choice, check_count
from congruo._display import Displayed, Summary
from congruo._frames import check_same_index
from congruo._kernels.sampling import seeds_from
from congruo._memory import require_memory
from congruo._types import Array, Executor, Floats, Seed
from congruo.concordance.blocks import Block, Data, read_block
from congruo.concordance.em import MOST_CLASSES
from congruo.concordance.fitting import MOST_VARIABLES, count_distinct
from congruo.concordance.membership import membership
from congruo.concordance.model import Covariance, LatentClassModel
from congruo.concordance.replicates import (
    Clusterer,
    Experiment,
    Procedure,
    check_schedule,
    cross,
    run_replicates,
    team_for,
)
from congruo.concordance.sampling import FEWEST_PLACES, Pool, Sampler, root_seed
from congruo.concordance.simulation import LEVEL, RECORDED, Init, NullDistribution
from congruo.concordance.verdict import Verdict, decide
from congruo.partitions import independence_test
from congruo.partitions.indices.registry import definition_of

CHANCE_RESAMPLES = 999
SHUFFLED_REPLICATES = 59


@dataclass(frozen=True, eq=False, repr=False)
class ConcordanceTest(Displayed):
    """The result of `concordance_test`.

    Attributes:
        verdict: "discordant" if `pvalue` is at most 0.05. "concordant" if the partitions agree beyond chance, and the
            test would have rejected had half the rows been shuffled. Otherwise "inconclusive".
        reason: Why, in a sentence.
        index: The name of the index.
        statistic: Its value between the two observed partitions.
        pvalue: The chance that two blocks with shared classes agree no better; NaN if the data cannot say what the
            classes are, or if the fitted classes do not account for the partitions.
        partitions: The labels that each block's clustering gave.
        model: What the replicates were drawn from: the rows of `X1` and of `X2`, as they were clustered, with their
            weights in each class.
        null: The indices simulated from it.
    """

    verdict: Verdict
    reason: str
    index: str
    statistic: float
    pvalue: float
    partitions: tuple[Array, Array]
    model: LatentClassModel
    null: NullDistribution

    def _summary(self) -> Summary:
        mean, _, critical = self.null._describe(self.index)
        rows = [(f"observed {self.index}", f"{self.statistic:.4f}")]
        note = f"Each block of {self.null.n:,} rows was clustered by {self.null.method}"
        if not math.isnan(self.pvalue):
            rows += [("mean with shared classes", mean), ("5% critical value", critical)]
            rows += [("pvalue", f"{self.pvalue:.4g}")]
            note += f", as were {len(self.null.samples[self.index]):,} replicates"
        return Summary(textwrap.fill(f"{self.verdict.capitalize()}. {self.reason}", 100), rows, note=f"{note}.")


def concordance_test(
    X1: Any,
    X2: Any,
    n_classes: int,
    *,
    index: Any = "j_index",
    covariance: Covariance = "full",
    scale: bool = False,
    n_replicates: int = 1000,
    n_init: int = 10,
    init: Init = "k-means++",
    clusterer: Clusterer | None = None,
    executor: Executor | None = None,
    rng: Seed = None,
    workers: int | None = None,
    progress: bool = False,
) -> ConcordanceTest:
    """Test whether two blocks of variables give partitions as close as they would if they shared their classes.

    Each block is clustered, and the index between the two partitions is set against that of replicates. A replicate
    gives each individual a class, and draws it a row of each block by the rows' chances of belonging to that class.
    Read the result's `verdict`: a large p-value alone is no evidence of concordance.

    Args:
        X1: An array, a list of rows or a dataframe, either of numbers or of answers. Answers are text, booleans or
            categoricals, and may have gaps. They are clustered as indicators, or by rank if they are ordered.
        X2: Other variables of the same individuals, in the same order.
        n_classes: The number of classes, at least 2.
        index: The index to test, by name or as the function; any but `kappa`.
        covariance: "full", or "diagonal" if the numbers of a block are known to be independent within a class.
        scale: Whether to standardise the columns before clustering, in the data and in each replicate.

    The other options are those of `simulate_concordance`.

    >>> X, _ = LatentClassModel([0.5, 0.5], [[0, 0], [4, 4]], [[1, 1], [1, 1]]).sample(300, rng=0)
    >>> concordance_test(X[:, :1], X[:, 1:], 2, rng=0).verdict
    'concordant'
    >>> concordance_test(X[:, :1], X[::-1, 1:], 2, rng=0).verdict
    'discordant'
    """
    definition = definition_of(index)
    if definition.by_label:
        raise ValueError(f"{definition.name} pairs classes by label, and clusters have none; pass index='max_kappa'")
    k = check_count("n_classes", n_classes, minimum=2, maximum=MOST_CLASSES)
    check_choice("covariance", covariance, MOST_VARIABLES)
    procedure = Procedure(k, n_init, init, clusterer, scale)
    n_replicates = check_schedule(n_replicates, executor)
    data = _read_pair(X1, X2, k, covariance, scale)
    split, n = data[0].points.shape
    generator = np.random.default_rng(root_seed(rng))
    indices = tuple(dict.fromkeys([*RECORDED, definition.name]))

    with team_for(procedure, workers, progress) as team:
        seeds = seeds_from(root_seed(generator), 0, 2)[:, None]
        a, b = (procedure.partition(data[side].points[None], seeds[side], team.stop)[0] for side in (0, 1))
        first, second = (Block.of(each, k, covariance, scale, generator, team) for each in data)

        def simulate(pair: Sequence[Block], weights: Floats, count: int) -> NullDistribution:
            experiment = Experiment(_sampler(pair, weights), split, n, procedure, indices, root_seed(generator))
            return NullDistribution(run_replicates(experiment, count, executor, team), n, str(procedure))

        def rejects_half_shuffled() -> bool:
            order = _half_shuffled(n, generator)
            pair = first, second.reordered(order)
            shuffled = membership(pair, generator, team)
            if not shuffled.free:
                return False
            null = simulate(pair, shuffled.weights, min(n_replicates, SHUFFLED_REPLICATES))
            return null.pvalue(definition.name, definition(cross(a, b[order]))) <= LEVEL

        fit = membership((first, second), generator, team)
        null = simulate((first, second), fit.weights, n_replicates)
        statistic = definition(cross(a, b))
        pvalue = null.pvalue(definition.name, statistic)
        chance = independence_test(a, b, index="adjusted_rand", n_resamples=CHANCE_RESAMPLES, rng=generator, workers=1)
        n_distinct = min(count_distinct(each.points, k + 1) for each in data)
        verdict, reason, pvalue = decide(fit, n_distinct, pvalue, n_replicates, chance.pvalue, rejects_half_shuffled)
    model = _model(data, fit.weights, covariance)
    return ConcordanceTest(verdict, reason, definition.name, statistic, pvalue, (a, b), model, null)


def _read_pair(X1: Any, X2: Any, k: int, covariance: str, scale: bool) -> tuple[Data, Data]:
    first, second = read_block(X1, "X1", k, covariance, scale), read_block(X2, "X2", k, covariance, scale)
    (p, n), (q, n_second) = first.points.shape, second.points.shape
    if n != n_second:
        raise ValueError(f"X1 and X2 must describe the same individuals, but they have {n:,} and {n_second:,} rows")
    check_same_index({"X1": X1, "X2": X2})
    doubles = n * (20 * k + 10 * (p + q)) + 8 * FEWEST_PLACES * k
    require_memory(8 * doubles, "fitting the two blocks", "use fewer rows, columns or classes")
    return first, second


def _half_shuffled(n: int, rng: np.random.Generator) -> Array:
    order, moved = np.arange(n), rng.permutation(n)[: n // 2]
    order[moved] = np.roll(moved, 1)
    return order


def _columns(data: Sequence[Data]) -> tuple[range, range]:
    p, q = (len(each.points) for each in data)
    return range(p), range(p, p + q)


def _proportions(weights: Floats) -> Floats:
    """Each pair of classes gets the mean of its two."""
    sizes: Floats = weights.sum(axis=(0, 2))
    return sizes / sizes.sum()


def _sampler(pair: Sequence[Block], weights: Floats) -> Sampler:
    """Independent draws would repeat rows. k-means takes repeats for structure, and would do worse than on the data."""
    columns = _columns([block.data for block in pair])
    pools = [Pool.weighted(pair[side].data.points.T, columns[side], weights[side]) for side in (0, 1)]
    return Sampler(_proportions(weights), columns[1].stop, pools, systematic=True)


def _model(data: Sequence[Data], weights: Floats, covariance: str) -> LatentClassModel:
    """What `_sampler` draws from, with its moments. Those of many indicators would be too large in full."""
    columns, k = _columns(data), weights.shape[1]
    p, full = columns[1].stop, covariance == "full" and not any(each.answers for each in data)
    means, covariances = np.empty((k, p)), np.zeros((k, p, p) if full else (k, p))
    for side, each in enumerate(data):
        part = slice(columns[side].start, columns[side].stop)
        for c, shares in enumerate(weights[side] / weights[side].sum(axis=1, keepdims=True)):
            means[c, part] = each.points @ shares
            gaps = (each.points - means[c, part, None]) * np.sqrt(shares)
            if full:
                covariances[c, part, part] = gaps @ gaps.T
            else:
                covariances[c, part] = np.einsum("ij,ij->i", gaps, gaps)
    members = {tuple(columns[side]): (data[side].points.T, weights[side]) for side in (0, 1)}
    return LatentClassModel(_proportions(weights), means, covariances, None, members)
