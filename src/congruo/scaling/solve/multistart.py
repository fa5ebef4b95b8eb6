"""The driver of every iterative method: several starts, annealing, then exact descent."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from itertools import chain
from operator import attrgetter
from typing import Any, NamedTuple

import numpy as np

from congruo._threads import SERIAL, blocks
from congruo._types import Floats
from congruo.scaling.data.bands import SHORTEST_BAND, count_pairs
from congruo.scaling.problem import Problem, centred
from congruo.scaling.solve.descent import AS_GOOD_AS_0, FLOOR, Fit, MetricDescent, Settings
from congruo.scaling.solve.init import other_maps
from congruo.scaling.solve.relocation import relocate_worst
from congruo.scaling.solve.sgd import Sgd
from congruo.scaling.solve.starts import Guide

SCREENING = 3e-4  # the tolerance at which starts are compared
WORK_FOR_STARTS = 120_000  # in pairs
RUGGED = 16  # times that work; without it, heavy tails ended 0.7% higher
WEIGHTED = 4  # likewise, under Sammon's weights
MOST_AUTOMATIC_STARTS = 24
MOST_SIDE_BY_SIDE = 2**25  # in pairs; it bounds how long a start keeps Ctrl-C waiting
WORTH_A_THREAD = 60_000  # in pairs, over all the starts that it takes
WHOLE_RUN = 3  # roughly what a start costs from end to end, next to screening it
OBJECTS_IN_A_BATCH = 600  # over all its starts
AGREEING_SHARE = 0.5  # of a batch
REHEATED = 0.75  # starts, for each fresh one


class Candidate(NamedTuple):
    value: float
    points: Floats


def count_starts(problem: Problem, n_axes: int) -> int:
    """As many as a fixed amount of work allows. A single axis makes many more minima, and so do far outliers."""
    n = problem.pairs.n
    work = (count_pairs(n) + 10 * n) * max(n_axes / 2, 1)
    budget = WORK_FOR_STARTS
    if problem.pairs.has_outliers or n_axes == 1:
        budget *= RUGGED
    elif problem.weighted:
        budget *= WEIGHTED
    # Annealing is serial, so a second start uses an idle core. With more axes, starts seldom differ.
    fewest = 2 if work <= MOST_SIDE_BY_SIDE and n_axes <= 3 else 1
    return min(max(round(budget / work), fewest), MOST_AUTOMATIC_STARTS)


def _lowest(candidates: list[Candidate]) -> Candidate:
    return min(candidates, key=attrgetter("value"))


def _best_fresh(n: int, n_starts: int, attempt: Callable[[range], list[Candidate]]) -> tuple[Candidate, bool]:
    """Starts are made in batches, until enough of them have found the best so far. Also, whether one batch did."""
    size = 2 * min(max(OBJECTS_IN_A_BATCH // 2 // n, 2), 12)
    enough = max(3, size * AGREEING_SHARE)
    candidates: list[Candidate] = []
    for first in range(0, n_starts, size):
        candidates += attempt(range(first, min(first + size, n_starts)))
        bar = _lowest(candidates).value * (1 + SCREENING)
        if bar <= AS_GOOD_AS_0 or sum(found.value <= bar for found in candidates) >= enough:
            return _lowest(candidates), first == 0
    return _lowest(candidates), False


def _best_reheated(best: Candidate, n_starts: int, attempt: Callable[[range, Floats], list[Candidate]]) -> Candidate:
    """The lowest minimum tends to lie near a low one, so each batch is annealed from the best map so far."""
    size = max(n_starts // 4, 2)
    for first in range(n_starts, n_starts + int(REHEATED * n_starts), size):
        best = _lowest([best, *attempt(range(first, first + size), best.points)])
    return best


def best_start(
    guides: list[Guide],
    screen: Callable[[Floats, Settings], Floats],
    finish: Callable[[Floats, Settings], Fit],
    settings: Settings,
) -> Fit:
    """Of automatic starts only the most promising is finished. `screen` improves a stack of maps, and scores them."""
    problem, n_axes, team = guides[0].problem, len(guides[0].start), settings.team
    work = count_pairs(problem.pairs.n) * max(n_axes / 2, 1)
    small, cost = work <= SHORTEST_BAND, (work + 20 * problem.pairs.n) * len(guides) ** 2
    automatic = settings.n_init is None and not settings.smacof
    n_starts = max(count_starts(problem, n_axes), len(guides)) if automatic else settings.n_init or 1
    thorough = n_starts > 2

    def make(numbers: range, settings: Settings, best: Floats | None = None) -> Floats:
        """The starts take the guides in turn. They are fresh, or reheated from `best`."""
        turn, stacks = len(guides), []
        for first in numbers[:turn]:
            guide, own = guides[first % turn], range(first // turn, (numbers.stop - first % turn - 1) // turn + 1)
            stacks.append(guide.make(own, settings) if best is None else guide.reheat(best, own, settings))
            if turn > 1 and own.start == 0:  # no relocation follows for the criterion that these only guide
                stacks[-1][0] = relocate_worst(guide.problem, stacks[-1][0], settings.team)
        return np.concatenate(stacks)

    def spread[Result](
        function: Callable[[Any, Settings], Result], items: Sequence[Any], wanted: bool
    ) -> Iterator[Result]:
        """A thread for each item, or all threads for one item after another."""
        runner, each = (team, replace(settings, team=SERIAL)) if wanted and len(items) > 1 else (SERIAL, settings)
        return runner.stream(lambda item: function(item, each), items)

    def run_through(number: int, settings: Settings) -> Fit:
        return finish(make(range(number, number + 1), settings)[0], settings)

    def screen_some(numbers: range, settings: Settings, best: Floats | None) -> list[Candidate]:
        maps = make(numbers, settings, best)
        # Annealed maps are all about as far from their minima, so two large ones are compared as they stand.
        max_iter = settings.max_iter if small or thorough else 0
        brief = replace(settings, tol=max(settings.tol, SCREENING), max_iter=max_iter)
        return list(map(Candidate, screen(maps, brief).tolist(), maps, strict=True))

    def attempt(numbers: range, best: Floats | None = None) -> list[Candidate]:
        shares = [numbers[part] for part in blocks(len(numbers), WORTH_A_THREAD / cost)]
        return list(chain.from_iterable(spread(partial(screen_some, best=best), shares, work <= MOST_SIDE_BY_SIDE)))

    if n_starts == 1 or not automatic:
        threaded = small and 2 * cost * WHOLE_RUN >= WORTH_A_THREAD
        return min(spread(run_through, range(n_starts), threaded), key=Fit.value)
    best, easy = _best_fresh(problem.pairs.n, n_starts, attempt)
    if thorough and not easy:
        best = _best_reheated(best, n_starts, attempt)
    return finish(best.points, settings)


def solve(problem: Problem, start: Floats, settings: Settings) -> Fit:
    """The best map from `start` and from random ones."""
    start = problem.join_twins(centred(start))
    metric = MetricDescent(problem, start, settings)
    if metric.totals.normaliser == 0:  # every pair that counts is at 0
        return Fit(np.zeros_like(start), np.zeros(1), True)
    if settings.smacof:
        return best_start([Guide(problem, start, metric.totals, None)], metric.screen, metric, settings)
    if not metric.start_exceeds(FLOOR, start, settings):
        return metric(start, settings)

    def finish(points: Floats, settings: Settings) -> Fit:
        return metric(relocate_worst(problem, points, settings.team), settings)

    guide = Guide(problem, start, metric.totals, Sgd(problem, metric.totals, settings))
    others = [guide._replace(start=other) for other in other_maps(problem, settings)]
    best = best_start([guide, *others], metric.screen, finish, settings)
    if not metric.start_exceeds(best.value(), start, settings):
        best = metric(start, settings)
    return best._replace(points=problem.join_twins(turn_towards(best.points, start)))


def turn_towards(points: Floats, model: Floats) -> Floats:
    """Centre the map, and rotate or reflect it to face the same way as the model."""
    points = centred(points)
    left, _, right = np.linalg.svd(np.einsum("in,jn->ij", model, points))
    return np.einsum("ij,jn->in", left @ right, points)
