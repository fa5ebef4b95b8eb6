"""Finding identical and nearly identical objects without a pass over the pairs: sort by a key, compare neighbours."""

import numpy as np

from congruo._threads import blocks
from congruo._types import Array, Floats
from congruo.scaling.data.objects import FeatureRows, MatrixRows, Objects
from congruo.scaling.problem import find_representatives

BLOCK_ENTRIES = 2**18
SAME_KEY = 1e-13  # relative


def _row_blocks(objects: FeatureRows, count: int) -> list[slice]:
    return blocks(count, max(BLOCK_ENTRIES / objects.values.shape[1], 256))


def dissimilarities_between(objects: Objects, ones: Array, others: Array) -> Floats:
    """Of each listed pair, under a compiled metric or in a matrix."""
    if isinstance(objects, MatrixRows):
        return objects.checked.source.pairs(ones.astype(np.int32), others.astype(np.int32))
    found = np.empty(len(ones))
    for part in _row_blocks(objects, len(ones)):
        rows, firsts = objects.values[np.r_[ones[part], others[part]]], np.arange(len(ones[part]), dtype=np.int32)
        found[part] = objects.metric.between(rows, rows).pairs(firsts, firsts + len(firsts))
    return found


def _last_of_each_run(order: Array, joined: Array) -> Array:
    """Representatives, given the places in the order at which an object goes with the next."""
    begins_run = np.ones(len(order), bool)
    begins_run[joined + 1] = False
    representatives = np.empty(len(order), np.intp)
    representatives[order] = np.maximum.reduceat(order, np.flatnonzero(begins_run))[begins_run.cumsum() - 1]
    return representatives


def find_twins(objects: Objects) -> Array | None:
    """As `find_representatives`, which a matrix is left to. The key of a row is a random projection."""
    if isinstance(objects, MatrixRows):
        return find_representatives(objects, objects.checked)
    direction = np.random.default_rng(0).uniform(1, 2, objects.values.shape[1])

    def project(rows: Array) -> Array:
        if not isinstance(rows, np.ndarray):
            return rows @ direction
        keys = np.einsum("ij,j->i", rows, direction)
        return keys if np.isfinite(keys).all() else np.einsum("ij,j->i", np.nan_to_num(rows, nan=np.e), direction)

    keys = np.concatenate([project(objects.values[part]) for part in _row_blocks(objects, objects.n)])
    ordered = np.sort(keys)
    alike = np.flatnonzero(np.diff(ordered) <= SAME_KEY * np.abs(ordered[1:]))
    if not len(alike):
        return None
    order = np.argsort(keys)
    return _last_of_each_run(order, alike[dissimilarities_between(objects, order[alike], order[alike + 1]) <= 0])


def find_near_twins(objects: Objects, remoteness: Floats, reach: float) -> Array:
    """Representatives of objects within `reach`. A pair is missed only if a third is between them in remoteness."""
    order = np.argsort(remoteness)
    return _last_of_each_run(order, np.flatnonzero(dissimilarities_between(objects, order[:-1], order[1:]) <= reach))
