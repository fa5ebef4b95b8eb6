"""The stress of any given map."""

from collections.abc import Callable
from typing import Any, Literal, TypeAlias

import numpy as np

from congruo._checks import check_choice
from congruo._frames import Names
from congruo._threads import Team
from congruo._types import Floats
from congruo.scaling.criteria.custom import Weighting
from congruo.scaling.criteria.metric import Problem, audit
from congruo.scaling.criteria.nonmetric import regress
from congruo.scaling.criteria.ranking import Ranking, check_rankable
from congruo.scaling.data.metrics import safe_exponent
from congruo.scaling.data.reading import in_kernel_units, read_map, read_objects, read_pair_weights
from congruo.scaling.result import Stress, make_stress

WeightingOption: TypeAlias = Literal["uniform", "sammon"] | Callable[[Floats, Floats], Any]
Ties: TypeAlias = Literal["primary", "secondary"]


def name_weighting(weighting: Any) -> str:
    return "generic" if callable(weighting) else check_choice("weighting", weighting, ("uniform", "sammon"))


def name_ties(ties: Any) -> str:
    return f"non-metric, {check_choice('ties', ties, ('primary', 'secondary'))} ties"


def measure(problem: Problem, weighting: WeightingOption, points: Floats, names: Names, team: Team) -> Stress:
    if callable(weighting):
        sums = Weighting(weighting, problem.pairs.exponent).audit(problem, points)
    else:
        sums = audit(problem.criterion(), points, team)
    return make_stress(sums, problem.stress_exponent, name_weighting(weighting), names)


def stress(
    data: Any,
    embedding: Any,
    *,
    metric: Any = None,
    weighting: WeightingOption = "uniform",
    pair_weights: Any = None,
    ties: Ties | None = None,
    workers: int | None = None,
    progress: bool = False,
) -> Stress:
    """The stress of a map, whatever made it. `ties` asks for non-metric stress; the other options are those of `mds`.

    >>> stress([[0, 0], [3, 0], [0, 4]], [[0], [3], [-4]]).normalized
    0.08
    """
    criterion = name_weighting(weighting)
    if ties is not None and criterion != "uniform":
        raise ValueError("non-metric stress takes pair_weights but no weighting; pass ties or weighting, not both")
    with Team(workers, progress).counting_blocks() as team:
        objects = read_objects(data, metric, team)
        rows, weights = read_map(embedding, objects, "embedding"), read_pair_weights(pair_weights, objects, team)
        if ties is not None:
            criterion = name_ties(ties)
            check_rankable(objects.n)
        pairs = objects.pairs(team, reused=ties is not None, way_out="measure a sample of the objects")
        problem = Problem(pairs, weights, criterion == "sammon")
        if ties is None:
            return measure(problem, weighting, in_kernel_units(rows, pairs.exponent, "embedding"), objects.names, team)
        exponent, ranking = safe_exponent(np.abs(rows).max()), Ranking(problem, ties == "primary", team)
        sums = regress(problem, ranking, ranking.levels(), in_kernel_units(rows, exponent, "embedding"), team).sums
    exponent = problem.stress_exponent + 2 * (exponent - pairs.exponent)
    return make_stress(sums, exponent, criterion, objects.names)
