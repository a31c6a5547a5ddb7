cdef class Readout:
    cdef readonly object weights
    cdef readonly double intercept
    cdef const double* data
    cdef Py_ssize_t size
    cdef int level
    cdef double decode(self, const double* row) noexcept nogil
