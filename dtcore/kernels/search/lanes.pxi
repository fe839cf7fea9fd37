# The inner loop of list_scan.pyx. The including criterion defines:
#     N_SCAN_KINDS                                  how many ways to scan it has, at most 4; each gets loops of its own
#     prepare_scan(search, tables)                  choose the kind for the node, and fill in its tables
#     start_lane(kind, tables, lane)                set a lane, which is zeros, for a cut below every row
#     advance_lane(kind, tables, lane, i)           move entry i below the cut; return the gain less the cut's offset

from libc.math cimport INFINITY

from dtcore.kernels.search.lanes cimport LANES, PENALTY, Lane, ScanTables, ScanTask, are_tied


cdef inline Lane new_lane(int kind, const ScanTables* tables, const ScanTask* task, Py_ssize_t which) noexcept nogil:
    cdef Lane lane = Lane(
        entries=task.lists[which], terms=0, other_terms=0, weight=0, count=0,
        cursors=tables.lane_cursors + which * tables.n_classes, sums=tables.lane_sums + 2 * which * tables.n_classes,
    )
    start_lane(kind, tables, &lane)
    return lane


cdef inline double cut_gain(int kind, bint has_ties, const ScanTables* tables, Lane* lane, Py_ssize_t i) noexcept nogil:
    """The gain of the cut after entry i. There is no cut between equal values."""
    cdef double gain = advance_lane(kind, tables, lane, i)
    if has_ties:
        gain += PENALTY[are_tied(lane.entries[i], lane.entries[i + 1])]
    return gain + tables.cut_offsets[i]


cdef inline void scan_four(int kind, bint has_ties, ScanTables tables, ScanTask* task) noexcept nogil:
    """The tables are a copy, so that the compiler can keep them in registers."""
    cdef Lane a = new_lane(kind, &tables, task, 0), b = new_lane(kind, &tables, task, 1)
    cdef Lane c = new_lane(kind, &tables, task, 2), d = new_lane(kind, &tables, task, 3)
    cdef double most_a = -INFINITY, most_b = -INFINITY, most_c = -INFINITY, most_d = -INFINITY
    cdef double* gains = task.gains
    cdef double gain
    cdef Py_ssize_t i, step = task.step
    for i in range(tables.n_rows - 1):
        gains[0] = gain = cut_gain(kind, has_ties, &tables, &a, i)
        most_a = max(gain, most_a)
        gains[1] = gain = cut_gain(kind, has_ties, &tables, &b, i)
        most_b = max(gain, most_b)
        gains[2] = gain = cut_gain(kind, has_ties, &tables, &c, i)
        most_c = max(gain, most_c)
        gains[3] = gain = cut_gain(kind, has_ties, &tables, &d, i)
        most_d = max(gain, most_d)
        gains += step
    task.largest[0], task.largest[1], task.largest[2], task.largest[3] = most_a, most_b, most_c, most_d


cdef inline void scan_one(int kind, ScanTables tables, ScanTask* task, Py_ssize_t which) noexcept nogil:
    cdef Lane lane = new_lane(kind, &tables, task, which)
    cdef double* gains = task.gains + which
    cdef double most = -INFINITY, gain
    cdef Py_ssize_t i
    for i in range(tables.n_rows - 1):
        gains[i * LANES] = gain = cut_gain(kind, True, &tables, &lane, i)
        most = max(gain, most)
    task.largest[which] = most


cdef inline void scan_kind(int kind, const ScanTables* tables, ScanTask* task) noexcept nogil:
    cdef Py_ssize_t which
    if task.n_lists <= LANES // 2:
        for which in range(task.n_lists):
            scan_one(kind, tables[0], task, which)
    elif task.has_ties:
        scan_four(kind, True, tables[0], task)
    else:
        scan_four(kind, False, tables[0], task)


cdef void scan_lists(const ScanTables* tables, ScanTask* task) noexcept nogil:
    if N_SCAN_KINDS > 3 and tables.kind == 3:
        scan_kind(3, tables, task)
    elif N_SCAN_KINDS > 2 and tables.kind == 2:
        scan_kind(2, tables, task)
    elif N_SCAN_KINDS > 1 and tables.kind == 1:
        scan_kind(1, tables, task)
    else:
        scan_kind(0, tables, task)
