"""An ARPA file as an n-gram model."""

import re
from collections.abc import Iterator
from contextlib import closing
from itertools import filterfalse, islice
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from dtcore.data.files.text import FileError, Source, place, read_lines, shown
from dtcore.kernels.lm.arpa import LineError, read_grams
from dtcore.kernels.lm.runs import sorted_run
from dtcore.kernels.lm.vocabulary import Vocabulary
from dtcore.nlp.corpus import AFTER, BEFORE, Codes, Offsets
from dtcore.nlp.lm.fitted import Fitted
from dtcore.nlp.lm.grams import Grams, NGramModel
from dtcore.nlp.lm.lists import Lists
from dtcore.nlp.lm.mixture import Matrix, Mixture
from dtcore.nlp.lm.passages import UNKNOWN, UNKNOWN_WORD
from dtcore.nlp.templates import MAX_ORDER

MISSING_UNKNOWN = -100.0
"""The log10 probability of "<unk>" in a file without it, as in KenLM."""
_COUNT = re.compile(r"ngram\s+([0-9]{1,9})\s*=\s*([0-9]{1,18})")
_CHUNK = 1 << 14


class Section(NamedTuple):
    """The n-grams of one order, a line each."""

    lines: Offsets
    codes: Codes
    """order x n-grams. As read, the oldest word is first; once recoded, last."""
    log10s: Matrix
    backoffs: Matrix

    def recoded(self, code_of: Codes, start: int) -> "Section":
        """Without the n-grams that have the code `start` after another word, such as IRSTLM's "<s> <s>"."""
        codes = code_of[self.codes[::-1]]
        kept = (codes[:-1] != start).all(axis=0)
        return Section(self.lines[kept], codes[:, kept], self.log10s[kept], self.backoffs[kept])


class _Reader:
    def __init__(self, source: Source, lines: Iterator[str]) -> None:
        self.source, self.lines, self.number = source, lines, 0
        self.words, self.first_heading = Vocabulary(), 0

    def error(self, cause: str, number: int | None = None) -> FileError:
        return FileError(f"{place(self.source, number or max(self.number, 1))}: {cause}")

    def next_text(self, expected: str) -> str:
        """The next line that is not blank."""
        for line in self.lines:
            self.number += 1
            if text := line.strip():
                return text
        raise self.error(f"the file ends before {expected}; it is cut short, or not an ARPA file")

    def sections(self) -> list[Section]:
        while self.next_text("\\data\\") != "\\data\\":  # Toolkits write comments before it.
            pass
        sizes: list[int] = []
        while match := _COUNT.fullmatch(text := self.next_text("its 1-grams")):
            if int(match[1]) != len(sizes) + 1 or len(sizes) == MAX_ORDER or int(match[2]) >= 2**32:
                raise self.error(f"expected the orders from 1 up to at most {MAX_ORDER}, each under 2**32 n-grams")
            sizes.append(int(match[2]))
        if not sizes:
            raise self.error(f"expected 'ngram 1=' and a count, found {shown(text)}")
        sections: list[Section] = []
        self.first_heading = self.number
        for order, size in enumerate([*sizes, 0], 1):
            heading = f"\\{order}-grams:" if order <= len(sizes) else "\\end\\"
            if sections:
                text = self.next_text(heading)
            if text != heading:
                hint = f"; the header may count too few {order - 1}-grams" if sections and text[0] != "\\" else ""
                raise self.error(f"expected {heading}, found {shown(text)}{hint}")
            if order <= len(sizes):
                sections.append(self.section(order, size))
            if order == 1:
                self.rising(sections[0].codes[0].astype(np.int64), sections[0])
        return sections

    def section(self, order: int, size: int) -> Section:
        parts = [(np.empty(0, np.int64), *read_grams([], order, self.words))]
        while size:
            lines = list(islice(self.lines, min(size, _CHUNK)))
            if not lines:
                raise self.error(f"the file is cut short, with {size:,} of its {order}-grams to come")
            is_blank = np.fromiter(map(str.isspace, lines), bool, len(lines))
            numbers = self.number + 1 + np.flatnonzero(~is_blank)
            try:
                parts.append((numbers, *read_grams(list(filterfalse(str.isspace, lines)), order, self.words)))
            except LineError as error:
                raise self.error(error.args[1], int(numbers[error.args[0]])) from None
            self.number, size = self.number + len(lines), size - len(numbers)
        return Section(*(np.concatenate(arrays, -1) for arrays in zip(*parts, strict=True)))

    def rising(self, keys: Offsets, section: Section) -> NDArray[np.intp]:
        """The order of a section's lines by their keys, which must differ."""
        order = np.argsort(keys, kind="stable")
        if len(repeated := order[1:][np.diff(keys[order]) == 0]):
            raise self.error("this n-gram was listed before", int(section.lines[repeated].min()))
        return order


def read_fitted(source: Source, encoding: str | None) -> Fitted:
    with closing(read_lines(source, encoding)) as lines:
        reader = _Reader(source, lines)
        sections = reader.sections()
    vocabulary, code_of = _choose_vocabulary(reader, sections[0])
    n_words = len(vocabulary)
    sections = [section.recoded(code_of, n_words) for section in sections]
    if UNKNOWN not in (unigrams := sections[0]).codes:
        numbers, codes, log10s, backoffs = unigrams
        codes = np.insert(codes, 0, UNKNOWN, axis=1)
        sections[0] = Section(np.append(0, numbers), codes, np.append(MISSING_UNKNOWN, log10s), np.append(0, backoffs))

    orders, keys = [], [np.zeros(1, np.int64)]
    for k, (section, histories) in enumerate(zip(sections, _list_histories(sections), strict=True)):
        backoff = np.ones(histories.shape[1])
        if k:
            keys.append(_numbers(histories[:-1], keys, n_words) * (n_words + 1) + histories[-1])
            _, codes, _, backoffs = sections[k - 1]
            backoff[_numbers(codes[:, backoffs != 0], keys, n_words)] = 10 ** backoffs[backoffs != 0]
        gram_keys = _numbers(section.codes[1:], keys, n_words) * (n_words + 1) + section.codes[0]
        order = reader.rising(gram_keys, section)
        order = order[section.codes[0, order] < n_words]  # "<s>" is never predicted.
        shorter = Lists.of_keys(keys[-1], len(keys[-2]) if k else 1, n_words + 1).narrowed()
        words = Lists.of_keys(gram_keys[order], len(keys[-1]), n_words + 1).narrowed()
        orders.append(Grams(shorter, words, backoff, probabilities=10 ** section.log10s[order]))
    start_log10 = float(unigrams.log10s[unigrams.codes[0] == n_words][0])
    counts = (np.arange(n_words) != UNKNOWN).astype(np.int64)
    return Fitted(vocabulary, counts, Mixture({"ngram": NGramModel(tuple(orders), n_words)}), None, start_log10)


def _choose_vocabulary(reader: _Reader, unigrams: Section) -> tuple[Vocabulary, Codes]:
    """The marks and then the likeliest words; and the code of each of the file's words, with "<s>" last."""
    words = reader.words
    start, end, unknown, capital = words.codes([BEFORE, AFTER, UNKNOWN_WORD, UNKNOWN_WORD.upper()]).tolist()
    if min(start, end) < 0:
        raise reader.error("the 1-grams lack <s> or </s>", reader.first_heading)
    marks = [end, capital if unknown < 0 else unknown, start]
    others = np.argsort(-unigrams.log10s, kind="stable")
    others = others[~np.isin(others, marks)]
    vocabulary = words.take(np.append([end, *words.codes([UNKNOWN_WORD], add=True)], others))
    code_of = np.empty(len(words), np.int32)
    code_of[others], code_of[marks] = 2 + np.arange(len(others)), [0, UNKNOWN, len(vocabulary)]
    return vocabulary, code_of


def _list_histories(sections: list[Section]) -> list[Codes]:
    """For each order, words x its distinct histories in rising order, the nearest word first.

    They are those that have n-grams or a backoff weight, and what is left of any longer one without its first or last
    word: a search passes the former, and a state the latter. Pruned files may list neither.
    """
    found = [np.empty((len(sections), 0), np.int32)]
    for k in range(len(sections) - 1, 0, -1):
        shorter, longer = sections[k - 1], found[-1]
        parts = [sections[k].codes[1:], shorter.codes[:, shorter.backoffs != 0], longer[:-1], longer[1:]]
        found.append(sorted_run(list(np.ascontiguousarray(np.concatenate(parts, axis=1))))[:, :-1].T)
    return [np.empty((0, 1), np.int32), *found[:0:-1]]


def _numbers(histories: Codes, keys: list[Offsets], n_words: int) -> Offsets:
    """Of words x histories, all of which are listed. A key is the next shorter history's number and the oldest word."""
    numbers = np.zeros(histories.shape[1], np.int64)
    for words, known in zip(histories, keys[1:], strict=False):
        numbers = np.searchsorted(known, numbers * (n_words + 1) + words)
    return numbers
