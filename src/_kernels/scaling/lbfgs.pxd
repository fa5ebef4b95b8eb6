cdef class Objective:
    cdef readonly Py_ssize_t size
    cdef double evaluate(self, const double* x, double* gradient) except? -1 nogil


cdef struct Stopping:
    Py_ssize_t memory, max_iter
    double tolerance, floor

cdef struct Outcome:
    double value
    Py_ssize_t n_iter
    bint converged


cdef inline Py_ssize_t workspace_size(Py_ssize_t size, Py_ssize_t memory) noexcept nogil:
    return (2 * memory + 4) * size + 2 * memory


cdef int descend(Objective objective, double* x, const double* steps, Stopping stopping, double* workspace,
                 double* history, Outcome* outcome) except -1 nogil
