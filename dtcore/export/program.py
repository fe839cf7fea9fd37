"""The one form to which every model is lowered before it becomes code: a graph of tests over a row of numbers."""

from bisect import bisect_left
from collections.abc import Hashable
from dataclasses import dataclass, field
from functools import cached_property
from math import fsum
from typing import Literal, NamedTuple, TypeAlias

from dtcore.data.frame import MISSING
from dtcore.data.levels import Level
from dtcore.data.matching import Matcher, keys
from dtcore.data.schema import Schema
from dtcore.data.words import as_word, folded, foldings
from dtcore.tree.costs import Costs
from dtcore.tree.tree_sum import Link

InputKind: TypeAlias = Literal["number", "instant", "category", "set", "text"]
_KINDS: dict[str, InputKind] = {"numeric": "number", "categorical": "category", "set": "set", "text": "text"}

OTHER = -1
"""The code of a category that no test lists."""
ABSENT = -2
"""The code of a text that means missing."""


class ExportError(ValueError):
    """The format cannot express the model exactly."""


def checked_text(text: str, format: str) -> str:
    if "\0" in text or text.encode(errors="replace").decode() != text:
        raise ExportError(f"{format} text cannot hold {text!r}, which has a NUL or half of a surrogate pair")
    return text


@dataclass
class Input:
    """A column that the model reads."""

    column: int
    name: str
    kind: InputKind
    known: tuple[Level, ...]
    """Every category met in training."""
    matcher: Matcher
    codes: dict[int, int] = field(default_factory=dict)
    """From the schema's code of each level that a test lists to its code here. These count up from 0."""
    levels: list[tuple[Level, ...]] = field(default_factory=list)
    """The categories behind each code here."""

    @classmethod
    def of(cls, schema: Schema, column: int) -> "Input":
        described = schema.columns[column]
        kind = "instant" if described.datetime else _KINDS[described.shown_kind]
        return cls(column, schema.label(column), kind, described.levels + described.rare, schema.matcher(column))

    @property
    def types(self) -> set[type]:
        """The types of the known categories, with all numbers as float."""
        return {float if type(level) is int else type(level) for level in self.known}

    def entries(self) -> list[tuple[Hashable, int]]:
        """The table in which an export looks up the `keys` of a cell, one after another, as the model does."""
        if self.kind == "text":
            return [(word, code) for code, word in self.words.items()]
        codes = self.codes | ({MISSING: ABSENT} if self.kind == "category" else {})
        table = self.matcher.exact | self.matcher.spellings
        found = {key: codes[code] for key, code in table.items() if code in codes}
        # A category that no test lists must not be taken for another spelling of one that is listed.
        unlisted = (key for key in table if key not in found and isinstance(key, str | float))
        return [*found.items(), *((key, OTHER) for key in unlisted if any(map(found.__contains__, keys(key))))]

    @cached_property
    def words(self) -> dict[int, str]:
        """Of a text, the folded words by code. One that no text can hold, as in an altered file, is left out."""
        return {code: folded(str(word)) for code, (word,) in enumerate(self.levels) if as_word(word) == word}

    def foldings(self) -> dict[str, str]:
        """Those that can make a letter part of one of `words`. Any other letter rules its word out, folded or not."""
        letters = set("".join(self.words.values()))
        return {letter: form for letter, form in foldings().items() if letters.issuperset(form)}


class Cut(NamedTuple):
    """Goes to targets[the number of edges below the value]. With no edges, it asks only whether there is a value.

    A negative input is the derived number -1 - input.
    """

    input: int
    edges: tuple[float, ...]
    targets: tuple[int, ...]
    missing: int


class Choice(NamedTuple):
    """Goes to targets[i] for the category codes[i], and to the last target for any other."""

    input: int
    codes: tuple[int, ...]
    targets: tuple[int, ...]
    missing: int


class Contains(NamedTuple):
    """Goes to targets[1] if the set or text holds the code, else to targets[0]."""

    input: int
    code: int
    targets: tuple[int, ...]
    missing: int


class Fork(NamedTuple):
    """Goes to every target, each with its fraction of the row. The test that leads here has these targets too."""

    fractions: tuple[float, ...]
    targets: tuple[int, ...]


class Distribution(NamedTuple):
    """Answers with trust x the frequencies of `classes`, plus the rest x the answer of `parent`, or uniform at -1."""

    label: int
    """The class predicted when this is a row's only answer."""
    classes: tuple[int, ...]
    frequencies: tuple[float, ...]
    trust: float = 1.0
    parent: int = -1


class Term(NamedTuple):
    """coefficient x (the input's value - centre). It is 0 where the value is missing or infinite."""

    input: int
    coefficient: float
    centre: float


class Formula(NamedTuple):
    """Answers with a constant plus its terms, held between `low` and `high`."""

    constant: float
    terms: tuple[Term, ...] = ()
    low: float = -float("inf")
    high: float = float("inf")


Test: TypeAlias = Cut | Choice | Contains
Answer: TypeAlias = Distribution | Formula
Step: TypeAlias = Test | Fork | Answer


@dataclass
class Program:
    """The prediction is the sum, over `roots` in order, of scale x the answers reached, divided by `total`.

    A step refers to others by position, and only to earlier ones.
    """

    classes: list[Level]
    """Empty for regression."""
    n_columns: int
    names: tuple[str, ...] | None
    costs: Costs | None
    """They choose the class of a row that has several answers. A Distribution's label already follows them."""
    inputs: list[Input] = field(default_factory=list)
    steps: list[Step] = field(default_factory=list)
    roots: list[int] = field(default_factory=list)
    scales: list[float] = field(default_factory=list)
    total: float = 1.0
    link: Link | None = None
    """If given, the answers are constants that add up to scores, and it makes the prediction. Two classes have two."""
    outputs: list[int] = field(default_factory=list)
    """Under a link, the score to which each root adds."""
    derived: list[int] = field(default_factory=list)
    """More roots, whose answers are constants. They come first, and give numbers that the others ask about."""

    @property
    def named(self) -> bool:
        return self.names is not None

    @property
    def forks(self) -> bool:
        return any(isinstance(step, Fork) for step in self.steps)

    def probabilities(self, step: int, classes: range) -> list[float]:
        """What a Distribution gives to these classes, added up as the model does."""
        out, left = [0.0] * len(classes), 1.0
        while step >= 0 and left > LEAST_LEFT:
            answer = self.steps[step]
            assert isinstance(answer, Distribution)
            for k in range(bisect_left(answer.classes, classes.start), bisect_left(answer.classes, classes.stop)):
                out[answer.classes[k] - classes.start] += left * answer.trust * answer.frequencies[k]
            left, step = left * (1 - answer.trust), answer.parent
        return [part + left / len(self.classes) for part in out] if left else out

    def probability(self, step: int, code: int) -> float:
        return self.probabilities(step, range(code, code + 1))[0]

    def merit(self, step: int, code: int) -> float:
        """What a Distribution gives to the sum by which this class is chosen: its probability, less any surcharges."""
        surcharges = () if self.costs is None else self.costs.surcharges_on(code)
        return self.probability(step, code) - fsum(amount * self.probability(step, true) for true, amount in surcharges)


LEAST_LEFT = 1e-20
"""Where the model's own smoothing stops climbing a path."""
