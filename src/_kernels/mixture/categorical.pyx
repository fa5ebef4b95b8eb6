"""Latent classes of answers: within a class the items are independent, and a gap says nothing of the class.

    log density = log share[c] + the sum over the answered items of log probability[item, answer, c]

Layout: each item has a slot for its gaps and then one for each level. Neighbouring items are bundled, and an individual
has one pattern of slots in each bundle, so that one look-up serves several items. Tables are [slot or pattern, class],
the classes padded to whole vectors, so that one addition serves them all.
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
from congruo._kernels.lanes cimport LANES, ZEROS, add_scaled, panels, vector
from congruo._kernels.scratch cimport aligned
from congruo._kernels.series cimport logarithm

cnp.import_array()

cdef enum:
    TILE = 4  # individuals summed side by side, so that their additions overlap
    MOST_PATTERNS = 256  # of a bundle, so that the tables stay in the cache
    FEWEST_PER_PATTERN = 16  # individuals, to repay the making of the tables


cdef list bundled(sizes, Py_ssize_t most):
    """Runs of items whose numbers of slots multiply to at most `most`, or single items."""
    bundles, product = [], most + 1
    for item, size in enumerate(sizes):
        if product * size > most:
            bundles.append([])
            product = 1
        bundles[len(bundles) - 1].append(item)
        product *= size
    return bundles


@cython.final
cdef class Answers:
    """`codes[item, individual]` runs from -1, a gap, to below `n_levels[item]`. Many mixtures can share this."""

    cdef const int64_t[::1] bounds  # item j has its gap in slot bounds[j], and its levels from there to bounds[j + 1]
    cdef const int32_t[:, ::1] patterns  # [individual, bundle]
    cdef const int64_t[:, ::1] parts  # pairs of a pattern and one of its slots
    cdef Py_ssize_t n_patterns

    def __init__(self, codes, n_levels):
        sizes = np.asarray(n_levels, np.int64) + 1
        if len(codes) != len(sizes) or np.min(codes) < -1 or (np.max(codes, axis=1) + 1 >= sizes).any():
            raise ValueError("each item needs codes from -1 to below its number of levels")
        self.bounds = bounds = np.concatenate([[0], np.cumsum(sizes)])
        bundles = bundled(sizes.tolist(), min(MOST_PATTERNS, codes.shape[1] // FEWEST_PER_PATTERN))
        patterns, parts = np.empty((codes.shape[1], len(bundles)), np.int32), []
        self.n_patterns = 0
        for position, items in enumerate(bundles):
            numbers = 0
            for item in items:
                numbers = numbers * int(sizes[item]) + codes[item] + 1
            patterns[:, position] = self.n_patterns + numbers
            slots = np.indices(sizes[items]).reshape(len(items), -1).T + bounds[items]
            parts.append(np.column_stack([self.n_patterns + np.arange(len(slots)).repeat(len(items)), slots.ravel()]))
            self.n_patterns += len(slots)
        self.patterns, self.parts = patterns, np.concatenate(parts)


cdef inline void add_rows(double* out, const double* rows, const int64_t[:, ::1] pairs, Py_ssize_t side,
                          Py_ssize_t width) noexcept nogil:
    """For each pair, add the row that its other side names to the row of `out` that this `side` names."""
    cdef Py_ssize_t i
    for i in range(pairs.shape[0]):
        add_scaled(out + pairs[i, side] * width, 1, rows + pairs[i, 1 - side] * width, width)


@cython.final
cdef class CategoricalMixture(Mixture):
    """Each class is credited with `smoothing` more answers to each item, spread evenly over its levels.

    `roots[slot, class]` holds the square roots of the probabilities, since a step beyond those is still a model.
    """

    cdef Answers answers
    cdef const int64_t[::1] bounds
    cdef double[:, ::1] _roots
    cdef double* logarithms  # by pattern
    cdef double* counts  # by pattern
    cdef double* by_slot  # either of them
    cdef double* offsets  # the log shares
    cdef double* rows  # the current chunk's scores or weights, CHUNK x width
    cdef Py_ssize_t n_items, n_slots, width
    cdef double smoothing
    cdef readonly object roots

    def __init__(self, Answers answers not None, Py_ssize_t k, double smoothing, const unsigned char[::1] stop):
        self.answers, self.bounds, self.smoothing = answers, answers.bounds, smoothing
        self.n_items, self.width = self.bounds.shape[0] - 1, panels(k) * LANES
        self.n_slots = self.bounds[self.n_items]
        Mixture.__init__(self, answers.patterns.shape[0], k, k + self.n_slots * k, stop)
        self._roots = self.roots = self.parameters[k:].reshape(self.n_slots, k)
        self.logarithms = aligned(self.memory, answers.n_patterns * self.width)
        self.counts = aligned(self.memory, answers.n_patterns * self.width)
        self.by_slot = aligned(self.memory, self.n_slots * self.width)
        self.offsets, self.rows = aligned(self.memory, self.width), aligned(self.memory, CHUNK * self.width)

    cdef int score(self, Py_ssize_t start, Py_ssize_t size) except -1 nogil:
        cdef Py_ssize_t panel, tile, t, bundle, i, c
        cdef Py_ssize_t n_panels = self.width // LANES, n_bundles = self.answers.patterns.shape[1]
        cdef const int32_t* patterns[TILE]
        cdef vector sums[TILE]
        cdef vector* logarithms
        for panel in range(n_panels):
            logarithms = <vector*>self.logarithms + panel
            for tile in range((size + TILE - 1) // TILE):
                for t in range(TILE):
                    patterns[t] = &self.answers.patterns[start + min(tile * TILE + t, size - 1), 0]
                    sums[t] = ZEROS
                for bundle in range(n_bundles):
                    for t in range(TILE):
                        sums[t] += logarithms[patterns[t][bundle] * n_panels]
                for t in range(TILE):
                    (<vector*>self.rows)[(tile * TILE + t) * n_panels + panel] = sums[t]
        for c in range(self.k):
            for i in range(size):
                self.weights[c * CHUNK + i] = self.offsets[c] + self.rows[i * self.width + c]
        return spend(&self.interruption, 2 * CHUNK * n_bundles * self.width)

    cdef void clear(self) noexcept nogil:
        memset(self.counts, 0, self.answers.n_patterns * self.width * sizeof(double))

    cdef int gather(self, Py_ssize_t start, Py_ssize_t size) except -1 nogil:
        cdef Py_ssize_t panel, bundle, i, c, n_panels = self.width // LANES, n_bundles = self.answers.patterns.shape[1]
        cdef const int32_t* patterns
        cdef vector* counts
        cdef vector weights
        for c in range(self.k):
            for i in range(size):
                self.rows[i * self.width + c] = self.weights[c * CHUNK + i]
        for panel in range(n_panels):
            counts = <vector*>self.counts + panel
            for i in range(size):
                patterns, weights = &self.answers.patterns[start + i, 0], (<vector*>self.rows)[i * n_panels + panel]
                for bundle in range(n_bundles):
                    counts[patterns[bundle] * n_panels] += weights
        return 0

    cdef int update(self) except -1 nogil:
        cdef Py_ssize_t item, slot, c
        cdef double credit
        memset(self.by_slot, 0, self.n_slots * self.width * sizeof(double))
        add_rows(self.by_slot, self.counts, self.answers.parts, 1, self.width)
        for item in range(self.n_items):
            credit = self.smoothing / (self.bounds[item + 1] - self.bounds[item] - 1)
            for slot in range(self.bounds[item] + 1, self.bounds[item + 1]):
                for c in range(self.k):
                    self._roots[slot, c] = sqrt(self.by_slot[slot * self.width + c] + credit)
        self.take_logarithms()
        return 0

    cdef void take_logarithms(self) noexcept nogil:
        """Also scale each item's probabilities to a sum of 1."""
        cdef Py_ssize_t item, slot, c
        cdef double total, probability, n_individuals = 0
        memset(self.by_slot, 0, self.n_slots * self.width * sizeof(double))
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
                    self.by_slot[slot * self.width + c] = logarithm(probability)
        memset(self.logarithms, 0, self.answers.n_patterns * self.width * sizeof(double))
        add_rows(self.logarithms, self.by_slot, self.answers.parts, 0, self.width)

    def adopt(self, parameters):
        """Go on from these parameters. False, and the fit is unusable until others come, if a class is empty."""
        self.parameters[:] = parameters
        if not self.sizes.min() > 1e-101:
            return False
        with nogil:
            self.take_logarithms()
        return True
