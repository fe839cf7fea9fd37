"""What the model is, its tree or rules, and the columns that it leans on."""

import reprlib
from typing import Any

import numpy as np
from numpy.typing import NDArray

from dtcore.data.schema import Schema
from dtcore.evaluation.tables import Grid, counted
from dtcore.export.pictures.abridge import Names
from dtcore.export.pictures.diagram import Diagram, View, diagram
from dtcore.export.pictures.inline_svg import inline_svg
from dtcore.export.pictures.page import outline_html, short_outline
from dtcore.export.report.markup import element, folded, paragraph, short_names, table
from dtcore.export.subject import Subject, bare
from dtcore.export.text import rate_text
from dtcore.rules.rule_list import RuleList
from dtcore.tree.predict import Ensemble
from dtcore.tree.tree_sum import TreeSum

_DRAWN_LEAVES, _LISTED_LEAVES, _LISTED_RULES = 12, 100, 30
_MOST_BARS = 15


def model_text(subject: Subject) -> str:
    """As "a decision tree of 9 leaves"."""
    model = subject.model
    if isinstance(model, RuleList):
        return f"a list of {counted(len(model) - 1, 'rule')}"
    if isinstance(model, TreeSum):
        return f"a sum of {counted(len(model.roots) - 1, 'boosted tree')}"
    if isinstance(model, Ensemble):
        return f"an ensemble of {counted(len(model.trees), 'tree')}"
    return f"a decision tree of {counted(bare(model).n_leaves, 'leaf', 'leaves')}"


def _rules_grid(drawn: Diagram) -> Grid:
    names = Names(drawn.subject)
    lines = [
        [
            condition or box.note,
            box.answer,
            *["" if box.rate is None else rate_text(box.rate)] * bool(drawn.outcome),
            box.size.removeprefix("support "),
        ]
        for _, condition, box in short_outline(drawn, names)
    ]
    return Grid(["rule", "answer", *[names.within(drawn.outcome)] * bool(drawn.outcome), "support"], lines, (0, 1))


def structure_html(subject: Subject, view: View) -> str:
    """The first rules, or the best splits of the first tree."""
    model = subject.model
    if isinstance(model, RuleList):
        words = "The first rule that holds for a row gives its answer. Its support is its training rows, by weight;"
        words += " where those are few, its rate is drawn towards an even chance."
        return paragraph(words) + table(_rules_grid(diagram(subject, view._replace(max_leaves=_LISTED_RULES))), "rules")
    if not (trees := subject.trees()):
        return paragraph("No round of boosting helped, so the model gives every row the same answer.")
    n_leaves = bare(trees[0][1]).n_leaves
    words = "Start at the top, and follow the branch that fits a row. The figures are from training."
    if isinstance(model, TreeSum):
        words = f"This is only the first of {counted(len(trees), 'tree')}. Each adds a small step to a row's score."
    elif isinstance(model, Ensemble):
        words = f"This is only the first of {counted(len(trees), 'tree')}. The model combines them, and they differ."
    if n_leaves > _DRAWN_LEAVES:
        words += f" The tree has {n_leaves:,} leaves; a dashed box stands for a part that is left out."
    drawing = inline_svg(diagram(subject, view._replace(max_leaves=_DRAWN_LEAVES)))
    hint = paragraph("Scroll sideways to see all of it.", "aside if-narrow") * (n_leaves > 3)
    html = f'{paragraph(words)}{hint}<div class="scrolls tree">{drawing}</div>'
    if len(trees) == 1 and n_leaves > 1:
        outline = outline_html(diagram(subject, view._replace(max_leaves=_LISTED_LEAVES)))
        extent = "The whole tree" if n_leaves <= _LISTED_LEAVES else f"The tree up to {_LISTED_LEAVES} leaves"
        html += folded(f"{extent}, as an outline", f'<div class="outline">{outline}</div>')
    return html


def importances_html(schema: Schema, importances: NDArray[np.float64], n_explained: int | None) -> str:
    n_used = int(np.count_nonzero(importances > 0))
    if not n_used:
        return paragraph("The model gains nothing from any column.")
    order = np.argsort(-importances, kind="stable")[: min(n_used, _MOST_BARS)].tolist()
    bars = "".join(
        f"{element('span', name)}{element('span', rate_text(share))}"
        f'<div style="width:{share / importances.max():.1%}"></div>'
        for name, share in zip(short_names([schema.label(j) for j in order]), importances[order].tolist(), strict=True)
    )
    rest = ""
    if n_more := n_used - len(order):
        rest = f"The remaining {rate_text(1 - importances[order].sum())} is from {counted(n_more, 'column')}. "
    caveat = "This shows what the model leans on, not what causes the outcome."
    opening = "Each column's share of what the model learned from the training rows."
    if n_explained:
        opening = "Each column's share of how far the columns move a prediction, either way."
        caveat += f" It is the mean size of the Shapley values of {counted(n_explained, 'row')} of the data below."
    return f'{paragraph(opening)}<div class="bars">{bars}</div>{paragraph(rest + caveat, "aside")}'


def options_html(call: str, options: dict[str, Any]) -> str:
    """`call` shows the options that differ from the defaults."""
    every = Grid(["option", "value"], [[name, reprlib.repr(value)] for name, value in options.items()], (0, 1))
    return f"<p>{element('code', call)}</p>{folded('Every option', table(every))}"
