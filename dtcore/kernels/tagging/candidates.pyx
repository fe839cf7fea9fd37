"""A token's candidate tags, the evidence of each context for them, and the rows that a tree sees of that.

A piece of evidence is P(tag | its context) / P(tag | the context's parent). Say the lexicon gives "can" AUX 0.9 and
NOUN 0.1, and a DET before a word makes AUX 0.02 times and NOUN 3 times as likely. With weights of 1 the products are
0.018 and 0.3, so NOUN gets 0.94. Its lead over AUX is log(0.1 / 0.9) by the first piece, log(3 / 0.02) by the second.
"""

from libc.stdint cimport uint64_t
from libc.stdlib cimport free
from libc.string cimport memcpy

from dtcore.kernels.common.memory cimport allocate
from dtcore.kernels.tagging.contexts cimport (
    AHEAD, BACK, PRIOR, HashedCounts, KeySlot, copy_nearby, count_of, find_slot, key_of, position_of, prefetch_list,
    prefetch_slot, reads_tags,
)
from dtcore.kernels.tagging.lexicon cimport WordTags
from dtcore.kernels.tagging.maxent cimport bind_maxent, move_to, score_of
from dtcore.kernels.tagging.softmax cimport softmax
from dtcore.kernels.tagging.transitions cimport is_legal

import numpy as np

cdef enum:
    MAX_PIECES = 256
    MAX_NEXT = 4  # Evidence from the next tag is averaged over this many of the next token's candidates.
    MAX_KEPT = 12

cdef enum:  # The stages of scoring, as in dtcore/nlp/tagging/evidence.py.
    BY_WORDS, BY_ALL, FOR_TREE


cdef class CandidateScorer:
    """The contexts after the lexicon's are pieces of evidence; the first `n_word_contexts` of them read no tags.

    A candidate's probability follows the weighted product of the pieces' ratios. `weights` is 2 (by words, by all) x 3
    (the word is unknown, rare, common) x pieces. Candidates under `floor` times as likely as the best by words are
    dropped. `maxent` holds the weights of maxent.pyx, or is None. One thread may use it.
    """

    def __cinit__(
        self, Lexicon lexicon not None, int32_t n_word_contexts, const float[:, :, ::1] weights,
        const int32_t[:, ::1] roles, float floor, const float[::1] maxent
    ):
        cdef const Context* piece
        cdef int32_t i, k
        self.lexicon, self.tokens, self.n_tags = lexicon, lexicon.tokens, lexicon.tokens.contexts.n_tags
        self.n_lexical = MAXENT_PIECE + (maxent is not None)
        self.n_word_pieces = self.n_lexical + n_word_contexts
        self.n_pieces = self.n_lexical + self.tokens.contexts.n - lexicon.n_levels
        if (
            not self.n_lexical <= self.n_word_pieces <= self.n_pieces <= MAX_PIECES
            or lexicon.n_levels < self.n_lexical
            or (weights.shape[0], weights.shape[1], weights.shape[2]) != (2, 3, self.n_pieces)
            or (roles.shape[0], roles.shape[1]) != (self.n_tags + 1, 4)
        ):
            raise ValueError("the weights do not fit the evidence")
        self.pieces = self.tokens.contexts.each + lexicon.n_levels - self.n_lexical
        for k in range(self.n_lexical, self.n_pieces):
            piece = &self.pieces[k]
            if PRIOR < piece.parent < lexicon.n_levels or (k < self.n_word_pieces and reads_tags(piece)):
                raise ValueError("a context is damaged")
        if maxent is not None:
            bind_maxent(&self.maxent, self.tokens, lexicon.n_levels + n_word_contexts, maxent)
        self.weights, self.roles, self.floor = weights, <const SpanRole*>&roles[0, 0], floor
        self.arrays = roles, maxent
        self.memory = <float*>allocate(N_RECENT * MAX_CANDIDATES * 2 * self.n_pieces * sizeof(float))
        for i in range(N_RECENT):
            self.recent[i].at.token = -1
            for k in range(MAX_CANDIDATES):
                self.recent[i].each[k].ratios = self.memory + (i * MAX_CANDIDATES + k) * 2 * self.n_pieces
                self.recent[i].each[k].probabilities = self.recent[i].each[k].ratios + self.n_pieces

    def __dealloc__(self):
        free(self.memory)

    cdef void forget(self, Py_ssize_t n_types) noexcept nogil:
        """Before other tokens take the places of those met, which had only the first n_types word types."""
        cdef int32_t i
        for i in range(N_RECENT):
            self.recent[i].at.token = -1
        self.lexicon.forget(n_types)

    cdef Shortlist* shortlist(self, int64_t token) noexcept nogil:
        """The token's candidates, best first by words. They last until a token N_RECENT places away is asked for."""
        cdef Shortlist* candidates = &self.recent[token & (N_RECENT - 1)]
        if candidates.at.token == token:
            return candidates
        candidates.at = position_of(self.tokens, token)
        cdef WordTags word = self.lexicon.candidates(&candidates.at)
        cdef const float* weights = &self.weights[<int>BY_WORDS, frequency_class(word.word_count), 0]
        cdef TagCandidate* each = candidates.each
        cdef TagCandidate moved
        cdef float[MAX_CANDIDATES] scores
        cdef int32_t k, i, n = word.n
        candidates.n, candidates.word_count = n, word.word_count
        for k in range(n):
            each[k].tag, each[k].by_words = word.tags[k].tag, 1
            each[k].ratios[<int>LEXICON_PIECE] = each[k].probabilities[<int>LEXICON_PIECE] = word.tags[k].probability
            each[k].ratios[<int>SPELLING_PIECE] = word.tags[k].guess
            each[k].ratios[self.n_lexical - 1] = 1  # The maxent piece, if any, has no ratio but only its logarithm.
            each[k].ratios[<int>PRIOR_PIECE] = self.tokens.contexts.priors[0, each[k].tag]
        if n == 1:
            return candidates
        self.find_ratios(candidates, self.n_lexical, self.n_word_pieces, NULL)
        if self.maxent.weights != NULL:
            move_to(&self.maxent, self.tokens, &candidates.at)
        for k in range(n):
            take_logs(each[k].ratios, self.n_word_pieces)
            if self.maxent.weights != NULL:
                each[k].ratios[<int>MAXENT_PIECE] = score_of(&self.maxent, self.tokens, each[k].tag)
            scores[k] = dot(each[k].ratios, weights, self.n_word_pieces)
        softmax(scores, n)
        for k in range(n):  # An insertion sort.
            each[k].by_words = scores[k]
            moved, i = each[k], k
            while i and each[i - 1].by_words < moved.by_words:
                each[i] = each[i - 1]
                i -= 1
            each[i] = moved
        while self.floor and n > 1 and (n > MAX_KEPT or each[n - 1].by_words < self.floor * each[0].by_words):
            n -= 1
        candidates.n = n
        return candidates

    cdef void find_ratios(self, Shortlist* candidates, int32_t first, int32_t last, int32_t* nearby) noexcept nogil:
        """Set the ratios of pieces first:last. `nearby` holds the earlier tags, or is NULL if the pieces read none.

        The later tags are not chosen yet, so nearby[1:3] is overwritten with those that are likely by words.
        """
        cdef uint64_t[MAX_PIECES * MAX_NEXT] keys
        cdef const HashedCounts* tables[MAX_PIECES * MAX_NEXT]
        cdef const KeySlot* slots[MAX_PIECES * MAX_NEXT]
        cdef const KeySlot* slot
        cdef float[MAX_NEXT] next_weights
        cdef float[MAX_CANDIDATES] own  # The part of each probability that comes from the piece's own counts.
        cdef const Shortlist* following = NULL
        cdef const Context* piece
        cdef TagCandidate* each = candidates.each
        cdef float backoff, per_count, parent_weight
        cdef int32_t j, k, f, parent, n = 0, n_next = 1
        next_weights[0] = 1
        if nearby != NULL:
            nearby[1] = nearby[2] = self.n_tags
            if candidates.at.token + 2 < candidates.at.end:
                nearby[2] = self.shortlist(candidates.at.token + 2).each[0].tag
            if candidates.at.token + 1 < candidates.at.end:
                following = self.shortlist(candidates.at.token + 1)
                n_next = weigh_likeliest(following, next_weights)
        # Three passes, so that the cache misses of the slots overlap, and then those of their lists.
        for j in range(first, last):
            piece = &self.pieces[j]
            for f in range(n_next if piece.looks_ahead else 1):
                if following != NULL:
                    nearby[1] = following.each[f].tag
                keys[n], tables[n] = key_of(self.tokens, piece, &candidates.at, nearby), &piece.counts
                prefetch_slot(&piece.counts, keys[n])
                n += 1
        for j in range(n):
            slots[j] = find_slot(tables[j], keys[j])
            prefetch_list(tables[j], slots[j])
        n = 0
        for j in range(first, last):
            piece, parent_weight = &self.pieces[j], 0
            for k in range(candidates.n):
                own[k] = 0
            for f in range(n_next if piece.looks_ahead else 1):
                slot = slots[n]
                n += 1
                per_count = (next_weights[f] if piece.looks_ahead else 1) / (slot.total + piece.alpha)
                parent_weight += per_count * piece.alpha
                for k in range(candidates.n if slot.total else 0):
                    own[k] += per_count * count_of(&piece.counts, slot, piece.outcomes[each[k].tag])
            parent = LEXICON_PIECE if piece.parent < 0 else piece.parent - self.lexicon.n_levels + self.n_lexical
            for k in range(candidates.n):
                backoff = piece.prior[each[k].tag] if piece.parent == PRIOR else each[k].probabilities[parent]
                each[k].probabilities[j] = own[k] + parent_weight * backoff
                each[k].ratios[j] = own[k] / backoff + parent_weight

    cdef int32_t score(self, Shortlist* candidates, int32_t* nearby) noexcept nogil:
        """Set `by_all`, 0 for a tag that may not follow nearby[-1], and return how many may. Overwrites nearby[1:3]."""
        cdef const float* weights = &self.weights[<int>BY_ALL, frequency_class(candidates.word_count), 0]
        cdef TagCandidate* each = candidates.each
        cdef float[MAX_CANDIDATES] scores
        cdef int32_t[MAX_CANDIDATES] legal
        cdef int32_t k, n = 0, best = -1, second = -1
        cdef bint at_end = candidates.at.token + 1 == candidates.at.end
        for k in range(candidates.n):
            legal[n] = k
            each[k].by_all = is_legal(self.roles, (nearby - 1)[0], each[k].tag, at_end)
            n += each[k].by_all > 0
        if n <= 1:
            return n
        self.find_ratios(candidates, self.n_word_pieces, self.n_pieces, nearby)
        for k in range(n):
            take_logs(each[legal[k]].ratios + self.n_word_pieces, self.n_pieces - self.n_word_pieces)
            scores[k] = dot(each[legal[k]].ratios, weights, self.n_pieces)
        softmax(scores, n)
        for k in range(n):
            each[legal[k]].by_all = scores[k]
            if best < 0 or scores[k] > each[best].by_all:
                best, second = legal[k], best
            elif second < 0 or scores[k] > each[second].by_all:
                second = legal[k]
        candidates.best, candidates.second = best, second
        return n

    cdef void describe(self, const Shortlist* candidates, int32_t k, int32_t* codes, double* numbers) noexcept nogil:
        """Overwrite the row of candidate k, after `score`. Its rival is the best of the other candidates."""
        cdef const TagCandidate* own = &candidates.each[k]
        cdef int32_t other = candidates.second if k == candidates.best else candidates.best
        cdef const TagCandidate* rival = &candidates.each[other]
        cdef int64_t following = candidates.at.token + 1
        cdef int32_t j, count = candidates.word_count
        codes[<int>OWN_TAG], codes[<int>RIVAL_TAG], codes[<int>NEXT_TAG] = own.tag, rival.tag, self.n_tags
        if following < candidates.at.end:
            codes[<int>NEXT_TAG] = self.recent[following & (N_RECENT - 1)].each[0].tag
        numbers[<int>LOG_ODDS] = rounded(log_odds(own.by_all), 8)
        numbers[<int>LOG_ODDS_BY_WORDS] = rounded(log_odds(own.by_words), 4)
        while count & (count - 1):  # Round down to a power of two.
            count &= count - 1
        numbers[<int>WORD_COUNT] = count
        for j in range(self.n_pieces):
            numbers[N_SUMMARIES + j] = rounded(own.ratios[j] - rival.ratios[j], 2)

    def rows(self, const int32_t[::1] tags not None, Py_ssize_t first, Py_ssize_t last, int stage):
        """(tokens, codes, numbers): a row for each candidate of those tokens first:last that have several.

        `tags` supplies the earlier tags. FOR_TREE gives the rows of `describe`. In the other stages the codes are the
        tag and the word's frequency class, and the numbers are log ratios. Costs O(tokens x candidates x pieces).
        """
        self.tokens.check(first, last, tags)
        cdef Py_ssize_t i, n = 0, size = (last - first) * min(self.n_tags, <int32_t>MAX_CANDIDATES)
        cdef int32_t k, j, width = self.n_word_pieces if stage == BY_WORDS else self.n_pieces
        width += N_SUMMARIES if stage == FOR_TREE else 0
        result = np.empty(size, np.int64), np.zeros((size, N_CODES), np.int32), np.empty((size, width), np.float32)
        cdef int64_t[::1] tokens = result[0]
        cdef int32_t[:, ::1] codes = result[1]
        cdef float[:, ::1] numbers = result[2]
        cdef int32_t[BACK + 1 + AHEAD] nearby
        cdef double[N_SUMMARIES + MAX_PIECES] described
        cdef Shortlist* candidates
        with nogil:
            for i in range(first, last):
                candidates = self.shortlist(i)
                copy_nearby(&tags[0], &candidates.at, self.n_tags, &nearby[BACK])
                if candidates.n == 1 or (stage != BY_WORDS and self.score(candidates, &nearby[BACK]) <= 1):
                    continue
                for k in range(candidates.n):
                    if stage != BY_WORDS and candidates.each[k].by_all == 0:
                        continue
                    if stage == FOR_TREE:
                        self.describe(candidates, k, &codes[n, 0], described)
                        for j in range(width):
                            numbers[n, j] = <float>described[j]
                    else:
                        codes[n, 0], codes[n, 1] = candidates.each[k].tag, frequency_class(candidates.word_count)
                        memcpy(&numbers[n, 0], candidates.each[k].ratios, width * sizeof(float))
                    tokens[n] = i
                    n += 1
        return tuple([part[:n].copy() for part in result])


cdef inline int32_t weigh_likeliest(const Shortlist* candidates, float* weights) noexcept nogil:
    """Write the probabilities of the likeliest few candidates, scaled to sum to 1, and return how many."""
    cdef int32_t k, n = min(candidates.n, <int32_t>MAX_NEXT)
    cdef float total = 0
    while n > 1 and candidates.each[n - 1].by_words < 0.03 * candidates.each[0].by_words:
        n -= 1
    for k in range(n):
        total += candidates.each[k].by_words
    for k in range(n):
        weights[k] = candidates.each[k].by_words / total
    return n


cdef inline int32_t frequency_class(int32_t word_count) noexcept nogil:
    """0 for an unknown word, 1 for a rare one, 2 for a common one."""
    return (word_count > 0) + (word_count > 10)


cdef inline float rounded(float x, float steps) noexcept nogil:
    """To one of 255 values, `steps` of them to the unit, so that growth can give each value a bin of its own."""
    x = x * steps + <float>127.5
    x = x if x > 0 else 0
    return (<int32_t>(x if x < 254 else 254) - 127) / steps


cdef inline float log_odds(float probability) noexcept nogil:
    return quick_log(probability / (<float>1.00001 - probability))


cdef inline float quick_log(float x) noexcept nogil:
    """The natural logarithm to five digits, in steps that compilers vectorise.

    x is split into 2**exponent and a factor near 1 (0x3F3504F3 is the root of 1/2), whose logarithm is a short series.
    """
    cdef int32_t bits, exponent
    memcpy(&bits, &x, 4)
    exponent = ((bits & 0x7FFFFFFF) - 0x3F3504F3) >> 23
    bits = (bits & 0x7FFFFFFF) - exponent * 0x800000
    memcpy(&x, &bits, 4)
    x = (x - <float>1) / (x + <float>1)
    return exponent * <float>0.69314718 + x * (<float>2 + x * x * (<float>0.66666667 + x * x * <float>0.4))


cdef inline void take_logs(float* values, int32_t n) noexcept nogil:
    cdef int32_t j
    for j in range(n):
        values[j] = quick_log(values[j])


cdef inline float dot(const float* values, const float* weights, int32_t n) noexcept nogil:
    cdef float even = 0, odd = values[n - 1] * weights[n - 1] if n & 1 else 0
    cdef int32_t j
    for j in range(0, n - 1, 2):
        even += values[j] * weights[j]
        odd += values[j + 1] * weights[j + 1]
    return even + odd
