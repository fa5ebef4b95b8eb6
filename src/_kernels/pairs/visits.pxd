# What a measure does with a run of dissimilarities: those of row i to the columns start, start + 1, ...
cdef class Visitor:
    cdef Py_ssize_t n_rows, first_column, n_columns  # what it has room for
    cdef void visit(self, Py_ssize_t i, Py_ssize_t start, Py_ssize_t size, const double* values) noexcept nogil
