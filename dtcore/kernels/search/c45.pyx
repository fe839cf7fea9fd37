"""C4.5's choice of a query: find each column's best gain, and take the best ratio among those of at least average gain.

The margins are those of Weka's J48, whose trees this repeats.
"""

cimport cython
from libc.math cimport INFINITY, nextafter
from libc.stdint cimport int32_t, uint8_t, uint32_t

from dtcore.kernels.common.logarithm cimport logarithm, xlogx
from dtcore.kernels.common.memory cimport release, reserve
from dtcore.kernels.common.query cimport ASKS_CONTAINS, ASKS_GREATER, ASKS_MULTIWAY, SPREAD, Asks
from dtcore.kernels.criteria.entropy cimport side_cost, update_side  # no-cython-lint: sides.pxi calls them
from dtcore.kernels.criteria.statistics cimport ColumnLevels, Level, Side
from dtcore.kernels.encode.layout cimport MEMBERS, NUMBERS
from dtcore.kernels.search.lanes cimport SLOT, ScanTask, are_tied, is_missing
from dtcore.kernels.search.list_scan cimport ScanJob
from dtcore.kernels.search.node cimport Branch, Node
from dtcore.kernels.search.node_search cimport NodeSearch
from dtcore.kernels.search.presorted cimport entries_of, entry_value
from dtcore.kernels.search.state cimport Search, mark_constant

include "../criteria/class_sides.pxi"
include "sides.pxi"

cdef double FUZZ = 1e-6  # Closer numbers are equal.


# A column's best query.
cdef struct ColumnBest:
    Asks asks
    int32_t column
    int32_t item
    double low
    double high
    double gain             # in bits a unit of the node's weight
    double branch_terms     # the sum of w log2 w over the branches
    double missing_weight


cdef inline void require_weight_above(Search search, double weight) noexcept nogil:
    search.leaf_minimum.weight = nextafter(weight, INFINITY)


cdef bint require_cut_weight(Search search) noexcept nogil:
    """Set the weight that both sides of a cut must exceed. False if there are too few rows for any cut."""
    cdef double least = 0.1 * search.total.weight / search.options.c45_n_classes
    least = search.options.c45_min_weight if least < search.options.c45_min_weight + FUZZ else min(least, 25.0)
    require_weight_above(search, least - FUZZ)
    return search.total.rows >= 2 * least - FUZZ


cdef Py_ssize_t choose_cut(Search search, const double* gains, Py_ssize_t n, ColumnBest* best) noexcept nogil:
    """The place of the best of n gains, among which -inf stands for no cut; or -1 if it does not pay its way.

    A later cut must be better by a margin, and the winner is charged the bits that name one of the cuts.
    """
    cdef double margin = FUZZ * search.node.weight, enough = margin
    cdef Py_ssize_t i, n_cuts = 0, place = -1
    for i in range(n):
        n_cuts += gains[i] > -INFINITY
        if gains[i] > enough:
            place, enough = i, gains[i] + margin
    if place >= 0:
        best.gain = (gains[place] - logarithm(n_cuts)) / search.node.weight
    return place if place >= 0 and best.gain >= FUZZ else -1


cdef bint score_categories(Search search, const ColumnLevels* levels, ColumnBest* best) noexcept nogil:
    """A branch for each level. Two of them must be heavy enough."""
    cdef double gain = search.cost
    cdef int32_t i, n_heavy = 0
    cdef Side side
    require_weight_above(search, search.options.c45_min_weight - FUZZ)
    for i in range(levels.n):
        side = level_side(search, levels, &levels.levels[i])
        gain -= side_cost(search.node, side)
        best.branch_terms += xlogx(side.weight)
        n_heavy += can_be_leaf(search, side)
    best.asks = ASKS_MULTIWAY
    best.gain = gain / search.node.weight if gain * search.total.weight >= FUZZ * search.node.weight else 0
    return n_heavy >= 2


cdef bint score_members(Search search, const ColumnLevels* levels, double* gains, ColumnBest* best) noexcept nogil:
    """C4.5 has no sets. Their items are treated as the cuts of a number are."""
    cdef Side yes, no
    cdef Py_ssize_t i
    require_weight_above(search, search.options.c45_min_weight - FUZZ)
    for i in range(levels.n):
        yes = level_side(search, levels, &levels.levels[i])
        no = without_level(search, search.total, search.total_sums, levels, &levels.levels[i])
        gains[i] = gain_of(search, yes, no) if is_admissible(search, yes, no) else -INFINITY
    i = choose_cut(search, gains, levels.n, best)
    if i >= 0:
        best.asks, best.item = ASKS_CONTAINS, levels.levels[i].code
        best.branch_terms = xlogx(levels.levels[i].weight) + xlogx(search.total.weight - levels.levels[i].weight)
    return i >= 0


cdef bint score_numbers(Search search, const ColumnLevels* levels, double* gains, ColumnBest* best) except -1 nogil:
    cdef const Level* level = levels.levels
    cdef double least_gap = search.options.c45_least_gap
    cdef Py_ssize_t n = levels.n, i
    if n < 2 or not require_cut_weight(search):
        return False
    cdef const Side* lower = sweep_cuts(search, levels)
    cdef const Side* upper = lower + n
    for i in range(n - 1):
        gains[i] = -INFINITY
        if is_admissible(search, lower[i], upper[i]) and level[i].value + least_gap < level[i + 1].value:
            gains[i] = gain_of(search, lower[i], upper[i])
    i = choose_cut(search, gains, n - 1, best)
    if i >= 0:
        best.low, best.high = level[i].value, level[i + 1].value
        best.branch_terms = xlogx(lower[i].weight) + xlogx(upper[i].weight)
    return i >= 0


@cython.final
cdef class C45Search(NodeSearch):
    """Needs the gain ratio as its criterion, and fractional missing values."""

    cdef ColumnBest* bests          # in the order of their columns
    cdef int32_t n_bests
    cdef double* level_gains
    cdef uint8_t* has_close_values  # by listed column: whether two values are too close to cut between

    def __cinit__(self):
        self.needs_every_cut = True  # The charge depends on their number.

    def __dealloc__(self):
        release(&self.bests, &self.level_gains, &self.has_close_values)

    cdef int search_node(self) except -1 nogil:
        self.n_bests = 0
        NodeSearch.search_node(self)
        return self.choose_column()

    cdef int offer_levels(self, const ColumnLevels* levels) except -1 nogil:
        cdef int holds = self.layout.columns[self.column].holds
        cdef ColumnBest best = ColumnBest(ASKS_GREATER, self.column, 0, 0, 0, 0, 0, 0)
        cdef ColumnLevels known = levels[0]
        cdef Side total = self.total
        cdef bint is_valid
        reserve(&self.level_gains, levels.n)
        if levels.missing != NULL:
            set_missing_aside(self, levels)
            known.missing, best.missing_weight = NULL, levels.missing.weight
        if holds == NUMBERS:
            is_valid = score_numbers(self, &known, self.level_gains, &best)
        elif holds == MEMBERS:
            is_valid = score_members(self, &known, self.level_gains, &best)
        else:
            is_valid = score_categories(self, &known, &best)
        if levels.missing != NULL:
            restore_missing(self, levels, total)
        return self.add_best(best) if is_valid else 0

    cdef int32_t offer_lists(self, const int32_t* columns, int32_t n_columns, double* bounds) except -1 nogil:
        """Score the listed columns that have no missing rows here. O(rows) each."""
        cdef const Node* node = self.node
        cdef bint can_cut = require_cut_weight(self), is_prepared = False
        cdef const uint32_t* entries
        cdef int32_t j, n = node.rows.n
        reserve(&self.has_close_values, self.layout.n_columns)
        for j in range(n_columns):
            if self.lists.list_of[columns[j]] < 0:
                continue
            entries = entries_of(self.lists, node, columns[j], node.list_half)
            if n == self.lists.n_slots:  # The lists are new. Further down, the gaps only widen.
                self.has_close_values[columns[j]] = self.bar_close_values(columns[j], entries, NULL)
            if is_missing(entries[n - 1]):
                continue
            bounds[j] = -INFINITY
            if are_tied(entries[0], entries[n - 1]):
                mark_constant(self, columns[j])
            elif can_cut:
                if not is_prepared:
                    self.scanner.prepare(self, True)
                    is_prepared = True
                self.score_list(columns[j], entries)
        return 0

    cdef bint bar_close_values(self, int32_t column, const uint32_t* entries, double* gains) noexcept nogil:
        """Whether any neighbours in the list are too close to cut between. Unless it is NULL, bars them in `gains`."""
        cdef double low, high = -INFINITY, least_gap = self.options.c45_least_gap
        cdef bint any_close = False
        cdef Py_ssize_t i
        for i in range(self.node.rows.n):
            if is_missing(entries[i]):
                break
            low, high = high, entry_value(self.lists, column, entries[i])
            if (low < high) & (low + least_gap >= high):
                any_close = True
                if gains != NULL:
                    gains[i - 1] = -INFINITY
        return any_close

    cdef int score_list(self, int32_t column, const uint32_t* entries) except -1 nogil:
        cdef const Node* node = self.node
        cdef ColumnBest best = ColumnBest(ASKS_GREATER, column, 0, 0, 0, 0, 0, 0)
        cdef double below = 0
        cdef ScanJob job = ScanJob(entries, column, NULL)
        cdef ScanTask task
        task.floor, task.slack, task.step = 0, INFINITY, 4
        self.scanner.scan(&job, 1, &task)
        cdef Py_ssize_t q
        for q in range(node.rows.n - 1):
            self.scanner.gains[q] = self.scanner.gains[4 * q]
        if self.has_close_values[column]:
            self.bar_close_values(column, entries, self.scanner.gains)
        cdef Py_ssize_t i, place = choose_cut(self, self.scanner.gains, node.rows.n - 1, &best)
        if place < 0:
            return 0
        if node.rows.weights == NULL:
            below = place + 1
        else:
            for i in range(place + 1):
                below += self.scanner.tables.weights[entries[i] & SLOT]
        best.branch_terms = xlogx(below) + xlogx(node.weight - below)
        best.low = entry_value(self.lists, column, entries[place])
        best.high = entry_value(self.lists, column, entries[place + 1])
        return self.add_best(best)

    cdef int add_best(self, ColumnBest best) except -1 nogil:
        cdef Py_ssize_t at = self.n_bests
        reserve(&self.bests, at + 1)
        while at and self.bests[at - 1].column > best.column:
            self.bests[at] = self.bests[at - 1]
            at -= 1
        self.bests[at] = best
        self.n_bests += 1
        return 0

    cdef int choose_column(self) except -1 nogil:
        """Make the chosen column's query the search's best, if there is one. O(columns + branches)."""
        cdef const ColumnBest* each
        cdef const ColumnBest* chosen = NULL
        cdef int32_t i, n_codes, n_averaged = 0
        cdef double weight = self.node.weight, total_gain = 0, best_ratio = 0, information, ratio
        for i in range(self.n_bests):
            each = &self.bests[i]
            n_codes = self.layout.columns[each.column].n_codes
            if each.asks != ASKS_MULTIWAY or n_codes < self.options.c45_many_levels - FUZZ:
                total_gain += each.gain
                n_averaged += 1
        for i in range(self.n_bests if n_averaged else 0):
            each = &self.bests[i]
            information = xlogx(weight) - xlogx(each.missing_weight) - each.branch_terms
            ratio = each.gain * weight / information if information >= FUZZ else 0
            if each.gain >= total_gain / n_averaged - 1e-3 and ratio > best_ratio + FUZZ:
                best_ratio, chosen = ratio, each
        if chosen == NULL:
            return 0

        self.column, n_codes = chosen.column, self.layout.columns[chosen.column].n_codes
        self.take(chosen.asks, chosen.gain * weight, 1)
        self.best.low, self.best.high = chosen.low, chosen.high
        self.best.met_missing, self.best.missing_branch = chosen.missing_weight > 0, SPREAD
        if chosen.asks == ASKS_CONTAINS:
            reserve(&self.listed, 1)
            self.listed[0], self.best.n_listed = Branch(chosen.item, 1), 1
        elif chosen.asks == ASKS_MULTIWAY:
            reserve(&self.listed, n_codes)
            self.best.n_children = self.best.n_listed = n_codes
            for i in range(n_codes):
                self.listed[i] = Branch(i, i)
        return 0
