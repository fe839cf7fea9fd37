"""The n-gram lines of an ARPA file: a log10 probability, the words, and perhaps a log10 backoff weight."""

from cpython.bytes cimport PyBytes_FromStringAndSize
from cpython.conversion cimport PyOS_double_to_string, PyOS_string_to_double
from cpython.mem cimport PyMem_Free
from libc.math cimport NAN
from libc.stdint cimport int32_t, int64_t, uint8_t
from libc.string cimport strlen

from dtcore.kernels.common.memory cimport append, release
from dtcore.kernels.lm.vocabulary cimport Letters, Vocabulary, read_letters
from dtcore.kernels.lm.windows cimport MAX_ORDERS

import numpy as np

cdef double MOST_LOG10_BACKOFF = 100


class LineError(ValueError):
    """Its arguments are the line's place among those given, and the cause."""


cdef inline bint is_space(uint8_t byte) noexcept:
    return byte == c' ' or byte == c'\t' or byte == c'\n'


cdef Py_ssize_t split_fields(Letters line, Letters* fields, Py_ssize_t most) noexcept:
    """Write up to `most`, and return how many."""
    cdef Py_ssize_t at = 0, first, n = 0
    while at < line.n and n < most:
        first = at
        while at < line.n and not is_space(line.bytes[at]):
            at += 1
        fields[n] = Letters(line.bytes + first, at - first)
        n += at > first
        at += 1
    return n


cdef double number_in(Letters field) noexcept:
    """NaN unless the whole field is a number. A space or the line's NUL follows it."""
    cdef char* stop
    cdef double value
    try:
        value = PyOS_string_to_double(<const char*>field.bytes, &stop, NULL)
    except ValueError:
        return NAN
    return value if <const uint8_t*>stop == field.bytes + field.n else NAN


cdef str shown(Letters field):
    return repr((<const char*>field.bytes)[: min(field.n, 60)].decode("utf-8", "replace"))


def read_grams(list lines not None, Py_ssize_t order, Vocabulary vocabulary not None):
    """(order x lines of codes, the oldest word first; log10 probabilities; log10 backoffs, 0 where there is none).

    Unigrams are added to the vocabulary, and longer n-grams must be made of them.
    """
    cdef Letters line
    cdef Letters fields[MAX_ORDERS + 3]
    cdef Py_ssize_t i, k, n_fields, n = len(lines)
    if not 0 < order <= MAX_ORDERS:
        raise ValueError(f"expected an order from 1 to {<int>MAX_ORDERS}")
    result = np.empty((order, n), np.int32), np.empty(n), np.zeros(n)
    cdef int32_t[:, ::1] codes = result[0]
    cdef double[::1] log10s = result[1], backoffs = result[2]
    for i in range(n):
        _owner = read_letters(lines[i], &line)
        n_fields = split_fields(line, fields, order + 3)
        if n_fields == 0 or fields[0].bytes[0] == c'\\':
            raise LineError(i, f"the {order}-grams end here, but the header counts more")
        if not order + 1 <= n_fields <= order + 2:
            raise LineError(i, f"expected a log10 probability, a {order}-gram and perhaps a backoff weight")
        log10s[i] = number_in(fields[0])
        if not log10s[i] <= 0:
            raise LineError(i, f"a log10 probability is a number of at most 0, not {shown(fields[0])}")
        if n_fields == order + 2:
            backoffs[i] = number_in(fields[order + 1])
            if not backoffs[i] <= MOST_LOG10_BACKOFF:
                found = shown(fields[order + 1])
                raise LineError(i, f"expected a log10 backoff weight after the {order}-gram, not {found}")
        for k in range(order):
            codes[k, i] = vocabulary.add(fields[1]) if order == 1 else vocabulary.find(fields[k + 1])
            if codes[k, i] < 0:
                raise LineError(i, f"{shown(fields[k + 1])} is not among the 1-grams")
    return result


cdef struct TextBuffer:
    char* bytes
    int64_t size


cdef inline int write(TextBuffer* text, const char* letters, Py_ssize_t n) except -1:
    return append(&text.bytes, &text.size, letters, n)


cdef int write_number(TextBuffer* text, double value) except -1:
    cdef char* digits = PyOS_double_to_string(value, c'g', 9, 0, NULL)
    try:
        return write(text, digits, strlen(digits))
    finally:
        PyMem_Free(digits)


def write_grams(
    const int32_t[:, ::1] windows not None, const double[::1] log10s not None, const double[::1] backoffs not None,
    Vocabulary vocabulary not None,
):
    """The lines of order x n-grams windows, in UTF-8. A backoff of 0 is left out."""
    cdef TextBuffer text = TextBuffer(NULL, 0)
    cdef Letters word
    cdef Py_ssize_t i, back
    if not windows.shape[1] == log10s.shape[0] == backoffs.shape[0]:
        raise ValueError("expected two numbers for each n-gram")
    try:
        for i in range(log10s.shape[0]):
            write_number(&text, log10s[i])
            for back in range(windows.shape[0] - 1, -1, -1):
                write(&text, b"\t" if back == windows.shape[0] - 1 else b" ", 1)
                if 0 <= windows[back, i] < vocabulary.n_words:
                    word = vocabulary.spelling(windows[back, i])
                    write(&text, <const char*>word.bytes, word.n)
                else:
                    write(&text, b"<s>", 3)
            if backoffs[i] != 0:
                write(&text, b"\t", 1)
                write_number(&text, backoffs[i])
            write(&text, b"\n", 1)
        return PyBytes_FromStringAndSize(text.bytes, text.size)
    finally:
        release(&text.bytes)
