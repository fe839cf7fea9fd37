"""The report's sections, in order."""

from html import escape
from importlib.resources import files
from string import Template
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from dtcore.data.frame import Frame
from dtcore.evaluation.metrics import class_totals
from dtcore.evaluation.predictions import ClassPredictions, Predictions
from dtcore.evaluation.tables import counted
from dtcore.evaluation.trial import Trial
from dtcore.export.pictures.diagram import View
from dtcore.export.pictures.palette import Palette, class_of_interest
from dtcore.export.report.calibration import calibration_html
from dtcore.export.report.columns import columns_grid, described_columns, target_text
from dtcore.export.report.errors import errors_html
from dtcore.export.report.markup import element, paragraph, section, short_names, table
from dtcore.export.report.model import importances_html, model_text, options_html, structure_html
from dtcore.export.report.scores import scores_html, summary_html
from dtcore.export.subject import Subject
from dtcore.rules.rule_list import RuleList
from dtcore.tree.tree_sum import TreeSum


class Fitted(NamedTuple):
    """What the report tells of the model."""

    subject: Subject
    call: str
    """As the estimator prints itself."""
    options: dict[str, Any]
    importances: NDArray[np.float64]
    n_explained: int | None
    """The rows whose Shapley values gave the importances; None if those are `feature_importances_`."""


class Data(NamedTuple):
    """The rows that the report describes."""

    frame: Frame
    """It holds the `described_columns`."""
    rows: Predictions
    origin: str
    """What they are, as in "the training data"."""


def report_html(
    fitted: Fitted, data: Data, trials: list[Trial], title: str | None, class_names: Any, pos_label: Any
) -> str:
    """The first trial is the most trustworthy: the summary and the charts are of its rows.

    Any class names must already stand in the predictions.
    """
    subject, main = fitted.subject, trials[0]
    target = short_names([subject.target])[0] if subject.target else "the target"
    rated = _rated_class(subject, data.rows, pos_label)
    has_rates = rated is not None and not isinstance(subject.model, TreeSum)
    view = View(class_names=class_names, pos_label=subject.classes[rated or 0] if has_rates else None)
    what = f"The model is {model_text(subject)}. It predicts {target} from"
    structure = "The rules" if isinstance(subject.model, RuleList) else "The tree"
    sections = [
        paragraph(f"{what} {counted(len(subject.schema.columns), 'column')}.", "lead") + summary_html(main),
        section(structure, structure_html(subject, view)),
        section("The columns that matter", importances_html(subject.schema, fitted.importances, fitted.n_explained)),
        section("Scores", scores_html(trials)),
        _chart_section(fitted, main, rated, target),
        section("The data", _data_html(fitted, data, target)),
        section("The model and its options", options_html(fitted.call, fitted.options)),
    ]
    title = title or (f"Predicting {target}" if subject.target else "Model report")
    template = Template(files(__package__).joinpath("page.template").read_text(encoding="ascii"))
    return template.substitute(title=escape(title), body=element("h1", title) + "".join(sections))


def _rated_class(subject: Subject, rows: Predictions, pos_label: Any) -> int | None:
    """As in the model's pictures. A boosted model's have none, so there the rows tell which class is rare."""
    if isinstance(rows, ClassPredictions) and not isinstance(subject.model, TreeSum):
        return Palette(subject, pos_label=pos_label).rated
    if isinstance(rows, ClassPredictions):
        return class_of_interest(subject.classes, class_totals(rows, rows.true), pos_label)
    if pos_label is not None:
        raise ValueError("pos_label is for classifiers, and this model predicts numbers")
    return None


def _chart_section(fitted: Fitted, trial: Trial, rated: int | None, target: str) -> str:
    rows = trial.predictions.present()
    notes = [f"Measured on {trial.rows}{'' if rows.weights is None else ', each by its weight'}."]
    if not trial.is_held_out:
        notes.append("Any that the model was fitted on make this look better than it is.")
    if not isinstance(rows, ClassPredictions):
        return section("Errors", errors_html(rows), paragraph(" ".join(notes), "aside"))
    if fitted.options.get("class_weight") is not None:
        notes.append("The model was fitted with class weights, which shift its probabilities on purpose.")
    outcome = "" if rated is None else f"{target} being {short_names([rows.classes[rated]])[0]}"
    return section("Calibration", calibration_html(rows, rated, outcome), paragraph(" ".join(notes), "aside"))


def _data_html(fitted: Fitted, data: Data, target: str) -> str:
    schema, columns = fitted.subject.schema, described_columns(fitted.importances)
    words = (
        f"This describes {data.origin}: {counted(data.frame.n_rows, 'row')}, {counted(len(schema.columns), 'column')}."
    )
    if data.rows.weights is not None:
        words += " The rows have weights, which this section ignores."
    if len(columns) < len(schema.columns):
        words += f" Only the {len(columns)} columns that matter most are listed."
    values = paragraph(f"Values of {target}: {target_text(data.rows)}.")
    return paragraph(words) + values + table(columns_grid(data.frame, schema, columns), "prose")
