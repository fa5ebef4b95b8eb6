"""The Monte Carlo test of independence, for any index."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np

from congruo._checks import check_count
from congruo._display import Displayed, Summary
from congruo._permutations import lower_tail
from congruo._threads import SERIAL, Team, blocks
from congruo._types import Floats, Seed
from congruo.partitions.indices.registry import check_whole, definition_of
from congruo.partitions.inference.resampling import draws_per_block, independent_samples
from congruo.partitions.labels.policy import Missing
from congruo.partitions.labels.reading import table_of
from congruo.partitions.pairing import QUICK_CLASSES

MOST_RESAMPLES = 10**7


@dataclass(frozen=True, eq=False, repr=False)
class IndependenceTest(Displayed):
    """The Monte Carlo test of independence.

    Attributes:
        index: The name of the index.
        statistic: Its observed value.
        pvalue: The chance that independent partitions with these class sizes are at least as close.
        samples: The index of each drawn table.
    """

    index: str
    statistic: float
    pvalue: float
    samples: Floats

    def _summary(self) -> Summary:
        return Summary(
            f"Test of independence against {len(self.samples):,} tables with the same margins",
            [(self.index, self.statistic), ("pvalue", self.pvalue)],
        )


def independence_test(
    a: Any,
    b: Any = None,
    *,
    index: Any = "adjusted_rand",
    n_resamples: int = 9999,
    rng: Seed = None,
    weights: Any = None,
    missing: Missing = "raise",
    ignore: Any = None,
    workers: int | None = None,
    progress: bool = False,
) -> IndependenceTest:
    """Test whether two partitions are closer than independent ones with the same class sizes.

    Whole tables are drawn, so the cost does not grow with the number of individuals. The other options are those of
    `contingency`.

    >>> independence_test([0] * 20 + [1] * 20, [0] * 18 + [1] * 22, n_resamples=999, rng=0).pvalue
    0.001
    """
    definition = definition_of(index)
    n_resamples = check_count("n_resamples", n_resamples, maximum=MOST_RESAMPLES)
    cells = definition.cells(table_of(a, b, weights, missing, ignore, workers))
    check_whole(cells, "independence_test")
    observed = definition(cells)
    samples = np.full(n_resamples, observed)
    parts = blocks(n_resamples, draws_per_block(definition, cells))
    seeds = np.random.default_rng(rng).integers(2**63, size=len(parts)).tolist()

    def fill(part: int) -> int:
        size = len(samples[parts[part]])
        samples[parts[part]] = independent_samples(definition, cells, seeds[part], size)
        return size

    # Small tables without a summand spend their time in Python, where threads only wait on each other.
    threaded = definition.summand or (cells.n_cells > 1000 and max(cells.n_rows, cells.n_cols) <= QUICK_CLASSES)
    with Team(workers, progress) as team, team.bar("tables", n_resamples) as advance:
        if not math.isnan(observed):
            for done in (team if threaded else SERIAL).stream(fill, range(len(parts))):
                advance(done)
    sign = 1 if definition.perfect == definition.lowest else -1
    return IndependenceTest(definition.name, observed, lower_tail(sign * samples, sign * observed), samples)
