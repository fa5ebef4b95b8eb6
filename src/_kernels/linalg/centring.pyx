"""Passes over a table that is centred as it is read: a_ij = (x_ij - shift_j) factor_j - offset_j.

`recipe` holds shift, factor and offset as its three rows. Each pass copies a few rows, whatever their strides and
precision, into a float64 tile that stays in cache. Tiles are padded with zeros to whole vectors both ways, so that
products are summed in registers, LANES rows by three vectors at a time, with no remainder loop.

With BLAS on centred slabs instead, `pca` took 4.2 times as long on 300,000 x 20, and 2.7 times on 30,000 x 200.
"""

cimport numpy as cnp
from libc.string cimport memset

import numpy as np

from congruo._kernels.common cimport prefetch, real
from congruo._kernels.lanes cimport LANES, ZEROS, dot, magnitudes, panels, vector
from congruo._kernels.scratch cimport aligned

cnp.import_array()

# A block of products keeps its sums in registers only if it is inlined, which GCC would decide by the module's size.
cdef extern from *:
    ctypedef void forced_void "__attribute__((always_inline)) void"

# Past this a triangle of products for each block of rows is too large, or narrow vectors lose too much to BLAS.
MOST_FUSED_COLUMNS = 1024 if LANES > 2 else 256

cdef enum:
    DEPTH = 128  # rows in a tile

ctypedef struct Grid:  # entry (i, j) lies at i * down + (j // LANES) * across + j % LANES
    double* start
    Py_ssize_t down
    Py_ssize_t across


cdef inline vector* at(Grid grid, Py_ssize_t row, Py_ssize_t panel) noexcept nogil:
    return <vector*>(grid.start + row * grid.down + panel * grid.across)


cdef inline Grid by_row(const double[:, ::1] matrix) noexcept nogil:
    return Grid(<double*>&matrix[0, 0], matrix.shape[1], LANES)


cpdef new_tile(Py_ssize_t height, Py_ssize_t width):
    """Aligned zeros. Rows are an odd number of vectors long, so that they fall in different cache sets."""
    cdef cnp.npy_intp[2] shape = [panels(height) * LANES, (panels(width) | 1) * LANES]
    cdef cnp.npy_intp size = shape[0] * shape[1] + LANES
    cdef cnp.ndarray memory = cnp.PyArray_EMPTY(1, &size, cnp.NPY_FLOAT64, 0)
    cdef char* start = <char*>cnp.PyArray_DATA(memory)
    with nogil:  # a page of np.zeros that is read and then written faults twice, and interrupts the other threads
        memset(start, 0, size * sizeof(double))
    tile = cnp.PyArray_SimpleNewFromData(2, shape, cnp.NPY_FLOAT64, start + -<size_t>start % sizeof(vector))
    cnp.set_array_base(tile, memory)
    return tile


cdef inline vector centred(const real* x, Py_ssize_t step, const double* recipe, Py_ssize_t width) noexcept nogil:
    cdef double values[LANES]
    cdef Py_ssize_t lane
    for lane in range(LANES):
        values[lane] = x[lane * step]
    cdef vector shift = (<vector*>recipe)[0], factor = (<vector*>(recipe + width))[0]
    return ((<vector*>values)[0] - shift) * factor - (<vector*>(recipe + 2 * width))[0]


cdef void load(
    const real[:, :] table, Py_ssize_t start, Py_ssize_t count, const double* recipe, Grid tile
) noexcept nogil:
    cdef Py_ssize_t i, j, p, width = table.shape[1], whole = width // LANES, ahead = 1 + 1024 // width
    cdef Py_ssize_t down = table.strides[0] // <Py_ssize_t>sizeof(real)
    cdef Py_ssize_t across = table.strides[1] // <Py_ssize_t>sizeof(real)
    cdef const real* x = &table[start, 0]
    cdef double* rest
    if across == 1:
        for i in range(count):
            for p in range(whole):
                fetch(x, (i + ahead) * down + p * LANES)
                at(tile, i, p)[0] = centred(x + i * down + p * LANES, 1, recipe + p * LANES, width)
            fetch(x, (i + ahead) * down + width - 1)
    else:
        for p in range(whole):
            for i in range(count):
                fetch(x, (count + i) * down + (p * LANES + (i & LANES - 1)) * across)
                at(tile, i, p)[0] = centred(x + i * down + p * LANES * across, across, recipe + p * LANES, width)
    for j in range(whole * LANES, width):
        rest = <double*>at(tile, 0, whole) + j % LANES
        for i in range(count):
            fetch(x, (count + i) * down + j * across)
            rest[i * tile.down] = (x[i * down + j * across] - recipe[j]) * recipe[width + j] - recipe[2 * width + j]


cdef inline void fetch(const real* x, Py_ssize_t position) noexcept nogil:
    prefetch(<const void*>(<size_t>x + position * sizeof(real)))  # as an integer, since it may lie past the table


cdef inline forced_void add_block(
    const double* left, Py_ssize_t down, Py_ssize_t along, Grid right, Py_ssize_t length, Grid out,
    Py_ssize_t first, Py_ssize_t count,
) noexcept nogil:
    cdef vector sums[LANES][3]
    cdef Py_ssize_t a, b, k
    for a in range(LANES):
        for b in range(count):
            sums[a][b] = ZEROS
    for k in range(length):
        for a in range(LANES):
            for b in range(count):
                sums[a][b] += left[a * down + k * along] * at(right, k, first + b)[0]
    for a in range(LANES):
        for b in range(count):
            at(out, a, first + b)[0] += sums[a][b]


cdef inline forced_void add_product(
    const double* left, Py_ssize_t down, Py_ssize_t along, Grid right, Py_ssize_t length, Grid out,
    Py_ssize_t n_panels,
) noexcept nogil:
    """out += L R, for LANES rows L_ak = left[a * down + k * along] and the first panels of `right`."""
    cdef Py_ssize_t p
    for p in range(n_panels // 3):
        add_block(left, down, along, right, length, out, 3 * p, 3)
    if n_panels % 3 == 2:  # each count is a constant, so that the sums stay in registers
        add_block(left, down, along, right, length, out, n_panels - 2, 2)
    elif n_panels % 3 == 1:
        add_block(left, down, along, right, length, out, n_panels - 1, 1)


cdef inline Grid below(Grid grid, Py_ssize_t row) noexcept nogil:
    return Grid(<double*>at(grid, row, 0), grid.down, grid.across)


cdef inline Grid beyond(Grid grid, Py_ssize_t panel) noexcept nogil:
    return Grid(<double*>at(grid, 0, panel), grid.down, grid.across)


cdef check_recipe(const double[:, ::1] recipe, Py_ssize_t width):
    if recipe is None or recipe.shape[0] != 3 or recipe.shape[1] != width or width == 0:
        raise ValueError("the centring does not fit the columns of the table")


def centre(const real[:, :] table, const double[:, ::1] recipe):
    """The centred table."""
    check_recipe(recipe, table.shape[1])
    cdef Py_ssize_t height = table.shape[0], start = 0
    cdef double[:, ::1] out = np.empty((height, table.shape[1]))
    with nogil:
        while start < height:
            load(table, start, min(DEPTH, height - start), &recipe[0, 0], below(by_row(out), start))
            start += DEPTH
    return out.base


cdef void add_columns(Grid tile, Py_ssize_t count, Py_ssize_t n_panels, Grid sums) noexcept nogil:
    cdef vector value, total, size, square
    cdef Py_ssize_t i, p
    for p in range(n_panels):
        total = size = square = ZEROS
        for i in range(count):
            value = at(tile, i, p)[0]
            total += value
            size += magnitudes(value)
            square += value * value
        at(sums, 0, p)[0] += total
        at(sums, 1, p)[0] += size
        at(sums, 2, p)[0] += square


cdef void add_strips(
    Grid tile, Py_ssize_t count, Py_ssize_t n_panels, Grid products, Py_ssize_t part, Py_ssize_t n_parts
) noexcept nogil:
    """The lower triangle of A'A, in strips of three panels, which stay in the first cache as the others pass."""
    cdef Py_ssize_t p, first = 3 * part
    while first < n_panels:
        for p in range(first, n_panels):
            add_product(
                <double*>at(tile, 0, p), 1, LANES, beyond(tile, first), count,
                beyond(below(products, p * LANES), first), min(3, p + 1 - first),
            )
        first += 3 * n_parts


cdef inline Grid by_panel(list keep, Py_ssize_t depth, Py_ssize_t n_panels) except *:
    cdef Py_ssize_t length = (depth | 1) * LANES
    return Grid(aligned(keep, n_panels * length), LANES, length)


def moments(const real[:, :] table, const double[:, ::1] recipe, bint crossed):
    """Rows of column sums: of a, of |a| and of a^2. If `crossed`, the lower triangle of A'A follows."""
    check_recipe(recipe, table.shape[1])
    cdef Py_ssize_t height = table.shape[0], width = table.shape[1], n_panels = panels(width), start = 0, count
    cdef Py_ssize_t depth = min(height, DEPTH if crossed else DEPTH // 4)
    keep, result = [], new_tile(3 + n_panels * LANES * crossed, width)
    cdef Grid tile = by_panel(keep, depth, n_panels), sums = by_row(result)
    with nogil:
        while start < height:
            count = min(depth, height - start)
            load(table, start, count, &recipe[0, 0], tile)
            add_columns(tile, count, n_panels, sums)
            if crossed:
                add_strips(tile, count, n_panels, below(sums, 3), 0, 1)
            start += count
    return result[:3 + width * crossed, :width]


def add_cross_products(
    const real[:, :] table, const double[:, ::1] recipe, double[:, ::1] products not None, Py_ssize_t part,
    Py_ssize_t n_parts,
):
    """Add one part of the lower triangle of A'A to a tile that threads share. How many parts changes no bit."""
    check_recipe(recipe, table.shape[1])
    cdef Py_ssize_t height = table.shape[0], n_panels = panels(table.shape[1]), start = 0, count
    if min(products.shape[0], products.shape[1]) < n_panels * LANES or not 0 <= part < n_parts:
        raise ValueError("the products do not fit the table")
    keep = []
    cdef Grid tile = by_panel(keep, DEPTH, n_panels), sums = by_row(products)
    with nogil:
        while start < height:
            count = min(DEPTH, height - start)
            load(table, start, count, &recipe[0, 0], tile)
            add_strips(tile, count, n_panels, sums, part, n_parts)
            start += count


cdef const double* first_row_recipe(list keep, const real[:, :] table, bint center) except NULL:
    cdef Py_ssize_t j, width = table.shape[1]
    cdef double* recipe = aligned(keep, 3 * width)
    for j in range(width):
        recipe[j], recipe[width + j] = table[0, j] if center else 0, 1
    return recipe


def joint_moments(const real[:, :] x, const real[:, :] y, Py_ssize_t start, Py_ssize_t stop, bint center):
    """Crossed `moments` of some rows of two tables side by side, each padded to whole vectors.

    If `center`, they are measured from the tables' first row.
    """
    if not 0 <= start < stop <= min(x.shape[0], y.shape[0]) or min(x.shape[1], y.shape[1]) == 0:
        raise ValueError("the rows lie outside the tables")
    cdef Py_ssize_t split = panels(x.shape[1]), n_panels = split + panels(y.shape[1]), count
    keep, result = [], new_tile(3 + n_panels * LANES, n_panels * LANES)
    cdef Grid tile = by_panel(keep, min(stop - start, DEPTH), n_panels), sums = by_row(result)
    cdef const double* x_recipe = first_row_recipe(keep, x, center)
    cdef const double* y_recipe = first_row_recipe(keep, y, center)
    with nogil:
        while start < stop:
            count = min(DEPTH, stop - start)
            load(x, start, count, x_recipe, tile)
            load(y, start, count, y_recipe, beyond(tile, split))
            add_columns(tile, count, n_panels, sums)
            add_strips(tile, count, n_panels, below(sums, 3), 0, 1)
            start += count
    return result


def block_squares(const double[:, ::1] sums, Py_ssize_t x_width, Py_ssize_t y_width, double share):
    """From `joint_moments`: |X'X|^2, |X'Y|^2 and |Y'Y|^2, then each table's sum of squares and the part in its means.

    A `share` of 1 / n centres the tables, and 0 leaves them as they are.
    """
    cdef Py_ssize_t j, k, split = panels(x_width) * LANES
    cdef double product
    cdef double[3] norms = [0, 0, 0]
    cdef double[2] squares = [0, 0], in_means = [0, 0]
    if sums.shape[0] < 3 + split + y_width or sums.shape[1] < split + y_width:
        raise ValueError("the widths do not fit the sums")
    for j in range(split + y_width):
        squares[j >= split] += sums[2, j]
        in_means[j >= split] += share * sums[0, j] * sums[0, j]
        for k in range(j + 1):
            product = sums[3 + j, k] - share * sums[0, j] * sums[0, k]
            norms[(j >= split) + (k >= split)] += product * product * (1 if k == j or k < split <= j else 2)
    return norms, squares, in_means


def correlations(double[:, :] products not None, const double[::1] means not None, const double[::1] factors not None):
    """Turn a lower triangle of mean products into the whole matrix of correlations, in place."""
    cdef Py_ssize_t j, k, width = len(means)
    if not products.shape[0] == products.shape[1] == len(factors) == width:
        raise ValueError("the means do not fit the products")
    for j in range(width):
        for k in range(j + 1):
            products[k, j] = products[j, k] = (products[j, k] - means[j] * means[k]) * factors[j] * factors[k]
    return products.base


def as_tile(matrix):
    """An aligned copy, padded with zeros."""
    tile = new_tile(matrix.shape[0], matrix.shape[1])
    tile[:matrix.shape[0], :matrix.shape[1]] = matrix
    return tile


def project(
    const real[:, :] table, const double[:, ::1] recipe, const double[:, ::1] axes not None,
    double[:, ::1] scores not None, double[::1] squares not None, bint back,
):
    """Fill `scores` with A V and `squares` with the rows' squared lengths. If `back`, return A'A V instead."""
    check_recipe(recipe, table.shape[1])
    cdef Py_ssize_t height = table.shape[0], width = table.shape[1], n_axes = scores.shape[1], start = 0, count, i, k
    if axes.shape[0] < width or axes.shape[1] < panels(n_axes) * LANES or not height == len(scores) == len(squares):
        raise ValueError("the axes do not fit the table")
    # A shallow tile of long rows stays in cache, but a table stored by column is best read in longer runs.
    cdef Py_ssize_t depth = 8 if table.strides[1] == sizeof(real) and width > 256 >= 8 * n_axes else 32
    cdef double[:, ::1] tile = new_tile(depth, width), dots = new_tile(depth, n_axes)
    returned = new_tile(n_axes * back, width)
    cdef Grid rows = by_row(tile), vectors = by_row(axes), products = by_row(dots), images = rows
    if back:
        images = by_row(returned)
    with nogil:
        while start < height:
            count = min(depth, height - start)
            load(table, start, count, &recipe[0, 0], rows)
            memset(products.start, 0, depth * products.down * sizeof(double))
            for i in range(panels(count)):
                k = i * LANES
                add_product(&tile[k, 0], rows.down, 1, vectors, width, below(products, k), panels(n_axes))
            if back:
                for k in range(panels(n_axes)):
                    add_product(
                        &dots[0, k * LANES], 1, products.down, rows, count, below(images, k * LANES), panels(width)
                    )
            else:
                for i in range(count):
                    squares[start + i] = dot(&tile[i, 0], &tile[i, 0], rows.down & -LANES)
                    for k in range(n_axes):
                        scores[start + i, k] = dots[i, k]
            start += count
    return returned[:n_axes, :width].T
