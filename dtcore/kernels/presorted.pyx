"""Small nodes: sort each numeric column once, then keep the lists sorted through every split below."""

from libc.math cimport INFINITY
from libc.stdint cimport int32_t, uint8_t, uint16_t, uint32_t
from libc.string cimport memcpy, memset

from .impurity cimport XLOGX, beats, take, xlogx
from .levels cimport append_rows, begin_levels, raw_value
from .memory cimport reserve
from .sorting cimport sort_pairs
from .structs cimport (
    ASKS_GREATER, ENTROPY, GINI, MAX_BINS, VARIANCE, Column, Criterion, Lists, Node, Pair, Rows, Search,
)

cdef enum:
    SLOT = 0xFFFF
    MISSING_RANK = 0xFFFF


# Added to a cut's score: there is no cut between equal values.
cdef double[2] TIE_PENALTY = [0, -INFINITY]


cdef inline uint32_t* entries_of(const Lists* lists, const Node* node, int32_t column, int half) noexcept nogil:
    return <uint32_t*>lists.entries.data + (2 * <Py_ssize_t>lists.list_of[column] + half) * lists.n + node.list_start


cdef void sort_codes(const Search* s, const Rows* rows, const Column* column, uint32_t* entries) noexcept nogil:
    cdef const uint8_t* codes = rows.codes + column.byte
    cdef Py_ssize_t stride = s.layout.width, i
    cdef uint16_t ends[MAX_BINS + 1]
    cdef uint32_t code, count, start = 0
    memset(ends, 0, (column.n_codes + 1) * sizeof(uint16_t))
    for i in range(rows.n):
        ends[codes[i * stride]] += 1
    for i in range(column.n_codes + 1):
        count = ends[i]
        ends[i] = start
        start += count
    for i in range(rows.n):
        code = codes[i * stride]
        entries[ends[code]] = (<uint32_t>MISSING_RANK if code == <uint32_t>column.n_codes else code) << 16 | i
        ends[code] += 1


cdef void sort_values(const Rows* rows, const Column* column, Pair* pairs, uint32_t* entries) noexcept nogil:
    cdef uint32_t i, rank = 0, n = 0, last = rows.n
    cdef double value
    for i in range(<uint32_t>rows.n):
        value = raw_value(column, rows.row[i])
        if value == value:
            pairs[n].value = value
            pairs[n].index = i
            n += 1
        else:
            last -= 1
            entries[last] = <uint32_t>MISSING_RANK << 16 | i
    sort_pairs(pairs, n)
    value = pairs[0].value
    for i in range(n):
        rank += pairs[i].value > value
        value = pairs[i].value
        entries[i] = rank << 16 | pairs[i].index


cdef int build_lists(Search* s, Node* node, const int32_t* columns, int32_t n_columns) except -1 nogil:
    """Sort the node's rows by each listed column, overwriting this thread's lists. O(rows x columns)."""
    cdef Lists* lists = &s.lists
    cdef Rows* rows = &node.rows
    cdef size_t n = rows.n
    cdef const Column* column
    cdef Pair* pairs = <Pair*>reserve(&s.pairs, 2 * n * sizeof(Pair))
    cdef int32_t i, n_lists = 0
    for i in range(n_columns):
        lists.list_of[columns[i]] = n_lists
        n_lists += is_listed(&s.layout.columns[columns[i]])
    if n_lists == 0:
        return 0
    lists.block += 1
    lists.n = rows.n
    node.block, node.list_start, node.list_half = lists.block, 0, 0
    reserve(&lists.entries, 2 * n * n_lists * sizeof(uint32_t))
    reserve(&lists.sides, n)
    rows.slot = <uint16_t*>reserve(&lists.slots, n * sizeof(uint16_t))
    for i in range(rows.n):
        rows.slot[i] = i
    if rows.row != NULL:
        memcpy(reserve(&lists.rows, n * sizeof(int32_t)), rows.row, n * sizeof(int32_t))
    if rows.label != NULL:
        memcpy(reserve(&lists.labels, n * sizeof(int32_t)), rows.label, n * sizeof(int32_t))
    else:
        reserve(&lists.targets, n * sizeof(double))
    if rows.weight != NULL:
        memcpy(reserve(&lists.weights, n * sizeof(double)), rows.weight, n * sizeof(double))
    for i in range(n_columns):
        column = &s.layout.columns[columns[i]]
        if is_listed(column):
            if column.mixed == NULL:
                sort_codes(s, rows, column, entries_of(lists, node, columns[i], 0))
            else:
                sort_values(rows, column, pairs, entries_of(lists, node, columns[i], 0))
    return 0


cdef int split_lists(Search* s, const Node* node, int32_t n_no) except -1 nogil:
    """Copy each list's stretch to the other half, with the first n_no rows of the node first. O(rows x columns)."""
    cdef Lists* lists = &s.lists
    cdef uint8_t* sides = <uint8_t*>lists.sides.data
    cdef const uint32_t* source
    cdef uint32_t* target
    cdef Py_ssize_t i, j, no, yes, side, n = node.rows.n
    cdef uint32_t entry
    for i in range(n):
        sides[node.rows.slot[i]] = i >= n_no
    for j in range(node.n_active):
        if is_listed(&s.layout.columns[node.active[j]]):
            source = entries_of(lists, node, node.active[j], node.list_half)
            target = entries_of(lists, node, node.active[j], 1 - node.list_half)
            no, yes = 0, n_no
            for i in range(n):
                entry = source[i]
                side = sides[entry & SLOT]
                target[no + ((yes - no) & -side)] = entry
                yes += side
                no += 1 - side
    return 0


cdef inline double value_of(const Search* s, const Column* column, uint32_t entry) noexcept nogil:
    if column.mixed == NULL:
        return column.lower[entry >> 16]
    return raw_value(column, (<int32_t*>s.lists.rows.data)[entry & SLOT])


cdef int list_levels(Search* s, int32_t column) except -1 nogil:
    """Write a listed column's levels to s.scratch, for the searches that have no scan of their own. O(rows)."""
    cdef const Node* node = s.node
    cdef const Column* source = &s.layout.columns[column]
    cdef const uint32_t* entries = entries_of(&s.lists, node, column, node.list_half)
    cdef int32_t* indices = <int32_t*>reserve(&s.indices, (node.rows.n + s.lists.n) * sizeof(int32_t))
    cdef int32_t* place = indices + node.rows.n
    cdef int32_t i, start = 0, n = node.rows.n
    cdef bint missing
    for i in range(n):
        place[node.rows.slot[i]] = i
    begin_levels(&s.scratch, node, n, n)
    for i in range(n):
        indices[i] = place[entries[i] & SLOT]
        if i + 1 == n or (entries[i] ^ entries[i + 1]) > SLOT:
            missing = entries[i] >> 16 == MISSING_RANK
            append_rows(
                s, &s.scratch, &node.rows, indices + start, i + 1 - start, source.n_codes if missing else 0,
                0 if missing else value_of(s, source, entries[i]),
            )
            start = i + 1
    return 0


# Each scan writes to scores[i] the gain of the cut after entry i, for i < n - 1, and returns the largest.
# frame[i] is the part that follows from the sizes of the sides; it makes an inadmissible cut score -inf.

cdef inline double scan_two_classes(
    const Search* s, const uint32_t* entries, const double* frame, const double* terms, double* scores
) noexcept nogil:
    cdef const int32_t* labels = <int32_t*>s.lists.labels.data
    cdef int32_t second = s.node.classes[1].label
    cdef const double* seconds = terms + <Py_ssize_t>s.node.classes[0].weight + 1
    cdef Py_ssize_t i, count = 0
    cdef double gain, most = -INFINITY
    for i in range(s.node.rows.n - 1):
        count += labels[entries[i] & SLOT] == second
        gain = terms[i + 1 - count] + seconds[count] + frame[i] + TIE_PENALTY[(entries[i] ^ entries[i + 1]) <= SLOT]
        scores[i] = gain
        most = max(gain, most)
    return most


cdef inline double scan_classes(
    Search* s, const uint32_t* entries, const double* frame, const double* steps, double* scores
) noexcept nogil:
    cdef const int32_t* labels = <int32_t*>s.lists.labels.data
    cdef int32_t* cursors = s.by_class
    cdef int32_t label, start = 0
    cdef Py_ssize_t i
    cdef double gain, terms = 0, most = -INFINITY
    for i in range(s.node.n_classes):
        cursors[s.node.classes[i].label] = start
        start += <int32_t>s.node.classes[i].weight
    for i in range(s.node.rows.n - 1):
        label = labels[entries[i] & SLOT]
        terms += steps[cursors[label]]
        cursors[label] += 1
        gain = terms + (frame[i] + TIE_PENALTY[(entries[i] ^ entries[i + 1]) <= SLOT])
        scores[i] = gain
        most = max(gain, most)
    return most


cdef inline double scan_targets(
    const Search* s, const uint32_t* entries, const double* frame, const double* scale, double* scores
) noexcept nogil:
    cdef const double* deviations = <double*>s.lists.targets.data
    cdef Py_ssize_t i
    cdef double gain, below = 0, most = -INFINITY
    for i in range(s.node.rows.n - 1):
        below += deviations[entries[i] & SLOT]
        gain = below * below * scale[i] + (frame[i] + TIE_PENALTY[(entries[i] ^ entries[i + 1]) <= SLOT])
        scores[i] = gain
        most = max(gain, most)
    return most


cdef inline double scan_weighted(
    Search* s, Criterion criterion, const uint32_t* entries, const double* frame, double* scores
) noexcept nogil:
    """Any weights. Entropy keeps each class's term in s.right, and Gini the sums of squares of both sides."""
    cdef const int32_t* labels = <int32_t*>s.lists.labels.data
    cdef const double* deviations = <double*>s.lists.targets.data
    cdef const double* weights = <double*>s.lists.weights.data if s.node.rows.weight != NULL else NULL
    cdef double whole = s.whole.weight, least = s.rules.min_weight_leaf, most = -INFINITY
    cdef double below = 0, above, weight = 1, count, term, gain, terms = 0, other_terms = s.whole.terms
    cdef Py_ssize_t i, slot, label
    if criterion == ENTROPY:
        terms = s.whole.terms
        for i in range(s.node.n_classes):
            s.right[s.node.classes[i].label] = xlogx(s.node.classes[i].weight)
    for i in range(s.node.rows.n - 1):
        slot = entries[i] & SLOT
        if weights != NULL:
            weight = weights[slot]
        below += weight
        above = whole - below
        if criterion == VARIANCE:
            terms += deviations[slot]
            gain = terms * terms * whole / (below * above)
        else:
            label = labels[slot]
            count = s.left[label] + weight
            s.left[label] = count
            if criterion == GINI:
                terms += weight * (2 * count - weight)
                other_terms -= weight * (2 * (s.totals[label] - count) + weight)
                gain = s.cost - whole + terms / below + min(other_terms / above, above)
            else:
                term = xlogx(count) + xlogx(s.totals[label] - count)
                terms += term - s.right[label]
                s.right[label] = term
                gain = s.cost + terms - xlogx(below) - xlogx(above)
        gain += frame[i] + TIE_PENALTY[((entries[i] ^ entries[i + 1]) <= SLOT) | (min(below, above) < least)]
        scores[i] = gain
        most = max(gain, most)
    for i in range(s.node.n_classes):
        s.left[s.node.classes[i].label] = s.right[s.node.classes[i].label] = 0
    return most


cdef void tabulate(Search* s, bint counted, double* frame, double* steps) noexcept nogil:
    """Work out once for the node what the scans of all its columns share. `counted`: rows weigh 1, and not Gini."""
    cdef const Rows* rows = &s.node.rows
    cdef double* deviations = <double*>s.lists.targets.data
    cdef Py_ssize_t n = rows.n, least = s.rules.min_rows_leaf, i, c, total
    cdef double drift = s.node.residue / s.node.weight
    if counted:
        while least < s.rules.min_weight_leaf and least < n:
            least += 1
    for i in range(n - 1):
        frame[i] = 0 if least <= i + 1 <= n - least else -INFINITY
    if s.rules.criterion == VARIANCE:
        for i in range(n):
            deviations[rows.slot[i]] = rows.target[i] - s.node.mean - drift
        if counted:
            for i in range(n - 1):
                steps[i] = n / (<double>(i + 1) * (n - i - 1))
        else:
            for i in range(n):
                deviations[rows.slot[i]] *= rows.weight[i]
    elif counted:
        for i in range(n - 1):
            frame[i] += (s.cost if s.node.n_classes == 2 else XLOGX[n]) - XLOGX[i + 1] - XLOGX[n - i - 1]
        for c in range(s.node.n_classes):
            total = <Py_ssize_t>s.node.classes[c].weight
            if s.node.n_classes == 2:
                for i in range(total + 1):
                    steps[i] = XLOGX[i] + XLOGX[total - i]
                steps += total + 1
            else:
                for i in range(total):
                    steps[i] = XLOGX[i + 1] - XLOGX[i] + XLOGX[total - i - 1] - XLOGX[total - i]
                steps += total


cdef int search_lists(Search* s, const int32_t* columns, int32_t n_columns, uint8_t* scanned) except -1 nogil:
    """Offer the best threshold of each listed column that has no missing rows here, and mark it as scanned.

    For entropy, Gini and variance. O(1) a row and column, whatever the number of classes.
    """
    cdef const Node* node = s.node
    cdef Criterion criterion = s.rules.criterion
    cdef Py_ssize_t n = node.rows.n, i, j
    cdef bint counted = node.rows.weight == NULL and criterion != GINI
    cdef double* frame = <double*>reserve(&s.lists.steps, (4 * n + 2) * sizeof(double))
    cdef double* steps = frame + n
    cdef double* scores = steps + n + 2
    cdef double* best_scores = scores + n
    cdef const uint32_t* entries
    cdef const uint32_t* best_entries = NULL
    cdef double gain, best_gain = 0
    tabulate(s, counted, frame, steps)
    for j in range(n_columns):
        s.column = columns[j]
        if not is_listed(&s.layout.columns[s.column]):
            continue
        entries = entries_of(&s.lists, node, s.column, node.list_half)
        if (entries[0] ^ entries[n - 1]) <= SLOT:
            s.constant[s.column] = True
        elif entries[n - 1] >> 16 == MISSING_RANK:
            continue
        scanned[j] = True
        if s.constant[s.column] or (s.best.most >= node.cost and s.column > s.best.column):
            continue
        if not counted:
            if criterion == ENTROPY:
                gain = scan_weighted(s, ENTROPY, entries, frame, scores)
            elif criterion == GINI:
                gain = scan_weighted(s, GINI, entries, frame, scores)
            else:
                gain = scan_weighted(s, VARIANCE, entries, frame, scores)
        elif criterion == VARIANCE:
            gain = scan_targets(s, entries, frame, steps, scores)
        elif node.n_classes == 2:
            gain = scan_two_classes(s, entries, frame, steps, scores)
        else:
            gain = scan_classes(s, entries, frame, steps, scores)
        if gain > -INFINITY and beats(s, gain, 1):
            take(s, ASKS_GREATER, gain, 1)
            best_entries, best_gain = entries, gain
            scores, best_scores = best_scores, scores
    for i in range(node.n_classes):
        s.by_class[node.classes[i].label] = 0
    if best_entries != NULL and s.gains == NULL:
        i = 0
        while best_scores[i] < best_gain - 2 * s.tolerance:
            i += 1
        s.best.low = value_of(s, &s.layout.columns[s.best.column], best_entries[i])
        s.best.high = value_of(s, &s.layout.columns[s.best.column], best_entries[i + 1])
    return 0
