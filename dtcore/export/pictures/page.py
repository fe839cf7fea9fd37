"""A model as HTML: a page that draws only the rows that are open, and a small outline without scripts for notebooks."""

from dataclasses import replace
from html import escape
from importlib.resources import files
from string import Template
from typing import Any

from dtcore.export.data import script_json
from dtcore.export.pictures.abridge import Names, shortened
from dtcore.export.pictures.diagram import MAX_LEVELS, Box, Diagram, View, diagram, diagrams
from dtcore.export.subject import Subject, bare
from dtcore.export.text import rate_text
from dtcore.rules.rule_list import RuleList
from dtcore.tree.query import show_name

MAX_LEAVES = 100_000
"""Shared among a page's trees, unless more are asked for."""
NOTEBOOK_LEAVES = 30
_LONGEST_LINE = 400


def _outline(drawn: Diagram) -> list[tuple[int, str, Box]]:
    """Depth, condition and box, in reading order."""
    boxes = drawn.boxes
    if drawn.rules is not None:
        rows = []
        for number, (*asked, last) in enumerate(drawn.rules, 1):
            premise = " AND ".join(boxes[each].question for each in asked)
            rows.append((0, f"{number}. IF {premise}" if asked else "" if boxes[last].note else "ELSE", boxes[last]))
        return rows
    rows, stack = [], [(0, drawn.caption or "all rows", boxes[0])]
    while stack:
        rows.append(stack.pop())
        depth, _, box = rows[-1]
        stack += [(depth + 1, arrow.condition, boxes[arrow.target]) for arrow in reversed(box.arrows)]
    return rows


def _title(subject: Subject) -> str:
    model = subject.model
    if isinstance(model, RuleList):
        size = f"{len(model) - 1:,} rules"
    else:
        trees = subject.trees()
        size = f"{len(trees):,} trees, " * (len(trees) > 1) + f"{sum(bare(t).n_leaves for _, t in trees):,} leaves"
    return escape(subject.title + (f" for {show_name(subject.target)}" if subject.target else "") + f": {size}")


def _legend(drawn: Diagram) -> str:
    keys = " ".join(f'<span style="color:{colour}">&#9632;</span>&nbsp;{escape(name)}' for colour, name in drawn.legend)
    return "<br/>".join([keys, *map(escape, drawn.footnotes)])


def _rate(drawn: Diagram, box: Box) -> str:
    return "" if box.rate is None else f"({drawn.outcome}: {rate_text(box.rate)})"


def to_html(
    subject: Subject,
    max_depth: int | None = None,
    max_leaves: int | None = None,
    max_levels: int | None = MAX_LEVELS,
    class_names: Any = None,
    pos_label: Any = None,
) -> str:
    """One page that loads nothing else. `max_leaves` is for each tree."""
    trees = subject.trees()
    max_leaves = max(MAX_LEAVES // max(len(trees), 1), 2) if max_leaves is None else max_leaves
    every = list(diagrams(subject, View(max_depth, max_leaves, 0, max_levels, class_names, pos_label)))
    rows: list[Any] = [
        [
            depth,
            condition,
            box.answer,
            _rate(drawn, box),
            f"{box.size} {box.note}".strip(),
            [[c, round(s, 3)] for c, s in box.bar],
        ]
        for drawn in every
        for depth, condition, box in _outline(drawn)
    ]
    first = every[0]._replace(footnotes=tuple(dict.fromkeys(note for drawn in every for note in drawn.footnotes)))
    # Each regression tree has a scale of its own.
    legend = _legend(first if subject.classes or len(trees) == 1 else first._replace(legend=first.legend[:2]))
    template = Template(files(__package__).joinpath("page.template").read_text(encoding="ascii"))
    page = template.substitute(title=_title(subject), legend=legend, rows=script_json(rows))
    return page.encode("ascii", "xmlcharrefreplace").decode()


def notebook_html(subject: Subject) -> str:
    """The best splits, of an ensemble's first tree, as nested <details>."""
    outline = outline_html(diagram(subject, View(max_leaves=NOTEBOOK_LEAVES)))
    opening = '<div class="tex2jax_ignore mathjax_ignore" style="font:13px/1.7 sans-serif">'
    return f"{opening}<b>{_title(subject)}</b>{outline}</div>"


def short_outline(drawn: Diagram, names: Names) -> list[tuple[int, str, Box]]:
    """Depth, condition and box, in reading order, with conditions and answers of a bounded length."""
    outline = _outline(drawn)
    within = {text: names.within(text) for _, condition, box in outline for text in (condition, box.answer)}
    short = shortened(within.values(), _LONGEST_LINE)
    return [
        (depth, short[within[text]], replace(box, answer=short[within[box.answer]])) for depth, text, box in outline
    ]


def outline_html(drawn: Diagram) -> str:
    """The legend, and a line for each node or rule. It needs no scripts or style sheet, and cuts long names."""
    names = Names(drawn.subject)
    drawn = drawn._replace(
        legend=[(colour, names.within(name)) for colour, name in drawn.legend],
        outcome=names.within(drawn.outcome),
        footnotes=tuple(map(names.within, drawn.footnotes)),
    )
    out = [f"<div>{_legend(drawn)}</div>"]
    n_open = 0
    for depth, condition, box in short_outline(drawn, names):
        out.append("</div></details>" * (n_open - depth))
        bar = "".join(f'<span style="background:{colour};width:{share:.1%}"></span>' for colour, share in box.bar)
        row = (
            f'<span style="display:inline-flex;width:60px;height:9px;margin-right:6px">{bar}</span>{escape(condition)}'
            f" &rarr; <b>{escape(box.answer)}</b> {escape(_rate(drawn, box))}"
            f' <span style="opacity:.65">{escape(f"{box.size} {box.note}")}</span>'
        )
        opens = bool(box.arrows) and drawn.rules is None
        if opens:
            summary = f'<summary style="display:list-item;cursor:pointer">{row}</summary>'
            out.append(f'<details{" open" * (depth < 2)}>{summary}<div style="margin-left:1.3em">')
        else:
            out.append(f'<div style="margin-left:1.05em">{row}</div>')
        n_open = depth + opens
    return "".join(out) + "</div></details>" * n_open
