from congruo._kernels.interruption cimport Interruption
from congruo._kernels.lbfgs cimport Objective

cdef enum:
    MOST_LANES = 32  # parts in one wave


cdef class SharedPasses(Objective):
    cdef readonly Py_ssize_t n_parts, n_dismissals
    cdef Py_ssize_t posted, taken, done, first_ticket, pass_work, unreported
    cdef const unsigned char[::1] stop
    cdef Interruption interruption
    cdef object on_pass
    cdef int job
    cdef bint serve(self, Py_ssize_t* idle) noexcept nogil
    cdef int run(self, int job, Py_ssize_t n_parts) except -1 nogil
    cdef void work(self, int job, Py_ssize_t part) noexcept nogil
    cdef int report_pass(self) except -1 nogil
