"""A fixed pool of queries. Growth sees each one's answers as a column, so a tie goes to the first of the pool."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import groupby
from typing import Any

import numpy as np
from numpy.typing import NDArray

from dtcore.data.frame import MISSING, Cells, Frame, Sets, dense_column, starts, take
from dtcore.data.schema import Schema
from dtcore.data.words import as_word
from dtcore.growth.searched import Holds, Searched
from dtcore.tree.arrays import KIND_ASKED, Asks
from dtcore.tree.query import Query

_ASKS = {
    "greater": Asks.GREATER,
    "intervals": Asks.INTERVALS,
    "missing": Asks.MISSING,
    "equals": Asks.SUBSET,
    "isin": Asks.SUBSET,
    "each": Asks.MULTIWAY,
    "contains": Asks.CONTAINS,
}
_HINTS = {
    ("numeric", "categorical"): "; name it in categorical_features",
    ("categorical", "set"): "; if it is running text, name it in text_features",
}
"""By the kind that a column has, and the kind that a query needs."""


@dataclass(frozen=True, slots=True)
class _Asked:
    """A query in the schema's terms: `values` are its thresholds, or the rising codes of its levels."""

    asks: Asks
    column: int
    values: tuple[Any, ...]


def _resolve(query: Query, schema: Schema) -> _Asked:
    if not isinstance(query, Query):
        raise TypeError(f"queries must hold Query objects, not {query!r}")
    asks, j = _ASKS[query.kind], schema.index(query.column)
    column, kind = schema.columns[j], schema.columns[j].kind
    if KIND_ASKED.get(asks, kind) != kind:
        hint = _HINTS.get((kind, KIND_ASKED[asks]), "")
        raise ValueError(
            f"{query!r} needs a {KIND_ASKED[asks]} column, but {schema.label(j)!r} is {column.shown_kind}{hint}"
        )
    if asks not in (Asks.SUBSET, Asks.CONTAINS):
        return _Asked(asks, j, query.values)
    if column.text:
        if (word := as_word(query.values[0])) is None:
            raise ValueError(f"{query!r} must ask about one word, as a string, since {schema.label(j)!r} is text")
        return _Asked(asks, j, (code,) if (code := schema.matcher(j).exact.get(word)) is not None else ())
    # A level that was never seen, or is pooled with other rare ones, cannot be asked about.
    codes = {schema.code(j, value) for value in query.values}
    return _Asked(asks, j, tuple(sorted(code for code in codes if 0 <= code < len(column.levels))))


class Pool:
    """Neighbouring queries for levels of one column share a set column, whose items are those that answer yes.

    A pool that asks for every word of a vocabulary then costs its yes answers, not rows x queries.
    """

    def __init__(self, queries: Sequence[Query], schema: Schema) -> None:
        self.schema = schema
        self.runs: list[list[_Asked]] = []
        resolved = [_resolve(query, schema) for query in queries]
        for (asks, _), group in groupby(resolved, key=lambda asked: (asked.asks, asked.column)):
            run = list(group)
            self.runs += [run] if asks in (Asks.SUBSET, Asks.CONTAINS) else [[asked] for asked in run]

    def answers(self, frame: Frame) -> Iterator[Searched]:
        for run in self.runs:
            asked = run[0]
            cells: Any = dense_column(frame, self.schema, asked.column)
            n_codes = self.schema.columns[asked.column].n_codes
            if asked.asks in (Asks.SUBSET, Asks.CONTAINS):
                yield Searched(Holds.MEMBERS, _yes_answers(run, cells, n_codes), len(run))
            elif asked.asks == Asks.MULTIWAY:
                yield Searched(Holds.CATEGORIES, cells, n_codes)
            elif asked.asks == Asks.MISSING:
                yield Searched(Holds.ANSWERS, _is_missing(cells).astype(np.int32), 2)
            else:
                branches = np.where(np.isnan(cells), MISSING, np.searchsorted(asked.values, cells.astype(np.float64)))
                yield Searched(Holds.ANSWERS, branches.astype(np.int32), len(asked.values) + 1)

    def restore(self, arrays: dict[str, NDArray[Any]]) -> None:
        """Turn the splits on answers in a tree's arrays back into the queries that were asked."""
        n_nodes = len(arrays["asks"])
        start, n_levels, n_edges = arrays["level_start"].tolist(), np.zeros(n_nodes, int), np.zeros(n_nodes, int)
        found = arrays["levels"].tolist()
        levels: list[int] = []
        branches: list[int] = []
        edges: list[float] = []
        inner = np.flatnonzero(arrays["asks"])
        chosen = []
        for node, index in zip(inner.tolist(), arrays["column"][inner].tolist(), strict=True):
            run = self.runs[index]
            asked = run[found[start[node]]] if len(run) > 1 else run[0]
            chosen.append(asked)
            if asked.asks == Asks.MULTIWAY:
                n_levels[node] = start[node + 1] - start[node]
                levels += found[start[node] : start[node + 1]]
                branches += range(n_levels[node])
            elif asked.asks in (Asks.SUBSET, Asks.CONTAINS):
                n_levels[node] = len(asked.values)
                levels += asked.values
                branches += [1] * len(asked.values)
            elif asked.asks == Asks.INTERVALS:
                n_edges[node] = len(asked.values)
                edges += asked.values
        arrays["asks"][inner] = [asked.asks for asked in chosen]
        arrays["column"][inner] = [asked.column for asked in chosen]
        arrays["threshold"][inner] = [asked.values[0] if asked.asks == Asks.GREATER else 0 for asked in chosen]
        about_missing = arrays["asks"] == Asks.MISSING
        arrays["missing"][about_missing], arrays["met_missing"][about_missing] = 1, True
        arrays.update(
            level_start=starts(n_levels),
            levels=np.array(levels, np.int32),
            level_branch=np.array(branches, np.int32),
            edge_start=starts(n_edges),
            edges=np.array(edges, np.float64),
        )


def _is_missing(cells: Cells) -> NDArray[np.bool_]:
    if isinstance(cells, Sets):
        return cells.missing
    return np.isnan(cells) if cells.dtype.kind == "f" else np.equal(cells, MISSING)


def _yes_answers(run: list[_Asked], cells: Any, n_codes: int) -> Sets:
    """For each row, the positions in `run` of the queries that it answers with yes."""
    codes = np.array([code for asked in run for code in asked.values], np.int64)
    positions = np.repeat(np.arange(len(run), dtype=np.int32), [len(asked.values) for asked in run])
    # The entry past the last code is empty, and a missing cell's -1 picks it.
    start = starts(np.bincount(codes, minlength=n_codes + 1))
    by_code = Frame(
        n_codes + 1, {0: Sets(start, positions[np.argsort(codes, kind="stable")], np.zeros(n_codes + 1, bool))}
    )
    found: Any = take(by_code, cells.items if isinstance(cells, Sets) else cells).columns[0]
    if not isinstance(cells, Sets):
        return Sets(found.start, found.items, _is_missing(cells))
    start = found.start[cells.start]
    rows = np.repeat(np.arange(len(cells.missing)), np.diff(start))
    return Sets(start, found.items[np.lexsort((found.items, rows))], cells.missing)
