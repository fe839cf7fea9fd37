from libc.stdint cimport int32_t, int64_t, uint8_t, uint32_t

from dtcore.kernels.lm.windows cimport TermRows, Windows

cdef enum:
    N_BANDS = 16
    N_TREE_CLUES = 3


cdef struct WordBits:  # For 32 words in a row.
    uint32_t listed
    uint32_t extra  # In a query, a bit for each that answers yes. Among classes, how many are listed before these.


cdef struct QueryNode:
    const WordBits* bits
    uint32_t n_indexed  # The words that `bits` covers.
    int32_t child  # The first.
    int32_t n_children
    int32_t back  # The place in the history that it asks about.
    int32_t n_levels
    int32_t unseen
    int64_t level_start


cdef struct CountNode:
    const WordBits* bits
    int64_t class_start
    double trust
    double per_weight
    uint32_t n_indexed
    int32_t n_classes
    int32_t parent
    uint8_t band
    uint8_t is_inner


cdef struct PathTree:
    QueryNode* queries  # NULL if the tree asks about more than words.
    CountNode* nodes
    Py_ssize_t n_nodes
    const int32_t* levels
    const int32_t* level_branch
    const int32_t* classes
    const double* weights


cdef class PathTable:
    cdef PathTree* trees
    cdef Py_ssize_t n_trees
    cdef readonly Py_ssize_t reach
    cdef int32_t n_words
    cdef const int32_t[::1] level_of
    cdef object kept

    cdef int read_counts(self, PathTree* tree, source) except -1
    cdef int read_queries(self, PathTree* tree, source, const int32_t[::1] backs) except -1
    cdef void route(self, const PathTree* tree, Windows windows, int32_t* ends) noexcept nogil
    cdef void add_terms(
        self, const PathTree* tree, const int32_t* ends, const int32_t* words, Py_ssize_t n_rows, TermRows out
    ) noexcept nogil
    cdef void write_terms(self, Windows windows, TermRows out) noexcept nogil
