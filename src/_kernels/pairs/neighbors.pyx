"""Finding each object's nearest neighbours."""

from congruo._kernels.stress cimport Terms, Run
from congruo._kernels.sources cimport BUFFER, Walk, advance, walk_over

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
