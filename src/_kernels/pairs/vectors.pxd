"""One set of operations on a double, a vector of doubles and a vector of floats, so that a formula is written once."""

from congruo._kernels.lanes cimport LANES, vector

cdef extern from * nogil:
    """
    #if defined(__AVX2__)
    #include <immintrin.h>
    #endif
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

    static inline vector vector_root(vector a) {
    #if defined(__AVX512F__)  /* Goldschmidt's steps and Markstein's last one, since Intel's divider is slower */
        __mmask8 own_root = _mm512_fpclass_pd_mask(a, 0x0E);  /* 0 or infinity */
        __m512d half = _mm512_set1_pd(0.5), inverse = _mm512_rsqrt14_pd(a), root = a * inverse, slope = half * inverse;
        for (int step = 0; step < 2; step++) {
            __m512d error = _mm512_fnmadd_pd(root, slope, half);
            root = _mm512_fmadd_pd(root, error, root), slope = _mm512_fmadd_pd(slope, error, slope);
        }
        return _mm512_mask_mov_pd(_mm512_fmadd_pd(_mm512_fnmadd_pd(root, root, a), slope, root), own_root, a);
    #else
        EACH_LANE for (int k = 0; k < LANES; k++) a[k] = __builtin_sqrt(a[k]);
        return a;
    #endif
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
    #if defined(__AVX512F__)  /* one step of Newton's, to the last bit or two, of a finite number */
        __m512 inverse = _mm512_maskz_rsqrt14_ps(_mm512_cmpneq_ps_mask(a, _mm512_setzero_ps()), a), root = a * inverse;
        return _mm512_fmadd_ps(_mm512_fnmadd_ps(root, root, a), inverse * 0.5f, root);
    #else
        EACH_LANE for (int k = 0; k < 2 * LANES; k++) a[k] = __builtin_sqrtf(a[k]);
        return a;
    #endif
    }
    static inline singles inverse_roots(singles squares) {
    #if defined(__AVX512F__)
        return _mm512_rsqrt14_ps(squares);
    #elif defined(__AVX2__)
        singles guess = _mm256_rsqrt_ps(squares);
        return guess * (1.5f - 0.5f * squares * guess * guess);
    #else
        return 1.0f / singles_root(squares);
    #endif
    }
    #define TINY_SQUARE 1e-30f

    #define BY_TYPE(a, one, wide, narrow) _Generic(a, double: one, vector: wide, singles: narrow)
    #define MAGNITUDE(a) BY_TYPE(a, __builtin_fabs, vector_magnitude, singles_magnitude)(a)
    #define ROOT(a) BY_TYPE(a, __builtin_sqrt, vector_root, singles_root)(a)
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

    singles inverse_roots(singles squares)  # to four digits
    const float TINY_SQUARE  # added to squared distances, so that coincident points do not divide by 0

cdef enum:
    WIDTH = 2 * LANES  # of singles

ctypedef fused lanes_t:
    scalar
    vector
    singles
