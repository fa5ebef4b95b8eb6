from congruo._kernels.interruption cimport Interruption


cdef class Mixture:
    cdef readonly Py_ssize_t n, k
    cdef readonly object parameters, sizes
    cdef readonly double likelihood
    cdef double[::1] _sizes
    cdef double* weights  # the current chunk's, k x CHUNK
    cdef const unsigned char[::1] stop
    cdef list memory
    cdef Interruption interruption

    cdef int score(self, Py_ssize_t start, Py_ssize_t size) except -1 nogil
    cdef void clear(self) noexcept nogil
    cdef int gather(self, Py_ssize_t start, Py_ssize_t size) except -1 nogil
    cdef int update(self) except -1 nogil

    cdef double weigh(self, Py_ssize_t start, Py_ssize_t size) except? -1 nogil
    cdef void begin_step(self) noexcept nogil
    cdef int add_chunk(self, Py_ssize_t start, Py_ssize_t size) except -1 nogil
    cdef void copy_weights(self, Py_ssize_t start, Py_ssize_t size, double[:, ::1] out) noexcept nogil
