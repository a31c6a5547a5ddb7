/* Vector linear algebra at the sizes where BLAS and LAPACK spend their time on set-up.
 *
 * Matrices are row-major, with a `stride` that is a multiple of 16. Only the first two have a
 * portable form: at that level the callers use BLAS and LAPACK in place of the others.
 */
#ifndef NV_LINALG_H
#define NV_LINALG_H
#include <stddef.h>
#include <stdint.h>
#include <stdlib.h>

#include "cpu.h"

#define NV_WIDE 64

#ifdef NV_X86
#define TARGET NV_TARGET_AVX2
#define NAME(name) nv_##name##_avx2
#define LANES 4
#define TO_REALS(v) (REALS) _mm256_cvtepi32_pd((__m128i)(v))
#define WIDEN(from) (REALS) _mm256_cvtps_pd(_mm_loadu_ps(from))
#define ADD_QUAD_PRODUCTS(sum, across, word)                                              \
    sum += (WORDS)_mm256_madd_epi16(                                                      \
        _mm256_maddubs_epi16((__m256i)across, _mm256_set1_epi32((int)word)), _mm256_set1_epi16(1))
#include "linalg_body.h"

#define TARGET NV_TARGET_AVX512
#define NAME(name) nv_##name##_avx512
#define LANES 8
#define TO_REALS(v) (REALS) _mm512_cvtepi32_pd((__m256i)(v))
#define WIDEN(from) (REALS) _mm512_cvtps_pd(_mm256_loadu_ps(from))
#define ADD_QUAD_PRODUCTS(sum, across, word) \
    sum = (WORDS)_mm512_dpbusd_epi32((__m512i)sum, (__m512i)across, _mm512_set1_epi32((int)word))
#include "linalg_body.h"

#define NV_VECTOR(level, name, ...) \
    (level == NV_AVX512 ? nv_##name##_avx512(__VA_ARGS__) : nv_##name##_avx2(__VA_ARGS__))
#else
#define NV_VECTOR(level, name, ...) (abort(), 0)
#endif

static inline double nv_dot(int level, const double *a, const double *b, ptrdiff_t n) {
    if (level != NV_PORTABLE) return NV_VECTOR(level, dot, a, b, n);
    double sums[4] = {0};
    ptrdiff_t i = 0;
    for (; i + 4 <= n; i += 4)
        for (int k = 0; k < 4; k++) sums[k] += a[i + k] * b[i + k];
    for (; i < n; i++) sums[0] += a[i] * b[i];
    return (sums[0] + sums[1]) + (sums[2] + sums[3]);
}

/* out = shift + factor * x + the sum of the `parts`, which hold floats if `single`, else doubles. */
static inline void nv_combine(int level, double shift, double factor, const double *x,
                              const char **parts, int n_parts, int single, ptrdiff_t n,
                              double *out) {
    if (level != NV_PORTABLE && n >= (level == NV_AVX512 ? 16 : 8)) {
        (void)NV_VECTOR(level, combine, shift, factor, x, parts, n_parts, single, n, out);
        return;
    }
    for (ptrdiff_t i = 0; i < n; i++) {
        double sum = 0;
        for (int p = 0; p < n_parts; p++)
            sum += single ? ((const float *)parts[p])[i] : ((const double *)parts[p])[i];
        out[i] = shift + factor * x[i] + sum;
    }
}

/* The upper triangle of X'X, for counts stored as quads (see alias.h). Exact for counts up to
 * 127 in at most 2^17 rows. `gram` has `stride` rows. */
static inline void nv_byte_gram(int level, const uint32_t *quads, ptrdiff_t n_quads,
                                ptrdiff_t neurons, ptrdiff_t stride, double *gram) {
    (void)NV_VECTOR(level, byte_gram, quads, n_quads, neurons, stride, gram);
}

/* out[3 * t + d] is trial t of one row of quads times row d of `weights`, which has three. */
static inline void nv_byte_project(int level, const uint32_t *row, ptrdiff_t neurons,
                                   ptrdiff_t stride, const double *weights, double *out) {
    (void)NV_VECTOR(level, byte_project, row, neurons, stride, weights, out);
}

/* out (rows, NV_WIDE) = A'B, for A (inner, rows) with at least 3 rows, and B (inner, NV_WIDE). */
static inline void nv_wide_product(int level, const float *a, const float *b, ptrdiff_t inner,
                                   ptrdiff_t rows, float *out) {
    (void)NV_VECTOR(level, wide_product, a, b, inner, rows, out);
}

/* Overwrite the upper triangle of A with U, where U'U = A, and each further column b with the
 * solution of U'x = b. `rows` is a multiple of 4. Returns 0 at a pivot that is not positive. */
static inline int nv_cholesky(int level, double *a, ptrdiff_t rows, ptrdiff_t columns,
                              ptrdiff_t stride) {
    return NV_VECTOR(level, cholesky, a, rows, columns, stride);
}

/* Solve Ux = b, with U and then the column b as nv_cholesky leaves them. `x` has `stride` zeros. */
static inline void nv_back_substitute(int level, const double *a, ptrdiff_t rows, ptrdiff_t stride,
                                      double *x) {
    (void)NV_VECTOR(level, back_substitute, a, rows, stride, x);
}

#endif
