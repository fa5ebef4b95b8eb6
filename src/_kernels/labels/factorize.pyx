"""Numbering the distinct labels of a column in order of first appearance.

Labels of fixed width and text are compared as bytes, without the GIL. Other objects go through a dict.
`pandas.factorize` took 6 to 23 times as long on a million labels in 30 classes.
"""

cimport cython
cimport numpy as cnp
from cpython.dict cimport PyDict_GetItemWithError
from cpython.pycapsule cimport PyCapsule_GetPointer
from cpython.ref cimport PyObject
from libc.stdint cimport int32_t, int64_t, uint64_t
from libc.string cimport memcpy, memset

from congruo._kernels.arrow cimport ArrowArray, ArrowArrayStream, ArrowSchema, View, is_null, layout_t, text_at
from congruo._kernels.common cimport prefetch
from congruo._kernels.interruption cimport check_interrupt
from congruo._kernels.numbering cimport GOLDEN, Distinct, number_of

import numpy as np

cnp.import_array()

cdef extern from "Python.h":
    bint PyUnicode_CheckExact(PyObject*)
    bint PyUnicode_IS_COMPACT_ASCII(PyObject*)
    void* PyUnicode_DATA(PyObject*)
    Py_ssize_t PyUnicode_GET_LENGTH(PyObject*)
    PyObject** PySequence_Fast_ITEMS(object)

cdef extern from "numpy/arrayobject.h" nogil:
    ctypedef struct Allocator "npy_string_allocator":
        pass
    ctypedef struct Unpacked "npy_static_string":
        size_t size
        const char* buf
    Allocator* NpyString_acquire_allocator(void* dtype)
    void NpyString_release_allocator(Allocator*)
    int NpyString_load(Allocator*, void* packed, Unpacked*)

cdef enum:
    NULL_CODE = -1
    BLOCK = 1 << 18  # labels between two chances for Ctrl-C
    CACHE = 1024
    AHEAD = 16


cdef inline cnp.ndarray new_codes(cnp.npy_intp n):
    return cnp.PyArray_EMPTY(1, &n, cnp.NPY_INT32, 0)


cdef inline int32_t* codes_from(cnp.ndarray codes, Py_ssize_t start) noexcept:
    return <int32_t*>cnp.PyArray_DATA(codes) + start


cdef inline int number_bytes(Distinct table, cnp.ndarray labels, Py_ssize_t size, int32_t* codes) except -1:
    cdef const char* data = <const char*>cnp.PyArray_DATA(labels)
    cdef Py_ssize_t k, start, n = labels.shape[0], stride = cnp.PyArray_STRIDE(labels, 0)
    for start in range(0, n, BLOCK):
        with nogil:
            for k in range(start, min(start + <Py_ssize_t>BLOCK, n)):
                codes[k] = number_of(table, data + k * stride, size)
        check_interrupt()
    return 0


def factorize_bytes(cnp.ndarray labels not None):
    """Each label's class number, and the distinct labels, for a dtype that holds them in the array itself."""
    if cnp.PyArray_NDIM(labels) != 1 or labels.dtype.hasobject:
        raise TypeError("labels must be a one-dimensional array that holds no references")
    cdef Distinct table = Distinct()
    cdef cnp.ndarray codes = new_codes(labels.shape[0])
    if cnp.PyArray_ITEMSIZE(labels) == 8:  # the usual size, as a constant
        number_bytes(table, labels, 8, codes_from(codes, 0))
    else:
        number_bytes(table, labels, cnp.PyArray_ITEMSIZE(labels), codes_from(codes, 0))
    cdef cnp.ndarray distinct = np.zeros(table.count, labels.dtype)  # NumPy widens strings of no width
    if table.used:
        memcpy(cnp.PyArray_DATA(distinct), table.text, table.used)
    return codes, distinct


def factorize_strings(cnp.ndarray labels not None):
    """Class numbers, -1 for a null, and the `Distinct` labels of an array of NumPy's StringDType."""
    if cnp.PyArray_NDIM(labels) != 1 or labels.dtype.kind != "T":
        raise TypeError("labels must be a one-dimensional array of StringDType")
    cdef Distinct table = Distinct()
    cdef Py_ssize_t k, start, n = labels.shape[0]
    cdef cnp.ndarray codes = new_codes(n)
    cdef int32_t* out = codes_from(codes, 0)
    cdef Allocator* allocator
    cdef Unpacked text
    for start in range(0, n, BLOCK):
        with nogil:
            allocator = NpyString_acquire_allocator(<void*>cnp.PyArray_DESCR(labels))
            try:
                for k in range(start, min(start + <Py_ssize_t>BLOCK, n)):
                    out[k] = NULL_CODE
                    if NpyString_load(allocator, cnp.PyArray_GETPTR1(labels, k), &text) == 0:
                        out[k] = number_of(table, text.buf, text.size)
            finally:
                NpyString_release_allocator(allocator)
        check_interrupt()
    return codes, table


cdef int number_chunk(Distinct table, const ArrowArray* chunk, const layout_t* rows, int32_t* codes) except -1:
    cdef Py_ssize_t k, start, size, n = chunk.length
    cdef const char* text
    for start in range(0, n, BLOCK):
        with nogil:
            for k in range(start, min(start + <Py_ssize_t>BLOCK, n)):
                if is_null(chunk, chunk.offset + k):
                    codes[k] = NULL_CODE
                else:
                    text = text_at(chunk, rows + chunk.offset + k, &size)
                    codes[k] = number_of(table, text, size)
        check_interrupt()
    return 0


cdef check_stream(bint failed):
    if failed:
        raise ValueError("the Arrow column could not be read")


def factorize_arrow(column):
    """The same for a column that Arrow holds; None unless it is of text."""
    capsule = column.__arrow_c_stream__()  # releases the stream when it goes
    cdef ArrowArrayStream* stream = <ArrowArrayStream*>PyCapsule_GetPointer(capsule, "arrow_array_stream")
    cdef ArrowSchema schema
    cdef ArrowArray chunk
    check_stream(stream.get_schema(stream, &schema))
    cdef bytes layout = schema.format
    schema.release(&schema)
    if layout not in (b"u", b"U", b"vu"):
        return None
    cdef Distinct table = Distinct()
    cdef cnp.ndarray codes = new_codes(len(column))
    cdef Py_ssize_t start = 0
    while start < codes.shape[0]:
        check_stream(stream.get_next(stream, &chunk) or chunk.release == NULL)
        try:
            check_stream(chunk.length > codes.shape[0] - start)
            if layout == b"u":
                number_chunk(table, &chunk, <const int32_t*>chunk.buffers[1], codes_from(codes, start))
            elif layout == b"U":
                number_chunk(table, &chunk, <const int64_t*>chunk.buffers[1], codes_from(codes, start))
            else:
                number_chunk(table, &chunk, <const View*>chunk.buffers[1], codes_from(codes, start))
            start += chunk.length
        finally:
            chunk.release(&chunk)
    return codes, table


@cython.final
cdef class DistinctObjects:
    """Numbers for objects, by Python's equality. The dict is slow on strings, so it is asked once for each text."""

    cdef dict numbers
    cdef Distinct texts
    cdef list by_text

    def __cinit__(self):
        self.numbers, self.texts, self.by_text = {}, Distinct(), []

    cdef int32_t of_object(self, PyObject* borrowed) except -1:
        label = <object>borrowed  # its own methods may drop it from the list
        cdef PyObject* found = PyDict_GetItemWithError(self.numbers, label)
        return <object>found if found else self.numbers.setdefault(label, len(self.numbers))

    cdef int32_t of(self, PyObject* label) except -1:
        if not (PyUnicode_CheckExact(label) and PyUnicode_IS_COMPACT_ASCII(label) and self.texts.count < BLOCK):
            return self.of_object(label)
        cdef int32_t text = number_of(self.texts, <const char*>PyUnicode_DATA(label), PyUnicode_GET_LENGTH(label))
        if text == len(self.by_text):
            self.by_text.append(self.of_object(label))
        return self.by_text[text]


cdef inline PyObject* item(labels, Py_ssize_t position) noexcept:
    cdef PyObject* label
    if type(labels) is list:
        return PySequence_Fast_ITEMS(labels)[position]
    memcpy(&label, cnp.PyArray_GETPTR1(<cnp.ndarray>labels, position), sizeof(label))
    return label if label else <PyObject*>None


def factorize_objects(labels):
    """Class numbers and distinct labels, for a list or an array of hashable objects."""
    if not (type(labels) is list or (cnp.PyArray_Check(labels) and labels.ndim == 1 and labels.dtype.kind == "O")):
        raise TypeError("labels must be a list, or a one-dimensional array of objects")
    cdef Py_ssize_t k, n = len(labels)
    cdef cnp.ndarray codes = new_codes(n)
    cdef DistinctObjects classes = DistinctObjects()
    cdef PyObject* cached[CACHE]  # by address, which is enough where labels share their objects
    cdef int32_t cached_codes[CACHE]
    cdef PyObject* label
    cdef uint64_t slot
    memset(cached, 0, sizeof(cached))
    # The items are borrowed. Where there is no GIL the list's own lock keeps them alive, and like the GIL it can be
    # let go whenever Python code runs.
    with cython.critical_section(labels):
        for k in range(n):
            if type(labels) is list and len(<list>labels) != n:
                raise ValueError("the labels changed while they were being counted")
            prefetch(item(labels, min(k + <Py_ssize_t>AHEAD, n - 1)))
            label = item(labels, k)
            slot = (<uint64_t><size_t>label * GOLDEN >> 40) % CACHE
            if cached[slot] != label:
                cached[slot], cached_codes[slot] = label, classes.of(label)
            codes_from(codes, k)[0] = cached_codes[slot]
            if k % BLOCK == 0:
                check_interrupt()
    return codes, np.fromiter(classes.numbers, object, len(classes.numbers))
