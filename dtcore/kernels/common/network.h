/* Sort eight lists of one length at once, in AVX2. Vector i holds key i of every list, so a minimum and a maximum put
 * two places of all the lists in order, and a sorting network needs no shuffle and no branch on a key.
 *
 * A block is eight vectors, which fit the registers. Sorted blocks are merged by Batcher's bitonic network, in the form
 * in which the smaller key always goes to the earlier place. The blocks that would make up a power of two would then
 * keep their padding throughout, so a single block stands for them all. */
#ifndef DTCORE_NETWORK_H
#define DTCORE_NETWORK_H

#include <stddef.h>
#include <stdint.h>

#include "vectors.h"

#ifndef DTCORE_COMPILES_AVX2
#define dtcore_sort_by_network(keys, stride, n_lists, n, room) ((void)0)
#else
#include <immintrin.h>

#define DTCORE_STEP static inline DTCORE_AVX2 DTCORE_INLINE_ALWAYS
#define DTCORE_EACH_OF_8(k) _Pragma("GCC unroll 8") for (int k = 0; k < 8; k++)

DTCORE_STEP void dtcore_order(__m256i* v, int first, int second) {
    __m256i least = _mm256_min_epu32(v[first], v[second]);
    v[second] = _mm256_max_epu32(v[first], v[second]);
    v[first] = least;
}

DTCORE_STEP void dtcore_transpose(__m256i* v) {
    __m256i pairs[8], fours[8];
    DTCORE_EACH_OF_8(k) pairs[k] = k & 1 ? _mm256_unpackhi_epi32(v[k & 6], v[k | 1])
                                         : _mm256_unpacklo_epi32(v[k & 6], v[k | 1]);
    DTCORE_EACH_OF_8(k) {
        int from = (k & 4) + (k >> 1 & 1);
        fours[k] = k & 1 ? _mm256_unpackhi_epi64(pairs[from], pairs[from + 2])
                         : _mm256_unpacklo_epi64(pairs[from], pairs[from + 2]);
    }
    DTCORE_EACH_OF_8(k) v[k] = k & 4 ? _mm256_permute2x128_si256(fours[k & 3], fours[k], 0x31)
                                     : _mm256_permute2x128_si256(fours[k], fours[k | 4], 0x20);
}

/* The last three steps of a merge: places 4, 2 and 1 apart. */
DTCORE_STEP void dtcore_merge_block(__m256i* v) {
    DTCORE_EACH_OF_8(k) if (!(k & 4)) dtcore_order(v, k, k + 4);
    DTCORE_EACH_OF_8(k) if (!(k & 2)) dtcore_order(v, k, k + 2);
    DTCORE_EACH_OF_8(k) if (!(k & 1)) dtcore_order(v, k, k + 1);
}

DTCORE_STEP void dtcore_sort_block(__m256i* v) {
    dtcore_merge_block(v);
    dtcore_order(v, 2, 4), dtcore_order(v, 3, 5), dtcore_order(v, 1, 4), dtcore_order(v, 3, 6);
    dtcore_order(v, 1, 2), dtcore_order(v, 3, 4), dtcore_order(v, 5, 6);
}

/* One step between two blocks. The first step of a merge is mirrored: it meets the later half backwards. */
DTCORE_STEP void dtcore_step_once(__m256i* a, __m256i* b, int mirrored) {
    DTCORE_EACH_OF_8(k) {
        int m = mirrored ? 7 - k : k;
        __m256i v[2] = {a[k], b[m]};
        dtcore_order(v, 0, 1);
        a[k] = v[0], b[m] = v[1];
    }
}

/* Two steps among four blocks, for half the stores. */
DTCORE_STEP void dtcore_step_twice(__m256i* a, __m256i* b, __m256i* c, __m256i* d, int mirrored) {
    DTCORE_EACH_OF_8(k) {
        int m = mirrored ? 7 - k : k;
        __m256i v[4] = {a[k], b[k], c[m], d[m]};
        dtcore_order(v, 0, 2 + mirrored), dtcore_order(v, 1, 3 - mirrored);
        dtcore_order(v, 0, 1), dtcore_order(v, 2, 3);
        a[k] = v[0], b[k] = v[1], c[m] = v[2], d[m] = v[3];
    }
}

/* The steps between blocks that are span / 2 and span / 4 apart. Block n is the padding. */
DTCORE_STEP void dtcore_step_all(__m256i (*blocks)[8], ptrdiff_t n, ptrdiff_t span, int mirrored) {
    ptrdiff_t quarter = span / 4;
    if (span == 2) {
        for (ptrdiff_t a = 0; a + 1 < n; a += 2) dtcore_step_once(blocks[a], blocks[a + 1], mirrored);
        return;
    }
    for (ptrdiff_t a = 0; a + quarter < n; a = ((a | 3 * quarter) + 1) & ~(3 * quarter)) {
        ptrdiff_t b = a + quarter;
        ptrdiff_t c = mirrored ? b ^ (span - 1) : b + quarter, d = mirrored ? a ^ (span - 1) : c + quarter;
        dtcore_step_twice(blocks[a], blocks[b], blocks[c < n ? c : n], blocks[d < n ? d : n], mirrored);
    }
}

/* Sort up to eight lists in place, `stride` keys apart. Each is padded to whole blocks with the largest key.
 * `room` holds 8 x (the padded length + 9) keys. */
static CYTHON_UNUSED DTCORE_AVX2 void dtcore_sort_by_network(
    uint32_t* keys, ptrdiff_t stride, ptrdiff_t n_lists, ptrdiff_t length, uint32_t* room
) {
    __m256i (*blocks)[8] = (__m256i(*)[8])(((uintptr_t)room + 31) & ~(uintptr_t)31);
    ptrdiff_t n = (length + 7) / 8;
    uint32_t* lists[8];
    __m256i v[8];
    DTCORE_EACH_OF_8(k) lists[k] = keys + (k < n_lists ? k : 0) * stride;  /* Spare lanes repeat the first list. */
    if (n > 2) DTCORE_EACH_OF_8(k) blocks[n][k] = _mm256_set1_epi32(-1);
    for (ptrdiff_t i = 0; i < n; i++) {
        DTCORE_EACH_OF_8(k) v[k] = _mm256_loadu_si256((const __m256i*)lists[k] + i);
        dtcore_transpose(v);
        dtcore_sort_block(v);
        DTCORE_EACH_OF_8(k) blocks[i][k] = v[k];
    }
    for (ptrdiff_t size = 2; size < 2 * n; size *= 2) {
        /* Sorted runs of size / 2 blocks are merged in pairs. A last one without a partner is left as it is. */
        ptrdiff_t n_merged = (n & (size - 1)) > size / 2 ? n : n & ~(size - 1);
        dtcore_step_all(blocks, n_merged, size, 1);
        for (ptrdiff_t span = size / 4; span > 1; span /= 4) dtcore_step_all(blocks, n_merged, span, 0);
        for (ptrdiff_t i = 0; i < n_merged && size < n; i++) {
            DTCORE_EACH_OF_8(k) v[k] = blocks[i][k];
            dtcore_merge_block(v);
            DTCORE_EACH_OF_8(k) blocks[i][k] = v[k];
        }
    }
    for (ptrdiff_t i = 0; i < n; i++) {
        DTCORE_EACH_OF_8(k) v[k] = blocks[i][k];
        dtcore_merge_block(v);
        dtcore_transpose(v);
        DTCORE_EACH_OF_8(k) _mm256_storeu_si256((__m256i*)lists[k] + i, v[k]);
    }
}

#endif
#endif
