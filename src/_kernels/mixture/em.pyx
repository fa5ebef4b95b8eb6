"""EM for a mixture of k classes, alone or linked to a second mixture of the same individuals.

One pass does both steps: it weighs a chunk of individuals by each class's posterior probability, and adds them to that
class's sums. Subclasses give the densities and the sums.

Layout: weights[class, individual], over a chunk that stays in the cache.
"""

cimport numpy as cnp
from libc.math cimport INFINITY
from libc.stdint cimport int32_t
from libc.string cimport memcpy, memset

import numpy as np

from congruo._kernels.chunks cimport CHUNK, multiply, n_chunks, total_of
from congruo._kernels.common cimport doubles
from congruo._kernels.interruption cimport Interruption, spend
from congruo._kernels.lanes cimport add_scaled, dot
from congruo._kernels.scratch cimport aligned
from congruo._kernels.series cimport exponential, logarithm

cnp.import_array()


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
        # The floor keeps every class's weight positive, and products clear of the slow subnormal numbers. It has a loop
        # of its own: beside the series GCC makes a branch of it, and then vectorises neither.
        for i in range(size):
            scores[c * CHUNK + i] = max(scores[c * CHUNK + i] - highest[i], -200.0)
        for i in range(size):
            scores[c * CHUNK + i] = exponential(scores[c * CHUNK + i])
            totals[i] += scores[c * CHUNK + i]
    for i in range(size):
        likelihood += highest[i] + logarithm(totals[i])
        totals[i] = 1 / totals[i]
    for c in range(k):
        for i in range(size):
            scores[c * CHUNK + i] *= totals[i]
    return likelihood


cdef class Mixture:
    """A fit in progress.

    `parameters` starts with the classes' expected `sizes`. `likelihood` is the mean log density before the last step,
    up to a constant.
    """

    def __init__(self, Py_ssize_t n, Py_ssize_t k, Py_ssize_t n_parameters, const unsigned char[::1] stop):
        if n < 1 or k < 1 or n_parameters < k or stop.shape[0] < 1:
            raise ValueError("a mixture needs individuals, classes and a flag")
        self.n, self.k, self.likelihood = n, k, -INFINITY
        self.stop, self.interruption = stop, Interruption(&stop[0], 0)
        self.parameters = np.zeros(n_parameters)
        self._sizes = self.sizes = self.parameters[:k]
        self.memory = []
        self.weights = aligned(self.memory, k * CHUNK)

    cdef int score(self, Py_ssize_t start, Py_ssize_t size) except -1 nogil:
        """Set the weights to the chunk's log joint densities."""
        raise NotImplementedError

    cdef void clear(self) noexcept nogil:
        """Empty the sums."""

    cdef int gather(self, Py_ssize_t start, Py_ssize_t size) except -1 nogil:
        """Add the chunk that was last scored to the sums. The weights may be overwritten."""
        raise NotImplementedError

    cdef int update(self) except -1 nogil:
        """Set the parameters from the sums."""
        raise NotImplementedError

    cdef double weigh(self, Py_ssize_t start, Py_ssize_t size) except? -1 nogil:
        """Set the weights to the chunk's posterior probabilities, and return its log-likelihood."""
        self.score(start, size)
        spend(&self.interruption, 30 * CHUNK * self.k)
        return normalize(self.weights, self.k, size)

    cdef void begin_step(self) noexcept nogil:
        self._sizes[:] = 1e-100  # an empty class must not divide by 0
        self.clear()

    cdef int add_chunk(self, Py_ssize_t start, Py_ssize_t size) except -1 nogil:
        cdef Py_ssize_t c
        for c in range(self.k):
            self._sizes[c] += total_of(self.weights + c * CHUNK, size)
        return self.gather(start, size)

    cdef void copy_weights(self, Py_ssize_t start, Py_ssize_t size, double[:, ::1] out) noexcept nogil:
        cdef Py_ssize_t c
        for c in range(self.k):
            memcpy(&out[c, start], self.weights + c * CHUNK, size * sizeof(double))

    def start_from(self, const int32_t[::1] labels):
        """Fit each class to its members in a partition."""
        cdef Py_ssize_t chunk, start, size, i
        if labels.shape[0] != self.n or not 0 <= np.min(labels) <= np.max(labels) < self.k:
            raise ValueError("labels must give each individual one of the classes")
        with nogil:
            self.begin_step()
            for chunk in range(n_chunks(self.n)):
                start, size = chunk * CHUNK, min(self.n - chunk * CHUNK, <Py_ssize_t>CHUNK)
                self.score(start, size)
                memset(self.weights, 0, self.k * CHUNK * sizeof(double))
                for i in range(size):
                    self.weights[labels[start + i] * CHUNK + i] = 1
                self.add_chunk(start, size)
            self.update()
        self.likelihood = -INFINITY

    def improve(self, double tolerance, Py_ssize_t most_steps):
        """Step until the mean log-likelihood gains less than `tolerance`."""
        cdef Py_ssize_t _, chunk, start, size
        cdef double before, total
        with nogil:
            for _ in range(most_steps):
                total = 0
                self.begin_step()
                for chunk in range(n_chunks(self.n)):
                    start, size = chunk * CHUNK, min(self.n - chunk * CHUNK, <Py_ssize_t>CHUNK)
                    total += self.weigh(start, size)
                    self.add_chunk(start, size)
                self.update()
                before, self.likelihood = self.likelihood, total / self.n
                if self.likelihood - before < tolerance:
                    break

    def evaluate(self):
        """The mean log-likelihood of the present parameters, and the k x n posterior probabilities."""
        cdef Py_ssize_t chunk, start, size
        cdef double total = 0
        result = np.empty((self.k, self.n))
        cdef double[:, ::1] posteriors = result
        with nogil:
            for chunk in range(n_chunks(self.n)):
                start, size = chunk * CHUNK, min(self.n - chunk * CHUNK, <Py_ssize_t>CHUNK)
                total += self.weigh(start, size)
                self.copy_weights(start, size, posteriors)
        return total / self.n, result


cdef inline double couple(double* u, double* v, Py_ssize_t size, const double[:, ::1] lifts, double[:, ::1] counts,
                          double* scratch) noexcept nogil:
    """Let each block's posterior probabilities, u and v, learn from the other's. Returns the log-likelihood gained.

    Classes c and d have the joint probability u_c v_d lift_cd / total, which `counts` sums.
    """
    cdef Py_ssize_t c, d, i, k = lifts.shape[0]
    cdef double* for_u = scratch
    cdef double* for_v = scratch + k * CHUNK
    cdef double totals[CHUNK]
    cdef double gain = 0
    memset(scratch, 0, 2 * k * CHUNK * sizeof(double))
    memset(totals, 0, sizeof(totals))
    for c in range(k):
        for d in range(k):
            add_scaled(for_u + c * CHUNK, lifts[c, d], v + d * CHUNK, size)
        for i in range(size):
            totals[i] += u[c * CHUNK + i] * for_u[c * CHUNK + i]
    for i in range(size):
        gain += logarithm(totals[i])
        totals[i] = 1 / totals[i]
    for c in range(k):
        multiply(totals, CHUNK, u + c * CHUNK)  # which clears the places past `size`
        for d in range(k):
            counts[c, d] += lifts[c, d] * dot(u + c * CHUNK, v + d * CHUNK, size)
            add_scaled(for_v + d * CHUNK, lifts[c, d], u + c * CHUNK, size)
    multiply(for_u, k * CHUNK, u)
    multiply(for_v, k * CHUNK, v)
    return gain


def step_together(Mixture first not None, Mixture second not None, const double[:, ::1] prior,
                  double[:, :, ::1] posteriors=None):
    """One step on two blocks, each with its own classes, which are independent given the pair of classes.

    `prior` is the k x k weight of each pair, in individuals. Returns the mean log-likelihood before the step, and the
    expected counts of the pairs. `posteriors[block, class, individual]` is filled, if it is given.
    """
    cdef Py_ssize_t c, d, chunk, start, size, n = first.n, k = first.k
    cdef bint keep = posteriors is not None
    if first is second or (second.n, second.k, prior.shape[0], prior.shape[1]) != (n, k, k, k):
        raise ValueError("two mixtures and their prior must have the same individuals and as many classes")
    if keep and (posteriors.shape[0], posteriors.shape[1], posteriors.shape[2]) != (2, k, n):
        raise ValueError("posteriors must be 2 x classes x individuals")
    result = np.zeros((k, k))
    cdef double[:, ::1] counts = result, lifts = np.empty((k, k))
    cdef double total = 0
    cdef list memory = []
    cdef double* scratch = aligned(memory, 2 * k * CHUNK)
    with nogil:
        for c in range(k):
            for d in range(k):  # a lift is a pair's ratio to what independence would give
                lifts[c, d] = max(prior[c, d] / first._sizes[c] / second._sizes[d] * n, 1e-30)
        first.begin_step()
        second.begin_step()
        for chunk in range(n_chunks(n)):
            start, size = chunk * CHUNK, min(n - chunk * CHUNK, <Py_ssize_t>CHUNK)
            total += first.weigh(start, size) + second.weigh(start, size)
            total += couple(first.weights, second.weights, size, lifts, counts, scratch)
            spend(&first.interruption, 3 * CHUNK * k * k)
            if keep:
                first.copy_weights(start, size, posteriors[0])
                second.copy_weights(start, size, posteriors[1])
            first.add_chunk(start, size)
            second.add_chunk(start, size)
        first.update()
        second.update()
    return total / n, result
