"""What python-calamine does not tell of an .xlsx file: the memory it would take, and the formulas without values."""

import io
import re
import zlib
from functools import cached_property
from posixpath import join, normpath
from xml.etree import ElementTree
from zipfile import BadZipFile, ZipFile

from dtcore.data.files.text import FREE_BYTES, MAX_RATIO, FileError, Source, place, shown

ZIP = b"PK\x03\x04"
DAMAGE = (BadZipFile, EOFError, ElementTree.ParseError, KeyError, RuntimeError, UnicodeError, zlib.error)
"""What reading a damaged archive raises."""
FREE_CELLS = 2**23
"""The rectangle around a sheet's filled cells may have so many, plus one for each byte of the sheet's XML."""

_BOOK = "xl/workbook.xml"
_DIMENSION = re.compile(rb'<dimension ref="\w+:([A-Z]{1,3})(\d{1,9})"')
_FILLED = re.compile(rb'<c r="([A-Z]{1,3})(\d{1,9})"[^<>]*(?<!/)><(?!/)')
_FORMULA = re.compile(rb'<c r="(\w+)"([^<>]*)><f\b[^<>]*(?:/>|>[^<]*</f>)(?:<v>([^<]*))?')
_RECALCULATES = re.compile(rb'fullCalcOnLoad="(1|true)"')


def column_letters(column: int) -> str:
    """A for 0, and AA for 26."""
    return (column_letters(column // 26 - 1) if column >= 26 else "") + chr(ord("A") + column % 26)


def _area(letters: bytes, row: bytes) -> int:
    """The cells from A1 to this one."""
    return int(row) * sum((letter - ord("@")) * 26**power for power, letter in enumerate(reversed(letters)))


class Parts:
    """The XML inside a workbook. Other formats have none, and pass every check."""

    def __init__(self, source: Source, content: bytes) -> None:
        self.source = source
        self._archive = ZipFile(io.BytesIO(content)) if content.startswith(ZIP) else None
        sizes = (each.file_size for each in self._archive.infolist()) if self._archive else ()
        if sum(sizes) > FREE_BYTES + MAX_RATIO * len(content):
            raise FileError(f"{place(source)}: unpacks to over {MAX_RATIO} times its size; save the sheet as CSV")

    def _read(self, path: str) -> bytes:
        return self._archive.read(path) if self._archive and path in self._archive.namelist() else b""

    @cached_property
    def _paths(self) -> dict[str | None, str]:
        """Of each sheet's XML, by the sheet's name."""
        if not (book := self._read(_BOOK)):
            return {}
        links = ElementTree.fromstring(self._read("xl/_rels/workbook.xml.rels"))
        targets = {link.get("Id"): normpath(join("/xl", link.get("Target", "")))[1:] for link in links}
        sheets = ElementTree.fromstring(book).iterfind("{*}sheets/{*}sheet")
        return {
            each.get("name"): targets.get(value, "")
            for each in sheets
            for key, value in each.items()
            if key[-3:] == "}id"
        }

    def check_extent(self, sheet: str) -> None:
        """The reader allocates the whole rectangle, so one stray cell can cost it gigabytes."""
        xml = self._read(self._paths.get(sheet, ""))
        limit, stated = FREE_CELLS + len(xml), _DIMENSION.search(xml, 0, 4096)
        if stated and _area(*stated.groups()) <= limit:
            return
        # The stated dimension also spans cells that are only formatted, and those cost nothing.
        right = bottom = (b"A", b"1")
        for letters, row in map(re.Match.groups, _FILLED.finditer(xml)):
            bottom = letters, row
            if (len(letters), letters) > (len(right[0]), right[0]):
                right = bottom
        if (area := _area(right[0], bottom[1])) > limit:
            cells = " and ".join(dict.fromkeys(b"".join(cell).decode() for cell in (right, bottom)))
            raise FileError(
                f"{place(self.source)}: sheet {shown(sheet)} reaches as far as {cells}, and so spans {area:,} cells "
                "that are nearly all empty; delete what lies outside the table"
            )

    def formula_warnings(self, sheet: str) -> list[str]:
        """Programs that write a formula do not work it out. They store no value, or 0 and a request to recalculate."""
        xml = self._read(self._paths.get(sheet, ""))
        if b"</f>" not in xml:
            return []
        where, advice = f"{place(self.source)}: the formula in", "open the workbook in a spreadsheet and save it"
        first, all_zero = b"", True
        for cell, attributes, value in map(re.Match.groups, _FORMULA.finditer(xml)):
            if not value and b't="str"' not in attributes:  # A formula may well give the empty text.
                return [f"{where} {cell.decode()} has no stored value, so it and its like are missing; {advice}"]
            first, all_zero = first or cell, all_zero and value == b"0"
        if first and all_zero and _RECALCULATES.search(self._read(_BOOK)):
            return [f"{where} {first.decode()} is stored as 0, as are all the others, and so it is read; {advice}"]
        return []
