"""A model drawn with matplotlib."""

import io
from functools import partial
from typing import Any

from dtcore.export.pictures.diagram import MAX_LEVELS, View, diagram
from dtcore.export.pictures.layout import Size
from dtcore.export.pictures.sheet import LINE, LINE_WIDTH, ROUNDING, Rectangle, Sheet, Style, compose
from dtcore.export.subject import Subject

try:
    from matplotlib import patches
    from matplotlib.backends.backend_agg import FigureCanvasAgg
    from matplotlib.figure import Figure
except ImportError as error:
    raise ImportError("pictures need matplotlib, which comes with dtcore's `plot` extra") from error

LITERAL: dict[str, Any] = {"parse_math": False, "usetex": False}
"""Users' text is not TeX."""
MAX_PIXELS = 30_000
"""Of a PNG's longer side."""


def _font(style: Style, scale: float = 1.0) -> dict[str, Any]:
    return {"fontsize": style.size * scale, "fontweight": style.weight, "color": style.colour}


def _compose(subject: Subject, view: View) -> Sheet:
    figure = Figure(dpi=720)  # At a low resolution, hinting would distort the widths.
    figure.set_size_inches(0.1, 0.1)
    renderer: Any = FigureCanvasAgg(figure).get_renderer()  # type: ignore[no-untyped-call]
    ruler = figure.text(0, 0, "", **LITERAL)

    def measure(text: str, style: Style) -> Size:
        ruler.set(text=text, **_font(style))
        extent = ruler.get_window_extent(renderer)
        return extent.width / 10 * 1.04, extent.height / 10 + 2

    return compose(diagram(subject, view), measure)


def _patch(each: Rectangle, line_width: float) -> Any:
    place = (each.left, each.top), each.width, each.height
    look: dict[str, Any] = {"facecolor": each.fill, "edgecolor": LINE, "linewidth": line_width * bool(each.outline)}
    if each.outline in ("solid", "dashed"):
        return patches.FancyBboxPatch(*place, f"round,pad=0,rounding_size={ROUNDING}", linestyle=each.outline, **look)
    return patches.Rectangle(*place, **look)


def _put(sheet: Sheet, ax: Any, fit_figure: bool) -> None:
    left, right, top, bottom = sheet.bounds()
    width, height = right - left, bottom - top
    if fit_figure:
        ax.figure.set_size_inches(width / 72, height / 72)
    room = ax.get_window_extent()
    scale = min(room.width / width, room.height / height) * 72 / ax.figure.dpi
    ax.set(xlim=(left, right), ylim=(bottom, top), aspect="equal")
    ax.set_axis_off()
    # The drawing brings its own paper, since a style's background, or a page behind a clear figure, may be dark.
    ax.add_artist(patches.Rectangle((0, 0), 1, 1, transform=ax.transAxes, facecolor="white", linewidth=0, zorder=0))
    for points in sheet.lines:
        ax.add_artist(patches.Polygon(points, closed=False, fill=False, edgecolor=LINE, linewidth=LINE_WIDTH * scale))
    for each in sheet.rectangles:
        ax.add_artist(_patch(each, LINE_WIDTH * scale))
    for x, y, text, style, is_centred in sheet.texts:
        ax.text(x, y, text, ha="center" if is_centred else "left", va="center", **LITERAL, **_font(style, scale))


def plot(subject: Subject, view: View, ax: Any) -> Any:
    """On `ax`, scaled to fit it, or on a new pyplot figure of the drawing's own size."""
    sheet, new = _compose(subject, view), ax is None
    if new:
        from matplotlib import pyplot

        ax = pyplot.figure().add_axes((0, 0, 1, 1))
    _put(sheet, ax, new)
    return ax


def _file(
    format: str,
    subject: Subject,
    max_depth: int | None = None,
    max_leaves: int | None = 16,
    tree: int = 0,
    max_levels: int | None = MAX_LEVELS,
    class_names: Any = None,
    pos_label: Any = None,
) -> bytes | str:
    """Leaves pyplot and its windows alone."""
    figure, out = Figure(), io.BytesIO()
    view = View(max_depth, max_leaves, tree, max_levels, class_names, pos_label)
    _put(_compose(subject, view), figure.add_axes((0, 0, 1, 1)), True)
    figure.savefig(out, format=format, dpi=min(200, MAX_PIXELS / max(figure.get_size_inches())), facecolor="white")
    return out.getvalue().decode() if format == "svg" else out.getvalue()


to_png = partial(_file, "png")
to_pdf = partial(_file, "pdf")
to_svg = partial(_file, "svg")
