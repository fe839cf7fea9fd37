"""The probabilities that a tagger's trees give to the tags of one token, after the tags chosen so far."""

from libc.math cimport exp
from libc.stdlib cimport free

from dtcore.kernels.common.bisect cimport find
from dtcore.kernels.common.memory cimport allocate_zeros
from dtcore.kernels.common.query cimport UNSEEN_CODE
from dtcore.kernels.predict.distribution cimport Distributions, add_distribution
from dtcore.kernels.predict.route cimport Router, route_row, sum_row
from dtcore.kernels.tagging.candidates cimport N_CODES, N_SUMMARIES, Shortlist
from dtcore.kernels.tagging.contexts cimport AHEAD, BACK
from dtcore.kernels.tagging.lexicon cimport MAX_CANDIDATES, LexiconTag, WordTags, n_allowed
from dtcore.kernels.tagging.transitions cimport is_legal

cdef double UNLIKELY = 1e-6


cdef class TagModel:
    """A tagger's trees, whose first `n_templates` columns are templates and the rest a CandidateScorer's.

    `trees` holds (router, answers): Distributions over tags, or each node's probability that a candidate is right.
    `scorer_share` of a candidate's probability comes from the scorer, the rest from the trees. With `roots`, the one
    router holds boosted trees, whose answers add up to the logarithm of a factor on the scorer's probability.

    `roles` is (tags + 1) x 4, and `tag_levels` has the level of each tag, and of the sentence's start, in a Tag
    column. `histories` holds (column, back, factors, keys, levels) for each HistoryColumn.
    """

    def __cinit__(
        self, trees, int32_t n_templates, int32_t n_columns, const int32_t[:, ::1] roles,
        const int32_t[::1] tag_levels, list histories not None, double scorer_share,
        const int32_t[::1] roots not None
    ):
        cdef Router router
        cdef const double[::1] by_node
        cdef const int32_t[::1] back, levels
        cdef const uint64_t[::1] factors, keys
        cdef int32_t k, column
        self.n_trees, self.n_tags, self.scorer_share = len(trees), roles.shape[0] - 1, scorer_share
        self.n_templates, self.n_columns = n_templates, n_columns
        if roles.shape[1] != 4 or tag_levels.shape[0] != roles.shape[0] or self.n_tags < 1 or not trees:
            raise ValueError("expected trees, and a role and a level for each tag")
        self.roles, self.tag_levels = <const SpanRole*>&roles[0, 0], tag_levels
        self.roots, self.arrays = roots, [roles, *trees, *histories]
        self.trees = <TagTree*>allocate_zeros(self.n_trees * sizeof(TagTree))
        self.histories = <HistoryColumn*>allocate_zeros(len(histories) * sizeof(HistoryColumn))
        for k in range(self.n_trees):
            router, answers = trees[k]
            self.trees[k].queries = &router.packed
            if n_columns == n_templates:
                self.trees[k].paths = &(<Distributions?>answers).paths
                fits = self.trees[k].paths.n_classes == self.n_tags
            else:
                by_node = answers
                self.trees[k].answers = &by_node[0]
                fits = by_node.shape[0] == router.n_children.shape[0]
            if not fits or router.last_column >= n_columns:
                raise ValueError("a tree does not fit the tagger")
        self.reach = 1 if n_columns == n_templates else BACK
        for column, back, factors, keys, levels in histories:
            if not 0 <= column < n_columns or not 0 < keys.shape[0] == levels.shape[0]:
                raise ValueError("expected a level for each key")
            self.histories[self.n_histories] = HistoryColumn(
                &back[0], &factors[0], &keys[0], &levels[0], keys.shape[0], back.shape[0], column
            )
            self.n_histories += 1
            for k in range(back.shape[0]):
                self.reach = max(self.reach, back[k])

    def __dealloc__(self):
        free(self.trees)
        free(self.histories)


cdef class TagPredictor:
    """A TagModel bound to a corpus of `n_tokens`, for one thread.

    `cells` holds the cells of the columns that read no tags, by column. For each HistoryColumn, `word_keys` holds each
    token's key of the parts that are not tags, or None if it has no such part.

    The trees judge only the candidates that the scorer finds at least `judged_floor` times as likely as the best.
    `allowed` must be the scorer's too.
    """

    def __cinit__(
        self, TagModel model not None, CandidateScorer scorer, Py_ssize_t n_tokens, dict cells, list word_keys,
        float judged_floor, AllowedTags allowed
    ):
        cdef const double[::1] numbers
        cdef const int32_t[::1] codes
        cdef const int64_t[::1] start
        cdef const uint64_t[::1] keys
        cdef int32_t k, column, n = model.n_columns
        cdef WordColumn* bound
        if n != model.n_templates + (0 if scorer is None else N_CODES + N_SUMMARIES + scorer.n_pieces):
            raise ValueError("the trees do not fit the evidence")
        if allowed is not None and allowed.start.shape[0] != n_tokens + 1:
            raise ValueError("expected a run of tags for each token")
        self.judged_floor, self.allowed = judged_floor, allowed
        self.model, self.scorer, self.n_tokens, self.arrays = model, scorer, n_tokens, [cells, word_keys]
        self.word_columns = <WordColumn*>allocate_zeros(len(cells) * sizeof(WordColumn))
        self.word_keys = <const uint64_t**>allocate_zeros(model.n_histories * sizeof(uint64_t*))
        self.row.numbers = <double*>allocate_zeros(n * sizeof(double))
        self.row.codes = <int32_t*>allocate_zeros(n * sizeof(int32_t))
        self.row.items = <const int32_t**>allocate_zeros(n * sizeof(int32_t*))
        self.row.n_items = <int32_t*>allocate_zeros(n * sizeof(int32_t))
        self.nearby_memory = <int32_t*>allocate_zeros((<size_t>model.reach + 1 + AHEAD) * sizeof(int32_t))
        self.nearby = self.nearby_memory + model.reach
        self.tags = <int32_t*>allocate_zeros((model.n_tags + 2 * MAX_CANDIDATES) * sizeof(int32_t))
        self.probabilities = <double*>allocate_zeros((model.n_tags + 2 * MAX_CANDIDATES) * sizeof(double))
        for column, each in cells.items():
            bound = &self.word_columns[self.n_word_columns]
            bound.column = column
            if hasattr(each, "start"):
                start, codes = each.start, each.items
                bound.set_start, bound.set_items, size = &start[0], &codes[0], start.shape[0] - 1
            elif each.itemsize == 8:
                numbers = each
                bound.numbers, size = &numbers[0], numbers.shape[0]
            else:
                codes = each
                bound.codes, size = &codes[0], codes.shape[0]
            if size != n_tokens or not 0 <= column < n:
                raise ValueError("expected a cell for each token")
            self.n_word_columns += 1
        for k in range(model.n_histories):
            if word_keys[k] is not None:
                keys = word_keys[k]
                if keys.shape[0] != n_tokens:
                    raise ValueError("expected a key for each token")
                self.word_keys[k] = &keys[0]

    def __dealloc__(self):
        free(self.word_columns)
        free(self.word_keys)
        free(<void*>self.row.numbers)
        free(<void*>self.row.codes)
        free(<void*>self.row.items)
        free(<void*>self.row.n_items)
        free(self.nearby_memory)
        free(self.tags)
        free(self.probabilities)

    def forget(self, Py_ssize_t n_types):
        """Call this when other tokens have been written over those met, which had only the first n_types types."""
        if self.scorer is not None:
            self.scorer.forget(min(max(n_types, 0), self.scorer.tokens.n_types))

    def next_tags(self, const int32_t[::1] earlier not None, bint at_end):
        """(tag, probability) for the token that follows the tags `earlier` in the corpus's first sentence."""
        cdef Py_ssize_t k, token = earlier.shape[0]
        if token >= self.n_tokens:
            raise IndexError("there is no such token")
        for k in range(self.model.reach):
            self.nearby[-1 - k] = earlier[token - 1 - k] if k < token else self.model.n_tags
        cdef int32_t n = self.predict(token, at_end, False)
        return [(self.tags[k], self.probabilities[k]) for k in range(n)]

    cdef int32_t predict(self, int64_t token, bint at_end, bint with_unlikely) noexcept nogil:
        """Overwrite `tags` and `probabilities` with one or more legal tags, and return how many.

        The caller has put the earlier tags in `nearby`. `with_unlikely` adds tags that are not candidates.
        """
        cdef int32_t n, before = (self.nearby - 1)[0]
        if self.scorer is None:
            n = self.among_all(token, before, at_end)
        else:
            n = self.among_candidates(token)
            if n_allowed(self.allowed, token):
                n = n or self.add_allowed(token, before, at_end)
            elif with_unlikely or n == 0:
                n = self.add_unlikely(token, before, at_end, n)
        if n == 0:
            self.tags[0], self.probabilities[0] = self.model.roles[before].way_out, UNLIKELY * UNLIKELY
        return max(n, 1)

    cdef void fill_row(self, int64_t token) noexcept nogil:
        """Overwrite the templates' cells in `row`."""
        cdef int32_t* codes = <int32_t*>self.row.codes
        cdef const WordColumn* cells
        cdef const HistoryColumn* history
        cdef uint64_t key
        cdef Py_ssize_t i, k
        for i in range(self.n_word_columns):
            cells = &self.word_columns[i]
            if cells.codes != NULL:
                codes[cells.column] = cells.codes[token]
            elif cells.numbers != NULL:
                (<double*>self.row.numbers)[cells.column] = cells.numbers[token]
            else:
                self.row.items[cells.column] = cells.set_items + cells.set_start[token]
                (<int32_t*>self.row.n_items)[cells.column] = cells.set_start[token + 1] - cells.set_start[token]
        for i in range(self.model.n_histories):
            history = &self.model.histories[i]
            key = 0 if self.word_keys[i] == NULL else self.word_keys[i][token]
            for k in range(history.n_parts):
                key += <uint64_t>self.model.tag_levels[self.nearby[-history.back[k]]] * history.factors[k]
            codes[history.column] = level_of(history, key)

    cdef int32_t among_all(self, int64_t token, int32_t before, bint at_end) noexcept nogil:
        """For trees whose classes are the tags: their mean distribution."""
        cdef const TagTree* tree
        cdef double uniform = UNLIKELY * UNLIKELY, share = 1.0 / self.model.n_trees
        cdef int32_t k, n = 0, n_listed = n_allowed(self.allowed, token)
        self.fill_row(token)
        for k in range(self.model.n_tags):
            self.probabilities[k] = 0
        for k in range(self.model.n_trees):
            tree = &self.model.trees[k]
            uniform += add_distribution(tree.paths, route_row(tree.queries, &self.row), share, self.probabilities)
        for k in range(self.model.n_tags):
            if n_listed and find(&self.allowed.tags[self.allowed.start[token]], n_listed, k) < 0:
                continue
            self.tags[n], self.probabilities[n] = k, self.probabilities[k] + uniform
            n += is_legal(self.model.roles, before, k, at_end)
        return n

    cdef int32_t among_candidates(self, int64_t token) noexcept nogil:
        """For trees that judge candidates. Those judged share out anew what the scorer gave them in all."""
        cdef Shortlist* candidates = self.scorer.shortlist(token)
        cdef int32_t* codes = <int32_t*>self.row.codes + self.model.n_templates
        cdef double* numbers = <double*>self.row.numbers + self.model.n_templates + N_CODES
        cdef int32_t k, n = 0, n_judged, n_legal = self.scorer.score(candidates, self.nearby)
        cdef double total = 0, not_judged = 0
        cdef float by_scorer, least = 2
        if n_legal > 1:
            least = self.judged_floor * candidates.each[candidates.best].by_all
            if candidates.each[candidates.second].by_all < least:
                least = 2  # The best has no rival, so none is judged.
            else:
                self.fill_row(token)
        for k in range(candidates.n):
            by_scorer = candidates.each[k].by_all
            if by_scorer > 0 and by_scorer >= least:
                self.scorer.describe(candidates, k, codes, numbers)
                self.tags[n], self.probabilities[n] = candidates.each[k].tag, self.judge(by_scorer)
                total += self.probabilities[n]
                n += 1
        n_judged = n
        for k in range(candidates.n):
            by_scorer = candidates.each[k].by_all
            if 0 < by_scorer < least:
                self.tags[n], self.probabilities[n] = candidates.each[k].tag, by_scorer
                not_judged += by_scorer
                n += 1
        for k in range(n_judged):
            self.probabilities[k] = self.probabilities[k] / total * (1 - not_judged)
        return n

    cdef double judge(self, double by_scorer) noexcept nogil:
        """The weight of the candidate in `row`, above 0."""
        cdef const TagTree* tree = self.model.trees
        cdef double votes = 0, share = self.model.scorer_share
        cdef int32_t i
        if self.model.roots.shape[0]:
            votes = sum_row(tree.queries, &self.row, self.model.roots.shape[0], &self.model.roots[0], tree.answers)
            return by_scorer * exp(max(min(votes, 100), -100))
        for i in range(self.model.n_trees):
            votes += tree[i].answers[route_row(tree[i].queries, &self.row)]
        return (1 - share) * votes / self.model.n_trees + share * by_scorer

    cdef int32_t add_allowed(self, int64_t token, int32_t before, bint at_end) noexcept nogil:
        """Where no candidate may follow the tag before: the allowed tags that may, with next to no probability."""
        cdef int32_t n = 0
        cdef int64_t i
        for i in range(self.allowed.start[token], self.allowed.start[token + 1]):
            self.tags[n], self.probabilities[n] = self.allowed.tags[i], UNLIKELY
            n += is_legal(self.model.roles, before, self.tags[n], at_end)
        return n

    cdef int32_t add_unlikely(self, int64_t token, int32_t before, bint at_end, int32_t n) noexcept nogil:
        """Append the lexicon's other tags, with next to no probability."""
        cdef LexiconTag[MAX_CANDIDATES] ranked
        cdef WordTags word = WordTags(&ranked[0], 0, 0)
        cdef int32_t i, k, n_candidates = n
        cdef bint wanted
        self.scorer.lexicon.rank(&self.scorer.shortlist(token).at, 0, &word)
        for i in range(word.n):
            wanted = is_legal(self.model.roles, before, ranked[i].tag, at_end)
            for k in range(n_candidates):
                wanted &= self.tags[k] != ranked[i].tag
            self.tags[n], self.probabilities[n] = ranked[i].tag, UNLIKELY * ranked[i].probability
            n += wanted
        return n


cdef inline int32_t level_of(const HistoryColumn* history, uint64_t key) noexcept nogil:
    cdef Py_ssize_t at = 0, n = history.n_keys
    while n > 1:
        at += n >> 1 if history.keys[at + (n >> 1)] <= key else 0
        n -= n >> 1
    return history.levels[at] if history.keys[at] == key else UNSEEN_CODE
