"""A mixture of normal or Student distributions, with diagonal or full covariances.

With L L' a class's scale matrix, the normal log density is -log det L - s / 2, where s = |L^-1 (x - mean)|^2, less
p log(2 pi) / 2, which is left out. Student's, with v degrees of freedom, has (v + p) log(1 + s / v) for s, and its
moments weigh a point by 1 / (v + s) more (Kent, Tyler and Vardi). Moments are summed about the class's current mean.

Layout: points[axis, individual]. A class's matrices are p x width: lower triangles, or for diagonal covariances
(width 1) the diagonal alone.
"""

cimport cython
cimport numpy as cnp
from libc.math cimport lgamma, sqrt
from libc.stdint cimport int32_t
from libc.string cimport memcpy, memset

import numpy as np

from congruo._kernels.chunks cimport CHUNK, n_chunks, total_of
from congruo._kernels.common cimport const_doubles, doubles
from congruo._kernels.em cimport Mixture
from congruo._kernels.interruption cimport spend
from congruo._kernels.lanes cimport add_scaled, dot
from congruo._kernels.scratch cimport aligned
from congruo._kernels.series cimport logarithm

cnp.import_array()

cdef enum:
    TILE = 32
    ROW = CHUNK + 8  # rows a power of two apart would compete for the same cache sets


cdef inline void subtract(const_doubles values, double mean, doubles out) noexcept nogil:
    cdef Py_ssize_t i
    for i in range(CHUNK):
        out[i] = values[i] - mean


cdef inline void score_full(const_doubles gaps, const_doubles whitener, Py_ssize_t p, doubles out) noexcept nogil:
    """One class's s over a tile."""
    cdef double whitened[TILE]
    cdef double squares[TILE]
    cdef Py_ssize_t t, a, b
    for t in range(TILE):
        squares[t] = 0
    for a in range(p):
        for t in range(TILE):
            whitened[t] = whitener[a * p] * gaps[t]
        for b in range(1, a + 1):
            for t in range(TILE):
                whitened[t] += whitener[a * p + b] * gaps[b * ROW + t]
        for t in range(TILE):
            squares[t] += whitened[t] * whitened[t]
    memcpy(out, squares, sizeof(squares))


cdef inline void score_diagonal(const_doubles values, const_doubles mean, const_doubles whitener, Py_ssize_t p,
                                doubles out) noexcept nogil:
    cdef double squares[TILE]
    cdef double whitened
    cdef Py_ssize_t t, a
    for t in range(TILE):
        squares[t] = 0
    for a in range(p):
        for t in range(TILE):
            whitened = (values[a * ROW + t] - mean[a]) * whitener[a]
            squares[t] += whitened * whitened
    memcpy(out, squares, sizeof(squares))


cdef inline void log_densities(const_doubles squares, double offset, double degrees, double dimension,
                               doubles scores) noexcept nogil:
    cdef Py_ssize_t i
    for i in range(CHUNK):
        scores[i] = offset - 0.5 * ((degrees + dimension) * logarithm(1 + squares[i] / degrees) if degrees
                                    else squares[i])


cdef inline void add_moments(const_doubles weights, const_doubles values, double mean, Py_ssize_t size,
                             doubles weighted, double* first, double* second) noexcept nogil:
    """Add one axis's weighted sum and sum of squares, and keep its weighted gaps."""
    cdef double gap, total = 0, squares = 0
    cdef Py_ssize_t i
    for i in range(size):
        gap = values[i] - mean
        weighted[i] = weights[i] * gap
        total += weighted[i]
        squares += weighted[i] * gap
    first[0] += total
    second[0] += squares


@cython.final
cdef class EllipticalMixture(Mixture):
    """Normal classes, started from a partition. `ridge` is added to each axis's variances.

    If `tied`, the classes share one scale matrix.
    """

    cdef const double[:, ::1] points
    cdef const double[::1] ridge
    cdef double[::1] masses, offsets
    cdef double[:, ::1] _means, sums
    cdef double[:, :, ::1] _roots, whiteners, products
    cdef double* values  # the current chunk, p x ROW; stale but finite past its size
    cdef double* gaps  # the same, less one class's mean
    cdef double* squares  # s, k x CHUNK
    cdef double* weighted
    cdef Py_ssize_t p
    cdef bint full, tied
    cdef readonly double degrees  # 0 for normal classes
    cdef readonly object means, roots  # parts of `parameters`; a root is L

    def __init__(self, const double[:, ::1] points, const int32_t[::1] labels, Py_ssize_t k, bint full, bint tied,
                 const double[::1] ridge, const unsigned char[::1] stop):
        cdef Py_ssize_t p = points.shape[0], width = p if full else 1
        if p < 1 or ridge.shape[0] != p:
            raise ValueError("points need an axis, and ridge a value for each")
        Mixture.__init__(self, points.shape[1], k, k + k * p + k * p * width, stop)
        self.points, self.ridge, self.p, self.full, self.tied = points, ridge, p, full, tied
        self._means = self.means = self.parameters[k:k + k * p].reshape(k, p)
        self._roots = self.roots = self.parameters[k + k * p:].reshape(k, p, width)
        self.whiteners, self.products = np.zeros((2, k, p, width))
        self.offsets, self.masses, self.sums = np.zeros(k), np.zeros(k), np.zeros((k, p))
        self.values, self.gaps = aligned(self.memory, p * ROW), aligned(self.memory, p * ROW)
        self.squares, self.weighted = aligned(self.memory, k * CHUNK), aligned(self.memory, CHUNK)
        # Any member is an origin near enough for the first moments to lose no digits.
        members = np.zeros(k, np.intp)
        members[labels] = np.arange(self.n)
        self.means[:] = np.take(points, members, axis=1).T
        self.start_from(labels)

    cdef inline void centre(self, Py_ssize_t c) noexcept nogil:
        cdef Py_ssize_t axis
        for axis in range(self.p if self.full else 0):
            subtract(self.values + axis * ROW, self._means[c, axis], self.gaps + axis * ROW)

    cdef int score(self, Py_ssize_t start, Py_ssize_t size) except -1 nogil:
        cdef Py_ssize_t axis, c, tile
        cdef double* squares
        for axis in range(self.p):
            memcpy(self.values + axis * ROW, &self.points[axis, start], size * sizeof(double))
        for c in range(self.k):
            self.centre(c)
            for tile in range((size + TILE - 1) // TILE):
                squares = self.squares + c * CHUNK + tile * TILE
                if self.full:
                    score_full(self.gaps + tile * TILE, &self.whiteners[c, 0, 0], self.p, squares)
                else:
                    score_diagonal(self.values + tile * TILE, &self._means[c, 0], &self.whiteners[c, 0, 0], self.p,
                                   squares)
            log_densities(self.squares + c * CHUNK, self.offsets[c], self.degrees, self.p, self.weights + c * CHUNK)
            spend(&self.interruption, CHUNK * self.p * (self.products.shape[2] + 4))
        return 0

    cdef void clear(self) noexcept nogil:
        self.masses[:] = 1e-100
        self.sums[:, :] = 0
        self.products[:, :, :] = 0

    cdef int gather(self, Py_ssize_t start, Py_ssize_t size) except -1 nogil:
        cdef Py_ssize_t c, i, a, b
        cdef double* weights
        memset(self.weighted + size, 0, (CHUNK - size) * sizeof(double))
        for c in range(self.k):
            self.centre(c)
            weights = self.weights + c * CHUNK
            for i in range(size if self.degrees else 0):
                weights[i] /= self.degrees + self.squares[c * CHUNK + i]
            self.masses[c] += total_of(weights, size)
            for a in range(self.p):
                add_moments(weights, self.values + a * ROW, self._means[c, a], size, self.weighted, &self.sums[c, a],
                            &self.products[c, a, a if self.full else 0])
                for b in range(a if self.full else 0):
                    self.products[c, a, b] += dot(self.weighted, self.gaps + b * ROW, CHUNK)
            spend(&self.interruption, CHUNK * self.p * (self.products.shape[2] + 4))
        return 0

    cdef int update(self) except -1 nogil:
        cdef Py_ssize_t c
        for c in range(self.k):
            self.take_moments(c)
        if self.tied:
            self.pool()
        for c in range(self.k):
            self.factor(c)
            self.invert(c)
        return 0

    cdef void take_moments(self, Py_ssize_t c) noexcept nogil:
        """Move the class's mean, and turn its products into its scatter about the new mean."""
        cdef Py_ssize_t a, b
        cdef double* shift = &self.sums[c, 0]
        cdef double* row
        for a in range(self.p):
            shift[a] /= self.masses[c]
            self._means[c, a] += shift[a]
            row = &self.products[c, a, 0]
            for b in range(a + 1 if self.full else 1):
                row[b] = row[b] / self.masses[c] - shift[a] * shift[b if self.full else a]

    cdef void pool(self) noexcept nogil:
        cdef Py_ssize_t a, b, c
        cdef double entry, mass = total_of(&self.masses[0], self.k)
        for a in range(self.p):
            for b in range(a + 1 if self.full else 1):
                entry = 0
                for c in range(self.k):
                    entry += self.masses[c] * self.products[c, a, b]
                self.products[:, a, b] = entry / mass

    cdef int factor(self, Py_ssize_t c) except -1 nogil:
        """Cholesky's factor of the class's scatter, row by row."""
        cdef Py_ssize_t a, b, width = self.products.shape[2]
        cdef double* root
        for a in range(self.p):
            root = &self._roots[c, a, 0]
            for b in range(a if self.full else 0):
                root[b] = (self.products[c, a, b] - dot(root, &self._roots[c, b, 0], b)) / self._roots[c, b, b]
            b = a if self.full else 0
            root[b] = sqrt(max(self.products[c, a, b] - dot(root, root, b), 0.0) + self.ridge[a])
            spend(&self.interruption, width * width)
        return 0

    cdef int invert(self, Py_ssize_t c) except -1 nogil:
        """What the class's density needs: the inverse of its factor, and the constant."""
        cdef Py_ssize_t a, b, width = self.products.shape[2]
        cdef double* root
        cdef double* whitener
        cdef double half = self.degrees / 2
        self.offsets[c] = logarithm(self._sizes[c] / self.n)
        if self.degrees:
            self.offsets[c] += lgamma(half + self.p / 2.0) - lgamma(half) - self.p / 2.0 * logarithm(half)
        for a in range(self.p):
            root, whitener, b = &self._roots[c, a, 0], &self.whiteners[c, a, 0], a if self.full else 0
            memset(whitener, 0, b * sizeof(double))
            whitener[b] = 1 / root[b]
            self.offsets[c] -= logarithm(root[b])
            for b in range(a if self.full else 0):
                add_scaled(whitener, -root[b] * whitener[a], &self.whiteners[c, b, 0], b + 1)
            spend(&self.interruption, width * width)
        return 0

    def adopt(self, parameters):
        """Go on from these parameters. False, and the fit is unusable until others come, if a class is degenerate."""
        cdef Py_ssize_t c, a
        self.parameters[:] = parameters
        for c in range(self.k):
            for a in range(self.p):
                if not (self._sizes[c] > 1e-101 and self._roots[c, a, a if self.full else 0] > sqrt(self.ridge[a]) / 2):
                    return False
            with nogil:
                self.invert(c)
        return True

    def set_degrees(self, double degrees):
        """Make the classes Student's."""
        cdef Py_ssize_t c
        self.degrees = degrees
        with nogil:
            for c in range(self.k):
                self.invert(c)

    def squared_distances(self):
        """s, for each class and individual."""
        cdef Py_ssize_t chunk, start, size, c
        result = np.empty((self.k, self.n))
        cdef double[:, ::1] squares = result
        with nogil:
            for chunk in range(n_chunks(self.n)):
                start, size = chunk * CHUNK, min(self.n - chunk * CHUNK, <Py_ssize_t>CHUNK)
                self.score(start, size)
                for c in range(self.k):
                    memcpy(&squares[c, start], self.squares + c * CHUNK, size * sizeof(double))
        return result
