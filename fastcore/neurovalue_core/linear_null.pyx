"""Poisson populations, each drawn and analysed in one pass while it is in the cache.

Where the counts fit in bytes and each half of the value range has more rows than neurons, the two
halves' Gram matrices are built exactly in integers, and their sum serves the full decoder. Any
other population is widened to doubles and goes to the general solver.
"""

import numpy as np

from neurovalue_core.memory import aligned_empty, aligned_zeros

cimport cython
from libc.math cimport M_PI, NAN, acos, sqrt
from libc.stdint cimport int32_t, uint32_t, uint64_t
from libc.string cimport memset
from scipy.linalg.cython_blas cimport dsyrk
from scipy.linalg.cython_lapack cimport dsyev

from neurovalue_core.least_squares cimport Solver
from neurovalue_core.native cimport NV_PORTABLE, nv_byte_gram, nv_byte_project, nv_dot
from neurovalue_core.poisson cimport Sampler, Tables


cdef extern from "eigen.h" nogil:
    enum:
        NV_MATRICES
    void nv_two_largest(double* matrices, Py_ssize_t n, double* scratch, double* out)

cdef enum:
    FULL, LOW, HIGH  # the decoders, by the part of the value range that trains them
    MOST_BYTE_ROWS = 131072
    LOW_BITS = 0x7F7F7F7F  # of four counts. The high bit marks one that was too large for a byte


@cython.final
cdef class Population:
    """One population at a time: as quads of bytes, and as doubles once something asks."""

    cdef Sampler sampler
    cdef Py_ssize_t bins, trials, neurons, stride, bin_words
    cdef bint spilled, widened
    cdef uint32_t[::1] quads
    cdef int32_t[:, ::1] counts
    cdef double[:, ::1] wide, sums

    def __init__(self, Tables tables, Py_ssize_t trials):
        self.sampler = Sampler(tables, trials)
        self.bins = tables.bins
        self.trials = trials
        self.neurons = tables.neurons
        self.stride = self.sampler.stride
        self.bin_words = self.sampler.n_quads * self.stride
        self.quads = aligned_zeros(self.bins * self.bin_words, np.uint32)
        self.counts = np.empty((self.bins, trials * self.neurons), np.int32)
        self.wide = np.empty((self.bins * trials, self.neurons))
        self.sums = np.empty((self.bins, self.neurons))

    cdef void draw(self) noexcept nogil:
        """Draw the next population from the open streams."""
        cdef Py_ssize_t b
        self.spilled = self.widened = False
        for b in range(self.bins):
            self.spilled |= self.sampler.draw(b, &self.quads[b * self.bin_words],
                                              &self.counts[b, 0])

    cdef void add_up(self, Py_ssize_t first, Py_ssize_t end) noexcept nogil:
        """Sum each bin's trials from `first`, a multiple of 4, to `end`, another or the last."""
        cdef Py_ssize_t b, i, j, neurons = self.neurons
        cdef const uint32_t* row
        cdef uint32_t word, pairs
        cdef double* sums
        for b in range(self.bins):
            sums = &self.sums[b, 0]
            memset(sums, 0, neurons * sizeof(double))
            for i in range(first // 4, (end + 3) // 4):
                row = &self.quads[b * self.bin_words + i * self.stride]
                for j in range(neurons):
                    word = row[j] & LOW_BITS
                    pairs = word + (word >> 16)
                    sums[j] += <int32_t>((pairs & 255) + (pairs >> 8 & 255))
                if self.spilled:
                    self.add_spilled(row, &self.counts[b, 4 * i * neurons], sums)

    cdef void add_spilled(self, const uint32_t* row, const int32_t* counts,
                          double* sums) noexcept nogil:
        """Put the counts that four trials spilled in place of their marks, which were summed."""
        cdef Py_ssize_t j, t
        for j in range(self.neurons):
            if row[j] & ~LOW_BITS:
                for t in range(4):
                    if row[j] >> 8 * t & 128:
                        sums[j] += counts[t * self.neurons + j] - 127

    cdef void widen(self) noexcept nogil:
        cdef Py_ssize_t b, k, size = self.trials * self.neurons
        cdef int32_t* counts
        cdef double* wide
        if self.widened:
            return
        for b in range(self.bins):
            counts = &self.counts[b, 0]
            wide = &self.wide[b * self.trials, 0]
            self.sampler.unpack(&self.quads[b * self.bin_words], self.spilled, counts)
            for k in range(size):
                wide[k] = counts[k]
        self.widened = True


@cython.final
cdef class Spectrum:
    """The share of variance on each principal component of the bin means."""

    cdef bint zscore
    cdef double[::1] mean, scale, work, powers
    cdef double[:, ::1] centred, gram

    def __init__(self, Py_ssize_t bins, Py_ssize_t neurons, bint zscore):
        self.zscore = zscore
        self.mean = np.empty(neurons)
        self.scale = np.ones(neurons)
        self.centred = aligned_empty(bins * neurons).reshape(bins, neurons)
        self.gram = aligned_empty(bins * bins).reshape(bins, bins)
        self.work = aligned_empty(3 * bins)
        self.powers = aligned_empty(bins)

    cdef void find_scale(self, Population population) noexcept nogil:
        cdef Py_ssize_t i, j, neurons = population.neurons
        cdef double* scale = &self.scale[0]
        cdef double deviation
        population.widen()
        memset(scale, 0, neurons * sizeof(double))
        for i in range(population.wide.shape[0]):
            for j in range(neurons):
                deviation = population.wide[i, j] - self.mean[j] / population.trials
                scale[j] += deviation * deviation
        for j in range(neurons):
            scale[j] = 1 / sqrt(scale[j]) if scale[j] > 0 else 0

    cdef double find_gram(self, Population population) noexcept nogil:
        """Fill the upper triangle of `gram`, and return its trace."""
        cdef int bins = population.bins, neurons = population.neurons
        cdef double* mean = &self.mean[0]
        cdef double one = 1, zero = 0, total = 0
        cdef Py_ssize_t b, j
        memset(mean, 0, neurons * sizeof(double))
        for b in range(bins):
            for j in range(neurons):
                mean[j] += population.sums[b, j]
        for j in range(neurons):
            mean[j] /= bins
        if self.zscore:
            self.find_scale(population)
        for b in range(bins):
            for j in range(neurons):
                self.centred[b, j] = (population.sums[b, j] - mean[j]) * self.scale[j]
        dsyrk(b"L", b"T", &bins, &neurons, &one, &self.centred[0, 0], &neurons, &zero,
              &self.gram[0, 0], &bins)
        for b in range(bins):
            total += self.gram[b, b]
        return total

    cdef void compute(self, Population population, double* out, Py_ssize_t size) noexcept nogil:
        cdef int bins = population.bins, n_work = 3 * bins, failed
        cdef double total = self.find_gram(population)
        cdef Py_ssize_t b
        dsyev(b"N", b"L", &bins, &self.gram[0, 0], &bins, &self.powers[0], &self.work[0],
              &n_work, &failed)
        for b in range(size):
            out[b] = NAN if failed or total == 0 else max(self.powers[bins - 1 - b], 0) / total


@cython.final
cdef class Decoders:
    """The full-range and the two half-range decoders of the bin index."""

    cdef Solver solver
    cdef int level
    cdef bint bytes_allowed
    cdef Py_ssize_t start[3]
    cdef Py_ssize_t stop[3]
    cdef double intercepts[3]
    cdef double[:, ::1] weights
    cdef double[:, :, ::1] grams
    cdef double[::1] index, totals

    def __init__(self, Population population):
        cdef Py_ssize_t bins = population.bins, stride = population.stride
        cdef Py_ssize_t rows = bins * population.trials
        self.solver = Solver(rows, population.neurons)
        self.level = population.sampler.level
        self.start[:] = [0, 0, bins // 2]
        self.stop[:] = [bins, bins // 2, bins]
        self.bytes_allowed = (
            self.level != NV_PORTABLE
            and population.neurons < bins // 2 * population.trials
            and rows <= MOST_BYTE_ROWS
        )
        self.weights = aligned_zeros(3 * stride).reshape(3, stride)
        if self.bytes_allowed:
            self.grams = aligned_zeros(2 * stride * stride).reshape(2, stride, stride)
        self.index = np.repeat(np.arange(bins, dtype=float), population.trials)
        self.totals = np.empty(population.neurons)

    cdef void fit(self, Population population) noexcept nogil:
        cdef bint in_bytes = self.bytes_allowed and not population.spilled
        cdef Py_ssize_t d, first, size
        if in_bytes:
            for d in range(LOW, HIGH + 1):
                nv_byte_gram(self.level, &population.quads[self.start[d] * population.bin_words],
                             (self.stop[d] - self.start[d]) * population.sampler.n_quads,
                             population.neurons, population.stride, &self.grams[d - LOW, 0, 0])
        for d in range(3):
            if in_bytes and self.fit_from_grams(population, d):
                continue
            population.widen()
            first = self.start[d] * population.trials
            size = self.stop[d] * population.trials - first
            self.intercepts[d] = self.solver.fit(&population.wide[first, 0], &self.index[first],
                                                 size, 0, &self.weights[d, 0])

    cdef bint fit_from_grams(self, Population population, Py_ssize_t d) noexcept nogil:
        """Solve the centred normal equations, times the number of rows to keep them whole."""
        cdef Py_ssize_t b, i, j, neurons = population.neurons
        cdef double rows = (self.stop[d] - self.start[d]) * population.trials
        cdef double middle = (self.start[d] + self.stop[d] - 1) / 2.0, total
        cdef double* totals = &self.totals[0]
        cdef double* weights = &self.weights[d, 0]
        cdef double* row
        cdef const double* low
        cdef const double* high
        memset(totals, 0, neurons * sizeof(double))
        memset(weights, 0, neurons * sizeof(double))
        for b in range(self.start[d], self.stop[d]):
            row = &population.sums[b, 0]
            for j in range(neurons):
                totals[j] += row[j]
                weights[j] += rows * (b - middle) * row[j]
        for i in range(neurons):
            row = &self.solver.matrix[i * population.stride]
            total = totals[i]
            low = &self.grams[0, i, 0]
            high = &self.grams[1, i, 0]
            if d == FULL:
                for j in range(i, neurons):
                    row[j] = rows * (low[j] + high[j]) - total * totals[j]
            else:
                low = low if d == LOW else high
                for j in range(i, neurons):
                    row[j] = rows * low[j] - total * totals[j]
        if not self.solver.solve(neurons, weights):
            return False
        self.intercepts[d] = middle - nv_dot(self.level, totals, weights, neurons) / rows
        return True

    cdef double angle_deg(self, Py_ssize_t neurons) noexcept nogil:
        cdef double* low = &self.weights[LOW, 0]
        cdef double* high = &self.weights[HIGH, 0]
        cdef double norms = sqrt(nv_dot(self.level, low, low, neurons)
                                 * nv_dot(self.level, high, high, neurons))
        if norms == 0:
            return NAN
        return acos(min(max(nv_dot(self.level, low, high, neurons) / norms, -1), 1)) * 180 / M_PI

    cdef void score(self, Population population, double* bias, double* squared) noexcept nogil:
        """Fill the mean error and the mean squared error, each (3, bins)."""
        cdef bint in_bytes = self.level != NV_PORTABLE and not population.spilled
        cdef Py_ssize_t b, t, d, bins = population.bins, trials = population.trials
        cdef double decoded[12]
        cdef double error
        memset(bias, 0, 3 * bins * sizeof(double))
        memset(squared, 0, 3 * bins * sizeof(double))
        if not in_bytes:
            population.widen()
        for b in range(bins):
            for t in range(trials):
                if not in_bytes:
                    for d in range(3):
                        decoded[3 * (t % 4) + d] = nv_dot(
                            self.level, &population.wide[b * trials + t, 0], &self.weights[d, 0],
                            population.neurons)
                elif t % 4 == 0:
                    nv_byte_project(
                        self.level,
                        &population.quads[b * population.bin_words + t // 4 * population.stride],
                        population.neurons, population.stride, &self.weights[0, 0], decoded)
                for d in range(3):
                    error = decoded[3 * (t % 4) + d] + self.intercepts[d] - b
                    bias[d * bins + b] += error
                    squared[d * bins + b] += error * error
        for b in range(3 * bins):
            bias[b] /= trials
            squared[b] /= trials


def fill(Tables tables not None, Py_ssize_t trials, uint64_t key, uint64_t first, *,
         double[:, ::1] spectrum=None, bint zscore=False, double[::1] angle_deg=None,
         double[:, :, :, ::1] errors=None, bint held_out=False):
    """Analyse replicates first, first + 1, ..., the populations that `poisson.fill` draws.

    spectrum (replicates, components) gets the shares of variance, with `zscore` after dividing
    each neuron by its standard deviation over trials. angle_deg (replicates,) and errors
    (replicates, 2, 3, bins) come together. The errors are the mean and the mean square, in bins,
    for the full, low and high decoder; with `held_out`, on a second population.
    """
    cdef bint wants_spectrum = spectrum is not None, wants_decoders = errors is not None
    cdef Population population = Population(tables, trials)
    cdef Spectrum components = Spectrum(tables.bins, tables.neurons, zscore)
    cdef Decoders decoders = Decoders(population) if wants_decoders else None
    cdef Py_ssize_t i, size = spectrum.shape[0] if wants_spectrum else errors.shape[0]
    with nogil:
        for i in range(size):
            population.sampler.open(key, first + i)
            population.draw()
            population.add_up(0, trials)
            if wants_spectrum:
                components.compute(population, &spectrum[i, 0], spectrum.shape[1])
            if wants_decoders:
                decoders.fit(population)
                angle_deg[i] = decoders.angle_deg(tables.neurons)
                if held_out:
                    population.draw()
                decoders.score(population, &errors[i, 0, 0, 0], &errors[i, 1, 0, 0])


def fill_from_quarters(Tables quarters not None, uint64_t key, double[:, ::1] spectrum):
    """Fill spectrum (replicates, 2), given a quarter of each bin's expected total.

    Unscaled components need only those totals. A total is then four draws, and so one pass of the
    sampler, which makes 32 for each rate, serves eight replicates.
    """
    cdef Population population = Population(quarters, 4 * NV_MATRICES)
    cdef Spectrum components = Spectrum(quarters.bins, quarters.neurons, False)
    cdef Py_ssize_t bins = quarters.bins, replicates = spectrum.shape[0], batch, m, i, j, rank
    cdef double[:, :, ::1] grams = aligned_empty(bins * bins * NV_MATRICES).reshape(bins, bins, -1)
    cdef double[::1] scratch = aligned_empty(2 * bins * NV_MATRICES)
    cdef double[:, ::1] shares = np.empty((2, NV_MATRICES))
    cdef double[::1] traces = np.empty(NV_MATRICES)
    cdef double scale
    with nogil:
        for batch in range((replicates + NV_MATRICES - 1) // NV_MATRICES):
            population.sampler.open(key, batch)
            population.draw()
            for m in range(NV_MATRICES):
                population.add_up(4 * m, 4 * m + 4)
                traces[m] = components.find_gram(population)
                scale = 1 / traces[m] if traces[m] else 0
                for j in range(bins):
                    for i in range(j, bins):
                        grams[i, j, m] = scale * components.gram[j, i]
            nv_two_largest(&grams[0, 0, 0], bins, &scratch[0], &shares[0, 0])
            for m in range(min(NV_MATRICES, replicates - batch * NV_MATRICES)):
                for rank in range(2):
                    spectrum[batch * NV_MATRICES + m, rank] = shares[rank, m] if traces[m] else NAN
