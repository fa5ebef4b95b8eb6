"""Shortest paths from some nodes to all later ones, written into a condensed matrix; NaN where there is none.

The edges of node v are heads[starts[v]:starts[v + 1]], with their lengths. A search follows a batch of sources at once:
as the bits of a word if it is breadth-first, and as the lanes of a vector if it is Dijkstra's. Sources that lie near
each other reach a node at about the same time, and then share one reading of its edges.
"""

cimport cython
cimport numpy as cnp
from libc.math cimport INFINITY, NAN
from libc.stdint cimport int32_t, uint64_t

from congruo._kernels.common cimport real
from congruo._kernels.lanes cimport LANES, ZEROS, vector
from congruo._kernels.scratch cimport aligned
from congruo._kernels.sources cimport condensed_index

import numpy as np

cnp.import_array()

cdef extern from * nogil:
    """
    #define BELOW_OR_INFINITE(a, b) ((vector)(((vector_bits)(a) & ((a) < (b))) | (0x7FF0000000000000LL & ~((a) < (b)))))
    #define SMALLER(a, b) (-larger(-(a), -(b)))
    """
    vector smaller "SMALLER"(vector, vector)
    int lowest_bit "__builtin_ctzll"(uint64_t)
    vector below_or_infinite "BELOW_OR_INFINITE"(vector, vector)  # each lane of a that is below b's

cdef enum:
    BITS = 64
    SOURCES = 16  # of Dijkstra's search
    CHILDREN = 4  # of a place in the heap

BREADTH_FIRST_BATCH, DIJKSTRA_BATCH = BITS, SOURCES


# Nodes by their tentative distance, least first. Keys past the end are infinite, so every place has all its children.
cdef struct Heap:
    double* keys
    int32_t* nodes
    int32_t* places  # of each node; -1 if it is not in the heap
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
    heap.places[nearest] = -1
    return nearest


cdef inline void lower_key(Heap* heap, int32_t node, double key) noexcept nogil:
    if heap.places[node] < 0:
        heap.size += 1
        sift_up(heap, heap.size - 1, key, node)
    elif key < heap.keys[heap.places[node]]:
        sift_up(heap, heap.places[node], key, node)


cdef inline double relax(const double* tail, double length, double* head) noexcept nogil:
    """Shorten each lane that the edge can. Returns the least of the new distances, or infinity."""
    cdef vector distances, lowest = ZEROS + INFINITY
    cdef vector* known = <vector*>head
    cdef double least = INFINITY
    cdef Py_ssize_t k
    for k in range(SOURCES // LANES):
        distances = (<const vector*>tail)[k] + length
        lowest = smaller(lowest, below_or_infinite(distances, known[k]))
        known[k] = smaller(known[k], distances)
    for k in range(LANES):
        least = min(least, (<double*>&lowest)[k])
    return least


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

    def batches(self, Py_ssize_t size):
        """All the nodes, so that each `size` in a row lie near each other: the nearest to a seed not yet taken."""
        if size < 1:
            raise ValueError("size must be positive")
        result = np.empty(self.n, np.int32)
        cdef int32_t[::1] order = result, queue = np.empty(self.n, np.int32), reached = np.full(self.n, -1, np.int32)
        cdef unsigned char[::1] taken = np.zeros(self.n, np.uint8)
        cdef Py_ssize_t seed, edge, node, front, back, count = 0
        with nogil:
            for seed in range(self.n):
                if taken[seed]:
                    continue
                queue[0], reached[seed], taken[seed], order[count] = seed, seed, True, seed
                front, back, count = 0, 1, count + 1
                while front < back and count % size:
                    for edge in range(self.starts[queue[front]], self.starts[queue[front] + 1]):
                        node = self.heads[edge]
                        if reached[node] != seed and count % size:
                            queue[back], reached[node], back = node, seed, back + 1
                            if not taken[node]:
                                order[count], taken[node], count = node, True, count + 1
                    front += 1
        return result

    cdef int check(self, const int32_t[::1] sources, Py_ssize_t most, Py_ssize_t n_pairs) except -1:
        cdef Py_ssize_t k
        if 2 * n_pairs != self.n * (self.n - 1) or not 0 < sources.shape[0] <= most:
            raise ValueError("out must hold all the pairs, and the sources must fit a batch")
        for k in range(sources.shape[0]):
            if not (sources[k - 1] if k else -1) < sources[k] < self.n:
                raise ValueError("the sources must be ascending nodes")
        return 0

    def breadth_first(self, const int32_t[::1] sources not None, real[::1] out not None):
        """For a graph whose edges are all as long as the first."""
        self.check(sources, BITS, out.shape[0])
        cdef uint64_t[:, ::1] masks = np.zeros((4, self.n), np.uint64)
        cdef int32_t[:, ::1] queues = np.empty((2, self.n + 1), np.int32)
        cdef uint64_t* seen = &masks[0, 0]
        cdef uint64_t* arrived = &masks[1, 0]  # the sources that reached each node at this step
        cdef uint64_t* arriving = &masks[2, 0]
        cdef uint64_t* earlier = &masks[3, 0]  # the sources before each node, whose rows hold its paths
        cdef int32_t* frontier = &queues[0, 0]
        cdef int32_t* following = &queues[1, 0]
        cdef const Py_ssize_t* starts = &self.starts[0]
        cdef const int32_t* heads = &self.heads[0] if self.heads.shape[0] else NULL
        cdef double length = self.lengths[0] if self.lengths.shape[0] else 0
        cdef Py_ssize_t origins[BITS]  # the path from source k to node j goes to out[origins[k] + j]
        cdef Py_ssize_t k, edge, node, head, n_following, hops = 0, size = sources.shape[0]
        cdef uint64_t bits, fresh
        with nogil:
            for k in range(size):
                seen[sources[k]] = arrived[sources[k]] = <uint64_t>1 << k
                frontier[k], origins[k] = sources[k], condensed_index(self.n, sources[k], 0)
                for node in range(sources[k] + 1, self.n):
                    out[origins[k] + node] = NAN
            for node in range(1, self.n):
                earlier[node] = earlier[node - 1] | seen[node - 1]
            while size:
                n_following = 0
                for k in range(size):
                    node = frontier[k]
                    bits, arrived[node] = arrived[node], 0
                    for edge in range(starts[node], starts[node + 1]):
                        head = heads[edge]
                        fresh = bits & ~seen[head]
                        following[n_following] = head
                        n_following += (fresh != 0) & (arriving[head] == 0)
                        arriving[head] |= fresh
                        seen[head] |= fresh
                    bits &= earlier[node]
                    while bits:
                        out[origins[lowest_bit(bits)] + node] = <real>(hops * length)
                        bits &= bits - 1
                frontier, following, arrived, arriving = following, frontier, arriving, arrived
                size, hops = n_following, hops + 1

    def dijkstra(self, const int32_t[::1] sources not None, double[::1] out not None):
        """A node waits by the least lane that has changed. When its turn comes that lane is final; often all are."""
        self.check(sources, SOURCES, out.shape[0])
        memory = []
        cdef double* distances = aligned(memory, self.n * SOURCES)  # [node][source]
        cdef double[::1] keys = np.full(self.n + CHILDREN, np.inf)
        cdef int32_t[:, ::1] numbers = np.full((2, self.n), -1, np.int32)
        cdef Heap heap = Heap(&keys[0], &numbers[0, 0], &numbers[1, 0], 0)
        cdef Py_ssize_t lane, edge, node, head, origin
        cdef double least
        with nogil:
            for lane in range(self.n * SOURCES):
                distances[lane] = INFINITY
            for lane in range(sources.shape[0]):
                distances[<Py_ssize_t>sources[lane] * SOURCES + lane] = 0
                lower_key(&heap, sources[lane], 0)
            while heap.size:
                node = pop(&heap)
                for edge in range(self.starts[node], self.starts[node + 1]):
                    head = self.heads[edge]
                    least = relax(distances + node * SOURCES, self.lengths[edge], distances + head * SOURCES)
                    if least < INFINITY:
                        lower_key(&heap, head, least)
            for lane in range(sources.shape[0]):
                origin = condensed_index(self.n, sources[lane], 0)
                for node in range(sources[lane] + 1, self.n):
                    least = distances[node * SOURCES + lane]
                    out[origin + node] = least if least < INFINITY else NAN
