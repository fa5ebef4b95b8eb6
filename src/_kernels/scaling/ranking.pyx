"""Putting the pairs in the order of their dissimilarities.

A pair's key is the leading bits of its dissimilarity, then `width` bits each of i and j. Sorting plain integers is
several times faster than an argsort.
"""

from libc.stdint cimport UINT64_MAX, int32_t, uint64_t
from libc.string cimport memcpy

from congruo._kernels.common cimport prefetch
from congruo._kernels.stress cimport Terms, Run
from congruo._kernels.sources cimport BUFFER, Walk, advance, condensed_index, walk_over


def pack_keys(Terms terms not None, Py_ssize_t first, Py_ssize_t last, int width, uint64_t[::1] keys):
    """Write a band's keys in the condensed order. A pair without weight gets the largest key."""
    cdef double buffers[2][BUFFER]
    cdef double value
    cdef uint64_t bits, name
    cdef uint64_t* out
    cdef Py_ssize_t k
    cdef Walk walk = walk_over(terms.targets, first, last)
    cdef Run run
    if keys.shape[0] != walk.n_cols * (walk.n_cols - 1) // 2 or not 0 <= first <= last <= walk.n_cols:
        raise ValueError("the keys or the band do not fit the objects")
    with nogil:
        while advance(&walk):
            run = terms.stage(&walk, buffers[0], buffers[1])
            out, name = &keys[condensed_index(walk.n_cols, walk.i, walk.start)], (walk.i << width) + walk.start
            for k in range(run.size):
                value = run.targets[k] if run.targets[k] > 0 else 0
                memcpy(&bits, &value, 8)
                bits = (bits << 1 >> 2 * width << 2 * width) + name + k
                out[k] = bits if run.weights == NULL or run.weights[k] > 0 else UINT64_MAX


def unpack_keys(const uint64_t[::1] keys, int width, int32_t[::1] rows, int32_t[::1] cols):
    cdef Py_ssize_t k
    cdef uint64_t mask = (<uint64_t>1 << width) - 1
    if not keys.shape[0] == rows.shape[0] == cols.shape[0]:
        raise ValueError("the keys, the rows and the columns differ in length")
    with nogil:
        for k in range(keys.shape[0]):
            rows[k], cols[k] = <int32_t>(keys[k] >> width & mask), <int32_t>(keys[k] & mask)


def assign_levels(const int32_t[::1] rows, const int32_t[::1] cols, const Py_ssize_t[::1] starts, Py_ssize_t first,
                  Py_ssize_t last, Py_ssize_t n, int32_t[::1] levels):
    """Write the number of each level from `first` to `last` at its pairs' places in the condensed order."""
    cdef Py_ssize_t level, pair, ahead
    if not (0 <= first <= last < starts.shape[0] and starts[last] <= rows.shape[0] == cols.shape[0]
            and levels.shape[0] == n * (n - 1) // 2):
        raise ValueError("the levels do not fit the pairs")
    with nogil:
        for level in range(first, last):
            for pair in range(starts[level], starts[level + 1]):
                ahead = min(pair + 24, rows.shape[0] - 1)
                prefetch(&levels[condensed_index(n, rows[ahead], cols[ahead])])
                levels[condensed_index(n, rows[pair], cols[pair])] = <int32_t>level
