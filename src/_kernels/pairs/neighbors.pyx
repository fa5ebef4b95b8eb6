"""Finding each object's nearest neighbours or landmark, and ranking neighbours."""

from libc.stdint cimport INT64_MAX, int64_t

from congruo._kernels.common cimport TAG, tagged
from congruo._kernels.stress cimport Terms, Run
from congruo._kernels.sources cimport BUFFER, Source, Walk, advance, walk_over

import numpy as np


cdef inline void enlist(double* lengths, Py_ssize_t* names, Py_ssize_t count, double length,
                        Py_ssize_t name) noexcept nogil:
    cdef Py_ssize_t place = count - 1
    while place and lengths[place - 1] > length:
        lengths[place], names[place] = lengths[place - 1], names[place - 1]
        place -= 1
    lengths[place], names[place] = length, name


def keep_nearest(Terms terms not None, Py_ssize_t first, Py_ssize_t last, double[:, ::1] lengths,
                 Py_ssize_t[:, ::1] names):
    """Offer each known pair of the band to both its objects' lists of nearest neighbours, which are ascending."""
    cdef double buffers[2][BUFFER]
    cdef double[::1] bars = np.array(lengths[:, lengths.shape[1] - 1])
    cdef Py_ssize_t j, k, side, own, count = lengths.shape[1]
    cdef Walk walk = walk_over(terms.targets, first, last)
    cdef Run run
    with nogil:
        while advance(&walk):
            run = terms.stage(&walk, buffers[0], buffers[1])
            for k in range(run.size):
                j = walk.start + k
                if run.targets[k] < max(bars[walk.i], bars[j]) and (run.weights == NULL or run.weights[k] > 0):
                    for side in range(2):
                        own = j if side else walk.i
                        if run.targets[k] < bars[own]:
                            enlist(&lengths[own, 0], &names[own, 0], count, run.targets[k], walk.i + j - own)
                            bars[own] = lengths[own, count - 1]


def approach(Source source not None, const Py_ssize_t[::1] names, double[::1] gaps, Py_ssize_t[::1] nearest):
    """Where a row has a column nearer than its gap, make that its gap, and the column's name its nearest."""
    cdef double buffer[BUFFER]
    cdef const double* values
    cdef Py_ssize_t k
    cdef int64_t lowest
    cdef Walk walk = walk_over(source, 0, source.n_rows, False)
    with nogil:
        while advance(&walk):
            values, lowest = source.at(&walk, buffer), INT64_MAX
            for k in range(walk.size):
                lowest = min(lowest, tagged(values[k], k))
            k = lowest & TAG
            if values[k] < gaps[walk.i]:
                gaps[walk.i], nearest[walk.i] = values[k], names[walk.start + k]


cdef inline Py_ssize_t count_below(const double* values, Py_ssize_t size, double bound, bint ascending) noexcept nogil:
    cdef Py_ssize_t k, count = 0
    if not ascending:
        for k in range(size):
            count += values[k] < bound
        return count
    while size > 0:
        k = size // 2
        count, size = (count + k + 1, size - k - 1) if values[count + k] < bound else (count, k)
    return count


def rank_excess(const double[:, ::1] near, const double[::1] reach, const double[:, ::1] far,
                const double[:, ::1] far_sorted, Py_ssize_t n_neighbors):
    """Over the neighbours of each row in `near`, the sum of how far their rank in `far` exceeds `n_neighbors`.

    `reach` is the distance of the last neighbour. Objects tied at it share the places left, and tied ranks take the
    lowest. `far_sorted` may be None.
    """
    cdef Py_ssize_t i, j, rank, n_nearer, n_tied, n = near.shape[1]
    cdef double nearer, tied, low, high, total = 0
    cdef bint ascending = far_sorted is not None
    cdef const double* ranked
    cdef const double* distances
    with nogil:
        for i in range(near.shape[0]):
            ranked, distances = &far_sorted[i, 0] if ascending else &far[i, 0], &near[i, 0]
            n_nearer, n_tied, nearer, tied = 0, 0, 0, 0
            low, high = reach[i] * (1 - 1e-12), reach[i] * (1 + 1e-12)
            for j in range(n):
                if distances[j] <= high:
                    rank = 1 + count_below(ranked, n, far[i, j] * (1 - 1e-12), ascending)
                    if distances[j] < low:
                        n_nearer, nearer = n_nearer + 1, nearer + max(rank - n_neighbors, 0)
                    else:
                        n_tied, tied = n_tied + 1, tied + max(rank - n_neighbors, 0)
            total += nearer + (tied * (n_neighbors - n_nearer) / n_tied if n_tied else 0)
    return total
