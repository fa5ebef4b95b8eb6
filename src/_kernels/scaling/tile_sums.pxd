"""The sums over one tile of 32 x 32 pairs, in float32. A block of points or of sums is held as [axis][32].

`pull_tile` adds half the gradient of the stress to sums for the tile's rows and its columns, and their weights as one
more axis. A row's sum is kept as a vector until `take_row_sums` needs it.
"""

from congruo._kernels.common cimport Equal, Plane, Space, Staged, Weighted, axes_t, prefetch_far, weighting_t
from congruo._kernels.stress cimport over_power
from congruo._kernels.tiles cimport BLOCK
from congruo._kernels.vectors cimport TINY_SQUARE, WIDTH, if_above, inverse_roots, singles, spread

cdef extern from * nogil:
    """
    #define EVERY_OTHER_2(k) k, k + 2, k + 4, k + 6
    #define EVERY_OTHER_4(k) EVERY_OTHER_2(k), EVERY_OTHER_2(k + 8)
    #define EVERY_OTHER_8(k) EVERY_OTHER_4(k), EVERY_OTHER_4(k + 16)
    #define CLOSE 1e-5f
    #define PASTE(a, b) a##b
    #define EVERY_OTHER(lanes, a, b, k) __builtin_shufflevector(a, b, PASTE(EVERY_OTHER_, lanes)(k))
    #define ADD_NEIGHBOURS(a, b) (EVERY_OTHER(LANES, a, b, 0) + EVERY_OTHER(LANES, a, b, 1))
    """
    singles add_neighbours "ADD_NEIGHBOURS"(singles a, singles b)  # the sums of adjacent lanes: a's, then b's
    const float CLOSE  # added to a dissimilarity under its weight; a closer pair is lost in float32's rounding

cdef enum:
    PER_BLOCK = BLOCK // WIDTH
    AHEAD = 2 * BLOCK * BLOCK  # stored tiles follow each other, but each is a page, where the processor stops fetching
    SPARE = 2  # rows of a block beyond its axes, for the weights or for the vectors that an eigensolver adds

cdef struct Tile:
    const float* targets
    const float* rows  # the points of the two blocks
    const float* cols
    const float* shares  # how much each column counts
    Py_ssize_t n_rows, n_axes
    int power


cdef inline float add_lanes(singles values) noexcept nogil:
    cdef float total = 0
    cdef int lane
    for lane in range(WIDTH):
        total += (<float*>&values)[lane]
    return total


cdef inline float pull_loop(axes_t* _axes, weighting_t* _weighting, Tile tile, singles* row_sums,
                            singles* col_sums) noexcept nogil:
    cdef Py_ssize_t i, axis, part, n_axes = 2 if axes_t is Plane else 3 if axes_t is Space else tile.n_axes
    cdef singles held[4]  # the columns' sums, in registers for a plane or a space
    cdef singles gaps[3]
    cdef singles zero = spread(row_sums[0], 0), tiny = spread(zero, TINY_SQUARE), close = spread(zero, CLOSE)
    cdef singles gap, square, inverse, target, share, weight, excess, force, stress = zero
    cdef const singles* cols
    for part in range(PER_BLOCK):
        cols, share = <const singles*>tile.cols + part, (<const singles*>tile.shares)[part]
        held[:] = [zero, zero, zero, zero]
        for i in range(tile.n_rows):
            prefetch_far(tile.targets + AHEAD + (part * BLOCK + i) * WIDTH)
            square = tiny
            for axis in range(n_axes):
                gap = tile.rows[axis * BLOCK + i] - cols[axis * PER_BLOCK]
                square += gap * gap
                if axes_t is not Staged:
                    gaps[axis] = gap
            target, inverse, weight = (<const singles*>tile.targets)[i * PER_BLOCK + part], inverse_roots(square), share
            if weighting_t is Weighted:
                weight = if_above(target, zero, over_power(share, target + close, tile.power))
                row_sums[n_axes * BLOCK + i] += weight
                held[3] += weight
            excess = square * inverse - target
            force = weight * excess
            stress += force * excess
            force *= inverse
            for axis in range(n_axes):
                if axes_t is Staged:
                    gap = tile.rows[axis * BLOCK + i] - cols[axis * PER_BLOCK]
                    col_sums[axis * PER_BLOCK + part] -= force * gap
                else:
                    gap = gaps[axis]
                    held[axis] -= force * gap
                row_sums[axis * BLOCK + i] += force * gap
        if axes_t is not Staged:
            for axis in range(n_axes):
                col_sums[axis * PER_BLOCK + part] += held[axis]
        col_sums[n_axes * PER_BLOCK + part] += held[3]
    return add_lanes(stress)


cdef inline float pull_axes(axes_t* axes, Tile tile, singles* row_sums, singles* col_sums) noexcept nogil:
    if tile.power:
        return pull_loop(axes, <Weighted*>NULL, tile, row_sums, col_sums)
    return pull_loop(axes, <Equal*>NULL, tile, row_sums, col_sums)


cdef inline float pull_tile(Tile tile, singles* row_sums, float* col_sums) noexcept nogil:
    """Returns the tile's stress."""
    if tile.n_axes == 2:
        return pull_axes(<Plane*>NULL, tile, row_sums, <singles*>col_sums)
    if tile.n_axes == 3:
        return pull_axes(<Space*>NULL, tile, row_sums, <singles*>col_sums)
    return pull_axes(<Staged*>NULL, tile, row_sums, <singles*>col_sums)


cdef inline void multiply_tile(Tile tile, singles* row_sums, singles* col_sums) noexcept nogil:
    """Add the products of the squared targets with the vectors that stand in for the points."""
    cdef Py_ssize_t i, axis, part
    cdef singles own, total, share, square
    for axis in range(tile.n_axes + SPARE):
        for part in range(PER_BLOCK):
            own, share = (<const singles*>tile.cols)[axis * PER_BLOCK + part], (<const singles*>tile.shares)[part]
            total = col_sums[axis * PER_BLOCK + part]
            for i in range(tile.n_rows):
                square = (<const singles*>tile.targets)[i * PER_BLOCK + part]
                square = square * square * share
                total += square * tile.rows[axis * BLOCK + i]
                row_sums[axis * BLOCK + i] += square * own
            col_sums[axis * PER_BLOCK + part] = total


cdef inline void take_row_sums(singles* row_sums, Py_ssize_t count, float* out) noexcept nogil:
    """Add each to its place in `out`, and clear it."""
    cdef singles folded[WIDTH - 1]
    cdef Py_ssize_t first, k
    for first in range(count // WIDTH):
        for k in range(WIDTH // 2):
            folded[k] = add_neighbours(row_sums[first * WIDTH + 2 * k], row_sums[first * WIDTH + 2 * k + 1])
        for k in range(WIDTH):
            row_sums[first * WIDTH + k] = spread(folded[0], 0)
        for k in range(WIDTH // 2 - 1):  # a tree, whose root is the last
            folded[WIDTH // 2 + k] = add_neighbours(folded[2 * k], folded[2 * k + 1])
        (<singles*>out)[first] += folded[WIDTH - 2]
