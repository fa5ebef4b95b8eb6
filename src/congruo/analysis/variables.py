"""Reading a map through variables that need not have made it."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np

from congruo._checks import check_choice, check_count
from congruo._display import MOST_ROWS, Displayed, Summary
from congruo._frames import in_memory, make_frame
from congruo._linalg.centred import reciprocal
from congruo._permutations import TIE, Permutations, Tested
from congruo._threads import Team
from congruo._types import Array, Floats, Seed
from congruo.analysis.design import Groups
from congruo.analysis.extent import Extent
from congruo.analysis.products import ALIASED, orders_per_block, orthonormal_basis, permuted_products, unit_centred
from congruo.analysis.reading import Rows, check_spread
from congruo.analysis.result import describe_permutations, join_notes, note_hidden, note_untested
from congruo.scaling.data.reading import read_coordinates


@dataclass(frozen=True, eq=False, repr=False)
class VariableFit(Displayed):
    """How variables lie on a map. The tables have a column for each of the `components`.

    Attributes:
        names: The variables, in the order given.
        r2: For a number, the share of its variance that the map's axes explain. For a category, the share of the
            map's variance that lies between its groups.
        pvalue: By variable, not corrected for their number. NaN for one that is constant within each stratum.
        numeric: The names of the numeric variables, which are the rows of the next two tables.
        directions: The unit vector along which each rises fastest.
        correlations: Its correlation with each axis: its place in the correlation circle of a PCA.
        categories: Each (variable, group), which are the rows of `centroids`.
        centroids: The mean point of each group.
        components: The axes of the map that were used, counted from 0.
        n_permutations: How many were drawn.
        stratified: Whether objects were permuted within strata only.
    """

    names: tuple[Any, ...]
    r2: Floats
    pvalue: Floats
    numeric: tuple[Any, ...]
    directions: Floats
    correlations: Floats
    categories: tuple[tuple[Any, Any], ...]
    centroids: Floats
    components: tuple[int, ...]
    n_permutations: int
    stratified: bool
    _n_groups: Array  # 0 for a number
    _axis_correlations: Floats
    _axis_lengths: Floats
    _n_axes: int  # of the whole map
    _extent: Extent
    _library: str

    def to_frame(self, table: Literal["tests", "directions", "correlations", "centroids"] = "tests") -> Any:
        """`r2` and `pvalue` by variable, or one of the tables. A centroid's row is named "variable: group"."""
        if check_choice("table", table, ("tests", "directions", "correlations", "centroids")) == "tests":
            return make_frame(
                np.column_stack([self.r2, self.pvalue]), list(self.names), ["r2", "pvalue"], self._library
            )
        rows = [f"{name}: {group}" for name, group in self.categories] if table == "centroids" else list(self.numeric)
        return make_frame(getattr(self, table), rows, [f"dim{axis + 1}" for axis in self.components], self._library)

    def _arrows(self, columns: Sequence[int]) -> Floats:
        """The directions of a fit to these columns alone, each as long as the root of its r2."""
        among = self._axis_correlations[np.ix_(columns, columns)]
        directions, r2 = _regress(self.correlations[:, columns], among, self._axis_lengths[list(columns)])
        return directions * np.sqrt(r2)[:, None]

    def _summary(self) -> Summary:
        rows = list(zip(self.names, self.r2.tolist(), self.pvalue.tolist(), strict=True))
        untested = [name for name, _, pvalue in rows if np.isnan(pvalue) and self.n_permutations]
        axes = f"{self._n_axes} ax{'i' if self._n_axes == 1 else 'e'}s"
        if len(self.components) < self._n_axes:
            axes = f"{len(self.components)} of {axes}"
        title = f"Variables fitted on {axes}, {describe_permutations(self.n_permutations, self.stratified)}"
        note = join_notes(note_untested(untested), note_hidden(len(rows)))
        return Summary(title, rows[:MOST_ROWS], ("", "r2", "pvalue"), note)


def _regress(correlations: Floats, among_axes: Floats, axis_lengths: Floats) -> tuple[Floats, Floats]:
    """Each variable's unit gradient on the map and its r2, from its correlations with the axes."""
    standard = correlations @ np.linalg.pinv(among_axes, ALIASED**2, hermitian=True)
    slopes = standard * reciprocal(axis_lengths)
    directions = slopes * reciprocal(np.linalg.norm(slopes, axis=1))[:, None]
    return directions, np.clip((standard * correlations).sum(axis=1), 0, 1)


def _read_components(components: Any, n_axes: int) -> tuple[int, ...]:
    if components is None:
        return tuple(range(min(n_axes, 2)))
    if np.ndim(components) != 1 or len(components) == 0:
        raise TypeError(f"components must list axes of the map, such as (0, 1), not {components!r}")
    chosen = tuple(check_count("each of components", axis, 0, n_axes - 1) for axis in components)
    if len(set(chosen)) < len(chosen):
        raise ValueError(f"components names an axis twice: {chosen}")
    return chosen


def _test_shares(
    points: Floats, basis: Floats, numbers: Floats, factors: Sequence[Groups], permutations: Permutations, team: Team
) -> Tested:
    """The r2 of each number and then of each factor, and their p-values."""
    members = [np.argsort(factor.codes, kind="stable") for factor in factors]
    sizes = [np.bincount(factor.codes) for factor in factors]

    def r2(orders: Array) -> Floats:
        shares = [np.square(permuted_products(basis, numbers, orders)).sum(axis=1)] if numbers.size else []
        for listed, size in zip(members, sizes, strict=True):
            sums = np.add.reduceat(points.T.take(orders[:, listed], axis=1), size.cumsum() - size, axis=2)
            shares.append((np.square(sums) / size).sum(axis=(0, 2))[:, None])
        return np.hstack(shares)

    return permutations.test(r2, orders_per_block(points.size, numbers.shape[1]), team)


def fit_variables(
    map: Any,
    variables: Any,
    *,
    components: Sequence[int] | None = None,
    n_permutations: int = 999,
    strata: Any = None,
    rng: Seed = None,
    workers: int | None = None,
    progress: bool = False,
) -> VariableFit:
    """Find where each variable points on a map, and test it, as vegan's `envfit` does.

    Each variable is fitted on its own. The p-values hold only for variables that had no part in making the map.

    Args:
        map: Coordinates, or a placement result.
        variables: A table, a dict of columns or one column. Numbers get a direction; text, booleans and
            categoricals get a centroid for each group.
        components: The axes to use, counted from 0; by default the first two, which the plots draw.
        n_permutations: How many random orders of the objects to try; 0 skips the tests.
        strata: A label for each object. Objects are permuted within these groups only.
        rng: A seed or a generator.
        workers: The number of threads; by default the CPUs this process may use.
        progress: Whether to show a bar.

    >>> fit = fit_variables([[0, 0], [1, 0], [0, 1], [1, 1], [2, 2]], {"depth": [0, 3, 4, 7, 14]}, rng=0)
    >>> fit.directions.round(4), fit.r2.round(4)
    (array([[0.6, 0.8]]), array([1.]))
    """
    variables = in_memory(variables)
    coordinates, map_names = read_coordinates(map, "map")
    n_axes = coordinates.shape[1]
    chosen = _read_components(components, n_axes)
    coordinates = coordinates[:, chosen]
    check_spread(coordinates, "map")
    rows = Rows(len(coordinates), map_names, "map").or_else_those_of(variables)
    names, columns = rows.read_variables(variables, "variables")
    permutations = rows.permutations(n_permutations, strata, rng)

    is_numeric = np.array([column.kind == "number" for column in columns])
    numeric = [column for column in columns if column.kind == "number"]
    categorical = [column for column in columns if column.kind != "number"]
    numbers = np.array([unit_centred(column.values)[0] for column in numeric]).reshape(-1, rows.n).T
    factors = [Groups(column.values, len(column.levels) - 1) for column in categorical]

    points = unit_centred(coordinates)[0]
    lengths = np.linalg.norm(points, axis=0)
    lengths[lengths < TIE * lengths.max()] = 0  # rounding, such as a component past the rank
    axes = points * reciprocal(lengths)
    basis = orthonormal_basis(axes)
    if numeric and basis.shape[1] >= rows.n - 1:
        raise ValueError(
            f"{len(chosen)} axes fit any variable of {rows.n} objects exactly; choose fewer with components="
        )
    with Team(workers, progress) as team:
        tested = _test_shares(points, basis, numbers, factors, permutations, team)
    as_given = np.argsort(np.argsort(~is_numeric, kind="stable"))
    shares, pvalues = tested.observed[as_given], tested.pvalues[as_given]
    pvalues[[not permutations.can_move(column.values) for column in columns]] = np.nan

    correlations, among_axes = np.clip(numbers.T @ axes, -1, 1), axes.T @ axes
    return VariableFit(
        names=tuple(column.name for column in columns),
        r2=np.minimum(shares, 1),
        pvalue=pvalues,
        numeric=tuple(column.name for column in numeric),
        directions=_regress(correlations, among_axes, lengths)[0],
        correlations=correlations,
        categories=tuple((column.name, level) for column in categorical for level in column.levels),
        centroids=np.vstack([np.empty((0, len(chosen))), *(factor.means(coordinates) for factor in factors)]),
        components=chosen,
        n_permutations=permutations.count,
        stratified=permutations.stratified,
        _n_groups=np.array([len(column.levels) for column in columns]),
        _axis_correlations=among_axes,
        _axis_lengths=lengths,
        _n_axes=n_axes,
        _extent=Extent.of(coordinates),
        _library=names.library or map_names.library,
    )
