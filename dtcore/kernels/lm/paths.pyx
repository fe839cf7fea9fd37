"""The terms that trees give to a language model's mixture.

A tree's smoothed distribution is a sum over the path to the root, in which each node takes its trust of what the nodes
below left. Nodes with about as many rows form a band, and the part of the sum that comes from one band is a term.

A path searches two lists at each of its nodes: the words that the query divides, and those that the node has met. Words
are numbered from the commonest, so bitsets of the first few spare most of those searches. A node's bitset covers
WORDS_AN_ITEM words for each item of its list, and so never outgrows it.
"""

cimport cython
from libc.math cimport log, log1p
from libc.stdlib cimport free

from dtcore.kernels.common.memory cimport allocate_zeros, prefetch
from dtcore.kernels.lm.searches cimport ListSearch, begin_search, has_found, narrow
from dtcore.kernels.lm.windows cimport BLOCK, END, MAX_ORDERS, UNKNOWN, below, block_of, rows_from
from dtcore.kernels.predict.distribution cimport goes_on

import numpy as np

cdef enum:
    WORDS_AN_ITEM = 16
    MAX_STEPS = 512  # Of paths, whose weights are fetched together.

cdef double NO_WEIGHT = 0


def index_start(start, Py_ssize_t n_words):
    """Where each node's WordBits begin, given where its list does. Model files hold the bits in this layout."""
    n_bits = np.minimum(np.diff(start) * WORDS_AN_ITEM, n_words + 31)
    return np.append(0, np.cumsum(n_bits // 32))


def index_lists(
    const int64_t[::1] start, const int32_t[::1] items, const int32_t[::1] word_of, const int32_t[::1] branches,
    const int64_t[::1] bits_start, uint32_t[:, ::1] bits,
):
    """Fill in the zeroed WordBits of a valid tree: of its classes, or with `word_of` and `branches` of its levels."""
    cdef Py_ssize_t node, at, block
    cdef int32_t word
    cdef uint32_t n_before
    with nogil:
        for node in range(start.shape[0] - 1):
            for at in range(start[node], start[node + 1]):
                word = items[at] if word_of is None else word_of[items[at]]
                block = bits_start[node] + (word >> 5)
                if word >= 0 and block < bits_start[node + 1]:
                    bits[block, 0] |= 1u << (word & 31)
                    if branches is not None:
                        bits[block, 1] |= <uint32_t>(branches[at] & 1) << (word & 31)
            if branches is None:
                n_before = 0
                for block in range(bits_start[node], bits_start[node + 1]):
                    bits[block, 1] = n_before
                    n_before += count_bits(bits[block, 0])


cdef inline uint32_t count_bits(uint32_t word) noexcept nogil:
    word -= (word >> 1) & 0x55555555u
    word = (word & 0x33333333u) + ((word >> 2) & 0x33333333u)
    return (((word + (word >> 4)) & 0x0F0F0F0Fu) * 0x01010101u) >> 24


cdef struct PathStep:  # What one node adds to one term, once its weight for the word is fetched.
    const CountNode* node
    const double* weight
    double* share
    double scale
    uint32_t word


cdef inline void add_shares(const PathTree* tree, PathStep* steps, Py_ssize_t n_steps) noexcept nogil:
    cdef ListSearch searches[MAX_STEPS]
    cdef Py_ssize_t i, n_searches = 0
    cdef PathStep* step
    cdef WordBits bits
    cdef uint32_t bit, place
    for i in range(n_steps):
        step = steps + i
        if step.word < step.node.n_indexed:
            bits, bit = step.node.bits[step.word >> 5], 1u << (step.word & 31)
            place = below(bits.extra + count_bits(bits.listed & (bit - 1)), step.node.n_classes - 1)
            step.weight = tree.weights + step.node.class_start + place if bits.listed & bit else &NO_WEIGHT
            prefetch(step.weight)
        else:
            searches[n_searches] = begin_search(tree.classes + step.node.class_start, step.node.n_classes, step.word)
            n_searches += 1
    narrow(searches, n_searches)
    n_searches = 0
    for i in range(n_steps):
        if steps[i].weight == NULL:
            steps[i].weight = &NO_WEIGHT
            if has_found(searches + n_searches):
                steps[i].weight = tree.weights + (searches[n_searches].at - tree.classes)
                prefetch(steps[i].weight)
            n_searches += 1
    for i in range(n_steps):
        steps[i].share[0] += steps[i].scale * steps[i].weight[0]


cdef int require(bint is_sound) except -1:
    if not is_sound:
        raise ValueError("the arrays of a tree do not fit together")
    return 0


cdef object checked_index_start(start, Py_ssize_t n_nodes, items, values, bits, Py_ssize_t n_words):
    require(start.shape == (n_nodes + 1,) and start[0] == 0 and (start[1:] >= start[:n_nodes]).all())
    require(start[n_nodes] == len(items) == len(values) and np.diff(start).max() < 2**31)
    bits_start = index_start(start, n_words)
    require(bits.shape == (bits_start[n_nodes], 2))
    return bits_start


@cython.final
cdef class PathTable:
    """IndexedTrees, from dtcore.nlp.lm.trees. Built in O(nodes), for any number of threads to read.

    The entries of their lists need not be sound.
    Where every column is a word of the history, `backs` gives each one's distance and `level_of` each word's level.
    """

    def __cinit__(self, trees, int32_t n_words, const int32_t[::1] backs, const int32_t[::1] level_of):
        cdef Py_ssize_t k
        self.kept, self.n_words, self.level_of = tuple(trees), n_words, level_of
        require(len(self.kept) > 0 and n_words > UNKNOWN)
        if backs is not None:
            require(level_of is not None and level_of.shape[0] == n_words + 2)
            require(0 < min(backs) and max(backs) < MAX_ORDERS)
            self.reach = max(backs)
        self.trees = <PathTree*>allocate_zeros(len(self.kept) * sizeof(PathTree))
        self.n_trees = len(self.kept)
        for k in range(self.n_trees):
            self.read_counts(self.trees + k, self.kept[k])
            if backs is not None:
                self.read_queries(self.trees + k, self.kept[k], backs)

    def __dealloc__(self):
        cdef Py_ssize_t k
        for k in range(self.n_trees):
            free(self.trees[k].queries)
            free(self.trees[k].nodes)
        free(self.trees)

    cdef int read_counts(self, PathTree* tree, source) except -1:
        arrays = source.arrays
        cdef const int32_t[::1] n_children = arrays.n_children, classes = arrays.classes
        cdef const int64_t[::1] start = arrays.class_start, rows = arrays.rows
        cdef const double[::1] trust = source.trust, weight = arrays.weight, weights = arrays.class_weight
        cdef const uint32_t[:, ::1] bits = source.class_bits
        cdef Py_ssize_t n_nodes = len(arrays.n_children), i, k, child = 1
        require(0 < n_nodes < 2**31 and n_nodes == len(source.trust) == len(arrays.weight) == len(arrays.rows))
        cdef const int64_t[::1] bits_start = checked_index_start(
            arrays.class_start, n_nodes, arrays.classes, arrays.class_weight, source.class_bits, self.n_words
        )
        cdef CountNode* node
        cdef double size
        tree.nodes = <CountNode*>allocate_zeros(n_nodes * sizeof(CountNode))
        tree.n_nodes, tree.classes, tree.weights, tree.nodes[0].parent = n_nodes, &classes[0], &weights[0], -1
        for i in range(n_nodes):
            require(i < child and 0 <= n_children[i] <= n_nodes - child)
            for k in range(child, child + n_children[i]):
                tree.nodes[k].parent = <int32_t>i
            child += n_children[i]
            node = tree.nodes + i
            node.bits = <const WordBits*>&bits[0, 0] + bits_start[i]
            node.n_indexed = <uint32_t>(32 * (bits_start[i + 1] - bits_start[i]))
            node.class_start, node.n_classes = start[i], <int32_t>(start[i + 1] - start[i])
            if weight[i] > 0:  # An empty leaf answers as its parent does.
                node.trust, node.per_weight = trust[i], 1 / weight[i]
            size = log(max(rows[i], 1)) / log(rows[0] + 1.0) * N_BANDS
            node.band, node.is_inner = <uint8_t>min(size, N_BANDS - 1.0) if size > 0 else 0, n_children[i] > 0
        return 0

    cdef int read_queries(self, PathTree* tree, source, const int32_t[::1] backs) except -1:
        arrays = source.arrays
        cdef const int32_t[::1] n_children = arrays.n_children, column = arrays.column, unseen = arrays.unseen
        cdef const int32_t[::1] levels = arrays.levels, level_branch = arrays.level_branch
        cdef const int64_t[::1] start = arrays.level_start
        cdef const uint32_t[:, ::1] bits = source.query_bits
        cdef Py_ssize_t i, child = 1
        require(len(arrays.column) == len(arrays.unseen) == tree.n_nodes)
        cdef const int64_t[::1] bits_start = checked_index_start(
            arrays.level_start, tree.n_nodes, arrays.levels, arrays.level_branch, source.query_bits, self.n_words
        )
        tree.queries = <QueryNode*>allocate_zeros(tree.n_nodes * sizeof(QueryNode))
        tree.levels, tree.level_branch = &levels[0], &level_branch[0]
        for i in range(tree.n_nodes):
            if n_children[i]:
                require(0 <= column[i] < backs.shape[0])
                tree.queries[i] = QueryNode(
                    <const WordBits*>&bits[0, 0] + bits_start[i],
                    <uint32_t>(32 * (bits_start[i + 1] - bits_start[i])) if n_children[i] == 2 else 0,
                    <int32_t>child, n_children[i], backs[column[i]], <int32_t>(start[i + 1] - start[i]), unseen[i],
                    start[i],
                )
                child += n_children[i]
        return 0

    cdef void route(self, const PathTree* tree, Windows windows, int32_t* ends) noexcept nogil:
        """Write the node where each row ends. The rows take a step in turn."""
        cdef int32_t level[MAX_ORDERS][BLOCK]
        cdef uint32_t indexed_as[MAX_ORDERS][BLOCK]  # Pooled words are UNKNOWN, and the start of a sentence is END.
        cdef int32_t rows[BLOCK]
        cdef Py_ssize_t i, back, n = windows.n_rows, n_left, n_searches
        cdef ListSearch searches[BLOCK]
        cdef const ListSearch* search
        cdef const QueryNode* node
        cdef int32_t row, branch
        cdef uint32_t word
        cdef WordBits bits
        for back in range(1, self.reach + 1):
            for i in range(n):
                word = below(windows.words[back * windows.stride + i], self.n_words + 1)
                level[back][i] = self.level_of[word]
                word = END if word == <uint32_t>self.n_words else word
                indexed_as[back][i] = UNKNOWN if level[back][i] == self.level_of[<int>UNKNOWN] else word
        for i in range(n):
            rows[i], ends[i] = <int32_t>i, 0
        n = n if tree.n_nodes > 1 else 0
        while n:
            n_searches = 0
            for i in range(n):
                row = rows[i]
                node = tree.queries + ends[row]
                word = indexed_as[node.back][row]
                if word < node.n_indexed:
                    prefetch(node.bits + (word >> 5))
                else:
                    searches[n_searches] = begin_search(
                        tree.levels + node.level_start, node.n_levels, level[node.back][row]
                    )
                    n_searches += 1
            narrow(searches, n_searches)
            for i in range(n_searches):
                prefetch(tree.level_branch + (searches[i].at - tree.levels))
            n_left, search = 0, &searches[0]
            for i in range(n):
                row = rows[i]
                node = tree.queries + ends[row]
                word = indexed_as[node.back][row]
                if word < node.n_indexed:
                    bits = node.bits[word >> 5]
                    branch = <int32_t>(bits.extra >> (word & 31) & 1) if bits.listed >> (word & 31) & 1 else node.unseen
                else:
                    branch = tree.level_branch[search.at - tree.levels] if has_found(search) else node.unseen
                    search += 1
                if <uint32_t>branch < <uint32_t>node.n_children:
                    ends[row], rows[n_left] = node.child + branch, row
                    prefetch(tree.nodes + ends[row])
                    n_left += tree.queries[ends[row]].n_children > 0
            n = n_left

    cdef void add_terms(
        self, const PathTree* tree, const int32_t* ends, const int32_t* words, Py_ssize_t n_rows, TermRows out
    ) noexcept nogil:
        """Add one tree's part of the average. The uniform distribution belongs to the last band. O(depth) a row.

        The clues are how much and how many words the last node has met, and whether it stopped the row.
        """
        cdef PathStep steps[MAX_STEPS]
        cdef Py_ssize_t row, n_steps = 0
        cdef const CountNode* node
        cdef int32_t at
        cdef double left, own, part = 1.0 / self.n_trees
        cdef double* mass
        cdef double* share
        for row in range(n_rows):
            mass, share, at, left = out.mass + row * out.n_terms, out.share + row * out.n_terms, ends[row], 1
            node = tree.nodes + at
            out.clues[row * out.n_clues] += part * log1p(1 / node.per_weight) if node.per_weight else 0
            out.clues[row * out.n_clues + 1] += part * log1p(node.n_classes)
            out.clues[row * out.n_clues + 2] += part * node.is_inner
            while goes_on(at, left):
                node = tree.nodes + at
                own = left * node.trust
                mass[node.band] += part * own
                prefetch(node.bits + (below(words[row], node.n_indexed) >> 5))
                steps[n_steps] = PathStep(node, NULL, share + node.band, part * own * node.per_weight, words[row])
                n_steps += 1
                if n_steps == MAX_STEPS:
                    add_shares(tree, steps, n_steps)
                    n_steps = 0
                left, at = left - own, node.parent
            mass[N_BANDS - 1] += part * left
            share[N_BANDS - 1] += part * left / self.n_words
        add_shares(tree, steps, n_steps)

    cdef void write_terms(self, Windows windows, TermRows out) noexcept nogil:
        """Only where `reach` is not 0."""
        cdef int32_t ends[BLOCK]
        cdef Py_ssize_t row, k
        for row in range(windows.n_rows):
            for k in range(N_BANDS):
                out.mass[row * out.n_terms + k] = out.share[row * out.n_terms + k] = 0
            for k in range(N_TREE_CLUES):
                out.clues[row * out.n_clues + k] = 0
        for k in range(self.n_trees):
            self.route(self.trees + k, windows, ends)
            self.add_terms(self.trees + k, ends, windows.words, windows.n_rows, out)

    def ends(self, const int32_t[:, ::1] windows not None):
        """trees x rows: the node where each window ends."""
        cdef Py_ssize_t n = windows.shape[1], k, first
        if not 0 < self.reach < windows.shape[0]:
            raise ValueError("expected trees that ask only about the words of these windows")
        result = np.empty((self.n_trees, n), np.int32)
        cdef int32_t[:, ::1] out = result
        with nogil:
            for k in range(self.n_trees):
                first = 0
                while first < n:
                    self.route(self.trees + k, block_of(&windows[0, 0], n, first), &out[k, first])
                    first += BLOCK
        return result

    def terms(self, const int32_t[:, ::1] ends not None, const int32_t[::1] words not None):
        """(mass, share, clues) of the words, given trees x rows of the nodes where their histories end."""
        cdef Py_ssize_t n = words.shape[0], k, first
        check_ends(self, ends, n)
        result = np.zeros((n, N_BANDS)), np.zeros((n, N_BANDS)), np.zeros((n, N_TREE_CLUES))
        cdef double[:, ::1] mass = result[0], share = result[1], clues = result[2]
        cdef TermRows out = TermRows(&mass[0, 0], &share[0, 0], N_BANDS, &clues[0, 0], N_TREE_CLUES)
        with nogil:
            for k in range(self.n_trees):
                first = 0
                while first < n:
                    self.add_terms(
                        self.trees + k, &ends[k, first], &words[first], min(n - first, <Py_ssize_t>BLOCK),
                        rows_from(out, first),
                    )
                    first += BLOCK
        return result

    def add_distribution(
        self, const int32_t[:, ::1] ends not None, const double[::1] factors not None, double[::1] out not None
    ):
        """Add one row's distribution to `out`, each band times its factor. O(the classes along the paths)."""
        cdef const PathTree* tree
        cdef const CountNode* node
        cdef Py_ssize_t k, i
        cdef int32_t at
        cdef double left, scale, uniform = 0
        check_ends(self, ends, 1)
        if factors.shape[0] != N_BANDS or out.shape[0] != self.n_words:
            raise ValueError("expected a factor for each band and room for each word")
        with nogil:
            for k in range(self.n_trees):
                tree, at, left = self.trees + k, ends[k, 0], 1
                while goes_on(at, left):
                    node = tree.nodes + at
                    scale = factors[node.band] * left * node.trust * node.per_weight / self.n_trees
                    for i in range(node.class_start, node.class_start + node.n_classes):
                        out[below(tree.classes[i], self.n_words - 1)] += scale * tree.weights[i]
                    left, at = left - left * node.trust, node.parent
                uniform += factors[N_BANDS - 1] * left / self.n_words / self.n_trees
            for i in range(self.n_words):
                out[i] += uniform


cdef int check_ends(PathTable table, const int32_t[:, ::1] ends, Py_ssize_t n_rows) except -1:
    cdef Py_ssize_t k, row
    if ends.shape[0] != table.n_trees or ends.shape[1] != n_rows:
        raise ValueError("expected a node for each tree and row")
    for k in range(table.n_trees):
        for row in range(n_rows):
            if not 0 <= ends[k, row] < table.trees[k].n_nodes:
                raise IndexError("no such node")
    return 0
