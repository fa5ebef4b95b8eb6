"""Finding identical objects without a pass over the pairs."""

import numpy as np

from congruo._threads import blocks
from congruo._types import Array
from congruo.scaling.data.objects import MatrixRows, Objects
from congruo.scaling.problem import find_representatives

BLOCK_ENTRIES = 2**18
SAME_KEY = 1e-13  # relative


def find_twins(objects: Objects) -> Array | None:
    """As `find_representatives`. Rows are sorted by a random projection, and those that it cannot part are compared."""
    if isinstance(objects, MatrixRows):
        return find_representatives(objects, objects.checked)
    if not objects.metric.zero_means_identical:
        return None
    values, longest = objects.values, BLOCK_ENTRIES / objects.values.shape[1]
    direction = np.random.default_rng(0).uniform(1, 2, values.shape[1])

    def project(rows: Array) -> Array:
        if not isinstance(rows, np.ndarray):
            return rows @ direction
        keys = np.einsum("ij,j->i", rows, direction)
        return keys if np.isfinite(keys).all() else np.einsum("ij,j->i", np.nan_to_num(rows, nan=np.e), direction)

    keys = np.concatenate([project(values[part]) for part in blocks(objects.n, max(longest, 256))])
    if not (np.diff(ordered := np.sort(keys)) <= SAME_KEY * np.abs(ordered[1:])).any():
        return None
    order = np.argsort(keys)
    suspects = np.flatnonzero(np.diff(ordered) <= SAME_KEY * np.abs(ordered[1:]))
    begins_group = np.ones(objects.n, bool)
    for part in blocks(len(suspects), max(longest, 256)):
        places = suspects[part]
        rows, firsts = values[np.r_[order[places], order[places + 1]]], np.arange(len(places), dtype=np.int32)
        begins_group[places + 1] = objects.metric.between(rows, rows).pairs(firsts, firsts + len(places)) > 0
    representatives = np.empty(objects.n, np.intp)
    representatives[order] = np.maximum.reduceat(order, np.flatnonzero(begins_group))[begins_group.cumsum() - 1]
    return representatives
