"""The widest vector of doubles that the instruction set has, for loops that must keep their sums in registers."""

from congruo._kernels.common cimport const_doubles, doubles

# Cython takes a vector for a double; the C compiler applies its arithmetic to every lane.
cdef extern from * nogil:
    """
    #if defined(__AVX512F__)
    #define LANES 8
    #elif defined(__AVX2__)
    #define LANES 4
    #else
    #define LANES 2
    #endif
    typedef double vector __attribute__((vector_size(8 * LANES), aligned(8), may_alias));
    typedef long long vector_bits __attribute__((vector_size(8 * LANES)));
    #define MAGNITUDES(v) ((vector)((vector_bits)(v) & 0x7FFFFFFFFFFFFFFFLL))
    /* GCC makes one instruction of a loop over the lanes if it stays a loop, and clang if it is unrolled. */
    #ifdef __clang__
    #define EACH_LANE _Pragma("unroll")
    #else
    #define EACH_LANE _Pragma("GCC unroll 1")
    #endif
    static inline vector larger(vector a, vector b) {
        EACH_LANE for (int k = 0; k < LANES; k++) a[k] = a[k] > b[k] ? a[k] : b[k];
        return a;
    }
    #define ZEROS ((vector){0})
    """
    enum: LANES
    ctypedef double vector
    const vector ZEROS
    vector magnitudes "MAGNITUDES"(vector)
    vector larger(vector, vector)


cdef inline Py_ssize_t panels(Py_ssize_t size) noexcept nogil:
    """How many vectors hold `size` numbers."""
    return (size + LANES - 1) // LANES


cdef inline double dot(const double* one, const double* other, Py_ssize_t length) noexcept nogil:
    cdef double total = 0
    cdef Py_ssize_t k
    for k in range(length):
        total += one[k] * other[k]
    return total


cdef inline void add_scaled(doubles out, double factor, const_doubles values, Py_ssize_t size) noexcept nogil:
    cdef Py_ssize_t k
    for k in range(size):
        out[k] += factor * values[k]
