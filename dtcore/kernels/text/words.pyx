"""Words into codes and back, and what templates read of them: a word's spellings, and the set of those in a window."""

from libc.stdint cimport int32_t, int64_t, uint32_t, uint64_t
from libc.string cimport memcpy, memmove

from dtcore.kernels.common.bisect cimport count_below
from dtcore.kernels.common.memory cimport prefetch, release, reserve
from dtcore.kernels.common.query cimport UNSEEN_CODE

import numpy as np

cdef extern from "Python.h":
    void PyObject_GC_UnTrack(void*)
    uint32_t PyUnicode_ReadChar(object text, Py_ssize_t index)


cdef class WordCoder:
    """Numbers values in their order of arrival, and keeps 4 bytes for each that it is given."""

    cdef readonly dict index
    cdef readonly Py_ssize_t size
    cdef int32_t* kept

    def __cinit__(self):
        self.index = {}

    def __dealloc__(self):
        release(&self.kept)

    def add(self, values):
        """Append the codes of the values. O(values)."""
        for value in values:
            code = self.index.get(value)
            if code is None:
                code = self.index[value] = len(self.index)
            reserve(&self.kept, self.size + 1)
            self.kept[self.size] = code
            self.size += 1

    def codes(self):
        """A copy of the codes so far."""
        result = np.empty(self.size, np.int32)
        cdef int32_t[::1] view = result
        if self.size:
            memcpy(&view[0], self.kept, self.size * sizeof(int32_t))
        return result


def tagged_sentences(
    list words, const int32_t[::1] word_codes, list tags, const int32_t[::1] tag_codes, const int64_t[::1] start
):
    """A list of pairs for each sentence start[s]:start[s + 1]. `words` and `tags` hold strings. O(tokens)."""
    cdef Py_ssize_t s, i
    cdef list sentence, sentences = []
    cdef list latest = [None] * len(words)  # A word mostly keeps its tag, so its last pair can serve again.
    cdef tuple pair
    for s in range(start.shape[0] - 1):
        sentence = [None] * (start[s + 1] - start[s])
        for i in range(start[s], start[s + 1]):
            pair, tag = latest[word_codes[i]], tags[tag_codes[i]]
            if pair is None or pair[1] is not tag:
                pair = latest[word_codes[i]] = (words[word_codes[i]], tag)
                # Two strings can be in no cycle, which would take the collector longer to find than this loop takes.
                PyObject_GC_UnTrack(<void*>pair)
            sentence[i - start[s]] = pair
        sentences.append(sentence)
    return sentences


cpdef enum Transform:  # The spellings: what templates read of a word alone.
    WORD
    LOWER
    PREFIX
    SUFFIX
    SHAPE
    CAPITAL

cdef enum:
    MAX_RUNS = 8
    MAX_SPELLINGS = 1024


cdef struct SpellingSlot:
    uint64_t key  # 0 in an empty slot.
    Py_ssize_t code


cdef dict CLASSES = {}  # Remembers `class_of`.


cdef str class_of(str letter):
    import unicodedata

    category = unicodedata.category(letter)
    if category in ("Lo", "Lm"):
        # Scripts without case can differ (kanji, hiragana, katakana) as capitals do from small letters.
        script = unicodedata.name(letter, "").partition(" ")[0]
        return {"HIRAGANA": "h", "KATAKANA": "k", "KATAKANA-HIRAGANA": "k"}.get(script, "a")
    return {"Lu": "X", "Lt": "X", "Ll": "x", "Nd": "d", "Mn": "", "Mc": "", "So": "©"}.get(category, letter)


cdef str shape(str word):
    """The classes of the letters, each run of one class written once: "McCoy-2" is "XxXx-d"."""
    cdef str letter, letter_class, last = "", runs = ""
    cdef Py_ssize_t i
    for i in range(len(word)):
        letter = word[i : i + 1]
        letter_class = CLASSES.get(letter)
        if letter_class is None:
            letter_class = CLASSES[letter] = class_of(letter)
        if letter_class is not last and letter_class and letter_class != last:
            runs, last = runs + letter_class, letter_class
            if len(runs) == MAX_RUNS:
                break
    return runs


cdef str apply(Transform transform, Py_ssize_t length, str word, str lower):
    if transform == PREFIX:
        return lower[:length]
    if transform == SUFFIX:
        return lower[max(len(lower) - length, 0) :]
    if transform == SHAPE:
        return shape(word)
    if transform == CAPITAL:
        return "yes" if word[:1].isupper() else "no"
    return word if transform == WORD else lower


def spell(Transform transform, Py_ssize_t length, list words not None):
    """Each word, transformed. Only PREFIX and SUFFIX read `length`. O(letters)."""
    return [apply(transform, length, word, word if transform == WORD else word.lower()) for word in words]


cdef uint64_t key_of(str value, Py_ssize_t spelling) except 0:
    """A hash of both, never 0."""
    cdef uint64_t key = spelling + 1
    cdef Py_ssize_t i, n = len(value)
    for i in range(n):
        key *= 0x9E3779B97F4A7C15ULL
        key = (key ^ (key >> 29)) + PyUnicode_ReadChar(value, i)
    return (key + (<uint64_t>n << 32)) * 0xBF58476D1CE4E5B9ULL | 1


cdef class Speller:
    """The codes of several spellings, each a (transform, length, levels).

    `index` gives a known word's row of `table`, whose last two rows are for the start and the end of a sentence.
    Levels are found by a 64-bit hash, in one cache miss where a dict takes three.
    """

    cdef const int32_t[:, ::1] table
    cdef const int32_t[::1] transforms, lengths
    cdef uint64_t[:, ::1] memory
    cdef SpellingSlot* slots
    cdef dict index
    cdef int shift

    def __cinit__(self, list spellings not None, dict index not None, const int32_t[:, ::1] table not None):
        cdef SpellingSlot* slot
        cdef uint64_t key
        cdef Py_ssize_t j, code
        if not table.shape[1] == len(spellings) <= MAX_SPELLINGS or table.shape[0] < max(index.values()) + 3:
            raise ValueError("expected a code for each word and spelling")
        self.table, self.index = table, index
        self.transforms = np.array([each[0] for each in spellings], np.int32)
        self.lengths = np.array([each[1] for each in spellings], np.int32)
        n_levels = sum([len(each[2]) for each in spellings])
        bits = (2 * n_levels + 1).bit_length()
        self.shift = 64 - bits
        self.memory = np.zeros(((1 << bits) + n_levels, 2), np.uint64)
        self.slots = <SpellingSlot*>&self.memory[0, 0]
        for j in range(len(spellings)):
            for code, level in enumerate(spellings[j][2]):
                key = key_of(level, j)
                slot = self.find(key)
                slot[0] = SpellingSlot(key, code)

    cdef inline SpellingSlot* find(self, uint64_t key) noexcept:
        """The key's slot, or an empty one. There is room past the end for every key, so nothing wraps around."""
        cdef SpellingSlot* slot = self.slots + (key >> self.shift)
        while slot.key and slot.key != key:
            slot += 1
        return slot

    def read(self, list words not None):
        """(words + 2) x spellings, the last two rows as in `table`. Only unknown words are spelled out."""
        result = np.empty((len(words) + 2, self.table.shape[1]), np.int32)
        cdef int32_t[:, ::1] codes = result
        codes[len(words) :] = self.table[self.table.shape[0] - 2 :]
        self.write(words, codes)
        return result

    cpdef write(self, list words, int32_t[:, ::1] codes):
        """Overwrite the first rows of `codes`, one for each word."""
        cdef Py_ssize_t i, j, row, n = len(words), width = self.table.shape[1]
        if codes is None or codes.shape[0] < n or codes.shape[1] != width:
            raise ValueError("expected a row for each word")
        cdef uint64_t[MAX_SPELLINGS] keys
        cdef const SpellingSlot* slot
        cdef str word, lower
        for i in range(n):
            row = self.index.get(words[i], -1)
            if row >= 0:
                for j in range(width):
                    codes[i, j] = self.table[row, j]
                continue
            word = words[i]
            lower = word.lower()
            for j in range(width):
                keys[j] = key_of(apply(<Transform>self.transforms[j], self.lengths[j], word, lower), j)
                prefetch(self.slots + (keys[j] >> self.shift))
            for j in range(width):
                slot = self.find(keys[j])
                codes[i, j] = slot.code if slot.key else UNSEEN_CODE


cdef struct SlidingSet:
    int32_t* counts  # How often each code is in the window.
    int32_t* members  # The codes that are, rising. NULL if only their number is wanted.
    Py_ssize_t size


def window_sets(const int32_t[::1] codes, int32_t n_codes, const int64_t[::1] low, const int64_t[::1] high):
    """(start, items): row i holds the distinct codes of codes[low[i]:high[i]], rising, without the negative ones.

    `low` and `high` must not fall. Costs O(tokens x the size of a set) in moves of memory.
    """
    cdef Py_ssize_t i, n_rows = low.shape[0]
    for i in range(n_rows):
        if not 0 <= low[i] <= high[i] <= codes.shape[0] or (i and (low[i] < low[i - 1] or high[i] < high[i - 1])):
            raise ValueError("windows must lie in the corpus and move forward")
    start = np.zeros(n_rows + 1, np.int64)
    slide(codes, n_codes, low, high, start, None)  # Only to learn the size of `items`.
    items = np.empty(start[n_rows], np.int32)
    slide(codes, n_codes, low, high, start, items)
    return start, items


cdef int slide(
    const int32_t[::1] codes, int32_t n_codes, const int64_t[::1] low, const int64_t[::1] high, int64_t[::1] start,
    int32_t[::1] items,
) except -1:
    cdef int32_t[::1] counts = np.zeros(n_codes + 1, np.int32), members = np.empty(n_codes + 1, np.int32)
    cdef SlidingSet window = SlidingSet(&counts[0], NULL, 0)
    cdef Py_ssize_t i, token, left = 0, right = 0
    if items is not None:
        window.members = &members[0]
    with nogil:
        for i in range(low.shape[0]):
            for token in range(left, min(low[i], right)):
                remove(&window, codes[token])
            for token in range(max(low[i], right), high[i]):
                insert(&window, codes[token])
            left, right = low[i], high[i]
            start[i + 1] = start[i] + window.size
            if window.members != NULL and window.size:
                memcpy(&items[start[i]], window.members, window.size * sizeof(int32_t))
    return 0


cdef inline void insert(SlidingSet* window, int32_t code) noexcept nogil:
    cdef Py_ssize_t at
    if code < 0:
        return
    window.counts[code] += 1
    if window.counts[code] == 1:
        if window.members != NULL:
            at = count_below(window.members, window.size, code)
            memmove(window.members + at + 1, window.members + at, (window.size - at) * sizeof(int32_t))
            window.members[at] = code
        window.size += 1


cdef inline void remove(SlidingSet* window, int32_t code) noexcept nogil:
    cdef Py_ssize_t at
    if code < 0:
        return
    window.counts[code] -= 1
    if window.counts[code] == 0:
        window.size -= 1
        if window.members != NULL:
            at = count_below(window.members, window.size, code)
            memmove(window.members + at, window.members + at + 1, (window.size - at) * sizeof(int32_t))
