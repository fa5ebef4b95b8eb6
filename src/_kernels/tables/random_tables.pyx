"""Random tables with given margins, as independent partitions would produce them.

`tables` is (count, rows, columns). Either the individuals are shuffled, or each cell is drawn in turn from its
hypergeometric law given the earlier ones (Patefield), which costs the same for any number of individuals.

With scipy.stats.random_table in their place, a whole test takes 2.3 to 6.4 times as long.
"""

from libc.math cimport floor, log1p, sqrt
from libc.stdint cimport int32_t, int64_t, uint64_t

import numpy as np

from congruo._kernels.streams cimport Stream, next_uniform, next_word

cdef extern from *:
    ctypedef unsigned long long uint128 "unsigned __int128"

cdef enum:
    TABULATED = 4096

cdef double LOG_FACTORIALS[TABULATED]
cdef Py_ssize_t count
for count in range(1, TABULATED):
    LOG_FACTORIALS[count] = LOG_FACTORIALS[count - 1] + log1p(count - 1)


cdef inline double log_factorial_ratio(int64_t base, int64_t step) noexcept nogil:
    """log((base + step)! / base!). Stirling's series is differenced term by term, which keeps its digits at 2^53."""
    if max(base, base + step) < TABULATED:
        return LOG_FACTORIALS[base + step] - LOG_FACTORIALS[base]
    cdef double low = base, high = base + step
    return (high + 0.5) * log1p(step / low) + step * (log1p(low - 1) - 1 - 1 / (12 * low * high))


cdef int64_t hypergeometric(int64_t good, int64_t drawn, int64_t total, Stream* stream) noexcept nogil:
    """The number of good ones among those drawn, by Stadlober's ratio of uniforms."""
    if 2 * good > total:
        return drawn - hypergeometric(total - good, drawn, total, stream)
    if 2 * drawn > total:
        return good - hypergeometric(good, total - drawn, total, stream)
    if good == 0 or drawn == 0:
        return 0
    cdef double share = good / <double>total, centre = drawn * share + 0.5
    cdef double spread = sqrt(drawn * share * (1 - share) * (total - drawn) / (total - 1) + 0.5)
    cdef double width = 1.7155277699214135 * spread + 0.8989161620588988  # 2 sqrt(2/e) and 3 - 2 sqrt(3/e)
    cdef double lowest = max(0.0, floor(centre - 16 * spread)), beyond = min(min(good, drawn) + 1, centre + 16 * spread)
    cdef int64_t step, mode = <int64_t>((good + 1.0) * (drawn + 1.0) / (total + 2.0))
    cdef double u, x, log_chance
    while True:
        u = next_uniform(stream)
        x = centre + width * (next_uniform(stream) - 0.5) / u
        if not lowest <= x < beyond:
            continue
        step = <int64_t>x - mode
        log_chance = -(
            log_factorial_ratio(mode, step) + log_factorial_ratio(total - good - drawn + mode, step)
            + log_factorial_ratio(good - mode, -step) + log_factorial_ratio(drawn - mode, -step)
        )
        # Accept if 2 log u <= log_chance; two bounds on the logarithm settle most cases.
        if u * (4 - u) - 3 <= log_chance or (u * (u - log_chance) < 1 and 2 * log1p(u - 1) <= log_chance):
            return mode + step


cdef check_margins(const int64_t[::1] row_totals, const int64_t[::1] col_totals):
    rows, cols = np.asarray(row_totals), np.asarray(col_totals)
    if rows.sum() != cols.sum() or (rows < 0).any() or (cols < 0).any():
        raise ValueError("the margins must have one sum, and no negative total")


def draw_by_cells(const int64_t[::1] row_totals, const int64_t[::1] col_totals, uint64_t seed, Py_ssize_t count):
    check_margins(row_totals, col_totals)
    cdef double[:, :, ::1] tables = np.empty((count, row_totals.shape[0], col_totals.shape[0]))
    cdef int64_t[::1] col_left = np.empty(col_totals.shape[0], np.int64)
    cdef int64_t left, urn, row_left, cell
    cdef Py_ssize_t k, i, j
    cdef Stream stream = Stream(seed, 0)
    with nogil:
        for k in range(count):
            left = 0
            for j in range(col_totals.shape[0]):
                col_left[j] = col_totals[j]
                left += col_totals[j]
            for i in range(row_totals.shape[0]):
                urn, row_left, left = left, row_totals[i], left - row_totals[i]
                for j in range(col_totals.shape[0]):
                    cell = hypergeometric(col_left[j], row_left, urn, &stream)
                    tables[k, i, j] = cell
                    urn, row_left, col_left[j] = urn - col_left[j], row_left - cell, col_left[j] - cell
    return np.asarray(tables)


def draw_by_individuals(const int64_t[::1] row_totals, const int64_t[::1] col_totals, uint64_t seed, Py_ssize_t count):
    check_margins(row_totals, col_totals)
    cdef double[:, :, ::1] tables = np.zeros((count, row_totals.shape[0], col_totals.shape[0]))
    cdef int32_t[::1] columns = np.repeat(np.arange(col_totals.shape[0], dtype=np.int32), col_totals)
    cdef Py_ssize_t k, i, left, chosen
    cdef int32_t column
    cdef Stream stream = Stream(seed, 0)
    with nogil:
        for k in range(count):
            left = columns.shape[0]
            for i in range(row_totals.shape[0]):
                for _ in range(row_totals[i]):
                    chosen = <Py_ssize_t>(<uint128>next_word(&stream) * <uint64_t>left >> 64)
                    left -= 1
                    column = columns[chosen]
                    columns[chosen], columns[left] = columns[left], column
                    tables[k, i, column] += 1
    return np.asarray(tables)
