import gzip
import io

import pytest

from dtcore.data.files import text
from dtcore.data.files.text import read_lines


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-32"])
@pytest.mark.parametrize("pack", [bytes, gzip.compress])
def test_encodings_and_line_ends(tmp_path, monkeypatch, encoding, pack):
    data = pack("é\u2028x\r\nb\rc\nd".encode(encoding))
    (tmp_path / "f").write_bytes(data)
    monkeypatch.setattr("sys.stdin", io.TextIOWrapper(io.BytesIO(data)))
    assert list(read_lines(tmp_path / "f")) == list(read_lines("-")) == ["é\u2028x\n", "b\n", "c\n", "d"]


def test_windows_1252_is_a_guess_that_an_option_overrides(tmp_path):
    (tmp_path / "f").write_bytes(b"a\n\xe8\x80")
    with pytest.warns(UserWarning, match="line 2: not UTF-8"):
        assert list(read_lines(tmp_path / "f")) == ["a\n", "è€"]
    assert list(read_lines(tmp_path / "f", "cp1250")) == ["a\n", "č€"]


@pytest.mark.parametrize(
    ("data", "encoding", "message"),
    [
        ("ab".encode("utf-16-le"), None, "line 1: a NUL"),
        (b"\x81", None, "not UTF-8 or Windows-1252"),
        (b"\xe9", "utf-8", "not utf-8"),
        (b"a", "nonsense", "unknown encoding"),
        (gzip.compress(b"abc\n" * 9)[:-9], None, "cut short"),
        (b"a\n" + b"b" * 200, None, "line 2: longer than"),
        (gzip.compress((b"a" * 99 + b"\n") * 10**4), None, "unpacks to over"),
    ],
    ids=range(7),
)
def test_refusals(tmp_path, monkeypatch, data, encoding, message):
    for name, value in {"MAX_LINE": 100, "FREE_BYTES": 1000, "MAX_RATIO": 10}.items():
        monkeypatch.setattr(text, name, value)
    (tmp_path / "f").write_bytes(data)
    with pytest.raises(ValueError, match=message):
        list(read_lines(tmp_path / "f", encoding))


@pytest.mark.parametrize("block", [1, 2, 3, 5])
def test_blocks_change_neither_the_lines_nor_their_numbers(tmp_path, monkeypatch, block):
    monkeypatch.setattr(text, "_BLOCK", block)
    (tmp_path / "f").write_bytes("\ufeffab\r\n\r\n\ufeffc\fd\r".encode() + b"\xe9\nend")
    with pytest.warns(UserWarning, match="line 4: not UTF-8"):
        assert list(read_lines(tmp_path / "f")) == ["ab\n", "\n", "\ufeffc\fd\n", "é\n", "end"]
