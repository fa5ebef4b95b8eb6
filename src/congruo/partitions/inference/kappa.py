"""The large-sample test of Cohen's kappa, by the variances of Fleiss, Cohen and Everitt."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np

from congruo._checks import check_probability
from congruo._display import Displayed, Summary
from congruo._kernels.cells import Cells
from congruo._kernels.sums import same_code
from congruo._types import Floats
from congruo.partitions.indices.raters import KAPPA, Disagreements, Weighting, disagreements, weighted_kappa
from congruo.partitions.indices.registry import check_whole
from congruo.partitions.inference.interval import ConfidenceInterval, enclosing, normal_quantile
from congruo.partitions.labels.policy import Missing
from congruo.partitions.labels.reading import table_of
from congruo.partitions.pairing import pair
from congruo.partitions.table import cells_by_label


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
        reach = normal_quantile(level) * self.standard_error
        return enclosing(KAPPA, self.kappa, [-reach, reach], level)

    def _summary(self) -> Summary:
        return Summary("Two-sided test of kappa = 0", list(vars(self).items()))


def _error_of_mean(influence: Floats, cells: Cells) -> float:
    centred = influence - np.average(influence, weights=cells.counts)
    return math.sqrt(np.average(centred**2, weights=cells.counts) / cells.total)


def _plain_errors(cells: Cells) -> tuple[float, float]:
    """The standard error, and that under independence. They need no dense table, and keep their digits at any n."""
    pairing = pair(cells, same_code(cells))
    n, chance, partners = pairing.n, pairing.chance, np.array(pairing.partners)
    rows, cols = np.flatnonzero(partners >= 0), partners[partners >= 0]
    r, c = cells.row_totals[rows], cells.col_totals[cols]

    cubic = sum(int(x) * int(y) * int(x + y) for x, y in zip(r.tolist(), c.tolist(), strict=True))
    null_error = math.sqrt((n * n * chance + chance**2 - n * cubic) / (n * (n * n - chance) ** 2))

    use_by_b, use_by_a = np.zeros(cells.n_rows), np.zeros(cells.n_cols)
    use_by_b[rows], use_by_a[cols] = c / n, r / n
    influence = (partners[cells.rows] == cells.cols) - pairing.shortfall * (use_by_b[cells.rows] + use_by_a[cells.cols])
    return _error_of_mean(influence, cells) * n * n / (n * n - chance), null_error


def _weighted_errors(cells: Cells, apart: Disagreements, kappa: float) -> tuple[float, float]:
    measure, a, b, in_cells, row_means = apart
    null_variance = measure.interaction_variance(a, b)
    if null_variance == 0:
        return 0.0, 0.0  # every table of these margins has a kappa of 0
    col_means, by_chance = measure.mean_from(b.ratings, a), float(a.shares @ row_means)
    influence = in_cells - (1 - kappa) * (row_means[cells.rows] + col_means[cells.cols])
    return _error_of_mean(influence, cells) / by_chance, math.sqrt(null_variance / cells.total) / by_chance


def kappa_test(
    a: Any,
    b: Any = None,
    *,
    weighting: Weighting = None,
    weights: Any = None,
    missing: Missing = "raise",
    ignore: Any = None,
    workers: int | None = None,
) -> KappaTest:
    """Test whether two raters agree beyond chance, with the variances of Fleiss, Cohen and Everitt.

    It is not valid for classes that were matched first: use ``independence_test(index="max_kappa")`` there.
    `weighting` is that of `kappa`, and the other options are those of `contingency`.

    >>> from congruo import Contingency
    >>> test = kappa_test(Contingency.from_counts([[88, 14, 18], [10, 40, 10], [2, 6, 12]]))
    >>> round(test.kappa, 4), round(test.standard_error, 4)
    (0.4915, 0.051)
    """
    table = table_of(a, b, weights, missing, ignore, workers)
    check_whole(table._cells, "kappa_test")
    apart = None if weighting is None else disagreements(table, weighting)
    cells = cells_by_label(table) if apart is None else table._cells
    kappa = KAPPA(cells) if apart is None else weighted_kappa(cells, apart)
    if math.isnan(kappa):
        return KappaTest(kappa, kappa, kappa, kappa)
    error, null_error = _plain_errors(cells) if apart is None else _weighted_errors(cells, apart, kappa)
    if null_error == 0:
        return KappaTest(kappa, 0.0, 0.0, 1.0)
    return KappaTest(kappa, error, null_error, math.erfc(abs(kappa) / null_error / math.sqrt(2)))
