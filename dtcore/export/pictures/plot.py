"""A model drawn with matplotlib."""

import io
from functools import partial
from itertools import pairwise
from typing import Any

from dtcore.export.pictures.abridge import abridged, box_text
from dtcore.export.pictures.diagram import Box, Diagram, diagram
from dtcore.export.pictures.layout import DROP, Size, place_rules, place_tree
from dtcore.export.subject import Subject

try:
    from matplotlib import patches
    from matplotlib.backends.backend_agg import FigureCanvasAgg
    from matplotlib.figure import Figure
except ImportError as error:
    raise ImportError("pictures need matplotlib, which comes with dtcore's `plot` extra") from error

LITERAL: dict[str, Any] = {"parse_math": False, "usetex": False}
"""Users' text is not TeX."""
HEADING: dict[str, Any] = {"fontsize": 8.5, "fontweight": "bold", "color": "#1a1a1a"}
LABEL: dict[str, Any] = {"fontsize": 7.5, "color": "#1a1a1a"}
SMALL: dict[str, Any] = {"fontsize": 7.0, "color": "#555555"}
LINE = "#80868b"
PAD, BAR, LEAST_WIDTH, MARGIN = 4.0, 6.0, 52.0, 6.0
MAX_BOXES = 2000
MAX_PIXELS = 30_000
"""Of a PNG's longer side."""


class _Sheet:
    """Collects marks in points, since their scale is known only when all are placed."""

    def __init__(self) -> None:
        self.texts: list[tuple[float, float, str, dict[str, Any]]] = []
        self.shapes: list[Any] = []
        self.corners: list[tuple[float, float]] = []
        figure = Figure(dpi=720)  # At a low resolution, hinting would distort the widths.
        figure.set_size_inches(0.1, 0.1)
        self.renderer: Any = FigureCanvasAgg(figure).get_renderer()  # type: ignore[no-untyped-call]
        self.ruler = figure.text(0, 0, "", **LITERAL)

    def measure(self, text: str, style: dict[str, Any]) -> Size:
        if not text:
            return 0.0, 0.0
        self.ruler.set(**{"text": text, "fontweight": "normal"} | style)
        extent = self.ruler.get_window_extent(self.renderer)
        return extent.width / 10 * 1.04, extent.height / 10 + 2

    def text(self, x: float, top: float, text: str, style: dict[str, Any]) -> float:
        """Centred on x. Returns its height."""
        width, height = self.measure(text, style)
        if text:
            self.texts.append((x, top + height / 2, text, style))
            self.corners += [(x - width / 2, top), (x + width / 2, top + height)]
        return height

    def rectangle(self, left: float, top: float, width: float, height: float, colour: str) -> None:
        self.shapes.append(patches.Rectangle((left, top), width, height, facecolor=colour, linewidth=0))
        self.corners.append((left, top))

    def line(self, *points: tuple[float, float]) -> None:
        self.shapes.append(patches.Polygon(points, closed=False, fill=False, edgecolor=LINE, linewidth=0.7))

    def size(self, box: Box) -> Size:
        heading, small = (self.measure(*each) for each in zip(box_text(box), (HEADING, SMALL), strict=True))
        width, height = max(heading[0], small[0], LEAST_WIDTH), heading[1] + small[1] + (BAR + 3) * bool(box.bar)
        return width + 2 * PAD, height + 2 * PAD

    def box(self, box: Box, x: float, top: float, size: Size) -> None:
        (width, height), (heading, small) = size, box_text(box)
        look: dict[str, Any] = {
            "facecolor": "white" if box.question else "#f4f5f7",
            "linestyle": "--" if box.note else "-",
        }
        corner, shape = (x - width / 2, top), "round,pad=0,rounding_size=3"
        self.shapes.append(patches.FancyBboxPatch(corner, width, height, shape, edgecolor=LINE, linewidth=0.7, **look))
        self.corners += [corner, (x + width / 2, top + height)]
        top += PAD + self.text(x, top + PAD, heading, HEADING)
        left = x - LEAST_WIDTH / 2
        for colour, share in box.bar:
            self.rectangle(left, top + 1, share * LEAST_WIDTH, BAR, colour)
            left += share * LEAST_WIDTH
        self.text(x, top + (BAR + 3) * bool(box.bar), small, SMALL)

    def bounds(self) -> tuple[float, float, float, float]:
        xs, ys = zip(*self.corners, strict=True)
        return min(xs), max(xs), min(ys), max(ys)


def _draw_tree(sheet: _Sheet, drawn: Diagram, sizes: list[Size]) -> list[tuple[float, float]]:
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


def _draw_rules(sheet: _Sheet, rules: list[list[int]], sizes: list[Size]) -> list[tuple[float, float]]:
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


def _compose(subject: Subject, max_depth: int | None, max_leaves: int | None, tree: int) -> _Sheet:
    drawn = diagram(subject, max_depth, max_leaves, tree)
    if len(drawn.boxes) > MAX_BOXES:
        raise ValueError(
            f"a picture holds {MAX_BOXES:,} boxes, not {len(drawn.boxes):,}: lower max_leaves, or use html"
        )
    sheet, drawn = _Sheet(), abridged(drawn, subject)
    sizes = [sheet.size(box) for box in drawn.boxes]
    places = _draw_tree(sheet, drawn, sizes) if drawn.rules is None else _draw_rules(sheet, drawn.rules, sizes)
    for box, place, size in zip(drawn.boxes, places, sizes, strict=True):
        sheet.box(box, *place, size)
    left, right, _, bottom = sheet.bounds()
    x, top = left, bottom + 10
    for colour, name in [("none", drawn.caption)] * bool(drawn.caption) + drawn.legend:
        width = sheet.measure(name, LABEL)[0]
        if x > left and x + 10 + width > max(right, left + 200):
            x, top = left, top + 12
        sheet.rectangle(x, top + 1, 7, 7, colour)
        sheet.text(x + 10 + width / 2, top, name, LABEL)
        x += width + 20
    sheet.text(left + sheet.measure(drawn.footnote, SMALL)[0] / 2, top + 14, drawn.footnote, SMALL)
    return sheet


def _put(sheet: _Sheet, ax: Any, fit_figure: bool) -> None:
    left, right, top, bottom = sheet.bounds()
    width, height = right - left + 2 * MARGIN, bottom - top + 2 * MARGIN
    if fit_figure:
        ax.figure.set_size_inches(width / 72, height / 72)
    room = ax.get_window_extent()
    scale = min(room.width / width, room.height / height) * 72 / ax.figure.dpi
    ax.set(xlim=(left - MARGIN, right + MARGIN), ylim=(bottom + MARGIN, top - MARGIN), aspect="equal")
    ax.set_axis_off()
    # The drawing brings its own paper, since a style's background, or a page behind a clear figure, may be dark.
    ax.add_artist(patches.Rectangle((0, 0), 1, 1, transform=ax.transAxes, facecolor="white", linewidth=0, zorder=0))
    for shape in sheet.shapes:
        shape.set_linewidth(shape.get_linewidth() * scale)
        ax.add_artist(shape)
    for x, y, text, style in sheet.texts:
        ax.text(x, y, text, ha="center", va="center", **LITERAL, **style | {"fontsize": style["fontsize"] * scale})


def plot(subject: Subject, max_depth: int | None, max_leaves: int | None, tree: int, ax: Any) -> Any:
    """On `ax`, scaled to fit it, or on a new pyplot figure of the drawing's own size."""
    sheet, new = _compose(subject, max_depth, max_leaves, tree), ax is None
    if new:
        from matplotlib import pyplot

        ax = pyplot.figure().add_axes((0, 0, 1, 1))
    _put(sheet, ax, new)
    return ax


def _file(
    format: str, subject: Subject, max_depth: int | None = None, max_leaves: int | None = 16, tree: int = 0
) -> bytes | str:
    """Leaves pyplot and its windows alone."""
    figure, out = Figure(), io.BytesIO()
    _put(_compose(subject, max_depth, max_leaves, tree), figure.add_axes((0, 0, 1, 1)), True)
    figure.savefig(out, format=format, dpi=min(200, MAX_PIXELS / max(figure.get_size_inches())), facecolor="white")
    return out.getvalue().decode() if format == "svg" else out.getvalue()


to_png = partial(_file, "png")
to_pdf = partial(_file, "pdf")
to_svg = partial(_file, "svg")
