"""From an estimator and its trials to the file of its report."""

import os
from dataclasses import replace
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from dtcore.data.frame import take
from dtcore.evaluation.predictions import ClassPredictions, Predictions
from dtcore.evaluation.result import Evaluation
from dtcore.evaluation.tables import counted
from dtcore.evaluation.trial import Trial
from dtcore.export.report.columns import described_columns
from dtcore.export.report.page import Data, Fitted, report_html
from dtcore.export.text import with_class_names
from dtcore.models.attribution import NoShapleyValues, mean_sizes
from dtcore.storage.atomic import replacing
from dtcore.threads import count_threads

if TYPE_CHECKING:
    from dtcore.models.learner import Learner

_METHODS = {
    True: "The report's author states that the model was not fitted on them.",
    False: "This flatters the model, which was fitted on these very rows: expect worse on new ones.",
    None: "It is not known whether the model was fitted on them. If it was, every score here flatters it.",
}
"""By whether the rows were held out."""
_FEWEST_ROWS, _MOST_ROWS, _NODE_VISITS = 100, 2000, 200_000_000
"""The rows whose Shapley values are averaged: within these bounds, as many as take a second or two."""


def given_trial(model: "Learner", X: Any, y: Any, sample_weight: Any, held_out: bool | None, class_names: Any) -> Trial:
    """Of rows that the caller chose, with any names in place of the classes."""
    rows = model._predictions(X, y, sample_weight)
    names = with_class_names(model._subject(), class_names).classes
    if isinstance(rows, ClassPredictions):
        rows = replace(rows, classes=names + rows.classes[len(names) :])
    evaluation = Evaluation(rows)
    kind = {True: "held-out row", False: "training row", None: "row"}[held_out]
    return Trial(counted(evaluation.n_rows, kind), _METHODS[held_out], rows, evaluation, bool(held_out))


def write_report(
    model: "Learner",
    path: str | os.PathLike[str],
    described: tuple[Any, Predictions, str],
    trials: list[Trial],
    title: str | None = None,
    class_names: Any = None,
    pos_label: Any = None,
) -> None:
    """`described` is a table, the predictions for it, and what to call it. The best trial comes first."""
    X, rows, origin = described
    fitted = Fitted(model._subject("html"), repr(model), model.get_params(), *_importances(model, X, rows))
    data = Data(model._spec().frame(X, described_columns(fitted.importances)), rows, origin)
    page = report_html(fitted, data, trials, title, class_names, pos_label)
    with replacing(path) as file:
        file.write(page.encode(errors="backslashreplace"))


def _importances(model: "Learner", X: Any, rows: Predictions) -> tuple[NDArray[np.float64], int | None]:
    """Each column's share of the Shapley values of some rows, and how many rows. Without those, of the training gain.

    Gain is the poorer guide: a forest gains most from columns of many values, even if they are noise.
    """
    try:
        shapley = model._shapley()
    except NoShapleyValues:
        return model.feature_importances_, None
    weights = np.ones(len(rows.true)) if rows.weights is None else rows.weights / rows.weights.max()
    present, size = np.flatnonzero(weights), min(max(_NODE_VISITS // shapley.n_nodes, _FEWEST_ROWS), _MOST_ROWS)
    drawn = np.random.default_rng(0).choice(present, min(size, len(present)), replace=False)
    frame, n_threads = take(model._encode(X)[0], drawn), count_threads(model.n_jobs)
    shares = np.zeros(model.n_features_in_)
    weights = weights[drawn] / weights[drawn].sum()
    shares[shapley.columns] = mean_sizes(shapley, frame, model._decide(frame, n_threads), weights, n_threads)
    return shares / (shares.sum() or 1.0), len(drawn)
