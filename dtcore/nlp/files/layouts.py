"""The layouts of corpus files. Each cuts lines into passages, and can write a passage back with other tags."""

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from enum import Enum
from operator import itemgetter
from typing import Any

from dtcore.data.files.text import FileError, Source, place, shown
from dtcore.data.warn import warn
from dtcore.nlp.corpus import Unlabelled
from dtcore.nlp.files.survey import (
    COMMENT_MARKS,
    DOCSTART,
    DOCUMENT_TAG,
    HASHTAG,
    NEWDOC,
    NOT_A_WORD,
    SENTENCE_TAG,
    TOKEN,
    Survey,
    declared_names,
    is_markup,
    split_cells,
    split_words,
)

CONLLU_COLUMNS = ("id", "form", "lemma", "upos", "xpos", "feats", "head", "deprel", "deps", "misc")
_UNLABELLED = Unlabelled("_")
_ENTITIES = {"&lt;": "<", "&gt;": ">", "&amp;": "&", "&quot;": '"', "&apos;": "'"}
_ENTITY = re.compile("|".join(_ENTITIES))


class Ending(Enum):
    """What a line without a token brings to an end."""

    NOTHING, SENTENCE, DOCUMENT = range(3)


@dataclass(slots=True)
class Passage:
    """One sentence, or at the end of a file none, with the lines that hold it and those around it."""

    lines: list[str] = field(default_factory=list)
    tokens: list[Any] = field(default_factory=list)
    rows: list[int] = field(default_factory=list)
    """Where a token has a line to itself, that line's position in `lines`."""
    opens: bool = False
    """Whether a document begins here."""


class FileLayout:
    def __init__(self, source: Source) -> None:
        self.source = source

    def passages(self, lines: Iterable[str]) -> Iterator[Passage]:
        raise NotImplementedError

    def rewrite(self, passage: Passage, tags: Sequence[str]) -> str:
        raise NotImplementedError

    def error(self, number: int, cause: str) -> FileError:
        return FileError(f"{place(self.source, number)}: {cause}")


class Text(FileLayout):
    """A sentence a line; a blank line ends a document. Tokens are bare words."""

    def tokens(self, words: list[str], number: int) -> list[Any]:
        return words

    def passages(self, lines: Iterable[str]) -> Iterator[Passage]:
        passage = Passage()
        for number, line in enumerate(lines, 1):
            passage.lines.append(line)
            words = split_words(line)
            if not words or words[0].startswith(DOCSTART) or (words[0][0] == "#" and NEWDOC.match(line)):
                passage.opens = True
            else:
                passage.tokens = self.tokens(words, number)
                if passage.tokens:
                    yield passage
                    passage = Passage()
        if passage.lines:
            yield passage

    def word(self, token: str) -> str:
        return token

    def rewrite(self, passage: Passage, tags: Sequence[str]) -> str:
        if not tags:
            return "".join(passage.lines)
        following = iter(tags)
        last = TOKEN.sub(lambda match: f"{self.word(match[0])}/{next(following, '')}", passage.lines[-1])
        return "".join(passage.lines[:-1]) + last


class Slashed(Text):
    """A sentence a line, of word/TAG."""

    def tokens(self, words: list[str], number: int) -> list[Any]:
        tokens = [word.rpartition("/")[::2] for word in words]
        if not all(map(all, tokens)):
            # A comment may hold an address or a date.
            most = 0 if HASHTAG.match(words[0]) else len(words) // 2
            if words[0].startswith(COMMENT_MARKS) and not all(tokens[0]) and sum(map(all, tokens)) <= most:
                return []
            bad = next(word for word, token in zip(words, tokens, strict=True) if not all(token))
            raise self.error(number, f"expected word/TAG, found {shown(bad)}")
        return tokens

    def word(self, token: str) -> str:
        return token.rpartition("/")[0]


class Columnar(FileLayout):
    """A token a line; a blank line or markup ends a sentence. Where `tag` is a name, the file gains that column."""

    ALWAYS_TABS = False

    def __init__(self, source: Source, survey: Survey, word: int, extras: Sequence[int], tag: int | str) -> None:
        super().__init__(source)
        self.survey, self.tag = survey, tag
        self.tabs, self.width = survey.tabs or self.ALWAYS_TABS, len(survey.names) or survey.width
        self.pick = itemgetter(word, *extras) if isinstance(tag, str) else itemgetter(word, *extras, tag)
        self._id = survey.id_column if survey.id_column != word else None
        self._warned = False
        names = CONLLU_COLUMNS if self.ALWAYS_TABS else survey.names
        self._tags_speech = isinstance(tag, int) and bool(names) and names[tag] in ("upos", "xpos")

    def token(self, line: str, number: int, passage: Passage) -> Any:
        """The line's token, or else an Ending."""
        if line.startswith(DOCSTART):
            return Ending.DOCUMENT
        survey = self.survey
        if survey.vertical and is_markup(line):
            if DOCUMENT_TAG.search(line):
                return Ending.DOCUMENT
            return Ending.SENTENCE if SENTENCE_TAG.search(line) else Ending.NOTHING
        cells = split_cells(line, self.tabs)
        if line.startswith(COMMENT_MARKS) and survey.is_comment(line, passage.lines, bool(passage.tokens)):
            if HASHTAG.match(line) and len(split_words(line)) < self.width and not survey.is_numbered:
                self._warn_of_hashtag(line, number, passage)
            return self.comment(line, number)
        if len(cells) != self.width:
            raise self.error(number, f"expected {self.width} columns, found {len(cells)} in {shown(line.rstrip())}")
        if self._id is not None and NOT_A_WORD.fullmatch(cells[self._id]):
            return Ending.NOTHING
        if "" in cells and isinstance(self.tag, int) and not cells[self.tag]:
            raise self.error(number, "the tag is empty")
        if survey.vertical and "&" in line:
            cells = [_ENTITY.sub(lambda match: _ENTITIES[match[0]], cell) for cell in cells]
        return self.marked(self.pick(cells))

    def marked(self, token: Any) -> Any:
        """In a column of parts of speech "_" means not labelled. In others, such as feats, it is a value."""
        return (*token[:-1], _UNLABELLED) if self._tags_speech and token[-1] == "_" else token

    def _warn_of_hashtag(self, line: str, number: int, passage: Passage) -> None:
        if not self._warned and not self.survey.expects_comment(passage.lines):
            self._warned = True
            advice = f"if it is a token, give it {self.width} columns"
            warn(f"{place(self.source, number)}: {shown(line.strip())} is skipped as a comment; {advice}")

    def comment(self, line: str, number: int) -> Ending:
        if "global" in line and declared_names(line) not in ((), self.survey.declared or CONLLU_COLUMNS):
            warn(f"{place(self.source, number)}: other columns are declared here, but the file's first ones are read")
        return Ending.DOCUMENT if NEWDOC.match(line) else Ending.NOTHING

    def passages(self, lines: Iterable[str]) -> Iterator[Passage]:
        passage = Passage()
        for number, line in enumerate(lines, 1):
            token = self.token(line, number, passage) if line.strip(" \t\n") else Ending.SENTENCE
            if type(token) is not Ending:
                passage.rows.append(len(passage.lines))
                passage.tokens.append(token)
            elif token is not Ending.NOTHING:
                if passage.tokens:
                    yield passage
                    passage = Passage()
                passage.opens |= token is Ending.DOCUMENT
            passage.lines.append(line)
        if passage.lines:
            yield passage

    def rewrite(self, passage: Passage, tags: Sequence[str]) -> str:
        lines = passage.lines.copy()
        if self.survey.vertical:
            tags = [tag.replace("&", "&amp;").replace("<", "&lt;") for tag in tags]
        if isinstance(self.tag, str) and self.survey.names:
            lines = [_declare(line, self.tag) if declared_names(line) else line for line in lines]
        for row, tag in zip(passage.rows, tags, strict=True):
            text = lines[row].rstrip("\n")
            end = lines[row][len(text) :]
            if isinstance(self.tag, str):
                text = text.rstrip(" \t") + ("\t" if self.tabs or self.width == 1 else " ") + tag
            elif self.tabs:
                cells = text.split("\t")
                cells[self.tag] = tag
                text = "\t".join(cells)
            else:
                cell = list(TOKEN.finditer(text))[self.tag]
                text = text[: cell.start()] + tag + text[cell.end() :]
            lines[row] = text + end
        return "".join(lines)


class Conllu(Columnar):
    """Universal Dependencies. Multiword tokens and empty nodes are not words."""

    ALWAYS_TABS = True

    def token(self, line: str, number: int, passage: Passage) -> Any:
        if line[0] == "#":
            return self.comment(line, number)
        cells = line.rstrip("\n").split("\t")
        if len(cells) != 10:
            raise self.error(number, f"expected the 10 tab-separated columns of CoNLL-U, found {len(cells)}")
        if cells[0] != str(len(passage.tokens) + 1):
            if NOT_A_WORD.fullmatch(cells[0]):
                return Ending.NOTHING
            raise self.error(number, f"expected the ID {len(passage.tokens) + 1}, found {shown(cells[0])}")
        token = self.pick(cells)
        if "" in token:
            raise self.error(number, "a column is empty; CoNLL-U writes _ for no value")
        return self.marked(token)


def _declare(line: str, name: str) -> str:
    """The list of columns, with one more."""
    if line.startswith("#"):
        return f"{line.rstrip()} {name.upper()}\n"
    return f"{line.rpartition('-->')[0].rstrip()} {name} -->\n"
