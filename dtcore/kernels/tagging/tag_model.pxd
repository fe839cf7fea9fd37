from libc.stdint cimport int32_t, int64_t, uint64_t

from dtcore.kernels.predict.distribution cimport Paths
from dtcore.kernels.predict.pack cimport PackedQueries
from dtcore.kernels.predict.route cimport RoutedRow
from dtcore.kernels.tagging.candidates cimport CandidateScorer
from dtcore.kernels.tagging.lexicon cimport AllowedTags
from dtcore.kernels.tagging.transitions cimport SpanRole


cdef struct TagTree:
    const PackedQueries* queries
    const Paths* paths  # If the classes are tags,
    const double* answers  # else each node's probability that a candidate is right, or its step in a boosted score.


cdef struct WordColumn:  # Its cells are known before tagging. They are numbers, or codes, or sets.
    const double* numbers
    const int32_t* codes
    const int64_t* set_start
    const int32_t* set_items
    int32_t column


# A column that reads earlier tags, such as Tag(-2) & Word(0). Its level is found by a key: that of its other parts,
# plus factors[k] x the level of the tag back[k] places before, for each of its n_parts tags.
cdef struct HistoryColumn:
    const int32_t* back
    const uint64_t* factors
    const uint64_t* keys  # Rising.
    const int32_t* levels  # For each of `keys`.
    Py_ssize_t n_keys
    int32_t n_parts
    int32_t column


cdef class TagModel:
    cdef TagTree* trees
    cdef HistoryColumn* histories
    cdef const SpanRole* roles
    cdef const int32_t[::1] tag_levels
    cdef const int32_t[::1] roots  # Of boosted trees, which all lie in trees[0]; or none.
    cdef list arrays
    cdef int32_t n_trees, n_histories, n_tags, n_columns, n_templates
    cdef int32_t reach  # How many earlier tags are read.
    cdef double scorer_share


cdef class TagPredictor:
    cdef TagModel model
    cdef CandidateScorer scorer
    cdef AllowedTags allowed
    cdef float judged_floor
    cdef WordColumn* word_columns
    cdef const uint64_t** word_keys
    cdef list arrays
    cdef int32_t n_word_columns
    cdef Py_ssize_t n_tokens
    cdef RoutedRow row
    cdef int32_t* nearby_memory
    cdef int32_t* nearby  # nearby[offset] is the tag that far from the token, from -model.reach to AHEAD.
    cdef int32_t* tags
    cdef double* probabilities

    cdef int32_t predict(self, int64_t token, bint at_end, bint with_unlikely) noexcept nogil
    cdef void fill_row(self, int64_t token) noexcept nogil
    cdef int32_t among_all(self, int64_t token, int32_t before, bint at_end) noexcept nogil
    cdef int32_t among_candidates(self, int64_t token) noexcept nogil
    cdef double judge(self, double by_scorer) noexcept nogil
    cdef int32_t add_allowed(self, int64_t token, int32_t before, bint at_end) noexcept nogil
    cdef int32_t add_unlikely(self, int64_t token, int32_t before, bint at_end, int32_t n) noexcept nogil
