# What the kernels of a language model hand each other.
#
# A word is its place in the vocabulary. In a history, n_words is the start of the sentence, and fills all the places
# before it; n_words + 1 is a word that nobody knows, where a text is scored from its middle.

from libc.stdint cimport int32_t, uint32_t

cdef enum:
    END = 0  # "</s>"
    UNKNOWN = 1  # "<unk>"
    MAX_ORDERS = 32
    BLOCK = 32  # Rows that are looked up side by side, so that their waits for memory overlap.


cdef struct Windows:  # Up to BLOCK rows, each a word and those before it.
    const int32_t* words  # words[back x stride + row], where back 0 is the word that is predicted.
    Py_ssize_t stride
    Py_ssize_t n_rows


cdef struct TermRows:  # One source's columns among the Terms of dtcore.nlp.lm.mixture.
    double* mass
    double* share
    Py_ssize_t n_terms  # From one row to the next.
    double* clues  # NULL if they are not wanted.
    Py_ssize_t n_clues


cdef inline Windows block_of(const int32_t* words, Py_ssize_t n_rows, Py_ssize_t first) noexcept nogil:
    """The rows from `first` of a C-ordered array of windows, (1 + words of history) x n_rows."""
    return Windows(words + first, n_rows, min(n_rows - first, <Py_ssize_t>BLOCK))


cdef inline TermRows rows_from(TermRows terms, Py_ssize_t first) noexcept nogil:
    terms.mass += first * terms.n_terms
    terms.share += first * terms.n_terms
    if terms.clues != NULL:
        terms.clues += first * terms.n_clues
    return terms


cdef inline void fill_windows(
    const int32_t* labels, Py_ssize_t first, Py_ssize_t n_rows, Py_ssize_t reach, int32_t n_words, int32_t* out
) noexcept nogil:
    """Write (1 + reach) x n_rows windows, for the rows from `first` of a text with END after each sentence.

    With S for n_words, the text 5 7 END 6 has the rows (5 7 END 6), (S 5 7 S) and (S S 5 S).
    """
    cdef Py_ssize_t back, row, n_before_text
    cdef const int32_t* later
    cdef int32_t word
    for row in range(n_rows):
        out[row] = labels[first + row]
    for back in range(1, reach + 1):
        later, n_before_text = out + (back - 1) * n_rows, min(max(back - first, 0), n_rows)
        for row in range(n_before_text):
            out[back * n_rows + row] = n_words
        for row in range(n_before_text, n_rows):
            word = labels[first + row - back]
            out[back * n_rows + row] = n_words if (word == END) | (later[row] == n_words) else word


cdef inline uint32_t below(uint32_t value, uint32_t limit) noexcept nogil:
    """Mapped files are not checked entry by entry, so what is read from one is kept in range before it is used."""
    return value if value < limit else limit
