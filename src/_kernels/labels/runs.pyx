"""Counting label images, in which neighbours mostly share both labels, however many classes there are.

A run of equal pairs is counted at once, into a cache of cells with one place for each hash. A cell that loses its
place is written out, so the output lists a cell several times, but is far shorter than the input.
"""

cimport numpy as cnp
from libc.stdint cimport int64_t, uint64_t
from libc.string cimport memcpy

from congruo._kernels.common cimport prefetch
from congruo._kernels.numbering cimport GOLDEN
from congruo._kernels.sides cimport CHUNK, Side, read, side_of

cnp.import_array()

cdef extern from * nogil:
    int lowest_bit "__builtin_ctzll"(uint64_t)

cdef enum:
    CACHE_BITS = 15  # room for the cells of one plane of a volume
    CACHE = 1 << CACHE_BITS

cdef struct Cell:
    int64_t row, col, count


cdef inline uint64_t as_bits(const unsigned char* flags) noexcept nogil:
    """64 bytes that are 0 or 1, as the bits of a word. The product gathers eight of them in its top byte."""
    cdef uint64_t eight, bits = 0
    cdef int k
    for k in range(8):
        memcpy(&eight, flags + 8 * k, 8)
        bits |= (eight * 0x0102040810204080ULL >> 56) << 8 * k
    return bits


cdef Py_ssize_t merge(const Side* a, const Side* b, Py_ssize_t n, Cell* cache, Cell* out,
                      Py_ssize_t room) noexcept nogil:
    cdef int64_t a_buffer[CHUNK]
    cdef int64_t b_buffer[CHUNK]
    cdef unsigned char is_last[CHUNK]  # of its run
    cdef Cell* cell
    cdef const int64_t* rows
    cdef const int64_t* cols
    cdef uint64_t ends
    cdef Py_ssize_t k, word, size, previous, n_out = 0, done = 0
    while done < n:
        if n_out + CHUNK + CACHE > room:
            return -1
        size, previous = min(n - done, <Py_ssize_t>CHUNK), -1
        rows, cols = read(a, done, size, a_buffer), read(b, done, size, b_buffer)
        for k in range(size - 1):
            is_last[k] = (rows[k] != rows[k + 1]) | (cols[k] != cols[k + 1])
        for k in range(size - 1, CHUNK):
            is_last[k] = k == size - 1
        for word in range(CHUNK // 64):
            for k in range(64 * word, 64 * word + 64, 8):
                prefetch(a.data + (done + 2 * CHUNK + k) * a.stride)
                prefetch(b.data + (done + 2 * CHUNK + k) * b.stride)
            ends = as_bits(is_last + 64 * word)
            while ends:
                k = 64 * word + lowest_bit(ends)
                ends &= ends - 1
                cell = cache + ((<uint64_t>rows[k] * GOLDEN ^ <uint64_t>cols[k]) * GOLDEN >> (64 - CACHE_BITS))
                if cell.row != rows[k] or cell.col != cols[k]:
                    out[n_out] = cell[0]
                    n_out += cell.count > 0
                    cell[0] = Cell(rows[k], cols[k], 0)
                cell.count += k - previous
                previous = k
        done += size
    for k in range(CACHE):
        if cache[k].count:
            out[n_out] = cache[k]
            n_out += 1
    return n_out


def count_runs(cnp.ndarray a not None, cnp.ndarray b not None, Py_ssize_t shortening):
    """Rows of (label of a, label of b, count); or None if they are not about `shortening` times fewer."""
    cdef Side rows = side_of(a), cols = side_of(b)
    cdef Py_ssize_t n_out, n = a.shape[0]
    if b.shape[0] != n or shortening < 1:
        raise ValueError("the labels must have one length, and the shortening must be positive")
    cdef cnp.npy_intp[2] shape = [n // shortening + CHUNK + CACHE, 3]
    cdef cnp.ndarray cells = cnp.PyArray_EMPTY(2, shape, cnp.NPY_INT64, 0)
    cdef cnp.npy_intp[2] cache_shape = [CACHE, 3]
    cdef cnp.ndarray cache = cnp.PyArray_ZEROS(2, cache_shape, cnp.NPY_INT64, 0)
    cdef Cell* cached = <Cell*>cnp.PyArray_DATA(cache)
    cdef Cell* out = <Cell*>cnp.PyArray_DATA(cells)
    with nogil:
        n_out = merge(&rows, &cols, n, cached, out, shape[0])
    return None if n_out < 0 else cells[:n_out].copy()
