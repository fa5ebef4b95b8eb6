"""The stress sum (delta - d)^2 / delta^power in float32, a tile of 32 x 32 pairs at a time.

The objects come in blocks of 32, and the map and its sums are held as [block][axis][32]. The same tiles serve a pass
over all the pairs and, if the objects are shuffled, majorisation on random tiles, which takes linear time.
"""

cimport cython
cimport numpy as cnp
from libc.stdint cimport uint64_t
from libc.string cimport memset

from congruo._kernels.common cimport prefetch
from congruo._kernels.scratch cimport aligned
from congruo._kernels.streams cimport Stream, shuffle
from congruo._kernels.tile_sums cimport SPARE, Tile, multiply_tile, pull_tile, take_row_sums
from congruo._kernels.tiles cimport AREA, BLOCK, Tiles
from congruo._kernels.vectors cimport WIDTH, singles
from congruo._kernels.work_queue cimport MOST_LANES, SharedPasses

import numpy as np

cnp.import_array()

cdef enum:
    GROUP = 8  # blocks that meet as many others while all are in cache

cdef enum:
    TABULATING, SKEWING, PASSING, MULTIPLYING, MAJORISING

cdef float TINY = 1e-30  # added to a weight before it divides
cdef float FORGETTING = 0.03  # the share of the last tile in an object's usual weight

BLOCK_SIZE, PARTNERS_PER_ROUND = BLOCK, GROUP * BLOCK


cdef inline float* aligned_floats(list keep, Py_ssize_t size) except NULL:
    return <float*>aligned(keep, (size + 1) // 2)


@cython.final
cdef class TileStress(SharedPasses):
    """The raw stress, of a map [axis][object] in the order and the unit of the tiles.

    A pass is cut into bands of blocks at `edges`. Each has its own sums, which are added in order.
    """

    cdef Tiles tiles
    cdef list memory
    cdef const Py_ssize_t[::1] edges
    cdef Py_ssize_t n, n_axes, n_blocks, n_sums, n_lanes, n_groups, n_tasks
    cdef int power
    cdef float* points
    cdef float* shares  # of the columns of a tile: a whole block, the last block, and each on the diagonal
    cdef float* scratch  # for each lane: a tile, the sums of its rows as vectors, and two blocks of sums
    cdef float* lanes
    cdef double stresses[MOST_LANES]
    cdef Py_ssize_t[::1] order
    cdef const double[::1] steps
    cdef const float[:, ::1] mobilities
    cdef float[:, ::1] usual_weights, by_shift
    cdef const Py_ssize_t[::1] row_of_shift

    def __init__(self, Tiles tiles not None, Py_ssize_t n_axes, int power, const Py_ssize_t[::1] edges not None, stop,
                 on_pass):
        if n_axes < 1 or edges[0] != 0 or edges[edges.shape[0] - 1] != tiles.n_blocks:
            raise ValueError("the axes or the bands do not fit the tiles")
        self.tiles, self.n_axes, self.power, self.edges, self.memory = tiles, n_axes, power, edges, []
        self.n, self.n_blocks, self.size = tiles.n, tiles.n_blocks, tiles.n * n_axes
        self.n_sums, self.n_lanes = (n_axes + SPARE) * BLOCK, min(edges.shape[0] - 1, <Py_ssize_t>MOST_LANES)
        self.points = aligned_floats(self.memory, self.n_blocks * self.n_sums)
        self.scratch = aligned_floats(self.memory, MOST_LANES * (AREA + (WIDTH + 2) * self.n_sums))
        self.shares = aligned_floats(self.memory, 4 * BLOCK)
        cdef Py_ssize_t j, kind
        for kind in range(4):
            for j in range(self.count_in(self.n_blocks - 1) if kind % 2 else BLOCK):
                self.shares[kind * BLOCK + j] = 0.5 if kind >= 2 else 1  # a tile on the diagonal has each pair twice
        SharedPasses.__init__(self, edges.shape[0] - 1, self.n * self.n * (n_axes + tiles.cost) // 2, stop, on_pass)

    cdef inline Py_ssize_t count_in(self, Py_ssize_t block) noexcept nogil:
        return min(self.n - block * BLOCK, <Py_ssize_t>BLOCK)

    cdef Tile tile_of(self, Py_ssize_t a, Py_ssize_t b, float* buffer) noexcept nogil:
        """For a <= b."""
        cdef const float* shares = self.shares + BLOCK * ((b == self.n_blocks - 1) + 2 * (a == b))
        return Tile(self.tiles.read(a, b, buffer), self.points + a * self.n_sums, self.points + b * self.n_sums, shares,
                    self.count_in(a), self.n_axes, self.power)

    cdef void load(self, const double* x, Py_ssize_t n_axes) noexcept nogil:
        cdef Py_ssize_t block, axis, j
        for block in range(self.n_blocks):
            for axis in range(n_axes):
                for j in range(self.count_in(block)):
                    self.points[block * self.n_sums + axis * BLOCK + j] = <float>x[axis * self.n + block * BLOCK + j]

    cdef void unload(self, const float* blocks, Py_ssize_t n_axes, double factor, double* x) noexcept nogil:
        cdef Py_ssize_t block, axis, j
        for block in range(self.n_blocks):
            for axis in range(n_axes):
                for j in range(self.count_in(block)):
                    x[axis * self.n + block * BLOCK + j] = factor * blocks[block * self.n_sums + axis * BLOCK + j]

    cdef void work(self, int job, Py_ssize_t part) noexcept nogil:
        cdef float* scratch = self.scratch + part % MOST_LANES * (AREA + (WIDTH + 2) * self.n_sums)
        cdef Py_ssize_t a, b, group
        if job == PASSING or job == MULTIPLYING:
            self.pass_over_band(job, part, scratch)
        elif job == MAJORISING:
            for group in range(self.n_groups * part // self.n_tasks, self.n_groups * (part + 1) // self.n_tasks):
                self.majorise_group(group, scratch)
        else:
            for a in range(self.edges[part], self.edges[part + 1]):
                for b in range(a, self.n_blocks):
                    if job == TABULATING:
                        self.tiles.fill(a, b, self.tiles.stored(a, b))
                    else:
                        self.skew(a, b, scratch)

    def tabulate(self):
        """Keep every tile. No result changes."""
        self.tiles.table = aligned_floats(self.tiles.memory, self.n_blocks * (self.n_blocks + 1) // 2 * AREA)
        with nogil:
            self.run(TABULATING, self.n_parts)
        self.pass_work = self.n * self.size // 2

    cdef void skew(self, Py_ssize_t a, Py_ssize_t b, float* buffer) noexcept nogil:
        """Copy the diagonals of a tile to the rows of their shifts: j - i at i, and n - (j - i) at j."""
        cdef const float* targets
        cdef float* outs[4 * BLOCK]
        cdef Py_ssize_t diagonals[4 * BLOCK]
        cdef Py_ssize_t diagonal, side, i, k, row, gap, count = 0
        for diagonal in range(1 - BLOCK if a < b else 1, BLOCK):
            gap = (b - a) * BLOCK + diagonal
            for side in range(2 if gap < self.n else 0):
                row = self.row_of_shift[self.n - gap if side else gap]
                if row >= 0:
                    outs[count], diagonals[count] = &self.by_shift[row, 0] + a * BLOCK + side * gap, diagonal
                    for k in range(3):  # the rows lie far apart, and a store would wait for each in turn
                        prefetch(outs[count] + k * BLOCK // 2)
                    count += 1
        if count:
            targets = self.tile_of(a, b, buffer).targets
            for k in range(AREA // 16):
                prefetch(targets + 16 * k)
        for k in range(count):
            for i in range(max(-diagonals[k], 0), min(self.count_in(b) - diagonals[k], <Py_ssize_t>BLOCK)):
                outs[k][i] = targets[i * (BLOCK + 1) + diagonals[k]]

    def fill_shifts(self, const Py_ssize_t[::1] shifts, float[:, ::1] table):
        """Write a row for each shift s, of the pairs (i, i + s) modulo n."""
        if table.shape[0] != shifts.shape[0] or table.shape[1] < self.n:
            raise ValueError("the table does not fit the shifts")
        rows = np.full(self.n, -1)
        rows[shifts] = np.arange(shifts.shape[0])
        self.row_of_shift, self.by_shift = rows, table
        with nogil:
            self.run(SKEWING, self.n_parts)
        self.by_shift = None

    cdef void pass_over_band(self, int job, Py_ssize_t part, float* scratch) noexcept nogil:
        cdef Py_ssize_t a, b, lane = part % self.n_lanes
        cdef float* sums = self.lanes + lane * self.n_blocks * self.n_sums
        cdef singles* row_sums = <singles*>(scratch + AREA)
        cdef double stress = 0
        if part < self.n_lanes:
            memset(sums, 0, 4 * self.n_blocks * self.n_sums)
        for a in range(self.edges[part], self.edges[part + 1]):
            for b in range(a, self.n_blocks):
                if job == PASSING:
                    stress += pull_tile(self.tile_of(a, b, scratch), row_sums, sums + b * self.n_sums)
                else:
                    multiply_tile(self.tile_of(a, b, scratch), row_sums, <singles*>(sums + b * self.n_sums))
            take_row_sums(row_sums, self.n_sums, sums + a * self.n_sums)
        self.stresses[lane] = stress + (self.stresses[lane] if part >= self.n_lanes else 0)

    cdef int pass_over_all(self, int job) except -1 nogil:
        """The sums end in the first lane."""
        cdef Py_ssize_t lane, k, length = self.n_blocks * self.n_sums
        if self.lanes == NULL:
            with gil:
                self.lanes = aligned_floats(self.memory, self.n_lanes * length)
        self.run(job, self.n_parts)
        for lane in range(1, self.n_lanes):
            self.stresses[0] += self.stresses[lane]
            for k in range(length):
                self.lanes[k] += self.lanes[lane * length + k]
        return self.report_pass()

    cdef double evaluate(self, const double* x, double* gradient) except? -1 nogil:
        self.load(x, self.n_axes)
        self.pass_over_all(PASSING)
        self.unload(self.lanes, self.n_axes, 2, gradient)
        return self.stresses[0]

    def times_squares(self, const double[:, ::1] vectors):
        """vectors @ delta**2, for up to SPARE more rows than there are axes."""
        if vectors.shape[0] > self.n_axes + SPARE or vectors.shape[1] != self.n:
            raise ValueError("the vectors do not fit the tiles")
        result = np.empty_like(vectors)
        cdef double[:, ::1] out = result
        with nogil:
            self.load(&vectors[0, 0], vectors.shape[0])
            self.pass_over_all(MULTIPLYING)
            self.unload(self.lanes, vectors.shape[0], 1, &out[0, 0])
        return result

    def degrees(self, const double[:, ::1] x):
        """The weight of each object's pairs. `x` is any map."""
        result = np.full(self.n, self.n - 1.0)
        cdef double[::1] out = result
        if self.power:
            self(x)
            self.unload(self.lanes + self.n_axes * BLOCK, 1, 1, &out[0])
        return result

    cdef void move_block(self, Py_ssize_t block, const float* sums, float step) noexcept nogil:
        """By `step` times the mean Guttman step, but no further than majorisation of this tile alone would go."""
        cdef float lengths[BLOCK]
        cdef float* usual = &self.usual_weights[block, 0]
        cdef float* points = self.points + block * self.n_sums
        cdef float weight
        cdef Py_ssize_t axis, j
        for j in range(BLOCK):
            lengths[j] = step * self.mobilities[block, j] / BLOCK
        for j in range(BLOCK if self.power else 0):
            weight = sums[self.n_axes * BLOCK + j] + TINY
            usual[j] = usual[j] if usual[j] > TINY else weight
            lengths[j] = min(lengths[j] * BLOCK / usual[j], 1 / weight)
            usual[j] += FORGETTING * (weight - usual[j])
        for axis in range(self.n_axes):
            for j in range(BLOCK):
                points[axis * BLOCK + j] -= lengths[j] * sums[axis * BLOCK + j]

    cdef void majorise_group(self, Py_ssize_t group, float* scratch) noexcept nogil:
        """Each block of one half of the group meets the blocks of the other in turn."""
        cdef Py_ssize_t first = 2 * (self.n_blocks // 2 * group // self.n_groups)
        cdef Py_ssize_t half = self.n_blocks // 2 * (group + 1) // self.n_groups - first // 2
        cdef Py_ssize_t turn, k, a, b
        cdef singles* row_sums = <singles*>(scratch + AREA)
        cdef float* sums = scratch + AREA + WIDTH * self.n_sums
        for turn in range(GROUP):
            for k in range(half):
                a, b = self.order[first + k], self.order[first + half + (k + turn) % half]
                a, b = min(a, b), max(a, b)
                memset(sums, 0, 8 * self.n_sums)
                pull_tile(self.tile_of(a, b, scratch), row_sums, sums + self.n_sums)
                take_row_sums(row_sums, (self.n_axes + (self.power > 0)) * BLOCK, sums)
                self.move_block(a, sums, <float>self.steps[turn])
                self.move_block(b, sums + self.n_sums, <float>self.steps[turn])

    def majorise(self, double[:, ::1] x, const double[:, ::1] steps, const float[:, ::1] mobilities, uint64_t seed):
        """Improve x in place, by a round of random tiles for each row of `steps`, which has a step for each tile.

        `mobilities`, by block, scales each object's moves.
        """
        self.check_size(x.shape[0] * x.shape[1])
        if steps.shape[1] != GROUP or mobilities.shape[0] != self.n_blocks or mobilities.shape[1] != BLOCK:
            raise ValueError("the steps or the mobilities do not fit the tiles")
        cdef Stream stream = Stream(seed, 0)
        cdef Py_ssize_t round_number, whole_pass = self.pass_work
        self.order, self.mobilities = np.zeros(self.n_blocks, np.intp), mobilities
        self.usual_weights = np.zeros((self.n_blocks, BLOCK), np.float32)
        self.n_groups = (self.n_blocks // 2 + GROUP - 1) // GROUP
        self.n_tasks = max(min(self.n_groups, <Py_ssize_t>MOST_LANES), self.n_groups // 64)
        self.pass_work = whole_pass // self.n * PARTNERS_PER_ROUND
        self.load(&x[0, 0], self.n_axes)
        for round_number in range(steps.shape[0] if self.n_groups else 0):
            self.steps = steps[round_number]
            with nogil:
                shuffle(&stream, &self.order[0], self.n_blocks)
                self.run(MAJORISING, self.n_tasks)
                self.report_pass()
        self.pass_work = whole_pass
        self.unload(self.points, self.n_axes, 1, &x[0, 0])
