"""Training and test pseudotrials, from different halves of each neuron's trials in each bin."""

import numpy as np

from libc.stdint cimport uint64_t

from neurovalue_core.native cimport nv_below, nv_open, nv_stream


def draw(const Py_ssize_t[::1] look_start, const Py_ssize_t[:, ::1] by_look,
         const Py_ssize_t[::1] cell_start, uint64_t key, Py_ssize_t[:, :, :, ::1] out):
    """Fill out (2, bins, pseudotrials, neurons) with rows, drawn with replacement.

    by_look (rows, 2) lists each row and its cell (bin * neurons + neuron), sorted by look, and each
    look begins at its look_start. A cell has cell_start[c + 1] - cell_start[c] rows, at least two.
    The looks are shuffled once for all cells, so that neurons recorded together are split alike.
    """
    cdef Py_ssize_t[::1] order = np.arange(look_start.shape[0] - 1)
    cdef Py_ssize_t[::1] filled = np.array(cell_start), rows = np.empty(by_look.shape[0], np.intp)
    cdef Py_ssize_t i, k, look, b, t, j, first, size, half, neurons = out.shape[3]
    cdef nv_stream stream
    with nogil:
        nv_open(&stream, key, 0, 0)
        for i in range(1, order.shape[0]):
            k = nv_below(&stream, i + 1)
            order[i], order[k] = order[k], order[i]
        for i in range(order.shape[0]):
            look = order[i]
            for k in range(look_start[look], look_start[look + 1]):
                rows[filled[by_look[k, 1]]] = by_look[k, 0]
                filled[by_look[k, 1]] += 1
        for b in range(out.shape[1]):
            for t in range(out.shape[2]):
                for j in range(neurons):
                    first = cell_start[b * neurons + j]
                    size = cell_start[b * neurons + j + 1] - first
                    half = (size + 1) // 2
                    out[0, b, t, j] = rows[first + nv_below(&stream, half)]
                    out[1, b, t, j] = rows[first + half + nv_below(&stream, size - half)]
