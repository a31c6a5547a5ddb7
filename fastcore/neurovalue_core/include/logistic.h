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
#define LOAD_COUNTS(from) _mm256_cvtepi32_pd(_mm_loadu_si128((const __m128i *)(from)))
#include "logistic_body.h"

#define TARGET NV_TARGET_AVX512
#define NAME(name) nv_##name##_avx512
#define LANES 8
#define INTRINSIC(name) _mm512_##name##_pd
#define LOAD_COUNTS(from) _mm512_cvtepi32_pd(_mm256_loadu_si256((const __m256i *)(from)))
#include "logistic_body.h"
#endif

/* Fill `sums` with the gradient and, if asked, then the Hessian's upper triangle row by row.
 * It needs room for NV_MOST_LANES times as many numbers. For the gradient alone, `known` may hold
 * each row's 1 / (1 + exp(-z . b)). Otherwise it is NULL. */
static inline void nv_logistic_sums(int level, const double *design, const int32_t *counts,
                                    ptrdiff_t tiles, ptrdiff_t columns, const double *b,
                                    const double *known, int with_hessian, double *sums) {
#ifdef NV_X86
    if (level == NV_AVX512)
        nv_logistic_sums_avx512(design, counts, tiles, columns, b, known, with_hessian, sums);
    else if (level == NV_AVX2)
        nv_logistic_sums_avx2(design, counts, tiles, columns, b, known, with_hessian, sums);
    else
#endif
        nv_logistic_sums_portable(design, counts, tiles, columns, b, known, with_hessian, sums);
}

#endif
