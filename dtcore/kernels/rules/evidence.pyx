"""Weigh conditions for a decision list.

An item is one value of one column, numbered by column and then by value. A condition is a range of items, and a rule
is an array of such (first, stop) pairs; a pair with first < 0 is padding. Say `colour` has the items 0 (blue) and
1 (red), and `age` has 2, 3 and 4 (20, 30 and 40). Then `colour == red AND age <= 35` is [(1, 2), (2, 4)].
"""

from cpython.exc cimport PyErr_CheckSignals
from libc.stdint cimport int32_t, int64_t, uint8_t
from libc.string cimport memcpy

from dtcore.kernels.common.bisect cimport count_below, sort_rising
from dtcore.kernels.common.memory cimport release, reserve

import numpy as np

cdef enum:  # The bits of `sides`: which conditions a run of numbers allows.
    BELOW = 1  # x <= t
    ABOVE = 2  # x > t

# Of nested thresholds, a wider one is kept only where the odds have fallen by this factor.
cdef double THINNING = 0.8
# Less weight than this share of a row is no evidence.
NEGLIGIBLE = 0.01
cdef double negligible = NEGLIGIBLE


cdef struct RuleExtension:  # The rule `parent` with one more condition.
    int32_t parent
    int32_t first
    int32_t stop
    int32_t label
    double odds


EXTENSION = np.dtype([("parent", "i4"), ("first", "i4"), ("stop", "i4"), ("label", "i4"), ("odds", "f8")])


cdef inline int hear_signals(Py_ssize_t turn) except -1 nogil:
    """A rule may cover all rows, so the passes over its rows listen for Ctrl-C now and then."""
    if turn & 0x3FFF == 0x3FFF:
        with gil:
            PyErr_CheckSignals()
    return 0


cdef inline bint widens(const int32_t[:, :, ::1] rules, Py_ssize_t i) noexcept nogil:
    """Whether rule i and the one before have one condition each, and its range holds the other's."""
    if rules.shape[1] == 0 or (rules.shape[1] > 1 and (rules[i, 1, 0] >= 0 or rules[i - 1, 1, 0] >= 0)):
        return False
    return 0 <= rules[i, 0, 0] <= rules[i - 1, 0, 0] and rules[i - 1, 0, 1] <= rules[i, 0, 1]


cdef class RuleCounter:
    """Counts the classes of the rows that meet rules. `items` is the Items of dtcore/rules/items.py.

    A negative label is of no class. One thread at a time may use an instance.
    """

    cdef const int64_t[::1] row_start, item_start
    cdef const int32_t[::1] items, rows, labels
    cdef const double[::1] weights
    cdef int32_t[::1] covered
    # The class weights of the rows added since `_clear`. Only those of `classes_met` are not 0.
    cdef double[::1] class_weight
    cdef int32_t[::1] classes_met
    cdef Py_ssize_t n_classes_met
    cdef double total, majority_weight
    cdef int32_t majority

    def __cinit__(self, items, labels, weights, Py_ssize_t n_classes):
        self.row_start, self.items = items.row_start, items.items
        self.item_start, self.rows = items.item_start, items.rows
        self.labels, self.weights = labels, weights
        self.covered = np.empty(len(labels) + 1, np.int32)
        self.classes_met, self.class_weight = np.empty(n_classes + 1, np.int32), np.zeros(n_classes)

    cdef Py_ssize_t _cover(self, const int32_t[:, :, ::1] rules, Py_ssize_t rule) noexcept nogil:
        """Overwrite `covered` with the rule's rows and count them. Costs the rows of its rarest condition."""
        cdef Py_ssize_t c, rarest = -1, n = 0
        cdef int64_t entry, size, least = 0
        cdef int32_t row
        for c in range(rules.shape[1]):
            if rules[rule, c, 0] >= 0:
                size = self.item_start[rules[rule, c, 1]] - self.item_start[rules[rule, c, 0]]
                if rarest < 0 or size < least:
                    rarest, least = c, size
        if rarest < 0:
            for row in range(self.labels.shape[0]):
                self.covered[row] = row
            return self.labels.shape[0]
        for entry in range(self.item_start[rules[rule, rarest, 0]], self.item_start[rules[rule, rarest, 1]]):
            row = self.covered[n] = self.rows[entry]
            for c in range(rules.shape[1]):
                if c != rarest and rules[rule, c, 0] >= 0 and not self._has(row, rules[rule, c, 0], rules[rule, c, 1]):
                    break
            else:
                n += 1
        return n

    cdef inline bint _has(self, int32_t row, int32_t first, int32_t stop) noexcept nogil:
        """Whether the row has an item in the range."""
        cdef const int32_t* items = &self.items[self.row_start[row]]
        cdef Py_ssize_t n = self.row_start[row + 1] - self.row_start[row], at = count_below(items, n, first)
        return at < n and items[at] < stop

    cdef inline void _add(self, int32_t row) noexcept nogil:
        cdef int32_t label = self.labels[row]
        if not self.class_weight[label]:
            self.classes_met[self.n_classes_met] = label
            self.n_classes_met += 1
        self.class_weight[label] += self.weights[row]
        self.total += self.weights[row]
        cdef double weight = self.class_weight[label]
        if weight > self.majority_weight or (weight == self.majority_weight and label < self.majority):
            self.majority_weight, self.majority = weight, label

    cdef int64_t _add_items(self, int32_t first, int32_t stop) noexcept nogil:
        """Add their rows, and count them."""
        cdef int64_t entry
        for entry in range(self.item_start[first], self.item_start[stop]):
            self._add(self.rows[entry])
        return self.item_start[stop] - self.item_start[first]

    cdef inline void _clear(self) noexcept nogil:
        while self.n_classes_met:
            self.n_classes_met -= 1
            self.class_weight[self.classes_met[self.n_classes_met]] = 0
        self.total = self.majority_weight = 0

    cdef inline double _odds(self, double alpha) noexcept nogil:
        return (self.majority_weight + alpha) / (max(self.total - self.majority_weight, 0.0) + alpha)

    def count(self, const int32_t[:, :, ::1] rules):
        """(rows, start, classes, weights): rule i covers rows[i] rows, with the classes [start[i]:start[i + 1]].

        A rule of one condition that only widens the one before it costs just the rows that it adds.
        """
        cdef Py_ssize_t i, k, size = 0
        cdef int64_t[::1] n_rows = np.zeros(rules.shape[0], np.int64), start = np.zeros(rules.shape[0] + 1, np.int64)
        cdef int32_t[::1] classes = np.empty(16, np.int32)
        cdef double[::1] weights = np.empty(16)
        for i in range(rules.shape[0]):
            if i and widens(rules, i):
                n_rows[i] = n_rows[i - 1] + self._add_items(rules[i, 0, 0], rules[i - 1, 0, 0])
                n_rows[i] += self._add_items(rules[i - 1, 0, 1], rules[i, 0, 1])
            else:
                self._clear()
                n_rows[i] = self._cover(rules, i)
                for k in range(n_rows[i]):
                    self._add(self.covered[k])
            if size + self.n_classes_met > classes.shape[0]:
                classes = np.append(classes, np.empty(size + self.n_classes_met, np.int32))
                weights = np.append(weights, np.empty(size + self.n_classes_met))
            sort_rising(&self.classes_met[0], self.n_classes_met)
            for k in range(self.n_classes_met):
                classes[size + k] = self.classes_met[k]
                weights[size + k] = self.class_weight[self.classes_met[k]]
            size = start[i + 1] = size + self.n_classes_met
        self._clear()
        return np.asarray(n_rows), np.asarray(start), np.asarray(classes)[:size], np.asarray(weights)[:size]

    def screen(self, const int32_t[:, :, ::1] rules, const int32_t[::1] answers, uint8_t[::1] taken):
        """Going down the list, keep a rule unless another class outweighs its answer on the rows not yet `taken`."""
        result = np.zeros(rules.shape[0], np.uint8)
        cdef uint8_t[::1] keep = result
        cdef Py_ssize_t i, k, n
        with nogil:
            for i in range(rules.shape[0]):
                n = self._cover(rules, i)
                for k in range(n):
                    if not taken[self.covered[k]]:
                        self._add(self.covered[k])
                keep[i] = self.class_weight[answers[i]] >= self.majority_weight
                self._clear()
                if keep[i]:
                    for k in range(n):
                        taken[self.covered[k]] = True
        return result.view(bool)

    def prune(self, const int32_t[:, :, ::1] rules, const int32_t[::1] answers, int32_t default):
        """Going up the list, keep a rule unless the rules after it do better on the rows that it is first to match.

        A rule also goes if it is never right on such rows, or gains nothing and no rule follows. None of this can
        lower the accuracy. Covers every rule twice.
        """
        result = np.zeros(rules.shape[0], np.uint8)
        cdef uint8_t[::1] keep = result
        cdef int64_t[::1] first = np.full(self.labels.shape[0], -1, np.int64)
        cdef int32_t[::1] later_answer = np.full(self.labels.shape[0], default, np.int32)
        cdef Py_ssize_t i, k, n
        cdef int32_t row
        cdef double right, right_later, reached
        cdef bint is_last = True
        with nogil:
            for i in range(rules.shape[0] - 1, -1, -1):
                for k in range(self._cover(rules, i)):
                    first[self.covered[k]] = i
            for i in range(rules.shape[0] - 1, -1, -1):
                n = self._cover(rules, i)
                right = right_later = reached = 0
                for k in range(n):
                    row = self.covered[k]
                    if first[row] == i and self.labels[row] >= 0:
                        reached += self.weights[row]
                        right += self.weights[row] * (self.labels[row] == answers[i])
                        right_later += self.weights[row] * (self.labels[row] == later_answer[row])
                keep[i] = right > right_later or (right == right_later and not is_last and (right > 0 or reached == 0))
                if keep[i]:
                    is_last = False
                    for k in range(n):
                        later_answer[self.covered[k]] = answers[i]
        return result.view(bool)


cdef class RuleExtender:
    """Finds the conditions worth adding to rules. `sides` (0 for levels) and `alphas` are by run of the Items.

    After an error it must not be used again.
    """

    cdef RuleCounter counter
    cdef const int32_t[::1] run_of, run_start
    cdef const uint8_t[::1] sides
    cdef const double[::1] alphas
    cdef int32_t[::1] touched, sorted_rows  # The items of the rule's rows, and those rows by item.
    cdef int64_t[::1] sorted_start
    cdef int64_t[::1] cursor  # By item; all 0 between sorts.
    cdef RuleExtension* found
    cdef RuleExtension* nested  # The conditions of one scan, each wider than the last.
    cdef Py_ssize_t n_found, n_rows

    def __cinit__(self, RuleCounter counter not None, items, sides, alphas):
        self.counter, self.sides, self.alphas = counter, sides, alphas
        self.run_of, self.run_start = items.run_of, items.run_start
        self.touched = np.empty(len(items.run_of) + 1, np.int32)
        self.sorted_rows = np.empty(counter.items.shape[0] + 1, np.int32)
        self.cursor, self.sorted_start = np.zeros((2, len(items.run_of) + 1), np.int64)
        reserve(&self.nested, np.diff(items.run_start).max(initial=1))

    def __dealloc__(self):
        release(&self.found, &self.nested)

    def extend(self, const int32_t[:, :, ::1] rules, const double[::1] alphas, const double[::1] least):
        """For each rule, the conditions that bring its odds above `least`, as an EXTENSION array.

        The odds are (the heaviest class + a) / (the rest + a), where a is the rule's alpha plus the condition's.
        Costs O(the items of the rules' rows), and a sort of the distinct ones.
        """
        cdef Py_ssize_t rule, n, low, high
        cdef int32_t run
        self.n_found = 0
        for rule in range(rules.shape[0]):
            with nogil:
                self.n_rows = self.counter._cover(rules, rule)
                n = self._sort_by_item(self.n_rows)
                reserve(&self.found, self.n_found + 2 * n)
                low = 0
                while low < n:
                    run, high = self.run_of[self.touched[low]], low + 1
                    while self.sides[run] and high < n and self.run_of[self.touched[high]] == run:
                        high += 1
                    if self.sides[run] != ABOVE:
                        self._scan(rule, low, high, 1, alphas[rule] + self.alphas[run], least[rule])
                    if self.sides[run] & ABOVE:
                        self._scan(rule, high - 1, low - 1, -1, alphas[rule] + self.alphas[run], least[rule])
                    low = high
        # As bytes: NumPy parses a buffer of structs in Python, and turns a Ctrl-C meanwhile into a ValueError.
        result = np.empty(self.n_found * sizeof(RuleExtension), np.uint8)
        cdef uint8_t[::1] view = result
        if self.n_found:
            memcpy(&view[0], self.found, view.shape[0])
        return result.view(EXTENSION)

    cdef Py_ssize_t _sort_by_item(self, Py_ssize_t n_rows) except -1 nogil:
        """A counting sort of the covered rows, after which touched[k]'s begin at sorted_start[k]. Counts the items."""
        cdef Py_ssize_t k, n = 0
        cdef int64_t entry
        cdef int32_t row, item
        for k in range(n_rows):
            hear_signals(k)
            row = self.counter.covered[k]
            for entry in range(self.counter.row_start[row], self.counter.row_start[row + 1]):
                item = self.touched[n] = self.counter.items[entry]
                n += not self.cursor[item]
                self.cursor[item] += 1
        if 16 * n < self.run_of.shape[0]:
            sort_rising(&self.touched[0], n)
        else:
            n = 0
            for item in range(self.run_of.shape[0]):
                self.touched[n] = item
                n += self.cursor[item] > 0
        for k in range(n):
            self.sorted_start[k + 1] = self.sorted_start[k] + self.cursor[self.touched[k]]
            self.cursor[self.touched[k]] = self.sorted_start[k]
        for k in range(n_rows):
            hear_signals(k)
            row = self.counter.covered[k]
            for entry in range(self.counter.row_start[row], self.counter.row_start[row + 1]):
                item = self.counter.items[entry]
                self.sorted_rows[self.cursor[item]] = row
                self.cursor[item] += 1
        for k in range(n):
            self.cursor[self.touched[k]] = 0
        return n

    cdef int _scan(
        self, Py_ssize_t rule, Py_ssize_t begin, Py_ssize_t end, Py_ssize_t step, double alpha, double least
    ) except -1 nogil:
        """Widen a condition over touched[begin:end:step], and add the best of its widths to `found`.

        One is dropped if a wider one of its class has odds as high, or a narrower one nearly the same. Of x <= 1, 2, 3
        and 4, with odds of 5, 9, 8 and 3 for one class, the second outranks the first, and THINNING drops the third.
        """
        cdef Py_ssize_t k = begin, n = 0, size = 0, last_kept
        cdef int32_t item, first, stop, run = self.run_of[self.touched[begin]]
        cdef int64_t entry
        cdef double odds
        while k != end:
            hear_signals(k)
            item = self.touched[k]
            for entry in range(self.sorted_start[k], self.sorted_start[k + 1]):
                self.counter._add(self.sorted_rows[entry])
            size += self.sorted_start[k + 1] - self.sorted_start[k]
            k += step
            first, stop = item, item + 1
            if self.sides[run]:
                if k != end:  # Halfway through the values that lie between this one and the next of these rows.
                    item += (self.touched[k] - step - item) // 2
                elif self.sides[run] == BELOW | ABOVE and (step < 0 or size == self.n_rows):
                    break  # It asks only whether the value is known: once is enough, and only if some are not.
                first = self.run_start[run] if step > 0 else item
                stop = item + 1 if step > 0 else self.run_start[run + 1]
            if self.counter.majority_weight < negligible:
                continue
            odds = self.counter._odds(alpha)
            while n and self.nested[n - 1].odds <= odds and self.nested[n - 1].label == self.counter.majority:
                n -= 1
            self.nested[n] = RuleExtension(<int32_t>rule, first, stop, self.counter.majority, odds)
            n += 1
        self.counter._clear()
        last_kept = 0
        for k in range(n):
            if self.nested[k].odds > least and (
                not k
                or self.nested[k].odds <= THINNING * self.nested[last_kept].odds
                or self.nested[k].label != self.nested[last_kept].label
            ):
                self.found[self.n_found] = self.nested[k]
                last_kept = k
                self.n_found += 1
        return 0
