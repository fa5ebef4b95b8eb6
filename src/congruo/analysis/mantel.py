"""Mantel's test of the correlation between two sets of dissimilarities."""

from typing import Any, Literal

import numpy as np

from congruo._checks import check_choice, library_of
from congruo._kernels.permuted_pairs import pair_products
from congruo._memory import require_memory
from congruo._permutations import Permutations, Tested
from congruo._threads import Team
from congruo._types import Array, Floats, Seed
from congruo.analysis.reading import ROUNDING, Rows, complete_pairs
from congruo.analysis.result import PermutationTest
from congruo.scaling.data.bands import count_pairs, over_bands, pairs_before
from congruo.scaling.data.objects import Objects
from congruo.scaling.data.reading import read_objects

WAY_OUT = "test a sample of the objects"
BYTES_PER_PAIR = {"pearson": 32, "spearman": 80}


def pair_orders_per_block(n: int) -> float:
    """Enough to share each row of the square matrix, and to outweigh the call."""
    return max(32, min(2**21 / n**2, 2**16 / n))


def _for_each(option: Any, name: str) -> tuple[Any, Any]:
    if not isinstance(option, (tuple, list)):
        return option, option
    if len(option) != 2:
        raise ValueError(f"{name} must be one for both inputs or a pair, but it has {len(option)} entries")
    return option[0], option[1]


def _read(data: Any, name: str, metric: Any, metric_params: Any, team: Team) -> Objects:
    if metric not in (None, "precomputed") and library_of(data) and hasattr(data, "to_frame"):
        data = data.to_frame()  # a Series is one variable, where a flat array could be condensed dissimilarities
    try:
        return read_objects(data, metric, team, metric_params)
    except (TypeError, ValueError) as error:
        error.add_note(f"This is about {name}.")
        raise


def _standardised_pairs(objects: Objects, name: str, ranked: bool, team: Team) -> Floats:
    """The condensed dissimilarities or their ranks, with a mean of 0 and a sum of squares of 1."""
    n, pairs = objects.n, complete_pairs(objects, name, WAY_OUT, team)
    values = np.empty(count_pairs(n))

    def fill(first: int, last: int) -> None:
        pairs.source.condense(first, last, values[pairs_before(n, first) : pairs_before(n, last)])

    list(over_bands(fill, n, team, pairs.source.cost))
    if pairs.highest - values.min() <= ROUNDING * pairs.highest:
        raise ValueError(f"all the dissimilarities of {name} are equal, so their correlation is undefined")
    if ranked:
        from scipy.stats import rankdata

        values = rankdata(values)
    values -= values.mean()
    values /= np.sqrt(np.einsum("i,i", values, values))  # BLAS would leave its threads spinning against ours
    return values


def _test(fixed: Floats, moved: Floats, pairing: Array, permutations: Permutations, team: Team) -> Tested:
    from scipy.spatial.distance import squareform

    square = squareform(moved)

    def correlate(orders: Array) -> Floats:
        return pair_products(square, fixed, pairing[orders], team.stop)

    return permutations.test(correlate, pair_orders_per_block(len(square)), team)


def mantel(
    data1: Any,
    data2: Any,
    *,
    metric: Any = None,
    metric_params: Any = None,
    method: Literal["pearson", "spearman"] = "pearson",
    n_permutations: int = 999,
    strata: Any = None,
    rng: Seed = None,
    workers: int | None = None,
    progress: bool = False,
) -> PermutationTest:
    """Test whether objects that are far apart in one description are far apart in another.

    The statistic is the correlation between the two dissimilarities over all pairs, and the test is one-sided. It
    assumes exchangeable objects: it rejects too often if both descriptions vary smoothly in space or time.

    Args:
        data1: Features or dissimilarities, as in `mds`.
        data2: The same objects, described otherwise. Under a named metric, either may be a Series.
        metric: As in `mds`: one for both inputs, or a pair.
        metric_params: Likewise one dict or a pair.
        method: "spearman" correlates the ranks of the dissimilarities.
        n_permutations: How many random orders of `data2` to try.
        strata: A label for each object. Objects are permuted within these groups only.
        rng: A seed or a generator.
        workers: The number of threads; by default the CPUs this process may use.
        progress: Whether to show a bar.

    >>> round(mantel([[0], [1], [3], [7]], [[0], [2], [5], [9]], rng=0).statistic, 4)
    0.9601
    """
    check_choice("method", method, BYTES_PER_PAIR)
    metrics, params = _for_each(metric, "metric"), _for_each(metric_params, "metric_params")
    with Team(workers, progress) as team:
        first = _read(data1, "data1", metrics[0], params[0], team)
        second = _read(data2, "data2", metrics[1], params[1], team)
        rows = Rows(first.n, first.names, "data1")
        pairing = rows.align(np.arange(second.n, dtype=np.int32), second.names.rows, "data2")
        if rows.n < 3:
            raise ValueError(f"Mantel's test needs at least 3 objects, not {rows.n}")
        permutations = rows.or_else(second.names).permutations(n_permutations, strata, rng)
        require_memory(BYTES_PER_PAIR[method] * count_pairs(rows.n), f"Mantel's test of {rows.n:,} objects", WAY_OUT)
        fixed = _standardised_pairs(first, "data1", method == "spearman", team)
        moved = _standardised_pairs(second, "data2", method == "spearman", team)
        observed, pvalues = _test(fixed, moved, pairing, permutations, team)
    statistic, pvalue = float(np.clip(observed[0], -1, 1)), float(pvalues[0])
    return PermutationTest(f"Mantel test ({method})", statistic, pvalue, permutations.count, permutations.stratified)
