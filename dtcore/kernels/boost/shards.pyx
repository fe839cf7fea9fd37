"""The passes over the rows of one boosted tree: sample them, split a node's, count them, and move their scores.

The table never moves. It is cut into shards, each of which keeps its own rows' numbers in the order of the nodes, so
threads need no step in common within a pass, and a shard is counted while its split has left it in the cache.
"""

cimport cython
from libc.math cimport INFINITY, fabs, frexp, ldexp
from libc.stdint cimport int64_t
from libc.string cimport memcpy, memset

from dtcore.kernels.boost.sums cimport plus, sums_of
from dtcore.kernels.boost.table cimport ColumnCodes, RowCodes
from dtcore.kernels.common.bisect cimport count_below
from dtcore.kernels.common.memory cimport prefetch, release, reserve
from dtcore.kernels.common.parallel cimport run_parts
from dtcore.kernels.common.random cimport scramble

cdef enum:
    AHEAD = 16  # rows
    CELLS_PER_PART = 200_000  # at least: waking a thread costs as much as counting a third of these
    LIGHT_PASS = 4  # the cost, in cells, of a row that is sampled, split or scored
    EVERY_ROW = 0xFFFF


cdef inline Py_ssize_t rows_of_shard(ShardedRows self, Py_ssize_t shard) noexcept nogil:
    return min(<Py_ssize_t>SHARD_ROWS, self.table.n_rows - shard * SHARD_ROWS)


cdef inline int32_t count_parts(ShardedRows self, int64_t n_cells) noexcept nogil:
    """Part p takes the shards p, p + n_parts, and so on."""
    return <int32_t>max(<int64_t>1, min(<int64_t>min(self.n_threads, self.n_shards), n_cells // CELLS_PER_PART))


# The start of a tree.

cdef Magnitudes measure(const Derivatives* rows, Py_ssize_t n) noexcept nogil:
    """Even and odd rows are summed apart, so that an addition need not wait for the last."""
    cdef Magnitudes even = Magnitudes(0, 0, 0), odd = even
    cdef Py_ssize_t i
    for i in range(0, n - 1, 2):
        add_magnitudes(&even, rows[i])
        add_magnitudes(&odd, rows[i + 1])
    if n & 1:
        add_magnitudes(&even, rows[n - 1])
    return Magnitudes(even.gradients + odd.gradients, even.squares + odd.squares, even.hessians + odd.hessians)


cdef inline void add_magnitudes(Magnitudes* sums, Derivatives row) noexcept nogil:
    cdef double gradient = row.gradient
    sums.gradients += fabs(gradient)
    sums.squares += gradient * gradient
    sums.hessians += fabs(row.hessian)


cdef Py_ssize_t sample(uint16_t* order, Py_ssize_t n, uint16_t last_sampled, uint64_t seed) noexcept nogil:
    """List the sampled rows, rising, and then the others. Returns how many are sampled."""
    cdef Py_ssize_t i, n_sampled = 0
    cdef uint64_t bits = 0
    if last_sampled == EVERY_ROW:
        for i in range(n):
            order[i] = <uint16_t>i
        return n
    for i in range(n):
        bits = bits >> 16 if i & 3 else scramble(seed + i)
        order[n_sampled] = order[n - 1 - (i - n_sampled)] = <uint16_t>i
        n_sampled += <uint16_t>bits <= last_sampled
    return n_sampled


cdef void start_part(ShardedRows self, int32_t part, int32_t n_parts) noexcept nogil:
    cdef Py_ssize_t shard = part, n, n_sampled, first
    while shard < self.n_shards:
        n, first = rows_of_shard(self, shard), shard * SHARD_ROWS
        self.magnitudes[shard] = measure(self.derivatives + first, n)
        n_sampled = sample(self.order + first, n, self.last_sampled, self.seed + first)
        self.runs[shard] = NodeRuns(Run(0, n_sampled), Run(n_sampled, n))
        shard += n_parts


cdef inline double scale_for(double total, int bits) noexcept nogil:
    """The largest power of two that keeps the total under 2**bits."""
    cdef int exponent
    frexp(total, &exponent)
    return ldexp(1, bits - exponent)


# Splitting and counting.

cdef Run partition(uint16_t* order, Run run, const uint8_t* codes, const uint8_t* branch_of) noexcept nogil:
    """Move the rows that answer yes to the end of their run, in the same order, and return those. No step branches."""
    cdef uint16_t answered_yes[SHARD_ROWS]
    cdef Py_ssize_t i, n_yes = 0
    cdef uint16_t row
    for i in range(run.start, run.stop):
        row = order[i]
        order[i - n_yes] = answered_yes[n_yes] = row
        n_yes += branch_of[codes[row]]
    memcpy(order + run.stop - n_yes, answered_yes, n_yes * sizeof(uint16_t))
    return Run(run.stop - n_yes, run.stop)


cdef void split_shard(ShardedRows self, Py_ssize_t shard) noexcept nogil:
    cdef const ColumnCodes* column = &self.table.columns[self.job.column]
    cdef uint8_t spread[SHARD_ROWS]
    cdef const uint8_t* codes = spread
    cdef Py_ssize_t first = shard * SHARD_ROWS, k
    if column.by_row != NULL:
        codes = column.by_row + first
    else:
        memset(spread, column.rest, rows_of_shard(self, shard))
        for k in range(count_below[int32_t](column.entry_rows, column.n_entries, <int32_t>first), column.n_entries):
            if column.entry_rows[k] - first >= SHARD_ROWS:
                break
            spread[column.entry_rows[k] - first] = column.entry_codes[k]
    cdef NodeRuns parent = self.runs[<Py_ssize_t>self.job.node * self.n_shards + shard]
    cdef NodeRuns* no = &self.runs[<Py_ssize_t>self.job.first_child * self.n_shards + shard]
    cdef NodeRuns* yes = no + self.n_shards
    yes.sampled = partition(self.order + first, parent.sampled, codes, self.job.branch_of)
    yes.others = partition(self.order + first, parent.others, codes, self.job.branch_of)
    no[0] = NodeRuns(Run(parent.sampled.start, yes.sampled.start), Run(parent.others.start, yes.others.start))


cdef inline void add_to(Sums* bin, Sums row) noexcept nogil:
    bin[0] = plus(bin[0], row)


cdef Sums count_rows(
    RowCodes table, const Derivatives* derivatives, FixedPoint point, const uint16_t* rows, Py_ssize_t n,
    Sums* histogram,
) noexcept nogil:
    """Add n rows of a shard to the histogram, and return their sums. This loop is most of a fit's time."""
    cdef Py_ssize_t width = table.n_lanes, i, j, row, later
    cdef const int32_t* bins = table.lane_bins
    cdef const uint8_t* codes
    cdef Sums total = Sums(0, 0), own
    for i in range(n):
        row, later = rows[i], rows[min(i + AHEAD, n - 1)]
        prefetch(derivatives + later)
        prefetch(table.lanes + later * width)
        prefetch(table.lanes + later * width + width)
        own, codes = sums_of(derivatives[row], point), table.lanes + row * width
        total = plus(total, own)
        for j in range(0, width - 3, 4):
            add_to(histogram + bins[j] + codes[j], own)
            add_to(histogram + bins[j + 1] + codes[j + 1], own)
            add_to(histogram + bins[j + 2] + codes[j + 2], own)
            add_to(histogram + bins[j + 3] + codes[j + 3], own)
        for j in range(width & ~3, width):
            add_to(histogram + bins[j] + codes[j], own)
        if table.entry_start != NULL:
            prefetch(table.entry_start + later)
            prefetch(table.entry_bins + table.entry_start[rows[min(i + AHEAD // 2, n - 1)]])
            for j in range(table.entry_start[row], table.entry_start[row + 1]):
                add_to(histogram + table.entry_bins[j], own)
    return total


cdef Sums count_shard(ShardedRows self, Py_ssize_t shard, Sums* histogram) noexcept nogil:
    cdef Py_ssize_t first = shard * SHARD_ROWS
    cdef Run run = self.runs[<Py_ssize_t>self.job.counted * self.n_shards + shard].sampled
    cdef RowCodes table = self.table.rows
    table.lanes += first * table.n_lanes
    if table.entry_start != NULL:
        table.entry_start += first
    return count_rows(
        table, self.derivatives + first, self.point, self.order + first + run.start, run.stop - run.start, histogram
    )


cdef void visit_part(ShardedRows self, int32_t part, int32_t n_parts) noexcept nogil:
    cdef Py_ssize_t shard = part, n_bins = self.table.layout.n_bins
    cdef Sums* histogram = self.job.histogram
    if self.job.counted != NO_NODE:
        histogram = self.part_histograms + (part - 1) * (n_bins + 1) if part else histogram
        memset(histogram, 0, (n_bins + 1) * sizeof(Sums))
    while shard < self.n_shards:
        if self.job.branch_of != NULL:
            split_shard(self, shard)
        if self.job.counted != NO_NODE:
            add_to(histogram + n_bins, count_shard(self, shard, histogram))
        shard += n_parts


# The end of a tree.

cdef inline void add_step(double* scores, const uint16_t* order, Run run, double step) noexcept nogil:
    cdef Py_ssize_t i
    for i in range(run.start, run.stop):
        scores[order[i]] += step


cdef void score_part(ShardedRows self, int32_t part, int32_t n_parts) noexcept nogil:
    cdef Py_ssize_t shard = part, node, first
    cdef NodeRuns runs
    while shard < self.n_shards:
        first = shard * SHARD_ROWS
        for node in range(self.n_nodes):
            if self.steps[node] != 0:
                runs = self.runs[node * self.n_shards + shard]
                add_step(self.scores + first, self.order + first, runs.sampled, self.steps[node])
                add_step(self.scores + first, self.order + first, runs.others, self.steps[node])
        shard += n_parts


cdef void start_task(void* context, int32_t part, int32_t n_parts) noexcept nogil:
    start_part(<ShardedRows>context, part, n_parts)


cdef void visit_task(void* context, int32_t part, int32_t n_parts) noexcept nogil:
    visit_part(<ShardedRows>context, part, n_parts)


cdef void score_task(void* context, int32_t part, int32_t n_parts) noexcept nogil:
    score_part(<ShardedRows>context, part, n_parts)


@cython.final
cdef class ShardedRows:
    """For trees of up to `n_nodes`, one at a time. The root is node 0."""

    def __cinit__(self, BinnedTable table not None, int32_t n_nodes, int32_t n_threads):
        self.table, self.n_threads = table, n_threads
        self.n_shards = <int32_t>((<int64_t>table.n_rows + SHARD_ROWS - 1) // SHARD_ROWS)
        while <int64_t>table.n_rows >> self.point.row_bits:
            self.point.row_bits += 1
        reserve(&self.order, table.n_rows)
        reserve(&self.runs, <int64_t>n_nodes * self.n_shards)
        reserve(&self.magnitudes, self.n_shards)

    def __dealloc__(self):
        release(&self.order, &self.runs, &self.part_histograms, &self.magnitudes)

    cdef int start_tree(self, const Derivatives* derivatives, double share, uint64_t seed) except -1 nogil:
        """Put every row in the root, sample each with the probability `share`, and choose the fixed point."""
        cdef int32_t shard
        self.derivatives, self.seed, self.last_sampled = derivatives, scramble(seed), <uint16_t>(share * EVERY_ROW)
        run_parts(self.n_threads, start_task, <void*>self, count_parts(self, <int64_t>self.table.n_rows * LIGHT_PASS))
        self.total = Magnitudes(0, 0, 0)
        for shard in range(self.n_shards):
            self.total.gradients += self.magnitudes[shard].gradients
            self.total.squares += self.magnitudes[shard].squares
            self.total.hessians += self.magnitudes[shard].hessians
        if not self.total.gradients + self.total.hessians < INFINITY:
            with gil:
                raise ValueError("the loss's derivatives are not finite: the fit has diverged; lower learning_rate")
        # Doubles hold the sums exactly, and the hessians have room to be rounded up.
        self.point.gradient_scale = scale_for(self.total.gradients, 52)
        self.point.hessian_scale = scale_for(self.total.hessians, min(52, 63 - self.point.row_bits))
        return 0

    cdef int visit(self, NodePass job, int32_t n_rows) except -1 nogil:
        """Do a pass over a node of n_rows. A histogram has the sums of all the counted rows after its bins."""
        cdef Py_ssize_t size = self.table.layout.n_bins + 1, part, k
        cdef int64_t n_cells = <int64_t>n_rows * LIGHT_PASS
        if job.counted != NO_NODE:  # About a third of a split's rows, and each part has a histogram to clear and add.
            n_cells += <int64_t>n_rows * self.table.rows.n_lanes // 3
        cdef int32_t n_parts = min(count_parts(self, n_cells), <int32_t>min(1 + n_cells // size, <int64_t>1024))
        self.job = job
        reserve(&self.part_histograms, (n_parts - 1) * size)
        run_parts(self.n_threads, visit_task, <void*>self, n_parts)
        for part in range(n_parts - 1 if job.counted != NO_NODE else 0):
            for k in range(size):
                add_to(job.histogram + k, self.part_histograms[part * size + k])
        return 0

    cdef int move_scores(self, double* scores, const double* steps, int32_t n_nodes) except -1 nogil:
        """Add each node's step to the scores of its rows. Only leaves may have one."""
        self.scores, self.steps, self.n_nodes = scores, steps, n_nodes
        return run_parts(
            self.n_threads, score_task, <void*>self, count_parts(self, <int64_t>self.table.n_rows * LIGHT_PASS)
        )
