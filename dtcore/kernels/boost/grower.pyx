"""Grow one boosted tree, best split first; give its leaves their steps; record it, and move the rows' scores."""

cimport cython
from cpython.exc cimport PyErr_CheckSignals
from libc.math cimport INFINITY
from libc.stdint cimport int32_t, int64_t, uint16_t, uint64_t
from libc.stdlib cimport free
from libc.string cimport memset

from dtcore.kernels.boost.scan cimport BoostedNode, HistogramSearch
from dtcore.kernels.boost.shards cimport NO_NODE, SHARD_ROWS, NodePass, Run, ShardedRows
from dtcore.kernels.boost.sums cimport FixedPoint, FixedRow, Sums, minus, rows_in, subtract_bins, weight_in
from dtcore.kernels.common.memory cimport allocate, release, reserve
from dtcore.kernels.common.query cimport ASKS_GREATER, ASKS_NOTHING, ASKS_SUBSET
from dtcore.kernels.common.random cimport scramble
from dtcore.kernels.common.sorting cimport Pair, sort_pairs
from dtcore.kernels.encode.layout cimport MAX_BINS
from dtcore.kernels.grow.journal cimport Journal
from dtcore.kernels.search.node cimport Branch, Node, Split
from dtcore.kernels.search.state cimport direction_of

cdef enum:
    HISTOGRAM_BYTES = 1 << 27  # Beyond this a leaf may lose its histogram, and then both its children are counted.
    ROWS_BETWEEN_SIGNALS = 1 << 21

cdef double LEAST_LEAF_WEIGHT = 0.01  # In rows of the mean hessian. Newton's step on less is mostly noise.


@cython.final
cdef class Grower:
    """One thread's means to grow trees, which may call others to help. After an error it must not be used again.

    Each tree takes a call to `grow`, perhaps one to `fit_quantiles`, and one to `finish`.
    """

    cdef HistogramSearch search
    cdef ShardedRows rows
    cdef int32_t max_leaves, max_depth
    cdef int32_t most_nodes     # of the tree in hand
    cdef double ridge, subsample
    cdef BoostedNode* nodes
    cdef int32_t n_nodes
    cdef double* steps          # by node
    cdef Sums** histograms      # all that were made
    cdef Sums** idle_histograms
    cdef int64_t n_histograms, n_idle
    cdef Pair* residuals

    def __cinit__(
        self, HistogramSearch search not None, int32_t max_leaves, int32_t max_depth, double ridge, double subsample,
        int32_t n_threads,
    ):
        self.search, self.max_depth, self.ridge, self.subsample = search, max_depth, ridge, subsample
        self.max_leaves, self.most_nodes = max_leaves, 2 * max_leaves - 1
        self.rows = ShardedRows(search.table, self.most_nodes, n_threads)
        reserve(&self.nodes, self.most_nodes)
        reserve(&self.steps, self.most_nodes)
        reserve(&self.histograms, self.most_nodes + 1)
        reserve(&self.idle_histograms, self.most_nodes + 1)

    def __dealloc__(self):
        cdef int64_t k
        for k in range(self.n_histograms):
            free(self.histograms[k])
        release(&self.nodes, &self.steps, &self.histograms, &self.idle_histograms, &self.residuals)

    # Growth.

    cdef Sums* take_histogram(self) except NULL nogil:
        """An idle one, a new one, or that of the leaf which is least likely to be split."""
        cdef size_t size = (<size_t>self.search.layout.n_bins + 1) * sizeof(Sums)
        cdef BoostedNode* weakest = NULL
        cdef int32_t i
        if self.n_idle == 0 and self.n_histograms * size > HISTOGRAM_BYTES:
            for i in range(self.n_nodes):
                if self.nodes[i].histogram != NULL and (
                    weakest == NULL or self.nodes[i].split.gain < weakest.split.gain
                ):
                    weakest = &self.nodes[i]
            if weakest != NULL:
                self.give_back(weakest)
        if self.n_idle:
            self.n_idle -= 1
            return self.idle_histograms[self.n_idle]
        self.histograms[self.n_histograms] = <Sums*>allocate(size)
        self.n_histograms += 1
        return self.histograms[self.n_histograms - 1]

    cdef void give_back(self, BoostedNode* node) noexcept nogil:
        if node.histogram != NULL:
            self.idle_histograms[self.n_idle], node.histogram = node.histogram, NULL
            self.n_idle += 1

    cdef int32_t rows_of(self, const BoostedNode* node) noexcept nogil:
        return rows_in(node.sums, self.search.row_bits)

    cdef double mean_of(self, const BoostedNode* node) noexcept nogil:
        """Newton's step, in the fixed point."""
        return node.sums.descent / max(weight_in(node.sums, self.search.row_bits) + self.search.ridge, 1.0)

    cdef bint may_split(self, const BoostedNode* node) noexcept nogil:
        return node.depth < self.max_depth and self.rows_of(node) // 2 >= self.search.leaf_minimum.rows

    cdef int find_query(self, BoostedNode* node) except -1 nogil:
        if self.may_split(node):
            self.search.find_query(node)
        if node.split.asks == ASKS_NOTHING:
            self.give_back(node)
        return 0

    cdef int count(self, int32_t i, int32_t n_rows) except -1 nogil:
        self.nodes[i].histogram = self.take_histogram()
        return self.rows.visit(NodePass(i, 0, 0, NULL, i, self.nodes[i].histogram), n_rows, n_rows)

    cdef int open_root(self, float* derivatives, uint64_t seed) except -1 nogil:
        cdef int32_t n_rows = self.search.table.n_rows
        self.rows.start_tree(derivatives, self.subsample, seed)
        cdef FixedPoint point = self.rows.point
        cdef double hessians = max(self.rows.total.sums[1] * point.hessian_scale, 1.0)
        self.search.row_bits, self.search.ridge = point.row_bits, min(self.ridge * point.hessian_scale, 1e60)
        self.search.chance_gain = self.rows.total.squares * point.gradient_scale * point.gradient_scale / hessians
        self.search.leaf_minimum.weight = LEAST_LEAF_WEIGHT * hessians / n_rows

        cdef BoostedNode* root = self.nodes
        memset(root, 0, sizeof(BoostedNode))
        root.seed, root.least_mean, root.most_mean = scramble(~seed), -INFINITY, INFINITY
        self.n_nodes = 1
        self.count(0, n_rows)
        root.sums = root.histogram[self.search.layout.n_bins]
        return self.find_query(root)

    cdef void add_children(self, BoostedNode* parent) noexcept nogil:
        cdef BoostedNode* children = self.nodes + self.n_nodes
        cdef int32_t b, direction = direction_of(self.search, parent.split.column)
        for b in range(2):
            children[b].sums = parent.yes if b else minus(parent.sums, parent.yes)
            children[b].histogram, children[b].first_child, children[b].split.asks = NULL, 0, ASKS_NOTHING
            children[b].depth, children[b].seed = parent.depth + 1, scramble(parent.seed ^ scramble(b))
            children[b].least_mean, children[b].most_mean = parent.least_mean, parent.most_mean
        if direction and parent.split.asks == ASKS_GREATER:
            children[direction < 0].most_mean = (self.mean_of(&children[0]) + self.mean_of(&children[1])) / 2
            children[direction > 0].least_mean = children[direction < 0].most_mean
        parent.first_child = self.n_nodes

    cdef int split(self, int32_t i) except -1 nogil:
        """Count the smaller child in the pass that splits the rows. The larger has the rest of its parent's counts."""
        cdef BoostedNode* parent = &self.nodes[i]
        cdef NodePass job = NodePass(i, self.n_nodes, parent.split.column, NULL, NO_NODE, NULL)
        self.add_children(parent)
        cdef int32_t smaller = self.n_nodes, larger = smaller + 1
        if self.rows_of(&self.nodes[larger]) < self.rows_of(&self.nodes[smaller]):
            smaller, larger = larger, smaller
        cdef Sums* inherited = parent.histogram
        job.branch_of = parent.branch_of
        if self.n_nodes + 2 < self.most_nodes and self.may_split(&self.nodes[larger]):
            self.nodes[larger].histogram, parent.histogram = inherited, NULL
            job.counted, job.histogram = smaller, self.take_histogram()
            self.nodes[smaller].histogram = job.histogram
        self.give_back(parent)
        self.rows.visit(job, self.rows_of(parent), 0 if job.counted == NO_NODE else self.rows_of(&self.nodes[smaller]))
        if job.counted != NO_NODE:
            if inherited == NULL:
                self.count(larger, self.rows_of(&self.nodes[larger]))
            else:
                subtract_bins(inherited, job.histogram, self.search.layout.n_bins)
            self.find_query(&self.nodes[smaller])
            self.find_query(&self.nodes[larger])
        self.n_nodes += 2  # Only now, so that neither child could lose its histogram to the other.
        return 0

    cdef int32_t best_leaf(self) noexcept nogil:
        """The one whose query gains most, or NO_NODE."""
        cdef int32_t i, best = NO_NODE
        cdef double most = -INFINITY
        for i in range(self.n_nodes):
            if self.nodes[i].first_child == 0 and self.nodes[i].split.asks and self.nodes[i].split.gain > most:
                best, most = i, self.nodes[i].split.gain
        return best

    def grow(self, float[:, ::1] derivatives, int32_t n_leaves, int32_t n_drawn, int32_t most_cuts, uint64_t seed):
        """Grow up to n_leaves on each row's gradient and hessian, which it overwrites. They get Newton's steps.

        Each node draws n_drawn of the columns, and looks at the others only if none of those gains. Of a column's
        thresholds it tries about most_cuts, evenly spaced from a random one.
        """
        cdef int64_t n_rows = 0
        cdef int32_t i
        self.most_nodes = 2 * min(n_leaves, self.max_leaves) - 1
        self.search.n_drawn, self.search.most_cuts = n_drawn, most_cuts
        with nogil:
            self.open_root(&derivatives[0, 0], seed)
            while self.n_nodes < self.most_nodes:
                i = self.best_leaf()
                if i == NO_NODE:
                    break
                self.split(i)
                n_rows += self.rows_of(&self.nodes[i])
                if n_rows > ROWS_BETWEEN_SIGNALS:
                    n_rows = 0
                    with gil:
                        PyErr_CheckSignals()
            for i in range(self.n_nodes):
                self.give_back(&self.nodes[i])
                self.steps[i] = self.mean_of(&self.nodes[i]) * (
                    self.rows.point.hessian_scale / self.rows.point.gradient_scale
                )

    # The steps.

    cdef int32_t list_residuals(self, int32_t leaf, const double* targets, const double* scores) except -1 nogil:
        """Sort the leaf's sampled rows by target less score, and return their number."""
        cdef Py_ssize_t shard, k, row
        cdef int32_t n = 0
        cdef Run run
        cdef const uint16_t* order
        reserve(&self.residuals, 2 * <int64_t>self.rows_of(&self.nodes[leaf]))
        for shard in range(self.rows.n_shards):
            run = self.rows.runs[<Py_ssize_t>leaf * self.rows.n_shards + shard].sampled
            order = self.rows.order + shard * SHARD_ROWS
            for k in range(run.start, run.stop):
                row = shard * SHARD_ROWS + order[k]
                self.residuals[n].value, self.residuals[n].index = targets[row] - scores[row], <int32_t>row
                n += 1
        sort_pairs(self.residuals, n)
        return n

    def fit_quantiles(self, const double[::1] targets, const double[::1] scores, double quantile):
        """Give each leaf this quantile of its residuals, for a loss with no curvature. Its hessians are the weights."""
        cdef const FixedRow* rows = self.rows.derivatives
        cdef double wanted
        cdef int32_t i, k, n
        with nogil:
            for i in range(self.n_nodes):
                n = 0 if self.nodes[i].first_child else self.list_residuals(i, &targets[0], &scores[0])
                wanted = 0
                for k in range(n):
                    wanted += rows[self.residuals[k].index].hessian
                wanted *= quantile
                for k in range(n):
                    self.steps[i] = self.residuals[k].value
                    wanted -= rows[self.residuals[k].index].hessian
                    if wanted < 0:
                        break
                    if wanted == 0 and k + 1 < n:  # Any value up to the next is as good.
                        self.steps[i] = (self.residuals[k].value + self.residuals[k + 1].value) / 2
                        break

    cdef void average_steps(self) noexcept nogil:
        """Give each split the mean step of its rows."""
        cdef int32_t i, no
        cdef double share
        for i in range(self.n_nodes - 1, -1, -1):
            no = self.nodes[i].first_child
            if no:
                share = <double>self.rows_of(&self.nodes[no + 1]) / self.rows_of(&self.nodes[i])
                self.steps[i] = (1 - share) * self.steps[no] + share * self.steps[no + 1]

    cdef void order_steps(self) noexcept nogil:
        """Hold the steps within the monotonic limits, which growth has only kept for Newton's."""
        cdef BoostedNode* node = self.nodes
        cdef BoostedNode* children
        cdef int32_t i, b, direction
        cdef double middle
        node.least_mean, node.most_mean = -INFINITY, INFINITY
        for i in range(self.n_nodes):
            node = &self.nodes[i]
            if node.first_child == 0:
                self.steps[i] = min(max(self.steps[i], node.least_mean), node.most_mean)
                continue
            children, direction = &self.nodes[node.first_child], direction_of(self.search, node.split.column)
            for b in range(2):
                children[b].least_mean, children[b].most_mean = node.least_mean, node.most_mean
            if direction and node.split.asks == ASKS_GREATER:
                middle = (self.steps[node.first_child] + self.steps[node.first_child + 1]) / 2
                middle = min(max(middle, node.least_mean), node.most_mean)
                children[direction < 0].most_mean = children[direction > 0].least_mean = middle

    # The record.

    cdef int record_node(self, int32_t i, Journal journal) except -1 nogil:
        cdef Node node
        memset(&node, 0, sizeof(Node))
        node.rows.n, node.value = self.rows_of(&self.nodes[i]), self.steps[i]
        node.weight = max(weight_in(self.nodes[i].sums, self.search.row_bits), 1.0) / self.rows.point.hessian_scale
        return journal.add_node(&node)

    cdef int record(self, Journal journal) except -1 nogil:
        """Splits are recorded in the order in which they were made, so node i is the journal's record i."""
        cdef Branch listed[MAX_BINS]
        cdef FixedPoint point = self.rows.point
        cdef Node parent
        cdef Split split
        cdef int32_t i = 0, no, code
        self.record_node(0, journal)
        for no in range(1, self.n_nodes, 2):
            i = no - 1
            while self.nodes[i].first_child != no:
                i -= 1
            split, parent.id = self.nodes[i].split, -1 - i
            split.gain *= point.hessian_scale / point.gradient_scale / point.gradient_scale
            split.n_listed = 0
            for code in range(self.search.layout.columns[split.column].n_codes if split.asks == ASKS_SUBSET else 0):
                listed[split.n_listed] = Branch(code, 1)
                split.n_listed += self.nodes[i].branch_of[code]
            self.record_node(no, journal)
            self.record_node(no + 1, journal)
            journal.add_split(&parent, &split, listed)
        return 0

    def finish(self, double[::1] scores, double rate, double largest_step, Journal journal not None):
        """Scale the steps by the rate, add them to the scores, and write the tree to an empty journal."""
        cdef int32_t i
        with nogil:
            for i in range(self.n_nodes):
                self.steps[i] = min(max(rate * self.steps[i], -largest_step), largest_step)
            if self.search.is_monotonic:
                self.average_steps()
                self.order_steps()
            self.average_steps()
            self.record(journal)
            for i in range(self.n_nodes):
                self.steps[i] = 0 if self.nodes[i].first_child else self.steps[i]
            self.rows.move_scores(&scores[0], self.steps, self.n_nodes)
