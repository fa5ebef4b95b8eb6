cimport cython

from congruo._kernels.work_queue cimport Tickets
from congruo._kernels.lbfgs cimport Objective
from congruo._kernels.sources cimport Source, Walk

cdef struct Run:
    const double* targets
    const double* weights  # NULL when all are 1
    Py_ssize_t size


@cython.final
cdef class Criterion:
    cdef readonly Source targets, weights, frozen
    cdef readonly bint sammon, gaps
    cdef readonly double ceiling, radius
    cdef Run stage(self, const Walk* walk, double* target_buffer, double* weight_buffer) noexcept nogil


cdef double pull(Run run, const double* point, Py_ssize_t point_stride, const double* others, Py_ssize_t stride,
                 Py_ssize_t n_axes, double* point_gradient, double* gradient) noexcept nogil


cdef class PairStress(Objective):
    cdef Criterion criterion
    cdef Py_ssize_t n, n_axes, n_lanes, stride, unreported, first_ticket
    cdef double scale
    cdef const Py_ssize_t[::1] edges, leaders
    cdef list memory
    cdef double* lanes
    cdef double[::1] members
    cdef double* x
    cdef object on_pass
    cdef Tickets tickets
    cdef int job
    cdef void serve(self) noexcept nogil
    cdef int run(self, int job, Py_ssize_t n_parts) except -1 nogil
    cdef void work(self, int job, Py_ssize_t part) noexcept nogil
    cdef double raw(self, const double* x, double* gradient) except? -1 nogil
    cdef int finish(self, double* gradient, double factor) except -1 nogil
