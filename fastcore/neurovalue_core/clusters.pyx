"""The largest cluster of face neighbours: in smooth Gaussian noise, and in given maps.

A volume is a flat array of marks: 0 for nothing, and 1 or 2 for a voxel beyond the threshold in
the positive or negative direction. Empty margins keep every neighbour of a mark inside the array.
"""

import numpy as np

from neurovalue_core.memory import aligned_zeros

from libc.stdint cimport int8_t, int32_t, uint8_t, uint64_t
from libc.string cimport memcpy

from neurovalue_core.native cimport nv_below, nv_open, nv_stream


cdef extern from "field.h" nogil:
    enum:
        NV_FIELD_BLOCK
    ctypedef struct nv_streams:
        pass
    void nv_open_all(nv_streams* streams, uint64_t key, uint64_t replicate, uint64_t set)
    void nv_normals(int level, nv_streams* streams, Py_ssize_t n, float* out)
    void nv_filter(int level, const float** rows, const float* taps, Py_ssize_t radius,
                   Py_ssize_t n, float* out)
    void nv_beyond(int level, const float* x, float cut, const uint8_t* allowed, Py_ssize_t n,
                   uint8_t* out)

cdef enum:
    _MOST_RADIUS = 127
MOST_RADIUS = _MOST_RADIUS


cdef inline Py_ssize_t _blocks(Py_ssize_t n) noexcept nogil:
    return (n + NV_FIELD_BLOCK - 1) // NV_FIELD_BLOCK * NV_FIELD_BLOCK


cdef int32_t _largest(uint8_t* marks, Py_ssize_t n, Py_ssize_t row, Py_ssize_t plane,
                      int32_t* queue) noexcept nogil:
    # Clears the n marks, a multiple of 32, as it counts them.
    cdef Py_ssize_t[6] steps = [1, -1, row, -row, plane, -plane]
    cdef Py_ssize_t block, at, near, k
    cdef int32_t done, size, largest = 0
    cdef uint64_t[4] words
    cdef uint8_t mark
    for block in range(0, n, 32):
        memcpy(words, marks + block, 32)
        if not words[0] | words[1] | words[2] | words[3]:
            continue
        for at in range(block, block + 32):
            mark = marks[at]
            if not mark:
                continue
            marks[at] = 0
            queue[0] = at
            done = 0
            size = 1
            while done < size:
                for k in range(6):
                    near = queue[done] + steps[k]
                    if marks[near] == mark:
                        marks[near] = 0
                        queue[size] = near
                        size += 1
                done += 1
            largest = max(largest, size)
    return largest


def normals(Py_ssize_t n, uint64_t key, uint64_t replicate, int level, Py_ssize_t planes=1):
    """The draws (planes, n) of `noise`, where a plane with its margins has n voxels."""
    out = np.empty((planes, _blocks(n)), np.float32)
    cdef float[:, ::1] rows = out
    cdef nv_streams streams
    nv_open_all(&streams, key, replicate, 0)
    for plane in range(planes):
        nv_normals(level, &streams, _blocks(n), &rows[plane, 0])
    return out[:, :n]


def noise(mask, taps, float cut, bint two_sided, uint64_t key, uint64_t first, uint64_t lane,
          int level, int32_t[:] out):
    """Fill out (replicates,) with the largest cluster in a mask (a, b, c) of filtered noise.

    `taps` has, for each axis, a symmetric filter's weights from the centre outward. White noise is
    drawn as far beyond the mask's box as they reach, so that its edges are like its middle. Planes
    are drawn and filtered one at a time, and stay in the cache.
    """
    cdef const float[::1] along_a = taps[0], along_b = taps[1], along_c = taps[2]
    cdef Py_ssize_t ra = len(along_a) - 1, rb = len(along_b) - 1, rc = len(along_c) - 1
    cdef Py_ssize_t a = mask.shape[0], b = mask.shape[1], c = mask.shape[2]
    cdef Py_ssize_t row = c + max(2 * rc, 1), used = _blocks(b * row), plane = _blocks(used + row)
    cdef Py_ssize_t drawn = _blocks((b + 2 * rb) * row), depth = 2 * ra + 1, i, p, k
    inside = np.zeros((a, used), np.uint8)
    inside[:, :b * row] = np.pad(mask, [(0, 0), (0, 0), (0, row - c)]).reshape(a, -1)
    cdef const uint8_t[:, ::1] allowed = inside * np.uint8(3 if two_sided else 1)
    cdef uint8_t[::1] marks = aligned_zeros((a + 2) * plane, np.uint8)
    cdef int32_t[::1] queue = np.empty(a * used, np.int32)
    cdef float[::1] white = aligned_zeros(drawn + NV_FIELD_BLOCK, np.float32)
    cdef float[::1] work = aligned_zeros(used + 2 * rc, np.float32)
    cdef float[::1] ring = aligned_zeros(depth * used, np.float32)
    cdef const float* columns[2 * _MOST_RADIUS + 1]
    cdef const float* cells[2 * _MOST_RADIUS + 1]
    cdef const float* planes[2 * _MOST_RADIUS + 1]
    cdef nv_streams streams
    with nogil:
        for k in range(2 * rb + 1):
            columns[k] = &white[k * row]
        for k in range(2 * rc + 1):
            cells[k] = &work[k]
        for i in range(out.shape[0]):
            nv_open_all(&streams, key, first + i, lane)
            for p in range(a + 2 * ra):
                nv_normals(level, &streams, drawn, &white[0])
                nv_filter(level, columns, &along_b[0], rb, used, &work[0])
                nv_filter(level, cells, &along_c[0], rc, used, &ring[p % depth * used])
                if p < 2 * ra:
                    continue
                for k in range(depth):
                    planes[k] = &ring[(p + 1 + k) % depth * used]
                nv_filter(level, planes, &along_a[0], ra, used, &work[0])
                k = p - 2 * ra
                nv_beyond(level, &work[0], cut, &allowed[k, 0], used, &marks[(k + 1) * plane])
            out[i] = _largest(&marks[plane], a * plane, row, plane, &queue[0])


def signs(Py_ssize_t people, uint64_t key, uint64_t first, Py_ssize_t n):
    """Random signs (n, people), a row for each replicate."""
    out = np.empty((n, people), np.int8)
    cdef int8_t[:, ::1] rows = out
    cdef Py_ssize_t i, j
    cdef nv_stream stream
    with nogil:
        for i in range(n):
            nv_open(&stream, key, first + i, 0)
            for j in range(people):
                rows[i, j] = 1 - 2 * <int>nv_below(&stream, 2)
    return out


def largest(const float[:, ::1] maps, float cut, bint two_sided, const int32_t[::1] places,
            shape, int level, int32_t[:] out):
    """Fill out (n,) with the largest cluster beyond the cut in each of the maps (n, voxels).

    `places` are the voxels' flat indices in a volume of this `shape`, whose outer layer has none.
    """
    cdef Py_ssize_t row = shape[2], plane = shape[1] * row, size = _blocks(shape[0] * plane)
    cdef Py_ssize_t n = maps.shape[1], i, block, j
    cdef const uint8_t[::1] allowed = np.full(n, 3 if two_sided else 1, np.uint8)
    cdef uint8_t[::1] marks = np.zeros(size, np.uint8), found = np.zeros(_blocks(n), np.uint8)
    cdef int32_t[::1] queue = np.empty(n, np.int32)
    cdef uint64_t word
    with nogil:
        for i in range(maps.shape[0]):
            nv_beyond(level, &maps[i, 0], cut, &allowed[0], n, &found[0])
            for block in range(0, n, 8):
                memcpy(&word, &found[block], 8)
                if word:
                    for j in range(block, min(block + 8, n)):
                        marks[places[j]] = found[j]
            out[i] = _largest(&marks[0], size, row, plane, &queue[0])
