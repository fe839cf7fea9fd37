from libc.stdint cimport int32_t, int64_t

from dtcore.kernels.tagging.contexts cimport TokenPosition, Tokens

cdef enum:
    MAX_CANDIDATES = 32


cdef struct LexiconTag:
    int32_t tag
    float probability
    float guess  # The probability from the word's spelling alone.


cdef struct WordTags:
    LexiconTag* tags  # The likeliest first.
    int32_t n
    int32_t word_count  # In training.


cdef class AllowedTags:
    cdef const int64_t[::1] start
    cdef const int32_t[::1] tags


cdef inline int32_t n_allowed(AllowedTags allowed, int64_t token) noexcept nogil:
    """0 if the token may have any tag."""
    return 0 if allowed is None else allowed.start[token + 1] - allowed.start[token]


cdef class Lexicon:
    cdef Tokens tokens
    cdef AllowedTags allowed
    cdef const int32_t[::1] proposers
    cdef int32_t n_guessing, n_levels
    cdef float floor
    cdef WordTags* by_type  # `n` is 0 until the word type is met.
    cdef LexiconTag* pool  # Holds their tags, in its first `n_pooled`.
    cdef Py_ssize_t n_pooled
    cdef LexiconTag* by_tag  # Sums for the word at hand; zeros between calls.
    cdef int32_t* met  # The tags that have a sum.
    cdef LexiconTag own[MAX_CANDIDATES]  # Of the last token whose candidates were not just its word's.

    cdef const WordTags* look_up(self, const TokenPosition* at) noexcept nogil
    cdef void rank(self, const TokenPosition* at, float floor, WordTags* out) noexcept nogil
    cdef LexiconTag weigh(self, const TokenPosition* at, int32_t tag) noexcept nogil
    cdef void add_proposed(self, const TokenPosition* at, WordTags* word) noexcept nogil
    cdef WordTags candidates(self, const TokenPosition* at) noexcept nogil
    cdef void forget(self, Py_ssize_t n_types) noexcept nogil
