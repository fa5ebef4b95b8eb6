cimport cython
from libc.stdint cimport int32_t, uint32_t, uint64_t
from libc.string cimport memcpy

cdef extern from * nogil:
    """
    static inline uint64_t folded_product(uint64_t a, uint64_t b) {
        unsigned __int128 product = (unsigned __int128)a * b;
        return (uint64_t)product ^ (uint64_t)(product >> 64);
    }
    """
    uint64_t folded_product(uint64_t, uint64_t)
    const uint64_t GOLDEN "0x9E3779B97F4A7C15ULL"

cdef struct Entry:
    uint64_t hash
    Py_ssize_t start
    Py_ssize_t size

cdef struct Words:
    uint64_t a, b, c, d


@cython.final
cdef class Distinct:
    cdef Py_ssize_t count, used, room
    cdef size_t bits  # there are 2^bits slots, and entries for half of them
    cdef uint32_t* slots
    cdef Entry* entries
    cdef char* text

    cdef int resize(self, size_t bits) except -1 nogil
    cdef void insert(self, Py_ssize_t number) noexcept nogil
    cdef int32_t append(self, const char* text, Py_ssize_t size, uint64_t hash) except -1 nogil


cdef inline uint64_t word(const char* text, size_t size) noexcept nogil:
    cdef uint64_t value = 0
    memcpy(&value, text, size)
    return value


cdef inline Words words(const char* text, Py_ssize_t size) noexcept nogil:
    """All of 8 to 32 bytes. The reads overlap, so that labels of mixed sizes cost no wrong branch."""
    cdef Py_ssize_t last = size - 8, second = min(last, 8)
    return Words(word(text, 8), word(text + second, 8), word(text + last - second, 8), word(text + last, 8))


cdef inline uint64_t stir(uint64_t mixed, Words w) noexcept nogil:
    return folded_product(w.a ^ GOLDEN, w.b ^ mixed) + folded_product(w.c ^ GOLDEN << 1, w.d ^ GOLDEN >> 1)


cdef inline uint64_t differences(Words one, Words other) noexcept nogil:
    return one.a ^ other.a | one.b ^ other.b | one.c ^ other.c | one.d ^ other.d


cdef inline uint64_t hash_of(const char* text, Py_ssize_t size) noexcept nogil:
    """One-to-one among strings of one size, up to 8 bytes."""
    cdef uint64_t mixed = size * GOLDEN
    cdef Py_ssize_t k, tail = min(size, 32)
    if size > 8:
        for k in range((size - 1) >> 5):
            mixed = stir(mixed, words(text + 32 * k, 32))
        mixed = stir(mixed, words(text + size - tail, tail))
    elif size >= 4:
        mixed = (mixed ^ word(text, 4) ^ word(text + size - 4, 4) << 32) * GOLDEN
    elif size > 0:
        mixed = (mixed ^ word(text, 1) ^ word(text + size // 2, 1) << 8 ^ word(text + size - 1, 1) << 16) * GOLDEN
    return (mixed ^ mixed >> 32) * GOLDEN


cdef inline bint same_text(const char* one, const char* other, Py_ssize_t size) noexcept nogil:
    """For strings of more than 8 bytes."""
    cdef Py_ssize_t k, tail = min(size, 32)
    cdef uint64_t found = differences(words(one + size - tail, tail), words(other + size - tail, tail))
    for k in range((size - 1) >> 5):
        found |= differences(words(one + 32 * k, 32), words(other + 32 * k, 32))
    return found == 0


cdef inline int32_t number_of(Distinct table, const char* text, Py_ssize_t size) except -1 nogil:
    """The string's number, a new one if need be."""
    cdef uint64_t hash = hash_of(text, size), slot = hash >> (64 - table.bits)
    cdef const Entry* entry
    while table.slots[slot]:
        entry = &table.entries[table.slots[slot] - 1]
        if entry.hash == hash and entry.size == size and (size <= 8 or same_text(table.text + entry.start, text, size)):
            return table.slots[slot] - 1
        slot = (slot + 1) & ((<uint64_t>1 << table.bits) - 1)
    return table.append(text, size, hash)
