"""Shorten and weigh C4.5's rules. The rows that meet a condition or a rule are a bitset of 64-bit words.

Bitsets for all of a tree's conditions would take memory that grows with the square of the rows, so each is made when it
is needed. Where rows that share a leaf lie together, most of its words are 0, and a summary with a bit for each word
lets a rule pass over them.
"""

cimport cython
from libc.math cimport INFINITY
from libc.stdint cimport int32_t, int64_t, uint64_t
from libc.string cimport memset

from dtcore.kernels.common.memory cimport release, reserve
from dtcore.kernels.common.vectors cimport USES_AVX2, avx2_void, inlined_void, lowest_bit
from dtcore.kernels.refine.pessimistic cimport Confidence, estimate_errors

import numpy as np

cdef enum:
    LINE = 8  # words that are looked at together


cdef inline double count_bits(uint64_t word) noexcept nogil:
    word -= (word >> 1) & 0x5555555555555555ULL
    word = (word & 0x3333333333333333ULL) + ((word >> 2) & 0x3333333333333333ULL)
    return <int>((((word + (word >> 4)) & 0x0F0F0F0F0F0F0F0FULL) * 0x0101010101010101ULL) >> 56)


cdef inline double weigh(uint64_t word, const double* weights, Py_ssize_t w) noexcept nogil:
    """The weight of the rows in the w-th word of a bitset; NULL weights are all 1."""
    cdef double total = 0
    if weights == NULL:
        return count_bits(word)
    while word:
        total += weights[64 * w + lowest_bit(word)]
        word &= word - 1
    return total


cdef inline double error_rate(Confidence confidence, double n, double errors) noexcept nogil:
    return estimate_errors(confidence, n, errors) / n if n > 0 else 1


cdef inline uint64_t nearly_all(
    const uint64_t** bitsets, Py_ssize_t n, Py_ssize_t w, uint64_t* in_all
) noexcept nogil:
    """Of the w-th word, the bits that at most one of n bitsets lacks. Also writes those that none does."""
    cdef uint64_t every = ~<uint64_t>0, nearly = every
    cdef Py_ssize_t i
    for i in range(n):
        nearly = (nearly & bitsets[i][w]) | every
        every &= bitsets[i][w]
    in_all[0] = every
    return nearly


cdef inline inlined_void nearly_all_of_line(
    const uint64_t** bitsets, Py_ssize_t n, Py_ssize_t start, uint64_t* in_all, uint64_t* in_nearly_all
) noexcept nogil:
    """The same for LINE words."""
    cdef uint64_t every[LINE]
    cdef uint64_t nearly[LINE]
    cdef const uint64_t* words
    cdef Py_ssize_t i, k
    for k in range(LINE):
        every[k] = nearly[k] = ~<uint64_t>0
    for i in range(n):
        words = bitsets[i] + start
        for k in range(LINE):
            nearly[k] = (nearly[k] & words[k]) | every[k]
            every[k] &= words[k]
    for k in range(LINE):
        in_all[k], in_nearly_all[k] = every[k], nearly[k]


cdef avx2_void nearly_all_in_avx2(
    const uint64_t** bitsets, Py_ssize_t n, Py_ssize_t start, uint64_t* in_all, uint64_t* in_nearly_all
) noexcept nogil:
    nearly_all_of_line(bitsets, n, start, in_all, in_nearly_all)


@cython.final
cdef class Cover:
    """The rows that meet a rule, as the words of its bitset that are not 0."""

    cdef int32_t* places
    cdef uint64_t* words
    cdef Py_ssize_t n_words

    def __dealloc__(self):
        release(&self.places, &self.words)

    def rows(self):
        """Rising."""
        cdef Py_ssize_t k, n = 0
        cdef uint64_t word
        for k in range(self.n_words):
            n += <Py_ssize_t>count_bits(self.words[k])
        result = np.empty(n, np.int32)
        cdef int32_t[::1] out = result
        n = 0
        for k in range(self.n_words):
            word = self.words[k]
            while word:
                out[n] = 64 * self.places[k] + lowest_bit(word)
                word &= word - 1
                n += 1
        return result

    def net_help(
        self, int32_t label, int32_t place, const int32_t[::1] first, const int32_t[::1] answers, const int32_t[::1] y,
        const double[::1] weight,
    ):
        """The weight of the rows that the rule would put right at `place` in a list, less those it would spoil.

        It gets its rows whose `first` rule is not before `place`. Without it they get their `answers`. O(its rows).
        """
        cdef Py_ssize_t k, row, change
        cdef uint64_t word
        cdef double total = 0
        for k in range(self.n_words):
            word = self.words[k]
            while word:
                row = 64 * <Py_ssize_t>self.places[k] + lowest_bit(word)
                change = <int>(y[row] == label) - <int>(y[row] == answers[row])
                total += weight[row] * ((first[row] >= place) * change)
                word &= word - 1
        return total


@cython.final
cdef class Coverage:
    """Which of n_rows meet each condition. One thread at a time may use it.

    `ranges` is conditions x 4. With (a, b, c, d), a condition is met by the rows in just one of listed[a:b] and
    listed[c:d], neither of which repeats a row.
    """

    cdef const int32_t[::1] listed
    cdef const int64_t[:, ::1] ranges
    cdef const double[::1] weight
    cdef const double* weights      # NULL if all are 1
    cdef Confidence confidence
    cdef Py_ssize_t n_words, n_summary_words
    cdef Py_ssize_t step
    cdef uint64_t[:, ::1] prefixes  # Row k has the rows that are in listed[:k x step] an odd number of times.
    # The bitsets of the last rule, each followed by its summary. Rules from one tree share their first conditions.
    cdef uint64_t* slots
    cdef int32_t* in_slot
    cdef Py_ssize_t n_slots
    cdef const uint64_t** bitsets   # of the conditions that the rule still has
    cdef double* added              # for each: the weight and the errors that dropping it lets in

    def __cinit__(self, listed, ranges, Py_ssize_t n_rows, weight, Confidence confidence):
        cdef Py_ssize_t k
        self.listed, self.ranges, self.weight, self.confidence = listed, ranges, weight, confidence
        if weight is not None:
            self.weights = &self.weight[0]
        self.n_words = (n_rows + 64 * LINE - 1) // (64 * LINE) * LINE
        self.n_summary_words = (self.n_words + 63) // 64
        self.step = max(self.n_words, 16)  # The prefixes then take a word for each row listed.
        self.prefixes = np.zeros((len(listed) // self.step + 1, self.n_words), np.uint64)
        for k in range(1, self.prefixes.shape[0]):
            self.flip_prefix(k - 1, &self.prefixes[k, 0])
            self.flip_each((k - 1) * self.step, k * self.step, &self.prefixes[k, 0])

    def __dealloc__(self):
        release(&self.slots, &self.in_slot, &self.bitsets, &self.added)

    cdef void flip_each(self, int64_t start, int64_t stop, uint64_t* bitset) noexcept:
        cdef const int32_t* listed = &self.listed[0]
        cdef int64_t k
        for k in range(start, stop):
            bitset[listed[k] >> 6] ^= <uint64_t>1 << (listed[k] & 63)

    cdef void flip_prefix(self, Py_ssize_t k, uint64_t* bitset) noexcept:
        cdef const uint64_t* prefix = &self.prefixes[k, 0]
        cdef Py_ssize_t w, n_words = self.n_words
        for w in range(n_words):
            bitset[w] ^= prefix[w]

    cdef void flip_range(self, int64_t start, int64_t stop, uint64_t* bitset) noexcept:
        """Flip the bits of listed[start:stop]. O(words), however many those are."""
        cdef int64_t end, k
        if stop - start <= self.step:
            self.flip_each(start, stop, bitset)
            return
        for end in (start, stop):
            k = min((end + self.step // 2) // self.step, self.prefixes.shape[0] - 1)
            self.flip_prefix(k, bitset)
            self.flip_each(min(end, k * self.step), max(end, k * self.step), bitset)

    cdef const uint64_t* bitset_of(self, int32_t condition, Py_ssize_t slot) noexcept:
        cdef Py_ssize_t w, n_words = self.n_words, size = n_words + self.n_summary_words
        cdef uint64_t* bitset = self.slots + slot * size
        cdef uint64_t summary = 0
        if self.in_slot[slot] != condition:
            self.in_slot[slot] = condition
            memset(bitset, 0, size * sizeof(uint64_t))
            self.flip_range(self.ranges[condition, 0], self.ranges[condition, 1], bitset)
            self.flip_range(self.ranges[condition, 2], self.ranges[condition, 3], bitset)
            for w in range(n_words):
                summary |= <uint64_t>(bitset[w] != 0) << (w & 63)
                if w & 63 == 63 or w + 1 == n_words:
                    bitset[n_words + (w >> 6)], summary = summary, 0
        return bitset

    cdef int load(self, const int32_t[::1] rule) except -1:
        """Point `bitsets` at the rule's, which take the slots from 1 on."""
        cdef Py_ssize_t i, n = rule.shape[0]
        reserve(&self.slots, (n + 1) * (self.n_words + self.n_summary_words))
        reserve(&self.in_slot, n + 1)
        reserve(&self.bitsets, n)
        reserve(&self.added, 2 * n)
        while self.n_slots <= n:
            self.in_slot[self.n_slots] = -1
            self.n_slots += 1
        for i in range(n):
            self.bitsets[i] = self.bitset_of(rule[i], i + 1)
        return 0

    cdef void weigh_rule(self, Py_ssize_t n, const uint64_t* right, double* total, double* errors) noexcept:
        """Weigh the rows that meet the first n `bitsets`, and those of them that are not `right`. Fill in `added`."""
        cdef const uint64_t** bitsets = self.bitsets
        cdef uint64_t candidates, in_all
        cdef Py_ssize_t s, line
        total[0] = errors[0] = 0
        memset(self.added, 0, 2 * n * sizeof(double))
        for s in range(self.n_summary_words):
            candidates = nearly_all(bitsets, n, self.n_words + s, &in_all)
            if n == 1:  # The last condition stays, and it alone keeps a rule within the table.
                candidates = in_all
            while candidates:
                line = lowest_bit(candidates) // LINE * LINE
                candidates &= ~(<uint64_t>((1 << LINE) - 1) << line)
                self.weigh_line(n, 64 * s + line, right, total, errors)

    cdef inline void weigh_line(
        self, Py_ssize_t n, Py_ssize_t start, const uint64_t* right, double* total, double* errors
    ) noexcept:
        """Add the rows of LINE words."""
        cdef const uint64_t** bitsets = self.bitsets
        cdef uint64_t every[LINE]
        cdef uint64_t nearly[LINE]
        cdef uint64_t word, near_misses
        cdef Py_ssize_t i, k, w
        if USES_AVX2:
            nearly_all_in_avx2(bitsets, n, start, every, nearly)
        else:
            nearly_all_of_line(bitsets, n, start, every, nearly)
        cdef uint64_t occupied = 0
        for k in range(LINE):
            occupied |= <uint64_t>(nearly[k] != 0) << k
        while occupied:
            k = lowest_bit(occupied)
            occupied &= occupied - 1
            w, near_misses = start + k, nearly[k] & ~every[k] if n > 1 else 0
            if every[k]:
                total[0] += weigh(every[k], self.weights, w)
                errors[0] += weigh(every[k] & ~right[w], self.weights, w)
            i = 0
            while near_misses:
                word = near_misses & ~bitsets[i][w]
                if word:
                    self.added[2 * i] += weigh(word, self.weights, w)
                    self.added[2 * i + 1] += weigh(word & ~right[w], self.weights, w)
                    near_misses ^= word
                i += 1

    def shorten(self, int32_t[::1] rule, int32_t of_class):
        """Drop conditions while the pessimistic error rate does not rise. Returns (how many stay, rate, Cover).

        `rule` is overwritten with those that stay; one always does. The condition `of_class` is met by the rows of the
        rule's class. O(conditions squared x the words that come near to meeting the rule).
        """
        cdef Py_ssize_t n = rule.shape[0], i, least_useful
        cdef double total, errors, now, best, without
        self.load(rule)
        cdef const uint64_t* right = self.bitset_of(of_class, 0)
        while True:
            self.weigh_rule(n, right, &total, &errors)
            now, best, least_useful = error_rate(self.confidence, total, errors), INFINITY, 0
            for i in range(n):
                without = error_rate(self.confidence, total + self.added[2 * i], errors + self.added[2 * i + 1])
                if without < best:
                    best, least_useful = without, i
            if n == 1 or best > now + 1e-12:
                return n, now, self.cover_of_loaded(n)
            n -= 1
            for i in range(least_useful, n):
                rule[i], self.bitsets[i] = rule[i + 1], self.bitsets[i + 1]

    def cover(self, const int32_t[::1] rule):
        """Of a rule of one condition or more."""
        self.load(rule)
        return self.cover_of_loaded(rule.shape[0])

    cdef Cover cover_of_loaded(self, Py_ssize_t n):
        cdef Cover cover = Cover()
        cdef uint64_t candidates, word
        cdef Py_ssize_t s, w
        for s in range(self.n_summary_words):
            nearly_all(self.bitsets, n, self.n_words + s, &candidates)
            while candidates:
                w = 64 * s + lowest_bit(candidates)
                candidates &= candidates - 1
                nearly_all(self.bitsets, n, w, &word)
                if word:
                    reserve(&cover.places, cover.n_words + 1)
                    reserve(&cover.words, cover.n_words + 1)
                    cover.places[cover.n_words], cover.words[cover.n_words] = <int32_t>w, word
                    cover.n_words += 1
        return cover
