cimport cython

from congruo._kernels.stress cimport Terms
from congruo._kernels.lbfgs cimport Objective
from congruo._kernels.newton cimport Expansion


@cython.final
cdef class NewObject(Objective):
    cdef list memory
    cdef double* fine
    cdef float* rough
    cdef double* workspace
    cdef double* steps
    cdef double* unread  # takes the anchors' gradient
    cdef double* best
    cdef Py_ssize_t width, max_iter, nearest, n_zeros
    cdef double unit, spacing, degree, normaliser, lowest
    cdef bint certain, rival
    cdef void read(self, Terms terms, Py_ssize_t i) noexcept nogil
    cdef Expansion expansion(self, const double* x, bint rough) noexcept nogil
    cdef bint near_best(self, const double* x, Py_ssize_t n_axes) noexcept nogil
    cdef double newton(self, double* x, bint screening, bint rough, Py_ssize_t max_iter) noexcept nogil
    cdef double settle(self, double* x, bint screening, Py_ssize_t max_iter) except? -1 nogil
    cdef int attempt(self, double* x) except -1 nogil
