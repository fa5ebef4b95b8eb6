"""Sums over the pairs i < j of the squared dissimilarities s, for WIDTH columns v at once.

    quadratic forms:  the sum of s_ij v_i v_j
    within groups:    the sum of s_ij / (the size of the group), over the pairs with v_i = v_j

A column is a variable under one permutation, and takes one lane of a vector. The squares are stored in strips of
STRIP objects j: a strip holds, for each object i up to its last, STRIP values, with 0 unless i < j. What is known of
the strip's objects then stays in the first cache while its squares are read in order.
"""

cimport numpy as cnp
from libc.stdint cimport int32_t, uint64_t

from congruo._kernels.interruption cimport Interruption, spend
from congruo._kernels.lanes cimport LANES, ZEROS, vector
from congruo._kernels.scratch cimport aligned
from congruo._kernels.sources cimport BUFFER, Source, Walk, advance, walk_over

import numpy as np

cnp.import_array()

# For each lane, the entry of a table of 16 that four bits of its word choose.
cdef extern from * nogil:
    """
    #ifdef __AVX512F__
    #include <immintrin.h>
    static inline vector look_up(const vector* table, const uint64_t* words, int shift) {
        return _mm512_permutex2var_pd(table[0], _mm512_srli_epi64(_mm512_loadu_si512(words), shift), table[1]);
    }
    #else
    static inline vector look_up(const vector* table, const uint64_t* words, int shift) {
        vector found;
        for (int k = 0; k < LANES; k++) found[k] = ((const double*)table)[words[k] >> shift & 15];
        return found;
    }
    #endif
    """
    vector look_up(const vector* table, const uint64_t* words, int shift)

cdef enum:
    STRIP = 64  # the bits of a word
    HELD = 8  # vectors of sums in registers
    COLUMNS = HELD * LANES

WIDTH = COLUMNS

cdef const double* SUBSETS = [0, 1, 0, 1, 0, 1, 0, 1, 0, 0, 1, 1, 0, 0, 1, 1, 0, 0, 0, 0, 1, 1, 1, 1]  # of three things


cdef inline Py_ssize_t strip_start(Py_ssize_t strip) noexcept nogil:
    return STRIP * STRIP * (strip * (strip + 1) // 2)


cpdef Py_ssize_t strips_size(Py_ssize_t n):
    """How many numbers hold the squares of n objects."""
    return strip_start((n + STRIP - 1) // STRIP)


def store_squares(Source source not None, Py_ssize_t first, Py_ssize_t last, double[::1] strips not None,
                  bint as_they_are):
    """Write the squares of rows `first` to `last`, or the values `as_they_are`, into strips that start as zeros."""
    if strips.shape[0] != strips_size(source.n_cols) or not 0 <= first <= last <= source.n_rows == source.n_cols:
        raise ValueError("the strips or the rows do not fit the source")
    cdef double buffer[BUFFER]
    cdef const double* values
    cdef double* out
    cdef Py_ssize_t j, k, size
    cdef Walk walk = walk_over(source, first, last)
    with nogil:
        while advance(&walk):
            values, j = source.at(&walk, buffer), walk.start
            while j < walk.start + walk.size:
                size = min(STRIP - j % STRIP, walk.start + walk.size - j)
                out = &strips[strip_start(j // STRIP) + walk.i * STRIP + j % STRIP]
                for k in range(size):
                    out[k] = values[k] if as_they_are else values[k] * values[k]
                values, j = values + size, j + size


cdef check_sizes(const double[::1] strips, Py_ssize_t n, const int32_t[:, ::1] orders, const unsigned char[::1] stop):
    if strips.shape[0] != strips_size(n) or orders.shape[1] != n or stop.shape[0] != 1:
        raise ValueError("the squares, the variables and the permutations differ in size")
    if np.min(orders) < 0 or np.max(orders) >= n:
        raise ValueError("a permutation names an object that does not exist")


cdef void add_quadratic(
    const double* squares, Py_ssize_t start, Py_ssize_t size, const vector* columns, vector* totals
) noexcept nogil:
    cdef vector sums[HELD]
    cdef Py_ssize_t i, j, h
    for i in range(start + size):
        for h in range(HELD):
            sums[h] = ZEROS
        for j in range(size):
            for h in range(HELD):
                sums[h] += squares[i * STRIP + j] * columns[(start + j) * HELD + h]
        for h in range(HELD):
            totals[h] += sums[h] * columns[i * HELD + h]


def quadratic_forms(const double[::1] strips not None, const double[:, ::1] table not None,
                    const int32_t[:, ::1] orders not None, const unsigned char[::1] stop not None):
    """The form for each row of `orders` and each column of `table`."""
    cdef Py_ssize_t i, c, strip, start, first = 0, n = table.shape[0], n_variables = table.shape[1]
    check_sizes(strips, n, orders, stop)
    cdef Py_ssize_t count = orders.shape[0] * n_variables
    keep, result = [], np.zeros(count + COLUMNS)
    cdef double[::1] totals = result
    cdef double* columns = aligned(keep, n * COLUMNS)
    cdef Py_ssize_t permutations[COLUMNS]
    cdef Py_ssize_t variables[COLUMNS]
    cdef Interruption interruption = Interruption(&stop[0], 0)
    with nogil:
        while first < count:
            for c in range(COLUMNS):
                permutations[c], variables[c] = min(first + c, count - 1) // n_variables, (first + c) % n_variables
            for i in range(n):
                for c in range(COLUMNS):
                    columns[i * COLUMNS + c] = table[orders[permutations[c], i], variables[c]]
            for strip in range((n + STRIP - 1) // STRIP):
                start = strip * STRIP
                add_quadratic(
                    &strips[strip_start(strip)], start, min(STRIP, n - start), <vector*>columns, <vector*>&totals[first]
                )
                spend(&interruption, (start + STRIP) * STRIP * HELD)
            first += COLUMNS
    return result[:count].reshape(-1, n_variables)


cdef void add_within(
    const double* squares, Py_ssize_t n_rows, const int32_t* slots, const uint64_t* members, const vector* weights,
    vector* totals,
) noexcept nogil:
    """The method of the Four Russians: the sums of all subsets of four squares serve every permutation."""
    cdef vector sums[HELD]
    cdef vector table[8]  # 16 numbers, in vectors of two or more
    cdef uint64_t words[COLUMNS]
    cdef const vector* subsets = <const vector*>SUBSETS
    cdef const double* four
    cdef Py_ssize_t i, c, h, quarter, half = 8 // LANES
    for i in range(n_rows):
        for c in range(COLUMNS):
            words[c] = members[slots[i * COLUMNS + c]]
        for h in range(HELD):
            sums[h] = ZEROS
        for quarter in range(STRIP // 4):
            four = squares + i * STRIP + 4 * quarter
            for h in range(half):
                table[h] = four[0] * subsets[h] + four[1] * subsets[half + h] + four[2] * subsets[2 * half + h]
                table[half + h] = table[h] + four[3]
            for h in range(HELD):
                sums[h] += look_up(table, words + h * LANES, 4 * quarter)
        for h in range(HELD):
            totals[h] += sums[h] * weights[i * HELD + h]


def within_groups(const double[::1] strips not None, const int32_t[::1] groups not None,
                  const int32_t[:, ::1] orders not None, const unsigned char[::1] stop not None):
    """The sum for each of at most WIDTH rows of `orders`."""
    cdef Py_ssize_t i, c, group, strip, start, end, n = groups.shape[0], count = orders.shape[0]
    check_sizes(strips, n, orders, stop)
    if count > COLUMNS or np.max(groups) >= n:
        raise ValueError("there are too many permutations or groups")
    cdef const double[::1] shares = 1 / np.maximum(np.bincount(groups), 1)
    keep, result = [], np.zeros(COLUMNS)
    cdef double[::1] totals = result
    cdef double* weights = aligned(keep, n * COLUMNS)
    # Each group of each column has a slot in `members`, whose bits say which objects of the strip belong to it.
    cdef int32_t[:, ::1] slots = np.empty((n, COLUMNS), np.int32)
    cdef uint64_t[::1] members = np.zeros(shares.shape[0] * COLUMNS, np.uint64)
    cdef Interruption interruption = Interruption(&stop[0], 0)
    with nogil:
        for strip in range((n + STRIP - 1) // STRIP):
            start, end = strip * STRIP, min((strip + 1) * STRIP, n)
            for i in range(start, end):
                for c in range(COLUMNS):
                    group = groups[orders[min(c, count - 1), i]]
                    slots[i, c], weights[i * COLUMNS + c] = group * COLUMNS + c, shares[group]
                    members[slots[i, c]] |= <uint64_t>1 << (i - start)
            add_within(&strips[strip_start(strip)], end, &slots[0, 0], &members[0], <vector*>weights,
                       <vector*>&totals[0])
            for i in range(start, end):
                for c in range(COLUMNS):
                    members[slots[i, c]] = 0
            spend(&interruption, end * STRIP * HELD)
    return result[:count]
