# Place the edges of a numeric column's bins by a sample, and lay a grid over them to find a value's bin.
#
# Bin b holds the values from lower[b] up to, but without, lower[b + 1]. The grid cuts the range of the edges into equal
# cells, so that a multiplication leads from a value to the few bins that it may be in. With only four cells:
#
#     lower       -inf  0  1  2  30
#     cell        below 10   10 to 20   20 to 30   from 30
#     first_bin   0          3          3          3
#
# 1.5 falls in the first cell, so a binary search from bin 0 finds its bin, 2, in two steps. Most columns need one step.

from libc.math cimport INFINITY, NAN, fabs, nextafter
from libc.stdint cimport int32_t, uint8_t
from libc.string cimport memset

from dtcore.kernels.common.sorting cimport Pair, sort_pairs
from dtcore.kernels.encode.layout cimport MAX_BINS

cdef enum:
    N_CELLS = 2048
    MAX_CODES = MAX_BINS - 1  # One code is left for missing.


cdef struct StridedValues:
    const char* values
    Py_ssize_t stride  # In bytes.
    bint is_float32


cdef struct GridScale:
    double origin
    double cells_per_unit
    double first_cell  # 0 and N_CELLS - 1. As constants they would make GCC clamp by masks.
    double last_cell


cdef struct BinGrid:
    GridScale scale
    int32_t first_step  # Of the binary search within a cell: a power of two that suits the most crowded one.
    bint consecutive  # The bins are consecutive integers, so a value's bin is its distance from the first.
    uint8_t first_bin[N_CELLS]


cdef inline void load(const StridedValues* source, Py_ssize_t start, Py_ssize_t n, double* out) noexcept nogil:
    cdef const char* values = source.values + start * source.stride
    cdef Py_ssize_t i, stride = source.stride
    if source.is_float32:
        for i in range(n):
            out[i] = (<const float*>(values + i * stride))[0]
    else:
        for i in range(n):
            out[i] = (<const double*>(values + i * stride))[0]


cdef inline int32_t cell_of(double value, GridScale scale) noexcept nogil:
    """Never smaller for a larger value. NaN gets 0."""
    value = (value - scale.origin) * scale.cells_per_unit
    value = value if value > scale.first_cell else scale.first_cell
    return <int32_t>(value if value < scale.last_cell else scale.last_cell)


cdef inline int32_t list_integers(const Pair* sample, int32_t n, double* lower) noexcept nogil:
    """If the values are few integers, close together, write them in order and return how many; else 0."""
    cdef uint8_t is_met[2 * MAX_CODES]
    cdef double least = sample[0].value - MAX_CODES
    cdef int32_t i, place, n_codes = 0
    if not fabs(least) < 1 << 30 or least != <int32_t>least:
        return 0
    memset(is_met, 0, sizeof(is_met))
    for i in range(n):
        if not least <= sample[i].value < least + 2 * MAX_CODES or <int32_t>sample[i].value != sample[i].value:
            return 0
        is_met[<int32_t>(sample[i].value - least)] = True
    for place in range(2 * MAX_CODES):
        n_codes += is_met[place]
    if n_codes > MAX_CODES:
        return 0
    for place in range(2 * MAX_CODES):
        if is_met[place]:
            lower[0] = least + place
            lower += 1
    return n_codes


cdef inline int32_t place_edges(Pair* sample, int32_t n, double* lower, uint8_t* exact) noexcept nogil:
    """Write the bins' least values and return their number. May sort the sample, which needs room for 2n pairs.

    If the values are few enough, each gets its own bin and `exact` is set. Otherwise the bins get about equal shares.
    """
    cdef int32_t i, n_equal, n_codes = 0, n_distinct = 0
    cdef double next_edge = 0  # The position in the sample at which the next bin is due.
    cdef bint is_common
    cdef int32_t n_integers = list_integers(sample, n, lower)
    if n_integers:
        exact[0] = True
        return n_integers
    sort_pairs(sample, n)
    for i in range(n):
        n_distinct += i == 0 or sample[i].value != sample[i - 1].value
    exact[0] = n_distinct <= MAX_CODES
    if not exact[0]:
        lower[0], n_codes = -INFINITY, 1
    i = 0
    while i < n and n_codes < MAX_CODES:
        n_equal = 1
        while i + n_equal < n and sample[i + n_equal].value == sample[i].value:
            n_equal += 1
        is_common = n_equal > n // 32
        if exact[0]:
            lower[n_codes] = sample[i].value
            n_codes += 1
        elif i >= next_edge or is_common:
            if sample[i].value > lower[n_codes - 1]:
                lower[n_codes] = sample[i].value
                n_codes += 1
            next_edge = i
            if is_common and n_codes < MAX_CODES and sample[i].value < INFINITY:
                lower[n_codes] = nextafter(sample[i].value, INFINITY)  # A common value has a bin to itself.
                n_codes += 1
                next_edge += n_equal
            next_edge += (n - next_edge) / (MAX_CODES - n_codes + 1) - 0.5
        i += n_equal
    return n_codes


cdef inline void make_grid(BinGrid* grid, const double* lower, int32_t n_codes) noexcept nogil:
    """Lay the cells over the finite edges. O(cells)."""
    cdef int32_t code, cell, n_edges, most_edges = 0, first = 0, last = n_codes - 1
    while first < last and lower[first] == -INFINITY:
        first += 1
    last -= first < last and lower[last] == INFINITY
    grid.scale.origin = lower[first] if -INFINITY < lower[first] < INFINITY else 0
    grid.scale.first_cell, grid.scale.last_cell = 0, N_CELLS - 1
    grid.scale.cells_per_unit = (N_CELLS - 1) / (lower[last] - lower[first])
    if not 0 < grid.scale.cells_per_unit < INFINITY:
        grid.scale.cells_per_unit = 1
    memset(grid.first_bin, 0, N_CELLS)
    for code in range(1, n_codes):  # Count each cell's edges; their running sum is then the first bin.
        grid.first_bin[cell_of(lower[code], grid.scale)] += 1
    code = 0
    for cell in range(N_CELLS):
        n_edges = grid.first_bin[cell]
        grid.first_bin[cell] = code
        code += n_edges
        most_edges = max(most_edges, n_edges)
    grid.first_step = 1
    while 2 * grid.first_step <= most_edges:
        grid.first_step *= 2


cdef inline int32_t fill_gaps(double* lower, int32_t n_codes) noexcept nogil:
    """If the values are integers that nearly fill their range, give a bin to each in it and return how many; else 0."""
    cdef int32_t code
    cdef double span = lower[n_codes - 1] - lower[0] + 1
    if not (fabs(lower[0]) < 1 << 21 and span <= min(n_codes + n_codes // 2, <int32_t>MAX_CODES)):
        return 0
    for code in range(n_codes):
        if lower[code] != <int32_t>lower[code]:
            return 0
    lower[0] += 0.0  # -0 becomes +0.
    for code in range(1, <int32_t>span):
        lower[code] = lower[0] + code
    return <int32_t>span


cdef inline int32_t thin_edges(const BinGrid* grid, double* lower, int32_t n_codes) noexcept nogil:
    """Keep one edge a cell, which spares the search, if few are lost and no common value loses its own bin."""
    cdef double kept[MAX_BINS]
    cdef int32_t code, cell, n_kept = 1, last_cell = -1
    for code in range(1, n_codes):
        cell = cell_of(lower[code], grid.scale)
        if lower[code] == nextafter(lower[code - 1], INFINITY):
            return n_codes
        if cell != last_cell:
            kept[n_kept], last_cell = lower[code], cell
            n_kept += 1
    if n_kept < n_codes - n_codes // 16:
        return n_codes
    for code in range(1, n_codes):
        lower[code] = kept[code] if code < n_kept else NAN
    return n_kept


cdef inline int32_t fit_grid(BinGrid* grid, double* lower, int32_t n_codes, bint exact) noexcept nogil:
    """Adjust sampled edges so that values find their bins soonest, make the grid, and return the number of bins."""
    cdef int32_t n_integers = fill_gaps(lower, n_codes) if exact else 0
    grid.consecutive = n_integers > 0
    n_codes = max(n_integers, n_codes)
    make_grid(grid, lower, n_codes)
    if grid.first_step > 1 and not exact:
        n_codes = thin_edges(grid, lower, n_codes)
        make_grid(grid, lower, n_codes)
    return n_codes
