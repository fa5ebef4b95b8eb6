"""The likelihood of two blocks whose classes have any skew and tails, and are linked by a free k x k table.

Within a class, e = M3 h(M2 M1 W (x - mean) - shift) follows Student's spherical law. W and the mean are fixed, from a
normal fit. Each M is the identity plus a triangular band: M2 M1 turns the axes to where the skew lies, and M3 takes
the correlation that is left. On each axis h is a sinh-arcsinh warp (Jones and Pewsey), with h(0) = 0 and h'(0) = 1:

    h(u) = sinh(tail v) / (tail bend),    v = arsinh(bend cosh(skew) u + sinh(skew)) - skew

A block's parameters are an angle, whose squared sine is 2 / degrees, then for each class and axis the shift, the skew,
log tail, log bend, and that axis's row of each band. All zero is the normal fit. The table is held as square roots.
"""

cimport cython
cimport numpy as cnp
from libc.math cimport INFINITY, copysign, cos, cosh, exp, fabs, lgamma, log, sin, sinh, sqrt, tanh
from libc.string cimport memcpy, memset

import numpy as np

from congruo._kernels.chunks cimport CHUNK, add_multiple, dot, multiply, total_of
from congruo._kernels.common cimport const_doubles, doubles
from congruo._kernels.lbfgs cimport Objective
from congruo._kernels.interruption cimport Pace, spend
from congruo._kernels.posteriors cimport couple, normalize
from congruo._kernels.scratch cimport aligned
from congruo._kernels.series cimport exponential, logarithm

cnp.import_array()

cpdef enum:
    SHIFT, SKEW, TAIL, BEND, BANDS

# The stages that a chunk goes through, each p x CHUNK. Then what the warp's gradient needs, and that gradient.
cdef enum:
    CENTRED, WHITE, SHEARED, TURNED, WARPED, SPHERICAL, ANGLES, ROOTS, COSINES, PULL, PULLED, STAGES

cdef double WILDEST = 30  # a parameter past which the exponentials could overflow


cdef inline void warp(const_doubles values, const double* shape, doubles out, doubles angles, doubles roots,
                      doubles cosines, doubles log_slopes) noexcept nogil:
    cdef double skew = shape[SKEW], tail = exp(shape[TAIL]), bend = exp(shape[BEND]), stretch = cosh(skew)
    cdef double offset = sinh(skew) - bend * stretch * shape[SHIFT], w, fall
    cdef Py_ssize_t i
    for i in range(CHUNK):
        w = bend * stretch * values[i] + offset
        roots[i] = sqrt(1 + w * w)
        angles[i] = copysign(logarithm(fabs(w) + roots[i]), w) - skew
        out[i] = max(-tail * fabs(angles[i]), -100.0)  # in the next loop, GCC would branch on it and not vectorise
    for i in range(CHUNK):
        fall = exponential(out[i])
        cosines[i] = 0.5 / fall + 0.5 * fall
        out[i] = copysign(cosines[i] - fall, angles[i]) * (1 / (tail * bend))
    for i in range(CHUNK):
        log_slopes[i] += logarithm(stretch * cosines[i] / roots[i])


cdef inline void unwarp(const_doubles values, const double* shape, const_doubles warped, const_doubles angles,
                        const_doubles roots, const_doubles cosines, const_doubles weights, doubles pull,
                        double* gradient) noexcept nogil:
    """Carry the gradient back through the warp, adding that of its log slope."""
    cdef double tail = exp(shape[TAIL]), bend = exp(shape[BEND]), stretch = cosh(shape[SKEW]), shift = shape[SHIFT]
    cdef double lean = sinh(shape[SKEW]), u, on_angle, inverse
    cdef double total = 0, by_value = 0, by_warped = 0, on_angles = 0, by_angle = 0
    cdef Py_ssize_t i
    for i in range(CHUNK):
        u, inverse = values[i] - shift, 1 / roots[i]
        on_angle = pull[i] * cosines[i] * (1 / bend) + weights[i] * (tail * tail * bend) * warped[i] / cosines[i]
        by_warped += pull[i] * warped[i]
        pull[i] = (on_angle - weights[i] * (bend * stretch * u + lean) * inverse) * inverse * (bend * stretch)
        total += pull[i]
        by_value += pull[i] * u
        on_angles += on_angle
        by_angle += on_angle * angles[i]
    gradient[SHIFT] -= total
    gradient[SKEW] += (by_value + total_of(weights, CHUNK)) * tanh(shape[SKEW]) + total / bend - on_angles
    gradient[TAIL] += by_angle - by_warped
    gradient[BEND] += by_value - by_warped


cdef inline double student_constant(double heaviness, Py_ssize_t p) noexcept nogil:
    return lgamma((1 / heaviness + p) / 2) - lgamma(0.5 / heaviness) + p * log(2 * heaviness) / 2


@cython.final
cdef class Classes:
    """One block's classes. `whiteners` holds W: k lower triangles, or k columns of diagonal entries."""

    cdef const double[:, ::1] points, means
    cdef const double[:, :, ::1] whiteners
    cdef double[::1] constants
    cdef double[:, ::1] _posteriors
    cdef readonly object posteriors  # k x n, from the last evaluation
    cdef Py_ssize_t p, k, width, row, size
    cdef const double* shapes
    cdef double* gradient
    cdef double angle, heaviness, on_heaviness  # heaviness is 1 / degrees
    cdef double* stages
    cdef double* weights
    cdef double squares[CHUNK]
    cdef list memory

    def __init__(self, const double[:, ::1] points, const double[:, ::1] means, whiteners, Py_ssize_t width):
        self.points, self.means, self.whiteners, self.width = points, means, whiteners, width
        self.k, self.p, self.row = means.shape[0], means.shape[1], BANDS + 3 * width
        self.size, self.constants = 1 + self.k * self.p * self.row, np.empty(self.k)
        self._posteriors = self.posteriors = np.empty((self.k, points.shape[1]))
        self.memory = []
        self.stages, self.weights = aligned(self.memory, STAGES * self.p * CHUNK), aligned(self.memory, self.k * CHUNK)

    cdef inline double* at(self, Py_ssize_t stage, Py_ssize_t axis) noexcept nogil:
        return self.stages + (stage * self.p + axis) * CHUNK

    cdef void begin(self, const double* x, double* gradient) noexcept nogil:
        cdef Py_ssize_t c, a
        self.angle, self.shapes, self.gradient, self.on_heaviness = x[0], x + 1, gradient + 1, 0
        self.heaviness = 1e-3 + sin(self.angle) ** 2 / 2
        for c in range(self.k):
            self.constants[c] = student_constant(self.heaviness, self.p)
            for a in range(self.p):
                self.constants[c] += log(self.whiteners[c, a, min(a, self.whiteners.shape[2] - 1)]
                                         * fabs(1 + self.shapes[(c * self.p + a) * self.row + BANDS]))

    cdef double on_angle(self) noexcept nogil:
        cdef double h = self.heaviness
        cdef double slope = (student_constant(1.001 * h, self.p) - student_constant(0.999 * h, self.p)) / (0.002 * h)
        return (self.on_heaviness + self.points.shape[1] * slope) * sin(self.angle) * cos(self.angle)

    cdef void mix(self, Py_ssize_t c, Py_ssize_t band, Py_ssize_t source, bint backwards) noexcept nogil:
        """From a stage to the next, or backwards from PULL, the gradient at the next. Only M1 has a free diagonal."""
        cdef Py_ssize_t a, j, other, entry
        memcpy(self.at(PULLED if backwards else source + 1, 0), self.at(PULL if backwards else source, 0),
               self.p * CHUNK * sizeof(double))
        for a in range(self.p):
            for j in range(band > 0, min(self.width, a + 1 if band else self.p - a)):
                other, entry = a - j if band else a + j, (c * self.p + a) * self.row + BANDS + band * self.width + j
                if backwards:
                    self.gradient[entry] += dot(self.at(PULL, a), self.at(source, other), CHUNK)
                    add_multiple(self.at(PULL, a), self.shapes[entry], self.at(PULLED, other))
                else:
                    add_multiple(self.at(source, other), self.shapes[entry], self.at(source + 1, a))
        if backwards:
            memcpy(self.at(PULL, 0), self.at(PULLED, 0), self.p * CHUNK * sizeof(double))

    cdef void transform(self, Py_ssize_t c, Py_ssize_t start, Py_ssize_t size, doubles log_slopes) noexcept nogil:
        """Take a chunk through one class's stages, as far as the squared lengths."""
        cdef Py_ssize_t a, b, i, width = self.whiteners.shape[2]
        cdef double* values
        memset(self.at(CENTRED, 0), 0, 2 * self.p * CHUNK * sizeof(double))
        memset(self.squares, 0, sizeof(self.squares))
        for a in range(self.p):
            values = self.at(CENTRED, a)
            for i in range(size):
                values[i] = self.points[a, start + i] - self.means[c, a]
            for b in range(min(a + 1, width)):
                add_multiple(self.at(CENTRED, b if width > 1 else a), self.whiteners[c, a, b], self.at(WHITE, a))
        self.mix(c, 0, WHITE, False)
        self.mix(c, 1, SHEARED, False)
        for a in range(self.p):
            warp(self.at(TURNED, a), self.shapes + (c * self.p + a) * self.row, self.at(WARPED, a), self.at(ANGLES, a),
                 self.at(ROOTS, a), self.at(COSINES, a), log_slopes)
        self.mix(c, 2, WARPED, False)
        for a in range(self.p):
            values = self.at(SPHERICAL, a)
            for i in range(CHUNK):
                self.squares[i] += values[i] * values[i]

    cdef double weigh(self, Py_ssize_t start, Py_ssize_t size, Pace* pace) except? -1 nogil:
        """Set the weights to the classes' densities over their sum, and return the total log of that sum."""
        cdef Py_ssize_t c, i
        cdef double scores[CHUNK]
        cdef double h = self.heaviness, power = (1 / h + self.p) / 2
        for c in range(self.k):
            memset(scores, 0, sizeof(scores))
            self.transform(c, start, size, scores)
            for i in range(CHUNK):
                scores[i] += self.constants[c] - power * logarithm(1 + h * self.squares[i])
            memcpy(self.weights + c * CHUNK, scores, sizeof(scores))
            spend(pace, CHUNK * self.p * (self.whiteners.shape[2] + 100))
        return normalize(self.weights, self.k, size)

    cdef int gather(self, Py_ssize_t start, Py_ssize_t size, Pace* pace) except -1 nogil:
        """Add the chunk's gradient: that of each class's log density, weighted by the posterior probabilities."""
        cdef Py_ssize_t c, a, i, row
        cdef double factors[CHUNK]
        cdef double h = self.heaviness, power = 1 + self.p * h, total = 0, mass
        cdef double* weights
        for c in range(self.k):
            weights = self.weights + c * CHUNK
            memset(weights + size, 0, (CHUNK - size) * sizeof(double))
            memcpy(&self._posteriors[c, start], weights, size * sizeof(double))
            memset(factors, 0, sizeof(factors))
            self.transform(c, start, size, factors)
            for i in range(CHUNK):
                factors[i] = -weights[i] * power / (1 + h * self.squares[i])
                total += weights[i] * logarithm(1 + h * self.squares[i]) + h * factors[i] * self.squares[i]
            memcpy(self.at(PULL, 0), self.at(SPHERICAL, 0), self.p * CHUNK * sizeof(double))
            for a in range(self.p):
                multiply(factors, CHUNK, self.at(PULL, a))
            self.mix(c, 2, WARPED, True)
            mass = total_of(weights, CHUNK)
            for a in range(self.p):
                row = (c * self.p + a) * self.row
                unwarp(self.at(TURNED, a), self.shapes + row, self.at(WARPED, a), self.at(ANGLES, a), self.at(ROOTS, a),
                       self.at(COSINES, a), weights, self.at(PULL, a), self.gradient + row)
                self.gradient[row + BANDS] += mass / (1 + self.shapes[row + BANDS])
            self.mix(c, 1, SHEARED, True)
            self.mix(c, 0, WHITE, True)
            spend(pace, CHUNK * self.p * (self.whiteners.shape[2] + 200))
        self.on_heaviness += total / (2 * h * h)
        return 0


@cython.final
cdef class Misfit(Objective):
    """`offset` less the log-likelihood, plus half of `stiffness` times each squared parameter.

    The parameters are those of the first block, those of the second, and the table.
    """

    cdef Classes first, second
    cdef const double[::1] stiffness
    cdef const unsigned char[::1] stop
    cdef double[:, ::1] shares, table
    cdef double[::1] scratch
    cdef Pace pace
    cdef double offset

    def __init__(self, Classes first not None, Classes second not None, const double[::1] stiffness, double offset,
                 const unsigned char[::1] stop):
        self.first, self.second, self.stiffness, self.offset = first, second, stiffness, offset
        self.size, self.stop, self.pace = first.size + second.size + first.k * first.k, stop, Pace(&stop[0], 0)
        self.shares, self.table = np.zeros((2, first.k, first.k))
        self.scratch = np.zeros(2 * first.k * CHUNK)

    cdef double evaluate(self, const double* x, double* gradient) except? -1 nogil:
        cdef Py_ssize_t j, chunk, start, size, k = self.first.k, n = self.first.points.shape[1]
        cdef Py_ssize_t corner = self.size - k * k
        cdef double likelihood = 0, total = 0
        memset(gradient, 0, self.size * sizeof(double))
        for j in range(corner):
            if not fabs(x[j]) < WILDEST:
                return INFINITY
        for j in range(corner, self.size):
            total += x[j] * x[j]
        for j in range(k * k):
            self.shares[j // k, j % k], self.table[j // k, j % k] = x[corner + j] ** 2 / total + 1e-30, 0
        self.first.begin(x, gradient)
        self.second.begin(x + self.first.size, gradient + self.first.size)
        for chunk in range((n + CHUNK - 1) // CHUNK):
            start, size = chunk * CHUNK, min(n - chunk * CHUNK, <Py_ssize_t>CHUNK)
            likelihood += self.first.weigh(start, size, &self.pace) + self.second.weigh(start, size, &self.pace)
            likelihood += couple(self.first.weights, self.second.weights, size, self.shares, self.table,
                                 &self.scratch[0], &self.pace)
            self.first.gather(start, size, &self.pace)
            self.second.gather(start, size, &self.pace)
        gradient[0], gradient[self.first.size] = self.first.on_angle(), self.second.on_angle()
        for j in range(k * k):
            gradient[corner + j] = 2 * x[corner + j] / total * (self.table[j // k, j % k] - n)
        for j in range(self.size):
            gradient[j] = self.stiffness[j] * x[j] - gradient[j]
            likelihood -= self.stiffness[j] * x[j] * x[j] / 2
        return self.offset - likelihood
