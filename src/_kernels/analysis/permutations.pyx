"""Random permutations within strata, by Fisher and Yates. Each depends on the seed and its own number alone.

`members` lists the objects stratum by stratum, and `edges` holds where each stratum starts, then their number.
"""

from libc.stdint cimport int32_t, uint64_t

from congruo._kernels.streams cimport Stream, next_word, word_at

import numpy as np


cdef inline Py_ssize_t below(Stream* stream, uint64_t bound) noexcept nogil:
    """The high word of a random word times a 32-bit bound."""
    cdef uint64_t word = next_word(stream)
    return ((word >> 32) * bound + ((word & 0xFFFFFFFFULL) * bound >> 32)) >> 32


def draw(uint64_t seed, Py_ssize_t first, Py_ssize_t last, const int32_t[::1] members not None,
         const Py_ssize_t[::1] edges not None):
    """Permutations number `first` to `last`, one a row."""
    cdef Py_ssize_t number, stratum, start, k, n = members.shape[0]
    if n == 0 or np.min(members) < 0 or np.max(members) >= n:
        raise ValueError("the members are not the numbers of the objects")
    if edges.shape[0] < 2 or edges[0] != 0 or edges[edges.shape[0] - 1] != n or np.diff(edges).min() < 0:
        raise ValueError("the strata do not cover the objects")
    result = np.zeros((last - first, n), np.int32)
    cdef int32_t[:, ::1] out = result
    cdef int32_t* order
    cdef int32_t other
    cdef Stream stream
    with nogil:
        for number in range(first, last):
            order, stream = &out[number - first, 0], Stream(word_at(seed, number), 0)
            for stratum in range(edges.shape[0] - 1):
                start = edges[stratum]
                for k in range(start, edges[stratum + 1]):
                    other = members[start + below(&stream, k - start + 1)]
                    order[members[k]] = order[other]
                    order[other] = members[k]
    return result
