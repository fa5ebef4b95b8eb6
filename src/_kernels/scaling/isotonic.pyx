"""Kruskal's non-metric stress, sum w (dhat - d)^2 / sum w d^2, with dhat the isotonic regression of d on the ranks.

The pairs, sorted by dissimilarity, are cut into levels, and dhat is d clipped to its level's bounds. A tight level has
one value. A loose one (tied pairs under the primary approach) has a range, so its pairs need no sorting: they fall
into three cells, below, within and above the old bounds, and pooling adjacent violators among the cells is a Newton
step for the new bounds. A level of a few pairs is simply sorted.
Cell c of level g is numbered 3 g + c.
"""

cimport cython
from libc.math cimport INFINITY
from libc.stdint cimport int32_t, uint8_t

from congruo._kernels.common cimport const_doubles
from congruo._kernels.stress cimport Terms, PairStress
from congruo._kernels.sources cimport TILE, Features, Source, condensed_index

import numpy as np

cdef enum:
    POOLING = 1
    FEW = 8
    MOST_SORTED = 64
    MOST_ROUNDS = 500
    UNDAMPED_ROUNDS = 30

cdef struct Block:
    double total, weight
    Py_ssize_t first, last  # cells


@cython.final
cdef class Disparities(Source):
    """dhat for the map last fitted. Pairs that take no part have a level past the last, whose bounds are NaN."""

    cdef const int32_t[::1] levels
    cdef const double[:, ::1] bounds
    cdef Features distances
    cdef double factor

    def __cinit__(self, Py_ssize_t n, const int32_t[::1] levels, const double[:, ::1] bounds, Features distances):
        """`distances` is None if no level is loose."""
        self.n_rows, self.n_cols, self.tile, self.cost, self.factor = n, n, TILE, 3, 1
        self.levels, self.bounds, self.distances = levels, bounds, distances

    cdef const double* row(self, Py_ssize_t i, Py_ssize_t start, Py_ssize_t size, double* buffer) noexcept nogil:
        cdef const int32_t* levels = &self.levels[condensed_index(self.n_cols, i, start)]
        cdef const double* bounds = &self.bounds[0, 0]
        cdef double lows[TILE]
        cdef double highs[TILE]
        cdef double factor = self.factor
        cdef Py_ssize_t k
        if self.distances is None:
            for k in range(size):
                buffer[k] = factor * bounds[2 * <size_t>levels[k]]
            return buffer
        buffer = <double*>self.distances.row(i, start, size, buffer)
        for k in range(size):
            lows[k], highs[k] = bounds[2 * <size_t>levels[k]], bounds[2 * <size_t>levels[k] + 1]
        for k in range(size):
            buffer[k] = factor * (min(buffer[k], highs[k]) if buffer[k] >= lows[k] else lows[k])
        return buffer


cdef inline Py_ssize_t pool(Block* stack, Py_ssize_t height, Block block) noexcept nogil:
    while height and stack[height - 1].total * block.weight >= block.total * stack[height - 1].weight:
        height -= 1
        block = Block(block.total + stack[height].total, block.weight + stack[height].weight, stack[height].first,
                      block.last)
    stack[height] = block
    return height + 1


cdef inline Py_ssize_t pool_sorted(Block* stack, Py_ssize_t height, const double* distances, const double* weights,
                                   Py_ssize_t size, Py_ssize_t level) noexcept nogil:
    cdef Py_ssize_t order[MOST_SORTED]
    cdef Py_ssize_t k, place, cell
    cdef double weight
    for k in range(size):
        place = k
        while place and distances[order[place - 1]] > distances[k]:
            order[place] = order[place - 1]
            place -= 1
        order[place] = k
    for k in range(size):
        weight, cell = weights[order[k]] if weights else 1, 3 * level + (k > 0) + (k == size - 1)
        height = pool(stack, height, Block(distances[order[k]] * weight, weight, cell, cell))
    return height


cdef inline void add_cells(const_doubles distances, const_doubles weights, Py_ssize_t size, double low, double high,
                           double* sums) noexcept nogil:
    """Add to the total and the weight of the three cells."""
    cdef double weight, under, over, inside
    cdef double below = 0, within = 0, above = 0, n_below = 0, n_within = 0, n_above = 0
    cdef Py_ssize_t k
    for k in range(size):
        weight = 1 if weights == NULL else weights[k]
        under, over = weight if distances[k] < low else 0, weight if distances[k] > high else 0
        inside = weight if (distances[k] >= low) & (distances[k] <= high) else 0
        below, within, above = below + under * distances[k], within + inside * distances[k], above + over * distances[k]
        n_below, n_within, n_above = n_below + under, n_within + inside, n_above + over
    sums[0], sums[2], sums[4] = sums[0] + below, sums[2] + within, sums[4] + above
    sums[1], sums[3], sums[5] = sums[1] + n_below, sums[3] + n_within, sums[5] + n_above


@cython.final
cdef class RankStress(PairStress):
    cdef readonly Disparities disparities
    cdef readonly Features distances
    cdef readonly double[:, ::1] bounds
    cdef const int32_t[::1] rows, cols
    cdef const double[::1] weights
    cdef const Py_ssize_t[::1] starts, cuts
    cdef const uint8_t[::1] loose
    cdef Py_ssize_t[::1] bases, heights
    cdef double[::1] stacks, stretch
    cdef Py_ssize_t few
    cdef double accuracy, last_raw
    cdef bint complete

    def __init__(self, levels, Source pair_weights, Py_ssize_t n_axes, edges, representatives, stop, on_pass):
        """`levels` is a `congruo.scaling.criteria.ranking.Levels`."""
        self.rows, self.cols, self.weights = levels.rows, levels.cols, levels.weights
        self.starts, self.loose, self.cuts = levels.starts, levels.loose, levels.cuts
        self.bounds = np.zeros((len(levels.loose) + 1, 2))
        self.bounds[len(levels.loose), :] = np.nan
        points = np.zeros((levels.n, n_axes))
        self.distances, self.stretch = Features(points, points), np.empty(points.size)
        self.disparities = Disparities(levels.n, levels.of_pair, self.bounds,
                                       self.distances if levels.loose.any() else None)
        gaps = len(levels.rows) < len(levels.of_pair)
        self.complete, self.accuracy, self.last_raw = pair_weights is None and not gaps, 3e-2, 0
        # If every loose level can be sorted, one round is exact.
        self.few = np.diff(levels.starts).max(initial=FEW, where=levels.loose.view(bool))
        self.few = self.few if self.few <= MOST_SORTED else FEW
        most_blocks = np.minimum(np.diff(levels.starts[levels.cuts]), self.few * np.diff(levels.cuts))
        self.bases = np.cumsum(np.r_[0, most_blocks])
        self.heights = np.zeros(len(levels.cuts), np.intp)
        self.stacks = np.empty(4 * self.bases[len(levels.cuts) - 1])
        PairStress.__init__(self, Terms(self.disparities, pair_weights, 0, gaps), n_axes, 1, edges, representatives,
                            stop, on_pass)

    cdef void work(self, int job, Py_ssize_t part) noexcept nogil:
        if job == POOLING:
            self.pool_part(part)
        else:
            PairStress.work(self, job, part)

    cdef void pool_part(self, Py_ssize_t part) noexcept nogil:
        cdef Block* stack = <Block*>&self.stacks[0] + self.bases[part]
        cdef double distances[TILE]
        cdef double sums[6]
        cdef const double* weights = NULL
        cdef Py_ssize_t cell, k, stop, size, members, height = 0, level = self.cuts[part]
        cdef Py_ssize_t pair = self.starts[level], end = self.starts[self.cuts[part + 1]]
        sums[:] = [0, 0, 0, 0, 0, 0]
        while pair < end:
            size, k = min(end - pair, <Py_ssize_t>TILE), 0
            self.distances.gather(&self.rows[pair], &self.cols[pair], size, distances)
            while k < size:
                stop = min(self.starts[level + 1] - pair, size)
                if self.weights is not None:
                    weights = &self.weights[pair + k]
                members = self.starts[level + 1] - self.starts[level]
                if members == 1 or (members <= self.few and self.loose[level]):
                    if stop - k < members:
                        break  # read it whole with the next tile
                    height = pool_sorted(stack, height, distances + k, weights, members, level)
                    k, level = stop, level + 1
                    continue
                add_cells(distances + k, weights, stop - k, self.bounds[level, 0] if self.loose[level] else 0,
                          self.bounds[level, 1] if self.loose[level] else INFINITY, sums)
                k = stop
                if pair + k == self.starts[level + 1]:
                    for cell in range(3):
                        if sums[2 * cell + 1] > 0:
                            height = pool(stack, height, Block(sums[2 * cell], sums[2 * cell + 1], 3 * level + cell,
                                                               3 * level + cell))
                    sums[:] = [0, 0, 0, 0, 0, 0]
                    level += 1
            pair += k
        self.heights[part] = height

    cdef double set_bounds(self, double damping) noexcept nogil:
        """Pool the parts together and read off the bounds. Returns how far the loose ones moved, in stress."""
        cdef Block* stack = <Block*>&self.stacks[0]
        cdef Py_ssize_t part, k, level, height = self.heights[0], n_levels = self.loose.shape[0]
        cdef double value, old, moved = 0
        for part in range(1, self.cuts.shape[0] - 1):
            for k in range(self.heights[part]):
                height = pool(stack, height, stack[self.bases[part] + k])
        for k in range(height):
            stack[k].total /= stack[k].weight
        k = 0
        for level in range(n_levels):
            while k < height - 1 and stack[k].last < 3 * level + 1:
                k += 1
            if not self.loose[level]:
                self.bounds[level, 0] = self.bounds[level, 1] = stack[k].total
        k = 0
        for level in range(n_levels + 1 if self.disparities.distances is not None else 0):
            # The border between this level and the one before. Between two blocks it may lie anywhere.
            if level == 0 or not self.loose[level - 1]:
                if level < n_levels and self.loose[level]:
                    moved += self.move(level, 0, self.bounds[level - 1, 1] if level else 0)
            elif level == n_levels or not self.loose[level]:
                moved += self.move(level - 1, 1, self.bounds[level, 0] if level < n_levels else 1e300)
            else:
                while stack[k].last < 3 * level:
                    k += 1
                value, old = stack[k].total, self.bounds[level, 0]
                if stack[k].first >= 3 * level:
                    value = min(max(old, stack[k - 1].total), value)
                value += damping * (old - value)
                moved += self.move(level - 1, 1, value) + self.move(level, 0, value)
        return moved

    cdef inline double move(self, Py_ssize_t level, int side, double bound) noexcept nogil:
        cdef double change = min(max(bound - self.bounds[level, side], -1e100), 1e100)
        self.bounds[level, side] = bound
        cdef Py_ssize_t members = self.starts[level + 1] - self.starts[level]
        return change * change * members if members > self.few else 0

    cdef int regress(self, const double* x, double tolerance, Py_ssize_t most_rounds) except -1 nogil:
        """Whether the bounds settled."""
        cdef Py_ssize_t attempt
        self.distances.load(x)
        for attempt in range(most_rounds):
            self.run(POOLING, self.cuts.shape[0] - 1)
            if self.set_bounds(0.5 if attempt >= UNDAMPED_ROUNDS and attempt % 2 else 0) <= tolerance:
                return True
        return False

    def fit(self, const double[:, ::1] x, double expected, Py_ssize_t most_rounds):
        """Make the disparities the exact regression for this map, whose distances are near 1.

        `expected` is roughly the raw stress, or 0 if unknown; it spares a last round that could change nothing.
        Returns False if the bounds of the loose levels did not settle.
        """
        cdef bint settled
        if x.shape[0] * x.shape[1] != self.size:
            raise ValueError("the map does not fit the objects")
        with nogil:
            settled = self.regress(&x[0, 0], 1e-10 * expected + 1e-26 * self.rows.shape[0], most_rounds)
        return settled

    cdef double sum_squares(self, const double* x, double* gradient) except? -1 nogil:
        """sum w d^2, and half its gradient."""
        cdef double mean, total = 0
        cdef Py_ssize_t axis, k, n = self.n
        if not self.complete:
            self.disparities.factor = 0
            total = self.raw(x, gradient)
            self.disparities.factor = 1
            return total
        for axis in range(self.n_axes):
            mean = 0
            for k in range(axis * n, axis * n + n):
                mean += x[k] / n
            for k in range(axis * n, axis * n + n):
                gradient[k] = n * (x[k] - mean)
                total += gradient[k] * (x[k] - mean)
        return total

    cdef double evaluate(self, const double* x, double* gradient) except? -1 nogil:
        cdef double squares = max(self.sum_squares(x, &self.stretch[0]), 1e-200)
        cdef Py_ssize_t k
        self.regress(x, self.accuracy * (self.last_raw or 1e-2 * squares) + 1e-26 * squares, MOST_ROUNDS)
        self.last_raw = self.raw(x, gradient)
        for k in range(self.size):
            gradient[k] -= self.last_raw / squares * self.stretch[k]
        self.finish(gradient, 2 / squares)
        return self.last_raw / squares
