"""Dissimilarities between sparse rows, in time and memory that follow their stored entries.

A formula that adds a term t over the features is own(a) + own(b) + the sum, over the columns that both rows have, of
t(a, b) - t(a, 0) - t(0, b), where own(a) adds up t(a, 0). Those columns are found by keeping the entries of each
group of rows in the order of their columns. Where the sum cancels, the two rows are merged term by term instead,
so equal rows give 0 and near ones keep their digits. Chebyshev's is no sum, and is always merged.

With `offsets`, the square of the gap between two rows' offsets is taken off, which centres the rows for correlation.
"""

cimport cython
cimport numpy as cnp
from libc.stdint cimport INT32_MAX, int32_t, int64_t
from libc.string cimport memset

from congruo._kernels.formulas cimport (BRAYCURTIS, CHEBYSHEV, CITYBLOCK, EUCLIDEAN, GOWER, HAMMING, SQEUCLIDEAN, Bits,
                                        Formula, Largest, Sizes, Squares, Unequal, add_term, finish, metric_names,
                                        term_t)
from congruo._kernels.lanes cimport LANES
from congruo._kernels.sources cimport TILE, Source
from congruo._kernels.tiles cimport BLOCK, Tiles
from congruo._kernels.vectors cimport lanes_t, scalar, singles, spread

import numpy as np

cnp.import_array()

cdef enum:
    WINDOW = 128  # columns of a block that are written out at a time

# The least share of own(a) + own(b) that a sum keeps 12 digits at in doubles, and 4 in floats.
cdef double CANCELLED = 1e-3
cdef double ROUGHLY_CANCELLED = 1e-2
cdef double FARTHEST = 1e15

ctypedef fused summed_t:
    Squares
    Sizes
    Unequal
    Bits


cdef inline lanes_t term_of(term_t* term, lanes_t a, lanes_t b, lanes_t total) noexcept nogil:
    """The total with one more term. Presences are stored as ones here, not as bits."""
    if term_t is Bits:
        add_term(<Sizes*>NULL, NULL, 0, a, b, &total, &total)
    else:
        add_term(term, NULL, 0, a, b, &total, &total)
    return total


cdef inline lanes_t overlap(summed_t* term, lanes_t a, lanes_t b) noexcept nogil:
    cdef lanes_t zero = spread(a, 0)
    return term_of(term, a, b, zero) - term_of(term, zero, b, term_of(term, a, zero, zero))


@cython.final
cdef class SparseRows:
    """A CSR table whose columns ascend within each row, under one formula."""

    cdef const int64_t[::1] starts
    cdef const int32_t[::1] columns
    cdef const double[::1] values, offsets
    cdef double[::1] own
    cdef Formula formula
    cdef readonly Py_ssize_t n

    def __cinit__(self, const int64_t[::1] starts not None, const int32_t[::1] columns not None,
                  const double[::1] values not None, Py_ssize_t width, str metric, const double[::1] offsets=None):
        self.n = starts.shape[0] - 1
        if self.n < 0 or starts[0] != 0 or (np.diff(starts) < 0).any():
            raise ValueError("the starts of the rows must ascend from 0")
        if not starts[self.n] == columns.shape[0] == values.shape[0]:
            raise ValueError("there must be one column and one value for each entry")
        if columns.shape[0] and not 0 <= np.min(columns) <= np.max(columns) < min(width, INT32_MAX):
            raise ValueError("a column lies outside the table")
        if offsets is not None and offsets.shape[0] != self.n:
            raise ValueError("there must be one offset for each row")
        self.formula = Formula(metric_names().index(metric), width, width, NULL)
        if self.formula.metric == GOWER:
            raise ValueError("gower is not for sparse rows")
        self.starts, self.columns, self.values = starts, columns, values
        self.offsets, self.own = np.zeros(self.n) if offsets is None else offsets, np.empty(self.n)
        cdef Py_ssize_t i
        with nogil:
            for i in range(self.n):
                self.own[i] = merged(self, i, self, -1)

    cdef tuple by_column(self, Py_ssize_t size):
        """For the rows in groups of `size`: the entries by group and then by column.

        Returns where each group starts, and for each entry its column, its row's place in the group, and its value.
        """
        starts = np.asarray(self.starts)
        places = np.repeat(np.arange(self.n) % size, np.diff(starts))
        keys, values = np.asarray(self.columns, np.int64) << 32 | places, np.array(self.values)
        edges = np.append(starts[:self.n:size], len(keys))
        for first, last in zip(edges.tolist(), edges[1:].tolist()):
            ranks = keys[first:last].argsort()
            keys[first:last], values[first:last] = keys[first:last][ranks], values[first:last][ranks]
        return edges, (keys >> 32).astype(np.int32), keys.astype(np.int32), values


cdef inline double merge(term_t* term, SparseRows one, Py_ssize_t i, SparseRows other, Py_ssize_t j) noexcept nogil:
    cdef Py_ssize_t k = one.starts[i], end = one.starts[i + 1]
    cdef Py_ssize_t m = other.starts[j] if j >= 0 else 0, other_end = other.starts[j + 1] if j >= 0 else 0
    cdef int32_t column, other_column
    cdef scalar a, b, total = 0
    while k < end or m < other_end:
        column = one.columns[k] if k < end else INT32_MAX
        other_column = other.columns[m] if m < other_end else INT32_MAX
        a = one.values[k] if column <= other_column else 0
        b = other.values[m] if other_column <= column else 0
        total = term_of(term, a, b, total)
        k, m = k + (column <= other_column), m + (other_column <= column)
    return total


cdef double merged(SparseRows one, Py_ssize_t i, SparseRows other, Py_ssize_t j) noexcept nogil:
    """The terms of two rows, one by one. The row -1 is empty."""
    if one.formula.metric in (EUCLIDEAN, SQEUCLIDEAN):
        return merge(<Squares*>NULL, one, i, other, j)
    if one.formula.metric == CHEBYSHEV:
        return merge(<Largest*>NULL, one, i, other, j)
    if one.formula.metric == HAMMING:
        return merge(<Unequal*>NULL, one, i, other, j)
    return merge(<Sizes*>NULL, one, i, other, j)


cdef inline double finished(term_t* term, const Formula* formula, double total, double own,
                            double offset) noexcept nogil:
    cdef scalar centred = max(total - offset * offset, 0), whole = own
    return finish(term, formula, centred, whole)


cdef double measure_pair(SparseRows one, Py_ssize_t i, SparseRows other, Py_ssize_t j) noexcept nogil:
    cdef double total = merged(one, i, other, j), own = one.own[i] + other.own[j]
    if one.formula.metric in (EUCLIDEAN, SQEUCLIDEAN):
        return finished(<Squares*>NULL, &one.formula, total, own, one.offsets[i] - other.offsets[j])
    if one.formula.metric in (CITYBLOCK, BRAYCURTIS, CHEBYSHEV):
        return finished(<Sizes*>NULL, &one.formula, total, own, 0)
    if one.formula.metric == HAMMING:
        return finished(<Unequal*>NULL, &one.formula, total, own, 0)
    return finished(<Bits*>NULL, &one.formula, total, own, 0)


cdef inline Py_ssize_t first_not_below(const int32_t* columns, Py_ssize_t low, Py_ssize_t high,
                                       int32_t column) noexcept nogil:
    """Among distinct ascending columns. Where none is skipped, it is found at once."""
    if low == high or columns[low] >= column:
        return low
    cdef Py_ssize_t half, size = min(high - 1 - low, column - columns[low])
    if columns[low + size] <= column:
        return low + size + (columns[low + size] < column)
    while size > 1:
        half = size // 2
        low += half if columns[low + half] < column else 0
        size -= half
    return low + 1


@cython.final
cdef class SparseFeatures(Source):
    """From each of `points` to each of `others`, whose entries are listed by column for each TILE of them."""

    cdef SparseRows points, others
    cdef const int64_t[::1] tile_lists, list_starts
    cdef const int32_t[::1] list_columns, places
    cdef const double[::1] values

    def __cinit__(self, SparseRows points not None, SparseRows others not None):
        if (points.formula.metric, points.formula.width) != (others.formula.metric, others.formula.width):
            raise ValueError("points and others differ in their formula or their number of features")
        self.points, self.others, self.n_rows, self.n_cols, self.tile = points, others, points.n, others.n, TILE
        edges, columns, self.places, self.values = others.by_column(TILE)
        begins = np.append(np.diff(columns, prepend=-1) != 0, True)
        begins[edges] = True
        starts = np.flatnonzero(begins)
        self.list_starts, self.tile_lists = starts, np.searchsorted(starts, edges)
        self.list_columns = columns[starts[:len(starts) - 1]]
        entries = len(columns) / <double>max(others.n, 1)
        shared = np.square(np.diff(starts)).sum() / <double>max(others.n * min(others.n, TILE), 1)
        self.cost = 3 + int(8 * entries if points.formula.metric == CHEBYSHEV else 4 * shared + entries / 16)

    cdef const double* row(self, Py_ssize_t i, Py_ssize_t start, Py_ssize_t size, double* buffer) noexcept nogil:
        cdef int metric = self.points.formula.metric
        cdef Py_ssize_t k
        if metric in (EUCLIDEAN, SQEUCLIDEAN):
            measure_run(<Squares*>NULL, self, i, start, start + size, buffer)
        elif metric in (CITYBLOCK, BRAYCURTIS):
            measure_run(<Sizes*>NULL, self, i, start, start + size, buffer)
        elif metric == HAMMING:
            measure_run(<Unequal*>NULL, self, i, start, start + size, buffer)
        elif metric == CHEBYSHEV:
            for k in range(size):
                buffer[k] = measure_pair(self.points, i, self.others, start + k)
        else:
            measure_run(<Bits*>NULL, self, i, start, start + size, buffer)
        return buffer + start % TILE if metric != CHEBYSHEV else buffer

    cdef void gather(self, const int32_t* rows, const int32_t* cols, Py_ssize_t size, double* out) noexcept nogil:
        cdef Py_ssize_t k
        for k in range(size):
            out[k] = measure_pair(self.points, rows[k], self.others, cols[k])


cdef inline void measure_run(summed_t* term, SparseFeatures source, Py_ssize_t i, Py_ssize_t start, Py_ssize_t stop,
                             double* out) noexcept nogil:
    """`out` begins at the tile of column `start`, and holds two tiles."""
    cdef Py_ssize_t tile, entry, found, end, k, j, first = start - start % TILE
    cdef Formula formula = source.points.formula
    cdef const int32_t* places = &source.places[0] if source.places.shape[0] else NULL
    cdef const double* values = &source.values[0] if places else NULL
    cdef const double* own = &source.others.own[0]
    cdef const double* offsets = &source.others.offsets[0]
    cdef double* sums
    cdef double point_own = source.points.own[i], point_offset = source.points.offsets[i]
    cdef scalar a, b
    for tile in range(start // TILE, (stop + TILE - 1) // TILE):
        sums = out + tile * TILE - first
        memset(sums, 0, min(TILE, source.n_cols - tile * TILE) * sizeof(double))
        found, end = source.tile_lists[tile], source.tile_lists[tile + 1]
        for entry in range(source.points.starts[i], source.points.starts[i + 1] if found < end else 0):
            found = first_not_below(&source.list_columns[0], found, end, source.points.columns[entry])
            if found < end and source.list_columns[found] == source.points.columns[entry]:
                a = source.points.values[entry]
                for k in range(source.list_starts[found], source.list_starts[found + 1]):
                    b = values[k]
                    sums[places[k]] += overlap(term, a, b)
    for j in range(start, stop):
        out[j - first] += point_own + own[j]
        if out[j - first] < CANCELLED * (point_own + own[j]):
            out[j - first] = merged(source.points, i, source.others, j)
    for j in range(start, stop):
        out[j - first] = finished(term, &formula, out[j - first], point_own + own[j], point_offset - offsets[j])


@cython.final
cdef class SparseTiles(Tiles):
    """The dissimilarities over `unit`. One block is written out a window at a time, and the other's entries read it."""

    cdef SparseRows rows
    cdef const int64_t[::1] edges
    cdef const int32_t[::1] columns, places
    cdef const float[::1] values
    cdef double unit, sum_unit

    def __cinit__(self, SparseRows rows not None, double unit):
        if rows.formula.metric == CHEBYSHEV:
            raise ValueError("chebyshev has no sparse tiles")
        self.rows, self.unit, self.n, self.n_blocks = rows, unit, rows.n, (rows.n + BLOCK - 1) // BLOCK
        self.edges, self.columns, self.places, values = rows.by_column(BLOCK)
        self.cost, self.sum_unit = 3 + len(values) // max(4 * self.n, 1), 1
        if rows.formula.metric == HAMMING:  # rounding would merge labels
            values = np.where(values == 0, 0, np.unique(values, return_inverse=True)[1] + 1)
        elif values.any():
            typical = np.median(np.abs(values[values != 0][::1 + len(values) // 1000]))
            self.sum_unit = typical ** 2 if rows.formula.metric in (EUCLIDEAN, SQEUCLIDEAN) else typical
            values = np.clip(values, -FARTHEST * typical, FARTHEST * typical) / typical
        self.values = values.astype(np.float32)

    cdef void fill(self, Py_ssize_t a, Py_ssize_t b, float* out) noexcept nogil:
        cdef int metric = self.rows.formula.metric
        if metric in (EUCLIDEAN, SQEUCLIDEAN):
            fill_tile(<Squares*>NULL, self, a, b, out)
        elif metric in (CITYBLOCK, BRAYCURTIS):
            fill_tile(<Sizes*>NULL, self, a, b, out)
        elif metric == HAMMING:
            fill_tile(<Unequal*>NULL, self, a, b, out)
        else:
            fill_tile(<Bits*>NULL, self, a, b, out)


cdef inline void add_overlaps(summed_t* term, SparseTiles tiles, Py_ssize_t a, Py_ssize_t b, float* out) noexcept nogil:
    cdef float memory[(WINDOW + 1) * BLOCK]
    cdef float* window = <float*>((<size_t>&memory[0] + 63) & ~<size_t>63)
    cdef Py_ssize_t k = tiles.edges[a], end = tiles.edges[a + 1], m = tiles.edges[b], other_end = tiles.edges[b + 1]
    cdef Py_ssize_t low, written, entry, lane
    cdef singles value
    cdef singles* sums
    cdef singles* others
    if k == end or m == other_end:
        return
    cdef const int32_t* columns = &tiles.columns[0]
    cdef const int32_t* places = &tiles.places[0]
    cdef const float* values = &tiles.values[0]
    memset(window, 0, WINDOW * BLOCK * sizeof(float))
    while k < end:
        low = columns[k]
        while m < other_end and columns[m] < low:
            m += 1
        written = m
        while m < other_end and columns[m] < low + WINDOW:
            window[(columns[m] - low) * BLOCK + places[m]] = values[m]
            m += 1
        while k < end and columns[k] < low + WINDOW:
            sums, others = <singles*>(out + places[k] * BLOCK), <singles*>(window + (columns[k] - low) * BLOCK)
            value = spread(sums[0], values[k])
            for lane in range(BLOCK // (2 * LANES)):
                sums[lane] += overlap(term, value, others[lane])
            k += 1
        for entry in range(written, m):
            window[(columns[entry] - low) * BLOCK + places[entry]] = 0


cdef inline void fill_tile(summed_t* term, SparseTiles tiles, Py_ssize_t a, Py_ssize_t b, float* out) noexcept nogil:
    cdef Py_ssize_t i, j, top = BLOCK * a, left = BLOCK * b, width = min(BLOCK, tiles.n - left)
    cdef Formula formula = tiles.rows.formula
    cdef double own[BLOCK]
    cdef double offsets[BLOCK]
    cdef double totals[BLOCK]
    cdef double value, point_own, point_offset, factor = 1 / tiles.unit, sum_unit = tiles.sum_unit
    memset(out, 0, BLOCK * BLOCK * sizeof(float))
    add_overlaps(term, tiles, a, b, out)
    for j in range(width):
        own[j], offsets[j] = tiles.rows.own[left + j], tiles.rows.offsets[left + j]
    for i in range(min(BLOCK, tiles.n - top)):
        point_own, point_offset = tiles.rows.own[top + i], tiles.rows.offsets[top + i]
        for j in range(width):
            totals[j] = point_own + own[j] + out[BLOCK * i + j] * sum_unit
            if totals[j] < ROUGHLY_CANCELLED * (point_own + own[j]):
                totals[j] = merged(tiles.rows, top + i, tiles.rows, left + j)
        for j in range(width):
            value = finished(term, &formula, totals[j], point_own + own[j], point_offset - offsets[j]) * factor
            out[BLOCK * i + j] = <float>min(value, FARTHEST)
