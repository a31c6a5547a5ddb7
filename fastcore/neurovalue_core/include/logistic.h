/* The gradient and Hessian of a weighted logistic loss, the sum of count * log(1 + exp(z . b)).
 *
 * The rows z are stored in tiles (tiles, columns, NV_TILE), and `counts` has an entry for each.
 */
#ifndef NV_LOGISTIC_H
#define NV_LOGISTIC_H
#include <math.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

#include "cpu.h"

enum { NV_TILE = 32, NV_MOST_LANES = 8 };
#define NV_LARGEST_EXPONENT 300.0 /* keeps products of probabilities clear of subnormal numbers */

#define TARGET
#define NAME(name) nv_##name##_portable
#define LANES 1
#include "logistic_body.h"

#ifdef NV_X86
#define TARGET NV_TARGET_AVX2
#define NAME(name) nv_##name##_avx2
#define LANES 4
#define INTRINSIC(name) _mm256_##name##_pd
#define LOAD_COUNTS(from) _mm256_cvtepi32_pd(_mm_cvtepu8_epi32(_mm_loadu_si32(from)))
#define SINGLE_COUNTS(from) _mm256_cvtepi32_ps(_mm256_cvtepu8_epi32(_mm_loadu_si64(from)))
#include "logistic_body.h"

#define TARGET NV_TARGET_AVX512
#define NAME(name) nv_##name##_avx512
#define LANES 8
#define INTRINSIC(name) _mm512_##name##_pd
#define LOAD_COUNTS(from) _mm512_cvtepi32_pd(_mm256_cvtepu8_epi32(_mm_loadu_si64(from)))
#define SINGLE_COUNTS(from) \
    _mm512_cvtepi32_ps(_mm512_cvtepu8_epi32(_mm_loadu_si128((const __m128i *)(from))))
#include "logistic_body.h"
#endif

#ifdef NV_X86
#define NV_AT_LEVEL(name) \
    (level == NV_AVX512 ? nv_##name##_avx512 : level == NV_AVX2 ? nv_##name##_avx2 : nv_##name##_portable)
#else
#define NV_AT_LEVEL(name) nv_##name##_portable
#endif

/* Fill `sums` with the gradient, then the Hessian's upper triangle row by row. It needs room for
 * NV_MOST_LANES times as many numbers. */
static inline void nv_logistic_sums(int level, const double *design, const uint8_t *counts,
                                    ptrdiff_t tiles, ptrdiff_t columns, const double *b,
                                    double *sums) {
    NV_AT_LEVEL(logistic_sums)(design, counts, tiles, columns, b, sums);
}

/* The gradient near a start, in single precision. `near` is the design with a further column: each
 * row's 1 / (1 + exp(-z . start)). Without a `shift` from the start, `sums` gets the gradient there,
 * and with one, how much that changes. Working on the change keeps its digits. `room` is for
 * 2 NV_MOST_LANES numbers a column. Returns 0 if some log odds move too far for the series. */
static inline int nv_logistic_near(int level, const float *near, const uint8_t *counts,
                                   ptrdiff_t tiles, ptrdiff_t columns, const float *shift,
                                   float *room, double *sums) {
    return NV_AT_LEVEL(logistic_near)(near, counts, tiles, columns, shift, room, sums);
}

#endif
