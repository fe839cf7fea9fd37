"""How often each outcome came with each key: a hash table of sparse counts."""

from libc.stdint cimport int64_t

from .memory cimport prefetch

import numpy as np

cdef enum:
    LEAD = 12  # How many entries ahead a slot is fetched.


cdef class Tally:
    """Built in O(entries). An entry is a well-spread key with the outcome in its low bits; entries rise."""

    def __cinit__(self, const uint64_t[::1] entries not None, const int32_t[::1] counts not None, int32_t n_outcomes):
        cdef Py_ssize_t n = entries.shape[0], i, k, first = 0, n_keys = 0, n_ticks = 0, place = -1
        cdef int32_t bits = int(n_outcomes).bit_length(), size = 1
        cdef uint64_t mask = (<uint64_t>1 << bits) - 1
        cdef int64_t total = 0
        cdef Slot* slot
        cdef Tick* ticks
        if n_outcomes < 1 or counts.shape[0] != n:
            raise ValueError("a table of counts needs outcomes, and a count for each entry")
        for i in range(n):
            total += counts[i]
            if <int64_t>(entries[i] & mask) >= n_outcomes or counts[i] < 1 or (i and entries[i] <= entries[i - 1]):
                raise ValueError("a table of counts is damaged")
            if i + 1 == n or entries[i] >> bits != entries[i + 1] >> bits:
                n_keys += 1
                n_ticks += room(i + 1 - first, n_outcomes) if i > first else 0
                first = i + 1
        if max(total, <int64_t>n_ticks) >= 2147483647:
            raise ValueError("a table of counts is too large")
        while (<Py_ssize_t>1 << size) < 2 * n_keys:
            size += 1
        # Keys arrive in the order of their slots, so those pushed past the end need room there, not a wrap-around.
        # NumPy asks for huge pages, which random access gains by.
        n_slots = (<Py_ssize_t>1 << size) + n_keys + 1
        self.memory = np.zeros((n_slots, 4), np.int32), np.zeros((n_ticks + 1, 2), np.int32)
        cdef int32_t[:, ::1] slot_memory = self.memory[0], tick_memory = self.memory[1]
        self.counts = Counts(<Slot*>&slot_memory[0, 0], <Tick*>&tick_memory[0, 0], 64 - size, bits, n_outcomes)
        i = n_ticks = 0
        while i < n:
            first = i
            while i < n and entries[i] >> bits == entries[first] >> bits:
                i += 1
            place = max(place + 1, <Py_ssize_t>(entries[first] >> self.counts.shift))
            slot = &self.counts.slots[place]
            slot[0] = Slot(<uint32_t>(entries[first] >> bits), 1, entries[first] & mask, counts[first])
            if i - first > 1:
                slot.n_ticks, slot.start, slot.total = room(i - first, n_outcomes), n_ticks, 0
                ticks = self.counts.ticks + n_ticks
                n_ticks += slot.n_ticks
                for k in range(slot.n_ticks):
                    ticks[k].outcome = k
                for k in range(first, i):
                    ticks[<Py_ssize_t>(entries[k] & mask) if slot.n_ticks == n_outcomes else k - first] = Tick(
                        entries[k] & mask, counts[k]
                    )
                    slot.total += counts[k]

    def add(self, const uint64_t[::1] entries not None, int32_t change):
        """Add `change` to the count of each entry that the table holds, in any order. O(entries)."""
        cdef uint64_t mask = (<uint64_t>1 << self.counts.bits) - 1
        cdef Py_ssize_t i, n = entries.shape[0]
        cdef int32_t outcome
        cdef Slot* slot
        cdef Tick* tick
        with nogil:
            for i in range(n):
                prefetch(self.counts.slots + (entries[min(i + LEAD, n - 1)] >> self.counts.shift))
                slot, outcome = find_slot(&self.counts, entries[i]), entries[i] & mask
                if slot.n_ticks > 1 and outcome < self.counts.n_outcomes:
                    tick = find_tick(&self.counts, slot, outcome)
                    if tick.outcome == outcome:
                        tick.count += change
                        slot.total += change
                elif slot.n_ticks == 1 and slot.start == outcome:
                    slot.total += change

    def get(self, uint64_t entry):
        """The count of the entry, and that of its key."""
        cdef const Slot* slot = find_slot(&self.counts, entry)
        cdef int32_t outcome = entry & ((<uint64_t>1 << self.counts.bits) - 1)
        return count_of(&self.counts, slot, outcome) if outcome < self.counts.n_outcomes else 0, slot.total


cdef inline Py_ssize_t room(Py_ssize_t n_met, Py_ssize_t n_outcomes) noexcept nogil:
    return n_outcomes if 6 * n_met >= n_outcomes else n_met
