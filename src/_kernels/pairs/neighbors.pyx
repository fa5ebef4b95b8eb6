"""Finding each object's nearest neighbours or landmark."""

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
    cdef Py_ssize_t n = terms.targets.n_cols
    if not (lengths.shape[0] == names.shape[0] == n and lengths.shape[1] == names.shape[1] > 0):
        raise ValueError("lengths and names must hold a list for each object")
    if not 0 <= first <= last <= n:
        raise ValueError("the band is outside the source")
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
    if names.shape[0] != source.n_cols or not gaps.shape[0] == nearest.shape[0] == source.n_rows:
        raise ValueError("each column needs a name, and each row a gap and a nearest")
    cdef Walk walk = walk_over(source, 0, source.n_rows, False)
    with nogil:
        while advance(&walk):
            values, lowest = source.at(&walk, buffer), INT64_MAX
            for k in range(walk.size):
                lowest = min(lowest, tagged(values[k], k))
            k = lowest & TAG
            if values[k] < gaps[walk.i]:
                gaps[walk.i], nearest[walk.i] = values[k], names[walk.start + k]
