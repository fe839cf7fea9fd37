/* Functions that are compiled for AVX2, in a library that runs without it. vectors.pxd says how to use them. */
#ifndef DTCORE_VECTORS_H
#define DTCORE_VECTORS_H

#if defined(__GNUC__) && defined(__x86_64__) && !defined(_MSC_VER)
#define DTCORE_COMPILES_AVX2
#define DTCORE_AVX2 __attribute__((target("avx2")))
#define DTCORE_INLINE_ALWAYS __attribute__((always_inline))
#define dtcore_processor_has_avx2() (__builtin_cpu_supports("avx2") != 0)
#else
#define DTCORE_AVX2
#define DTCORE_INLINE_ALWAYS
#define dtcore_processor_has_avx2() 0
#endif

#ifdef _MSC_VER
#define DTCORE_INLINE_NEVER __declspec(noinline)
#include <intrin.h>
static __inline int dtcore_lowest_bit(unsigned __int64 word) {
    unsigned long place;
#ifdef _WIN64
    _BitScanForward64(&place, word);
#else
    if (!_BitScanForward(&place, (unsigned long)word) && _BitScanForward(&place, (unsigned long)(word >> 32))) {
        place += 32;
    }
#endif
    return (int)place;
}
#else
#define DTCORE_INLINE_NEVER __attribute__((noinline))
#define dtcore_lowest_bit __builtin_ctzll
#endif

#endif
