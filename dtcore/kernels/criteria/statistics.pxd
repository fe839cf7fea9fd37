# The statistics of some rows are a vector of sums, so those of two sets of rows add up, and a child's are its parent's
# less its siblings'. The criterion declares the vector's width, and one of two meanings:
#
# - Class weights: statistic c is the weight of class c. Only those that are not zero are stored.
# - Sums over a numeric target. All are stored. Statistic 0 is the sum of weight x (target - center), for a center near
#   the rows' mean, so that large targets lose no digits.
#
# Weights are multiples of one power of two and total under 2**53 of them, so every sum of weights is exact.

from libc.stdint cimport int32_t, int64_t

cdef enum:
    MAX_TERMS = 2  # Also the most statistics of a numeric target.


cdef struct Statistic:
    int32_t index
    double value


# The rows on one side of a query. `terms` is what the criterion keeps up to date to know their cost at once.
cdef struct Side:
    int32_t rows
    double weight
    double terms[MAX_TERMS]


# The rows of a node that share a code or a value.
cdef struct Level:
    int32_t code
    int32_t rows
    int32_t n_statistics
    int64_t start           # of its statistics in the table
    double weight
    double value            # in a numeric column


# The levels of a column, or of a group of columns, at a node, in rising order.
cdef struct LevelTable:
    Level* levels
    Statistic* statistics
    int32_t n
    int64_t n_statistics
    double center
    double magnitude        # the squared error about the center when counted, which bounds the rounding of the sums


# One column's stretch of a table, as the searches read it.
cdef struct ColumnLevels:
    Level* levels
    Statistic* statistics
    int32_t n               # known levels
    Level* missing          # directly follows them; NULL if no row is missing
    double shift            # the node's center less the table's


ctypedef fused count_t:  # of the numbers in a bin
    int32_t
    double


cdef enum BinForm:
    CLASS_COUNTS            # an int32 for each class; for unweighted rows
    WHOLE_WEIGHTS           # int32s: each class, then the number of rows
    CLASS_WEIGHTS           # doubles: each class, then the number of rows
    TARGET_SUMS             # doubles: the statistics, the squared error about the center, the weight, the rows


# Dense statistics of all byte columns. The bin of a column's code starts at (first_bin + code) x width.
cdef struct Histogram:
    void* bins
    BinForm form
    int32_t* indices        # of the statistics that a bin has
    int32_t n_statistics
    int32_t n_sums          # the numbers in a bin before its rows
    int32_t width
    double center
    double magnitude        # as in a LevelTable


cdef inline Side bare_side(int32_t rows, double weight) noexcept nogil:
    """A side whose terms are still to be added."""
    cdef Side side
    cdef int k
    side.rows, side.weight = rows, weight
    for k in range(MAX_TERMS):
        side.terms[k] = 0
    return side


cdef inline ColumnLevels levels_about(const LevelTable* table, double center) noexcept nogil:
    return ColumnLevels(table.levels, table.statistics, table.n, NULL, center - table.center)


cdef inline Statistic centered(const ColumnLevels* levels, const Level* level, Py_ssize_t k) noexcept nogil:
    """A level's k-th statistic, about the node's center. Class weights have no center, and their shift is 0."""
    cdef Statistic statistic = levels.statistics[level.start + k]
    if k == 0:
        statistic.value -= level.weight * levels.shift
    return statistic


cdef inline bint has_integers(const Histogram* histogram) noexcept nogil:
    return histogram.form <= WHOLE_WEIGHTS


cdef inline size_t bin_size(const Histogram* histogram) noexcept nogil:
    return histogram.width * (sizeof(int32_t) if has_integers(histogram) else sizeof(double))


cdef inline double bin_weight(const Histogram* histogram, const double* sums) noexcept nogil:
    """The weight of the rows behind `sums`, which are a bin's n_sums numbers and then its rows."""
    cdef double weight = 0
    cdef Py_ssize_t k
    if histogram.form == CLASS_COUNTS:
        return sums[histogram.n_sums]
    if histogram.form == TARGET_SUMS:
        return sums[histogram.n_sums - 1]
    for k in range(histogram.n_sums):
        weight += sums[k]
    return weight
