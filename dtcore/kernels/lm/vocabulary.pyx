"""Words and their codes in three flat arrays, which a file can hold as they are, and sentences as those codes."""

cimport cython
from libc.stdint cimport int32_t, int64_t, uint8_t, uint64_t
from libc.string cimport memcmp, memcpy

from dtcore.kernels.common.memory cimport release, reserve
from dtcore.kernels.lm.windows cimport END, fill_windows

import numpy as np

cdef extern from "Python.h":
    const char* PyUnicode_AsUTF8AndSize(object text, Py_ssize_t* size) except NULL

cdef enum:
    SHORT = 7  # A word of up to so many bytes is its own key.
    MAX_WORDS = 1 << 30


cdef object read_letters(object word, Letters* letters):
    if type(word) is not str and not isinstance(word, str):
        raise TypeError(f"a word is a string, not {word!r:.60}")
    try:
        letters.bytes = <const uint8_t*>PyUnicode_AsUTF8AndSize(word, &letters.n)
        return word
    except UnicodeEncodeError:
        encoded = str.encode(word, "utf-8", "surrogatepass")
        letters[0] = Letters(<const uint8_t*><const char*>encoded, len(encoded))
        return encoded


cdef inline uint64_t key_of(Letters word) noexcept nogil:
    """Model files hold these keys, so they may never change."""
    cdef uint64_t key = 0
    cdef Py_ssize_t i
    if word.n <= SHORT:
        for i in range(word.n):
            key = key << 8 | word.bytes[i]
        return key | <uint64_t>word.n << 56
    for i in range(word.n):
        key = ((key << 23 | key >> 41) ^ word.bytes[i]) * 0x9E3779B97F4A7C15ULL
    return key >> 8 | <uint64_t>255 << 56


@cython.final
cdef class Vocabulary:
    """Word i is letters[start[i]:start[i + 1]]. `slots` is a hash table of (key, code + 1), with linear probing.

    Without arguments it is empty, and grows. Given arrays, which need not be sound, it is fixed.
    """

    def __cinit__(self, letters=None, start=None, slots=None):
        self.is_fixed = start is not None
        if self.is_fixed:
            letters, start, slots = [np.require(array, requirements="A") for array in (letters, start, slots)]
            self.point_at(letters, start, slots)
            self.n_words = len(start) - 1
        else:
            self.clear()

    def clear(self):
        self.point_at(np.zeros(64, np.uint8), np.zeros(8, np.int64), np.zeros((16, 2), np.uint64))
        self.n_words, self.is_fixed = 0, False

    def __reduce__(self):
        return Vocabulary, self.arrays()

    def __len__(self):
        return self.n_words

    cdef int point_at(self, letters, start, slots) except -1:
        cdef const uint8_t[::1] letter_view = letters
        cdef const int64_t[::1] start_view = start
        cdef const uint64_t[:, ::1] slot_view = slots
        if not 0 < len(start) <= 2 * <int64_t>MAX_WORDS - 4 or not 0 < len(slots) < 2**32 or slot_view.shape[1] != 2:
            raise ValueError("the arrays of the vocabulary do not fit together")
        self.letters, self.start, self.slots = letters, start, slots
        self.letter_data, self.start_data, self.slot_data = &letter_view[0], &start_view[0], &slot_view[0, 0]
        self.letter_room, self.n_slots = len(letters), len(slots)
        return 0

    def arrays(self):
        """The arguments that make an equal vocabulary."""
        start = self.start[: self.n_words + 1]
        return self.letters if self.is_fixed else self.letters[: start[self.n_words]], start, self.slots

    cdef Letters spelling(self, Py_ssize_t code) noexcept nogil:
        cdef int64_t first = self.start_data[code], last = self.start_data[code + 1]
        if not 0 <= first <= last <= self.letter_room:
            first = last = 0
        return Letters(self.letter_data + first, last - first)

    cdef Py_ssize_t slot_of(self, Letters word, uint64_t key) noexcept nogil:
        """The word's slot, or the empty one that it would take; -1 if there is neither."""
        cdef uint64_t mixed = key * 0x9E3779B97F4A7C15ULL, number
        mixed = (mixed ^ mixed >> 32) * 0xBF58476D1CE4E5B9ULL
        cdef Py_ssize_t slot = (mixed >> 32) * <uint64_t>self.n_slots >> 32, _
        cdef Letters found
        for _ in range(self.n_slots):
            number = self.slot_data[2 * slot + 1]
            if number == 0:
                return slot
            if self.slot_data[2 * slot] == key and number <= <uint64_t>self.n_words:
                if word.n <= SHORT:
                    return slot
                found = self.spelling(number - 1)
                if found.n == word.n and memcmp(found.bytes, word.bytes, word.n) == 0:
                    return slot
            slot = slot + 1 if slot + 1 < self.n_slots else 0
        return -1

    cdef int32_t find(self, Letters word) noexcept nogil:
        """Its code, or -1."""
        cdef Py_ssize_t slot = self.slot_of(word, key_of(word))
        return -1 if slot < 0 else <int32_t>self.slot_data[2 * slot + 1] - 1

    cdef int32_t add(self, Letters word) except -1:
        """Its code, which is the next if it is new."""
        if self.is_fixed:
            raise ValueError("this vocabulary cannot grow")
        cdef uint64_t key = key_of(word)
        cdef Py_ssize_t slot = self.slot_of(word, key), size = self.start_data[self.n_words]
        if self.slot_data[2 * slot + 1]:
            return <int32_t>self.slot_data[2 * slot + 1] - 1
        if 3 * self.n_words >= 2 * self.n_slots or size + word.n > self.letter_room:
            self.make_room(2 * self.n_words + 1, 2 * (size + word.n))
            slot = self.slot_of(word, key)
        elif self.n_words + 2 > len(self.start):
            self.point_at(self.letters, np.append(self.start, self.start), self.slots)
        memcpy(<uint8_t*>self.letter_data + size, word.bytes, word.n)
        self.n_words += 1
        (<int64_t*>self.start_data)[self.n_words] = size + word.n
        (<uint64_t*>self.slot_data)[2 * slot], (<uint64_t*>self.slot_data)[2 * slot + 1] = key, self.n_words
        return <int32_t>self.n_words - 1

    cdef int make_room(self, Py_ssize_t n_words, Py_ssize_t n_letters) except -1:
        cdef Py_ssize_t code, slot
        cdef uint64_t key
        if n_words > MAX_WORDS:
            raise ValueError(f"the text has over {MAX_WORDS // 2:,} different words")
        letters, start = np.zeros(n_letters, np.uint8), np.zeros(n_words + 1, np.int64)
        size = self.start_data[self.n_words]
        letters[:size], start[: self.n_words + 1] = self.letters[:size], self.start[: self.n_words + 1]
        self.point_at(letters, start, np.zeros((3 * n_words // 2 + 2, 2), np.uint64))
        for code in range(self.n_words):
            key = key_of(self.spelling(code))
            slot = self.slot_of(self.spelling(code), key)
            (<uint64_t*>self.slot_data)[2 * slot], (<uint64_t*>self.slot_data)[2 * slot + 1] = key, code + 1
        return 0

    def codes(self, words, bint add=False):
        """Of a list of strings. One that is absent is added, or else gets -1."""
        cdef Letters letters
        cdef Py_ssize_t i
        result = np.empty(len(words), np.int32)
        cdef int32_t[::1] out = result
        for i in range(out.shape[0]):
            _owner = read_letters(words[i], &letters)
            out[i] = self.add(letters) if add else self.find(letters)
        return result

    def code(self, word):
        """-1 if it is absent."""
        cdef Letters letters
        _owner = read_letters(word, &letters)
        return self.find(letters)

    def words(self, const int64_t[::1] codes not None):
        cdef Letters word
        cdef Py_ssize_t i
        cdef list words = []
        for i in range(codes.shape[0]):
            word = checked_spelling(self, codes[i])
            words.append((<const char*>word.bytes)[: word.n].decode("utf-8", "surrogatepass"))
        return words

    def take(self, const int64_t[::1] codes not None):
        """A vocabulary of these distinct words, in this order."""
        cdef Vocabulary taken = Vocabulary()
        cdef Py_ssize_t i, n_letters = 0
        for i in range(codes.shape[0]):
            n_letters += checked_spelling(self, codes[i]).n
        taken.make_room(codes.shape[0], n_letters)
        for i in range(codes.shape[0]):
            taken.add(self.spelling(codes[i]))
        return taken


cdef Letters checked_spelling(Vocabulary vocabulary, int64_t code) except *:
    if not 0 <= code < vocabulary.n_words:
        raise IndexError("no word has this code")
    return vocabulary.spelling(code)


@cython.final
cdef class SentenceCoder:
    """Collects sentences as codes, with END after each. "<s>" and "</s>" among the words are dropped.

    `known` begins with "</s>". A word that it lacks is added to `new`, whose codes follow those of `known` unless the
    two are one.
    """

    cdef Vocabulary known, new
    cdef int32_t* codes
    cdef Py_ssize_t size

    def __cinit__(self, Vocabulary known not None, Vocabulary new not None):
        self.known, self.new = known, new

    def __dealloc__(self):
        release(&self.codes)

    def add(self, words):
        """Append a list of strings, and return the number of codes so far. After a TypeError nothing is appended."""
        cdef Letters letters
        cdef Py_ssize_t size = self.size, i, n = len(words)
        cdef int32_t code
        cdef list listed = words if type(words) is list else list(words)
        reserve(&self.codes, size + n + 1)
        for i in range(min(n, len(listed))):
            _owner = read_letters(listed[i], &letters)
            code = self.known.find(letters)
            if code < 0:
                if is_start_mark(letters):
                    continue
                code = self.new.add(letters) + (0 if self.new is self.known else <int32_t>self.known.n_words)
            self.codes[size] = code
            size += code != END
        self.codes[size] = END
        self.size = size + 1
        return self.size

    def take(self):
        """The codes since the last call."""
        result = np.empty(self.size, np.int32)
        cdef int32_t[::1] out = result
        if self.size:
            memcpy(&out[0], self.codes, self.size * sizeof(int32_t))
        self.size = 0
        return result


def windows_of(
    const int32_t[::1] labels not None, Py_ssize_t first, Py_ssize_t last, Py_ssize_t reach, int32_t n_words
):
    """(1 + reach) x rows first:last: each row's word, then those before it, the nearest first."""
    if not 0 <= first <= last <= labels.shape[0]:
        raise IndexError("expected rows of the text")
    result = np.empty((1 + max(reach, 0), last - first), np.int32)
    cdef int32_t[:, ::1] out = result
    with nogil:
        fill_windows(&labels[0], first, last - first, reach, n_words, &out[0, 0])
    return result
