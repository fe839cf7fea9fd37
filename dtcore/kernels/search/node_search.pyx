"""Split search: find a node's best query. Each column is counted in the way that suits it and the node's size.

    the column                  is counted into     and searched by
    a byte, in a large node     a histogram         bounds.pxi, then opening.pyx and thresholds.pxi for the open bins
    a byte, in a small node     a presorted list    list_scan.pyx
    a number, in a tiny node    nothing             few_rows.pyx
    any other                   a table of levels   thresholds.pxi, categories.pxi or subsets.pxi

All ways find the same query. A criterion with no bound or scan of its own has its levels searched every time.
"""

from libc.math cimport INFINITY, fabs, sqrt
from libc.stdint cimport uint8_t

from dtcore.kernels.common.memory cimport allocate_zeros, release, reserve
from dtcore.kernels.common.query cimport ASKS_GREATER, ASKS_NOTHING
from dtcore.kernels.criteria.statistics cimport Level
from dtcore.kernels.encode.layout cimport NUMBERS, Column, BoundLayout, ItemGroup
from dtcore.kernels.search.bounds cimport RUN
from dtcore.kernels.search.few_rows cimport offer_few_rows
from dtcore.kernels.search.histogram cimport doubles_per_bin
from dtcore.kernels.search.levels cimport column_levels
from dtcore.kernels.search.node cimport in_turn
from dtcore.kernels.search.presorted cimport MAX_LISTED_ROWS, leave_lists
from dtcore.kernels.search.state cimport beats, direction_of, has_rows_for, is_settled, is_too_light, mark_constant


cdef inline bint has_bounds(NodeSearch self) noexcept nogil:
    return self.criterion.bound_column != NULL and not self.needs_every_cut


cdef inline double floor_of(Search search, double floor) noexcept nogil:
    """The score below which no cut matters. Where each column's own best is wanted, no other column bears on it."""
    return max(floor, search.best_least) if search.column_scores == NULL else -INFINITY


cdef int search_rows(NodeSearch self, const int32_t* columns, int32_t n_columns) except -1 nogil:
    """Search the byte columns of a node that has no histogram."""
    cdef const Node* node = self.node
    cdef const Column* column
    cdef int32_t j, turn, likeliest = 0
    reserve(&self.list_bounds, n_columns)
    cdef double* bounds = self.list_bounds
    for j in range(n_columns):
        bounds[j] = INFINITY
    if node.list_generation:
        likeliest = self.offer_lists(columns, n_columns, bounds)
    for turn in range(n_columns if likeliest < n_columns else 0):
        j = in_turn(turn, likeliest)
        if bounds[j] == -INFINITY:
            continue
        self.column, column = columns[j], &self.layout.columns[columns[j]]
        if column.byte < 0 or not beats(self, bounds[j], 1) or is_settled(self, columns[j]):
            continue
        if node.list_generation and self.lists.list_of[columns[j]] >= 0:
            self.lists.to_levels(node, columns[j])
        elif column.mixed != NULL:
            self.levels.count_by_sorting(node, column)
        else:
            self.levels.count_codes(node, column)
        self.search_levels(column_levels(&self.levels.table, node, column))
    return 0


cdef inline int32_t skip_light_columns(
    Search search, const int32_t* column_of, const LevelTable* table, int32_t first
) noexcept nogil:
    """Pass over the sparse columns, from level `first` on, whose only level is too light to win. Most are."""
    cdef const Level* levels = table.levels
    while (
        first < table.n - 1
        and is_too_light(search, levels[first].weight)
        and column_of[levels[first].code] != column_of[levels[first + 1].code]
    ):
        first += 1
    return first


cdef inline bint may_win(NodeSearch search, const Column* column, const ColumnLevels* levels) noexcept nogil:
    """False if a sparse column, given its stored levels, is numeric and has no cut as good as the best query."""
    cdef const ItemGroup* group = &search.layout.groups[column.group]
    cdef const double* values = column.lower - column.first_item
    cdef int32_t n_negative = 0
    if (
        column.holds != NUMBERS
        or not group.absent_is_zero
        or levels.levels[levels.n - 1].code == column.first_item + column.n_codes
        or search.by_gain_ratio
    ):
        return True
    while group.has_negatives and n_negative < levels.n and values[levels.levels[n_negative].code] < 0:
        n_negative += 1
    return search.criterion.may_win_among_zeros(search, levels, n_negative)


cdef class NodeSearch(Search):
    """One thread's search. It keeps nothing of a node but its presorted lists, so it can take nodes in any order."""

    def __cinit__(self, BoundLayout columns not None, Criterion criterion not None):
        self.criterion, self.by_gain_ratio = criterion, criterion.by_gain_ratio
        self.levels = LevelCounter(criterion)
        self.items = ItemCounter(columns, self.levels)
        self.histograms = HistogramCounter(columns, self.levels)
        self.opener = BinOpener(self.histograms)
        # Under the gain ratio, lanes give only bounds.
        self.lists = PresortedLists(columns, self.levels, criterion.scan_lists != NULL and not criterion.by_gain_ratio)
        self.scanner = ListScanner(self.lists)

    def __dealloc__(self):
        release(&self.column_bounds, &self.bin_bounds, &self.list_bounds, &self.other_columns)

    cdef int find_best(self, Node* node) except -1 nogil:
        """Leave the node's best query in `best`, and drop the columns that no longer vary from its active ones."""
        cdef int32_t j, column, n_active = 0
        self.drop_barred_columns(node)
        self.begin(node)
        self.found_constant = False
        self.search_node()
        if not self.found_constant:
            return 0
        cdef uint8_t* is_constant = self.is_constant
        for j in range(node.n_active):
            node.active[n_active] = column = node.active[j]
            n_active += not is_constant[column]
            is_constant[column] = False
        node.n_active = n_active
        return 0

    cdef void judge_by(self, Criterion criterion, Node* node) noexcept nogil:
        """Change to a criterion with the same statistics and fast paths, and restate the node's cost by it."""
        if criterion is not self.criterion:
            with gil:
                self.criterion = self.opener.criterion = self.scanner.criterion = criterion
            criterion.evaluate_node(node)

    cdef void drop_barred_columns(self, Node* node) noexcept nogil:
        """Take those that the node is too small to ask about from its active ones."""
        cdef int32_t j, n_active = 0
        if self.limits != NULL:
            for j in range(node.n_active):
                node.active[n_active] = node.active[j]
                n_active += has_rows_for(self, node, node.active[j])
            node.n_active = n_active

    cdef void begin(self, Node* node) noexcept nogil:
        """Point the search at a node, with no best query yet."""
        if node.list_generation != self.lists.generation:
            leave_lists(node)
        self.node, self.whole_weights = node, node.rows.weights == NULL or self.options.whole_weights
        self.weight_aside = self.opener.n_opened = 0
        self.best.asks, self.best.column = ASKS_NOTHING, -1
        self.best_least = self.best_most = -INFINITY
        self.gain_per_weight = INFINITY
        if self.criterion.gain_per_weight != NULL and (self.layout.n_groups or not self.layout.has_only_numbers):
            self.gain_per_weight = self.criterion.gain_per_weight(node)
        self.criterion.begin_node(self)
        if self.criterion.needs_gain and not self.options.max_features:
            # Else every bin of a node at which nothing gains would tie with the best, and be opened.
            self.best_least = self.best_most = 8 * self.tolerance
        if self.is_monotonic:
            self.mean_margin = 1e-8 * (1 if self.criterion.counts_classes else sqrt(node.squared_error / node.weight))
            self.mean_margin += 2.0 ** -50 * fabs(node.center)

    cdef int search_node(self) except -1 nogil:
        cdef const LevelTable* table
        cdef const int32_t* column_of
        cdef int32_t first = 0
        self.search_columns(self.node.active, self.node.n_active)
        if self.layout.sparse_group >= 0:
            table = self.group_table(self.layout.sparse_group)
            column_of = self.layout.groups[self.layout.sparse_group].column_of
            while first < table.n:
                first = self.search_sparse_column(table, skip_light_columns(self, column_of, table, first))
        return 0

    cdef bint wants_histogram(self, const Node* node, const int32_t* columns, int32_t n_columns) noexcept nogil:
        """Whether a histogram of these columns is quicker than their presorted lists. O(columns)."""
        cdef bint can_be_listed = node.rows.n <= MAX_LISTED_ROWS
        cdef const Column* column
        cdef double n_bins = 0, n_bytes = 0
        cdef int32_t j
        if node.rows.n < 16 or (can_be_listed and node.bounds_failed):
            return False
        for j in range(n_columns):
            column = &self.layout.columns[columns[j]]
            if can_be_listed and column.mixed != NULL and not has_bounds(self):
                return False
            if column.byte >= 0:
                n_bins += column.n_codes + 1
                n_bytes += 1
        if self.options.max_depth - node.depth <= 2:  # Too few splits remain to repay the sorting of lists.
            n_bins /= 3
        # Times are flat from half to one and a half times this.
        return node.rows.n * n_bytes > n_bins * doubles_per_bin(self.criterion, node)

    cdef const LevelTable* group_table(self, int32_t group) except NULL nogil:
        """The node's table of a group, counted now unless it was inherited."""
        cdef Node* node = self.node
        if node.tables == NULL:
            node.tables = <LevelTable*>allocate_zeros(self.layout.n_groups * sizeof(LevelTable))
        if node.tables[group].levels == NULL:
            self.items.count(node, group, &node.tables[group])
        return &node.tables[group]

    cdef int search_columns(self, const int32_t* columns, int32_t n_columns) except -1 nogil:
        """Offer the queries of columns that are not sparse. The node may gain their histogram or presorted lists."""
        cdef Node* node = self.node
        cdef const Column* column
        cdef int32_t j
        if has_few_rows(self, node):
            reserve(&self.other_columns, n_columns)
            n_columns = offer_few_rows(self, self.criterion, columns, n_columns, self.other_columns)
            columns = self.other_columns
            if n_columns == 0:
                return 0
        elif node.histogram == NULL and not node.list_generation:
            if self.wants_histogram(node, columns, n_columns):
                node.histogram = self.histograms.new_histogram(node, NULL)
                self.histograms.count(node.histogram, &node.rows, columns, n_columns, 1)
            elif 2 < node.rows.n <= MAX_LISTED_ROWS:
                self.lists.build(node, columns, n_columns)
        if node.histogram != NULL:
            self.search_histogram(columns, n_columns)
        else:
            search_rows(self, columns, n_columns)
        for j in range(n_columns if self.layout.n_groups else 0):
            self.column, column = columns[j], &self.layout.columns[columns[j]]
            if column.byte < 0 and not is_settled(self, columns[j]):
                self.search_levels(column_levels(self.group_table(column.group), node, column))
        return 0

    cdef int search_histogram(self, const int32_t* columns, int32_t n_columns) except -1 nogil:
        """Search the byte columns by the node's histogram. Bound them all first, then open the bins that may win."""
        cdef const Node* node = self.node
        cdef const Column* column
        cdef ColumnLevels levels
        cdef double floor = -INFINITY
        cdef int32_t j, turn, likeliest = 0, least_codes = self.criterion.least_bounded_codes or RUN + 1
        reserve(&self.column_bounds, n_columns)
        reserve(&self.bin_bounds, self.layout.n_bins)
        cdef ColumnBounds* bounds = self.column_bounds
        for j in range(n_columns):
            self.column, column = columns[j], &self.layout.columns[columns[j]]
            bounds[j].most = -INFINITY
            if column.byte < 0:
                continue
            if has_bounds(self) and column.holds == NUMBERS and (column.mixed != NULL or column.n_codes >= least_codes):
                floor, bounds[j].by_bin = floor_of(self, floor), self.bin_bounds + column.first_bin
                self.criterion.bound_column(self, node.histogram, column, &floor, &bounds[j])
                if not bounds[j].may_vary:
                    mark_constant(self, columns[j])
                likeliest = j if bounds[j].most > bounds[likeliest].most else likeliest
            elif column.mixed != NULL:
                self.search_mixed_column(column)
            else:
                self.histograms.to_levels(node, node.histogram, column, NULL, NULL, 0)
                self.search_levels(column_levels(&self.levels.table, node, column))
        for turn in range(n_columns):  # The likeliest column goes first, since its best cut closes bins of the others.
            j, floor = in_turn(turn, likeliest), floor_of(self, floor)
            if bounds[j].most >= floor and bounds[j].most > -INFINITY:
                self.column = columns[j]
                self.opener.open_column(self, &self.layout.columns[columns[j]], &bounds[j], &floor, &levels)
                if levels.n > 1 or levels.missing != NULL:  # One level may be all the bins, closed, and not a constant.
                    self.search_levels(levels)
        return 0

    cdef int32_t search_sparse_column(self, const LevelTable* table, int32_t first) except -1 nogil:
        """Search the sparse column whose levels begin at `first`, and return where the next column's do."""
        cdef const ItemGroup* group = &self.layout.groups[self.layout.sparse_group]
        cdef Level* level = table.levels + first
        cdef ColumnLevels levels = ColumnLevels(level, table.statistics, 1, NULL, self.node.center - table.center)
        cdef int32_t index = group.column_of[level.code]
        cdef const Column* column = &self.layout.columns[index]  # Read only if need be: few are in the cache.
        cdef double value
        self.column = index
        while first + levels.n < table.n and group.column_of[level[levels.n].code] == index:
            levels.n += 1
        first += levels.n
        if levels.n == 1 and is_too_light(self, level.weight):
            return first
        cdef bint is_known = level.code + 1 < group.n_items and group.column_of[level.code + 1] == index
        cdef bint needs_sides = self.needs_every_cut or direction_of(self, index) != 0
        if levels.n == 1 and is_known and group.absent_is_zero and not needs_sides:
            # One value among zeros has one cut, which needs no table of its own.
            if level.rows < self.total.rows:
                if self.criterion.offer_one_level(self, &levels, level, ASKS_GREATER):
                    value = column.lower[level.code - column.first_item]
                    self.best.low, self.best.high = min(value, 0.0), max(value, 0.0)
        elif may_win(self, column, &levels):
            self.items.add_absent_rows(self.node, column, &levels)
            self.search_levels(levels)
            self.is_constant[index] = False  # A sparse column is not among the active ones.
        return first

    cdef int search_levels(self, ColumnLevels levels) except -1 nogil:
        """Offer the queries of the column in hand, wherever its levels were counted, or note that it is constant."""
        if (levels.n == 0 and levels.missing == NULL) or (
            levels.n < 2 and levels.levels[0].rows == self.total.rows
        ):
            mark_constant(self, self.column)
            return 0
        return self.offer_levels(&levels)

    cdef int search_mixed_column(self, const Column* column) except -1 nogil:
        """Search every cut of the column in hand, at a node with a histogram that no bounds are taken from."""
        cdef ColumnLevels levels
        self.opener.open_column(self, column, NULL, NULL, &levels)
        return self.search_levels(levels)

    cdef int offer_levels(self, const ColumnLevels* levels) except -1 nogil:
        return self.criterion.offer_levels(self, levels)

    cdef int32_t offer_lists(self, const int32_t* columns, int32_t n_columns, double* bounds) except -1 nogil:
        """Lower the bounds of the columns that their lists settle or bound. Returns the place of the likeliest.

        It may return n_columns if none is left to search.
        """
        if self.criterion.scan_lists == NULL or (self.by_gain_ratio and self.node.rows.weights != NULL):
            return 0
        return self.scanner.offer_columns(self, columns, n_columns, bounds)
