"""Improving a map that was placed around landmarks, by majorisation on random tiles of pairs."""

import math
from collections.abc import Callable

import numpy as np

from congruo._types import Floats
from congruo.scaling.data.objects import FeatureRows, Objects
from congruo.scaling.problem import Problem
from congruo.scaling.routes.direct import Fitted
from congruo.scaling.solve.descent import Settings
from congruo.scaling.solve.init import principal_plane
from congruo.scaling.solve.tiles import TileSearch
from congruo.scaling.torgerson import leading_axes
from congruo.scaling.transform.landmarks import Landmarks

PARTNERS_PER_LANDMARK = 16
FEWEST_PARTNERS = 2048
MOST_WORK = 2**30  # objects times partners, past which the partners are cut down to the fewest
FIRST_STEP = 0.15
TURNING = 4  # times the partners
CHEAP_TILES = 4  # their cost at 50 columns; dearer ones are turned less
NEARLY_AS_WIDE = 0.7
GENTLEST = 0.2
WITHIN_REACH = 0.003  # of the stress; in 30 fits, no trial that was further behind caught up


def _classical_variances(objects: Objects, landmarks: Landmarks, settings: Settings) -> Floats:
    """Along the axes of the map, and along the first that it leaves out."""
    problem = Problem(objects.take(landmarks.numbers).pairs(settings.team, reused=False))
    values = leading_axes(problem, landmarks.masses, settings.n_axes + 1, True, settings.team)[0]
    return np.ldexp(values / objects.n, 2 * (problem.pairs.exponent - objects.exponent))


def polish(
    objects: Objects,
    fitted: Fitted,
    drawn: Landmarks,
    typical: float,
    score: Callable[[Floats], float],
    settings: Settings,
) -> list[Floats]:
    """Small steps take out the sample's noise. Where it may have chosen the wrong plane, a longer search adds a map.

    That can cost a few percent. It shrinks as the root of the number of objects, so very many are spared the search.
    """
    n, shift = objects.n, objects.exponent - fitted.exponent
    order = np.random.default_rng(settings.seed).permutation(n)
    tiles = objects.tiles(order, typical, settings.team)
    search = TileSearch(tiles, math.ldexp(typical, shift), fitted.solution.criterion.power, settings)
    wanted = max(PARTNERS_PER_LANDMARK * len(drawn.numbers), 2 * FEWEST_PARTNERS)

    def majorise(points: Floats, n_partners: int, first_step: float, free: Floats) -> Floats:
        moved, n_partners = np.empty(points.shape), max(min(n_partners, MOST_WORK // n), FEWEST_PARTNERS)
        moved[:, order] = search.majorise(points.take(order, axis=1), n_partners, first_step, free[order])
        return moved

    free = np.ones(n)
    free[drawn.numbers[drawn.masses == 1]] = 0  # the rare pairs of two remote objects would jolt them
    polished = majorise(fitted.solution.fit.points, wanted, FIRST_STEP, free)
    if n * FEWEST_PARTNERS * TURNING > MOST_WORK:
        return [polished]
    variances = _classical_variances(objects, drawn, settings)
    if not variances[-1] > NEARLY_AS_WIDE * variances[-2:][0]:
        return [polished]
    start = polished
    if isinstance(objects, FeatureRows) and objects.metric.kernel == "euclidean":  # the right plane is cheap to find
        plane = principal_plane(objects.values, settings.n_axes, False, settings.team)
        if len(plane) == settings.n_axes:
            start, free = plane * (polished.std() / plane.std()), np.ones(n)
    # The less of the variance a map holds, the smaller the step that scrambles its axes.
    share = 2 * variances[:-1].sum() / typical**2
    first_step = min(max(share, GENTLEST), 1)
    trial = majorise(start, wanted, first_step, free)
    if score(trial) > (1 + WITHIN_REACH) * score(polished):
        return [polished]
    longer = min(TURNING * CHEAP_TILES / tiles.cost, TURNING)
    return [polished, majorise(start, int(longer * wanted), first_step, free) if longer >= 2 else trial]
