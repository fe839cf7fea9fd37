# A tree's queries as route.pyx packs them.

from libc.stdint cimport int32_t, int64_t, uint32_t, uint64_t


# A query in the form that is quickest to answer. `count` and `start` are fields of the node.
cdef enum PackedTest:
    LEAF = 0
    GREATER
    INTERVALS  # `count` edges from `start`. With none, it asks whether a number is missing.
    LISTED  # `count` levels and their branches from `start`.
    EQUALS  # LISTED, where only the level `count` answers yes.
    BITSET  # LISTED, where the levels that answer yes are among `count` bits from the word `start`.
    CODE_MISSING
    CONTAINS  # `count` is the level.
    SET_MISSING


cdef union PackedOperand:
    double threshold
    int64_t start


cdef struct PackedNode:  # 32 bytes.
    PackedOperand operand
    int32_t test
    int32_t column
    int32_t child  # The first; its siblings follow.
    int32_t count
    int32_t missing  # A branch, STOP or SPREAD.
    int32_t unseen


cdef struct PackedThreshold:  # 16 bytes, for trees that ask only about numbers. A leaf leads to itself.
    double threshold
    int32_t column
    int32_t child


cdef enum:
    COLUMN_BITS = 10


cdef struct NarrowThreshold:  # The same in 8 bytes, for float32 cells.
    float threshold  # The largest that is not above the real one, so it gives the same answers.
    uint32_t child_and_column


cdef struct PackedQueries:
    const PackedNode* nodes
    const PackedThreshold* thresholds  # NULL unless every query is a threshold or asks whether a number is missing.
    const NarrowThreshold* narrow  # NULL too if the nodes or the columns are too many for it.
    const uint64_t* bits
    const int32_t* levels
    const int32_t* level_branch
    const double* edges
