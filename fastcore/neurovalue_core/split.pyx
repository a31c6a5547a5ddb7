"""Pseudotrials from each neuron's trials in each bin: split for training and test, or whole."""

import numpy as np

from cpython.pycapsule cimport PyCapsule_GetPointer
from libc.stdint cimport int32_t, uint32_t, uint64_t
from numpy.random cimport bitgen_t

from neurovalue_core.native cimport nv_below, nv_open, nv_stream


def draw(const int32_t[::1] look_start, const int32_t[:, ::1] by_look,
         const Py_ssize_t[::1] cell_start, uint64_t key, Py_ssize_t[:, :, :, ::1] out):
    """Fill out (2, bins, pseudotrials, neurons) with rows, drawn with replacement.

    by_look (rows, 2) lists each row and its cell (bin * neurons + neuron), sorted by look, and each
    look begins at its look_start. A cell has cell_start[c + 1] - cell_start[c] rows, at least two.
    The looks are shuffled once for all cells, so that neurons recorded together are split alike.
    """
    cdef int32_t[::1] order = np.arange(look_start.shape[0] - 1, dtype=np.int32)
    cdef int32_t[::1] filled = np.array(cell_start, np.int32)
    cdef int32_t[::1] rows = np.empty(by_look.shape[0], np.int32)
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


def draw_whole(const Py_ssize_t[::1] by_cell, const Py_ssize_t[::1] cell_start, bits,
               Py_ssize_t[:, :, ::1] out):
    """Fill out (bins, pseudotrials, neurons) with rows, drawn with replacement from whole cells.

    by_cell (rows,) lists the rows sorted by cell. The draws are those of `Generator.integers` on
    the same `bits`, which no other thread may use meanwhile.
    """
    cdef bitgen_t* source = <bitgen_t*>PyCapsule_GetPointer(bits.capsule, "BitGenerator")
    cdef Py_ssize_t b, t, j, first, neurons = out.shape[2]
    cdef uint32_t size
    with nogil:
        for b in range(out.shape[0]):
            for t in range(out.shape[1]):
                for j in range(neurons):
                    first = cell_start[b * neurons + j]
                    size = cell_start[b * neurons + j + 1] - first
                    out[b, t, j] = by_cell[first + below(source, size)]


cdef inline uint32_t below(bitgen_t* source, uint32_t n) noexcept nogil:
    """Uniform on 0 to n - 1, by Lemire's method. With one choice, nothing is drawn."""
    cdef uint64_t scaled
    if n == 1:
        return 0
    while True:
        scaled = <uint64_t>source.next_uint32(source.state) * n
        if <uint32_t>scaled >= n or <uint32_t>scaled >= <uint32_t>(0u - n) % n:
            return scaled >> 32
