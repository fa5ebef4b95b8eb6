"""Passes over dissimilarities that need no map: their range, their symmetry, and products with their squares."""

from libc.math cimport INFINITY, fabs
from libc.stdint cimport INT64_MIN, int64_t
from libc.string cimport memcpy

from congruo._kernels.common cimport const_doubles, doubles, prefetch, real
from congruo._kernels.sources cimport BUFFER, TILE, Source, Walk, advance, walk_over

cdef enum:
    SQUARE = 32

cdef struct Extent:
    double total
    int64_t highest, deepest  # of the values and their negatives, as bits: an integer maximum vectorises
    Py_ssize_t missing, zeros


cdef int check_band(Source source, Source weights, Py_ssize_t first, Py_ssize_t last, Py_ssize_t n) except -1:
    """`n` is the length of the arrays that have an entry for each object."""
    if not (source.n_rows == source.n_cols == n and (weights is None or weights.n_rows == weights.n_cols == n)):
        raise ValueError("the sources and the arrays must cover the same objects")
    if not 0 <= first <= last <= n:
        raise ValueError("the band is outside the source")
    return 0


cdef inline bint extend_if_positive(Extent* extent, const_doubles values, Py_ssize_t size) noexcept nogil:
    cdef double total = 0
    cdef int64_t bits, highest = extent.highest, lowest = 1
    cdef Py_ssize_t k
    for k in range(size):
        memcpy(&bits, values + k, 8)
        total, highest, lowest = total + values[k] * values[k], max(highest, bits), min(lowest, bits)
    if lowest <= 0 or total != total:
        return False
    extent.total, extent.highest = extent.total + total, highest
    return True


cdef inline void extend(Extent* extent, const_doubles values, Py_ssize_t size) noexcept nogil:
    cdef double value, total = 0
    cdef int64_t bits, highest = extent.highest, deepest = extent.deepest
    cdef Py_ssize_t k, missing = 0, zeros = 0
    for k in range(size):
        value = values[k] if values[k] == values[k] else 0
        missing += values[k] != values[k]
        zeros += values[k] <= 0
        total += value * value
        memcpy(&bits, &value, 8)
        highest, deepest = max(highest, bits), max(deepest, bits ^ INT64_MIN)
    extent[0] = Extent(extent.total + total, highest, deepest, extent.missing + missing, extent.zeros + zeros)


def summarise_band(Source source not None, Py_ssize_t first, Py_ssize_t last, Py_ssize_t[::1] next_zero):
    """The lowest (0 at most) and highest value of a band's pairs, their sum of squares, and how many are NaN and zero.

    `next_zero[i]`, which starts at n, is lowered to the first j > i at dissimilarity 0.
    """
    cdef double buffer[BUFFER]
    cdef const double* values
    cdef double deepest, highest
    cdef Extent extent = Extent(0, 0, 0, 0, 0)
    cdef Py_ssize_t k, zeros
    check_band(source, None, first, last, next_zero.shape[0])
    cdef Walk walk = walk_over(source, first, last)
    with nogil:
        while advance(&walk):
            values, zeros = source.at(&walk, buffer), extent.zeros
            if extent.missing or not extend_if_positive(&extent, values, walk.size):
                extend(&extent, values, walk.size)
            if extent.zeros > zeros and next_zero[walk.i] > walk.start:
                k = 0
                while k < walk.size - 1 and not values[k] <= 0:
                    k += 1
                next_zero[walk.i] = walk.start + k
    memcpy(&deepest, &extent.deepest, 8)
    memcpy(&highest, &extent.highest, 8)
    return -deepest, highest, extent.total, extent.missing, extent.zeros


cdef inline double mismatch(double upper, double lower) noexcept nogil:
    if upper == lower or (upper != upper and lower != lower):
        return 0
    cdef double gap = fabs(upper - lower)
    return max(gap - 1e-5 * fabs(upper), 1e-320) if gap < INFINITY else INFINITY


cdef inline int64_t bits_of(real value) noexcept nogil:
    cdef int64_t bits = 0
    memcpy(&bits, &value, sizeof(real))
    return bits


def asymmetry(const real[:, :] matrix, Py_ssize_t first, Py_ssize_t last):
    """The largest gap, beyond five digits, between an entry of the band and its mirror image; and where it is."""
    cdef int64_t differences
    cdef Py_ssize_t i, j, top = first, left, bottom, right, row = 0, col = 0, n = matrix.shape[0]
    cdef double worst = 0
    if matrix.shape[1] != n or not 0 <= first <= last <= n:
        raise ValueError("the matrix must be square, and hold the band")
    with nogil:
        while top < last:
            left, bottom = top, min(top + SQUARE, last)
            while left < n:
                right = min(left + SQUARE, n)
                differences = 0
                for i in range(top, bottom):
                    if right + SQUARE <= n:  # the next mirror square, which no hardware prefetcher foresees
                        for j in range(top, bottom, 8):
                            prefetch(&matrix[right + i - top, j])
                    for j in range(left, right):
                        differences |= bits_of(matrix[i, j]) ^ bits_of(matrix[j, i])
                for j in range(left, right if differences else left):
                    for i in range(top, min(bottom, j)):
                        if mismatch(matrix[i, j], matrix[j, i]) > worst:
                            worst, row, col = mismatch(matrix[i, j], matrix[j, i]), i, j
                left = right
            top = bottom
    return worst, row, col


cdef inline void exchange(int count, const_doubles values, Walk walk, const_doubles vectors, doubles out,
                          doubles next_out) noexcept nogil:
    """Multiply a run with one vector, or with two so that neither sum waits for the other."""
    cdef Py_ssize_t k, n = walk.n_cols
    cdef double own = vectors[walk.i], next_own = vectors[(count - 1) * n + walk.i], total = 0, next_total = 0
    cdef double square
    for k in range(walk.start, walk.start + walk.size):
        square = values[k - walk.start] * values[k - walk.start]
        total += square * vectors[k]
        out[k] += square * own
        if count == 2:
            next_total += square * vectors[n + k]
            next_out[k] += square * next_own
    out[walk.i] += total
    if count == 2:
        next_out[walk.i] += next_total


def multiply_squares(Source source not None, Source weights, double filler, Py_ssize_t first, Py_ssize_t last,
                     const double[:, ::1] vectors, double[:, ::1] out):
    """Add the band's share of the product of the squared dissimilarities with each row of `vectors`.

    `filler` stands in for a dissimilarity that is missing or of weight 0; it is 0 if there are none.
    """
    cdef double buffer[BUFFER]
    cdef double weight_buffer[BUFFER]
    cdef double filled[TILE]
    cdef const double* values
    cdef Py_ssize_t k, last_vector = vectors.shape[0] - 1
    check_band(source, weights, first, last, vectors.shape[1])
    if out.shape[0] != vectors.shape[0] or out.shape[1] != vectors.shape[1]:
        raise ValueError("out must have the shape of vectors")
    cdef Walk walk = walk_over(source, first, last)
    with nogil:
        while advance(&walk):
            values = source.at(&walk, buffer)
            if filler > 0:
                for k in range(walk.size):
                    filled[k] = values[k] if values[k] == values[k] else filler
                if weights is not None:
                    values = weights.at(&walk, weight_buffer)
                    for k in range(walk.size):
                        filled[k] = filled[k] if values[k] > 0 else filler
                values = filled
            for k in range(0, last_vector, 2):
                exchange(2, values, walk, &vectors[k, 0], &out[k, 0], &out[k + 1, 0])
            if vectors.shape[0] % 2:
                exchange(1, values, walk, &vectors[last_vector, 0], &out[last_vector, 0], NULL)


cdef inline Py_ssize_t root_of(Py_ssize_t* parents, Py_ssize_t item) noexcept nogil:
    while parents[item] != item:
        parents[item] = parents[parents[item]]
        item = parents[item]
    return item


def connect(Source source not None, Source weights, Py_ssize_t first, Py_ssize_t last, Py_ssize_t[::1] parents,
            Py_ssize_t n_groups):
    """Join, in a forest of `n_groups` trees, the objects of each known pair of the band. Returns the trees left."""
    cdef double buffer[BUFFER]
    cdef double weight_buffer[BUFFER]
    cdef const double* values
    cdef const double* weight = NULL
    cdef Py_ssize_t k, one, other
    check_band(source, weights, first, last, parents.shape[0])
    for k in range(parents.shape[0]):
        if not 0 <= parents[k] <= k:
            raise ValueError("no object's parent may come after it")
    cdef Walk walk = walk_over(source, first, last)
    with nogil:
        while n_groups > 1 and advance(&walk):
            values = source.at(&walk, buffer)
            if weights is not None:
                weight = weights.at(&walk, weight_buffer)
            for k in range(walk.size):
                if values[k] == values[k] and (weight == NULL or weight[k] > 0):
                    one, other = root_of(&parents[0], walk.i), root_of(&parents[0], walk.start + k)
                    parents[max(one, other)] = min(one, other)
                    n_groups -= one != other
    return n_groups
