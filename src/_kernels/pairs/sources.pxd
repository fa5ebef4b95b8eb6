cimport cython
from libc.stdint cimport int32_t

from congruo._kernels.formulas cimport GROUP, PANEL, Formula

cdef enum:
    TILE = 1024  # the longest run of a row that a kernel holds
    PADDED_TILE = TILE + 2 * PANEL
    BUFFER = GROUP * PADDED_TILE


# The one traversal of the pairs: rows `first` to `last`, a tile of columns at a time so that these stay in cache.
# Each step gives the run of `size` pairs (i, start), (i, start + 1), ...
cdef struct Walk:
    Py_ssize_t i, start, size
    Py_ssize_t first, last, edge, tile, n_cols
    bint upper
    const Py_ssize_t* names  # of the rows in the source, unless NULL


cdef class Source:
    cdef readonly Py_ssize_t n_rows, n_cols, tile, cost
    cdef const double* row(self, Py_ssize_t i, Py_ssize_t start, Py_ssize_t size, double* buffer) noexcept nogil
    cdef const double* at(self, const Walk* walk, double* buffer) noexcept nogil
    cdef void gather(self, const int32_t* rows, const int32_t* cols, Py_ssize_t size, double* out) noexcept nogil


@cython.final
cdef class Features(Source):
    cdef readonly Py_ssize_t n_features
    cdef readonly bint by_products
    cdef const double[:, ::1] points, others, columns
    cdef list memory
    cdef double* panels
    cdef double* norms  # squared, of the others and then of the points
    cdef Formula formula
    cdef void load(self, const double* by_axis) noexcept nogil


cdef inline Walk walk_over(Source source, Py_ssize_t first, Py_ssize_t last, bint upper=True,
                           Py_ssize_t longest=TILE) noexcept nogil:
    """Over the pairs i < j, or over whole rows."""
    cdef Py_ssize_t tile = min(source.tile, longest), edge = ((first + 1) // tile * tile if upper else 0) + tile
    return Walk(first - 1, 0, 0, first, last, edge, tile, source.n_cols, upper, NULL)


cdef inline bint advance(Walk* walk) noexcept nogil:
    walk.i += 1
    if walk.i >= walk.last or (walk.upper and walk.i + 1 >= min(walk.edge, walk.n_cols)):
        walk.i, walk.edge = walk.first, walk.edge + walk.tile
    walk.start = max(walk.edge - walk.tile, walk.i + 1 if walk.upper else 0)
    walk.size = min(walk.edge, walk.n_cols) - walk.start
    return walk.size > 0 and walk.i < walk.last


cdef inline Py_ssize_t condensed_index(Py_ssize_t n, Py_ssize_t i, Py_ssize_t j) noexcept nogil:
    return (i * (2 * n - i - 3) >> 1) + j - 1
