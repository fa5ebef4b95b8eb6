"""Types and scalar helpers shared by the kernels."""

from libc.math cimport sqrt, sqrtf
from libc.stdint cimport int64_t, uint32_t, uint64_t
from libc.string cimport memcpy

# Pointers that promise not to overlap, which lets loops vectorise. GCC honours this on parameters only.
cdef extern from *:
    ctypedef double* doubles "double* __restrict__"
    ctypedef float* floats "float* __restrict__"
    ctypedef int* ints "int* __restrict__"
    ctypedef const double* const_doubles "const double* __restrict__"
    ctypedef const float* const_floats "const float* __restrict__"
    void prefetch "__builtin_prefetch"(const void*) nogil

cdef extern from *:
    """
    #ifdef __AVX2__
    #define WIDE_VECTORS 1
    #else
    #define WIDE_VECTORS 0
    #endif
    #define PREFETCH_FAR(address) __builtin_prefetch(address, 0, 2)
    """
    const bint WIDE_VECTORS
    void prefetch_far "PREFETCH_FAR"(const void*) nogil  # into the second cache

# Empty types, whose only use is to have a loop compiled once for each kind of map.
ctypedef struct Plane:
    char unused
ctypedef struct Space:
    char unused
ctypedef struct Staged:  # any other number of axes, taken one at a time through a buffer
    char unused

ctypedef fused axes_t:
    Plane
    Space
    Staged

# Likewise for whether the pairs have weights.
ctypedef struct Equal:
    char unused
ctypedef struct Weighted:
    char unused

ctypedef fused weighting_t:
    Equal
    Weighted

ctypedef fused real:
    float
    double


cdef enum:
    TAG = 0xFFFFF  # past the limit on objects


cdef inline int64_t tagged(double value, int64_t position) noexcept nogil:
    """A key that orders values to 9 digits and ends in the position, so that finding the least one vectorises."""
    cdef int64_t bits
    memcpy(&bits, &value, 8)
    return bits & ~<int64_t>TAG | position


cdef inline double inverse_root(double square) noexcept nogil:
    """1 / sqrt(square), to 13 digits, for a square that is positive and not subnormal.

    With wide vectors the multipliers outrun the divider. A guess made on the bits is within 3.5%, a minimax
    quadratic brings it to 3e-5, and one step of third order ends it.
    """
    if not WIDE_VECTORS:
        return 1 / sqrt(square)
    cdef uint64_t bits
    cdef double root, ratio
    memcpy(&bits, &square, 8)
    bits = 0x5FE6EB50C7B537A9ULL - (bits >> 1)
    memcpy(&root, &bits, 8)
    ratio = square * root * root
    root *= 1.87659838 + ratio * (0.375502187 * ratio - 1.252100354)
    ratio = 1 - square * root * root
    return root + root * ratio * (0.5 + 0.375 * ratio)


cdef inline float rough_inverse_root(float square) noexcept nogil:
    """The same without the last step."""
    if not WIDE_VECTORS:
        return <float>1 / sqrtf(square)
    cdef uint32_t bits
    cdef float root, ratio
    memcpy(&bits, &square, 4)
    bits = 0x5F375A86U - (bits >> 1)
    memcpy(&root, &bits, 4)
    ratio = square * root * root
    return root * (<float>1.87659838 + ratio * (<float>0.375502187 * ratio - <float>1.252100354))
