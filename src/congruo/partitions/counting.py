"""From two arrays of codes to the cells of their table: densely for few classes, by sorting for many."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from congruo._kernels import counting
from congruo._kernels.cells import Cells, from_dense, from_sorted_keys
from congruo._kernels.runs import count_runs
from congruo._threads import SERIAL, Team, blocks, sort_in_place
from congruo._types import Array, Floats
from congruo.partitions.labels.encoded import Encoded

SAMPLE = 2048
BLOCK = 2**19
LONGEST_BLOCK = 2**25  # keeps Ctrl-C prompt, and a block's counts within 32 bits
CACHED_TABLE = 2**19
LARGEST_DENSE_TABLE = 2**26
SIDE_BY_SIDE = range(2**17, 2**23)  # labels: enough to pay for a thread each, too few for it to hold up Ctrl-C


class Window(NamedTuple):
    row_low: int
    height: int
    col_low: int
    width: int

    @classmethod
    def around(cls, rows: tuple[int, int], cols: tuple[int, int]) -> Window:
        return cls(rows[0], rows[1] - rows[0] + 1, cols[0], cols[1] - cols[0] + 1)

    def is_dense_for(self, n: int) -> bool:
        return self.height * self.width <= min(max(4096, 2 * n, min(8 * n, CACHED_TABLE)), LARGEST_DENSE_TABLE)


def _count_dense(a: Array, b: Array, weights: Floats | None, window: Window, team: Team) -> Cells | None:
    """None if a label lies outside the window."""

    def count_block(block: slice) -> Array | None:
        table = np.zeros((window.height, window.width), np.uint32 if weights is None else np.float64)
        inside = counting.count_into(a[block], b[block], None if weights is None else weights[block], window, table)
        return table if inside else None

    longest = min(max(BLOCK, len(a) // 8, 8 * window.height * window.width), LONGEST_BLOCK)
    total = None
    for table in team.stream(count_block, blocks(len(a), longest), ahead=4):
        if table is None:
            return None
        if total is None:
            total = table if len(a) < 2**32 else table.astype(np.float64)
        else:
            total += table
    assert total is not None
    return from_dense(total, window.row_low, window.col_low)


def _count_sorted(a: Array, b: Array, weights: Floats | None, window: Window, team: Team) -> Cells:
    shift = window.width.bit_length()
    keys = np.empty(len(a), np.uint64)
    team.map(lambda block: counting.pack_keys(a[block], b[block], window, shift, keys[block]), blocks(len(a), BLOCK))
    if weights is None:
        sort_in_place(keys, team)
    else:
        present = np.flatnonzero(weights)
        order = present[np.argsort(keys[present])]
        keys, weights = keys[order], weights[order]
    return from_sorted_keys(keys, weights, shift, window)


def _count(a: Array, b: Array, weights: Floats | None, window: Window, team: Team) -> Cells:
    if not window.is_dense_for(len(a)):
        return _count_sorted(a, b, weights, window, team)
    cells = _count_dense(a, b, weights, window, team)
    if cells is None:
        raise ValueError("the labels changed while they were being counted")
    return cells


def _bounds(codes: Array, team: Team) -> tuple[int, int]:
    parts = team.map(lambda block: counting.bounds(codes[block]), blocks(len(codes), BLOCK))
    return min(low for low, _ in parts), max(high for _, high in parts)


def _sample(codes: Array) -> Array:
    return codes[:: len(codes) // SAMPLE | 1]


def _likely_bounds(partition: Encoded) -> tuple[int, int]:
    if partition.bounds is not None:
        return partition.bounds
    low, high = counting.bounds(_sample(partition.codes))
    margin = min(high - low + 4, 8 + (high - low) // 64)
    return (low - margin, high + margin) if max(-low, high) < 2**62 else (low, high)


def with_bounds(partition: Encoded, team: Team = SERIAL) -> Encoded:
    """The partition with its exact range, renumbered if gaps would make up most of the table."""
    if partition.bounds is not None:
        return partition
    n = len(partition.codes)
    low, high = _bounds(partition.codes, team)
    wide = high - low > min(2 * n + 64, 2**31 - 2)
    if not wide and high - low > 256 and n > 4 * SAMPLE:
        seen = len(np.unique(_sample(partition.codes)))
        wide = seen < SAMPLE // 2 and high - low > 4 * seen
    if wide and partition.decode is None:
        return partition.renumbered()
    return partition._replace(bounds=(low, high))


def count(rows: Encoded, cols: Encoded, weights: Floats | None, team: Team) -> tuple[Cells, Encoded, Encoded]:
    """The cells, and the encodings that their codes refer to."""
    if cells := counting.count_small(rows.codes, cols.codes, rows.bounds, cols.bounds, weights):
        return cells, rows, cols
    # A range guessed from a sample saves reading the labels twice.
    window = Window.around(_likely_bounds(rows), _likely_bounds(cols))
    if window.is_dense_for(len(rows.codes)):
        cells = _count_dense(rows.codes, cols.codes, weights, window, team)
        if cells is not None:
            return cells, rows, cols
    if len(rows.codes) in SIDE_BY_SIDE:
        rows, cols = team.map(with_bounds, (rows, cols))
    else:
        rows, cols = with_bounds(rows, team), with_bounds(cols, team)
    assert rows.bounds is not None
    assert cols.bounds is not None
    return _count(rows.codes, cols.codes, weights, Window.around(rows.bounds, cols.bounds), team), rows, cols


def merge_runs(rows: Encoded, cols: Encoded, team: Team) -> tuple[Encoded, Encoded, Floats] | None:
    """Far fewer individuals, with weights, that give the same table; or None.

    It pays for long images with too many classes for their table to stay in the cache.
    """
    a, b = rows.codes, cols.codes
    if len(a) <= BLOCK:
        return None
    window = Window.around(_likely_bounds(rows), _likely_bounds(cols))
    if window.height * window.width <= CACHED_TABLE:
        return None
    repeats = (_sample(a[1:]) == _sample(a[:-1])) & (_sample(b[1:]) == _sample(b[:-1]))
    if repeats.mean() < 0.5:
        return None
    shortening = 32 if window.is_dense_for(len(a)) else 8  # a dense count of the labels is harder to beat than a sort
    parts = []
    for part in team.stream(lambda block: count_runs(a[block], b[block], shortening), blocks(len(a), 8 * BLOCK)):
        if part is None:
            return None
        parts.append(part)
    row_codes, col_codes, counts = np.concatenate(parts).T
    merged = rows._replace(codes=row_codes.astype(a.dtype)), cols._replace(codes=col_codes.astype(b.dtype))
    return *merged, counts.astype(np.float64)


def tabulate(rows: Array, cols: Array, counts: Floats | None) -> Cells:
    """Cells from a list of them, in any order and with repeats. Codes are small, such as positions."""
    if len(rows) == 0:
        return from_dense(np.zeros((1, 1)))
    return _count(rows, cols, counts, Window.around(counting.bounds(rows), counting.bounds(cols)), SERIAL)


def classes_of(partition: Encoded, team: Team = SERIAL) -> tuple[Array, Callable[[Array], Array]]:
    """The labels that occur, and a function that gives each individual its class's entry from one entry per label."""
    n = len(partition.codes)
    if n == 0:
        return partition.labels(partition.codes), np.copy
    cells, partition, _ = count(partition, Encoded(np.broadcast_to(0, n), None, (0, 0)), None, team)
    codes = cells.row_codes

    def spread(entries: Array) -> Array:
        low = 0 if 0 <= codes[0] <= len(codes) else codes[0]
        lookup, result = np.empty(codes[-1] - low + 1, entries.dtype), np.empty(n, entries.dtype)
        lookup[codes - low] = entries

        def fill(block: slice) -> None:
            places = partition.codes[block]
            places = np.subtract(places, low, dtype=np.intp, casting="unsafe") if low else places
            lookup.take(places.astype(np.intp, copy=False), out=result[block], mode="clip")  # "raise" would copy

        team.map(fill, blocks(n, BLOCK / 2))
        return result

    return partition.labels(codes), spread
