"""The latent profile model: classes within which the variables are normal, Student's, or drawn from given rows."""

import copy
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np

from congruo._checks import check_count, check_number
from congruo._display import MOST_ROWS, Displayed, Summary
from congruo._frames import read_numbers
from congruo._memory import require_memory
from congruo._threads import Team
from congruo._types import Array, Floats, Seed
from congruo.concordance.em import MOST_CLASSES
from congruo.concordance.fitting import fit_mixture, read_points
from congruo.concordance.sampling import Ellipsoids, Pool, Sampler, root_seed

Covariance = Literal["diagonal", "full"]

SLACK = 1e-6  # for parameters that were rounded, or held in float32
LARGEST_MEAN = 1e300
MOST_DEGREES = 10**6
MEANS_SHOWN = 8


def _read_parameter(value: Any, name: str) -> Floats:
    with np.errstate(over="ignore"):
        values = np.array(read_numbers(value, name)[0], np.float64, order="C")
    if not np.isfinite(values).all():
        raise ValueError(f"{name} has NaN or infinite values, the first at {np.argwhere(~np.isfinite(values))[0]}")
    values.flags.writeable = False
    return values


def _check_proportions(proportions: Floats) -> None:
    if proportions.ndim != 1 or not 0 < len(proportions) <= MOST_CLASSES:
        raise ValueError(
            f"proportions must hold one number for each of 1 to {MOST_CLASSES:,} classes, not shape {proportions.shape}"
        )
    if proportions.min() < 0:
        raise ValueError(f"proportions cannot be negative, but class {proportions.argmin()} has {proportions.min():g}")
    if abs((total := sum(proportions.tolist())) - 1) > SLACK:
        raise ValueError(f"proportions must sum to 1, not {total:.9g}; divide them by their sum")


def _check_shapes(k: int, means: Floats, covariances: Floats) -> None:
    if means.ndim != 2 or len(means) != k or means.size == 0:
        raise ValueError(
            f"means must have a row for each of the {k} classes and a column for each variable, not shape {means.shape}"
        )
    if np.abs(means).max() > LARGEST_MEAN:
        raise ValueError(f"means must stay under {LARGEST_MEAN:g}; rescale the variables")
    p = means.shape[1]
    if covariances.shape not in ((k, p), (k, p, p)):
        raise ValueError(
            f"covariances must have shape {(k, p)} for variances or {(k, p, p)} for matrices, not {covariances.shape}"
        )


def _square_roots(covariances: Floats) -> Floats:
    """For each class a matrix R with R R' the covariance, or a column of standard deviations."""
    variances = covariances if covariances.ndim == 2 else covariances.diagonal(axis1=1, axis2=2)
    if variances.min() < 0:
        which, variable = np.argwhere(variances < 0)[0]
        raise ValueError(f"covariances gives class {which} a negative variance for variable {variable}")
    deviations = np.sqrt(variances)[:, :, None]
    if covariances.ndim == 2:
        return deviations
    # Correlations put variables of any units on one footing. Clipping leaves an impossible one impossible.
    units = np.maximum(deviations, 1e-300)
    with np.errstate(over="ignore"):
        correlations = np.clip(covariances / units / units.mT, -2, 2)
    if (skew := np.abs(correlations - correlations.mT).max(axis=(1, 2))).max() > SLACK:
        raise ValueError(f"the covariance matrix of class {skew.argmax()} is not symmetric")
    try:
        return deviations * np.linalg.cholesky(correlations)
    except np.linalg.LinAlgError:
        values, vectors = np.linalg.eigh(correlations)
    if values.min() < -SLACK * values.shape[1]:
        raise ValueError(f"the covariance matrix of class {values[:, 0].argmin()} is not positive semi-definite")
    return deviations * vectors * np.sqrt(np.maximum(values, 0))[:, None, :]


def _read_groups(groups: Any, name: str, values: str, p: int) -> Array:
    """For each variable, which key of the dict names it, or -1."""
    if not (isinstance(groups, Mapping) and all(isinstance(columns, (tuple, range)) for columns in groups)):
        raise TypeError(f"{name} must be a dict from tuples of column numbers to {values}")
    owners = np.full(p, -1, np.int64)
    for group, columns in enumerate(groups):
        for column in columns:
            if owners[check_count(f"a column number in {name}", column, 0, p - 1)] >= 0:
                raise ValueError(f"{name} names column {column} twice")
            owners[column] = group
    return owners


def _read_tails(tails: Any, covariances: Floats) -> tuple[Array, Floats]:
    """Each variable's group or -1, and each group's degrees of freedom."""
    groups = _read_groups(tails, "tails", "degrees of freedom, as {(0, 1): 5}", covariances.shape[1])
    for columns, degrees in tails.items():
        if not 2 < check_number(f"tails[{columns}]", degrees) <= MOST_DEGREES:
            raise ValueError(f"tails[{columns}] must be over 2 and at most {MOST_DEGREES:,}, not {degrees}")
    if tails and covariances.ndim == 3 and covariances[:, groups[:, None] != groups].any():
        raise ValueError("variables that are correlated within a class must be in the same group of tails")
    return groups, np.array(list(tails.values()), np.float64)


def _read_pool(columns: tuple[int, ...], pair: Any, k: int) -> Pool:
    name = f"members[{columns}]"
    if not (isinstance(pair, (tuple, list)) and len(pair) == 2):
        raise TypeError(f"{name} must be a pair of rows and weights")
    rows, weights = (_read_parameter(array, name) for array in pair)
    if rows.shape[1:] != (len(columns),) or weights.shape != (k, len(rows)) or rows.size == 0:
        raise ValueError(f"{name} needs m x {len(columns)} rows and {k} x m weights, not {rows.shape}, {weights.shape}")
    if weights.min() < 0 or weights.max(axis=1).min() == 0:
        raise ValueError(f"the weights of {name} cannot be negative, nor all 0 for a class")
    return Pool.weighted(rows, columns, weights)


def _read_members(members: Any, k: int, p: int) -> list[Pool]:
    _read_groups(members, "members", "pairs of rows and weights", p)
    return [_read_pool(columns, pair, k) for columns, pair in members.items()]


@dataclass(frozen=True, eq=False, repr=False)
class LatentClassModel(Displayed):
    """A population of k classes, in each of which P variables are normal, Student's or drawn from given rows.

    Attributes:
        proportions: The share of each class; they sum to 1.
        means: The k x P means.
        covariances: The k x P variances of variables that are independent within a class, or k x P x P matrices.
        tails: The degrees of freedom, over 2, of each tuple of columns that follows a multivariate Student
            distribution, such as ``{(0, 1): 5}``. The other columns are normal.
        members: For each tuple of columns that is drawn from given rows instead, a pair: those m rows, and k x m
            weights, in proportion to which each class picks them. `means` and `covariances` only describe such columns.

    >>> LatentClassModel([0.7, 0.3], [[0, 0], [4, 2]], [[1, 1], [1, 2]])
    Latent class model of 2 classes and 2 variables, with diagonal covariances
      class  proportion  mean 0  mean 1
      0             0.7       0       0
      1             0.3       4       2
    """

    proportions: Floats
    means: Floats
    covariances: Floats
    tails: dict[tuple[int, ...], float]
    members: dict[tuple[int, ...], tuple[Floats, Floats]]

    def __init__(self, proportions: Any, means: Any, covariances: Any, tails: Any = None, members: Any = None) -> None:
        for name, value in (("proportions", proportions), ("means", means), ("covariances", covariances)):
            object.__setattr__(self, name, _read_parameter(value, name))
        for name, value in (("tails", tails), ("members", members)):
            object.__setattr__(self, name, {} if value is None else copy.deepcopy(value))
        _check_proportions(self.proportions)
        _check_shapes(len(self.proportions), self.means, self.covariances)
        self._sampler()  # which checks the rest

    def _sampler(self) -> Sampler:
        k, p = self.means.shape
        groups, degrees = _read_tails(self.tails, self.covariances)
        pools = _read_members(self.members, k, p)
        if sum(len(pool.columns) for pool in pools) == p:
            return Sampler(self.proportions, p, pools)
        ellipsoids = Ellipsoids(self.means, _square_roots(self.covariances), groups, degrees)
        return Sampler(self.proportions, p, pools, ellipsoids)

    def sample(self, n: int, *, rng: Seed = None) -> tuple[Floats, Array]:
        """Draw `n` independent individuals: their n x P values, and their classes from 0 to k - 1.

        >>> X, classes = LatentClassModel([0.5, 0.5], [[0], [9]], [[1], [1]]).sample(100, rng=0)
        >>> X.shape, bool(((X[:, 0] > 4.5) == classes).all())
        ((100, 1), True)
        """
        sampler, n = self._sampler(), check_count("n", n, minimum=0, maximum=2**48)
        require_memory(8 * n * (sampler.n_columns + 1), f"a sample of {n:,}", "draw it in parts")
        return sampler.sample(n, np.random.default_rng(rng))

    @classmethod
    def fit(
        cls, X: Any, n_classes: int, *, covariance: Covariance = "full", rng: Seed = None, workers: int | None = None
    ) -> LatentClassModel:
        """Fit normal classes by maximum likelihood, with EM from several k-means starts.

        The largest class comes first. A millionth of each variable's variance within the classes is added to the
        variances, so that duplicates and tiny classes cannot make them 0. A constant column keeps variance 0.

        Args:
            X: Rows of numbers, in an array, a list or a dataframe.
            n_classes: The number of classes, at most that of the distinct rows.
            covariance: "full", or "diagonal" for variables that are independent within a class.
            rng: The seed or generator of the starts.
            workers: The number of threads; by default, the CPUs this process may use.

        >>> LatentClassModel.fit([[0.0], [1.0], [2.0], [10.0], [11.0]], 2, rng=0).means.round(3).tolist()
        [[1.0], [10.5]]
        """
        points = read_points(X, "X", n_classes, covariance)
        with Team(workers) as team:
            return cls(*fit_mixture(points, int(n_classes), covariance == "full", root_seed(rng), team))

    def _summary(self) -> Summary:
        k, p = self.means.shape
        kind = "diagonal" if self.covariances.ndim == 2 else "full"
        shown = np.column_stack([self.proportions, self.means])[:MOST_ROWS, : MEANS_SHOWN + 1]
        tails = " and ".join(f"{float(degrees):.3g}" for degrees in self.tails.values())
        return Summary(
            f"Latent class model of {k:,} class{'es' * (k > 1)} and {p:,} variable{'s' * (p > 1)}, "
            f"with {kind} covariances"
            + f" and Student tails of {tails} degrees of freedom" * bool(tails)
            + ", drawn from given rows" * bool(self.members),
            [(position, *row) for position, row in enumerate(shown.tolist())],
            ["class", "proportion", *(f"mean {variable}" for variable in range(min(p, MEANS_SHOWN)))],
            f"Showing {len(shown)} x {min(p, MEANS_SHOWN)} of the means." if k > MOST_ROWS or p > MEANS_SHOWN else "",
        )
