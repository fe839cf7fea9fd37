"""Classification and regression: the targets, predictions and scores of any learner."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from dtcore.data.frame import Frame, take
from dtcore.data.targets import class_factors, extend_classes, row_weights
from dtcore.evaluation.metrics import r_squared
from dtcore.evaluation.predictions import MOST_DENSE_CLASSES, Aim, ClassPredictions, NumberPredictions
from dtcore.models.learner import Learner
from dtcore.models.options import check_value, whole
from dtcore.threads import count_threads, row_chunks
from dtcore.tree.predict import cross_entropy

_ROWS_AT_ONCE = 2**13
"""Gradient boosting builds rows x classes on the way to one class's probability."""


class Classifier(Learner):
    """Predicts one of `classes_`, which is sorted."""

    _CLASSIFIES = True

    @property
    def n_classes_(self) -> int:
        """The number of classes."""
        self._require_fitted()
        return len(self.classes_)

    def predict(self, X: Any) -> NDArray[Any]:
        """The likeliest class of each row, or with `costs` that of least expected cost; on ties, the first."""
        codes = self._decide(*self._encode(X))
        return self.classes_.take(codes)

    def _decide(self, frame: Frame, n_threads: int) -> NDArray[np.intp]:
        if (costs := self._costs_for(self.classes_)) is None:
            return self._predictor_.predict_class(frame, n_threads)
        return self._predictor_.predict_cheapest(frame, costs, n_threads)

    def predict_proba(self, X: Any) -> NDArray[np.float64]:
        """Probabilities, rows x classes."""
        frame, n_threads = self._encode(X)
        return self._predictor_.predict_proba(frame, n_threads)

    def predict_log_proba(self, X: Any) -> NDArray[np.float64]:
        """The natural logarithm of `predict_proba`."""
        probabilities = self.predict_proba(X)
        with np.errstate(divide="ignore"):
            return np.log(probabilities, out=probabilities)

    def predict_top_k(self, X: Any, k: int) -> tuple[NDArray[Any], NDArray[np.float64]]:
        """The `k` likeliest classes of each row, best first, and their probabilities; never builds rows x classes."""
        check_value("k", k, whole(1))
        if k > self.n_classes_:
            raise ValueError(f"k is {k}, but the model has only {self.n_classes_} classes")
        frame, n_threads = self._encode(X)
        codes, probabilities = self._predictor_.predict_top_k(frame, int(k), n_threads)
        return self.classes_.take(codes), probabilities

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """The share of the rows that are predicted right."""
        (frame, codes, weights), n_threads = self._encode_examples(X, y, sample_weight)
        return float(np.average(self._decide(frame, n_threads) == codes, weights=weights))

    def cross_entropy(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """Mean bits a row; infinite if a row's class has probability 0. Never builds rows x classes."""
        (frame, codes, weights), n_threads = self._encode_examples(X, y, sample_weight)
        return cross_entropy(self._predictor_.label_probability(frame, codes, n_threads), weights)

    def _predictions(self, X: Any, y: Any, sample_weight: Any = None) -> ClassPredictions:
        predictor, n_known, n_threads = self._predictor_, self.n_classes_, count_threads(self.n_jobs)
        frame = self._spec().judged_frame(X, y, sample_weight, predictor.used_columns)
        classes, true = extend_classes(y, self.classes_, frame.n_rows)
        codes, weights = np.where(true < n_known, true, -1).astype(np.int32), row_weights(sample_weight, frame.n_rows)
        if n_known <= MOST_DENSE_CLASSES:
            predicted, probabilities = self._decide(frame, n_threads), predictor.predict_proba(frame, n_threads)
            of_true, of_predicted = probabilities[np.arange(frame.n_rows), np.stack([codes, predicted])]
        else:
            predicted, probabilities = np.empty(frame.n_rows, np.intp), None
            of_true, of_predicted = np.empty((2, frame.n_rows))
            for rows in row_chunks(frame.n_rows, _ROWS_AT_ONCE):
                part = take(frame, rows)
                predicted[rows] = self._decide(part, n_threads)
                of_true[rows] = predictor.label_probability(part, codes[rows], n_threads)
                of_predicted[rows] = predictor.label_probability(part, predicted[rows].astype(np.int32), n_threads)
        of_true[codes < 0] = 0
        costs = self._costs_for(self.classes_)
        aim = Aim("cost") if costs else self._accuracy_aim()
        listed = costs.listed if costs else {}
        return ClassPredictions(
            aim, true, predicted, weights, classes, n_known, of_true, of_predicted, probabilities, listed
        )

    def _accuracy_aim(self) -> Aim:
        if (given := self._class_weight()) is None:
            return Aim("accuracy")
        if isinstance(given, str):
            return Aim("balanced_accuracy")
        factors = class_factors(given, self.classes_, np.ones(self.n_classes_))
        if (factors[:-1] == factors[0]).all():
            return Aim("accuracy")
        return Aim("weighted_accuracy", class_weights=tuple((factors / factors.max()).tolist()))


class Regressor(Learner):
    """Predicts a number."""

    _CLASSIFIES = False

    def predict(self, X: Any) -> NDArray[np.float64]:
        """The predicted target of each row."""
        frame, n_threads = self._encode(X)
        return self._predictor_.predict_mean(frame, n_threads)

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """R squared. For a constant target it is 1 if the predictions are exact, else 0."""
        (frame, targets, weights), n_threads = self._encode_examples(X, y, sample_weight)
        return r_squared(targets, self._predictor_.predict_mean(frame, n_threads), weights)

    def _predictions(self, X: Any, y: Any, sample_weight: Any = None) -> NumberPredictions:
        (frame, targets, weights), n_threads = self._encode_examples(X, y, sample_weight)
        predictor = self._predictor_
        return NumberPredictions(predictor.regression_aim(), targets, predictor.predict_mean(frame, n_threads), weights)
