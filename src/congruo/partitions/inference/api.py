"""Tests and confidence intervals for the indices."""

from __future__ import annotations

import math
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, Unpack

import numpy as np

from congruo._checks import check_count, check_probability
from congruo._display import Displayed, Summary
from congruo._kernels.sums import same_code
from congruo._threads import SERIAL, Team, blocks
from congruo._types import Floats, Seed
from congruo.partitions.indices.registry import INDICES, check_whole, definition_of
from congruo.partitions.inference.bias import possible_biases
from congruo.partitions.inference.resampling import (
    draws_per_block,
    independent_samples,
    jackknife_tables,
    unseen_shift,
    variance_slope,
)
from congruo.partitions.labels.reading import Options, table_of
from congruo.partitions.pairing import QUICK_CLASSES, pair
from congruo.partitions.table import cells_by_label

MOST_RESAMPLES = 10**7
SMALL_CLASS = 5
TIE = 1e-12


@dataclass(frozen=True, repr=False)
class ConfidenceInterval(Displayed):
    """An interval for an index; it unpacks as ``low, high``."""

    low: float
    high: float
    level: float
    index: str

    def __iter__(self) -> Iterator[float]:
        return iter((self.low, self.high))

    def _summary(self) -> Summary:
        title = f"{100 * self.level:g}% confidence interval for {self.index}"
        return Summary(title, [("low", self.low), ("high", self.high)])


def _normal_quantile(level: float) -> float:
    from statistics import NormalDist

    return -NormalDist().inv_cdf((1 - level) / 2)


def _interval(index: str, centre: float, offsets: list[float], level: float) -> ConfidenceInterval:
    """The shortest interval that reaches all the offsets from the centre, within the index's range."""
    ends = [centre + min(offsets), centre + max(offsets)]
    low, high = np.clip(ends, INDICES[index].lowest, INDICES[index].highest).tolist()
    return ConfidenceInterval(low, high, level, index)


@dataclass(frozen=True, repr=False)
class KappaTest(Displayed):
    """The large-sample test of Cohen's kappa.

    Attributes:
        kappa: Cohen's kappa.
        standard_error: Its standard error.
        null_standard_error: Its standard error if the raters were independent.
        pvalue: The two-sided p-value of independence.
    """

    kappa: float
    standard_error: float
    null_standard_error: float
    pvalue: float

    def confidence_interval(self, level: float = 0.95) -> ConfidenceInterval:
        """The normal interval around kappa, kept within [-1, 1]."""
        level = check_probability("level", level)
        reach = _normal_quantile(level) * self.standard_error
        return _interval("kappa", self.kappa, [-reach, reach], level)

    def _summary(self) -> Summary:
        return Summary("Two-sided test of kappa = 0", list(vars(self).items()))


def kappa_test(a: Any, b: Any = None, **options: Unpack[Options]) -> KappaTest:
    """Test whether two raters agree beyond chance, with the variances of Fleiss, Cohen and Everitt.

    It is not valid for classes that were matched first: use ``independence_test(index="max_kappa")`` there.

    >>> from congruo import Contingency
    >>> test = kappa_test(Contingency.from_counts([[88, 14, 18], [10, 40, 10], [2, 6, 12]]))
    >>> round(test.kappa, 4), round(test.standard_error, 4)
    (0.4915, 0.051)
    """
    cells = cells_by_label(table_of(a, b, **options))
    check_whole(cells, "kappa_test")
    kappa = INDICES["kappa"](cells)
    if math.isnan(kappa):
        return KappaTest(kappa, kappa, kappa, kappa)
    pairing = pair(cells, same_code(cells))
    n, chance, partners = pairing.n, pairing.chance, np.array(pairing.partners)
    rows, cols = np.flatnonzero(partners >= 0), partners[partners >= 0]
    r, c = cells.row_totals[rows], cells.col_totals[cols]

    cubic = sum(int(x) * int(y) * int(x + y) for x, y in zip(r.tolist(), c.tolist(), strict=True))
    null_error = math.sqrt((n * n * chance + chance**2 - n * cubic) / (n * (n * n - chance) ** 2))
    if null_error == 0:
        return KappaTest(kappa, 0.0, 0.0, 1.0)

    use_by_b, use_by_a = np.zeros(cells.n_rows), np.zeros(cells.n_cols)
    use_by_b[rows], use_by_a[cols] = c / n, r / n
    influence = (partners[cells.rows] == cells.cols) - pairing.shortfall * (use_by_b[cells.rows] + use_by_a[cells.cols])
    spread = np.average((influence - np.average(influence, weights=cells.counts)) ** 2, weights=cells.counts)
    error = math.sqrt(spread / n) * n * n / (n * n - chance)
    return KappaTest(kappa, error, null_error, math.erfc(abs(kappa) / null_error / math.sqrt(2)))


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


def lower_tail(samples: Floats, value: float) -> float:
    """The Monte Carlo p-value, which counts the observation among the samples and so is never 0."""
    if math.isnan(value):
        return math.nan
    slack = TIE * max(abs(value), float(np.abs(samples).max()))
    return (1 + int(np.count_nonzero(samples <= value + slack))) / (1 + len(samples))


def independence_test(
    a: Any,
    b: Any = None,
    *,
    index: Any = "adjusted_rand",
    n_resamples: int = 9999,
    rng: Seed = None,
    progress: bool = False,
    **options: Unpack[Options],
) -> IndependenceTest:
    """Test whether two partitions are closer than independent ones with the same class sizes.

    Whole tables are drawn, so the cost does not grow with the number of individuals.

    >>> independence_test([0] * 20 + [1] * 20, [0] * 18 + [1] * 22, n_resamples=999, rng=0).pvalue
    0.001
    """
    definition = definition_of(index)
    n_resamples = check_count("n_resamples", n_resamples, maximum=MOST_RESAMPLES)
    cells = definition.cells(table_of(a, b, **options))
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
    with Team(options.get("workers"), progress) as team, team.bar("tables", n_resamples) as advance:
        if not math.isnan(observed):
            for done in (team if threaded else SERIAL).stream(fill, range(len(parts))):
                advance(done)
    sign = 1 if definition.perfect == definition.lowest else -1
    return IndependenceTest(definition.name, observed, lower_tail(sign * samples, sign * observed), samples)


def confidence_interval(
    a: Any, b: Any = None, *, index: Any = "adjusted_rand", level: float = 0.95, **options: Unpack[Options]
) -> ConfidenceInterval:
    """A bias-corrected jackknife interval for the index in the population that the individuals were drawn from.

    Where the table leaves the bias in doubt, as with many rare cells, the interval widens to allow for it.

    >>> from congruo import Contingency
    >>> low, high = confidence_interval(Contingency.from_counts([[80, 20], [10, 90]]), index="kappa")
    >>> round(low, 2), round(high, 2)
    (0.59, 0.79)
    """
    definition = definition_of(index)
    level = check_probability("level", level)
    cells = definition.cells(table_of(a, b, **options))
    check_whole(cells, "confidence_interval")
    if cells.total < 2:
        raise ValueError("a confidence interval needs at least 2 individuals")
    name = definition.name
    if name == "adjusted_mutual_info":  # in a population, chance leaves nothing to adjust for
        definition = INDICES["normalized_mutual_info"]
    if math.isnan(observed := definition(cells)):
        return ConfidenceInterval(observed, observed, level, name)
    repeats, tables = jackknife_tables(cells)
    # Leaving someone out can leave two raters with one label, on which they agree.
    score = (lambda table: pair(table, same_code(table)).kappa) if definition.name == "kappa" else definition
    shifts = np.array([score(table) - observed for table in tables])
    parts, mean_shift = repeats.sum(), np.average(shifts, weights=repeats)
    variance = (parts - 1) * np.average((shifts - mean_shift) ** 2, weights=repeats)
    # Past 10^9 individuals the bias is far below the standard error, and its estimate would be rounding noise.
    bias = (parts - 1) * mean_shift if parts <= 10**9 else 0.0
    # Wilson's interval, for a variance that changes with the index.
    z = _normal_quantile(level)
    lean = z * z * variance_slope(score, cells, mean_shift - shifts) / 2
    if definition.costly or min(cells.row_totals.min(), cells.col_totals.min()) < SMALL_CLASS:
        # A pairing may flip or a class vanish, so the slope is not trusted to bring an end nearer.
        offsets = [-z * math.sqrt(variance), z * math.sqrt(variance)]
    else:
        # The jackknife counts the variance of the index's quadratic part twice. This is the least that part has.
        offsets, variance = [], max(variance - 2 * bias**2 / max(cells.n_cells - 1, 1), variance / 2)
    reach = math.sqrt(z * z * variance + lean * lean)
    offsets += [lean - reach, lean + reach, unseen_shift(score, cells, (1 - level) / 2)]
    biases = possible_biases(definition, cells, bias, -min(offsets))
    return _interval(name, observed, [offset - each for offset in offsets for each in biases], level)
