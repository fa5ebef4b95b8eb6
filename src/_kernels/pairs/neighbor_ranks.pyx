"""For trustworthiness and continuity: the sum of max(r - k, 0) over an object's k neighbours in `near`, r being their
ranks in `far`.

It is the mean over all orders of the ties. Objects tied for the last places share them equally, and a neighbour with
`below` objects nearer and `tied` at its own distance has each rank from below + 1 to below + tied equally often.
"""

cimport cython
from libc.float cimport DBL_MIN
from libc.math cimport INFINITY, NAN
from libc.stdint cimport int32_t, int64_t
from libc.string cimport memcpy

from congruo._kernels.common cimport const_doubles
from congruo._kernels.sources cimport Source
from congruo._kernels.visits cimport Visitor

import numpy as np

cdef enum:
    LISTED = 64  # past so many neighbours, sorting a row beats counting through it for each
    STRETCH = 32  # of a run, tested at once for a new neighbour

cdef double TOLERANCE = 1e-12  # relative, within which values are tied

MOST_LISTED = LISTED
TIED = TOLERANCE


cdef struct Neighbor:
    double near, far
    int32_t name
    int32_t below, within  # the other objects that `far` has nearer; and nearer or tied


cdef struct Neighbors:
    double bar  # what a value must be below to join
    int32_t own, size
    Neighbor entries[LISTED]  # ascending in `near`


cdef inline double lowest_tied(double value) noexcept nogil:
    return value * (1 - TOLERANCE) if value > 0 else -INFINITY


cdef inline double highest_tied(double value) noexcept nogil:
    return max(value, 0) * (1 + TOLERANCE)


cdef inline double mean_excess(int64_t below, int64_t within, int64_t k) noexcept nogil:
    """Over the ranks from below + 1 to within."""
    cdef double first = max(below - k, 0), last = max(within - k, 0)
    return (last - first) * (last + first + 1) / (2 * (within - below))


cdef inline void admit(Neighbors* found, Py_ssize_t k, double near, Py_ssize_t name) noexcept nogil:
    """Keep the k nearest, and as many of those tied with the last as there is room for."""
    cdef Neighbor* entries = found.entries
    cdef Py_ssize_t place = min(found.size, LISTED - 1)
    found.size = place + 1
    while place and entries[place - 1].near > near:
        entries[place].near, entries[place].name = entries[place - 1].near, entries[place - 1].name
        place -= 1
    entries[place].near, entries[place].name = near, name
    if found.size >= k:
        found.bar = highest_tied(entries[k - 1].near) + DBL_MIN
        while found.size > k and entries[found.size - 1].near >= found.bar:
            found.size -= 1
    if found.size == LISTED:
        found.bar = entries[LISTED - 1].near


cdef inline bint any_below(const_doubles values, Py_ssize_t size, double bar) noexcept nogil:
    cdef int64_t count = 0
    cdef Py_ssize_t j
    for j in range(size):
        count += values[j] < bar
    return count > 0


@cython.final
cdef class Nearest(Visitor):
    """Lists the neighbours of some of n objects. A list that ends up full may lack some ties, and is not used."""

    cdef int64_t[::1] memory
    cdef Neighbors* lists
    cdef Py_ssize_t k

    def __cinit__(self, const Py_ssize_t[::1] objects not None, Py_ssize_t n, Py_ssize_t k):
        cdef Py_ssize_t i
        if not (0 < k < LISTED and n < 2**31 and objects.shape[0] and 0 <= np.min(objects) <= np.max(objects) < n):
            raise ValueError("k must fit a list, and the objects must be among the n")
        self.n_rows, self.n_columns, self.k = objects.shape[0], n, k
        self.memory = np.empty(self.n_rows * sizeof(Neighbors) // 8, np.int64)
        self.lists = <Neighbors*>&self.memory[0]
        for i in range(self.n_rows):
            self.lists[i].bar, self.lists[i].own, self.lists[i].size = INFINITY, objects[i], 0

    cdef void visit(self, Py_ssize_t i, Py_ssize_t start, Py_ssize_t size, const double* values) noexcept nogil:
        cdef Neighbors* found = &self.lists[i]
        cdef Py_ssize_t j, first = 0
        while first < size:
            if first + STRETCH > size or any_below(values + first, STRETCH, found.bar):
                for j in range(first, min(first + STRETCH, size)):
                    if values[j] < found.bar and start + j != found.own:
                        admit(found, self.k, values[j], start + j)
            first += STRETCH

    cdef inline Py_ssize_t usable(self, Py_ssize_t i) noexcept nogil:
        return self.lists[i].size if self.k <= self.lists[i].size < LISTED else 0

    def n_listed(self):
        """The objects whose lists can be used."""
        cdef Py_ssize_t i, count = 0
        for i in range(self.n_rows):
            count += self.usable(i) > 0
        return count


cdef inline void tally(Neighbor* neighbor, const_doubles values, Py_ssize_t size, int sign) noexcept nogil:
    cdef double low = lowest_tied(neighbor.far), high = highest_tied(neighbor.far)
    cdef int64_t below = 0, within = 0
    cdef Py_ssize_t j
    for j in range(size):
        below += values[j] < low
        within += values[j] <= high
    neighbor.below += sign * below
    neighbor.within += sign * within


@cython.final
cdef class Ranks(Visitor):
    """Counts, for each listed neighbour, the objects that come before it in `far`."""

    cdef Nearest nearest

    def __cinit__(self, Nearest nearest not None):
        self.nearest, self.n_rows, self.n_columns = nearest, nearest.n_rows, nearest.n_columns

    def look_up(self, Source far not None, Py_ssize_t first, Py_ssize_t last):
        """Read the neighbours' own values, before any visit to these rows."""
        cdef int32_t rows[LISTED]
        cdef int32_t names[LISTED]
        cdef double values[LISTED]
        cdef Neighbor* entries
        cdef Py_ssize_t i, place, size
        if not (far.n_rows == far.n_cols == self.n_columns and 0 <= first <= last <= self.n_rows):
            raise ValueError("far must hold all pairs of the objects, and the rows must be listed")
        with nogil:
            for i in range(first, last):
                entries, size = self.nearest.lists[i].entries, self.nearest.usable(i)
                for place in range(size):
                    rows[place], names[place] = self.nearest.lists[i].own, entries[place].name
                far.gather(rows, names, size, values)
                for place in range(size):
                    entries[place].far, entries[place].below, entries[place].within = values[place], 0, 0

    cdef void visit(self, Py_ssize_t i, Py_ssize_t start, Py_ssize_t size, const double* values) noexcept nogil:
        cdef Neighbors* found = &self.nearest.lists[i]
        cdef Neighbor* neighbor
        cdef Py_ssize_t place
        for place in range(self.nearest.usable(i)):
            neighbor = &found.entries[place]
            tally(neighbor, values, size, 1)
            if <size_t>(found.own - start) < <size_t>size:
                tally(neighbor, values + found.own - start, 1, -1)
            if <size_t>(neighbor.name - start) < <size_t>size:  # its mirror image may round the other way
                tally(neighbor, values + neighbor.name - start, 1, -1)

    def excess(self):
        """Of each object; NaN where its list is full."""
        result = np.empty(self.n_rows)
        cdef double[::1] out = result
        cdef Neighbor* entries
        cdef double sure, tied, excess
        cdef Py_ssize_t i, place, size, n_sure, k = self.nearest.k
        for i in range(self.n_rows):
            entries, size = self.nearest.lists[i].entries, self.nearest.usable(i)
            sure, tied, n_sure = 0, 0, 0
            for place in range(size):
                excess = mean_excess(entries[place].below, entries[place].within + 1, k)
                if entries[place].near < lowest_tied(entries[k - 1].near):
                    sure, n_sure = sure + excess, n_sure + 1
                else:
                    tied += excess
            out[i] = sure + tied * (k - n_sure) / (size - n_sure) if size else NAN
        return result


cdef inline double value_of(int64_t key) noexcept nogil:
    cdef double value
    key &= ~3
    memcpy(&value, &key, 8)
    return value


def excess_of_sorted(const int64_t[:, ::1] keys not None, Py_ssize_t k):
    """From ascending rows of the bits of `far`, ending in 2 for a sure neighbour, 1 for a tied one, and else 0."""
    result = np.empty(keys.shape[0])
    cdef double[::1] excess = result
    cdef double sums[4]
    cdef Py_ssize_t counts[4]
    cdef Py_ssize_t i, j, kind, below, within, n = keys.shape[1]
    cdef double value
    with nogil:
        for i in range(keys.shape[0]):
            below, within = 0, 0
            for kind in range(4):
                sums[kind], counts[kind] = 0, 0
            for j in range(n):
                kind = keys[i, j] & 3
                if kind == 0:
                    continue
                value = value_of(keys[i, j])
                if within <= j:  # a new group of ties
                    below, within = j, j + 1
                    while below and value_of(keys[i, below - 1]) >= lowest_tied(value):
                        below -= 1
                    while within < n and value_of(keys[i, within]) <= highest_tied(value):
                        within += 1
                sums[kind] += mean_excess(below, within, k)
                counts[kind] += 1
            excess[i] = sums[2] + sums[1] * (k - counts[2]) / max(counts[1], 1)
    return result
