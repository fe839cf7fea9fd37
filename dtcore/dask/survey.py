"""The first pass over the partitions: the schema, the classes, and the range of weights and targets."""

import operator
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from dtcore.dask.columns import GAPS, ColumnSurvey
from dtcore.dask.graph import run, total
from dtcore.dask.partitions import Partitions, RawRows
from dtcore.data.encode import named_columns
from dtcore.data.limits import check_limit
from dtcore.data.schema import NUMERIC, Schema
from dtcore.data.sources import RawTable, open_source
from dtcore.data.targets import class_factors, learn_classes, numeric_targets, row_weights
from dtcore.data.texts import word_bags
from dtcore.data.warn import warn
from dtcore.growth.units import WeightRange
from dtcore.models.spec import NO_CLASSES, DataOptions, DataSpec, Examples

_MAX_NOTES = 10


@dataclass(frozen=True)
class Targets:
    """By class, over the rows that have weight. Regression has one class, 0."""

    classes: NDArray[Any]
    sums: NDArray[np.float64]
    """classes x (rows, weight)."""
    least: NDArray[np.float64]
    largest: NDArray[np.float64]
    largest_target: float

    @classmethod
    def of(cls, classes: NDArray[Any], codes: Any, weights: NDArray[np.float64] | None, target: float) -> "Targets":
        if weights is None:
            rows, ones = np.bincount(codes, minlength=len(classes)), np.ones(len(classes))
            return cls(classes, np.column_stack([rows, rows]).astype(np.float64), ones, ones, target)
        codes, weights = codes[weights > 0], weights[weights > 0]
        return cls._gather(classes, codes, (None, weights), weights, weights, target)

    @classmethod
    def _gather(
        cls, classes: NDArray[Any], codes: Any, sums: Any, least: Any, largest: Any, target: float
    ) -> "Targets":
        low, high = np.full(len(classes), np.inf), np.zeros(len(classes))
        np.minimum.at(low, codes, least)
        np.maximum.at(high, codes, largest)
        sums = np.column_stack([np.bincount(codes, each, len(classes)) for each in sums]).astype(np.float64)
        return cls(classes, sums, low, high, target)

    def __add__(self, other: "Targets") -> "Targets":
        kinds = {self.classes.dtype.kind, other.classes.dtype.kind}
        # NumPy would turn numbers into text to join them with text.
        dtype = None if len(kinds) == 1 or kinds <= set("iuf") else object
        both = np.concatenate([self.classes, other.classes], dtype=dtype)
        sums, least, largest = (
            np.concatenate([getattr(self, name), getattr(other, name)]) for name in ("sums", "least", "largest")
        )
        target = max(self.largest_target, other.largest_target)
        return self._gather(*learn_classes(both, len(both)), sums.T, least, largest, target)


@dataclass(frozen=True)
class Survey:
    n_rows: int
    names: tuple[str, ...] | None
    columns: list[ColumnSurvey]
    targets: Targets
    notes: tuple[str, ...]
    """The first few warnings from reading files."""

    def arranged_like(self, other: "Survey") -> list[ColumnSurvey]:
        """Files may order their columns differently."""
        if self.names == other.names and len(self.columns) == len(other.columns):
            return self.columns
        if self.names is None or other.names is None:
            raise ValueError(f"some partitions have {len(other.columns)} columns and others {len(self.columns)}")
        if odd := set(self.names) ^ set(other.names):
            raise ValueError(f"only some partitions have the column {min(odd)!r}")
        by_name = dict(zip(self.names, self.columns, strict=True))
        return [by_name[name] for name in other.names]


def add_surveys(a: Survey | None, b: Survey | None) -> Survey | None:
    if a is None or b is None:
        return a or b
    columns = list(map(operator.add, a.columns, b.arranged_like(a)))
    return Survey(a.n_rows + b.n_rows, a.names, columns, a.targets + b.targets, (a.notes + b.notes)[:_MAX_NOTES])


@dataclass(frozen=True)
class Encoder:
    """Turns a partition into the engine's form."""

    spec: DataSpec
    factors: NDArray[np.float64] | None
    """The weight of each class."""

    def targets(self, rows: RawRows, n_rows: int) -> tuple[NDArray[Any], NDArray[np.float64] | None]:
        y, weights = self.spec.targets(rows.y, n_rows), row_weights(rows.weights, n_rows, partial=True)
        if self.factors is None:
            return y, weights
        return y, self.factors[y] if weights is None else self.factors[y] * weights

    def examples(self, rows: RawRows) -> Examples:
        frame = self.spec.frame(rows.X)
        return Examples(frame, *self.targets(rows, frame.n_rows))

    def present(self, rows: RawRows) -> Examples:
        """Only the rows that have weight."""
        examples = self.examples(rows)
        if self.spec.n_classes and examples.y.min(initial=0) < 0:
            raise ValueError("y has changed since it was first read; persist a source that is not repeatable")
        return examples.present()


@dataclass(frozen=True)
class Surveyed:
    """A table after the first pass."""

    partitions: Partitions
    encoder: Encoder
    survey: Survey
    n_present: int
    """The rows that have weight."""
    weights: WeightRange


def survey_rows(options: DataOptions, mixed: list[str], weighing: Encoder | None, rows: RawRows) -> Survey | None:
    source = open_source(rows.X)
    if not isinstance(source, RawTable) or source.csr is not None:
        raise TypeError("the cluster takes dense arrays and data frames, not sparse matrices or feature dicts")
    n_rows, weights = source.n_rows, row_weights(rows.weights, source.n_rows, partial=True)
    if n_rows == len(rows.y) == 0:
        return None
    if options.classifies:
        targets = Targets.of(*learn_classes(rows.y, n_rows), weights, 0)
    else:
        y = numeric_targets(rows.y, n_rows)
        largest = np.abs(y).max(where=True if weights is None else weights > 0, initial=0)
        targets = Targets.of(np.zeros(1, int), np.zeros(n_rows, np.intp), weights, largest)
    if weighing is not None:
        weights = weighing.targets(rows, n_rows)[1]
    counted = None if weights is None or weights.all() else weights > 0
    plain = Schema((NUMERIC,) * source.n_columns, source.names)
    named, texts = named_columns(options.categorical_features, options.text_features, plain)
    forced = named | set(map(plain.find, mixed))
    columns = []
    for j in range(source.n_columns):
        where = f"column {plain.label(j)!r}"
        raw = source.read(j, where)
        column = ColumnSurvey.of(word_bags(raw, where) if j in texts else raw, where, j in forced, counted)
        columns.append(replace(column, chosen=column.chosen or j in named, is_text=j in texts))
    return Survey(n_rows, source.names, columns, targets, rows.notes)


def survey_table(client: Any, options: DataOptions, partitions: Partitions) -> Surveyed:
    """Learn the schema and classes. One pass, and one more each for mixed columns and weightless classes."""

    def look(mixed: list[str], weighing: Encoder | None = None) -> Survey:
        found: Survey | None = run(client, total(add_surveys, partitions.map(survey_rows, options, mixed, weighing)))
        if found is None or not found.columns:
            raise ValueError(f"X has no {'rows' if found is None else 'columns'}")
        check_limit("rows", found.n_rows)
        return replace(found, columns=[column.without_gaps() for column in found.columns])

    in_files = isinstance(partitions.X[0], Path)
    if in_files and options.categorical_features is not None:
        named = [key for key in options.categorical_features if isinstance(key, str)]
        partitions = partitions.read_as(categorical=named)
    if in_files:
        partitions = partitions.read_as(text_features=options.text_features)
    survey = look([])
    plain = Schema((NUMERIC,) * len(survey.columns), survey.names)
    labels = list(map(plain.label, range(len(survey.columns))))
    mixed, numbers = _mixed_columns(survey, labels, in_files)
    if mixed or numbers:
        partitions = partitions.read_as(texts=mixed, numbers=numbers)
        survey = look(mixed)
    for note in survey.notes:
        warn(note)
    for column, label in zip(survey.columns, labels, strict=True):
        column.warn_if_belied(f"column {label!r}")

    targets, factors = survey.targets, None
    spec = DataSpec(options, plain, targets.classes if options.classifies else NO_CLASSES, partitions.target_name)
    if options.class_weight is not None:
        factors = class_factors(options.class_weight, targets.classes, targets.sums[:, 1])
        if not factors.all():
            # Rows without weight are absent, and so are levels that only they hold.
            survey = look(mixed, Encoder(spec, factors))
    columns = [
        column.describe(options.min_samples_level, f"column {label!r}")
        for column, label in zip(survey.columns, labels, strict=True)
    ]
    encoder = Encoder(replace(spec, schema=Schema(tuple(columns), survey.names)), factors)
    return Surveyed(partitions, encoder, survey, *_weight_range(targets, factors))


def _mixed_columns(survey: Survey, labels: list[str], in_files: bool) -> tuple[list[str], list[str]]:
    """Of the columns whose kind differs between partitions, those that are categorical in the whole, and numeric."""
    mixed, numbers = [], []
    for column, label in zip(survey.columns, labels, strict=True):
        if in_files and column.kinds == {GAPS, "numbers"}:
            numbers.append(label)
        elif len(kinds := {"text" if kind == GAPS else kind for kind in column.kinds}) > 1:
            found = f"column {label!r} holds {' in some partitions and '.join(sorted(kinds)[:2])} in others"
            if in_files:
                warn(f"{found}, so all of it is read as text")
            elif kinds & {"sets", "dates"}:
                raise TypeError(found)
            mixed.append(label)
    return mixed, numbers


def _weight_range(targets: Targets, factors: NDArray[np.float64] | None) -> tuple[int, WeightRange]:
    factors = np.ones(len(targets.classes)) if factors is None else factors[:-1]
    kept = (factors > 0) & (targets.sums[:, 0] > 0)
    if not kept.any():
        raise ValueError("the weight is zero in every row; at least one weight must be positive")
    with np.errstate(over="ignore"):
        least, largest, sums = (
            each[kept] * factors[kept] for each in (targets.least, targets.largest, targets.sums[:, 1])
        )
        weights = WeightRange(least.min(), largest.max(), sums.sum())
    if weights.total == np.inf:
        raise ValueError("the weights add up to more than a float64 holds; scale them down")
    return int(targets.sums[kept, 0].sum()), weights
