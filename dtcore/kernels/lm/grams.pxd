from libc.stdint cimport int32_t, uint32_t

from dtcore.kernels.lm.windows cimport BLOCK, MAX_ORDERS, TermRows, Windows


cdef struct RisingLists:
    const uint32_t* start
    const int32_t* items
    uint32_t n_items
    int32_t n_values  # Every item is below this.


cdef struct GramOrder:  # The arrays of a Grams, from dtcore.nlp.lm.grams.
    RisingLists histories
    RisingLists words
    const double* backoff
    const int32_t* counts  # NULL if there are `probabilities` instead.
    const uint32_t* total
    const double* discounts
    const double* probabilities


cdef struct Matches:  # For a block of rows.
    int32_t n_orders[BLOCK]  # How many orders have the row's history.
    uint32_t history[MAX_ORDERS][BLOCK]  # Its number in each.


cdef class GramTable:
    cdef GramOrder orders[MAX_ORDERS]
    cdef object grams
    cdef readonly int32_t n_orders, n_words

    cdef void match(self, Windows windows, Matches* matches) noexcept nogil
    cdef void write_terms(self, Windows windows, TermRows out) noexcept nogil
    cdef void write_probabilities(self, Windows windows, double* out) noexcept nogil
