"""For silhouettes: each object's summed dissimilarity to each class.

Row i's run is added to sums[class of i], so the objects that receive lie along a vector and nothing is scattered.
"""

cimport cython
from libc.stdint cimport int32_t

from congruo._kernels.common cimport const_doubles, doubles
from congruo._kernels.visits cimport Visitor

import numpy as np


cdef inline void add(const_doubles values, Py_ssize_t size, doubles sums) noexcept nogil:
    cdef Py_ssize_t k
    for k in range(size):
        sums[k] += values[k]


@cython.final
cdef class ClassSums(Visitor):
    """classes[i] names a row of `sums` for each partition. The columns of `sums` are the objects `start` to `stop`."""

    cdef const int32_t[:, ::1] classes
    cdef double[:, ::1] padded
    cdef readonly object sums

    def __cinit__(self, const int32_t[:, ::1] classes not None, Py_ssize_t n_classes, Py_ssize_t start,
                  Py_ssize_t stop):
        cdef Py_ssize_t i, partition
        cdef bint outside = not (0 <= start < stop and n_classes > 0)
        for i in range(classes.shape[0]):
            for partition in range(classes.shape[1]):
                outside |= <size_t>classes[i, partition] >= <size_t>n_classes
        if outside:
            raise ValueError("a class or a column is outside sums")
        self.classes, self.n_rows, self.first_column, self.n_columns = classes, classes.shape[0], start, stop - start
        # Rows start on cache lines, an odd number of them apart so that they fall into different sets.
        cdef Py_ssize_t pitch = 8 * ((self.n_columns + 7) // 8 | 1)
        memory = np.zeros(n_classes * pitch + 8)
        padded = memory[-memory.ctypes.data % 64 // 8:][:n_classes * pitch].reshape(n_classes, pitch)
        self.padded, self.sums = padded, padded[:, :self.n_columns]

    cdef void visit(self, Py_ssize_t i, Py_ssize_t start, Py_ssize_t size, const double* values) noexcept nogil:
        cdef Py_ssize_t partition
        for partition in range(self.classes.shape[1]):
            add(values, size, &self.padded[self.classes[i, partition], start - self.first_column])
