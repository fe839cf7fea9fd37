"""A diagram's texts cut to size and wrapped for drawing. Texts that differ still do."""

import textwrap
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import replace
from os.path import commonprefix

from dtcore.export.pictures.diagram import Box, Diagram
from dtcore.export.subject import Subject
from dtcore.tree.query import show_name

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


class _Names:
    """Shortens the model's names within a text. Were the text cut as a whole, only a number might tell two apart."""

    def __init__(self, subject: Subject) -> None:
        schema = subject.schema
        names = [*(schema.names or ()), *subject.classes, *(level for each in schema.columns for level in each.levels)]
        self.short = shortened((show_name(name) for name in names if isinstance(name, str) and len(name) > NAME), NAME)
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


def abridged(drawn: Diagram, subject: Subject) -> Diagram:
    names = _Names(subject)
    headings = [names.within(box.question or box.answer) for box in drawn.boxes]
    short, boxes = shortened(headings, HEADING), []
    for box, heading in zip(drawn.boxes, headings, strict=True):
        arrows = [each._replace(label=_wrapped(names.within(each.label), _LABEL_WIDTH)) for each in box.arrows]
        text = _wrapped(short[heading], _WIDTH)
        boxes.append(replace(box, question=text, arrows=arrows) if box.question else replace(box, answer=text))
    keys = shortened((show_name(str(label)) for label in subject.classes), KEY)
    legend = [(colour, keys.get(name, name)) for colour, name in drawn.legend]
    return drawn._replace(boxes=boxes, legend=legend, footnote=_wrapped(names.within(drawn.footnote), _FOOTNOTE_WIDTH))


def box_text(box: Box) -> tuple[str, str]:
    """The heading of a drawn box, and the small print."""
    return box.question or box.answer, "\n".join(filter(None, (box.size, box.note)))
