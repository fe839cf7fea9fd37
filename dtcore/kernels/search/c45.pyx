"""C4.5's choice of a query: find each column's best gain, and take the best ratio among those of at least average gain.

A column's exact gain needs the number of its cuts, and so a sort. In a large node the histogram's bounds first give an
estimate, and only the columns that may be chosen, or on which the choice turns, are searched exactly.

The margins are those of Weka's J48, whose trees this repeats.
"""

cimport cython
from libc.math cimport INFINITY
from libc.stdint cimport int32_t, uint16_t, uint32_t

from dtcore.kernels.common.logarithm cimport logarithm, xlogx
from dtcore.kernels.common.memory cimport release, reserve
from dtcore.kernels.common.query cimport ASKS_CONTAINS, ASKS_GREATER, ASKS_MULTIWAY, SPREAD
from dtcore.kernels.criteria.statistics cimport ColumnLevels, Side
from dtcore.kernels.encode.layout cimport MAX_BINS, MEMBERS, NUMBERS, Column
from dtcore.kernels.search.bounds cimport ColumnBounds
from dtcore.kernels.search.lanes cimport LANES, SLOT, ScanTask, are_tied, is_missing
from dtcore.kernels.search.list_scan cimport ScanJob
from dtcore.kernels.search.node cimport Branch, Node
from dtcore.kernels.search.node_search cimport NodeSearch
from dtcore.kernels.search.presorted cimport entries_of, entry_value
from dtcore.kernels.search.state cimport mark_constant

include "c45_scores.pxi"

cdef double GAIN_MARGIN = 1e-3  # by which a gain may fall short of the average


cdef struct Average:  # of the columns' gains
    double least
    double most


@cython.final
cdef class C45Search(NodeSearch):
    """Needs the gain ratio as its criterion, and fractional missing values."""

    cdef ColumnBest* bests          # in the order of their columns
    cdef int32_t n_bests
    cdef Estimate* estimates        # of the columns that are not yet searched
    cdef int32_t n_estimates
    cdef ScanJob* jobs
    cdef uint16_t* close_ranks      # by list and rank
    cdef double* values

    def __cinit__(self):
        self.needs_every_cut = True  # The charge depends on their number.

    def __dealloc__(self):
        release(&self.bests, &self.estimates, &self.jobs, &self.close_ranks, &self.values)

    cdef int search_node(self) except -1 nogil:
        cdef Py_ssize_t i
        self.n_bests = self.n_estimates = 0
        NodeSearch.search_node(self)
        for i in range(self.n_estimates):
            self.estimate_column(self.estimates + i)
        while self.n_estimates and self.search_next_needed():
            pass
        return self.choose_column()

    cdef int offer_levels(self, const ColumnLevels* levels) except -1 nogil:
        cdef int holds = self.layout.columns[self.column].holds
        cdef ColumnBest best = ColumnBest(ASKS_GREATER, self.column, 0, 0, 0, 0, 0, 0)
        cdef ColumnLevels known = levels[0]
        cdef Side total = self.total
        cdef bint is_valid
        if levels.missing != NULL:
            set_missing_aside(self, levels)
            known.missing, best.missing_weight = NULL, levels.missing.weight
        if holds == NUMBERS:
            is_valid = score_numbers(self, &known, &best)
        elif holds == MEMBERS:
            is_valid = score_members(self, &known, &best)
        else:
            is_valid = score_categories(self, &known, &best)
        if levels.missing != NULL:
            restore_missing(self, levels, total)
        return self.add_best(best) if is_valid else 0

    cdef int search_mixed_column(self, const Column* column) except -1 nogil:
        """Put it off."""
        reserve(&self.estimates, self.n_estimates + 1)
        self.estimates[self.n_estimates] = Estimate(self.column, 0, INFINITY, INFINITY)
        self.n_estimates += 1
        return 0

    cdef int estimate_column(self, Estimate* estimate) except -1 nogil:
        """Bound the column by the plain gain, and open the bins around its best edge."""
        cdef const Column* column = &self.layout.columns[estimate.column]
        cdef ColumnBounds bounds = ColumnBounds(self.bin_bounds + column.first_bin, 0, False)
        cdef double floor = -INFINITY
        cdef ColumnLevels levels, known
        cdef Side total = self.total
        self.column, self.by_gain_ratio = estimate.column, False
        require_weight_above(self, min(self.options.c45_min_weight, MOST_CUT_WEIGHT) - FUZZ)
        self.criterion.bound_column(self, self.node.histogram, column, &floor, &bounds)
        estimate.most_gain = max(bounds.most, 0.0) / self.node.weight
        if floor > 4 * logarithm(self.node.rows.n):  # Else little would stay closed, and the column hardly matters.
            self.opener.slack = 4 + 4 * FUZZ * self.node.weight  # The best edge may lie between values too close.
            self.opener.open_column(self, column, &bounds, &floor, &levels)
            known = levels
            if levels.missing != NULL:
                set_missing_aside(self, &levels)
                known.missing = NULL
            estimate_numbers(self, &known, floor - self.opener.slack, estimate)
            if levels.missing != NULL:
                restore_missing(self, &levels, total)
        self.by_gain_ratio = True
        return 0

    cdef Average average_gain(self) noexcept nogil:
        """Its most is infinite if no column surely counts toward it."""
        cdef double least = 0, most, many_levels = self.options.c45_many_levels - FUZZ
        cdef int32_t i, n_sure = 0, n_unsure = 0
        for i in range(self.n_bests):
            if self.bests[i].asks != ASKS_MULTIWAY or self.layout.columns[self.bests[i].column].n_codes < many_levels:
                least += self.bests[i].gain
                n_sure += 1
        most = least
        for i in range(self.n_estimates):
            least += self.estimates[i].least_gain if self.estimates[i].least_gain >= FUZZ else 0
            most += self.estimates[i].most_gain
            n_sure += self.estimates[i].least_gain >= FUZZ
            n_unsure += self.estimates[i].least_gain < FUZZ
        return Average(least / max(n_sure + n_unsure, 1), most / n_sure if n_sure else INFINITY)

    cdef bint search_next_needed(self) except -1 nogil:
        """Search one of the estimated columns exactly. False if the choice is the same whatever their queries are."""
        cdef Average average = self.average_gain()
        cdef double sure_ratio = 0, unsure_ratio = 0, ratio
        cdef int32_t i, needed = -1
        for i in range(self.n_bests):
            ratio = ratio_of(&self.bests[i], self.node.weight)
            if self.bests[i].gain >= average.most - GAIN_MARGIN + FUZZ:
                sure_ratio = max(sure_ratio, ratio)
            elif self.bests[i].gain >= average.least - GAIN_MARGIN - FUZZ:
                unsure_ratio = max(unsure_ratio, ratio)
        sure_ratio -= FUZZ * (self.n_bests + self.n_estimates + 1)  # Near ties may form a chain.
        for i in range(self.n_estimates):
            if self.estimates[i].most_gain >= average.least - GAIN_MARGIN - FUZZ:
                if needed < 0 or self.estimates[i].most_ratio > self.estimates[needed].most_ratio:
                    needed = i
        if needed < 0 or self.estimates[needed].most_ratio < sure_ratio:
            if unsure_ratio < sure_ratio:
                return False
            needed = 0  # The average itself must be known better.
            for i in range(self.n_estimates):
                needed = i if self.estimates[i].least_gain < self.estimates[needed].least_gain else needed
        self.column = self.estimates[needed].column
        self.n_estimates -= 1
        self.estimates[needed] = self.estimates[self.n_estimates]
        NodeSearch.search_mixed_column(self, &self.layout.columns[self.column])
        return True

    cdef int32_t offer_lists(self, const int32_t* columns, int32_t n_columns, double* bounds) except -1 nogil:
        """Score the listed columns that have no missing rows here. O(rows) each."""
        cdef const Node* node = self.node
        cdef bint can_cut = require_cut_weight(self)
        cdef const uint32_t* entries
        cdef Py_ssize_t j, k, n = node.rows.n, n_jobs = 0
        cdef ScanTask task
        reserve(&self.jobs, n_columns)
        for j in range(n_columns):
            if self.lists.list_of[columns[j]] < 0:
                continue
            entries = entries_of(self.lists, node, columns[j], node.list_half)
            if n == self.lists.n_slots:  # The lists are new.
                self.find_close_ranks(columns[j], entries, n_columns)
            if is_missing(entries[n - 1]):
                continue
            bounds[j] = -INFINITY
            if are_tied(entries[0], entries[n - 1]):
                mark_constant(self, columns[j])
            elif can_cut:
                self.jobs[n_jobs] = ScanJob(entries, columns[j], NULL)
                n_jobs += 1
        if n_jobs:
            self.scanner.prepare(self, True)
        task.floor, task.slack, task.step, j = -INFINITY, INFINITY, LANES, 0
        while j < n_jobs:
            self.scanner.scan(self.jobs + j, n_jobs - j, &task)
            for k in range(task.n_lists):
                if task.largest[k] > 0:
                    self.score_list(self.jobs + j + k, task.gains + k, task.largest[k])
            j += task.n_lists
        return 0

    cdef inline uint16_t* close_ranks_of(self, int32_t column) noexcept nogil:
        return self.close_ranks + self.lists.list_of[column] * <Py_ssize_t>max(self.lists.n_slots, <int32_t>MAX_BINS)

    cdef int find_close_ranks(self, int32_t column, const uint32_t* entries, Py_ssize_t n_columns) except -1 nogil:
        """For each rank of a new list, write the highest whose value is too close to cut from it."""
        cdef double least_gap = self.options.c45_least_gap, value
        cdef Py_ssize_t n = self.node.rows.n, i, last
        reserve(&self.close_ranks, n_columns * max(n, <Py_ssize_t>MAX_BINS))
        reserve(&self.values, n)
        cdef uint16_t* close_ranks = self.close_ranks_of(column)
        while n and is_missing(entries[n - 1]):
            n -= 1
        for i in range(n):
            self.values[i] = entry_value(self.lists, column, entries[i])
        last = 0
        for i in range(n):
            last, value = max(last, i), self.values[i] + least_gap
            while last + 1 < n and value >= self.values[last + 1]:
                last += 1
            close_ranks[entries[i] >> 16] = entries[last] >> 16
        return 0

    cdef int score_list(self, const ScanJob* job, const double* gains, double largest) except -1 nogil:
        cdef const Node* node = self.node
        cdef const uint32_t* entries = job.entries
        cdef const uint16_t* close_ranks = self.close_ranks_of(job.column)
        cdef ColumnBest best = ColumnBest(ASKS_GREATER, job.column, 0, 0, 0, 0, 0, 0)
        cdef Choice choice = no_choice(self)
        cdef double below = 0
        cdef Py_ssize_t i, start = 0, stop = node.rows.n - 1, n_cuts = 0
        while gains[start * LANES] == -INFINITY:  # Between its ends, only close values bar a cut.
            start += 1
        while gains[(stop - 1) * LANES] == -INFINITY:
            stop -= 1
        for i in range(start, stop):
            n_cuts += entries[i + 1] >> 16 > close_ranks[entries[i] >> 16]
        if n_cuts == 0 or largest < logarithm(n_cuts):
            return 0
        for i in range(start, stop):
            if gains[i * LANES] > choice.gain + choice.margin and entries[i + 1] >> 16 > close_ranks[entries[i] >> 16]:
                choice.place, choice.gain = i, gains[i * LANES]
        choice.n_cuts = n_cuts
        if not pays_its_way(self, choice, &best):
            return 0
        if node.rows.weights == NULL:
            below = choice.place + 1
        else:
            for i in range(choice.place + 1):
                below += self.scanner.tables.weights[entries[i] & SLOT]
        best.branch_terms = xlogx(below) + xlogx(node.weight - below)
        best.low = entry_value(self.lists, job.column, entries[choice.place])
        best.high = entry_value(self.lists, job.column, entries[choice.place + 1])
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
        cdef int32_t i, n_codes
        cdef double weight = self.node.weight, least_gain = self.average_gain().most - GAIN_MARGIN, best_ratio = 0
        for i in range(self.n_bests):
            each = &self.bests[i]
            if each.gain >= least_gain and ratio_of(each, weight) > best_ratio + FUZZ:
                best_ratio, chosen = ratio_of(each, weight), each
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
