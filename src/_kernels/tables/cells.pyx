"""A contingency table as its non-empty cells.

Layout: compressed rows. Row i holds cells starts[i] to starts[i + 1], in any order; a cell has a column and a count.
Only classes that occur have a row or a column, and each remembers the integer code it was counted under.
Counts are doubles, so whole numbers are exact up to 2^53. One block of memory holds it all.
"""

cimport cython
cimport numpy as cnp
from libc.stdint cimport int32_t, int64_t, uint64_t
from libc.string cimport memcpy, memset

cnp.import_array()


@cython.final
@cython.no_gc
cdef class Cells:
    cdef int allocate(self, Py_ssize_t n_rows, Py_ssize_t n_cols, Py_ssize_t n_cells) except -1:
        cdef cnp.npy_intp words = 3 * n_rows + 2 * n_cols + n_cells + n_cells // 2 + 4
        self.storage = cnp.PyArray_EMPTY(1, &words, cnp.NPY_FLOAT64, 0)
        self.row.totals = <double*>cnp.PyArray_DATA(self.storage)
        self.col.totals = self.row.totals + n_rows
        self.row.codes = <int64_t*>(self.col.totals + n_cols)
        self.col.codes = self.row.codes + n_rows
        self.starts = <Py_ssize_t*>(self.col.codes + n_cols)
        # One spare cell lets `compress` write before it knows whether to keep.
        self.values = <double*>(self.starts + n_rows + 1)
        self.columns = <int32_t*>(self.values + n_cells + 1)
        self.memo = {}
        return 0

    cdef void finish(self, Py_ssize_t height, Py_ssize_t width, int64_t row_low, int64_t col_low) noexcept nogil:
        """Total the margins, and close the gaps left by codes that do not occur.

        No loop branches on the data, which a million tiny classes would make unpredictable.
        """
        cdef Py_ssize_t i, j, cell, start, n_rows = 0, n_cols = 0, n_cells = self.starts[height]
        cdef Py_ssize_t* starts = self.starts
        cdef int32_t* columns = self.columns
        cdef double* row_totals = self.row.totals
        cdef double* col_totals = self.col.totals
        cdef double count, total = 0
        cdef bint fractional = False
        for i in range(height):
            start = starts[i]
            starts[n_rows], self.row.codes[n_rows] = start, row_low + i
            n_rows += starts[i + 1] > start
        starts[n_rows] = n_cells
        memset(row_totals, 0, n_rows * sizeof(double))
        memset(col_totals, 0, width * sizeof(double))
        i = 0
        for cell in range(n_cells):
            i += cell == starts[i + 1]
            count = self.values[cell]
            row_totals[i] += count
            col_totals[columns[cell]] += count
            fractional |= count != <double><int64_t>count
        for i in range(n_rows):
            total += row_totals[i]
        for j in range(width):
            self.col.codes[j] = n_cols
            n_cols += col_totals[j] > 0
        if n_cols < width:
            for cell in range(n_cells):
                columns[cell] = <int32_t>self.col.codes[columns[cell]]
        i = 0
        for j in range(width):
            count = col_totals[j]
            col_totals[i], self.col.codes[i] = count, col_low + j
            i += count > 0
        self.n_rows, self.n_cols, self.n_cells, self.total = n_rows, n_cols, n_cells, total
        self.row.size, self.col.size = self.n_rows, self.n_cols
        self.whole = not fractional
        self.identical = self.n_cells == self.n_rows == self.n_cols

    cdef view(self, void* data, cnp.npy_intp size, int dtype):
        cdef cnp.ndarray array = cnp.PyArray_SimpleNewFromData(1, &size, dtype, data)
        cnp.set_array_base(array, self)
        cnp.PyArray_CLEARFLAGS(array, cnp.NPY_ARRAY_WRITEABLE)
        return array

    def __init__(self):
        raise TypeError("cells come from counting; use Contingency.from_counts")

    @property
    def counts(self):
        return self.view(self.values, self.n_cells, cnp.NPY_FLOAT64)

    @property
    def rows(self):
        cdef cnp.npy_intp i, cell, size = self.n_cells
        cdef cnp.ndarray rows = cnp.PyArray_EMPTY(1, &size, cnp.NPY_INTP, 0)
        for i in range(self.n_rows):
            for cell in range(self.starts[i], self.starts[i + 1]):
                (<cnp.npy_intp*>cnp.PyArray_DATA(rows))[cell] = i
        return rows

    @property
    def cols(self):
        return self.view(self.columns, self.n_cells, cnp.NPY_INT32)

    @property
    def row_totals(self):
        return self.view(self.row.totals, self.n_rows, cnp.NPY_FLOAT64)

    @property
    def col_totals(self):
        return self.view(self.col.totals, self.n_cols, cnp.NPY_FLOAT64)

    @property
    def row_codes(self):
        return self.view(self.row.codes, self.n_rows, cnp.NPY_INT64)

    @property
    def col_codes(self):
        return self.view(self.col.codes, self.n_cols, cnp.NPY_INT64)


cdef void fill(Cells cells, const count_t* table, Py_ssize_t height, Py_ssize_t width, int64_t row_low,
               int64_t col_low) noexcept nogil:
    cdef Py_ssize_t i, j, n_cells = 0
    cdef double* values = cells.values
    cdef int32_t* columns = cells.columns
    for i in range(height):
        cells.starts[i] = n_cells
        for j in range(width):
            values[n_cells], columns[n_cells] = table[i * width + j], <int32_t>j
            n_cells += table[i * width + j] != 0
    cells.starts[height] = n_cells
    cells.finish(height, width, row_low, col_low)


cdef Cells compress(const count_t* table, Py_ssize_t height, Py_ssize_t width, int64_t row_low, int64_t col_low):
    cdef Py_ssize_t i, n_cells = 0
    cdef Cells cells = Cells.__new__(Cells)
    for i in range(height * width):
        n_cells += table[i] != 0
    cells.allocate(height, width, n_cells)
    if height * width < 4096:  # quicker than a change of thread
        fill(cells, table, height, width, row_low, col_low)
    else:
        with nogil:
            fill(cells, table, height, width, row_low, col_low)
    return cells


def from_dense(const count_t[:, ::1] table, int64_t row_low=0, int64_t col_low=0):
    if table.shape[0] == 0 or table.shape[1] == 0:
        return compress(<const count_t*>NULL, 0, 0, 0, 0)
    return compress(&table[0, 0], table.shape[0], table.shape[1], row_low, col_low)


def recounted(Cells source not None, const double[::1] counts not None):
    """The same cells and codes with other counts, which are not negative. Cells that become empty go."""
    if counts.shape[0] != source.n_cells:
        raise ValueError("one count per cell is needed")
    cdef Py_ssize_t i, cell, n_cells = 0
    cdef Cells cells = Cells.__new__(Cells)
    cells.allocate(source.n_rows, source.n_cols, source.n_cells)
    for i in range(source.n_rows):
        cells.starts[i] = n_cells
        for cell in range(source.starts[i], source.starts[i + 1]):
            cells.values[n_cells], cells.columns[n_cells] = counts[cell], source.columns[cell]
            n_cells += counts[cell] != 0
    cells.starts[source.n_rows] = n_cells
    cells.finish(source.n_rows, source.n_cols, 0, 0)
    for i in range(cells.n_rows):
        cells.row.codes[i] = source.row.codes[cells.row.codes[i]]
    for i in range(cells.n_cols):
        cells.col.codes[i] = source.col.codes[cells.col.codes[i]]
    return cells


def transposed(Cells source not None):
    cdef Py_ssize_t i, j, cell
    cdef Cells cells = Cells.__new__(Cells)
    cells.allocate(source.n_cols, source.n_rows, source.n_cells)
    with nogil:
        # Each start begins at its row's end, and comes down as the row is filled from behind.
        memset(cells.starts, 0, (source.n_cols + 1) * sizeof(Py_ssize_t))
        for cell in range(source.n_cells):
            cells.starts[source.columns[cell]] += 1
        for j in range(source.n_cols):
            cells.starts[j + 1] += cells.starts[j]
        for i in reversed(range(source.n_rows)):
            for cell in range(source.starts[i], source.starts[i + 1]):
                j = source.columns[cell]
                cells.starts[j] -= 1
                cells.values[cells.starts[j]], cells.columns[cells.starts[j]] = source.values[cell], <int32_t>i
        cells.finish(source.n_cols, source.n_rows, 0, 0)
        memcpy(cells.row.codes, source.col.codes, source.n_cols * sizeof(int64_t))
        memcpy(cells.col.codes, source.row.codes, source.n_rows * sizeof(int64_t))
    return cells


def from_sorted_keys(const uint64_t[::1] keys, const double[::1] weights, int shift, window):
    """Cells from sorted keys, each a row above `shift` bits of column. Equal keys add up; weights are positive."""
    cdef Py_ssize_t height, width, k, i, cell = -1, n_cells = keys.shape[0] > 0
    cdef int64_t row_low, col_low
    cdef uint64_t previous = <uint64_t>-1, mask = (<uint64_t>1 << shift) - 1
    cdef bint weighted = weights is not None, misplaced = False
    cdef Cells cells = Cells.__new__(Cells)
    row_low, height, col_low, width = window
    if weighted and weights.shape[0] != keys.shape[0]:
        raise ValueError("one weight per key is needed")
    for k in range(1, keys.shape[0]):
        n_cells += keys[k] != keys[k - 1]
        misplaced |= (keys[k] < keys[k - 1]) | (<Py_ssize_t>(keys[k] & mask) >= width)
    if n_cells:
        misplaced |= <Py_ssize_t>(keys[0] & mask) >= width or keys[keys.shape[0] - 1] >> shift >= <uint64_t>height
    if misplaced or min(height, width) < 0:
        raise ValueError("the keys must be sorted, and within the window")
    cells.allocate(height, width, n_cells)
    with nogil:
        memset(cells.starts, 0, (height + 1) * sizeof(Py_ssize_t))
        memset(cells.values, 0, n_cells * sizeof(double))
        for k in range(keys.shape[0]):
            cell += keys[k] != previous
            previous = keys[k]
            cells.values[cell] += weights[k] if weighted else 1
            cells.columns[cell] = <int32_t>(previous & mask)
            cells.starts[(previous >> shift) + 1] = cell + 1
        for i in range(height):
            cells.starts[i + 1] = max(cells.starts[i], cells.starts[i + 1])
        cells.finish(height, width, row_low, col_low)
    return cells
