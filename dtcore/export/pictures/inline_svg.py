"""A diagram as SVG for a web page. It needs no matplotlib, and its text stays text."""

import unicodedata
from html import escape

from dtcore.export.pictures.diagram import Diagram
from dtcore.export.pictures.layout import Size
from dtcore.export.pictures.sheet import LINE, LINE_WIDTH, ROUNDING, Rectangle, Style, Text, compose

_PIXELS_A_POINT = 1.6
_LEAST_SCALE = 0.72
"""In a window too narrow for this, the drawing scrolls."""
_LEADING = 1.2
_WIDTHS = dict.fromkeys(" \xa0.,:;'|!()[]/-fijlrtI", 0.38) | dict.fromkeys("mwMW%@&#<>=+\u2264\u2026\u2192", 0.95)


def _width(character: str) -> float:
    """In ems. The reader's font is unknown, so this allows for a wide one."""
    if unicodedata.east_asian_width(character) in "WF":
        return 1.05
    return _WIDTHS.get(character, 0.76 if character.isupper() else 0.62 if character.isascii() else 0.68)


def _measure(text: str, style: Style) -> Size:
    lines = text.split("\n")
    width = max(sum(map(_width, line)) for line in lines) * (1.1 if style.weight == "bold" else 1.0)
    return width * style.size, len(lines) * _LEADING * style.size + 1


def _rectangle(each: Rectangle) -> str:
    look = f' stroke="{LINE}"' * bool(each.outline) + f' rx="{ROUNDING}"' * (each.outline in ("solid", "dashed"))
    look += ' stroke-dasharray="2.5 1.5"' * (each.outline == "dashed")
    place = f'x="{each.left:.1f}" y="{each.top:.1f}" width="{each.width:.2f}" height="{each.height:.1f}"'
    return f'<rect {place} fill="{each.fill}"{look}/>'


def _text(each: Text) -> str:
    lines, style = each.text.split("\n"), each.style
    first = each.y + style.size * (0.35 - _LEADING * (len(lines) - 1) / 2)
    look = f'font-size="{style.size}" font-weight="{style.weight}" fill="{style.colour}"'
    look += ' text-anchor="middle"' * each.is_centred
    return "".join(
        f'<text x="{each.x:.1f}" y="{first + k * _LEADING * style.size:.1f}" {look}>{escape(line)}</text>'
        for k, line in enumerate(lines)
    )


def inline_svg(drawn: Diagram) -> str:
    sheet = compose(drawn, _measure)
    left, right, top, bottom = sheet.bounds()
    pixels = (right - left) * _PIXELS_A_POINT
    paths = "".join("M" + " ".join(f"{x:.1f},{y:.1f}" for x, y in points) for points in sheet.lines)
    return (
        f'<svg viewBox="{left:.1f} {top:.1f} {right - left:.1f} {bottom - top:.1f}" stroke-width="{LINE_WIDTH}"'
        f' style="max-width:{pixels:.0f}px;min-width:{pixels * _LEAST_SCALE:.0f}px">'
        f'<path d="{paths}" fill="none" stroke="{LINE}"/>'
        f"{''.join(map(_rectangle, sheet.rectangles))}{''.join(map(_text, sheet.texts))}</svg>"
    )
