"""Codes back into sentences of (word, tag)."""

from libc.stdint cimport int32_t, int64_t

cdef extern from "Python.h":
    void PyObject_GC_UnTrack(void*)


def tagged_sentences(
    list words, const int32_t[::1] word_codes, list tags, const int32_t[::1] tag_codes, const int64_t[::1] start
):
    """A list of pairs for each sentence start[s]:start[s + 1]. `words` and `tags` hold strings. O(tokens)."""
    cdef Py_ssize_t s, i
    cdef list sentence, sentences = []
    for s in range(start.shape[0] - 1):
        sentence = []
        for i in range(start[s], start[s + 1]):
            pair = (words[word_codes[i]], tags[tag_codes[i]])
            # Two strings can be in no cycle, and the collector would take longer to find that out than this loop takes.
            PyObject_GC_UnTrack(<void*>pair)
            sentence.append(pair)
        sentences.append(sentence)
    return sentences
