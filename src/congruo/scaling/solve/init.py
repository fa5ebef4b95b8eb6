"""The first map: classical scaling, the user's own, or a random one."""

import numpy as np

from congruo._kernels.shuffling import noise
from congruo._linalg.centred import Centred
from congruo._linalg.eigen import fix_signs, leading_eigenpairs
from congruo._threads import Team
from congruo._types import Array, Floats
from congruo.scaling.data.objects import FeatureRows, Objects
from congruo.scaling.data.reading import in_kernel_units
from congruo.scaling.problem import Problem, centred
from congruo.scaling.solve.descent import Settings
from congruo.scaling.solve.paths import from_few_pairs, needs_paths
from congruo.scaling.torgerson import FEW_OBJECTS, Product, leading_axes


def principal_plane(rows: Array, n_axes: int, rough: bool, team: Team) -> Floats:
    size = rows.shape[1]
    table = Centred(rows, np.array([rows.mean(axis=0, dtype=np.float64), np.ones(size), np.zeros(size)]), team)
    axes = leading_eigenpairs(table.covariance_times, size, min(n_axes, size), rough=rough)[1]
    return table.project(axes)[0].T


def classical_start(objects: Objects, problem: Problem, settings: Settings, times: Product | None = None) -> Floats:
    """Among many objects a rough one will do before annealing. Among few, its details choose the minimum."""
    n, n_axes, team = problem.pairs.n, settings.n_axes, settings.team
    rough = n > FEW_OBJECTS and not settings.smacof
    complete = problem.known_share == 1
    if needs_paths(problem):
        points = from_few_pairs(problem, settings)
    elif complete and isinstance(objects, FeatureRows) and objects.metric.kernel == "euclidean":
        points = principal_plane(objects.values, n_axes, rough, team)
    else:
        values, vectors = leading_axes(problem, np.ones(n), n_axes, rough, team, times)
        points = (vectors * np.sqrt(np.maximum(values, 0))).T
    start = np.zeros((n_axes, n))
    start[: len(points)] = centred(points)
    return start * fix_signs(start.T)[:, None]


def random_starts(problem: Problem, n_axes: int, seeds: Array) -> Floats:
    """A stack of maps whose distances are of the size of the dissimilarities."""
    return noise(seeds, n_axes, problem.pairs.n) * (problem.pairs.typical * (6 / n_axes) ** 0.5)


def first_map(objects: Objects, problem: Problem, settings: Settings, times: Product | None = None) -> Floats:
    if not isinstance(settings.init, str):
        return in_kernel_units(settings.init, problem.pairs.exponent, "init")
    if settings.init == "random":
        return random_starts(problem, settings.n_axes, np.array([settings.seed]))[0]
    return classical_start(objects, problem, settings, times)


def other_maps(problem: Problem, settings: Settings) -> list[Floats]:
    return [in_kernel_units(start, problem.pairs.exponent, "init") for start in settings.other_starts]
