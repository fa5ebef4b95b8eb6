"""Samples of a mixture of normal distributions: x = mean[c] + root[c] z, with z standard normal by Box and Muller.
A group of axes with Student's tails has its root[c] z times sqrt((v - 2) / chi-square(v)), which keeps the covariance.

Layout: points[sample, axis, individual]. The individuals come class by class, which is what lets the loops vectorise.
"""

from libc.math cimport M_PI, sqrt
from libc.stdint cimport int64_t, uint64_t

import numpy as np

from congruo._kernels.common cimport const_doubles, doubles
from congruo._kernels.interruption cimport Interruption, spend
from congruo._kernels.lanes cimport add_scaled
from congruo._kernels.series cimport logarithm, sine
from congruo._kernels.streams cimport uniform_at, word_at

cdef enum:
    CHUNK = 256


cdef void fill_normal(uint64_t seed, uint64_t start, doubles noise) noexcept nogil:
    cdef Py_ssize_t i
    cdef double radius, sin, cos
    for i in range(CHUNK // 2):
        radius = sqrt(max(-2 * logarithm(uniform_at(seed, start + i)), 0.0))
        # A quarter of the angle, doubled twice.
        sin = sine((uniform_at(seed, start + CHUNK // 2 + i) - 0.5) * (M_PI / 2))
        cos = sqrt(1 - sin * sin)
        sin, cos = 2 * sin * cos, 1 - 2 * sin * sin
        noise[i], noise[CHUNK // 2 + i] = radius * (1 - 2 * sin * sin), radius * 2 * sin * cos


cdef void fill_scales(uint64_t seed, double degrees, doubles scales) noexcept nogil:
    """Half the chi-square is a gamma variable, drawn by Marsaglia and Tsang's rejection: 95% or more are accepted."""
    cdef double normals[CHUNK]
    cdef double candidates[CHUNK]
    cdef double cube, bound, base = degrees / 2 - 1 / 3.0
    cdef uint64_t start = 0
    cdef Py_ssize_t i, filled = 0
    while filled < CHUNK:
        fill_normal(seed, start, normals)
        for i in range(CHUNK):
            cube = max(1 + normals[i] / sqrt(9 * base), 1e-50)
            cube *= cube * cube
            bound = 0.5 * normals[i] * normals[i] + base * (1 - cube + logarithm(cube))
            candidates[i] = sqrt((degrees / 2 - 1) / (base * cube))
            candidates[i] *= logarithm(uniform_at(seed, start + CHUNK + i)) < bound
        for i in range(CHUNK):
            scales[filled] = candidates[i]
            filled += candidates[i] > 0
            if filled == CHUNK:
                break
        start += 2 * CHUNK


cdef void count_classes(uint64_t seed, Py_ssize_t start, Py_ssize_t size, const double[::1] cumulative,
                        int64_t* ends) noexcept nogil:
    cdef double uniforms[CHUNK]
    cdef Py_ssize_t i, c, count
    for i in range(size):
        uniforms[i] = uniform_at(seed, start + i)
    for c in range(cumulative.shape[0]):
        count = 0
        for i in range(size):
            count += uniforms[i] <= cumulative[c]
        ends[c] += count


cdef inline void transform(const_doubles noise, const_doubles loadings, Py_ssize_t n_sources, double mean,
                           Py_ssize_t size, doubles out) noexcept nogil:
    cdef Py_ssize_t i, source
    for i in range(size):
        out[i] = mean
    for source in range(n_sources):
        if loadings[source] != 0:
            add_scaled(out, loadings[source], noise + source * CHUNK, size)


cdef inline void stretch(const_doubles scales, double mean, Py_ssize_t size, doubles out) noexcept nogil:
    cdef Py_ssize_t i
    for i in range(size):
        out[i] = mean + scales[i] * (out[i] - mean)


def seeds_from(uint64_t root, Py_ssize_t start, Py_ssize_t count):
    """The seeds of streams start, start + 1, ... under one root."""
    cdef Py_ssize_t i
    seeds = np.empty(count, np.uint64)
    cdef uint64_t[::1] view = seeds
    for i in range(count):
        view[i] = word_at(root, start + i)
    return seeds


def draw_classes(const double[::1] cumulative, const uint64_t[::1] seeds, uint64_t stream, Py_ssize_t n,
                 const unsigned char[::1] stop):
    """Where each class ends in a sample of n, for each seed. `cumulative` sums the proportions, up to exactly 1."""
    cdef Py_ssize_t sample, chunk, k = cumulative.shape[0]
    cdef Interruption interruption = Interruption(&stop[0], 0)
    if k < 1 or cumulative[k - 1] != 1:
        raise ValueError("the cumulative proportions must end at 1")
    result = np.zeros((seeds.shape[0], k), np.int64)
    cdef int64_t[:, ::1] ends = result
    with nogil:
        for sample in range(seeds.shape[0]):
            for chunk in range((n + CHUNK - 1) // CHUNK):
                count_classes(word_at(seeds[sample], stream), chunk * CHUNK, min(n - chunk * CHUNK, <Py_ssize_t>CHUNK),
                              cumulative, &ends[sample, 0])
                spend(&interruption, CHUNK * (k + 20))
    return result


cdef check_samples(const uint64_t[::1] seeds, const int64_t[:, ::1] ends, double[:, :, ::1] points, Py_ssize_t k):
    cdef Py_ssize_t sample, c
    if not seeds.shape[0] == ends.shape[0] == points.shape[0] or ends.shape[1] != k:
        raise ValueError("each sample needs a seed, and an end for each class")
    for sample in range(ends.shape[0]):
        for c in range(k):
            if not 0 <= ends[sample, c] <= points.shape[2]:
                raise ValueError("a class ends outside its sample")


def draw_elliptical(const double[:, ::1] means, const double[:, :, ::1] roots, const int64_t[::1] groups,
                    const double[::1] degrees, const uint64_t[::1] seeds, const int64_t[:, ::1] ends,
                    double[:, :, ::1] points, const unsigned char[::1] stop):
    """Fill the samples. A root of one column holds standard deviations.

    `groups` gives each axis its place in `degrees`, or -1 if it is normal.
    """
    cdef Py_ssize_t k = means.shape[0], p = means.shape[1], n_sources = roots.shape[2], n = points.shape[2]
    cdef Py_ssize_t sample, c, axis, group, chunk, start, first, last
    cdef uint64_t seed
    cdef Interruption interruption = Interruption(&stop[0], 0)
    check_samples(seeds, ends, points, k)
    if roots.shape[0] != k or n_sources > p or not roots.shape[1] == groups.shape[0] == points.shape[1] == p:
        raise ValueError("means, roots, groups and points must have the same classes and axes")
    for axis in range(p):
        if groups[axis] >= degrees.shape[0]:
            raise ValueError("a group has no degrees of freedom")
    cdef double[:, ::1] noise = np.empty((p, CHUNK)), scales = np.empty((degrees.shape[0], CHUNK))
    with nogil:
        for sample in range(seeds.shape[0]):
            seed, c = seeds[sample], 0
            for chunk in range((n + CHUNK - 1) // CHUNK):
                start = chunk * CHUNK
                for axis in range(p):
                    fill_normal(word_at(seed, axis), start, &noise[axis, 0])
                for group in range(degrees.shape[0]):
                    fill_scales(word_at(word_at(seed, p + 1 + group), chunk), degrees[group], &scales[group, 0])
                first = start
                while first < min(start + CHUNK, n):
                    while ends[sample, c] <= first and c < k - 1:
                        c += 1
                    last = min(start + CHUNK, <Py_ssize_t>ends[sample, c] if c < k - 1 else n)
                    for axis in range(p):
                        transform(&noise[axis if n_sources == 1 else 0, first - start], &roots[c, axis, 0], n_sources,
                                  means[c, axis], last - first, &points[sample, axis, first])
                        if groups[axis] >= 0:
                            stretch(&scales[groups[axis], first - start], means[c, axis], last - first,
                                    &points[sample, axis, first])
                    first = last
                spend(&interruption, CHUNK * p * (n_sources + 40))


cdef void fill_fractions(uint64_t seed, Py_ssize_t first, Py_ssize_t last, bint systematic,
                         doubles fractions) noexcept nogil:
    """Uniform on [0, 1]: independent, or evenly spaced from a random start and shuffled as they are written."""
    cdef Py_ssize_t i, other
    cdef double start = uniform_at(seed, first)
    for i in range(first, last):
        fractions[i] = 1 - uniform_at(seed, i)
        if systematic:
            other = first + <Py_ssize_t>(fractions[i] * (i - first + 1))
            fractions[i] = fractions[other]
            fractions[other] = (i - first + start) / (last - first)


def draw_members(const double[:, ::1] rows, const int64_t[::1] columns, const int64_t[::1] pool,
                 const int64_t[::1] bounds, bint systematic, const uint64_t[::1] seeds, uint64_t stream,
                 const int64_t[:, ::1] ends, double[:, :, ::1] points, const unsigned char[::1] stop):
    """Overwrite some axes of the samples with `rows`, picked for class c from pool[bounds[c]:bounds[c + 1]]."""
    cdef Py_ssize_t sample, c, i, axis, row, first, size
    cdef uint64_t seed
    cdef Interruption interruption = Interruption(&stop[0], 0)
    check_samples(seeds, ends, points, bounds.shape[0] - 1)
    if rows.shape[1] != columns.shape[0]:
        raise ValueError("rows must have a value for each column")
    for axis in range(columns.shape[0]):
        if not 0 <= columns[axis] < points.shape[1]:
            raise ValueError("a column lies outside the samples")
    for c in range(ends.shape[1]):
        if not 0 <= bounds[c] < bounds[c + 1] <= pool.shape[0]:
            raise ValueError("each class needs a part of the pool")
    cdef double[::1] fractions = np.empty(points.shape[2])
    with nogil:
        for sample in range(seeds.shape[0]):
            seed = word_at(seeds[sample], stream)
            for c in range(ends.shape[1]):
                first, size = ends[sample, c - 1] if c else 0, bounds[c + 1] - bounds[c]
                fill_fractions(seed, first, ends[sample, c], systematic, &fractions[0])
                for i in range(first, ends[sample, c]):
                    row = pool[bounds[c] + min(<Py_ssize_t>(fractions[i] * size), size - 1)]
                    if not 0 <= row < rows.shape[0]:  # checked here, since the pool is far longer than a sample
                        raise ValueError("the pool names a row that is not there")
                    for axis in range(columns.shape[0]):
                        points[sample, columns[axis], i] = rows[row, axis]
                    spend(&interruption, 20 * (columns.shape[0] + 1))
