"""Counting Dask arrays and Series piece by piece, merging the tables by label."""

from dataclasses import replace
from typing import Any, NamedTuple

import dask

from congruo.partitions.labels.chunks import Piece, pieces
from congruo.partitions.labels.encoding import encode, encode_partition, name_of, refuse_measurements
from congruo.partitions.labels.images import is_image
from congruo.partitions.labels.policy import Policy, count_encoded, locate_missing, missing_error, read_weights
from congruo.partitions.table import Contingency, merge

MERGED_AT_ONCE = 8
TELLING_PIECE = 2**16  # individuals: enough to tell measurements from labels before their tables fill the memory


class Part(NamedTuple):
    table: Contingency | None  # None for a piece without rows
    length: int
    missing: dict[str, tuple[int, int]]  # per side: how many, and the first position


def _count_piece(policy: Policy, piece: Piece) -> Part:
    n = len(piece["a"])
    if n == 0:
        return Part(None, 0, {})
    read = encode_partition if n >= TELLING_PIECE else encode
    rows, cols = read(piece["a"], "a"), read(piece["b"], "b")
    missing = {}
    if policy.missing == "raise":
        missing = {name: gaps for name, gaps in (("a", locate_missing(rows)), ("b", locate_missing(cols))) if gaps[0]}
        policy = replace(policy, missing="drop")
    return Part(count_encoded(rows, cols, read_weights(piece.get("weights"), n), policy).labelled(policy), n, missing)


def _merge_parts(*parts: Part) -> Part:
    missing: dict[str, tuple[int, int]] = {}
    start = 0
    for part in parts:
        for name, (n_missing, first) in part.missing.items():
            earlier, first = missing.get(name, (0, start + first))
            missing[name] = earlier + n_missing, first
        start += part.length
    tables = [part.table for part in parts if part.table is not None]
    return Part(merge(tables) if tables else None, start, missing)


def count_chunks(columns: dict[str, Any], policy: Policy) -> Contingency:
    """`columns` has "a", "b" and perhaps "weights"."""
    parts = [dask.delayed(_count_piece)(policy, piece) for piece in pieces(columns)]
    while len(parts) > 1:
        groups = range(0, len(parts), MERGED_AT_ONCE)
        parts = [dask.delayed(_merge_parts)(*parts[start : start + MERGED_AT_ONCE]) for start in groups]
    table, n, missing = parts[0].compute()
    if table is None:
        raise ValueError("a and b are empty")
    if missing:
        name = min(missing)
        n_missing, first = missing[name]
        raise missing_error(name, n_missing, f"{first}, counting chunk by chunk" if is_image(columns[name]) else first)
    for name, labels in (("a", table.row_labels), ("b", table.col_labels)):
        if str(getattr(columns[name], "dtype", "")) != "category":
            refuse_measurements(labels.take, len(labels), n, name)
    return replace(table, _origin=table._origin.named(name_of(columns["a"]), name_of(columns["b"])))
