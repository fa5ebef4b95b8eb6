"""The iterative scaling methods, as users call them."""

from __future__ import annotations

from dataclasses import replace
from typing import Any, Literal, Unpack

import numpy as np

from congruo._checks import check_count, check_number
from congruo.analysis.stress import Ties, WeightingOption, measure, name_ties, name_weighting
from congruo.scaling.criteria.curvilinear import unfold
from congruo.scaling.criteria.nonmetric import fit_ranks
from congruo.scaling.criteria.ranking import check_rankable
from congruo.scaling.fitting import fit_metric, through_landmarks
from congruo.scaling.job import DescentOptions, Options, check_names, open_job
from congruo.scaling.result import Placement, in_users_units, make_stress
from congruo.scaling.transform.landmarks import count_landmarks
from congruo.scaling.transform.place import Rule

CURVILINEAR_EPOCHS = 50
MOST_EPOCHS = 10_000
FINAL_RADIUS = 0.15


def mds(
    data: Any,
    n_components: int = 2,
    *,
    weighting: WeightingOption = "uniform",
    solver: Literal["auto", "smacof"] = "auto",
    landmarks: int | None = None,
    **options: Unpack[DescentOptions],
) -> Placement:
    """The map that minimises the sum over pairs of w F(delta, d) (delta - d)^2.

    Args:
        data: Rows of features or, with ``metric="precomputed"``, a square or condensed matrix with NaN for the
            unknown.
        n_components: The map's number of dimensions.
        metric: Any metric of SciPy's `pdist`, or "precomputed". None means Euclidean, but refuses data that look
            like dissimilarities.
        weighting: F: 1 ("uniform"), 1 / delta ("sammon"), or a function of two arrays, delta and d. If it depends on
            d, the map is a fixed point: no step under its own weights improves it.
        pair_weights: w, as a square or condensed matrix.
        init: "classical", "random", or a map.
        solver: "auto" is annealed stochastic descent, then L-BFGS. "smacof" is plain majorisation from `init`.
        n_init: The number of starts, of which the best is kept. "auto" makes more where they are cheap.
        max_iter: The most iterations of the final descent.
        tol: The descent stops when two iterations running each lower the stress by less than this share of it.
            By default it goes from 1e-7 for 150 objects to 1e-5 for 1,500 or more, and is up to 5 times that
            in more than 2 dimensions.
        landmarks: Fit only this many objects exactly, and place the rest by `transform`.
        rng: A seed or a generator. The default gives the same map for the same input.
        workers: The number of threads; by default, the CPUs this process may use.
        progress: Whether to show a bar.

    >>> corners = mds([[0, 0, 1], [3, 0, 1], [0, 4, 1], [3, 4, 1]])
    >>> round(corners.stress.normalized, 12), corners.embedding.round(6).tolist()[0]
    (0.0, [2.0, 1.5])
    """
    name_weighting(weighting)
    check_names(options, DescentOptions)
    with open_job(data, n_components, solver, **options) as job:
        if (count := count_landmarks(landmarks, job.objects, job.n_axes)) is not None:
            return through_landmarks(job, weighting, count)
        problem, fit, rule = fit_metric(job, weighting)
        stress = measure(problem, weighting, fit.points, job.objects.names, job.settings.team)
        return job.placement(fit, stress, problem.pairs.exponent, rule)


def sammon(
    data: Any,
    n_components: int = 2,
    *,
    solver: Literal["auto", "smacof"] = "auto",
    landmarks: int | None = None,
    **options: Unpack[DescentOptions],
) -> Placement:
    """Sammon's map, which favours small dissimilarities: `mds` with F = 1 / delta. Identical objects land together.

    >>> twins = sammon([[0, 0, 0], [0, 0, 0], [1, 0, 0], [0, 1, 0], [0, 0, 1]]).embedding[:2]
    >>> bool((twins[0] == twins[1]).all())
    True
    """
    return mds(data, n_components, weighting="sammon", solver=solver, landmarks=landmarks, **options)


def nonmetric_mds(
    data: Any, n_components: int = 2, *, ties: Ties = "primary", **options: Unpack[DescentOptions]
) -> Placement:
    """Kruskal's map, whose distances follow the order of the dissimilarities. The options are those of `mds`.

    Equal dissimilarities may get unequal distances under "primary" ties, and should not under "secondary".

    >>> squares = [1, 9, 49, 4, 36, 16]  # of the distances between 0, 1, 3 and 7
    >>> round(nonmetric_mds(squares, 1, metric="precomputed").stress.stress1, 6)
    0.0
    """
    criterion = name_ties(ties)
    check_names(options, DescentOptions)
    with open_job(data, n_components, **options) as job:
        check_rankable(job.objects.n)
        problem, start = job.pose()
        fit, (sums, knots, bounds) = fit_ranks(problem, start, ties == "primary", job.settings)
        stress = make_stress(sums, problem.stress_exponent, criterion, job.objects.names)
        rule = Rule(snaps=job.from_features, adaptive=bool(np.diff(bounds).any()), knots=knots, bounds=bounds)
        return job.placement(fit, stress, problem.pairs.exponent, rule)


def curvilinear(
    data: Any,
    n_components: int = 2,
    *,
    radius: float | None = None,
    max_iter: int = CURVILINEAR_EPOCHS,
    **options: Unpack[Options],
) -> Placement:
    """Demartines and Herault's map, which unrolls curved sheets: only pairs within a radius on the map count.

    The radius shrinks from the largest dissimilarity to `radius`, by default 0.15 of it, over `max_iter` epochs of
    stochastic descent. A second start, laid out along chains of neighbours, is kept if it does far better, as on a
    sheet that unrolls without tearing. The stress is that of the pairs within the final radius. The other options are
    those of `mds`, without `tol`.

    >>> angles = np.linspace(0, 5, 100)
    >>> line = curvilinear(np.c_[np.cos(angles), np.sin(angles)], 1).embedding[:, 0]
    >>> bool(abs(np.sign(np.diff(line)).sum()) == 99)
    True
    """
    if radius is not None and check_number("radius", radius) <= 0:
        raise ValueError(f"radius must be positive, not {radius}")
    check_names(options, Options)
    check_count("max_iter", max_iter, maximum=MOST_EPOCHS)
    with open_job(data, n_components, max_iter=max_iter, **options) as job:
        problem, start = job.pose(local=True)
        exponent, highest = problem.pairs.exponent, problem.pairs.highest
        with np.errstate(over="ignore"):
            reach = (
                FINAL_RADIUS * highest if radius is None else float(np.clip(np.ldexp(radius, -exponent), 1e-70, 1e70))
            )
        fit, sums = unfold(problem, start, reach, job.settings)
        covered = f"the pairs within {in_users_units(np.array(reach), exponent):.6g} on the map"
        names = job.objects.names
        stress = make_stress(sums, problem.stress_exponent, "curvilinear", names, covered)
        return replace(
            job.placement(fit, stress, exponent, Rule(snaps=job.from_features, radius=reach)), n_iter=max_iter
        )
