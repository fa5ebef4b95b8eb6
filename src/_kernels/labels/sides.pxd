"""Reading integer labels of any width, sign and stride, a chunk at a time, as int64. Unsigned 64-bit ones wrap."""

cimport numpy as cnp
from libc.stdint cimport int8_t, int16_t, int32_t, int64_t, uint8_t, uint16_t, uint32_t, uint64_t

cdef enum:
    CHUNK = 256

ctypedef fused label_t:
    int8_t
    int16_t
    int32_t
    int64_t
    uint8_t
    uint16_t
    uint32_t

cdef struct Side:
    const char* data
    Py_ssize_t stride
    int kind  # bytes per label, negated if signed
    int64_t low
    uint64_t span


cdef inline bint readable(labels) noexcept:
    if not cnp.PyArray_CheckExact(labels):
        return False
    cdef cnp.ndarray array = <cnp.ndarray>labels
    return cnp.PyArray_NDIM(array) == 1 and cnp.PyArray_ISINTEGER(array) and cnp.PyArray_ISBEHAVED_RO(array)


cdef inline Side side_of(cnp.ndarray labels) except *:
    if not readable(labels):
        raise TypeError("codes must be an aligned one-dimensional array of native integers")
    cdef int size = cnp.PyArray_ITEMSIZE(labels)
    return Side(<const char*>cnp.PyArray_DATA(labels), cnp.PyArray_STRIDE(labels, 0),
                -size if cnp.PyArray_ISSIGNED(labels) else size, 0, 0)


cdef inline void widen(const label_t* labels, Py_ssize_t stride, Py_ssize_t size, int64_t* out) noexcept nogil:
    cdef Py_ssize_t k
    if stride == sizeof(label_t):
        for k in range(size):
            out[k] = labels[k]
    else:
        for k in range(size):
            out[k] = (<const label_t*>(<const char*>labels + k * stride))[0]


cdef inline const int64_t* read(const Side* side, Py_ssize_t start, Py_ssize_t size, int64_t* buffer) noexcept nogil:
    cdef const char* data = side.data + start * side.stride
    if side.kind == -8 or side.kind == 8:
        if side.stride == 8:
            return <const int64_t*>data
        widen(<const int64_t*>data, side.stride, size, buffer)
    elif side.kind == -4:
        widen(<const int32_t*>data, side.stride, size, buffer)
    elif side.kind == -2:
        widen(<const int16_t*>data, side.stride, size, buffer)
    elif side.kind == -1:
        widen(<const int8_t*>data, side.stride, size, buffer)
    elif side.kind == 4:
        widen(<const uint32_t*>data, side.stride, size, buffer)
    elif side.kind == 2:
        widen(<const uint16_t*>data, side.stride, size, buffer)
    else:
        widen(<const uint8_t*>data, side.stride, size, buffer)
    return buffer
