"""Placing objects one at a time against fixed anchors, each from the best of several starts."""

from libc.math cimport INFINITY, M_SQRT1_2, sqrt
from libc.string cimport memcpy

from congruo._kernels.common cimport const_doubles
from congruo._kernels.stress cimport Terms
from congruo._kernels.new_object cimport NewObject
from congruo._kernels.sources cimport BUFFER, Source, Walk, advance, walk_over

import numpy as np


cdef inline double weigh_squares(const_doubles values, const_doubles lever, Py_ssize_t size) noexcept nogil:
    cdef double total = 0
    cdef Py_ssize_t k
    for k in range(size):
        total += values[k] * values[k] * lever[k]
    return total


def project_squares(Source source not None, const double[:, ::1] lever):
    """source**2 @ lever.T, each row on its own, so that its result does not depend on the others."""
    if lever.shape[1] != source.n_cols:
        raise ValueError("the lever does not fit the source")
    result = np.zeros((source.n_rows, lever.shape[0]))
    cdef double[:, ::1] out = result
    cdef double buffer[BUFFER]
    cdef const double* values
    cdef Py_ssize_t axis
    cdef Walk walk = walk_over(source, 0, source.n_rows, False)
    with nogil:
        while advance(&walk):
            values = source.at(&walk, buffer)
            for axis in range(lever.shape[0]):
                out[walk.i, axis] += weigh_squares(values, &lever[axis, walk.start], walk.size)
    return result


cdef int search(NewObject new, const double[:, ::1] frame, double* x, double* pivot) except -1 nogil:
    """Whether the first start is clearly beaten by the nearest anchor, or by the best point's mirror image or turns.

    The turns are tried only once a rival minimum is found or likely.
    """
    cdef Py_ssize_t axis, move, n_axes = new.size
    cdef double thin = 0, wide = 0
    for axis in range(n_axes):
        x[axis] = new.fine[(2 + axis) * new.width + new.nearest]
    cdef bint beaten = new.attempt(x)
    memcpy(pivot, new.best, 8 * n_axes)
    for axis in range(n_axes):
        thin += (pivot[axis] - frame[0, axis]) * frame[1, axis]
        wide += (pivot[axis] - frame[0, axis]) * frame[2, axis]
    cdef double[4] thins = [-thin, -thin, wide, -wide]
    cdef double[4] wides = [wide, -wide, -thin, thin]
    for move in range(4):
        if move and not (new.rival and n_axes > 1):
            break
        for axis in range(n_axes):
            x[axis] = pivot[axis] + (thins[move] - thin) * frame[1, axis] + (wides[move] - wide) * frame[2, axis]
        beaten |= new.attempt(x)
    return beaten


cdef int search_around(NewObject new, const double[:, ::1] frame, const double* centre, double radius,
                       double* x) except -1 nogil:
    """Whether the best place is clearly beaten from one of four starts on a circle, in the frame's diagonals."""
    cdef Py_ssize_t axis
    cdef double thin, wide
    cdef bint beaten = False
    for thin in (-1.0, 1.0):
        for wide in (-1.0, 1.0):
            for axis in range(new.size):
                x[axis] = centre[axis] + radius * M_SQRT1_2 * (thin * frame[1, axis] + wide * frame[2, axis])
            beaten |= new.attempt(x)
    return beaten


def place(Terms terms not None, const double[:, ::1] anchors, double[:, ::1] points, const double[:, ::1] lever,
          const double[::1] offset, const double[:, ::1] frame, Py_ssize_t max_iter, *, bint every_start=False,
          double spacing=INFINITY, bint rough=False):
    """Move each row of `points` from its start to its best place.

    A start of NaN means lever @ delta^2 + offset. `frame` holds the anchors' centre, their thinnest direction and
    their widest; without it no other start is tried. Given the `spacing` of the anchors, starts around the whole
    map and around the best place are tried too. If `rough`, the best start is not finished.

    Returns two masks of the rows: those whose first start was beaten, and those with a target of 0.
    """
    cdef Py_ssize_t i, axis, n_axes = anchors.shape[0], n = anchors.shape[1]
    if not (terms.targets.n_cols == n and terms.targets.n_rows == points.shape[0] and points.shape[1] == n_axes
            and (lever is None or lever.shape[0] == offset.shape[0] == n_axes and lever.shape[1] == n)
            and (frame is None or frame.shape[0] == 3 and frame.shape[1] == n_axes)):
        raise ValueError("the terms, the points or their starts do not fit the anchors")
    cdef NewObject new = NewObject(anchors, spacing, max_iter)
    cdef double[::1] x = np.zeros(n_axes + 1), pivot = np.zeros(n_axes + 1)
    masks = np.zeros((2, points.shape[0]), np.uint8)
    cdef unsigned char[::1] beaten = masks[0], has_zero = masks[1]
    with nogil:
        for i in range(points.shape[0]):
            new.read(terms, i)
            for axis in range(n_axes):
                x[axis] = points[i, axis]
                if x[axis] != x[axis] and lever is not None:
                    x[axis] = weigh_squares(new.fine, &lever[axis, 0], n) + offset[axis]
                new.best[axis] = x[axis]
            if frame is not None:
                new.attempt(&x[0])
                new.rival |= every_start
                beaten[i] = search(new, frame, &x[0], &pivot[0])
                if spacing < INFINITY:
                    beaten[i] |= search_around(new, frame, &frame[0, 0], sqrt(new.normaliser), &x[0])
                    # Each anchor is a peak of the stress, which can hide a lower place just beyond it.
                    beaten[i] |= search_around(new, frame, new.best, spacing, &x[0])
            if not rough:
                new.settle(new.best, False, max_iter)
            has_zero[i] = new.n_zeros > 0
            memcpy(&points[i, 0], new.best, 8 * n_axes)
    return masks.view(bool)
