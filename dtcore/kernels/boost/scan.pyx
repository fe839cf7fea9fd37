"""Find the best query of a boosted tree's node from its histogram.

The criterion chooses among levels, as for every tree. A quick scan in front of it shows it only the columns that may
beat the best so far, and of a numeric one only the two sides of its best cut.
"""

cimport cython
from libc.math cimport INFINITY
from libc.stdint cimport int64_t
from libc.string cimport memset

from dtcore.kernels.boost.sums cimport minus, plus, rows_in, weight_in
from dtcore.kernels.boost.table cimport NO_REST, ColumnCodes
from dtcore.kernels.common.query cimport ASKS_GREATER, ASKS_NOTHING, ASKS_SUBSET
from dtcore.kernels.common.random cimport scramble
from dtcore.kernels.criteria.statistics cimport ColumnLevels
from dtcore.kernels.encode.layout cimport NUMBERS, Column
from dtcore.kernels.search.state cimport BY_SUBSET

cdef enum:
    NO_CUT = -1
    EACH_CODE = -2
    BLOCK_COLUMNS = 256


# Take a node with the sums G and H, and a cut whose lower side has g and h. With a = h + ridge, b = H - h + ridge and
# S = a + b, the sides' terms of the gain are g**2 / a + (G - g)**2 / b = (G**2 + q) / S, where q = (gS - Ga)**2 / ab.
# So the best cut has the largest q, and a test of q needs no division.
cdef struct Scan:
    double descent          # G
    double span             # S
    double ridge
    double least_side       # of a and b
    int32_t row_bits
    int32_t min_rows
    int32_t max_rows        # of the lower side
    double best             # the q to beat
    int32_t cut             # the last code below the best cut


cdef inline double to_beat(HistogramSearch self, const Scan* scan) noexcept nogil:
    """The q of the best query so far, less the tolerance."""
    return (self.best_least - 2 * self.tolerance) * scan.span - self.cost * scan.ridge


cdef inline double contrast_of(const Scan* scan, Sums below, double a) noexcept nogil:
    return <double>below.descent * scan.span - scan.descent * a


cdef inline void try_cut(Scan* scan, Sums below, int32_t code) noexcept nogil:
    cdef double a = weight_in(below, scan.row_bits) + scan.ridge, b = scan.span - a
    cdef double contrast = contrast_of(scan, below, a)
    if contrast * contrast > scan.best * (a * b) and min(a, b) >= scan.least_side:
        # The margin keeps the first of equal cuts, whatever the rounding.
        scan.best, scan.cut = contrast * contrast / (a * b) * (1 + 1e-13), code


cdef inline void scan_cuts(
    Scan* state, const Sums* bins, int32_t n_cuts, Sums below, int32_t first, int32_t step
) noexcept nogil:
    """Try the cuts after the codes first, first + step and so on. `below` are rows that lie below all of them."""
    cdef Scan scan = state[0]
    cdef int32_t code = 0, cut = first, rows
    while cut < n_cuts:
        if step == 1:
            below = plus(below, bins[cut])
        else:
            while code <= cut:
                below = plus(below, bins[code])
                code += 1
        rows = rows_in(below, scan.row_bits)
        if rows > scan.max_rows:
            break
        if rows >= scan.min_rows:
            try_cut(&scan, below, cut)
        cut += step
    state.best, state.cut = scan.best, scan.cut


cdef inline int32_t add_level(HistogramSearch self, int32_t n, Sums sums, int32_t code) noexcept nogil:
    """Make these rows level n, if there are any. Returns the new number of levels."""
    self.levels[n] = Level(code, rows_in(sums, self.row_bits), 1, n, weight_in(sums, self.row_bits), code)
    self.statistics[n] = Statistic(0, <double>sums.descent)
    return n + (sums.packed != 0)


cdef int offer_bins(HistogramSearch self, const Sums* bins, int32_t cut) except -1 nogil:
    """Show the criterion the column in hand: EACH_CODE, or the two sides of a cut, by their codes nearest to it."""
    cdef int32_t n_codes = self.layout.columns[self.column].n_codes, n = 0, code, nearest = 0
    cdef Sums side = Sums(0, 0)
    if cut == EACH_CODE:
        for code in range(n_codes):
            n = add_level(self, n, bins[code], code)
    else:
        for code in range(cut + 1):
            side, nearest = plus(side, bins[code]), code if bins[code].packed else nearest
        n, side = add_level(self, n, side, nearest), Sums(0, 0)
        for code in range(n_codes - 1, cut, -1):
            side, nearest = plus(side, bins[code]), code if bins[code].packed else nearest
        n = add_level(self, n, side, nearest)
    cdef ColumnLevels levels = ColumnLevels(NULL, NULL, n, NULL, 0)
    levels.levels, levels.statistics = self.levels, self.statistics
    if self.table.columns[self.column].n_bins > n_codes and add_level(self, n, bins[n_codes], n_codes) > n:
        levels.missing = &self.levels[n]
    return self.criterion.offer_levels(self, &levels)


cdef inline int search_numbers(HistogramSearch self, Scan* scan, const Sums* bins, uint64_t draw) except -1 nogil:
    cdef int32_t n_codes = self.layout.columns[self.column].n_codes, step = 1, first = 0
    cdef bint has_missing = self.table.columns[self.column].n_bins > n_codes and bins[n_codes].packed != 0
    scan.cut = NO_CUT
    if n_codes > self.most_cuts:
        step = (n_codes + self.most_cuts - 1) // self.most_cuts
        first = <int32_t>((draw & 0xFFFF) * step >> 16)
    if step == 1:  # Two calls, so that the first is compiled for its constant.
        scan_cuts(scan, bins, n_codes - 1, Sums(0, 0), 0, 1)
    else:
        scan_cuts(scan, bins, n_codes - 1, Sums(0, 0), first, step)
    if has_missing:
        scan_cuts(scan, bins, n_codes - 1, bins[n_codes], first, step)
        if scan.min_rows <= rows_in(bins[n_codes], scan.row_bits) <= scan.max_rows:
            try_cut(scan, bins[n_codes], n_codes - 1)
    if scan.cut == NO_CUT:
        return 0
    # Under a monotonic limit the best cut may be barred, and only the criterion knows.
    cdef bint is_limited = self.is_monotonic and (
        self.limits[self.column].direction != 0 or self.node.least_mean > -INFINITY or self.node.most_mean < INFINITY
    )
    return offer_bins(self, bins, EACH_CODE if is_limited else scan.cut)


cdef inline int search_categories(HistogramSearch self, const Sums* bins) except -1 nogil:
    """No division of the levels gains more than a leaf for each would, with no ridge."""
    cdef int32_t code, n_bins = self.table.columns[self.column].n_bins, n = 0
    cdef double bound = self.cost, descent
    for code in range(n_bins):
        descent = <double>bins[code].descent
        bound += descent * descent / max(weight_in(bins[code], self.row_bits), 1.0)
        n += bins[code].packed != 0
    return offer_bins(self, bins, EACH_CODE) if n > 1 and bound + 2 * self.tolerance >= self.best_least else 0


cdef inline bint fill_rest(const ColumnCodes* column, Sums* bins, Sums total, const Scan* scan) noexcept nogil:
    """Give the rest its sums. False if too few rows are outside it for any query."""
    cdef Sums others = Sums(0, 0)
    cdef int32_t code
    for code in range(column.rest):
        others = plus(others, bins[code])
    for code in range(column.rest + 1, column.n_bins):
        others = plus(others, bins[code])
    bins[column.rest] = minus(total, others)
    return rows_in(others, scan.row_bits) >= scan.min_rows


cdef inline bint flag_may_win(Scan scan, Sums total, Sums flagged) noexcept nogil:
    """False if `scan_cuts` would not take a flag's one cut. It has no branch, and reads nothing of the column."""
    cdef Sums below = minus(total, flagged)
    cdef int32_t rows = rows_in(below, scan.row_bits)
    cdef double a = weight_in(below, scan.row_bits) + scan.ridge, contrast = contrast_of(&scan, below, a)
    cdef bint is_better = contrast * contrast > scan.best * (a * (scan.span - a))
    return (scan.min_rows <= rows) & (rows <= scan.max_rows) & is_better


cdef inline int search_column(HistogramSearch self, const BoostedNode* node, Scan* scan, int32_t k) except -1 nogil:
    """The k-th of the searched columns."""
    self.column = self.table.searched[k]
    cdef const ColumnCodes* codes = &self.table.columns[self.column]
    cdef const Column* column = &self.layout.columns[self.column]
    cdef Sums* bins = node.histogram + column.first_bin
    if codes.rest != NO_REST and not fill_rest(codes, bins, node.sums, scan):
        return 0
    if self.is_plain:
        return offer_bins(self, bins, EACH_CODE)
    if column.holds == NUMBERS:
        return search_numbers(self, scan, bins, scramble(node.seed + k))
    return search_categories(self, bins)


cdef int search_columns(HistogramSearch self, const BoostedNode* node, bint drawn) except -1 nogil:
    """Search the columns that the node draws, or else all the others. Each set of n_drawn is as likely as any."""
    cdef int32_t n_columns = self.table.n_searched, n_wanted = self.n_drawn, min_rows = self.leaf_minimum.rows
    cdef const int32_t* flag_bins = self.table.flag_bins
    cdef int32_t chosen[BLOCK_COLUMNS]
    cdef int32_t first = 0, stop, i, k, n_chosen
    cdef bint is_drawn
    cdef Scan scan = Scan(
        descent=<double>node.sums.descent, span=self.node.weight + 2 * self.ridge, ridge=self.ridge,
        least_side=self.leaf_minimum.weight + self.ridge, row_bits=self.row_bits, min_rows=min_rows,
        max_rows=self.node.rows.n - min_rows, best=0, cut=NO_CUT,
    )
    scan.best = to_beat(self, &scan)
    while first < n_columns:
        n_chosen, stop = 0, first + min(n_columns - first, BLOCK_COLUMNS)
        for k in range(first, stop):  # Listing them saves a random branch.
            is_drawn = <int64_t>((scramble(node.seed + k) >> 32) * <uint64_t>(n_columns - k) >> 32) < n_wanted
            n_wanted -= is_drawn
            chosen[n_chosen] = k
            n_chosen += is_drawn == drawn
        first = stop
        for i in range(n_chosen):
            k = chosen[i]
            if flag_bins[k] < 0 or self.is_plain or flag_may_win(scan, node.sums, node.histogram[flag_bins[k]]):
                search_column(self, node, &scan, k)
                scan.best = to_beat(self, &scan)
    return 0


cdef void keep_query(HistogramSearch self, BoostedNode* node) noexcept nogil:
    """Write the best query to the node, with the branch of each code and the sums of those that answer yes."""
    cdef Split* split = &node.split
    split[0] = self.best
    cdef const Column* column = &self.layout.columns[split.column]
    cdef int32_t k, cut
    memset(node.branch_of, 0, column.n_codes)
    if split.asks == ASKS_GREATER:
        cut = <int32_t>(split.low + split.high - 1) // 2  # Midway between the node's own values.
        split.low = split.high = cut
        memset(node.branch_of + cut + 1, 1, column.n_codes - cut - 1)
    for k in range(split.n_listed):
        node.branch_of[self.listed[k].code] = 1
    node.branch_of[column.n_codes] = split.missing_branch
    if split.asks == ASKS_SUBSET and node.branch_of[column.n_codes - 1]:  # The code of levels that no query can list.
        split.missing_branch ^= 1
        for k in range(column.n_codes + 1):
            node.branch_of[k] ^= 1
    node.yes = Sums(0, 0)
    for k in range(self.table.columns[split.column].n_bins):
        if node.branch_of[k]:
            node.yes = plus(node.yes, node.histogram[column.first_bin + k])
    if not split.met_missing:
        split.missing_branch = rows_in(node.yes, self.row_bits) > self.node.rows.n // 2
        node.branch_of[column.n_codes] = split.missing_branch


@cython.final
cdef class HistogramSearch(Search):
    """One thread's search. The grower sets the fields that hold for a tree, and the leaf minimum's weight."""

    def __cinit__(self, BinnedTable table not None, Criterion criterion not None, bint is_plain=False):
        self.table, self.criterion = table, criterion
        self.is_plain, self.gain_per_weight = is_plain, INFINITY
        self.own_options.categorical_split, self.own_options.ask_missing = BY_SUBSET, True
        self.own_options.leaf_minimum.rows, self.own_options.is_monotonic = table.min_leaf_rows, table.is_monotonic
        self.bind(&table.layout, &self.own_options, table.limits, criterion.n_statistics)
        self.node, self.described.statistics, self.described.n_statistics = &self.described, &self.descent, 1

    cdef int find_query(self, BoostedNode* node) except -1 nogil:
        """Search the node's histogram. O(its bins)."""
        cdef Node* described = self.node
        described.rows.n, described.weight = rows_in(node.sums, self.row_bits), weight_in(node.sums, self.row_bits)
        described.least_mean, described.most_mean, described.ridge = node.least_mean, node.most_mean, self.ridge
        self.descent.value = <double>node.sums.descent
        # Only the tolerance follows from the cost. It has to outweigh the rounding of the node's own term.
        described.cost = self.descent.value * self.descent.value / described.weight + self.chance_gain
        self.criterion.begin_node(self)
        self.best.asks, self.best.column = ASKS_NOTHING, -1
        self.best_least = self.best_most = 8 * self.tolerance
        search_columns(self, node, True)
        if self.best.asks == ASKS_NOTHING and self.n_drawn < self.table.n_searched:
            search_columns(self, node, False)
        node.split.asks = ASKS_NOTHING
        if self.best.asks != ASKS_NOTHING:
            keep_query(self, node)
        return 0
