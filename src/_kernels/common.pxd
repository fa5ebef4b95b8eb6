"""Types and scalar helpers shared by the kernels."""

from cpython.exc cimport PyErr_CheckSignals
from libc.stdint cimport uint32_t, uint64_t
from libc.string cimport memcpy

# Pointers that promise not to overlap, which lets loops vectorise. GCC honours this on parameters only.
cdef extern from *:
    ctypedef double* doubles "double* __restrict__"
    ctypedef float* floats "float* __restrict__"
    ctypedef int* ints "int* __restrict__"
    ctypedef const double* const_doubles "const double* __restrict__"
    ctypedef const float* const_floats "const float* __restrict__"
    void prefetch "__builtin_prefetch"(const void*) nogil

ctypedef fused real:
    float
    double


cdef inline int check_interrupt() except -1 nogil:
    with gil:
        return PyErr_CheckSignals()


cdef inline double inverse_root(double square) noexcept nogil:
    """1 / sqrt(square) to an ulp or two, and finite at 0.

    Newton's steps from a guess made on the bits run on the multipliers, at twice the pace of the divider.
    """
    cdef uint64_t bits
    cdef double root, half = 0.5 * square
    memcpy(&bits, &square, 8)
    bits = 0x5FE6EB50C7B537A9ULL - (bits >> 1)
    memcpy(&root, &bits, 8)
    root *= 1.5 - (half * root) * root
    root *= 1.5 - (half * root) * root
    root *= 1.5 - (half * root) * root
    return root * (1.5 - (half * root) * root)


cdef inline float rough_inverse_root(float square) noexcept nogil:
    """The same to five digits."""
    cdef uint32_t bits
    cdef float root, half = <float>0.5 * square
    memcpy(&bits, &square, 4)
    bits = 0x5F375A86U - (bits >> 1)
    memcpy(&root, &bits, 4)
    root *= <float>1.5 - (half * root) * root
    return root * (<float>1.5 - (half * root) * root)
