"""Templates say what to look at around a token. The data supplies the queries.

Users hold these objects, so all but `name` and the arguments has an underscore, though the rest of dtcore.nlp reads it.
"""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import ClassVar

from dtcore.data.schema import Kind
from dtcore.kernels.text.words import Transform
from dtcore.models.options import Valid, is_whole

MAX_OFFSET = 10_000
MAX_SENTENCE = 2_000
MAX_ORDER = 20


class Template:
    """One column, with a row for each token."""

    _kind: ClassVar[Kind] = "categorical"

    @property
    def name(self) -> str:
        """The column's name, for a Query."""
        raise NotImplementedError

    @property
    def _last_offset(self) -> int:
        """The furthest ahead that it may read; 0 is the token itself."""
        return MAX_OFFSET

    @property
    def _parts(self) -> tuple["Template", ...]:
        """The templates that & joined; otherwise itself alone."""
        return (self,)

    def __and__(self, other: "Template") -> "Conjunction":
        return Conjunction(self._parts + other._parts) if isinstance(other, Template) else NotImplemented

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
    def _form(self) -> str:
        """What it reads, whatever the offset."""
        return type(self).__name__.lower()

    @property
    def name(self) -> str:
        return f"{self._form}[{self.offset}]"

    @property
    def _last_offset(self) -> int:
        return self.offset


class Spelling(AtOffset):
    """A function of the word alone, so it is worked out once for each word type."""

    _transform: ClassVar[Transform]


@dataclass(frozen=True)
class Word(Spelling):
    """The word as written. Before the sentence it is "<s>", after it "</s>"."""

    _transform = Transform.WORD
    offset: int = 0


@dataclass(frozen=True)
class Lower(Spelling):
    """The word in lower case."""

    _transform = Transform.LOWER
    offset: int = 0


@dataclass(frozen=True)
class _Affix(Spelling):
    length: int
    offset: int = 0

    def __post_init__(self) -> None:
        super().__post_init__()
        self._check("length", 1, 1000)

    @property
    def _form(self) -> str:
        return f"{super()._form}{self.length}"


@dataclass(frozen=True)
class Prefix(_Affix):
    """The word's first `length` characters, in lower case."""

    _transform = Transform.PREFIX


@dataclass(frozen=True)
class Suffix(_Affix):
    """The word's last `length` characters, in lower case."""

    _transform = Transform.SUFFIX


@dataclass(frozen=True)
class Shape(Spelling):
    """The runs of capitals (X), small letters (x), letters without case (a) and digits (d): "McCoy-2" is XxXx-d."""

    _transform = Transform.SHAPE
    offset: int = 0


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
    def _form(self) -> str:
        return f"field{self.index}"


@dataclass(frozen=True)
class Feature(AtOffset):
    """A key of the token's feature dict, as a category: its string, or the interval of its number among `edges`.

    A Tagger makes these and Number for itself.
    """

    key: str
    edges: tuple[float, ...] | None = None
    offset: int = 0

    def __post_init__(self) -> None:
        super().__post_init__()
        if not isinstance(self.key, str) or not all(type(edge) is float for edge in self.edges or ()):
            raise TypeError("Feature takes a key and numbers")

    @property
    def _form(self) -> str:
        return f"feature:{self.key}"


@dataclass(frozen=True)
class Number(Template):
    """A key of the token's feature dict, as a number."""

    _kind = "numeric"
    key: str

    @property
    def name(self) -> str:
        return f"number:{self.key}"


@dataclass(frozen=True)
class Ambiguity(AtOffset):
    """The tags that the word had more than 5% of the time in training, as "NOUN|VERB", or "<unknown>"."""

    offset: int = 0


@dataclass(frozen=True)
class Frequency(AtOffset):
    """The word's share of the training tokens; 0 for an unknown word and outside the sentence."""

    _kind = "numeric"
    offset: int = 0


@dataclass(frozen=True, init=False, repr=False)
class WordList(AtOffset):
    """A gazetteer: True if the token is one of `words`, or lies within one that is a phrase, such as "New York"."""

    _label: str
    words: frozenset[str]
    offset: int

    def __init__(self, name: str, words: Iterable[str], offset: int = 0) -> None:
        listed = None if isinstance(words, str) else frozenset(words)
        if listed is None or not all(isinstance(text, str) for text in (name, *listed)):
            raise TypeError("WordList takes a name and a collection of strings")
        vars(self).update(_label=name, words=listed, offset=offset)
        self.__post_init__()

    def __repr__(self) -> str:
        return f"WordList({self._label!r}, <{len(self.words):,} words>, {self.offset})"

    @property
    def _form(self) -> str:
        return f"list:{self._label}"

    @property
    def _last_offset(self) -> int:
        return self.offset + max([0, *(len(entry.split()) - 1 for entry in self.words if " " in entry)])


@dataclass(frozen=True)
class Window(Template):
    """The set of words from offset `first` to `last`, both included. It crosses sentence ends, not a document's."""

    _kind = "set"
    first: int = -50
    last: int = 50

    def __post_init__(self) -> None:
        self._check("first", -MAX_OFFSET, MAX_OFFSET)
        self._check("last", self.first, MAX_OFFSET)

    @property
    def name(self) -> str:
        return f"window[{self.first}:{self.last}]"

    @property
    def _last_offset(self) -> int:
        return self.last


@dataclass(frozen=True)
class Sentence(Template):
    """The set of words in the token's sentence. One of over MAX_SENTENCE words is read in parts of so many."""

    _kind = "set"

    @property
    def name(self) -> str:
        return "sentence"


@dataclass(frozen=True)
class Entropy(Template):
    """The entropy, in bits, of the words that followed the last `order` - 1 in training; missing if none did."""

    _kind = "numeric"
    order: int = 3

    def __post_init__(self) -> None:
        self._check("order", 2, MAX_ORDER)

    @property
    def name(self) -> str:
        return f"entropy{self.order}"

    @property
    def _last_offset(self) -> int:
        return -1


@dataclass(frozen=True)
class Lexicon(Template):
    """A Tagger's default: likely tags for each word, with counts of tags in its contexts for the trees to judge by."""

    @property
    def name(self) -> str:
        return "lexicon"


@dataclass(frozen=True, repr=False)
class Conjunction(Template):
    """`a & b`: both values, with a space between them."""

    _joined: tuple[Template, ...]

    def __post_init__(self) -> None:
        if not 2 <= len(self._joined) <= MAX_ORDER:
            raise ValueError(f"& joins 2 to {MAX_ORDER} templates, not {len(self._joined)}")
        for part in self._joined:
            if not isinstance(part, AtOffset) or part._kind != "categorical":
                raise TypeError(f"& joins templates that give one category, which {part!r} does not")

    def __repr__(self) -> str:
        return " & ".join(map(repr, self._joined))

    @property
    def _parts(self) -> tuple[Template, ...]:
        return self._joined

    @property
    def name(self) -> str:
        return " & ".join(part.name for part in self._joined)


TEMPLATES = Valid(
    "a list of one or more templates",
    lambda value: isinstance(value, list | tuple) and bool(value) and all(isinstance(t, Template) for t in value),
)
