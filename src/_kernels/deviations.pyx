"""A small table less its column means, in one call where NumPy would spend its time on several."""

cimport numpy as cnp

from congruo._kernels.common cimport const_doubles, doubles

cnp.import_array()

cdef enum:
    MOST_VALUES = 32768


cdef inline void add(const_doubles row, Py_ssize_t p, double share, doubles means) noexcept:
    cdef Py_ssize_t j
    for j in range(p):
        means[j] += share * row[j]


cdef inline void subtract(const_doubles row, const_doubles means, Py_ssize_t p, doubles out) noexcept:
    cdef Py_ssize_t j
    for j in range(p):
        out[j] = row[j] - means[j]


cdef double sum_of_squares(const_doubles values, Py_ssize_t size) noexcept:
    cdef double total = 0
    cdef Py_ssize_t k
    for k in range(size):
        total += values[k] * values[k]
    return total


def small_deviations(data):
    """The deviations, their sum of squares and that of the means; None unless `data` is a small plain table."""
    if not cnp.PyArray_CheckExact(data):
        return None
    cdef cnp.ndarray table = data
    if not (table.ndim == 2 and cnp.PyArray_TYPE(table) == cnp.NPY_FLOAT64 and cnp.PyArray_ISCARRAY_RO(table)
            and 0 < cnp.PyArray_SIZE(table) <= MOST_VALUES):
        return None
    cdef Py_ssize_t i, n = table.shape[0], p = table.shape[1]
    cdef cnp.ndarray result = cnp.PyArray_EMPTY(2, table.shape, cnp.NPY_FLOAT64, 0)
    cdef cnp.ndarray centre = cnp.PyArray_ZEROS(1, table.shape + 1, cnp.NPY_FLOAT64, 0)
    cdef const double* values = <const double*>cnp.PyArray_DATA(table)
    cdef double* deviations = <double*>cnp.PyArray_DATA(result)
    cdef double* means = <double*>cnp.PyArray_DATA(centre)
    for i in range(n):
        add(values + i * p, p, 1.0 / n, means)
    for i in range(n):
        subtract(values + i * p, means, p, deviations + i * p)
    return result, sum_of_squares(deviations, n * p), n * sum_of_squares(means, p)
