"""Weighted stress, sum over i < j of w (delta - d)^2, with its gradient, in one pass over the pairs.

A map is stored by axis: [axis][object]. `pull` adds half the gradient, w (1 - delta / d) (x_i - x_j), to both ends of
each pair of a run. The methods differ only in the targets and weights that `Terms.stage` hands it.
"""

cimport cython
cimport numpy as cnp
from libc.string cimport memcpy, memset

from congruo._kernels.common cimport (
    Equal, Plane, Space, Staged, Weighted, axes_t, const_doubles, doubles, inverse_root, prefetch, weighting_t,
)
from congruo._kernels.work_queue cimport MOST_LANES, SharedPasses
from congruo._kernels.scratch cimport aligned
from congruo._kernels.sources cimport BUFFER, TILE, advance, walk_over

import numpy as np

cnp.import_array()

cdef extern from *:
    """
    #define TINY 1e-280
    """
    const double TINY  # added to squared distances, so that coincident points do not divide by 0

cdef double HEAVIEST = 1e140
cdef double ONES[TILE]
for position in range(TILE):
    ONES[position] = 1


@cython.final
cdef class Terms:
    """The target and the weight of each pair.

    The weight is `weights` over delta^power. It is 0 for a NaN target, if there are `gaps`.
    """

    def __cinit__(self, Source targets not None, Source weights=None, int power=0, bint gaps=False):
        if weights is not None and weights.n_cols != targets.n_cols:
            raise ValueError("the targets and the weights are of different objects")
        self.targets, self.weights, self.power, self.gaps = targets, weights, power, gaps

    cdef Run stage(self, const Walk* walk, double* target_buffer, double* weight_buffer) noexcept nogil:
        cdef double buffer[BUFFER]
        cdef double weight, ceiling = HEAVIEST
        cdef int power = self.power
        cdef Py_ssize_t k, size = walk.size
        cdef const double* targets = self.targets.at(walk, target_buffer)
        cdef const double* given = ONES
        cdef bint as_given = not (power or self.gaps)
        if self.weights is not None and as_given:
            return Run(targets, self.weights.at(walk, weight_buffer), size)
        if self.weights is not None:
            given = self.weights.row(walk.i, walk.start, size, buffer)
        elif as_given:
            return Run(targets, NULL, size)
        if power:
            for k in range(size):
                weight = over_power(given[k], targets[k], power)
                weight_buffer[k] = min(weight, ceiling) if targets[k] > 0 else 0
        else:
            for k in range(size):
                weight_buffer[k] = min(given[k], ceiling) if targets[k] == targets[k] else 0
        return Run(targets, weight_buffer, size)

    def add_stress(self, Source distances not None, Py_ssize_t first, Py_ssize_t last, double[:, ::1] sums,
                   double[:, ::1] row_sums=None):
        """Add each pair's stress (row 0) and weight (row 1) to both its objects. Returns sum w delta^2 and sum w d^2.

        It takes the pairs i < j of a band. With `row_sums` the rows are other objects, and it takes them whole.
        """
        cdef double buffers[3][BUFFER]
        cdef double totals[4]
        cdef Walk walk = walk_over(self.targets, first, last, row_sums is None)
        cdef Run run
        row_sums = sums if row_sums is None else row_sums
        if not (sums.shape[1] == distances.n_cols == self.targets.n_cols and sums.shape[0] == row_sums.shape[0] == 2
                and 0 <= first and last <= min(row_sums.shape[1], distances.n_rows, self.targets.n_rows)):
            raise ValueError("the distances or the sums do not fit the targets")
        totals[:] = [0, 0, 0, 0]
        with nogil:
            while advance(&walk):
                run = self.stage(&walk, buffers[0], buffers[1])
                tally(run.targets, run.weights if run.weights != NULL else ONES,
                      distances.at(&walk, buffers[2]), walk.size, &sums[0, walk.start],
                      &sums[1, walk.start], totals)
                row_sums[0, walk.i] += totals[0]
                row_sums[1, walk.i] += totals[1]
        return totals[2], totals[3]


@cython.final
cdef class WithinRadius(Source):
    """`weights`, or 1, for the pairs within `radius` on a map, and 0 for the others."""

    cdef Source distances, weights
    cdef double radius

    def __cinit__(self, Source distances not None, double radius, Source weights=None):
        self.distances, self.radius, self.weights = distances, radius, weights
        self.n_rows, self.n_cols, self.tile, self.cost = distances.n_rows, distances.n_cols, TILE, distances.cost

    cdef const double* row(self, Py_ssize_t i, Py_ssize_t start, Py_ssize_t size, double* buffer) noexcept nogil:
        cdef double buffers[2][BUFFER]
        cdef const double* distances = self.distances.row(i, start, size, buffers[0])
        cdef const double* weights = ONES
        cdef double radius = self.radius
        cdef Py_ssize_t k
        if self.weights is not None:
            weights = self.weights.row(i, start, size, buffers[1])
        for k in range(size):
            buffer[k] = weights[k] if distances[k] <= radius else 0
        return buffer


cdef inline void tally(const_doubles targets, const_doubles weights, const_doubles distances, Py_ssize_t size,
                       doubles stresses, doubles degrees, double* totals) noexcept nogil:
    cdef double target, term, stress = 0, degree = 0, target_squares = 0, squares = 0
    cdef Py_ssize_t k
    for k in range(size):
        target = targets[k] if weights[k] > 0 else 0
        term = weights[k] * (target - distances[k]) * (target - distances[k])
        stresses[k] += term
        degrees[k] += weights[k]
        stress += term
        degree += weights[k]
        target_squares += weights[k] * target * target
        squares += weights[k] * distances[k] * distances[k]
    totals[0], totals[1], totals[2], totals[3] = stress, degree, totals[2] + target_squares, totals[3] + squares


cdef inline double pull_loop(axes_t* _axes, weighting_t* _weighting, const_doubles targets, const_doubles weights,
                             Py_ssize_t size, const double* point, Py_ssize_t stride, double* own, const_doubles xs,
                             const_doubles ys, const_doubles zs, doubles x_pulls, doubles y_pulls,
                             doubles z_pulls) noexcept nogil:
    """When staged, `x_pulls` holds the squared distances, and takes each pair's w (1 - delta / d)."""
    cdef double x = point[0], y = 0, z = 0, dx = 0, dy = 0, dz = 0, x_pull = 0, y_pull = 0, z_pull = 0
    cdef double square, inverse, excess, force, stress = 0
    cdef Py_ssize_t k
    if axes_t is not Staged:
        y = point[stride]
    if axes_t is Space:
        z = point[2 * stride]
    for k in range(size):
        if axes_t is Staged:
            square = x_pulls[k]
        else:
            dx, dy = x - xs[k], y - ys[k]
            square = TINY + dx * dx + dy * dy
        if axes_t is Space:
            dz = z - zs[k]
            square += dz * dz
        inverse = inverse_root(square)
        excess = force = square * inverse - targets[k]
        if weighting_t is Weighted:
            excess = excess if weights[k] > 0 else 0
            force = excess * weights[k]
        stress += force * excess
        force *= inverse
        if axes_t is Staged:
            x_pulls[k] = force
        else:
            x_pull, y_pull = x_pull + force * dx, y_pull + force * dy
            x_pulls[k] -= force * dx
            y_pulls[k] -= force * dy
        if axes_t is Space:
            z_pull += force * dz
            z_pulls[k] -= force * dz
    if axes_t is not Staged:
        own[0] += x_pull
        own[stride] += y_pull
    if axes_t is Space:
        own[2 * stride] += z_pull
    return stress


cdef inline double pull_axes(axes_t* axes, Run run, const double* point, Py_ssize_t point_stride, double* own,
                             const double* others, Py_ssize_t stride, double* pulls) noexcept nogil:
    cdef Py_ssize_t last = 2 * stride if axes_t is Space else stride
    if run.weights == NULL:
        return pull_loop(axes, <Equal*>NULL, run.targets, NULL, run.size, point, point_stride, own, others,
                         others + stride, others + last, pulls, pulls + stride, pulls + last)
    return pull_loop(axes, <Weighted*>NULL, run.targets, run.weights, run.size, point, point_stride, own, others,
                     others + stride, others + last, pulls, pulls + stride, pulls + last)


cdef inline void add_squares(int count, const double* point, Py_ssize_t point_stride, const_doubles others,
                             Py_ssize_t stride, Py_ssize_t size, doubles out) noexcept nogil:
    cdef double x = point[0], y = point[point_stride * (count - 1)], dx, dy
    cdef Py_ssize_t k
    for k in range(size):
        dx, dy = x - others[k], y - others[stride + k] if count == 2 else 0
        out[k] += dx * dx + dy * dy


cdef inline void pull_along(int count, const_doubles forces, const double* point, Py_ssize_t point_stride, double* own,
                            const_doubles others, Py_ssize_t stride, Py_ssize_t size, doubles x_pulls,
                            doubles y_pulls) noexcept nogil:
    cdef double x = point[0], y = point[point_stride * (count - 1)], x_pull = 0, y_pull = 0
    cdef Py_ssize_t k
    for k in range(size):
        x_pull += forces[k] * (x - others[k])
        x_pulls[k] -= forces[k] * (x - others[k])
        if count == 2:
            y_pull += forces[k] * (y - others[stride + k])
            y_pulls[k] -= forces[k] * (y - others[stride + k])
    own[0] += x_pull
    own[point_stride * (count - 1)] += y_pull


cdef double pull(Run run, const double* point, Py_ssize_t point_stride, const double* others, Py_ssize_t stride,
                 Py_ssize_t n_axes, double* point_gradient, double* gradient) noexcept nogil:
    if n_axes == 2:
        return pull_axes(<Plane*>NULL, run, point, point_stride, point_gradient, others, stride, gradient)
    if n_axes == 3:
        return pull_axes(<Space*>NULL, run, point, point_stride, point_gradient, others, stride, gradient)
    cdef double room[TILE + 8]
    cdef double* staged = <double*>((<size_t>&room[0] + 63) & ~<size_t>63)
    cdef double stress
    cdef Py_ssize_t axis, k, last = n_axes - 1, head = (-<size_t>others & 63) // 8
    if 0 < head and 64 < run.size:  # the few pairs before a cache line go alone, so that no vector straddles two
        stress = pull(Run(run.targets, run.weights, head), point, point_stride, others, stride, n_axes, point_gradient,
                      gradient)
        run.targets, run.size = run.targets + head, run.size - head
        if run.weights != NULL:
            run.weights += head
        return stress + pull(run, point, point_stride, others + head, stride, n_axes, point_gradient, gradient + head)
    for k in range(0, run.size, 8):
        prefetch(run.targets + k)
    for k in range(run.size):
        staged[k] = TINY
    for axis in range(0, n_axes - 1, 2):  # two at a time, so that neither sum waits for the other
        add_squares(2, point + axis * point_stride, point_stride, others + axis * stride, stride, run.size, staged)
    if n_axes % 2:
        add_squares(1, point + last * point_stride, 0, others + last * stride, 0, run.size, staged)
    stress = pull_axes(<Staged*>NULL, run, point, 0, NULL, others, 0, staged)
    for axis in range(0, n_axes - 1, 2):
        pull_along(2, staged, point + axis * point_stride, point_stride, point_gradient + axis * point_stride,
                   others + axis * stride, stride, run.size, gradient + axis * stride, gradient + (axis + 1) * stride)
    if n_axes % 2:
        pull_along(1, staged, point + last * point_stride, 0, point_gradient + last * point_stride,
                   others + last * stride, 0, run.size, gradient + last * stride, NULL)
    return stress


cdef class PairStress(SharedPasses):
    """The raw stress times `scale`.

    The rows are cut into bands at `edges`. Each lane sums its own bands in order, so the result does not depend on
    how many threads `assist`. Objects with the same entry in `representatives` move as one.
    """

    def __init__(self, Terms terms not None, Py_ssize_t n_axes, double scale, const Py_ssize_t[::1] edges,
                 const Py_ssize_t[::1] representatives, stop, on_pass):
        self.terms, self.n, self.n_axes, self.scale = terms, terms.targets.n_cols, n_axes, scale
        self.edges, self.representatives = edges, representatives
        if edges[edges.shape[0] - 1] != self.n or (representatives is not None and representatives.shape[0] != self.n):
            raise ValueError("the bands or the representatives do not fit the objects")
        SharedPasses.__init__(self, edges.shape[0] - 1, self.n * (self.n * n_axes * terms.targets.cost + 1024), stop,
                              on_pass)
        self.size, self.n_lanes = self.n * n_axes, min(edges.shape[0] - 1, <Py_ssize_t>MOST_LANES)
        # Axes start on a cache line. A lane's stress follows its first axis.
        self.stride, self.memory = (self.n + 8) & -8, []
        self.x = aligned(self.memory, n_axes * self.stride)
        self.lanes = aligned(self.memory, self.n_lanes * n_axes * self.stride)
        if representatives is not None:
            self.members = np.bincount(representatives, minlength=self.n).astype(np.float64)

    cdef void work(self, int job, Py_ssize_t part) noexcept nogil:
        cdef double buffers[2][BUFFER]
        cdef double* gradient = self.lanes + part % self.n_lanes * self.n_axes * self.stride
        cdef double stress = 0
        cdef Py_ssize_t longest = TILE if self.n_axes <= 6 else 192  # so that the map's tile stays in the first cache
        cdef Walk walk = walk_over(self.terms.targets, self.edges[part], self.edges[part + 1], True, longest)
        if part < self.n_lanes:
            memset(gradient, 0, 8 * self.n_axes * self.stride)
        while advance(&walk):
            stress += pull(self.terms.stage(&walk, buffers[0], buffers[1]), self.x + walk.i, self.stride,
                           self.x + walk.start, self.stride, self.n_axes, gradient + walk.i, gradient + walk.start)
        gradient[self.n] += stress

    cdef double raw(self, const double* x, double* gradient) except? -1 nogil:
        """The raw stress, and half its gradient."""
        cdef Py_ssize_t axis, lane, k, length = self.n_axes * self.stride
        for axis in range(self.n_axes):
            memcpy(self.x + axis * self.stride, x + axis * self.n, 8 * self.n)
        self.run(0, self.n_parts)
        for lane in range(1, self.n_lanes):
            for k in range(length):
                self.lanes[k] += self.lanes[lane * length + k]
        for axis in range(self.n_axes):
            memcpy(gradient + axis * self.n, self.lanes + axis * self.stride, 8 * self.n)
        return self.lanes[self.n]

    cdef int finish(self, double* gradient, double factor) except -1 nogil:
        cdef Py_ssize_t axis, k
        cdef double* along
        for k in range(self.size):
            gradient[k] *= factor
        for axis in range(self.n_axes if self.representatives is not None else 0):
            along = gradient + axis * self.n
            for k in range(self.n):
                if self.representatives[k] != k:
                    along[self.representatives[k]] += along[k]
            for k in range(self.n):  # a representative comes after the objects that it stands for
                along[k] = along[self.representatives[k]] / self.members[self.representatives[k]]
        return self.report_pass()

    cdef double evaluate(self, const double* x, double* gradient) except? -1 nogil:
        cdef double stress = self.raw(x, gradient)
        self.finish(gradient, 2 * self.scale)
        return self.scale * stress
