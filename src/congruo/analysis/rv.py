"""The RV coefficient of two numeric tables, and its test."""

import math
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from congruo._checks import library_of
from congruo._frames import Names, align_rows, index_of, is_sparse, read_table
from congruo._kernels.permuted_pairs import pair_products
from congruo._linalg.centred import standardise
from congruo._memory import require_memory
from congruo._threads import Team
from congruo._types import Array, Floats, Seed
from congruo.analysis.mantel import pair_orders_per_block
from congruo.analysis.products import orders_per_block, permuted_products, unit_centred
from congruo.analysis.reading import Rows
from congruo.analysis.result import PermutationTest
from congruo.analysis.rv_single import in_single
from congruo.analysis.rv_sums import Sums, in_double, row_products
from congruo.scaling.data.reading import read_coordinates

# The shares of a table's plain sum that debiasing must leave, or rounding would show in the result.
LEAST_LEFT_IN_SINGLE = 0.25
LEAST_LEFT = 1e-10


class Table(NamedTuple):
    values: Array
    names: Names


def _read_one(data: Any, name: str) -> Table:
    if is_sparse(data):
        require_memory(8 * math.prod(data.shape), f"{name}, made dense,", "reduce it with pca first")
        data = data.toarray()
    elif not library_of(data) and hasattr(data, "row_names"):
        return Table(*read_coordinates(data, name))
    flat_list = isinstance(data, (list, tuple)) and data and np.isscalar(data[0])
    if flat_list or len(getattr(data, "shape", ())) == 1:
        return Table(read_table(np.asanyarray(data)[:, None], name)[0], Names(rows=index_of(data)))
    return Table(*read_table(data, name))


def _read(X: Any, Y: Any) -> tuple[Table, Table]:
    x, y = _read_one(X, "X"), _read_one(Y, "Y")
    if len(x.values) != len(y.values):
        raise ValueError(
            f"X and Y must describe the same individuals, but they have {len(x.values)} and {len(y.values)} rows"
        )
    aligned = align_rows(y.values, y.names.rows, x.names.rows, "Y", "X")
    return x, y if aligned is y.values else Table(aligned, Names(y.names.library, x.names.rows, y.names.columns))


def _cosine(xx: float, xy: float, yy: float, lowest: float = 0.0) -> float:
    return min(max(xy / math.sqrt(xx * yy), lowest), 1.0)


def _plain(x: Table, y: Table, center: bool, team: Team) -> float:
    sums = in_single(x.values, y.values, center, team) or in_double(*x, *y, center, team)
    return _cosine(sums.xx, sums.xy, sums.yy)


def _row_shares(table: Table, team: Team) -> Floats:
    """Each centred row's share of the sum of squares."""
    standard = standardise(table.values, table.names, team, False)
    centred = standard.table.weighted(standard.deviations / (standard.deviations.max() or 1))
    squares = centred.project(np.zeros((table.values.shape[1], 1)))[1]
    return squares / (squares.sum() or 1)


def _unbiased(sums: Sums, x_shares: Floats, y_shares: Floats) -> tuple[float, float, float]:
    """Song et al.'s HSIC of X with X, X with Y and Y with Y, up to one factor: no row is paired with itself."""
    n = len(x_shares)

    def own_rows(one: Floats, other: Floats) -> float:
        return n / (n - 2) * float(one @ other) - 1 / ((n - 1) * (n - 2))

    return (
        sums.xx - sums.x * sums.x * own_rows(x_shares, x_shares),
        sums.xy - sums.x * sums.y * own_rows(x_shares, y_shares),
        sums.yy - sums.y * sums.y * own_rows(y_shares, y_shares),
    )


def _debiased(x: Table, y: Table, team: Team) -> float:
    if len(x.values) < 4:
        raise ValueError(f"the debiased RV coefficient needs at least 4 rows, not {len(x.values)}")
    single = in_single(x.values, y.values, True, team)
    sums = single or in_double(*x, *y, True, team)
    shares = _row_shares(x, team), _row_shares(y, team)
    xx, xy, yy = _unbiased(sums, *shares)
    if single and min(xx / sums.xx, yy / sums.yy) < LEAST_LEFT_IN_SINGLE:
        sums = in_double(*x, *y, True, team)
        xx, xy, yy = _unbiased(sums, *shares)
    for name, left, row_shares in (("X", xx / sums.xx, shares[0]), ("Y", yy / sums.yy, shares[1])):
        if left < LEAST_LEFT or not row_shares.any():
            raise ValueError(
                f"the debiased RV coefficient is undefined, because the rows of {name} are all equally far apart, or "
                "a single one holds all the variance"
            )
    return _cosine(xx, xy, yy, lowest=-1.0)


def rv_coefficient(X: Any, Y: Any, *, center: bool = True, debiased: bool = False, workers: int | None = None) -> float:
    """Robert and Escoufier's RV of two tables on the same individuals: the cosine between X X' and Y Y'.

    It is also known as linear CKA. Two large float32 tables are multiplied in float32, which keeps six decimals.

    Args:
        X: A row for each individual, one variable, or a placement result. A sparse matrix is made dense.
        Y: Likewise.
        center: Whether to centre the columns. Without it, the RV of two indicator tables equals `rv`.
        debiased: Plain RV is high for unrelated tables that have many columns for their rows. True uses the
            unbiased HSIC, which gives them about 0, and can be negative.
        workers: The number of threads; by default the CPUs this process may use.

    >>> round(rv_coefficient([[1, 0], [2, 1], [4, 1]], [[0, 2], [-2, 4], [-2, 8]]), 12)
    1.0
    """
    if debiased and not center:
        raise ValueError("the debiased RV coefficient is always centred; pass debiased=True or center=False, not both")
    x, y = _read(X, Y)
    with Team(workers) as team:
        return _debiased(x, y, team) if debiased else _plain(x, y, bool(center), team)


def _permuted_by_columns(x: Floats, y: Floats) -> Callable[[Array], Floats]:
    def numerators(orders: Array) -> Floats:
        if y.shape[1] <= x.shape[1]:
            return np.square(permuted_products(y, x, orders)).sum(axis=(1, 2))
        inverses = np.empty_like(orders)  # which give the same pairs of rows, by moving the narrower table
        np.put_along_axis(inverses, orders, np.arange(len(x)), axis=1)
        return np.square(permuted_products(x, y, inverses)).sum(axis=(1, 2))

    return numerators


def _permuted_by_rows(x: Floats, y: Floats, team: Team) -> Callable[[Array], Floats]:
    from scipy.spatial.distance import squareform

    require_memory(24 * len(x) ** 2, f"the products of {len(x):,} rows", "test a sample of the rows")
    of_x = row_products(x, False)
    diagonal, pairs = of_x.diagonal().copy(), squareform(of_x, checks=False)
    del of_x
    of_y = np.ascontiguousarray(row_products(y, False))

    def numerators(orders: Array) -> Floats:
        return 2 * pair_products(of_y, pairs, orders, team.stop) + (of_y.diagonal()[orders] * diagonal).sum(axis=1)

    return numerators


def rv_test(
    X: Any,
    Y: Any,
    *,
    n_permutations: int = 999,
    strata: Any = None,
    rng: Seed = None,
    workers: int | None = None,
    progress: bool = False,
) -> PermutationTest:
    """Test whether two tables are related, by permuting the rows of one. The statistic is their `rv_coefficient`.

    The test keeps its level for wide tables too, where the coefficient is high by chance. The options are those of
    `mantel`.

    >>> rv_test([0, 1, 2, 3, 4, 5, 6, 7, 8, 9], [0, 1, 4, 9, 16, 25, 36, 49, 64, 81], rng=0).pvalue
    0.001
    """
    x, y = _read(X, Y)
    n = len(x.values)
    permutations = Rows(n, x.names, "X").or_else(y.names).permutations(n_permutations, strata, rng)
    with Team(workers, progress) as team:
        statistic = _plain(x, y, True, team)
        fixed, moved = unit_centred(x.values)[0], unit_centred(y.values)[0]
        narrow, wide = sorted([fixed.shape[1], moved.shape[1]])
        # Per row, moving a value costs as much as 25 multiplications, and a pair of rows as much as 10.
        if narrow * (25 + wide) < 5 * n:
            numerators, per_block = _permuted_by_columns(fixed, moved), orders_per_block(n * narrow, wide)
        else:
            numerators, per_block = _permuted_by_rows(fixed, moved, team), pair_orders_per_block(n)
        pvalue = float(permutations.test(numerators, per_block, team).pvalues[0])
    return PermutationTest("RV test", statistic, pvalue, permutations.count, permutations.stratified)
