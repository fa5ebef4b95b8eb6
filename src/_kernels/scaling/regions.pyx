"""Each object's mean dissimilarity to the anchors in each region of a map, from float32 tiles.

The anchors are the first objects of the tiles. A pair weighs mass / delta^power, and nothing if delta is 0, so that no
object holds itself in place. Sums are held as [region][32], for one block of objects at a time.
"""

cimport numpy as cnp
from libc.math cimport sqrtf
from libc.stdint cimport int32_t
from libc.string cimport memset

from congruo._kernels.common cimport const_floats, floats
from congruo._kernels.scratch cimport aligned
from congruo._kernels.stress cimport over_power
from congruo._kernels.tile_sums cimport CLOSE
from congruo._kernels.tiles cimport AREA, BLOCK, Tiles

import numpy as np

cnp.import_array()


cdef inline void unzip(const_floats values, floats out) noexcept nogil:
    cdef Py_ssize_t k
    for k in range(AREA // 2):
        out[k], out[AREA // 2 + k] = values[2 * k], values[2 * k + 1]


cdef inline const float* transposed(const float* tile, float* buffers) noexcept nogil:
    """Unzipping turns the ten bits of a position by one place. The tile may lie in the second of the two buffers."""
    cdef Py_ssize_t turn
    for turn in range(5):
        unzip(tile, buffers + turn % 2 * AREA)
        tile = buffers + turn % 2 * AREA
    return tile


cdef inline void add_anchor(const_floats targets, float mass, int power, floats sums, floats weights) noexcept nogil:
    cdef float weight
    cdef Py_ssize_t j
    for j in range(BLOCK):
        weight = over_power(mass, targets[j] + CLOSE, power) if power else mass
        weight = weight if targets[j] > 0 else <float>0
        sums[j] += weight * targets[j]
        weights[j] += weight


cdef inline void take_means(floats sums, const_floats weights, float height) noexcept nogil:
    cdef float mean
    cdef Py_ssize_t j
    for j in range(BLOCK):
        mean = sums[j] / (weights[j] + <float>1e-30)
        sums[j] = sqrtf(max(mean * mean - height * height, <float>0))


def average_by_region(Tiles tiles not None, Py_ssize_t first, Py_ssize_t last, const int32_t[::1] regions,
                      const float[::1] masses, const float[::1] heights, int power):
    """The means, and their weights, as [object][region] for blocks `first` to `last`.

    A mean is given as the base of a right triangle that has it for hypotenuse, and the region's height.
    """
    cdef Py_ssize_t n_anchors = regions.shape[0], n_regions = heights.shape[0]
    if not (0 <= first <= last <= tiles.n_blocks and 0 < n_anchors == masses.shape[0] <= tiles.n
            and 0 <= np.min(regions) <= np.max(regions) < n_regions):
        raise ValueError("the blocks or the regions do not fit the tiles")
    result, memory = np.empty((2, (last - first) * BLOCK, n_regions), np.float32), []
    cdef float[:, :, ::1] out = result
    cdef float* buffers = <float*>aligned(memory, AREA + n_regions * BLOCK)
    cdef float* sums = buffers + 2 * AREA
    cdef float* weights = sums + n_regions * BLOCK
    cdef const float* tile
    cdef Py_ssize_t a, b, i, j, region
    with nogil:
        for b in range(first, last):
            memset(sums, 0, 8 * n_regions * BLOCK)
            for a in range((n_anchors + BLOCK - 1) // BLOCK):
                tile = tiles.read(min(a, b), max(a, b), buffers + AREA)
                if a > b:
                    tile = transposed(tile, buffers)
                for i in range(min(n_anchors - a * BLOCK, <Py_ssize_t>BLOCK)):
                    region = regions[a * BLOCK + i]
                    add_anchor(tile + i * BLOCK, masses[a * BLOCK + i], power, sums + region * BLOCK,
                               weights + region * BLOCK)
            for region in range(n_regions):
                take_means(sums + region * BLOCK, weights + region * BLOCK, heights[region])
            for j in range(BLOCK):
                for region in range(n_regions):
                    out[0, (b - first) * BLOCK + j, region] = sums[region * BLOCK + j]
                    out[1, (b - first) * BLOCK + j, region] = weights[region * BLOCK + j]
    return result[:, : tiles.n - first * BLOCK]
