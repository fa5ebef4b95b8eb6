"""The generic stress, whose weights come from a user's function F(delta, d)."""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from congruo._kernels.sources import Matrix, Source
from congruo._kernels.stress import Terms
from congruo._memory import require_memory
from congruo._threads import SERIAL, Team
from congruo._types import Array, Floats
from congruo.scaling.criterion import Criterion, Solution
from congruo.scaling.data.bands import count_pairs, over_bands, pairs_before
from congruo.scaling.data.pairs import Pairs
from congruo.scaling.problem import Problem, StressSums, add_up, distances_on, sum_band, whole_table
from congruo.scaling.solve.descent import Fit, MetricDescent, Settings
from congruo.scaling.solve.multistart import solve

BLOCK = 2**16
STEPS_PER_ROUND = 4


@dataclass(frozen=True)
class CustomStress(Criterion):
    """F is called in the user's units, which are the kernels' times 2**exponent."""

    function: Callable[[Floats, Floats], Any]
    exponent: int = 0
    follows_map: bool = False

    name = "generic"
    calls_user = True

    def weigh(self, targets: Floats, distances: Floats) -> Floats:
        """Missing pairs weigh 0, and so do pairs at 0 to which F gives an infinite weight, as 1 / delta does."""
        known = targets == targets
        if not known.all():
            weights = np.zeros(targets.shape)
            weights[known] = self.weigh(targets[known], distances[known])
            return weights
        with np.errstate(divide="ignore", invalid="ignore", over="ignore"):
            delta, d = np.maximum(targets, 0), distances.copy()  # F may write to its arguments
            if self.exponent:
                delta, d = np.ldexp(delta, self.exponent), np.ldexp(d, self.exponent)
            given = np.asarray(self.function(delta, d))
        if given.dtype.kind not in "biuf" or given.shape not in ((), targets.shape):
            raise TypeError(
                f"weighting must return one real number per pair, but for arrays of shape {targets.shape} it "
                f"returned {given.dtype} of shape {given.shape}"
            )
        weights = np.array(np.broadcast_to(given, targets.shape), np.float64)
        if weights.size and not (weights.min() >= 0 and weights.max() < math.inf):
            weights[(targets <= 0) & (weights == math.inf)] = 0
            if (wrong := ~((weights >= 0) & (weights < math.inf))).any():
                raise ValueError(
                    f"weighting must be finite and not negative, but F({delta[wrong][0]:g}, {d[wrong][0]:g}) is "
                    f"{weights[wrong][0]}"
                )
        return weights

    def band(self, problem: Problem, distances: Source, first: int, last: int) -> Floats:
        """The condensed weights of a band, the pair weights included."""
        n = problem.pairs.n
        targets, apart, given = np.empty((3, pairs_before(n, last) - pairs_before(n, first)))
        problem.pairs.source.condense(first, last, targets)
        distances.condense(first, last, apart)
        if problem.weight_source is None:
            return self.weigh(targets, apart)
        problem.weight_source.condense(first, last, given)
        return self.weigh(np.where(given > 0, targets, np.nan), apart) * given

    def terms(self, dissimilarities: Source, distances: Source) -> Terms:
        targets = whole_table(dissimilarities)
        weights = self.weigh(targets.ravel(), whole_table(distances).ravel())
        return Terms(Matrix(targets), Matrix(weights.reshape(targets.shape)))

    def first_terms(self, dissimilarities: Source) -> Terms:
        return Terms(dissimilarities) if self.follows_map else self.terms(dissimilarities, dissimilarities)

    def search(self, problem: Problem, start: Floats, settings: Settings) -> Solution:
        criterion = replace(self, exponent=problem.pairs.exponent)
        fit, follows_map = _fit(problem, start, criterion, settings)
        sums = criterion.measure(problem, fit.points, settings.team)
        return Solution(fit, sums, replace(criterion, follows_map=follows_map))

    def measure(self, problem: Problem, points: Floats, team: Team) -> StressSums:
        n, distances = problem.pairs.n, distances_on(points)
        in_units = replace(self, exponent=problem.pairs.exponent)

        def one_band(first: int, last: int) -> StressSums:
            weights = Matrix(in_units.band(problem, distances, first, last), n, 1.0, first)
            return sum_band(Terms(problem.pairs.source, weights), distances, first, last)

        return add_up(over_bands(one_band, n, SERIAL, 1, max(BLOCK, 4 * n)))

    def freeze(self, problem: Problem, distances: Source, weights: Floats, team: Team) -> Problem:
        """The problem with the weights of these distances, which are written to `weights`."""
        n = problem.pairs.n

        def fill(first: int, last: int) -> None:
            weights[pairs_before(n, first) : pairs_before(n, last)] = self.band(problem, distances, first, last)

        list(over_bands(fill, n, SERIAL, 1, BLOCK))
        return replace(problem, weights=Pairs.of(Matrix(weights, n), 0, team))

    def depends_on_map(self, problem: Problem) -> bool:
        """Whether F changes with d, tried on some of the dissimilarities against a wide range of distances."""
        rows = np.unique(np.linspace(0, problem.pairs.n - 1, 8).astype(np.intp))
        targets = problem.pairs.source.rows(rows)
        targets = targets[(targets > 0) & (problem.weight_source is None or problem.weight_source.rows(rows) > 0)]
        targets = np.resize(targets, 4096 if len(targets) else 0)
        spread = np.geomspace(1e-3, 2, len(targets)) * problem.pairs.highest
        try:
            return not np.array_equal(self.weigh(targets, targets), self.weigh(targets, spread))
        except ValueError:
            self.weigh(targets, targets)
            return True


def seek_fixed_point(freeze: Callable[[Floats], Problem], start: Floats, settings: Settings) -> Fit:
    """Take a few steps under the weights of the current map, until the map no longer gains from them.

    Where F jumps, pairs cross the jump back and forth, so the moves are shortened whenever one undoes the last.
    """
    points, last_move, damping = start, np.zeros_like(start), 1.0
    brief = replace(settings, max_iter=STEPS_PER_ROUND)
    history: list[float] = []
    while True:
        fit = MetricDescent(freeze(points), points, brief)(points, brief)
        history.append(fit.history[0])
        move = fit.points - points
        damping = damping / 3 if (move * last_move).sum() < 0 else min(1.25 * damping, 1.0)
        converged = damping * (fit.history[0] - fit.value()) <= settings.tol * fit.history[0]
        if converged or len(history) > settings.max_iter:
            return Fit(points, np.array(history), converged)
        points, last_move = points + damping * move, move


def _fit(problem: Problem, start: Floats, weighting: CustomStress, settings: Settings) -> tuple[Fit, bool]:
    """The fit, and whether F depends on the map."""
    n, team = problem.pairs.n, settings.team
    require_memory(12 * count_pairs(n), f"the weights of {n:,} objects' pairs", "pass landmarks=1000")
    weights: Array = np.empty(count_pairs(n))
    dependent = weighting.depends_on_map(problem)
    if dependent and settings.smacof:
        raise ValueError("solver='smacof' needs a weighting that does not depend on d; use solver='auto'")
    if not dependent:
        fixed = weighting.freeze(problem, problem.pairs.source, weights, team)
        fit = solve(fixed, start, settings)
        held = fixed.measure(fit.points, team).degrees
        wanted = weighting.measure(problem, fit.points, team).degrees
        assert fixed.weights is not None
        if np.allclose(np.ldexp(held, fixed.weights.exponent), wanted, 1e-9, 0):
            return fit, False
        if settings.smacof:
            raise ValueError("solver='smacof' needs a weighting that does not depend on d; use solver='auto'")
    # Starting from the unweighted map keeps the data's scale.
    start = solve(problem, start, replace(settings, tol=max(settings.tol, 1e-3))).points
    return seek_fixed_point(
        lambda at: weighting.freeze(problem, distances_on(at), weights, team), start, settings
    ), True
