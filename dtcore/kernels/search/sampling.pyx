"""Search a random sample of the columns at each node, as a forest does."""

cimport cython
from libc.stdint cimport int32_t, int64_t, uint8_t, uint64_t
from libc.stdlib cimport free
from libc.string cimport memcpy, memset

from dtcore.kernels.common.memory cimport allocate_zeros, release, reserve
from dtcore.kernels.common.random cimport draw_distinct, scramble
from dtcore.kernels.common.rows cimport Rows
from dtcore.kernels.common.sorting cimport Pair, sort_pairs
from dtcore.kernels.criteria.interface cimport FEW_ROWS
from dtcore.kernels.criteria.statistics cimport ColumnLevels, LevelTable
from dtcore.kernels.encode.layout cimport BoundLayout, Column, Layout
from dtcore.kernels.search.levels cimport column_levels, release_table
from dtcore.kernels.search.member_sample cimport MemberSampler
from dtcore.kernels.search.node cimport Node
from dtcore.kernels.search.node_search cimport NodeSearch
from dtcore.kernels.search.presorted cimport MAX_LISTED_ROWS, leave_lists
from dtcore.kernels.search.sparse_sample cimport SparseSampler

cdef enum:
    SORTING_COST = 4  # of sorting a small node's column, against keeping it sorted through a split
    COUNTING_COST = 8  # of counting a sparse column afresh, against inheriting its counts


cdef inline bint is_one_value(const Column* column, uint8_t code) noexcept nogil:
    return column.mixed == NULL or code == column.n_codes or not column.mixed[code]


cdef inline bint looks_constant(const Rows* rows, const Column* column) noexcept nogil:
    """Whether five rows, spread over the node, have one value in a byte column."""
    cdef const uint8_t* codes = rows.codes + column.byte
    cdef Py_ssize_t step = <Py_ssize_t>((rows.n - 1) // 4) * rows.width
    cdef uint8_t first = codes[0]
    cdef uint8_t differs = (codes[step] ^ first) | (codes[2 * step] ^ first) | (codes[3 * step] ^ first)
    return (differs | (codes[4 * step] ^ first) == 0) and is_one_value(column, first)


cdef inline void or_differences(uint8_t* bits, const uint8_t* these, const uint8_t* those, size_t size) noexcept nogil:
    cdef uint64_t[2] found = [0, 0], a = [0, 0], b = [0, 0]
    memcpy(found, bits, size)
    memcpy(a, these, size)
    memcpy(b, those, size)
    found[0], found[1] = found[0] | (a[0] ^ b[0]), found[1] | (a[1] ^ b[1])
    memcpy(bits, found, size)


cdef inline void compare_rows(const Rows* rows, Py_ssize_t first_byte, int size, uint8_t* differs) noexcept nogil:
    """For four pieces of `size` bytes, at most 16, write the bits in which any row's codes differ from the first's.

    The pieces that would pass the end of the row overlap the one before.
    """
    cdef uint8_t first[4][16]
    cdef uint8_t bits[4][16]
    cdef Py_ssize_t starts[4]
    cdef const uint8_t* codes = rows.codes
    cdef Py_ssize_t width = rows.width, i, piece
    for piece in range(4):
        starts[piece] = min(first_byte + piece * size, width - size)
        memcpy(first[piece], codes + starts[piece], size)
        memset(bits[piece], 0, size)
    for i in range(1, rows.n):
        for piece in range(4):
            or_differences(bits[piece], codes + i * width + starts[piece], first[piece], size)
    for piece in range(4):
        memcpy(differs + starts[piece], bits[piece], size)


cdef inline void bring_least_first(Pair* pairs, Py_ssize_t n) noexcept nogil:
    cdef double least = pairs[0].value
    cdef Py_ssize_t i, place = 0
    for i in range(1, n):
        place += (i - place) * (pairs[i].value < least)
        least = min(pairs[i].value, least)
    pairs[0], pairs[place] = pairs[place], pairs[0]


cdef inline bint is_sparse(const Layout* layout, int32_t column) noexcept nogil:
    return layout.columns[column].byte < 0 and layout.columns[column].group == layout.sparse_group


@cython.final
cdef class SampledSearch(NodeSearch):
    cdef uint8_t* is_drawn          # by column; zero between nodes
    cdef uint8_t* differing_bits    # by byte of the codes
    cdef int32_t* drawn
    cdef int32_t* chosen            # the columns to search that are not sparse
    cdef Pair* waiting              # the columns not drawn: their turn, and each one's number
    cdef int32_t* first_levels      # by column: where a sparse one's levels begin
    cdef SparseSampler sampler
    cdef MemberSampler member_sampler
    cdef bint has_compared_rows     # whether all byte columns that are constant at the node are marked

    def __cinit__(self, BoundLayout columns not None, criterion):
        self.is_drawn = <uint8_t*>allocate_zeros(columns.layout.n_columns)
        if columns.layout.sparse_group >= 0:
            self.sampler = SparseSampler(columns, self.levels)
        if columns.layout.most_levels:
            self.member_sampler = MemberSampler(columns, self.items)

    def __dealloc__(self):
        free(self.is_drawn)
        release(&self.differing_bits, &self.drawn, &self.chosen, &self.waiting, &self.first_levels)

    cdef int search_node(self) except -1 nogil:
        """Search max_features columns drawn by the node's seed, and more, one by one, while none of them can split it.

        As in scikit-learn, a column that is constant here still counts as drawn. The draws go by the columns' numbers
        alone, so they do not depend on how the table is stored, or on which columns are known to be constant.
        """
        cdef Node* node = self.node
        cdef int32_t j, n_chosen = 0
        # Keeping a column sorted costs a fraction of sorting it, so if few are left out all are kept.
        self.lists.serves_one_node = self.layout.n_columns > SORTING_COST * <int64_t>self.options.max_features
        if (
            not self.lists.serves_one_node
            and not node.list_generation
            and FEW_ROWS < node.rows.n <= MAX_LISTED_ROWS
            and not self.wants_histogram(node, node.active, node.n_active)
        ):
            self.lists.build(node, node.active, node.n_active)
        self.has_compared_rows = False
        reserve(&self.drawn, self.options.max_features)
        draw_distinct(node.seed, self.options.max_features, self.layout.n_columns, self.drawn, self.is_drawn)
        reserve(&self.chosen, node.n_active)
        cdef int32_t* chosen = self.chosen
        cdef uint8_t* is_drawn = self.is_drawn
        if self.limits != NULL:
            self.search_drawn_members()
        for j in range(node.n_active):
            chosen[n_chosen] = node.active[j]
            n_chosen += is_drawn[node.active[j]]
        if self.layout.sparse_group >= 0:
            self.search_drawn_sparse()
        self.search_chosen(n_chosen)
        if self.best.column < 0:
            self.search_others()
        if self.layout.sparse_group >= 0 and node.tables != NULL and not self.inherits_sparse_table():
            release_table(&node.tables[self.layout.sparse_group])
        for j in range(self.options.max_features):
            is_drawn[self.drawn[j]] = False
        return 0

    cdef int search_drawn_members(self) except -1 nogil:
        """Search a sample of each drawn column that has `member_draws`. The whole column then counts as not drawn."""
        cdef const LevelTable* table
        cdef ColumnLevels levels
        cdef int32_t j, column
        for j in range(self.node.n_active):
            column = self.node.active[j]
            if self.is_drawn[column] and self.limits[column].member_draws:
                self.column, self.is_drawn[column] = column, False
                table = self.member_sampler.count(self.node, column, self.limits[column].member_draws)
                levels = column_levels(table, self.node, &self.layout.columns[column])
                if levels.n:
                    self.offer_levels(&levels)
        return 0

    cdef inline bint inherits_sparse_table(self) noexcept nogil:
        """Whether so many columns are drawn that it is better to count them all, and subtract at each split."""
        return self.layout.n_columns <= COUNTING_COST * <int64_t>self.options.max_features

    cdef int search_drawn_sparse(self) except -1 nogil:
        cdef const int32_t* column_of = self.layout.groups[self.layout.sparse_group].column_of
        cdef const LevelTable* table
        cdef int32_t first = 0
        if self.inherits_sparse_table():
            table = self.group_table(self.layout.sparse_group)
        else:
            table = self.sampler.count(self.node, self.drawn, self.options.max_features, self.is_drawn)
        while first < table.n:
            if self.is_drawn[column_of[table.levels[first].code]]:
                first = self.search_sparse_column(table, first)
            else:
                first += 1
        return 0

    cdef int search_chosen(self, int32_t n) except -1 nogil:
        """Search the first n of `chosen`. A histogram or lists that are made for them alone are not kept."""
        cdef Node* node = self.node
        cdef const Column* column
        cdef int32_t* chosen = self.chosen
        cdef int32_t j, candidate, n_varying = n
        cdef bint was_listed
        if self.lists.serves_one_node:
            leave_lists(node)
        if not node.list_generation and node.rows.n > FEW_ROWS:
            for j in range(n if not self.has_compared_rows else 0):
                column = &self.layout.columns[chosen[j]]
                if column.byte >= 0 and looks_constant(&node.rows, column):
                    self.mark_constant_bytes()  # Others likely are too, and each would be drawn further down.
                    break
        if self.has_compared_rows:
            n_varying = 0
            for j in range(n):
                chosen[n_varying] = candidate = chosen[j]
                n_varying += not self.is_constant[candidate]
        if n_varying:
            was_listed = node.list_generation != 0
            self.search_columns(chosen, n_varying)
            if not (was_listed or self.lists.serves_one_node):
                leave_lists(node)
            if node.histogram != NULL:
                free(node.histogram)
                node.histogram = NULL
        return 0

    cdef int32_t list_others(self, const LevelTable* sparse) except -1 nogil:
        """List in `waiting` the columns that were not drawn and may vary, and return their number."""
        cdef const Node* node = self.node
        cdef const int32_t* column_of
        cdef int32_t i, column, n = 0
        reserve(&self.waiting, 2 * (<int64_t>node.n_active + (0 if sparse == NULL else sparse.n)))
        cdef Pair* waiting = self.waiting
        for i in range(node.n_active):
            waiting[n].index = column = node.active[i]
            n += not (self.is_drawn[column] | self.is_constant[column])
        if sparse != NULL:
            column_of = self.layout.groups[self.layout.sparse_group].column_of
            reserve(&self.first_levels, self.layout.n_columns)
            for i in range(sparse.n):
                column = column_of[sparse.levels[i].code]
                if not self.is_drawn[column] and (i == 0 or column != column_of[sparse.levels[i - 1].code]):
                    waiting[n].index, self.first_levels[column] = column, i
                    n += 1
        for i in range(n):
            waiting[i].value = <int64_t>(scramble(~node.seed + waiting[i].index) >> 11)
        return n

    cdef int search_others(self) except -1 nogil:
        """Search the other columns in a random order, until one can split the node."""
        cdef const LevelTable* sparse = NULL
        if self.layout.sparse_group >= 0:
            sparse = self.group_table(self.layout.sparse_group)
        if not self.has_compared_rows:
            self.mark_constant_bytes()
        cdef int32_t i, column, n = self.list_others(sparse)
        for i in range(n):
            if i == 0:  # The first nearly always can, and then the others need no order.
                bring_least_first(self.waiting, n)
            elif i == 1:
                sort_pairs(self.waiting + 1, n - 1)
            column = self.waiting[i].index
            if is_sparse(self.layout, column):
                self.search_sparse_column(sparse, self.first_levels[column])
            else:
                self.chosen[0] = column
                self.search_chosen(1)
            if self.best.column >= 0:
                break
        return 0

    cdef int mark_constant_bytes(self) except -1 nogil:
        """Mark all byte columns on which the node's rows agree, in one pass."""
        cdef const Node* node = self.node
        cdef Py_ssize_t width = node.rows.width, j = 0
        cdef const Column* column
        reserve(&self.differing_bits, width)
        if width < 16:
            compare_rows(&node.rows, 0, 4, self.differing_bits)
        while j < width and width >= 16:
            compare_rows(&node.rows, j, 16, self.differing_bits)
            j += 64
        for j in range(node.n_active):
            column = &self.layout.columns[node.active[j]]
            if column.byte >= 0:
                self.is_constant[node.active[j]] |= (self.differing_bits[column.byte] == 0) & is_one_value(
                    column, node.rows.codes[column.byte]
                )
        self.found_constant = self.has_compared_rows = True
        return 0
