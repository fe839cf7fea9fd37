"""Decide which open nodes are split next, and on which thread.

The pieces of work do not depend on the number of threads, and neither does any node's split.
"""

import heapq
import math
from collections.abc import Callable
from contextlib import ExitStack
from itertools import count
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import NDArray

from dtcore.kernels.grow import Nodes, Sapling, Worker
from dtcore.kernels.journal import Journal
from dtcore.kernels.order import best_first

if TYPE_CHECKING:
    from concurrent.futures import Future, ThreadPoolExecutor

Progress = Callable[[float], None]

_CELLS_PER_CALL = 12_000_000
"""Some milliseconds: Python's share is small, while threads, Ctrl-C and the progress bar get their turn."""
_ROWS_PER_BATCH = 4096
_LARGE_NODE = 1 << 16
"""The rows from which kernels/crew.pxd cuts a pass over a node into parts."""
_MOST_THREADS_A_NODE = 64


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
    """Runs batches of open nodes, the largest first. Threads start only once there is work for two."""

    def __init__(self, sapling: Sapling, n_threads: int) -> None:
        self._sapling = sapling
        self._n_threads = n_threads
        self._idle = [Worker(sapling)]
        self._waiting: list[tuple[int, int, Nodes]] = []
        self._running: dict[Future[None], tuple[int, Worker, Nodes]] = {}
        self._ticket = count()
        self._pool: ThreadPoolExecutor | None = None
        self._cleanup = ExitStack()

    def __enter__(self) -> "Frontier":
        return self

    def __exit__(self, *_: object) -> None:
        self._cleanup.close()

    def grow_fully(self, seed: int, progress: Progress | None) -> None:
        """Without a leaf budget the order of the splits does not change the tree, so any will do."""
        self._add(self._idle[0].plant(seed))
        total = self._work_left()
        while self._waiting or self._running:
            self._add(self._next_done(_CELLS_PER_CALL))
            if progress is not None:
                progress(max(0.0, 1 - self._work_left() / total))

    def grow_best_first(self, seed: int, max_leaves: int, progress: Progress | None) -> None:
        """Split, in rounds, each open node that the best-first tree of the splits known so far contains.

        When there is none, that tree is final. The journal may then hold more splits, which the caller cuts off.
        """
        open_nodes = self._idle[0].plant(seed)
        while True:
            in_tree = best_first_nodes(self._sapling.journal, max_leaves, progress)
            self._add(open_nodes.take(in_tree[open_nodes.ids()]))
            if not self._waiting:
                return
            while self._waiting or self._running:
                open_nodes.extend(self._next_done(0))

    def _add(self, nodes: Nodes) -> None:
        for batch in nodes.batches(_ROWS_PER_BATCH):
            heapq.heappush(self._waiting, (-batch.rows(), next(self._ticket), batch))

    def _work_left(self) -> float:
        sizes = [-entry[0] for entry in (*self._waiting, *self._running.values())]
        return sum(size * math.log2(size) for size in sizes)

    def _submit(self, work: Callable[..., None], *arguments: object) -> "Future[None]":
        if self._pool is None:
            from dtcore.thread_pool import ThreadPool  # Slow to import.

            self._pool = ThreadPool(self._n_threads)
            self._cleanup.callback(self._pool.shutdown, cancel_futures=True)
        return self._pool.submit(work, *arguments)

    def _runs_alone(self) -> bool:
        """Whether the next batch is the only one, or so large that the other threads had better help with it."""
        if self._running:
            return False
        largest, total = -self._waiting[0][0], -sum(entry[0] for entry in self._waiting)
        return largest == total or largest > max(total * min(0.8, 2 / self._n_threads), _LARGE_NODE)

    def _next_done(self, budget: int) -> Nodes:
        """Keep the threads busy until a batch ends, and return the nodes that it left open."""
        if self._n_threads == 1 or self._runs_alone():
            worker, nodes = self._idle.pop(), heapq.heappop(self._waiting)[2]
            worker.grow(nodes, budget, self._submit, min(self._n_threads, _MOST_THREADS_A_NODE))
        else:
            from concurrent.futures import FIRST_COMPLETED, wait  # Slow to import.

            # A second batch for each thread lets it go on while this one wakes up.
            while self._waiting and len(self._running) < 2 * self._n_threads:
                size, _, nodes = heapq.heappop(self._waiting)
                worker = self._idle.pop() if self._idle else Worker(self._sapling)
                self._running[self._submit(worker.grow, nodes, budget)] = size, worker, nodes
            done = wait(self._running, return_when=FIRST_COMPLETED).done.pop()
            _, worker, nodes = self._running.pop(done)
            done.result()
        worker.commit(nodes)
        self._idle.append(worker)
        return nodes
