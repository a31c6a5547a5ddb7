"""A least-squares decoder for each of many choice sets from one population, and their accuracy.

Sets share bins, so the products that their normal equations need are made once: each bin's Gram
matrix over neurons, or, for a set with fewer rows than neurons, each two bins' over rows.
"""

import numpy as np

from neurovalue_core.memory import aligned_empty

cimport cython
from libc.math cimport fabs
from libc.stdint cimport int32_t
from libc.string cimport memcpy, memset
from scipy.linalg.cython_blas cimport dgemm, dgemv, dsyrk, sgemm, ssyrk

from neurovalue_core.least_squares cimport Solver
from neurovalue_core.native cimport nv_combine, nv_dot, padded

cdef enum:
    MOST_OFFERS = 7


cdef bint is_whole(const double[::1] x) noexcept:
    """For numbers that fit in 32 bits."""
    cdef Py_ssize_t i
    for i in range(x.shape[0]):
        if x[i] != <int32_t>x[i]:
            return False
    return True


@cython.final
cdef class Products:
    """The products of x (bins, trials, neurons) with itself, each made when it is first needed.

    They are in single precision where that is exact: for whole numbers whose sums stay below 2^24.
    """

    cdef bint single
    cdef int trials, neurons, item, blocks_made
    cdef char[:, ::1] x, grams, blocks
    cdef char[::1] square
    cdef int32_t[::1] gram_made
    cdef int32_t[:, ::1] block_place

    def __init__(self, x, Py_ssize_t n_blocks, bint with_grams):
        bins, trials, neurons = x.shape
        largest = max(x.max(), -x.min())
        order = neurons if with_grams else 1
        self.single = largest < (2 ** 24 / max(trials, neurons)) ** 0.5 and is_whole(x.ravel())
        self.trials = trials
        self.neurons = neurons
        self.item = 4 if self.single else 8
        # One allocation, with room for doubles. After smaller ones, the allocator hands its pages
        # back to the system, and faulting them in again adds a third to the next call.
        sizes = [x.size, order ** 2, bins * order * (order + 1) // 2, n_blocks * trials ** 2]
        copy, self.square, grams, blocks, _ = np.split(aligned_empty(8 * sum(sizes), np.int8),
                                                       self.item * np.cumsum(sizes))
        copy.view(f"f{self.item}")[:] = x.ravel()
        self.x = copy.reshape(bins, -1)
        self.grams = grams.reshape(bins, -1)
        self.blocks = blocks.reshape(n_blocks, -1)
        self.gram_made = np.zeros(bins, np.int32)
        self.block_place = np.full((bins, bins), -1, np.int32)

    cdef const char* gram(self, int b) noexcept nogil:
        """The packed upper triangle of a bin's Gram matrix over neurons."""
        cdef double one = 1, zero = 0
        cdef float single_one = 1, single_zero = 0
        cdef Py_ssize_t i
        cdef int n = self.neurons
        cdef char* packed = &self.grams[b, 0]
        if not self.gram_made[b]:
            if self.single:
                ssyrk(b"L", b"N", &n, &self.trials, &single_one, <float*>&self.x[b, 0], &n,
                      &single_zero, <float*>&self.square[0], &n)
            else:
                dsyrk(b"L", b"N", &n, &self.trials, &one, <double*>&self.x[b, 0], &n, &zero,
                      <double*>&self.square[0], &n)
            for i in range(n):
                memcpy(packed, &self.square[i * (n + 1) * self.item], (n - i) * self.item)
                packed += (n - i) * self.item
            self.gram_made[b] = True
        return &self.grams[b, 0]

    cdef const char* block(self, int b, int c) noexcept nogil:
        """The products (trials, trials) of bin b's rows with bin c's."""
        cdef double one = 1, zero = 0
        cdef float single_one = 1, single_zero = 0
        cdef int m = self.trials, n = self.neurons
        cdef char* out
        if self.block_place[b, c] < 0:
            out = &self.blocks[self.blocks_made, 0]
            if self.single:
                sgemm(b"T", b"N", &m, &m, &n, &single_one, <float*>&self.x[c, 0], &n,
                      <float*>&self.x[b, 0], &n, &single_zero, <float*>out, &m)
            else:
                dgemm(b"T", b"N", &m, &m, &n, &one, <double*>&self.x[c, 0], &n,
                      <double*>&self.x[b, 0], &n, &zero, <double*>out, &m)
            self.block_place[b, c] = self.blocks_made
            self.blocks_made += 1
        return &self.blocks[self.block_place[b, c], 0]


@cython.final
cdef class Fitter:
    """One population, and the set that is being fitted."""

    cdef Solver solver
    cdef Products products
    cdef double ridge
    cdef int trials, neurons, size
    cdef bint has_grams
    cdef int members[MOST_OFFERS]
    cdef double[:, :, ::1] x
    cdef double[:, ::1] sums, squares
    cdef double[::1] total, row_means, target, gathered

    def __init__(self, population, int second, int best, Py_ssize_t n_sets, int largest,
                 double ridge):
        bins, trials, neurons = population.shape
        rows = largest * trials
        self.trials = trials
        self.neurons = neurons
        self.has_grams = neurons < rows
        self.members[0] = best
        self.members[1] = second
        self.ridge = ridge
        # Every set has this row. Less it, a neuron that is constant in a set is exactly zero.
        x = aligned_empty(population.size).reshape(population.shape)
        self.x = np.subtract(population, population[best, 0], out=x)
        self.sums = x.sum(axis=1)
        self.squares = np.einsum("btn,btn->bn", x, x)
        n_blocks = min(bins * (bins + 1), n_sets * largest * (largest + 1)) // 2
        self.products = Products(x, n_blocks if neurons >= 3 * trials else 1, self.has_grams)
        self.solver = Solver(rows, neurons)
        self.total = aligned_empty(neurons)
        self.gathered = np.empty(rows * neurons)
        self.row_means = aligned_empty(rows)
        self.target = aligned_empty(rows)

    cdef void add_up(self, const double[:, ::1] by_bin) noexcept nogil:
        """Put the sum of the members' rows into `total`."""
        cdef const char* parts[MOST_OFFERS]
        cdef int m
        for m in range(1, self.size):
            parts[m] = <const char*>&by_bin[self.members[m], 0]
        nv_combine(self.solver.level, 0, 1, &by_bin[self.members[0], 0], parts + 1, self.size - 1,
                   False, self.neurons, &self.total[0])

    cdef void fit(self, double* weights) noexcept nogil:
        cdef Py_ssize_t m, j, t, active = 0, rows = self.size * self.trials
        cdef double mean = 0, squares = 0
        for m in range(self.size):
            mean += self.members[m]
        for m in range(self.size):
            for t in range(self.trials):
                self.target[m * self.trials + t] = self.members[m] - mean / self.size
        self.add_up(self.squares)
        for j in range(self.neurons):
            active += self.total[j] > 0
            squares += self.total[j]
        self.add_up(self.sums)
        if active < rows and self.has_grams:
            if self.fit_over_neurons(weights):
                return
        elif self.fit_over_rows(squares / rows, weights):
            return
        self.fit_alone(weights)

    cdef bint fit_over_neurons(self, double* weights) noexcept nogil:
        cdef Py_ssize_t m, i, j, neurons = self.neurons, stride = padded(neurons)
        cdef const char* parts[MOST_OFFERS]
        cdef const double* sums
        cdef double centred
        memset(weights, 0, neurons * sizeof(double))
        for m in range(self.size):
            parts[m] = self.products.gram(self.members[m])
            sums = &self.sums[self.members[m], 0]
            centred = self.target[m * self.trials]
            for j in range(neurons):
                weights[j] += centred * sums[j]
        for i in range(neurons):
            nv_combine(self.solver.level, 0, -self.total[i] / (self.size * self.trials),
                       &self.total[i], parts, self.size, self.products.single, neurons - i,
                       &self.solver.matrix[i * stride + i])
            self.solver.matrix[i * stride + i] += self.ridge
            for m in range(self.size):
                parts[m] += (neurons - i) * self.products.item
        return self.solver.solve(neurons, weights)

    cdef bint fit_over_rows(self, double mean_square, double* weights) noexcept nogil:
        """The dual form. As in `Solver`, a constant lifts the direction that centring removes."""
        cdef Py_ssize_t m, n, t, trials = self.trials, rows = self.size * trials
        cdef Py_ssize_t stride = padded(rows)
        cdef double* means = &self.row_means[0]
        cdef const char* block
        cdef double grand = 0, one = 1
        cdef int step = 1
        for m in range(self.size):
            for t in range(trials):
                means[m * trials + t] = nv_dot(self.solver.level, &self.x[self.members[m], t, 0],
                                               &self.total[0], self.neurons) / rows
                grand += means[m * trials + t]
        grand /= rows
        grand += (mean_square - grand + self.ridge) / rows
        for m in range(self.size):
            for n in range(m, self.size):
                block = self.products.block(self.members[m], self.members[n])
                for t in range(m * trials, (m + 1) * trials):
                    nv_combine(self.solver.level, grand - means[t], -1, means + n * trials, &block,
                               1, self.products.single, trials,
                               &self.solver.matrix[t * stride + n * trials])
                    block += trials * self.products.item
        for t in range(rows):
            self.solver.matrix[t * stride + t] += self.ridge
        memcpy(means, &self.target[0], rows * sizeof(double))
        if not self.solver.solve(rows, means):
            return False
        memset(weights, 0, self.neurons * sizeof(double))
        for m in range(self.size):
            dgemv(b"N", &self.neurons, &self.trials, &one, &self.x[self.members[m], 0, 0],
                  &self.neurons, means + m * trials, &step, &one, weights, &step)
        return True

    cdef void fit_alone(self, double* weights) noexcept nogil:
        """For a singular set. A ridge that is too small to help counts as none."""
        cdef Py_ssize_t m, words = self.trials * self.neurons, rows = self.size * self.trials
        cdef double intercept
        for m in range(self.size):
            memcpy(&self.gathered[m * words], &self.x[self.members[m], 0, 0],
                   words * sizeof(double))
        intercept = self.solver.fit(&self.gathered[0], &self.target[0], rows, self.ridge, weights)
        if intercept != intercept:
            self.solver.fit(&self.gathered[0], &self.target[0], rows, 0, weights)


def fit(population, int second, int best, const int32_t[:, ::1] lower, double ridge,
        double[:, ::1] weights):
    """Fill weights (sets, neurons): each set's decoder of the bin index, as `least_squares.fit`.

    A set has the bins `second` and `best` of population (bins, trials, neurons), and those in its
    row of lower (sets, at most 5). A row is in falling order, and is padded with -1.
    """
    cdef Fitter fitter = Fitter(population, second, best, len(lower), 2 + lower.shape[1], ridge)
    cdef Py_ssize_t s, k
    with nogil:
        for s in range(lower.shape[0]):
            fitter.size = 2
            for k in range(lower.shape[1]):
                if lower[s, k] >= 0:
                    fitter.members[fitter.size] = lower[s, k]
                    fitter.size += 1
            fitter.fit(&weights[s, 0])


def score(const double[:, ::1] second, const double[:, ::1] best, double[::1] accuracy):
    """Fill accuracy (sets,): how often a trial of `best` is decoded above one of `second`.

    Both are decoded values (sets, trials). Every pair of trials counts, and a tie up to rounding
    is a half.
    """
    cdef Py_ssize_t s, t, u, trials = best.shape[1]
    cdef double[::1] points = np.empty(trials)
    cdef double* won = &points[0]
    cdef const double* low
    cdef double size, tie, above, below, total
    with nogil:
        for s in range(best.shape[0]):
            low = &second[s, 0]
            size = 1
            total = 0
            for t in range(trials):
                size = max(size, fabs(low[t]), fabs(best[s, t]))
                won[t] = 0
            tie = 1e-10 * size
            for t in range(trials):
                above = best[s, t] - tie
                below = best[s, t] + tie
                for u in range(trials):
                    won[u] += (0.5 if low[u] < above else 0.0) + (0.5 if low[u] <= below else 0.0)
            for u in range(trials):
                total += won[u]
            accuracy[s] = total / (trials * trials)
