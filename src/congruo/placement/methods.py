"""The iterative scaling methods, as users call them."""

from __future__ import annotations

import math
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, replace
from typing import Any, Literal, TypedDict, Unpack

import numpy as np

from congruo._checks import check_choice, check_count, check_number
from congruo._kernels.sources import Matrix
from congruo._memory import require_memory
from congruo._threads import Team
from congruo._types import Array, Floats, Seed
from congruo.placement.anchors import Anchors
from congruo.placement.landmarks import choose_landmarks, count_landmarks
from congruo.placement.nonmetric import fit_ranks
from congruo.placement.objects import FeatureRows, Objects, in_kernel_units, read_map, read_objects, read_pair_weights
from congruo.placement.pairs import Pairs
from congruo.placement.placing import Placer, Rule
from congruo.placement.problem import Audit, Problem, check_connected, find_leaders
from congruo.placement.ranking import check_rankable
from congruo.placement.result import Placement, Stress, in_users_units, make_stress, place_all
from congruo.placement.reweighting import Weighting, fit_weighted
from congruo.placement.solver import Fit, Settings, solve
from congruo.placement.starts import classical_start, random_start
from congruo.placement.stress import Ties, WeightingOption, measure, name_ties, name_weighting
from congruo.placement.unfolding import unfold

MAX_ITER = 1000
MOST_COMPONENTS = 1000
MOST_ITERATIONS = 10**7
MOST_STARTS = 10**6
COPIES_OF_THE_MAP = 64
CURVILINEAR_EPOCHS = 50
MOST_EPOCHS = 10_000
FINAL_RADIUS = 0.15


class Options(TypedDict, total=False):
    metric: Any
    pair_weights: Any
    init: Any
    n_init: int | Literal["auto"]
    rng: Seed
    workers: int | None
    progress: bool


class DescentOptions(Options, total=False):
    max_iter: int
    tol: float | None


@dataclass(frozen=True)
class Job:
    """One call's checked input."""

    objects: Objects
    n_axes: int
    weights: Pairs | None
    init: str | Floats
    settings: Settings

    def pose(self, sammon: bool = False) -> tuple[Problem, Floats]:
        """The problem and its first map."""
        objects, team = self.objects, self.settings.team
        size = 8 * COPIES_OF_THE_MAP * objects.n * self.n_axes
        require_memory(size, f"placing {objects.n:,} objects in {self.n_axes} dimensions", "pass landmarks=1000")
        pairs = objects.pairs(team)
        # Pair weights can give identical objects different places to be.
        leaders = find_leaders(objects, pairs) if sammon or self.weights is None else None
        problem = Problem(pairs, self.weights, sammon, leaders)
        check_connected(problem, objects)
        if not isinstance(self.init, str):
            return problem, in_kernel_units(self.init, pairs.exponent, "init")
        if self.init == "random":
            return problem, random_start(problem, self.n_axes, self.settings.rng)
        return problem, classical_start(objects, problem, self.n_axes, not self.settings.smacof, team)

    def placement(
        self, fit: Fit, stress: Stress, exponent: int, rule: Rule, landmarks: Array | None = None
    ) -> Placement:
        objects = self.objects
        anchors = Anchors.among(objects, np.arange(objects.n) if landmarks is None else landmarks, exponent)
        radius = None if rule.radius is None else math.ldexp(rule.radius, exponent)
        embedding, converged = in_users_units(fit.points.T, exponent), bool(fit.converged)
        return Placement(
            embedding,
            stress,
            fit.history,
            len(fit.history) - 1,
            converged,
            landmarks,
            radius,
            objects.names,
            anchors,
            rule,
        )

    @property
    def classical(self) -> bool:
        """Whether the user has left the first map to us."""
        return isinstance(self.init, str) and self.init == "classical"

    @property
    def from_features(self) -> bool:
        return isinstance(self.objects, FeatureRows)


def _check_names(options: Mapping[str, Any], known: type) -> None:
    if unknown := options.keys() - known.__annotations__.keys():
        raise TypeError(
            f"this method takes no {min(unknown)!r}; its shared options are {', '.join(known.__annotations__)}"
        )


@contextmanager
def _job(
    data: Any,
    n_components: int,
    solver: str = "auto",
    *,
    metric: Any = None,
    pair_weights: Any = None,
    init: Any = "classical",
    n_init: int | str = "auto",
    max_iter: int = MAX_ITER,
    tol: float | None = None,
    rng: Seed = 0,
    workers: int | None = None,
    progress: bool = False,
) -> Iterator[Job]:
    n_axes = check_count("n_components", n_components, maximum=MOST_COMPONENTS)
    smacof = check_choice("solver", solver, ("auto", "smacof")) == "smacof"
    automatic = isinstance(n_init, str) and n_init == "auto"
    n_starts = None if automatic else check_count("n_init", n_init, maximum=MOST_STARTS)
    max_iter = check_count("max_iter", max_iter, maximum=MOST_ITERATIONS)
    if tol is not None and check_number("tol", tol) < 0:
        raise ValueError(f"tol must not be negative, but it is {tol}")
    with Team(workers, progress) as team, team.bar("passes") as advance:
        objects = read_objects(data, metric, team)
        if isinstance(init, str):
            check_choice("init", init, ("classical", "random"))
        elif (init := read_map(init, objects, "init")).shape[1] != n_axes:
            raise ValueError(f"init has {init.shape[1]} columns, but n_components is {n_axes}")
        tol = min(max(5e-12 * objects.n**2, 1e-7), 1e-5) * min(max(n_axes / 2, 1), 5) if tol is None else tol

        def on_pass(count: int) -> None:
            if team.stop[0]:
                raise InterruptedError("the call that this work belongs to has ended")
            advance(count)

        settings = Settings(smacof, n_starts, max_iter, float(tol), np.random.default_rng(rng), team, on_pass)
        yield Job(objects, n_axes, read_pair_weights(pair_weights, objects, team), init, settings)


def _fit_metric(job: Job, weighting: WeightingOption) -> tuple[Problem, Fit, Rule]:
    problem, start = job.pose(name_weighting(weighting) == "sammon")
    rule = Rule(problem.sammon, snaps=problem.sammon or job.from_features)
    if not callable(weighting):
        return problem, solve(problem, start, job.settings), rule
    weigh = Weighting(weighting, problem.pairs.exponent)
    fit, adaptive = fit_weighted(problem, start, weigh, job.settings)
    return problem, fit, replace(rule, weighting=weigh, adaptive=adaptive)


def _through_landmarks(job: Job, weighting: WeightingOption, count: int) -> Placement:
    if job.weights is not None:
        raise ValueError("landmarks weighs the pairs itself, so it cannot be used with pair_weights")
    require_memory(20 * count**2, f"fitting {count:,} landmarks", "use fewer: a few thousand are enough")
    objects, team = job.objects, job.settings.team
    chosen, masses = choose_landmarks(objects, count, team)
    weights = Pairs.of(Matrix(np.outer(masses, masses)), 0, team)
    init = job.init if isinstance(job.init, str) else job.init[chosen]
    problem, fit, rule = _fit_metric(replace(job, objects=objects.take(chosen), weights=weights, init=init), weighting)

    exponent, rule = problem.pairs.exponent, replace(rule, masses=masses)
    anchors = Anchors.among(objects, chosen, exponent)
    placer = Placer(rule, np.ascontiguousarray(fit.points.T))
    placed = place_all(anchors, placer, anchors.own(objects), team)
    placed[chosen] = placer.measure(problem.pairs.source.rows(np.arange(len(chosen))), placer.positions)
    covered = f"each object with each of {len(chosen):,} landmarks, weighted by the objects nearest to it"
    criterion, sums = name_weighting(weighting), Audit(placed[:, -2], masses, float(placed[:, -1].sum()) / 2, 0.0)
    stress = make_stress(sums, problem.stress_exponent, criterion, objects.names, covered)
    return job.placement(fit._replace(points=placed[:, :-2].T), stress, exponent, rule, chosen)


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
    _check_names(options, DescentOptions)
    with _job(data, n_components, solver, **options) as job:
        if (count := count_landmarks(landmarks, job.objects, job.n_axes)) is not None:
            return _through_landmarks(job, weighting, count)
        problem, fit, rule = _fit_metric(job, weighting)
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
    _check_names(options, DescentOptions)
    with _job(data, n_components, **options) as job:
        check_rankable(job.objects.n)
        problem, start = job.pose()
        fit, (sums, knots, bounds) = fit_ranks(problem, start, job.classical, ties == "primary", job.settings)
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
    _check_names(options, Options)
    with _job(data, n_components, max_iter=check_count("max_iter", max_iter, maximum=MOST_EPOCHS), **options) as job:
        problem, start = job.pose()
        exponent, highest = problem.pairs.exponent, problem.pairs.highest
        with np.errstate(over="ignore"):
            reach = (
                FINAL_RADIUS * highest if radius is None else float(np.clip(np.ldexp(radius, -exponent), 1e-70, 1e70))
            )
        fit, sums = unfold(problem, start, job.classical, reach, job.settings)
        covered = f"the pairs within {math.ldexp(reach, exponent):.6g} on the map"
        names = job.objects.names
        stress = make_stress(sums, problem.stress_exponent, "curvilinear", names, covered)
        return replace(
            job.placement(fit, stress, exponent, Rule(snaps=job.from_features, radius=reach)), n_iter=max_iter
        )
