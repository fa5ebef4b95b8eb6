"""One object against fixed anchors, and its descent from one start after another.

In a plane or in space the descent is Newton's, and the starts are compared in float32. Otherwise it is L-BFGS.
"""

cimport cython
cimport numpy as cnp
from libc.math cimport INFINITY, sqrt
from libc.stdint cimport INT64_MAX, int64_t
from libc.string cimport memcpy

from congruo._kernels.common cimport TAG, Plane, Space, const_doubles, doubles, floats, tagged
from congruo._kernels.stress cimport Terms, Run, pull
from congruo._kernels.lbfgs cimport Objective, Outcome, Stopping, descend, workspace_size
from congruo._kernels.newton cimport Expansion, expand, newton_step, solve_shifted
from congruo._kernels.scratch cimport aligned
from congruo._kernels.sources cimport BUFFER, TILE, Walk, advance, walk_over

cnp.import_array()

cdef enum:
    MEMORY = 5
    MOST_BACKTRACKS = 8

cdef double SCREENING = 3e-4, POLISHING = 1e-6
cdef double TOO_FINE_FOR_FLOAT32 = 1e-5, FLOOR = 1e-24  # normalized stresses
cdef double SHALLOW = 0.05  # a minimum with less curvature lies in a ring-shaped valley, which may hold others
cdef double SAME_BASIN = 0.25  # a move is small if its squared length is this share of the mean stress


cdef inline double take(const_doubles values, const_doubles given, Py_ssize_t size, doubles targets, doubles weights,
                        Py_ssize_t* n_zeros) noexcept nogil:
    """Copy a run, with an unknown target as 0 of weight 0. Returns its weight."""
    cdef double weight, degree = 0
    cdef Py_ssize_t k, zeros = 0
    for k in range(size):
        weight = 1 if given == NULL else given[k]
        weights[k] = weight if values[k] >= -INFINITY else 0
        degree += weights[k]
    for k in range(size):
        targets[k] = values[k] if weights[k] > 0 else 0
        zeros += values[k] <= 0
    n_zeros[0] += zeros
    return degree


cdef inline double normalise(const_doubles targets, doubles weights, Py_ssize_t size, double per_weight,
                             double per_length, floats rough_targets, floats rough_weights,
                             Py_ssize_t* nearest) noexcept nogil:
    """Returns the mean of delta^2."""
    cdef double total = 0
    cdef int64_t k, lowest = INT64_MAX
    for k in range(size):
        weights[k] *= per_weight
        rough_targets[k], rough_weights[k] = <float>(targets[k] * per_length), <float>weights[k]
        total += weights[k] * targets[k] * targets[k]
        lowest = min(lowest, tagged(targets[k] if weights[k] > 0 else INFINITY, k))
    nearest[0] = lowest & TAG
    return total


@cython.final
cdef class NewObject(Objective):
    """The stress of one object, over the sum of its weights, `degree`.

    `fine` holds rows of targets, weights and the anchors' axes; `rough` holds them in float32, lengths over `unit`.
    Minima are told apart if they lie `spacing` from each other.
    """

    def __cinit__(self, const double[:, ::1] anchors, double spacing, Py_ssize_t max_iter):
        cdef Py_ssize_t axis, k, n_axes = anchors.shape[0], width = (anchors.shape[1] + 15) & -16
        cdef double squares = 0
        self.size, self.width, self.spacing, self.max_iter, self.memory = n_axes, width, spacing, max_iter, []
        self.fine = aligned(self.memory, (2 + n_axes) * width)
        self.rough = <float*>aligned(self.memory, (2 + n_axes) * width // 2)
        self.workspace, self.steps = aligned(self.memory, workspace_size(n_axes, MEMORY)), aligned(self.memory, n_axes)
        self.unread, self.best = aligned(self.memory, n_axes * width), aligned(self.memory, n_axes + 1)
        for axis in range(n_axes):
            for k in range(anchors.shape[1]):
                self.fine[(2 + axis) * width + k] = anchors[axis, k]
                squares += anchors[axis, k] * anchors[axis, k]
        self.unit = sqrt(squares / anchors.shape[1]) or 1
        for k in range(2 * width, (2 + n_axes) * width):
            self.rough[k] = <float>(self.fine[k] / self.unit)

    cdef void read(self, Terms terms, Py_ssize_t i) noexcept nogil:
        cdef double buffers[2][BUFFER]
        cdef Walk walk = walk_over(terms.targets, i, i + 1, False)
        cdef Run run
        self.degree, self.lowest, self.certain, self.n_zeros = 1e-300, INFINITY, False, 0
        self.rival = False
        while advance(&walk):
            run = terms.stage(&walk, buffers[0], buffers[1])
            self.degree += take(run.targets, run.weights, run.size, self.fine + walk.start,
                                self.fine + self.width + walk.start, &self.n_zeros)
        self.normaliser = normalise(self.fine, self.fine + self.width, self.width, 1 / self.degree, 1 / self.unit,
                                    self.rough, self.rough + self.width, &self.nearest)

    cdef double evaluate(self, const double* x, double* gradient) except? -1 nogil:
        cdef Py_ssize_t axis, start = 0, n = self.width
        cdef double stress = 0
        for axis in range(self.size):
            gradient[axis] = 0
        while start < n:
            stress += pull(Run(self.fine + start, self.fine + n + start, min(n - start, <Py_ssize_t>TILE)), x, 1,
                           self.fine + 2 * n + start, n, self.size, gradient, self.unread + start)
            start += TILE
        for axis in range(self.size):
            gradient[axis] *= 2
        return stress

    cdef Expansion expansion(self, const double* x, bint rough) noexcept nogil:
        cdef Py_ssize_t axis, n = self.width
        cdef double at[3]
        cdef Expansion out
        if not rough:
            if self.size == 2:
                return expand(<Plane*>NULL, self.fine, self.fine + n, self.fine + 2 * n, n, x)
            return expand(<Space*>NULL, self.fine, self.fine + n, self.fine + 2 * n, n, x)
        at[:] = [x[0] / self.unit, x[1] / self.unit, x[2] / self.unit]
        if self.size == 2:
            out = expand(<Plane*>NULL, self.rough, self.rough + n, self.rough + 2 * n, n, at)
        else:
            out = expand(<Space*>NULL, self.rough, self.rough + n, self.rough + 2 * n, n, at)
        out.value *= self.unit * self.unit
        for axis in range(3):
            out.gradient[axis] *= self.unit
        return out

    cdef bint near_best(self, const double* x, Py_ssize_t n_axes) noexcept nogil:
        cdef double square = 0
        cdef Py_ssize_t axis
        for axis in range(n_axes):
            square += (x[axis] - self.best[axis]) * (x[axis] - self.best[axis])
        return square < SAME_BASIN * self.lowest < INFINITY and square < (self.spacing / 4) ** 2

    cdef double newton(self, double* x, bint screening, bint rough, Py_ssize_t max_iter) noexcept nogil:
        """When screening, a start that nears the best is given up, and the last step is taken on trust."""
        cdef double step[3]
        cdef double trial[3]
        cdef double fall, longest = self.normaliser / 4 + 1e-300
        cdef Py_ssize_t axis, _iteration, _attempt
        cdef Expansion reached, here = self.expansion(x, rough)
        for _iteration in range(max_iter):
            if rough and here.value < TOO_FINE_FOR_FLOAT32 * self.normaliser:
                return self.newton(x, screening, False, max_iter)
            if here.value <= FLOOR * self.normaliser:
                break
            fall = newton_step(&here, self.size, longest, step)
            if not fall > (SCREENING if screening else POLISHING) * here.value:
                for axis in range(3 if screening and fall > 0 else 0):
                    x[axis] -= step[axis]
                self.rival |= not solve_shifted(&here, self.size, -SHALLOW, step)
                # The stress is convex in x and |x|^2 together, and `level` is the multiplier that ties the two.
                self.certain = screening and here.level > 0 and here.value < self.lowest
                return here.value - fall if screening else here.value
            for _attempt in range(MOST_BACKTRACKS):
                trial[:] = [x[0] - step[0], x[1] - step[1], x[2] - step[2]]
                if screening and self.near_best(trial, 3):
                    return INFINITY
                reached = self.expansion(trial, rough)
                if reached.value < here.value:
                    break
                step[:] = [step[0] / 3, step[1] / 3, step[2] / 3]
            else:
                break
            here = reached
            memcpy(x, trial, sizeof(trial))
        return here.value

    cdef double settle(self, double* x, bint screening, Py_ssize_t max_iter) except? -1 nogil:
        cdef Outcome outcome
        cdef Py_ssize_t axis
        if 2 <= self.size <= 3:
            return self.newton(x, screening, screening and 1e-2 < sqrt(self.normaliser) / self.unit < 1e2, max_iter)
        for axis in range(self.size):
            self.steps[axis] = 0.5
        descend(self, x, self.steps, Stopping(MEMORY, max_iter, SCREENING if screening else POLISHING,
                                              FLOOR * self.normaliser), self.workspace, NULL, &outcome)
        return outcome.value

    cdef int attempt(self, double* x) except -1 nogil:
        """Whether the descent from x clearly beats the best so far, which it then replaces."""
        if self.certain or self.lowest <= FLOOR * self.normaliser or self.near_best(x, self.size):
            return False
        cdef double value = self.settle(x, True, self.max_iter)
        self.rival |= max(value, self.lowest) < INFINITY and not self.near_best(x, self.size)
        if not value < self.lowest * (1 - SCREENING):
            return False
        self.lowest = value
        memcpy(self.best, x, 8 * self.size)
        return True
