"""Fitting a metric stress, exactly or through landmarks."""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from congruo._kernels.sources import Matrix
from congruo._memory import require_memory
from congruo._types import Floats
from congruo.analysis.stress import WeightingOption, name_weighting
from congruo.scaling.criteria.custom import Weighting, fit_weighted
from congruo.scaling.criteria.metric import Audit, Problem
from congruo.scaling.data.pairs import Pairs
from congruo.scaling.data.reading import in_kernel_units
from congruo.scaling.job import Job
from congruo.scaling.result import Placement, make_stress, place_all
from congruo.scaling.solve.descent import Fit
from congruo.scaling.solve.multistart import solve
from congruo.scaling.transform.anchors import Anchors
from congruo.scaling.transform.landmarks import choose_landmarks
from congruo.scaling.transform.place import Placer, Rule

SAMMON_STARTS = 6  # weighted landmarks give Sammon's stress minima about 1% apart
SCOUTS = 200
SCOUTING_STARTS = 12


def _scout(job: Job, problem: Problem, start: Floats) -> Floats:
    """A better start if there are far outliers.

    Annealing leaves those on the side where they begin, but among a few landmarks many starts are cheap.
    """
    pairs, settings = problem.pairs, job.settings
    usual = (
        settings.classical and not settings.smacof and job.weights is None and not pairs.n_missing and job.n_axes <= 3
    )
    if not (usual and pairs.n > SCOUTS and pairs.has_outliers):
        return start
    scouting = replace(job, settings=replace(settings, n_init=SCOUTING_STARTS, tol=1e-4))
    scouted = through_landmarks(scouting, "sammon" if problem.sammon else "uniform", SCOUTS)
    return in_kernel_units(scouted.embedding, pairs.exponent, "init")


def fit_metric(job: Job, weighting: WeightingOption) -> tuple[Problem, Fit, Rule]:
    problem, start = job.pose(name_weighting(weighting) == "sammon")
    rule = Rule(problem.sammon, snaps=problem.sammon or job.from_features)
    if not callable(weighting):
        return problem, solve(problem, _scout(job, problem, start), job.settings), rule
    weigh = Weighting(weighting, problem.pairs.exponent)
    fit, adaptive = fit_weighted(problem, start, weigh, job.settings)
    return problem, fit, replace(rule, weighting=weigh, adaptive=adaptive)


def through_landmarks(job: Job, weighting: WeightingOption, count: int) -> Placement:
    if job.weights is not None:
        raise ValueError("landmarks weighs the pairs itself, so it cannot be used with pair_weights")
    require_memory(20 * count**2, f"fitting {count:,} landmarks", "use fewer: a few thousand are enough")
    objects, team = job.objects, job.settings.team
    chosen, masses = choose_landmarks(objects, count, team)
    weights = Pairs.of(Matrix(np.outer(masses, masses)), 0, team)
    init = job.init if isinstance(job.init, str) else job.init[chosen]
    settings = job.settings
    if weighting == "sammon" and settings.n_init is None and not settings.smacof and objects.n >= 10 * count:
        settings = replace(settings, n_init=SAMMON_STARTS)
    problem, fit, rule = fit_metric(Job(objects.take(chosen), job.n_axes, weights, init, settings), weighting)

    exponent, rule = problem.pairs.exponent, replace(rule, masses=masses)
    anchors = Anchors.among(objects, chosen, exponent)
    placer = Placer(rule, np.ascontiguousarray(fit.points.T))
    placed = place_all(anchors, placer, anchors.own(objects), team)
    placed[chosen] = placer.measure(problem.pairs.source.rows(np.arange(len(chosen))), placer.positions)
    covered = f"each object with each of {len(chosen):,} landmarks, weighted by the objects nearest to it"
    criterion, sums = name_weighting(weighting), Audit(placed[:, -2], masses, float(placed[:, -1].sum()) / 2, 0.0)
    stress = make_stress(sums, problem.stress_exponent, criterion, objects.names, covered)
    return job.placement(fit._replace(points=placed[:, :-2].T), stress, exponent, rule, chosen)
