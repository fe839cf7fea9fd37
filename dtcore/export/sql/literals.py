"""Numbers and texts in SQL."""

import math
from collections.abc import Iterable
from fractions import Fraction

from dtcore.export.program import checked_text


def number(value: float) -> str:
    """A literal that is read as this very float64. Without an exponent, DuckDB would read a decimal."""
    if math.isinf(value):
        return "-9e999" if value < 0 else "9e999"
    if 0 < abs(value) < 1e-280:  # SQLite scales such literals in two rounded steps.
        return f"({number(math.ldexp(value, 600))} * {number(2.0**-600)})"
    text = repr(value)
    # SQLite's reader can be a hair off, so digits that lie near the next float are not safe.
    if abs(Fraction(text) - Fraction(value)) > 0.45 * (abs(value) - math.nextafter(abs(value), 0)):
        text = f"{value:.17e}"
    return text if "e" in text else text.removesuffix(".0") + "e0"


def quoted(text: str, quote: str = "'") -> str:
    return quote + checked_text(text, "SQL").replace(quote, quote * 2) + quote


def postgres_number(value: float) -> str:
    """A bare literal would be a numeric, whose sums and products round otherwise."""
    return f"'{value}'::float8" if math.isinf(value) else f"{value!r}::float8"


def postgres_text(text: str) -> str:
    """Only in an E string does a backslash mean the same under either setting of standard_conforming_strings."""
    return "E" + quoted(text).replace("\\", "\\\\") if "\\" in text else quoted(text)


def among(value: str, literals: Iterable[str]) -> str:
    listed = list(dict.fromkeys(literals))
    if len(listed) > 1:
        return f"{value} IN ({', '.join(listed)})"
    return f"{value} = {listed[0]}" if listed else "1 = 0"
