cdef class Solver:
    cdef int level, n_work
    cdef Py_ssize_t columns
    cdef double[::1] matrix, diagonal, solution, centred, means, target, work
    cdef int[::1] pivots
    cdef bint solve(self, Py_ssize_t n, double* rhs) noexcept nogil
    cdef double fit(self, const double* x, const double* y, Py_ssize_t rows, double ridge,
                    double* weights) noexcept nogil
    cdef bint fit_by_gram(self, Py_ssize_t rows, double ridge, double* weights) noexcept nogil
    cdef void fit_by_qr(self, Py_ssize_t rows, double* weights) noexcept nogil
