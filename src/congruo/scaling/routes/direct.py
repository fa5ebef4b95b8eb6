"""The route that takes any problem: pose it on all the pairs, make a start, and search."""

from typing import NamedTuple

from congruo._memory import require_memory
from congruo.scaling.criterion import Criterion, Solution
from congruo.scaling.data.objects import Objects
from congruo.scaling.data.pairs import Pairs
from congruo.scaling.problem import Problem, check_connected, find_representatives
from congruo.scaling.solve.descent import Settings
from congruo.scaling.solve.init import first_map
from congruo.scaling.transform.landmarks import Landmarks

COPIES_OF_THE_MAP = 64


class Fitted(NamedTuple):
    """A solution whose lengths times 2**exponent, and stresses times 2**stress_exponent, are the user's."""

    solution: Solution
    exponent: int
    stress_exponent: int
    landmarks: Landmarks | None = None


def check_memory(n: int, n_axes: int) -> None:
    size = 8 * COPIES_OF_THE_MAP * n * n_axes
    require_memory(size, f"placing {n:,} objects in {n_axes} dimensions", "ask for fewer components")


def pose(objects: Objects, weights: Pairs | None, criterion: Criterion, settings: Settings) -> Problem:
    criterion.check_size(objects.n, criterion.way_out)
    pairs = objects.pairs(settings.team, way_out=criterion.way_out)
    check_memory(objects.n, settings.n_axes)
    # Pair weights can give identical objects different places to be.
    representatives = find_representatives(objects, pairs) if criterion.is_local or weights is None else None
    problem = Problem(pairs, weights, criterion.power, representatives)
    check_connected(problem, objects)
    return problem


def fit_directly(objects: Objects, weights: Pairs | None, criterion: Criterion, settings: Settings) -> Fitted:
    problem = pose(objects, weights, criterion, settings)
    solution = criterion.search(problem, first_map(objects, problem, settings), settings)
    return Fitted(solution, problem.pairs.exponent, problem.stress_exponent)
