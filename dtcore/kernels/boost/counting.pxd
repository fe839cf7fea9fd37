# Add rows to a histogram. These loops are most of a fit's time.
#
# A bin's sums take two words. Where the tree's fixed point is coarse enough, a row also fits one word, in which up to
# NARROW_ROWS of them add up without a carry between its fields. Many rows are counted so, in half the instructions and
# half the cache, and then emptied into the wide bins. Both ways give the same sums.

from libc.stdint cimport int32_t, int64_t, uint8_t, uint16_t, uint64_t

from dtcore.kernels.boost.sums cimport (
    NARROW_HESSIAN_BITS, NARROW_ROW_BITS, FixedRow, Sums, add_to, plus, sums_of,
)
from dtcore.kernels.boost.table cimport RowCodes
from dtcore.kernels.common.memory cimport prefetch

cdef enum:
    AHEAD = 16  # rows, whose codes are fetched early
    NARROW_ROWS = (1 << NARROW_ROW_BITS) - 1
    NARROW_STRIDE = 264  # bins of a lane; 256 would put the first bins of all lanes in the same few cache sets


# Some rows of one shard. The table and the derivatives start at the shard's first row.
cdef struct Batch:
    const uint16_t* rows
    Py_ssize_t n
    RowCodes table
    const FixedRow* derivatives
    int32_t row_bits


cdef inline const uint8_t* lanes_of(const Batch* batch, Py_ssize_t i) noexcept nogil:
    """The codes of the batch's row i. Fetches those of a later one."""
    cdef Py_ssize_t later = batch.rows[min(i + AHEAD, batch.n - 1)], width = batch.table.n_lanes
    prefetch(batch.derivatives + later)
    prefetch(batch.table.lanes + later * width)
    prefetch(batch.table.lanes + later * width + width)
    return batch.table.lanes + batch.rows[i] * width


cdef inline Sums count_wide(Batch batch, Sums* histogram) noexcept nogil:
    """Count the lanes, and return the sums of the rows."""
    cdef Py_ssize_t width = batch.table.n_lanes, i, j
    cdef const int32_t* first = batch.table.lane_bins
    cdef const uint8_t* codes
    cdef Sums total = Sums(0, 0), own
    for i in range(batch.n):
        codes, own = lanes_of(&batch, i), sums_of(batch.derivatives[batch.rows[i]], batch.row_bits)
        total = plus(total, own)
        for j in range(0, width - 3, 4):
            add_to(histogram + first[j] + codes[j], own)
            add_to(histogram + first[j + 1] + codes[j + 1], own)
            add_to(histogram + first[j + 2] + codes[j + 2], own)
            add_to(histogram + first[j + 3] + codes[j + 3], own)
        for j in range(width & ~3, width):
            add_to(histogram + first[j] + codes[j], own)
    return total


cdef inline Sums widened(uint64_t word, int32_t row_bits) noexcept nogil:
    cdef uint64_t hessian = word >> NARROW_ROW_BITS & ((<uint64_t>1 << NARROW_HESSIAN_BITS) - 1)
    return Sums(<int64_t>word >> (NARROW_ROW_BITS + NARROW_HESSIAN_BITS), (hessian << row_bits) + (word & NARROW_ROWS))


cdef inline Sums count_narrow(Batch batch, uint64_t* narrow) noexcept nogil:
    """As `count_wide`, into lanes x NARROW_STRIDE words."""
    cdef Py_ssize_t width = batch.table.n_lanes, i, j, _
    cdef const uint8_t* codes
    cdef uint64_t* bins
    cdef uint64_t total = 0, word
    cdef FixedRow own
    for i in range(batch.n):
        codes, own, bins = lanes_of(&batch, i), batch.derivatives[batch.rows[i]], narrow
        word = (((<uint64_t><int64_t>own.descent << NARROW_HESSIAN_BITS) + own.hessian) << NARROW_ROW_BITS) + 1
        total += word
        for _ in range(width >> 2):
            bins[codes[0]] += word
            bins[codes[1] + <Py_ssize_t>NARROW_STRIDE] += word
            bins[codes[2] + <Py_ssize_t>2 * NARROW_STRIDE] += word
            bins[codes[3] + <Py_ssize_t>3 * NARROW_STRIDE] += word
            bins, codes = bins + 4 * NARROW_STRIDE, codes + 4
        for j in range(width & 3):
            bins[codes[j] + j * NARROW_STRIDE] += word
    return widened(total, batch.row_bits)


cdef inline void empty_narrow(RowCodes table, uint64_t* narrow, int32_t row_bits, Sums* histogram) noexcept nogil:
    cdef Py_ssize_t j, code
    cdef Sums* bins
    for j in range(table.n_lanes):
        bins = histogram + table.lane_bins[j]
        for code in range(table.lane_sizes[j]):
            bins[code], narrow[code] = plus(bins[code], widened(narrow[code], row_bits)), 0
        narrow += NARROW_STRIDE


cdef inline Sums count_entries(Batch batch, Sums* histogram) noexcept nogil:
    """Count the listed columns, and return the sums of the rows."""
    cdef const int64_t* start = batch.table.entry_start
    cdef const int32_t* bins = batch.table.entry_bins
    cdef Sums total = Sums(0, 0), own
    cdef Py_ssize_t i, k, row
    for i in range(batch.n):
        row = batch.rows[min(i + AHEAD, batch.n - 1)]
        prefetch(start + row)
        prefetch(batch.derivatives + row)
        row = batch.rows[min(i + AHEAD // 2, batch.n - 1)]
        prefetch(bins + start[row])
        prefetch(bins + start[row + 1])
        row = batch.rows[i]
        own = sums_of(batch.derivatives[row], batch.row_bits)
        total = plus(total, own)
        for k in range(start[row], start[row + 1]):
            add_to(histogram + bins[k], own)
    return total
