"""Dissimilarities in float32, between two blocks of 32 objects at a time, for steps that need only a few digits.

`cost` is on the scale of a source's: roughly the work per pair, a stored one read in order being 1.
"""

cimport cython
cimport numpy as cnp
from libc.stdint cimport int32_t, uint32_t, uint64_t
from libc.string cimport memcpy

from congruo._kernels.common cimport prefetch
from congruo._kernels.formulas cimport (DICE, FLOAT_GROUP, HAMMING, JACCARD, PRODUCTS, Formula, Grouped, from_products,
                                        measure, read_formula)
from congruo._kernels.scratch cimport aligned
from congruo._kernels.sources cimport BUFFER, Source
from congruo._kernels.vectors cimport WIDTH, singles

import numpy as np

cnp.import_array()

cdef enum:
    FETCHED_AHEAD = 32  # features; the processor sees the rest coming
    BIT_COUNT = 6  # the work of counting a word's bits, next to that of a squared gap

cdef double FARTHEST = 1e15  # in units; the squares of such gaps still add up in a float
cdef double NEAREST = 1e-3  # so products keep four digits


cdef class Tiles:
    def __cinit__(self, *_arguments, **_options):
        self.memory = []

    cdef void fill(self, Py_ssize_t a, Py_ssize_t b, float* out) noexcept nogil:
        pass

    cdef float* stored(self, Py_ssize_t a, Py_ssize_t b) noexcept nogil:
        return self.table + (a * (2 * self.n_blocks - a - 1) // 2 + b) * AREA

    cdef const float* read(self, Py_ssize_t a, Py_ssize_t b, float* buffer) noexcept nogil:
        """A tile a <= b, in the table or in the buffer."""
        if self.table != NULL:
            return self.stored(a, b)
        self.fill(a, b, buffer)
        return buffer

    def tile(self, Py_ssize_t a, Py_ssize_t b):
        """One tile, as a new array."""
        if not (0 <= a < self.n_blocks and 0 <= b < self.n_blocks):
            raise IndexError(f"there are {self.n_blocks} blocks")
        memory = []
        cdef float* out = <float*>aligned(memory, AREA // 2)
        self.fill(a, b, out)
        return np.array(<float[:BLOCK, :BLOCK]>out)


@cython.final
cdef class SourceTiles(Tiles):
    """The pairs of a square source, looked up one by one unless the objects keep their order."""

    cdef Source source
    cdef const int32_t[::1] order
    cdef double factor
    cdef bint in_order

    def __cinit__(self, Source source not None, const int32_t[::1] order not None, double unit):
        if order.shape[0] and not 0 <= np.min(order) <= np.max(order) < min(source.n_rows, source.n_cols):
            raise IndexError("order names an object that the source does not have")
        self.source, self.order, self.factor = source, order, 1 / unit
        self.n, self.n_blocks, self.cost = order.shape[0], (order.shape[0] + BLOCK - 1) // BLOCK, 8 * source.cost
        self.in_order = np.array_equal(order, np.arange(self.n))

    cdef void look_up(self, Py_ssize_t a, Py_ssize_t b, double* values) noexcept nogil:
        cdef int32_t rows[AREA]
        cdef int32_t cols[AREA]
        cdef double buffer[BUFFER]
        cdef Py_ssize_t i, j
        if self.in_order and a < b < self.n_blocks - 1:
            for i in range(BLOCK):
                memcpy(values + BLOCK * i, self.source.row(BLOCK * a + i, BLOCK * b, BLOCK, buffer), 8 * BLOCK)
            return
        for i in range(BLOCK):
            for j in range(BLOCK):
                rows[BLOCK * i + j] = self.order[min(BLOCK * a + i, self.n - 1)]
                cols[BLOCK * i + j] = self.order[min(BLOCK * b + j, self.n - 1)]
        self.source.gather(rows, cols, AREA, values)

    cdef void fill(self, Py_ssize_t a, Py_ssize_t b, float* out) noexcept nogil:
        cdef double values[AREA]
        cdef double value, factor = self.factor
        cdef Py_ssize_t k
        self.look_up(a, b, values)
        for k in range(AREA):
            value = values[k] * factor
            out[k] = <float>(FARTHEST if value > FARTHEST else 0 if value < 0 else value)
        if BLOCK * max(a, b) + BLOCK > self.n:
            for k in range(AREA):
                if max(BLOCK * a + k // BLOCK, BLOCK * b + k % BLOCK) >= self.n:
                    out[k] = 0


cdef inline float low_bits(double value) noexcept nogil:
    cdef uint64_t bits
    cdef float result
    memcpy(&bits, &value, 8)
    cdef uint32_t word = <uint32_t>bits
    memcpy(&result, &word, 4)
    return result


cdef inline float hashed(double value) noexcept nogil:
    """A normal float that stands for a label. Rounding would merge labels that differ past the seventh digit."""
    cdef uint64_t bits = 0
    cdef float result
    if value != 0:
        memcpy(&bits, &value, 8)
    cdef uint32_t word = <uint32_t>((bits ^ bits >> 32) * 0x9E3779B97F4A7C15ULL >> 34) + 0x20000000U
    memcpy(&result, &word, 4)
    return result


@cython.final
cdef class FeatureTiles(Tiles):
    """`factor` times the metric of the rows (row - origin) * scale, which `load` copies into panels of floats."""

    cdef Formula formula
    cdef const double[:, ::1] columns
    cdef const double[::1] origin
    cdef double scale
    cdef float factor
    cdef float* panels
    cdef float* norms  # squared, if the metric goes by products

    def __cinit__(self, Py_ssize_t n, str metric, const double[::1] origin not None, double scale, double factor,
                  const double[:, ::1] columns=None, bint by_products=False):
        if n < 0:
            raise ValueError("n is negative")
        self.formula, self.columns = read_formula(metric, origin.shape[0], columns), columns
        self.origin, self.scale, self.factor = origin, scale, factor
        self.n, self.n_blocks = n, (n + BLOCK - 1) // BLOCK
        self.cost = 1 + self.formula.width * (BIT_COUNT if self.formula.metric in (JACCARD, DICE) else 1) // 16
        self.panels = <float*>aligned(self.memory, self.n_blocks * self.formula.width * BLOCK // 2)
        if by_products:
            self.norms = <float*>aligned(self.memory, self.n_blocks * BLOCK // 2)

    def load(self, Py_ssize_t first, const double[:, ::1] rows not None):
        """Take the objects from place `first` on. Threads may load different places at once."""
        cdef Py_ssize_t j, feature, width = self.formula.width
        cdef Py_ssize_t n_words = self.formula.n_features if self.formula.metric in (JACCARD, DICE) else 0
        cdef float* point
        cdef double value, norm
        if rows.shape[1] != width or not 0 <= first <= self.n - rows.shape[0]:
            raise ValueError("the rows do not fit the tiles")
        with nogil:
            for j in range(rows.shape[0]):
                point = self.panels + (first + j) // BLOCK * BLOCK * width + (first + j) % BLOCK
                if self.formula.metric == HAMMING:
                    for feature in range(width):
                        point[feature * BLOCK] = hashed(rows[j, feature])
                    continue
                for feature in range(n_words):
                    point[feature * BLOCK] = low_bits(rows[j, feature])
                norm = 0
                for feature in range(n_words, width):
                    value = (rows[j, feature] - self.origin[feature]) * self.scale
                    value = FARTHEST if value > FARTHEST else value
                    value = -FARTHEST if value < -FARTHEST else value
                    point[feature * BLOCK] = <float>value
                    norm += value * value
                if self.norms != NULL:
                    self.norms[first + j] = <float>norm

    cdef bint by_products(self, const void** points, const float* own_norms, Py_ssize_t b, float* out) noexcept nogil:
        """Measure a group of points against a block. Returns whether no pair was too near for that."""
        cdef Formula formula = self.formula
        cdef singles* others = <singles*>(self.panels + b * BLOCK * formula.width)
        cdef int k, n_near = 0
        formula.metric = PRODUCTS
        measure(<Grouped*>NULL, &formula, points, others, BLOCK, <singles*>out, BLOCK)
        for k in range(FLOAT_GROUP):
            from_products(&self.formula, own_norms[k], <singles*>(self.norms + b * BLOCK), NEAREST,
                          BLOCK // WIDTH, <singles*>(out + k * BLOCK))
        for k in range(FLOAT_GROUP * BLOCK):
            n_near += out[k] == 0
        return n_near == 0

    cdef void fill(self, Py_ssize_t a, Py_ssize_t b, float* out) noexcept nogil:
        cdef const void* points[FLOAT_GROUP]
        cdef Formula formula = self.formula
        cdef float* own = self.panels + a * BLOCK * formula.width
        cdef singles* others = <singles*>(self.panels + b * BLOCK * formula.width)
        cdef float factor = self.factor
        cdef Py_ssize_t group, first, k
        for k in range(2 * min(formula.width, FETCHED_AHEAD)):  # the blocks are seldom in cache
            prefetch(own + 16 * k)
            prefetch(<float*>others + 16 * k)
        for group in range(BLOCK // FLOAT_GROUP):
            first = group * FLOAT_GROUP
            for k in range(FLOAT_GROUP):
                points[k] = own + first + k
            if self.norms == NULL or not self.by_products(points, self.norms + a * BLOCK + first, b,
                                                          out + first * BLOCK):
                measure(<Grouped*>NULL, &formula, points, others, BLOCK, <singles*>(out + first * BLOCK), BLOCK)
        if factor != 1:
            for k in range(AREA):
                out[k] *= factor
