"""A boosted model: a baseline, plus the answers of many small regression trees."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import pairwise
from typing import Any, Literal, TypeAlias

import numpy as np
from numpy.typing import NDArray

from dtcore.data.frame import Frame, starts
from dtcore.data.schema import Schema
from dtcore.kernels.predict.add import Adder
from dtcore.kernels.predict.cells import BoundFrame
from dtcore.kernels.predict.link import likeliest, linked
from dtcore.kernels.predict.route import Router
from dtcore.threads import row_chunks, run_all
from dtcore.tree.arrays import NODE_LISTS, TreeArrays, root_places
from dtcore.tree.lanes import plan_lanes
from dtcore.tree.lookups import Lookup, derived_columns, looked_up, widened_schema
from dtcore.tree.tree import Tree

Link: TypeAlias = Literal["identity", "exp", "logistic", "softmax"]
"""From scores to a prediction. "logistic" is for two classes, with one score: the log odds of the second."""

_WALKING_ROWS = 8
"""Up to here, rows walk down the trees."""
_ANSWERS_PER_JOB = 1 << 22
_STAGED_SCORES = 1 << 20


@dataclass(frozen=True, eq=False, repr=False)
class TreeSum:
    """Each round has a tree for each score. A leaf's `mean` is what it adds, and a node's `weight` its hessians."""

    arrays: TreeArrays
    """The nodes of one tree after another. Every query has two branches, and sends each value down one."""
    baseline: NDArray[np.float64]
    link: Link
    schema: Schema
    """The user's columns. The trees also ask about those that the lookups derive."""
    lookups: tuple[Lookup, ...] = ()

    def __post_init__(self) -> None:
        for array in vars(self.arrays).values():  # Kernels check no bounds.
            array.setflags(write=False)

    def __reduce__(self) -> tuple[Any, ...]:
        return TreeSum, (self.arrays, self.baseline, self.link, self.schema, self.lookups)

    @cached_property
    def roots(self) -> NDArray[np.int32]:
        """Each tree's first node, and then the number of nodes."""
        return root_places(self.arrays.n_children)

    @property
    def n_rounds(self) -> int:
        return (len(self.roots) - 1) // len(self.baseline)

    @cached_property
    def wide_schema(self) -> Schema:
        return widened_schema(self.schema, self.lookups)

    @cached_property
    def trees(self) -> tuple[Tree, ...]:
        """Each by itself, to be read."""
        parts = (_stretch(self.arrays, start, stop) for start, stop in pairwise(self.roots.tolist()))
        return tuple(Tree(arrays, self.wide_schema, 0, "squared_error") for arrays in parts)

    def first_rounds(self, n_rounds: int) -> "TreeSum":
        return replace(self, arrays=_stretch(self.arrays, 0, self.roots[n_rounds * len(self.baseline)]))

    @cached_property
    def used_columns(self) -> NDArray[np.int32]:
        """The user's columns that prediction reads, rising."""
        direct = self._asked[self._asked < len(self.schema.columns)]
        return np.union1d(direct, np.array([j for each in self.lookups for j in each.columns], np.int32))

    def by_user_column(self, amounts: NDArray[np.float64]) -> NDArray[np.float64]:
        """From amounts by `wide_schema` to those by `schema`. Two columns share what is derived from both."""
        out = amounts[: len(self.schema.columns)].copy()
        for each, derived in zip(self.lookups, derived_columns(self.schema, self.lookups), strict=True):
            out[list(each.columns)] += amounts[derived.start : derived.stop].sum() / len(each.columns)
        return out

    def widen(self, frame: Frame) -> Frame:
        """The user's rows as the trees read them. The methods below take these."""
        return looked_up(frame, self.schema, self.lookups) if self.lookups else frame

    def scores(self, frame: Frame, n_threads: int = 1) -> NDArray[np.float64]:
        """scores x rows."""
        scores = self.baseline[None, :, None].repeat(frame.n_rows, 2)
        self._add(frame, 0, self.n_rounds, scores, n_threads)
        out: NDArray[np.float64] = scores[0]
        return out

    def predict(self, frame: Frame, n_threads: int = 1) -> NDArray[np.float64]:
        """A number for each row, or the probabilities of rows x classes."""
        if frame.n_rows <= _WALKING_ROWS:
            return self._walker.predict(frame, self.link, False)
        return linked(self.link, self.scores(frame, n_threads))

    def predict_class(self, frame: Frame, n_threads: int = 1) -> NDArray[np.intp]:
        """Each row's likeliest class, the first on ties."""
        if frame.n_rows <= _WALKING_ROWS:
            return self._walker.predict(frame, self.link, True)
        return likeliest(self.link, self.scores(frame, n_threads))

    def stages(
        self, frame: Frame, n_threads: int = 1, before: NDArray[np.float64] | None = None
    ) -> Iterator[NDArray[np.float64]]:
        """The scores after each round. They start from the baseline, or from the scores `before`."""
        last = self.baseline[:, None] if before is None else before
        shape = len(self.baseline), frame.n_rows
        for rounds in row_chunks(self.n_rounds, max(1, _STAGED_SCORES // max(shape[0] * shape[1], 1))):
            stages = np.empty((rounds.stop - rounds.start, *shape))
            stages[0] = last
            self._add(frame, rounds.start, len(stages), stages, n_threads)
            last = stages[-1].copy()
            yield from stages

    def leaves(self, frame: Frame) -> NDArray[np.int32]:
        """rows x trees: where each row ends, as a place in `arrays`."""
        out = np.empty((frame.n_rows, len(self.roots) - 1), np.int32)
        bound = BoundFrame(frame)
        for rows in row_chunks(frame.n_rows, 1 + _ANSWERS_PER_JOB // len(self.roots)):
            self._walker.ends(bound, rows.start, out[rows])
        return out

    def _add(self, frame: Frame, first_round: int, n_rounds: int, scores: NDArray[np.float64], n_threads: int) -> None:
        bound = BoundFrame(frame)
        if frame.n_rows <= _WALKING_ROWS:
            self._walker.add(bound, 0, frame.n_rows, first_round, n_rounds, scores)
            return
        adder, size = self._adder, 256 * (1 + _ANSWERS_PER_JOB // (256 * (n_rounds * len(self.baseline) + 64)))
        chunks = row_chunks(frame.n_rows, size)
        run_all(lambda rows: adder.add(bound, rows.start, rows.stop, first_round, n_rounds, scores), chunks, n_threads)

    @cached_property
    def _asked(self) -> NDArray[np.int32]:
        return np.unique(self.arrays.column[self.arrays.column >= 0])

    @cached_property
    def router(self) -> Router:
        return Router(self.arrays, self.wide_schema, self._asked)

    @cached_property
    def _walker(self) -> Adder:
        return Adder(self.router, self.roots, self.baseline, None)

    @cached_property
    def _adder(self) -> Adder:
        lanes = plan_lanes(self.arrays, self.roots, self.wide_schema)
        return Adder(self.router, self.roots, self.baseline, lanes)


def joined(parts: Sequence[TreeArrays]) -> TreeArrays:
    """The trees of all the parts, in order."""
    arrays = {name: [getattr(part, name) for part in parts] for name in vars(parts[0])}
    lists = {name: starts(np.concatenate([np.diff(each) for each in arrays.pop(name)])) for name in NODE_LISTS}
    nodes: dict[str, Any] = {name: np.concatenate(each) for name, each in arrays.items()}
    nodes.update(lists)
    return TreeArrays(**nodes)


def _stretch(arrays: TreeArrays, start: int, stop: int) -> TreeArrays:
    """Whole trees, as views."""
    old = vars(arrays)
    new = {name: array[start:stop] for name, array in old.items()}
    for name, lists in NODE_LISTS.items():
        places = old[name][start : stop + 1]
        new |= {name: places - places[0]} | {each: old[each][places[0] : places[-1]] for each in lists}
    return TreeArrays(**new)
