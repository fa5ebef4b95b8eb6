cimport cython
cimport numpy as cnp
from libc.stdint cimport int32_t, int64_t, uint32_t

ctypedef fused count_t:
    uint32_t
    double


cdef struct Margin:
    Py_ssize_t size
    double* totals
    int64_t* codes


@cython.final
@cython.no_gc
cdef class Cells:
    cdef readonly Py_ssize_t n_rows, n_cols, n_cells
    cdef readonly double total
    cdef readonly bint whole, identical
    cdef readonly dict memo
    cdef cnp.ndarray storage
    cdef Margin row, col
    cdef Py_ssize_t* starts
    cdef int32_t* columns
    cdef double* values

    cdef int allocate(self, Py_ssize_t n_rows, Py_ssize_t n_cols, Py_ssize_t n_cells) except -1
    cdef void finish(self, Py_ssize_t height, Py_ssize_t width, int64_t row_low, int64_t col_low) noexcept nogil
    cdef view(self, void* data, cnp.npy_intp size, int dtype)


cdef Cells compress(const count_t* table, Py_ssize_t height, Py_ssize_t width, int64_t row_low, int64_t col_low)
