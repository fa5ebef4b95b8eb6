cimport cython

from congruo._kernels.work_queue cimport SharedPasses
from congruo._kernels.sources cimport Source, Walk

cdef struct Run:
    const double* targets
    const double* weights  # NULL when all are 1
    Py_ssize_t size


cdef extern from * nogil:
    """
    #define OVER_POWER(w, t, power) ((power) == 2 ? (w) / ((t) * (t)) : (w) / (t))
    """
    # weight / target^power, for numbers or vectors of any one type: 1 is Sammon's weighting, and 2 the elastic one.
    float over_power "OVER_POWER"(double weight, double target, int power)


@cython.final
cdef class Terms:
    cdef readonly Source targets, weights
    cdef readonly int power
    cdef readonly bint gaps
    cdef Run stage(self, const Walk* walk, double* target_buffer, double* weight_buffer) noexcept nogil


cdef double pull(Run run, const double* point, Py_ssize_t point_stride, const double* others, Py_ssize_t stride,
                 Py_ssize_t n_axes, double* point_gradient, double* gradient) noexcept nogil


cdef class PairStress(SharedPasses):
    cdef Terms terms
    cdef Py_ssize_t n, n_axes, n_lanes, stride
    cdef double scale
    cdef const Py_ssize_t[::1] edges, representatives
    cdef list memory
    cdef double* lanes
    cdef double[::1] members
    cdef double* x
    cdef double raw(self, const double* x, double* gradient) except? -1 nogil
    cdef int finish(self, double* gradient, double factor) except -1 nogil
