"""One object at a time against fixed anchors: placing it, finding its nearest, and ranking its neighbours."""

cimport cython
from libc.math cimport INFINITY
from libc.string cimport memcpy

from congruo._kernels.criterion cimport Criterion, Run, pull
from congruo._kernels.descent cimport Objective, Outcome, Rule, descend, workspace_size
from congruo._kernels.sources cimport BUFFER, TILE, Source, Walk, advance, walk_over

import numpy as np

cdef enum:
    MEMORY = 5

cdef double SCREENING = 3e-3, POLISHING = 1e-7


@cython.final
cdef class Newcomer(Objective):
    """The raw stress of one object against the anchors, which are stored by axis."""

    cdef const double[:, ::1] anchors
    cdef double[::1] targets, weights, scratch
    cdef bint weighted
    cdef double degree, normaliser

    def __cinit__(self, const double[:, ::1] anchors):
        self.anchors, self.size = anchors, anchors.shape[0]
        self.targets, self.weights = np.empty((2, anchors.shape[1]))
        self.scratch = np.zeros(anchors.size)  # takes the anchors' gradient, which nothing reads

    cdef void read(self, Criterion criterion, Py_ssize_t i) noexcept nogil:
        cdef double buffers[2][BUFFER]
        cdef double weight, degree = 0, normaliser = 0
        cdef Walk walk = walk_over(criterion.targets, i, i + 1, False)
        cdef Run run
        cdef Py_ssize_t k
        while advance(&walk):
            run = criterion.stage(&walk, buffers[0], buffers[1])
            self.weighted = run.weights != NULL
            memcpy(&self.targets[walk.start], run.targets, 8 * run.size)
            if self.weighted:
                memcpy(&self.weights[walk.start], run.weights, 8 * run.size)
            for k in range(run.size):
                weight = 1 if run.weights == NULL else run.weights[k]
                degree += weight
                normaliser += weight * run.targets[k] * run.targets[k] if weight > 0 else 0
        self.degree, self.normaliser = degree, normaliser

    cdef double evaluate(self, const double* x, double* gradient) except? -1 nogil:
        cdef Py_ssize_t axis, start = 0, n = self.anchors.shape[1]
        cdef double stress = 0
        cdef Run run
        for axis in range(self.size):
            gradient[axis] = 0
        while start < n:
            run.targets, run.size = &self.targets[start], min(n - start, <Py_ssize_t>TILE)
            run.weights = &self.weights[start] if self.weighted else NULL
            stress += pull(run, x, 1, &self.anchors[0, start], n, self.size, gradient, &self.scratch[start])
            start += TILE
        for axis in range(self.size):
            gradient[axis] *= 2
        return stress


def place(Criterion criterion not None, const double[:, ::1] anchors, const double[:, :, ::1] starts,
          const double[::1] mirror, Py_ssize_t max_iter, bint polish, double[:, ::1] out, double[:, ::1] sums):
    """Place each row of the criterion from the best of its starts and of that one's image in a mirror.

    The mirror passes through the origin with the given unit normal; None leaves it out. `sums` takes each object's
    raw stress and its sum of w delta^2. Returns the number of each row's best start: the first, unless clearly beaten.
    """
    cdef Newcomer newcomer = Newcomer(anchors)
    cdef Py_ssize_t i, attempt, axis, n_axes = anchors.shape[0], n_starts = starts.shape[1]
    cdef Py_ssize_t n_attempts = n_starts + (mirror is not None)
    cdef double[::1] workspace = np.empty(workspace_size(n_axes, MEMORY)), steps = np.empty(n_axes)
    cdef double[::1] x = np.empty(n_axes)
    result = np.zeros(starts.shape[0], np.intp)
    cdef Py_ssize_t[::1] winners = result
    cdef double best, height
    cdef Outcome outcome
    cdef Rule rule
    with nogil:
        for i in range(starts.shape[0]):
            newcomer.read(criterion, i)
            steps[:] = 0.5 / newcomer.degree if newcomer.degree > 0 else 0
            rule, best = Rule(MEMORY, max_iter, SCREENING, 1e-28 * newcomer.normaliser), INFINITY
            out[i, :] = starts[i, 0, :]
            for attempt in range(n_attempts if n_attempts > 1 else 0):
                if attempt < n_starts:
                    memcpy(&x[0], &starts[i, attempt, 0], 8 * n_axes)
                else:
                    height = 0
                    for axis in range(n_axes):
                        height += out[i, axis] * mirror[axis]
                    for axis in range(n_axes):
                        x[axis] = out[i, axis] - 2 * height * mirror[axis]
                descend(newcomer, &x[0], &steps[0], rule, &workspace[0], NULL, &outcome)
                if outcome.value < best * (1 - SCREENING / 2):
                    best, winners[i] = outcome.value, attempt
                    memcpy(&out[i, 0], &x[0], 8 * n_axes)
            rule.tolerance, rule.max_iter = POLISHING, max_iter if polish else 0
            descend(newcomer, &out[i, 0], &steps[0], rule, &workspace[0], NULL, &outcome)
            sums[i, 0], sums[i, 1] = outcome.value, newcomer.normaliser
    return result


def approach(Source source not None, const Py_ssize_t[::1] names, double[::1] gaps, Py_ssize_t[::1] nearest):
    """Where a row has a column nearer than its gap, make that its gap, and the column's name its nearest."""
    cdef double buffer[BUFFER]
    cdef const double* values
    cdef double gap
    cdef Py_ssize_t k, nearer
    cdef Walk walk = walk_over(source, 0, source.n_rows, False)
    with nogil:
        while advance(&walk):
            values, gap, nearer = source.row(walk.i, walk.start, walk.size, buffer), gaps[walk.i], 0
            for k in range(walk.size):
                nearer += values[k] < gap
            for k in range(walk.size if nearer else 0):
                if values[k] < gaps[walk.i]:
                    gaps[walk.i], nearest[walk.i] = values[k], names[walk.start + k]


cdef inline Py_ssize_t count_below(const double* values, Py_ssize_t size, double bound, bint ascending) noexcept nogil:
    cdef Py_ssize_t k, count = 0
    if not ascending:
        for k in range(size):
            count += values[k] < bound
        return count
    while size > 0:
        k = size // 2
        count, size = (count + k + 1, size - k - 1) if values[count + k] < bound else (count, k)
    return count


def rank_excess(const double[:, ::1] near, const double[::1] reach, const double[:, ::1] far,
                const double[:, ::1] far_sorted, Py_ssize_t n_neighbors):
    """Over the neighbours of each row in `near`, the sum of how far their rank in `far` exceeds `n_neighbors`.

    `reach` is the distance of the last neighbour. Objects tied at it share the places left, and tied ranks take the
    lowest. `far_sorted` may be None.
    """
    cdef Py_ssize_t i, j, rank, n_nearer, n_tied, n = near.shape[1]
    cdef double nearer, tied, low, high, total = 0
    cdef bint ascending = far_sorted is not None
    cdef const double* ranked
    cdef const double* distances
    with nogil:
        for i in range(near.shape[0]):
            ranked, distances = &far_sorted[i, 0] if ascending else &far[i, 0], &near[i, 0]
            n_nearer, n_tied, nearer, tied = 0, 0, 0, 0
            low, high = reach[i] * (1 - 1e-12), reach[i] * (1 + 1e-12)
            for j in range(n):
                if distances[j] <= high:
                    rank = 1 + count_below(ranked, n, far[i, j] * (1 - 1e-12), ascending)
                    if distances[j] < low:
                        n_nearer, nearer = n_nearer + 1, nearer + max(rank - n_neighbors, 0)
                    else:
                        n_tied, tied = n_tied + 1, tied + max(rank - n_neighbors, 0)
            total += nearer + (tied * (n_neighbors - n_nearer) / n_tied if n_tied else 0)
    return total
