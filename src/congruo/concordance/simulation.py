"""How close two partitions are that share their latent classes, by simulation."""

import math
from collections import Counter
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np

from congruo._checks import check_count, check_number, check_probability
from congruo._display import Displayed, Summary
from congruo._permutations import lower_tail
from congruo._types import Executor, Floats, Seed
from congruo.concordance.categorical import CategoricalModel
from congruo.concordance.model import LatentClassModel
from congruo.concordance.replicates import (
    Clusterer,
    Experiment,
    Procedure,
    check_schedule,
    run_replicates,
    team_for,
)
from congruo.concordance.sampling import root_seed
from congruo.partitions.indices.registry import definition_of

Init = Literal["k-means++", "random"]

RECORDED = ("j_index", "rv", "max_kappa", "adjusted_rand")
MOST_INDIVIDUALS = 10**9
LEVEL = 0.05


def rejecting_ranks(n_replicates: int, alpha: float) -> int:
    """How many of the possible p-values, 1 / (n_replicates + 1) and its multiples, are at most alpha."""
    ranks = math.floor(alpha * (n_replicates + 1))
    return sum(rank / (n_replicates + 1) <= alpha for rank in (ranks, ranks + 1)) + ranks - 1


@dataclass(frozen=True, eq=False, repr=False)
class NullDistribution(Displayed):
    """The indices between the partitions of two blocks of variables that share their classes.

    Attributes:
        samples: For each index by name, its value in each replicate.
        n: The number of individuals in a replicate.
        method: How each block was clustered, in words.
    """

    samples: dict[str, Floats]
    n: int
    method: str

    def _closeness(self, index: Any) -> tuple[Floats, int]:
        """The samples, and the sign that makes them rise with agreement."""
        definition = definition_of(index)
        if definition.name not in self.samples:
            raise ValueError(f"{definition.name} was not recorded; choose among {', '.join(map(str, self.samples))}")
        return np.asarray(self.samples[definition.name]), -1 if definition.perfect == definition.lowest else 1

    def critical_value(self, index: Any = "j_index", alpha: float = 0.05) -> float:
        """The value below which an observed index rejects concordance, its p-value being at most `alpha`.

        For `variation_of_information`, a distance, it is the values above that reject.
        """
        values, sign = self._closeness(index)
        rank = rejecting_ranks(len(values), check_probability("alpha", alpha))
        if rank == 0:
            raise ValueError(
                f"{len(values):,} replicates cannot reject at alpha={alpha:g}; that takes n_replicates of at least "
                f"{np.ceil(1 / alpha - 1):,.0f}"
            )
        return sign * float(np.partition(sign * values, rank - 1)[rank - 1])

    def pvalue(self, index: Any, value: float) -> float:
        """The chance that concordant partitions agree no better than `value`, which counts as one more replicate."""
        values, sign = self._closeness(index)
        return lower_tail(sign * values, sign * check_number("value", value))

    def _describe(self, index: str) -> list[str]:
        """The mean, the standard deviation and the critical value, as printed."""
        values = self._closeness(index)[0]
        can_reject = rejecting_ranks(len(values), LEVEL) > 0
        critical = f"{self.critical_value(index, LEVEL):.4f}" if can_reject else "none"
        return [f"{values.mean():.4f}", f"{values.std():.4f}", critical]

    def _summary(self) -> Summary:
        names = list(self.samples)
        return Summary(
            f"Agreement of two partitions that share their classes, in {len(self._closeness(names[0])[0]):,} "
            f"replicates of {self.n:,} individuals",
            [(name, *self._describe(name)) for name in names],
            ["index", "mean", "sd", "5% critical value"],
            f"Each block was clustered by {self.method}.",
        )


def _read_blocks(blocks: Any, n_variables: int) -> tuple[list[int], list[int]]:
    def is_list(value: Any) -> bool:
        sized = isinstance(value, Iterable) and hasattr(value, "__len__") and getattr(value, "ndim", 1) > 0
        return sized and not isinstance(value, (str, bytes, Mapping))

    if not (is_list(blocks) and len(blocks) == 2 and all(map(is_list, blocks))):
        raise TypeError("blocks must be two lists of column numbers, such as ([0, 1], [2, 3])")
    read: list[list[int]] = [[], []]
    for position, block in enumerate(blocks):
        for column in block:
            if check_count(f"a column number in blocks[{position}]", column, minimum=0) >= n_variables:
                raise ValueError(f"blocks[{position}] names column {column}, but the model's end at {n_variables - 1}")
            read[position].append(int(column))
        if not read[position]:
            raise ValueError(f"blocks[{position}] is empty; each block needs a column")
        column, times = Counter(read[position]).most_common(1)[0]
        if times > 1:
            raise ValueError(f"blocks[{position}] repeats column {column}")
    if shared := set(read[0]) & set(read[1]):
        raise ValueError(f"the blocks overlap: column {min(shared)} is in both")
    return read[0], read[1]


def simulate_concordance(
    model: LatentClassModel | CategoricalModel,
    n: int,
    blocks: Any,
    *,
    n_replicates: int = 1000,
    n_init: int = 10,
    init: Init = "k-means++",
    clusterer: Clusterer | None = None,
    executor: Executor | None = None,
    rng: Seed = None,
    workers: int | None = None,
    progress: bool = False,
) -> NullDistribution:
    """Simulate J, RV, max kappa and the adjusted Rand index between concordant partitions (Youness and Saporta).

    Each replicate draws `n` individuals from `model`, and clusters each block of variables on its own.

    Args:
        model: The population. k-means looks for as many classes as it has. Answers are clustered as indicators, or
            by rank if they are ordered.
        n: The number of individuals in a replicate.
        blocks: Two lists of column numbers, with none in common.
        n_replicates: The number of replicates.
        n_init: The starts of each k-means, of which the lowest inertia wins.
        init: How a start chooses its centres: "k-means++", or "random" individuals.
        clusterer: A function from an n x p array to n labels, to use in place of k-means.
        executor: A `concurrent.futures.Executor` to run the replicates on. The results are the same without it.
        rng: The seed or generator.
        workers: The number of threads; by default, the CPUs this process may use, or one for a `clusterer`.
        progress: Whether to show a bar.

    >>> model = LatentClassModel([0.5, 0.5], [[0, 0], [3, 3]], [[1, 1], [1, 1]])
    >>> null = simulate_concordance(model, 500, ([0], [1]), rng=0)
    >>> round(null.critical_value("max_kappa"), 1), null.pvalue("max_kappa", 0.5) < 0.01
    (0.7, True)
    """
    if not isinstance(model, (LatentClassModel, CategoricalModel)):
        raise TypeError(
            f"model must be a LatentClassModel or a CategoricalModel, not {type(model).__name__}; see their fit"
        )
    n_classes = len(model.proportions)
    n = check_count("n", n, maximum=MOST_INDIVIDUALS)
    if n < n_classes:
        raise ValueError(f"n is {n}, but the model's {n_classes} classes need at least as many individuals")
    if isinstance(model, CategoricalModel):
        first, second = _read_blocks(blocks, len(model.probabilities))
        sampler, split = model._sampler(first + second), model._sampler(first).n_columns
    else:
        first, second = _read_blocks(blocks, model.means.shape[1])
        sampler, split = model._sampler().select(first + second), len(first)
    procedure = Procedure(n_classes, n_init, init, clusterer)
    n_replicates = check_schedule(n_replicates, executor)
    experiment = Experiment(sampler, split, n, procedure, RECORDED, root_seed(rng))
    with team_for(procedure, workers, progress) as team:
        return NullDistribution(run_replicates(experiment, n_replicates, executor, team), n, str(procedure))
