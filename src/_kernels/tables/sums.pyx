"""Sums over a table: exact integers, for the indices that are ratios of polynomials in the counts.

Fractional counts are scaled to a total near 2^61 and rounded up. Those indices ignore the scale, so their formulas
need no second form.
"""

from libc.math cimport ceil
from libc.stdint cimport int64_t, uint64_t
from libc.stdlib cimport calloc, free, qsort

from congruo._kernels.cells cimport Cells
from congruo._kernels.common cimport prefetch

cdef extern from *:
    ctypedef unsigned long long uint128 "unsigned __int128"

cdef enum:
    BLOCK = 256  # cells added in double precision, before their sum joins a longer one
    AHEAD = 32
    REMEMBERED_PAST = 1000  # cells; fewer are summed again as quickly as they are looked up


cdef object as_integer(uint128 value):
    cdef uint64_t high = <uint64_t>(value >> 64)
    if high:
        return (<object>high << 64) | <object><uint64_t>value
    return <uint64_t>value


cdef inline uint64_t units(Cells cells, Py_ssize_t cell) noexcept:
    if cells.whole:
        return <int64_t>cells.values[cell]
    return max(<int64_t>ceil(cells.values[cell] / cells.total * 2.0 ** 61), 1)


cdef uint64_t* margins(Cells cells) except NULL:
    """Row totals, column totals and the grand total, in one array that the caller frees."""
    cdef uint64_t* totals = <uint64_t*>calloc(cells.n_rows + cells.n_cols + 1, sizeof(uint64_t))
    cdef Py_ssize_t i, cell
    if totals == NULL:
        raise MemoryError
    if cells.whole:
        for i in range(cells.n_rows):
            totals[i] = <int64_t>cells.row.totals[i]
        for i in range(cells.n_cols):
            totals[cells.n_rows + i] = <int64_t>cells.col.totals[i]
    else:
        for i in range(cells.n_rows):
            for cell in range(cells.starts[i], cells.starts[i + 1]):
                totals[i] += units(cells, cell)
                totals[cells.n_rows + cells.columns[cell]] += units(cells, cell)
    for i in range(cells.n_rows):
        totals[cells.n_rows + cells.n_cols] += totals[i]
    return totals


cdef uint128 squares_of(const double* counts, Py_ssize_t size) noexcept nogil:
    cdef uint128 total = 0
    cdef Py_ssize_t k
    for k in range(size):
        total += <uint128><uint64_t><int64_t>counts[k] * <uint64_t><int64_t>counts[k]
    return total


cdef tuple sum_squares(Cells cells):
    cdef uint128 in_cells = 0, in_rows = 0, in_cols = 0
    cdef uint64_t* totals
    cdef uint64_t n = <int64_t>cells.total
    cdef Py_ssize_t k
    if cells.whole:
        in_cells = squares_of(cells.values, cells.n_cells)
        in_rows, in_cols = squares_of(cells.row.totals, cells.n_rows), squares_of(cells.col.totals, cells.n_cols)
    else:
        totals = margins(cells)
        n = totals[cells.n_rows + cells.n_cols]
        for k in range(cells.n_cells):
            in_cells += <uint128>units(cells, k) * units(cells, k)
        for k in range(cells.n_rows):
            in_rows += <uint128>totals[k] * totals[k]
        for k in range(cells.n_rows, cells.n_rows + cells.n_cols):
            in_cols += <uint128>totals[k] * totals[k]
        free(totals)
    return n, as_integer(in_cells), as_integer(in_rows), as_integer(in_cols), cells.n_rows, cells.n_cols


def square_sums(Cells cells not None):
    """n; the sums of the squared cells, row totals and column totals; then the numbers of rows and columns."""
    if cells.n_cells > REMEMBERED_PAST:
        if "square_sums" not in cells.memo:
            cells.memo["square_sums"] = sum_squares(cells)
        return cells.memo["square_sums"]
    return sum_squares(cells)


def mean_overlaps(Cells cells not None):
    """The means over the individuals of n_ij / r_i, n_ij / c_j and n_ij / max(r_i, c_j), in floating point."""
    cdef long double of_rows = 0, of_cols = 0, of_larger = 0, n = 0
    cdef double count, in_row, in_col
    cdef double sums[4]
    cdef Py_ssize_t block, cell, i = 0, last = cells.n_cells - 1
    with nogil:
        for block in range(last // BLOCK + 1):
            sums[0] = sums[1] = sums[2] = sums[3] = 0
            for cell in range(block * BLOCK, min((block + 1) * BLOCK, cells.n_cells)):
                i += cell == cells.starts[i + 1]  # no row is empty; a loop per row would mispredict on tiny classes
                prefetch(cells.col.totals + cells.columns[min(cell + AHEAD, last)])
                count = cells.values[cell]
                in_row, in_col = count / cells.row.totals[i], count / cells.col.totals[cells.columns[cell]]
                sums[0] += count
                sums[1] += count * in_row
                sums[2] += count * in_col
                sums[3] += count * min(in_row, in_col)
            n, of_rows, of_cols, of_larger = n + sums[0], of_rows + sums[1], of_cols + sums[2], of_larger + sums[3]
    return <double>(of_rows / n), <double>(of_cols / n), <double>(of_larger / n)


def agreement(Cells cells not None, list partners not None):
    """n, sum n_ij and sum r_i c_j, where row i is paired with column j = partners[i], or with none if that is -1."""
    if len(partners) != cells.n_rows:
        raise ValueError("one partner per row is needed")
    cdef uint64_t* totals = margins(cells)
    cdef uint64_t agreed = 0
    cdef uint128 chance = 0
    cdef Py_ssize_t i, j, cell
    try:
        for i in range(cells.n_rows):
            j = partners[i]
            if 0 <= j < cells.n_cols:
                chance += <uint128>totals[i] * totals[cells.n_rows + j]
                for cell in range(cells.starts[i], cells.starts[i + 1]):
                    if cells.columns[cell] == j:
                        agreed += units(cells, cell)
        return totals[cells.n_rows + cells.n_cols], agreed, as_integer(chance)
    finally:
        free(totals)


cdef int larger_first(const void* left, const void* right) noexcept nogil:
    cdef uint64_t a = (<const uint64_t*>left)[0], b = (<const uint64_t*>right)[0]
    return (a < b) - (a > b)


def size_overlap(Cells cells not None):
    """The sum of min(r_k, c_k) / n, with both sides' classes in order of size."""
    cdef uint64_t* totals = margins(cells)
    cdef uint64_t shared = 0, n = totals[cells.n_rows + cells.n_cols]
    cdef Py_ssize_t k
    qsort(totals, cells.n_rows, sizeof(uint64_t), larger_first)
    qsort(totals + cells.n_rows, cells.n_cols, sizeof(uint64_t), larger_first)
    for k in range(min(cells.n_rows, cells.n_cols)):
        shared += min(totals[k], totals[cells.n_rows + k])
    free(totals)
    return <double>shared / n


def same_code(Cells cells not None):
    """For each row, the column counted under the same code, or -1."""
    cdef Py_ssize_t i, j = 0
    cdef list partners = []
    for i in range(cells.n_rows):
        while j < cells.n_cols - 1 and cells.col.codes[j] < cells.row.codes[i]:
            j += 1
        partners.append(j if cells.col.codes[j] == cells.row.codes[i] else -1)
    return partners
