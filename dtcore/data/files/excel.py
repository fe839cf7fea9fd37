"""Excel workbooks, through python-calamine: which sheet is meant, and its cells."""

import io
from typing import TYPE_CHECKING

from dtcore.data.files import xlsx
from dtcore.data.files.text import FileError, Source, open_bytes, place, shown

if TYPE_CHECKING:
    from python_calamine import CalamineSheet, CalamineWorkbook

_COMPOUND = b"\xd0\xcf\x11\xe0"
"""How an .xls file starts, and any workbook that has a password."""
_STARTS = (xlsx.ZIP, _COMPOUND, b"<")
"""The last is HTML or XML, which is refused."""


def is_plain_text(source: Source) -> bool:
    """Many programs give a workbook's suffix to a CSV or TSV file."""
    with open_bytes(source) as stream:
        return not stream.read(64).removeprefix(b"\xef\xbb\xbf").lstrip().startswith(_STARTS)


def read(source: Source, name: str | None) -> "tuple[CalamineSheet, list[str]]":
    """The sheet of this name, or else the only one that shows data; and warnings of its cells."""
    try:
        import python_calamine as calamine
    except ImportError:
        raise ImportError(
            "reading Excel files needs python-calamine, which comes with dtcore's `excel` extra"
        ) from None
    with open_bytes(source) as stream:
        content = stream.read()
    try:
        parts = xlsx.Parts(source, content)
        with calamine.load_workbook(io.BytesIO(content)) as book:
            sheet = _chosen(source, book, parts, name)
        return sheet, parts.formula_warnings(sheet.name)
    except (calamine.CalamineError, OSError, *xlsx.DAMAGE) as error:
        # Given bytes, the reader tries each format in turn, and does not say why they failed.
        advice = (
            "if it has a password, save a copy without one" if content.startswith(_COMPOUND) else "save it as .xlsx"
        )
        raise FileError(f"{place(source)}: not a readable Excel workbook ({error}); {advice}") from None


def _chosen(source: Source, book: "CalamineWorkbook", parts: xlsx.Parts, name: str | None) -> "CalamineSheet":
    from python_calamine import SheetTypeEnum, SheetVisibleEnum

    def load(name: str) -> "CalamineSheet":
        parts.check_extent(name)
        return book.get_sheet_by_name(name, load_merged_cells=True)

    grids = (each for each in book.sheets_metadata if each.typ == SheetTypeEnum.WorkSheet)
    is_visible = {each.name: each.visible == SheetVisibleEnum.Visible for each in grids}
    listing = ", ".join(shown(each) + " (hidden)" * (not visible) for each, visible in is_visible.items())
    if name is not None:
        if name not in is_visible:
            raise FileError(f"{place(source)}: no sheet {shown(name)}; the sheets are {listing}")
        return load(name)
    filled = (sheet for sheet in map(load, filter(is_visible.get, is_visible)) if sheet.height)
    if (first := next(filled, None)) is None:
        raise FileError(f"{place(source)}: no visible sheet holds data; the sheets are {listing}")
    if next(filled, None) is not None:
        raise FileError(f"{place(source)}: several sheets hold data; set the sheet option to one of {listing}")
    return first
