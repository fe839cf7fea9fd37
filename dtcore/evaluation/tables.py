"""Small tables of figures, as text and as HTML."""

import math
from collections.abc import Iterable
from typing import NamedTuple

from dtcore.tree.query import show_name

_LONGEST_LABEL = 40


def counted(number: int, noun: str, plural: str | None = None) -> str:
    return f"{number:,} {noun if number == 1 else plural or noun + 's'}"


def figure(value: float) -> str:
    return f"{value:,}" if isinstance(value, int) else f"{value:.6g}" if abs(value) >= 10 else f"{value:.4g}"


def aligned_figure(value: float, beside: float = 0.0) -> str:
    """For a column: four decimals, unless it and the figure beside it are too large or small. A dash for NaN."""
    if math.isnan(value):
        return "-"
    size = max(abs(value), abs(beside))
    return f"{value:.4f}" if size == 0 or 0.01 <= size < 100 else figure(value)


def finite(figures: dict[str, float]) -> dict[str, float | None]:
    """For JSON, which has no infinity or NaN."""
    return {name: value if math.isfinite(value) else None for name, value in figures.items()}


def label(value: object) -> str:
    """A class on one short line. A long one loses its middle, since such names often differ only at one end."""
    text, half = show_name(str(value)), _LONGEST_LABEL // 2 - 2
    return text if len(text) <= _LONGEST_LABEL else f"{text[:half]}...{text[-half:]}"


class Grid(NamedTuple):
    """Cells of plain text, under a header."""

    header: list[str]
    rows: list[list[str]]
    text_columns: tuple[int, ...] = (0,)
    """These are set to the left, and the others, which hold figures, to the right."""

    def text(self) -> str:
        lines = [self.header, *self.rows]
        widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
        pads = [str.ljust if j in self.text_columns else str.rjust for j in range(len(widths))]
        padded = ([pad(cell, width) for pad, cell, width in zip(pads, line, widths, strict=True)] for line in lines)
        return "\n".join("  ".join(cells).rstrip() for cells in padded)

    def html(self) -> str:
        from html import escape  # Slow to import, and `import dtcore` loads this module.

        def line(tag: str, cells: list[str]) -> str:
            sides = ("left" if j in self.text_columns else "right" for j in range(len(cells)))
            parts = zip(sides, map(escape, cells), strict=True)
            return (
                "<tr>" + "".join(f'<{tag} style="text-align:{side}">{cell}</{tag}>' for side, cell in parts) + "</tr>"
            )

        body = "".join(line("td", cells) for cells in self.rows)
        return f"<table><thead>{line('th', self.header)}</thead><tbody>{body}</tbody></table>"


def as_text(blocks: Iterable[Grid | str]) -> str:
    return "\n\n".join(block if isinstance(block, str) else block.text() for block in blocks)
