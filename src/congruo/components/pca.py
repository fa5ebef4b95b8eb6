"""Principal component analysis, and the aids for reading it."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from congruo._checks import check_choice, check_count
from congruo._display import MOST_ROWS, Displayed, Summary
from congruo._frames import (
    NO_NAMES,
    Names,
    align_columns,
    is_sparse,
    make_frame,
    read_features,
    read_numbers,
    read_table,
)
from congruo._linalg.centred import Standardised, centred_by, check_values, reciprocal, standardise
from congruo._linalg.sparse import read_sparse_rows
from congruo._memory import require_memory
from congruo._threads import Team
from congruo._types import Floats
from congruo.components.axes import Weighted, deviation_left, may_iterate, principal_axes

BY_ROW = ("scores", "cos2", "contributions")
BY_COLUMN = ("axes", "correlations", "variable_cos2", "variable_contributions")


@dataclass(frozen=True, eq=False, repr=False)
class PrincipalComponents(Displayed):
    """The first Q principal components of a table of N rows and P columns. It keeps no reference to the table.

    Attributes:
        scores: The coordinates of the rows on the axes, N x Q.
        axes: Orthonormal columns, P x Q. The largest entry of each is positive.
        eigenvalues: The variance of each component, descending. Exactly 0 past the rank of the table.
        explained_ratio: Each eigenvalue's share of the total variance.
        reconstruction_error: The variance left out: the mean squared distance from a row to its projection.
        correlations: The correlation of each variable with each component, P x Q; 0 if either is constant.
        mean: What was subtracted from each column.
        scale: What each column was then divided by: its standard deviation, or 1 if unscaled or constant.
    """

    scores: Floats
    axes: Floats
    eigenvalues: Floats
    explained_ratio: Floats
    reconstruction_error: float
    correlations: Floats
    mean: Floats
    scale: Floats
    _recipe: Floats  # centres and scales a row, and divides it by `_unit`
    _unit: float
    _squares: Floats  # the squared length of each row so treated
    _names: Names

    @property
    def row_names(self) -> Any:
        """The index of the fitted dataframe, or None."""
        return self._names.rows

    @property
    def column_names(self) -> tuple[Any, ...] | None:
        """The columns of the fitted dataframe, or None."""
        return self._names.columns

    @cached_property
    def cos2(self) -> Floats:
        """The share of each row's squared distance to the centre that each axis shows, N x Q; 0 at the centre."""
        return np.minimum((self.scores / self._unit) ** 2 * reciprocal(self._squares)[:, None], 1)

    @cached_property
    def contributions(self) -> Floats:
        """The percentage of each component's variance that each row brings, N x Q."""
        squares = (self.scores * reciprocal(np.abs(self.scores).max(axis=0))) ** 2
        return squares * (100 * reciprocal(squares.sum(axis=0)))

    @property
    def variable_cos2(self) -> Floats:
        """The share of each variable's variance that each component shows, P x Q."""
        return self.correlations**2

    @property
    def variable_contributions(self) -> Floats:
        """The percentage of each component's variance that each variable brings, P x Q."""
        return 100 * self.axes**2 * (self.eigenvalues > 0)

    def transform(self, X: Any, *, workers: int | None = None) -> Floats:
        """The scores of new rows. The columns of a dataframe are matched to the fitted ones by name."""
        values, names = _read(X)
        aligned = align_columns(values, names, self.column_names, len(self.axes), "X")
        with Team(workers) as team:
            recipe = np.require(self._recipe, requirements=["C", "A"])  # unpickling may leave it unaligned
            scores, squares = centred_by(aligned, recipe, team).project(self.axes * self._unit)
        if not np.isfinite(squares.max()):
            check_values(values, names)
            if not np.isfinite(scores).all():
                raise ValueError("X lies too far from the fitted data: its scores overflow")
        return scores

    def inverse_transform(self, Y: Any) -> Floats:
        """The points, in the units of the data, whose scores are the rows of `Y` and that lie in the axes' span.

        The columns of a dataframe are matched by name if they have those of `to_frame`: PC1, PC2 and so on.
        """
        values, names = read_features(Y, "Y")
        titles = self._titles()
        by_name = not set(titles).isdisjoint(names.columns or ())
        scores = align_columns(values, names, titles if by_name else None, len(titles), "Y")
        points = scores @ (self.axes.T * self.scale)
        points += self.mean
        return points

    def to_frame(self, what: str = "scores") -> Any:
        """One of the N x Q or P x Q attributes as a dataframe, with the names of the rows or of the variables."""
        check_choice("what", what, BY_ROW + BY_COLUMN)
        rows = self.row_names if what in BY_ROW else self.column_names and list(self.column_names)
        return make_frame(getattr(self, what), rows, self._titles(), self._names.library)

    def _titles(self) -> list[str]:
        return [f"PC{k + 1}" for k in range(self.axes.shape[1])]

    def _summary(self) -> Summary:
        title = f"Principal components of {len(self.scores):,} rows and {len(self.axes):,} columns"
        return summarise_spectrum(title, self._titles(), self.eigenvalues, self.explained_ratio)


def summarise_spectrum(title: str, axis_names: list[str], eigenvalues: Floats, shares: Floats) -> Summary:
    figures = zip(axis_names[:MOST_ROWS], eigenvalues.tolist(), shares.tolist(), shares.cumsum().tolist(), strict=False)
    return Summary(
        title,
        [[name, value, f"{share:.2%}", f"{total:.2%}"] for name, value, share, total in figures],
        ["", "eigenvalue", "explained", "cumulative"],
        f"Showing {MOST_ROWS} of {len(shares):,} components." if len(shares) > MOST_ROWS else "",
    )


def _read(X: Any) -> tuple[Any, Names]:
    """The table in its own dtype, since it is converted a block at a time."""
    if is_sparse(X):
        return read_sparse_rows(X, "X"), NO_NAMES
    values, names = read_numbers(X, "X")
    if values.ndim != 2 or values.size == 0:
        read_table(values, "X")  # raises
    return values, names


def pca(
    X: Any,
    n_components: int | None = None,
    *,
    scale: bool = False,
    ddof: int = 0,
    workers: int | None = None,
    progress: bool = False,
) -> PrincipalComponents:
    """Project the rows of `X` on the orthogonal axes that keep the most variance.

    The axes are the leading eigenvectors of the covariance matrix (Pearson 1901). No solver is approximate.

    Args:
        X: N rows of P numbers: an array, a list of rows, a dataframe or a SciPy sparse matrix.
        n_components: How many axes to keep; by default min(N, P).
        scale: Whether to divide each column by its standard deviation, for variables in different units.
        ddof: Variances are sums of squares over N - `ddof`. scikit-learn and R's `prcomp` use 1.
        workers: The number of threads; by default the CPUs this process may use.
        progress: Whether to show a progress bar.

    >>> pca([[0, 0], [4, 0], [0, 2], [4, 2]])
    Principal components of 4 rows and 2 columns
           eigenvalue  explained  cumulative
      PC1           4     80.00%      80.00%
      PC2           1     20.00%     100.00%
    """
    values, names = _read(X)
    height, width = values.shape
    most = min(height, width)
    count = most if n_components is None else check_count("n_components", n_components, 1, most)
    if not isinstance(scale, (bool, np.bool_)):
        raise TypeError(f"scale must be True or False, not {scale!r}")
    if check_count("ddof", ddof, 0) >= height:
        raise ValueError(f"X has {height} row{'s' * (height > 1)}, too few for variances with ddof={ddof}")
    require_room(count, height, width)
    inflation = (height / (height - int(ddof))) ** 0.5
    with Team(workers, progress).counting_blocks() as team:
        data = standardise(values, names, team, crossed=width <= height and not may_iterate(count, width))
        divisors = np.where(data.deviations > 0, data.deviations * inflation, 1.0) if scale else np.ones(width)
        return fit_components(data, divisors, count, names, inflation)


def require_room(count: int, height: int, width: int) -> None:
    require_memory(8 * count * (height + 8 * width), f"{count:,} components", "ask for fewer with n_components")


def fit_components(
    data: Standardised, divisors: Floats, count: int, names: Names, inflation: float = 1.0
) -> PrincipalComponents:
    """The components of the centred columns over their `divisors`. Deviations are reported times `inflation`."""
    spreads = data.deviations / divisors
    unit = float(spreads.max()) or 1.0
    if not 1e-153 < unit < 1e153 / len(spreads) ** 0.5:
        raise ValueError(f"X varies by {unit:.3g}, whose square is beyond float64; rescale it by a constant")
    weights = spreads / unit
    weighted = Weighted(data, weights, data.table.weighted(weights))
    deviations, axes, correlations = found = principal_axes(weighted, count)
    left_out = deviation_left(weighted, found)
    scores, squares = weighted.table.project(axes * unit)
    recipe = weighted.table.recipe.copy()
    recipe[1, data.deviations == 0] = 1 / unit  # a constant column may vary in new rows
    if deviations[-1] == 0:
        scores[:, deviations == 0] = 0
    return PrincipalComponents(
        scores=scores,
        axes=axes,
        eigenvalues=(deviations * (unit * inflation)) ** 2,
        explained_ratio=deviations**2 / (np.square(weights).sum() or 1.0),
        reconstruction_error=(left_out * unit * inflation) ** 2,
        correlations=correlations,
        mean=data.mean,
        scale=divisors,
        _recipe=recipe,
        _unit=unit,
        _squares=squares,
        _names=names,
    )
