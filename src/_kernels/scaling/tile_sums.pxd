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
    """Two vectors of columns go abreast, so that neither waits for its root, and the tile is read in order."""
    cdef Py_ssize_t i, k, axis, first, n_axes = 2 if axes_t is Plane else 3 if axes_t is Space else tile.n_axes
    cdef singles held[4][2]  # the columns' sums, in registers for a plane or a space
    cdef singles gaps[3][2]
    cdef singles squares[2]
    cdef singles forces[2]
    cdef singles weights[2]
    cdef singles zero = spread(row_sums[0], 0), tiny = spread(zero, TINY_SQUARE), close = spread(zero, CLOSE)
    cdef singles gap, inverse, target, excess, total, stress = zero
    cdef const singles* cols
    cdef const singles* shares
    for first in range(0, PER_BLOCK, 2):
        cols, shares = <const singles*>tile.cols + first, <const singles*>tile.shares + first
        for axis in range(4):
            held[axis][0], held[axis][1] = zero, zero
        for i in range(tile.n_rows):
            for k in range(2):
                prefetch_far(tile.targets + AHEAD + (first * BLOCK + 2 * i + k) * WIDTH)
                squares[k] = tiny
            for axis in range(n_axes):
                for k in range(2):
                    gap = tile.rows[axis * BLOCK + i] - cols[axis * PER_BLOCK + k]
                    squares[k] += gap * gap
                    if axes_t is not Staged:
                        gaps[axis][k] = gap
            for k in range(2):
                target, weights[k] = (<const singles*>tile.targets)[i * PER_BLOCK + first + k], shares[k]
                inverse = inverse_roots(squares[k])
                if weighting_t is Weighted:
                    weights[k] = if_above(target, zero, over_power(shares[k], target + close, tile.power))
                    held[3][k] += weights[k]
                excess = squares[k] * inverse - target
                forces[k] = weights[k] * excess
                stress += forces[k] * excess
                forces[k] *= inverse
            if weighting_t is Weighted:
                row_sums[n_axes * BLOCK + i] += weights[0] + weights[1]
            for axis in range(n_axes):
                total = row_sums[axis * BLOCK + i]
                for k in range(2):
                    if axes_t is Staged:
                        gap = tile.rows[axis * BLOCK + i] - cols[axis * PER_BLOCK + k]
                        col_sums[axis * PER_BLOCK + first + k] -= forces[k] * gap
                    else:
                        gap = gaps[axis][k]
                        held[axis][k] -= forces[k] * gap
                    total += forces[k] * gap
                row_sums[axis * BLOCK + i] = total
        for k in range(2):
            if axes_t is not Staged:
                for axis in range(n_axes):
                    col_sums[axis * PER_BLOCK + first + k] += held[axis][k]
            col_sums[n_axes * PER_BLOCK + first + k] += held[3][k]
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
    cdef singles totals[PER_BLOCK]
    cdef singles own[PER_BLOCK]
    cdef singles square, row_total
    for axis in range(tile.n_axes + SPARE):
        for part in range(PER_BLOCK):
            own[part] = (<const singles*>tile.cols)[axis * PER_BLOCK + part] * (<const singles*>tile.shares)[part]
            totals[part] = spread(own[part], 0)
        for i in range(tile.n_rows):
            prefetch_far(tile.targets + AHEAD + (axis % 2 * BLOCK + i) * BLOCK // 2)
            row_total = row_sums[axis * BLOCK + i]
            for part in range(PER_BLOCK):
                square = (<const singles*>tile.targets)[i * PER_BLOCK + part]
                square *= square
                totals[part] += square * tile.rows[axis * BLOCK + i]
                row_total += square * own[part]
            row_sums[axis * BLOCK + i] = row_total
        for part in range(PER_BLOCK):
            col_sums[axis * PER_BLOCK + part] += totals[part] * (<const singles*>tile.shares)[part]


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
