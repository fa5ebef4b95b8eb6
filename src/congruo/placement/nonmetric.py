"""Kruskal's non-metric scaling: fitted on coarse levels of the ranks, then finished on the exact ones."""

import math
from typing import NamedTuple

import numpy as np

from congruo._kernels.criterion import Criterion
from congruo._kernels.isotonic import RankStress
from congruo._threads import Team
from congruo._types import Floats
from congruo.placement.bands import band_edges
from congruo.placement.problem import Audit, Problem, audit
from congruo.placement.ranking import Levels, Ranking
from congruo.placement.solver import Fit, Settings, descend, solve, threading

COARSE_LEVELS = 16_384
NEGLIGIBLE_GAP = 3e-3  # between coarse and exact stress; the two minima differ by about its square
KNOTS = 256


class Regression(NamedTuple):
    """A map's exact disparities: their audit, and their range at some of the dissimilarities."""

    sums: Audit
    values: Floats
    bounds: Floats


def _unit_scale(points: Floats) -> float:
    spread = float(np.abs(points - points[:, :1]).max())
    return math.ldexp(1, max(math.frexp(spread)[1] - 1, -1020))


def regress(problem: Problem, ranking: Ranking, levels: Levels, points: Floats, team: Team) -> Regression:
    """`points` must be of ordinary size."""
    n, weights = ranking.n, problem.weight_source
    if not len(levels.rows):
        return Regression(Audit(np.zeros(n), np.zeros(n), 0.0, 0.0), np.zeros(1), np.zeros((1, 2)))
    unit = _unit_scale(points)
    objective = RankStress(levels, weights, len(points), band_edges(n), None, team.map, None)
    objective.fit(points / unit)
    stresses, degrees, _, squares = audit(Criterion(objective.disparities, weights, gaps=True), points / unit, team)
    knots = np.unique(np.searchsorted(levels.starts, np.linspace(0, len(levels.rows) - 1, KNOTS), "right") - 1)
    bounds = np.asarray(objective.bounds)[knots]
    bounds = np.minimum(bounds, max(4 * len(points) ** 0.5, bounds[-1, 0])) * unit
    sums = Audit(stresses * unit**2, degrees, squares * unit**2, squares * unit**2)
    return Regression(sums, ranking.values[levels.starts[knots]], bounds)


class RankDescent:
    def __init__(self, problem: Problem, levels: Levels, degrees: Floats) -> None:
        self.problem, self.levels, self.degrees = problem, levels, degrees

    def __call__(self, start: Floats, settings: Settings) -> Fit:
        problem, points = self.problem, start / _unit_scale(start)
        edges, spread = threading(problem.pairs.n, 2 + len(start) // 2, settings)
        objective = RankStress(
            self.levels, problem.weight_source, len(start), edges, problem.leaders, spread, settings.on_pass
        )
        squares = float(self.degrees.sum() * points.var(axis=1).sum()) or 1.0
        return descend(objective, points, 2 * self.degrees / squares, problem.leaders, settings)


def fit_ranks(problem: Problem, start: Floats, primary: bool, settings: Settings) -> tuple[Fit, Regression]:
    """The map comes back at the scale of the dissimilarities: sum w d^2 = sum w delta^2."""
    team, ranking = settings.team, Ranking(problem, primary, settings.team)
    first = problem.totals(start, team)
    exact = ranking.levels()
    n_coarse = min(COARSE_LEVELS, max(len(ranking.rows) // 32, 256))
    if ranking.n_levels <= 2 * n_coarse:
        # With one level any map is perfect, and the metric one is the natural choice.
        fit = solve(
            problem, start, settings, RankDescent(problem, exact, first.degrees) if ranking.n_levels > 1 else None
        )
        regression = regress(problem, ranking, exact, fit.points, team)
    else:
        fit = solve(problem, start, settings, RankDescent(problem, ranking.levels(n_coarse), first.degrees))
        regression = regress(problem, ranking, exact, fit.points, team)
        if regression.sums.raw < (1 - NEGLIGIBLE_GAP) * fit.history[-1] * regression.sums.squares:
            fit = fit.continued(RankDescent(problem, exact, first.degrees), settings)
            regression = regress(problem, ranking, exact, fit.points, team)
    sums, values, bounds = regression
    growth = first.normaliser / sums.squares if sums.squares else 1.0
    sums = Audit(sums.stresses * growth, sums.degrees, sums.squares * growth, sums.squares * growth)
    return fit._replace(points=fit.points * growth**0.5), Regression(sums, values, bounds * growth**0.5)
