"""The page's texts and elements. All text is escaped; only an argument named `html` is not."""

from html import escape

from dtcore.evaluation.tables import Grid
from dtcore.export.pictures.abridge import shortened
from dtcore.tree.query import show_name, show_number

_LONGEST_NAME = 60


def number(value: float, digits: int = 6) -> str:
    """Up to 9999 there is no comma, since it may be a year."""
    return show_number(value, digits, "," * (abs(value) >= 1e4))


def short_names(values: list[object]) -> list[str]:
    """Each on one short line, and different if they were."""
    names = [show_name(str(value)) for value in values]
    return list(map(shortened(names, _LONGEST_NAME).__getitem__, names))


def element(tag: str, text: str, css_class: str = "") -> str:
    attribute = f' class="{css_class}"' * bool(css_class)
    return f"<{tag}{attribute}>{escape(text)}</{tag}>"


def paragraph(text: str, css_class: str = "") -> str:
    return element("p", text, css_class)


def table(grid: Grid, css_class: str = "") -> str:
    return f'<div class="scrolls {css_class}">{grid.html()}</div>'


def side_by_side(*html: str) -> str:
    """They stack in a narrow window."""
    return f'<div class="beside">{"".join(html)}</div>'


def folded(summary: str, html: str) -> str:
    return f"<details>{element('summary', summary)}{html}</details>"


def section(heading: str, *html: str) -> str:
    return f"<section>{element('h2', heading)}{''.join(html)}</section>\n"
