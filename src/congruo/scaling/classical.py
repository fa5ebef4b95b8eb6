"""Classical (Torgerson-Gower) scaling."""

from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Literal

import numpy as np

from congruo._checks import check_choice, check_count
from congruo._display import MOST_ROWS, Summary
from congruo._frames import Names
from congruo._kernels.sources import Matrix, Source
from congruo._linalg.eigen import fix_signs, leading_eigenpairs
from congruo._memory import require_memory
from congruo._threads import Team
from congruo._types import Array, Floats
from congruo.components.pca import PrincipalComponents, pca
from congruo.scaling.data.bands import over_bands, pairs_before
from congruo.scaling.data.matrices import allocate_pairs
from congruo.scaling.data.objects import FeatureRows, MatrixRows, Objects
from congruo.scaling.data.pairs import Pairs
from congruo.scaling.data.reading import is_graph_metric, read_objects
from congruo.scaling.problem import Problem, principal_axes, whole_table
from congruo.scaling.result import Map, in_users_units
from congruo.scaling.torgerson import inner_products, leading_axes, times_squares
from congruo.scaling.transform.anchors import Anchors
from congruo.scaling.transform.gower import Projection, gower_projection
from congruo.scaling.transform.landmarks import choose_landmarks, count_landmarks, measure_remoteness

MOST_COMPONENTS = 5000
NEGLIGIBLE = 1e-12  # of the largest eigenvalue
MOST_PRINTED = 5000  # objects whose smallest eigenvalue printing waits for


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
        correction: Lingoes' constant c, if that correction was asked for: 2 c was added to each squared dissimilarity.
    """

    embedding: Floats
    eigenvalues: Floats
    explained_ratio: Floats
    landmarks: Array | None
    correction: float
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
        if isinstance(self._projection, Rotation) or self.correction:
            return 0.0
        with Team() as team:
            pairs = (self._anchors.features or read_objects(self._matrix, "precomputed", team)).pairs(team)
            if not np.isclose(pairs.squares, self._squares, 1e-11, 0):
                raise ValueError("the dissimilarities have changed since they were scaled; call classical_mds again")
            assert self._masses is not None
            return float(_in_squared_units(_smallest_eigenvalue(pairs, self._masses, team), self._anchors.exponent))

    def _project(self, source: Source) -> Floats:
        assert isinstance(self._projection, Projection)
        points = self._projection(source)
        if np.isnan(points).any():
            raise ValueError("classical scaling needs every dissimilarity, but new has NaN; use mds")
        if self.correction:  # the constant cancels, except that an object takes none to itself
            table = whole_table(source)
            same = np.flatnonzero(table.min(axis=1) <= 0)
            added = 2 * np.ldexp(self.correction, -2 * self._anchors.exponent)
            points[same] -= added * self._projection.lever.T[table[same].argmin(axis=1)]
        return points

    def transform(self, new: Any, *, workers: int | None = None, progress: bool = False) -> Floats:
        """Project new rows of features or, if the data were precomputed, their dissimilarities to the fitted ones."""
        anchors, projection = self._anchors, self._projection
        with Team(workers, progress) as team:
            if isinstance(projection, Rotation):
                assert anchors.features is not None
                return in_users_units(projection(anchors.features.read_new(new, "new").values, team), anchors.exponent)
            return in_users_units(anchors.map(anchors.read(new), self._project, team), anchors.exponent)

    def _summary(self) -> Summary:
        axes = zip(self.eigenvalues.tolist()[:MOST_ROWS], self.explained_ratio.tolist(), strict=False)
        rows = [(f"dim{axis + 1}", *figures) for axis, figures in enumerate(axes)]
        return Summary(self._title("Classical scaling"), rows, ["axis", "eigenvalue", "explained_ratio"], self._note())

    def _note(self) -> str:
        notes = [] if self.landmarks is None else [f"The axes come from {len(self.landmarks):,} landmarks."]
        if self.correction:
            return f"Lingoes' correction added {self.correction:.6g} to the eigenvalues, so that none is negative."
        lowest = None
        with suppress(ValueError):  # printing must not fail because the user's matrix has changed
            lowest = self.smallest_eigenvalue if len(self._anchors.numbers) <= MOST_PRINTED else None
        if lowest is None:
            notes.append("If smallest_eigenvalue is negative, these shares overstate what the map shows.")
        elif lowest < 0:
            notes.append(
                f"The smallest eigenvalue is {lowest:.6g}: no points in any dimension have these dissimilarities, and "
                "the shares overstate what the map shows."
            )
        return " ".join(notes)


def _widen(values: Floats, count: int) -> Floats:
    wide = np.zeros((*values.shape[:-1], count))
    wide[..., : values.shape[-1]] = values
    return wide


def _in_squared_units(values: Floats | float, exponent: int) -> Any:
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
        0.0,
        objects.names,
        Anchors.among(objects, np.arange(0), objects.exponent),
        Rotation(components, signs),
    )


def _smallest_eigenvalue(pairs: Pairs, masses: Floats, team: Team) -> float:
    multiply = inner_products(Problem(pairs), team, masses)
    lowest = -leading_eigenpairs(lambda vectors: -multiply(vectors), pairs.n, 1, tolerance=1e-9)[0][0]
    return 0.0 if lowest >= -NEGLIGIBLE * pairs.typical**2 * masses.sum() else float(lowest)


def _with_constant(pairs: Pairs, constant: float, team: Team) -> Pairs:
    """sqrt(delta^2 + 2 constant)"""
    n, values = pairs.n, allocate_pairs(pairs.n, np.float64, "the corrected dissimilarities")

    def fill(first: int, last: int) -> None:
        band = values[pairs_before(n, first) : pairs_before(n, last)]
        pairs.source.condense(first, last, band)
        np.sqrt(band * band + 2 * constant, out=band)

    list(over_bands(fill, n, team, pairs.source.cost + 4))
    return Pairs.of(Matrix(values, n), pairs.exponent, team)


def _project_all(
    objects: Objects, anchors: Anchors, projection: Projection, masses: Floats, team: Team
) -> tuple[Floats, Projection, float]:
    """Every object from the landmarks, on the principal axes of them all; the projection on those; and the trace."""
    with_trace = Projection(np.vstack([projection.lever, masses / masses.sum() / 2]), np.append(projection.offset, 0))
    projected = anchors.map(anchors.own(objects), with_trace, team)
    points, spread = projected[:, :-1], np.flatnonzero(projection.lever.any(axis=1))
    rotation, centre = np.eye(points.shape[1]), points.mean(axis=0)
    if len(spread):
        rotation[np.ix_(spread, spread)] = principal_axes(points.T[spread], np.ones(objects.n))[1][:, ::-1]
    points = np.einsum("ni,ij->nj", points - centre, rotation)
    signs = fix_signs(points)
    projection = Projection(projection.lever, projection.offset - centre).turned(rotation * signs)
    return points * signs, projection, float(projected[:, -1].sum())


def _by_pairs(
    objects: Objects, n_axes: int, count: int | None, corrected: bool, of_graph: bool, team: Team
) -> ClassicalScaling:
    chosen, masses, fitted = np.arange(objects.n), np.ones(objects.n), objects
    if count is not None:
        rng = np.random.default_rng(0)
        chosen, masses = choose_landmarks(measure_remoteness(objects, rng, team), count, rng)
        fitted = objects.take(chosen)
    given = pairs = fitted.pairs(team)
    if pairs.n_missing:
        cause = "the graph is in several parts" if of_graph else f"{pairs.n_missing:,} are NaN"
        raise ValueError(f"classical scaling needs every dissimilarity, but {cause}; use mds")
    constant = -_smallest_eigenvalue(pairs, masses, team) if corrected else 0.0
    if constant:
        pairs = _with_constant(pairs, constant, team)
    values, vectors = (_widen(part, n_axes) for part in leading_axes(Problem(pairs), masses, n_axes, False, team))
    mean_squares = times_squares(pairs.source, None, 0, masses[None] / masses.sum(), team)[0]
    trace = float((masses * mean_squares).sum()) / 2
    values[np.abs(values) <= NEGLIGIBLE * values[0]] = 0

    points = vectors * np.sqrt(np.maximum(values, 0)) / np.sqrt(masses)[:, None]
    points *= fix_signs(points)
    projection = gower_projection(np.ascontiguousarray(points.T), masses, mean_squares)
    anchors = Anchors.among(objects, chosen, pairs.exponent, of_graph)
    if count is not None:
        points, projection, trace = _project_all(objects, anchors, projection, masses, team)
        values = np.where(values > 0, np.square(points).sum(axis=0), values)
    return ClassicalScaling(
        embedding=in_users_units(points + 0.0, pairs.exponent),
        eigenvalues=_in_squared_units(values, pairs.exponent),
        explained_ratio=values / (trace or 1.0),
        landmarks=None if count is None else chosen,
        correction=float(_in_squared_units(constant, given.exponent)) + 0.0,
        _names=objects.names,
        _anchors=anchors,
        _projection=projection,
        _matrix=given.source.values if isinstance(fitted, MatrixRows) and isinstance(given.source, Matrix) else None,
        _masses=masses,
        _squares=given.squares,
    )


def classical_mds(
    data: Any,
    n_components: int = 2,
    *,
    metric: Any = None,
    metric_params: Mapping[str, Any] | None = None,
    correction: Literal["lingoes"] | None = None,
    landmarks: int | None = None,
    workers: int | None = None,
    progress: bool = False,
) -> ClassicalScaling:
    """Classical scaling, or principal coordinates, computing only the leading axes. The options are those of `mds`.

    ``correction="lingoes"`` adds to the squared dissimilarities the least constant that leaves no negative eigenvalue.
    Euclidean distances between rows need no pairs, so their map is exact whatever `landmarks` is.

    >>> line = classical_mds([300, 700, 400], 1, metric="precomputed")
    >>> line.eigenvalues.round(2).tolist(), line.embedding.round(1).ravel().tolist()
    ([246666.67], [-333.3, -33.3, 366.7])
    """
    n_axes = check_count("n_components", n_components, maximum=MOST_COMPONENTS)
    if correction is not None:
        check_choice("correction", correction, ("lingoes",))
    with Team(workers, progress).counting_blocks() as team:
        objects = read_objects(data, metric, team, metric_params)
        require_memory(32 * objects.n * n_axes, f"a map of {objects.n:,} x {n_axes:,}", "ask for fewer components")
        count = count_landmarks(landmarks, objects, n_axes)
        if isinstance(objects, FeatureRows) and objects.metric.kernel == "euclidean":
            return _by_rotation(objects, n_axes, team)
        if count is not None and correction is not None:
            raise ValueError("the correction depends on all the pairs, so it cannot be used with landmarks")
        return _by_pairs(objects, n_axes, count, correction is not None, is_graph_metric(metric), team)
