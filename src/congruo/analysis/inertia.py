"""The sums of squares that subspaces explain, under permutations.

With G the double-centred matrix of -delta^2 / 2, a subspace with orthonormal basis Q explains tr(Q' G Q), and the
total is tr(G) (McArdle and Anderson). For Euclidean distances G = X X', so a narrow table needs no pairs at all.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from congruo._kernels import pair_forms
from congruo._kernels.sources import Matrix, Source
from congruo._memory import require_memory
from congruo._threads import Team, blocks
from congruo._types import Array, Floats
from congruo.analysis.design import Groups, Subspace
from congruo.analysis.products import BLOCK_VALUES, orders_per_block, permuted_products, unit_centred
from congruo.analysis.reading import complete_pairs
from congruo.scaling.data.bands import over_bands
from congruo.scaling.data.objects import FeatureRows, Objects

WAY_OUT = "test a sample of the objects"
BLOCK_PAIRS = 2**18  # fewer, for each lane, are not worth a thread
GROUPS_COST = 4  # summing features by group takes about as long as their products with this many vectors


def _by_subspace(by_vector: Floats, subspaces: Sequence[Subspace]) -> Floats:
    return np.add.reduceat(by_vector, np.cumsum([0, *(subspace.df for subspace in subspaces[:-1])]), axis=1)


def _count_passes(subspaces: Sequence[Subspace]) -> int:
    """How often one permutation reads the pairs."""
    return sum(1 if isinstance(subspace, Groups) else subspace.df for subspace in subspaces)


def _count_vectors(subspaces: Sequence[Subspace]) -> int:
    """What one permutation of features costs."""
    return sum(min(subspace.df, GROUPS_COST) if isinstance(subspace, Groups) else subspace.df for subspace in subspaces)


def _side_by_side(subspaces: Sequence[Subspace]) -> Floats:
    return np.ascontiguousarray(np.hstack([subspace.as_basis().vectors for subspace in subspaces]))


class Shares(NamedTuple):
    """A function of some orders: each subspace's share of the total, with its rows in each order."""

    of: Callable[[Array], Floats]
    orders_per_block: float


def _as_strips(source: Source, as_they_are: bool, team: Team) -> Floats:
    n, strips = source.n_cols, np.zeros(pair_forms.strips_size(source.n_cols))
    list(over_bands(lambda i, j: pair_forms.store_squares(source, i, j, strips, as_they_are), n, team, source.cost))
    return strips


@dataclass(frozen=True, eq=False)
class FromPairs:
    """Any dissimilarities."""

    source: Source
    strips: Floats
    unit: float  # the total, in the units of the source
    team: Team
    share: float = 1.0  # of the total, that this holds

    def explained_by(self, subspaces: Sequence[Subspace]) -> Shares:
        """Only the first may be `Groups`."""
        groups = subspaces[0] if isinstance(subspaces[0], Groups) else None
        others = subspaces[groups is not None :]
        vectors = _side_by_side(others) if others else None
        n_passes = _count_passes(subspaces)

        def shares(orders: Array) -> Floats:
            parts = []
            if groups is not None:
                batches = np.split(orders, range(pair_forms.WIDTH, len(orders), pair_forms.WIDTH))
                within = np.concatenate(
                    [pair_forms.within_groups(self.strips, groups.codes, batch, self.team.stop) for batch in batches]
                )
                parts.append(self.share - within[:, None] / self.unit)
            if vectors is not None:
                forms = pair_forms.quadratic_forms(self.strips, vectors, orders, self.team.stop)
                parts.append(-_by_subspace(forms, others) / self.unit)
            return np.hstack(parts)

        return Shares(shares, pair_forms.WIDTH * max(BLOCK_PAIRS // len(self.strips) // n_passes, 1))

    def reduced(self, residuals: Callable[[Floats], Floats]) -> FromPairs:
        """The squared dissimilarities between the objects' residuals. Some may be negative."""
        n = self.source.n_cols
        require_memory(12 * n * n, f"permuting the residuals of {n:,} objects", f"pass permute='objects', or {WAY_OUT}")
        squares, parts = np.empty((n, n)), blocks(n, max(BLOCK_VALUES / 4 / n, 32))

        def along_rows(part: slice) -> None:
            rows = self.source.rows(np.arange(part.start, part.stop))
            squares[part] = residuals(np.square(rows).T).T

        def along_columns(part: slice) -> None:
            squares[:, part] = residuals(squares[:, part])

        self.team.map(along_rows, parts)
        self.team.map(along_columns, parts)
        halves = squares.diagonal() / 2  # the matrix is now -2 G
        squares -= halves
        squares -= halves[:, None]
        return replace(self, strips=_as_strips(Matrix(squares), True, self.team), share=-halves.sum() / self.unit)


@dataclass(frozen=True, eq=False)
class FromFeatures:
    """Euclidean distances between the rows of a centred table, in units that made the total 1."""

    table: Floats
    share: float = 1.0

    def explained_by(self, subspaces: Sequence[Subspace]) -> Shares:
        """Only the first may be `Groups`."""
        first = subspaces[0]
        groups = first if isinstance(first, Groups) and first.df > GROUPS_COST else None
        others = subspaces[groups is not None :]
        vectors = _side_by_side(others) if others else None

        def shares(orders: Array) -> Floats:
            parts = [] if groups is None else [self._between(groups, orders)]
            if vectors is not None:
                by_vector = np.square(permuted_products(vectors, self.table, orders)).sum(axis=2)
                parts.append(_by_subspace(by_vector, others))
            return np.hstack(parts)

        n, n_features = self.table.shape
        n_sums = 0 if groups is None else (groups.df + 1) * n_features
        return Shares(shares, orders_per_block(n * _count_vectors(subspaces) + n_sums, n_features))

    def _between(self, groups: Groups, orders: Array) -> Floats:
        """The groups' share in each order, as a column. All the orders' indicators make one sparse matrix."""
        from scipy.sparse import csc_array

        sizes, (n_orders, n) = np.bincount(groups.codes), orders.shape
        rows = (groups.codes[orders.T] + len(sizes) * np.arange(n_orders)).ravel()
        indicators = csc_array((np.ones(len(rows)), rows, n_orders * np.arange(n + 1)), (n_orders * len(sizes), n))
        squares = np.square(indicators @ self.table).sum(axis=1).reshape(n_orders, -1)
        return (squares / sizes).sum(axis=1, keepdims=True)

    def reduced(self, residuals: Callable[[Floats], Floats]) -> FromFeatures:
        table = residuals(self.table)
        return FromFeatures(table, float(np.square(table).sum()))


type Inertia = FromPairs | FromFeatures


def _features_are_quicker(objects: FeatureRows, model: Sequence[Subspace]) -> bool:
    """Per object, a vector costs about as much as 160 pairs, and 5 more for each feature."""
    if objects.metric.kernel != "euclidean":
        return False
    n, n_features = objects.values.shape
    return _count_vectors(model) * (160 + 5 * n_features) < _count_passes(model) * n


def read_inertia(objects: Objects, model: Sequence[Subspace], team: Team) -> tuple[Inertia, float]:
    """The objects in the form that suits the model, and their total sum of squares."""
    inertia: Inertia
    if isinstance(objects, FeatureRows) and _features_are_quicker(objects, model):
        table, _, length = unit_centred(objects.values)
        inertia, total, exponent = FromFeatures(table), length**2, objects.exponent
    else:
        require_memory(8 * pair_forms.strips_size(objects.n), f"PERMANOVA of {objects.n:,} objects", WAY_OUT)
        pairs = complete_pairs(objects, "data", WAY_OUT, team)
        total, exponent = pairs.squares / objects.n, pairs.exponent
        inertia = FromPairs(pairs.source, _as_strips(pairs.source, False, team), total, team)
    if total == 0:
        raise ValueError("all the dissimilarities of data are 0, so there is nothing to explain")
    with np.errstate(over="ignore"):
        return inertia, float(np.ldexp(total, 2 * exponent))
