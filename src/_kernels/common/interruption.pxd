"""Letting a long kernel stop: on Ctrl-C in the main thread, and on a raised flag in the others."""

from cpython.exc cimport PyErr_CheckSignals

cdef extern from *:
    ctypedef const unsigned char* flag "const volatile unsigned char*"

cdef struct Interruption:
    flag stop
    Py_ssize_t work  # multiplications since the last look


cdef inline int check_interrupt() except -1 nogil:
    with gil:
        return PyErr_CheckSignals()


cdef inline int spend(Interruption* interruption, Py_ssize_t work) except -1 nogil:
    interruption.work += work
    if interruption.work < 1 << 27:
        return 0
    interruption.work = 0
    if interruption.stop[0]:
        with gil:
            raise InterruptedError("the call that this work belongs to has ended")
    return check_interrupt()
