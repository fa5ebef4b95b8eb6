"""Elementary functions to about twelve digits, as short series. Unlike those of libm, they vectorise."""

from libc.math cimport M_LN2, M_LOG2E
from libc.stdint cimport int32_t, int64_t, uint64_t
from libc.string cimport memcpy


cdef inline double exponential(double x) noexcept nogil:
    """For -700 <= x <= 0."""
    cdef int32_t exponent = <int32_t>(x * M_LOG2E - 0.5)
    cdef uint64_t bits = <uint64_t><int64_t>(exponent + 1023) << 52
    cdef double power, rest = x - exponent * M_LN2, series = 1 / 3628800.0
    cdef double coefficient
    for coefficient in (1 / 362880.0, 1 / 40320.0, 1 / 5040.0, 1 / 720.0, 1 / 120.0, 1 / 24.0, 1 / 6.0, 0.5, 1.0, 1.0):
        series = series * rest + coefficient
    memcpy(&power, &bits, 8)
    return series * power


cdef inline double logarithm(double x) noexcept nogil:
    """For normal positive x, written as m 2^e with m near 1: log m = 2 artanh((m - 1) / (m + 1))."""
    cdef uint64_t bits
    cdef double mantissa, coefficient, series = 2 / 15.0
    memcpy(&bits, &x, 8)
    cdef uint64_t biased = (bits + 0x00095F619980C433ULL) >> 52  # rounds up from sqrt(2)
    bits -= (biased - 1023) << 52
    memcpy(&mantissa, &bits, 8)
    cdef double ratio = (mantissa - 1) / (mantissa + 1)
    for coefficient in (2 / 13.0, 2 / 11.0, 2 / 9.0, 2 / 7.0, 2 / 5.0, 2 / 3.0, 2.0):
        series = series * (ratio * ratio) + coefficient
    return series * ratio + (<int32_t>biased - 1023) * M_LN2


cdef inline double sine(double x) noexcept nogil:
    """For |x| <= pi / 4."""
    cdef double coefficient, series = 1 / 6227020800.0
    for coefficient in (-1 / 39916800.0, 1 / 362880.0, -1 / 5040.0, 1 / 120.0, -1 / 6.0, 1.0):
        series = series * (x * x) + coefficient
    return series * x
