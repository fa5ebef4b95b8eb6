"""Arithmetic on the short rows that EM keeps in the cache."""

from congruo._kernels.common cimport const_doubles, doubles

cdef enum:
    CHUNK = 128


cdef inline Py_ssize_t n_chunks(Py_ssize_t n) noexcept nogil:
    return (n + CHUNK - 1) // CHUNK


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
