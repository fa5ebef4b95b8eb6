"""Counting pairs of integer labels, of any width, sign and stride, without copying them.

A window is (lowest row code, height, lowest column code, width). Labels are read a chunk at a time: vector loops turn
each side into offsets within the window, checking the range as they go, and a scalar loop adds to the cells.
Unsigned 64-bit labels are read as signed.
"""

cimport numpy as cnp
from libc.math cimport NAN
from libc.stdint cimport UINT32_MAX, int8_t, int16_t, int64_t, uint16_t, uint32_t, uint64_t
from libc.string cimport memset

from congruo._kernels.cells cimport Cells, compress, count_t
from congruo._kernels.common cimport prefetch
from congruo._kernels.sides cimport CHUNK, Side, read, readable, side_of

cnp.import_array()

cdef enum:
    LANES = 4  # copies of a small table, so that a run of equal labels does not wait on one counter
    SMALL_TABLE = 1024
    SPARSE_TABLE = 4096  # worth scanning however few the individuals
    STACK_TABLE = 16384
    SAMPLE = 1024
    ONE_THREAD = 524288

cdef union Table:
    uint32_t counts[STACK_TABLE]
    double amounts[STACK_TABLE >> 1]


cdef void fit(Side* side, Py_ssize_t n) noexcept nogil:
    """Set the side's window to the range of its labels. A span of 0 stands for 2^64."""
    cdef int64_t buffer[CHUNK]
    cdef const int64_t* labels = read(side, 0, 1, buffer)
    cdef int64_t low = labels[0], high = labels[0]
    cdef Py_ssize_t k, size, start = 0
    while start < n:
        size = min(n - start, <Py_ssize_t>CHUNK)
        labels = read(side, start, size, buffer)
        for k in range(size):
            low, high = min(low, labels[k]), max(high, labels[k])
        start += size
    side.low, side.span = low, <uint64_t>high - <uint64_t>low + 1


cdef inline bint locate(const Side* a, const Side* b, Py_ssize_t start, Py_ssize_t size,
                        uint32_t* cells) noexcept nogil:
    """Write each individual's cell number. False if a label lies outside the window."""
    cdef int64_t a_buffer[CHUNK]
    cdef int64_t b_buffer[CHUNK]
    cdef const int64_t* rows = read(a, start, size, a_buffer)
    cdef const int64_t* cols = read(b, start, size, b_buffer)
    cdef uint64_t row, col, outside = 0
    cdef uint64_t row_low = a.low, col_low = b.low, last_row = a.span - 1, last_col = b.span - 1
    cdef uint32_t width = <uint32_t>b.span
    cdef Py_ssize_t k
    for k in range(size):
        row, col = <uint64_t>rows[k] - row_low, <uint64_t>cols[k] - col_low
        outside |= row | col | (last_row - row) | (last_col - col)
        cells[k] = <uint32_t>row * width + <uint32_t>col
    return not outside >> 63


cdef inline bint locate_bytes(const Side* a, const Side* b, Py_ssize_t start, Py_ssize_t size,
                              uint32_t* cells) noexcept nogil:
    """The same in 16-bit lanes, for the codes that categoricals hold."""
    cdef const int8_t* rows = <const int8_t*>a.data + start
    cdef const int8_t* cols = <const int8_t*>b.data + start
    cdef int16_t row, col, outside = 0, row_low = <int16_t>a.low, col_low = <int16_t>b.low
    cdef int16_t height = <int16_t>a.span, width = <int16_t>b.span
    cdef Py_ssize_t k
    for k in range(size):
        row, col = rows[k] - row_low, cols[k] - col_low
        outside |= row | col | <int16_t>(height - 1 - row) | <int16_t>(width - 1 - col)
        cells[k] = <uint16_t>(row * width + col)
    return outside >= 0


cdef inline bint holds_bytes(const Side* side) noexcept nogil:
    return side.kind == -1 and side.stride == 1 and side.span <= 256 and -256 < side.low < 256


cdef inline void add(count_t* cell, const double* weights, Py_ssize_t individual) noexcept nogil:
    if count_t is double:
        cell[0] += weights[individual]
    else:
        cell[0] += 1


cdef bint tally(const Side* a, const Side* b, const double* weights, Py_ssize_t n, count_t* table) noexcept nogil:
    cdef uint32_t cells[CHUNK]
    cdef count_t lanes[LANES * SMALL_TABLE]
    cdef Py_ssize_t k, lane, size, start = 0, n_cells = a.span * b.span
    cdef bint laned = n_cells <= SMALL_TABLE and n >= 8 * n_cells
    cdef bint narrow = holds_bytes(a) and holds_bytes(b)
    if laned:
        memset(lanes, 0, LANES * n_cells * sizeof(count_t))
    while start < n:
        size = min(n - start, <Py_ssize_t>CHUNK)
        if not (locate_bytes(a, b, start, size, cells) if narrow else locate(a, b, start, size, cells)):
            return False
        if size < CHUNK:
            for k in range(size):
                add(table + cells[k], weights, start + k)
        else:
            for k in range(0, CHUNK, 8):
                # Fetch the labels two chunks ahead while this loop keeps the memory idle.
                prefetch(a.data + (start + 2 * CHUNK + k) * a.stride)
                prefetch(b.data + (start + 2 * CHUNK + k) * b.stride)
                for lane in range(8):
                    if laned:
                        add(lanes + <size_t>cells[k + lane] * LANES + lane % LANES, weights, start + k + lane)
                    else:
                        add(table + cells[k + lane], weights, start + k + lane)
        start += size
    if laned:
        for k in range(n_cells):
            for lane in range(LANES):
                table[k] += lanes[k * LANES + lane]
    return True


def bounds(cnp.ndarray labels not None):
    """The lowest and highest of one label or more."""
    cdef Side side = side_of(labels)
    cdef Py_ssize_t n = labels.shape[0]
    if n == 0:
        raise ValueError("no labels have no bounds")
    with nogil:
        fit(&side, n)
    return side.low, <int64_t>(<uint64_t>side.low + side.span - 1)


cpdef double total_of(cnp.ndarray amounts) except? -1:
    """The sum of a contiguous float64 array, or NaN if it holds a negative number."""
    if amounts is None or cnp.PyArray_TYPE(amounts) != cnp.NPY_FLOAT64 or not cnp.PyArray_ISCARRAY_RO(amounts):
        raise TypeError("amounts must be a contiguous, aligned array of native float64")
    cdef const double* values = <const double*>cnp.PyArray_DATA(amounts)
    cdef Py_ssize_t k, n = cnp.PyArray_SIZE(amounts)
    cdef double total = 0
    cdef int64_t negative = 0
    with nogil:
        for k in range(n):
            total += values[k]
            negative |= values[k] < 0
    return NAN if negative else total


def count_into(cnp.ndarray a not None, cnp.ndarray b not None, const double[::1] weights, window,
               cnp.ndarray table not None):
    """Add to a table of uint32, or of float64 if there are weights. False if a label lies outside the window."""
    cdef Side rows = side_of(a), cols = side_of(b)
    rows.low, rows.span, cols.low, cols.span = window
    cdef Py_ssize_t n = a.shape[0]
    cdef void* counts = cnp.PyArray_DATA(table)
    cdef bint inside, weighted = weights is not None
    if b.shape[0] != n or (weighted and weights.shape[0] != n):
        raise ValueError("the labels and weights must have one length")
    if table.dtype != ("float64" if weighted else "uint32") or not cnp.PyArray_ISCARRAY(table):
        raise TypeError("the table must be a writable contiguous array of uint32, or of float64 if there are weights")
    if (<object>table).shape != (window[1], window[3]) or not 0 < cnp.PyArray_SIZE(table) <= UINT32_MAX:
        raise ValueError("the table must have the window's shape, and under 2**32 cells")
    with nogil:
        if weighted:
            inside = tally(&rows, &cols, &weights[0], n, <double*>counts)
        else:
            inside = tally(&rows, &cols, NULL, n, <uint32_t*>counts)
    return inside


def pack_keys(cnp.ndarray a not None, cnp.ndarray b not None, window, int shift, uint64_t[::1] keys):
    """Write each individual's row above `shift` bits of column, so that sorting brings equal cells together."""
    cdef Side rows = side_of(a), cols = side_of(b)
    rows.low, cols.low = window[0], window[2]
    cdef int64_t a_buffer[CHUNK]
    cdef int64_t b_buffer[CHUNK]
    cdef const int64_t* row
    cdef const int64_t* col
    cdef Py_ssize_t k, size, start = 0
    if not a.shape[0] == b.shape[0] == keys.shape[0]:
        raise ValueError("the labels and keys must have one length")
    if not 0 <= shift < 64:
        raise ValueError("the shift must be within a key")
    with nogil:
        while start < keys.shape[0]:
            size = min(keys.shape[0] - start, <Py_ssize_t>CHUNK)
            row, col = read(&rows, start, size, a_buffer), read(&cols, start, size, b_buffer)
            for k in range(size):
                keys[start + k] = <uint64_t>(row[k] - rows.low) << shift | <uint64_t>(col[k] - cols.low)
            start += size


cdef Cells count_on_stack(const Side* rows, const Side* cols, const double* weights, Py_ssize_t n, count_t* table):
    cdef Py_ssize_t n_cells = rows.span * cols.span
    cdef bint inside
    if n_cells > max(2 * n, SPARSE_TABLE) or n_cells * sizeof(count_t) > sizeof(Table):
        return None
    memset(table, 0, n_cells * sizeof(count_t))
    if n <= 8 * SAMPLE:
        inside = tally(rows, cols, weights, n, table)
    else:
        with nogil:
            inside = tally(rows, cols, weights, n, table)
    return compress(<const count_t*>table, rows.span, cols.span, rows.low, cols.low) if inside else None


def count_small(a, b, tuple row_bounds=None, tuple col_bounds=None, weights=None):
    """The whole job in one call, for integer arrays with few classes that one thread should count; else None.

    Without bounds, longer arrays take those of a sample, and the result is None if a label lies outside them.
    Weights must be a plain array of valid ones: the long way converts the others, or names their fault.
    """
    if not (readable(a) and readable(b)):
        return None
    cdef Py_ssize_t n = (<cnp.ndarray>a).shape[0]
    if n != (<cnp.ndarray>b).shape[0] or not 0 < n <= ONE_THREAD:
        return None
    cdef Side rows = side_of(a), cols = side_of(b)
    cdef Table table
    if not (frame(&rows, n, row_bounds) and frame(&cols, n, col_bounds)):
        return None
    if weights is None:
        return count_on_stack(&rows, &cols, NULL, n, &table.counts[0])
    if not (cnp.PyArray_CheckExact(weights) and weights.shape == (n,) and weights.dtype.char in "bBhHiIlLfd"):
        return None
    weights = cnp.PyArray_FROM_OTF(weights, cnp.NPY_FLOAT64, cnp.NPY_ARRAY_IN_ARRAY)
    if not 0 < total_of(weights) < 2.0**53:
        return None
    return count_on_stack(&rows, &cols, <const double*>cnp.PyArray_DATA(weights), n, &table.amounts[0])


cdef bint frame(Side* side, Py_ssize_t n, tuple bounds) except -1:
    """Choose the side's window. False if it is too wide for `count_small`."""
    cdef Side sample = side[0]
    if bounds is not None:
        side.low, side.span = bounds[0], min(bounds[1] - bounds[0], STACK_TABLE) + 1
    elif n <= 8 * SAMPLE:
        fit(side, n)
    else:
        sample.stride *= n // SAMPLE
        fit(&sample, SAMPLE)
        if sample.span > STACK_TABLE or not -(1 << 30) < sample.low < 1 << 30:
            return False
        side.low, side.span = sample.low - 2, sample.span + 4
    return 0 < side.span <= STACK_TABLE and not (side.kind == 8 and side.low < 0)
