"""The scores beside the baseline's, and how they were obtained."""

from dtcore.evaluation.tables import Grid
from dtcore.evaluation.trial import Trial
from dtcore.export.report.markup import element, folded, number, paragraph, side_by_side, table
from dtcore.export.text import rate_text

_MEANINGS = {
    "accuracy": ("Accuracy", "the share of the rows that were predicted right"),
    "balanced_accuracy": ("Balanced accuracy", "the same share within each class, averaged over the classes"),
    "weighted_accuracy": ("Weighted accuracy", "accuracy, with each row weighed as its class was in training"),
    "auc": ("AUC", "how often a row of a class gets a higher probability of it than another row does; 0.5 is chance"),
    "log_loss": ("Log loss", "how surprised the model was by the true classes; lower is better"),
    "cost": ("Cost a row", "the mean of the costs that were given for each kind of error; lower is better"),
    "r2": ("R\xb2", "the share of the target's variance that the model explains; 1 is perfect"),
    "rmse": ("Root mean square error", "a typical error, in which large ones count for more; lower is better"),
    "mae": ("Mean absolute error", "the mean size of an error; lower is better"),
    "pinball_loss": ("Pinball loss", "the error of a predicted quantile; lower is better"),
    "poisson_deviance": ("Poisson deviance", "the error of a predicted count; lower is better"),
    "gamma_deviance": ("Gamma deviance", "the error relative to the size of the target; lower is better"),
    "recall": ("Recall", "of the rows of a class, the share that the model found"),
    "precision": ("Precision", "of the rows that the model put in a class, the share that belong there"),
}
_IN_THE_SUMMARY = ("accuracy", "balanced_accuracy", "auc", "r2", "rmse", "mae")


def _method(trial: Trial) -> str:
    return paragraph(f"Scored on {trial.rows}. {trial.method}", "" if trial.is_held_out else "warning")


def _shown(name: str, value: float) -> str:
    """A perfect score is kept for a perfect model."""
    if name.endswith("accuracy"):
        return rate_text(value)
    return "> 0.999" if name in ("auc", "r2") and 0.999 < value < 1 else number(value, digits=3)


def summary_html(trial: Trial) -> str:
    """The main scores, the verdict, and how far to trust them."""
    result, cards = trial.evaluation, []
    for name in dict.fromkeys([result.judged_by, *filter(result.scores.__contains__, _IN_THE_SUMMARY)]):
        texts = _MEANINGS[name][0], _shown(name, result.scores[name]), f"baseline {_shown(name, result.baseline[name])}"
        cards.append(f'<div class="card">{"".join(map(element, ("span", "b", "span"), texts))}</div>')
    verdict = paragraph(result._verdict(), "verdict" if result._main.is_clear else "verdict warning")
    baseline = paragraph("The baseline ignores the columns, and gives every row the same answer.", "aside")
    # On rows that may have been fitted, beating the baseline shows nothing.
    is_telling = trial.is_held_out or not result._main.is_clear
    return f'{_method(trial)}<div class="cards">{"".join(cards)}</div>{verdict * is_telling}{baseline}'


def scores_html(trials: list[Trial]) -> str:
    """Each trial's scores, and the first one's classes."""
    parts = []
    for trial in trials:
        result = trial.evaluation
        parts += [_method(trial), table(result._score_grid()), *(paragraph(note, "aside") for note in result._notes)]
        if trial is trials[0] and result._confusion is not None:
            blocks = list(result._confusion.blocks())
            parts.append(side_by_side(*(table(block) for block in blocks if isinstance(block, Grid))))
            parts += [paragraph(block, "aside") for block in blocks if isinstance(block, str)]
    first = trials[0].evaluation
    names = [*first.scores, *(() if first._confusion is None else ("recall", "precision"))]
    meanings = Grid(["score", "meaning"], [[name, _MEANINGS[name][1]] for name in names], (0, 1))
    return "".join(parts) + folded("What the scores mean", table(meanings, "prose"))
