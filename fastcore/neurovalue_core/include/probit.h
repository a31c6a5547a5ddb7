/* A probit curve's log-likelihood and its derivatives, four cells at a time. See probit.pyx. */
#ifndef NV_PROBIT_H
#define NV_PROBIT_H
#include <stddef.h>

#include "cpu.h"

enum { NV_REACH = 8, NV_PER_UNIT = 32 }; /* the table's nodes lie from -8 to 8 */

#ifdef NV_X86
NV_TARGET_AVX2 static int nv_probit_sums_avx2(const double *table, const double *ratios,
                                              const double *trials, const double *chosen,
                                              ptrdiff_t n, double a, double b, double centre,
                                              double *sums) {
    const __m256d zero = _mm256_setzero_pd(), edge = _mm256_set1_pd(NV_REACH);
    __m256d sum[6] = {zero, zero, zero, zero, zero, zero}, beyond = zero;
    for (ptrdiff_t i = 0; i < n; i += 4) {
        __m256i here = _mm256_cmpgt_epi64(_mm256_set1_epi64x(n - i), _mm256_setr_epi64x(0, 1, 2, 3));
        __m256d x = _mm256_maskload_pd(ratios + i, here) - centre, z = a + b * x, c[5];
        __m256d yes = _mm256_maskload_pd(chosen + i, here);
        __m256d no = _mm256_maskload_pd(trials + i, here) - yes;
        /* Beyond the table, the expected choice adds nothing. The other is left to the caller. */
        __m256d outside = _mm256_cmp_pd(z * z, edge * edge, _CMP_NLT_UQ);
        beyond += _mm256_and_pd(outside, _mm256_blendv_pd(no, yes, z));
        yes = _mm256_andnot_pd(outside, yes), no = _mm256_andnot_pd(outside, no);
        z = _mm256_andnot_pd(outside, z);
        __m128i steps = _mm256_cvttpd_epi32(z * (double)NV_PER_UNIT + (NV_REACH * NV_PER_UNIT + 0.5));
        __m256d h = z - (_mm256_cvtepi32_pd(steps) * (1.0 / NV_PER_UNIT) - edge);
        int node[4];
        _mm_storeu_si128((__m128i *)node, steps);
#pragma GCC unroll 5
        for (int k = 0; k < 5; k++) {
            const double *t = table + 2 * k;
            __m256d even = _mm256_loadu2_m128d(t + 10 * node[2], t + 10 * node[0]);
            __m256d odd = _mm256_loadu2_m128d(t + 10 * node[3], t + 10 * node[1]);
            c[k] = yes * _mm256_unpacklo_pd(even, odd) + no * _mm256_unpackhi_pd(even, odd);
        }
        __m256d quartic = c[4] * h * h, cubic = c[3] * h + quartic;
        __m256d rise = c[1] + h * (2 * c[2] + 3 * cubic + quartic);
        __m256d bend = -2 * c[2] - 6 * (cubic + quartic);
        sum[0] += c[0] + h * (c[1] + h * (c[2] + cubic));
        sum[1] += rise, sum[2] += rise * x;
        sum[3] += bend, sum[4] += bend * x, sum[5] += bend * x * x;
    }
#pragma GCC unroll 3
    for (int k = 0; k < 6; k += 2) {
        __m256d pairs = _mm256_hadd_pd(sum[k], sum[k + 1]);
        _mm_storeu_pd(sums + k, _mm256_castpd256_pd128(pairs) + _mm256_extractf128_pd(pairs, 1));
    }
    return !_mm256_movemask_pd(_mm256_cmp_pd(beyond, zero, _CMP_NEQ_UQ));
}
#endif

/* Fill six sums for the curve a + b (x - centre). Returns 0 if the caller must do so instead. */
static inline int nv_probit_sums(int level, const double *table, const double *x,
                                 const double *trials, const double *yes, ptrdiff_t n, double a,
                                 double b, double centre, double *sums) {
#ifdef NV_X86
    if (level >= NV_AVX2 && a == a && b == b)
        return nv_probit_sums_avx2(table, x, trials, yes, n, a, b, centre, sums);
#endif
    return 0;
}

#endif
