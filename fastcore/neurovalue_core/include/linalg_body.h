/* The routines that linalg.h declares, written once for vectors of any width.
 * It is included once for each level, with TARGET, NAME, LANES and the intrinsics set. */

typedef double NAME(reals) __attribute__((vector_size(8 * LANES), aligned(8), may_alias));
typedef int32_t NAME(words) __attribute__((vector_size(8 * LANES), aligned(4), may_alias));
typedef int32_t NAME(half) __attribute__((vector_size(4 * LANES), aligned(4), may_alias));
typedef float NAME(singles) __attribute__((vector_size(8 * LANES), aligned(4), may_alias));
#define REALS NAME(reals)
#define WORDS NAME(words)

TARGET static inline double NAME(total)(REALS v) {
    double pairs[LANES / 2];
    for (int k = 0; k < LANES / 2; k++) pairs[k] = v[k] + v[k + LANES / 2];
    for (int width = LANES / 4; width; width /= 2)
        for (int k = 0; k < width; k++) pairs[k] += pairs[k + width];
    return pairs[0];
}

TARGET static double NAME(dot)(const double *a, const double *b, ptrdiff_t n) {
    REALS even = {0}, odd = {0};
    double rest = 0;
    ptrdiff_t i = 0;
    for (; i + 2 * LANES <= n; i += 2 * LANES) {
        even += *(const REALS *)(a + i) * *(const REALS *)(b + i);
        odd += *(const REALS *)(a + i + LANES) * *(const REALS *)(b + i + LANES);
    }
    if (i + LANES <= n) even += *(const REALS *)(a + i) * *(const REALS *)(b + i), i += LANES;
    for (; i < n; i++) rest += a[i] * b[i];
    return NAME(total)(even + odd) + rest;
}

/* For n of at least two vectors. The last two may overlap those before. */
TARGET static void NAME(combine)(double shift, double factor, const double *x, const char **parts,
                                 int n_parts, int single, ptrdiff_t n, double *out) {
    for (ptrdiff_t next = 0; next < n; next += 2 * LANES) {
        ptrdiff_t i = next + 2 * LANES <= n ? next : n - 2 * LANES;
        REALS even = {0}, odd = {0};
        if (single)
            for (int p = 0; p < n_parts; p++) {
                const float *part = (const float *)parts[p] + i;
                even += WIDEN(part), odd += WIDEN(part + LANES);
            }
        else
            for (int p = 0; p < n_parts; p++) {
                const REALS *part = (const REALS *)((const double *)parts[p] + i);
                even += part[0], odd += part[1];
            }
        *(REALS *)(out + i) = shift + factor * *(const REALS *)(x + i) + even;
        *(REALS *)(out + i + LANES) = shift + factor * *(const REALS *)(x + i + LANES) + odd;
    }
}

TARGET static void NAME(byte_gram)(const uint32_t *quads, ptrdiff_t n_quads, ptrdiff_t neurons,
                                   ptrdiff_t stride, double *gram) {
    for (ptrdiff_t j = 0; j < neurons; j += 2 * LANES)
        for (ptrdiff_t i = 0; i < j + 2 * LANES && i < neurons; i += 8) {
            WORDS sums[8] = {{0}};
            for (const uint32_t *row = quads; row < quads + n_quads * stride; row += stride) {
                WORDS across = *(const WORDS *)(row + j);
#pragma GCC unroll 8
                for (int r = 0; r < 8; r++) ADD_QUAD_PRODUCTS(sums[r], across, row[i + r]);
            }
#pragma GCC unroll 8
            for (int r = 0; r < 8; r++) {
                int32_t whole[2 * LANES];
                *(WORDS *)whole = sums[r];
                for (int k = 0; k < 2 * LANES; k++) gram[(i + r) * stride + j + k] = whole[k];
            }
        }
}

TARGET static void NAME(byte_project)(const uint32_t *row, ptrdiff_t neurons, ptrdiff_t stride,
                                      const double *weights, double *out) {
    REALS sums[4][3] = {{{0}}};
    for (ptrdiff_t j = 0; j < neurons; j += LANES) {
        NAME(half) word = *(const NAME(half) *)(row + j);
#pragma GCC unroll 4
        for (int t = 0; t < 4; t++) {
            REALS count = TO_REALS((word >> 8 * t) & 255);
#pragma GCC unroll 3
            for (int d = 0; d < 3; d++)
                sums[t][d] += count * *(const REALS *)(weights + d * stride + j);
        }
    }
#pragma GCC unroll 12
    for (int k = 0; k < 12; k++) out[k] = NAME(total)(sums[k / 3][k % 3]);
}

/* Factor the 4 x 4 block at `a` into `u`, with reciprocals on its diagonal. */
TARGET static inline int NAME(factor_block)(const double *a, ptrdiff_t stride, double u[4][4]) {
#pragma GCC unroll 4
    for (int r = 0; r < 4; r++) {
#pragma GCC unroll 4
        for (int c = r; c < 4; c++) {
            double rest = a[r * stride + c];
            for (int k = 0; k < r; k++) rest -= u[k][r] * u[k][c];
            if (c == r && !(rest > 0)) return 0;
            u[r][c] = c == r ? 1 / __builtin_sqrt(rest) : rest * u[r][r];
        }
    }
    return 1;
}

/* Finish four rows of U from column j on, `width` vectors wide: take off the rows above in
 * registers, then solve against the diagonal block `u`, which the first tile of a row factors. */
TARGET static inline __attribute__((always_inline)) int NAME(tile)(
    double *a, ptrdiff_t stride, ptrdiff_t i, ptrdiff_t j, int width, double u[4][4]) {
    REALS tile[4][3];
#define EACH _Pragma("GCC unroll 12") for (int n = 0; n < 4 * width; n++)
#define ROW (n / width)
#define TILE tile[ROW][n % width]
#define STORED *(REALS *)(a + (i + ROW) * stride + j + n % width * LANES)
    EACH TILE = STORED;
    for (const double *above = a; above < a + i * stride; above += stride)
        EACH TILE -= above[i + ROW] * *(const REALS *)(above + j + n % width * LANES);
    if (j <= i) {
        EACH STORED = TILE;
        if (!NAME(factor_block)(a + i * stride + i, stride, u)) return 0;
    }
    EACH {
#pragma GCC unroll 3
        for (int k = 0; k < ROW; k++) TILE -= u[k][ROW] * tile[k][n % width];
        STORED = TILE *= u[ROW][ROW];
    }
#undef EACH
#undef ROW
#undef TILE
#undef STORED
    return 1;
}

TARGET static int NAME(cholesky)(double *a, ptrdiff_t rows, ptrdiff_t columns, ptrdiff_t stride) {
    for (ptrdiff_t i = 0; i < rows; i += 4) {
        double u[4][4] = {{0}};
        for (ptrdiff_t j = i - i % LANES, width; j < columns; j += width * LANES) {
            ptrdiff_t left = (columns - j + LANES - 1) / LANES;
            width = left == 1 ? 1 : left % 3 ? 2 : 3; /* one vector alone would wait on its sums */
            if (!(width == 3   ? NAME(tile)(a, stride, i, j, 3, u)
                  : width == 2 ? NAME(tile)(a, stride, i, j, 2, u)
                               : NAME(tile)(a, stride, i, j, 1, u)))
                return 0;
        }
    }
    return 1;
}

/* Four rows at a time, so that their sums run side by side. `x` starts as zeros. */
TARGET static void NAME(back_substitute)(const double *a, ptrdiff_t rows, ptrdiff_t stride,
                                         double *x) {
    for (ptrdiff_t i = rows - 4; i >= 0; i -= 4) {
        const double *row = a + i * stride;
        REALS sums[4] = {{0}};
        for (ptrdiff_t j = (rows - 1) / LANES * LANES; j + LANES > i + 4; j -= LANES)
#pragma GCC unroll 4
            for (int r = 0; r < 4; r++)
                sums[r] += *(const REALS *)(row + r * stride + j) * *(const REALS *)(x + j);
        double found[4];
#pragma GCC unroll 4
        for (int r = 3; r >= 0; r--) {
            double rest = row[r * stride + rows] - NAME(total)(sums[r]);
            for (int c = 3; c > r; c--) rest -= row[r * stride + i + c] * found[c];
            x[i + r] = found[r] = rest * (1 / row[r * stride + i + r]);
        }
    }
}

/* Three rows of the result at a time, and four vectors of each. */
TARGET static void NAME(wide_product)(const float *a, const float *b, ptrdiff_t inner,
                                      ptrdiff_t rows, float *out) {
    for (ptrdiff_t next = 0; next < rows; next += 3) {
        ptrdiff_t row = next + 3 <= rows ? next : rows - 3;
        for (ptrdiff_t lane = 0; lane < NV_WIDE; lane += 8 * LANES) {
            NAME(singles) sums[3][4] = {{{0}}};
            for (ptrdiff_t k = 0; k < inner; k++) {
                const NAME(singles) *across = (const NAME(singles) *)(b + k * NV_WIDE + lane);
#pragma GCC unroll 12
                for (int n = 0; n < 12; n++)
                    sums[n % 3][n / 3] += a[k * rows + row + n % 3] * across[n / 3];
            }
#pragma GCC unroll 12
            for (int n = 0; n < 12; n++)
                ((NAME(singles) *)(out + (row + n % 3) * NV_WIDE + lane))[n / 3] = sums[n % 3][n / 3];
        }
    }
}

#undef REALS
#undef WORDS
#undef TARGET
#undef NAME
#undef LANES
#undef TO_REALS
#undef WIDEN
#undef ADD_QUAD_PRODUCTS
