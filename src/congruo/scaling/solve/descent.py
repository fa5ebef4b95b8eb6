"""Exact descent from a given map, and what every iterative method shares: its settings and its outcome."""

import math
from collections.abc import Callable
from contextlib import AbstractContextManager
from dataclasses import dataclass, replace
from functools import partial
from typing import NamedTuple

import numpy as np

from congruo._kernels.lbfgs import minimize, minimize_each
from congruo._kernels.stress import PairStress
from congruo._kernels.work_queue import SharedPasses
from congruo._threads import Flag, Team
from congruo._types import Array, Floats
from congruo.scaling.data.bands import band_edges
from congruo.scaling.problem import Problem

MEMORY = 8  # of L-BFGS
FLOOR = 1e-22  # a normalized stress that only rounding keeps from 0
AS_GOOD_AS_0 = 1e-14  # no other map can be better by more than this
SHORTEST_SHARE = 50_000  # of a pass, in pairs times their cost, for a helper that is already awake


@dataclass(frozen=True)
class Settings:
    n_axes: int
    init: str | Floats  # a map is in the user's units, with a row for each object
    smacof: bool
    n_init: int | None
    max_iter: int
    tol: float
    seed: int  # of the first start; each later one takes the next
    team: Team
    stop: Flag  # the calling team's, which `team` may not be
    on_pass: Callable[[int], object]  # told of passes over the pairs
    other_starts: tuple[Floats, ...] = ()  # to anneal from as well as the first map, held as `init` is

    @property
    def classical(self) -> bool:
        """Whether the user has left the first map to us."""
        return isinstance(self.init, str) and self.init == "classical"


class Fit(NamedTuple):
    points: Floats
    history: Floats
    converged: bool
    n_epochs: int | None = None  # of a stochastic descent, whose history has its end alone

    def value(self) -> float:
        return self.history[-1]

    @property
    def n_iter(self) -> int:
        return self.n_epochs or len(self.history) - 1


def objective_bands(n: int, cost: float) -> Array:
    return band_edges(n, cost, shortest=SHORTEST_SHARE)


def assisted(objective: SharedPasses, team: Team) -> AbstractContextManager[None]:
    return team.standing_by(objective.n_parts - 1, partial(objective.assist, objective.n_dismissals), objective.dismiss)


def safe_steps(curvatures: Floats, representatives: Array | None, n_axes: int) -> Floats:
    """For equal weights these steps make the Guttman transform; for any, they lower the stress."""
    if representatives is not None:
        curvatures = (
            np.bincount(representatives, curvatures)[representatives] / np.bincount(representatives)[representatives]
        )
    steps = np.zeros((n_axes, len(curvatures)))
    return np.divide(1 - 1 / len(curvatures), curvatures, out=steps, where=curvatures > 1e-200)


def descend(objective: SharedPasses, start: Floats, steps: Floats, settings: Settings) -> Fit:
    points, memory = start.copy(), 0 if settings.smacof else MEMORY
    with assisted(objective, settings.team):
        return Fit(points, *minimize(objective, points, steps, memory, settings.max_iter, settings.tol, FLOOR))


def descend_each(objective: SharedPasses, maps: Floats, steps: Floats, settings: Settings) -> Floats:
    """Improve a stack of maps in place. Returns their stresses."""
    with assisted(objective, settings.team):
        return minimize_each(objective, maps, steps, MEMORY, settings.max_iter, settings.tol, AS_GOOD_AS_0)


class MetricDescent:
    """Exact descent on a problem, whose `totals` come from the map that it was first given."""

    def __init__(self, problem: Problem, start: Floats, settings: Settings) -> None:
        self.problem, self.n_axes, self.totals = problem, len(start), problem.totals(start, settings.team)
        self.scale = 1 / (self.totals.normaliser or 1.0)
        # With weights, the totals took a pass already.
        self._start_value = self.totals.raw * self.scale if problem.weighted else None
        if self.scale * float(self.totals.degrees.max()) > 1e250:
            raise ValueError("the pairs that have weight are too small next to the others; mark the others as NaN")
        self.steps = safe_steps(2 * self.scale * self.totals.degrees, problem.representatives, self.n_axes)

    def _objective(self, settings: Settings) -> PairStress:
        problem = self.problem
        edges = objective_bands(problem.pairs.n, problem.pairs.source.cost + self.n_axes // 2 - 1 / 2)
        return PairStress(
            problem.terms(), self.n_axes, self.scale, edges, problem.representatives, settings.stop, settings.on_pass
        )

    def start_exceeds(self, value: float, start: Floats, settings: Settings) -> bool:
        """Whether the start's stress is over `value`. Its size alone often shows that, by the triangle inequality."""
        if self._start_value is None:
            if (1 - math.sqrt(self.totals.squares * self.scale)) ** 2 > value:
                return True
            self._start_value = self.screen(start[None], replace(settings, max_iter=0))[0]
        return self._start_value > value

    def screen(self, maps: Floats, settings: Settings) -> Floats:
        return descend_each(self._objective(settings), maps, self.steps, settings)

    def __call__(self, start: Floats, settings: Settings) -> Fit:
        fit = descend(self._objective(settings), start, self.steps, settings)
        return fit._replace(converged=fit.converged or fit.value() <= AS_GOOD_AS_0)
