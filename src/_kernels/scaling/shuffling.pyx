"""The random parts of a start: its noise and its order of visits. Each depends on that start's seed alone."""

from libc.stdint cimport int64_t, uint64_t

from congruo._kernels.streams cimport Stream, shuffle, uniform_at, word_at

import numpy as np

cdef enum:
    NOISE, ORDER


def noise(const int64_t[::1] seeds, Py_ssize_t n_axes, Py_ssize_t n):
    """A map for each seed, uniform in the cube of side 1 around 0."""
    result = np.empty((seeds.shape[0], n_axes * n))
    cdef double[:, ::1] out = result
    cdef Py_ssize_t start, k
    cdef uint64_t seed
    for start in range(seeds.shape[0]):
        seed = word_at(seeds[start], NOISE)
        for k in range(n_axes * n):
            out[start, k] = uniform_at(seed, k) - 0.5
    return result.reshape(-1, n_axes, n)


def orders(const int64_t[::1] seeds, Py_ssize_t size, Py_ssize_t count):
    """For each seed, the first `count` entries of one shuffle of range(size) after another."""
    result = np.zeros((seeds.shape[0], count + size), np.intp)
    cdef Py_ssize_t[:, ::1] out = result
    cdef Py_ssize_t start, epoch
    cdef Stream stream
    with nogil:
        for start in range(seeds.shape[0]):
            stream = Stream(word_at(seeds[start], ORDER), 0)
            for epoch in range((count + size - 1) // size):
                shuffle(&stream, &out[start, epoch * size], size)
    return result[:, :count]
