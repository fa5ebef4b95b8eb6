"""The sums of squares that subspaces explain, under permutations.

With G the double-centred matrix of -delta^2 / 2, a subspace with orthonormal basis Q explains tr(Q' G Q), and the
total is tr(G) (McArdle and Anderson). For Euclidean distances G = X X', so a narrow table needs no pairs at all.
"""

from collections.abc import Sequence

import numpy as np

from congruo._kernels import pair_forms
from congruo._memory import require_memory
from congruo._threads import Team
from congruo._types import Array, Floats
from congruo.analysis.design import Groups, Subspace
from congruo.analysis.products import orders_per_block, permuted_products, unit_centred
from congruo.analysis.reading import complete_pairs
from congruo.scaling.data.bands import over_bands
from congruo.scaling.data.objects import FeatureRows, Objects

WAY_OUT = "test a sample of the objects"


def _by_subspace(by_vector: Floats, subspaces: Sequence[Subspace]) -> Floats:
    return np.add.reduceat(by_vector, np.cumsum([0, *(subspace.df for subspace in subspaces[:-1])]), axis=1)


def _side_by_side(subspaces: Sequence[Subspace]) -> Floats:
    return np.ascontiguousarray(np.hstack([subspace.as_basis().vectors for subspace in subspaces]))


class FromPairs:
    """Any dissimilarities. Only the first subspace may be `Groups`."""

    def __init__(self, objects: Objects, subspaces: Sequence[Subspace], team: Team) -> None:
        n, size = objects.n, pair_forms.strips_size(objects.n)
        require_memory(8 * size, f"PERMANOVA of {n:,} objects", WAY_OUT)
        pairs = complete_pairs(objects, "data", WAY_OUT, team)
        self._strips, self._stop = np.zeros(size), team.stop
        source = pairs.source
        list(over_bands(lambda i, j: pair_forms.store_squares(source, i, j, self._strips), n, team, source.cost))
        self._inertia = pairs.squares / n
        with np.errstate(over="ignore"):
            self.total = float(np.ldexp(self._inertia, 2 * pairs.exponent))
        self.is_zero = self._inertia == 0
        self._groups = subspaces[0] if isinstance(subspaces[0], Groups) else None
        self._others = subspaces[self._groups is not None :]
        self._vectors = _side_by_side(self._others) if self._others else None
        self.orders_per_block: float = pair_forms.WIDTH

    def shares(self, orders: Array) -> Floats:
        """Each subspace's share of the total, with its rows in each order."""
        parts = []
        if self._groups is not None:
            within = pair_forms.within_groups(self._strips, self._groups.codes, orders, self._stop)
            parts.append(self._inertia - within[:, None])
        if self._vectors is not None:
            forms = pair_forms.quadratic_forms(self._strips, self._vectors, orders, self._stop)
            parts.append(-_by_subspace(forms, self._others))
        return np.hstack(parts) / self._inertia


class FromFeatures:
    """Euclidean distances between the rows of a table."""

    def __init__(self, objects: FeatureRows, subspaces: Sequence[Subspace]) -> None:
        self._table, _, length = unit_centred(objects.values)
        with np.errstate(over="ignore"):
            self.total = float(np.ldexp(length, objects.exponent) ** 2)
        self.is_zero = length == 0
        self._subspaces, self._vectors = subspaces, _side_by_side(subspaces)
        self.orders_per_block = orders_per_block(self._vectors.size, self._table.shape[1])

    def shares(self, orders: Array) -> Floats:
        products = permuted_products(self._vectors, self._table, orders)
        return _by_subspace(np.square(products).sum(axis=2), self._subspaces)


def inertia_of(objects: Objects, subspaces: Sequence[Subspace], team: Team) -> FromPairs | FromFeatures:
    """The quicker way. Per object, a vector costs as much as 160 pairs and 5 for each feature."""
    if isinstance(objects, FeatureRows) and objects.metric.kernel == "euclidean":
        n_vectors = sum(subspace.df for subspace in subspaces)
        n_passes = sum(1 if isinstance(subspace, Groups) else subspace.df for subspace in subspaces)
        if n_vectors * (160 + 5 * objects.values.shape[1]) < n_passes * objects.n:
            return FromFeatures(objects, subspaces)
    return FromPairs(objects, subspaces, team)
