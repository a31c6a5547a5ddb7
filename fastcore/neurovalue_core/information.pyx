"""Mutual information of binned pairs, and its law when the labels are shuffled.

A shuffle changes only the table of joint counts, and keeps the table's margins. So the table is
drawn directly from its hypergeometric law, at a cost that hardly depends on the number of trials.
"""

import numpy as np

from libc.math cimport M_LN2, exp
from libc.stdint cimport int64_t, uint64_t

from neurovalue_core.native cimport nv_open, nv_stream, nv_uniform

cdef enum:
    BATCH = 32  # tables drawn side by side, so that their exponentials overlap in the processor


def tabulate(const double[::1] x, const double[::1] x_edges, const double[::1] y,
             const double[::1] y_edges, int64_t[:, ::1] table):
    """Add each pair to table (x bins, y bins). Bins are closed on the right."""
    cdef Py_ssize_t i, k, row, column
    with nogil:
        for i in range(x.shape[0]):
            row = column = 0
            for k in range(x_edges.shape[0]):
                row += x[i] > x_edges[k]
            for k in range(y_edges.shape[0]):
                column += y[i] > y_edges[k]
            table[row, column] += 1


cdef double margins(const int64_t[:, ::1] table, const double* xlogx, int64_t* rows,
                    int64_t* columns, int64_t* total) noexcept nogil:
    """Sum the table, and return the part of n * information that a shuffle leaves alone."""
    cdef Py_ssize_t r, c
    cdef double fixed = 0
    for r in range(table.shape[0]):
        for c in range(table.shape[1]):
            rows[r] += table[r, c]
            columns[c] += table[r, c]
        total[0] += rows[r]
        fixed -= xlogx[rows[r]]
    for c in range(table.shape[1]):
        fixed -= xlogx[columns[c]]
    return fixed + xlogx[total[0]]


cdef inline int64_t invert(nv_stream* stream, int64_t mode, double at_mode, double good,
                           double bad, double taken) noexcept nogil:
    """A hypergeometric count, by walking out from the mode on both sides at once."""
    cdef double u, up, down, a, b, c, d, step
    while True:
        u = nv_uniform(stream) - at_mode
        if u < 0:
            return mode
        a = mode
        b = good - mode
        c = taken - mode
        d = bad - taken + mode
        up = down = at_mode
        step = 0
        while up + down > 0:
            up *= (b - step) * (c - step) / ((a + step + 1) * (d + step + 1))
            down *= (a - step) * (d - step) / ((b + step + 1) * (c + step + 1))
            step += 1
            u -= up + down
            if u < 0:
                return mode + <int64_t>step * (2 * (u + down < 0) - 1)


def bits(const int64_t[:, ::1] table, const double[::1] xlogx):
    """The table's mutual information. `xlogx` holds k log k, at least up to the table's total."""
    cdef int64_t[::1] scratch = np.zeros(table.shape[0] + table.shape[1], np.int64)
    cdef int64_t total = 0
    cdef Py_ssize_t r, c
    cdef double nats = margins(table, &xlogx[0], &scratch[0], &scratch[table.shape[0]], &total)
    for r in range(table.shape[0]):
        for c in range(table.shape[1]):
            nats += xlogx[table[r, c]]
    return max(nats, 0) / (total * M_LN2)


def fill(const int64_t[:, ::1] table, const double[::1] log_factorial, const double[::1] xlogx,
         uint64_t key, uint64_t first, uint64_t lane, double[::1] out):
    """Fill out (replicates,) with the information of shuffled tables, in bits.

    The two lookup arrays reach at least to the table's total. `lane` separates the streams of
    tables that share a key.
    """
    cdef Py_ssize_t n_rows = table.shape[0], n_columns = table.shape[1]
    cdef int64_t[::1] scratch = np.zeros(n_rows + (BATCH + 1) * n_columns, np.int64)
    cdef int64_t* rows = &scratch[0]
    cdef int64_t* columns = rows + n_rows
    cdef int64_t* unused = columns + n_columns  # (n_columns, BATCH): what each column has left
    cdef const double* lf = &log_factorial[0]
    cdef nv_stream streams[BATCH]
    cdef int64_t wanted[BATCH]
    cdef int64_t pool[BATCH]
    cdef int64_t modes[BATCH]
    cdef double at_mode[BATCH]
    cdef double sums[BATCH]
    cdef int64_t total = 0, left, good, bad, k, m
    cdef Py_ssize_t start = 0, size, r, c, i
    cdef double fixed
    with nogil:
        fixed = margins(table, &xlogx[0], rows, columns, &total)
        while start < out.shape[0]:
            size = min(out.shape[0] - start, <Py_ssize_t>BATCH)
            left = total
            for i in range(size):
                nv_open(&streams[i], key, first + start + i, lane)
                sums[i] = fixed
                for c in range(n_columns):
                    unused[c * BATCH + i] = columns[c]
            for r in range(n_rows - 1):
                for i in range(size):
                    wanted[i] = rows[r]
                    pool[i] = left
                for c in range(n_columns - 1):
                    for i in range(size):
                        good = unused[c * BATCH + i]
                        k = wanted[i]
                        bad = pool[i] - good
                        modes[i] = m = <int64_t>((k + 1.0) * (good + 1.0) / (pool[i] + 2.0))
                        at_mode[i] = (
                            (lf[good] - lf[m] - lf[good - m])
                            + (lf[bad] - lf[k - m] - lf[bad - k + m])
                            - (lf[pool[i]] - lf[k] - lf[pool[i] - k]))
                    for i in range(size):
                        at_mode[i] = exp(at_mode[i])
                    for i in range(size):
                        good = unused[c * BATCH + i]
                        pool[i] -= good
                        k = invert(&streams[i], modes[i], at_mode[i], good, pool[i], wanted[i])
                        wanted[i] -= k
                        unused[c * BATCH + i] -= k
                        sums[i] += xlogx[k]
                for i in range(size):
                    unused[(n_columns - 1) * BATCH + i] -= wanted[i]
                    sums[i] += xlogx[wanted[i]]
                left -= rows[r]
            for i in range(size):
                for c in range(n_columns):
                    sums[i] += xlogx[unused[c * BATCH + i]]
                out[start + i] = max(sums[i], 0) / (total * M_LN2)
            start += size
