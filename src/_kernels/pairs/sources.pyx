"""Where the kernels read dissimilarities from: a matrix as the user holds it, or features, on the fly.

A source gives a run of one row, or a list of pairs. `cost` is roughly its work per pair, a stored one being 1.
"""

cimport cython
cimport numpy as cnp
from libc.math cimport fabs, sqrt
from libc.stdint cimport int32_t
from libc.string cimport memcpy

from congruo._kernels.common cimport const_doubles, doubles, prefetch_far, real
from congruo._kernels.lanes cimport LANES, ZEROS, larger, magnitudes, roots, vector
from congruo._kernels.scratch cimport aligned

import numpy as np

cnp.import_array()

cdef enum:
    EUCLIDEAN, SQEUCLIDEAN, CITYBLOCK, CHEBYSHEV

cdef enum:
    MOST_CACHED = 2048  # objects whose pairs stay in the last cache

METRICS = ("euclidean", "sqeuclidean", "cityblock", "chebyshev")

# Empty types, which have the loop over features compiled once for each case.
ctypedef struct Squares:
    char unused
ctypedef struct Sizes:
    char unused
ctypedef struct Largest:
    char unused
ctypedef struct Single:
    char unused
ctypedef struct Grouped:
    char unused

ctypedef fused norm_t:
    Squares
    Sizes
    Largest

ctypedef fused height_t:
    Single
    Grouped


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
        cdef Walk walk = walk_over(self, first, last)
        with nogil:
            while advance(&walk):
                memcpy(&out[condensed_index(self.n_cols, walk.i, walk.start) - origin],
                       self.at(&walk, buffer), 8 * walk.size)

    def pairs(self, const int32_t[::1] rows, const int32_t[::1] cols):
        """The listed pairs, as a new array."""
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


@cython.final
cdef class Matrix(Source):
    """Aligned float32 or float64 of any stride, times `factor`: a table, or condensed from row `first` of `n` on."""

    cdef readonly cnp.ndarray values
    cdef const char* data
    cdef Py_ssize_t row_step, step, origin
    cdef bint single, condensed
    cdef readonly double factor

    def __cinit__(self, cnp.ndarray values not None, Py_ssize_t n=0, double factor=1, Py_ssize_t first=0):
        self.values, self.data, self.factor = values, <const char*>cnp.PyArray_DATA(values), factor
        self.single, self.condensed = values.itemsize == 4, values.ndim == 1
        self.n_rows, self.n_cols = n if self.condensed else values.shape[0], n if self.condensed else values.shape[1]
        self.row_step = values.strides[0] // (4 if self.single else 8)
        self.step = values.strides[values.ndim - 1] // (4 if self.single else 8)
        self.origin, self.cost = condensed_index(n, first, first + 1), 1
        self.tile = TILE // 2 if self.n_cols > MOST_CACHED else TILE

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


cdef inline double accumulate(int metric, double total, double gap) noexcept nogil:
    if metric == CHEBYSHEV:
        return max(total, fabs(gap))
    return total + (fabs(gap) if metric == CITYBLOCK else gap * gap)


cdef inline void measure_strips(norm_t* _norm, height_t* _height, const double** points, const double* panels,
                                size_t size, Py_ssize_t n_features, bint rooted, double* out) noexcept nogil:
    """One point, or GROUP, against as many columns at a time as keeps the sums in registers."""
    cdef int height = 1 if height_t is Single else GROUP
    cdef int row, k, width = 4 if LANES == 8 else 8 // height
    cdef vector totals[GROUP][8]
    cdef vector gaps
    cdef const double* strip
    cdef Py_ssize_t feature
    cdef size_t column = 0
    while column < size:
        strip = panels + (column - column % PANEL) * n_features + column % PANEL
        for row in range(height):
            for k in range(width):
                totals[row][k] = ZEROS
        for feature in range(n_features):
            for row in range(height):
                for k in range(width):
                    gaps = (<vector*>(strip + feature * PANEL))[k] - points[row][feature]
                    if norm_t is Largest:
                        totals[row][k] = larger(totals[row][k], magnitudes(gaps))
                    else:
                        totals[row][k] += gaps * gaps if norm_t is Squares else magnitudes(gaps)
        for row in range(height):
            for k in range(width):
                (<vector*>(out + row * PADDED_TILE + column))[k] = roots(totals[row][k]) if rooted else totals[row][k]
        column += width * LANES


cdef inline void measure(Features source, height_t* height, const double** points, Py_ssize_t start, Py_ssize_t stop,
                         double* out) noexcept nogil:
    """A PADDED_TILE of distances for each point, from the beginning of the panel of column `start`."""
    cdef Py_ssize_t first = start - start % PANEL, n_features = source.n_features
    cdef const double* panels = source.panels + first * n_features
    cdef bint rooted = source.metric == EUCLIDEAN
    if source.metric == CHEBYSHEV:
        measure_strips(<Largest*>NULL, height, points, panels, stop - first, n_features, False, out)
    elif source.metric == CITYBLOCK:
        measure_strips(<Sizes*>NULL, height, points, panels, stop - first, n_features, False, out)
    else:
        measure_strips(<Squares*>NULL, height, points, panels, stop - first, n_features, rooted, out)


cdef inline double measure_pair(int metric, const_doubles a, const_doubles b, Py_ssize_t n_features) noexcept nogil:
    cdef double total = 0
    cdef Py_ssize_t feature
    for feature in range(n_features):
        total = accumulate(metric, total, a[feature] - b[feature])
    return total


cdef inline void take_roots(doubles values, Py_ssize_t size) noexcept nogil:
    cdef Py_ssize_t k
    for k in range(size):
        values[k] = sqrt(values[k])


@cython.final
cdef class Features(Source):
    """Distances from each of `points` to each of `others`, which are kept in panels: [panel][feature][32 objects]."""

    def __cinit__(self, const double[:, ::1] points, const double[:, ::1] others, str metric="euclidean"):
        self.points, self.metric = points, METRICS.index(metric)
        self.n_rows, self.n_cols, self.n_features = points.shape[0], others.shape[0], points.shape[1]
        # A tile stays in the first cache if that leaves runs of some length, and else in the second.
        self.tile = PANEL * min(max(128 // self.n_features, min(512 // self.n_features, 8), 1), TILE // PANEL)
        self.cost = 1 + self.n_features // 8
        self.memory = []
        self.panels = aligned(self.memory, (self.n_cols + PANEL - 1) // PANEL * PANEL * self.n_features)
        cdef Py_ssize_t j, feature, n_features = self.n_features
        with nogil:
            for j in range(self.n_cols):
                for feature in range(n_features):
                    self.panels[(j // PANEL * n_features + feature) * PANEL + j % PANEL] = others[j, feature]

    cdef void load(self, const double* by_axis) noexcept nogil:
        """Move the points of a map, whose array this source was given to own."""
        cdef Py_ssize_t j, axis, n = self.n_cols, n_axes = self.n_features
        cdef double* points = <double*>&self.points[0, 0]
        for axis in range(n_axes):
            for j in range(n):
                points[j * n_axes + axis] = by_axis[axis * n + j]
                self.panels[(j // PANEL * n_axes + axis) * PANEL + j % PANEL] = by_axis[axis * n + j]

    cdef const double* row(self, Py_ssize_t i, Py_ssize_t start, Py_ssize_t size, double* buffer) noexcept nogil:
        cdef const double* point = &self.points[i, 0]
        measure(self, <Single*>NULL, &point, start, start + size, buffer)
        return buffer + start % PANEL

    cdef const double* at(self, const Walk* walk, double* buffer) noexcept nogil:
        """GROUP rows share each reading of a panel."""
        cdef const double* points[GROUP]
        cdef Py_ssize_t k, i, place = (walk.i - walk.first) % GROUP
        cdef Py_ssize_t start = max(walk.edge - walk.tile, walk.i - place + 1 if walk.upper else 0)
        if walk.last - (walk.i - place) < GROUP:
            return Source.at(self, walk, buffer)
        if place == 0:
            for k in range(GROUP):
                i = walk.i + k
                points[k] = &self.points[walk.names[i] if walk.names else i, 0]
            measure(self, <Grouped*>NULL, points, start, walk.start + walk.size, buffer)
        return buffer + place * PADDED_TILE + walk.start - (start - start % PANEL)

    cdef void gather(self, const int32_t* rows, const int32_t* cols, Py_ssize_t size, double* out) noexcept nogil:
        cdef const double* points = &self.points[0, 0]
        cdef Py_ssize_t k, width = self.n_features
        if width == 2 and self.metric == EUCLIDEAN:
            for k in range(size):
                out[k] = measure_pair(SQEUCLIDEAN, points + 2 * <size_t>rows[k], points + 2 * <size_t>cols[k], 2)
        else:
            for k in range(size):
                out[k] = measure_pair(self.metric, points + rows[k] * width, points + cols[k] * width, width)
        if self.metric == EUCLIDEAN:
            take_roots(out, size)
