"""F1 of an annotation against the true one, with words aligned as in the CoNLL 2018 shared task."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, fields
from functools import lru_cache
from itertools import chain, starmap

from dtcore.nlp.annotating.document import ABSENT, Document, Word, tokens_of

UNIVERSAL_FEATURES = frozenset(
    (
        *("Abbr", "Animacy", "Aspect", "Case", "Definite", "Degree", "Evident", "Foreign", "Gender", "Mood", "NumType"),
        *("Number", "Person", "Polarity", "Polite", "Poss", "PronType", "Reflex", "Tense", "VerbForm", "Voice"),
    )
)
"""The shared task compares only these."""


@dataclass(frozen=True, repr=False)
class Scores:
    """Each is an F1, from 0 to 1. A word's annotation counts only if the word is aligned with a true one."""

    tokens: float
    sentences: float
    words: float
    upos: float
    xpos: float
    feats: float
    all_tags: float
    """UPOS, XPOS and features at once."""
    lemmas: float

    def __repr__(self) -> str:
        return "\n".join(f"{field.name:10} {getattr(self, field.name):7.2%}" for field in fields(self))


def score(true: Document, found: Document) -> Scores:
    """Both annotate the same text, which has some words."""
    true_tokens, found_tokens = (list(chain.from_iterable(map(tokens_of, each.sentences))) for each in (true, found))
    pairs = list(align(true_tokens, found_tokens))
    n_words = sum(map(len, true_tokens)) + sum(map(len, found_tokens))

    def f1(agree: Callable[[Word, Word], bool]) -> float:
        return 2 * sum(starmap(agree, pairs)) / n_words

    return Scores(
        tokens=_span_f1(true_tokens, found_tokens),
        sentences=_span_f1(true.sentences, found.sentences),
        words=2 * len(pairs) / n_words,
        upos=f1(lambda a, b: a.upos == b.upos),
        xpos=f1(lambda a, b: a.xpos == b.xpos),
        feats=f1(lambda a, b: _universal(a.feats) == _universal(b.feats)),
        all_tags=f1(lambda a, b: (a.upos, a.xpos, _universal(a.feats)) == (b.upos, b.xpos, _universal(b.feats))),
        lemmas=f1(lambda a, b: a.lemma in (b.lemma, ABSENT)),
    )


@lru_cache(maxsize=1 << 14)
def _universal(feats: str) -> frozenset[str]:
    return frozenset(each for each in feats.split("|") if each.partition("=")[0] in UNIVERSAL_FEATURES)


def _span_f1(true: Sequence[Sequence[Word]], found: Sequence[Sequence[Word]]) -> float:
    true_spans, found_spans = ({(words[0].start, words[-1].end) for words in each} for each in (true, found))
    return 2 * len(true_spans & found_spans) / (len(true) + len(found))


def align(true: Sequence[list[Word]], found: Sequence[list[Word]]) -> Iterator[tuple[Word, Word]]:
    """The pairs of a true and a found word, given the words of each token.

    Plain tokens are aligned if they cover the same characters. A multiword token opens a region, which grows until it
    cuts through no multiword token of either side. The words of the tokens within it are aligned by their forms.
    """
    sides, at = (true, found), [0, 0]
    while at[0] < len(true) and at[1] < len(found):
        a, b = true[at[0]], found[at[1]]
        if len(a) > 1 or len(b) > 1:
            yield from _common_subsequence(*_take_region(sides, at))
        elif (a[0].start, a[0].end) == (b[0].start, b[0].end):
            yield a[0], b[0]
            at = [at[0] + 1, at[1] + 1]
        else:
            at[a[0].start > b[0].start] += 1


def _take_region(sides: Sequence[Sequence[list[Word]]], at: list[int]) -> tuple[list[Word], list[Word]]:
    """Each side's words in the region that opens at the tokens `at`, which move past it."""
    opener = 0 if len(sides[0][at[0]]) > 1 else 1
    first, other = sides[opener][at[opener]][0], sides[1 - opener][at[1 - opener]]
    if len(other) == 1 and other[0].start < first.start:
        at[1 - opener] += 1
    end = first.end
    taken: tuple[list[Word], list[Word]] = [], []
    while True:
        upcoming = [(side, sides[side][at[side]]) for side in range(2) if at[side] < len(sides[side])]
        if not any(words[0].start < end if len(words) > 1 else words[0].end <= end for _, words in upcoming):
            return taken
        side, words = min(upcoming, key=lambda each: each[1][0].start)
        taken[side].extend(words)
        at[side] += 1
        if len(words) > 1:
            end = max(end, words[0].end)


def _common_subsequence(true: Sequence[Word], found: Sequence[Word]) -> Iterator[tuple[Word, Word]]:
    """A longest one, of the forms in lower case and without spaces."""
    a, b = (["".join(word.form.lower().split()) for word in words] for words in (true, found))
    longest = [[0] * (len(b) + 1) for _ in range(len(a) + 1)]  # [i][j] is for a[i:] and b[j:].
    for i in reversed(range(len(a))):
        for j in reversed(range(len(b))):
            longest[i][j] = 1 + longest[i + 1][j + 1] if a[i] == b[j] else max(longest[i + 1][j], longest[i][j + 1])
    i = j = 0
    while i < len(a) and j < len(b):
        if a[i] == b[j]:
            yield true[i], found[j]
            i, j = i + 1, j + 1
        elif longest[i][j] == longest[i + 1][j]:
            i += 1
        else:
            j += 1
