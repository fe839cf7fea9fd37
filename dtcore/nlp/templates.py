"""Templates say what to look at around a token. The data supplies the queries."""

import operator
import re
from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass, fields
from functools import reduce
from typing import Any, ClassVar

from dtcore.data.schema import Kind
from dtcore.models.options import Valid, is_whole
from dtcore.tree.query import Query

MAX_OFFSET = 10_000
MAX_ORDER = 20


class Template:
    """One column, with a row for each token."""

    kind: ClassVar[Kind] = "categorical"

    @property
    def name(self) -> str:
        """The column's name, for a Query."""
        raise NotImplementedError

    @property
    def span(self) -> tuple[int, int]:
        """The first and the last offset that it reads; 0 is the token itself."""
        raise NotImplementedError

    @property
    def parts(self) -> tuple["Template", ...]:
        """The templates that & joined; otherwise itself alone."""
        return (self,)

    def __and__(self, other: "Template") -> "Conjunction":
        return Conjunction(self.parts + other.parts) if isinstance(other, Template) else NotImplemented

    def _check(self, field: str, least: int, most: int) -> None:
        value = getattr(self, field)
        if not is_whole(value) or not least <= value <= most:
            error = ValueError if is_whole(value) else TypeError
            raise error(f"{type(self).__name__}'s {field} must be a whole number from {least} to {most}, not {value!r}")
        object.__setattr__(self, field, int(value))


class AtOffset(Template):
    """Something about the token `offset` places away in the same sentence."""

    offset: int

    def __post_init__(self) -> None:
        self._check("offset", -MAX_OFFSET, MAX_OFFSET)

    @property
    def form(self) -> str:
        """What it reads, whatever the offset."""
        return type(self).__name__.lower()

    @property
    def name(self) -> str:
        return f"{self.form}[{self.offset}]"

    @property
    def span(self) -> tuple[int, int]:
        return self.offset, self.offset


class Spelling(AtOffset):
    """A function of the word alone, so it is worked out once for each word type."""

    def of(self, words: Sequence[str]) -> Iterable[str]:
        raise NotImplementedError


@dataclass(frozen=True)
class Word(Spelling):
    """The word as written. Before the sentence it is "<s>", after it "</s>"."""

    offset: int = 0

    def of(self, words: Sequence[str]) -> Iterable[str]:
        return words


@dataclass(frozen=True)
class Lower(Spelling):
    """The word in lower case."""

    offset: int = 0

    def of(self, words: Sequence[str]) -> Iterable[str]:
        return map(str.lower, words)


@dataclass(frozen=True)
class _Affix(Spelling):
    length: int
    offset: int = 0

    def __post_init__(self) -> None:
        super().__post_init__()
        self._check("length", 1, 1000)

    @property
    def form(self) -> str:
        return f"{super().form}{self.length}"


@dataclass(frozen=True)
class Prefix(_Affix):
    """The word's first `length` characters, in lower case."""

    def of(self, words: Sequence[str]) -> Iterable[str]:
        length = self.length
        return [word[:length] for word in map(str.lower, words)]


@dataclass(frozen=True)
class Suffix(_Affix):
    """The word's last `length` characters, in lower case."""

    def of(self, words: Sequence[str]) -> Iterable[str]:
        first = -self.length
        return [word[first:] for word in map(str.lower, words)]


class _Classes(dict[int, str]):
    """A table for str.translate that fills itself."""

    def __missing__(self, point: int) -> str:
        import unicodedata

        category = unicodedata.category(chr(point))
        if category in ("Lo", "Lm"):
            # Scripts without case can differ (kanji, hiragana, katakana) as capitals do from small letters.
            script = unicodedata.name(chr(point), "").partition(" ")[0]
            found = {"HIRAGANA": "h", "KATAKANA": "k", "KATAKANA-HIRAGANA": "k"}.get(script, "a")
        else:
            by_category = {"Lu": "X", "Lt": "X", "Ll": "x", "Nd": "d", "Mn": "", "Mc": "", "So": "©"}
            found = by_category.get(category, chr(point))
        self[point] = found
        return found


_CLASSES = _Classes()
_REPEATS = re.compile(r"(?<=(.))\1+", re.DOTALL)


@dataclass(frozen=True)
class Shape(Spelling):
    """The runs of capitals (X), small letters (x), letters without case (a) and digits (d): "McCoy-2" is XxXx-d."""

    offset: int = 0

    def of(self, words: Sequence[str]) -> Iterable[str]:
        # str.translate is many times faster on one long text, provided that it is all ASCII.
        plain = [word if word.isascii() and "\n" not in word else "" for word in words]
        found = "\n".join(plain).translate(_CLASSES).split("\n")
        classes = [each or word.translate(_CLASSES) for each, word in zip(found, words, strict=False)]
        short = {each: _REPEATS.sub("", each)[:8] for each in set(classes)}
        return map(short.__getitem__, classes)


@dataclass(frozen=True)
class Tag(AtOffset):
    """The tag of an earlier token: the true one in training, the predicted one in tagging."""

    offset: int = -1

    def __post_init__(self) -> None:
        self._check("offset", -MAX_OFFSET, -1)


@dataclass(frozen=True)
class Field(AtOffset):
    """Item `index` of a token (word, extra, ...). The first extra column is 1."""

    index: int
    offset: int = 0

    def __post_init__(self) -> None:
        super().__post_init__()
        self._check("index", 1, 1000)

    @property
    def form(self) -> str:
        return f"field{self.index}"


@dataclass(frozen=True)
class Ambiguity(AtOffset):
    """The tags that the word had more than 5% of the time in training, as "NOUN|VERB", or "<unknown>"."""

    offset: int = 0


@dataclass(frozen=True)
class Frequency(AtOffset):
    """The word's share of the training tokens; 0 for an unknown word and outside the sentence."""

    kind = "numeric"
    offset: int = 0


@dataclass(frozen=True, init=False, repr=False)
class WordList(AtOffset):
    """A gazetteer: True if the token is one of `words`, or lies within one that is a phrase, such as "New York"."""

    label: str
    words: frozenset[str]
    offset: int

    def __init__(self, name: str, words: Iterable[str], offset: int = 0) -> None:
        listed = None if isinstance(words, str) else frozenset(words)
        if listed is None or not all(isinstance(text, str) for text in (name, *listed)):
            raise TypeError("WordList takes a name and a collection of strings")
        vars(self).update(label=name, words=listed, offset=offset)
        self.__post_init__()

    def __repr__(self) -> str:
        return f"WordList({self.label!r}, <{len(self.words):,} words>, {self.offset})"

    @property
    def form(self) -> str:
        return f"list:{self.label}"

    @property
    def span(self) -> tuple[int, int]:
        others = max((entry.count(" ") for entry in self.words), default=0)
        return self.offset - others, self.offset + others


@dataclass(frozen=True)
class Window(Template):
    """The set of words from offset `first` to `last`, both included. It crosses sentence ends, not a document's."""

    kind = "set"
    first: int = -50
    last: int = 50

    def __post_init__(self) -> None:
        self._check("first", -MAX_OFFSET, MAX_OFFSET)
        self._check("last", self.first, MAX_OFFSET)

    @property
    def name(self) -> str:
        return f"window[{self.first}:{self.last}]"

    @property
    def span(self) -> tuple[int, int]:
        return self.first, self.last


@dataclass(frozen=True)
class Sentence(Template):
    """The set of words in the token's sentence."""

    kind = "set"

    @property
    def name(self) -> str:
        return "sentence"

    @property
    def span(self) -> tuple[int, int]:
        return -MAX_OFFSET, MAX_OFFSET


@dataclass(frozen=True)
class Entropy(Template):
    """The entropy, in bits, of the words that followed the last `order` - 1 in training; missing if none did."""

    kind = "numeric"
    order: int = 3

    def __post_init__(self) -> None:
        self._check("order", 2, MAX_ORDER)

    @property
    def name(self) -> str:
        return f"entropy{self.order}"

    @property
    def span(self) -> tuple[int, int]:
        return 1 - self.order, -1


@dataclass(frozen=True)
class Lexicon(Template):
    """A Tagger's default: likely tags for each word, with counts of tags in its contexts for the trees to judge by."""

    @property
    def name(self) -> str:
        return "lexicon"

    @property
    def span(self) -> tuple[int, int]:
        return -MAX_OFFSET, MAX_OFFSET


@dataclass(frozen=True, repr=False)
class Conjunction(Template):
    """`a & b`: both values, with a space between them."""

    joined: tuple[Template, ...]

    def __post_init__(self) -> None:
        if not 2 <= len(self.joined) <= MAX_ORDER:
            raise ValueError(f"& joins 2 to {MAX_ORDER} templates, not {len(self.joined)}")
        for part in self.joined:
            if not isinstance(part, AtOffset) or part.kind != "categorical":
                raise TypeError(f"& joins templates that give one category, which {part!r} does not")

    def __repr__(self) -> str:
        return " & ".join(map(repr, self.joined))

    @property
    def parts(self) -> tuple[Template, ...]:
        return self.joined

    @property
    def name(self) -> str:
        return " & ".join(part.name for part in self.joined)

    @property
    def span(self) -> tuple[int, int]:
        return min(part.span[0] for part in self.joined), max(part.span[1] for part in self.joined)


TEMPLATES = Valid(
    "a list of one or more templates",
    lambda value: isinstance(value, list | tuple) and bool(value) and all(isinstance(t, Template) for t in value),
)
STORABLE: dict[str, type[Template]] = {
    cls.__name__: cls
    for cls in (
        Word,
        Lower,
        Prefix,
        Suffix,
        Shape,
        Tag,
        Field,
        Ambiguity,
        Frequency,
        WordList,
        Window,
        Sentence,
        Entropy,
        Lexicon,
    )
}


def named_by(queries: Iterable[Query]) -> list[Template]:
    """The templates whose names the queries ask about."""
    return [
        reduce(operator.and_, map(_parse, str(name).split(" & "))) for name in dict.fromkeys(q.column for q in queries)
    ]


def _parse(name: str) -> Template:
    if match := re.fullmatch(r"([a-z]+)(\d*)(?:\[(-?\d+)(?::(-?\d+))?\])?", name):
        with suppress(KeyError, TypeError, ValueError):
            template = STORABLE[match[1].title()](*(int(number) for number in match.groups()[1:] if number))
            if template.name == name:
                return template
    raise ValueError(f"a query asks about {name!r}, which names no template; list the templates in `templates`")


def to_stored(template: Any) -> list[Any]:
    """A template in the types that a model file holds."""
    if isinstance(template, Conjunction):
        return ["&", *map(to_stored, template.joined)]
    if STORABLE.get(type(template).__name__) is not type(template):
        raise TypeError(f"a model file cannot hold the template {template!r}")
    described: Any = template
    return [type(template).__name__, *(getattr(template, field.name) for field in fields(described))]


def from_stored(stored: Any) -> Template:
    """The inverse of `to_stored`, for untrusted input."""
    kind, *values = stored
    if kind == "&":
        return Conjunction(tuple(STORABLE[name](*rest) for name, *rest in values))
    return STORABLE[kind](*values)
