"""The predictor of gradient boosting."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from dtcore.data.frame import Frame
from dtcore.evaluation.predictions import Aim
from dtcore.learners.gradient.losses import REGRESSION_LOSSES
from dtcore.models.predictors import Predictor
from dtcore.models.saved import require, take
from dtcore.models.spec import DataSpec
from dtcore.tree.arrays import TreeArrays
from dtcore.tree.lookups import Lookup, widened_schema
from dtcore.tree.tree_sum import TreeSum
from dtcore.tree.validate import validate_sum

_SCORE_OF_LOSS = {"absolute_error": "mae", "poisson": "poisson_deviance", "gamma": "gamma_deviance"}


@dataclass(eq=False, repr=False)
class SumPredictor(Predictor):
    """A sum of trees, and what a warm start must know of its making."""

    model: TreeSum
    loss: str
    """In words, with any quantile."""
    directions: dict[int, int]
    """The monotonic limits that every round has kept."""
    training_losses: NDArray[np.float64]
    """Before the first round, and after each."""
    heldout_losses: NDArray[np.float64]
    """Likewise, with NaN where there were no held-out rows; empty if there never were any."""

    def attributes(self) -> dict[str, Any]:
        scores = {"train_score_": 0 - self.training_losses, "validation_score_": 0 - self.heldout_losses}
        return {"n_estimators_": self.model.n_rounds, **scores}

    def regression_aim(self) -> Aim:
        if (quantile := self.loss.removeprefix(REGRESSION_LOSSES["quantile"].format(""))) != self.loss:
            return Aim("pinball_loss", float(quantile))
        by_words = {REGRESSION_LOSSES[loss]: score for loss, score in _SCORE_OF_LOSS.items()}
        return Aim(by_words.get(self.loss, "rmse"))

    def scores(self, frame: Frame, n_threads: int) -> NDArray[np.float64]:
        """scores x rows."""
        return self.model.scores(self.model.widen(frame), n_threads)

    def stages(self, frame: Frame, n_threads: int) -> Iterator[NDArray[np.float64]]:
        return self.model.stages(self.model.widen(frame), n_threads)

    def predict_proba(self, frame: Frame, n_threads: int) -> NDArray[np.float64]:
        return self.model.predict(self.model.widen(frame), n_threads)

    predict_mean = predict_proba

    def predict_class(self, frame: Frame, n_threads: int) -> NDArray[np.intp]:
        return self.model.predict_class(self.model.widen(frame), n_threads)

    def predict_top_k(self, frame: Frame, k: int, n_threads: int) -> tuple[NDArray[np.intp], NDArray[np.float64]]:
        probabilities = self.predict_proba(frame, n_threads)
        codes = np.argsort(-probabilities, axis=1, kind="stable")[:, :k]
        return codes, np.take_along_axis(probabilities, codes, axis=1)

    def label_probability(self, frame: Frame, labels: NDArray[Any], n_threads: int) -> NDArray[np.float64]:
        return np.where(labels >= 0, self.predict_proba(frame, n_threads)[np.arange(len(labels)), labels], 0.0)

    def apply(self, frame: Frame, n_threads: int) -> NDArray[np.intp]:
        return np.subtract(self.model.leaves(self.model.widen(frame)), self.model.roots[:-1], dtype=np.intp)

    def importances(self) -> NDArray[np.float64]:
        arrays, n_columns = self.model.arrays, len(self.model.wide_schema.columns)
        gains = np.bincount(arrays.column + 1, arrays.gain / (arrays.gain.max() or 1.0), n_columns + 1)[1:]
        return self.model.by_user_column(np.asarray(gains / (gains.sum() or 1.0), np.float64))

    def state(self) -> dict[str, Any]:
        model = self.model
        return {
            "nodes": dict(vars(model.arrays)),
            "baseline": model.baseline,
            "link": model.link,
            "lookups": [dict(vars(each)) for each in model.lookups],
            "loss": self.loss,
            "directions": self.directions,
            "training_losses": self.training_losses,
            "heldout_losses": self.heldout_losses,
        }

    @classmethod
    def restore(cls, state: Mapping[str, Any], spec: DataSpec) -> Self:
        link, n_classes = take(state, "link", str), spec.n_classes
        require(link in {0: ("identity", "exp"), 2: ("logistic",)}.get(n_classes, ("softmax",)), "link")
        baseline = _take_numbers(state, "baseline", n_classes if link == "softmax" else 1)
        require(bool(np.isfinite(baseline).all()), "baseline")
        lookups = tuple(Lookup(**each) for each in take(state, "lookups", list))
        require(all(each.is_sound(spec.schema) for each in lookups), "target statistics")
        arrays = TreeArrays(**take(state, "nodes", dict))
        validate_sum(arrays, widened_schema(spec.schema, lookups), len(baseline))
        model = TreeSum(arrays, baseline, link, spec.schema, lookups)
        training = _take_numbers(state, "training_losses", model.n_rounds + 1)
        heldout = _take_numbers(state, "heldout_losses", 0, model.n_rounds + 1)
        return cls(model, take(state, "loss", str), take(state, "directions", dict), training, heldout)


def _take_numbers(state: Mapping[str, Any], name: str, *lengths: int) -> NDArray[np.float64]:
    numbers: NDArray[np.float64] = take(state, name, np.ndarray)
    require(numbers.dtype == np.float64 and numbers.ndim == 1 and len(numbers) in lengths, name.replace("_", " "))
    return numbers
