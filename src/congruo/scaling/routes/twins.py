"""Finding identical and nearly identical objects without a pass over the pairs: sort by a key, compare neighbours."""

import numpy as np

from congruo._threads import blocks
from congruo._types import Array, Floats
from congruo.scaling.data.objects import FeatureRows, MatrixRows, Objects
from congruo.scaling.problem import find_representatives

BLOCK_ENTRIES = 2**18
COMPARISONS = 2**18
MOST_LAGS = 16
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


def _representatives(n: int, ones: Array, others: Array) -> Array:
    """For each object, the last of those that a chain of these pairs links it to."""
    if not len(ones):
        return np.arange(n)
    from scipy.sparse import coo_array
    from scipy.sparse.csgraph import connected_components

    n_groups, groups = connected_components(coo_array((np.ones(len(ones), bool), (ones, others)), (n, n)), False)
    last = np.zeros(n_groups, np.intp)
    np.maximum.at(last, groups, np.arange(n))
    return last[groups]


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
    ones, others = order[alike], order[alike + 1]
    same = dissimilarities_between(objects, ones, others) <= 0
    return _representatives(objects.n, ones[same], others[same])


def find_near_twins(objects: Objects, remoteness: Floats, reach: float) -> Array:
    """Each object's parent, or itself, in the shortest forest of pairs within `reach`.

    A pair is missed only if many objects lie between it in remoteness.
    """
    from scipy.sparse import coo_array
    from scipy.sparse.csgraph import breadth_first_order, minimum_spanning_tree

    order, parents = np.argsort(remoteness), np.arange(objects.n)
    lags = range(1, 1 + min(max(COMPARISONS // objects.n, 1), MOST_LAGS))
    pairs = np.hstack([[order[:-lag], order[lag:]] for lag in lags])
    lengths = dissimilarities_between(objects, pairs[0], pairs[1])
    near = np.flatnonzero(lengths <= reach)
    members, links = np.unique(pairs[:, near[np.argsort(lengths[near])]], return_inverse=True)
    # One more node, linked to every member at the highest cost, roots all the trees. Ranks serve as costs: none is 0.
    root = len(members)
    ones, others = np.hstack([links.reshape(2, -1), [np.arange(root), np.full(root, root)]]).astype(np.int32)
    tree = minimum_spanning_tree(coo_array((np.arange(1.0, len(ones) + 1), (ones, others)), (root + 1, root + 1)))
    above = breadth_first_order(tree, root, directed=False)[1][:root]
    parents[members[above != root]] = members[above[above != root]]
    return parents
