"""The leading eigenpairs of a stored symmetric matrix, on the calling thread.

Reflections make the matrix tridiagonal, and QR steps with Wilkinson's shift make it diagonal. Both are recorded, and
undone on the wanted vectors alone. Errors are a few roundings of the largest entry, as with LAPACK. But LAPACK wakes
its threads for any matrix over 25 rows, and they spin for a tenth of a second, which halves the speed of the next pass.
"""

from libc.float cimport DBL_EPSILON
from libc.math cimport copysign, fabs, sqrt

import numpy as np

from congruo._kernels.centring import as_tile, new_tile

from congruo._kernels.common cimport const_doubles, doubles
from congruo._kernels.lanes cimport LANES, ZEROS, dot, panels, vector

cdef double TINY = 1e-140  # beside entries of size 1; its square is still a normal number
cdef enum:
    MOST_STEPS = 30  # for each eigenvalue, on average; it takes about 2


cdef inline void add_multiple(doubles out, double weight, const_doubles line, Py_ssize_t length) noexcept nogil:
    cdef Py_ssize_t k
    for k in range(length):
        out[k] += weight * line[k]


cdef inline void reflect_rows(
    double* a, Py_ssize_t stride, Py_ssize_t first, const double* u, const double* w, const double* next_u,
    double* product,
) noexcept nogil:
    """LANES rows of A - u w' - w u', up to their diagonal block, and in the same reading their part of A next_u."""
    cdef vector totals[LANES]
    cdef vector column, u_part, w_part, next_part, value
    cdef vector* entries
    cdef Py_ssize_t j, p, last = first // LANES
    for j in range(LANES):
        totals[j] = ZEROS
    for p in range(last + 1):
        column, u_part, w_part, next_part = ZEROS, (<vector*>u)[p], (<vector*>w)[p], (<vector*>next_u)[p]
        for j in range(LANES):
            entries = <vector*>(a + (first + j) * stride) + p
            value = entries[0] - u[first + j] * w_part - w[first + j] * u_part
            entries[0] = value
            totals[j] += value * next_part
            column += value * next_u[first + j]
        if p < last:  # the diagonal block is held whole, so its rows give all of its part
            (<vector*>product)[p] += column
    for j in range(LANES):
        product[first + j] = sum_of_lanes(totals[j])


cdef inline double sum_of_lanes(vector values) noexcept nogil:
    cdef double total = 0
    cdef Py_ssize_t lane
    for lane in range(LANES):
        total += (<double*>&values)[lane]
    return total


cdef void tridiagonalise(
    double[:, ::1] a, double[:, ::1] mirrors, Py_ssize_t size, double* d, double* e
) noexcept nogil:
    """Fill the diagonal d, the entries e[i] left of it, and row i of `mirrors` with u for a reflection I - u u'."""
    cdef double* u = &mirrors[size, 0]
    cdef double* w = &mirrors[size + 1, 0]
    cdef double* product = &mirrors[size + 2, 0]
    cdef double* row
    cdef double norm
    cdef Py_ssize_t i, p
    for i in range(size - 1, -1, -1):
        row = &mirrors[i, 0]
        for p in range(i):
            row[p] = a[i, p] - u[i] * w[p] - w[i] * u[p]
        d[i], norm = a[i, i] - 2 * u[i] * w[i], sqrt(dot(row, row, i))
        if norm > TINY:  # otherwise the row is as good as zero, and so is the reflection
            e[i] = -copysign(norm, row[i - 1])
            row[i - 1] -= e[i]
            norm = 1 / sqrt(norm * fabs(row[i - 1]))
            for p in range(i):
                row[p] *= norm
        for p in range(panels(i)):
            reflect_rows(&a[0, 0], a.shape[1], p * LANES, u, w, row, product)
        add_multiple(product, -dot(row, product, i) / 2, row, i)
        u, w, product = row, product, w


cdef void qr_step(double* d, double* e, Py_ssize_t low, Py_ssize_t high, double[:, ::1] turns) noexcept nogil:
    """Chase the bulge from `low` to `high`, noting each rotation's cosine and sine."""
    cdef double half = (d[high - 1] - d[high]) / 2, square = e[high] * e[high], inverse, radius, moved, c, s
    cdef double x = d[low] - d[high] + square / (half + copysign(sqrt(half * half + square), half)), z = e[low + 1]
    cdef double corner = d[low], beside = z
    cdef Py_ssize_t k
    for k in range(low, high):
        square = x * x + z * z
        radius = sqrt(square)
        if k > low:
            e[k] = radius
        if square < TINY * TINY:  # nothing to rotate
            x = square = radius = 1
            z = 0
        # Each turn waits for the last, so the root and the division are taken side by side.
        inverse = 1 / square
        c, s = x * inverse * radius, z * inverse * radius
        moved = ((d[k + 1] - corner) * z + 2 * x * beside) * inverse
        d[k], corner = corner + z * moved, d[k + 1] - z * moved
        x, z, beside = x * moved - beside, s * e[k + 2], c * e[k + 2]
        turns[k - low, 0], turns[k - low, 1] = c, s
    d[high], e[high] = corner, x


cdef list diagonalise(double* d, double* e, Py_ssize_t size):
    """Bring the eigenvalues onto d. Returns the first row and the rotations of each step."""
    cdef Py_ssize_t low, high = size - 1
    steps = []
    while high > 0:
        low = high
        while fabs(e[low]) > DBL_EPSILON * max(fabs(d[low]), 0.5):  # e[0] is 0
            low -= 1
        e[low] = 0
        if low == high:
            high -= 1
        elif len(steps) > MOST_STEPS * size:
            raise np.linalg.LinAlgError("the eigenvalues did not converge")
        else:
            turns = np.empty((high - low, 2))
            qr_step(d, e, low, high, turns)
            steps.append((low, turns))
    return steps


cdef inline void turn_back(doubles upper, doubles lower, double c, double s, Py_ssize_t length) noexcept nogil:
    cdef Py_ssize_t k
    for k in range(length):
        upper[k], lower[k] = c * upper[k] - s * lower[k], s * upper[k] + c * lower[k]


def leading(matrix, Py_ssize_t count):
    """The `count` largest eigenvalues, descending, and their vectors as columns."""
    cdef Py_ssize_t size = len(matrix), low, length, i, k
    if matrix.shape != (size, size) or not 0 < count <= size:
        raise ValueError("the matrix must be square, with no fewer rows than the eigenvalues asked for")
    unit = np.abs(matrix).max() or 1.0
    diagonal = np.empty(size)
    cdef double[:, ::1] a = as_tile(matrix / unit), mirrors = new_tile(size + 3, size), turns, lines
    cdef double[::1] d = diagonal, e = np.zeros(size + 1)
    with nogil:
        tridiagonalise(a, mirrors, size, &d[0], &e[0])
    steps = diagonalise(&d[0], &e[0], size)
    order = np.argsort(-diagonal, kind="stable")[:count]
    vectors = new_tile(size, count)
    vectors[order, np.arange(count)] = 1
    lines = vectors
    for low, turns in reversed(steps):
        for k in range(len(turns) - 1, -1, -1):
            turn_back(&lines[low + k, 0], &lines[low + k + 1, 0], turns[k, 0], turns[k, 1], panels(count) * LANES)
    lines = vectors = as_tile(vectors[:size, :count].T)
    with nogil:
        for i in range(1, size):
            length = panels(i) * LANES
            for k in range(count):
                add_multiple(&lines[k, 0], -dot(&mirrors[i, 0], &lines[k, 0], length), &mirrors[i, 0], length)
    return diagonal[order] * unit, vectors[:count, :size].T


def rough_factor(double[:, ::1] matrix, double[:, ::1] rows, Py_ssize_t n_steps):
    """Turn random rows into X with X'X near the matrix, which is left holding the difference.

    Each row takes power steps, shifted to favour positive eigenvalues, and then leaves the matrix by Wedderburn's
    reduction. So the result is exact if there are as many rows as the rank, however few the steps.
    """
    cdef Py_ssize_t axis, i, _step, size = matrix.shape[0]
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


def orthonormalise(double[:, ::1] rows):
    """Gram-Schmidt in place. Returns the length that each row had left."""
    lengths = np.empty(rows.shape[0])
    cdef double[::1] left = lengths
    cdef Py_ssize_t i, j, size = rows.shape[1]
    with nogil:
        for i in range(rows.shape[0]):
            for j in range(i):
                add_multiple(&rows[i, 0], -dot(&rows[i, 0], &rows[j, 0], size), &rows[j, 0], size)
            left[i] = sqrt(dot(&rows[i, 0], &rows[i, 0], size))
            scale_to(&rows[i, 0], &rows[i, 0], 1 / (left[i] + TINY), size)
    return lengths
