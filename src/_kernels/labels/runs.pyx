"""Counting label images, in which neighbours mostly share both labels, however many classes there are.

A run of equal pairs is counted at once, into a small cache of cells with one place for each hash. A cell that loses its
place is written out, so the output lists a cell several times, but is far shorter than the input.
"""

cimport numpy as cnp
from libc.stdint cimport int64_t, uint64_t
from libc.string cimport memset

from congruo._kernels.numbering cimport GOLDEN
from congruo._kernels.sides cimport CHUNK, Side, read, side_of

cnp.import_array()

cdef enum:
    CACHE_BITS = 11
    CACHE = 1 << CACHE_BITS

cdef struct Cell:
    int64_t row, col, count


cdef Py_ssize_t merge(const Side* a, const Side* b, Py_ssize_t n, Cell* out, Py_ssize_t room) noexcept nogil:
    cdef int64_t a_buffer[CHUNK]
    cdef int64_t b_buffer[CHUNK]
    cdef unsigned char differs[CHUNK]
    cdef int starts[CHUNK + 1]
    cdef Cell cache[CACHE]
    cdef Cell* cell
    cdef const int64_t* rows
    cdef const int64_t* cols
    cdef int64_t row, col
    cdef Py_ssize_t k, size, n_runs, all_runs = 0, n_out = 0, done = 0
    memset(cache, 0, sizeof(cache))
    while done < n:
        if n_out + CHUNK + CACHE > room or 2 * all_runs > done + CACHE:
            return -1
        size = min(n - done, <Py_ssize_t>CHUNK)
        rows, cols = read(a, done, size, a_buffer), read(b, done, size, b_buffer)
        for k in range(1, size):
            differs[k] = (rows[k] != rows[k - 1]) | (cols[k] != cols[k - 1])
        starts[0], n_runs = 0, 1
        for k in range(1, size):  # without a branch, since runs end unpredictably
            starts[n_runs] = <int>k
            n_runs += differs[k]
        starts[n_runs] = <int>size
        for k in range(n_runs):
            row, col = rows[starts[k]], cols[starts[k]]
            cell = cache + ((<uint64_t>row * GOLDEN ^ <uint64_t>col) * GOLDEN >> (64 - CACHE_BITS))
            if cell.row != row or cell.col != col:
                out[n_out] = cell[0]
                n_out += cell.count > 0
                cell[0] = Cell(row, col, 0)
            cell.count += starts[k + 1] - starts[k]
        all_runs += n_runs
        done += size
    for k in range(CACHE):
        if cache[k].count:
            out[n_out] = cache[k]
            n_out += 1
    return n_out


def count_runs(cnp.ndarray a not None, cnp.ndarray b not None):
    """Rows of (label of a, label of b, count); or None as soon as the runs prove too short or varied to be worth it."""
    cdef Side rows = side_of(a), cols = side_of(b)
    cdef Py_ssize_t n_out, n = a.shape[0]
    if b.shape[0] != n:
        raise ValueError("the labels must have one length")
    cdef cnp.npy_intp[2] shape = [n // 8 + CHUNK + CACHE, 3]
    cdef cnp.ndarray cells = cnp.PyArray_EMPTY(2, shape, cnp.NPY_INT64, 0)
    cdef Cell* out = <Cell*>cnp.PyArray_DATA(cells)
    with nogil:
        n_out = merge(&rows, &cols, n, out, shape[0])
    return None if n_out < 0 else cells[:n_out].copy()
