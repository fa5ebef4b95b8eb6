"""Running a user's clusterer on some rows of the data."""

import copy
from collections.abc import Mapping, Set
from dataclasses import dataclass
from typing import Any

import numpy as np

from congruo._checks import library_of
from congruo._frames import are_positions, check_same_index, index_of
from congruo._kernels.counting import bounds
from congruo._types import Array
from congruo.partitions.labels.encoded import Encoded
from congruo.partitions.labels.encoding import encode_partition
from congruo.partitions.labels.policy import Policy, counted_classes, locate_missing, missing_error

RESULT = "the result of clusterer"


def _take(data: Any, rows: Array) -> Any:
    """A copy of those rows, so that a clusterer that changes its input does no harm."""
    if isinstance(data, (list, tuple)):
        return [data[row] for row in rows.tolist()]
    if library_of(data) in ("pandas", "pyarrow"):
        return data.take(rows)
    return data.take(rows, axis=0) if type(data) is np.ndarray else data[rows]


def _are_class_numbers(codes: Array) -> bool:
    lowest, highest = bounds(codes)
    return lowest >= 0 and highest < len(codes)


def _takes_a_matrix(estimator: Any) -> bool:
    """Whether the estimator, or a pipeline's first step, takes precomputed distances or affinities."""
    if steps := getattr(estimator, "steps", None):
        return _takes_a_matrix(steps[0][1])
    return any(str(getattr(estimator, key, "")).startswith("precomputed") for key in ("metric", "affinity"))


def _read_rows(data: Any) -> tuple[Any, int]:
    """The data in a form that `_take` reads, and the number of rows."""
    if library_of(data) == "dask":
        raise TypeError("X must be in memory: pass X.compute(). To cluster on Dask's workers, pass an executor")
    if isinstance(data, (list, tuple)):
        return data, len(data)
    if isinstance(data, (str, bytes, Mapping, Set)) or not getattr(data, "shape", ()):
        raise TypeError(f"X must be an array, a frame or a list of rows, not {type(data).__name__}")
    return data.tocsr() if library_of(data) == "scipy" else data, data.shape[0]


@dataclass(frozen=True)
class Subsamples:
    """All that a subsample needs beside its seed, so it does not matter who clusters it."""

    data: Any
    n: int
    n_drawn: int
    clusterer: Any
    policy: Policy
    unseeded: tuple[Any, ...] | None  # the estimator or its steps, if they await a seed; None for a function
    square: bool  # whether the estimator takes a matrix between the rows

    @classmethod
    def of(cls, data: Any, clusterer: Any, share: float, policy: Policy) -> Subsamples:
        data, n = _read_rows(data)
        n_drawn = min(round(share * n), n - 1)
        if n_drawn < 2:
            raise ValueError(
                f"a subsample needs at least 2 rows and must leave one out, but X has {n} and share={share}"
            )
        if isinstance(clusterer, type):
            raise TypeError(f"clusterer must be an instance, such as {clusterer.__name__}(...), not the class")
        if hasattr(clusterer, "fit_predict") and hasattr(clusterer, "get_params"):
            from sklearn.base import clone

            clusterer = clone(clusterer)
            parameters = clusterer.get_params()
            parts = (part for part in (clusterer, *parameters.values()) if hasattr(part, "get_params"))
            unseeded = tuple(part for part in parts if getattr(part, "random_state", 0) is None)
            square = _takes_a_matrix(clusterer)
            if square and library_of(data) != "scipy":
                data = np.asarray(data)
            if square and data.shape != (n, n):
                raise ValueError(
                    f"clusterer takes a precomputed matrix, so X must be square, not of shape {data.shape}"
                )
            return cls(data, n, n_drawn, clusterer, policy, unseeded, square)
        if not callable(clusterer):
            raise TypeError(
                f"clusterer must be a function from rows to their labels, or a scikit-learn clusterer, not "
                f"{type(clusterer).__name__}"
            )
        return cls(data, n, n_drawn, clusterer, policy, None, False)

    def labels_of(self, rows: Array, seed: int) -> Encoded:
        data = self.data[np.ix_(rows, rows)] if self.square else _take(self.data, rows)
        if self.unseeded is None:
            labels = self.clusterer(data)
        else:
            # It is an unfitted clone already. Cloning it again, and set_params, would add 15% to a quick k-means.
            estimator, unseeded = copy.deepcopy((self.clusterer, self.unseeded))
            for part in unseeded:
                part.random_state = seed
            labels = estimator.fit_predict(data)
        partition = encode_partition(labels, RESULT)
        if len(partition.codes) != len(rows):
            raise ValueError(
                f"clusterer must return one label for each of the {len(rows)} rows that it is given, "
                f"not {len(partition.codes)}"
            )
        if self.policy.missing == "raise" and (gaps := locate_missing(partition))[0]:
            raise missing_error(RESULT, *gaps)
        if (index := index_of(labels)) is not None and not are_positions(index):  # a new index says nothing
            check_same_index({"the rows given": data, RESULT: labels})
        return partition

    def draw(self, seed: int) -> Array:
        """Whether each row is in the subsample."""
        drawn = np.ones(self.n, bool)
        drawn[np.random.default_rng(seed).choice(self.n, self.n - self.n_drawn, replace=False, shuffle=False)] = False
        return drawn

    def cluster(self, seed: int, drawn: Array | None = None) -> tuple[Array, Array]:
        """Whether each row is drawn, which may be known already, and its class in the subsample or -1."""
        drawn = self.draw(seed) if drawn is None else drawn
        rows, classes = drawn.nonzero()[0], np.full(self.n, -1, np.int32)
        partition, ignored = self.labels_of(rows, seed), self.policy.ignored_in_b
        if partition.decode is None and not ignored and _are_class_numbers(partition.codes):
            classes[rows] = partition.codes
        else:
            classes[rows] = counted_classes(partition, self.policy.missing, ignored)[1]
        return drawn, classes
