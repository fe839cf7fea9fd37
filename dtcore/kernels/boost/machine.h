/* Two instructions that C99 cannot spell.
 *
 * add_pair adds two 64-bit numbers to two others at once.
 * take_turn returns a counter's value and raises it, as one step among threads. */
#ifndef DTCORE_MACHINE_H
#define DTCORE_MACHINE_H

#include <stdint.h>

#if defined(__GNUC__) || defined(__clang__)
typedef uint64_t dtcore_pair __attribute__((vector_size(16), aligned(8), may_alias));
#define dtcore_add_pair(pair, first, second) (*(dtcore_pair*)(pair) += (dtcore_pair){(uint64_t)(first), (second)})
#define dtcore_take_turn(counter) __atomic_fetch_add(counter, 1, __ATOMIC_RELAXED)
#else
#include <intrin.h>
#define dtcore_add_pair(pair, first, second) (((int64_t*)(pair))[0] += (first), ((uint64_t*)(pair))[1] += (second))
#define dtcore_take_turn(counter) _InterlockedExchangeAdd(counter, 1)
#endif

#endif
