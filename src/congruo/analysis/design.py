"""The terms of a linear model, each as the subspace that it adds to others."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from congruo._answers import Column
from congruo._memory import require_memory
from congruo._permutations import Permutations
from congruo._types import Array, Floats
from congruo.analysis.products import ALIASED, orthonormal_basis, unit_centred

# Of a term's length. Single precision alone makes a converted copy differ by 2e-7, or by 2e-6 for degrees in kelvins.
LEAST_ADDED = 1e-5


class Groups(NamedTuple):
    """The contrasts between groups. They need no basis, so their number costs nothing."""

    codes: Array
    df: int

    def means(self, table: Floats) -> Floats:
        sizes, by_group = np.bincount(self.codes), table[np.argsort(self.codes, kind="stable")]
        return np.add.reduceat(by_group, sizes.cumsum() - sizes) / sizes[:, None]

    def projection(self, centred: Floats) -> Floats:
        return self.means(centred)[self.codes]

    def spanning_columns(self) -> Floats:
        """Centred indicators of length 1, of all groups but the first."""
        n = len(self.codes)
        require_memory(40 * n * self.df, f"a term of {self.df + 1:,} groups", "make it the first term")
        columns = (self.codes[:, None] == np.arange(1, self.df + 1)) - np.bincount(self.codes)[1:] / n
        return columns / np.linalg.norm(columns, axis=0)

    def as_basis(self) -> Basis:
        return Basis(orthonormal_basis(self.spanning_columns()))


class Basis(NamedTuple):
    """Centred orthonormal columns."""

    vectors: Floats

    @property
    def df(self) -> int:
        return self.vectors.shape[1]

    def projection(self, centred: Floats) -> Floats:
        return self.vectors @ (self.vectors.T @ centred)

    def spanning_columns(self) -> Floats:
        return self.vectors

    def as_basis(self) -> Basis:
        return self


type Subspace = Groups | Basis


def subspace_of(term: Column) -> Subspace:
    if term.kind == "number":
        return Basis(unit_centred(term.values[:, None])[0])
    return Groups(term.values, len(term.levels) - 1)


def _less_projections(table: Floats, subspaces: Sequence[Subspace]) -> Floats:
    residuals = table - table.mean(axis=0)
    for subspace in subspaces:
        residuals -= subspace.projection(residuals)
    return residuals


def _added(terms: Sequence[Subspace], earlier: Sequence[Subspace]) -> list[Subspace]:
    """What these terms add together. The first of a model stays as it is, since groups are cheap there."""
    if not terms:
        return []
    if not earlier:
        return [terms[0], *_added(terms[1:], terms[:1])]
    columns = np.hstack([term.spanning_columns() for term in terms])
    for _ in range(2):  # the second pass removes what rounding left of the first
        columns = _less_projections(columns, earlier)
    return [Basis(orthonormal_basis(columns, LEAST_ADDED))]


def in_sequence(terms: Sequence[Subspace]) -> list[Subspace]:
    """What each term adds to those before it."""
    added: list[Subspace] = []
    for term in terms:
        added += _added([term], added)
    return added


def largest_first(terms: Sequence[Subspace]) -> list[Subspace]:
    """The cheapest order, where any will do."""
    return sorted(terms, key=lambda term: -term.df)


class Hypothesis(NamedTuple):
    """A model cut in two: what is tested, and the rest, which is orthogonal to it."""

    tested: Subspace
    others: list[Subspace]


def sequential(model: Sequence[Subspace]) -> list[Hypothesis]:
    return [Hypothesis(subspace, [*model[:k], *model[k + 1 :]]) for k, subspace in enumerate(model)]


def _each_left_out(terms: Sequence[Subspace], others: list[Subspace]) -> list[Hypothesis]:
    """Half the terms are fitted once for all the hypotheses on the other half, which share that basis."""
    if len(terms) == 1:
        return [Hypothesis(_added(terms, others)[0], others)]
    cut = len(terms) // 2 if others else 1  # so that the first term leads every model that it is in
    left, right = terms[:cut], terms[cut:]
    return _each_left_out(left, others + _added(right, others)) + _each_left_out(right, others + _added(left, others))


def marginal(terms: Sequence[Subspace]) -> list[Hypothesis]:
    """What each term adds to all the others."""
    order = sorted(range(len(terms)), key=lambda k: -terms[k].df)
    hypotheses = _each_left_out([terms[k] for k in order], [])
    return [hypotheses[k] for k in np.argsort(order).tolist()]


def residuals_from(others: Sequence[Subspace], permutations: Permutations) -> Callable[[Floats], Floats]:
    """A function that centres columns and takes out the effects of these subspaces.

    Effects are estimated within the strata, or the differences between strata would leak into what is permuted.
    """
    if not permutations.stratified:
        return lambda table: _less_projections(table, others)
    # Groups that the strata hold fixed do no harm where they are.
    moving = [other for other in others if isinstance(other, Basis) or permutations.can_move(other.codes)]
    columns = np.hstack([np.empty((permutations.n, 0)), *(other.spanning_columns() for other in moving)])
    strata = Groups(permutations.strata, int(permutations.strata.max()))
    within, lengths, directions = np.linalg.svd(columns - strata.projection(columns), full_matrices=False)
    kept = lengths > ALIASED
    effects, estimator = columns @ directions[kept].T / lengths[kept], within[:, kept].T

    def residuals(table: Floats) -> Floats:
        centred = table - table.mean(axis=0)
        return centred - effects @ (estimator @ centred)

    return residuals
