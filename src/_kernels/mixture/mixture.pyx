"""EM for a mixture of normal or Student distributions, with diagonal or full covariances.

One pass does both steps: it weighs a chunk of points by each class's posterior probability, then adds their moments
about that class's current mean. With L L' the covariance, the log density is -log det L - s / 2, where
s = |L^-1 (x - mean)|^2. Student's, with v degrees of freedom, has (v + p) log(1 + s / v) for s, and its moments weigh
a point by 1 / (v + s) more (Kent, Tyler and Vardi); L L' is then (v - 2) / v of the covariance.

Layout: points[axis, individual]. A class's matrices are p x width: lower triangles, or for diagonal covariances
(width 1) the diagonal alone.
"""

cimport cython
cimport numpy as cnp
from libc.math cimport INFINITY, sqrt
from libc.stdint cimport int32_t, int64_t
from libc.string cimport memcpy, memset

import numpy as np

from congruo._kernels.chunks cimport CHUNK, TILE, dot, subtract, total_of
from congruo._kernels.common cimport const_doubles, doubles
from congruo._kernels.interruption cimport Pace, spend
from congruo._kernels.posteriors cimport couple, normalize
from congruo._kernels.scratch cimport aligned
from congruo._kernels.series cimport logarithm

cnp.import_array()

cdef enum:
    ROW = CHUNK + 8  # rows a power of two apart would compete for the same cache sets
    # The tally has 16 bins to an octave of s, from 2^-16 to 2^48: a bin is the top 16 bits of a double.
    BINS = 1024
    FIRST_BIN = (1023 - 16) * 16


def bin_centres():
    return (np.arange(FIRST_BIN, FIRST_BIN + BINS, dtype=np.int64) << 48 | 1 << 47).view(np.float64)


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
cdef class Mixture:
    """A fit in progress, started from a partition. `ridge` is added to each axis's variances.

    A class's covariance is `trust` times its members' scatter, plus its `prior`.
    """

    cdef const double[:, ::1] points
    cdef const double[::1] ridge
    cdef const unsigned char[::1] stop
    cdef double[::1] _sizes, _tally, masses, offsets
    cdef double[:, ::1] _means, sums
    cdef double* values  # the current chunk, p x ROW
    cdef double* gaps  # the same, less one class's mean
    cdef double* weights  # k x CHUNK
    cdef double* squares  # the same
    cdef double* weighted
    cdef list memory
    cdef double[:, :, ::1] _roots, _prior, whiteners, products
    cdef const int32_t[::1] _labels
    cdef Py_ssize_t n, p, k
    cdef bint full
    cdef Pace pace
    cdef readonly object parameters, sizes, means, roots  # the last three are parts of the first
    cdef readonly object tally, scatters, prior
    cdef public double trust
    cdef public double degrees, dimension  # Student's v, or 0 for normal classes; and the p that goes with it
    cdef readonly double likelihood  # the mean log density, less p log(2 pi) / 2

    def __init__(self, const double[:, ::1] points, labels, Py_ssize_t k, bint full, const double[::1] ridge,
                 const unsigned char[::1] stop):
        cdef Py_ssize_t p = points.shape[0]
        self.points, self.ridge, self.stop, self.pace = points, ridge, stop, Pace(&stop[0], 0)
        self.n, self.p, self.k, self.full, self.likelihood = points.shape[1], p, k, full, -INFINITY
        self.whiteners, self.scatters, self.prior = np.zeros((3, k, p, p if full else 1))
        self.products, self._prior, self.trust = self.scatters, self.prior, 1
        self.parameters = np.zeros(k + k * p + k * p * (p if full else 1))
        self.sizes, self.means = self.parameters[:k], self.parameters[k:k + k * p].reshape(k, p)
        self.roots = self.parameters[k + k * p:].reshape(k, p, -1)
        self._sizes, self._means, self._roots, self._labels = self.sizes, self.means, self.roots, labels
        self.offsets, self.masses, self.sums = np.zeros(k), np.zeros(k), np.zeros((k, p))
        self._tally = self.tally = np.zeros(BINS)
        self.memory = []
        self.values, self.gaps = aligned(self.memory, p * ROW), aligned(self.memory, p * ROW)
        self.weights, self.weighted = aligned(self.memory, k * CHUNK), aligned(self.memory, CHUNK)
        self.squares = aligned(self.memory, k * CHUNK)
        with nogil:
            self.centre_on_labels()
            self.step(True)

    cdef void centre_on_labels(self) noexcept nogil:
        cdef Py_ssize_t i, axis
        for i in range(self.n):
            self._sizes[self._labels[i]] += 1
            for axis in range(self.p):
                self._means[self._labels[i], axis] += self.points[axis, i]
        for i in range(self.k):
            for axis in range(self.p):
                self._means[i, axis] /= max(self._sizes[i], 1.0)

    cdef Py_ssize_t load(self, Py_ssize_t start) noexcept nogil:
        """Copy a chunk, and return its size. The rows keep stale but finite values past it."""
        cdef Py_ssize_t axis, size = min(self.n - start, <Py_ssize_t>CHUNK)
        for axis in range(self.p):
            memcpy(self.values + axis * ROW, &self.points[axis, start], size * sizeof(double))
        return size

    cdef inline void centre(self, Py_ssize_t c) noexcept nogil:
        cdef Py_ssize_t axis
        for axis in range(self.p if self.full else 0):
            subtract(self.values + axis * ROW, self._means[c, axis], self.gaps + axis * ROW)

    cdef double weigh(self, Py_ssize_t size) except? -1 nogil:
        """Set the weights to the chunk's posterior probabilities, and return its log-likelihood."""
        cdef Py_ssize_t c, tile
        cdef double* squares
        for c in range(self.k):
            self.centre(c)
            for tile in range((size + TILE - 1) // TILE):
                squares = self.squares + c * CHUNK + tile * TILE
                if self.full:
                    score_full(self.gaps + tile * TILE, &self.whiteners[c, 0, 0], self.p, squares)
                else:
                    score_diagonal(self.values + tile * TILE, &self._means[c, 0], &self.whiteners[c, 0, 0], self.p,
                                   squares)
            log_densities(self.squares + c * CHUNK, self.offsets[c], self.degrees, self.dimension,
                          self.weights + c * CHUNK)
            spend(&self.pace, CHUNK * (self.p * (self.products.shape[2] + 4) + 30))
        return normalize(self.weights, self.k, size)

    cdef void clear(self) noexcept nogil:
        self._sizes[:] = 1e-100  # a class that starts empty must not divide by 0
        self.masses[:] = 1e-100
        self.sums[:, :] = 0
        self.products[:, :, :] = 0

    cdef void add_to_tally(self, Py_ssize_t size) noexcept nogil:
        cdef Py_ssize_t c, i
        cdef int64_t bits
        for c in range(self.k):
            for i in range(c * CHUNK, c * CHUNK + size):
                memcpy(&bits, self.squares + i, 8)
                self._tally[min(max((bits >> 48) - FIRST_BIN, 0), BINS - 1)] += self.weights[i]

    cdef int gather(self, Py_ssize_t size) except -1 nogil:
        """Add the chunk's weighted moments."""
        cdef Py_ssize_t c, i, a, b
        cdef double* weights
        memset(self.weighted + size, 0, (CHUNK - size) * sizeof(double))
        for c in range(self.k):
            self.centre(c)
            weights = self.weights + c * CHUNK
            self._sizes[c] += total_of(weights, size)
            for i in range(size if self.degrees else 0):
                weights[i] /= self.degrees + self.squares[c * CHUNK + i]
            self.masses[c] += total_of(weights, size)
            for a in range(self.p):
                add_moments(weights, self.values + a * ROW, self._means[c, a], size, self.weighted, &self.sums[c, a],
                            &self.products[c, a, a if self.full else 0])
                for b in range(a if self.full else 0):
                    self.products[c, a, b] += dot(self.weighted, self.gaps + b * ROW, size)
            spend(&self.pace, CHUNK * self.p * (self.products.shape[2] + 4))
        return 0

    cdef int update(self, Py_ssize_t c) except -1 nogil:
        """The class's parameters from its moments: Cholesky's factor row by row."""
        cdef Py_ssize_t a, b, j, width = self.products.shape[2]
        cdef double size = self.masses[c], entry
        cdef double* shift = &self.sums[c, 0]
        cdef double* root
        for a in range(self.p):
            shift[a] /= size
            self._means[c, a] += shift[a]
            root = &self._roots[c, a, 0]
            for b in range(a if self.full else 0):
                self.products[c, a, b] = self.products[c, a, b] / size - shift[a] * shift[b]
                entry = self.trust * self.products[c, a, b] + self._prior[c, a, b]
                for j in range(b):
                    entry -= root[j] * self._roots[c, b, j]
                root[b] = entry / self._roots[c, b, b]
            b = a if self.full else 0
            self.products[c, a, b] = max(self.products[c, a, b] / size - shift[a] * shift[a], 0.0)
            entry = self.trust * self.products[c, a, b] + self._prior[c, a, b]
            for j in range(b):
                entry -= root[j] * root[j]
            root[b] = sqrt(max(entry, 0.0) + self.ridge[a])
            spend(&self.pace, width * width)
        return self.invert(c)

    cdef int invert(self, Py_ssize_t c) except -1 nogil:
        """What the class's density needs: the inverse of its factor, and the constant."""
        cdef Py_ssize_t a, b, j, width = self.products.shape[2]
        cdef double entry
        cdef double* root
        cdef double* whitener
        self.offsets[c] = logarithm(self._sizes[c] / self.n)
        for a in range(self.p):
            root, whitener, b = &self._roots[c, a, 0], &self.whiteners[c, a, 0], a if self.full else 0
            memset(whitener, 0, b * sizeof(double))
            whitener[b] = 1 / root[b]
            self.offsets[c] -= logarithm(root[b])
            for b in range(a if self.full else 0):
                entry = root[b] * whitener[a]
                for j in range(b + 1):
                    whitener[j] -= entry * self.whiteners[c, b, j]
            spend(&self.pace, width * width)
        return 0

    cdef int step(self, bint from_labels) except -1 nogil:
        cdef Py_ssize_t c, i, chunk, size, start
        cdef double likelihood = 0
        self.clear()
        for chunk in range((self.n + CHUNK - 1) // CHUNK):
            start, size = chunk * CHUNK, self.load(chunk * CHUNK)
            if from_labels:
                memset(self.weights, 0, self.k * CHUNK * sizeof(double))
                for i in range(size):
                    self.weights[self._labels[start + i] * CHUNK + i] = 1
            else:
                likelihood += self.weigh(size)
            self.gather(size)
        for c in range(self.k):
            self.update(c)
        self.likelihood = -INFINITY if from_labels else likelihood / self.n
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

    def improve(self, double tolerance, Py_ssize_t most_steps):
        """Step until the mean log-likelihood gains less than `tolerance`."""
        cdef double before
        cdef Py_ssize_t _
        with nogil:
            for _ in range(most_steps):
                before = self.likelihood
                self.step(False)
                if self.likelihood - before < tolerance:
                    break


def improve_together(Mixture first not None, Mixture second not None, double[:, ::1] table, Py_ssize_t n_steps):
    """EM on two blocks of the same individuals, each with its own k classes. Returns the mean log-likelihood.

    `table` holds the expected k x k counts. A cell that is 0 stays 0, and the others are free. A cell's lift is its
    ratio to what independence would give. Each block's `tally` is left holding the last step's posterior
    probabilities, summed by bin of s.
    """
    cdef Py_ssize_t step, c, d, chunk, size, n = first.n, k = first.k
    cdef double likelihood = 0
    cdef double[:, ::1] lifts = np.empty((k, k))
    cdef list memory = []
    cdef double* scratch = aligned(memory, 2 * k * CHUNK)
    with nogil:
        first._tally[:] = 0
        second._tally[:] = 0
        for step in range(n_steps):
            for c in range(k):
                for d in range(k):
                    lifts[c, d] = table[c, d] and max(table[c, d] / first._sizes[c] / second._sizes[d] * n, 1e-30)
            likelihood = 0
            table[:, :] = 0
            first.clear()
            second.clear()
            for chunk in range((n + CHUNK - 1) // CHUNK):
                size = first.load(chunk * CHUNK)
                second.load(chunk * CHUNK)
                likelihood += first.weigh(size) + second.weigh(size)
                likelihood += couple(first.weights, second.weights, size, lifts, table, scratch, &first.pace)
                if step == n_steps - 1:
                    first.add_to_tally(size)
                    second.add_to_tally(size)
                first.gather(size)
                second.gather(size)
            for c in range(k):
                first.update(c)
                second.update(c)
                for d in range(k):
                    table[c, d] *= lifts[c, d]
    return likelihood / n
