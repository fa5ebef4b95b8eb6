"""Numbering the distinct labels of an array in order of first appearance.

Fixed-width labels are compared as bytes in an open-addressed table that holds, for each class, its hash and number.
Objects go through a dict, behind a small cache keyed on their address.
"""

cimport numpy as cnp
from cpython.dict cimport PyDict_GetItemWithError
from cpython.ref cimport PyObject
from libc.stdint cimport int32_t, uint32_t, uint64_t
from libc.string cimport memcmp, memcpy, memset

from congruo._kernels.common cimport check_interrupt

import numpy as np

cnp.import_array()

cdef enum:
    CACHE = 1024

cdef uint64_t GOLDEN = 0x9E3779B97F4A7C15


cdef inline uint64_t hash_of(const char* item, Py_ssize_t size) noexcept nogil:
    """One-to-one up to eight bytes."""
    cdef uint64_t word = 0, mixed = 0
    cdef Py_ssize_t k
    if size == 4:
        memcpy(&word, item, 4)
    elif size < 8:
        for k in range(size):
            word = word << 8 | <unsigned char>item[k]
    else:
        for k in range(0, size - 8, 8):
            memcpy(&word, item + k, 8)
            mixed = (mixed ^ word) * GOLDEN
            mixed ^= mixed >> 32
        memcpy(&word, item + size - 8, 8)
    mixed = (mixed ^ word) * GOLDEN
    return (mixed ^ mixed >> 32) * GOLDEN


def factorize_bytes(cnp.ndarray labels not None):
    """Each label's class number, and the position at which each class first appears."""
    cdef const char* data = <const char*>cnp.PyArray_DATA(labels)
    cdef Py_ssize_t n = labels.shape[0], stride = cnp.PyArray_STRIDE(labels, 0), size = cnp.PyArray_ITEMSIZE(labels)
    cdef Py_ssize_t number, k = 0, n_classes = 0
    cdef int bits = 9
    cdef uint64_t key, slot, mask
    cdef int32_t[::1] codes = np.empty(n, np.int32)
    cdef uint32_t[::1] slots
    cdef Py_ssize_t[::1] first
    cdef uint64_t[::1] keys
    classes = np.empty((2, 0), np.intp)
    while k < n:
        bits += 2
        mask = (<uint64_t>1 << bits) - 1
        slots = np.zeros(mask + 1, np.uint32)  # a class number plus one, or 0 if free
        classes, earlier = np.empty((2, mask // 2), np.intp), classes
        classes[:, :n_classes] = earlier
        first, keys = classes[0], classes[1].view(np.uint64)
        with nogil:
            for number in range(n_classes):
                slot = keys[number] >> (64 - bits)
                while slots[slot]:
                    slot = (slot + 1) & mask
                slots[slot] = <uint32_t>number + 1
            while k < n and n_classes < first.shape[0]:
                key = hash_of(data + k * stride, size)
                slot = key >> (64 - bits)
                while True:
                    number = <Py_ssize_t>slots[slot] - 1
                    if number < 0:
                        number, n_classes = n_classes, n_classes + 1
                        slots[slot], keys[number], first[number] = <uint32_t>n_classes, key, k
                        break
                    if keys[number] == key and (
                        size <= 8 or memcmp(data + first[number] * stride, data + k * stride, size) == 0
                    ):
                        break
                    slot = (slot + 1) & mask
                codes[k] = <int32_t>number
                k += 1
                if k % (1 << 21) == 0:
                    check_interrupt()
    return codes.base, classes[0, :n_classes]


def factorize_objects(cnp.ndarray labels not None):
    """The same for an array of hashable objects, which are one class when Python finds them equal."""
    cdef const char* data = <const char*>cnp.PyArray_DATA(labels)
    cdef Py_ssize_t k, stride = cnp.PyArray_STRIDE(labels, 0)
    cdef int32_t[::1] codes = np.empty(labels.shape[0], np.int32)
    cdef PyObject* cached[CACHE]
    cdef int32_t cached_codes[CACHE]
    cdef PyObject* label
    cdef PyObject* found
    cdef uint64_t slot
    cdef dict numbers = {}
    cdef list first = []
    memset(cached, 0, sizeof(cached))
    for k in range(labels.shape[0]):
        memcpy(&label, data + k * stride, sizeof(label))
        if label == NULL:
            label = <PyObject*>None
        slot = (<uint64_t><size_t>label * GOLDEN >> 40) % CACHE
        if cached[slot] != label:
            found = PyDict_GetItemWithError(numbers, <object>label)
            if found == NULL:
                cached_codes[slot] = numbers[<object>label] = len(first)
                first.append(k)
            else:
                cached_codes[slot] = <object>found
            cached[slot] = label
        codes[k] = cached_codes[slot]
        if k % (1 << 18) == 0:
            check_interrupt()
    return codes.base, np.array(first, np.intp)
