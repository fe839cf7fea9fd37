/* The scan of squares.pxd for four lists at once, in AVX2. It takes the same steps, so it gives the same bits. */
#ifndef DTCORE_SQUARES_H
#define DTCORE_SQUARES_H

#include <math.h>
#include <stddef.h>
#include <stdint.h>

#include "../common/vectors.h"

typedef struct {
    ptrdiff_t n_rows;
    const double* rows;         /* by slot: the deviation and the weight */
    const double* factors;      /* by cut, if the rows have no weights; else NULL */
    const double* cut_offsets;
    double weight, factor, least_weight;
} dtcore_deviations;

#ifndef DTCORE_COMPILES_AVX2
#define dtcore_scan_deviations(node, lists, has_ties, gains, largest) ((void)0)
#else
#include <immintrin.h>

/* Not _mm256_loadu2_m128d, which GCC lacks before version 10. */
static inline DTCORE_AVX2 DTCORE_INLINE_ALWAYS __m256d dtcore_two_rows(const double* rows, uint16_t low, uint16_t high) {
    return _mm256_insertf128_pd(_mm256_castpd128_pd256(_mm_loadu_pd(rows + 2 * low)), _mm_loadu_pd(rows + 2 * high), 1);
}

static inline DTCORE_AVX2 DTCORE_INLINE_ALWAYS void dtcore_scan_deviations_as(
    dtcore_deviations node, const uint32_t* const* lists, int is_weighted, int has_ties, double* gains, double* largest
) {
    const uint32_t *a = lists[0], *b = lists[1], *c = lists[2], *d = lists[3];
    const __m256d barred = _mm256_set1_pd(-INFINITY);
    __m256d most = barred, deviation = _mm256_setzero_pd(), below = deviation, gain;
    __m128i entries = _mm_setr_epi32(a[0], b[0], c[0], d[0]);
    for (ptrdiff_t i = 0; i < node.n_rows - 1; i++) {
        __m256d first = dtcore_two_rows(node.rows, a[i], c[i]);
        __m256d second = dtcore_two_rows(node.rows, b[i], d[i]);
        deviation += _mm256_unpacklo_pd(first, second);
        if (is_weighted) {
            below += _mm256_unpackhi_pd(first, second);
            __m256d above = node.weight - below;
            __m256d lighter = _mm256_min_pd(below, above);
            __m256d is_light = _mm256_cmp_pd(lighter, _mm256_set1_pd(node.least_weight), _CMP_LT_OQ);
            gain = deviation * deviation * node.factor / (below * above) + _mm256_and_pd(is_light, barred);
        } else {
            gain = deviation * deviation * node.factors[i];
        }
        if (has_ties) {
            __m128i next = _mm_setr_epi32(a[i + 1], b[i + 1], c[i + 1], d[i + 1]);
            __m128i is_tied = _mm_cmpeq_epi32(_mm_srli_epi32(entries ^ next, 16), _mm_setzero_si128());
            gain += _mm256_and_pd(_mm256_castsi256_pd(_mm256_cvtepi32_epi64(is_tied)), barred);
            entries = next;
        }
        gain += node.cut_offsets[i];
        _mm256_storeu_pd(gains + 4 * i, gain);
        most = _mm256_max_pd(gain, most);
    }
    _mm256_storeu_pd(largest, most);
}

static CYTHON_UNUSED DTCORE_AVX2 void dtcore_scan_deviations(
    const dtcore_deviations* node, const uint32_t* const* lists, int has_ties, double* gains, double* largest
) {
    if (node->factors == NULL && has_ties) dtcore_scan_deviations_as(*node, lists, 1, 1, gains, largest);
    else if (node->factors == NULL) dtcore_scan_deviations_as(*node, lists, 1, 0, gains, largest);
    else if (has_ties) dtcore_scan_deviations_as(*node, lists, 0, 1, gains, largest);
    else dtcore_scan_deviations_as(*node, lists, 0, 0, gains, largest);
}

#endif
#endif
