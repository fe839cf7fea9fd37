"""Cross-validation of a whole learner: each row is predicted by a model that was fitted without its fold."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from dtcore.data.table import Table
from dtcore.data.warn import silenced
from dtcore.evaluation.predictions import ClassPredictions, Predictions, join
from dtcore.learners.cross_validation import deal_folds
from dtcore.models.learner import Learner
from dtcore.progress import progress_bar


def out_of_fold(
    model: Learner, X: Table, y: NDArray[Any], weights: NDArray[np.float64] | None, n_folds: int, seed: int
) -> tuple[Predictions, NDArray[np.intp]]:
    """The predictions for the rows that have weight, in order, and their folds. Each class is spread evenly.

    `model` was fitted on all these rows. It gives the options, and the classes, of which a fold's model may lack some.
    """
    rows = np.arange(len(y)) if weights is None else np.flatnonzero(weights)
    spec, whole = model._spec(), model._predictions(X[rows[:1]], y[rows[:1]])
    codes = spec.targets(y[rows], len(rows)) if spec.n_classes else None
    folds, parts = deal_folds(len(rows), codes, n_folds, seed), []
    # The fit on all the rows has given any warning about them.
    with silenced(), progress_bar(model.verbose, "cross-validating") as progress:
        for fold in range(n_folds):
            training, held = (
                (X[part], y[part], None if weights is None else weights[part])
                for part in (rows[folds != fold], rows[folds == fold])
            )
            classes = set() if codes is None else set(spec.classes[np.unique(codes[folds != fold])].tolist())
            try:
                part = _unfitted_twin(model, classes).fit(*training)._predictions(*held)
            except ValueError as error:
                raise ValueError(f"in fold {fold + 1} of {n_folds}: {error}") from error
            parts.append(_among_classes_of(whole, part) if isinstance(whole, ClassPredictions) else part)
            if progress:
                progress((fold + 1) / n_folds)
    return join(parts).take(np.argsort(np.argsort(folds, kind="stable"))), folds


def _unfitted_twin(model: Learner, classes: set[Any]) -> Any:
    """Its options name no class but these."""
    options: dict[str, Any] = model.get_params() | {"verbose": False}
    if costs := options.get("costs"):
        options["costs"] = {pair: cost for pair, cost in costs.items() if classes.issuperset(pair)}
    if isinstance(factors := options.get("class_weight"), Mapping):
        options["class_weight"] = {label: factor for label, factor in factors.items() if label in classes}
    return type(model)(**options)


def _among_classes_of(whole: ClassPredictions, part: ClassPredictions) -> ClassPredictions:
    position = {label: code for code, label in enumerate(whole.classes)}
    codes = np.array([position[label] for label in part.classes], np.intp)
    probabilities = None
    if whole.probabilities is not None:
        probabilities = np.zeros((len(part.true), whole.n_known))
        probabilities[:, codes[: part.n_known]] = part.probabilities
    recoded = replace(part, true=codes[part.true], predicted=codes[part.predicted], probabilities=probabilities)
    return replace(recoded, aim=whole.aim, classes=whole.classes, n_known=whole.n_known, costs=whole.costs)
