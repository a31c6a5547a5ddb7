"""Scores of contrasts whose signs are flipped, for the tests of curvature and of tuning.

A contrast q is cut into units, each of which gets a random sign. The flipped contrast is made
orthogonal to the null model and scaled to length one, which gives u. A series with residuals e
then has the score u.e, and the noise in the scores is estimated by the sum of u^2 w over the
trials, for given weights w. All of these follow from sums that are linear in the signs. So a batch
of flips is one small matrix product, whose size does not depend on the number of trials.
"""

import numpy as np

from libc.math cimport sqrt, sqrtf
from libc.stdint cimport int64_t, uint64_t
from libc.string cimport memcpy
from scipy.linalg.cython_blas cimport daxpy, ddot, sgemm

from neurovalue_core.native cimport NV_PORTABLE, nv_mix, nv_wide_product

from neurovalue_core import simd
from neurovalue_core.memory import aligned_empty

cdef enum:
    LANES = 64  # flips at once: one random word gives a unit's sign in each
    FEW_COLUMNS = 200  # with these, BLAS spends its time on copying the signs

BATCH = LANES
_PANEL_FIELDS = "stream", "first_unit", "units", "series", "nulls"
PANEL = np.dtype([(name, np.int64) for name in _PANEL_FIELDS])

cdef packed struct Panel:
    int64_t stream
    int64_t first_unit
    int64_t units
    int64_t series
    int64_t nulls

cdef uint64_t GOLDEN = 0x9E3779B97F4A7C15
cdef double NOTHING_LEFT = 1e-7  # of a vector's length
cdef float LEAST_SQUARED_LENGTH = 1e-4  # a flipped contrast below this lies in the null model
cdef float[:, ::1] SIGNS_OF_BYTE = np.float32(1 - 2 * (np.arange(256)[:, None] >> np.arange(8) & 1))


def orthonormalise(double[:, ::1] vectors, Py_ssize_t first):
    """Gram-Schmidt in place on vectors (count, length), of which the `first` are done already.

    A vector that adds nothing to those before it becomes zeros.
    """
    cdef int length = vectors.shape[1], step = 1
    cdef Py_ssize_t k, earlier, i
    cdef double size, left, factor
    cdef double* vector
    with nogil:
        for k in range(first, vectors.shape[0]):
            vector = &vectors[k, 0]
            size = sqrt(ddot(&length, vector, &step, vector, &step))
            if size == 0:
                continue
            for _ in range(2):  # the second pass removes the first one's rounding
                for earlier in range(k):
                    factor = -ddot(&length, vector, &step, &vectors[earlier, 0], &step)
                    daxpy(&length, &factor, &vectors[earlier, 0], &step, vector, &step)
            left = sqrt(ddot(&length, vector, &step, vector, &step))
            factor = 1 / left if left > NOTHING_LEFT * size else 0
            for i in range(length):
                vector[i] *= factor


def sum_by_unit(const double[:, ::1] contrasts, const double[:, ::1] columns,
                const Py_ssize_t[::1] unit, double[:, :, ::1] out):
    """Add to out (units, contrasts, columns) the products of contrasts (contrasts, trials) and
    columns (trials, columns), over the trials of each unit (trials,)."""
    cdef Py_ssize_t i, c, k
    cdef double q
    cdef double* sums
    cdef const double* row
    with nogil:
        for i in range(columns.shape[0]):
            row = &columns[i, 0]
            for c in range(contrasts.shape[0]):
                q = contrasts[c, i]
                sums = &out[unit[i], c, 0]
                for k in range(columns.shape[1]):
                    sums[k] += q * row[k]


cdef void draw_signs(Panel panel, uint64_t key, int64_t batch, float* signs) noexcept nogil:
    """Fill signs (units, LANES). Panels of one stream give a unit the same signs."""
    cdef uint64_t origin = nv_mix(nv_mix(key + nv_mix(batch + GOLDEN)) + panel.stream)
    cdef uint64_t word = 0
    cdef Py_ssize_t unit, byte
    for unit in range(panel.units):
        if batch >= 0:
            word = nv_mix(origin + (panel.first_unit + unit + 1) * GOLDEN)
        for byte in range(8):
            memcpy(signs + unit * LANES + 8 * byte, &SIGNS_OF_BYTE[word >> 8 * byte & 255, 0], 32)


cdef void finish(Panel panel, const float* flipped, float spread, const float* null_spread,
                 float* scores, float* variance) noexcept nogil:
    """From one contrast's flipped sums (columns, LANES) to its scores and their variance."""
    cdef const float* along = flipped + panel.series * LANES
    cdef const float* weighted = along + panel.nulls * LANES
    cdef float squared_length[LANES]
    cdef float noise[LANES]
    cdef float scale[LANES]
    cdef Py_ssize_t j, k, lane
    cdef float entry
    for lane in range(LANES):
        squared_length[lane] = 1
        noise[lane] = spread
    for j in range(panel.nulls):
        for lane in range(LANES):
            squared_length[lane] -= along[j * LANES + lane] * along[j * LANES + lane]
            noise[lane] -= 2 * along[j * LANES + lane] * weighted[j * LANES + lane]
        for k in range(panel.nulls):
            entry = null_spread[j * panel.nulls + k]
            for lane in range(LANES):
                noise[lane] += entry * along[j * LANES + lane] * along[k * LANES + lane]
    for lane in range(LANES):
        scale[lane] = 1 / sqrtf(max(squared_length[lane], LEAST_SQUARED_LENGTH))
        variance[lane] = max(noise[lane], 0) * scale[lane] * scale[lane]
    for j in range(panel.series):
        for lane in range(LANES):
            scores[j * LANES + lane] = flipped[j * LANES + lane] * scale[lane]


def score(const Panel[::1] panels, const float[::1] sums, const float[:, ::1] spreads,
          const float[::1] null_spreads, uint64_t key, int64_t batch,
          float[:, :, ::1] scores, float[:, :, ::1] variances):
    """Fill scores (contrasts, series, BATCH) and variances (contrasts, panels, BATCH).

    Batch b holds the flips from b * BATCH on, and batch -1 flips nothing. Panel after panel, with N
    for its orthonormal null model:

        sums          (units, contrasts, series + 2 * nulls): q times e, times N, and times N w
        spreads       (panels, contrasts): the sum of q^2 w
        null_spreads  (nulls, nulls): N diag(w) N'
    """
    cdef Py_ssize_t contrasts = scores.shape[0], most_units = 0, widest = 0, p, c, width
    for p in range(panels.shape[0]):
        most_units = max(most_units, panels[p].units)
        widest = max(widest, panels[p].series + 2 * panels[p].nulls)
    cdef float[::1] signs = aligned_empty(most_units * LANES, np.float32)
    cdef float[::1] flipped = aligned_empty(contrasts * widest * LANES, np.float32)
    cdef float* own_sums = <float*>&sums[0]
    cdef const float* null_spread = &null_spreads[0]
    cdef Py_ssize_t first_series = 0
    cdef int lanes = LANES, level = simd.level(), columns, units
    cdef float one = 1, zero = 0
    cdef Panel panel
    with nogil:
        for p in range(panels.shape[0]):
            panel = panels[p]
            width = panel.series + 2 * panel.nulls
            columns = contrasts * width
            units = panel.units
            draw_signs(panel, key, batch, &signs[0])
            if level != NV_PORTABLE and 3 <= columns <= FEW_COLUMNS:
                nv_wide_product(level, own_sums, &signs[0], units, columns, &flipped[0])
            else:
                sgemm("N", "T", &lanes, &columns, &units, &one, &signs[0], &lanes,
                      own_sums, &columns, &zero, &flipped[0], &lanes)
            for c in range(contrasts):
                finish(panel, &flipped[c * width * LANES], spreads[p, c], null_spread,
                       &scores[c, first_series, 0], &variances[c, p, 0])
            own_sums += panel.units * columns
            null_spread += panel.nulls * panel.nulls
            first_series += panel.series
