"""Passes over a sparse matrix S stored by rows, as SciPy's CSR, and products with A = S - l r'.

Vectors come BLOCK at a time, as the columns of an aligned array, so that each stored entry meets one cache line.
"""

from libc.math cimport fabs
from libc.stdint cimport int32_t, int64_t

import numpy as np

from congruo._kernels.lanes cimport LANES, ZEROS, vector

cdef enum:
    WIDTH = 8
    N_VECTORS = 8 // LANES

BLOCK = WIDTH


cdef class SparseRows:
    """The arrays are checked once, here, and must not change afterwards."""

    cdef const int64_t[::1] starts
    cdef const int32_t[::1] columns
    cdef const double[::1] values
    cdef Py_ssize_t height, width

    def __init__(
        self, const int64_t[::1] starts not None, const int32_t[::1] columns not None,
        const double[::1] values not None, Py_ssize_t width,
    ):
        if len(starts) == 0 or starts[0] != 0 or (np.diff(starts) < 0).any():
            raise ValueError("the rows must start at 0 and follow each other")
        if not starts[len(starts) - 1] == len(columns) == len(values):
            raise ValueError("the rows do not fit the entries")
        if width < 1 or (len(columns) and np.asarray(columns).view(np.uint32).max() >= min(width, 2**31)):
            raise ValueError("an entry lies outside the columns")
        self.starts, self.columns, self.values = starts, columns, values
        self.height, self.width = len(starts) - 1, width

    def moments(self, const double[:, ::1] recipe not None):
        """Rows of column sums over the stored entries, of 1, a, |a| and a^2, for a = (s - shift) factor - offset."""
        if recipe.shape[0] != 3 or recipe.shape[1] != self.width:
            raise ValueError("the centring does not fit the columns of the table")
        result = np.zeros((self.width, 4))
        cdef double[:, ::1] sums = result
        cdef Py_ssize_t j, k
        cdef double value
        with nogil:
            for k in range(self.values.shape[0]):
                j = self.columns[k]
                value = (self.values[k] - recipe[0, j]) * recipe[1, j] - recipe[2, j]
                sums[j, 0] += 1
                sums[j, 1] += value
                sums[j, 2] += fabs(value)
                sums[j, 3] += value * value
        return result.T

    def multiply(
        self, Py_ssize_t start, Py_ssize_t stop, const double[::1] left not None,
        const double[:, ::1] vectors not None, double[:, ::1] out not None, bint back,
    ):
        """For some rows, Y = A V. The last row of `vectors`, after those of V, holds r'V.

        Y fills those rows of `out`; or if `back`, S'Y is added to `out`, and l'Y to its last row.
        """
        if not 0 <= start <= stop <= self.height == len(left):
            raise ValueError("the rows lie outside the table")
        if vectors.shape[0] != self.width + 1 or vectors.shape[1] != WIDTH:
            raise ValueError("the vectors do not fit the table")
        if out.shape[0] != (self.width + 1 if back else self.height) or out.shape[1] != WIDTH:
            raise ValueError("the products do not fit the table")
        cdef const int32_t* columns = &self.columns[0] if len(self.columns) else NULL
        cdef const double* values = &self.values[0] if len(self.values) else NULL
        cdef vector scores[N_VECTORS]
        cdef Py_ssize_t i, first, count, v
        with nogil:
            for i in range(start, stop):
                first, count = self.starts[i], self.starts[i + 1] - self.starts[i]
                gather(columns + first, values + first, count, <const vector*>&vectors[0, 0], scores)
                for v in range(N_VECTORS):
                    scores[v] -= left[i] * (<const vector*>&vectors[self.width, 0])[v]
                if back:
                    scatter(columns + first, values + first, count, scores, <vector*>&out[0, 0])
                    for v in range(N_VECTORS):
                        (<vector*>&out[self.width, 0])[v] += left[i] * scores[v]
                else:
                    for v in range(N_VECTORS):
                        (<vector*>&out[i, 0])[v] = scores[v]


cdef inline void gather(
    const int32_t* columns, const double* values, Py_ssize_t count, const vector* vectors, vector* scores
) noexcept nogil:
    cdef vector sums[2][N_VECTORS]  # two, so that an addition need not wait for the last
    cdef Py_ssize_t k, v, half
    for v in range(N_VECTORS):
        sums[0][v] = sums[1][v] = ZEROS
    for k in range(count // 2):
        for half in range(2):
            for v in range(N_VECTORS):
                sums[half][v] += values[2 * k + half] * vectors[<Py_ssize_t>columns[2 * k + half] * N_VECTORS + v]
    for v in range(N_VECTORS):
        if count % 2:
            sums[0][v] += values[count - 1] * vectors[<Py_ssize_t>columns[count - 1] * N_VECTORS + v]
        scores[v] = sums[0][v] + sums[1][v]


cdef inline void scatter(
    const int32_t* columns, const double* values, Py_ssize_t count, const vector* scores, vector* images
) noexcept nogil:
    cdef vector held[N_VECTORS]  # a copy that the stores cannot alias stays in registers
    cdef vector* image
    cdef double value
    cdef Py_ssize_t k, v
    for v in range(N_VECTORS):
        held[v] = scores[v]
    for k in range(count):
        value, image = values[k], images + <Py_ssize_t>columns[k] * N_VECTORS
        for v in range(N_VECTORS):
            image[v] += value * held[v]
