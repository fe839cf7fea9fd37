"""Grow a tree on more rows than memory holds: its top on a sample, then each subtree on all the rows that reach it."""

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from dtcore.data.frame import Frame, starts
from dtcore.nlp.lm.surgery import grafted, with_levels_kept
from dtcore.nlp.lm.tree_rows import CountedRows
from dtcore.nlp.lm.workspace import Workspace
from dtcore.threads import row_chunks
from dtcore.tree.reach import reach
from dtcore.tree.tree import Tree

Grower = Callable[[CountedRows, float], Tree]
"""Grows a tree in which no node with under this share of the rows is split."""
_CHUNK = 1 << 16
_EVENING = 0.3
"""A word with n rows keeps a share of them in proportion to 1 / n ** this. It did best on held-out English."""


def grow_in_stages(
    rows: CountedRows, most_rows: int, least_share: float, grow: Grower, workspace: Workspace, n_stages: int = 4
) -> Tree:
    """The rows' columns hold words. No call of `grow` gets more than `most_rows`."""
    n_rows = len(rows.labels)
    top = with_levels_kept(grow(_thinned(rows, most_rows, workspace), most_rows / n_rows), workspace)
    ends = workspace.keep(reach(top, rows.frame).nodes)
    start, order = starts(np.bincount(ends)), workspace.keep(np.argsort(ends, kind="stable"))
    subtrees = {}
    for leaf in top.leaves[top.leaves < len(start) - 1].tolist():
        own = order[start[leaf] : start[leaf + 1]]
        if leaf == 0 or len(own) < max(least_share * n_rows, 2):
            continue
        part, share = _picked(rows, own, workspace), least_share * n_rows / len(own)
        if len(own) > most_rows and n_stages > 2:
            subtrees[leaf] = grow_in_stages(part, most_rows, share, grow, workspace, n_stages - 1)
        else:
            subtrees[leaf] = with_levels_kept(grow(_thinned(part, most_rows, workspace), share), workspace)
    return grafted(top, subtrees, workspace)


def _picked(rows: CountedRows, places: NDArray[np.intp], workspace: Workspace) -> CountedRows:
    columns: Any = *rows.frame.columns.values(), rows.labels, rows.counts
    *words, labels, counts = (workspace.keep(column[places]) for column in columns)
    return CountedRows(Frame(len(places), dict(enumerate(words))), labels, counts)


def _thinned(rows: CountedRows, most_rows: int, workspace: Workspace) -> CountedRows:
    """Common words of the first column lose more of their rows than rare ones, which have few to be judged by."""
    if len(rows.labels) <= most_rows:
        return rows
    words: Any = rows.frame.columns[0]
    n_rows = np.bincount(words)
    rate = np.maximum(n_rows, 1) ** -_EVENING
    for _ in range(20):
        rate = np.minimum(rate * most_rows / (rate * n_rows).sum(), 1)
    places, taken = [], 0.0
    for chunk in row_chunks(len(words), _CHUNK):
        running = taken + np.cumsum(rate[words[chunk]])
        places.append(chunk.start + np.flatnonzero(np.diff(np.floor(running), prepend=np.floor(taken))))
        taken = running[-1]
    return _picked(rows, np.concatenate(places), workspace)
