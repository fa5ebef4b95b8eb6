"""The instruction sets, in rising order, and those that were built and that this processor can run."""

# setup.py defines both, from the table that it compiles the kernels by.
cdef extern from *:
    const char* SET_NAMES
    int N_USABLE

INSTRUCTION_SETS = tuple(SET_NAMES.decode().split(","))
SUPPORTED = INSTRUCTION_SETS[:N_USABLE]
