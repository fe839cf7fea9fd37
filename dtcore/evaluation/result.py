"""What `evaluate` returns."""

import math
from collections.abc import Iterable, Iterator
from html import escape
from statistics import stdev
from typing import Any

import numpy as np
from numpy.typing import NDArray

from dtcore.evaluation.confusion import Confusion
from dtcore.evaluation.metrics import Score, all_scores
from dtcore.evaluation.predictions import MOST_DENSE_CLASSES, ClassPredictions, Codes, Predictions
from dtcore.evaluation.tables import Grid, aligned_figure, as_text, counted, finite, label


class Evaluation:
    """A model's scores on some rows, each beside that of the best constant answer for the same rows."""

    def __init__(self, predictions: Predictions, folds: Codes | None = None) -> None:
        """`folds` gives each row's fold, if the predictions are those of a cross-validation."""
        rows = predictions.present()
        self._n_rows, self._is_weighted = len(rows.true), rows.weights is not None
        self._confusion: Confusion | None = None
        self._notes: list[str] = []
        if isinstance(rows, ClassPredictions):
            self._notes, self._confusion = list(_class_notes(rows)), Confusion(rows)
        self._scores = all_scores(rows)
        self._spread = None if folds is None else _spread(predictions, folds, self._scores)
        self._main: Score = self._scores.get(rows.aim.score) or self._scores["rmse"]
        if self._main.name != rows.aim.score:
            self._notes.append(f"There is no {rows.aim.score}: it has no meaning for the target {rows.true.min():g}.")

    @property
    def n_rows(self) -> int:
        """How many rows were scored. Those of weight 0 are not."""
        return self._n_rows

    @property
    def scores(self) -> dict[str, float]:
        """The model's, by name. Those that do not apply are left out."""
        return {name: score.model for name, score in self._scores.items()}

    @property
    def baseline(self) -> dict[str, float]:
        """The baseline's, by the same names."""
        return {name: score.baseline for name, score in self._scores.items()}

    @property
    def judged_by(self) -> str:
        """The name of the score that the model was made to do well on."""
        return self._main.name

    @property
    def beats_baseline(self) -> bool:
        """Whether the model is the better by that score."""
        return self._main.beats_baseline

    @property
    def _by_class(self) -> Confusion:
        if self._confusion is None:
            raise AttributeError("a regressor's evaluation has no classes")
        return self._confusion

    @property
    def classes(self) -> list[Any]:
        """The model's, and then any that only the rows have."""
        return list(self._by_class.classes)

    @property
    def recall(self) -> dict[Any, float]:
        """For each class, the share of its rows that were predicted right; NaN if it has none."""
        return dict(zip(self.classes, self._by_class.recall.tolist(), strict=True))

    @property
    def precision(self) -> dict[Any, float]:
        """For each class, the share of its predictions that were right; NaN if it was never predicted."""
        return dict(zip(self.classes, self._by_class.precision.tolist(), strict=True))

    @property
    def confusion_matrix(self) -> NDArray[Any]:
        """True x predicted `classes`: the rows, or their weight. It is built when asked for."""
        return self._by_class.matrix(np.arange(len(self.classes)))

    def to_dict(self) -> dict[str, Any]:
        """Every figure, in types that JSON holds: None stands for one that is not finite."""
        figures: dict[str, Any] = {"rows": self.n_rows, **finite(self.scores), "baseline": finite(self.baseline)}
        figures |= {"judged_by": self.judged_by, "beats_baseline": self.beats_baseline}
        if (confusion := self._confusion) is not None:
            columns = (each.tolist() for each in (confusion.true_totals, confusion.recall, confusion.precision))
            figures["classes"] = [
                {"class": name, **finite({"rows": total, "recall": recall, "precision": precision})}
                for name, total, recall, precision in zip(confusion.classes, *columns, strict=True)
            ]
            figures["confusion"] = [{"true": t, "predicted": p, "rows": total} for t, p, total in confusion.pairs()]
        return figures

    def _blocks(self) -> list[Grid | str]:
        """What is shown: tables and sentences, all of plain text."""
        sentences = "\n".join([self._verdict(), *self._notes])
        return [self._score_grid(), sentences, *(self._confusion.blocks() if self._confusion else ())]

    def _score_grid(self) -> Grid:
        spread = {} if self._spread is None else {"sd of folds": self._spread}
        columns = {"model": self.scores, **spread, "baseline": self.baseline}
        lines = [
            [name, *(aligned_figure(column[name], score.baseline) for column in columns.values()), score.answer]
            for name, score in self._scores.items()
        ]
        rows = counted(self.n_rows, "weighted row" if self._is_weighted else "row")
        return Grid([rows, *columns, "which answers"], lines, (0, len(columns) + 1))

    def _verdict(self) -> str:
        if not self.beats_baseline:
            return f"By {self.judged_by}, the model is no better than the baseline."
        doubt = "" if self._main.is_clear else ", but by so little for these rows that it may be chance"
        return f"By {self.judged_by}, the model is better than the baseline{doubt}."

    def __repr__(self) -> str:
        return as_text(self._blocks())

    def _repr_html_(self) -> str:
        parts = (f"<p>{escape(block)}</p>" if isinstance(block, str) else block.html() for block in self._blocks())
        return f'<div class="tex2jax_ignore mathjax_ignore">{"".join(parts)}</div>'


def _spread(predictions: Predictions, folds: Codes, names: Iterable[str]) -> dict[str, float]:
    """Each score's standard deviation over the folds; NaN if some fold has no finite one."""
    by_fold = [all_scores(predictions.take(folds == fold).present()) for fold in np.unique(folds)]
    values = {name: [scores[name].model if name in scores else math.nan for scores in by_fold] for name in names}
    return {name: stdev(each) if all(map(math.isfinite, each)) else math.nan for name, each in values.items()}


def _class_notes(rows: ClassPredictions) -> Iterator[str]:
    """Why a score is infinite or absent."""
    if len(unseen := rows.true[rows.true >= rows.n_known]):
        example = label(rows.classes[unseen[0]])
        yield f"A class that the model never saw, such as {example}, is in {counted(len(unseen), 'row')}."
    if n_impossible := int(np.count_nonzero(rows.true_probability == 0)):
        yield f"log_loss is infinite: in {counted(n_impossible, 'row')} the true class got the probability 0."
    if (rows.true == rows.true[0]).all():
        yield "There is no auc, and the baseline is never wrong: all the rows have one class."
    elif rows.probabilities is None:
        yield f"There is no auc: the model has more than {MOST_DENSE_CLASSES} classes."
