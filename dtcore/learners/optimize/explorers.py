"""The kernels' explorers, one for each thread that needs one."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any, TypeVar

from dtcore.growth.settings import Settings
from dtcore.kernels.criteria.entropy import Entropy
from dtcore.kernels.encode.layout import BoundLayout
from dtcore.kernels.optimize.explorer import Explorer
from dtcore.kernels.optimize.rollout import NodeRows
from dtcore.learners.optimize.subtrees import Outline, Subtree
from dtcore.threads import run_all

Job = TypeVar("Job")
Result = TypeVar("Result")

_CELLS_WORTH_THREADS = 20_000


class Explorers:
    """They all work under one tree's settings, and no result depends on which of them gives it."""

    def __init__(self, columns: BoundLayout, settings: Settings, rows: tuple[Any, ...], n_threads: int) -> None:
        self.columns, self.settings, self.n_threads = columns, settings, n_threads
        self._rows = rows
        self.growing = settings.growing_tree(columns, *rows)
        self._idle: list[Explorer] = []

    def without_limits(self, criterion: str | None = None, n_classes: int | None = None) -> "Explorers":
        """For the same table, with no leaf minimum or monotonic constraint."""
        old = self.settings
        options = old.options | {"leaf_minimum": {"rows": 1, "weight": 0}, "is_monotonic": False}
        settings = Settings(criterion or old.criterion_name, n_classes or old.n_classes, options, old.limits)
        return Explorers(self.columns, settings, self._rows, self.n_threads)

    @contextmanager
    def one(self) -> Iterator[Explorer]:
        try:
            explorer = self._idle.pop()
        except IndexError:
            # Most queries leave the errors as they are, so greedy growth needs another guide.
            is_guided = self.settings.criterion_name == "error"
            explorer = Explorer(self.growing, Entropy(self.settings.n_classes) if is_guided else None)
        yield explorer
        self._idle.append(explorer)

    def complete(self, rows: NodeRows, outline: Outline, n_splits: int | None) -> Subtree:
        """The outline with up to so many splits in all, as far as greedy growth adds any."""
        with self.one() as explorer:
            return Subtree(*explorer.complete(rows, outline, -1 if n_splits is None else n_splits)[:2])

    def map(self, work: Callable[[Job], Result], jobs: Sequence[Job], rows: NodeRows) -> list[Result]:
        """Jobs that each pass over these rows."""
        return run_all(work, jobs, self.n_threads if rows.arrays[0].size > _CELLS_WORTH_THREADS else 1)
