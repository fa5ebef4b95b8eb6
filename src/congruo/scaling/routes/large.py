"""The route for many objects with every pair known: the search runs on float32 tiles, and one exact pass ends it."""

import math
from collections.abc import Callable
from itertools import chain

import numpy as np

from congruo._kernels.sources import Features, Matrix
from congruo._kernels.stress import Terms
from congruo._threads import Team
from congruo._types import Array, Floats
from congruo.scaling.criterion import Criterion, Solution
from congruo.scaling.data.bands import count_pairs
from congruo.scaling.data.objects import FeatureRows, MatrixRows, Objects
from congruo.scaling.data.pairs import Pairs, check_pair_limit
from congruo.scaling.problem import Problem, StressSums, centred
from congruo.scaling.routes.coreset import (
    FINEST_STRESS,
    SMALL_SAMPLES,
    arrange,
    has_outliers_to_arrange,
    may_arrange,
    suits_tiles,
)
from congruo.scaling.routes.direct import Fitted, check_memory, fit_directly, pose
from congruo.scaling.routes.twins import find_twins
from congruo.scaling.solve.descent import Fit, MetricDescent, Settings
from congruo.scaling.solve.init import first_map, other_maps
from congruo.scaling.solve.multistart import turn_towards
from congruo.scaling.solve.relocation import MOST_AXES, relocate
from congruo.scaling.solve.sgd import Sgd
from congruo.scaling.solve.starts import Guide
from congruo.scaling.solve.tiles import TileSearch
from congruo.scaling.transform.landmarks import measure_remoteness

FEWEST_OBJECTS = 1000
OBJECTS_PER_SAMPLE = 1500  # among fewer, a further start for outliers would cost more than the fit
PARTNERS = 64
SETTLING = 1e-4  # the tolerance of a descent between two relocations
FINEST_TOL = 1e-6  # a smaller gain is lost in float32


def is_large(objects: Objects, criterion: Criterion, settings: Settings) -> bool:
    complete = isinstance(objects, FeatureRows) or not objects.checked.n_missing
    return objects.n >= FEWEST_OBJECTS and complete and suits_tiles(criterion, settings)


def _pose_roughly(objects: Objects, power: int, remoteness: Floats) -> Problem:
    """With the size of the dissimilarities taken from a sample, which spares a pass."""
    source = (
        objects.against(slice(None), np.arange(objects.n))
        if isinstance(objects, FeatureRows)
        else objects.checked.source
    )
    highest, squares = math.sqrt(remoteness.max()), float(remoteness.mean()) * count_pairs(objects.n)
    pairs = Pairs(source, objects.exponent, 0.0, highest, squares, 0, 0, np.empty(0, np.intp))
    return Problem(pairs, None, power, find_twins(objects))


class SampledSums:
    """Rough sums of any map, from each object's pairs with a few others."""

    def __init__(self, problem: Problem, remoteness: Floats) -> None:
        n = problem.pairs.n
        self.partners, self.mean_square = np.arange(0, n, max(n // PARTNERS, 1)), float(remoteness.mean())
        self.terms = Terms(Matrix(problem.pairs.source.rows(self.partners)), None, problem.power)
        self.normaliser = float((np.sqrt(remoteness) ** (2 - problem.power)).sum()) * n / 2

    def __call__(self, points: Floats) -> StressSums:
        rows, count = np.ascontiguousarray(points.T), len(self.partners)
        sums = np.zeros((2, len(rows)))
        self.terms.add_stress(Features(rows[self.partners], rows), 0, count, sums, np.zeros((2, count)))
        sums *= len(rows) / count
        share = 2 * float(points.var(axis=1).sum()) / self.mean_square
        return StressSums(sums[0], sums[1], self.normaliser, share * self.normaliser)


def _best_annealed(guides: list[Guide], score: Callable[[Floats], float], n_starts: int, settings: Settings) -> Floats:
    def make(number: int) -> Floats:
        return guides[number % len(guides)].make(range(number, number + 1), settings)[0]

    maps = settings.team.stream(make, range(n_starts), ahead=1)
    return min(maps if settings.classical else chain([guides[0].start], maps), key=score)


def _relocated(search: TileSearch, problem: Problem, points: Floats, sums_of: SampledSums, team: Team) -> Floats:
    """If some of the worst placed objects move, others will, so then all are tried once the map has settled."""

    def worst_first(points: Floats) -> Array:
        return np.argsort(-sums_of(points).stresses, kind="stable")

    moved = relocate(problem, points, worst_first(points), team)
    if np.array_equal(moved, points):
        return points
    points = search.descend(moved, SETTLING).points
    order = worst_first(points)
    return relocate(problem, points, order[search.find_misplaced(points)[order]], team)


def _search(
    objects: Objects, problem: Problem, remoteness: Floats, criterion: Criterion, settings: Settings
) -> Fit | None:
    """None if the first map is too good for float32 to improve."""
    team, unit = settings.team, problem.pairs.typical
    search = TileSearch(objects.tiles(np.arange(objects.n), unit, team), unit, problem.power, settings)
    # A matrix is quick to read as it is, so its tiles are stored only once the annealing has freed its own table.
    is_matrix = isinstance(objects, MatrixRows)
    if not is_matrix:
        search.tabulate()
    start = problem.join_twins(centred(first_map(objects, problem, settings, search.times_squares)))
    sums_of = SampledSums(problem, remoteness)
    totals = sums_of(start)
    if totals.normalized < FINEST_STRESS:
        return None

    guides = [Guide(problem, start, totals, Sgd(problem, totals, settings, search.fill_shifts))]
    if may_arrange(criterion, settings) and has_outliers_to_arrange(remoteness):
        n_samples = min(max(objects.n // OBJECTS_PER_SAMPLE, 1), SMALL_SAMPLES)
        settings = arrange(objects, np.ones(objects.n), remoteness, n_samples, criterion, settings)
    guides += [guides[0]._replace(start=other) for other in other_maps(problem, settings)]
    # Annealing is serial, so a second start takes a core that would be idle. With more axes, starts seldom differ.
    n_starts = settings.n_init or max(len(guides), 2 if settings.n_axes <= MOST_AXES else 1)
    points = _best_annealed(guides, search.raw_stress, n_starts, settings)
    del guides
    if is_matrix:
        search.tabulate()
    if settings.n_axes <= MOST_AXES:
        points = _relocated(search, problem, points, sums_of, team)
    fit = search.descend(points, FINEST_TOL)
    return fit._replace(points=problem.join_twins(turn_towards(fit.points, start)))


def fit_large(objects: Objects, criterion: Criterion, settings: Settings) -> Fitted:
    team = settings.team
    check_pair_limit(objects.n, criterion.way_out)
    check_memory(objects.n, settings.n_axes)
    if not objects.is_compiled:
        objects = MatrixRows(objects.pairs(team), objects.names)
    remoteness = measure_remoteness(objects, np.random.default_rng(settings.seed), team)
    problem = _pose_roughly(objects, criterion.power, remoteness)
    fit = _search(objects, problem, remoteness, criterion, settings) if problem.pairs.typical else None
    if fit is None:
        return fit_directly(objects, None, criterion, settings)

    points, sums = fit.points, problem.measure(fit.points, team)
    blurred = sums.normalized < FINEST_STRESS or not math.isclose(fit.value(), sums.raw, rel_tol=1e-3)
    if blurred or settings.tol < FINEST_TOL or (not fit.converged and fit.n_iter < settings.max_iter):
        problem = pose(objects, None, criterion, settings)
        fit = MetricDescent(problem, points, settings)(problem.join_twins(points), settings)
        sums = problem.measure(fit.points, team)
    history = fit.history * (sums.normalized / fit.value() if fit.value() else 1.0)
    return Fitted(Solution(fit._replace(history=history), sums, criterion), objects.exponent, problem.stress_exponent)
