"""Counting Dask arrays and Series chunk by chunk, merging the tables by label."""

import itertools
from dataclasses import replace
from typing import Any, NamedTuple

import dask
import numpy as np

from congruo._checks import library_of
from congruo._frames import check_same_index
from congruo.partitions.labels.encoding import encode
from congruo.partitions.labels.reading import (
    Policy,
    check_lengths,
    count_encoded,
    locate_missing,
    missing_error,
    read_weights,
)
from congruo.partitions.table import Contingency, merge

MERGED_AT_ONCE = 8


class Part(NamedTuple):
    table: Contingency
    missing: dict[str, tuple[int, int]]  # per side: how many, and the first position


class Chunks:
    """One column, as lazy chunks of known lengths."""

    def __init__(self, column: Any, name: str) -> None:
        lengths: Any
        if library_of(column) != "dask":
            self.parts, lengths = [column], [len(column)]
        elif column.ndim != 1:
            raise ValueError(f"{name} must hold one value per individual, but it has {column.ndim} dimensions")
        else:
            self.parts = list(column.to_delayed())
            lengths = column.chunks[0] if hasattr(column, "chunks") else [np.nan]
            if np.isnan(lengths).any():
                lengths = dask.compute(*map(dask.delayed(len), self.parts))
        self.edges = np.cumsum([0, *lengths])

    def piece(self, start: int, stop: int) -> Any:
        chunk = int(np.searchsorted(self.edges, start, "right")) - 1
        part, rows = self.parts[chunk], slice(start - int(self.edges[chunk]), stop - int(self.edges[chunk]))
        if dask.is_dask_collection(part):
            return part if stop - start == self.edges[chunk + 1] - self.edges[chunk] else dask.delayed(_cut)(part, rows)
        return dask.delayed(_cut(part, rows), traverse=False)


def _cut(chunk: Any, rows: slice) -> Any:
    return getattr(chunk, "iloc", chunk)[rows]


def _count_piece(policy: Policy, start: int, a: Any, b: Any, weights: Any = None) -> Part:
    check_same_index({"a": a, "b": b, "weights": weights})
    rows, cols = encode(a, "a"), encode(b, "b")
    missing = {}
    if policy.missing == "raise":
        for name, (n_missing, first) in (("a", locate_missing(rows)), ("b", locate_missing(cols))):
            if n_missing:
                missing[name] = n_missing, start + first
        policy = replace(policy, missing="drop")
    return Part(count_encoded(rows, cols, read_weights(weights, len(rows.codes)), policy).labelled(policy), missing)


def _merge_parts(*parts: Part) -> Part:
    missing: dict[str, tuple[int, int]] = {}
    for part in parts:
        for name, (n_missing, first) in part.missing.items():
            earlier, first = missing.get(name, (0, first))
            missing[name] = earlier + n_missing, first
    return Part(merge([part.table for part in parts]), missing)


def count_chunks(a: Any, b: Any, weights: Any, policy: Policy) -> Contingency:
    columns = [Chunks(a, "a"), Chunks(b, "b")] + ([] if weights is None else [Chunks(weights, "weights")])
    n = columns[0].edges[-1]
    check_lengths(n, columns[1].edges[-1])
    if columns[-1].edges[-1] != n:
        raise ValueError(f"weights must hold one number for each of the {n} individuals, not {columns[-1].edges[-1]}")
    cuts = np.unique(np.concatenate([column.edges for column in columns])).tolist()
    parts = [
        dask.delayed(_count_piece)(policy, start, *(column.piece(start, stop) for column in columns))
        for start, stop in itertools.pairwise(cuts)
    ]
    while len(parts) > 1:
        groups = range(0, len(parts), MERGED_AT_ONCE)
        parts = [dask.delayed(_merge_parts)(*parts[start : start + MERGED_AT_ONCE]) for start in groups]
    whole = parts[0].compute()
    if whole.missing:
        name = min(whole.missing)
        raise missing_error(name, *whole.missing[name])
    return whole.table
