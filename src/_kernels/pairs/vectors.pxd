"""One set of operations on a double, a vector of doubles and a vector of floats, so that a formula is written once."""

from congruo._kernels.lanes cimport vector

cdef extern from * nogil:
    """
    typedef float singles __attribute__((vector_size(8 * LANES), aligned(4), may_alias));
    typedef unsigned words __attribute__((vector_size(8 * LANES)));
    typedef int counts __attribute__((vector_size(8 * LANES)));

    static inline words count_bits(words w) {
        w -= (w >> 1) & 0x55555555;
        w = (w & 0x33333333) + ((w >> 2) & 0x33333333);
        return ((w + (w >> 4)) & 0x0F0F0F0F) * 0x01010101 >> 24;
    }

    static inline double scalar_larger(double a, double b) { return a > b ? a : b; }
    static inline double scalar_above(double a, double b, double v) { return a > b ? v : 0; }
    static inline double scalar_unequal(double a, double b, double v) { return a != b ? v : 0; }
    static inline double scalar_bits(double a, double b) {
        union { double value; unsigned long long bits; } one = {a}, other = {b};
        return __builtin_popcountll(one.bits ^ other.bits);
    }

    static inline vector vector_magnitude(vector a) { return MAGNITUDES(a); }
    static inline vector vector_above(vector a, vector b, vector v) { return (vector)((a > b) & (vector_bits)v); }
    static inline vector vector_unequal(vector a, vector b, vector v) { return (vector)((a != b) & (vector_bits)v); }
    static inline vector vector_bits_apart(vector a, vector b) {
        return (vector)((vector_bits)count_bits((words)a ^ (words)b) | 0x4330000000000000LL) - 0x1p52;
    }

    static inline singles singles_magnitude(singles a) { return (singles)((words)a & 0x7FFFFFFF); }
    static inline singles singles_above(singles a, singles b, singles v) { return (singles)((a > b) & (counts)v); }
    static inline singles singles_unequal(singles a, singles b, singles v) { return (singles)((a != b) & (counts)v); }
    static inline singles singles_bits(singles a, singles b) {
        return __builtin_convertvector((counts)count_bits((words)a ^ (words)b), singles);
    }
    static inline singles singles_larger(singles a, singles b) {
        EACH_LANE for (int k = 0; k < 2 * LANES; k++) a[k] = a[k] > b[k] ? a[k] : b[k];
        return a;
    }
    static inline singles singles_root(singles a) {
        EACH_LANE for (int k = 0; k < 2 * LANES; k++) a[k] = __builtin_sqrtf(a[k]);
        return a;
    }

    #define BY_TYPE(a, one, wide, narrow) _Generic(a, double: one, vector: wide, singles: narrow)
    #define MAGNITUDE(a) BY_TYPE(a, __builtin_fabs, vector_magnitude, singles_magnitude)(a)
    #define ROOT(a) BY_TYPE(a, __builtin_sqrt, roots, singles_root)(a)
    #define MAXIMUM(a, b) BY_TYPE(a, scalar_larger, larger, singles_larger)(a, b)
    #define IF_ABOVE(a, b, v) BY_TYPE(a, scalar_above, vector_above, singles_above)(a, b, v)
    #define IF_UNEQUAL(a, b, v) BY_TYPE(a, scalar_unequal, vector_unequal, singles_unequal)(a, b, v)
    #define BITS_APART(a, b) BY_TYPE(a, scalar_bits, vector_bits_apart, singles_bits)(a, b)
    #define SPREAD(like, x) (BY_TYPE(like, (double)(x), (double)(x), (float)(x)) - (__typeof__(like)){0})
    """
    # Cython takes each for a number, and tells them apart by these three kinds of number.
    ctypedef long double scalar "double"
    ctypedef float singles

    # Each returns the type of its first argument.
    float magnitude "MAGNITUDE"(scalar a)
    float root "ROOT"(scalar a)
    float maximum "MAXIMUM"(scalar a, scalar b)
    float if_above "IF_ABOVE"(scalar a, scalar b, scalar value)  # value where a > b, else 0
    float if_unequal "IF_UNEQUAL"(scalar a, scalar b, scalar value)
    float bits_apart "BITS_APART"(scalar a, scalar b)  # of 32 bits: a float's own, or the whole number above 2^52
    float spread "SPREAD"(scalar like, scalar value)  # the value in every lane; `like` is not read

ctypedef fused lanes_t:
    scalar
    vector
    singles
