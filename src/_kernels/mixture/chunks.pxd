"""Arithmetic on the short rows that EM keeps in the cache."""

from congruo._kernels.common cimport const_doubles, doubles

cdef enum:
    CHUNK = 128
    TILE = 32


cdef inline void subtract(const_doubles values, double mean, doubles out) noexcept nogil:
    cdef Py_ssize_t i
    for i in range(CHUNK):
        out[i] = values[i] - mean


cdef inline void add_multiple(const_doubles values, double factor, doubles out) noexcept nogil:
    cdef Py_ssize_t i
    for i in range(CHUNK):
        out[i] += factor * values[i]


cdef inline void multiply(const_doubles factors, Py_ssize_t size, doubles out) noexcept nogil:
    cdef Py_ssize_t i
    for i in range(size):
        out[i] *= factors[i]


cdef inline double total_of(const_doubles values, Py_ssize_t size) noexcept nogil:
    cdef double total = 0
    cdef Py_ssize_t i
    for i in range(size):
        total += values[i]
    return total


cdef inline double dot(const_doubles a, const_doubles b, Py_ssize_t size) noexcept nogil:
    """Over whole tiles, in several running sums so that the additions overlap."""
    cdef double sums[TILE]
    cdef double total = 0
    cdef Py_ssize_t tile, t
    for t in range(TILE):
        sums[t] = a[t] * b[t]
    for tile in range(1, (size + TILE - 1) // TILE):
        for t in range(TILE):
            sums[t] += a[tile * TILE + t] * b[tile * TILE + t]
    for t in range(TILE):
        total += sums[t]
    return total
