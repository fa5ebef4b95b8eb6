"""The sums of the RV coefficient for float32 tables, at float32's speed and with six digits."""

from collections.abc import Sequence
from functools import partial

import numpy as np

from congruo._kernels import SIMD
from congruo._kernels.single_products import PANEL_WIDTH, STRIP_WIDTH, add_strip, pack
from congruo._threads import Team, blocks
from congruo._types import Array, Floats
from congruo.analysis.rv_sums import Sums

SLAB = 2048  # rows packed at a time; a strip of them fits the second cache
PACKED_AT_ONCE = 256
FEWEST_SINGLE_COLUMNS = 128  # narrower tables wait for memory, not for arithmetic
LEAST_SINGLE_WORK = 2**30  # multiplications; less takes a few milliseconds in float64


def _aligned_zeros(shape: tuple[int, int, int]) -> Array:
    size = shape[0] * shape[1] * shape[2]
    memory = np.zeros(size + PANEL_WIDTH, np.float32)
    start = -memory.ctypes.data // 4 % PANEL_WIDTH
    return memory[start : start + size].reshape(shape)


def lower_products(tables: Sequence[Array], shifts: Sequence[Array], team: Team) -> tuple[Floats, list[slice]]:
    """The lower triangle of A'A, for the shifted tables side by side with zeros between them; and where each lies.

    Each shift is broadcast against its table.
    """
    height, widths = len(tables[0]), [table.shape[1] for table in tables]
    first_panels = np.cumsum([0, *(-(-width // PANEL_WIDTH) for width in widths)]).tolist()
    n_strips = -(-first_panels[-1] * PANEL_WIDTH // STRIP_WIDTH)
    # An odd number of rows puts the panels in different cache sets.
    panels = _aligned_zeros((n_strips * STRIP_WIDTH // PANEL_WIDTH, min(height, SLAB) | 1, PANEL_WIDTH))
    products = np.full((n_strips * STRIP_WIDTH,) * 2, 0.0)
    shifts = [np.broadcast_to(shift, table.shape) for shift, table in zip(shifts, tables, strict=True)]

    def pack_rows(slab: slice, rows: slice) -> None:
        for table, shift, first_panel in zip(tables, shifts, first_panels, strict=False):
            pack(table[slab], shift[slab], panels[first_panel:], rows.start, rows.stop)

    for slab in blocks(height, SLAB):
        count = slab.stop - slab.start
        team.map(partial(pack_rows, slab), blocks(count, PACKED_AT_ONCE))
        team.map(partial(add_strip, panels, count, products=products), range(n_strips))
    for start in range(0, len(products), STRIP_WIDTH):
        products[start : start + STRIP_WIDTH, start : start + STRIP_WIDTH] *= np.tri(STRIP_WIDTH)
    starts = [panel * PANEL_WIDTH for panel in first_panels]
    return products, [slice(start, start + width) for start, width in zip(starts, widths, strict=False)]


def _near_means(values: Array, center: bool) -> Array:
    sample = values[:: 1 + len(values) // 256]
    return sample.mean(axis=0, dtype=np.float64).astype(np.float32) if center else np.zeros_like(values[0])


class _Symmetric:
    """A symmetric matrix M held as its lower triangle, seen as H M H if `center`, with H the centring matrix."""

    def __init__(self, lower: Floats, center: bool) -> None:
        self.lower, self.diagonal = lower, lower.diagonal()
        self.sums = lower.sum(axis=0) + lower.sum(axis=1) - self.diagonal if center else np.zeros(len(lower))
        self.trace = float(self.diagonal.sum() - self.sums.mean())

    def dot(self, other: _Symmetric) -> float:
        whole = 2 * np.einsum("ij,ij", self.lower, other.lower) - self.diagonal @ other.diagonal
        return float(whole - 2 * (self.sums @ other.sums) / len(self.sums) + self.sums.mean() * other.sums.mean())


def _single_by_rows(x: Array, y: Array, center: bool, team: Team) -> tuple[Sums, float, float]:
    """The sums, and each table's sum of squares before the last centring."""

    def row_products(table: Array) -> _Symmetric:
        products, (rows,) = lower_products([table.T], [_near_means(table, center)[:, None]], team)
        return _Symmetric(products[rows, rows], center)

    of_x, of_y = row_products(x), row_products(y)
    sums = Sums(of_x.dot(of_x), of_x.dot(of_y), of_y.dot(of_y), of_x.trace, of_y.trace)
    return sums, float(of_x.diagonal.sum()), float(of_y.diagonal.sum())


def _single_by_columns(x: Array, y: Array, center: bool, team: Team) -> tuple[Sums, float, float]:
    """The same for tall tables. A column of ones gives the means."""
    ones, shifts = np.ones((len(x), 1), np.float32), [_near_means(x, center), _near_means(y, center)]
    products, (of_x, of_y, of_ones) = lower_products([x, y, ones], [*shifts, np.zeros(1, np.float32)], team)
    x_squares, y_squares = float(products[of_x, of_x].trace()), float(products[of_y, of_y].trace())
    if center:
        totals = products[of_ones.start].copy()
        for rows in blocks(of_y.stop, 64):
            products[rows] -= np.tril(np.outer(totals[rows] / len(x), totals), rows.start)
    xx, xy, yy = _Symmetric(products[of_x, of_x], False), products[of_y, of_x], _Symmetric(products[of_y, of_y], False)
    return Sums(xx.dot(xx), float(np.einsum("ij,ij", xy, xy)), yy.dot(yy), xx.trace, yy.trace), x_squares, y_squares


def in_single(x: Array, y: Array, center: bool, team: Team) -> Sums | None:
    """For large float32 tables; None for others."""
    n, width = len(x), x.shape[1] + y.shape[1]
    large = min(n, width) >= FEWEST_SINGLE_COLUMNS and n * width * min(n, width) >= LEAST_SINGLE_WORK
    if not (large and x.dtype == y.dtype == np.float32) or SIMD == "baseline":  # BLAS then has wider vectors
        return None
    with np.errstate(over="ignore", invalid="ignore"):
        sums, x_squares, y_squares = (_single_by_rows if n < width else _single_by_columns)(x, y, center, team)
    # Nothing may have overflowed or vanished, and the last centring must have removed little.
    sound = 1e-15 < x_squares < 2 * sums.x < 1e37 and 1e-15 < y_squares < 2 * sums.y < 1e37
    return sums if sound else None
