"""A context is a few things near a token, its atoms. Tags are counted by their values.

An atom is a form of a word (its lower case, a suffix) or a view of a tag (all of it, or only its case), at an offset.
The context "tag[-1] & lower[0]" has the value (DET, "can") at the second word of "the Can", and counts one NOUN there.
"""

from libc.stdlib cimport free

from dtcore.kernels.common.memory cimport allocate_zeros

import numpy as np

cdef enum:
    PREFETCH_DISTANCE = 12  # In entries.
    SPARE_SLOTS = 32768  # Searches are short in an emptier table, and memory matters only in a large one.


def build_tables(list counted not None, int32_t n_outcomes):
    """A CountTable for each (entries, counts), whose entries rise. O(entries).

    They share one array, which is then large enough for NumPy to ask for huge pages. With small pages, finding a
    slot's page takes about as long as fetching the slot.
    """
    cdef CountTable table
    cdef list tables = [CountTable(n_outcomes) for _ in counted]
    cdef Py_ssize_t size = 0
    for table, (entries, counts) in zip(tables, counted):
        size += table.measure(entries, counts)
    memory = np.zeros(size * sizeof(KeySlot) // sizeof(int64_t) + 1, np.int64)
    cdef int64_t[::1] view = memory
    cdef KeySlot* unused = <KeySlot*>&view[0]
    for table, (entries, counts) in zip(tables, counted):
        table.memory = memory
        unused = table.fill(entries, counts, unused)
    return tables


cdef KeySlot[2] NO_SLOTS


cdef class CountTable:
    """How often each outcome came with each key: a hash table of sparse counts. Only `build_tables` fills one.

    An entry is 64 bits: a well-spread key, whose lowest `outcome_bits` give way to an outcome. The key's highest bits
    choose its slot, so rising entries fill the slots from left to right.
    """

    def __cinit__(self, int32_t n_outcomes):
        if n_outcomes < 1:
            raise ValueError("a table of counts needs outcomes")
        bits = int(n_outcomes).bit_length()
        self.counts = HashedCounts(&NO_SLOTS[0], <OutcomeCount*>&NO_SLOTS[0], 1, bits, n_outcomes)

    cdef Py_ssize_t measure(self, const uint64_t[::1] entries, const int32_t[::1] counts) except -1:
        """Check the entries, choose the table's size, and return it in slots. One has room for two listed counts."""
        if entries is None or counts is None or counts.shape[0] != entries.shape[0]:
            raise ValueError("a table of counts needs a count for each entry")
        cdef Py_ssize_t n = entries.shape[0], i, first = 0, n_keys = 0, n_listed = 0, place = -1
        cdef int32_t bits = self.counts.outcome_bits, n_outcomes = self.counts.n_outcomes
        cdef uint64_t mask = outcome_mask(&self.counts)
        cdef int64_t total = 0
        for i in range(n):
            total += counts[i]
            if <int64_t>(entries[i] & mask) >= n_outcomes or counts[i] < 1 or (i and entries[i] <= entries[i - 1]):
                raise ValueError("a table of counts is damaged")
            if i + 1 == n or entries[i] >> bits != entries[i + 1] >> bits:
                n_keys += 1
                n_listed += list_length(i + 1 - first, n_outcomes) if i > first else 0
                first = i + 1
        if max(total, <int64_t>n_listed) >= 2147483647:
            raise ValueError("a table of counts is too large")
        self.counts.n_homes = 1 + n_keys + n_keys // 3 + min(2 * n_keys, <Py_ssize_t>SPARE_SLOTS)
        # Keys arrive in the order of their slots, so those pushed past the end need room there, not a wrap-around.
        for i in range(n):
            if i == 0 or entries[i] >> bits != entries[i - 1] >> bits:
                place = max(place + 1, home_of(&self.counts, entries[i]))
        self.n_slots = max(<Py_ssize_t>self.counts.n_homes, place + 1) + 1
        return self.n_slots + (n_listed + 1) // 2

    cdef KeySlot* fill(self, const uint64_t[::1] entries, const int32_t[::1] counts, KeySlot* memory) noexcept:
        """Lay the measured table out in zeroed memory, and return where it ends."""
        cdef Py_ssize_t n = entries.shape[0], i = 0, k, first, outcome, n_listed = 0, place = -1
        cdef int32_t bits = self.counts.outcome_bits, n_outcomes = self.counts.n_outcomes
        cdef uint64_t mask = outcome_mask(&self.counts)
        cdef KeySlot* slot
        cdef OutcomeCount* listed
        self.counts.slots, self.counts.listed = memory, <OutcomeCount*>(memory + self.n_slots)
        while i < n:
            first = i
            while i < n and entries[i] >> bits == entries[first] >> bits:
                i += 1
            place = max(place + 1, home_of(&self.counts, entries[first]))
            slot = &self.counts.slots[place]
            slot[0] = KeySlot(<uint32_t>(entries[first] >> bits), 1, entries[first] & mask, counts[first])
            if i - first > 1:
                slot.n_listed, slot.start, slot.total = list_length(i - first, n_outcomes), n_listed, 0
                listed = self.counts.listed + n_listed
                n_listed += slot.n_listed
                for k in range(slot.n_listed):
                    listed[k].outcome = k
                for k in range(first, i):
                    outcome = entries[k] & mask
                    listed[outcome if slot.n_listed == n_outcomes else k - first] = OutcomeCount(outcome, counts[k])
                    slot.total += counts[k]
        return memory + self.n_slots + (n_listed + 1) // 2

    def add(self, const uint64_t[::1] entries not None, int32_t change):
        """Add `change` to the count of each entry that the table holds, in any order. O(entries)."""
        cdef uint64_t mask = outcome_mask(&self.counts)
        cdef Py_ssize_t i, n = entries.shape[0]
        cdef int32_t outcome
        cdef KeySlot* slot
        cdef OutcomeCount* listed
        with nogil:
            for i in range(n):
                prefetch_slot(&self.counts, entries[min(i + PREFETCH_DISTANCE, n - 1)])
                slot, outcome = find_slot(&self.counts, entries[i]), entries[i] & mask
                if slot.n_listed > 1 and outcome < self.counts.n_outcomes:
                    listed = find_listed(&self.counts, slot, outcome)
                    if listed.outcome == outcome:
                        listed.count += change
                        slot.total += change
                elif slot.n_listed == 1 and slot.start == outcome:
                    slot.total += change

    def get(self, uint64_t entry):
        """The count of the entry, and that of its key."""
        cdef const KeySlot* slot = find_slot(&self.counts, entry)
        cdef int32_t outcome = entry & outcome_mask(&self.counts)
        return count_of(&self.counts, slot, outcome) if outcome < self.counts.n_outcomes else 0, slot.total


cdef inline Py_ssize_t list_length(Py_ssize_t n_met, Py_ssize_t n_outcomes) noexcept nogil:
    """A key that met a sixth of the outcomes lists them all."""
    return n_outcomes if 6 * n_met >= n_outcomes else n_met


cdef class Contexts:
    """`contexts` holds (atoms, view, parent, alpha), and an atom is (source, offset).

    `views` is views x (tags + 1): what each tag, and then the sentence's edge, is reduced to. `priors` is
    views x tags. Until `bind` is called, every count is 0.
    """

    def __cinit__(self, contexts, int32_t n_forms, const int32_t[:, ::1] views, const float[:, ::1] priors):
        cdef Context* context
        cdef int32_t k, i, view, source, offset, n_views = views.shape[0]
        self.views, self.priors, self.n_forms = views, priors, n_forms
        self.n, self.n_tags = len(contexts), priors.shape[1]
        if priors.shape[0] != n_views or views.shape[1] != self.n_tags + 1 or not n_views or not self.n_tags:
            raise ValueError("the views of the tags are damaged")
        for view in range(n_views):
            for i in range(self.n_tags):
                if not 0 <= views[view, i] < self.n_tags:
                    raise ValueError("the views of the tags are damaged")
        self.each = <Context*>allocate_zeros(self.n * sizeof(Context))
        self.tables = [None] * self.n
        for k in range(self.n):
            context = &self.each[k]
            atoms, view, context.parent, context.alpha = contexts[k]
            if not (len(atoms) <= MAX_ATOMS and 0 <= view < n_views and LEXICON <= context.parent < k):
                raise ValueError("a context is damaged")
            context.outcomes, context.prior, context.n_atoms = &views[view, 0], &priors[view, 0], len(atoms)
            for i in range(context.n_atoms):
                source, offset = atoms[i]
                if not -n_views <= source < n_forms or (source < 0 and not -<int32_t>BACK <= offset <= AHEAD):
                    raise ValueError("a context is damaged")
                context.atoms[i] = Atom(source, offset)
                context.looks_ahead |= source < 0 and offset > 0
            self.bind(k, CountTable(self.n_tags))

    def __dealloc__(self):
        free(self.each)

    def bind(self, int32_t k, CountTable table not None):
        """Give context k its counts."""
        if not 0 <= k < self.n or table.counts.n_outcomes != self.n_tags:
            raise ValueError("these counts do not fit the context")
        self.tables[k], self.each[k].counts = table, table.counts


cdef class Tokens:
    """A corpus as contexts read it. `forms` is tokens x forms; the other arrays are those of a Corpus."""

    def __cinit__(
        self, Contexts contexts not None, const int32_t[:, ::1] forms, const int32_t[::1] types, Py_ssize_t n_types,
        const int32_t[::1] sentence, const int64_t[::1] start
    ):
        if not forms.shape[0] == types.shape[0] == sentence.shape[0] or forms.shape[1] != contexts.n_forms:
            raise ValueError("expected each form for each token")
        self.contexts, self.views, self.view_width = contexts, &contexts.views[0, 0], contexts.n_tags + 1
        self.forms, self.types, self.n_types = forms, types, n_types
        self.sentence, self.start = sentence, start

    cdef int check(self, Py_ssize_t first, Py_ssize_t last, const int32_t[::1] tags) except -1:
        if not 0 <= first <= last <= self.types.shape[0] or tags.shape[0] != self.types.shape[0]:
            raise IndexError("expected tokens of the corpus, and a tag for each")
        return 0

    def entries(self, int32_t k, const int32_t[::1] tags not None, Py_ssize_t first, Py_ssize_t last):
        """For tokens first:last, context k's key and their tag's outcome, as entries of a CountTable. O(tokens)."""
        self.check(first, last, tags)
        if not 0 <= k < self.contexts.n:
            raise IndexError(f"there is no context {k}")
        result = np.empty(last - first, np.uint64)
        cdef uint64_t[::1] out = result
        cdef const Context* context = &self.contexts.each[k]
        cdef uint64_t mask = outcome_mask(&context.counts)
        cdef int32_t[BACK + 1 + AHEAD] padded
        cdef const int32_t* nearby
        cdef Py_ssize_t i
        cdef TokenPosition at = TokenPosition(0, 0, 0)
        with nogil:
            for i in range(first, last):
                if i >= at.end:
                    at = position_of(self, i)
                at.token, nearby = i, &tags[i]
                if i - BACK < at.first or i + AHEAD >= at.end:
                    copy_nearby(&tags[0], &at, self.contexts.n_tags, &padded[BACK])
                    nearby = &padded[BACK]
                out[i - first] = key_of(self, context, &at, nearby) & ~mask | <uint64_t>context.outcomes[tags[i]]
        return result
