# Binary searches that take their steps in turn. In tables far larger than the caches, their waits for memory overlap.

from libc.stdint cimport int32_t, uint16_t, uint32_t

from dtcore.kernels.common.memory cimport prefetch

cdef enum:
    MAX_SEARCHES = 1024


cdef struct ListSearch:  # If `wanted` is in a rising list, it is among the n items from `at`.
    const int32_t* at
    uint32_t n
    int32_t wanted


cdef inline ListSearch begin_search(const int32_t* at, uint32_t n, int32_t wanted) noexcept nogil:
    prefetch(at + (n >> 1))
    return ListSearch(at, n, wanted)


cdef inline void narrow(ListSearch* searches, Py_ssize_t n_searches) noexcept nogil:
    """Bisect until each has one item or none."""
    cdef uint16_t active[MAX_SEARCHES]
    cdef Py_ssize_t i, n_active = 0, n_left
    cdef ListSearch* search
    cdef const int32_t* at
    cdef uint32_t half, n
    for i in range(n_searches):
        active[n_active] = <uint16_t>i
        n_active += searches[i].n > 1
    while n_active > 2:
        n_left = 0
        for i in range(n_active):
            search = searches + active[i]
            half = search.n >> 1
            at, n = search.at + (half & -<uint32_t>(search.at[half] <= search.wanted)), search.n - half
            prefetch(at + (n >> 1))
            search.at, search.n, active[n_left] = at, n, active[i]
            n_left += n > 1
        n_active = n_left
    for i in range(n_active):
        narrow_alone(searches + active[i])


cdef inline void narrow_alone(ListSearch* search) noexcept nogil:
    """With nothing else to wait for, fetch all that the next three steps might read."""
    cdef const int32_t* at = search.at
    cdef uint32_t n = search.n, half, _
    cdef size_t k
    while n > 1:
        for k in range(1, 8):
            prefetch(at + (k * n >> 3))
        for _ in range(3):
            half = n >> 1
            at += half & -<uint32_t>(at[half] <= search.wanted)
            n -= half
    search.at = at


cdef inline bint has_found(const ListSearch* search) noexcept nogil:
    return search.n and search.at[0] == search.wanted
