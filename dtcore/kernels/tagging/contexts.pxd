from libc.stdint cimport int32_t, int64_t, uint32_t, uint64_t

from dtcore.kernels.common.memory cimport prefetch


cdef struct OutcomeCount:
    int32_t outcome
    int32_t count


cdef struct KeySlot:
    uint32_t check  # Bits of the key that did not choose the slot.
    int32_t n_listed  # 0 in an empty slot.
    int32_t start  # Of its list in `listed`. Most keys have one outcome, which stands here to save a cache miss.
    int32_t total


cdef struct HashedCounts:
    KeySlot* slots
    OutcomeCount* listed  # A key's outcomes rise. One that met many lists them all, so that none need be searched for.
    uint32_t n_homes  # The slots at which a search may start.
    int32_t outcome_bits
    int32_t n_outcomes


cdef class CountTable:
    cdef HashedCounts counts
    cdef object memory
    cdef Py_ssize_t n_slots

    cdef Py_ssize_t measure(self, const uint64_t[::1] entries, const int32_t[::1] counts) except -1
    cdef KeySlot* fill(self, const uint64_t[::1] entries, const int32_t[::1] counts, KeySlot* memory) noexcept


cdef inline uint64_t outcome_mask(const HashedCounts* counts) noexcept nogil:
    return (<uint64_t>1 << counts.outcome_bits) - 1


cdef inline Py_ssize_t home_of(const HashedCounts* counts, uint64_t key) noexcept nogil:
    """The first slot to try. It never falls as the key rises."""
    return <Py_ssize_t>((key >> 32) * counts.n_homes >> 32)


cdef inline void prefetch_slot(const HashedCounts* counts, uint64_t key) noexcept nogil:
    prefetch(counts.slots + home_of(counts, key))


cdef inline void prefetch_list(const HashedCounts* counts, const KeySlot* slot) noexcept nogil:
    prefetch(counts.listed + (slot.start if slot.n_listed > 1 else 0))


cdef inline KeySlot* find_slot(const HashedCounts* counts, uint64_t key) noexcept nogil:
    """The key's slot, or an empty one."""
    cdef KeySlot* slot = counts.slots + home_of(counts, key)
    while slot.n_listed and slot.check != <uint32_t>(key >> counts.outcome_bits):
        slot += 1
    return slot


cdef inline OutcomeCount* find_listed(const HashedCounts* counts, const KeySlot* slot, int32_t outcome) noexcept nogil:
    """In a slot's list of two or more, the last whose outcome is not larger, else the first."""
    cdef OutcomeCount* listed = counts.listed + slot.start
    cdef int32_t half, n = slot.n_listed
    if n == counts.n_outcomes:
        return listed + outcome
    while n > 1:
        half = n >> 1
        listed += half if listed[half].outcome <= outcome else 0
        n -= half
    return listed


cdef inline int32_t count_of(const HashedCounts* counts, const KeySlot* slot, int32_t outcome) noexcept nogil:
    if slot.n_listed <= 1:
        return slot.total if slot.start == outcome else 0
    cdef const OutcomeCount* listed = find_listed(counts, slot, outcome)
    return listed.count if listed.outcome == outcome else 0


cdef enum:
    MAX_ATOMS = 4
    BACK = 3  # A context reads tags from this far back
    AHEAD = 2  # to this far ahead.
    PRIOR = -1  # In place of a parent context.
    LEXICON = -2
    OUTSIDE = -3  # The code of any form beyond the ends of the sentence.


cdef struct Atom:
    int32_t source  # A column of the forms; or -1 - view, for a tag.
    int32_t offset  # From the token.


cdef struct Context:
    HashedCounts counts
    const int32_t* outcomes  # What each tag is counted as: a row of the views.
    const float* prior  # The share of each tag's outcome in the corpus.
    float alpha  # The weight of the parent's probability, in tokens.
    int32_t parent  # The context that it backs off to.
    bint looks_ahead  # Whether it reads a later tag.
    int32_t n_atoms
    Atom atoms[MAX_ATOMS]


cdef struct TokenPosition:  # A token, whose sentence is the tokens first:end.
    int64_t token
    int64_t first
    int64_t end


cdef class Contexts:
    cdef Context* each
    cdef const int32_t[:, ::1] views
    cdef const float[:, ::1] priors
    cdef list tables
    cdef int32_t n, n_tags, n_forms


cdef class Tokens:
    cdef Contexts contexts
    cdef const int32_t[:, ::1] forms
    cdef const int32_t[::1] types, sentence
    cdef const int64_t[::1] start
    cdef const int32_t* views  # Those of the contexts, nearer to hand.
    cdef Py_ssize_t n_types, view_width

    cdef int check(self, Py_ssize_t first, Py_ssize_t last, const int32_t[::1] tags) except -1


cdef inline bint reads_tags(const Context* context) noexcept nogil:
    cdef int32_t i
    for i in range(context.n_atoms):
        if context.atoms[i].source < 0:
            return True
    return False


cdef inline TokenPosition position_of(Tokens tokens, int64_t token) noexcept nogil:
    return TokenPosition(token, tokens.start[tokens.sentence[token]], tokens.start[tokens.sentence[token] + 1])


cdef inline uint64_t key_of(
    Tokens tokens, const Context* context, const TokenPosition* at, const int32_t* nearby
) noexcept nogil:
    """A hash of what the context reads at a token. nearby[offset] is the tag that far from it."""
    cdef uint64_t key = 1
    cdef int64_t token
    cdef int32_t i, code
    cdef Atom atom
    for i in range(context.n_atoms):
        atom = context.atoms[i]
        token = at.token + atom.offset
        if atom.source < 0:
            code = tokens.views[(-1 - atom.source) * tokens.view_width + nearby[atom.offset]]
        else:
            code = tokens.forms[token, atom.source] if at.first <= token < at.end else OUTSIDE
        key = ((key ^ (key >> 29)) + <uint64_t>code) * 0x9E3779B97F4A7C15ULL
    return key


cdef inline void copy_nearby(const int32_t* tags, const TokenPosition* at, int32_t edge, int32_t* out) noexcept nogil:
    """Overwrite out[-BACK:AHEAD + 1] with the tags around a token. Outside the sentence the tag is `edge`."""
    cdef int64_t offset
    for offset in range(-<int64_t>BACK, AHEAD + 1):
        out[offset] = tags[at.token + offset] if at.first <= at.token + offset < at.end else edge
