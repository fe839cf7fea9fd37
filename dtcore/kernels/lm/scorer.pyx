"""Score words in one call, for the models that need nothing but the last few words: the whole mixture, compiled."""

cimport cython
from cpython.bytes cimport PyBytes_AsString, PyBytes_FromStringAndSize
from libc.math cimport log10
from libc.stdint cimport int32_t
from libc.string cimport memcpy

from dtcore.kernels.common.memory cimport release, reserve
from dtcore.kernels.lm.gate cimport GateTable
from dtcore.kernels.lm.grams cimport GramTable, Matches
from dtcore.kernels.lm.paths cimport N_BANDS, N_TREE_CLUES, PathTable
from dtcore.kernels.lm.vocabulary cimport Letters, Vocabulary, is_start_mark, read_letters
from dtcore.kernels.lm.windows cimport BLOCK, END, MAX_ORDERS, UNKNOWN, TermRows, Windows, fill_windows

import numpy as np

cdef enum:
    MAX_TERMS = N_BANDS + MAX_ORDERS + 1
    FIRST_BYTE = 2  # In a model of spellings, a byte's code is this much above it.


cdef double log10_of_spelling(GramTable spelling, Letters word) noexcept nogil:
    """Of the word's bytes and its end."""
    cdef int32_t words[MAX_ORDERS * BLOCK]
    cdef double probabilities[BLOCK]
    cdef Py_ssize_t first = 0, n, back, row, at
    cdef double total = 0
    while first <= word.n:
        n = min(word.n + 1 - first, <Py_ssize_t>BLOCK)
        for back in range(spelling.n_orders):
            for row in range(n):
                at = first + row - back
                words[back * n + row] = (
                    spelling.n_words if at < 0 else END if at == word.n else word.bytes[at] + FIRST_BYTE
                )
        spelling.write_probabilities(Windows(&words[0], n, n), probabilities)
        for row in range(n):
            total += log10(probabilities[row])
        first += n
    return total


def spelling_log10s(GramTable spelling not None, Vocabulary words not None):
    """Of each word. O(letters)."""
    cdef Py_ssize_t code
    result = np.empty(words.n_words)
    cdef double[::1] out = result
    for code in range(words.n_words):
        out[code] = log10_of_spelling(spelling, words.spelling(code))
    return result


@cython.final
cdef class Scorer:
    """Without `gate` there are only n-grams. With it the terms are the trees', any n-grams', and `unknown_rate`.

    A state is the bytes of the codes of the last words, the nearest first, as far back as they can still matter.
    """

    cdef readonly Vocabulary vocabulary
    cdef readonly GramTable spelling
    cdef GramTable grams
    cdef PathTable paths
    cdef GateTable gate
    cdef double unknown_rate
    cdef Py_ssize_t reach, n_orders
    cdef int32_t n_words

    def __cinit__(
        self, Vocabulary vocabulary not None, GramTable grams, PathTable paths, GateTable gate, double unknown_rate,
        GramTable spelling,
    ):
        self.vocabulary, self.grams, self.paths, self.gate, self.spelling = vocabulary, grams, paths, gate, spelling
        self.unknown_rate, self.n_words = unknown_rate, <int32_t>vocabulary.n_words
        self.n_orders = 0 if grams is None else grams.n_orders
        self.reach = max(self.n_orders - 1, 0 if paths is None else paths.reach)
        if gate is None:
            is_sound = paths is None and grams is not None
        else:
            is_sound = paths is not None and paths.reach > 0 and gate.n_terms == N_BANDS + self.n_orders + 1
            is_sound = is_sound and gate.n_clues == N_TREE_CLUES + max(self.n_orders - 1, 0)
        if not is_sound:
            raise ValueError("expected n-grams alone, or trees of words under a gate that fits")

    cdef void write_probabilities(self, Windows windows, double* mixed, double* alone) noexcept nogil:
        """Unless it is NULL, `alone` takes rows x 2: the probabilities under the trees and under the n-grams."""
        cdef double mass[BLOCK * MAX_TERMS]
        cdef double share[BLOCK * MAX_TERMS]
        cdef double clues[BLOCK * MAX_TERMS]
        cdef double factors[MAX_TERMS]
        cdef Py_ssize_t row, k, at
        if self.gate is None:
            self.grams.write_probabilities(windows, mixed)
            for row in range(windows.n_rows if alone != NULL else 0):
                alone[2 * row + 1] = mixed[row]
            return
        cdef Py_ssize_t n_terms = self.gate.n_terms, n_clues = self.gate.n_clues
        self.paths.write_terms(windows, TermRows(&mass[0], &share[0], n_terms, &clues[0], n_clues))
        if self.grams is not None:
            at, k = N_BANDS, N_TREE_CLUES
            self.grams.write_terms(windows, TermRows(&mass[at], &share[at], n_terms, &clues[k], n_clues))
        for row in range(windows.n_rows):
            at, mixed[row] = row * n_terms, 0
            mass[at + n_terms - 1] = self.unknown_rate
            share[at + n_terms - 1] = self.unknown_rate if windows.words[row] == UNKNOWN else 0
            self.gate.write_factors(&mass[at], &clues[row * n_clues], factors)
            for k in range(n_terms):
                mixed[row] += factors[k] * share[at + k]
            for k in range(n_terms - 1 if alone != NULL else 0):
                alone[2 * row + (k >= N_BANDS)] += share[at + k]

    cdef void add_log10s(
        self, const int32_t* labels, Py_ssize_t first, Py_ssize_t n_rows, double* out, double* alone
    ) noexcept nogil:
        cdef int32_t words[MAX_ORDERS * BLOCK]
        cdef double probabilities[BLOCK]
        cdef Py_ssize_t done = 0, n, row
        while done < n_rows:
            n = min(n_rows - done, <Py_ssize_t>BLOCK)
            fill_windows(labels, first + done, n, self.reach, self.n_words, words)
            self.write_probabilities(Windows(&words[0], n, n), probabilities, alone + 2 * done if alone else NULL)
            for row in range(n):
                out[done + row] += log10(probabilities[row])
            done += n

    def score(
        self, const int32_t[::1] labels not None, Py_ssize_t first, double[::1] out not None, double[:, ::1] alone
    ):
        """Add the log10 probabilities of the rows from `first` to `out`, with no spelling.

        `alone` is None, or rows x 2 of zeros, for the plain probabilities under the trees and under the n-grams.
        """
        if not 0 <= first <= labels.shape[0] - out.shape[0]:
            raise IndexError("expected rows of the text")
        if alone is not None and (alone.shape[0], alone.shape[1]) != (out.shape[0], 2):
            raise ValueError("expected two numbers for each row")
        with nogil:
            self.add_log10s(&labels[0], first, out.shape[0], &out[0], NULL if alone is None else &alone[0, 0])

    cdef inline int32_t label_of(self, word, double* spelled) except -2:
        """-1 for "<s>". Adds the log10 probability of an unknown word's spelling to `spelled`."""
        cdef Letters letters
        _owner = read_letters(word, &letters)
        cdef int32_t label = self.vocabulary.find(letters)
        if label >= 0 or is_start_mark(letters):
            return label
        if self.spelling is not None:
            spelled[0] += log10_of_spelling(self.spelling, letters)
        return UNKNOWN

    def sentence(self, list words not None, bint bos, bint eos, bint summed):
        """The log10 probability of each word and, with `eos`, of the end; or their sum. Marks are dropped."""
        cdef int32_t* labels = NULL
        cdef double* scores = NULL
        cdef double[::1] out
        cdef double total = 0
        cdef Py_ssize_t first = 0 if bos else self.reach, n = 0, i, n_words = len(words)
        try:
            reserve(&labels, first + n_words + 1)
            reserve(&scores, n_words + 1)
            for i in range(first):
                labels[i] = self.n_words + 1
            for i in range(n_words):
                scores[n] = 0
                labels[first + n] = self.label_of(words[i], scores + n)
                n += labels[first + n] > END
            labels[first + n], scores[n] = END, 0
            n += eos
            self.add_log10s(labels, first, n, scores, NULL)
            if summed:
                for i in range(n):
                    total += scores[i]
                return total
            out = result = np.empty(n)
            for i in range(n):
                out[i] = scores[i]
            return result
        finally:
            release(&labels, &scores)

    def start(self, bint bos):
        return PyBytes_FromStringAndSize(<const char*>&self.n_words, sizeof(int32_t) if bos and self.reach else 0)

    def advance(self, state, word):
        """(the word's log10 probability, the state after it). "</s>" leads to the start of a sentence."""
        cdef int32_t words[MAX_ORDERS + 1]  # From place 1: the word, then its history.
        cdef Matches matches
        cdef double probability, spelled = 0
        if type(state) is not bytes or len(<bytes>state) % 4 or len(<bytes>state) > 4 * self.reach:
            raise TypeError(f"a state comes from this model's `start` or `advance`, unlike {state!r:.60}")
        cdef Py_ssize_t length = len(<bytes>state) // 4, back
        words[0], words[1] = UNKNOWN, self.label_of(word, &spelled)
        if words[1] < 0:
            raise ValueError('"<s>" is never predicted; the end of a sentence is "</s>"')
        memcpy(&words[2], PyBytes_AsString(state), 4 * length)
        for back in range(length + 1, self.reach + 1):
            words[1 + back] = self.n_words if length and words[1 + length] == self.n_words else self.n_words + 1
        self.write_probabilities(Windows(&words[1], 1, 1), &probability, NULL)
        if words[1] == END:
            return log10(probability), self.start(True)
        length = min(length + 1, self.reach)
        if self.gate is None:  # Words beyond the longest history that was met can change no score.
            self.grams.match(Windows(&words[0], 1, 1), &matches)
            length = matches.n_orders[0] - 1
        return log10(probability) + spelled, PyBytes_FromStringAndSize(<const char*>&words[1], 4 * length)
