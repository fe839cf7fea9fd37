"""Shorten and select C4.5's rules. The rows that meet a condition or a rule are a bitset of 64-bit words."""

from cpython.exc cimport PyErr_CheckSignals
from libc.math cimport INFINITY, lgamma, log
from libc.stdint cimport int32_t, int64_t, uint8_t, uint64_t

from .estimate cimport Confidence, estimate_errors

import numpy as np

cdef uint64_t DE_BRUIJN = 0x03F79D71B4CB0A89ULL
cdef uint8_t POSITIONS[64]
for _bit in range(64):
    POSITIONS[((<uint64_t>1 << <int>_bit) * DE_BRUIJN) >> 58] = _bit


cdef inline int lowest(uint64_t word) noexcept nogil:
    return POSITIONS[((word & (~word + 1)) * DE_BRUIJN) >> 58]


cdef inline double count(uint64_t word) noexcept nogil:
    word -= (word >> 1) & 0x5555555555555555ULL
    word = (word & 0x3333333333333333ULL) + ((word >> 2) & 0x3333333333333333ULL)
    return <int>((((word + (word >> 4)) & 0x0F0F0F0F0F0F0F0FULL) * 0x0101010101010101ULL) >> 56)


cdef inline double weigh(uint64_t word, const double* weights, Py_ssize_t w) noexcept nogil:
    """The weight of the rows in the w-th word of a bitset; NULL weights are all 1."""
    cdef double total = 0
    if weights == NULL:
        return count(word)
    while word:
        total += weights[64 * w + lowest(word)]
        word &= word - 1
    return total


cdef inline double rate(Confidence confidence, double n, double errors) noexcept nogil:
    return estimate_errors(confidence, n, errors) / n if n > 0 else 1


def shorten(
    const uint64_t[:, ::1] meets, int32_t[::1] rule, const uint64_t[::1] wrong, const double[::1] weight,
    Confidence confidence,
):
    """Drop conditions while the pessimistic error rate does not rise; return how many stay, and that rate.

    `rule` lists rows of `meets`, and is overwritten with those that stay; one always does. `wrong` holds the rows of
    other classes. O(conditions squared x words).
    """
    cdef Py_ssize_t n = rule.shape[0], n_words = meets.shape[1], i, w, worst
    cdef const double* weights = <const double*>NULL if weight is None else &weight[0]
    cdef uint64_t[:, ::1] scratch = np.empty((2, n_words), np.uint64)
    cdef uint64_t* every = &scratch[0, 0]
    cdef uint64_t* nearly = &scratch[1, 0]  # The rows that fail at most one condition.
    cdef double[:, ::1] gained = np.empty((n, 2))
    cdef const uint64_t* bits
    cdef uint64_t word
    cdef double total, errors, now, best, without
    while True:
        for w in range(n_words):
            every[w], nearly[w] = meets[rule[0], w], ~<uint64_t>0
        for i in range(1, n):
            bits = &meets[rule[i], 0]
            for w in range(n_words):
                nearly[w] = (nearly[w] & bits[w]) | every[w]
                every[w] &= bits[w]
        for i in range(n):
            gained[i, 0] = gained[i, 1] = 0
        total = errors = 0
        for w in range(n_words):
            if every[w]:
                total += weigh(every[w], weights, w)
                errors += weigh(every[w] & wrong[w], weights, w)
            for i in range(n if n > 1 and nearly[w] != every[w] else 0):
                word = nearly[w] & ~meets[rule[i], w]
                if word:
                    gained[i, 0] += weigh(word, weights, w)
                    gained[i, 1] += weigh(word & wrong[w], weights, w)
        now, best, worst = rate(confidence, total, errors), INFINITY, 0
        for i in range(n):
            without = rate(confidence, total + gained[i, 0], errors + gained[i, 1])
            if without < best:
                best, worst = without, i
        if n == 1 or best > now + 1e-12:
            return n, now
        n -= 1
        for i in range(worst, n):
            rule[i] = rule[i + 1]


cdef inline double bits_to_name(double n, double k) noexcept nogil:
    """log2 of n choose k."""
    n = max(n, 0.0)
    k = min(max(k, 0.0), n)
    return (lgamma(n + 1) - lgamma(k + 1) - lgamma(n - k + 1)) / log(2)


def select(
    const uint64_t[:, ::1] covers, const double[::1] costs, const uint64_t[::1] wrong, const double[::1] weight,
    double total, double wanted,
):
    """Which of one class's rules to keep, so that their `costs` and the bits of their exceptions are least.

    The class has weight `wanted` of `total`. From no rules, each in turn is put in or taken out if that saves bits,
    until none does. A sweep is O(rules x words).
    """
    cdef Py_ssize_t n_words = covers.shape[1], i, w, row
    cdef const double* weights = <const double*>NULL if weight is None else &weight[0]
    result = np.zeros(covers.shape[0], np.uint8)
    cdef uint8_t[::1] kept = result
    cdef int64_t[::1] times = np.zeros(64 * n_words, np.int64)
    cdef uint64_t[:, ::1] exactly = np.zeros((2, n_words), np.uint64)  # The rows in no kept rule, and in one.
    cdef double covered = 0, errors = 0, now = bits_to_name(total, wanted), more, more_errors, bits
    cdef uint64_t word, bit
    cdef bint changed = True
    cdef int sign
    exactly[0, :] = ~<uint64_t>0
    while changed:
        changed = False
        PyErr_CheckSignals()
        for i in range(covers.shape[0]):
            sign, more, more_errors = 1 - 2 * kept[i], 0, 0
            for w in range(n_words):
                word = covers[i, w] & exactly[kept[i], w]
                if word:
                    more += weigh(word, weights, w)
                    more_errors += weigh(word & wrong[w], weights, w)
            more, more_errors = covered + sign * more, errors + sign * more_errors
            bits = bits_to_name(more, more_errors) + bits_to_name(total - more, wanted - (more - more_errors))
            if not bits + sign * costs[i] < now - 1e-6 - 1e-12 * total:
                continue
            covered, errors, now, kept[i], changed = more, more_errors, bits, 1 - kept[i], True
            for w in range(n_words):
                word = covers[i, w]
                while word:
                    row, bit = 64 * w + lowest(word), word & (~word + 1)
                    times[row] += sign
                    exactly[0, w] = exactly[0, w] & ~bit | (bit if times[row] == 0 else 0)
                    exactly[1, w] = exactly[1, w] & ~bit | (bit if times[row] == 1 else 0)
                    word ^= bit
    return result.view(bool)
