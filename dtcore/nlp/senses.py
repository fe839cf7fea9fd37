"""Word-sense disambiguation."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, Literal, Self, TypeAlias

import numpy as np
from numpy.typing import NDArray

from dtcore.data.table import Table
from dtcore.data.targets import learn_classes
from dtcore.data.warn import silenced
from dtcore.models.decision_list import DecisionListClassifier
from dtcore.models.forests import ForestClassifier, ForestPredictor
from dtcore.models.options import BOOLEAN, GENERATOR, N_JOBS, NONE, RandomState, is_whole, one_of, option, whole
from dtcore.models.predictors import TreePredictor
from dtcore.models.saved import take
from dtcore.models.trees import TreeClassifier
from dtcore.nlp import templates as t
from dtcore.nlp.columns import CorpusReading, learn_expansion
from dtcore.nlp.corpus import Corpus, Offsets, TokenColumn, encode_corpus
from dtcore.nlp.expansion import Expansion
from dtcore.nlp.saved import TemplateModel
from dtcore.nlp.sense_votes import MAX_SENSES, learn_votes, vote_columns, vote_names, votes, with_short_thresholds
from dtcore.rules.rule_list import Rule

Instances: TypeAlias = Iterable[Any]
"""(tokens, position of the ambiguous word) for each example. As `read_senses` gives it, each has a sense too."""

COLLOCATIONS = (
    *map(t.Word, (0, -1, 1, -2, 2)),
    *(t.Word(first) & t.Word(second) for first, second in ((-2, -1), (-1, 1), (1, 2))),
)
WINDOW = t.Window(-50, 50)
FOR_TREES = (
    t.Word(-1) & t.Word(0),
    t.Word(0) & t.Word(1),
    t.Suffix(2, -1),
    t.Suffix(2, 1),
    t.Window(-4, -1),
    t.Window(1, 4),
)
COLLOCATION_ALPHA, WINDOW_ALPHA = 0.1, 1.0
_LEARNERS: dict[str, Any] = {"list": DecisionListClassifier, "tree": TreeClassifier, "forest": ForestClassifier}


@dataclass(kw_only=True, eq=False, repr=False)
class SenseClassifier(TemplateModel):
    """Chooses the sense of one ambiguous word from the words around it, whatever their case.

    Options
    -------
    model : "list" (Yarowsky's decision list), "tree" or "forest"
    templates : what to look at; None is the words and pairs within 2 places, and the set of those within 50
    n_jobs, random_state, verbose : as for the learner, which after `fit` is `model_`
    """

    model: Literal["list", "tree", "forest"] = option("list", one_of(*_LEARNERS))
    n_jobs: int | None = option(-1, NONE, N_JOBS)
    random_state: RandomState = option(0, NONE, whole(0), GENERATOR)
    verbose: bool | int = option(False, BOOLEAN, whole(0))

    _PARTS = "_expansion_", "_strengths_"

    def fit(self, instances: Instances, senses: Any = None) -> Self:
        """Learn from (tokens, position) and their senses; or without `senses`, from ((tokens, position), sense)."""
        instances, senses = _labelled(instances, senses)
        with self._draft() as draft:
            corpus, rows = _encode(instances)
            templates = list(map(_caseless, self.templates or ())) or self._default_templates(len(corpus.extras))
            reading = learn_expansion(templates, corpus, rows=rows)
            draft._expansion_ = reading.expansion
            draft._strengths_ = {}
            classes, y = learn_classes(senses, len(rows))
            found = []
            if self.model != "list" and 2 <= len(classes) <= MAX_SENSES:
                for j, column in enumerate(draft._expansion_.schema.columns):
                    if column.levels:
                        cells = reading.cells(draft._expansion_.templates[j])
                        draft._strengths_[j], own = learn_votes(cells, len(column.levels), y, len(classes))
                        found.append(own)
            X = draft._table(reading, found, vote_names(classes.tolist()))
            draft.model_ = _quietly(draft._learner(self.model).fit, X, senses)
            if found:
                draft._shorten_thresholds()
            draft.model_.target_name_ = "sense"
        return self

    @property
    def classes_(self) -> NDArray[Any]:
        """The senses, sorted."""
        self._require_fitted()
        classes: NDArray[Any] = self.model_.classes_
        return classes

    def predict(self, instances: Instances) -> NDArray[Any]:
        """The sense of each (tokens, position)."""
        X = self._transform(instances)
        senses: NDArray[Any] = _quietly(self.model_.predict, X) if len(X) else self.classes_[:0]
        return senses

    def predict_proba(self, instances: Instances) -> NDArray[np.float64]:
        """Probabilities, instances x `classes_`."""
        X = self._transform(instances)
        return np.asarray(_quietly(self.model_.predict_proba, X)) if len(X) else np.empty((0, len(self.classes_)))

    def score(self, instances: Instances, senses: Any = None) -> float:
        """The share of the senses that are predicted right."""
        instances, senses = _labelled(instances, senses)
        X = self._transform(instances)
        return float(_quietly(self.model_.score, X, senses))

    def rules(self) -> list[Rule]:
        """The list's rules, strongest first, or one for each of the tree's leaves."""
        self._require_fitted()
        if not hasattr(self.model_, "rules"):
            raise ValueError("a forest has no rules; use model='list' or model='tree'")
        return list(self.model_.rules())

    def explain(self, instances: Instances) -> list[str]:
        """For each (tokens, position), the rule or the path that decides it."""
        X = self._transform(instances)
        return list(_quietly(self.model_.explain, X)) if len(X) else []

    def export(self, format: str = "text", **options: Any) -> Any:
        """The learner's `export`."""
        self._require_fitted()
        return self.model_.export(format, **options)

    def __sklearn_tags__(self) -> Any:
        """For cross-validation and searches, which split the instances as they would rows."""
        from sklearn.utils import ClassifierTags, InputTags, Tags, TargetTags

        inputs = InputTags(two_d_array=False)
        return Tags("classifier", TargetTags(required=True), classifier_tags=ClassifierTags(), input_tags=inputs)

    def _default_templates(self, n_extras: int) -> list[t.Template]:
        fields = [t.Field(index, offset) for index in range(1, n_extras + 1) for offset in range(-2, 3)]
        return [*COLLOCATIONS, *fields, WINDOW, *(() if self.model == "list" else FOR_TREES)]

    def _learner(self, kind: str) -> Any:
        options: dict[str, Any] = {"n_jobs": self.n_jobs, "random_state": self.random_state, "verbose": self.verbose}
        if kind == "list":
            templates = self._expansion_.templates
            options["alpha"] = {
                each.name: WINDOW_ALPHA if each._kind == "set" else COLLOCATION_ALPHA for each in templates
            }
        else:
            options |= {"categorical_split": "equals", "min_samples_level": 2}
            options |= {"pruning": "pessimistic"} if kind == "tree" else {}
        return _LEARNERS[kind](**options)

    def _shorten_thresholds(self) -> None:
        """Midpoints of votes print as -5.550000000000001."""
        grown, first = self.model_._predictor_, len(self._expansion_.schema.columns)
        if isinstance(grown, TreePredictor):
            self.model_._predictor_ = TreePredictor(with_short_thresholds(grown.tree, first))
        else:
            self.model_._predictor_ = ForestPredictor([with_short_thresholds(tree, first) for tree in grown.trees], {})

    def _transform(self, instances: Instances) -> Table:
        self._require_fitted()
        reading = CorpusReading(self._expansion_, *_encode(instances))
        cells = reading.frame(self._strengths_).columns
        found = [votes(cells[j], strengths, len(reading.rows)) for j, strengths in self._strengths_.items()]
        # The votes keep the names that they were fitted with, which differ between releases.
        names = self.model_._schema_.names or ()
        return self._table(reading, found, names[len(self._expansion_.schema.columns) :])

    def _table(self, reading: CorpusReading, found: Sequence[NDArray[np.float64]], names: Sequence[str]) -> Table:
        table = reading.table()
        if not found:
            return table
        of_sets = [self._expansion_.templates[j]._kind == "set" for j in self._strengths_]
        added = dict(zip(names, vote_columns(found, of_sets), strict=False))
        return Table({**{name: table._stored(name) for name in table}, **added}, len(table))

    def _bare(self) -> Any:
        bare = super()._bare()
        bare.model_ = self.model_._bare()
        return bare

    def _state(self) -> dict[str, Any]:
        kind = next(name for name, learner in _LEARNERS.items() if isinstance(self.model_, learner))
        parts = {"expansion": self._expansion_.state(), "strengths": self._strengths_}
        return {**super()._state(), **parts, "kind": kind, "learner": self.model_._state()}

    def _restore(self, state: Mapping[str, Any]) -> None:
        super()._restore(state)
        self._expansion_: Expansion = Expansion.restore(take(state, "expansion", dict))
        self.model_: Any = self._learner(take(state, "kind", str))
        with self.model_._draft() as draft:
            draft._restore(take(state, "learner", dict))
        self._strengths_: dict[int, NDArray[np.float32]] = take(state, "strengths", dict)
        columns = dict(enumerate(self._expansion_.schema.columns))
        for j, strengths in self._strengths_.items():
            if getattr(strengths, "shape", None) != (len(columns[j].levels), len(self.classes_)):
                raise ValueError("its votes are damaged")


def _quietly(method: Callable[..., Any], X: Table, *given: Any) -> Any:
    """Call the learner without its advice on columns: to it, pairs of words look like identifiers."""
    with silenced():
        return method(X, *given)


def _caseless(template: t.Template) -> t.Template:
    """The words are in lower case, so a word list with capitals would match none of them."""
    if isinstance(template, t.Conjunction):
        return t.Conjunction(tuple(map(_caseless, template._parts)))
    if isinstance(template, t.WordList):
        return t.WordList(template._label, map(str.lower, template.words), template.offset)
    return template


def _is_instance(value: Any) -> bool:
    return isinstance(value, Sequence) and len(value) == 2 and is_whole(value[1])


def _is_example(value: Any) -> bool:
    return isinstance(value, Sequence) and len(value) == 2 and _is_instance(value[0])


def _labelled(instances: Instances, senses: Any) -> tuple[Instances, Any]:
    if senses is not None:
        return instances, senses
    pairs = list(instances)
    if not all(map(_is_example, pairs)):
        raise TypeError("give the senses too, or examples of the form ((tokens, position), sense)")
    return [pair[0] for pair in pairs], [pair[1] for pair in pairs]


def _encode(instances: Instances) -> tuple[Corpus, Offsets]:
    """A document in lower case for each instance, and the ambiguous tokens."""
    positions = []

    def sentences() -> Iterable[Any]:
        for number, instance in enumerate(instances, 1):
            instance = instance[0] if _is_example(instance) else instance
            if not _is_instance(instance):
                raise TypeError(f"instance {number}: expected (tokens, position), not {instance!r:.60}")
            positions.append(instance[1])
            yield instance[0]

    corpus = encode_corpus(sentences())
    for number, (position, length) in enumerate(zip(positions, np.diff(corpus.start).tolist(), strict=True), 1):
        if not 0 <= position < length:
            raise ValueError(f"instance {number}: there is no position {position} among its {length} tokens")
    index: dict[str, int] = {}
    lower = np.array([index.setdefault(word.lower(), len(index)) for word in corpus.words.values], np.int32)
    words, documents = TokenColumn(list(index), lower[corpus.words.codes]), np.arange(len(positions), dtype=np.int32)
    return replace(corpus, words=words, document=documents), corpus.start[:-1] + np.array(positions, np.int64)
