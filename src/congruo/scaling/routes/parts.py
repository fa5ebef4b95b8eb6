"""The route for a graph in several parts: each is mapped alone, and they are laid side by side."""

import math
from collections.abc import Callable
from dataclasses import replace

import numpy as np

from congruo._types import Array, Floats
from congruo.scaling.criterion import Criterion, Solution
from congruo.scaling.data.objects import Objects
from congruo.scaling.problem import Problem, StressSums, find_parts
from congruo.scaling.routes.direct import Fitted
from congruo.scaling.solve.descent import Settings

MARGIN = 0.15  # of a part's own size, left clear around it


def _corners(sizes: Floats, spacing: float) -> Floats:
    """Where to put parts of these sizes, in rows that fill a square; with one axis, in a line."""
    margins = spacing + MARGIN * sizes.max(axis=1, keepdims=True)
    corners, boxes = np.zeros_like(sizes), sizes + margins
    if sizes.shape[1] == 1:
        corners[1:] = boxes[:-1].cumsum(axis=0)
        return corners + margins / 2
    width = max(math.sqrt(boxes[:, 0] @ boxes[:, 1]), boxes[:, 0].max())
    across, up, row_height = 0.0, 0.0, 0.0
    for box in np.argsort(-boxes[:, 1], kind="stable"):
        if across + boxes[box, 0] > width:
            across, up, row_height = 0.0, up + row_height, 0.0
        corners[box, :2] = across, up
        across, row_height = across + boxes[box, 0], max(row_height, boxes[box, 1])
    corners[:, :2] += margins / 2
    return corners


def fit_by_parts(
    objects: Objects, criterion: Criterion, settings: Settings, fit_part: Callable[[Array, Settings], Fitted]
) -> Fitted:
    """The history and the criterion are those of the largest part."""
    problem = Problem(objects.pairs(settings.team), None, criterion.power)
    labels = find_parts(problem)
    order = np.argsort(labels, kind="stable")
    parts = sorted(np.split(order, np.flatnonzero(np.diff(labels[order])) + 1), key=len, reverse=True)
    points, per_point = np.zeros((settings.n_axes, objects.n)), np.zeros((2, objects.n))
    solutions: list[Solution] = []
    normaliser = 0.0
    for part in parts:
        if len(part) > 1 or not solutions:
            init = settings.init if isinstance(settings.init, str) else settings.init[part]
            solution, exponent, stress_exponent, _ = fit_part(part, replace(settings, init=init))
            to_whole = stress_exponent - problem.stress_exponent
            points[:, part] = np.ldexp(solution.fit.points, exponent - problem.pairs.exponent)
            per_point[:, part] = np.ldexp(solution.sums.stresses, to_whole), solution.sums.degrees
            normaliser += math.ldexp(solution.sums.normaliser, to_whole)
            solutions.append(solution)

    lows = np.array([points[:, part].min(axis=1) for part in parts])
    sizes = np.array([points[:, part].max(axis=1) for part in parts]) - lows
    # A lone node gets about the room of a node of the largest part, so that many of them do not dwarf that part.
    spacing = 2 * problem.pairs.typical / len(parts[0]) ** (1 / min(settings.n_axes, 2)) or 1.0
    for part, shift in zip(parts, _corners(sizes, spacing) - lows, strict=True):
        points[:, part] += shift[:, None]
    fit = solutions[0].fit._replace(points=points, converged=all(each.fit.converged for each in solutions))
    sums, degenerate = (
        StressSums(per_point[0], per_point[1], normaliser, 0.0),
        any(each.degenerate for each in solutions),
    )
    solution = Solution(
        fit._replace(points=points - points.mean(axis=1, keepdims=True)), sums, solutions[0].criterion, degenerate
    )
    return Fitted(solution, problem.pairs.exponent, problem.stress_exponent)
