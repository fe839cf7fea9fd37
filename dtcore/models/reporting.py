"""From an estimator and its trials to the file of its report."""

import os
from dataclasses import replace
from typing import TYPE_CHECKING, Any

from dtcore.evaluation.predictions import ClassPredictions, Predictions
from dtcore.evaluation.result import Evaluation
from dtcore.evaluation.tables import counted
from dtcore.evaluation.trial import Trial
from dtcore.export.report.columns import described_columns
from dtcore.export.report.page import Data, Fitted, report_html
from dtcore.export.text import with_class_names
from dtcore.storage.atomic import replacing

if TYPE_CHECKING:
    from dtcore.models.learner import Learner

_METHODS = {
    True: "The report's author states that the model was not fitted on them.",
    False: "This flatters the model, which was fitted on these very rows: expect worse on new ones.",
    None: "It is not known whether the model was fitted on them. If it was, every score here flatters it.",
}
"""By whether the rows were held out."""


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
    fitted = Fitted(model._subject("html"), repr(model), model.get_params(), model.feature_importances_)
    data = Data(model._spec().frame(X, described_columns(fitted.importances)), rows, origin)
    page = report_html(fitted, data, trials, title, class_names, pos_label)
    with replacing(path) as file:
        file.write(page.encode(errors="backslashreplace"))
