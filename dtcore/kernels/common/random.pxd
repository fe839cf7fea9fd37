from libc.stdint cimport int32_t, uint8_t, uint64_t


cdef inline uint64_t scramble(uint64_t state) noexcept nogil:
    """One step of the SplitMix64 generator, fed its own output."""
    state += 0x9E3779B97F4A7C15ULL
    state = (state ^ (state >> 30)) * 0xBF58476D1CE4E5B9ULL
    state = (state ^ (state >> 27)) * 0x94D049BB133111EBULL
    return state ^ (state >> 31)


cdef inline void draw_distinct(
    uint64_t seed, int32_t n_draws, int32_t n, int32_t* drawn, uint8_t* is_drawn
) noexcept nogil:
    """List n_draws of the numbers below n, by Floyd's method, and mark them in `is_drawn`, which starts as zeros."""
    cdef int32_t i, number, last = n - n_draws
    for i in range(n_draws):
        number = <int32_t>((scramble(seed + i + 1) >> 32) * (last + 1) >> 32)
        drawn[i] = number = number + ((last - number) & -is_drawn[number])
        is_drawn[number] = True
        last += 1
