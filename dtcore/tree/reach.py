"""Which nodes answer for each row of a frame."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from dtcore.data.frame import Frame, starts, take_runs
from dtcore.kernels.predict.cells import BoundFrame
from dtcore.kernels.predict.route import Router
from dtcore.threads import row_chunks, run_all
from dtcore.tree.tree import Tree

CHUNK_ROWS = 1 << 15
"""About a millisecond of routing through one tree."""
MAX_ENTRIES = 1 << 22
"""The (row, node) pairs that a thread holds at once: one row with missing values may spread over every leaf."""


class Reached(NamedTuple):
    """Row i is answered by nodes[start[i]:start[i + 1]], with shares that sum to 1, or by nodes[i] alone."""

    nodes: NDArray[np.int32]
    start: NDArray[np.int64] | None = None
    shares: NDArray[np.float64] | None = None

    def rows(self) -> NDArray[np.intp]:
        """The row of each of `nodes`."""
        if self.start is None:
            return np.arange(len(self.nodes))
        return np.repeat(np.arange(len(self.start) - 1), np.diff(self.start))

    def take(self, rows: NDArray[np.intp] | slice) -> "Reached":
        """What these of the rows reach."""
        if self.start is None or self.shares is None:
            return Reached(self.nodes[rows])
        start, entries = take_runs(self.start, rows)
        return Reached(self.nodes[entries], start, self.shares[entries])

    def average(self, values: NDArray[np.float64]) -> NDArray[np.float64]:
        """Each row's mean of `values`, which has an entry for each of `nodes`."""
        if self.start is None or self.shares is None:
            return values
        return np.add.reduceat(values * self.shares, self.start[:-1])


def visit(trees: Sequence[Tree], frame: Frame, n_threads: int, use: Callable[[slice, list[Reached]], None]) -> None:
    """Call `use(rows, what they reach in each tree)` for slices that cover the rows, from several threads.

    The slices do not depend on `n_threads`, and memory does not grow with the rows.
    """
    bound = BoundFrame(frame)
    routers = [tree.router for tree in trees]

    def work(chunk: slice) -> None:
        ends = np.empty((len(routers), chunk.stop - chunk.start), np.int32)
        spreading = []
        for index, router in enumerate(routers):
            router.route(bound, chunk.start, ends[index])
            if router.spreads and trees[index].arrays.n_children[ends[index]].any():
                spreading.append(index)
        done, size = 0, ends.shape[1]
        while done < ends.shape[1]:
            piece = ends[:, done : done + size]
            rows = slice(chunk.start + done, chunk.start + done + piece.shape[1])
            if (reached := _spread(routers, spreading, bound, rows.start, piece)) is None:
                size = max(1, piece.shape[1] // 4)
            else:
                use(rows, reached)
                done += size

    run_all(work, row_chunks(frame.n_rows, max(256, min(CHUNK_ROWS, MAX_ENTRIES // len(trees)))), n_threads)


def _spread(
    routers: Sequence[Router], spreading: list[int], bound: BoundFrame, first: int, ends: NDArray[np.int32]
) -> list[Reached] | None:
    """What the rows from `first` reach in each tree, given their ends; None if that is too much to hold at once."""
    reached, room = [Reached(nodes) for nodes in ends], MAX_ENTRIES
    for index in spreading:
        if (found := routers[index].spread(bound, first, ends[index], room)) is None:
            return None
        reached[index] = Reached(*found)
        room -= len(found[0])
    return reached


def reach(tree: Tree, frame: Frame, n_threads: int = 1) -> Reached:
    """What all the rows reach, at once."""
    pieces: dict[int, Reached] = {}
    visit([tree], frame, n_threads, lambda rows, reached: pieces.update({rows.start: reached[0]}))
    parts = [pieces[first] for first in sorted(pieces)]
    nodes = np.concatenate([np.empty(0, np.int32), *(part.nodes for part in parts)])
    if len(nodes) == frame.n_rows:
        return Reached(nodes)
    counts = [np.ones(len(part.nodes), np.int64) if part.start is None else np.diff(part.start) for part in parts]
    shares = [np.ones(len(part.nodes)) if part.shares is None else part.shares for part in parts]
    return Reached(nodes, starts(np.concatenate(counts)), np.concatenate(shares))
