"""Decide which open nodes are split next, and whether threads share a node or each take their own.

The batches do not depend on the number of threads, and neither does any node's split.
"""

import heapq
import math
from collections.abc import Callable
from functools import partial
from itertools import count
from threading import Lock

import numpy as np
from numpy.typing import NDArray

from dtcore.data.warn import warn
from dtcore.kernels.grow.best_first import best_first
from dtcore.kernels.grow.grow import GrowingTree, OpenNodes, Worker
from dtcore.kernels.grow.journal import Journal
from dtcore.progress import Progress
from dtcore.threads import Team

_CELLS_PER_CALL = 12_000_000
"""Some milliseconds: Python's share is small, while threads, Ctrl-C and the progress bar get their turn."""
_ROWS_PER_BATCH = 4096
_LARGE_NODE = 1 << 16
"""The rows from which kernels/common/parallel.pxd cuts a pass over a node into parts."""
_MOST_THREADS_A_NODE = 64
_CHAIN_DEPTH, _CHAIN_ROWS = 500, 4000


def best_first_nodes(journal: Journal, max_leaves: int, progress: Progress | None) -> NDArray[np.bool_]:
    """By id, which nodes the best-first tree of the splits known so far contains."""
    ids, n_children, gain = journal.outline()
    is_split = np.zeros(len(ids), bool)
    is_split[best_first(n_children, gain, max_leaves)] = True
    in_tree = np.ones(len(ids), bool)
    in_tree[ids[1:]] = np.repeat(is_split, n_children)
    if progress is not None:
        progress((1 + (n_children[is_split] - 1).sum()) / max_leaves)
    return in_tree


class Frontier:
    """The open nodes of one tree, as a `JobQueue` of batches with the largest first."""

    def __init__(self, growing: GrowingTree, n_threads: int, warns_of_chains: bool = False) -> None:
        self._growing = growing
        self._warns_of_chains = warns_of_chains
        self._n_threads = n_threads
        self._lock = Lock()
        """Guards the journal, and all below."""
        self._idle = [Worker(growing, works_alone=n_threads == 1)]
        self._waiting: list[tuple[int, int, OpenNodes]] = []
        """A heap of (-rows, ticket, batch)."""
        self._ticket = count()
        self._running: list[int] = []
        """The rows of each batch that a thread has taken."""

    def grow_fully(self, seed: int, progress: Progress | None) -> None:
        """Without a leaf budget the order of the splits does not change the tree, so any will do."""
        self._add(self._idle[0].open_root(seed))
        total = self._work_left()

        def report() -> None:
            if self._warns_of_chains:
                self._check_for_chain()
            if progress is not None:
                progress(max(0.0, 1 - self._work_left() / total))

        self._grow_all(_CELLS_PER_CALL, self._add, report)

    def grow_best_first(self, seed: int, max_leaves: int, progress: Progress | None) -> None:
        """Split, in rounds, each open node that the best-first tree of the splits known so far contains.

        When there is none, that tree is final. The journal may then hold more splits, which the caller cuts off.
        """
        open_nodes = self._idle[0].open_root(seed)
        while True:
            in_tree = best_first_nodes(self._growing.journal, max_leaves, progress)
            self._add(open_nodes.take(in_tree[open_nodes.ids()]))
            if not self._waiting:
                return
            self._grow_all(0, open_nodes.extend, lambda: None)

    def __len__(self) -> int:
        """The batches that threads may take side by side: none, if the next one runs alone."""
        with self._lock:
            return 0 if self._runs_alone() else len(self._waiting)

    def popleft(self) -> OpenNodes:
        with self._lock:
            batch = heapq.heappop(self._waiting)[-1]
            self._running.append(batch.rows())
            return batch

    def _add(self, nodes: OpenNodes) -> None:
        for batch in nodes.batches(_ROWS_PER_BATCH):
            heapq.heappush(self._waiting, (-batch.rows(), next(self._ticket), batch))

    def _check_for_chain(self) -> None:
        """Warn once, while the user can still stop it, of growth whose time follows the square of the rows."""
        with self._lock:
            n_rows = max((entry[-1].largest_below(_CHAIN_DEPTH) for entry in self._waiting), default=0)
        if n_rows > _CHAIN_ROWS:
            self._warns_of_chains = False
            warn(
                f"criterion='gain_ratio' is taking off a few rows at a time: a node below depth {_CHAIN_DEPTH} "
                f"still has {n_rows:,}, so the time grows with the square of the rows; set max_depth, or use "
                "C45Classifier"
            )

    def _work_left(self) -> float:
        with self._lock:
            return sum(size * math.log2(size) for size in (*self._running, *(-entry[0] for entry in self._waiting)))

    def _runs_alone(self) -> bool:
        """Whether the next batch is the only one, or so large that the other threads had better help with it."""
        if self._running or not self._waiting:
            return False
        largest, total = -self._waiting[0][0], -sum(entry[0] for entry in self._waiting)
        return largest == total or largest > max(total * min(0.8, 2 / self._n_threads), _LARGE_NODE)

    def _grow_all(self, budget: int, keep: Callable[[OpenNodes], None], report: Callable[[], None]) -> None:
        """Grow until no batch is left. `keep` takes the nodes that a batch leaves open."""
        while self._waiting:
            if self._n_threads == 1 or self._runs_alone():
                self._grow(budget, keep, self.popleft(), min(self._n_threads, _MOST_THREADS_A_NODE))
                report()
            else:
                Team(self._n_threads, report).drain(partial(self._grow, budget, keep), self)

    def _grow(self, budget: int, keep: Callable[[OpenNodes], None], batch: OpenNodes, n_threads: int = 1) -> None:
        n_rows = batch.rows()
        with self._lock:
            worker = self._idle.pop() if self._idle else Worker(self._growing)
        worker.grow(batch, budget, n_threads)
        with self._lock:
            worker.commit(batch)
            keep(batch)
            self._idle.append(worker)
            self._running.remove(n_rows)
