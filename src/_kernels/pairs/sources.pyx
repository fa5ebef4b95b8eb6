"""Where the kernels read dissimilarities from: a matrix as the user holds it, or features, on the fly.

A source gives a run of one row, or a list of pairs. `cost` is roughly its work per pair, a stored one being 1.
"""

cimport cython
cimport numpy as cnp
from libc.math cimport sqrt
from libc.stdint cimport int32_t
from libc.string cimport memcpy

from congruo._kernels.common cimport doubles, prefetch_far, real
from congruo._kernels.formulas cimport (EUCLIDEAN, GROUP, PANEL, PRODUCTS, SQEUCLIDEAN, Grouped, Single, from_products,
                                        height_t, measure, metric_names, read_formula)
from congruo._kernels.lanes cimport LANES, dot, vector
from congruo._kernels.scratch cimport aligned
from congruo._kernels.vectors cimport scalar

import numpy as np

cnp.import_array()

cdef enum:
    MOST_CACHED = 2048  # objects whose pairs stay in the last cache
    ROWS_WRITTEN = 32  # at a time, while the new pages under them are still in cache
    FEWEST_FOR_PRODUCTS = 32  # features
    TRIED = 64  # pairs
    MOST_NEAR = 3  # of those, since each is measured again on its own

cdef double NEAREST = 1.0 / 32  # so products lose five bits at most

METRICS = metric_names()

ctypedef fused position_t:
    int32_t
    Py_ssize_t


cdef int check_positions(const position_t[::1] positions, Py_ssize_t n) except -1:
    cdef position_t lowest = 0, highest = -1
    cdef Py_ssize_t k
    for k in range(positions.shape[0]):
        lowest, highest = min(lowest, positions[k]), max(highest, positions[k])
    if lowest < 0 or highest >= n:
        raise IndexError(f"a position lies outside the {n} objects")
    return 0


cdef class Source:
    cdef const double* row(self, Py_ssize_t i, Py_ssize_t start, Py_ssize_t size, double* buffer) noexcept nogil:
        """At most TILE values, in place or in the buffer, which holds BUFFER."""
        return NULL

    cdef const double* at(self, const Walk* walk, double* buffer) noexcept nogil:
        """`row`, for a caller that asks at every step of a walk, and keeps the buffer for that alone."""
        return self.row(walk.names[walk.i] if walk.names else walk.i, walk.start, walk.size, buffer)

    cdef void gather(self, const int32_t* rows, const int32_t* cols, Py_ssize_t size, double* out) noexcept nogil:
        pass

    def rows(self, const Py_ssize_t[::1] wanted):
        """Whole rows, as a new array."""
        check_positions(wanted, self.n_rows)
        result = np.empty((wanted.shape[0], self.n_cols))
        cdef double[:, ::1] out = result
        cdef double buffer[BUFFER]
        cdef Walk walk = walk_over(self, 0, wanted.shape[0], False)
        walk.names = &wanted[0] if wanted.shape[0] else NULL
        with nogil:
            while advance(&walk):
                memcpy(&out[walk.i, walk.start], self.at(&walk, buffer), 8 * walk.size)
        return result

    def condense(self, Py_ssize_t first, Py_ssize_t last, double[::1] out):
        """Write the pairs i < j of rows `first` to `last`, in the order of `pdist`."""
        cdef double buffer[BUFFER]
        cdef Py_ssize_t origin = condensed_index(self.n_cols, first, first + 1)
        if not 0 <= first <= last <= min(self.n_rows, self.n_cols):
            raise IndexError("the band lies outside the source")
        if out.shape[0] != condensed_index(self.n_cols, last, last + 1) - origin:
            raise ValueError("out does not fit the band")
        cdef Py_ssize_t top = first
        cdef Walk walk
        with nogil:
            while top < last:
                walk = walk_over(self, top, min(top + ROWS_WRITTEN, last))
                while advance(&walk):
                    memcpy(&out[condensed_index(self.n_cols, walk.i, walk.start) - origin],
                           self.at(&walk, buffer), 8 * walk.size)
                top += ROWS_WRITTEN

    def pairs(self, const int32_t[::1] rows, const int32_t[::1] cols):
        """The listed pairs, as a new array."""
        if rows.shape[0] != cols.shape[0]:
            raise ValueError("rows and cols differ in length")
        check_positions(rows, self.n_rows)
        check_positions(cols, self.n_cols)
        result = np.empty(rows.shape[0])
        cdef double[::1] out = result
        if rows.shape[0]:
            with nogil:
                self.gather(&rows[0], &cols[0], rows.shape[0], &out[0])
        return result


cdef inline void widen(const real* values, Py_ssize_t step, Py_ssize_t size, double factor, doubles out) noexcept nogil:
    cdef Py_ssize_t k
    if step == 1:
        for k in range(size):
            out[k] = values[k] * factor
    else:
        for k in range(size):
            out[k] = values[k * step] * factor


cdef inline Py_ssize_t stored_tile(Py_ssize_t n_cols) noexcept:
    return TILE // 2 if n_cols > MOST_CACHED else TILE


cdef int check_matrix(values) except -1:
    if values.dtype not in (np.float64, np.float32) or not values.flags.aligned:
        raise TypeError("a matrix holds aligned native float32 or float64")
    if values.ndim not in (1, 2):
        raise ValueError("a matrix is a table or condensed")
    return 0


@cython.final
cdef class Matrix(Source):
    """Aligned float32 or float64 of any stride, times `factor`: a table, or condensed from row `first` of `n` on."""

    cdef readonly cnp.ndarray values
    cdef const char* data
    cdef Py_ssize_t row_step, step, origin
    cdef bint single, condensed
    cdef readonly double factor

    def __cinit__(self, cnp.ndarray values not None, Py_ssize_t n=0, double factor=1, Py_ssize_t first=0):
        check_matrix(values)
        self.values, self.data, self.factor = values, <const char*>cnp.PyArray_DATA(values), factor
        self.single, self.condensed = values.itemsize == 4, values.ndim == 1
        self.n_rows, self.n_cols = n if self.condensed else values.shape[0], n if self.condensed else values.shape[1]
        self.row_step = values.strides[0] // (4 if self.single else 8)
        self.step = values.strides[values.ndim - 1] // (4 if self.single else 8)
        self.origin, self.cost = condensed_index(n, first, first + 1), 1
        self.tile = stored_tile(self.n_cols)

    cdef inline Py_ssize_t position(self, Py_ssize_t i, Py_ssize_t j) noexcept nogil:
        if self.condensed:
            return (condensed_index(self.n_cols, i, j) - self.origin) * self.step
        return i * self.row_step + j * self.step

    cdef inline double entry(self, Py_ssize_t i, Py_ssize_t j) noexcept nogil:
        if i == j:
            return 0
        cdef Py_ssize_t position = self.position(min(i, j), max(i, j))
        if self.single:
            return (<const float*>self.data)[position] * self.factor
        return (<const double*>self.data)[position] * self.factor

    cdef const double* row(self, Py_ssize_t i, Py_ssize_t start, Py_ssize_t size, double* buffer) noexcept nogil:
        cdef Py_ssize_t k
        if self.condensed and start <= i:
            for k in range(size):
                buffer[k] = self.entry(i, start + k)
        elif self.single:
            widen(<const float*>self.data + self.position(i, start), self.step, size, self.factor, buffer)
        elif self.step == 1 and self.factor == 1:
            return <const double*>self.data + self.position(i, start)
        else:
            widen(<const double*>self.data + self.position(i, start), self.step, size, self.factor, buffer)
        return buffer

    cdef const double* at(self, const Walk* walk, double* buffer) noexcept nogil:
        """The processor does not foresee the jump to the next row, and half a tile is what it can fetch meanwhile."""
        cdef Py_ssize_t line, width = 4 if self.single else 8
        cdef const char* ahead
        if self.n_cols > MOST_CACHED and walk.upper and self.step == 1 and walk.i + 1 < min(walk.last, walk.start):
            ahead = self.data + width * self.position(walk.i + 1, walk.start)
            for line in range(walk.size * width // 64):
                prefetch_far(ahead + 64 * line)
        return Source.at(self, walk, buffer)

    cdef void gather(self, const int32_t* rows, const int32_t* cols, Py_ssize_t size, double* out) noexcept nogil:
        cdef Py_ssize_t k, i, j, width = 4 if self.single else 8
        for k in range(size):
            i, j = rows[min(k + 32, size - 1)], cols[min(k + 32, size - 1)]
            prefetch_far(self.data + width * self.position(min(i, j), max(i, j)))
            out[k] = self.entry(rows[k], cols[k])


@cython.final
cdef class Recomputed(Source):
    """Stands in for a source's stored pairs where they do not fit: the same bits, in the same runs and bands."""

    cdef Source source

    def __cinit__(self, Source source not None):
        self.source, self.n_rows, self.n_cols = source, source.n_rows, source.n_cols
        self.tile, self.cost = stored_tile(self.n_cols), 1

    cdef const double* row(self, Py_ssize_t i, Py_ssize_t start, Py_ssize_t size, double* buffer) noexcept nogil:
        return self.source.row(i, start, size, buffer)

    cdef const double* at(self, const Walk* walk, double* buffer) noexcept nogil:
        return self.source.at(walk, buffer)

    cdef void gather(self, const int32_t* rows, const int32_t* cols, Py_ssize_t size, double* out) noexcept nogil:
        """As runs of one, since the source's own `gather` may add up in another order."""
        cdef double buffer[BUFFER]
        cdef Py_ssize_t k
        for k in range(size):
            out[k] = self.source.row(min(rows[k], cols[k]), max(rows[k], cols[k]), 1, buffer)[0]


cdef inline double measure_pair(const Formula* formula, const void* point, const double* other) noexcept nogil:
    cdef double result
    measure(<Single*>NULL, formula, &point, <scalar*>other, 1, <scalar*>&result, 0)
    return result


cdef void finish_products(Features source, Py_ssize_t i, Py_ssize_t first, Py_ssize_t size,
                          double* values) noexcept nogil:
    cdef Py_ssize_t k, n_near = 0
    from_products(&source.formula, source.norms[source.n_cols + i], <vector*>(source.norms + first), NEAREST,
                  (size + LANES - 1) // LANES, <vector*>values)
    for k in range(size):
        n_near += values[k] == 0
    for k in range(size if n_near else 0):
        if values[k] == 0:
            values[k] = measure_pair(&source.formula, &source.points[i, 0], &source.others[first + k, 0])


cdef inline void measure_run(Features source, height_t* height, const Py_ssize_t* rows, Py_ssize_t start,
                             Py_ssize_t stop, double* out) noexcept nogil:
    """A PADDED_TILE of distances for each row, from the beginning of the panel of column `start`."""
    cdef Py_ssize_t k, first = start - start % PANEL, n_rows = 1 if height_t is Single else GROUP
    cdef Formula formula = source.formula  # a copy, which no store can change
    cdef vector* panels = <vector*>(source.panels + first * formula.width)
    cdef const void* points[GROUP]
    for k in range(n_rows):
        points[k] = &source.points[rows[k], 0]
    if source.by_products:
        formula.metric = PRODUCTS
    measure(height, &formula, points, panels, stop - first, <vector*>out, PADDED_TILE)
    for k in range(n_rows if source.by_products else 0):
        finish_products(source, rows[k], first, stop - first, out + k * PADDED_TILE)


def suit_products(const double[:, ::1] rows not None, str metric):
    """Whether the metric can go by dot products, with few pairs too near each other for that."""
    cdef Py_ssize_t k, n = rows.shape[0], width = rows.shape[1], n_near = 0
    cdef const double* one
    cdef const double* other
    if METRICS.index(metric) not in (EUCLIDEAN, SQEUCLIDEAN) or width < FEWEST_FOR_PRODUCTS or n < 2:
        return False
    for k in range(TRIED):
        one, other = &rows[k * n // TRIED, 0], &rows[(k * n // TRIED + 1 + 37 * k % TRIED * (n - 1) // TRIED) % n, 0]
        n_near += 2 * dot(one, other, width) >= (1 - NEAREST) * (dot(one, one, width) + dot(other, other, width))
    return n_near <= MOST_NEAR


cdef inline void take_roots(doubles values, Py_ssize_t size) noexcept nogil:
    cdef Py_ssize_t k
    for k in range(size):
        values[k] = sqrt(values[k])


@cython.final
cdef class Features(Source):
    """Distances from each of `points` to each of `others`, by one of the formulas."""

    def __cinit__(self, const double[:, ::1] points not None, const double[:, ::1] others not None,
                  str metric="euclidean", const double[:, ::1] columns=None):
        if points.shape[1] != others.shape[1]:
            raise ValueError("points and others differ in their number of features")
        self.points, self.others, self.columns = points, others, columns
        self.formula = read_formula(metric, points.shape[1], columns)
        self.n_rows, self.n_cols, self.n_features = points.shape[0], others.shape[0], points.shape[1]
        # A tile stays in the first cache if that leaves runs of some length, and else in the second.
        self.tile = PANEL * min(max(128 // self.n_features, min(512 // self.n_features, 8), 1), TILE // PANEL)
        self.cost = 1 + self.n_features // 8
        self.memory = []
        self.panels = aligned(self.memory, (self.n_cols + PANEL - 1) // PANEL * PANEL * self.n_features)
        cdef Py_ssize_t j, feature, n_features = self.n_features
        cdef const double* row
        with nogil:
            for j in range(self.n_cols):
                for feature in range(n_features):
                    self.panels[(j // PANEL * n_features + feature) * PANEL + j % PANEL] = others[j, feature]
        self.by_products = suit_products(others, metric)
        if self.by_products:
            self.norms = aligned(self.memory, self.n_cols + self.n_rows + LANES)
            with nogil:
                for j in range(self.n_cols + self.n_rows):  # one loop, so that equal rows get equal bits
                    row = &others[j, 0] if j < self.n_cols else &points[j - self.n_cols, 0]
                    self.norms[j] = dot(row, row, n_features)

    cdef void load(self, const double* by_axis) noexcept nogil:
        """Move the points of a map, whose array this source was given to own."""
        cdef Py_ssize_t j, axis, n = self.n_cols, n_axes = self.n_features
        cdef double* points = <double*>&self.points[0, 0]
        self.by_products = False
        for axis in range(n_axes):
            for j in range(n):
                points[j * n_axes + axis] = by_axis[axis * n + j]
                self.panels[(j // PANEL * n_axes + axis) * PANEL + j % PANEL] = by_axis[axis * n + j]

    cdef const double* row(self, Py_ssize_t i, Py_ssize_t start, Py_ssize_t size, double* buffer) noexcept nogil:
        measure_run(self, <Single*>NULL, &i, start, start + size, buffer)
        return buffer + start % PANEL

    cdef const double* at(self, const Walk* walk, double* buffer) noexcept nogil:
        """GROUP rows share each reading of a panel."""
        cdef Py_ssize_t rows[GROUP]
        cdef Py_ssize_t k, place = (walk.i - walk.first) % GROUP
        cdef Py_ssize_t start = max(walk.edge - walk.tile, walk.i - place + 1 if walk.upper else 0)
        if walk.last - (walk.i - place) < GROUP:
            return Source.at(self, walk, buffer)
        if place == 0:
            for k in range(GROUP):
                rows[k] = walk.names[walk.i + k] if walk.names else walk.i + k
            measure_run(self, <Grouped*>NULL, rows, start, walk.start + walk.size, buffer)
        return buffer + place * PADDED_TILE + walk.start - (start - start % PANEL)

    cdef void gather(self, const int32_t* rows, const int32_t* cols, Py_ssize_t size, double* out) noexcept nogil:
        cdef const double* points = &self.points[0, 0]
        cdef const double* others = &self.others[0, 0]
        cdef Formula formula = self.formula
        cdef Py_ssize_t k, width = self.n_features
        cdef double across, up
        if width == 2 and formula.metric == EUCLIDEAN:  # a plane map, whose roots are worth taking as vectors
            for k in range(size):
                across = points[2 * <size_t>rows[k]] - others[2 * <size_t>cols[k]]
                up = points[2 * <size_t>rows[k] + 1] - others[2 * <size_t>cols[k] + 1]
                out[k] = across * across + up * up
            take_roots(out, size)
            return
        for k in range(size):
            out[k] = measure_pair(&formula, points + rows[k] * width, others + cols[k] * width)
