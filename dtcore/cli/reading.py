"""The flags that say how a file is written."""

from argparse import ArgumentParser, BooleanOptionalAction, Namespace
from collections.abc import Iterable
from typing import Any, cast

from dtcore.data.files.options import FORMATS, ReadOptions
from dtcore.data.files.read import TableFile


def add_arguments(parser: ArgumentParser) -> None:
    add = parser.add_argument_group("reading the data (found from the file unless given)").add_argument
    add("--format", choices=FORMATS)
    add("--sheet", metavar="NAME", help="of an Excel workbook; needed if several hold data")
    add("--separator", metavar="CHAR", type=_separator, help="between cells; 'tab' for a tab")
    add("--decimal", metavar="MARK", choices=(".", ","), help="'.' or ','")
    add("--encoding", metavar="NAME")
    add("--header", action=BooleanOptionalAction, help="without one, the columns are x0, x1, ...")
    add("--skip-lines", metavar="N", type=int, help="lines above the header")
    add("--quotes", action=BooleanOptionalAction, help="whether double quotes enclose cells")
    add("--missing", metavar="TEXT", action="append", help="another text that means missing; may be repeated")
    add("--date-format", metavar="PATTERN", help="such as %%d/%%m/%%Y")


def _separator(text: str) -> str:
    return "\t" if text in ("tab", r"\t") else text


def open_table(path: str, args: Namespace, model: Any = None, target: str | None = None) -> TableFile:
    given = {name: getattr(args, name) for name in ReadOptions.__annotations__ if getattr(args, name) is not None}
    return TableFile(path, cast(ReadOptions, given), model, [target] if target else [])


def column_names(file: TableFile, given: Iterable[str]) -> list[str]:
    """The columns named by a flag's values. Commas part names, unless the whole value is a name."""
    parts = (part for value in given for part in ([value] if value in file.names else value.split(",")))
    return [file.find(part.strip() if part not in file.names else part) for part in parts]
