"""A diagram's texts cut to size and wrapped for drawing. Texts that differ still do."""

import textwrap
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import replace
from os.path import commonprefix
from typing import NamedTuple

from dtcore.export.pictures.diagram import Diagram
from dtcore.export.pictures.palette import shade
from dtcore.export.subject import Subject
from dtcore.export.text import rate_text
from dtcore.tree.query import show_name
from dtcore.tree.tree_sum import TreeSum

NAME, HEADING, KEY = 90, 230, 40
"""The most characters of a name in a box or on an arrow, of a box's heading, and of a name in the legend."""
_WIDTH, _LABEL_WIDTH, _FOOTNOTE_WIDTH = 26, 23, 90
_AROUND, _PLACES = 6, 3
"""The characters kept on each side of a place where texts differ, and the most such places."""


def shortened(texts: Iterable[str], size: int) -> dict[str, str]:
    """Each text in about `size` characters: its start and its end, and more only where others would look the same."""
    spans = {
        text: [(0, len(text))] if len(text) <= size else [(0, size * 2 // 3), (len(text) - size // 3 + 1, len(text))]
        for text in texts
    }
    for n_places in range(_PLACES + 1):
        groups = defaultdict(list)
        for text, kept in spans.items():
            groups[_excerpt(text, kept)].append(text)
        if len(groups) == len(spans) or n_places == _PLACES:
            break
        for group in groups.values():
            place = len(commonprefix(group))  # noqa: RUF071 (These are not paths.)
            for text in group if len(group) > 1 else ():
                spans[text].append((max(place - _AROUND, 0), place + _AROUND))
    return {
        text: short + f" #{number}" * (len(group) > 1)
        for short, group in groups.items()
        for number, text in enumerate(group, 1)
    }


def _excerpt(text: str, spans: list[tuple[int, int]]) -> str:
    parts, done = [], 0
    for start, stop in sorted(spans):
        parts += ["\u2026" * (start > done), text[max(start, done) : stop]]
        done = max(done, stop)
    return "".join(parts)


class Names:
    """Shortens the model's names within a text. Were the text cut as a whole, only a number might tell two apart."""

    def __init__(self, subject: Subject) -> None:
        schema = subject.schema
        names = [*(schema.names or ()), *subject.classes, *(level for each in schema.columns for level in each.levels)]
        long = [name for name in (*names, subject.target) if isinstance(name, str) and len(name) > NAME]
        quoted = (repr(name)[1:-1] for name in long if name.isprintable() and name == name.strip())
        self.short = shortened([*map(show_name, long), *quoted], NAME)
        self.lengths: dict[str, set[int]] = defaultdict(set)
        for name in self.short:
            self.lengths[name[:NAME]].add(len(name))

    def within(self, text: str) -> str:
        at = 0
        while self.short and at < len(text) - NAME:
            names = (text[at : at + length] for length in self.lengths.get(text[at : at + NAME], ()))
            name = max(filter(self.short.__contains__, names), key=len, default=text[at])
            short = self.short.get(name, name)
            text, at = text[:at] + short + text[at + len(name) :], at + len(short)
        return text


def _wrapped(text: str, width: int) -> str:
    return text if len(text) <= width else textwrap.fill(text, width, break_on_hyphens=False)


class BoxText(NamedTuple):
    """How a box is drawn."""

    heading: str
    figure: str
    """The rate, or the mean of a node that asks."""
    small: str
    fill: str


def abridged(drawn: Diagram) -> tuple[Diagram, list[BoxText]]:
    """The diagram with short labels, notes and legend, and what is written in each box.

    The legend gains the caption and other headings, which have no colour.
    """
    subject, names = drawn.subject, Names(drawn.subject)
    headings = [names.within(box.question or box.brief or box.answer) for box in drawn.boxes]
    short, boxes, texts = shortened(headings, HEADING), [], []
    keys = shortened((show_name(str(label)) for label in subject.classes), KEY)
    outcome = keys.get(drawn.outcome) or shortened([drawn.outcome], KEY)[drawn.outcome]
    top_rate = max(box.rate or 0 for box in drawn.boxes)
    has_means = not subject.classes and not isinstance(subject.model, TreeSum)
    for box, heading in zip(drawn.boxes, headings, strict=True):
        arrows = [each._replace(label=_wrapped(names.within(each.label), _LABEL_WIDTH)) for each in box.arrows]
        boxes.append(replace(box, arrows=arrows))
        figure, fill = f"mean {box.answer}" * bool(has_means and box.question), "#ffffff" if box.question else "#f4f5f7"
        if box.rate is not None:
            figure, fill = f"{outcome}: {rate_text(box.rate)}", shade(box.rate / (top_rate or 1))
        arrow = "\u2192\xa0" * (box.rate is not None and not box.question)  # Marks a leaf, as grey would.
        small = "\n".join(filter(None, (box.size, box.note)))
        texts.append(BoxText(arrow + _wrapped(short[heading], _WIDTH), _wrapped(figure, _WIDTH), small, fill))
    legend = [(colour, keys.get(name, name)) for colour, name in drawn.legend]
    if legend and subject.target:
        target = show_name(subject.target)
        legend.insert(0, ("", f"{shortened([target], NAME)[target]}:"))
    if top_rate:
        legend += [("", "shading:"), (shade(0), "0%"), (shade(1), rate_text(top_rate))]
    notes = tuple(_wrapped(names.within(note), _FOOTNOTE_WIDTH) for note in drawn.footnotes)
    legend = [("", _wrapped(names.within(drawn.caption), _FOOTNOTE_WIDTH))] * bool(drawn.caption) + legend
    return drawn._replace(boxes=boxes, legend=legend, footnotes=notes), texts
