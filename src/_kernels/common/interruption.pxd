"""Letting a long kernel stop: on Ctrl-C in the main thread, and on a raised flag in the others."""

from congruo._kernels.common cimport check_interrupt

cdef extern from *:
    ctypedef const unsigned char* flag "const volatile unsigned char*"

cdef struct Pace:
    flag stop
    Py_ssize_t work  # multiplications since the last look


cdef inline int spend(Pace* pace, Py_ssize_t work) except -1 nogil:
    pace.work += work
    if pace.work < 1 << 27:
        return 0
    pace.work = 0
    if pace.stop[0]:
        with gil:
            raise InterruptedError("the call that this work belongs to has ended")
    return check_interrupt()
