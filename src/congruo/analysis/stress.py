"""The stress of any given map."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from congruo._threads import Team
from congruo.scaling.criteria import Weighting, read_weighting
from congruo.scaling.criteria.nonmetric import NonMetricStress, Ties
from congruo.scaling.data.metrics import safe_exponent
from congruo.scaling.data.reading import in_kernel_units, read_map, read_objects, read_pair_weights
from congruo.scaling.problem import Problem
from congruo.scaling.result import Stress, make_stress, metric_for

WAY_OUT = "measure a sample of the objects"


def stress(
    data: Any,
    embedding: Any,
    *,
    metric: Any = None,
    metric_params: Mapping[str, Any] | None = None,
    weighting: Weighting = "uniform",
    pair_weights: Any = None,
    ties: Ties | None = None,
    workers: int | None = None,
    progress: bool = False,
) -> Stress:
    """The stress of a map, whatever made it. `ties` asks for non-metric stress; the other options are those of `mds`.

    >>> stress([[0, 0], [3, 0], [0, 4]], [[0], [3], [-4]]).normalized
    0.08
    """
    criterion = read_weighting(weighting)
    if ties is not None:
        if weighting != "uniform":
            raise ValueError("non-metric stress takes pair_weights but no weighting; pass ties or weighting, not both")
        criterion = NonMetricStress.read(ties)
    with Team(workers, progress).counting_blocks() as team:
        objects = read_objects(data, metric_for(embedding, metric), team, metric_params)
        rows, weights = read_map(embedding, objects, "embedding"), read_pair_weights(pair_weights, objects, team)
        criterion.check_size(objects.n, WAY_OUT)
        pairs = objects.pairs(team, reused=ties is not None, way_out=WAY_OUT)
        problem = Problem(pairs, weights, criterion.power)
        # Non-metric stress is in the units of the map, whatever those of the dissimilarities.
        exponent = pairs.exponent if ties is None else safe_exponent(np.abs(rows).max())
        sums = criterion.measure(problem, in_kernel_units(rows, exponent, "embedding"), team)
    return make_stress(sums, problem.stress_exponent + 2 * (exponent - pairs.exponent), criterion, objects.names)
