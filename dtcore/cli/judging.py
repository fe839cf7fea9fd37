"""What `train` says of how good its model is."""

from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from dtcore.data.table import Table
from dtcore.data.warn import warn
from dtcore.evaluation.predictions import ClassPredictions
from dtcore.evaluation.result import Evaluation
from dtcore.evaluation.tables import counted, label
from dtcore.evaluation.trial import Trial
from dtcore.models.out_of_fold import out_of_fold

FLATTERS = "This flatters the model, which was fitted on these very rows."
_USEFUL_AUC = 0.6
"""From here on, a model's ranking of the rows is worth pointing out."""


class Labelled(NamedTuple):
    X: Table
    y: NDArray[Any]
    weights: NDArray[np.float64] | None = None

    def take(self, rows: NDArray[np.bool_]) -> "Labelled":
        return Labelled(self.X[rows], self.y[rows], None if self.weights is None else self.weights[rows])

    def equals(self, other: "Labelled") -> bool:
        """Whether these are the same rows in the same order, as those of a file and its copy are."""
        return _are_equal(self.y, other.y) and all(_are_equal(self.X[name], other.X[name]) for name in self.X.columns)


def _are_equal(a: NDArray[Any], b: NDArray[Any]) -> bool:
    return np.array_equal(a, b, equal_nan=a.dtype.kind == b.dtype.kind and a.dtype.kind in "fM")


def on_training_rows(model: Any, rows: Labelled) -> Trial:
    predictions = model._predictions(*rows)
    return Trial("the training rows", FLATTERS, predictions, Evaluation(predictions), is_held_out=False)


def on_test_rows(model: Any, rows: Labelled, origin: str) -> Trial:
    predictions = model._predictions(*rows)
    method = f"These rows are {origin}, which the fit did not read."
    return Trial(counted(len(rows.y), "test row"), method, predictions, Evaluation(predictions), is_held_out=True)


def by_cross_validation(model: Any, rows: Labelled, n_folds: int, seed: int) -> Trial:
    predictions, folds = out_of_fold(model, *rows, n_folds, seed)
    kind = "random"
    if isinstance(predictions, ClassPredictions):
        kind = "stratified"
        if len(single := np.flatnonzero(np.bincount(predictions.true) == 1)):
            which = f"{counted(len(single), 'class', 'classes')}, such as {label(predictions.classes[single[0]])}"
            warn(f"cross-validation can never predict a class that has only one row; that holds for {which}")
    method = f"Each of {n_folds} {kind} folds was predicted by a model fitted on the others, with the same options."
    name = counted(len(folds), "cross-validated row")
    return Trial(name, method, predictions, Evaluation(predictions, folds), is_held_out=True)


def advice(model: Any, kind: str, trials: Iterable[Trial]) -> list[str]:
    """What to try, if new rows leave it in doubt that the model beats the baseline. `kind` is its `--model`."""
    doubtful = [trial.evaluation for trial in trials if not trial.evaluation._main.is_clear]
    if not doubtful:
        return []
    result = min(doubtful, key=lambda each: each.beats_baseline)
    verdict = "may be no better" if result.beats_baseline else "is no better"
    noun = "tree" if hasattr(model, "tree_") else "model"
    return [f"On new rows this {noun} {verdict} than the baseline, by {result.judged_by}.", *_remedies(kind, result)]


def _remedies(kind: str, result: Evaluation) -> Iterator[str]:
    if kind not in ("optimized", "forest", "gradient-boosting"):
        yield "Try --model optimized: a tree whose size is chosen by cross-validation, so it fits little noise."
    elif result.judged_by == "accuracy" and (auc := result.scores.get("auc", 0)) >= _USEFUL_AUC:
        yield f"Still, it ranks the rows better than chance (auc {auc:.2f}): see predict --proba."
        yield "To catch more of a rare class, give --class-weight balanced or --cost TRUE:PREDICTED=5."
    else:
        yield "The columns may say little about the target, or there may be too few rows."
        if kind != "gradient-boosting":
            yield "--model gradient-boosting may find more in them."
