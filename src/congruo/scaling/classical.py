"""Classical (Torgerson-Gower) scaling."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from congruo._checks import check_count
from congruo._display import MOST_ROWS, Summary
from congruo._frames import Names
from congruo._kernels.place import project_squares
from congruo._kernels.sources import Matrix, Source
from congruo._linalg.eigen import fix_signs, leading_eigenpairs
from congruo._memory import require_memory
from congruo._threads import Team
from congruo._types import Array, Floats
from congruo.components.pca import PrincipalComponents, pca
from congruo.scaling.data.objects import FeatureRows, MatrixRows, Objects
from congruo.scaling.data.reading import read_objects
from congruo.scaling.problem import Problem
from congruo.scaling.result import Map, in_users_units
from congruo.scaling.torgerson import inner_products, leading_axes, times_squares
from congruo.scaling.transform.anchors import Anchors
from congruo.scaling.transform.landmarks import choose_landmarks, count_landmarks

MOST_COMPONENTS = 5000
NEGLIGIBLE = 1e-12  # of the largest eigenvalue


@dataclass(frozen=True, eq=False)
class Projection:
    """Gower's formula: a new object lands at lever @ delta**2 + offset."""

    lever: Floats
    offset: Floats

    def __call__(self, source: Source) -> Floats:
        if source.n_cols != self.lever.shape[1]:
            raise ValueError("this result was altered: its parts do not fit together")
        points = project_squares(source, self.lever)
        if np.isnan(points).any():
            raise ValueError("classical scaling needs every dissimilarity, but new has NaN; use mds")
        return points + self.offset


@dataclass(frozen=True, eq=False)
class Rotation:
    """For Euclidean distances classical scaling is principal component analysis, which needs no pairs."""

    components: PrincipalComponents
    signs: Floats  # one per axis of the map, 0 where it is flat

    def __call__(self, rows: Floats, team: Team) -> Floats:
        return _widen(self.components.transform(rows, workers=team.size), len(self.signs)) * self.signs


@dataclass(frozen=True, eq=False, repr=False)
class ClassicalScaling(Map):
    """The leading eigenvectors of Torgerson's matrix, as a map.

    Attributes:
        embedding: The coordinates. An axis whose eigenvalue is not positive is all zeros.
        eigenvalues: One per axis: the sum of its squared coordinates, if positive.
        explained_ratio: Each eigenvalue over the trace. Negative eigenvalues can make these sum past 1.
        landmarks: The numbers of the objects that were fitted exactly; None if all were.
    """

    embedding: Floats
    eigenvalues: Floats
    explained_ratio: Floats
    landmarks: Array | None
    _names: Names
    _anchors: Anchors
    _projection: Projection | Rotation
    _matrix: Array | None = None  # the user's own, not a copy
    _masses: Floats | None = None
    _squares: float = 0.0  # their sum, which shows if the matrix has changed

    @cached_property
    def smallest_eigenvalue(self) -> float:
        """0 for Euclidean dissimilarities; the further below 0, next to the first eigenvalue, the less they are.

        It is computed on first use, so a precomputed matrix must be unchanged until then.
        """
        features = self._anchors.features
        if features is not None and features.metric.kernel == "euclidean":
            return 0.0
        with Team() as team:
            pairs = (features or read_objects(self._matrix, "precomputed", team)).pairs(team)
            if not np.isclose(pairs.squares, self._squares, 1e-11, 0):
                raise ValueError("the dissimilarities have changed since they were scaled; call classical_mds again")
            assert self._masses is not None
            multiply = inner_products(Problem(pairs), team, self._masses)
            lowest = -leading_eigenpairs(lambda vectors: -multiply(vectors), pairs.n, 1, tolerance=1e-9)[0][0]
        negligible = lowest >= -NEGLIGIBLE * pairs.typical**2 * self._anchors.n_fitted
        return 0.0 if negligible else float(_in_squared_units(lowest, self._anchors.exponent))

    def transform(self, new: Any, *, workers: int | None = None, progress: bool = False) -> Floats:
        """Project new rows of features or, if the data were precomputed, their dissimilarities to the fitted ones."""
        anchors, projection = self._anchors, self._projection
        with Team(workers, progress) as team:
            if isinstance(projection, Rotation):
                return in_users_units(projection(anchors.read_rows(new).values, team), anchors.exponent)
            return in_users_units(anchors.map(anchors.read(new), projection, team), anchors.exponent)

    def _summary(self) -> Summary:
        axes = zip(self.eigenvalues.tolist()[:MOST_ROWS], self.explained_ratio.tolist(), strict=False)
        rows = [(f"dim{axis + 1}", *figures) for axis, figures in enumerate(axes)]
        note = "" if self.landmarks is None else f"Eigenvalues are estimated from {len(self.landmarks):,} landmarks."
        return Summary(self._title("Classical scaling"), rows, ["axis", "eigenvalue", "explained_ratio"], note)


def _widen(values: Floats, count: int) -> Floats:
    wide = np.zeros((*values.shape[:-1], count))
    wide[..., : values.shape[-1]] = values
    return wide


def _in_squared_units(values: Floats, exponent: int) -> Floats:
    with np.errstate(over="ignore"):
        return np.ldexp(values, 2 * exponent)


def _by_rotation(objects: FeatureRows, n_axes: int, team: Team) -> ClassicalScaling:
    components = pca(objects.values, min(n_axes, *objects.values.shape), workers=team.size)
    values, scores = _widen(components.eigenvalues * objects.n, n_axes), _widen(components.scores, n_axes)
    signs = fix_signs(scores) * (values > 0)
    return ClassicalScaling(
        in_users_units(scores * signs, objects.exponent),
        _in_squared_units(values, objects.exponent),
        _widen(components.explained_ratio, n_axes),
        None,
        objects.names,
        Anchors.among(objects, np.arange(0), objects.exponent),
        Rotation(components, signs),
    )


def _by_pairs(objects: Objects, n_axes: int, count: int | None, team: Team) -> ClassicalScaling:
    chosen, masses = (
        (np.arange(objects.n), np.ones(objects.n)) if count is None else choose_landmarks(objects, count, team)
    )
    fitted = objects if count is None else objects.take(chosen)
    pairs = fitted.pairs(team)
    if pairs.n_missing:
        raise ValueError(f"classical scaling needs every dissimilarity, but {pairs.n_missing:,} are NaN; use mds")
    values, vectors = (_widen(part, n_axes) for part in leading_axes(Problem(pairs), masses, n_axes, False, team))
    mean_squares = times_squares(pairs.source, None, 0, masses[None] / objects.n, team)[0]
    trace = float((masses * mean_squares).sum()) / 2
    values[np.abs(values) <= NEGLIGIBLE * values[0]] = 0

    roots, heft = np.sqrt(np.maximum(values, 0)), np.sqrt(masses)[:, None]
    vectors *= fix_signs(vectors / heft)
    lever = np.ascontiguousarray(
        (vectors * heft / -2).T * np.divide(1, roots, np.zeros(n_axes), where=roots > 0)[:, None]
    )
    projection = Projection(lever, -(lever * mean_squares).sum(axis=1))
    anchors = Anchors.among(objects, chosen, pairs.exponent)
    points = vectors * roots if count is None else anchors.map(anchors.own(objects), projection, team)
    matrix = None
    if isinstance(fitted, MatrixRows):
        assert isinstance(pairs.source, Matrix)
        matrix = pairs.source.values
    return ClassicalScaling(
        in_users_units(points + 0.0, pairs.exponent),
        _in_squared_units(values, pairs.exponent),
        values / (trace or 1.0),
        None if count is None else chosen,
        objects.names,
        anchors,
        projection,
        matrix,
        masses,
        pairs.squares,
    )


def classical_mds(
    data: Any,
    n_components: int = 2,
    *,
    metric: Any = None,
    landmarks: int | None = None,
    workers: int | None = None,
    progress: bool = False,
) -> ClassicalScaling:
    """Classical scaling, or principal coordinates, computing only the leading axes. The options are those of `mds`.

    >>> line = classical_mds([300, 700, 400], 1, metric="precomputed")
    >>> line.eigenvalues.round(2).tolist(), line.embedding.round(1).ravel().tolist()
    ([246666.67], [-333.3, -33.3, 366.7])
    """
    n_axes = check_count("n_components", n_components, maximum=MOST_COMPONENTS)
    with Team(workers, progress).counting_blocks() as team:
        objects = read_objects(data, metric, team)
        require_memory(32 * objects.n * n_axes, f"a map of {objects.n:,} x {n_axes:,}", "ask for fewer components")
        count = count_landmarks(landmarks, objects, n_axes)
        if count is None and isinstance(objects, FeatureRows) and objects.metric.kernel == "euclidean":
            return _by_rotation(objects, n_axes, team)
        return _by_pairs(objects, n_axes, count, team)
