"""Senseval lexical samples. They look like XML, but hold bare & and <, which an XML parser refuses."""

import re
from collections.abc import Iterable, Iterator
from typing import Any, TypeAlias

from dtcore.data.files.text import FileError, Source, place
from dtcore.nlp.files.layouts import split_words
from dtcore.nlp.files.read import Lines

Example: TypeAlias = tuple[tuple[list[Any], int], str | None]
_BOUNDARY = re.compile(r"(</?instance\b[^>]*>|<lexelt\b[^>]*>)")
_ITEM = re.compile(r"""\bitem=(["'])(.*?)\1""")
_SENSE = re.compile(r"""\bsenseid=(["'])(.*?)\1""")
_MARKUP = re.compile(
    r"""<wf pos=(["'])(.[^<>]*?)\1[^<>]*>([^<]*|<)</wf>|(<head\b[^<>]*>)|</?[A-Za-z][^<>]*>|([^<]+|<)"""
)


def read_senses(
    path: Source, *, item: str | None = None, pos: bool = False, encoding: str | None = None
) -> Iterable[Example]:
    """Stream a Senseval lexical sample as ((tokens, position), sense), which SenseClassifier takes.

    `item` keeps one <lexelt> of several. With `pos`, tokens are (word, part of speech). The sense is an instance's
    first answer, or None. The file may be gzipped; "-" is standard input.
    """
    return _Sample(Lines(path, encoding), item, pos)


class _Sample:
    def __init__(self, lines: Lines, item: str | None, pos: bool) -> None:
        self._lines, self._item, self._pos = lines, item, pos

    def __iter__(self) -> Iterator[Example]:
        source, item, opened, found = self._lines.source, None, 0, False
        parts: list[str] = []
        for number, line in enumerate(self._lines, 1):
            for part in _BOUNDARY.split(line):
                if part.startswith("<lexelt"):
                    item = match[2] if (match := _ITEM.search(part)) else None
                elif part.startswith("<instance"):
                    if opened:
                        raise FileError(f"{place(source, opened)}: this <instance> is not closed")
                    parts, opened = [], number
                elif part.startswith("</instance"):
                    if not opened:
                        raise FileError(f"{place(source, number)}: </instance> closes nothing")
                    if self._item in (None, item):
                        found = True
                        yield self._example("".join(parts), place(source, opened))
                    opened = 0
                elif opened:
                    parts.append(part)
        if opened:
            raise FileError(f"{place(source, opened)}: this <instance> is not closed")
        if not found:
            raise FileError(f"{place(source)}: holds no <instance>" + f" of {self._item!r}" * bool(self._item))

    def _example(self, text: str, where: str) -> Example:
        from html import unescape

        answers, _, context = text.partition("<context>")
        tokens: list[tuple[str, str]] = []
        position, marked = None, "<wf " in context
        for _, pos, word, head, bare in _MARKUP.findall(context):
            if head and position is None:
                position = len(tokens)
            if pos:
                tokens.append((word.strip(), pos))
            elif not marked:  # Between marked words, bare text is debris of the markup.
                tokens += [(each, "") for each in split_words(bare)]
        if position is None or position == len(tokens):
            raise FileError(f"{where}: this <instance> has no <context> with a <head> word")
        # Without its semicolon, the "&not" of "this&not" is no character reference.
        try:
            tokens = [(unescape(word) if ";" in word else word, pos) for word, pos in tokens]
        except ValueError:
            raise FileError(f"{where}: a character reference has thousands of digits") from None
        sense = _SENSE.search(answers)
        return (tokens if self._pos else [word for word, _ in tokens], position), sense[2] if sense else None
