"""Newton's method for one object against fixed anchors, in a plane or in space.

With r the vector from an anchor, half the gradient of sum w (delta - d)^2 is sum w (1 - delta / d) r, and half its
Hessian is `level` I + sum w delta r r' / d^3, where level = sum w (1 - delta / d). Anchors are stored by axis, and
padded with weight 0. The weights sum to 1, which bounds the curvature and gives the Hessian's trace.
"""

from libc.math cimport sqrt

from congruo._kernels.common cimport Space, axes_t, inverse_root, real, rough_inverse_root

cdef struct Expansion:
    double value, level
    double gradient[3]
    double xx, xy, yy, xz, yz, zz  # the Hessian, without the level


cdef inline Expansion expand(axes_t* _axes, const real* targets, const real* weights, const real* anchors,
                             Py_ssize_t size, const double* at) noexcept nogil:
    cdef real x = <real>at[0], y = <real>at[1], z = <real>at[2], tiny = 1e-14 if real is float else 1e-180
    cdef real value = 0, level = 0, gx = 0, gy = 0, gz = 0, xx = 0, xy = 0, xz = 0, yz = 0, zz = 0
    cdef real dx, dy, dz = 0, square, inverse, excess, force, bend
    cdef Py_ssize_t k
    for k in range(size):
        dx, dy = x - anchors[k], y - anchors[size + k]
        square = tiny + dx * dx + dy * dy
        if axes_t is Space:
            dz = z - anchors[2 * size + k]
            square += dz * dz
        if real is float:
            inverse = rough_inverse_root(square)
        else:
            inverse = inverse_root(square)
        excess = square * inverse - targets[k]
        force = weights[k] * excess
        value += force * excess
        force *= inverse
        bend = (weights[k] - force) * inverse * inverse
        level, gx, gy = level + force, gx + force * dx, gy + force * dy
        xx, xy = xx + bend * dx * dx, xy + bend * dx * dy
        if axes_t is Space:
            gz, xz, yz, zz = gz + force * dz, xz + bend * dx * dz, yz + bend * dy * dz, zz + bend * dz * dz
    cdef Expansion out
    out.value, out.level = value, level
    out.gradient[0], out.gradient[1], out.gradient[2] = gx, gy, gz
    out.xx, out.xy, out.yy, out.xz, out.yz, out.zz = xx, xy, 1 - level - xx - zz, xz, yz, zz
    return out


cdef inline bint solve_shifted(const Expansion* here, Py_ssize_t n_axes, double shift, double* step) noexcept nogil:
    """Divide the gradient by the Hessian plus shift I, if that is positive definite."""
    cdef double a = here.xx + here.level + shift
    if not a > 0:
        return False
    cdef double p = here.xy / a, q = here.xz / a
    cdef double b = here.yy + here.level + shift - p * p * a
    if not b > 0:
        return False
    cdef double r = (here.yz - p * q * a) / b
    cdef double c = here.zz + here.level + shift - q * q * a - r * r * b if n_axes == 3 else 1
    if not c > 0:
        return False
    cdef double second = here.gradient[1] - p * here.gradient[0]
    step[2] = (here.gradient[2] - q * here.gradient[0] - r * second) / c
    step[1] = second / b - r * step[2]
    step[0] = here.gradient[0] / a - p * step[1] - q * step[2]
    return True


cdef inline double newton_step(const Expansion* here, Py_ssize_t n_axes, double longest_square,
                               double* step) noexcept nogil:
    """Write a step to subtract, and return the fall that it promises."""
    cdef double square, cut = 1, shift = 0
    cdef Py_ssize_t axis
    while not solve_shifted(here, n_axes, shift, step):
        shift = 3 * shift + 1.0 / 64
        if shift > 1:
            for axis in range(3):
                step[axis] = here.gradient[axis]
            break
    square = step[0] * step[0] + step[1] * step[1] + step[2] * step[2]
    if square > longest_square:
        cut = sqrt(longest_square / square)
    for axis in range(3):
        step[axis] *= cut
    return step[0] * here.gradient[0] + step[1] * here.gradient[1] + step[2] * here.gradient[2]
