"""Shuffle each neuron's rows, alike for neurons that were recorded together.

Rows are sorted by neuron, then by look. A group is a run of neurons recorded together.
"""

import numpy as np

from libc.stdint cimport int64_t, uint32_t, uint64_t
from libc.string cimport memcpy

from neurovalue_core.native cimport nv_mix

cdef uint64_t GOLDEN = 0x9E3779B97F4A7C15
cdef uint32_t ABSENT = 0xFFFFFFFF


cdef void permute(uint64_t state, Py_ssize_t size, uint32_t* order) noexcept nogil:
    """Fill `order` with a uniform permutation."""
    cdef uint64_t bits, span, low, other
    cdef Py_ssize_t i
    for i in range(size):
        state += GOLDEN
        bits = nv_mix(state)
        # The top 62 bits times i + 1, in two halves: the bias is below size / 2^62.
        span = i + 1
        low = (bits & <uint64_t>0xFFFFFFFC) * span >> 32
        other = ((bits >> 32) * span + low) >> 32
        order[i] = order[other]
        order[other] = i


cdef void induce(const uint32_t* order, const uint32_t* look, Py_ssize_t rows, uint32_t* place,
                 uint32_t* out) noexcept nogil:
    """The permutation that `order` induces on one neuron's looks, as rows of that neuron.

    A look that the neuron missed is stepped over, by following `order` on from there. The result
    is uniform, and agrees with the other neurons' wherever it can. `place` is all ABSENT.
    """
    cdef Py_ssize_t i
    cdef uint32_t source
    for i in range(rows):
        place[look[i]] = i
    for i in range(rows):
        source = order[look[i]]
        while place[source] == ABSENT:
            source = order[source]
        out[i] = place[source]
    for i in range(rows):
        place[look[i]] = ABSENT


def shuffle_rows(const int64_t[::1] neuron_start, const int64_t[::1] group_start,
                 const int64_t[::1] group_looks, const uint32_t[::1] look, uint64_t key,
                 uint64_t replicate, uint32_t[::1] out):
    """Fill out (rows,) with a uniform permutation of each neuron's rows, numbered within it.

        neuron_start  (neurons + 1,)  each neuron's first row
        group_start   (groups + 1,)   each group's first neuron
        group_looks   (groups,)       how many looks the group has
        look          (rows,)         each row's look, numbered within its group
    """
    cdef uint32_t[::1] order = np.zeros(np.max(group_looks), np.uint32)
    cdef uint32_t[::1] place = np.full(order.shape[0], ABSENT, np.uint32)
    cdef uint64_t origin = nv_mix(key + nv_mix(replicate + GOLDEN))
    cdef Py_ssize_t group, neuron, first, rows
    with nogil:
        for group in range(group_looks.shape[0]):
            permute(nv_mix(origin + group), group_looks[group], &order[0])
            for neuron in range(group_start[group], group_start[group + 1]):
                first = neuron_start[neuron]
                rows = neuron_start[neuron + 1] - first
                if rows == group_looks[group]:
                    memcpy(&out[first], &order[0], rows * sizeof(uint32_t))
                else:
                    induce(&order[0], &look[first], rows, &place[0], &out[first])
