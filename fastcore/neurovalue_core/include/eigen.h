/* The two largest eigenvalues of several small symmetric matrices at once.
 *
 * The matrices are interleaved: entry (i, j) of matrix m is a[(i * n + j) * NV_MATRICES + m]. Every
 * step is the same for all of them, so the compiler turns the innermost loops into vector code.
 */
#ifndef NV_EIGEN_H
#define NV_EIGEN_H
#include <math.h>
#include <stddef.h>

#define NV_MATRICES 8
#define NV_HALVINGS 44 /* an eigenvalue is found to 6e-14 of the trace */
#define NV_EACH(m) for (int m = 0; m < NV_MATRICES; m++)

typedef struct { double of[NV_MATRICES]; } nv_lanes;

/* One Householder step: clear row k left of its neighbour, and update the lower triangle above it.
 * Returns the square of the neighbour that is left. `p` is scratch space for k entries. */
static inline nv_lanes nv_reflect(nv_lanes *a, ptrdiff_t n, ptrdiff_t k, nv_lanes *p) {
    nv_lanes *v = a + k * n;
    nv_lanes squares = {{0}}, scale, shift = {{0}};
    for (ptrdiff_t j = 0; j < k; j++) NV_EACH(m) squares.of[m] += v[j].of[m] * v[j].of[m];
    NV_EACH(m) {
        double length = copysign(sqrt(squares.of[m]), v[k - 1].of[m]);
        double half_square = squares.of[m] + length * v[k - 1].of[m];
        v[k - 1].of[m] += length;
        scale.of[m] = half_square > 1e-200 ? 1 / half_square : 0;
    }
    for (ptrdiff_t i = 0; i < k; i++) {
        nv_lanes own = v[i], sum;
        NV_EACH(m) sum.of[m] = a[i * n + i].of[m] * own.of[m];
        for (ptrdiff_t j = 0; j < i; j++) {
            nv_lanes entry = a[i * n + j];
            NV_EACH(m) sum.of[m] += entry.of[m] * v[j].of[m];
            NV_EACH(m) p[j].of[m] += entry.of[m] * own.of[m];
        }
        p[i] = sum;
    }
    for (ptrdiff_t i = 0; i < k; i++) NV_EACH(m) {
        p[i].of[m] *= scale.of[m];
        shift.of[m] += 0.5 * scale.of[m] * p[i].of[m] * v[i].of[m];
    }
    for (ptrdiff_t i = 0; i < k; i++) {
        nv_lanes own = v[i], pushed;
        NV_EACH(m) pushed.of[m] = p[i].of[m] - shift.of[m] * own.of[m];
        p[i] = pushed;
        for (ptrdiff_t j = 0; j <= i; j++) {
            nv_lanes change;
            NV_EACH(m) change.of[m] = own.of[m] * p[j].of[m] + pushed.of[m] * v[j].of[m];
            NV_EACH(m) a[i * n + j].of[m] -= change.of[m];
        }
    }
    return squares;
}

/* Fill out (2, NV_MATRICES) with the largest and the second eigenvalue of matrices that have none
 * outside 0 to 1. Their lower triangles are read, and destroyed. `scratch` holds 2 n entries. */
static inline void nv_two_largest(double *matrices, ptrdiff_t n, double *scratch, double *out) {
    nv_lanes *a = (nv_lanes *)matrices, *squared_neighbours = (nv_lanes *)scratch;
    nv_lanes none = {{0}}, low[2] = {{{0}}, {{0}}};
    squared_neighbours[0] = none;
    for (ptrdiff_t k = n - 1; k > 0; k--)
        squared_neighbours[k] = nv_reflect(a, n, k, squared_neighbours + n);

    /* Bisection. The tridiagonal matrix less x has a positive pivot for each eigenvalue above x. */
    double step = 1;
    for (int halving = 0; halving < NV_HALVINGS; halving++) {
        step /= 2;
        nv_lanes pivot[2], above[2] = {{{0}}, {{0}}};
        for (int rank = 0; rank < 2; rank++) NV_EACH(m) pivot[rank].of[m] = 1;
        for (ptrdiff_t i = 0; i < n; i++)
            for (int rank = 0; rank < 2; rank++) NV_EACH(m) {
                double next = a[i * n + i].of[m] - (low[rank].of[m] + step) -
                              squared_neighbours[i].of[m] / pivot[rank].of[m];
                double sign = copysign(1, next);
                pivot[rank].of[m] = next + 1e-150 * sign; /* never 0 */
                above[rank].of[m] += 0.5 + 0.5 * sign;
            }
        for (int rank = 0; rank < 2; rank++)
            NV_EACH(m) low[rank].of[m] += above[rank].of[m] > rank ? step : 0;
    }
    for (int rank = 0; rank < 2; rank++) NV_EACH(m) out[rank * NV_MATRICES + m] = low[rank].of[m];
}

#endif
