"""Handing a visitor the dissimilarities of a block of rows and columns, for measures that need each pair both ways.

A mirrored block is read once, a square at a time, and handed over again transposed.
"""

cimport numpy as cnp

from congruo._kernels.common cimport const_doubles, doubles
from congruo._kernels.scratch cimport aligned
from congruo._kernels.sources cimport BUFFER, Source, Walk, advance, walk_over

cnp.import_array()

cdef enum:
    SIDE = 128  # of a square, whose rows are runs long enough for vector loops
    PITCH = SIDE + 8  # keeps a column of the square from falling into a few cache sets
    STRIP = 8  # columns transposed together: one cache line

SQUARE = SIDE


cdef class Visitor:
    cdef void visit(self, Py_ssize_t i, Py_ssize_t start, Py_ssize_t size, const double* values) noexcept nogil:
        pass


cdef inline Walk walk_block(Source source, Py_ssize_t first, Py_ssize_t last, Py_ssize_t start,
                            Py_ssize_t stop) noexcept nogil:
    cdef Walk walk = walk_over(source, first, last, False)
    walk.edge, walk.n_cols = start + walk.tile, stop
    return walk


cdef int check_block(Visitor visitor, Source source, Py_ssize_t first, Py_ssize_t last, Py_ssize_t start,
                     Py_ssize_t stop) except -1:
    cdef Py_ssize_t end = min(visitor.first_column + visitor.n_columns, source.n_cols)
    if not (0 <= first <= last <= visitor.n_rows and visitor.first_column <= start <= stop <= end):
        raise ValueError("the block is outside the source or the visitor")
    return 0


def visit_block(Visitor visitor not None, Source source not None, const Py_ssize_t[::1] rows not None,
                Py_ssize_t first, Py_ssize_t last, Py_ssize_t start, Py_ssize_t stop):
    """The visitor's rows `first` to `last` against the columns `start` to `stop`. Its row i is the source's rows[i]."""
    cdef double buffer[BUFFER]
    cdef Py_ssize_t i
    check_block(visitor, source, first, last, start, stop)
    for i in range(first, last):
        if i >= rows.shape[0] or not 0 <= rows[i] < source.n_rows:
            raise ValueError("a row is outside the source")
    cdef Walk walk = walk_block(source, first, last, start, stop)
    walk.names = &rows[0] if rows.shape[0] else NULL
    with nogil:
        while advance(&walk):
            visitor.visit(walk.i, walk.start, walk.size, source.at(&walk, buffer))


cdef inline void copy(const_doubles values, Py_ssize_t size, doubles out) noexcept nogil:
    cdef Py_ssize_t k
    for k in range(size):
        out[k] = values[k]


cdef inline void transpose_strip(const_doubles strip, doubles columns) noexcept nogil:
    cdef Py_ssize_t i, k
    for i in range(SIDE):
        for k in range(STRIP):
            columns[k * SIDE + i] = strip[i * PITCH + k]


cdef void visit_square(Visitor visitor, Source source, Py_ssize_t first, Py_ssize_t last, Py_ssize_t start,
                       Py_ssize_t stop, double* square) noexcept nogil:
    cdef double buffer[BUFFER]
    cdef double columns[STRIP * SIDE]
    cdef Py_ssize_t i, j
    cdef Walk walk = walk_block(source, first, last, start, stop)
    while advance(&walk):
        copy(source.at(&walk, buffer), walk.size, square + (walk.i - first) * PITCH + walk.start - start)
    for i in range(first, last):
        visitor.visit(i, start, stop - start, square + (i - first) * PITCH)
    if first == start:
        return
    for j in range(stop - start):
        if j % STRIP == 0:
            transpose_strip(square + j, columns)
        visitor.visit(start + j, first, last - first, columns + j % STRIP * SIDE)


def visit_mirrored(Visitor visitor not None, Source source not None, Py_ssize_t first, Py_ssize_t last,
                   Py_ssize_t start, Py_ssize_t stop):
    """A block on or above the diagonal of a symmetric source, and its mirror image."""
    check_block(visitor, source, first, last, start, stop)
    check_block(visitor, source, start, stop, first, last)
    if source.n_rows != source.n_cols or not (last <= start or (first == start and last == stop)):
        raise ValueError("the block must lie on or above the diagonal of a square source")
    memory = []
    cdef double* square = aligned(memory, SIDE * PITCH)
    cdef Py_ssize_t left, top = first
    with nogil:
        while top < last:
            left = max(start, top)
            while left < stop:
                visit_square(visitor, source, top, min(top + SIDE, last), left, min(left + SIDE, stop), square)
                left += SIDE
            top += SIDE
