"""Stochastic descent on the stress, in float32, a cyclic shift of the objects at a time.

Shift s pairs object i with object i + s (mod n). Each end of a pair moves a share min(step w, 1/2) of the way to the
right distance. The moves of a few vectors of pairs are worked out together and then made, while their points are at
hand. A table holds, in float32, one row of targets (or weights) per shift. Rows and axes are padded by a vector, so
that loops run in whole ones.
"""

cimport numpy as cnp
from libc.stdint cimport int32_t

from congruo._kernels.common cimport Equal, Plane, Space, Staged, Weighted, axes_t, prefetch, weighting_t
from congruo._kernels.interruption cimport Interruption, spend
from congruo._kernels.sources cimport BUFFER, TILE, Source
from congruo._kernels.stress cimport Terms, over_power
from congruo._kernels.vectors cimport TINY_SQUARE, WIDTH, if_above, inverse_roots, maximum, singles, spread

import numpy as np

cnp.import_array()

cdef enum:
    LANES = 16
    STRIP = 256
    ABREAST = 4  # vectors, so that none waits for its root or for the last one's moves
    AHEAD = 512  # targets

cdef struct StepSize:
    double share, per_weight, most  # a pair's share is min(share + per_weight w, most)
    double reach  # pairs at this squared distance or past it stay put

cdef struct Visit:
    const float* targets
    const float* weights  # NULL if all are 1 and every pair is within reach
    float* points
    singles* gaps  # room for ABREAST of each axis
    Py_ssize_t stride, n_axes
    StepSize step

cdef double UNLIMITED = 1e18  # a radius, whose square is still a float
cdef float LANE_NUMBERS[LANES]
for position in range(LANES):
    LANE_NUMBERS[position] = position


cdef inline Py_ssize_t whole_vectors(Py_ssize_t size) noexcept nogil:
    return (size + LANES - 1) & -LANES


def padded(Py_ssize_t n_rows, Py_ssize_t n):
    """Room for rows of n numbers that start on a cache line and are padded by a vector."""
    cdef Py_ssize_t width = whole_vectors(n) + LANES
    cdef cnp.ndarray memory = np.zeros(n_rows * width + LANES, np.float32)
    cdef Py_ssize_t skipped = (-<size_t>cnp.PyArray_DATA(memory) & 63) // 4
    return memory[skipped : skipped + n_rows * width].reshape(n_rows, width)


cdef inline double scaled(double value, double factor) noexcept nogil:
    return min(value * factor, 1e30) if value == value else -1


def fill_shifts(Source source not None, const Py_ssize_t[::1] shifts, double factor, float[:, ::1] table):
    """Write the rows of the listed shifts."""
    cdef int32_t rows[STRIP]
    cdef int32_t cols[STRIP]
    cdef double values[STRIP]
    cdef Py_ssize_t row, k, size, start = 0, n = source.n_cols
    if table.shape[0] != shifts.shape[0] or table.shape[1] < n:
        raise ValueError("the table does not fit the shifts")
    with nogil:
        while start < n:
            size = min(n - start, <Py_ssize_t>STRIP)
            for row in range(shifts.shape[0]):
                for k in range(size):
                    rows[k], cols[k] = start + k, start + k + shifts[row] - (n if start + k + shifts[row] >= n else 0)
                source.gather(rows, cols, size, values)
                for k in range(size):
                    table[row, start + k] = <float>scaled(values[k], factor)
            start += size


def fill_band(Source source not None, Py_ssize_t first, Py_ssize_t last, double factor, float[:, ::1] table):
    """Write a band's pairs into the table of all shifts, whose row s - 1 is shift s.

    Pair (i, i + gap) goes to shift `gap` at i or, past half way, to shift n - gap at i + gap. Either way neighbouring
    i are neighbours in the table, so a few rows at a time are skewed and transposed in cache.
    """
    cdef double buffer[BUFFER]
    cdef float skewed[LANES][TILE + LANES]
    cdef const double* values
    cdef Py_ssize_t lane, k, size, gap, low, height, top = first, n = source.n_cols
    if table.shape[0] != n // 2 or table.shape[1] < n or not 0 <= first <= last <= n:
        raise ValueError("the table or the band does not fit the objects")
    with nogil:
        while top < last:
            low = 1
            while top + low < n:
                for lane in range(min(last - top, n - top - low, <Py_ssize_t>LANES)):
                    size = min(n - top - low - lane, source.tile)
                    values = source.row(top + lane, top + lane + low, size, buffer)
                    for k in range(size):
                        skewed[lane][k] = <float>scaled(values[k], factor)
                for gap in range(low, min(low + source.tile, n - top)):
                    height = min(last - top, n - top - gap, <Py_ssize_t>LANES)
                    if 2 * gap <= n:
                        copy_column(&skewed[0][gap - low], height, &table[gap - 1, top])
                    if 2 * gap >= n:
                        copy_column(&skewed[0][gap - low], height, &table[n - gap - 1, top + gap])
                low += source.tile
            top += LANES


cdef inline void copy_column(const float* column, Py_ssize_t height, float* out) noexcept nogil:
    cdef Py_ssize_t lane
    if height == LANES:  # a known length unrolls
        for lane in range(LANES):
            out[lane] = column[lane * (TILE + LANES)]
    else:
        for lane in range(height):
            out[lane] = column[lane * (TILE + LANES)]


cdef inline singles* at(const float* values) noexcept nogil:
    return <singles*>values


cdef inline void move_pairs(axes_t* _axes, weighting_t* _weighting, Visit visit, Py_ssize_t first, Py_ssize_t partner,
                            Py_ssize_t size) noexcept nogil:
    """At most ABREAST vectors of them. Moves are added to the points in memory, since the two runs may overlap."""
    cdef Py_ssize_t k, axis, n_axes = 2 if axes_t is Plane else 3 if axes_t is Space else visit.n_axes
    cdef Py_ssize_t count = (size + WIDTH - 1) // WIDTH
    cdef singles held[3 * ABREAST]
    cdef singles squares[ABREAST]
    cdef singles forces[ABREAST]
    cdef singles* gaps = visit.gaps if axes_t is Staged else held
    cdef singles zero = spread(forces[0], 0), reach = spread(zero, visit.step.reach), share
    cdef singles base = spread(zero, visit.step.share), per_weight = spread(zero, visit.step.per_weight)
    cdef singles most = spread(zero, visit.step.most), in_last = spread(zero, size - (count - 1) * WIDTH)
    cdef float* along
    for k in range(count):
        prefetch(visit.targets + first + k * WIDTH + AHEAD)
        squares[k] = spread(zero, TINY_SQUARE)
    for axis in range(n_axes):
        along = visit.points + axis * visit.stride
        for k in range(count):
            gaps[axis * ABREAST + k] = at(along + first)[k] - at(along + partner)[k]
            squares[k] += gaps[axis * ABREAST + k] * gaps[axis * ABREAST + k]
    for k in range(count):
        share = base
        if weighting_t is Weighted:
            share = -maximum(-base - per_weight * at(visit.weights + first)[k], -most)
            share = if_above(reach, squares[k], share)
        forces[k] = share - share * at(visit.targets + first)[k] * inverse_roots(squares[k])
    forces[count - 1] = if_above(in_last, at(LANE_NUMBERS)[0], forces[count - 1])
    for axis in range(n_axes):
        for k in range(count):
            at(visit.points + axis * visit.stride + first)[k] -= forces[k] * gaps[axis * ABREAST + k]
    for axis in range(n_axes):
        for k in range(count):
            at(visit.points + axis * visit.stride + partner)[k] += forces[k] * gaps[axis * ABREAST + k]


cdef inline void move_run(axes_t* axes, weighting_t* weighting, Visit visit, Py_ssize_t first, Py_ssize_t partner,
                          Py_ssize_t size) noexcept nogil:
    while size >= ABREAST * WIDTH:
        move_pairs(axes, weighting, visit, first, partner, ABREAST * WIDTH)
        first, partner, size = first + ABREAST * WIDTH, partner + ABREAST * WIDTH, size - ABREAST * WIDTH
    if size:
        move_pairs(axes, weighting, visit, first, partner, size)


cdef inline void visit_shift(axes_t* axes, Visit visit, Py_ssize_t shift, Py_ssize_t n) noexcept nogil:
    """First the pairs that stop short of the last object, then those that wrap around."""
    cdef Py_ssize_t first, partner, size, wrapped
    for wrapped in range(2):
        first, partner, size = (n - shift) * wrapped, 0 if wrapped else shift, shift if wrapped else n - shift
        if visit.weights == NULL:
            move_run(axes, <Equal*>NULL, visit, first, partner, size)
        else:
            move_run(axes, <Weighted*>NULL, visit, first, partner, size)


cdef inline void weigh(const float* targets, const float* weights, int power, Py_ssize_t size,
                       float* out) noexcept nogil:
    """A negative target is a missing one. Under a power, a target of 0 draws identical objects together."""
    cdef float weight
    cdef Py_ssize_t k
    for k in range(size):
        weight = <float>1 if weights == NULL else weights[k]
        if power:
            weight = over_power(weight, targets[k] + <float>(1e-12 if power == 2 else 1e-20), power)
        out[k] = weight if targets[k] > <float>-0.5 else <float>0


def sweep(float[:, :, ::1] maps, Py_ssize_t n, const float[:, ::1] targets, const float[:, ::1] weights,
          Terms terms not None, const Py_ssize_t[::1] shifts, const Py_ssize_t[:, :] visits,
          const double[:, :] steps, const double[::1] radii, const unsigned char[::1] stop):
    """Each of the `padded` maps visits the rows of the tables listed for it, each with its step and radius."""
    cdef Py_ssize_t k, number, row, n_axes = maps.shape[1]
    cdef float[:, ::1] gaps = padded(n_axes, ABREAST * LANES)
    cdef float[:, ::1] weighed = padded(1, n)
    cdef double half, step, radius
    cdef Visit visit
    cdef Interruption interruption = Interruption(&stop[0], 0)
    if not (maps.shape[2] == targets.shape[1] == weighed.shape[1] and targets.shape[0] == shifts.shape[0]
            and (weights is None or weights.shape[0] == targets.shape[0] and weights.shape[1] == targets.shape[1])
            and maps.shape[0] == visits.shape[0] == steps.shape[0]
            and visits.shape[1] == steps.shape[1] == radii.shape[0]):
        raise ValueError("the maps, the tables and the visits do not fit each other")
    visit.gaps, visit.stride, visit.n_axes = at(&gaps[0, 0]), maps.shape[2], n_axes
    with nogil:
        for k in range(maps.shape[0]):
            for number in range(visits.shape[1] if visits.shape[1] and steps[k, 0] else 0):
                row, step, radius = visits[k, number], steps[k, number], min(radii[number], UNLIMITED)
                half = 0.5 if 2 * shifts[row] == n else 1  # that shift lists each pair twice
                visit.points, visit.targets, visit.weights = &maps[k, 0, 0], &targets[row, 0], NULL
                visit.step = StepSize(0, half * step, half / 2, radius * radius)
                if weights is not None:
                    visit.weights = &weights[row, 0]
                if terms.power or terms.gaps:
                    weigh(visit.targets, visit.weights, terms.power, whole_vectors(n), &weighed[0, 0])
                    visit.weights = &weighed[0, 0]
                elif weights is None:
                    visit.step.share, visit.step.per_weight = half * min(step, 0.5), 0
                    visit.weights = visit.targets if radius < UNLIMITED else NULL  # any finite row will do
                if n_axes == 2:
                    visit_shift(<Plane*>NULL, visit, shifts[row], n)
                elif n_axes == 3:
                    visit_shift(<Space*>NULL, visit, shifts[row], n)
                else:
                    visit_shift(<Staged*>NULL, visit, shifts[row], n)
                spend(&interruption, 2 * n * n_axes)
