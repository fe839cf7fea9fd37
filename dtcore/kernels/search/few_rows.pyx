"""Search a node of two to four rows, as most of a full tree's are.

Four rows can be divided in only seven ways, so each way's gain is worked out once. A threshold then only looks up the
gain of the rows at or below it, and the search ends at the first column that makes the best of all divisions.
"""

from libc.math cimport INFINITY
from libc.stdint cimport uint8_t

from dtcore.kernels.common.query cimport ASKS_GREATER
from dtcore.kernels.common.rows cimport Rows
from dtcore.kernels.criteria.interface cimport FEW_ROWS
from dtcore.kernels.encode.layout cimport NUMBERS, Column, raw_value
from dtcore.kernels.search.state cimport beats


cdef inline bint read_values(const Rows* rows, int n, const Column* column, double* values) noexcept nogil:
    """False unless the column is a numeric byte with no value missing."""
    cdef const uint8_t* codes = rows.codes + column.byte
    cdef bint is_known = True
    cdef Py_ssize_t i
    if column.byte < 0 or column.holds != NUMBERS:
        return False
    for i in range(n):
        is_known &= codes[i * rows.width] != column.n_codes
    if not is_known:
        return False
    for i in range(n):
        values[i] = column.lower[codes[i * rows.width]] if column.mixed == NULL else raw_value(column, rows.ids[i])
    return True


cdef inline int rows_up_to(const double* values, int n, double threshold) noexcept nogil:
    cdef int i, subset = 0
    for i in range(n):
        subset |= (values[i] <= threshold) << i
    return subset


cdef inline void place_cut(Search search, const double* values, int n, const double* gains) noexcept nogil:
    """Complete the best query with the lowest cut that ties with its gain."""
    cdef double low = INFINITY, high = INFINITY, enough = search.best.gain - 2 * search.tolerance
    cdef int i
    for i in range(n):
        low = min(low, values[i] if gains[rows_up_to(values, n, values[i])] >= enough else INFINITY)
    for i in range(n):
        high = min(high, values[i] if values[i] > low else INFINITY)
    search.best.low, search.best.high = low, high


cdef inline int32_t offer_columns(
    Search search, int n, const double* gains, double most, const int32_t* columns, int32_t n_columns, int32_t* others
) noexcept nogil:
    cdef const Column* column
    cdef double values[FEW_ROWS]
    cdef double gain
    cdef int32_t i, j, n_others = 0
    for j in range(n_columns):
        search.column, column = columns[j], &search.layout.columns[columns[j]]
        if not beats(search, most, 1) and column.holds == NUMBERS:
            if search.layout.has_only_numbers:
                break
            continue
        if not read_values(&search.node.rows, n, column, values):
            others[n_others] = columns[j]
            n_others += 1
            continue
        gain = -INFINITY
        for i in range(n):
            gain = max(gain, gains[rows_up_to(values, n, values[i])])
        if gain > -INFINITY and beats(search, gain, 1):
            search.take(ASKS_GREATER, gain, 1)
            place_cut(search, values, n, gains)
    return n_others


cdef int32_t offer_few_rows(
    Search search, Criterion criterion, const int32_t* columns, int32_t n_columns, int32_t* others
) noexcept nogil:
    """Offer the thresholds of the rising columns. List in `others` those left to search, and return their number."""
    cdef double gains[1 << FEW_ROWS]
    cdef double most = criterion.gains_of_subsets(search, gains)
    if search.node.rows.n == 2:  # A constant unrolls the loops.
        return offer_columns(search, 2, gains, most, columns, n_columns, others)
    if search.node.rows.n == 3:
        return offer_columns(search, 3, gains, most, columns, n_columns, others)
    return offer_columns(search, FEW_ROWS, gains, most, columns, n_columns, others)
