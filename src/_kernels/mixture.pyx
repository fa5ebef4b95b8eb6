"""EM for a mixture of normal distributions, with diagonal or full covariances.

One pass does both steps: it weighs a chunk of points by each class's posterior probability, then adds their moments
about that class's current mean. With L L' the covariance, the log density is -log det L - |L^-1 (x - mean)|^2 / 2.

Layout: points[axis, individual]. A class's matrices are p x width: lower triangles, or for diagonal covariances
(width 1) the diagonal alone.
"""

cimport cython
from libc.math cimport INFINITY, sqrt
from libc.stdint cimport int32_t

import numpy as np

from congruo._kernels.common cimport const_doubles, doubles
from congruo._kernels.pace cimport Pace, spend
from congruo._kernels.series cimport exponential, logarithm

cdef enum:
    CHUNK = 256
    TILE = 32


cdef inline void subtract(const_doubles values, double mean, Py_ssize_t size, doubles out) noexcept nogil:
    cdef Py_ssize_t i
    for i in range(size):
        out[i] = values[i] - mean


cdef inline void penalize(const_doubles gaps, const_doubles row, Py_ssize_t length, Py_ssize_t size,
                          doubles scores) noexcept nogil:
    """Take half the square of one whitened coordinate off each score."""
    cdef double whitened[TILE]
    cdef Py_ssize_t start, t, j
    for start from 0 <= start < size by TILE:
        for t in range(TILE):
            whitened[t] = row[0] * gaps[start + t]
        for j in range(1, length):
            for t in range(TILE):
                whitened[t] += row[j] * gaps[j * CHUNK + start + t]
        for t in range(TILE):
            scores[start + t] -= 0.5 * whitened[t] * whitened[t]


cdef inline double normalize(doubles scores, Py_ssize_t k, Py_ssize_t size) noexcept nogil:
    """Turn log joint densities into posterior probabilities, and return the log-likelihood."""
    cdef double highest[CHUNK]
    cdef double totals[CHUNK]
    cdef double likelihood = 0
    cdef Py_ssize_t c, i
    for i in range(size):
        highest[i], totals[i] = scores[i], 0
    for c in range(1, k):
        for i in range(size):
            highest[i] = max(highest[i], scores[c * CHUNK + i])
    for c in range(k):
        for i in range(size):
            # The floor keeps every class's weight positive, and products clear of the slow subnormal numbers.
            scores[c * CHUNK + i] = exponential(max(scores[c * CHUNK + i] - highest[i], -200.0))
            totals[i] += scores[c * CHUNK + i]
    for i in range(size):
        likelihood += highest[i] + logarithm(totals[i])
        totals[i] = 1 / totals[i]
    for c in range(k):
        for i in range(size):
            scores[c * CHUNK + i] *= totals[i]
    return likelihood


cdef inline double add_moments(const_doubles weights, const_doubles gap, const_doubles others, Py_ssize_t length,
                               Py_ssize_t size, doubles products) noexcept nogil:
    """Add the weighted products of one axis with `length` axes, and return its weighted sum."""
    cdef double weighted[CHUNK]
    cdef double product, total = 0
    cdef Py_ssize_t i, j
    for i in range(size):
        weighted[i] = weights[i] * gap[i]
        total += weighted[i]
    for j in range(length):
        product = 0
        for i in range(size):
            product += weighted[i] * others[j * CHUNK + i]
        products[j] += product
    return total


@cython.final
cdef class Mixture:
    """A fit in progress, started from a partition. `ridge` is added to each axis's variances."""

    cdef const double[:, ::1] points
    cdef const double[::1] ridge
    cdef const unsigned char[::1] stop
    cdef double[::1] _sizes, offsets
    cdef double[:, ::1] _means, sums, gaps, weights
    cdef double[:, :, ::1] _roots, whiteners, products
    cdef int32_t[::1] _labels
    cdef Py_ssize_t n, p, k
    cdef bint full
    cdef Pace pace
    cdef readonly object sizes, means, roots, labels
    cdef readonly double likelihood  # the mean log density, less p log(2 pi) / 2

    def __init__(self, const double[:, ::1] points, labels, Py_ssize_t k, bint full, const double[::1] ridge,
                 const unsigned char[::1] stop):
        cdef Py_ssize_t p = points.shape[0]
        self.points, self.ridge, self.stop, self.pace = points, ridge, stop, Pace(&stop[0], 0)
        self.n, self.p, self.k, self.full, self.likelihood = points.shape[1], p, k, full, -INFINITY
        self.roots, self.whiteners, self.products = np.zeros((3, k, p, p if full else 1))
        self.sizes, self.means, self.labels = np.zeros(k), np.zeros((k, p)), np.array(labels, np.int32)
        self._sizes, self._means, self._roots, self._labels = self.sizes, self.means, self.roots, self.labels
        self.offsets, self.sums = np.zeros(k), np.zeros((k, p))
        self.gaps, self.weights = np.zeros((p, CHUNK)), np.zeros((k, CHUNK))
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

    cdef inline void centre(self, Py_ssize_t c, Py_ssize_t start, Py_ssize_t size) noexcept nogil:
        cdef Py_ssize_t axis
        for axis in range(self.p):
            subtract(&self.points[axis, start], self._means[c, axis], size, &self.gaps[axis, 0])

    cdef int score(self, Py_ssize_t start, Py_ssize_t size) except -1 nogil:
        """Set the weights to the chunk's log joint densities."""
        cdef Py_ssize_t c, i, axis
        cdef double* scores
        cdef double offset
        for c in range(self.k):
            self.centre(c, start, size)
            scores, offset = &self.weights[c, 0], self.offsets[c]
            for i in range(CHUNK):
                scores[i] = offset
            for axis in range(self.p):
                penalize(&self.gaps[0 if self.full else axis, 0], &self.whiteners[c, axis, 0],
                         axis + 1 if self.full else 1, size, scores)
            spend(&self.pace, CHUNK * (self.p * (self.products.shape[2] + 4) + 30))
        return 0

    cdef int gather(self, Py_ssize_t start, Py_ssize_t size) except -1 nogil:
        cdef Py_ssize_t c, i, axis
        cdef const double* weights
        cdef double total
        for c in range(self.k):
            self.centre(c, start, size)
            weights, total = &self.weights[c, 0], 0
            for i in range(size):
                total += weights[i]
            self._sizes[c] += total
            for axis in range(self.p):
                self.sums[c, axis] += add_moments(
                    weights, &self.gaps[axis, 0], &self.gaps[0 if self.full else axis, 0],
                    axis + 1 if self.full else 1, size, &self.products[c, axis, 0])
            spend(&self.pace, CHUNK * self.p * (self.products.shape[2] + 4))
        return 0

    cdef int update(self, Py_ssize_t c) except -1 nogil:
        """The class's parameters from its moments: Cholesky's factor row by row, and its inverse."""
        cdef Py_ssize_t a, b, j, width = self.products.shape[2]
        cdef double size = self._sizes[c], entry
        cdef double* shift = &self.sums[c, 0]
        cdef double* root
        cdef double* whitener
        self.offsets[c] = logarithm(size / self.n)
        for a in range(self.p):
            shift[a] /= size
            self._means[c, a] += shift[a]
            root, whitener = &self._roots[c, a, 0], &self.whiteners[c, a, 0]
            for b in range(a if self.full else 0):
                entry = self.products[c, a, b] / size - shift[a] * shift[b]
                for j in range(b):
                    entry -= root[j] * self._roots[c, b, j]
                root[b], whitener[b] = entry / self._roots[c, b, b], 0
            b = a if self.full else 0
            entry = self.products[c, a, b] / size - shift[a] * shift[a]
            for j in range(b):
                entry -= root[j] * root[j]
            root[b] = sqrt(max(entry, 0.0) + self.ridge[a])
            whitener[b] = 1 / root[b]
            self.offsets[c] -= logarithm(root[b])
            for b in range(a if self.full else 0):
                entry = root[b] * whitener[a]
                for j in range(b + 1):
                    whitener[j] -= entry * self.whiteners[c, b, j]
            spend(&self.pace, width * width)
        return 0

    cdef int step(self, bint from_labels) except -1 nogil:
        cdef Py_ssize_t c, i, size, start
        cdef double likelihood = 0
        self._sizes[:] = 1e-100  # a class that starts empty must not divide by 0
        self.sums[:, :] = 0
        self.products[:, :, :] = 0
        for start from 0 <= start < self.n by CHUNK:
            size = min(self.n - start, <Py_ssize_t>CHUNK)
            if from_labels:
                self.weights[:, :] = 0
                for i in range(size):
                    self.weights[self._labels[start + i], i] = 1
            else:
                self.score(start, size)
                likelihood += normalize(&self.weights[0, 0], self.k, size)
            self.gather(start, size)
        for c in range(self.k):
            self.update(c)
        self.likelihood = -INFINITY if from_labels else likelihood / self.n
        return 0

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

    def classify(self):
        """Set `labels` to each point's most probable class."""
        cdef Py_ssize_t c, i, size, start, best
        with nogil:
            for start from 0 <= start < self.n by CHUNK:
                size = min(self.n - start, <Py_ssize_t>CHUNK)
                self.score(start, size)
                for i in range(size):
                    best = 0
                    for c in range(1, self.k):
                        best = c if self.weights[c, i] > self.weights[best, i] else best
                    self._labels[start + i] = <int32_t>best
