"""The whole expression: CASEs, added up over trees and forks, and the choice of a class."""

from functools import cache, partial
from typing import Any

from dtcore.data.levels import level_key
from dtcore.export.program import Answer, Distribution, ExportError, Fork, Program
from dtcore.export.sql.case import Cases
from dtcore.export.sql.embedded import EmbeddedWords
from dtcore.export.sql.postgres import PostgresWords
from dtcore.export.sql.words import Words
from dtcore.kernels.predict.link import LARGEST_EXPONENT
from dtcore.tree.costs import TIE_FACTOR, TIE_OFFSET

DIALECTS = (None, "sqlite", "duckdb", "postgres")
"""None is what SQLite and DuckDB both understand."""
MAX_TERMS = 800
"""Databases count each + in a row as a level of depth, and allow 1,000."""
MAX_FACTORS = 80
MAX_CLASSES = 400
"""SQLite joins at most 500 SELECTs."""
MAX_CHARACTERS = 50_000_000
_GROUP = 100
"""Terms in brackets, where a sum is too long for one row."""
_LARGEST_LOG_ODDS = 700.0
"""The exponentials of every class's add up to a finite number. DuckDB and PostgreSQL fail on one that is not."""
_NO_SPREAD = "; with spread=False, a row that would go down several branches gets NULL instead"


def to_sql(program: Program, dialect: str | None = None, probability: Any = None, spread: bool = True) -> str:
    """The predicted class or number, or the `probability` of the given class."""
    if dialect not in DIALECTS:
        raise ValueError(f"dialect must be None, 'sqlite', 'duckdb' or 'postgres', not {dialect!r}")
    kind = _Writer if program.link is None else _ScoreWriter
    words = PostgresWords(program) if dialect == "postgres" else EmbeddedWords(program, dialect)
    writer = kind(program, words, spread and program.forks)
    if probability is None:
        return writer.words.guarded(writer.label() if program.classes else writer.output(0))
    keys = [level_key(label) for label in program.classes]
    if level_key(probability) not in keys:
        raise ValueError(f"probability must be one of the model's classes, not {probability!r}")
    return writer.words.guarded(writer.output(keys.index(level_key(probability))))


class _Writer:
    def __init__(self, program: Program, words: Words, spreads: bool) -> None:
        self.program, self.words, self.spreads = program, words, spreads
        self.cases = Cases(program, words)
        self.paths = cache(self._paths)
        self.size = 0
        self.number, self.zero, self.one = words.number, words.number(0.0), words.number(1.0)

    def _added(self, terms: list[str], most_in_a_row: int) -> str:
        while len(terms) > most_in_a_row:
            terms = ["(" + "\n+ ".join(terms[i : i + _GROUP]) + ")" for i in range(0, len(terms), _GROUP)]
        return "(" + ("\n+ ".join(terms) or self.zero) + ")"

    def _count(self, text: str) -> str:
        self.size += len(text)
        if self.size > MAX_CHARACTERS:
            raise ExportError(f"the SQL would pass {MAX_CHARACTERS:,} characters" + _NO_SPREAD * self.spreads)
        return text

    def label(self) -> str:
        program = self.program
        labels = [self.words.literal(label) for label in program.classes]
        if len(program.roots) > 1:
            return self._best(labels)
        alone = self.cases.case(program.roots[0], lambda _, answer: labels[answer[0]])  # type: ignore[index]
        return f"COALESCE({alone},\n{self._best(labels)})" if self.spreads else self._count(alone)

    def _best(self, labels: list[str]) -> str:
        if len(labels) > MAX_CLASSES:
            raise ExportError(f"SQL can compare the sums of {MAX_CLASSES} classes, and the model has {len(labels):,}")
        sums = [self._sum(code, choosing=True) for code in range(len(labels))]
        if len(labels) == 2:
            second_wins = f"{self._least_tied(sums[1])} > {sums[0]}"
            return f"CASE {second_wins} WHEN 1 = 1 THEN {labels[1]} WHEN 1 = 0 THEN {labels[0]} END"
        k, label, p, table = (self.words.alias("dtcore_" + name) for name in ("k", "label", "p", "classes"))
        rows = "\nUNION ALL ".join(
            f"SELECT {code} AS {k}, {labels[code]} AS {label}, {each} AS {p}" for code, each in enumerate(sums)
        )
        # A sum is NULL only under spread=False, and then all are.
        chosen = f"CASE WHEN {p} IS NOT NULL THEN {label} END"
        rank = p if self.program.costs is None else f"{p} >= {self._least_tied(f'MAX({p}) OVER ()')}"
        return f"(SELECT {chosen} FROM (\n{rows}\n) AS {table} ORDER BY {rank} DESC, {k} LIMIT 1)"

    def _least_tied(self, merit: str) -> str:
        return (
            merit if self.program.costs is None else f"{merit} * {self.number(TIE_FACTOR)} - {self.number(TIE_OFFSET)}"
        )

    def output(self, code: int) -> str:
        if len(self.program.roots) == 1 and self.program.scales[0] == self.program.total:
            alone = self._case(self.program.roots[0], code, 1.0, choosing=False)
            return f"COALESCE({alone},\n{self._sum(code, choosing=False)})" if self.spreads else alone
        return self._sum(code, choosing=False)

    def _case(self, root: int, code: int, scale: float, choosing: bool) -> str:
        return self._count(self.cases.case(root, partial(self._value, code=code, scale=scale, choosing=choosing)))

    def _sum(self, code: int, choosing: bool) -> str:
        """An output, or for `choosing` a class its merit.

        Regrouping a sum changes its last bits, which is harmless unless they choose between tied classes.
        """
        terms = []
        for root, scale in zip(self.program.roots, self.program.scales, strict=True):
            if not self.spreads:
                terms.append(self._case(root, code, scale, choosing))
                continue
            for factors, index, answer in self.paths(root):
                if (value := self._value(index, answer, code, 1.0, choosing)) != self.zero:
                    terms.append(self._count(" * ".join([*factors, *[self.number(scale)] * (scale != 1), value])))
        if choosing and len(terms) > MAX_TERMS:
            what = f"leaves, and the limit is {MAX_TERMS}{_NO_SPREAD}" if self.spreads else f"trees, above {MAX_TERMS}"
            raise ExportError(f"to choose a class, the SQL would add up {len(terms):,} {what}")
        total = self._added(terms, MAX_TERMS)
        return total if self.program.total == 1 else f"{total} / {self.number(self.program.total)}"

    def _paths(self, root: int) -> list[tuple[tuple[str, ...], int, Answer]]:
        """From left to right, each place where a row can end, with the factors of the row's share there."""
        steps, found = self.program.steps, []
        stack: list[tuple[tuple[str, ...], int]] = [((), root)]
        while stack:
            factors, index = stack.pop()
            step = steps[index]
            if isinstance(step, Answer):
                found.append((factors, index, step))
                continue
            if len(factors) >= MAX_FACTORS:
                raise ExportError(f"SQL can spread a row over a tree {MAX_FACTORS} deep at most{_NO_SPREAD}")
            conditions = dict(self.cases.conditions[index])
            branches = []
            for target in list(conditions):
                if isinstance(fork := steps[target], Fork):
                    forked = conditions.pop(target)
                    for fraction, child in zip(*fork, strict=True):
                        # Branches with equal answers share a condition, which counts for the first of them.
                        whole = f"WHEN {conditions.pop(child)} THEN {self.one} " if child in conditions else ""
                        share = f"CASE {whole}WHEN {forked} THEN {self.number(fraction)} ELSE {self.zero} END"
                        branches.append((share, child))
            branches += [
                (f"CASE WHEN {each} THEN {self.one} ELSE {self.zero} END", child) for child, each in conditions.items()
            ]
            stack += [((*factors, factor), child) for factor, child in reversed(branches)]
        return found

    def _value(self, index: int, answer: Answer, code: int, scale: float, choosing: bool) -> str:
        if isinstance(answer, Distribution):
            return self.number(scale * (self.program.merit if choosing else self.program.probability)(index, code))
        if not answer.terms:
            return self.number(scale * min(max(answer.constant, answer.low), answer.high))
        if len(answer.terms) > MAX_TERMS:
            raise ExportError(f"a leaf's function has {len(answer.terms):,} terms, and SQL's limit is {MAX_TERMS}")
        return self.words.formula(answer)


class _ScoreWriter(_Writer):
    """For a program with a link. Subqueries name its derived numbers and its scores, so each is worked out once."""

    def __init__(self, program: Program, words: Words, spreads: bool) -> None:
        super().__init__(program, words, spreads)
        self.scores = [words.alias(f"dtcore_score{code}") for code in range(len(program.classes) or 1)]

    def label(self) -> str:
        return self._with_scores(self._best([self.words.literal(label) for label in self.program.classes]))

    def output(self, code: int) -> str:
        if self.program.classes:
            return self._with_scores(self._probability(code))
        return self._with_scores(
            self.words.exp(self.scores[0], LARGEST_EXPONENT) if self.program.link == "exp" else self.scores[0]
        )

    def _probability(self, code: int) -> str:
        odds = [self.words.exp(f"{score} - {self.scores[code]}", _LARGEST_LOG_ODDS) for score in self.scores]
        return self._count(f"{self.one} / {self._added(odds, _GROUP)}")

    def _sum(self, code: int, choosing: bool) -> str:
        """What chooses the class: its score, or under costs its merit."""
        if (costs := self.program.costs) is None:
            return self.scores[code]
        charges = [
            f"{self.number(-amount)} * ({self._probability(true)})" for true, amount in costs.surcharges_on(code)
        ]
        return self._added([self._probability(code), *charges], _GROUP)

    def _with_scores(self, expression: str) -> str:
        program = self.program
        terms: list[list[str]] = [[] for _ in self.scores]
        for root, output in zip(program.roots, program.outputs, strict=True):
            terms[output].append(self._case(root, 0, 1.0, choosing=False))
        expression = self._with("scores", self.scores, [self._added(each, _GROUP) for each in terms], expression)
        derived = [self._case(root, 0, 1.0, choosing=False) for root in program.derived]
        return self._with("derived", self.words.derived, derived, expression) if derived else expression

    def _with(self, table: str, names: list[str], values: list[str], expression: str) -> str:
        return f"(SELECT {expression}\nFROM {self.words.row(table, dict(zip(names, values, strict=True)))})"
