"""The state of one thread's search: the node in hand, and its best query so far. state.pxd compares queries."""

from libc.stdlib cimport free

from dtcore.kernels.common.memory cimport allocate_zeros, release


cdef class Search:
    cdef int bind(
        self, const Layout* layout, const Options* options, const ColumnLimits* limits, size_t n_statistics
    ) except -1:
        """Call this once, before any search. What it is given must outlive it."""
        self.limits, self.is_monotonic = limits, options.is_monotonic
        self.layout, self.options, self.leaf_minimum = layout, options, options.leaf_minimum
        self.is_constant = <uint8_t*>allocate_zeros(layout.n_columns)
        self.total_sums = <double*>allocate_zeros(3 * n_statistics * sizeof(double))
        self.left_sums = self.total_sums + n_statistics
        self.right_sums = self.left_sums + n_statistics
        return 0

    def __dealloc__(self):
        free(self.is_constant)
        free(self.total_sums)
        release(&self.listed, &self.scratch.cut_sides, &self.scratch.level_costs, &self.scratch.level_sides)
        release(&self.scratch.level_order, &self.scratch.ordered_levels, &self.scratch.edges, &self.scratch.edge_sums)
        release(&self.scratch.edge_shares)

    cdef void take(self, Asks asks, double gain, double divisor) noexcept nogil:
        """Make a yes-or-no query of the column in hand the best. The caller adds its cut, levels and missing branch."""
        if self.column_scores != NULL:
            if gain > self.tolerance:
                self.column_scores[self.column] = max(self.column_scores[self.column], gain / divisor)
            return
        self.best = Split(
            asks=asks, column=self.column, n_children=2, missing_branch=0, met_missing=self.weight_aside > 0,
            n_listed=0, n_below=0, low=0, high=0, gain=gain,
        )
        self.best_least = (gain - self.tolerance) / divisor
        self.best_most = (gain + self.tolerance) / divisor
