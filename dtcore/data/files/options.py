"""What a caller may say of how a file is written. What is absent or None is found from the file."""

from collections.abc import Iterable
from typing import TypedDict

import numpy as np

FORMATS = ("csv", "arff", "c45", "parquet", "excel")


class ReadOptions(TypedDict, total=False):
    format: str | None
    sheet: str | None
    separator: str | None
    decimal: str | None
    encoding: str | None
    header: bool | None
    skip_lines: int | None
    quotes: bool | None
    missing: str | Iterable[str]
    date_format: str | None


def check_options(options: ReadOptions) -> None:
    if unknown := options.keys() - ReadOptions.__annotations__.keys():
        raise TypeError(f"unknown option {min(unknown)!r}; the options are {', '.join(ReadOptions.__annotations__)}")
    choices = {"format": FORMATS, "decimal": (".", ","), "header": (True, False), "quotes": (True, False)}
    for name, allowed in choices.items():
        value = options.get(name)
        if value is not None and not (isinstance(value, str | bool) and value in allowed):
            raise ValueError(f"{name} must be one of {', '.join(map(repr, allowed))}, got {value!r}")
    if not isinstance(sheet := options.get("sheet"), str | None):
        raise ValueError(f"sheet must be a sheet's name, got {sheet!r}")
    separator = options.get("separator")
    if separator is not None and (not isinstance(separator, str) or len(separator) != 1 or separator in '"\r\n\0'):
        raise ValueError(f"separator must be one character, not a quote or a line end, got {separator!r}")
    skip_lines = options.get("skip_lines")
    if skip_lines is not None and not (isinstance(skip_lines, int | np.integer) and 0 <= skip_lines < 2**63):
        raise ValueError(f"skip_lines must be a whole number, 0 or more, got {skip_lines!r}")
