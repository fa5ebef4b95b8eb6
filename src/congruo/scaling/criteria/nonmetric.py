"""Kruskal's non-metric scaling: fitted on coarse levels of the ranks, then finished on the exact ones."""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cache
from typing import Any, Literal, NamedTuple

import numpy as np

from congruo._checks import check_choice
from congruo._frames import Names
from congruo._kernels.isotonic import RankStress
from congruo._kernels.sources import Matrix, Source
from congruo._kernels.stress import Terms
from congruo._threads import Team
from congruo._types import Floats
from congruo.scaling.criteria.degeneracy import has_collapsed
from congruo.scaling.criteria.ranking import Levels, Ranking, check_rankable
from congruo.scaling.criterion import Criterion, Solution
from congruo.scaling.data.bands import band_edges
from congruo.scaling.data.objects import MatrixRows
from congruo.scaling.data.pairs import Pairs
from congruo.scaling.problem import Problem, StressSums, centred, sum_stress, whole_table
from congruo.scaling.solve.descent import (
    FLOOR,
    Fit,
    Settings,
    assisted,
    descend,
    descend_each,
    objective_bands,
    safe_steps,
)
from congruo.scaling.solve.init import classical_start
from congruo.scaling.solve.multistart import best_start, solve, turn_towards
from congruo.scaling.solve.sgd import Sgd
from congruo.scaling.solve.starts import Guide

COARSE_LEVELS = 16_384
NEGLIGIBLE_GAP = 3e-3  # between coarse and exact stress; the two minima differ by about its square
NEARLY_FLAT = 1e-4  # a normalized stress
KNOTS = 256
MOST_ROUNDS = 2000  # of the regression under primary ties

type Ties = Literal["primary", "secondary"]


class Regression(NamedTuple):
    """A map's exact disparities: their sums, and their range at some of the dissimilarities."""

    sums: StressSums
    values: Floats
    bounds: Floats
    settled: bool = True


def _unit_scale(points: Floats) -> float:
    spread = float(np.abs(points - points[..., :1]).max())
    return math.ldexp(1, max(math.frexp(spread)[1] - 1, -1020))


def _standardised(maps: Floats) -> Floats:
    """Each map with variance 1, unless it is a point."""
    maps = centred(maps / _unit_scale(maps))
    spreads = np.sqrt(np.square(maps).sum(axis=(-2, -1), keepdims=True) / maps.shape[-1])
    return maps / np.where(spreads > 0, spreads, 1)


def regress(
    problem: Problem, ranking: Ranking, levels: Levels, points: Floats, team: Team, expected: float = 0.0
) -> Regression:
    """`points` must be of ordinary size. `expected` is roughly their normalized stress."""
    n, weights = ranking.n, problem.weight_source
    if not len(levels.rows):
        return Regression(StressSums(np.zeros(n), np.zeros(n), 0.0, 0.0), np.zeros(1), np.zeros((1, 2)))
    unit = _unit_scale(points)
    objective = RankStress(levels, weights, len(points), band_edges(n), None, team.stop, None)
    with assisted(objective, team):
        raw = expected * 2 * len(levels.rows) * float((points / unit).var(axis=1).sum())
        settled = objective.fit(points / unit, raw, MOST_ROUNDS)
    stresses, degrees, _, squares = sum_stress(Terms(objective.disparities, weights, gaps=True), points / unit, team)
    quantiles = np.arange(KNOTS) * (len(levels.rows) - 1) // (KNOTS - 1)
    knots = np.unique(np.searchsorted(levels.starts, quantiles, "right") - 1)
    bounds = np.asarray(objective.bounds)[knots]
    bounds = np.minimum(bounds, max(4 * len(points) ** 0.5, bounds[-1, 0])) * unit
    sums = StressSums(stresses * unit**2, degrees, squares * unit**2, squares * unit**2)
    return Regression(sums, ranking.values[levels.starts[knots]], bounds, settled)


class RankDescent:
    def __init__(self, problem: Problem, levels: Levels, degrees: Floats, n_axes: int) -> None:
        self.problem, self.levels, self.n_axes = problem, levels, n_axes
        # For maps of variance 1.
        self.steps = safe_steps(2 * degrees / (float(degrees.sum()) or 1.0), problem.representatives, n_axes)

    def _objective(self, settings: Settings) -> RankStress:
        problem, edges = self.problem, objective_bands(self.levels.n, 2 + self.n_axes // 2)
        return RankStress(
            self.levels,
            problem.weight_source,
            self.n_axes,
            edges,
            problem.representatives,
            settings.stop,
            settings.on_pass,
        )

    def screen(self, maps: Floats, settings: Settings) -> Floats:
        maps[:] = _standardised(maps)
        return descend_each(self._objective(settings), maps, self.steps, settings)

    def __call__(self, start: Floats, settings: Settings) -> Fit:
        return descend(self._objective(settings), _standardised(start), self.steps, settings)


def _rank_guide(problem: Problem, levels: Levels, start: Floats, settings: Settings) -> Guide:
    """Dissimilarities in the same order, spread as the distances within a normal cloud in the plane.

    The user's own may be too flat or too steep a function of distance to lead to a good map.
    """
    quantiles = (levels.starts[:-1] + levels.starts[1:]) / (2 * levels.starts[-1])
    values = np.r_[np.sqrt(-np.log1p(-quantiles)), np.nan].astype(np.float32)[levels.of_pair]
    ranked = replace(problem, pairs=Pairs.of(Matrix(values, levels.n), 0, settings.team))
    if settings.classical:
        start = classical_start(MatrixRows(ranked.pairs, Names()), ranked, settings)
    else:
        start = start * (ranked.pairs.typical / (math.sqrt(2 * start.var(axis=1).sum()) or 1.0))
    totals = ranked.totals(start, settings.team)
    return Guide(ranked, start, totals, Sgd(ranked, totals, settings))


def _fit_levels(guide: Guide, levels: Levels, settings: Settings) -> Fit:
    problem, start, totals, _ = guide
    if len(levels.loose) < 2:  # with one level any map is perfect, and the metric one is the natural choice
        return solve(problem, start, settings)
    descent = RankDescent(problem, levels, totals.degrees, len(start))
    guides = [guide._replace(sgd=Sgd(problem, totals, settings)), _rank_guide(problem, levels, start, settings)]
    fit = best_start(guides, descent.screen, descent, settings)
    return fit._replace(points=problem.join_twins(turn_towards(fit.points, start)))


def count_coarse_levels(n_pairs: int) -> int:
    return min(max(n_pairs // 32, 256), COARSE_LEVELS)


def _fit_ranks(
    guide: Guide, ranking: Ranking, exact: Levels, metric_map: Callable[[], Floats], settings: Settings
) -> tuple[Fit, Regression]:
    problem, team = guide.problem, settings.team
    descent = RankDescent(problem, exact, guide.totals.degrees, settings.n_axes)
    if len(exact.loose) > 1 and sum_stress(problem.terms(), guide.start, team).normalized <= FLOOR:
        fit = descent(guide.start, settings)  # nothing beats an exact map, and coarse levels would spoil it
        return fit, regress(problem, ranking, exact, fit.points, team, fit.value())
    n_coarse = count_coarse_levels(len(ranking.rows))
    levels = exact if ranking.n_levels <= 2 * n_coarse else ranking.levels(n_coarse)
    fit = _fit_levels(guide, levels, settings)
    regression = regress(problem, ranking, exact, fit.points, team, fit.value())
    starts = []
    if levels is not exact and regression.sums.normalized < (1 - NEGLIGIBLE_GAP) * fit.value():
        starts.append(fit.points)
    # Annealing and coarse levels blur a map that was nearly right, so such maps are also descended from as they are.
    if not settings.classical and np.ptp(guide.start, axis=1).any():
        starts.append(guide.start)
    if FLOOR < regression.sums.normalized < NEARLY_FLAT:
        starts.append(metric_map())
    for start in starts if len(exact.loose) > 1 else []:
        other = descent(start, settings)
        if other.value() <= regression.sums.normalized:
            fit = other._replace(points=problem.join_twins(other.points))
            regression = regress(problem, ranking, exact, fit.points, team, fit.value())
    return fit, regression


def _rescaled(fit: Fit, regression: Regression, squares: float) -> tuple[Fit, Regression]:
    """So that sum w d^2 is `squares`."""
    sums = regression.sums
    growth = squares / sums.squares if sums.squares else 1.0
    sums = StressSums(sums.stresses * growth, sums.degrees, sums.squares * growth, sums.squares * growth)
    fit = Fit(fit.points * growth**0.5, fit.history, fit.converged and regression.settled)
    return fit, regression._replace(sums=sums, bounds=regression.bounds * growth**0.5)


@dataclass(frozen=True, eq=False)
class NonMetricStress(Criterion):
    ties: str
    regression: Regression | None = None
    follows_map: bool = False
    stretch: float = 1.0  # at a minimum of Kruskal's ratio, the distances are fitted to the disparities times this

    if_degenerate = "Keeping only the order would shrink groups of objects to points, so this is the metric map."

    @classmethod
    def read(cls, ties: Any) -> NonMetricStress:
        return cls(check_choice("ties", ties, ("primary", "secondary")))

    @property
    def name(self) -> str:  # type: ignore[override]
        return f"non-metric, {self.ties} ties"

    def check_size(self, n: int, way_out: str) -> None:
        check_rankable(n, way_out)

    def search(self, problem: Problem, start: Floats, settings: Settings) -> Solution:
        start, team = problem.join_twins(centred(start)), settings.team
        ranking, guide = (
            Ranking(problem, self.ties == "primary", team),
            Guide(problem, start, problem.totals(start, team), None),
        )
        exact = ranking.levels()
        metric_fit = cache(lambda: solve(problem, start, settings))
        fit, regression = _fit_ranks(guide, ranking, exact, lambda: metric_fit().points, settings)
        degenerate = has_collapsed(ranking, fit.points, lambda: metric_fit().points)
        if degenerate:
            regression = regress(problem, ranking, exact, metric_fit().points, team)
            fit = metric_fit()._replace(history=np.array([regression.sums.normalized]))
        fit, regression = _rescaled(fit, regression, guide.totals.normaliser)
        has_ranges = bool(np.diff(regression.bounds).any())
        stretch = 1 / (1 - min(regression.sums.normalized, 0.5))
        criterion = replace(self, regression=regression, follows_map=has_ranges, stretch=stretch)
        return Solution(fit, regression.sums, criterion, degenerate)

    def _regress(self, problem: Problem, points: Floats, team: Team) -> Regression:
        ranking = Ranking(problem, self.ties == "primary", team)
        regression = regress(problem, ranking, ranking.levels(), points, team)
        if not regression.settled:
            raise ArithmeticError("the monotone regression did not settle among the tied pairs; try ties='secondary'")
        if ranking.n_levels > 1 and not regression.sums.squares:
            raise ValueError("non-metric stress is undefined, because embedding has all its points on one spot")
        return regression

    def measure(self, problem: Problem, points: Floats, team: Team) -> StressSums:
        return self._regress(problem, points, team).sums

    def refitted(self, problem: Problem, points: Floats, team: Team) -> Criterion:
        return replace(self, regression=self._regress(problem, points, team), stretch=1.0)

    def _ranges(self, dissimilarities: Source) -> tuple[Floats, Floats]:
        """The least and the greatest distance that suits each dissimilarity."""
        assert self.regression is not None
        table, knots, bounds = whole_table(dissimilarities), self.regression.values, self.regression.bounds
        growth = np.maximum(table / knots[-1], 1) if knots[-1] > 0 else 1.0
        if knots[0] > 0:
            knots, bounds = np.r_[0, knots], np.r_[np.zeros((1, 2)), bounds]
        return np.interp(table, knots, bounds[:, 0]) * growth, np.interp(table, knots, bounds[:, 1]) * growth

    def terms(self, dissimilarities: Source, distances: Source) -> Terms:
        return Terms(Matrix(self.stretch * np.clip(whole_table(distances), *self._ranges(dissimilarities))))

    def first_terms(self, dissimilarities: Source) -> Terms:
        return Terms(Matrix(self.stretch * np.mean(self._ranges(dissimilarities), axis=0)))
