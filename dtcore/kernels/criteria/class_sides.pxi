# How search/sides.pxi reads class weights.

from libc.stdint cimport int32_t

from dtcore.kernels.criteria.statistics cimport ColumnLevels, Level, Side, Statistic

cdef enum:
    COUNTS_CLASSES = 1
    MEAN_TERM = 1  # The sum of weight x class code. The term before it is the criterion's.


cdef inline int32_t statistics_in(const Level* level) noexcept nogil:
    return level.n_statistics


cdef inline Statistic statistic_of(const ColumnLevels* levels, const Level* level, Py_ssize_t k) noexcept nogil:
    return levels.statistics[level.start + k]


cdef inline bint add_to_side(Side* side, int32_t index, double before, double change, bint whole) noexcept nogil:
    side.terms[MEAN_TERM] += index * change
    return update_side(side, index, before, change, whole)


cdef inline bint has_value(Side side) noexcept nogil:
    return True
