"""Stochastic descent on the stress, in float32, a cyclic shift of the objects at a time.

Shift s pairs object i with object i + s (mod n). Each end of a pair moves a share min(step w, 1/2) of the way to the
right distance. All moves of a shift are worked out first and then made, so both loops vectorise.
A table holds, in float32, one row of targets (or weights) per shift. Rows and axes are padded, so that loops run in
whole vectors, and the first objects are repeated past the last, so that a vector can straddle the wrap.
"""

cimport numpy as cnp
from libc.stdint cimport int32_t
from libc.string cimport memcpy

from congruo._kernels.common cimport Plane, Space, Staged, axes_t
from congruo._kernels.interruption cimport Interruption, spend
from congruo._kernels.sources cimport BUFFER, TILE, Source
from congruo._kernels.stress cimport Terms, over_power
from congruo._kernels.vectors cimport TINY_SQUARE, WIDTH, if_above, inverse_roots, maximum, singles, spread

import numpy as np

cnp.import_array()

cdef enum:
    LANES = 16
    STRIP = 256

cdef struct StepSize:
    double share, per_weight, most  # a pair's share is min(share + per_weight w, most)
    double reach  # pairs at this squared distance or past it stay put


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


cdef inline void plan_axes(axes_t* _axes, const float* targets, const float* weights, StepSize step, Py_ssize_t size,
                           const float* own, const float* other, Py_ssize_t stride, float* moves) noexcept nogil:
    """When staged, `moves` holds the squared distances, and takes the share of its gap that each pair closes."""
    cdef Py_ssize_t k, axis, n_axes = 2 if axes_t is Plane else 3 if axes_t is Space else 0
    cdef singles gaps[3]
    cdef singles zero = spread(at(own)[0], 0), tiny = spread(zero, TINY_SQUARE), reach = spread(zero, step.reach)
    cdef singles base = spread(zero, step.share), per_weight = spread(zero, step.per_weight)
    cdef singles most = spread(zero, step.most), square, share, force
    for k in range(size // WIDTH):
        square = at(moves)[k] if axes_t is Staged else tiny
        for axis in range(n_axes):
            gaps[axis] = at(own + axis * stride)[k] - at(other + axis * stride)[k]
            square += gaps[axis] * gaps[axis]
        share = -maximum(-base - per_weight * at(weights)[k], -most)
        share = if_above(reach, square, share)
        force = share - share * at(targets)[k] * inverse_roots(square)
        if axes_t is Staged:
            at(moves)[k] = force
        for axis in range(n_axes):
            at(moves + axis * stride)[k] = force * gaps[axis]


cdef void plan(const float* targets, const float* weights, StepSize step, Py_ssize_t start, Py_ssize_t partner,
               Py_ssize_t size, const float* points, Py_ssize_t stride, Py_ssize_t n_axes, float* moves) noexcept nogil:
    cdef const float* own = points + start
    cdef const float* other = points + partner
    cdef float* forces = moves + n_axes * stride + start
    cdef Py_ssize_t axis, k
    size = whole_vectors(size)
    targets, weights = targets + start, weights + start
    if n_axes == 2:
        plan_axes(<Plane*>NULL, targets, weights, step, size, own, other, stride, moves + start)
    elif n_axes == 3:
        plan_axes(<Space*>NULL, targets, weights, step, size, own, other, stride, moves + start)
    else:
        for k in range(size):
            forces[k] = 1e-30
        for axis in range(n_axes):
            add_squares(own + axis * stride, other + axis * stride, size, forces)
        plan_axes(<Staged*>NULL, targets, weights, step, size, own, other, 0, forces)
        for axis in range(n_axes):
            scale_gaps(own + axis * stride, other + axis * stride, forces, size, moves + axis * stride + start)


cdef inline void add_squares(const float* own, const float* other, Py_ssize_t size, float* out) noexcept nogil:
    cdef Py_ssize_t k
    for k in range(size):
        out[k] += (own[k] - other[k]) * (own[k] - other[k])


cdef inline void scale_gaps(const float* own, const float* other, const float* forces, Py_ssize_t size,
                            float* out) noexcept nogil:
    cdef Py_ssize_t k
    for k in range(size):
        out[k] = forces[k] * (own[k] - other[k])


cdef inline void move(float* points, const float* own, const float* other, Py_ssize_t size) noexcept nogil:
    cdef Py_ssize_t k
    for k in range(whole_vectors(size)):
        points[k] += other[k] - own[k]


cdef inline void wrap(float* values, Py_ssize_t n) noexcept nogil:
    cdef float first[LANES]
    memcpy(first, values, sizeof(first))
    memcpy(values + n, first, sizeof(first))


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


cdef inline void visit_shift(const float* targets, const float* weights, StepSize step, Py_ssize_t offset, Py_ssize_t n,
                             float* points, Py_ssize_t stride, Py_ssize_t n_axes, float* moves) noexcept nogil:
    cdef Py_ssize_t axis, head = whole_vectors(n - offset)
    cdef float* along
    for axis in range(n_axes):
        wrap(points + axis * stride, n)
    plan(targets, weights, step, 0, offset, head, points, stride, n_axes, moves)
    if head < n:
        plan(targets, weights, step, head, head + offset - n, n - head, points, stride, n_axes, moves)
    head = whole_vectors(offset)
    for axis in range(n_axes):
        along = moves + axis * stride
        wrap(along, n)
        move(points + axis * stride, along, along + n - offset, head)
        move(points + axis * stride + head, along + head, along + head - offset, n - head)


def sweep(float[:, :, ::1] maps, Py_ssize_t n, const float[:, ::1] targets, const float[:, ::1] weights,
          Terms terms not None, const Py_ssize_t[::1] shifts, const Py_ssize_t[:, :] visits,
          const double[:, :] steps, const double[::1] radii, const unsigned char[::1] stop):
    """Each of the `padded` maps visits the rows of the tables listed for it, each with its step and radius."""
    cdef Py_ssize_t k, visit, row, n_axes = maps.shape[1]
    cdef float[:, ::1] moves = padded(n_axes + 1, n)
    cdef float[:, ::1] weighed = padded(1, n)
    cdef const float* row_weights
    cdef double half
    cdef StepSize step
    cdef Interruption interruption = Interruption(&stop[0], 0)
    if not (maps.shape[2] == targets.shape[1] == moves.shape[1] and targets.shape[0] == shifts.shape[0]
            and (weights is None or weights.shape[0] == targets.shape[0] and weights.shape[1] == targets.shape[1])
            and maps.shape[0] == visits.shape[0] == steps.shape[0]
            and visits.shape[1] == steps.shape[1] == radii.shape[0]):
        raise ValueError("the maps, the tables and the visits do not fit each other")
    with nogil:
        for k in range(maps.shape[0]):
            for visit in range(visits.shape[1] if visits.shape[1] and steps[k, 0] else 0):
                row = visits[k, visit]
                half = 0.5 if 2 * shifts[row] == n else 1  # that shift lists each pair twice
                step = StepSize(0, half * steps[k, visit], half / 2, radii[visit] * radii[visit])
                row_weights = NULL
                if weights is not None:
                    row_weights = &weights[row, 0]
                if terms.power or terms.gaps:
                    weigh(&targets[row, 0], row_weights, terms.power, whole_vectors(n), &weighed[0, 0])
                    row_weights = &weighed[0, 0]
                elif weights is None:  # any finite row will do
                    row_weights, step.share, step.per_weight = &targets[row, 0], step.per_weight, 0
                visit_shift(&targets[row, 0], row_weights, step, shifts[row], n, &maps[k, 0, 0], maps.shape[2], n_axes,
                            &moves[0, 0])
                spend(&interruption, 2 * n * n_axes)
