"""The rows of one fit: what a learner may ask of them wherever they are, and those that are in memory."""

from dataclasses import dataclass
from functools import partial
from typing import TYPE_CHECKING, Any, NamedTuple, Protocol

import numpy as np
from numpy.typing import NDArray

from dtcore.data.encode import learn_schema
from dtcore.data.sources import rereadable
from dtcore.data.targets import class_weights, learn_classes, numeric_targets, row_weights
from dtcore.growth.encoded_table import EncodedTable
from dtcore.growth.grow import grow
from dtcore.growth.options import Growth
from dtcore.models.options import RandomState, draw_seed
from dtcore.models.spec import NO_CLASSES, DataOptions, DataSpec, Examples, refuse_missing, warn_if_lazy
from dtcore.progress import Progress
from dtcore.threads import count_threads
from dtcore.tree.heldout import HeldOut, Judges
from dtcore.tree.tree import Tree

if TYPE_CHECKING:
    from dtcore.models.forests import ForestJob


class Given(NamedTuple):
    """Rows as the user gave them."""

    X: Any = None
    y: Any = None
    sample_weight: Any = None


NO_ROWS = Given()


class SplitOff(NamedTuple):
    """Which of the training rows are to be held out."""

    fraction: float
    random_state: RandomState


class Dataset(Protocol):
    """A learner that asks no more than this of its rows can also be fitted on a cluster."""

    @property
    def spec(self) -> DataSpec: ...

    @property
    def n_rows(self) -> int: ...

    def heldout(self) -> Judges:
        """The rows that were split off, or else those that the user gave."""

    def grow_tree(self, growth: Growth, progress: Progress | None) -> Tree: ...

    def grow_forest(self, job: "ForestJob", progress: Progress | None) -> tuple[list[Tree], dict[str, Any]]:
        """The trees, and what `job.out_of_bag` gives for them if the job asks for it."""


@dataclass(eq=False, repr=False)
class LocalDataset:
    """A Dataset in memory. A learner may also work on its `examples` directly."""

    spec: DataSpec
    examples: Examples
    """The training rows. Those that were split off have no weight."""
    n_threads: int
    given: Given
    _heldout: HeldOut | Given

    @property
    def n_rows(self) -> int:
        return self.examples.frame.n_rows

    @property
    def has_heldout(self) -> bool:
        return isinstance(self._heldout, HeldOut) or self._heldout.X is not None

    def heldout(self, used: NDArray[np.int32] | None = None) -> HeldOut:
        return self._heldout if isinstance(self._heldout, HeldOut) else self.spec.heldout(*self._heldout, used)

    def prepare(self) -> EncodedTable:
        return self.spec.prepare(self.examples, self.n_threads)

    def grow_tree(self, growth: Growth, progress: Progress | None) -> Tree:
        return grow(
            self.prepare(),
            self.examples.y,
            self.examples.weights,
            growth,
            n_classes=self.spec.n_classes,
            n_threads=self.n_threads,
            progress=progress,
            consume=True,
        )

    def grow_forest(self, job: "ForestJob", progress: Progress | None) -> tuple[list[Tree], dict[str, Any]]:
        trees = job.grow(self.examples, range(job.n_trees), self.n_threads, progress)
        return trees, job.out_of_bag(self.examples, trees, self.n_threads) if job.oob_score else {}


def read_dataset(given: Given, options: DataOptions, heldout: Given | SplitOff = NO_ROWS) -> LocalDataset:
    """Learn the columns and classes of the training rows, encode them, and split off any that are to be held out."""
    warn_if_lazy(*given)
    X, y = rereadable(given.X), given.y
    read = partial(
        learn_schema,
        X,
        categorical_features=options.categorical_features,
        text_features=options.text_features,
        min_samples_level=options.min_samples_level,
    )
    schema, frame = read()
    classes, targets = _learn_targets(y, frame.n_rows, options.classifies)
    weights = class_weights(options.class_weight, classes, targets, row_weights(given.sample_weight, frame.n_rows))
    if weights is not None and not weights.all() and not schema.all_plain:
        schema, frame = read(weights=weights)  # Rows without weight are absent, and so are levels that only they hold.
    if options.refuses_missing:
        refuse_missing(frame, schema)

    name = getattr(y, "name", None)
    spec = DataSpec(options, schema, classes, name if isinstance(name, str) and name else None)
    examples, n_threads = Examples(frame, targets, weights), count_threads(options.n_jobs)
    if isinstance(heldout, Given):
        return LocalDataset(spec, examples, n_threads, given, heldout)
    examples, held = split_off(examples, heldout.fraction, draw_seed(heldout.random_state), options.classifies)
    return LocalDataset(spec, examples, n_threads, given, held)


def _learn_targets(y: Any, n_rows: int, classifies: bool) -> tuple[NDArray[Any], NDArray[Any]]:
    return learn_classes(y, n_rows) if classifies else (NO_CLASSES, numeric_targets(y, n_rows))


def split_off(examples: Examples, fraction: float, seed: int, by_class: bool) -> tuple[Examples, HeldOut]:
    """A random `fraction` of the rows, and of each class, is held out. Every class keeps a training row.

    No cell is copied: both parts are the whole frame, and a row has weight in only one of them.
    """
    frame, y, weights = examples
    weights = np.ones(frame.n_rows) if weights is None else weights
    rows = np.random.default_rng(seed).permutation(np.flatnonzero(weights))
    groups = y[rows] if by_class else np.zeros(len(rows), np.int32)
    order = np.argsort(groups, kind="stable")
    rows, groups = rows[order], groups[order]
    spare = np.flatnonzero(groups[1:] == groups[:-1]) + 1  # All but the first row of each class.
    if not len(spare):
        cause = "1 sample" if len(rows) == 1 else "a single row of each class"
        raise ValueError(f"cannot split held-out rows off {cause}; pass X_val and y_val, or give more rows")
    count = min(max(round(fraction * len(rows)), 1), len(spare))
    held = np.zeros(frame.n_rows, bool)
    held[rows[spare[(2 * np.arange(count) + 1) * len(spare) // (2 * count)]]] = True
    return Examples(frame, y, weights * ~held), HeldOut(frame, y, weights * held)
