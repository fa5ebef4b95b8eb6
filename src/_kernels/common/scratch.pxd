"""Working memory that starts on a cache line, so that no vector straddles two."""

cimport numpy as cnp


cdef inline double* aligned(list keep, Py_ssize_t n_doubles) except NULL:
    """Zeros, which live as long as `keep` does. The module must have called import_array."""
    cdef cnp.npy_intp size = n_doubles + 8
    cdef cnp.ndarray memory = cnp.PyArray_ZEROS(1, &size, cnp.NPY_FLOAT64, 0)
    keep.append(memory)
    return <double*>((<size_t>cnp.PyArray_DATA(memory) + 63) & ~<size_t>63)
