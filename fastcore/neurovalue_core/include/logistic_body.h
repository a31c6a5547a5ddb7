/* The routines that logistic.h declares, written once for vectors of any width.
 * It is included once for each level, with TARGET, NAME and LANES set. */

#define REALS NAME(lanes)
#define VECTORS (NV_TILE / LANES)

#if LANES == 1
typedef double REALS;
#define LOAD_COUNTS(from) (double)*(from)
#define EACH for (int v = 0; v < VECTORS; v++)

static inline void NAME(exp_tile)(REALS *x) {
    EACH x[v] = exp(x[v] < NV_LARGEST_EXPONENT ? x[v] : NV_LARGEST_EXPONENT);
}
#else
typedef double REALS __attribute__((vector_size(8 * LANES), aligned(8), may_alias));
typedef uint64_t NAME(bits) __attribute__((vector_size(8 * LANES)));
#define EACH _Pragma("GCC unroll 8") for (int v = 0; v < VECTORS; v++)

/* exp(x) = 2^k exp(r) with |r| <= ln(2)/2, and exp(r) by its Taylor series, to 1 part in 1e13. */
TARGET static inline __attribute__((always_inline)) void NAME(exp_tile)(REALS *x) {
    const double round_up = 0x1.8p52 + 1023; /* leaves k plus the exponent's bias in the low bits */
    EACH {
        REALS r = INTRINSIC(min)(x[v], INTRINSIC(set1)(NV_LARGEST_EXPONENT));
        r = INTRINSIC(max)(r, INTRINSIC(set1)(-NV_LARGEST_EXPONENT));
        REALS k = r * 1.4426950408889634 + round_up;
        r -= (k - round_up) * 0.6931471805599453;
        REALS r2 = r * r, r4 = r2 * r2;
        REALS low = 1 + r + r2 * (1. / 2 + r * (1. / 6));
        REALS middle = 1. / 24 + r * (1. / 120) + r2 * (1. / 720 + r * (1. / 5040));
        REALS high = 1. / 40320 + r * (1. / 362880) + r2 * (1. / 3628800 + r * (1. / 39916800));
        x[v] = (low + r4 * (middle + r4 * high)) * (REALS)((NAME(bits))k << 52);
    }
}
#endif

TARGET static inline REALS NAME(tile_dot)(const REALS *a, const REALS *b) {
    REALS halves[2] = {a[0] * b[0], a[1] * b[1]};
    EACH if (v > 1) halves[v % 2] += a[v] * b[v];
    return halves[0] + halves[1];
}

TARGET static void NAME(logistic_sums)(const double *design, const uint8_t *counts,
                                       ptrdiff_t tiles, ptrdiff_t columns, const double *b,
                                       double *sums) {
    ptrdiff_t n_sums = columns + columns * (columns + 1) / 2;
    memset(sums, 0, n_sums * sizeof(REALS));
    for (ptrdiff_t t = 0; t < tiles; t++, counts += NV_TILE) {
        const REALS *z = (const REALS *)(design + t * columns * NV_TILE);
        REALS odds[VECTORS], wrong[VECTORS], pull[VECTORS], *sum = (REALS *)sums;
        EACH odds[v] = -b[0] * z[v];
        for (ptrdiff_t c = 1; c < columns; c++) EACH odds[v] -= b[c] * z[c * VECTORS + v];
        NAME(exp_tile)(odds);
        EACH wrong[v] = 1 / (1 + odds[v]);
        EACH pull[v] = wrong[v] * LOAD_COUNTS(counts + v * LANES);
        for (ptrdiff_t c = 0; c < columns; c++) *sum++ += NAME(tile_dot)(pull, z + c * VECTORS);
        EACH pull[v] *= odds[v] * wrong[v];
        for (ptrdiff_t c = 0; c < columns; c++) {
            REALS scaled[VECTORS];
            EACH scaled[v] = pull[v] * z[c * VECTORS + v];
            for (ptrdiff_t d = c; d < columns; d++)
                *sum++ += NAME(tile_dot)(scaled, z + d * VECTORS);
        }
    }
    for (ptrdiff_t k = 0; k < n_sums; k++) {
        double total = 0;
        for (int lane = 0; lane < LANES; lane++) total += sums[k * LANES + lane];
        sums[k] = total;
    }
}

#undef VECTORS
#define SINGLES NAME(singles)
#define FLAGS NAME(flags)
#ifndef __GNUC__
typedef float SINGLES;
typedef int32_t FLAGS;
#define SINGLE_COUNTS(from) (float)*(from)
#else
typedef float SINGLES __attribute__((vector_size(LANES == 1 ? 16 : 8 * LANES), aligned(4), may_alias));
typedef int32_t FLAGS __attribute__((vector_size(sizeof(SINGLES))));
#if LANES == 1
#define SINGLE_COUNTS(from) (SINGLES){(from)[0], (from)[1], (from)[2], (from)[3]}
#endif
#endif
#define VECTORS (int)(NV_TILE * sizeof(float) / sizeof(SINGLES))

TARGET static int NAME(logistic_near)(const float *near, const uint8_t *counts, ptrdiff_t tiles,
                                      ptrdiff_t columns, const float *shift, float *room,
                                      double *sums) {
    enum { WIDTH = NV_TILE / VECTORS, TILES_A_SUM = 8 * WIDTH };
    SINGLES *sum = (SINGLES *)room;
    FLAGS too_far = {0};
    memset(sums, 0, columns * sizeof *sums);
    memset(room, 0, columns * sizeof *sum);
    for (ptrdiff_t t = 0; t < tiles; t++, counts += NV_TILE) {
        const SINGLES *z = (const SINGLES *)(near + t * (columns + 1) * NV_TILE);
        const SINGLES *p = z + columns * VECTORS;
        SINGLES pull[VECTORS], d[VECTORS];
        EACH pull[v] = p[v] * SINGLE_COUNTS(counts + v * WIDTH);
        if (shift) {
            EACH d[v] = shift[0] * z[v];
            for (ptrdiff_t c = 1; c < columns; c++) EACH d[v] += shift[c] * z[c * VECTORS + v];
            EACH { /* exp(d) = (even + odd) / (even - odd) by Pade, to 5e-8 for |d| <= 1 */
                SINGLES d2 = d[v] * d[v], odd = d[v] * (0.5f + d2 * (1.f / 84));
                SINGLES even = 1 + d2 * (3.f / 28 + d2 * (1.f / 1680)), twice = odd + odd;
                too_far |= d2 > 1;
                pull[v] *= (1 - p[v]) * twice / (even - odd + p[v] * twice);
            }
        }
        for (ptrdiff_t c = 0; c < columns; c++) {
            SINGLES halves[2] = {sum[c]};
            EACH halves[v % 2] += pull[v] * z[c * VECTORS + v];
            sum[c] = halves[0] + halves[1];
        }
        if (t % TILES_A_SUM == TILES_A_SUM - 1 || t == tiles - 1)
            for (ptrdiff_t c = 0; c < columns; c++) {
                double total = 0;
                for (int lane = 0; lane < WIDTH; lane++) total += room[c * WIDTH + lane];
                sums[c] += total, sum[c] = (SINGLES){0};
            }
    }
    FLAGS none = {0};
    return !memcmp(&too_far, &none, sizeof none);
}

#undef SINGLES
#undef SINGLE_COUNTS
#undef FLAGS
#undef REALS
#undef VECTORS
#undef EACH
#undef TARGET
#undef NAME
#undef LANES
#undef INTRINSIC
#undef LOAD_COUNTS
