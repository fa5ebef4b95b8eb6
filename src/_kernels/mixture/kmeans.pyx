"""Lloyd's k-means, from greedy k-means++ or random starts.

Layout: the points are shifted, scaled and copied into tiles[tile, axis, TILE], so that a tile's distances stay in
vector registers. Only the points that change class touch the classes' sums, which are float64. The tiles are float32,
unless that proves too coarse for the classes found.
"""

cimport numpy as cnp
from libc.math cimport INFINITY, fabs, sqrt
from libc.stdint cimport int32_t, uint64_t
from libc.string cimport memcpy, memset

import numpy as np

from congruo._kernels.common cimport const_doubles, ints, real
from congruo._kernels.interruption cimport Interruption, spend
from congruo._kernels.scratch cimport aligned
from congruo._kernels.series cimport logarithm
from congruo._kernels.streams cimport Stream, next_uniform

cnp.import_array()

cdef extern from *:
    int lowest_bit "__builtin_ctzll"(uint64_t) nogil

cdef enum:
    TILE = 64
    MOST_STEPS = 300

cdef double TOLERANCE = 1e-5  # of the inertia per axis, which one step must gain
cdef double FLOAT32_FLOOR = 1e-8  # of the points' sum of squares, which the inertia must exceed
cdef float ROUNDING = 1e-24  # the squared distance that can part equal points from their computed mean

cdef struct Work:
    Py_ssize_t n, p, k, n_tiles
    void* tiles
    void* centres  # k x p
    void* nearest  # each point's squared distance to its centre; 0 past the last point
    int32_t* labels
    double* sums  # k x p
    double* sizes
    double* running  # the sum of `nearest` up to the end of each tile
    Stream stream
    Interruption interruption


cdef inline real* point_at(Work* w, real* tiles, size_t i) noexcept nogil:
    return tiles + i // TILE * TILE * w.p + i % TILE


cdef inline double middle(const double* values, Py_ssize_t n) noexcept nogil:
    """An origin among the data. Unlike the mean it leaves a constant axis exactly 0, and ignores a far outlier."""
    cdef double a = values[0], b = values[n // 2], c = values[n - 1]
    return max(min(a, b), min(max(a, b), c))


cdef inline double reach(const_doubles values, Py_ssize_t n) noexcept nogil:
    cdef double origin = middle(values, n), distance
    cdef long long bits, largest = 0  # positive doubles order like their bits, and GCC vectorises an integer maximum
    cdef Py_ssize_t i
    for i in range(n):
        distance = fabs(values[i] - origin)
        memcpy(&bits, &distance, 8)
        largest = max(largest, bits)
    memcpy(&distance, &largest, 8)
    return max(distance, 1e-300)


cdef inline double standardizer(const_doubles values, Py_ssize_t n) noexcept nogil:
    cdef double origin = middle(values, n), factor = 1 / reach(values, n), total = 0, squares = 0, x
    cdef Py_ssize_t i
    for i in range(n):
        x = (values[i] - origin) * factor
        total += x
        squares += x * x
    return factor / sqrt(max(squares - total * total / n, 0.25))


cdef double load(Work* w, real* tiles, const double* points, bint standardize) except -1 nogil:
    """Fill the tiles, and return their sum of squares."""
    cdef Py_ssize_t axis, tile, t, n = w.n
    cdef double origin, x, factor = INFINITY, squares = 0
    cdef const double* values
    cdef real* out
    memset(tiles + (w.n_tiles - 1) * w.p * TILE, 0, w.p * TILE * sizeof(real))
    for axis in range(0 if standardize else w.p):
        factor = min(factor, 1 / reach(points + axis * n, n))
        spend(&w.interruption, 8 * n)
    for axis in range(w.p):
        values = points + axis * n
        origin = middle(values, n)
        if standardize:
            factor = standardizer(values, n)
        for tile in range(w.n_tiles):
            out = tiles + (tile * w.p + axis) * TILE
            for t in range(min(n - tile * TILE, <Py_ssize_t>TILE)):
                x = (values[tile * TILE + t] - origin) * factor
                out[t] = <real>x
                squares += x * x
        spend(&w.interruption, 16 * n)
    return squares


cdef inline void measure(const real* tile, const real* centre, Py_ssize_t p, real* squares) noexcept nogil:
    cdef Py_ssize_t axis, t
    cdef real gap
    for t in range(TILE):
        gap = tile[t] - centre[0]
        squares[t] = gap * gap
    for axis in range(1, p):
        for t in range(TILE):
            gap = tile[axis * TILE + t] - centre[axis]
            squares[t] += gap * gap


cdef inline void centre_on(Work* w, real* tiles, Py_ssize_t c, Py_ssize_t i) noexcept nogil:
    cdef Py_ssize_t axis
    for axis in range(w.p):
        (<real*>w.centres)[c * w.p + axis] = point_at(w, tiles, i)[axis * TILE]


cdef inline double try_centre(Work* w, real* tiles, Py_ssize_t c, bint keep) except -1 nogil:
    """The inertia once centre c joins the earlier ones."""
    cdef real squares[TILE]
    cdef real subtotal
    cdef real* nearest
    cdef double total = 0
    cdef Py_ssize_t tile, t
    for tile in range(w.n_tiles):
        measure(tiles + tile * w.p * TILE, <real*>w.centres + c * w.p, w.p, squares)
        nearest, subtotal = <real*>w.nearest + tile * TILE, 0
        for t in range(TILE):
            squares[t] = min(squares[t], nearest[t])
            subtotal += squares[t]
        total += subtotal
        if keep:
            memcpy(nearest, squares, sizeof(squares))
            w.running[tile] = total
    spend(&w.interruption, w.n * (w.p + 4))
    return total


cdef Py_ssize_t draw_far_point(Work* w, const real* nearest) noexcept nogil:
    """A point, with a chance proportional to its squared distance from the centres so far."""
    cdef double target = next_uniform(&w.stream) * w.running[w.n_tiles - 1]
    cdef Py_ssize_t i = 0, tile = 0
    for i in range(w.n_tiles - 1):
        tile += w.running[i] < target
    target -= w.running[tile - 1] if tile else 0
    for i in range(tile * TILE, min((tile + 1) * TILE, w.n)):
        target -= nearest[i]
        if target <= 0:
            break
    return i


cdef inline Py_ssize_t draw_any_point(Work* w) noexcept nogil:
    return min(<Py_ssize_t>(next_uniform(&w.stream) * w.n), w.n - 1)


cdef int start_spread(Work* w, real* tiles) except -1 nogil:
    """Arthur and Vassilvitskii's k-means++, keeping the best of 2 + log k candidates for each centre."""
    cdef real* nearest = <real*>w.nearest
    cdef Py_ssize_t c, i, _, chosen = draw_any_point(w)
    cdef double inertia, lowest
    for i in range(w.n):
        nearest[i] = INFINITY
    memset(nearest + w.n, 0, (w.n_tiles * TILE - w.n) * sizeof(real))
    centre_on(w, tiles, 0, chosen)
    for c in range(1, w.k):
        try_centre(w, tiles, c - 1, True)
        lowest = INFINITY
        for _ in range(2 + <int>logarithm(w.k)):
            i = draw_far_point(w, nearest)
            centre_on(w, tiles, c, i)
            inertia = try_centre(w, tiles, c, False)
            if inertia < lowest:
                lowest, chosen = inertia, i
        centre_on(w, tiles, c, chosen)
    return 0


cdef inline void move(Work* w, real* tiles, Py_ssize_t i, int32_t to) noexcept nogil:
    cdef const real* point = point_at(w, tiles, i)
    cdef Py_ssize_t axis, old = w.labels[i]
    for axis in range(w.p):
        w.sums[to * w.p + axis] += point[axis * TILE]
    w.sizes[to] += 1
    w.labels[i] = to
    if old >= 0:
        for axis in range(w.p):
            w.sums[old * w.p + axis] -= point[axis * TILE]
        w.sizes[old] -= 1


cdef inline void find_nearest(const real* tile, const real* centres, Py_ssize_t p, Py_ssize_t k, real* nearest,
                              ints labels) noexcept nogil:
    cdef real squares[TILE]
    cdef real lowest[TILE]
    cdef Py_ssize_t t
    cdef int c
    measure(tile, centres, p, lowest)
    memset(labels, 0, TILE * sizeof(int))
    for c in range(1, k):
        measure(tile, centres + c * p, p, squares)
        for t in range(TILE):
            labels[t] = max(labels[t], c * (squares[t] < lowest[t]))
            lowest[t] = min(squares[t], lowest[t])
    memcpy(nearest, lowest, sizeof(lowest))


cdef double assign(Work* w, real* tiles) except -1 nogil:
    """Move each point to its nearest centre, and return the inertia about those centres."""
    cdef int labels[TILE]
    cdef real* nearest = <real*>w.nearest
    cdef Py_ssize_t tile, t, first
    cdef uint64_t changed
    cdef double inertia = 0
    for tile in range(w.n_tiles):
        first, changed = tile * TILE, 0
        find_nearest(tiles + first * w.p, <real*>w.centres, w.p, w.k, nearest + first, labels)
        for t in range(TILE):
            changed |= <uint64_t>(labels[t] != w.labels[first + t]) << t
        changed &= <uint64_t>-1 >> max(first + TILE - w.n, 0)
        while changed:
            t = lowest_bit(changed)
            move(w, tiles, first + t, labels[t])
            changed &= changed - 1
        spend(&w.interruption, TILE * (w.k + 4) * (w.p + 2))
    for t in range(w.n):
        inertia += nearest[t]
    return inertia


cdef double refill(Work* w, real* tiles, Py_ssize_t c) except -1 nogil:
    """Give the empty class c the point farthest from its centre, and return the inertia saved."""
    cdef real* nearest = <real*>w.nearest
    cdef Py_ssize_t i, farthest = -1
    cdef real largest = ROUNDING
    for i in range(w.n):
        if nearest[i] > largest and w.sizes[w.labels[i]] > 1:
            largest, farthest = nearest[i], i
    spend(&w.interruption, 16 * w.n)
    if farthest < 0:
        return 0
    move(w, tiles, farthest, <int32_t>c)
    centre_on(w, tiles, c, farthest)
    return largest


cdef double descend(Work* w, real* tiles) except -1 nogil:
    """Lloyd's steps from the current centres. Returns the inertia about the classes' means."""
    cdef real* centres = <real*>w.centres
    cdef Py_ssize_t _, c, j
    cdef double inertia = 0, gain, saved
    cdef real mean
    memset(w.labels, -1, w.n_tiles * TILE * sizeof(int32_t))
    memset(w.sums, 0, w.k * w.p * sizeof(double))
    memset(w.sizes, 0, w.k * sizeof(double))
    for _ in range(MOST_STEPS):
        inertia, gain, saved = assign(w, tiles), 0, 0
        for c in range(w.k):
            if w.sizes[c] == 0:
                saved += refill(w, tiles, c)
        for c in range(w.k):
            for j in range(c * w.p, (c + 1) * w.p if w.sizes[c] else 0):
                mean = <real>(w.sums[j] / w.sizes[c])
                gain += w.sizes[c] * (mean - centres[j]) * (mean - centres[j])
                centres[j] = mean
        inertia = max(inertia - gain - saved, 0.0)
        if saved == 0 and gain * w.p <= TOLERANCE * inertia:
            break
    return inertia


cdef double best_of(Work* w, real* tiles, const double* points, bint standardize, bint spread, Py_ssize_t n_init,
                    int32_t* labels) except -1 nogil:
    """Write the labels of the best start, and return its inertia as a share of the sum of squares."""
    cdef double inertia, lowest = INFINITY, squares = load(w, tiles, points, standardize)
    cdef Py_ssize_t _, c
    for _ in range(n_init):
        if spread:
            start_spread(w, tiles)
        else:
            for c in range(w.k):
                centre_on(w, tiles, c, draw_any_point(w))
        inertia = descend(w, tiles)
        if inertia < lowest:
            lowest = inertia
            memcpy(labels, w.labels, w.n * sizeof(int32_t))
    return lowest / squares if squares > 0 else 1


def kmeans(const double[:, :, :] points, Py_ssize_t k, const uint64_t[::1] seeds, Py_ssize_t n_init, bint spread,
           bint standardize, const unsigned char[::1] stop):
    """Labels from 0 to k - 1 for each of the finite samples points[sample, axis, individual], each contiguous.

    `spread` chooses k-means++. A class stays empty only where there are fewer than k distinct points.
    """
    cdef Work w
    cdef list keep = []
    cdef Py_ssize_t sample
    if min(points.shape[1], points.shape[2], k, n_init) < 1 or seeds.shape[0] != points.shape[0]:
        raise ValueError("k-means needs points, classes, starts and a seed for each sample")
    if points.shape[0] and not np.asarray(points)[0].flags.c_contiguous:
        raise ValueError("each sample must be contiguous")
    w.n, w.p, w.k, w.interruption = points.shape[2], points.shape[1], k, Interruption(&stop[0], 0)
    w.n_tiles = (w.n + TILE - 1) // TILE
    w.tiles, w.nearest = aligned(keep, w.n_tiles * TILE * w.p), aligned(keep, w.n_tiles * TILE)
    w.labels, w.running = <int32_t*>aligned(keep, w.n_tiles * TILE // 2), aligned(keep, w.n_tiles)
    w.centres, w.sums, w.sizes = aligned(keep, k * w.p), aligned(keep, k * w.p), aligned(keep, k)
    result = np.zeros((points.shape[0], w.n), np.int32)
    cdef int32_t[:, ::1] labels = result
    with nogil:
        for sample in range(points.shape[0]):
            w.stream = Stream(seeds[sample], 0)
            if best_of(&w, <float*>w.tiles, &points[sample, 0, 0], standardize, spread, n_init,
                       &labels[sample, 0]) < FLOAT32_FLOOR:
                best_of(&w, <double*>w.tiles, &points[sample, 0, 0], standardize, spread, n_init, &labels[sample, 0])
    return result
