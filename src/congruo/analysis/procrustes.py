"""Laying one map over another, and Jackson's test of how well they fit."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np

from congruo._checks import library_of
from congruo._display import Displayed, Summary
from congruo._frames import Names, make_frame
from congruo._permutations import Permutations
from congruo._threads import Team
from congruo._types import Array, Floats, Seed
from congruo.analysis.products import orders_per_block, permuted_products, unit_centred
from congruo.analysis.reading import Rows, check_spread
from congruo.analysis.result import describe_permutations
from congruo.scaling.data.reading import read_coordinates

MOST_AXES = 5000  # the rotation is square in them, and takes time in their cube


@dataclass(frozen=True, eq=False, repr=False)
class Procrustes(Displayed):
    """A second map moved, turned, reflected and scaled onto a first: ``scale * map2 @ rotation + translation``.

    Attributes:
        target: The first map.
        aligned: The second, in the first's units and order of rows.
        residuals: Each object's distance from `aligned` to `target`.
        disparity: Their sum of squares over that of the centred `target`, from 0 to 1. It is the same either way round.
        rotation: A row for each axis of the second map, and a column for each axis of `aligned`.
        scale: The factor on the second map.
        translation: What is added last.
        pvalue: The share of the permutations, the observed order among them, that fit at least as well.
        n_permutations: How many were drawn.
        stratified: Whether objects were permuted within strata only.
    """

    target: Floats
    aligned: Floats
    residuals: Floats
    disparity: float
    rotation: Floats
    scale: float
    translation: Floats
    pvalue: float
    n_permutations: int
    stratified: bool
    _names: Names

    @property
    def correlation(self) -> float:
        """The square root of 1 - `disparity`."""
        return math.sqrt(1 - self.disparity)

    @property
    def row_names(self) -> Any:
        """The objects' names, if a map had any."""
        return self._names.rows

    @property
    def embedding(self) -> Floats:
        """`aligned`, by which this result serves as a map."""
        return self.aligned

    def to_frame(self) -> Any:
        """The aligned coordinates and the residual of each object, by name."""
        columns = [*(f"dim{axis + 1}" for axis in range(self.aligned.shape[1])), "residual"]
        return make_frame(np.column_stack([self.aligned, self.residuals]), self.row_names, columns, self._names.library)

    def _summary(self) -> Summary:
        tried = describe_permutations(self.n_permutations, self.stratified)
        rows = [("disparity", self.disparity), ("correlation", self.correlation), ("pvalue", self.pvalue)]
        return Summary(f"Procrustes fit of {len(self.target):,} objects, {tried}", rows)


def _padded(points: Floats, n_axes: int) -> Floats:
    padded = np.zeros((len(points), n_axes))
    padded[:, : points.shape[1]] = points
    return padded


def _narrowed(points: Floats) -> Floats:
    """The same shape on no more axes than there are points."""
    return np.linalg.qr(points.T, mode="r").T if points.shape[1] > len(points) else points


def _pvalue(fixed: Floats, moved: Floats, permutations: Permutations, team: Team) -> float:
    fixed, moved = _narrowed(fixed), _narrowed(moved)

    def correlations(orders: Array) -> Floats:
        return np.linalg.svd(permuted_products(moved, fixed, orders), compute_uv=False).sum(axis=1)

    return float(permutations.test(correlations, orders_per_block(moved.size, fixed.shape[1]), team).pvalues[0])


def _refuse_spare_components(map: Any, name: str, n_axes: int, n_other_axes: int) -> None:
    """`pca` keeps every component by default, and those that the other map cannot match would all count as misfit."""
    if n_axes > n_other_axes and not library_of(map) and hasattr(map, "explained_ratio"):
        raise ValueError(
            f"{name} has {n_axes:,} components, but the other map has {n_other_axes:,}, so the rest would count as "
            f"misfit; compute it with n_components={n_other_axes}, or pass {name}.to_frame() to count them all"
        )


def procrustes(
    map1: Any,
    map2: Any,
    *,
    n_permutations: int = 999,
    strata: Any = None,
    rng: Seed = None,
    workers: int | None = None,
    progress: bool = False,
) -> Procrustes:
    """Fit `map2` onto `map1` by least squares, and test the fit as vegan's `protest` does.

    Each map is coordinates or a placement result, and all its axes count. The one with fewer gains axes of zeros,
    but a result of `pca`, `mca` or `classical_mds` with more components than the other map is refused.
    The other options are those of `mantel`; ``n_permutations=0`` skips the test.

    >>> fit = procrustes([[0, 0], [2, 0], [0, 1], [3, 3]], [[5, 5], [5, 9], [3, 5], [-1, 11]], rng=0)
    >>> round(fit.disparity, 12), round(fit.scale, 12)
    (0.0, 0.5)
    """
    (first, first_names), (second, second_names) = read_coordinates(map1, "map1"), read_coordinates(map2, "map2")
    n_axes = max(first.shape[1], second.shape[1])
    if n_axes > MOST_AXES:
        raise ValueError(
            f"a map has {n_axes:,} axes, and Procrustes can turn {MOST_AXES:,}; reduce it with pca, or use rv_test"
        )
    rows = Rows(len(first), first_names, "map1")
    second = rows.align(second, second_names.rows, "map2")
    _refuse_spare_components(map1, "map1", first.shape[1], second.shape[1])
    _refuse_spare_components(map2, "map2", second.shape[1], first.shape[1])
    check_spread(first, "map1")
    check_spread(second, "map2")
    rows = rows.or_else(second_names)
    permutations = rows.permutations(n_permutations, strata, rng)
    (fixed, fixed_mean, fixed_size), (moved, moved_mean, moved_size) = unit_centred(first), unit_centred(second)
    with Team(workers, progress) as team:
        pvalue = _pvalue(fixed, moved, permutations, team) if permutations.count else math.nan

    fixed, centre = _padded(fixed, n_axes), _padded(fixed_mean[None], n_axes)[0]
    left, singular_values, right = np.linalg.svd(moved.T @ fixed, full_matrices=False)
    rotation, correlation = left @ right, float(singular_values.sum())
    fitted = correlation * moved @ rotation
    gaps = fitted - fixed
    squares = np.einsum("ij,ij->i", gaps, gaps)
    scale = correlation * fixed_size / moved_size
    return Procrustes(
        target=_padded(first, n_axes),
        aligned=fixed_size * fitted + centre,
        residuals=fixed_size * np.sqrt(squares),
        disparity=min(float(squares.sum()), 1.0),
        rotation=rotation,
        scale=scale,
        translation=centre - scale * moved_mean @ rotation,
        pvalue=pvalue,
        n_permutations=permutations.count,
        stratified=permutations.stratified,
        _names=rows.names,
    )
