"""Sharing out the parts of many short passes. Waking a thread takes 0.1 ms, so for one descent the helpers stay awake.

Parts are numbered tickets. The leader posts some, takes them like anyone else, and waits only for those taken.
"""

cdef extern from * nogil:
    """
    #include <sched.h>
    #define READ(p) __atomic_load_n(p, __ATOMIC_ACQUIRE)
    #define RAISE(p, by) __atomic_fetch_add(p, by, __ATOMIC_ACQ_REL)
    #define RAISE_FROM(p, old) __sync_bool_compare_and_swap(p, old, (old) + 1)
    """
    Py_ssize_t read "READ"(Py_ssize_t*)
    void raise_by "RAISE"(Py_ssize_t*, Py_ssize_t)
    bint raise_from "RAISE_FROM"(Py_ssize_t*, Py_ssize_t)
    int sched_yield()

cdef struct WorkQueue:
    Py_ssize_t posted, taken, done, closed


cdef inline Py_ssize_t take(WorkQueue* tickets) noexcept nogil:
    """The next ticket; or -1, after letting any other thread have the processor."""
    cdef Py_ssize_t ticket = read(&tickets.taken)
    while ticket < read(&tickets.posted):
        if raise_from(&tickets.taken, ticket):
            return ticket
        ticket = read(&tickets.taken)
    sched_yield()
    return -1
