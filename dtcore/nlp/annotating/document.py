"""An annotated text, and its CoNLL-U."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import lru_cache
from itertools import groupby
from operator import attrgetter
from typing import NamedTuple

from dtcore.models import options as o

ABSENT = "_"
"""CoNLL-U's mark for no value."""
NEWPAR = "# newpar\n"
_LINE_ENDS = "\n\r\x85\u2028"
PARAGRAPH_BREAK = re.compile(f"(?>\r\n|[{_LINE_ENDS}])[^\\S{_LINE_ENDS}]*+[{_LINE_ENDS}]|\u2029")
"""A blank line, or Unicode's paragraph separator."""
_SPACE_ESCAPES = {" ": r"\s", "\t": r"\t", "\r": r"\r", "\n": r"\n"}


class Word(NamedTuple):
    """`text[start:end]` is the word's token: its form, unless it is one of several words in a multiword token.

    The other fields are spelled as in CoNLL-U, with "_" for no value.
    """

    form: str
    lemma: str
    upos: str
    xpos: str
    feats: str
    start: int
    end: int


def tokens_of(sentence: Sequence[Word]) -> Iterator[list[Word]]:
    """The words of each token."""
    return (list(words) for _, words in groupby(sentence, attrgetter("start")))


@dataclass(frozen=True, repr=False)
class Document:
    """A text and its sentences. Each character that is not white space lies in exactly one token."""

    text: str
    sentences: list[list[Word]]

    def __repr__(self) -> str:
        return f"<Document of {len(self.sentences):,} sentences and {sum(map(len, self.sentences)):,} words>"

    def to_conllu(self, *, first_id: int = 1) -> str:
        """CoNLL-U without heads, whose sentences are numbered from `first_id`. MISC records the text's white space."""
        o.check_value("first_id", first_id, o.whole(0))
        sentences = [sentence for sentence in self.sentences if sentence]
        return "".join(self._block(sentences, index, first_id + index) for index in range(len(sentences)))

    def _block(self, sentences: Sequence[Sequence[Word]], index: int, sent_id: int) -> str:
        text, words = self.text, sentences[index]
        before = text[sentences[index - 1][-1].end if index else 0 : words[0].start]
        stop = sentences[index + 1][0].start if index + 1 < len(sentences) else len(text)
        lines, shown, next_token = [], [], 0
        for place, (form, lemma, upos, xpos, feats, start, end) in enumerate(words):
            misc = ABSENT
            if place == next_token:
                next_token += 1
                while next_token < len(words) and words[next_token].start == start:
                    next_token += 1
                token, after = text[start:end], text[end : words[next_token].start if next_token < len(words) else stop]
                shown.append(token + " " if after else token)
                misc = _spacing("" if index or place else before, after)
                if next_token > place + 1:
                    lines.append(f"{place + 1}-{next_token}\t{token}\t_\t_\t_\t_\t_\t_\t_\t{misc}\n")
                    misc = ABSENT
            lines.append(f"{place + 1}\t{form}\t{lemma}\t{upos}\t{xpos}\t{feats}\t_\t_\t_\t{misc}\n")
        opening = NEWPAR if not index or PARAGRAPH_BREAK.search(before) else ""
        return f"{opening}# sent_id = {sent_id}\n# text = {''.join(shown).rstrip()}\n{''.join(lines)}\n"


@lru_cache(maxsize=64)
def _spacing(before: str, after: str) -> str:
    """The MISC of a token with this white space around it."""
    notes = [] if after == " " else [f"SpacesAfter={_escaped(after)}" if after else "SpaceAfter=No"]
    if before:
        notes.append(f"SpacesBefore={_escaped(before)}")
    return "|".join(notes) or ABSENT


def _escaped(spaces: str) -> str:
    return "".join(_SPACE_ESCAPES.get(space) or f"\\u{ord(space):04X}" for space in spaces)
