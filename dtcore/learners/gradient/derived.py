"""The numeric columns that boosted trees get in place of categorical ones with many levels, or with an order.

A column of many levels gives its target statistics and its levels' counts, and so may a pair of columns. No training
row sees its own target in them, or counts itself, so it looks as a new row would.
"""

from collections.abc import Collection, Iterable, Sequence
from dataclasses import replace
from functools import cached_property
from itertools import combinations, product
from typing import Any, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

from dtcore.data.frame import MISSING, UNSEEN, Frame
from dtcore.data.schema import Schema
from dtcore.growth.quantiles import Ranked
from dtcore.growth.stand_ins import FEW_LEVELS
from dtcore.growth.target_statistics import (
    MOST_STATISTICS,
    ROWS,
    cells_of,
    folds_of,
    responses,
    shrunk_means,
    tally,
)
from dtcore.growth.units import scaled
from dtcore.tree.lookups import Lookup, keys_of

_COMMON_ROWS = 8
"""Trees tell common levels apart by their counts, so a new row of one must get just what its training rows got."""
_MOST_PAIRS = 36
"""That are tried: all those of nine columns."""
_MOST_PAIR_COLUMNS = 72
_LEAST_PAIR_SHARE = 0.012
"""Of the variance that single columns leave, which a pair must explain. Weaker pairs make a model worse."""
_TELLING_PAIR_SHARE = 0.04
"""Where one pair explains this much, the table is one of interactions, and the weaker pairs help too."""
_CHANCE_ROWS = 16
"""By chance a pair explains about one row's share. It must explain this many."""
_JUDGING_ROWS = 100_000
_MOST_PAIR_KEYS = 1 << 18
"""A pair with more would make the model very large."""


Fitted: TypeAlias = tuple[Lookup, NDArray[np.float64]]
"""A lookup, and names x rows: what its training rows get."""


class Derived(NamedTuple):
    lookups: tuple[Lookup, ...]
    of_rows: list[NDArray[np.float64]]
    retired: Collection[int] = ()
    """The positions of the lookups that only earlier rounds ask about."""


def derive(schema: Schema, frame: Frame, statistics: "Statistics") -> Derived:
    categorical = np.flatnonzero(schema.categorical).tolist()
    found = [_ranks(frame, schema, j, statistics.weights) for j in categorical if schema.columns[j].has_order]
    unordered = [j for j in categorical if not schema.columns[j].has_order]
    if many := [j for j in unordered if schema.columns[j].n_codes > FEW_LEVELS]:
        singles = {j: statistics.fit(frame, schema, (j,)) for j in many}
        found += singles.values()
        pairs = list(combinations(many, 2)) if len(many) <= _MOST_PAIRS else []
        if len(many) * (len(unordered) - len(many)) + len(pairs) <= _MOST_PAIRS:
            pairs += product(many, [j for j in unordered if j not in singles])
        if 0 < len(pairs) <= _MOST_PAIRS:
            singles |= {j: statistics.fit(frame, schema, (j,)) for j in {b for _, b in pairs} - singles.keys()}
            fitted = (statistics.fit(frame, schema, pair) for pair in pairs)
            found += _best_pairs(fitted, [singles[j] for j in sorted(singles)], statistics.responses)
    return Derived(tuple(lookup for lookup, _ in found), [of_rows for _, of_rows in found])


def derive_again(lookups: tuple[Lookup, ...], schema: Schema, frame: Frame, statistics: "Statistics") -> Derived:
    """For a warm start. A lookup that was made from just these rows is cross-fitted again.

    Any other may hold some of their targets. So it retires, and the new rounds get one that is made from these rows.
    """
    found = [(each, each.of(frame, schema)) for each in lookups]
    retired = {k for k, each in enumerate(lookups) if len(each.names) > 1}  # Ranks owe nothing to the target.
    for columns in dict.fromkeys(lookups[k].columns for k in sorted(retired)):
        new, of_rows = _without_unseen(statistics.fit(frame, schema, columns), frame, schema)
        same = [k for k in retired if lookups[k].columns == columns and _are_equal(lookups[k], new)]
        if same:
            found[same[0]] = lookups[same[0]], of_rows
            retired.remove(same[0])
        elif len(new.keys):
            found.append((new, of_rows))
    return Derived(tuple(lookup for lookup, _ in found), [of_rows for _, of_rows in found], retired)


def _are_equal(a: Lookup, b: Lookup) -> bool:
    return np.array_equal(a.keys, b.keys) and np.array_equal(a.values, b.values)


def _without_unseen(fitted: Fitted, frame: Frame, schema: Schema) -> Fitted:
    """Levels that the schema lacks have no statistic of their own."""
    lookup, of_rows = fitted
    kept = (lookup.codes(schema) != UNSEEN).all(axis=0)
    of_rows[:, np.isin(keys_of(frame, schema, lookup.columns), lookup.keys[~kept])] = lookup.values[:, -1:]
    return replace(lookup, keys=lookup.keys[kept], values=lookup.values.compress(np.append(kept, True), 1)), of_rows


def _best_pairs(pairs: Iterable[Fitted], singles: list[Fitted], targets: list[NDArray[Any]]) -> list[Fitted]:
    """Those whose statistics add most to a linear fit of the targets by the single columns' statistics."""
    sample = slice(None, None, 1 + len(targets[0]) // _JUDGING_ROWS)
    n_rows = len(targets[0][sample])
    bases = [
        np.linalg.qr(np.column_stack([np.ones(n_rows), *(_unit(of_rows[k, sample]) for _, of_rows in singles)]))[0]
        for k in range(len(targets))
    ]

    def left_over(k: int, values: NDArray[Any]) -> NDArray[np.float64]:
        values = _unit(values[sample])
        return np.asarray(values - bases[k] @ (values @ bases[k]))

    residuals = [left_over(k, each) for k, each in enumerate(targets)]
    variance = sum(each @ each for each in residuals)
    by_chance, found = _CHANCE_ROWS / n_rows * variance + 1e-9, []
    for lookup, of_rows in pairs:
        news = (left_over(k, each) for k, each in enumerate(of_rows[:-1]))
        products = ((float(new @ old), float(new @ new)) for new, old in zip(news, residuals, strict=True))
        explained = sum(max(along, 0) ** 2 / (length + 1e-9) for along, length in products)
        if len(lookup.keys) <= _MOST_PAIR_KEYS:
            found.append((explained, (lookup, of_rows)))
    found.sort(key=lambda each: -each[0])
    if found and found[0][0] <= max(_TELLING_PAIR_SHARE * variance, by_chance):
        found = [each for each in found if each[0] > max(_LEAST_PAIR_SHARE * variance, by_chance)]
    return [fitted for _, fitted in found[: _MOST_PAIR_COLUMNS // (len(targets) + 1)]]


def _unit(values: NDArray[Any]) -> NDArray[np.float64]:
    """Shifted and scaled to lie within 1 of 0."""
    shifted = values - np.float64(values[0])
    return np.asarray(shifted / (np.abs(shifted).max() or 1.0))


def _ranks(frame: Frame, schema: Schema, column: int, weights: NDArray[np.float64] | None) -> Fitted:
    """An unseen level has the rank of the median one."""
    n_levels = schema.columns[column].n_codes
    keys = keys_of(Frame(n_levels + 1, {column: np.arange(MISSING, n_levels, dtype=np.int32)}), schema, (column,))
    below = np.bincount(keys_of(frame, schema, (column,)), weights, keys[-1] + 1)[keys[1:]].cumsum()
    median = np.searchsorted(below, below[-1] / 2) if n_levels else 0
    values = np.array([[np.nan, *range(n_levels), median]], np.float64)
    lookup = Lookup((column,), (f"rank({schema.label(column)})",), keys, values)
    return lookup, lookup.of(frame, schema)


class Statistics:
    """Fits lookups of target statistics and counts to one set of rows, which all have weight."""

    def __init__(
        self, y: NDArray[Any], weights: NDArray[np.float64] | None, classes: Sequence[Any], quantile: float | None
    ) -> None:
        self._y, self.weights, self._classes, self._quantile = y, weights, classes, quantile
        are_targets = not len(classes) and quantile is None
        self._power = int(np.frexp(max(y.max(), -y.min()))[1]) if are_targets else 0  # Keeps the sums within float64.

    @cached_property
    def responses(self) -> list[NDArray[Any]]:
        """What each statistic is the mean of. For a quantile these heed only the targets' order, as its loss does."""
        y = self._y
        if self._quantile is None:
            return responses(scaled(y, -self._power), None, len(self._classes))
        ranked = Ranked.of(y, self.weights)
        above = y > ranked.quantiles([self._quantile])
        return [np.searchsorted(ranked.values, y) / len(y), above.astype(np.float64)]

    @cached_property
    def _added(self) -> list[NDArray[Any]]:
        return self.responses if self.weights is None else [each * self.weights for each in self.responses]

    @cached_property
    def _folds(self) -> NDArray[np.intp]:
        return folds_of(0, len(self._y))

    @property
    def _titles(self) -> list[str]:
        if self._quantile is not None:
            return ["mean(rank of target | ", f"share(target above its {self._quantile:g} quantile | "]
        if len(self._classes) > MOST_STATISTICS:
            return [f"share(classes of group {k + 1} | " for k in range(MOST_STATISTICS)]
        return [f"share({label} | " for label in self._classes[-len(self.responses) :]] or ["mean(target | "]

    def fit(self, frame: Frame, schema: Schema, columns: tuple[int, ...]) -> Fitted:
        keys, places = np.unique(keys_of(frame, schema, columns), return_inverse=True)
        counts = tally(cells_of(places, len(keys), self._folds), len(keys), self.weights, self._added)
        values, of_rows = np.zeros((len(self._added) + 1, len(keys) + 1)), np.empty((len(self._added) + 1, len(places)))
        for k in range(len(self._added)):
            mean, excess = shrunk_means(counts, k)
            values[k], of_rows[k] = mean + np.append(excess[-1], 0), mean + excess[self._folds, places]
        values[:-1], of_rows[:-1] = scaled(values[:-1], self._power), scaled(of_rows[:-1], self._power)
        n_rows = counts[ROWS].sum(axis=0)
        values[-1, :-1], of_rows[-1] = n_rows - (n_rows >= _COMMON_ROWS), n_rows[places] - 1
        labels = ", ".join(map(schema.label, columns))
        names = tuple(f"{title}{labels})" for title in (*self._titles, "count("))
        return Lookup(columns, names, keys, values), of_rows
