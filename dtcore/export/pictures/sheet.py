"""A diagram laid out as texts, rectangles and lines, for matplotlib or SVG to draw. Lengths are in points."""

from collections.abc import Callable
from itertools import pairwise
from typing import NamedTuple

from dtcore.export.pictures.abridge import BoxText, abridged
from dtcore.export.pictures.diagram import Box, Diagram
from dtcore.export.pictures.layout import DROP, Size, place_rules, place_tree


class Style(NamedTuple):
    size: float
    colour: str = "#1a1a1a"
    weight: str = "normal"


class Text(NamedTuple):
    """y is its middle, and x its middle or its left edge."""

    x: float
    y: float
    text: str
    style: Style
    is_centred: bool


class Rectangle(NamedTuple):
    left: float
    top: float
    width: float
    height: float
    fill: str
    outline: str = ""
    """A box, which has round corners, is "solid" or "dashed". A square of the legend is a "key"."""


HEADING, LABEL, SMALL = Style(8.5, weight="bold"), Style(7.5), Style(7.0, "#484848")
LINE, LINE_WIDTH, ROUNDING = "#80868b", 0.7, 3.0
PAD, BAR, LEAST_WIDTH, MARGIN = 4.0, 6.0, 52.0, 6.0
MAX_BOXES = 2000


class Sheet:
    """Collects marks, since their scale is known only when all are placed. y runs down."""

    def __init__(self, measure: Callable[[str, Style], Size]) -> None:
        self.texts: list[Text] = []
        self.rectangles: list[Rectangle] = []
        self.lines: list[tuple[tuple[float, float], ...]] = []
        self._corners: list[tuple[float, float]] = []
        self._measure = measure

    def measure(self, text: str, style: Style) -> Size:
        return self._measure(text, style) if text else (0.0, 0.0)

    def text(self, x: float, top: float, text: str, style: Style, is_centred: bool = True) -> float:
        """Returns its height."""
        width, height = self.measure(text, style)
        if text:
            self.texts.append(Text(x, top + height / 2, text, style, is_centred))
            left = x - width / 2 * is_centred
            self._corners += [(left, top), (left + width, top + height)]
        return height

    def rectangle(self, left: float, top: float, width: float, height: float, fill: str, outline: str = "") -> None:
        self.rectangles.append(Rectangle(left, top, width, height, fill, outline))
        self._corners += [(left, top), (left + width, top + height)]

    def line(self, *points: tuple[float, float]) -> None:
        self.lines.append(points)

    def size(self, box: Box, text: BoxText) -> Size:
        widths, heights = zip(*map(self.measure, text[:3], (HEADING, LABEL, SMALL)), strict=True)
        return max(*widths, LEAST_WIDTH) + 2 * PAD, sum(heights) + (BAR + 3) * bool(box.bar) + 2 * PAD

    def box(self, box: Box, text: BoxText, x: float, top: float, size: Size) -> None:
        self.rectangle(x - size[0] / 2, top, *size, text.fill, "dashed" if box.note else "solid")
        top += PAD + self.text(x, top + PAD, text.heading, HEADING)
        top += self.text(x, top, text.figure, LABEL)
        left = x - LEAST_WIDTH / 2
        for colour, share in box.bar:
            self.rectangle(left, top + 1, share * LEAST_WIDTH, BAR, colour)
            left += share * LEAST_WIDTH
        self.text(x, top + (BAR + 3) * bool(box.bar), text.small, SMALL)

    def bounds(self, margin: float = MARGIN) -> tuple[float, float, float, float]:
        """Left, right, top and bottom."""
        xs, ys = zip(*self._corners, strict=True)
        return min(xs) - margin, max(xs) + margin, min(ys) - margin, max(ys) + margin


def compose(drawn: Diagram, measure: Callable[[str, Style], Size]) -> Sheet:
    """`measure` gives the room that a text takes."""
    if len(drawn.boxes) > MAX_BOXES:
        raise ValueError(
            f"a picture holds {MAX_BOXES:,} boxes, not {len(drawn.boxes):,}: lower max_leaves, or use html"
        )
    sheet, (drawn, texts) = Sheet(measure), abridged(drawn)
    sizes = list(map(sheet.size, drawn.boxes, texts))
    places = _draw_tree(sheet, drawn, sizes) if drawn.rules is None else _draw_rules(sheet, drawn.rules, sizes)
    for box, text, place, size in zip(drawn.boxes, texts, places, sizes, strict=True):
        sheet.box(box, text, *place, size)
    _draw_legend(sheet, drawn)
    return sheet


def _draw_tree(sheet: Sheet, drawn: Diagram, sizes: list[Size]) -> list[tuple[float, float]]:
    labels = [""] * len(sizes)
    for box in drawn.boxes:
        for arrow in box.arrows:
            labels[arrow.target] = arrow.label
    label_sizes = [sheet.measure(label, LABEL) for label in labels]
    places = place_tree(drawn, sizes, label_sizes)
    floors: dict[float, float] = {}
    for (_, top), (_, height) in zip(places, sizes, strict=True):
        floors[top] = max(floors.get(top, 0), top + height)
    for box, (x, top), (_, height) in zip(drawn.boxes, places, sizes, strict=True):
        for arrow in box.arrows:
            (end, below), turn = places[arrow.target], floors[top] + DROP / 2
            above = below - label_sizes[arrow.target][1] - 1
            sheet.line((x, top + height), (x, turn), (end, turn), (end, above))
            sheet.text(end, above, labels[arrow.target], LABEL)
    return places


def _draw_rules(sheet: Sheet, rules: list[list[int]], sizes: list[Size]) -> list[tuple[float, float]]:
    places = place_rules(rules, sizes)
    for row, following in pairwise(rules):
        turn = max(places[index][1] + sizes[index][1] for index in row) + DROP / 2
        for index in row[:-1] or row:
            (x, top), (width, height), (start, below) = places[index], sizes[index], places[following[0]]
            sheet.line((x, top + height), (x, turn), (start, turn), (start, below))
            sheet.text(x + 7, top + height, "no", SMALL)
            if index != row[-1]:
                left, middle = places[index + 1][0] - sizes[index + 1][0] / 2, top + height / 2
                sheet.line((x + width / 2, middle), (left, middle))
                sheet.text(x + width / 2 + 13, middle - 10, "yes", SMALL)
    return places


def _draw_legend(sheet: Sheet, drawn: Diagram) -> None:
    left, right, _, bottom = sheet.bounds(0)
    x, top = left, bottom + 10
    for colour, name in drawn.legend:
        width, indent = sheet.measure(name, LABEL)[0], 10 * bool(colour)
        if x > left and (not colour or x + indent + width > max(right, left + 200)):
            x, top = left, sheet.bounds(0)[3] + 2
        if colour:
            sheet.rectangle(x, top + 1, 7, 7, colour, "key")
        sheet.text(x + indent, top, name, LABEL, is_centred=False)
        x += indent + width + (10 if colour else 5)
    for note in drawn.footnotes:
        sheet.text(left, sheet.bounds(0)[3] + 3, note, SMALL, is_centred=False)
