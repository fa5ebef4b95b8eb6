cdef enum:
    BLOCK = 32
    AREA = BLOCK * BLOCK


cdef class Tiles:
    cdef readonly Py_ssize_t n, n_blocks, cost
    cdef list memory
    cdef float* table  # every tile a <= b, unless NULL
    # out[32 i + j] is the dissimilarity of the i-th object of block a and the j-th of block b, over the unit.
    # `out` starts on a cache line. Places past the last object are finite, and missing pairs NaN. Thread-safe.
    cdef void fill(self, Py_ssize_t a, Py_ssize_t b, float* out) noexcept nogil
    cdef float* stored(self, Py_ssize_t a, Py_ssize_t b) noexcept nogil
    cdef const float* read(self, Py_ssize_t a, Py_ssize_t b, float* buffer) noexcept nogil
