"""The test of concordance between the partitions of two blocks of variables."""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from congruo._checks import check_count, check_number
from congruo._display import Displayed, Summary
from congruo._frames import check_same_index
from congruo._kernels.sampling import seeds_from
from congruo._types import Array, Seed
from congruo.concordance.fitting import read_block
from congruo.concordance.model import Covariance, LatentClassModel, root_seed
from congruo.concordance.mother import mother_model
from congruo.concordance.replicates import (
    Clusterer,
    Experiment,
    Procedure,
    check_schedule,
    cross,
    run_replicates,
    team_for,
)
from congruo.concordance.simulation import PRINTED_LEVEL, RECORDED, Init, NullDistribution, rejecting_ranks
from congruo.partitions.indices.registry import definition_of

if TYPE_CHECKING:
    from concurrent.futures import Executor


@dataclass(frozen=True, eq=False, repr=False)
class ConcordanceTest(Displayed):
    """The result of `concordance_test`. A small p-value rejects concordance.

    Attributes:
        index: The name of the index.
        statistic: Its value between the two observed partitions.
        pvalue: The chance that two partitions of one mother partition agree no better.
        partitions: The labels that each block's clustering gave.
        model: The mother model, over the columns of `X1` and then those of `X2`.
        null: The indices simulated from it.
    """

    index: str
    statistic: float
    pvalue: float
    partitions: tuple[Array, Array]
    model: LatentClassModel
    null: NullDistribution

    def _summary(self) -> Summary:
        if not isinstance(self.null, NullDistribution):
            raise TypeError(f"null must be a NullDistribution, not {type(self.null).__name__}")
        n_replicates = len(self.null._closeness(self.index)[0])
        mean, _, critical = self.null._describe(self.index)
        if rejecting_ranks(n_replicates, PRINTED_LEVEL) == 0:
            verdict = "There are too few replicates to reject concordance at the 5% level."
        elif check_number("pvalue", self.pvalue) <= PRINTED_LEVEL:
            verdict = "Concordance is rejected at the 5% level: the partitions agree less than shared classes imply."
        else:
            verdict = "Concordance is not rejected at the 5% level: shared classes could give this agreement."
        return Summary(
            f"Test that two blocks of variables share one partition of {check_count('n', self.null.n):,} individuals",
            [
                (f"observed {self.index}", f"{check_number('statistic', self.statistic):.4f}"),
                ("mean if they do", mean),
                ("5% critical value", critical),
                ("pvalue", f"{check_number('pvalue', self.pvalue):.4g}"),
            ],
            note=f"Each block was clustered by {self.null.method}, as were {n_replicates:,} replicates.\n{verdict}",
        )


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
    """Test whether two blocks of variables give partitions as close as two partitions of one mother partition.

    Each block is clustered, and the index between the two partitions is set against its distribution under a latent
    class model. Each block is fitted with classes of its own: one set for both would absorb the disagreement.
    The classes are normal or Student's if the data allow. Skewed, flat or discrete ones are made of the data's own
    rows, weighted by their probability of belonging to each.

    Args:
        X1: Rows of numbers, in an array, a list or a dataframe.
        X2: Other variables of the same individuals, in the same order.
        n_classes: The number of classes, at least 2.
        index: The index to test, by name or as the function; any but `kappa`.
        covariance: "full", or "diagonal" if the variables of a block are known to be independent within a class.
        scale: Whether to standardise the columns before clustering, in the data and in each replicate.

    The other options are those of `simulate_concordance`.

    >>> X, _ = LatentClassModel([0.5, 0.5], [[0, 0], [4, 4]], [[1, 1], [1, 1]]).sample(300, rng=0)
    >>> concordance_test(X[:, :1], X[:, 1:], 2, rng=0).pvalue > 0.05
    True
    >>> concordance_test(X[:, :1], X[::-1, 1:], 2, rng=0).pvalue < 0.01
    True
    """
    definition = definition_of(index)
    if definition.by_label:
        raise ValueError(f"{definition.name} pairs classes by label, and clusters have none; pass index='max_kappa'")
    k = check_count("n_classes", n_classes, minimum=2)
    procedure = Procedure(k, n_init, init, clusterer, scale)
    n_replicates = check_schedule(n_replicates, executor)
    blocks = read_block(X1, "X1", k, covariance), read_block(X2, "X2", k, covariance)
    (split, n), n_second = blocks[0].shape, blocks[1].shape[1]
    if n != n_second:
        raise ValueError(f"X1 and X2 must describe the same individuals, but they have {n:,} and {n_second:,} rows")
    check_same_index({"X1": X1, "X2": X2})
    seeds = seeds_from(root_seed(rng), 0, 4)
    indices = tuple(dict.fromkeys([*RECORDED, definition.name]))

    with team_for(procedure, workers, progress) as team:
        a, b = (procedure.partition(blocks[side][None], seeds[side : side + 1], team.stop)[0] for side in (0, 1))
        model = mother_model(blocks, k, covariance, int(seeds[2]), team)
        experiment = Experiment(model._sampler(), split, n, procedure, indices, int(seeds[3]))
        null = NullDistribution(run_replicates(experiment, n_replicates, executor, team), n, str(procedure))
    statistic = definition(cross(a, b))
    return ConcordanceTest(definition.name, statistic, null.pvalue(definition.name, statistic), (a, b), model, null)
