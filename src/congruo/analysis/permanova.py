"""Anderson's permutational analysis of variance on dissimilarities."""

from collections.abc import Sequence
from dataclasses import dataclass
from numbers import Real
from typing import Any, Literal

import numpy as np

from congruo._answers import Column
from congruo._checks import check_choice
from congruo._display import Displayed, Summary
from congruo._frames import in_memory, make_frame
from congruo._permutations import TIE, Permutations
from congruo._threads import Team
from congruo._types import Array, Floats, Seed
from congruo.analysis.design import (
    Subspace,
    in_sequence,
    largest_first,
    marginal,
    residuals_from,
    sequential,
    subspace_of,
)
from congruo.analysis.inertia import Inertia, read_inertia
from congruo.analysis.reading import Rows, check_varies, is_one_column
from congruo.analysis.result import describe_permutations, join_notes, note_untested
from congruo.partitions.labels.encoding import encode
from congruo.scaling.data.reading import read_objects

COLUMNS = ("df", "sum_of_squares", "r2", "statistic", "pvalue")
MOST_TERMS = 500  # each is tested against all the others, so time grows with their square


@dataclass(frozen=True, eq=False, repr=False)
class Permanova(Displayed):
    """How much of the dissimilarities each term explains. The arrays have an entry for each term.

    Attributes:
        terms: The names of the terms.
        df: Their degrees of freedom: 1 for a number, and one less than its groups for a category, unless other
            terms account for some.
        sum_of_squares: What each explains of `total`.
        r2: The same as a share.
        statistic: The pseudo-F: a term's mean square over the residual one.
        pvalue: NaN for a term that is constant within each stratum, which these permutations cannot test.
        residual: The sum of squares that the terms leave.
        residual_df: Its degrees of freedom.
        total: The sum of the squared dissimilarities over the number of objects.
        by: "terms" or "margin".
        n_permutations: How many were drawn.
        stratified: Whether objects were permuted within strata only.
    """

    terms: tuple[Any, ...]
    df: Array
    sum_of_squares: Floats
    r2: Floats
    statistic: Floats
    pvalue: Floats
    residual: float
    residual_df: int
    total: float
    by: str
    n_permutations: int
    stratified: bool
    _residual_share: float
    _n: int
    _library: str

    def _table(self) -> tuple[list[Any], Floats]:
        terms = np.column_stack([getattr(self, column) for column in COLUMNS])
        residual = [self.residual_df, self.residual, self._residual_share, np.nan, np.nan]
        total = [self._n - 1, self.total, 1, np.nan, np.nan]
        return [*self.terms, "Residual", "Total"], np.vstack([terms, residual, total])

    def to_frame(self) -> Any:
        """A row for each term, then the residual and the total."""
        names, table = self._table()
        return make_frame(table, names, COLUMNS, self._library)

    def _summary(self) -> Summary:
        names, table = self._table()
        rows = [[name, *row] for name, row in zip(names, table.tolist(), strict=True)]
        for row in rows[-2:]:
            row[-2:] = "", ""
        order = "terms in sequence" if self.by == "terms" else "each term after the others"
        untested = [term for term, pvalue in zip(self.terms, self.pvalue, strict=True) if np.isnan(pvalue)]
        note = join_notes(
            note_untested(untested if self.n_permutations else []),
            "The residual is not positive, so the statistics mean little." * (self._residual_share <= 0),
        )
        title = f"PERMANOVA, {order}, {describe_permutations(self.n_permutations, self.stratified)}"
        return Summary(title, rows, ("", *COLUMNS), note)


def _may_be_quantity(levels: Sequence[Any]) -> bool:
    """Whether these are numbers other than those that clusterings give. Two values make the same term either way."""
    if len(levels) <= 2 or not all(isinstance(level, Real) for level in levels):
        return False
    return not any(set(levels) == set(range(first, first + len(levels))) for first in (-1, 0, 1))


def _read_design(design: Any, rows: Rows) -> tuple[str, list[Column]]:
    if not is_one_column(design):
        names, terms = rows.read_variables(design, "design")
        if len(terms) > MOST_TERMS:
            raise ValueError(
                f"design has {len(terms):,} terms, and a model can have {MOST_TERMS}; to test each on its own, use "
                "fit_variables on a map of the data"
            )
        return names.library, terms
    term = rows.read_labels(design, "design")
    if _may_be_quantity(term.levels) and encode(design, "design").categories is None:
        raise ValueError(
            f"design holds {len(term.levels):,} distinct numbers, which could be a quantity or groups; for a numeric "
            "term, pass a frame or a dict such as {'depth': values}; for groups, pass text or a categorical"
        )
    check_varies(term, "design")
    return "", [term]


def _check_terms(terms: Sequence[Column], tested: Sequence[Subspace], residual_df: int, by: str) -> None:
    for term, subspace in zip(terms, tested, strict=True):
        if subspace.df == 0:
            others = "the terms before it" if by == "terms" else "the other terms"
            way_out = "put it before the terms that determine it" + " and pass by='terms'" * (by == "margin")
            raise ValueError(f"the term {term.name!r} is aliased: it adds nothing to {others}; drop it, or {way_out}")
    if residual_df == 0:
        raise ValueError("the terms use up every degree of freedom, which leaves no residual; drop some")


def _without_rounding(shares: Floats) -> Floats:
    return np.where(np.abs(shares) < TIE, 0.0, shares)


def _split(shares: Floats, whole: float, n_model: int) -> tuple[Floats, Floats]:
    """From the shares of the model's subspaces and of any others: all those, and the share that the model leaves."""
    return _without_rounding(shares), _without_rounding(whole - shares[:, :n_model].sum(axis=1, keepdims=True))


def _pvalues(
    inertia: Inertia, model: list[Subspace], tested: list[Subspace], permutations: Permutations, team: Team
) -> Floats:
    subspaces, columns = _with_tested(model, tested)
    shares = inertia.explained_by(subspaces)

    def angles(orders: Array) -> Floats:
        """These rise with F, but stay finite and keep their digits as the residual vanishes."""
        explained, left = _split(shares.of(orders), inertia.share, len(model))
        return np.arctan2(explained[:, columns], left)

    return permutations.test(angles, shares.orders_per_block, team).pvalues


def _with_tested(model: list[Subspace], tested: list[Subspace]) -> tuple[list[Subspace], list[int]]:
    """The model and the tested subspaces, each once, and where the tested ones are."""
    distinct = {id(subspace): subspace for subspace in model + tested}
    return list(distinct.values()), [list(distinct).index(id(subspace)) for subspace in tested]


def permanova(
    data: Any,
    design: Any,
    *,
    metric: Any = None,
    metric_params: Any = None,
    by: Literal["terms", "margin"] = "terms",
    permute: Literal["residuals", "objects"] = "residuals",
    n_permutations: int = 999,
    strata: Any = None,
    rng: Seed = None,
    workers: int | None = None,
    progress: bool = False,
) -> Permanova:
    """Test whether groups or variables explain the dissimilarities. The table is that of vegan's `adonis2`.

    Groups that differ only in their dispersion can also be rejected, above all if their sizes differ.

    Args:
        data: Features or dissimilarities, as in `mds`.
        design: A label for each object; or a frame or dict whose columns are the terms. There, numbers are
            quantities, while text, booleans and categoricals are groups. Numbers alone are labels only if they
            count up from -1, 0 or 1.
        metric: As in `mds`: Euclidean by default, where vegan takes Bray-Curtis.
        metric_params: As in `mds`.
        by: "terms" tests what each term adds to those before it, and "margin" what it adds to all the others.
        permute: With several terms, "residuals" takes out the others' effects before it permutes for each (Freedman
            and Lane). "objects" gives the p-values of `adonis2`, which are off where another term is strong.
        n_permutations: How many random orders of the objects to try.
        strata: A label for each object. Objects are permuted within these groups only.
        rng: A seed or a generator.
        workers: The number of threads; by default the CPUs this process may use.
        progress: Whether to show a bar.

    >>> result = permanova([[0], [1], [2], [4], [5], [6]], ["a", "a", "a", "b", "b", "b"], rng=0)
    >>> result.statistic.round(4), result.r2.round(4)
    (array([24.]), array([0.8571]))
    """
    check_choice("by", by, ("terms", "margin"))
    check_choice("permute", permute, ("residuals", "objects"))
    design = in_memory(design)
    with Team(workers, progress) as team:
        objects = read_objects(data, metric, team, metric_params)
        rows = Rows(objects.n, objects.names, "data").or_else_those_of(design)
        library, terms = _read_design(design, rows)
        permutations = rows.permutations(n_permutations, strata, rng)

        whole = [subspace_of(term) for term in terms]
        model = in_sequence(largest_first(whole) if by == "margin" else whole)
        hypotheses = marginal(whole) if by == "margin" else sequential(model)
        tested = [hypothesis.tested for hypothesis in hypotheses]
        residual_df = rows.n - 1 - sum(subspace.df for subspace in model)
        _check_terms(terms, tested, residual_df, by)

        inertia, total = read_inertia(objects, model, team)
        subspaces, columns = _with_tested(model, tested)
        own_order = np.arange(rows.n, dtype=np.int32)[None]
        explained, left = _split(inertia.explained_by(subspaces).of(own_order), 1.0, len(model))
        if permute == "objects" or len(terms) == 1 or permutations.count == 0:
            pvalues = _pvalues(inertia, model, tested, permutations, team)
        else:
            pvalues = np.empty(len(terms))
            for k, (term, others) in enumerate(hypotheses):
                reduced = inertia.reduced(residuals_from(others, permutations))
                pvalues[k] = _pvalues(reduced, model, [term], permutations, team)[0]

    pvalues[[not permutations.can_move(term.values) for term in terms]] = np.nan
    df, r2, residual_share = np.array([subspace.df for subspace in tested]), explained[0, columns], float(left[0, 0])
    with np.errstate(divide="ignore", invalid="ignore"):
        statistic, sums = (r2 / df) / (residual_share / residual_df), r2 * total
    return Permanova(
        terms=tuple(term.name for term in terms),
        df=df,
        sum_of_squares=sums,
        r2=r2,
        statistic=statistic,
        pvalue=pvalues,
        residual=residual_share * total,
        residual_df=residual_df,
        total=total,
        by=by,
        n_permutations=permutations.count,
        stratified=permutations.stratified,
        _residual_share=residual_share,
        _n=rows.n,
        _library=library or objects.names.library,
    )
