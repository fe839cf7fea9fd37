"""Classification and regression: the targets, predictions and scores of any learner."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from dtcore.data.frame import Frame
from dtcore.models.learner import Learner
from dtcore.models.options import check_value, whole
from dtcore.tree.predict import cross_entropy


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


def r_squared(y: NDArray[np.float64], predicted: NDArray[np.float64], weights: NDArray[np.float64] | None) -> float:
    # Shifting keeps a constant target's variance at exactly 0; scaling keeps the squares within float64.
    shifted = y - y[0 if weights is None else weights.argmax()]
    scale = np.abs(shifted).max() or 1.0
    shifted /= scale
    variance = np.average((shifted - np.average(shifted, weights=weights)) ** 2, weights=weights)
    error = np.average(((y - predicted) / scale) ** 2, weights=weights)
    return float(1 - error / variance if variance else error == 0)
