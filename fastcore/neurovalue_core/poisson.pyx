"""Exact Poisson draws, from alias tables with an escape.

A rate's table holds the probabilities of 63 counts around it, each rounded down to a multiple of
2^-16. What the rounding and the two tails leave over goes to a 64th symbol, the escape, which is
resolved by inverting that remainder in double precision. So the law is not truncated. Above
LARGEST_TABLE_RATE every draw escapes, to Hormann's transformed rejection (1993).
"""

import numpy as np

from neurovalue_core import simd
from neurovalue_core.memory import aligned_zeros

from libc.math cimport M_PI, exp, fabs, floor, log, log1p, sqrt
from libc.stdint cimport int32_t, uint8_t, uint32_t, uint64_t

from neurovalue_core.native cimport nv_open, nv_stream, nv_uniform, padded


cdef extern from "alias.h" nogil:
    enum:
        NV_ESCAPED
    void nv_alias_draw(int level, nv_stream* lanes, const uint8_t* tables, const uint8_t* offsets,
                       Py_ssize_t neurons, Py_ssize_t quads, Py_ssize_t stride, uint32_t* out)

cdef enum:
    ESCAPE = 63
    COLUMN = 1024  # the mass of one column of a table, in units of 2^-16
    WHOLE = 65536
    LARGEST_BYTE = 127  # the byte Gram reads signed bytes
    LARGEST_TABLE_RATE = 96  # its table ends at LARGEST_BYTE


cdef inline int table_offset(double rate) noexcept nogil:
    return max(<int>rate - 31, 0)


cdef double build_table(double rate, uint8_t* entries) noexcept nogil:
    """Fill one table by Vose's method, in whole numbers. Returns the escape's probability."""
    cdef int mass[64]
    cdef int light[65]
    cdef int heavy[65]
    cdef int k, small, large, n_light = 0, n_heavy = 0, left = WHOLE
    cdef int offset = table_offset(rate) if rate <= LARGEST_TABLE_RATE else 0
    cdef double p = exp(-rate) if rate <= LARGEST_TABLE_RATE else 0
    for k in range(offset):
        p *= rate / (k + 1)
    for k in range(ESCAPE):
        mass[k] = min(<int>(p * WHOLE), left)
        left -= mass[k]
        p = p * (rate / (offset + k + 1)) if p > 1e-100 else 0
    mass[ESCAPE] = left
    for k in range(64):
        entries[k] = k
        entries[64 + k] = 0
        light[n_light] = heavy[n_heavy] = k
        n_light += mass[k] < COLUMN
        n_heavy += mass[k] >= COLUMN
    while n_light:
        small = light[n_light - 1]
        large = heavy[n_heavy - 1]
        entries[small] = (mass[small] & 3) << 6 | large
        entries[64 + small] = mass[small] >> 2
        mass[large] -= COLUMN - mass[small]
        if mass[large] < COLUMN:
            light[n_light - 1] = large
            n_heavy -= 1
        else:
            n_light -= 1
    return <double>left / WHOLE


cdef int32_t draw_remainder(nv_stream* stream, double rate, double mass) noexcept nogil:
    """A count from what the table of `rate` leaves out, which has probability `mass`."""
    cdef int k, offset = table_offset(rate)
    cdef double p, u
    while True:
        u = nv_uniform(stream) * mass
        p = exp(-rate)
        k = 0
        while p > 0:
            u -= p - floor(p * WHOLE) / WHOLE if offset <= k < offset + ESCAPE else p
            if u < 0:
                return k
            k += 1
            p *= rate / k


cdef double log_probability(double k, double rate) noexcept nogil:
    """log P(k), arranged around Stirling's series so that large terms do not cancel."""
    cdef double factorial = 1
    cdef int i
    if k < 16:
        for i in range(2, <int>k + 1):
            factorial *= i
        return k * log(rate) - rate - log(factorial)
    return (k - rate - k * log1p((k - rate) / rate) - 0.5 * log(2 * M_PI * k)
            - (1 / 12.0 - (1 / 360.0 - 1 / (1260 * k * k)) / (k * k)) / k)


cdef int32_t draw_large(nv_stream* stream, double rate) noexcept nogil:
    cdef double b = 0.931 + 2.53 * sqrt(rate)
    cdef double a = 0.02483 * b - 0.059
    cdef double u, v, edge, k, hat
    while True:
        u = nv_uniform(stream) - 0.5
        v = nv_uniform(stream)
        edge = 0.5 - fabs(u)
        k = floor((2 * a / edge + b) * u + rate + 0.43)
        if edge >= 0.07 and v <= 0.9277 - 3.6224 / (b - 2):
            return <int32_t>k
        if k >= 0 and (edge >= 0.013 or v <= edge):
            hat = (1.1239 + 1.1328 / (b - 3.4)) / (a / (edge * edge) + b)
            if log(v * hat) <= log_probability(k, rate):
                return <int32_t>k


cdef class Tables:
    """The alias tables for rates (bins, neurons), each from 0 to 1e9. Threads may share them."""

    def __init__(self, const double[:, ::1] rates):
        cdef Py_ssize_t b, j
        self.rates = rates
        self.bins = rates.shape[0]
        self.neurons = rates.shape[1]
        shape = (self.bins, self.neurons)
        self.entries = aligned_zeros(self.bins * self.neurons * 128, np.uint8).reshape(*shape, 128)
        self.offsets = np.zeros(shape, np.uint8)
        self.escape_mass = np.empty(shape)
        with nogil:
            for b in range(self.bins):
                for j in range(self.neurons):
                    self.escape_mass[b, j] = build_table(rates[b, j], &self.entries[b, j, 0])
                    if rates[b, j] <= LARGEST_TABLE_RATE:
                        self.offsets[b, j] = table_offset(rates[b, j])

    def __reduce__(self):
        return Tables, (np.asarray(self.rates),)


cdef class Sampler:
    """One thread's streams, drawing `trials` trials of one value bin at a time."""

    def __init__(self, Tables tables not None, Py_ssize_t trials):
        self.tables = tables
        self.trials = trials
        self.level = simd.level()
        self.n_quads = (trials + 3) // 4
        self.stride = padded(tables.neurons)

    cdef void open(self, uint64_t key, uint64_t replicate) noexcept nogil:
        cdef int lane
        for lane in range(8):
            nv_open(&self.lanes[lane], key, replicate, lane)
        nv_open(&self.escapes, key, replicate, 8)

    cdef bint draw(self, Py_ssize_t bin, uint32_t* quads, int32_t* counts) noexcept nogil:
        """Fill quads (n_quads, stride), and return whether any count was too large for a byte.

        Such a count is spilled to its place in counts (trials, neurons), and marked NV_ESCAPED.
        """
        cdef Py_ssize_t q, j, neurons = self.tables.neurons
        cdef uint32_t* row = quads + (self.n_quads - 1) * self.stride
        cdef uint32_t seen, real_trials = <uint32_t>-1 >> 8 * (4 * self.n_quads - self.trials)
        cdef int32_t count
        cdef int t
        cdef double rate
        cdef bint spilled = False
        nv_alias_draw(self.level, self.lanes, &self.tables.entries[bin, 0, 0],
                      &self.tables.offsets[bin, 0], neurons, self.n_quads, self.stride, quads)
        for j in range(neurons):
            row[j] &= real_trials
        for q in range(self.n_quads):
            row = quads + q * self.stride
            seen = 0
            for j in range(neurons):
                seen |= row[j]
            if not seen & 0x80808080u:
                continue
            for j in range(neurons):
                if not row[j] & 0x80808080u:
                    continue
                rate = self.tables.rates[bin, j]
                for t in range(4):
                    if row[j] >> 8 * t & 255 != NV_ESCAPED:
                        continue
                    if rate > LARGEST_TABLE_RATE:
                        count = draw_large(&self.escapes, rate)
                    else:
                        count = draw_remainder(&self.escapes, rate, self.tables.escape_mass[bin, j])
                    if count > LARGEST_BYTE:
                        counts[(4 * q + t) * neurons + j], spilled = count, True
                    else:
                        row[j] ^= <uint32_t>(NV_ESCAPED ^ count) << 8 * t
        return spilled

    cdef void unpack(self, const uint32_t* quads, bint spilled, int32_t* counts) noexcept nogil:
        """Complete the counts (trials, neurons) that `draw` was given."""
        cdef Py_ssize_t t, j, neurons = self.tables.neurons
        cdef const uint32_t* row
        cdef int shift
        for t in range(self.trials):
            row = quads + t // 4 * self.stride
            shift = 8 * (t % 4)
            if spilled:
                for j in range(neurons):
                    if row[j] >> shift & 255 != NV_ESCAPED:
                        counts[j] = row[j] >> shift & 255
            else:
                for j in range(neurons):
                    counts[j] = row[j] >> shift & 255
            counts += neurons


def fill(Tables tables not None, uint64_t key, uint64_t first, int32_t[:, :, :, ::1] out):
    """Draw replicates first, first + 1, ... into out (replicates, bins, trials, neurons)."""
    cdef Sampler sampler = Sampler(tables, out.shape[2])
    cdef uint32_t[::1] quads = aligned_zeros(sampler.n_quads * sampler.stride, np.uint32)
    cdef Py_ssize_t i, b
    cdef bint spilled
    with nogil:
        for i in range(out.shape[0]):
            sampler.open(key, first + i)
            for b in range(tables.bins):
                spilled = sampler.draw(b, &quads[0], &out[i, b, 0, 0])
                sampler.unpack(&quads[0], spilled, &out[i, b, 0, 0])
