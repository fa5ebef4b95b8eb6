"""Shortest paths from a range of nodes to all later ones, written as rows of a condensed matrix; NaN if there is none.

The edges of node v are heads[starts[v]:starts[v + 1]], with their lengths. Breadth-first search follows 64 sources at
once, as the bits of a word, so that the sources that reach a node at the same step share one reading of its edges.
"""

cimport cython
from libc.math cimport INFINITY, NAN
from libc.stdint cimport int32_t, uint64_t

from congruo._kernels.common cimport real

import numpy as np

cdef extern from *:
    int lowest_bit "__builtin_ctzll"(uint64_t) nogil

cdef enum:
    BITS = 64
    CHILDREN = 4  # of a place in the heap

BATCH = BITS


# Nodes by their tentative distance, least first. Keys past the end are infinite, so every place has all its children.
cdef struct Heap:
    double* keys
    int32_t* nodes
    int32_t* places  # of each node that is in the heap
    Py_ssize_t size


cdef inline void put(Heap* heap, Py_ssize_t place, double key, int32_t node) noexcept nogil:
    heap.keys[place], heap.nodes[place], heap.places[node] = key, node, <int32_t>place


cdef inline void sift_up(Heap* heap, size_t place, double key, int32_t node) noexcept nogil:
    cdef size_t parent
    while place:
        parent = (place - 1) // CHILDREN
        if heap.keys[parent] <= key:
            break
        put(heap, place, heap.keys[parent], heap.nodes[parent])
        place = parent
    put(heap, place, key, node)


cdef inline int32_t pop(Heap* heap) noexcept nogil:
    """The hole sinks to the bottom without a comparison that could be mispredicted, and the last entry fills it."""
    cdef int32_t nearest = heap.nodes[0]
    cdef Py_ssize_t left, right, child = 1, place = 0
    heap.size -= 1
    cdef double key = heap.keys[heap.size]
    heap.keys[heap.size] = INFINITY
    while child < heap.size:
        left = child + (heap.keys[child + 1] < heap.keys[child])
        right = child + 2 + (heap.keys[child + 3] < heap.keys[child + 2])
        child = left + (right - left) * (heap.keys[right] < heap.keys[left])
        put(heap, place, heap.keys[child], heap.nodes[child])
        place, child = child, CHILDREN * child + 1
    if heap.size:
        sift_up(heap, place, key, heap.nodes[heap.size])
    return nearest


@cython.final
cdef class Graph:
    cdef const Py_ssize_t[::1] starts
    cdef const int32_t[::1] heads
    cdef const double[::1] lengths
    cdef Py_ssize_t n

    def __cinit__(self, const Py_ssize_t[::1] starts not None, const int32_t[::1] heads not None,
                  const double[::1] lengths not None):
        self.starts, self.heads, self.lengths, self.n = starts, heads, lengths, starts.shape[0] - 1
        if self.n < 1 or starts[0] != 0 or not starts[self.n] == heads.shape[0] == lengths.shape[0]:
            raise ValueError("starts, heads and lengths do not describe the same edges")
        ends = np.asarray(heads)
        if (np.diff(starts) < 0).any() or ((ends < 0) | (ends >= self.n) | ~(np.asarray(lengths) >= 0)).any():
            raise ValueError("starts must ascend, heads must be nodes, and lengths must not be negative")

    cdef int check_band(self, Py_ssize_t first, Py_ssize_t last, Py_ssize_t size) except -1:
        if not 0 <= first <= last <= self.n or 2 * size != (last - first) * (2 * self.n - first - last - 1):
            raise ValueError("out does not hold the pairs of these rows")
        return 0

    def breadth_first(self, Py_ssize_t first, Py_ssize_t last, real[::1] out not None):
        """For a graph whose edges are all as long as the first."""
        self.check_band(first, last, out.shape[0])
        cdef uint64_t[:, ::1] masks = np.zeros((3, self.n), np.uint64)
        cdef int32_t[:, ::1] queues = np.empty((2, self.n + 1), np.int32)
        cdef uint64_t* seen = &masks[0, 0]
        cdef uint64_t* arrived = &masks[1, 0]  # the sources that reached each node at this step
        cdef uint64_t* arriving = &masks[2, 0]
        cdef int32_t* frontier = &queues[0, 0]
        cdef int32_t* following = &queues[1, 0]
        cdef const Py_ssize_t* starts = &self.starts[0]
        cdef const int32_t* heads = &self.heads[0] if self.heads.shape[0] else NULL
        cdef double length = self.lengths[0] if self.lengths.shape[0] else 0
        cdef Py_ssize_t origins[BITS]  # the path from source b to node j goes to out[origins[b] + j]
        cdef Py_ssize_t k, edge, node, head, size, n_following, hops, written = 0, n = self.n
        cdef uint64_t sources, fresh
        with nogil:
            for k in range(out.shape[0]):
                out[k] = NAN
            while first < last:
                size, hops = min(<Py_ssize_t>BITS, last - first), 0
                for k in range(n):
                    seen[k] = 0
                for k in range(size):
                    node = first + k
                    seen[node] = arrived[node] = <uint64_t>1 << k
                    frontier[k], origins[k] = node, written - node - 1
                    written += n - node - 1
                while size:
                    n_following = 0
                    for k in range(size):
                        node = frontier[k]
                        sources, arrived[node] = arrived[node], 0
                        for edge in range(starts[node], starts[node + 1]):
                            head = heads[edge]
                            fresh = sources & ~seen[head]
                            following[n_following] = head
                            n_following += (fresh != 0) & (arriving[head] == 0)
                            arriving[head] |= fresh
                            seen[head] |= fresh
                        if node - first < BITS:  # only the sources before the node keep its path
                            sources &= (<uint64_t>1 << max(node - first, 0)) - 1
                        while sources:
                            out[origins[lowest_bit(sources)] + node] = <real>(hops * length)
                            sources &= sources - 1
                    frontier, following, arrived, arriving = following, frontier, arriving, arrived
                    size, hops = n_following, hops + 1
                first += BITS

    def dijkstra(self, Py_ssize_t first, Py_ssize_t last, double[::1] out not None):
        self.check_band(first, last, out.shape[0])
        cdef double[::1] distances = np.empty(self.n), keys = np.full(self.n + CHILDREN, np.inf)
        cdef int32_t[:, ::1] numbers = np.empty((2, self.n), np.int32)
        cdef Heap heap = Heap(&keys[0], &numbers[0, 0], &numbers[1, 0], 0)
        cdef Py_ssize_t source, edge, node, written = 0
        cdef int32_t head
        cdef double distance
        with nogil:
            for source in range(first, last):
                for node in range(self.n):
                    distances[node] = INFINITY
                distances[source], heap.size = 0, 1
                put(&heap, 0, 0, source)
                while heap.size:
                    node = pop(&heap)
                    for edge in range(self.starts[node], self.starts[node + 1]):
                        head, distance = self.heads[edge], distances[node] + self.lengths[edge]
                        if distance < distances[head]:
                            if distances[head] == INFINITY:
                                heap.places[head] = heap.size
                                heap.size += 1
                            distances[head] = distance
                            sift_up(&heap, heap.places[head], distance, head)
                for node in range(source + 1, self.n):
                    out[written] = distances[node] if distances[node] < INFINITY else NAN
                    written += 1
