"""Scan the midpoints of presorted lists, at O(1) a row whatever the number of classes. lanes.pxi has the inner loop.

A scan moves one row at a time from above the cut to below it, and updates the gain. Under entropy, in bits:

    value      1      2      2      5      7
    class      a      a      b      b      b
    cut after  1.61   none   2.10   0.85            there is no cut between equal values

That is one chain of dependent additions, so four columns go side by side, each in a lane. They are compared by their
largest gain, here 2.10, and only the winner's place is looked up: between 2 and 5, so the threshold is 3.5.
"""

cimport cython
from libc.math cimport INFINITY
from libc.stdlib cimport free
from libc.string cimport memcpy

from dtcore.kernels.common.memory cimport allocate, release, reserve
from dtcore.kernels.common.query cimport ASKS_GREATER
from dtcore.kernels.common.rows cimport Rows
from dtcore.kernels.search.lanes cimport LANES, ScanTask, are_tied, is_missing
from dtcore.kernels.search.node cimport Node
from dtcore.kernels.search.presorted cimport entries_of, entry_value
from dtcore.kernels.search.state cimport beats, direction_of, divisor_of, is_large_enough, is_settled, mark_constant

cdef enum:
    MANY_ROWS = 48


cdef void put_missing_first(const uint32_t* entries, Py_ssize_t n, uint32_t* out) noexcept nogil:
    cdef Py_ssize_t n_known = n - 1
    while is_missing(entries[n_known - 1]):
        n_known -= 1
    memcpy(out, entries + n_known, (n - n_known) * sizeof(uint32_t))
    memcpy(out + n - n_known, entries, n_known * sizeof(uint32_t))


cdef Py_ssize_t list_jobs(
    ListScanner scanner, Search search, const int32_t* columns, int32_t n_columns, double* bounds
) noexcept nogil:
    """Fill in `jobs` and return their number. A column that gets one, or is constant, has its bound set to -inf."""
    cdef const Node* node = search.node
    cdef Py_ssize_t n = node.rows.n, j, n_jobs = 0
    cdef const uint32_t* entries
    cdef uint32_t* reordered
    cdef bint has_limits = node.least_mean > -INFINITY or node.most_mean < INFINITY
    scanner.settles_all = not (search.is_monotonic or search.by_gain_ratio)
    for j in range(n_columns):
        if scanner.lists.list_of[columns[j]] < 0:
            scanner.settles_all = False
            continue
        entries = entries_of(scanner.lists, node, columns[j], node.list_half)
        if are_tied(entries[0], entries[n - 1]):
            mark_constant(search, columns[j])
        elif not is_missing(entries[n - 1]):
            scanner.jobs[n_jobs] = ScanJob(entries, columns[j], NULL)
            if has_limits or search.by_gain_ratio or direction_of(search, columns[j]):
                scanner.jobs[n_jobs].bound = bounds + j
            n_jobs += 1
        elif search.options.fractional:
            scanner.settles_all = False
            continue
        else:
            scanner.settles_all = False
            reordered = entries_of(scanner.lists, node, columns[j], 1 - node.list_half)  # Free until the split.
            put_missing_first(entries, n, reordered)
            scanner.jobs[n_jobs] = ScanJob(entries, columns[j], bounds + j)
            scanner.jobs[n_jobs + 1] = ScanJob(reordered, columns[j], bounds + j)
            n_jobs += 2
        bounds[j] = -INFINITY
    return n_jobs


cdef inline void place_cut(ListScanner scanner, Search search, const double* gains) noexcept nogil:
    """Complete the best query with the first cut that ties with its gain, given the gains of its lane."""
    cdef const uint32_t* entries = entries_of(scanner.lists, search.node, search.best.column, search.node.list_half)
    cdef double enough = search.best.gain - 2 * search.tolerance
    cdef int32_t i = 0
    while gains[i * LANES] < enough:
        i += 1
    search.best.n_below = i + 1
    search.best.low = entry_value(scanner.lists, search.best.column, entries[i])
    search.best.high = entry_value(scanner.lists, search.best.column, entries[i + 1])


cdef inline double largest_ratio(ListScanner scanner, Search search, const double* gains) noexcept nogil:
    """No cut of a lane has a higher gain ratio. Without weights, a cut's split information follows from its place."""
    cdef const double* inverses = scanner.inverse_information
    cdef double most = -INFINITY, slack = 2 * search.tolerance
    cdef Py_ssize_t i
    for i in range(search.node.rows.n - 1):
        most = max((gains[i * LANES] + slack) * inverses[i], most)
    return most


cdef void run_jobs(ListScanner scanner, Search search, Py_ssize_t n_jobs) noexcept nogil:
    cdef const ScanJob* job = scanner.jobs
    cdef const ScanJob* end = job + n_jobs
    cdef const double* winner = NULL
    cdef ScanTask task
    cdef ScanJob again
    cdef Py_ssize_t k
    task.slack = 4 * search.tolerance if search.column_scores == NULL and not search.is_monotonic else INFINITY
    # With many long lists, it is quicker to scan the winner again than to fill the cache with all their gains.
    task.step = 0 if n_jobs > 2 * LANES and search.node.rows.n > MANY_ROWS and not search.by_gain_ratio else LANES
    while job < end and not is_settled(search, job.column):  # The columns rise, so all later ones are settled too.
        task.floor = search.best_least - 4 * search.tolerance
        scanner.scan(job, end - job, &task)
        for k in range(task.n_lists):
            search.column = job.column
            if search.by_gain_ratio:
                job.bound[0] = max(job.bound[0], largest_ratio(scanner, search, task.gains + k))
            elif job.bound != NULL:
                job.bound[0] = max(job.bound[0], task.largest[k] + search.tolerance / 2)
            elif beats(search, task.largest[k], 1) and task.largest[k] > -INFINITY:
                search.take(ASKS_GREATER, task.largest[k], 1)
                winner, scanner.gains, scanner.winner_gains = task.gains + k, spare_gains(scanner, &task), task.gains
            job += 1
    if winner == NULL or search.column_scores != NULL:
        return
    if task.step == 0:  # Unless the criterion chose to write them all the same.
        again.column, task.step = search.best.column, LANES
        again.entries = entries_of(scanner.lists, search.node, again.column, search.node.list_half)
        scanner.scan(&again, 1, &task)
        winner = task.gains
    place_cut(scanner, search, winner)


cdef inline double* spare_gains(ListScanner scanner, const ScanTask* task) noexcept nogil:
    """Of the two arrays of gains, the one that the task did not write."""
    return scanner.winner_gains if scanner.gains == task.gains else scanner.gains


@cython.final
cdef class ListScanner:
    def __cinit__(self, PresortedLists lists not None):
        self.lists, self.criterion = lists, lists.levels.criterion
        self.class_numbers = <int32_t*>allocate(self.criterion.n_statistics * sizeof(int32_t))

    def __dealloc__(self):
        free(self.class_numbers)
        release(&self.jobs, &self.gains, &self.winner_gains, &self.tables.classes)
        release(&self.tables.weights, &self.tables.class_weights, &self.tables.lane_cursors, &self.tables.lane_sums)
        release(&self.tables.cut_offsets, &self.tables.deviations, &self.tables.units, &self.tables.lookup)
        release(&self.tables.class_starts, &self.inverse_information)

    cdef int prepare(self, Search search, bint needs_every_gain) except -1 nogil:
        """Work out once what the scans of all columns at the node need. O(rows)."""
        cdef const Node* node = search.node
        cdef const Rows* rows = &node.rows
        cdef ScanTables* tables = &self.tables
        cdef Py_ssize_t n = rows.n, n_classes = node.n_statistics if self.criterion.counts_classes else 0, i
        tables.n_rows, tables.n_slots, tables.n_classes = n, self.lists.n_slots, n_classes
        tables.weight, tables.leaf_minimum = node.weight, search.leaf_minimum
        tables.may_skip_runs = not needs_every_gain and is_large_enough(tables.leaf_minimum, 1, 0)
        reserve(&self.gains, LANES * n)
        reserve(&self.winner_gains, LANES * n)
        reserve(&tables.cut_offsets, n)
        reserve(&tables.weights, tables.n_slots)
        reserve(&tables.lane_cursors, LANES * n_classes)
        reserve(&tables.lane_sums, 2 * LANES * n_classes)
        if n_classes:
            reserve(&tables.classes, tables.n_slots)
            reserve(&tables.class_weights, n_classes)
            for i in range(n_classes):
                self.class_numbers[node.statistics[i].index] = <int32_t>i
                tables.class_weights[i] = node.statistics[i].value
            for i in range(n):
                tables.classes[rows.slots[i]] = self.class_numbers[rows.labels[i]]
                if rows.weights != NULL:
                    tables.weights[rows.slots[i]] = rows.weights[i]
        self.criterion.prepare_scan(search, tables)
        for i in range(n - 1):  # Bar the cuts near either end that leave too few rows.
            if is_large_enough(tables.leaf_minimum, i + 1, i + 1 if rows.weights == NULL else INFINITY):
                break
            tables.cut_offsets[i] = tables.cut_offsets[n - 2 - i] = -INFINITY
        return 0

    cdef void scan(self, const ScanJob* jobs, Py_ssize_t n_jobs, ScanTask* task) noexcept nogil:
        """Scan the first jobs, as many as there are lanes for, into the task. Overwrites `gains`."""
        cdef const ScanJob* job
        cdef Py_ssize_t k
        task.n_lists, task.gains, task.has_ties = min(n_jobs, <Py_ssize_t>LANES), self.gains, False
        for k in range(LANES):
            job = jobs + min(k, n_jobs - 1)
            task.lists[k] = job.entries
            task.has_ties |= self.lists.has_ties[self.lists.list_of[job.column]]
        self.criterion.scan_lists(&self.tables, task)

    cdef int32_t offer_columns(self, Search search, const int32_t* columns, int32_t n, double* bounds) except -1 nogil:
        """Offer the best threshold of each listed column, and set its bound to -inf, since nothing is left to search.

        A column with missing rows is scanned with them on either side, but only for a bound on its gain: the plain
        scan settles the few that can win. So is one under a monotonic limit, which a lane does not test, or under
        the gain ratio, where the rows must have no weights. Returns the place of the likeliest of those, or n if no
        column is left.
        """
        reserve(&self.jobs, 2 * <Py_ssize_t>n)
        cdef Py_ssize_t n_jobs = list_jobs(self, search, columns, n, bounds), j, likeliest = 0
        cdef Py_ssize_t n_rows = search.node.rows.n
        if n_jobs:
            self.prepare(search, False)
            if search.by_gain_ratio:
                reserve(&self.inverse_information, n_rows)
                for j in range(n_rows - 1):
                    self.inverse_information[j] = 1 / divisor_of(search, j + 1, n_rows - j - 1)
            run_jobs(self, search, n_jobs)
        if self.settles_all:
            return n
        for j in range(n_jobs):
            if self.jobs[j].bound != NULL and not self.jobs[j].bound[0] <= bounds[likeliest] < INFINITY:
                likeliest = self.jobs[j].bound - bounds
        return <int32_t>likeliest
