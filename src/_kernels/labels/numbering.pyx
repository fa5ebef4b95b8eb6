"""Numbers for byte strings, in order of first appearance. The search is in the .pxd, so that it can be inlined.

An open-addressed table holds each string's number plus one, or 0 where it is free. The distinct strings are copied end
to end, so nothing here points into the labels, and nothing needs the GIL.

With pandas' factorize in its place, a comparison of 10^6 labels in 30 classes takes 6 times as long on floats, 14 times
on string objects and 23 times on NumPy strings.
"""

cimport cython
from libc.stdlib cimport free, realloc
from libc.string cimport memcpy, memset

import numpy as np


cdef void* grown(void* memory, size_t size) except NULL nogil:
    memory = realloc(memory, size)
    if memory == NULL:
        with gil:
            raise MemoryError
    return memory


@cython.final
cdef class Distinct:
    def __cinit__(self):
        self.resize(11)

    def __dealloc__(self):
        free(self.slots)
        free(self.entries)
        free(self.text)

    cdef int resize(self, size_t bits) except -1 nogil:
        cdef Py_ssize_t number
        if bits > 31:
            with gil:
                raise ValueError("there are more than 2**30 distinct labels")
        self.entries = <Entry*>grown(self.entries, sizeof(Entry) << (bits - 1))
        self.slots = <uint32_t*>grown(self.slots, sizeof(uint32_t) << bits)
        self.bits = bits
        memset(self.slots, 0, sizeof(uint32_t) << bits)
        for number in range(self.count):
            self.insert(number)
        return 0

    cdef void insert(self, Py_ssize_t number) noexcept nogil:
        cdef uint64_t slot = self.entries[number].hash >> (64 - self.bits)
        while self.slots[slot]:
            slot = (slot + 1) & ((<uint64_t>1 << self.bits) - 1)
        self.slots[slot] = <uint32_t>number + 1

    cdef int32_t append(self, const char* text, Py_ssize_t size, uint64_t hash) except -1 nogil:
        if self.count >> (self.bits - 1):
            self.resize(self.bits + 2)
        if self.used + size >= self.room:
            self.room = 2 * (self.used + size) + 1024
            self.text = <char*>grown(self.text, self.room)
        memcpy(self.text + self.used, text, size)
        self.entries[self.count] = Entry(hash, self.used, size)
        self.insert(self.count)
        self.used += size
        self.count += 1
        return <int32_t>(self.count - 1)

    def __len__(self):
        return self.count

    def decode(self, numbers):
        """The strings of these numbers, read as UTF-8, in an array of objects."""
        cdef Py_ssize_t number
        cdef Entry entry
        strings = []
        for number in numbers.tolist():
            if not 0 <= number < self.count:
                raise IndexError(f"there is no label numbered {number}")
            entry = self.entries[number]
            strings.append(self.text[entry.start:entry.start + entry.size].decode())
        return np.fromiter(strings, object, len(strings))
