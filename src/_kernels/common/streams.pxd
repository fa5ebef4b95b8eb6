"""Random streams by SplitMix64 (Steele, Lea and Flood). Each word depends only on its position, so loops vectorise."""

from libc.stdint cimport uint64_t
from libc.string cimport memcpy


cdef inline uint64_t word_at(uint64_t seed, uint64_t position) noexcept nogil:
    cdef uint64_t z = seed + (position + 1) * 0x9E3779B97F4A7C15ULL
    z = (z ^ (z >> 30)) * 0xBF58476D1CE4E5B9ULL
    z = (z ^ (z >> 27)) * 0x94D049BB133111EBULL
    return z ^ (z >> 31)


cdef inline double uniform_at(uint64_t seed, uint64_t position) noexcept nogil:
    """In (0, 1]."""
    cdef uint64_t bits = word_at(seed, position) >> 12 | 0x3FF0000000000000ULL
    cdef double from_one_to_two
    memcpy(&from_one_to_two, &bits, 8)
    return 2 - from_one_to_two


cdef struct Stream:
    uint64_t seed, drawn


cdef inline uint64_t next_word(Stream* stream) noexcept nogil:
    stream.drawn += 1
    return word_at(stream.seed, stream.drawn)


cdef inline double next_uniform(Stream* stream) noexcept nogil:
    stream.drawn += 1
    return uniform_at(stream.seed, stream.drawn)


cdef inline void shuffle(Stream* stream, Py_ssize_t* order, Py_ssize_t size) noexcept nogil:
    """Write range(size) in a random order, for a size under 2^32."""
    cdef Py_ssize_t k, other
    for k in range(size):
        other = (next_word(stream) >> 32) * (k + 1) >> 32
        order[k] = order[other]
        order[other] = k
