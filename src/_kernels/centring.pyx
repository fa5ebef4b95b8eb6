"""Passes over a table that is centred as it is read: a_ij = (x_ij - shift_j) factor_j - offset_j.

`recipe` holds shift, factor and offset as its three rows. Each pass copies a few rows, whatever their strides and
precision, into a float64 tile that stays in cache. Tiles are padded with zeros to whole vectors and whole groups of
lines, so that products are taken GROUP x GROUP at a time, in registers, with no remainder loop.
"""

from libc.math cimport fabs
from libc.string cimport memset

import numpy as np

from congruo._kernels.common cimport const_doubles, doubles, prefetch, real

cdef enum:
    GROUP = 4
    STACK = 8
    LANES = 8
    CACHE_LINE = 64
    DEPTH = 392  # rows in a tile stored by column: 49 cache lines, so that columns fall in different cache sets


cdef inline Py_ssize_t padded(Py_ssize_t size, Py_ssize_t multiple) noexcept nogil:
    return (size + multiple - 1) & -multiple


cdef double[:, ::1] new_tile(Py_ssize_t lines, Py_ssize_t length):
    """Zeros, each line starting on a cache line."""
    lines, length = padded(lines, GROUP), padded(length, LANES)
    cdef double[::1] memory = np.zeros(lines * length + LANES)
    cdef Py_ssize_t skip = (-<size_t>&memory[0] // sizeof(double)) % LANES
    return memory.base[skip:skip + lines * length].reshape(lines, length)


cdef inline void load(
    const real[:, :] table, Py_ssize_t start, Py_ssize_t count, const_doubles recipe,
    doubles tile, Py_ssize_t row_step, Py_ssize_t column_step,
) noexcept nogil:
    cdef Py_ssize_t i, j, width = table.shape[1], rows_ahead = 1 + 1024 // width
    cdef Py_ssize_t down = table.strides[0] // <Py_ssize_t>sizeof(real)
    cdef Py_ssize_t across = table.strides[1] // <Py_ssize_t>sizeof(real)
    cdef const real* x = &table[start, 0]
    if across == 1:
        for i in range(count):
            for j in range(1 + width * <Py_ssize_t>sizeof(real) // CACHE_LINE):
                prefetch(<const void*>(<size_t>x + (i + rows_ahead) * down * sizeof(real) + j * CACHE_LINE))
            for j in range(width):
                tile[i * row_step + j * column_step] = centred(x[i * down + j], recipe + j, width)
    else:
        for j in range(width):
            for i in range(count // LANES):
                prefetch(<const void*>(<size_t>x + ((i * LANES + count) * down + j * across) * sizeof(real)))
            for i in range(count):
                tile[i * row_step + j * column_step] = centred(x[i * down + j * across], recipe + j, width)


cdef inline double centred(double value, const double* recipe, Py_ssize_t width) noexcept nogil:
    return (value - recipe[0]) * recipe[width] - recipe[2 * width]


cdef inline void add_dots(
    const_doubles left, const_doubles right, Py_ssize_t length, doubles out, Py_ssize_t out_step
) noexcept nogil:
    """out[a, b] += left[a] . right[b] for a group of lines on each side."""
    cdef double dots[GROUP][GROUP]
    cdef Py_ssize_t a, b, k
    for a in range(GROUP):
        for b in range(GROUP):
            dots[a][b] = 0
    for k in range(length & -LANES):
        for a in range(GROUP):
            for b in range(GROUP):
                dots[a][b] += left[a * length + k] * right[b * length + k]
    for a in range(GROUP):
        for b in range(GROUP):
            out[a * out_step + b] += dots[a][b]


cdef inline void add_multiples(
    const_doubles lines, const_doubles weights, Py_ssize_t weight_step, Py_ssize_t length,
    doubles first, doubles second,
) noexcept nogil:
    """Add to `first` and `second` the combinations of STACK lines given by two columns of weights."""
    cdef Py_ssize_t a, k
    cdef double one, other
    for k in range(length & -LANES):
        one, other = first[k], second[k]
        for a in range(STACK):
            one += weights[a * weight_step] * lines[a * length + k]
            other += weights[a * weight_step + 1] * lines[a * length + k]
        first[k], second[k] = one, other


cdef inline double sum_of_squares(const_doubles line, Py_ssize_t length) noexcept nogil:
    cdef double total = 0
    cdef Py_ssize_t k
    for k in range(length & -LANES):
        total += line[k] * line[k]
    return total


cdef check_recipe(const double[:, ::1] recipe, Py_ssize_t width):
    if recipe.shape[0] != 3 or recipe.shape[1] != width or width == 0:
        raise ValueError("the centring does not fit the columns of the table")


def centre(const real[:, :] table, const double[:, ::1] recipe):
    """The centred table, stored by row or by column as the table is."""
    check_recipe(recipe, table.shape[1])
    cdef Py_ssize_t height = table.shape[0], width = table.shape[1]
    cdef bint by_row = table.strides[1] == sizeof(real)
    result = np.empty((height, width), order="C" if by_row else "F")
    cdef double[:, :] out = result
    if height:
        with nogil:
            load(table, 0, height, &recipe[0, 0], &out[0, 0], width if by_row else 1, 1 if by_row else height)
    return result


def moments(const real[:, :] table, const double[:, ::1] recipe, bint crossed):
    """Rows of column sums: of a, of |a| and of a^2. If `crossed`, the rows of A'A follow."""
    check_recipe(recipe, table.shape[1])
    cdef Py_ssize_t height = table.shape[0], width = table.shape[1], start = 0, count, i, j, k
    cdef double[:, ::1] tile = new_tile(width, min(height, DEPTH))
    cdef Py_ssize_t lines = tile.shape[0], depth = tile.shape[1]
    result = np.zeros((3 + lines * crossed, lines))
    cdef double[:, ::1] sums = result
    cdef double total, size
    with nogil:
        while start < height:
            count = min(depth, height - start)
            if count < depth:
                memset(&tile[0, 0], 0, lines * depth * sizeof(double))
            load(table, start, count, &recipe[0, 0], &tile[0, 0], 1, depth)
            for j in range(width):
                total = size = 0
                for i in range(depth & -LANES):
                    total += tile[j, i]
                    size += fabs(tile[j, i])
                sums[0, j] += total
                sums[1, j] += size
                sums[2, j] += sum_of_squares(&tile[j, 0], depth)
            for j in range(lines // GROUP * crossed):
                for k in range(j + 1):
                    add_dots(&tile[j * GROUP, 0], &tile[k * GROUP, 0], depth, &sums[3 + j * GROUP, k * GROUP], lines)
            start += count
        for j in range(width * crossed):
            for k in range(j):
                sums[3 + k, j] = sums[3 + j, k]
    return result[:3 + width, :width]


def as_lines(vectors):
    """The columns of `vectors`, laid out for `project`."""
    lines = np.asarray(new_tile(vectors.shape[1], vectors.shape[0]))
    lines[:vectors.shape[1], :vectors.shape[0]] = vectors.T
    return lines


def project(
    const real[:, :] table, const double[:, ::1] recipe, const double[:, ::1] lines not None,
    double[:, ::1] scores not None, double[::1] squares not None, bint back,
):
    """Fill `scores` with A V and `squares` with the rows' squared lengths. If `back`, return A'A V instead."""
    check_recipe(recipe, table.shape[1])
    cdef Py_ssize_t height = table.shape[0], width = table.shape[1], start = 0, count, i, k
    cdef Py_ssize_t n_axes = scores.shape[1], n_lines = padded(n_axes, GROUP), length = padded(width, LANES)
    if (lines.shape[0], lines.shape[1], scores.shape[0], squares.shape[0]) != (n_lines, length, height, height):
        raise ValueError("the axes do not fit the table")
    # A shallow tile of long rows stays in cache, but a table stored by column is best read in longer runs.
    cdef Py_ssize_t depth = STACK if table.strides[1] == sizeof(real) and width > 256 >= 8 * n_axes else 4 * STACK
    cdef double[:, ::1] tile = new_tile(depth, width), dots = np.empty((depth, n_lines))
    cdef double[:, ::1] returned = new_tile(n_lines * back, width)
    with nogil:
        while start < height:
            count = min(depth, height - start)
            if count < depth:
                memset(&tile[0, 0], 0, depth * length * sizeof(double))
            load(table, start, count, &recipe[0, 0], &tile[0, 0], length, 1)
            memset(&dots[0, 0], 0, depth * n_lines * sizeof(double))
            for k in range(n_lines // GROUP):
                for i in range(depth // GROUP):
                    add_dots(&tile[i * GROUP, 0], &lines[k * GROUP, 0], length, &dots[i * GROUP, k * GROUP], n_lines)
            if not back:
                for i in range(count):
                    squares[start + i] = sum_of_squares(&tile[i, 0], length)
                for k in range(n_axes):
                    for i in range(count):
                        scores[start + i, k] = dots[i, k]
            for i in range(depth // STACK * back):
                for k in range(0, n_axes, 2):
                    add_multiples(
                        &tile[i * STACK, 0], &dots[i * STACK, k], n_lines, length, &returned[k, 0], &returned[k + 1, 0]
                    )
            start += count
    return np.asarray(returned)[:n_axes, :width].T
