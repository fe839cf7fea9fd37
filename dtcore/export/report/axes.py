"""A small chart in SVG, with two linear axes."""

import math
from html import escape

from dtcore.export.pictures.palette import COLOURS, GREY, TRACK

Span = tuple[float, float]
_LEFT, _RIGHT, _TOP, _BOTTOM = 62, 372, 10, 280
_SUFFIXES = ((1e9, "B"), (1e6, "M"), (1e3, "k"))


def ticks(low: float, high: float) -> list[float]:
    """Two to six round numbers in the span."""
    unit = 10.0 ** math.floor(math.log10((high - low) / 5))
    step = next(factor * unit for factor in (1, 2, 5, 10, 20) if factor * unit * 5.5 >= high - low)
    return [k * step for k in range(math.ceil(low / step - 1e-9), math.floor(high / step + 1e-9) + 1)]


def _tick_labels(values: list[float], are_shares: bool) -> list[str]:
    if are_shares:
        return [f"{100 * value:.6g}%" for value in values]
    largest = max(map(abs, values))
    is_coarse = values[1] - values[0] >= 1e3 and largest < 1e12
    size, suffix = next((each for each in _SUFFIXES if is_coarse and each[0] <= largest), (1, ""))
    return [f"{value / size:.12g}{suffix}" if value else "0" for value in values]


class Axes:
    """Marks are given in the data's units, and must lie within the spans."""

    def __init__(self, x: Span, y: Span) -> None:
        self.x_span, self.y_span = x, y
        self._marks: list[str] = []

    def _x(self, value: float) -> float:
        low, high = self.x_span
        return round(_LEFT + (value - low) / (high - low) * (_RIGHT - _LEFT), 1)

    def _y(self, value: float) -> float:
        low, high = self.y_span
        return round(_BOTTOM - (value - low) / (high - low) * (_BOTTOM - _TOP), 1)

    def line(self, xs: list[float], ys: list[float], *, is_guide: bool = False) -> None:
        points = " ".join(f"{self._x(x)},{self._y(y)}" for x, y in zip(xs, ys, strict=True))
        look = 'stroke="#444" stroke-dasharray="5 4"' if is_guide else f'stroke="{COLOURS[0]}"'
        self._marks.append(f'<polyline points="{points}" fill="none" {look}/>')

    def dots(self, xs: list[float], ys: list[float], radius: float, opacity: float = 1.0) -> None:
        dots = (f'<circle cx="{self._x(x)}" cy="{self._y(y)}" r="{radius}"/>' for x, y in zip(xs, ys, strict=True))
        self._marks.append(f'<g fill="{COLOURS[0]}" fill-opacity="{opacity}">{"".join(dots)}</g>')

    def bar(self, left: float, right: float, height: float) -> None:
        outline = f"M{self._x(left)},{_BOTTOM}V{self._y(height)}H{self._x(right)}V{_BOTTOM}"
        self._marks.append(f'<path d="{outline}" fill="{COLOURS[0]}" stroke="#fff" stroke-width=".5"/>')

    def svg(self, x_title: str, y_title: str, shares: str = "") -> str:
        """`shares` names the axes, "x" and "y", that are in percent."""
        xs, ys, lines, texts = ticks(*self.x_span), ticks(*self.y_span), [], []
        x_labels, y_labels = _tick_labels(xs, "x" in shares), _tick_labels(ys, "y" in shares)
        stride = 1 + max(map(len, x_labels)) // 8
        for x, text in zip(xs[::stride], x_labels[::stride], strict=True):
            lines.append(f"M{self._x(x)},{_TOP}V{_BOTTOM}")
            texts.append(f'<text x="{self._x(x)}" y="{_BOTTOM + 17}">{text}</text>')
        for y, text in zip(ys, y_labels, strict=True):
            lines.append(f"M{_LEFT},{self._y(y)}H{_RIGHT}")
            texts.append(f'<text x="{_LEFT - 6}" y="{self._y(y) + 4:.1f}" text-anchor="end">{text}</text>')
        edge = min(0, _LEFT - 26 - 8 * max(map(len, y_labels)))
        return (
            f'<svg class="chart" viewBox="{edge} 0 {_RIGHT + 24 - edge} {_BOTTOM + 44}" font-size="12"'
            f' text-anchor="middle" fill="#444"><path d="{"".join(lines)}" stroke="{TRACK}"/>'
            f'<path d="M{_LEFT},{_TOP}V{_BOTTOM}H{_RIGHT}" fill="none" stroke="{GREY}"/>{"".join(self._marks + texts)}'
            f'<text x="{(_LEFT + _RIGHT) // 2}" y="{_BOTTOM + 38}">{escape(x_title)}</text>'
            f'<text transform="translate({edge + 12},{(_TOP + _BOTTOM) // 2}) rotate(-90)">'
            f"{escape(y_title)}</text></svg>"
        )
