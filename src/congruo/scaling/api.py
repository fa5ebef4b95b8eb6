"""The iterative scaling methods, as users call them."""

from collections.abc import Mapping
from typing import Any, Literal

from congruo._checks import check_count, check_number
from congruo._types import Seed
from congruo.scaling.criteria import Weighting, read_weighting
from congruo.scaling.criteria.curvilinear import CurvilinearStress
from congruo.scaling.criteria.nonmetric import NonMetricStress, Ties
from congruo.scaling.pipeline import scale
from congruo.scaling.result import Placement

MAX_ITER = 1000
CURVILINEAR_EPOCHS = 50
MOST_EPOCHS = 10_000


def mds(
    data: Any,
    n_components: int = 2,
    *,
    metric: Any = None,
    metric_params: Mapping[str, Any] | None = None,
    weighting: Weighting = "uniform",
    pair_weights: Any = None,
    init: Any = "classical",
    solver: Literal["auto", "smacof"] = "auto",
    n_init: int | Literal["auto"] = "auto",
    max_iter: int = MAX_ITER,
    tol: float | None = None,
    landmarks: int | None = None,
    rng: Seed = 0,
    workers: int | None = None,
    progress: bool = False,
) -> Placement:
    """The map that minimises the sum over pairs of w F(delta, d) (delta - d)^2.

    Args:
        data: Rows of features; with ``metric="precomputed"``, a square or condensed matrix with NaN for the unknown;
            with ``metric="shortest_path"``, a graph's adjacency matrix of edge lengths.
        n_components: The map's number of dimensions.
        metric: One of those two, or any metric of `dissimilarities`. None means Euclidean, but refuses data that look
            like dissimilarities.
        metric_params: The metric's own options, as in `dissimilarities`.
        weighting: F: 1 ("uniform"), 1 / delta ("sammon"), 1 / delta^2 ("elastic"), or a function of two arrays, delta
            and d. If it depends on d, the map is a fixed point: no step under its own weights improves it.
        pair_weights: w, as a square or condensed matrix.
        init: "classical", "random", or a map.
        solver: "auto" is annealed stochastic descent, then L-BFGS. "smacof" is plain majorisation from `init`.
        n_init: The number of starts, of which the best is kept. "auto" makes more where they are cheap.
        max_iter: The most iterations of the final descent.
        tol: The descent stops when two iterations running each lower the stress by less than this share of it.
            By default it goes from 1e-7 for 150 objects to 1e-5 for 1,500 or more, and is up to 5 times that
            in more than 2 dimensions.
        landmarks: Fit all the pairs of only this many objects, for a map in linear time and an estimate of its stress.
        rng: A seed or a generator. The default gives the same map for the same input.
        workers: The number of threads; by default, the CPUs this process may use.
        progress: Whether to show a bar.

    >>> corners = mds([[0, 0, 1], [3, 0, 1], [0, 4, 1], [3, 4, 1]])
    >>> round(corners.stress.normalized, 12), corners.embedding.round(6).tolist()[0]
    (0.0, [2.0, 1.5])
    """
    return scale(
        data,
        read_weighting(weighting),
        n_components=n_components,
        metric=metric,
        metric_params=metric_params,
        pair_weights=pair_weights,
        init=init,
        solver=solver,
        n_init=n_init,
        max_iter=max_iter,
        tol=tol,
        landmarks=landmarks,
        rng=rng,
        workers=workers,
        progress=progress,
    )


def sammon(
    data: Any,
    n_components: int = 2,
    *,
    metric: Any = None,
    metric_params: Mapping[str, Any] | None = None,
    pair_weights: Any = None,
    init: Any = "classical",
    solver: Literal["auto", "smacof"] = "auto",
    n_init: int | Literal["auto"] = "auto",
    max_iter: int = MAX_ITER,
    tol: float | None = None,
    landmarks: int | None = None,
    rng: Seed = 0,
    workers: int | None = None,
    progress: bool = False,
) -> Placement:
    """Sammon's map, which favours small dissimilarities: `mds` with F = 1 / delta. Identical objects land together.

    >>> twins = sammon([[0, 0, 0], [0, 0, 0], [1, 0, 0], [0, 1, 0], [0, 0, 1]]).embedding[:2]
    >>> bool((twins[0] == twins[1]).all())
    True
    """
    return scale(
        data,
        read_weighting("sammon"),
        n_components=n_components,
        metric=metric,
        metric_params=metric_params,
        pair_weights=pair_weights,
        init=init,
        solver=solver,
        n_init=n_init,
        max_iter=max_iter,
        tol=tol,
        landmarks=landmarks,
        rng=rng,
        workers=workers,
        progress=progress,
    )


def nonmetric_mds(
    data: Any,
    n_components: int = 2,
    *,
    metric: Any = None,
    metric_params: Mapping[str, Any] | None = None,
    ties: Ties = "primary",
    pair_weights: Any = None,
    init: Any = "classical",
    n_init: int | Literal["auto"] = "auto",
    max_iter: int = MAX_ITER,
    tol: float | None = None,
    landmarks: int | None = None,
    rng: Seed = 0,
    workers: int | None = None,
    progress: bool = False,
) -> Placement:
    """Kruskal's map, whose distances follow the order of the dissimilarities. The options are those of `mds`.

    Equal dissimilarities may get unequal distances under "primary" ties, and should not under "secondary". Where the
    order alone would shrink groups to points, the result is the metric map, and is marked `degenerate`.

    >>> squares = [1, 9, 49, 4, 36, 16]  # of the distances between 0, 1, 3 and 7
    >>> round(nonmetric_mds(squares, 1, metric="precomputed").stress.stress1, 6)
    0.0
    """
    return scale(
        data,
        NonMetricStress.read(ties),
        n_components=n_components,
        metric=metric,
        metric_params=metric_params,
        pair_weights=pair_weights,
        init=init,
        n_init=n_init,
        max_iter=max_iter,
        tol=tol,
        landmarks=landmarks,
        rng=rng,
        workers=workers,
        progress=progress,
    )


def curvilinear(
    data: Any,
    n_components: int = 2,
    *,
    metric: Any = None,
    metric_params: Mapping[str, Any] | None = None,
    radius: float | None = None,
    pair_weights: Any = None,
    init: Any = "classical",
    n_init: int | Literal["auto"] = "auto",
    max_iter: int = CURVILINEAR_EPOCHS,
    rng: Seed = 0,
    workers: int | None = None,
    progress: bool = False,
) -> Placement:
    """Demartines and Herault's map, which unrolls curved sheets: only pairs within a radius on the map count.

    The radius shrinks from the largest dissimilarity to `radius` over `max_iter` epochs of stochastic descent. The
    stress is that of the pairs within the final radius. By default the radius suits the dissimilarities between
    neighbours, and the metric map is returned if it keeps them better. The other options are those of `mds`.

    >>> import numpy as np
    >>> angles = np.linspace(0, 5, 100)
    >>> line = curvilinear(np.c_[np.cos(angles), np.sin(angles)], 1).embedding[:, 0]
    >>> bool(abs(np.sign(np.diff(line)).sum()) == 99)
    True
    """
    if radius is not None and check_number("radius", radius) <= 0:
        raise ValueError(f"radius must be positive, not {radius}")
    check_count("max_iter", max_iter, maximum=MOST_EPOCHS)
    return scale(
        data,
        CurvilinearStress(radius),
        n_components=n_components,
        metric=metric,
        metric_params=metric_params,
        pair_weights=pair_weights,
        init=init,
        n_init=n_init,
        max_iter=max_iter,
        rng=rng,
        workers=workers,
        progress=progress,
    )
