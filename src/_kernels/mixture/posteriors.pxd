"""The posterior probabilities of the classes over a chunk of individuals, as k x CHUNK."""

from libc.string cimport memset

from congruo._kernels.chunks cimport CHUNK, add_multiple, dot, multiply
from congruo._kernels.common cimport doubles
from congruo._kernels.interruption cimport Pace, spend
from congruo._kernels.series cimport exponential, logarithm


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


cdef inline double couple(double* u, double* v, Py_ssize_t size, const double[:, ::1] lifts, double[:, ::1] table,
                          double* scratch, Pace* pace) except? -1 nogil:
    """Let each block's posterior probabilities, u and v, learn from the other's. Returns the log-likelihood gained.

    Classes c and d have the joint probability u_c v_d lift_cd / total, and `table` sums that without the lift.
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
            add_multiple(v + d * CHUNK, lifts[c, d], for_u + c * CHUNK)
        for i in range(size):
            totals[i] += u[c * CHUNK + i] * for_u[c * CHUNK + i]
    for i in range(size):
        gain += logarithm(totals[i])
        totals[i] = 1 / totals[i]
    for c in range(k):
        multiply(totals, CHUNK, u + c * CHUNK)  # which clears the places past `size`
        for d in range(k):
            table[c, d] += dot(u + c * CHUNK, v + d * CHUNK, size)
            add_multiple(u + c * CHUNK, lifts[c, d], for_v + d * CHUNK)
    multiply(for_u, k * CHUNK, u)
    multiply(for_v, k * CHUNK, v)
    spend(pace, 3 * CHUNK * k * k)
    return gain
