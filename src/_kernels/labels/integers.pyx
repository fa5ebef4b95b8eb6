"""Labels that are whole numbers in another form, as the native integers that the counting kernel reads."""

cimport cython
cimport numpy as cnp
from cpython.long cimport PyLong_AsLongLongAndOverflow
from cpython.pyport cimport PY_SSIZE_T_MAX
from libc.stdint cimport int16_t, int32_t, int64_t

from congruo._kernels.common cimport real

cnp.import_array()

cdef enum:
    CHUNK = 512
    LARGEST_FLOAT = 16000  # the difference of two labels still fits in int16


cdef bint from_floats(const real* labels, Py_ssize_t n, int16_t* codes) noexcept nogil:
    """The range has a loop of its own, since GCC does not vectorise a guarded conversion."""
    cdef Py_ssize_t k, stop, start = 0
    cdef int32_t code, unfit = 0
    while start < n and not unfit:
        stop = min(start + <Py_ssize_t>CHUNK, n)
        for k in range(start, stop):
            unfit |= not abs(labels[k]) < LARGEST_FLOAT
        for k in range(start, start if unfit else stop):
            code = <int32_t>labels[k]
            unfit |= <real>code != labels[k]
            codes[k] = <int16_t>code
        start = stop
    return not unfit


cdef from_list(list labels):
    cdef cnp.npy_intp k, n = len(labels)
    cdef cnp.ndarray codes = cnp.PyArray_EMPTY(1, &n, cnp.NPY_INT64, 0)
    cdef int overflow = 0
    with cython.critical_section(labels):  # where there is no GIL, another thread could shorten the list
        if len(labels) != n:
            return None
        for k in range(n):
            if type(labels[k]) is not int:
                return None
            (<int64_t*>cnp.PyArray_DATA(codes))[k] = PyLong_AsLongLongAndOverflow(labels[k], &overflow)
            if overflow:
                return None
    return codes


def whole_numbers(labels, Py_ssize_t longest=PY_SSIZE_T_MAX):
    """As native integers: a list of ints, or a flat array of integers, booleans or small whole floats. Else None."""
    if type(labels) is list:
        return from_list(labels) if len(labels) <= longest else None
    if not (cnp.PyArray_CheckExact(labels) and cnp.PyArray_NDIM(labels) == 1 and len(labels) <= longest):
        return None
    cdef int kind = cnp.PyArray_TYPE(labels)
    if cnp.PyTypeNum_ISINTEGER(kind) or kind == cnp.NPY_BOOL:
        return cnp.PyArray_FROM_OTF(labels, cnp.NPY_INT8 if kind == cnp.NPY_BOOL else kind, cnp.NPY_ARRAY_ALIGNED)
    if kind != cnp.NPY_FLOAT32 and kind != cnp.NPY_FLOAT64:
        return None
    cdef cnp.ndarray floats = cnp.PyArray_FROM_OTF(labels, kind, cnp.NPY_ARRAY_IN_ARRAY)
    cdef cnp.npy_intp n = floats.shape[0]
    cdef cnp.ndarray codes = cnp.PyArray_EMPTY(1, &n, cnp.NPY_INT16, 0)
    cdef bint whole
    with nogil:
        if kind == cnp.NPY_FLOAT32:
            whole = from_floats(<const float*>cnp.PyArray_DATA(floats), n, <int16_t*>cnp.PyArray_DATA(codes))
        else:
            whole = from_floats(<const double*>cnp.PyArray_DATA(floats), n, <int16_t*>cnp.PyArray_DATA(codes))
    return codes if whole else None
