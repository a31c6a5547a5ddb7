"""A least-squares decoder for each of many choice sets from one population, and their accuracy.

Sets share bins, so the products that their normal equations need are made once: each bin's Gram
matrix over neurons, or, for a set with fewer rows than neurons, each two bins' over rows.
"""

import numpy as np

from neurovalue_core import simd
from neurovalue_core.memory import aligned_empty, aligned_zeros

cimport cython
from libc.stdint cimport int32_t
from libc.string cimport memcpy, memset
from scipy.linalg.cython_blas cimport dgemm, dgemv, dsyrk

from neurovalue_core.least_squares cimport Solver
from neurovalue_core.native cimport nv_dot, nv_sum_rows, padded

cdef enum:
    MOST_OFFERS = 7


@cython.final
cdef class Fitter:
    """The products of one population, and the set that is being fitted."""

    cdef Solver solver
    cdef double ridge
    cdef int trials, neurons, size, blocks_made
    cdef bint has_grams
    cdef int members[MOST_OFFERS]
    cdef double[:, :, ::1] x
    cdef double[:, ::1] sums, squares, grams, blocks
    cdef double[::1] total, row_means, target, gathered
    cdef int32_t[::1] gram_made
    cdef int32_t[:, ::1] block_place

    def __init__(self, population, int second, int best, Py_ssize_t n_sets, int largest,
                 double ridge):
        bins, trials, neurons = population.shape
        rows = largest * trials
        self.trials, self.neurons, self.has_grams = trials, neurons, neurons < rows
        self.members[0], self.members[1], self.ridge = best, second, ridge
        # One allocation: as several, they would go back to the system and be paged in again.
        n_blocks = min(bins * (bins + 1), n_sets * largest * (largest + 1)) // 2
        ends = np.cumsum([population.size,
                          bins * neurons * (neurons + 1) // 2 if self.has_grams else bins,
                          n_blocks * trials * trials if neurons >= 3 * trials else n_blocks])
        x, grams, blocks = np.split(aligned_empty(ends[2]), ends[:2])
        self.grams, self.blocks = grams.reshape(bins, -1), blocks.reshape(n_blocks, -1)
        self.gram_made = np.zeros(bins, np.int32)
        self.block_place = np.full((bins, bins), -1, np.int32)
        # Every set has this row. Less it, a neuron that is constant in a set is exactly zero.
        self.x = x = np.subtract(population, population[best, 0], out=x.reshape(population.shape))
        self.sums, self.squares = x.sum(axis=1), np.einsum("btn,btn->bn", x, x)
        self.solver = Solver(rows, neurons)
        self.total, self.gathered = aligned_empty(neurons), np.empty(rows * neurons)
        self.row_means, self.target = aligned_empty(rows), aligned_empty(rows)

    cdef const double* gram(self, int b) noexcept nogil:
        """The packed upper triangle of a bin's Gram matrix. The best bin's adds the second's."""
        cdef double one = 1, zero = 0
        cdef int i, lead = padded(self.neurons)
        cdef double* square = &self.solver.matrix[0]
        cdef double* packed = &self.grams[b, 0]
        if not self.gram_made[b]:
            dsyrk(b"L", b"N", &self.neurons, &self.trials, &one, &self.x[b, 0, 0], &self.neurons,
                  &zero, square, &lead)
            if b == self.members[0]:
                dsyrk(b"L", b"N", &self.neurons, &self.trials, &one,
                      &self.x[self.members[1], 0, 0], &self.neurons, &one, square, &lead)
            for i in range(self.neurons):
                memcpy(packed, square + i * lead + i, (self.neurons - i) * sizeof(double))
                packed += self.neurons - i
            self.gram_made[b] = True
        return &self.grams[b, 0]

    cdef const double* block(self, int b, int c) noexcept nogil:
        """The products (trials, trials) of bin b's rows with bin c's."""
        cdef double one = 1, zero = 0
        if self.block_place[b, c] < 0:
            dgemm(b"T", b"N", &self.trials, &self.trials, &self.neurons, &one, &self.x[c, 0, 0],
                  &self.neurons, &self.x[b, 0, 0], &self.neurons, &zero,
                  &self.blocks[self.blocks_made, 0], &self.trials)
            self.block_place[b, c] = self.blocks_made
            self.blocks_made += 1
        return &self.blocks[self.block_place[b, c], 0]

    cdef void fit(self, double* weights) noexcept nogil:
        cdef Py_ssize_t m, j, t, active = 0, rows = self.size * self.trials
        cdef double mean = 0, squares
        for m in range(self.size):
            mean += self.members[m]
        for m in range(self.size):
            for t in range(self.trials):
                self.target[m * self.trials + t] = self.members[m] - mean / self.size
        for j in range(self.neurons):
            self.total[j] = squares = 0
            for m in range(self.size):
                self.total[j] += self.sums[self.members[m], j]
                squares += self.squares[self.members[m], j]
            active += squares > 0
        if active < rows and self.has_grams:
            if self.fit_over_neurons(weights):
                return
        elif self.fit_over_rows(weights):
            return
        self.fit_alone(weights)

    cdef bint fit_over_neurons(self, double* weights) noexcept nogil:
        cdef Py_ssize_t m, i, j, neurons = self.neurons, stride = padded(neurons)
        cdef const double* parts[MOST_OFFERS]
        cdef const double* sums
        cdef double centred
        memset(weights, 0, neurons * sizeof(double))
        for m in range(self.size):
            sums, centred = &self.sums[self.members[m], 0], self.target[m * self.trials]
            for j in range(neurons):
                weights[j] += centred * sums[j]
        parts[0] = &self.total[0]
        for m in range(1, self.size):
            parts[m] = self.gram(self.members[m if m > 1 else 0])
        for i in range(neurons):
            nv_sum_rows(self.solver.level, -self.total[i] / (self.size * self.trials), parts,
                        self.size, neurons - i, &self.solver.matrix[i * stride + i])
            self.solver.matrix[i * stride + i] += self.ridge
            for m in range(self.size):
                parts[m] += neurons - i if m else 1
        return self.solver.solve(neurons, weights)

    cdef bint fit_over_rows(self, double* weights) noexcept nogil:
        """The dual form. As in `Solver`, a constant lifts the direction that centring removes."""
        cdef Py_ssize_t m, n, t, u, trials = self.trials, rows = self.size * trials
        cdef Py_ssize_t stride = padded(rows)
        cdef double* means = &self.row_means[0]
        cdef double* row
        cdef const double* block
        cdef double grand = 0, trace = 0, shift, one = 1
        cdef int step = 1
        for m in range(self.size):
            block = self.block(self.members[m], self.members[m])
            for t in range(trials):
                means[m * trials + t] = nv_dot(self.solver.level, &self.x[self.members[m], t, 0],
                                               &self.total[0], self.neurons) / rows
                grand += means[m * trials + t] / rows
                trace += block[t * trials + t]
        grand += (trace / rows - grand + self.ridge) / rows
        for m in range(self.size):
            for n in range(m, self.size):
                block = self.block(self.members[m], self.members[n])
                for t in range(trials):
                    row = &self.solver.matrix[(m * trials + t) * stride + n * trials]
                    shift = grand - means[m * trials + t]
                    for u in range(t if m == n else 0, trials):
                        row[u] = block[t * trials + u] - means[n * trials + u] + shift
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


def score(const double[:, ::1] weights, const double[:, ::1] second, const double[:, ::1] best,
          double[::1] accuracy):
    """Fill accuracy (sets,): how often a trial of `best` is decoded above one of `second`.

    Both are (trials, neurons). Every pair of trials counts, and a tie up to rounding is a half.
    """
    cdef Py_ssize_t s, t, u, trials = best.shape[0], neurons = best.shape[1]
    cdef double[:, ::1] decoded = aligned_zeros(2 * trials).reshape(2, trials)
    cdef double* low = &decoded[0, 0]
    cdef double* high = &decoded[1, 0]
    cdef double least, most, tie, gap
    cdef Py_ssize_t points
    cdef int level = simd.level()
    with nogil:
        for s in range(weights.shape[0]):
            least, most, points = 0, 0, 0
            for t in range(trials):
                low[t] = nv_dot(level, &weights[s, 0], &second[t, 0], neurons)
                high[t] = nv_dot(level, &weights[s, 0], &best[t, 0], neurons)
                least, most = min(least, low[t], high[t]), max(most, low[t], high[t])
            tie = 1e-9 * (most - least + 1)
            for t in range(trials):
                for u in range(trials):
                    gap = high[t] - low[u]
                    points += (gap > tie) + (gap >= -tie)
            accuracy[s] = points / (2.0 * trials * trials)
