cdef enum:
    BLOCK = 32


cdef class Tiles:
    cdef readonly Py_ssize_t n, n_blocks, cost
    # out[32 i + j] is the dissimilarity of the i-th object of block a and the j-th of block b, over the unit.
    # `out` starts on a cache line. Places past the last object are finite, and missing pairs NaN. Thread-safe.
    cdef void fill(self, Py_ssize_t a, Py_ssize_t b, float* out) noexcept nogil
