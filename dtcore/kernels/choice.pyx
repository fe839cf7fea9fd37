"""Find a node's best query among the columns that may still vary, or among a random sample of them."""

from libc.stdint cimport int32_t, int64_t, uint8_t, uint64_t
from libc.stdlib cimport free
from libc.string cimport memcpy

from .c45 cimport choose_column
from .impurity cimport begin_node
from .memory cimport reserve
from .nodes cimport scramble
from .presorted cimport build_lists, mark_constant_lists
from .search cimport levels_of, search_columns, search_sparse, wants_histogram
from .structs cimport MAX_LISTED_ROWS, Column, Level, Levels, Node, Search

# Sorting a small node's column, against keeping it sorted through a split.
cdef int SORTING_COST = 4


cdef inline void compare_rows(
    const uint8_t* codes, Py_ssize_t n, Py_ssize_t width, uint8_t* differs, size_t size
) noexcept nogil:
    """Write the bits in which any row's first `size` bytes, at most 32, differ from the first row's."""
    cdef uint64_t[4] first = [0, 0, 0, 0], row = [0, 0, 0, 0], bits = [0, 0, 0, 0]
    cdef Py_ssize_t i, k
    memcpy(first, codes, size)
    for i in range(1, n):
        memcpy(row, codes + i * width, size)
        for k in range(4):
            bits[k] |= row[k] ^ first[k]
    memcpy(differs, bits, size)


cdef int mark_constant_bytes(Search* s) except -1 nogil:
    """Mark the byte columns on which all of the node's rows agree."""
    cdef const Node* node = s.node
    cdef Py_ssize_t width = s.layout.width, i, j
    cdef uint8_t* differs = <uint8_t*>reserve(&s.flags, width)
    cdef const uint8_t* codes = node.rows.codes
    cdef const Column* column
    j = 0
    while j + 32 <= width:
        compare_rows(codes + j, node.rows.n, width, differs + j, 32)
        j += 32
    while j + 8 <= width:
        compare_rows(codes + j, node.rows.n, width, differs + j, 8)
        j += 8
    if j < width:
        compare_rows(codes + j, node.rows.n, width, differs + j, 4)
    for j in range(node.n_active):
        column = &s.layout.columns[node.active[j]]
        if column.byte >= 0 and not differs[column.byte]:
            i = codes[column.byte]
            s.constant[node.active[j]] = column.mixed == NULL or i == column.n_codes or not column.mixed[i]
    return 0


cdef void drop_constant(Search* s) noexcept nogil:
    cdef Node* node = s.node
    cdef int32_t j, column, n = 0
    for j in range(node.n_active):
        column = node.active[j]
        node.active[n] = column
        n += not s.constant[column]
        s.constant[column] = False
    node.n_active = n


cdef int search_sample(Search* s) except -1 nogil:
    """Search max_features columns drawn by the node's seed, and more while none of them can split it.

    As in scikit-learn, a column that is constant here still counts as drawn.
    """
    cdef Node* node = s.node
    cdef const Levels* sparse = levels_of(s, s.layout.sparse) if s.layout.sparse >= 0 else NULL
    cdef const int32_t* column_of
    cdef const Level* levels
    cdef uint64_t state = node.seed
    cdef int32_t i, j, n, n_batch, n_drawn = 0, wanted = 0
    if node.block:
        mark_constant_lists(s)
    elif node.rows.n <= 1024:  # Few columns turn constant in a larger node, and those drawn will show it.
        mark_constant_bytes(s)
    drop_constant(s)
    n = node.n_active
    # Keeping a column sorted costs a fraction of sorting it, so if few are left out all are kept.
    if (
        not node.block
        and s.layout.n_columns <= SORTING_COST * <int64_t>s.rules.max_features
        and 2 < node.rows.n <= MAX_LISTED_ROWS
        and not wants_histogram(s, node, node.active, n)
    ):
        build_lists(s, node, node.active, n)
    cdef bint presorted = node.block != 0
    cdef int32_t* pool = <int32_t*>reserve(
        &s.drawn, (2 * <size_t>n + (0 if sparse == NULL else sparse.n)) * sizeof(int32_t)
    )
    cdef int32_t* batch = pool
    pool += n
    for j in range(n):
        pool[j] = node.active[j]
    if sparse != NULL:
        column_of, levels = s.layout.groups[s.layout.sparse].column_of, <Level*>sparse.levels.data
        for i in range(sparse.n):
            if i == 0 or column_of[levels[i].code] != column_of[levels[i - 1].code]:
                pool[n] = -1 - i
                n += 1
    for i in range(s.rules.max_features):  # How many of the draws fall on the n columns that may vary.
        state = scramble(state)
        wanted += <int32_t>((state >> 32) * (s.layout.n_columns - i) >> 32) < n - wanted
    while n_drawn < n and s.best.column < 0:
        n_batch = 0
        for _ in range(max(wanted - n_drawn, 1)):
            state = scramble(state)
            j = n_drawn + <int32_t>((state >> 32) * (n - n_drawn) >> 32)
            pool[n_drawn], pool[j] = pool[j], pool[n_drawn]
            if pool[n_drawn] >= 0:
                batch[n_batch] = pool[n_drawn]
                n_batch += 1
            else:
                search_sparse(s, sparse, -1 - pool[n_drawn])
                s.constant[s.column] = False
            n_drawn += 1
        search_columns(s, batch, n_batch)
        free(node.histogram)
        node.histogram = NULL
        if not presorted:
            node.block, node.rows.slot = 0, NULL
    return 0


cdef int search_node(Search* s, Node* node) except -1 nogil:
    """Leave the node's best query in s.best, and drop the columns that no longer vary from its active ones."""
    cdef const Levels* sparse
    cdef int32_t first = 0
    begin_node(s, node)
    if node.block != s.lists.block:
        node.block, node.rows.slot = 0, NULL
    if s.rules.max_features:
        search_sample(s)
    else:
        search_columns(s, node.active, node.n_active)
        if s.layout.sparse >= 0:
            sparse = levels_of(s, s.layout.sparse)
            while first < sparse.n:
                first = search_sparse(s, sparse, first)
                s.constant[s.column] = False
    if s.rules.c45_weight:
        choose_column(s)
    drop_constant(s)
    return 0
