"""Sort a small node's rows by numeric columns, into the lists of presorted.pyx.

Each row gets a key of 16 bits. Where no code is mixed, that is its code, and in a ranked column its rank. Otherwise
it is the value's place in the range of the node's values. Once those coarse keys are sorted, the values mend their
order and replace them by ranks.
"""

from libc.math cimport INFINITY
from libc.stdint cimport uint16_t
from libc.string cimport memset

from dtcore.kernels.common.memory cimport reserve
from dtcore.kernels.common.sorting cimport sort_keys, sort_pairs
from dtcore.kernels.common.vectors cimport USES_AVX2
from dtcore.kernels.encode.layout cimport MAX_BINS, stored_value
from dtcore.kernels.search.lanes cimport MISSING_RANK, SLOT, are_tied, is_missing

cdef extern from "dtcore/kernels/common/network.h" nogil:
    void sort_by_network "dtcore_sort_by_network"(
        uint32_t* keys, Py_ssize_t stride, Py_ssize_t n_lists, Py_ssize_t n, uint32_t* room
    )

cdef enum:
    FEW_ROWS = 24  # fewer than there are bins worth clearing
    LONG_RUN = 16
    MAX_NETWORK_ROWS = 4096


cdef struct KeyScale:
    double least
    double keys_per_unit    # 0 if the values span no finite range


cdef inline void write_code_keys(const Rows* rows, const Column* column, uint32_t* keys) noexcept nogil:
    cdef const uint8_t* codes = rows.codes + column.byte
    cdef Py_ssize_t stride = rows.width, i, n = rows.n
    cdef uint32_t code, missing = column.n_codes
    for i in range(n):
        code = codes[i * stride]
        keys[i] = (<uint32_t>MISSING_RANK if code == missing else code) << 16 | i


cdef inline void write_rank_keys(const Rows* rows, const Column* column, uint32_t* keys) noexcept nogil:
    cdef const uint16_t* ranks = column.ranks
    cdef const int32_t* ids = rows.ids
    cdef Py_ssize_t stride = column.rank_stride, i, n = rows.n
    for i in range(n):
        keys[i] = <uint32_t>ranks[ids[i] * stride] << 16 | i


cdef inline uint32_t coarse_key(double value, KeyScale scale) noexcept nogil:
    """For a known value."""
    return <int32_t>((value - scale.least) * scale.keys_per_unit) if scale.keys_per_unit else 0


cdef inline KeyScale write_value_keys(const Rows* rows, Column column, double* values, uint32_t* keys) noexcept nogil:
    """For a column without ranks. Also writes each row's value."""
    cdef double value, low = INFINITY, high = -INFINITY, missing = MISSING_RANK
    cdef int32_t i, n = rows.n
    for i in range(n):
        values[i] = value = stored_value(&column, rows.ids[i])
        low, high = value if value < low else low, value if value > high else high
    cdef KeyScale scale = KeyScale(low, (MISSING_RANK - 1) / (high - low))
    if 0 < scale.keys_per_unit < INFINITY:
        for i in range(n):
            value = (values[i] - low) * scale.keys_per_unit
            keys[i] = <uint32_t><int32_t>(value if value < missing else missing) << 16 | i  # NaN is not less.
    else:
        scale.keys_per_unit = 0
        for i in range(n):
            keys[i] = (<uint32_t>MISSING_RANK if values[i] != values[i] else 0) << 16 | i
    return scale


cdef void sort_codes(const Rows* rows, const Column* column, uint32_t* keys, uint32_t* entries) noexcept nogil:
    """Write the keys of the rows' codes to `entries` in order, by counting."""
    cdef const uint8_t* codes = rows.codes + column.byte
    cdef Py_ssize_t stride = rows.width, i, n = rows.n
    cdef uint32_t ends[MAX_BINS + 1]
    cdef uint32_t code, rank, count, start = 0, missing = column.n_codes
    if missing <= 2:  # Counting would wait at every row for one of the same two counters.
        for code in range(missing + 1):
            rank = <uint32_t>MISSING_RANK if code == missing else code
            for i in range(n if start < n else 0):
                entries[start] = keys[i]
                start += keys[i] >> 16 == rank
        return
    if n <= FEW_ROWS:
        sort_keys(keys, entries, rows.n)
        return
    memset(ends, 0, (missing + 1) * sizeof(uint32_t))
    for i in range(n):
        ends[codes[i * stride]] += 1
    for i in range(missing + 1):
        count, ends[i] = ends[i], start
        start += count
    for i in range(n):
        code = codes[i * stride]
        entries[ends[code]] = keys[i]
        ends[code] += 1


cdef void sort_run(const double* values, uint32_t* entries, Py_ssize_t n, Pair* pairs) noexcept nogil:
    """Order entries whose coarse keys were equal. Only their slots are kept."""
    cdef Py_ssize_t i, j
    cdef uint32_t entry
    if n > LONG_RUN:
        for i in range(n):
            pairs[i].value, pairs[i].index = values[entries[i] & SLOT], entries[i] & SLOT
        sort_pairs(pairs, <int32_t>n)
        for i in range(n):
            entries[i] = pairs[i].index
        return
    for i in range(1, n):
        entry, j = entries[i], i
        while j and values[entries[j - 1] & SLOT] > values[entry & SLOT]:
            entries[j] = entries[j - 1]
            j -= 1
        entries[j] = entry


cdef inline bint rank_values(
    const double* values, KeyScale scale, uint32_t* entries, Py_ssize_t n, Pair* pairs
) noexcept nogil:
    """Turn sorted coarse keys into the ranks of their values. Returns whether some rows are equal or missing."""
    cdef Py_ssize_t i = 0, stop, n_known = n
    cdef uint32_t rank = 0, entry
    cdef double value, last = scale.least
    while n_known and is_missing(entries[n_known - 1]):
        n_known -= 1
    while i < n_known:
        entry = entries[i]
        value = values[entry & SLOT]
        if value >= last:
            rank += value > last
            entries[i], last = rank << 16 | entry & SLOT, value
            i += 1
            continue
        stop = i + 1  # The rows of this key are out of order. Sort them, and rank them again.
        while stop < n_known and are_tied(entries[stop], entry):
            stop += 1
        while i and coarse_key(values[entries[i - 1] & SLOT], scale) == entry >> 16:
            i -= 1
        sort_run(values, entries + i, stop - i, pairs)
        rank = entries[i - 1] >> 16 if i else 0
        last = values[entries[i - 1] & SLOT] if i else scale.least
    return rank + 1 < n


cdef int sort_lists(
    const Rows* rows, const Column** columns, int32_t n_lists, uint32_t* entries, uint8_t* has_ties,
    SortScratch* scratch,
) except -1 nogil:
    """Write the lists of up to BATCH columns, of three rows or more. Overwrites both halves of each. O(rows) a list."""
    cdef Py_ssize_t n = rows.n, stride = 2 * (n + 1), k
    # The network takes as long for one list as for eight, and longer for each row the more there are.
    cdef bint by_network = USES_AVX2 and n <= min(128 << n_lists, <int32_t>MAX_NETWORK_ROWS)
    cdef KeyScale scales[BATCH]
    cdef uint32_t* keys
    reserve(&scratch.values, n_lists * n)
    reserve(&scratch.run_values, 2 * n)
    for k in range(n_lists):
        keys = entries + k * stride + (0 if by_network else n + 1)
        if by_network:
            memset(keys + ((n - 1) & ~7), 255, 8 * sizeof(uint32_t))
        if columns[k].mixed == NULL:
            write_code_keys(rows, columns[k], keys)
        elif columns[k].ranks != NULL:
            write_rank_keys(rows, columns[k], keys)
        else:
            scales[k] = write_value_keys(rows, columns[k][0], scratch.values + k * n, keys)
        if by_network:
            continue
        if columns[k].mixed == NULL:
            sort_codes(rows, columns[k], keys, entries + k * stride)
        else:
            sort_keys(keys, entries + k * stride, rows.n)
    if by_network:
        reserve(&scratch.blocks, 8 * (n + 16))
        sort_by_network(entries, stride, n_lists, n, scratch.blocks)
    for k in range(n_lists):
        has_ties[k] = columns[k].mixed == NULL or columns[k].ranks != NULL or rank_values(
            scratch.values + k * n, scales[k], entries + k * stride, n, scratch.run_values
        )
    return 0
