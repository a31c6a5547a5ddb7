/* Draws from 64-entry alias tables, 32 at a time, 16 random bits each.
 *
 * A table is 128 bytes: the low bytes of its 64 entries, then the high bytes. An entry is a
 * 10-bit threshold above a 6-bit alias. Symbol 63 is the escape, written out as NV_ESCAPED.
 * Counts are stored as quads: word [q * stride + j] holds trials 4q to 4q + 3 of neuron j, the
 * first in its lowest byte. That is the layout that the byte multiply-add instructions read.
 */
#ifndef NV_ALIAS_H
#define NV_ALIAS_H
#include <stddef.h>

#include "cpu.h"
#include "stream.h"

#define NV_ESCAPED 255

static void nv_alias_portable(nv_stream *lanes, const uint8_t *tables, const uint8_t *offsets,
                              ptrdiff_t neurons, ptrdiff_t quads, ptrdiff_t stride, uint32_t *out) {
    for (ptrdiff_t first = 0; first < quads; first += 8)
        for (ptrdiff_t j = 0; j < neurons; j++) {
            const uint8_t *table = tables + 128 * j;
            uint64_t bits[8];
            for (int lane = 0; lane < 8; lane++) bits[lane] = nv_bits(lanes + lane);
            for (int q = 0; q < 8 && first + q < quads; q++) {
                uint64_t low = bits[q / 2] >> 32 * (q % 2), high = bits[4 + q / 2] >> 32 * (q % 2);
                uint32_t word = 0;
                for (int t = 0; t < 4; t++, low >>= 8, high >>= 8) {
                    uint32_t column = low & 63, entry = table[column] | table[64 + column] << 8;
                    uint32_t draw = (uint32_t)((high & 255) << 8 | (low & 255) | 63);
                    uint32_t keep = 0u - (draw < entry);
                    uint32_t symbol = (entry ^ ((entry ^ column) & keep)) & 63;
                    word |= (symbol == 63 ? NV_ESCAPED : symbol + offsets[j]) << 8 * t;
                }
                out[(first + q) * stride + j] = word;
            }
        }
}

#ifdef NV_X86
typedef uint64_t nv_u64x4 __attribute__((vector_size(32)));

NV_TARGET_AVX2 static inline __m256i nv_lookup(const uint8_t *table, __m256i column) {
    __m256i part[4], bit4 = _mm256_slli_epi16(column, 3), bit5 = _mm256_slli_epi16(column, 2);
    for (int k = 0; k < 4; k++) {
        __m128i sixteen = _mm_loadu_si128((const __m128i *)table + k);
        part[k] = _mm256_shuffle_epi8(_mm256_broadcastsi128_si256(sixteen), column);
    }
    return _mm256_blendv_epi8(_mm256_blendv_epi8(part[0], part[1], bit4),
                              _mm256_blendv_epi8(part[2], part[3], bit4), bit5);
}

NV_TARGET_AVX2 static inline __m256i nv_at_least(__m256i a, __m256i b) {
    return _mm256_cmpeq_epi8(_mm256_max_epu8(a, b), a);
}

NV_TARGET_AVX2 static void nv_alias_avx2(nv_stream *lanes, const uint8_t *tables,
                                         const uint8_t *offsets, ptrdiff_t neurons,
                                         ptrdiff_t quads, ptrdiff_t stride, uint32_t *out) {
    const __m256i six_bits = _mm256_set1_epi8(63);
    nv_u64x4 a[4], b[4], low, high;
    for (int k = 0; k < 4; k++) {
        a[k] = (nv_u64x4){lanes[0].s[k], lanes[1].s[k], lanes[2].s[k], lanes[3].s[k]};
        b[k] = (nv_u64x4){lanes[4].s[k], lanes[5].s[k], lanes[6].s[k], lanes[7].s[k]};
    }
    for (ptrdiff_t first = 0; first < quads; first += 8)
        for (ptrdiff_t start = 0; start < neurons; start += 8) {
            uint32_t words[8][8] = {{0}};
            for (ptrdiff_t j = start; j < start + 8 && j < neurons; j++) {
                NV_STEP(nv_u64x4, low, a);
                NV_STEP(nv_u64x4, high, b);
                __m256i column = (__m256i)low & six_bits;
                __m256i entry_low = nv_lookup(tables + 128 * j, column);
                __m256i entry_high = nv_lookup(tables + 128 * j + 64, column);
                __m256i use_alias = _mm256_blendv_epi8(
                    nv_at_least((__m256i)high, entry_high),
                    nv_at_least((__m256i)low | six_bits, entry_low),
                    _mm256_cmpeq_epi8((__m256i)high, entry_high));
                __m256i symbol = _mm256_blendv_epi8(column, entry_low & six_bits, use_alias);
                __m256i count = _mm256_add_epi8(symbol, _mm256_set1_epi8((char)offsets[j]));
                _mm256_storeu_si256((__m256i *)words[j - start],
                                    count | _mm256_cmpeq_epi8(symbol, six_bits));
            }
            for (int q = 0; q < 8 && first + q < quads; q++)
                for (int j = 0; j < 8; j++) out[(first + q) * stride + start + j] = words[j][q];
        }
    for (int k = 0; k < 4; k++)
        for (int lane = 0; lane < 4; lane++)
            lanes[lane].s[k] = a[k][lane], lanes[4 + lane].s[k] = b[k][lane];
}
#endif

/* Fill `quads` rows of `out` for one value bin. Every level gives the same bytes.
 * `stride` is a multiple of 8, and words past the last neuron must be, and stay, zero. */
static inline void nv_alias_draw(int level, nv_stream *lanes, const uint8_t *tables,
                                 const uint8_t *offsets, ptrdiff_t neurons, ptrdiff_t quads,
                                 ptrdiff_t stride, uint32_t *out) {
#ifdef NV_X86
    if (level >= NV_AVX2) {
        nv_alias_avx2(lanes, tables, offsets, neurons, quads, stride, out);
        return;
    }
#endif
    nv_alias_portable(lanes, tables, offsets, neurons, quads, stride, out);
}

#endif
