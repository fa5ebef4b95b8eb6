"""Latent classes of answers: within a class the items are independent, and a gap says nothing of the class.

    log density = log share[c] + the sum over the answered items of log probability[item, answer, c]

Layout: slots[individual, item] numbers the levels of all the items in a row, and each item has one more slot for its
gaps. Tables are [slot, class], the classes padded to whole vectors, so that one addition serves them all.
"""

cimport cython
cimport numpy as cnp
from libc.math cimport sqrt
from libc.stdint cimport int32_t, int64_t
from libc.string cimport memset

import numpy as np

from congruo._kernels.chunks cimport CHUNK
from congruo._kernels.em cimport Mixture
from congruo._kernels.interruption cimport spend
from congruo._kernels.lanes cimport LANES, ZEROS, panels, vector
from congruo._kernels.scratch cimport aligned
from congruo._kernels.series cimport logarithm

cnp.import_array()

cdef enum:
    TILE = 4  # individuals summed side by side, so that their additions overlap


@cython.final
cdef class CategoricalMixture(Mixture):
    """`codes[individual, item]` runs from -1, a gap, to below `n_levels[item]`.

    Each class is credited with `smoothing` more answers to each item, spread evenly over its levels. `roots[slot,
    class]` holds the square roots of the probabilities, since a step beyond those is still a model.
    """

    cdef int32_t[:, ::1] slots
    cdef int64_t[::1] bounds  # item j has its gap at bounds[j], and its levels from there to bounds[j + 1]
    cdef double[:, ::1] _roots
    cdef double* logarithms
    cdef double* counts
    cdef double* offsets  # the log shares
    cdef double* rows  # the current chunk's scores or weights, CHUNK x width
    cdef Py_ssize_t n_items, n_slots, width
    cdef double smoothing
    cdef readonly object roots

    def __init__(self, const int32_t[:, ::1] codes, const int64_t[::1] n_levels, Py_ssize_t k, double smoothing,
                 const unsigned char[::1] stop):
        self.n_items, self.width, self.smoothing = codes.shape[1], panels(k) * LANES, smoothing
        if n_levels.shape[0] != self.n_items or np.min(codes) < -1 or (np.max(codes, axis=0) >= n_levels).any():
            raise ValueError("each item needs codes from -1 to below its number of levels")
        self.bounds = bounds = np.concatenate([[0], np.cumsum(np.add(n_levels, 1))])
        self.n_slots = bounds[self.n_items]
        Mixture.__init__(self, codes.shape[0], k, k + self.n_slots * k, stop)
        self.slots = np.add(codes, bounds[:self.n_items] + 1, dtype=np.int32)
        self._roots = self.roots = self.parameters[k:].reshape(self.n_slots, k)
        self.logarithms = aligned(self.memory, self.n_slots * self.width)
        self.counts = aligned(self.memory, self.n_slots * self.width)
        self.offsets, self.rows = aligned(self.memory, self.width), aligned(self.memory, CHUNK * self.width)

    cdef int score(self, Py_ssize_t start, Py_ssize_t size) except -1 nogil:
        cdef Py_ssize_t panel, tile, t, item, i, c, n_panels = self.width // LANES
        cdef const int32_t* slots[TILE]
        cdef vector sums[TILE]
        cdef vector* logarithms
        for panel in range(n_panels):
            logarithms = <vector*>self.logarithms + panel
            for tile in range((size + TILE - 1) // TILE):
                for t in range(TILE):
                    slots[t] = &self.slots[start + min(tile * TILE + t, size - 1), 0]
                    sums[t] = ZEROS
                for item in range(self.n_items):
                    for t in range(TILE):
                        sums[t] += logarithms[slots[t][item] * n_panels]
                for t in range(TILE):
                    (<vector*>self.rows)[(tile * TILE + t) * n_panels + panel] = sums[t]
        for c in range(self.k):
            for i in range(size):
                self.weights[c * CHUNK + i] = self.offsets[c] + self.rows[i * self.width + c]
        return spend(&self.pace, 2 * CHUNK * self.n_items * self.width)

    cdef void clear(self) noexcept nogil:
        memset(self.counts, 0, self.n_slots * self.width * sizeof(double))

    cdef int gather(self, Py_ssize_t start, Py_ssize_t size) except -1 nogil:
        cdef Py_ssize_t panel, item, i, c, n_items = self.n_items, n_panels = self.width // LANES
        cdef const int32_t* slots
        cdef vector* counts
        cdef vector weights
        for c in range(self.k):
            for i in range(size):
                self.rows[i * self.width + c] = self.weights[c * CHUNK + i]
        for panel in range(n_panels):
            counts = <vector*>self.counts + panel
            for i in range(size):
                slots, weights = &self.slots[start + i, 0], (<vector*>self.rows)[i * n_panels + panel]
                for item in range(n_items):
                    counts[slots[item] * n_panels] += weights
        return 0

    cdef int update(self) except -1 nogil:
        cdef Py_ssize_t item, slot, c
        cdef double credit
        for item in range(self.n_items):
            credit = self.smoothing / (self.bounds[item + 1] - self.bounds[item] - 1)
            for slot in range(self.bounds[item] + 1, self.bounds[item + 1]):
                for c in range(self.k):
                    self._roots[slot, c] = sqrt(self.counts[slot * self.width + c] + credit)
        self.take_logarithms()
        return 0

    cdef void take_logarithms(self) noexcept nogil:
        """Also scale each item's probabilities to a sum of 1."""
        cdef Py_ssize_t item, slot, c
        cdef double total, probability, n_individuals = 0
        for c in range(self.k):
            n_individuals += self._sizes[c]
        for c in range(self.k):
            self.offsets[c] = logarithm(self._sizes[c] / n_individuals)
            for item in range(self.n_items):
                total = 0
                for slot in range(self.bounds[item] + 1, self.bounds[item + 1]):
                    self._roots[slot, c] = max(self._roots[slot, c] * self._roots[slot, c], 1e-200)
                    total += self._roots[slot, c]
                for slot in range(self.bounds[item] + 1, self.bounds[item + 1]):
                    probability = self._roots[slot, c] / total
                    self._roots[slot, c] = sqrt(probability)
                    self.logarithms[slot * self.width + c] = logarithm(probability)

    def adopt(self, parameters):
        """Go on from these parameters. False, and the fit is unusable until others come, if a class is empty."""
        self.parameters[:] = parameters
        if not self.sizes.min() > 1e-101:
            return False
        with nogil:
            self.take_logarithms()
        return True
