"""Choosing landmarks by the max-min rule, each weighted by the objects nearest to it."""

from dataclasses import replace
from typing import Any

import numpy as np

from congruo._checks import check_count
from congruo._kernels.neighbors import approach
from congruo._threads import Team, blocks
from congruo._types import Array, Floats
from congruo.scaling.data.metrics import Metric
from congruo.scaling.data.objects import FeatureRows, MatrixRows, Objects

CANDIDATES = 4096
BLOCK_ENTRIES = 2**21


def count_landmarks(landmarks: Any, objects: Objects, n_axes: int) -> int | None:
    """None if every object would be one."""
    if landmarks is None or check_count("landmarks", landmarks, n_axes + 1) >= objects.n:
        return None
    if isinstance(objects, MatrixRows) and objects.checked.n_missing:
        raise ValueError("landmarks needs every dissimilarity, but some are missing; leave landmarks out")
    return int(landmarks)


def _next_batch(objects: Objects, gaps: Floats, most: int) -> Array:
    """The next picks of the greedy rule, for as long as the objects with the widest gaps must hold them."""
    outside = max(len(gaps) - CANDIDATES, 0)
    order = np.argpartition(gaps, outside)
    candidates, bar = np.sort(order[outside:]), gaps[order[outside]] if outside else 0
    distances_from, left = objects.among(candidates), gaps[candidates]
    picks: list[int] = []
    while len(picks) < most and left[best := left.argmax()] > 0 and left[best] >= bar:
        picks.append(candidates[best])
        np.minimum(left, distances_from(int(best)), out=left)
        left[best] = 0
    return np.array(picks, np.intp)


def choose_landmarks(objects: Objects, count: int, team: Team) -> tuple[Array, Floats]:
    """Their numbers, ascending, and their weights. There are fewer if the objects have fewer distinct values."""
    if isinstance(objects, FeatureRows) and objects.metric.kernel == "euclidean":  # only the order matters
        objects = replace(objects, metric=Metric("sqeuclidean"))
    gaps, nearest = np.full(objects.n, np.inf), np.zeros(objects.n, np.intp)
    chosen, batch = np.empty(0, np.intp), np.zeros(1, np.intp)

    def update(rows: slice) -> None:
        approach(objects.against(rows, batch), batch, gaps[rows], nearest[rows])

    while len(batch):
        team.map(update, blocks(objects.n, BLOCK_ENTRIES / max(len(batch), 32)))
        chosen, gaps[batch], nearest[batch] = np.concatenate([chosen, batch]), 0, batch
        batch = _next_batch(objects, gaps, count - len(chosen))
    chosen.sort()
    return chosen, np.bincount(nearest)[chosen].astype(np.float64)
