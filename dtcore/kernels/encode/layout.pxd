# Where growth finds each column of the training table.

from libc.stdint cimport int32_t, int64_t, uint8_t, uint16_t

cdef enum:
    MAX_BINS = 256


# What a column holds. The codes of an ANSWERS column are the branches of a ready-made query.
cdef enum Holds:
    NUMBERS, CATEGORIES, MEMBERS, ANSWERS


# A column is either one byte of each row's codes, or a range of the items of a group. Its known values have the
# codes below n_codes, and a missing value has n_codes.
cdef struct Column:
    Holds holds
    int32_t n_codes
    int32_t byte            # -1 in a group
    int32_t first_bin       # in a histogram
    int32_t group           # -1 for a byte
    int32_t first_item
    const double* lower     # numbers: each code's least value
    const uint8_t* mixed    # which codes stand for several values; NULL if none does
    const char* raw         # the values behind mixed codes
    Py_ssize_t stride
    bint is_float32
    const uint16_t* ranks   # of those values, with MISSING_RANK for none; NULL unless they were ranked
    Py_ssize_t rank_stride
    const double* by_rank   # the distinct values, and then NaN
    Py_ssize_t n_ranks


# Each row's items, rising. Without `start` a row has one item, and -1 stands for the last.
cdef struct ItemGroup:
    const int64_t* start
    const int32_t* items
    int32_t n_items
    # The rest is for the group of all sparse columns. A set column that is listed by item has that list, and n_rows.
    const int32_t* column_of    # by item
    bint absent_is_zero         # whether a cell with no item is 0, rather than missing
    bint has_negatives
    const int32_t* item_start   # the same entries, listed by item
    const int32_t* item_rows
    const int32_t* column_start  # where each column's entries start among those
    int32_t n_rows


cdef struct Layout:
    Column* columns
    int32_t n_columns
    ItemGroup* groups
    int32_t n_groups
    int32_t sparse_group    # -1 if no column is sparse
    int32_t n_bins
    int32_t most_items      # of any group
    int32_t most_levels     # of a column of items that holds sets or categories
    bint has_only_numbers   # among the columns that are not sparse


cdef class BoundLayout:
    cdef Layout layout
    cdef readonly bint needs_row_ids
    cdef list arrays


cdef inline double stored_value(const Column* column, int32_t row_id) noexcept nogil:
    cdef const char* address = column.raw + row_id * column.stride
    return (<const float*>address)[0] if column.is_float32 else (<const double*>address)[0]


cdef inline double raw_value(const Column* column, int32_t row_id) noexcept nogil:
    """The same, through the ranks if there are any, since they are likelier to be in the cache."""
    if column.ranks == NULL:
        return stored_value(column, row_id)
    return column.by_rank[min(<Py_ssize_t>column.ranks[row_id * column.rank_stride], column.n_ranks)]


cdef inline double code_value(const Column* column, int32_t code) noexcept nogil:
    """The least number that has this code; 0 for a category or a missing value."""
    return column.lower[code] if column.holds == NUMBERS and code < column.n_codes else 0
