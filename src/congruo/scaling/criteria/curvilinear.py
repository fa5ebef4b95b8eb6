"""Curvilinear component analysis: only pairs within a shrinking radius on the map count."""

import math
from dataclasses import dataclass, replace

import numpy as np

from congruo._kernels.sources import Source
from congruo._kernels.stress import Terms, WithinRadius
from congruo._threads import Team
from congruo._types import Array, Floats
from congruo.scaling.criterion import Criterion, Solution
from congruo.scaling.problem import Problem, StressSums, distances_on, sum_stress
from congruo.scaling.solve.descent import Fit, Settings
from congruo.scaling.solve.multistart import solve, turn_towards
from congruo.scaling.solve.paths import along_neighbours, known_rows
from congruo.scaling.solve.sgd import Sgd

FINAL_RADIUS = 0.15  # of the extent
NEIGHBOURS = 10
PROBES = 256  # objects by whose neighbours the radius is set and maps are compared
FIRST_STEP = 0.5
LAST_STEP = 0.01
AT_REST = 0.05  # the typical move in the slow finish, next to the radius


class Probes:
    """Some objects' dissimilarities to all the others, with NaN for the unknown and for themselves."""

    def __init__(self, problem: Problem) -> None:
        n = problem.pairs.n
        self.numbers: Array = np.arange(0, n, -(-n // min(PROBES, max(2**22 // n, 16))))
        values, known = known_rows(problem, self.numbers)
        known[np.arange(len(self.numbers)), self.numbers] = False
        self.values, self.count = np.where(known, values, np.inf), min(NEIGHBOURS, max(n // 4, 1))

    def neighbour_distance(self) -> float:
        """The median dissimilarity to an object's last neighbour."""
        last = np.partition(self.values, self.count - 1)[:, self.count - 1]
        return float(np.median(last[last < np.inf])) if (last < np.inf).any() else 0.0

    def extent(self) -> float:
        """The largest dissimilarity, but for a few outliers."""
        return float(np.quantile(self.values[self.values < np.inf], 0.99, method="lower"))

    def rank_errors(self, points: Floats) -> tuple[float, float]:
        """The mean rank in the data of the neighbours on the map, and the converse."""
        distances = np.where(self.values < np.inf, distances_on(points).rows(self.numbers), np.inf)
        return _mean_rank(distances, self.values, self.count), _mean_rank(self.values, distances, self.count)


def _mean_rank(near: Floats, far: Floats, count: int) -> float:
    """In `far`, of each row's `count` nearest in `near`. Ties share their ranks."""
    reached = np.take_along_axis(far, np.argpartition(near, count - 1)[:, :count], axis=1)
    ranks = [
        np.searchsorted(row, found, "left") + np.searchsorted(row, found, "right")
        for row, found in zip(np.sort(far), reached, strict=True)
    ]
    return float(np.mean(ranks)) / 2


def _anneal(sgd: Sgd, start: Floats, widest: float, radius: float, epochs: int, seed: int) -> Fit:
    """Pairs come to rest on the radius itself, where exact descent would not settle, so the finish is a slow one."""
    count, seeds = sgd.count_visits(epochs), np.array([seed])
    steps, radii = np.geomspace(FIRST_STEP, LAST_STEP, count), np.geomspace(widest, radius, count)
    rough = sgd.anneal(start[None], steps[None], radii, seeds)
    steps = np.geomspace(LAST_STEP, LAST_STEP / 20, -(-count // 8))
    points = sgd.anneal(rough, steps[None], np.full(len(steps), radius), seeds)[0]
    moved = math.sqrt(np.square(points - rough[0]).sum(axis=0).mean())
    at_rest = count >= min(sgd.n, sgd.count_visits(10)) and moved <= AT_REST * radius
    return Fit(sgd.problem.join_twins(turn_towards(points, start)), np.zeros(1), at_rest, epochs)


def _anneal_each(problem: Problem, start: Floats, radius: float, settings: Settings) -> list[Fit]:
    team, widest = settings.team, max(problem.pairs.highest, radius)
    sgd = Sgd(problem, problem.totals(start, team), settings)
    runs = [(start, widest, settings.max_iter)] * (settings.n_init or 1)
    if settings.classical:  # this start is flat already, so it needs neither a wide radius nor many epochs
        runs.append((along_neighbours(problem, len(start)), radius, math.ceil(settings.max_iter / 3)))

    def run(number: int) -> Fit:
        first, first_radius, epochs = runs[number]
        fit = _anneal(sgd, first, first_radius, radius, epochs, settings.seed + number)
        return fit._replace(n_epochs=settings.max_iter)

    return team.map(run, range(len(runs)))


@dataclass(frozen=True)
class CurvilinearStress(Criterion):
    chosen_radius: float | None  # in the user's units
    radius: float = math.inf

    name = "curvilinear"
    follows_map = True
    is_local = True
    if_degenerate = "The radius is under the dissimilarities between neighbours, so the objects have flown apart."
    way_out = "fit a sample of the objects, and place the rest with transform"

    def search(self, problem: Problem, start: Floats, settings: Settings) -> Solution:
        """A scattered map has few pairs within the radius and little stress, so maps are compared by neighbours."""
        if problem.pairs.highest == 0:
            return self._solution(problem, Fit(np.zeros_like(start), np.zeros(1), True), settings.team)
        probes = Probes(problem)
        near = probes.neighbour_distance()
        if self.chosen_radius is None:
            radius = max(FINAL_RADIUS * probes.extent(), 2 * near) or problem.pairs.highest
        else:
            with np.errstate(over="ignore"):
                radius = float(np.clip(np.ldexp(self.chosen_radius, -problem.pairs.exponent), 1e-70, 1e70))
        fits = _anneal_each(problem, start, radius, settings)
        errors, fit = min(((probes.rank_errors(fit.points), fit) for fit in fits), key=lambda scored: sum(scored[0]))
        if self.chosen_radius is None:  # without a sheet to unroll, the metric map keeps neighbours best
            metric = solve(problem, start, replace(settings, max_iter=1000))
            metric_errors = probes.rank_errors(metric.points)
            if metric_errors[0] < errors[0] or sum(metric_errors) < sum(errors):
                return self._solution(problem, metric, settings.team)
        solution = replace(self, radius=radius)._solution(problem, fit, settings.team)
        return solution._replace(degenerate=radius < near)

    def _solution(self, problem: Problem, fit: Fit, team: Team) -> Solution:
        sums = self.measure(problem, fit.points, team)
        return Solution(fit._replace(history=np.array([sums.normalized]), n_epochs=fit.n_iter), sums, self)

    def measure(self, problem: Problem, points: Floats, team: Team) -> StressSums:
        near = WithinRadius(distances_on(points), self.radius, problem.weight_source)
        return sum_stress(Terms(problem.pairs.source, near, gaps=problem.pairs.n_missing > 0), points, team)

    def terms(self, dissimilarities: Source, distances: Source) -> Terms:
        return Terms(dissimilarities, WithinRadius(distances, self.radius))

    def first_terms(self, dissimilarities: Source) -> Terms | None:
        return Terms(dissimilarities) if self.radius == math.inf else None
