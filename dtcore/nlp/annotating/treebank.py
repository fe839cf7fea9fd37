"""A CoNLL-U file as sentences of tokens, and the raw text that they stand for."""

import os
import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import TypeAlias

from dtcore.data.files.text import FileError, Source, place, shown
from dtcore.nlp.annotating.document import Document, Word
from dtcore.nlp.files.layouts import CONLLU_COLUMNS, Conllu
from dtcore.nlp.files.read import Lines, open_passages
from dtcore.nlp.files.survey import Survey

_RANGE = re.compile(r"(\d{1,9})-(\d{1,9})")
_TEXT = re.compile(r"#\s*text\s*=(.*)")
_NEWPAR = re.compile(r"#\s*new(par|doc)\b")
_FORM, _FEATS, _MISC = map(CONLLU_COLUMNS.index, ("form", "feats", "misc"))
Fields: TypeAlias = tuple[str, ...]
"""A word's form, lemma, UPOS, XPOS and features."""


@dataclass(slots=True)
class GoldToken:
    form: str
    has_space_after: bool
    words: list[Fields]


@dataclass(slots=True)
class GoldSentence:
    tokens: list[GoldToken]
    opens_paragraph: bool


def conllu_layout(source: Source, sample: list[str]) -> Conllu:
    """For a file that begins with these lines. Its tokens are (form, ID)."""
    survey = Survey(sample)
    if survey.declared not in ((), CONLLU_COLUMNS):
        raise FileError(f"{place(source)}: declares other columns than the ten of CoNLL-U")
    return Conllu(source, survey, _FORM, (), 0)


def read_treebank(path: Source, encoding: str | None) -> list[GoldSentence]:
    if not isinstance(path, str | os.PathLike):
        raise TypeError(f"a treebank is the path of a CoNLL-U file, not a {type(path).__name__}")
    sentences, n_lines = [], 0
    known: dict[Fields, Fields] = {}
    for passage in open_passages(Lines(path, encoding), partial(conllu_layout, path))[1]:
        if passage.tokens:
            tokens = _read_tokens(passage.lines, path, n_lines + 1, known)
            comments = [line for line in passage.lines if line[0] == "#"]
            for text in filter(None, map(_TEXT.match, comments)):
                _space_as_in(text[1], tokens)
            sentences.append(GoldSentence(tokens, any(map(_NEWPAR.match, comments))))
        n_lines += len(passage.lines)
    if not sentences:
        raise FileError(f"{place(path)}: holds no sentences")
    return sentences


def _read_tokens(lines: Sequence[str], path: Source, first_number: int, known: dict[Fields, Fields]) -> list[GoldToken]:
    """The layout has checked the number of columns, and the words' IDs. Equal words share what `known` holds."""
    tokens: list[GoldToken] = []
    n_words, range_end, range_number = 0, 0, 0
    for number, line in enumerate(lines, first_number):
        cells = line.split("\t")
        covered = _RANGE.fullmatch(cells[0]) if "-" in cells[0] else None
        if not (covered or cells[0].isdecimal()):
            continue  # A comment, a blank line or an empty node.
        written = tuple(cells[_FORM : _FEATS + 1])
        fields = known.get(written) or known.setdefault(written, tuple(" ".join(cell.split()) for cell in written))
        if not (fields[0] if covered else all(fields)):
            raise FileError(f"{place(path, number)}: a column is empty; CoNLL-U writes _ for no value")
        if covered and not range_end < int(covered[1]) == n_words + 1 <= int(covered[2]):
            raise FileError(f"{place(path, number)}: the range {shown(cells[0])} does not fit the words around it")
        if n_words >= range_end:
            tokens.append(GoldToken(fields[0], "SpaceAfter=No" not in cells[_MISC], []))
        if covered:
            range_end, range_number = int(covered[2]), number
        else:
            tokens[-1].words.append(fields)
            n_words += 1
    if range_end > n_words:
        raise FileError(f"{place(path, range_number)}: this range runs past the end of its sentence")
    return tokens


def _space_as_in(text: str, tokens: Sequence[GoldToken]) -> None:
    """Take the spaces from a sentence's text if its tokens spell it, since some files lack SpaceAfter=No."""
    text, at, spaces = " ".join(text.split()), 0, []
    for token in tokens:
        if not text.startswith(token.form, at):
            return
        at += len(token.form)
        spaces.append(text.startswith(" ", at))
        at += spaces[-1]
    for token, has_space in zip(tokens[:-1], spaces, strict=False):
        token.has_space_after = has_space


def as_document(sentences: Iterable[GoldSentence], *, paragraphs: bool = True) -> Document:
    """The running text, in which nothing marks the end of a sentence. With `paragraphs`, a blank line parts those."""
    pieces, annotated, end, space = [], [], 0, ""
    for sentence in sentences:
        if paragraphs and sentence.opens_paragraph and end:
            space = "\n\n"
        words = []
        for token in sentence.tokens:
            pieces.append(space + token.form)
            start, end = end + len(space), end + len(pieces[-1])
            words += [Word._make((*fields, start, end)) for fields in token.words]
            space = " " if token.has_space_after else ""
        annotated.append(words)
    return Document("".join(pieces), annotated)
