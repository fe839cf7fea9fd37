"""Ordered IF-THEN rules: the flat arrays that predict, and the `Rule` that people read."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property
from types import SimpleNamespace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from dtcore.data.frame import Frame, starts
from dtcore.data.levels import level_key
from dtcore.data.schema import Schema
from dtcore.kernels.predict.cells import BoundFrame
from dtcore.kernels.predict.distribution import Blend, Distributions, majorities
from dtcore.kernels.rules.match import Matcher
from dtcore.threads import row_chunks, run_all
from dtcore.tree.arrays import Asks
from dtcore.tree.describe import stored_query
from dtcore.tree.query import Query, show_column, show_name, show_threshold
from dtcore.tree.reach import CHUNK_ROWS


@dataclass(frozen=True)
class Condition:
    """A yes-or-no query and the answer that a row must give."""

    query: Query
    answer: bool = True
    missing: bool = False
    """Whether a row that lacks the value meets the condition."""
    _met_missing: bool = field(default=True, compare=False, repr=False)
    """If no training row lacked the value, the text leaves "or missing" out."""
    _rare: tuple[Any, ...] = field(default=(), compare=False, repr=False)
    """Those of the query's categories that were pooled as rare, if the text is to count and not list them."""

    def __str__(self) -> str:
        return _text(self)


def _text(condition: Condition, above: Condition | None = None) -> str:
    """As an interval, if the condition is an upper bound and `above` the lower one."""
    query, text = condition.query, str(condition.query)
    name = show_column(query.column)
    if query.kind == "missing":
        return text if condition.answer else f"{name} is not missing"
    if condition._rare:
        rare = set(map(level_key, condition._rare))
        shown = [repr(level) for level in query.values if level_key(level) not in rare]
        text = f"{name} in {{{', '.join([*shown, f'any of {len(rare):,} rare categories'])}}}"
    if not condition.answer:
        if query.kind == "greater":
            text = f"{name} <= {show_threshold(query.values[0], query.instants)}"
        elif query.kind == "equals":
            text = f"{name} != {query.values[0]!r}"
        elif query.kind == "isin":
            text = f"{name} not{text[len(name) :]}"
        else:
            text = f"{query.values[0]!r} not in {name}"
    if above is not None:
        text = f"{show_threshold(above.query.values[0], query.instants)} < {text}"
    return f"({text} or missing)" if condition.missing and condition._met_missing else text


def clauses(conditions: Sequence[Condition]) -> list[str]:
    """The conditions as text, with the two bounds of an interval as one."""
    lower = {
        (each.query.column, each.missing): each for each in conditions if each.query.kind == "greater" and each.answer
    }
    pairs = {
        each: above
        for each in conditions
        if each.query.kind == "greater"
        and not each.answer
        and (above := lower.pop((each.query.column, each.missing), None))
    }
    merged = set(pairs.values())
    return [_text(each, pairs.get(each)) for each in conditions if each not in merged]


@dataclass(frozen=True)
class Rule:
    """IF every condition holds THEN the prediction. A rule without conditions holds for every row."""

    conditions: tuple[Condition, ...]
    prediction: Any
    support: float
    """The weight of the training rows that the rule was measured on."""
    confidence: float | None
    """The probability of the predicted class; None in regression."""
    target: str = field(default="y", compare=False)

    def __str__(self) -> str:
        shown = f"{self.prediction:.10g}" if isinstance(self.prediction, float) else show_name(str(self.prediction))
        measures = f"support {self.support:.10g}"
        if self.confidence is not None:
            measures += f", confidence {self.confidence:.1%}"
        premise = " AND ".join(clauses(self.conditions)) or "TRUE"
        return f"IF {premise} THEN {show_name(self.target)} = {shown} ({measures})"


@dataclass(frozen=True, eq=False)
class RuleArrays:
    """Rule i owns [start[i]:start[i + 1]] of the arrays after a `*_start`. The last rule is the default: it has no
    conditions.
    """

    condition_start: NDArray[np.int64]
    asks: NDArray[np.uint8]
    """GREATER, MISSING, SUBSET (x is one of the condition's levels) or CONTAINS (its one level)."""
    column: NDArray[np.int32]
    threshold: NDArray[np.float64]
    """0 unless the condition asks GREATER."""
    answer: NDArray[np.bool_]
    """The answer that meets the condition. An unseen category answers no."""
    missing: NDArray[np.bool_]
    """Whether a missing value meets it. Under MISSING this equals `answer`."""
    level_start: NDArray[np.int64]
    """By condition."""
    levels: NDArray[np.int32]
    """Rising within a condition."""

    class_start: NDArray[np.int64]
    classes: NDArray[np.int32]
    """Rising within a rule, which has at least one."""
    class_weight: NDArray[np.float64]


RULE_LISTS = {
    "condition_start": ("asks", "column", "threshold", "answer", "missing"),
    "level_start": ("levels",),
    "class_start": ("classes", "class_weight"),
}
"""The arrays that each `*_start` divides."""


@dataclass(frozen=True, eq=False, repr=False)
class RuleList:
    """The first rule that a row meets answers for it. The arrays are taken over and made read-only."""

    arrays: RuleArrays
    schema: Schema
    n_classes: int
    alpha: float = 0.0
    """Added to the weight of every class in every rule, to make its probabilities."""

    def __post_init__(self) -> None:
        for array in vars(self.arrays).values():
            array.setflags(write=False)

    def __reduce__(self) -> tuple[Any, ...]:
        return RuleList, (self.arrays, self.schema, self.n_classes, self.alpha)

    def __len__(self) -> int:
        """The number of rules, with the default."""
        return len(self.arrays.class_start) - 1

    def __repr__(self) -> str:
        return f"<RuleList of {len(self) - 1} rules and a default>"

    @cached_property
    def used_columns(self) -> NDArray[np.int32]:
        return np.unique(self.arrays.column)

    @cached_property
    def support(self) -> NDArray[np.float64]:
        return np.add.reduceat(self.arrays.class_weight, self.arrays.class_start[:-1])

    @cached_property
    def majorities(self) -> NDArray[np.intp]:
        """What each rule predicts: its heaviest class, the first on ties."""
        return majorities(self.arrays.class_start, self.arrays.classes, self.arrays.class_weight)

    @cached_property
    def confidence(self) -> NDArray[np.float64]:
        """Each rule's probability of the class it predicts."""
        return self.blend(np.arange(len(self))).probability_of(self.majorities.astype(np.int32))

    def match(self, frame: Frame, n_threads: int = 1) -> NDArray[np.int32]:
        """The first rule that each row meets."""
        out, bound, matcher = np.empty(frame.n_rows, np.int32), BoundFrame(frame), self._matcher
        chunks = row_chunks(frame.n_rows, CHUNK_ROWS)
        run_all(lambda rows: matcher.match(bound, rows.start, out[rows]), chunks, n_threads)
        return out

    def blend(self, rules: NDArray[Any]) -> Blend:
        """The class distributions of these rules, one a row."""
        return Blend([(self._distributions, ((rules + 1).astype(np.int32), None, None), 1.0)], len(rules))

    def condition(self, index: int) -> Condition:
        arrays = self.arrays
        asks = int(arrays.asks[index])
        codes = arrays.levels[arrays.level_start[index] : arrays.level_start[index + 1]].tolist()
        values = [float(arrays.threshold[index])] if asks == Asks.GREATER else codes
        query = stored_query(self.schema, int(arrays.column[index]), asks, values)
        return Condition(query, bool(arrays.answer[index]), bool(arrays.missing[index]))

    def rules(self, classes: NDArray[Any], target: str | None = None, which: Sequence[int] | None = None) -> list[Rule]:
        """Every rule in order, the default last, or those numbered in `which`."""
        start, labels = self.arrays.condition_start, classes.tolist()
        return [
            Rule(
                tuple(map(self.condition, range(start[i], start[i + 1]))),
                labels[self.majorities[i]],
                float(self.support[i]),
                float(self.confidence[i]),
                target or "y",
            )
            for i in (range(len(self)) if which is None else which)
        ]

    @cached_property
    def _distributions(self) -> Distributions:
        """The rules as the leaves of an empty root, whose distribution is uniform."""
        arrays: Any = SimpleNamespace(**vars(self.arrays))
        arrays.class_start = np.concatenate(([0], arrays.class_start), dtype=np.int64)
        trust = np.concatenate(([0.0], self.support / (self.support + self.alpha * self.n_classes)))
        parent = np.zeros(len(trust), np.int32)
        parent[0] = -1
        return Distributions(arrays, parent, trust, self.n_classes)

    @cached_property
    def _matcher(self) -> Matcher:
        """Files each rule under a level that it needs, or under a column that must be positive."""
        arrays, used = self.arrays, self.used_columns
        width = int(used[-1]) + 1 if len(used) else 0
        n_keys = np.zeros(width + 1, np.int64)
        n_keys[used + 1] = [max(self.schema.columns[j].n_codes, 1) for j in used.tolist()]
        key_start = np.cumsum(n_keys)
        owner = np.repeat(np.arange(len(self), dtype=np.int32), np.diff(arrays.condition_start))
        n_levels = np.diff(arrays.level_start)
        positive = (arrays.asks == Asks.GREATER) & (arrays.threshold >= 0)
        usable = np.flatnonzero(arrays.answer & ~arrays.missing & (positive | (n_levels > 0)))
        usable = usable[np.argsort(positive[usable], kind="stable")]  # A level rules out more rows than a sign does.
        filed, first = np.unique(owner[usable], return_index=True)
        chosen = np.zeros(len(owner), bool)
        chosen[usable[first]] = True
        by_level = np.repeat(np.arange(len(owner)), n_levels)
        listed = chosen[by_level]
        conditions = np.concatenate((by_level[listed], np.flatnonzero(chosen & positive)))
        keys = key_start[arrays.column[conditions]]
        keys[: np.count_nonzero(listed)] += arrays.levels[listed]
        rules = owner[conditions]
        rule_start = starts(np.bincount(keys, minlength=key_start[-1]))
        unfiled = np.setdiff1d(np.arange(len(self), dtype=np.int32), filed)
        columns = np.unique(arrays.column[conditions])
        categorical = self.schema.categorical[:width]
        by_key = rules[np.lexsort((rules, keys))]
        return Matcher(arrays, used, (columns, categorical, key_start, rule_start, by_key, unfiled))
