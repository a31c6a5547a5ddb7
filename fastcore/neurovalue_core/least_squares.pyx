"""Least squares with a free intercept, and the shortest weights where several fit equally well.

The fast way is Cholesky on the smaller Gram matrix: neurons by neurons, or rows by rows when the
rows are fewer. A small pivot sends the problem to LAPACK's rank-revealing QR.
"""

import numpy as np

from neurovalue_core import simd
from neurovalue_core.memory import aligned_empty, aligned_zeros

from libc.math cimport NAN
from libc.string cimport memcpy, memset
from scipy.linalg.cython_blas cimport dgemv, dsyrk
from scipy.linalg.cython_lapack cimport dgelsy, dposv

from neurovalue_core.native cimport NV_PORTABLE, nv_back_substitute, nv_cholesky, nv_dot, padded

# A pivot below this share of its diagonal entry would cost the weights half of their digits.
cdef double SMALLEST_PIVOT = 1e-7
cdef double RANK_TOLERANCE = 1e-12
cdef Py_ssize_t LARGEST_IN_CACHE = 400  # beyond this order, LAPACK's blocking wins


cdef class Solver:
    """One thread's scratch space, for problems of up to `rows` rows and exactly `columns`."""

    def __init__(self, Py_ssize_t rows, Py_ssize_t columns):
        cdef Py_ssize_t stride = padded(min(rows, columns))
        self.level = simd.level()
        self.columns = columns
        self.matrix = aligned_zeros(stride * stride)
        self.diagonal = np.empty(stride)
        self.solution = aligned_empty(stride)
        self.centred = aligned_empty(rows * columns)
        self.means = np.empty(columns)
        self.target = aligned_empty(max(rows, columns))
        self.pivots = np.empty(columns, np.intc)
        self.n_work = 68 * (columns + 1)
        self.work = aligned_empty(self.n_work)

    cdef bint solve(self, Py_ssize_t n, double* rhs) noexcept nogil:
        """Solve in place with the upper triangle of `matrix` (n, padded(n)), if it is regular.

        A zero on the diagonal is a neuron that never varies. Its weight comes out as zero.
        """
        cdef double* a = &self.matrix[0]
        cdef double* row
        cdef Py_ssize_t i, j, stride = padded(n), rows = (n + 3) // 4 * 4
        cdef int order = n, lead = stride, one = 1, failed = 0
        for i in range(n):
            if a[i * stride + i] == 0:
                a[i * stride + i] = 1
            self.diagonal[i] = a[i * stride + i]
        if self.level == NV_PORTABLE or n > LARGEST_IN_CACHE:
            dposv(b"L", &order, &one, a, &lead, rhs, &order, &failed)
        else:
            # Entries beside the triangle ride along in the vectors. Left over from call to
            # call, they would shrink to subnormal numbers, which are slow.
            memset(a + n * stride, 0, (rows - n) * stride * sizeof(double))
            for i in range(rows):
                row = a + i * stride
                for j in range(i - i % 8, i):
                    row[j] = 0
                for j in range(n, rows + 8 - rows % 8):
                    row[j] = 0
                if i < n:
                    row[rows] = rhs[i]
                else:
                    row[i] = 1
            failed = not nv_cholesky(self.level, a, rows, rows + 1, stride)
            if not failed:
                memset(&self.solution[0], 0, stride * sizeof(double))
                nv_back_substitute(self.level, a, rows, stride, &self.solution[0])
                memcpy(rhs, &self.solution[0], n * sizeof(double))
        for i in range(n):
            failed |= not a[i * stride + i] * a[i * stride + i] > SMALLEST_PIVOT * self.diagonal[i]
        return not failed

    cdef double fit(self, const double* x, const double* y, Py_ssize_t rows, double ridge,
                    double* weights) noexcept nogil:
        """Fit y (rows,) on x (rows, columns). Fills the weights and returns the intercept.

        Returns NaN for a ridge too small to make the Gram matrix regular.
        """
        cdef Py_ssize_t i, j, columns = self.columns
        cdef double* means = &self.means[0]
        cdef double* centred = &self.centred[0]
        cdef double mean = 0
        # Summing differences from the first row makes a constant column exactly zero.
        memset(means, 0, columns * sizeof(double))
        for i in range(rows):
            mean += y[i] - y[0]
            for j in range(columns):
                means[j] += x[i * columns + j] - x[j]
        mean = y[0] + mean / rows
        for j in range(columns):
            means[j] = x[j] + means[j] / rows
        for i in range(rows):
            self.target[i] = y[i] - mean
            for j in range(columns):
                centred[i * columns + j] = x[i * columns + j] - means[j]
        if not self.fit_by_gram(rows, ridge, weights):
            if ridge > 0:
                return NAN
            for i in range(rows):
                self.target[i] = y[i] - mean
                for j in range(columns):
                    centred[j * rows + i] = x[i * columns + j] - means[j]
            self.fit_by_qr(rows, weights)
        return mean - nv_dot(self.level, means, weights, columns)

    cdef bint fit_by_gram(self, Py_ssize_t rows, double ridge, double* weights) noexcept nogil:
        cdef bint dual = rows <= self.columns
        cdef int m = rows, p = self.columns, n = min(m, p), inner = max(m, p)
        cdef int lead = padded(n), step = 1
        cdef double one = 1, zero = 0, lift = 0
        cdef double* a = &self.matrix[0]
        cdef double* x = &self.centred[0]
        cdef double* y = &self.target[0]
        cdef Py_ssize_t i, j
        cdef char form = c"T" if dual else c"N"
        dsyrk(b"L", &form, &n, &inner, &one, x, &p, &zero, a, &lead)
        for i in range(n):
            a[i * lead + i] += ridge
        if dual:
            # Centred rows sum to zero. A constant added to every entry makes the matrix regular
            # along that one direction, in which the centred target has no part.
            for i in range(n):
                lift += a[i * lead + i] / n / n
            for i in range(n):
                for j in range(i, n):
                    a[i * lead + j] += lift
            if not self.solve(n, y):
                return False
        dgemv(b"N", &p, &m, &one, x, &p, y, &step, &zero, weights, &step)
        return dual or self.solve(n, weights)

    cdef void fit_by_qr(self, Py_ssize_t rows, double* weights) noexcept nogil:
        """The shortest solution, for `centred` stored by column."""
        cdef int m = rows, n = self.columns, longer = max(m, n), one = 1, rank, info
        memset(&self.pivots[0], 0, n * sizeof(int))
        dgelsy(&m, &n, &one, &self.centred[0], &m, &self.target[0], &longer, &self.pivots[0],
               &RANK_TOLERANCE, &rank, &self.work[0], &self.n_work, &info)
        memcpy(weights, &self.target[0], n * sizeof(double))


def fit(const double[:, ::1] x, const double[::1] y, double ridge, double[::1] weights):
    """Fit y (rows,) on x (rows, columns), with the penalty ridge * |weights|^2.

    Fills weights (columns,) and returns the intercept.
    """
    cdef Solver solver = Solver(x.shape[0], x.shape[1])
    cdef double intercept
    with nogil:
        intercept = solver.fit(&x[0, 0], &y[0], x.shape[0], ridge, &weights[0])
    if intercept == intercept:
        return intercept
    centre = np.mean(x, axis=0)
    mean = np.mean(y)
    left, sizes, right = np.linalg.svd(np.asarray(x) - centre, full_matrices=False)
    gains = np.where(sizes > RANK_TOLERANCE * sizes[0], sizes / (sizes * sizes + ridge), 0)
    np.asarray(weights)[:] = (np.asarray(y) - mean) @ left * gains @ right
    return float(mean - centre @ weights)
