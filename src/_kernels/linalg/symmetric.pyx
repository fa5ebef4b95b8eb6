"""A rough factor of a small stored symmetric matrix, by power iteration."""

from libc.math cimport sqrt

import numpy as np

from congruo._kernels.common cimport const_doubles, doubles
from congruo._kernels.lanes cimport dot

cdef double TINY = 1e-140  # beside entries of size 1; its square is still a normal number


cdef inline void add_multiple(doubles out, double weight, const_doubles line, Py_ssize_t length) noexcept nogil:
    cdef Py_ssize_t k
    for k in range(length):
        out[k] += weight * line[k]


def rough_factor(double[:, ::1] matrix not None, double[:, ::1] rows not None, Py_ssize_t n_steps):
    """Turn random rows into X with X'X near the matrix, which is left holding the difference.

    Each row takes power steps, shifted to favour positive eigenvalues, and then leaves the matrix by Wedderburn's
    reduction. So the result is exact if there are as many rows as the rank, however few the steps.
    """
    cdef Py_ssize_t axis, i, _step, size = matrix.shape[0]
    if not 0 < size == matrix.shape[1] == rows.shape[1]:
        raise ValueError("the rows do not fit a square matrix")
    cdef double[::1] image = np.empty(size)
    cdef double* row
    cdef double length = 0, quotient = 0, floor = 0
    for axis in range(rows.shape[0]):
        row = &rows[axis, 0]
        for _step in range(n_steps + 1):
            scale_to(row, row, 1 / (sqrt(dot(row, row, size)) + TINY), size)
            for i in range(size):
                image[i] = dot(&matrix[i, 0], row, size)
            length, quotient = sqrt(dot(&image[0], &image[0], size)), dot(&image[0], row, size)
            scale_to(row, row, length / 4, size)
            add_multiple(row, 1, &image[0], size)
        floor = max(floor, 1e-13 * length)
        scale_to(row, &image[0], 1 / sqrt(quotient) if quotient > max(floor, length / 2) else 0, size)
        for i in range(size):
            add_multiple(&matrix[i, 0], -row[i], row, size)


cdef inline void scale_to(double* out, const double* line, double factor, Py_ssize_t length) noexcept nogil:
    cdef Py_ssize_t k
    for k in range(length):
        out[k] = factor * line[k]
