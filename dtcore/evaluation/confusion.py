"""Which classes were taken for which. Only the pairs that occur are held, so any number of classes will do."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

from dtcore.evaluation.metrics import class_totals
from dtcore.evaluation.predictions import ClassPredictions, Doubles
from dtcore.evaluation.tables import Grid, aligned_figure, figure, label

_MOST_IN_A_MATRIX = 10
_MOST_CLASSES_SHOWN = 30
_MOST_ERRORS_SHOWN = 10


class Confusion:
    """Every total is a count of rows or, if they have weights, their weight."""

    def __init__(self, rows: ClassPredictions) -> None:
        self.classes, self.unit = rows.classes, "rows" if rows.weights is None else "weight"
        pairs, which = np.unique(rows.true * len(rows.classes) + rows.predicted, return_inverse=True)
        self.true, self.predicted = np.divmod(pairs, len(rows.classes))
        self.pair_totals = np.bincount(which, rows.weights)
        self.true_totals, self.predicted_totals = class_totals(rows, rows.true), class_totals(rows, rows.predicted)
        right = class_totals(rows, rows.true, rows.true == rows.predicted)
        with np.errstate(invalid="ignore"):
            self.recall: Doubles = right / self.true_totals
            self.precision: Doubles = right / self.predicted_totals

    def pairs(self) -> Iterator[tuple[Any, Any, float]]:
        """The true class, the predicted one and their total."""
        for true, predicted, total in zip(self.true, self.predicted, self.pair_totals.tolist(), strict=True):
            yield self.classes[true], self.classes[predicted], total

    def matrix(self, codes: NDArray[np.intp]) -> NDArray[Any]:
        """True x predicted, for these rising codes, which include all that occur."""
        matrix = np.zeros((len(codes), len(codes)), self.pair_totals.dtype)
        matrix[np.searchsorted(codes, self.true), np.searchsorted(codes, self.predicted)] = self.pair_totals
        return matrix

    def blocks(self) -> Iterator[Grid | str]:
        """To show, of a bounded size. Classes that are neither true nor predicted in any row are left out."""
        shown = np.union1d(self.true, self.predicted)
        if (n_more := len(shown) - _MOST_CLASSES_SHOWN) > 0:
            yield self._by_class(shown[np.argsort(-self.true_totals[shown], kind="stable")[:_MOST_CLASSES_SHOWN]])
            yield f"These are the commonest classes; there are {n_more:,} more."
        else:
            yield self._by_class(shown)
        if len(shown) <= _MOST_IN_A_MATRIX:
            names = [label(self.classes[code]) for code in shown]
            lines = [[name, *map(figure, line)] for name, line in zip(names, self.matrix(shown).tolist(), strict=True)]
            yield Grid(["true \\ predicted", *names], lines)
        elif len(errors := np.flatnonzero(self.true != self.predicted)):
            commonest = errors[np.argsort(-self.pair_totals[errors], kind="stable")[:_MOST_ERRORS_SHOWN]]
            pairs = zip(self.true[commonest], self.predicted[commonest], self.pair_totals[commonest], strict=True)
            lines = [[label(self.classes[t]), label(self.classes[p]), figure(total.item())] for t, p, total in pairs]
            yield Grid(["commonest errors: true", "predicted", self.unit], lines, (0, 1))

    def _by_class(self, codes: NDArray[np.intp]) -> Grid:
        def line(code: int) -> list[str]:
            shares = (aligned_figure(each[code]) for each in (self.recall, self.precision))
            return [label(self.classes[code]), figure(self.true_totals[code].item()), *shares]

        return Grid(["class", self.unit, "recall", "precision"], list(map(line, codes.tolist())))
