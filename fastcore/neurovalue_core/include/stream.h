/* Random streams: xoshiro256++ (Blackman and Vigna), opened by (key, replicate, lane). */
#ifndef NV_STREAM_H
#define NV_STREAM_H
#include <stdint.h>
#include <string.h>

#define NV_GOLDEN 0x9E3779B97F4A7C15ull

typedef struct { uint64_t s[4]; } nv_stream;

/* SplitMix64's output function, a bijection on 64 bits. */
static inline uint64_t nv_mix(uint64_t z) {
    z = (z ^ (z >> 30)) * 0xBF58476D1CE4E5B9ull;
    z = (z ^ (z >> 27)) * 0x94D049BB133111EBull;
    return z ^ (z >> 31);
}

static inline void nv_open(nv_stream *g, uint64_t key, uint64_t replicate, uint64_t lane) {
    uint64_t origin = nv_mix(key + nv_mix(replicate + NV_GOLDEN));
    for (uint64_t k = 0; k < 4; k++) g->s[k] = nv_mix(origin + (4 * lane + k + 1) * NV_GOLDEN);
}

/* One step, for plain integers and for vectors of them alike. */
#define NV_ROTATE(x, k) ((x) << (k) | (x) >> (64 - (k)))
#define NV_STEP(type, result, s)                   \
    do {                                           \
        type sum = s[0] + s[3], up = s[1] << 17;   \
        result = NV_ROTATE(sum, 23) + s[0];        \
        s[2] ^= s[0], s[3] ^= s[1];                \
        s[1] ^= s[2], s[0] ^= s[3];                \
        s[2] ^= up, s[3] = NV_ROTATE(s[3], 45);    \
    } while (0)

static inline uint64_t nv_bits(nv_stream *g) {
    uint64_t bits;
    NV_STEP(uint64_t, bits, g->s);
    return bits;
}

/* Uniform on (0, 1), both ends open. */
static inline double nv_uniform(nv_stream *g) {
    return ((double)(int64_t)(nv_bits(g) >> 12) + 0.5) / 4503599627370496.0;
}

/* Uniform on 0 to n - 1. It scales 32 bits, and draws again where that would favour some (Lemire). */
static inline uint32_t nv_below(nv_stream *g, uint32_t n) {
    uint64_t scaled;
    do scaled = (nv_bits(g) >> 32) * n;
    while ((uint32_t)scaled < n && (uint32_t)scaled < (0u - n) % n);
    return (uint32_t)(scaled >> 32);
}

/* Draw n of n rows with replacement, and count each: as nv_below does, but two at a time.
 * The chance that a count passes 255 is below 1e-490. */
static inline void nv_tally(nv_stream *stream, uint32_t n, uint8_t *counts) {
    nv_stream g = *stream;
    uint32_t surplus = (0u - n) % n, left = n;
    memset(counts, 0, n * sizeof *counts);
    while (left) {
        uint64_t bits = nv_bits(&g), high = (bits >> 32) * n, low = (bits & UINT32_MAX) * n;
        if ((uint32_t)high >= surplus) counts[high >> 32]++, left--;
        if ((uint32_t)low >= surplus && left) counts[low >> 32]++, left--;
    }
    *stream = g;
}

#endif
