"""The passes over the rows of one boosted tree: sample them, split a node's, count them, and move their scores.

The table never moves. It is cut into shards, each of which keeps its own rows' numbers in the order of the nodes, so
threads need no step in common within a pass, and a shard is counted while its split has left it in the cache.
"""

cimport cython
from libc.math cimport INFINITY
from libc.stdint cimport int64_t
from libc.stdlib cimport free
from libc.string cimport memcpy, memmove, memset

from dtcore.kernels.boost.counting cimport (
    NARROW_ROWS, NARROW_STRIDE, Batch, count_entries, count_narrow, count_wide, empty_narrow,
)
from dtcore.kernels.boost.fixed_point cimport add_magnitudes, choose_point, measure, no_magnitudes, round_rows
from dtcore.kernels.boost.sums cimport add_to, plus
from dtcore.kernels.boost.table cimport ColumnCodes
from dtcore.kernels.common.bisect cimport count_below
from dtcore.kernels.common.memory cimport allocate_zeros, release, reserve
from dtcore.kernels.common.parallel cimport run_parts
from dtcore.kernels.common.random cimport scramble

cdef extern from "dtcore/kernels/boost/machine.h" nogil:
    long take_turn "dtcore_take_turn"(long* counter)

cdef enum:
    MOST_NARROW_LANES = 4096  # Each takes 2 KB in every thread.
    CELLS_PER_PART = 100_000  # at least: waking a thread costs as much as counting half of these
    LIGHT_PASS = 4  # the cost, in cells, of a row that is sampled, split or scored
    LEAP = 16  # the rows that a search of a run skips at once
    EVERY_ROW = 0xFFFF


cdef inline Py_ssize_t rows_of_shard(ShardedRows self, Py_ssize_t shard) noexcept nogil:
    return min(<Py_ssize_t>SHARD_ROWS, self.table.n_rows - shard * SHARD_ROWS)


cdef inline int32_t count_parts(ShardedRows self, int64_t n_cells) noexcept nogil:
    return <int32_t>max(<int64_t>1, min(<int64_t>self.n_threads, n_cells // CELLS_PER_PART))


cdef inline bint take_shard(ShardedRows self, Py_ssize_t* shard) noexcept nogil:
    """False once all are taken. Each part of a pass takes the next when it is ready, since cores differ in speed."""
    shard[0] = take_turn(&self.n_taken)
    return shard[0] < self.n_shards


# The start of a tree.

cdef Py_ssize_t sample(uint16_t* order, Py_ssize_t n, uint16_t last_sampled, uint64_t seed) noexcept nogil:
    """List the sampled rows, rising, and then the others. Returns how many are sampled."""
    cdef Py_ssize_t i, is_sampled, n_sampled = 0
    cdef uint64_t bits = 0
    if last_sampled == EVERY_ROW:
        for i in range(n):
            order[i] = <uint16_t>i
        return n
    for i in range(n):
        bits = bits >> 16 if i & 3 else scramble(seed + i)
        is_sampled = <uint16_t>bits <= last_sampled
        order[n_sampled + ((n - 1 - i) & (is_sampled - 1))] = <uint16_t>i
        n_sampled += is_sampled
    return n_sampled


cdef void start_shards(ShardedRows self) noexcept nogil:
    cdef Py_ssize_t shard, n, n_sampled, first
    while take_shard(self, &shard):
        n, first = rows_of_shard(self, shard), shard * SHARD_ROWS
        self.magnitudes[shard] = measure(<const float*>(self.derivatives + first), n)
        n_sampled = sample(self.order + first, n, self.last_sampled, self.seed + first)
        self.runs[shard] = NodeRuns(Run(0, n_sampled), Run(n_sampled, n))


# Splitting and counting.

cdef Run partition(uint16_t* order, Run run, const uint8_t* codes, const uint8_t* branch_of) noexcept nogil:
    """Move the rows that answer yes to the end of their run, in the same order, and return those.

    No step branches, and each writes only once: writing a row to both sides takes twice as long on some processors.
    """
    cdef uint16_t parted[SHARD_ROWS]
    cdef uint16_t* rows = order + run.start
    cdef Py_ssize_t n = run.stop - run.start, i, n_yes = 0, answer
    for i in range(n):
        answer = branch_of[codes[rows[i]]]
        parted[i - n_yes + ((n - 1 - i) & -answer)] = rows[i]  # No fills it from the left, and yes from the right.
        n_yes += answer
    memcpy(rows, parted, (n - n_yes) * sizeof(uint16_t))
    for i in range(n_yes):
        rows[n - n_yes + i] = parted[n - 1 - i]
    return Run(run.stop - n_yes, run.stop)


cdef Run partition_few(
    uint16_t* order, Run run, const int32_t* rows, const uint8_t* codes, Py_ssize_t n, const uint8_t* branch_of
) noexcept nogil:
    """The same for a rising run in which only these n rows can answer yes. The rows between them move in blocks."""
    cdef uint16_t answered_yes[SHARD_ROWS]
    cdef Py_ssize_t at = run.start, unmoved = run.start, n_yes = 0, i, k
    cdef uint16_t row
    for k in range(n):
        row = <uint16_t>(rows[k] % SHARD_ROWS)
        while at + LEAP < run.stop and order[at + LEAP] <= row:
            at += LEAP
        for i in range(at, min(at + LEAP, run.stop)):
            at += order[i] < row
        if at < run.stop and order[at] == row and branch_of[codes[k]]:
            memmove(order + unmoved - n_yes, order + unmoved, (at - unmoved) * sizeof(uint16_t))
            answered_yes[n_yes], n_yes, unmoved = row, n_yes + 1, at + 1
            at += 1
    memmove(order + unmoved - n_yes, order + unmoved, (run.stop - unmoved) * sizeof(uint16_t))
    memcpy(order + run.stop - n_yes, answered_yes, n_yes * sizeof(uint16_t))
    return Run(run.stop - n_yes, run.stop)


cdef NodeRuns partition_by_entries(ShardedRows self, Py_ssize_t shard, NodeRuns parent) noexcept nogil:
    """For a column that lists the rows which lack its commonest code."""
    cdef const ColumnCodes* column = &self.table.columns[self.job.column]
    cdef const uint8_t* branch_of = self.job.branch_of
    cdef uint8_t codes[SHARD_ROWS]
    cdef Py_ssize_t first = shard * SHARD_ROWS, n_rows = rows_of_shard(self, shard), k
    cdef Py_ssize_t start = count_below[int32_t](column.entry_rows, column.n_entries, <int32_t>first)
    cdef Py_ssize_t n = count_below[int32_t](column.entry_rows, column.n_entries, <int32_t>(first + n_rows)) - start
    cdef uint16_t* order = self.order + first
    cdef bint are_few = not branch_of[column.rest] and n * LEAP < parent.sampled.stop - parent.sampled.start
    cdef NodeRuns yes = parent
    if not are_few or parent.others.start < parent.others.stop:
        memset(codes, column.rest, n_rows)
        for k in range(start, start + n):
            codes[column.entry_rows[k] - first] = column.entry_codes[k]
        yes.others = partition(order, parent.others, codes, branch_of)
    if are_few:
        yes.sampled = partition_few(
            order, parent.sampled, column.entry_rows + start, column.entry_codes + start, n, branch_of
        )
    else:
        yes.sampled = partition(order, parent.sampled, codes, branch_of)
    return yes


cdef void split_shard(ShardedRows self, Py_ssize_t shard) noexcept nogil:
    cdef const uint8_t* codes = self.table.columns[self.job.column].by_row
    cdef Py_ssize_t first = shard * SHARD_ROWS
    cdef NodeRuns parent = self.runs[<Py_ssize_t>self.job.node * self.n_shards + shard]
    cdef NodeRuns* no = &self.runs[<Py_ssize_t>self.job.first_child * self.n_shards + shard]
    cdef NodeRuns* yes = no + self.n_shards
    if codes == NULL:
        yes[0] = partition_by_entries(self, shard, parent)
    else:
        yes.sampled = partition(self.order + first, parent.sampled, codes + first, self.job.branch_of)
        yes.others = partition(self.order + first, parent.others, codes + first, self.job.branch_of)
    no[0] = NodeRuns(Run(parent.sampled.start, yes.sampled.start), Run(parent.others.start, yes.others.start))


cdef Batch batch_of(ShardedRows self, Py_ssize_t shard) noexcept nogil:
    """The counted node's sampled rows in a shard."""
    cdef Py_ssize_t first = shard * SHARD_ROWS
    cdef Run run = self.runs[<Py_ssize_t>self.job.counted * self.n_shards + shard].sampled
    cdef Batch batch
    batch.rows, batch.n, batch.table = self.order + first + run.start, run.stop - run.start, self.table.rows
    batch.derivatives, batch.row_bits = self.derivatives + first, self.point.row_bits
    batch.table.lanes += first * batch.table.n_lanes
    if batch.table.entry_start != NULL:
        batch.table.entry_start += first
    return batch


cdef Sums count_in_words(Batch batch, uint64_t* narrow, Py_ssize_t* n_held, Sums* histogram) noexcept nogil:
    """Count the lanes in narrow words, which hold n_held rows, and empty those whenever they are full."""
    cdef Py_ssize_t n_left = batch.n
    cdef Sums total = Sums(0, 0)
    while n_left:
        if n_held[0] == NARROW_ROWS:
            empty_narrow(batch.table, narrow, batch.row_bits, histogram)
            n_held[0] = 0
        batch.n = min(n_left, NARROW_ROWS - n_held[0])
        total = plus(total, count_narrow(batch, narrow))
        batch.rows, n_left, n_held[0] = batch.rows + batch.n, n_left - batch.n, n_held[0] + batch.n
    return total


cdef void visit_shards(ShardedRows self, Py_ssize_t part) noexcept nogil:
    cdef Py_ssize_t n_bins = self.table.layout.n_bins, n_lanes = self.table.rows.n_lanes, n_held = 0, shard
    cdef Sums* histogram = self.job.histogram
    cdef uint64_t* narrow = self.narrow_bins + part * n_lanes * NARROW_STRIDE if self.is_narrow else NULL
    cdef Batch batch
    cdef Sums total = Sums(0, 0)
    if self.job.counted != NO_NODE:
        histogram = self.part_histograms + (part - 1) * (n_bins + 1) if part else histogram
        memset(histogram, 0, (n_bins + 1) * sizeof(Sums))
    while take_shard(self, &shard):
        if not self.are_rounded:
            round_rows(<float*>(self.derivatives + shard * SHARD_ROWS), rows_of_shard(self, shard), self.point)
        if self.job.branch_of != NULL:
            split_shard(self, shard)
        if self.job.counted == NO_NODE:
            continue
        batch = batch_of(self, shard)
        if narrow != NULL:
            total = count_in_words(batch, narrow, &n_held, histogram)
        elif n_lanes or batch.table.entry_start == NULL:
            total = count_wide(batch, histogram)
        if batch.table.entry_start != NULL:
            total = count_entries(batch, histogram)
        add_to(histogram + n_bins, total)
    if n_held:
        empty_narrow(self.table.rows, narrow, self.point.row_bits, histogram)


# The end of a tree.

cdef inline void add_step(double* scores, const uint16_t* order, Run run, double step) noexcept nogil:
    cdef Py_ssize_t i
    for i in range(run.start, run.stop):
        scores[order[i]] += step


cdef void score_shards(ShardedRows self) noexcept nogil:
    cdef Py_ssize_t shard, node, first
    cdef NodeRuns runs
    while take_shard(self, &shard):
        first = shard * SHARD_ROWS
        for node in range(self.n_nodes):
            if self.steps[node] != 0:
                runs = self.runs[node * self.n_shards + shard]
                add_step(self.scores + first, self.order + first, runs.sampled, self.steps[node])
                add_step(self.scores + first, self.order + first, runs.others, self.steps[node])


cdef void start_task(void* context, int32_t part, int32_t n_parts) noexcept nogil:
    start_shards(<ShardedRows>context)


cdef void visit_task(void* context, int32_t part, int32_t n_parts) noexcept nogil:
    visit_shards(<ShardedRows>context, part)


cdef void score_task(void* context, int32_t part, int32_t n_parts) noexcept nogil:
    score_shards(<ShardedRows>context)


@cython.final
cdef class ShardedRows:
    """For trees of up to `n_nodes`, one at a time. The root is node 0."""

    def __cinit__(self, BinnedTable table not None, int32_t n_nodes, int32_t n_threads):
        self.table = table
        self.n_shards = <int32_t>((<int64_t>table.n_rows + SHARD_ROWS - 1) // SHARD_ROWS)
        self.n_threads = min(n_threads, self.n_shards)
        if 0 < table.rows.n_lanes <= MOST_NARROW_LANES:
            self.narrow_bins = <uint64_t*>allocate_zeros(
                sizeof(uint64_t) * NARROW_STRIDE * table.rows.n_lanes * self.n_threads
            )
        reserve(&self.order, table.n_rows)
        reserve(&self.runs, <int64_t>n_nodes * self.n_shards)
        reserve(&self.magnitudes, self.n_shards)

    def __dealloc__(self):
        release(&self.order, &self.runs, &self.part_histograms, &self.magnitudes)
        free(self.narrow_bins)

    cdef int run(self, Task task, int32_t n_parts) except -1 nogil:
        self.n_taken = 0
        return run_parts(self.n_threads, task, <void*>self, n_parts)

    cdef int start_tree(self, float* derivatives, double share, uint64_t seed) except -1 nogil:
        """Put every row in the root, sample each with the probability `share`, and choose the fixed point.

        `derivatives` has each row's gradient and hessian. The first pass overwrites them with FixedRows.
        """
        cdef int32_t shard
        self.derivatives, self.are_rounded = <FixedRow*>derivatives, False
        self.seed, self.last_sampled = scramble(seed), <uint16_t>(share * EVERY_ROW)
        self.run(start_task, count_parts(self, <int64_t>self.table.n_rows * LIGHT_PASS))
        self.total = no_magnitudes()
        for shard in range(self.n_shards):
            add_magnitudes(&self.total, &self.magnitudes[shard])
        if not self.total.sums[0] + self.total.sums[1] + self.total.squares < INFINITY:
            with gil:
                raise ValueError("the loss's derivatives are too large: the fit has diverged; lower learning_rate")
        self.point = choose_point(&self.total, self.table.n_rows)
        return 0

    cdef int visit(self, NodePass job, int32_t n_rows, int32_t n_counted) except -1 nogil:
        """Do a pass over a node of about n_rows. A histogram has the sums of all the counted rows after its bins."""
        cdef Py_ssize_t size = self.table.layout.n_bins + 1, part, k
        cdef int64_t n_in_lanes = <int64_t>n_counted * self.table.rows.n_lanes
        cdef int64_t n_cells = <int64_t>n_rows * LIGHT_PASS + n_in_lanes
        # Each part has a histogram to clear and to add.
        cdef int32_t n_parts = <int32_t>min(<int64_t>count_parts(self, n_cells), 1 + n_cells // size)
        self.job = job
        self.is_narrow = (
            self.point.is_coarse and self.narrow_bins != NULL and n_in_lanes > 3 * <int64_t>self.table.rows.n_lane_bins
        )
        reserve(&self.part_histograms, (n_parts - 1) * size)
        self.run(visit_task, n_parts)
        self.are_rounded = True
        for part in range(n_parts - 1 if job.counted != NO_NODE else 0):
            for k in range(size):
                add_to(job.histogram + k, self.part_histograms[part * size + k])
        return 0

    cdef int move_scores(self, double* scores, const double* steps, int32_t n_nodes) except -1 nogil:
        """Add each node's step to the scores of its rows. Only leaves may have one."""
        self.scores, self.steps, self.n_nodes = scores, steps, n_nodes
        return self.run(score_task, count_parts(self, <int64_t>self.table.n_rows * LIGHT_PASS))
