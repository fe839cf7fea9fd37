from libc.stdint cimport int32_t, int64_t

from dtcore.kernels.tagging.contexts cimport Context, TokenPosition, Tokens
from dtcore.kernels.tagging.lexicon cimport MAX_CANDIDATES, Lexicon
from dtcore.kernels.tagging.maxent cimport Maxent
from dtcore.kernels.tagging.transitions cimport SpanRole

# A candidate's row, as `TagEvidence.columns` names it: these codes, these summaries, then its lead by each piece.
cdef enum:
    OWN_TAG, RIVAL_TAG, NEXT_TAG, N_CODES
cdef enum:
    LOG_ODDS, LOG_ODDS_BY_WORDS, WORD_COUNT, N_SUMMARIES

cdef enum:  # The pieces of evidence before those of contexts. The last may be absent.
    LEXICON_PIECE, SPELLING_PIECE, PRIOR_PIECE, MAXENT_PIECE

cdef enum:
    N_RECENT = 4  # The tokens whose shortlists are kept: a power of two, and more than AHEAD.


cdef struct TagCandidate:
    int32_t tag
    float by_words  # Its probability before other tags are considered,
    float by_all  # and after.
    float* ratios  # For each piece of evidence, how many times likelier it makes the tag; then its logarithm.
    float* probabilities  # For each piece, the probability that it gives, for those that back off to it.


cdef struct Shortlist:
    TokenPosition at
    int32_t n
    int32_t word_count
    int32_t best  # By all the evidence.
    int32_t second
    TagCandidate each[MAX_CANDIDATES]


cdef class CandidateScorer:
    cdef Tokens tokens
    cdef Lexicon lexicon
    cdef const Context* pieces  # Only those from n_lexical on are valid.
    cdef const SpanRole* roles
    cdef const float[:, :, ::1] weights
    cdef object arrays
    cdef Maxent maxent  # Its weights are NULL if there is none.
    cdef int32_t n_lexical, n_word_pieces, n_pieces, n_tags
    cdef float floor
    cdef float* memory  # Of all `ratios` and `probabilities`.
    cdef Shortlist recent[N_RECENT]

    cdef void forget(self, Py_ssize_t n_types) noexcept nogil
    cdef Shortlist* shortlist(self, int64_t token) noexcept nogil
    cdef void find_ratios(self, Shortlist* candidates, int32_t first, int32_t last, int32_t* nearby) noexcept nogil
    cdef int32_t score(self, Shortlist* candidates, int32_t* nearby) noexcept nogil
    cdef void describe(self, const Shortlist* candidates, int32_t k, int32_t* codes, double* numbers) noexcept nogil
