"""Which tags are a token's candidates: its word's likely ones and those that its contexts propose, or the allowed."""

from libc.stdint cimport uint64_t
from libc.stdlib cimport free
from libc.string cimport memcpy, memset

from dtcore.kernels.common.memory cimport allocate, allocate_zeros
from dtcore.kernels.tagging.contexts cimport (
    Context, KeySlot, OutcomeCount, count_of, find_slot, key_of, position_of, prefetch_list, prefetch_slot, reads_tags
)

import numpy as np

cdef enum:
    MAX_LEVELS = 32

cdef float PROPOSED = 0.2  # A proposer names each tag to which its own counts give this probability.
cdef float LEAST_GUESS = 1e-4  # No guess is 0, since its logarithm will be taken.


cdef class AllowedTags:
    """Token i must have one of tags[start[i]:start[i + 1]], which rise and are below `n_tags`. None means any."""

    def __cinit__(self, start, tags, int32_t n_tags):
        self.start, self.tags = start, tags
        if start[0] != 0 or start[len(start) - 1] != len(tags) or (np.diff(start) < 0).any():
            raise ValueError("expected a run of tags for each token")
        if len(tags) and not 0 <= tags.min() <= tags.max() < n_tags:
            raise ValueError("expected the codes of tags")


cdef class Lexicon:
    """P(tag | word), backed off from the word to its other casings, its suffixes and its shape.

    The first `n_levels` contexts are its levels, most general first; `n_guessing` of them read only spelling. Each is
    (counts + alpha x the level before) / (total + alpha). With an alpha of 1, a word that was met three times, always
    as NOUN, gives 3/4 to NOUN and leaves 1/4 for the more general levels to share out in the same way.

    A tag under `floor` times as likely as the best is left out, unless one of the contexts `proposers` makes it likely
    for the token. A word type is worked out once, so counts must not change while this lives; one thread may use it.
    """

    def __cinit__(
        self, Tokens tokens not None, int32_t n_guessing, int32_t n_levels, float floor,
        const int32_t[::1] proposers not None, AllowedTags allowed
    ):
        cdef int32_t k
        if not 0 < n_guessing < n_levels <= min(tokens.contexts.n, <int32_t>MAX_LEVELS):
            raise ValueError("the lexicon is damaged")
        for k in range(n_levels):
            if reads_tags(&tokens.contexts.each[k]):
                raise ValueError("the lexicon is damaged")
        for k in range(proposers.shape[0]):
            if not 0 <= proposers[k] < tokens.contexts.n or reads_tags(&tokens.contexts.each[proposers[k]]):
                raise ValueError("the lexicon is damaged")
        if allowed is not None and allowed.start.shape[0] != tokens.types.shape[0] + 1:
            raise ValueError("expected a run of tags for each token")
        self.proposers, self.allowed = proposers, allowed
        self.tokens, self.n_guessing, self.n_levels, self.floor = tokens, n_guessing, n_levels, floor
        self.by_type = <WordTags*>allocate_zeros(tokens.n_types * sizeof(WordTags))
        self.pool = <LexiconTag*>allocate(tokens.n_types * MAX_CANDIDATES * sizeof(LexiconTag))
        self.by_tag = <LexiconTag*>allocate_zeros(tokens.contexts.n_tags * sizeof(LexiconTag))
        self.met = <int32_t*>allocate((tokens.contexts.n_tags + 1) * sizeof(int32_t))

    def __dealloc__(self):
        free(self.by_type)
        free(self.pool)
        free(self.by_tag)
        free(self.met)

    def rivals(self, const int32_t[::1] tags not None, Py_ssize_t first, Py_ssize_t last, Py_ssize_t width):
        """For the tokens first:last: whether each one's tag is a candidate; and the first `width` others, then -1."""
        self.tokens.check(first, last, tags)
        is_candidate, others = np.zeros(last - first, np.uint8), np.full((last - first, width), -1, np.int32)
        cdef unsigned char[::1] found = is_candidate
        cdef int32_t[:, ::1] out = others
        cdef TokenPosition at
        cdef WordTags word
        cdef Py_ssize_t i, k, n
        with nogil:
            for i in range(first, last):
                at, n = position_of(self.tokens, i), 0
                word = self.candidates(&at)
                for k in range(word.n):
                    if word.tags[k].tag == tags[i]:
                        found[i - first] = True
                    elif n < width:
                        out[i - first, n] = word.tags[k].tag
                        n += 1
        return is_candidate.view(bool), others

    cdef WordTags candidates(self, const TokenPosition* at) noexcept nogil:
        """At least one. They last until the next call."""
        cdef WordTags word = self.look_up(at)[0]
        cdef int32_t i, n = n_allowed(self.allowed, at.token)
        if n:
            word.tags, word.n = &self.own[0], 0
            for i in range(n):
                insert(&word, self.weigh(at, self.allowed.tags[self.allowed.start[at.token] + i]))
        elif self.proposers.shape[0]:
            memcpy(&self.own[0], word.tags, word.n * sizeof(LexiconTag))
            word.tags = &self.own[0]
            self.add_proposed(at, &word)
        return word

    cdef void add_proposed(self, const TokenPosition* at, WordTags* word) noexcept nogil:
        """In a full list they take places in its less likely half."""
        cdef const Context* context
        cdef const KeySlot* slot
        cdef const OutcomeCount* listed
        cdef OutcomeCount only
        cdef int32_t k, i, n_replaced = 0
        for k in range(self.proposers.shape[0]):
            context = &self.tokens.contexts.each[self.proposers[k]]
            slot = find_slot(&context.counts, key_of(self.tokens, context, at, NULL))
            only = OutcomeCount(slot.start, slot.total)
            listed = context.counts.listed + slot.start if slot.n_listed > 1 else &only
            for i in range(slot.n_listed):
                if listed[i].count < PROPOSED * (slot.total + context.alpha) or has_tag(word, listed[i].outcome):
                    continue
                if word.n < MAX_CANDIDATES:
                    word.tags[word.n] = self.weigh(at, listed[i].outcome)
                    word.n += 1
                elif 2 * n_replaced < MAX_CANDIDATES:
                    word.tags[MAX_CANDIDATES // 2 + n_replaced] = self.weigh(at, listed[i].outcome)
                    n_replaced += 1

    cdef LexiconTag weigh(self, const TokenPosition* at, int32_t tag) noexcept nogil:
        """What `rank` would give for any one tag. O(levels)."""
        cdef LexiconTag found = LexiconTag(tag, 0, 0)
        cdef const Context* level
        cdef const KeySlot* slot
        cdef int32_t k
        for k in range(self.n_levels):
            level = &self.tokens.contexts.each[k]
            slot = find_slot(&level.counts, key_of(self.tokens, level, at, NULL))
            found.probability = count_of(&level.counts, slot, tag) + level.alpha * found.probability
            found.probability /= slot.total + level.alpha
            if k < self.n_guessing:
                found.guess = found.probability + LEAST_GUESS
        found.probability = max(found.probability, <float>1e-7)
        return found

    cdef void forget(self, Py_ssize_t n_types) noexcept nogil:
        """Before other words take the places of the first n_types, which are all that were met."""
        memset(self.by_type, 0, n_types * sizeof(WordTags))
        self.n_pooled = 0

    cdef const WordTags* look_up(self, const TokenPosition* at) noexcept nogil:
        cdef WordTags* word = &self.by_type[self.tokens.types[at.token]]
        if word.n == 0:
            word.tags = self.pool + self.n_pooled
            self.rank(at, self.floor, word)
            self.n_pooled += word.n
        return word

    cdef void rank(self, const TokenPosition* at, float floor, WordTags* out) noexcept nogil:
        """Overwrite out.tags[:MAX_CANDIDATES] with at least one tag. Costs O(the tags that the levels have met)."""
        cdef const Context* levels = self.tokens.contexts.each
        cdef uint64_t[MAX_LEVELS] keys
        cdef const KeySlot* slots[MAX_LEVELS]
        cdef const OutcomeCount* listed
        cdef OutcomeCount only
        cdef LexiconTag* sums
        cdef float left = 1, left_to_guess = 1, per_count, best = 0
        cdef int32_t k, i, n_met = 0
        cdef bint guessing
        for k in range(self.n_levels):
            keys[k] = key_of(self.tokens, &levels[k], at, NULL)
            prefetch_slot(&levels[k].counts, keys[k])
        for k in range(self.n_levels):
            slots[k] = find_slot(&levels[k].counts, keys[k])
            prefetch_list(&levels[k].counts, slots[k])
            out.word_count = slots[k].total  # The last level is the word itself.
        for k in range(self.n_levels - 1, -1, -1):
            if k == self.n_guessing - 1:  # The guess is also evidence of its own, so it shares out a whole 1.
                left_to_guess, left = left, 1
            guessing = k < self.n_guessing
            if guessing and (left < 0.1 * floor or left_to_guess * left < 0.05 * floor):
                break  # What is left could hardly lift a tag over the floor.
            only = OutcomeCount(slots[k].start, slots[k].total)
            listed = levels[k].counts.listed + slots[k].start if slots[k].n_listed > 1 else &only
            per_count = left / (slots[k].total + levels[k].alpha)
            left = per_count * levels[k].alpha
            for i in range(slots[k].n_listed):
                if per_count * listed[i].count > 0:
                    sums = &self.by_tag[listed[i].outcome]
                    self.met[n_met] = listed[i].outcome
                    n_met += sums.probability == 0 and sums.guess == 0
                    if guessing:
                        sums.guess += per_count * listed[i].count
                    else:
                        sums.probability += per_count * listed[i].count
        for i in range(n_met):
            sums = &self.by_tag[self.met[i]]
            sums.probability += left_to_guess * sums.guess
            best = max(best, sums.probability)
        out.n = 0
        for i in range(n_met):
            sums = &self.by_tag[self.met[i]]
            if not sums.probability <= floor * best:
                insert(out, LexiconTag(self.met[i], sums.probability, sums.guess + LEAST_GUESS))
            sums.probability = sums.guess = 0
        if out.n == 0:
            insert(out, LexiconTag(0, 1, 1))


cdef inline bint has_tag(const WordTags* word, int32_t tag) noexcept nogil:
    cdef int32_t k
    for k in range(word.n):
        if word.tags[k].tag == tag:
            return True
    return False


cdef inline void insert(WordTags* word, LexiconTag new) noexcept nogil:
    """Keep the likeliest MAX_CANDIDATES, in order."""
    if word.n == MAX_CANDIDATES and new.probability <= word.tags[word.n - 1].probability:
        return
    word.n += word.n < MAX_CANDIDATES
    cdef int32_t k = word.n - 1
    while k and word.tags[k - 1].probability < new.probability:
        word.tags[k] = word.tags[k - 1]
        k -= 1
    word.tags[k] = new
