"""The driver of every iterative method: several starts, annealing, then exact descent."""

from __future__ import annotations

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from congruo._kernels.criterion import PairStress
from congruo._kernels.descent import Objective, minimize
from congruo._threads import SERIAL, Team
from congruo._types import Array, Floats
from congruo.placement.annealing import Annealer, OnPass
from congruo.placement.bands import SHORTEST_BAND, band_edges, count_pairs
from congruo.placement.problem import Audit, Problem, audit
from congruo.placement.relocation import relocate
from congruo.placement.starts import random_start

MEMORY = 8  # of L-BFGS
FLOOR = 1e-22  # a normalized stress that only rounding keeps from 0
TOO_FINE_FOR_FLOAT32 = 1e-7
SCREENING = 3e-4  # the tolerance at which starts are compared
FIRST_STEPS = (0.5, 1.0, 0.0, 0.5, 0.1, 0.25)  # of successive starts; 0 goes straight to the exact descent
FROM_THE_GIVEN_MAP = (0, 1, 2, 4, 5)  # the other starts are random
PAIRS_FOR_STARTS = 100_000
MOST_AUTOMATIC_STARTS = 48
MOST_SIDE_BY_SIDE = 2**25  # in pairs; it bounds how long a start keeps Ctrl-C waiting
FEWEST_SIDE_BY_SIDE = 20_000
FIRST_WAVE = 4  # if three of them find the best, no more are made; but weights make many popular minima
FINALISTS = 4
WITHIN_REACH = 0.05  # of the best start's stress
STIFFNESS = 30  # the ratio between objects' total weights past which descent goes by stages


@dataclass(frozen=True)
class Settings:
    smacof: bool
    n_init: int | None
    max_iter: int
    tol: float
    rng: np.random.Generator
    team: Team
    on_pass: OnPass


class Fit(NamedTuple):
    points: Floats
    history: Floats
    converged: bool

    def value(self) -> float:
        return self.history[-1]

    def continued(self, refine: Refine, settings: Settings) -> Fit:
        """Go on with the iterations that are left."""
        later = refine(self.points, replace(settings, max_iter=settings.max_iter + 1 - len(self.history)))
        return later._replace(history=np.concatenate([self.history[:-1], later.history]))


Refine = Callable[[Floats, Settings], Fit]


def threading(n: int, cost: float, settings: Settings) -> tuple[Array, Callable[..., object] | None]:
    """An objective's bands, and the map that runs them. One band runs without the GIL from start to end."""
    edges = band_edges(n, cost)
    return edges, settings.team.map if len(edges) > 2 else None


def descend(objective: Objective, start: Floats, curvatures: Floats, leaders: Array | None, settings: Settings) -> Fit:
    if leaders is not None:
        curvatures = np.bincount(leaders, curvatures)[leaders] / np.bincount(leaders)[leaders]
    # For equal weights these steps make the Guttman transform; for any, they lower the stress.
    steps = np.divide(1 - 1 / len(curvatures), curvatures, out=np.zeros_like(curvatures), where=curvatures > 1e-200)
    points, memory = start.copy(), 0 if settings.smacof else MEMORY
    everywhere = np.tile(steps, (len(start), 1))
    return Fit(points, *minimize(objective, points, everywhere, memory, settings.max_iter, settings.tol, FLOOR))


class MetricDescent:
    """Exact descent on a problem. A few very heavy pairs would stall it, so their weights are let in by stages."""

    def __init__(self, problem: Problem, start: Floats, settings: Settings) -> None:
        self.problem, self.first = problem, problem.totals(start, settings.team)
        self.scale = 1 / (self.first.normaliser or 1.0)
        self.stages: list[tuple[float, Audit]] = []
        degrees = self.first.degrees
        if self.scale * float(degrees.max()) > 1e250:
            raise ValueError("the pairs that have weight are too small next to the others; mark the others as NaN")
        if not settings.smacof and degrees.max() > STIFFNESS * degrees.min():
            ceiling = float(np.median(degrees)) or math.inf
            while STIFFNESS * ceiling < degrees.max() and len(self.stages) < 4:
                self.stages.append((ceiling, audit(problem.criterion(ceiling), start, settings.team)))
                ceiling *= STIFFNESS**2
        self.stages.append((math.inf, self.first))

    def objective(self, n_axes: int, ceiling: float, settings: Settings) -> PairStress:
        problem = self.problem
        edges, spread = threading(problem.pairs.n, problem.pairs.source.cost + n_axes // 2 - 1 / 2, settings)
        criterion = problem.criterion(ceiling)
        return PairStress(criterion, n_axes, self.scale, edges, problem.leaders, spread, settings.on_pass)

    def start_value(self, start: Floats, settings: Settings) -> float:
        if self.problem.weighted:  # then `first` took a pass already
            return self.first.raw * self.scale
        return self.objective(len(start), math.inf, settings)(start)[0]

    def _stage(self, start: Floats, ceiling: float, sums: Audit, settings: Settings) -> Fit:
        objective = self.objective(len(start), ceiling, settings)
        return descend(objective, start, 2 * self.scale * sums.degrees, self.problem.leaders, settings)

    def screen(self, start: Floats, settings: Settings) -> Fit:
        """The first stage alone, which is enough to compare starts."""
        return self._stage(start, *self.stages[0], settings)

    def __call__(self, start: Floats, settings: Settings) -> Fit:
        for ceiling, sums in self.stages:
            fit = self._stage(start, ceiling, sums, settings)
            start = fit.points
        return fit


class Guide(NamedTuple):
    """A metric problem to anneal on, and where to begin."""

    problem: Problem
    start: Floats
    totals: Audit


def count_starts(problem: Problem, n_axes: int, settings: Settings) -> int:
    if settings.n_init is not None or settings.smacof:
        return settings.n_init or 1
    n = problem.pairs.n
    work = (count_pairs(n) + 10 * n) * max(n_axes / 2, 1)
    wanted = round((PAIRS_FOR_STARTS / work) ** 0.7 * (4 if problem.weighted else 2))
    # Annealing is serial, so a second start uses an idle core. With more axes, starts seldom differ.
    fewest = 2 if work <= MOST_SIDE_BY_SIDE and n_axes <= 3 else 1
    return min(max(wanted, fewest), MOST_AUTOMATIC_STARTS)


def _finalists(fits: list[Fit]) -> list[Fit]:
    """The best few that differ, as long as finishing could bring them level."""
    kept: list[Fit] = []
    for fit in sorted(fits, key=Fit.value):
        if not kept or kept[-1].value() * (1 + SCREENING) < fit.value() < kept[0].value() * (1 + WITHIN_REACH):
            kept.append(fit)
    return kept[:FINALISTS]


def best_start(
    guides: list[Guide],
    screen: Refine,
    finish: Callable[[Fit, Settings], Fit],
    settings: Settings,
    precise: bool = False,
) -> Fit:
    """The starts take the guides in turn. Of automatic ones only the most promising are finished."""
    problem, n_axes, team = guides[0].problem, len(guides[0].start), settings.team
    automatic = settings.n_init is None and not settings.smacof
    n_starts = max(count_starts(problem, n_axes, settings), len(guides) * automatic)
    work = count_pairs(problem.pairs.n) * max(n_axes / 2, 1)
    small = work <= SHORTEST_BAND
    worth_threads = n_starts > 1 and work * (4 if problem.weighted or len(guides) > 1 else 1) >= FEWEST_SIDE_BY_SIDE
    side_by_side = worth_threads and work <= MOST_SIDE_BY_SIDE and (small or automatic)
    runner, each = (team, replace(settings, team=SERIAL)) if side_by_side else (SERIAL, settings)
    # Annealed maps are all about as far from their minima, so large ones are compared as they stand.
    brief = replace(each, tol=max(settings.tol, SCREENING), max_iter=settings.max_iter if small else 0)
    annealers = [
        Annealer(guide.problem, guide.totals, team, settings.on_pass, precise)
        for guide in guides
        if not settings.smacof
    ]
    entropy = int(settings.rng.integers(2**63))

    def attempt(number: int) -> Fit:
        rng, first_step = np.random.default_rng([entropy, number]), FIRST_STEPS[number % len(FIRST_STEPS)]
        guided, points, _ = guides[number % len(guides)]
        if number not in FROM_THE_GIVEN_MAP[: 1 if settings.smacof else None]:
            points = guided.join_twins(random_start(guided, n_axes, rng))
        if annealers and (first_step or not small):
            points = annealers[number % len(guides)].cool(points, first_step or FIRST_STEPS[0], rng, each.team)
            if len(guides) > 1 and number < 2:
                points = relocate(guided, points, each.team)
        if n_starts == 1 and not settings.smacof:
            return Fit(points, np.zeros(1), False)  # its stress decides nothing
        return screen(points, each if settings.smacof else brief)

    if not automatic:
        return min(runner.stream(lambda number: finish(attempt(number), each), range(n_starts)), key=Fit.value)
    fits = runner.map(attempt, range(min(n_starts, FIRST_WAVE)))
    values = sorted(map(Fit.value, fits))
    agreed = len(values) > 2 and values[2] <= values[0] * (1 + SCREENING) and not problem.weighted
    if agreed or n_starts <= 2:
        return finish(min(fits, key=Fit.value), settings)
    fits += runner.map(attempt, range(len(fits), n_starts))
    return min(runner.map(lambda fit: finish(fit, each), _finalists(fits)), key=Fit.value)


def solve(problem: Problem, start: Floats, settings: Settings) -> Fit:
    """The best map from `start` and its variations."""
    start = problem.join_twins(start - start.mean(axis=1, keepdims=True))
    metric = MetricDescent(problem, start, settings)
    if metric.first.normaliser == 0:  # every pair that counts is at 0
        return Fit(np.zeros_like(start), np.zeros(1), True)
    guides = [Guide(problem, start, metric.first)]
    if settings.smacof:
        return best_start(guides, metric, lambda fit, _: fit, settings)
    start_value = metric.start_value(start, settings)
    if start_value <= FLOOR:
        return metric(start, settings)

    def finish(fit: Fit, settings: Settings) -> Fit:
        return metric(relocate(problem, fit.points, settings.team), settings)

    best = best_start(guides, metric.screen, finish, settings, precise=start_value < TOO_FINE_FOR_FLOAT32)
    if best.value() > start_value:
        best = metric(start, settings)
    return best._replace(points=problem.join_twins(turn_towards(best.points, start)))


def turn_towards(points: Floats, model: Floats) -> Floats:
    """Centre the map, and rotate or reflect it to face the same way as the model."""
    centred = points - points.mean(axis=1, keepdims=True)
    left, _, right = np.linalg.svd(np.einsum("in,jn->ij", model, centred))
    return np.einsum("ij,jn->in", left @ right, centred)
