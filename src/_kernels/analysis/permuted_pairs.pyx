"""Mantel's sum over the pairs a < b of y[a, b] x[p(a), p(b)], for several permutations p.

x is square and y condensed. One row of x stays in the first cache while every permutation picks from it, so the
only reads from memory are whole runs of y.
"""

from libc.stdint cimport int32_t

from congruo._kernels.common cimport prefetch_far
from congruo._kernels.interruption cimport Interruption, spend
from congruo._kernels.sources cimport condensed_index

import numpy as np

# Picked values fill short vectors quicker than long ones, and quicker than a gather instruction does.
cdef extern from * nogil:
    """
    typedef double couple __attribute__((vector_size(16), aligned(8), may_alias));
    #define COUPLE(first, second) ((couple){first, second})
    """
    ctypedef double couple
    couple couple_of "COUPLE"(double first, double second)


cdef inline double picked_dot(
    const double* row, const int32_t* picks, const double* run, Py_ssize_t size, const double* next_run
) noexcept nogil:
    cdef couple sums[4]
    cdef double total = 0
    cdef Py_ssize_t h, k = 0
    for h in range(4):
        sums[h] = couple_of(0, 0)
    while k + 8 <= size:
        prefetch_far(<const void*>(<size_t>next_run + 8 * k))  # as an integer, since it may lie past the end
        for h in range(4):
            sums[h] += couple_of(row[picks[k + 2 * h]], row[picks[k + 2 * h + 1]]) * (<const couple*>(run + k))[h]
        k += 8
    for h in range(k, size):
        total += row[picks[h]] * run[h]
    cdef couple both = sums[0] + sums[1] + sums[2] + sums[3]
    return total + (<double*>&both)[0] + (<double*>&both)[1]


def pair_products(const double[:, ::1] x not None, const double[::1] y not None,
                  const int32_t[:, ::1] orders not None, const unsigned char[::1] stop not None):
    """The sum for each row of `orders`."""
    cdef Py_ssize_t i, p, a, following, n = x.shape[0], count = orders.shape[0]
    if n < 2 or x.shape[1] != n or y.shape[0] != n * (n - 1) // 2 or orders.shape[1] != n or stop.shape[0] != 1:
        raise ValueError("the matrices and the permutations differ in size")
    if np.min(orders) < 0 or np.max(orders) >= n:
        raise ValueError("a permutation names an object that does not exist")
    result = np.zeros(count)
    cdef double[::1] sums = result
    cdef int32_t[:, ::1] places = np.zeros((n, count + 1), np.int32)  # the last column is only prefetched
    cdef const double* pairs = &y[0]
    cdef const double* run
    cdef const double* next_run
    cdef Interruption interruption = Interruption(&stop[0], 0)
    with nogil:
        for p in range(count):
            for a in range(n):
                places[orders[p, a], p] = a
        for i in range(n):
            for p in range(count):
                a, following = places[i, p], places[i, p + 1]
                run = pairs + condensed_index(n, a, a + 1)
                next_run = pairs + condensed_index(n, following, following + 1)
                sums[p] += picked_dot(&x[i, 0], &orders[p, a] + 1, run, n - a - 1, next_run)
            spend(&interruption, n * count)
    return result
