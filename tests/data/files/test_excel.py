"""A workbook gives the table that the same data gives in CSV, or a message that names the cause."""

import csv
import datetime as dt
import gzip
import io
import random
import sys
import warnings
import zipfile
from pathlib import Path

import numpy as np
import pytest

from dtcore import TreeClassifier, read_table
from dtcore.cli import main

pytest.importorskip("python_calamine")
openpyxl, xlsxwriter = pytest.importorskip("openpyxl"), pytest.importorskip("xlsxwriter")
pytestmark = pytest.mark.filterwarnings("error")

HERE = Path(__file__).parent
ROWS = [
    ["id", "zip", "size", "as text", "day", "seen", "ok", "note", 2024, "label"],
    [1e12, "00501", 1.234, "7", dt.date(2024, 2, 29), dt.datetime(2024, 1, 2, 3, 4, 5), True, 'a, "b"', 1, 0.0],
    [2.0, "02134", "#N/A", 8, dt.date(1950, 1, 1), dt.datetime(2024, 1, 3), False, "two\nlines", 2, 1.0],
    [3.0, "10001", -1e-9, " 9 ", None, dt.datetime(2024, 1, 3, 0, 0, 0, 250_000), None, " \u6728 ", 3, 1.0],
]
SMALL = [["a", "b"], [1, "x"], [2, "y"]]


def by_openpyxl(path, sheets, top=0, left=0, since_1904=False):
    book = openpyxl.Workbook()
    book.remove(book.active)
    if since_1904:
        book.epoch = openpyxl.utils.datetime.MAC_EPOCH
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        for i, row in enumerate(rows):
            for j, cell in enumerate(row):
                sheet.cell(top + i + 1, left + j + 1, cell)
    book.save(path)
    return path


def by_xlsxwriter(path, sheets, top=0, left=0, since_1904=False):
    with xlsxwriter.Workbook(path, {"default_date_format": "dd/mm/yyyy", "date_1904": since_1904}) as book:
        for name, rows in sheets.items():
            sheet = book.add_worksheet(name)
            for i, row in enumerate(rows):
                sheet.write_row(top + i, left, row)
    return path


@pytest.fixture
def book(tmp_path):
    """Writes the rows, lets `change` alter the sheet, and gives the path."""

    def book(rows, change=None, **others):
        path = by_openpyxl(tmp_path / "t.xlsx", {"data": rows, **others})
        if change:
            opened = openpyxl.load_workbook(path)
            change(opened["data"])
            opened.save(path)
        return path

    return book


def as_csv(path, rows):
    with path.open("w", encoding="utf-8", newline="") as file:
        csv.writer(file).writerows([int(x) if type(x) is float and x % 1 == 0 else x for x in row] for row in rows)
    return path


def contents(X):
    return {name: (X[name].dtype, list(map(repr, X[name].tolist()))) for name in X.columns}


def lists(X):
    return {name: X[name].tolist() for name in X.columns}


@pytest.mark.parametrize("write", [by_openpyxl, by_xlsxwriter])
@pytest.mark.parametrize("layout", [{}, {"top": 3, "left": 2}, {"since_1904": True}])
def test_a_workbook_is_read_as_its_csv(write, layout, tmp_path):
    paths = write(tmp_path / "t.xlsm", {"data": ROWS}, **layout), as_csv(tmp_path / "t.csv", ROWS)
    (X, y), (expected, labels) = (read_table(path, "label", categorical=["zip"]) for path in paths)
    assert contents(X) == contents(expected)
    assert y.dtype == np.int64 and y.tolist() == labels.tolist() == [0, 1, 1]
    assert X["zip"][0] == "00501" and X["day"][0] == np.datetime64("2024-02-29") and X["2024"].tolist() == [1, 2, 3]
    model = TreeClassifier().fit(X, y)
    assert model.export("json") == TreeClassifier().fit(expected, labels).export("json")
    assert model.predict(read_table(paths[0], schema=model)).tolist() == [0, 1, 1]


def test_the_old_format(tmp_path):
    """rows.xls is ROWS, written by openpyxl and saved again by LibreOffice."""
    assert contents(read_table(HERE / "rows.xls")) == contents(read_table(as_csv(tmp_path / "t.csv", ROWS)))


def test_titles_margins_gaps_and_formatted_cells_are_no_data(book):
    def change(sheet):
        sheet.merge_cells("A1:F2")
        for cell in ("C9", "H400", "XFD1048576"):
            sheet[cell].number_format = "0.00"

    rows = [["Sales in 2024"], [], [], *([None, None, a, None, b] for a, b in SMALL), [None, None, " "]]
    for options in ({}, {"skip_lines": 2}):
        assert lists(read_table(book(rows, change), **options)) == {"a": [1, 2], "b": ["x", "y"]}
    assert lists(read_table(book(rows), skip_lines=4, header=False)) == {"x0": [1, 2], "x1": ["x", "y"]}


def test_the_header_is_found_above_sparse_rows_and_distant_notes(book):
    rows = [["Sales", None, None, None, "draft"], [], ["a", "b", "c"], [1], [2], [3, "x", "y"]]
    assert lists(read_table(book(rows))) == {"a": [1, 2, 3], "b": [None, None, "x"], "c": [None, None, "y"]}
    with pytest.raises(ValueError, match="line 1: column C has no name, but C5 holds 'note'"):
        read_table(book([*SMALL, [], *[[None, None, "note"]] * 5]))


def test_a_sheet_is_chosen_by_name_or_by_being_the_only_one(book):
    path = book(SMALL, other=[["c"], [3]], empty=[])
    assert lists(read_table(path, sheet="other")) == {"c": [3]}
    for options, message in [
        ({}, "several sheets hold data; set the sheet option to one of 'data', 'other', 'empty'"),
        ({"sheet": "Data"}, "no sheet 'Data'; the sheets are 'data', 'other', 'empty'"),
        ({"sheet": "empty"}, "sheet 'empty' is empty"),
        ({"sheet": 0}, "sheet must be a sheet's name"),
    ]:
        with pytest.raises(ValueError, match=message):
            read_table(path, **options)

    def hide(sheet):
        sheet.sheet_state = "hidden"

    path = book(SMALL, hide, empty=[], other=[["c"], [3]])
    assert list(read_table(path)) == ["c"] and list(read_table(path, sheet="data")) == ["a", "b"]
    with pytest.raises(ValueError, match=r"no visible sheet holds data; the sheets are 'data' \(hidden\), 'empty'"):
        read_table(book(SMALL, hide, empty=[]))


def test_merged_cells(book):
    def merge(sheet):
        for cells in ("A1:A2", "B1:C1", "A3:A4"):
            sheet.merge_cells(cells)

    path = book([["town", "score"], [None, "art", "law"], ["Ely", 1, 2], [None, 3, 4], [None, 5, 6]], merge)
    with pytest.raises(ValueError, match=r"line 1: the merged cells B1:C1 give several columns one name.*skip lines"):
        read_table(path)
    assert lists(read_table(path, skip_lines=1)) == {"town": ["Ely", "Ely", None], "art": [1, 3, 5], "law": [2, 4, 6]}


def test_a_message_names_the_row_of_the_sheet(book):
    path = book([[], ["a", "b"], *([k, "two\nlines"] for k in range(30)), ["#DIV/0!", "x"]])
    with pytest.warns(UserWarning, match=r"t.xlsx, line 33: column 'a' holds '#DIV/0!'"):
        read_table(path)
    assert np.isnan(read_table(path, missing="#DIV/0!")["a"][-1])
    with pytest.raises(ValueError, match="line 1: two columns are named 'a'"):
        read_table(book([["a", "a"], [1, 2]]))


def test_times_and_durations_are_seconds_to_a_model_of_numbers(book):
    path = book([["t", "d"], [dt.time(9, 30), dt.timedelta(hours=26)], [dt.time(0, 0, 1), dt.timedelta(seconds=1.5)]])
    with pytest.warns(UserWarning, match="read as seconds"):
        X = read_table(path, schema=TreeClassifier().fit({"t": [0, 1], "d": [0, 1]}, [0, 1]))
    assert lists(X) == {"t": [34200, 1], "d": [93600, 1.5]}


def test_a_decimal_comma_in_text_never_changes_a_number(book):
    path = book([["number", "text"], [1.234, "1,5"], [2.345, "2,25"]])
    for decimal in (None, ","):
        assert lists(read_table(path, decimal=decimal)) == {"number": [1.234, 2.345], "text": [1.5, 2.25]}


def test_formulas(tmp_path):
    path, rows = tmp_path / "t.xlsx", [["a", "b"], [1, "=A2*2"], [2, "=A3*2"]]
    with pytest.warns(UserWarning, match="the formula in B2 has no stored value"):
        assert np.isnan(read_table(by_openpyxl(path, {"data": rows}))["b"]).all()
    with pytest.warns(UserWarning, match="the formula in B2 is stored as 0"):
        read_table(by_xlsxwriter(path, {"data": rows}))
    with xlsxwriter.Workbook(path) as written:
        sheet = written.add_worksheet()
        sheet.write("A1", "a")
        for row, value in enumerate([0, 4, "#N/A"], 1):
            sheet.write_formula(row, 0, "=B1", None, value)
    np.testing.assert_array_equal(read_table(path)["a"], [0, 4, np.nan])


@pytest.mark.parametrize(
    ("cell", "message"),
    [
        ("XFD1048576", "sheet 'data' reaches as far as XFD1048576"),
        ("AZ1048576", "sheet 'data' reaches as far as AZ1048576"),
        ("AB9", "line 1: column AB has no name, but AB9 holds 'oops'"),
        ("C2", "line 1: column C has no name, but C2 holds 'oops'"),
    ],
)
def test_a_stray_cell_is_named(book, cell, message):
    with pytest.raises(ValueError, match=message):
        read_table(book(SMALL, lambda sheet: sheet.__setitem__(cell, "oops")))


def test_the_content_may_belie_the_name(book, tmp_path):
    expected, content = lists(read_table(path := book(SMALL))), path.read_bytes()
    assert lists(read_table(as_csv(tmp_path / "text.xlsx", SMALL))) == expected
    (tmp_path / "t.xlsx.gz").write_bytes(gzip.compress(content))
    assert lists(read_table(tmp_path / "t.xlsx.gz")) == expected
    assert lists(read_table(path.rename(tmp_path / "t.csv"), format="excel")) == expected
    with pytest.raises(ValueError, match="set the format option to excel"):
        read_table(tmp_path / "t.csv")
    (tmp_path / "page.xls").write_text("<html><table><tr><td>a</td></tr></table></html>")
    with pytest.raises(ValueError, match=r"page\.xls: not a readable Excel workbook"):
        read_table(tmp_path / "page.xls")


def test_a_password():
    """locked.xlsx is SMALL, encrypted by msoffcrypto-tool with the password "oak"."""
    with pytest.raises(ValueError, match=r"locked\.xlsx: .* if it has a password"):
        read_table(HERE / "locked.xlsx")


def test_a_damaged_file_is_read_or_refused_by_name(book, tmp_path):
    draws, path, n_refused = random.Random(0), tmp_path / "damaged.xlsx", 0
    with zipfile.ZipFile(book(ROWS)) as archive:
        parts = {name: archive.read(name) for name in archive.namelist()}

    def damaged(content):
        at = draws.randrange(len(content))
        return content[:at] + (draws.randbytes(1) + content[at + 1 :] if draws.random() < 0.8 else b"")

    def with_a_damaged_part():
        name = draws.choice(["xl/workbook.xml", "xl/_rels/workbook.xml.rels", "xl/worksheets/sheet1.xml"])
        with zipfile.ZipFile(file := io.BytesIO(), "w") as archive:
            for each, content in (parts | {name: damaged(parts[name])}).items():
                archive.writestr(each, content)
        return file.getvalue()

    whole = [(tmp_path / "t.xlsx").read_bytes(), (HERE / "rows.xls").read_bytes()]
    for _ in range(100):
        for content in (*map(damaged, whole), with_a_damaged_part()):
            path.write_bytes(content)
            try:
                with warnings.catch_warnings(action="ignore"):
                    read_table(path)
            except ValueError as error:
                assert "damaged.xlsx" in str(error)
                n_refused += 1
    assert n_refused > 60


def test_an_archive_that_unpacks_too_far_is_refused(tmp_path):
    with zipfile.ZipFile(tmp_path / "t.xlsx", "w", zipfile.ZIP_BZIP2) as archive:
        archive.writestr("xl/sharedStrings.xml", bytes(2**25 + 2**20))
    with pytest.raises(ValueError, match="unpacks to over 500 times its size"):
        read_table(tmp_path / "t.xlsx")


def test_the_missing_extra_is_named(book, monkeypatch):
    monkeypatch.setitem(sys.modules, "python_calamine", None)
    with pytest.raises(ImportError, match="dtcore's `excel` extra"):
        read_table(book(SMALL))


@pytest.mark.filterwarnings("default")
def test_the_command_line(book, tmp_path, capfd):
    path, model = str(book(ROWS, notes=[["By the sales team"]])), str(tmp_path / "model")
    assert main(["train", path, "--target", "label", "-o", model]) == 2
    assert "set the sheet option" in capfd.readouterr().err
    assert main(["train", path, "--sheet", "data", "--target", "label", "-o", model]) == 0
    assert main(["evaluate", model, path, "--sheet", "data"]) == 0
    capfd.readouterr()
    assert main(["predict", model, path, "--sheet", "data", "--keep", "id,zip,day"]) == 0
    assert capfd.readouterr().out.splitlines()[1:3] == ["1000000000000,00501,2024-02-29,0", "2,02134,1950-01-01,1"]


def test_the_test_rows_may_be_another_sheet(book, capsys):
    path = str(book(SMALL, new=[*SMALL, [3, "y"]]))
    command = ["train", path, "--sheet", "data", "--target", "b", "--test", path]
    assert main(command) == 0 and capsys.readouterr().out.count("This flatters") == 2
    assert main([*command, "--test-sheet", "new"]) == 0
    assert "Score on 3 test rows" in (out := capsys.readouterr().out) and out.count("This flatters") == 1
    assert "are from the sheet 'new' of" in out


def test_a_date_far_out_of_range_is_a_clear_error(tmp_path):
    book = openpyxl.Workbook()
    book.active["A1"], book.active["A2"] = "day", -1e18
    book.active["A2"].number_format = "yyyy-mm-dd"
    book.save(tmp_path / "t.xlsx")
    with pytest.raises(ValueError, match="line 2: a cell cannot be read"):
        read_table(tmp_path / "t.xlsx")
