"""L-BFGS with a diagonal preconditioner and a backtracking line search.

With no memory it is x -= steps * gradient, which is majorisation when the steps bound the curvature.
It stops when the value falls to `floor`, or when two steps running gain less than `tolerance` of it. If no step
along the gradient gains anything it stops too, and has converged only if the slope promised no more than that.
"""

from libc.string cimport memcpy

from congruo._kernels.lanes cimport add_scaled, dot

import numpy as np

cdef enum:
    MOST_BACKTRACKS = 12

cdef double ROUNDING = 1e-9  # a smaller share of the value can be lost in its own error


cdef class Objective:
    cdef double evaluate(self, const double* x, double* gradient) except? -1 nogil:
        return 0

    def check_size(self, Py_ssize_t size):
        if size != self.size:
            raise ValueError(f"the objective takes {self.size} numbers, not {size}")

    def __call__(self, const double[:, ::1] x):
        """The value and the gradient."""
        self.check_size(x.shape[0] * x.shape[1])
        result = np.empty_like(x)
        cdef double[:, ::1] gradient = result
        cdef double value
        with nogil:
            value = self.evaluate(&x[0, 0], &gradient[0, 0])
        return value, result


cdef struct Memory:
    Py_ssize_t size, capacity, count, newest
    double* moves
    double* changes  # of the gradient
    double* curvatures
    double* shares
    double gain  # on the preconditioner


cdef void precondition(Memory* memory, const double* steps, double* vector) noexcept nogil:
    """Multiply by the estimate of the inverse Hessian."""
    cdef Py_ssize_t age, slot, k, size = memory.size
    for age in range(memory.count):
        slot = (memory.newest - age + memory.capacity) % memory.capacity
        memory.shares[slot] = dot(memory.moves + slot * size, vector, size) / memory.curvatures[slot]
        add_scaled(vector, -memory.shares[slot], memory.changes + slot * size, size)
    for k in range(size):
        vector[k] *= memory.gain * steps[k]
    for age in range(memory.count - 1, -1, -1):
        slot = (memory.newest - age + memory.capacity) % memory.capacity
        add_scaled(vector, memory.shares[slot] - dot(memory.changes + slot * size, vector, size)
                   / memory.curvatures[slot], memory.moves + slot * size, size)


cdef void remember(Memory* memory, const double* steps, const double* move, const double* change) noexcept nogil:
    cdef double curvature = dot(move, change, memory.size), spread = 0
    cdef Py_ssize_t k
    for k in range(memory.size):
        spread += steps[k] * change[k] * change[k]
    if memory.capacity == 0 or not spread > 0:
        return
    if curvature <= 0:
        memory.gain = min(2 * memory.gain, 1e6)  # the slope grew steeper, so longer steps are safe to try
        return
    memory.newest, memory.count = (memory.newest + 1) % memory.capacity, min(memory.count + 1, memory.capacity)
    memcpy(memory.moves + memory.newest * memory.size, move, 8 * memory.size)
    memcpy(memory.changes + memory.newest * memory.size, change, 8 * memory.size)
    memory.curvatures[memory.newest], memory.gain = curvature, curvature / spread


cdef int descend(Objective objective, double* x, const double* steps, Stopping stopping, double* workspace,
                 double* history, Outcome* outcome) except -1 nogil:
    cdef Py_ssize_t k, _attempt, size = objective.size, n_iter = 0, small_steps = 0
    cdef double* gradient = workspace
    cdef double* uphill = workspace + size
    cdef double* trial = workspace + 2 * size
    cdef double* trial_gradient = workspace + 3 * size
    cdef double* kept = workspace + 4 * size
    cdef Py_ssize_t capacity = stopping.memory
    cdef double* curvatures = kept + 2 * capacity * size
    cdef Memory memory = Memory(size, capacity, 0, 0, kept, kept + capacity * size, curvatures,
                                curvatures + capacity, 1)
    cdef double slope, length, reached, value = objective.evaluate(x, gradient)
    if history != NULL:
        history[0] = value
    while value > stopping.floor and small_steps < 2 and n_iter < stopping.max_iter:
        memcpy(uphill, gradient, 8 * size)
        precondition(&memory, steps, uphill)
        slope, length, reached = dot(gradient, uphill, size), 1, value
        for _attempt in range(MOST_BACKTRACKS):
            if not length * slope > 1e-16 * value:
                break
            for k in range(size):
                trial[k] = x[k] - length * uphill[k]
            reached = objective.evaluate(trial, trial_gradient)
            if reached <= value - 1e-4 * length * slope:
                break
            length *= max(0.1, min(0.5, 0.5 * length * slope / (reached - value + length * slope)))
        if not reached < value:
            if memory.count == 0 and memory.gain == 1:
                small_steps = 2 if slope <= max(stopping.tolerance, ROUNDING) * value + stopping.floor else 0
                break
            memory.count, memory.gain = 0, 1
            continue
        for k in range(size):
            uphill[k], x[k] = trial[k] - x[k], trial[k]
            trial[k], gradient[k] = trial_gradient[k] - gradient[k], trial_gradient[k]
        remember(&memory, steps, uphill, trial)
        small_steps = small_steps + 1 if value - reached <= stopping.tolerance * value else 0
        value, n_iter = reached, n_iter + 1
        if history != NULL:
            history[n_iter] = value
    outcome[0] = Outcome(value, n_iter, value <= stopping.floor or small_steps >= 2)
    return 0


def minimize(Objective objective not None, double[:, ::1] x, const double[:, ::1] steps, Py_ssize_t memory,
             Py_ssize_t max_iter, double tolerance, double floor):
    """Improve x in place. Returns the value before and after each step, and whether it converged."""
    objective.check_size(x.shape[0] * x.shape[1])
    objective.check_size(steps.shape[0] * steps.shape[1])
    values = np.empty(max_iter + 1)
    cdef double[::1] history = values, workspace = np.empty(workspace_size(objective.size, memory))
    cdef Outcome outcome
    with nogil:
        descend(objective, &x[0, 0], &steps[0, 0], Stopping(memory, max_iter, tolerance, floor), &workspace[0],
                &history[0], &outcome)
    return values[: outcome.n_iter + 1].copy(), outcome.converged


def minimize_each(Objective objective not None, double[:, :, ::1] maps, const double[:, ::1] steps, Py_ssize_t memory,
                  Py_ssize_t max_iter, double tolerance, double floor):
    """Improve each of several x in place. Returns the values reached."""
    objective.check_size(maps.shape[1] * maps.shape[2])
    objective.check_size(steps.shape[0] * steps.shape[1])
    values = np.empty(maps.shape[0])
    cdef double[::1] reached = values, workspace = np.empty(workspace_size(objective.size, memory))
    cdef Outcome outcome
    cdef Py_ssize_t k
    with nogil:
        for k in range(maps.shape[0]):
            descend(objective, &maps[k, 0, 0], &steps[0, 0], Stopping(memory, max_iter, tolerance, floor),
                    &workspace[0], NULL, &outcome)
            reached[k] = outcome.value
    return values
