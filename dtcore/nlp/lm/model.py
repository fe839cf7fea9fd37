"""LanguageModel."""

import os
from collections.abc import Callable, Hashable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import Any, Literal, Self

import numpy as np
from numpy.typing import NDArray

from dtcore.data.files.text import Source
from dtcore.data.warn import warn
from dtcore.models import options as o
from dtcore.models.options import option
from dtcore.models.saved import NotMapped
from dtcore.nlp.corpus import Sentences, as_list, refuse_string
from dtcore.nlp.lm.arpa_reader import read_fitted
from dtcore.nlp.lm.arpa_writer import arpa_blocks
from dtcore.nlp.lm.cache import MAX_CACHE
from dtcore.nlp.lm.events import joined_history, split_history
from dtcore.nlp.lm.fitted import Fitted
from dtcore.nlp.lm.passages import END, UNKNOWN, UNKNOWN_WORD, bare_words
from dtcore.nlp.lm.plan import TrainingPlan, check_templates
from dtcore.nlp.lm.reports import Explanation, Report, explain_row, report_on
from dtcore.nlp.lm.scoring import Scored, asking, probability_of, score_text, spell_rows
from dtcore.nlp.lm.training import HeldOutText, train
from dtcore.nlp.lm.training_text import SpooledText, TrainingText
from dtcore.nlp.lm.workspace import SIZE, Workspace, open_workspace, size_in_bytes
from dtcore.nlp.saved import MAX_TREES, TemplateModel, named_by, up_to
from dtcore.nlp.templates import MAX_ORDER, Word
from dtcore.progress import progress_bar
from dtcore.threads import count_threads
from dtcore.tree import view
from dtcore.tree.predict import Ensemble
from dtcore.tree.query import Query
from dtcore.tree.tree import Tree

_COUNTS = o.Valid(
    "a list of them, one for each order",
    lambda value: isinstance(value, list | tuple) and all(o.is_whole(each) and each >= 1 for each in value),
)


@dataclass(kw_only=True, repr=False, eq=False)
class LanguageModel(TemplateModel):
    """Predicts the next word by trees whose classes are the vocabulary, mixed with modified Kneser-Ney.

    A history is the list of words since the sentence began. Earlier sentences, each closed by "</s>", may come first.
    """

    order: int = option(3, up_to(MAX_ORDER))
    """Of the n-gram model. The trees see the same `order` - 1 words, or else `templates`, at offsets below 0."""
    queries: Sequence[Query] | None = option(None, o.QUERIES, o.NONE)
    """A fixed pool of queries about the templates' columns. Without `templates`, any may be named."""
    n_trees: int = option(1, up_to(MAX_TREES, least=0))
    """Several make a random forest; 0 leaves the n-gram model alone."""
    backoff: Literal["kneser_ney"] | None = option("kneser_ney", o.one_of("kneser_ney"), o.NONE)
    """The trees' partner."""
    cache: int = option(0, up_to(MAX_CACHE, least=0))
    """Also favour the words, pairs and triples among this many last words of the document."""
    pruning: Literal["heldout"] | None = option(None, o.one_of("heldout"), o.NONE)
    """Cut the trees back on half of the held-out text, for a smaller model."""
    min_count: int = option(1, o.whole(1))
    """Rarer words are "<unk>"."""
    min_ngram_count: int | Sequence[int] = option(1, o.whole(1), _COUNTS)
    """Rarer n-grams are dropped. One number applies from pairs of words up."""
    unknown: Literal["spelling", "class"] = option("spelling", o.one_of("spelling", "class"))
    """Whether a word outside the vocabulary has a share of "<unk>" by its letters, or all of it."""
    memory: str | int | None = option(None, SIZE, o.NONE)
    """Such as "4G": training stays within it, and keeps the rest in temporary files."""
    n_jobs: int | None = option(-1, o.N_JOBS, o.NONE)
    random_state: o.RandomState = option(0, o.whole(0), o.GENERATOR, o.NONE)
    verbose: bool | int = option(False, o.BOOLEAN, o.whole(0))

    _PARTS = ("_learned_",)

    def fit(self, text: Sentences, heldout: Sentences | None = None) -> Self:
        """Count `text`, and learn the weights on `heldout`, or else on sentences split off from `text`."""
        return self._fit(lambda workspace, width: SpooledText(text, workspace, width), heldout)

    def _fit(self, read: Callable[[Workspace, int], TrainingText], heldout: Sentences | None) -> Self:
        with self._draft() as draft, open_workspace(size_in_bytes(self.memory) or None) as workspace:
            plan, n_threads = self._plan(), count_threads(self.n_jobs)
            if heldout is not None:
                refuse_string(heldout, "read_text")  # Before the long read.
            with progress_bar(self.verbose, "Training") as progress:
                text = read(workspace, plan.width)
                held = None if heldout is None else HeldOutText.read(heldout)
                draft._learned_ = train(text, held, plan, workspace, n_threads, progress)
        return self

    def _plan(self) -> TrainingPlan:
        if not self.n_trees and self.backoff is None:
            raise ValueError("n_trees=0 with backoff=None leaves no model")
        templates = self.templates or [*(Word(-back) for back in range(1, self.order)), *named_by(self.queries or ())]
        if self.n_trees and not templates:
            raise ValueError("order=1 leaves the trees nothing to ask about; give templates, or n_trees=0")
        check_templates(templates)
        return TrainingPlan(
            templates=templates,
            queries=self.queries,
            least_occurrences=self._least_occurrences(),
            cache=int(self.cache),
            n_trees=int(self.n_trees),
            min_count=int(self.min_count),
            alone=self.backoff is None,
            prune=self.pruning is not None,
            spells=self.unknown == "spelling",
            seed=o.draw_seed(self.random_state),
        )

    def _least_occurrences(self) -> list[int]:
        given = self.min_ngram_count
        least = list(given) if isinstance(given, Sequence) else [1] + [given] * (self.order - 1)
        if len(least) != self.order or any(shorter > longer for shorter, longer in pairwise(least)):
            raise ValueError(
                f"min_ngram_count must have {self.order} numbers, from single words up, that never fall; not {given!r}"
            )
        return [min(int(each), 2**62) for each in least]

    @property
    def _learned(self) -> Fitted:
        self._require_fitted()
        return self._learned_

    @property
    def vocabulary(self) -> tuple[str, ...]:
        """What can be predicted: "</s>", "<unk>", then the words, commonest first."""
        return self._learned.words

    @property
    def trees_(self) -> tuple[view.Tree, ...]:
        """Their classes are places in `vocabulary`, and their weights discounted counts."""
        return tuple(map(view.Tree, self._trees()))

    def _trees(self) -> tuple[Tree, ...]:
        return self._learned.trees.trees if self._learned.trees else ()

    def perplexity(self, text: Sentences, skip_unknown: bool = False) -> float:
        """Over words and sentence ends. A word outside the vocabulary is scored as `unknown` says, or skipped."""
        return report_on(self._score(text), self._learned.counts, (), skip_unknown).perplexity

    def evaluate(self, text: Sentences, skip_unknown: bool = False) -> Report:
        """The perplexity of the model, of its trees alone and of its n-gram model alone."""
        learned = self._learned
        return report_on(self._score(text, parts=True), learned.counts, learned.mixture.sources, skip_unknown)

    def log10_prob(self, sentence: Iterable[str]) -> float:
        """Of one sentence with its end."""
        total: float = self._sentence(sentence, True, True, summed=True)
        return total

    def word_log10_probs(self, sentence: Iterable[str], bos: bool = True, eos: bool = True) -> NDArray[np.float64]:
        """Of each word, and with `eos` of the end. Without `bos`, nothing is known of what came before the first."""
        log10s: NDArray[np.float64] = self._sentence(sentence, bos, eos, summed=False)
        return log10s

    def log10_probs(self, text: Sentences, *, independent: bool = False) -> NDArray[np.float64]:
        """Of each sentence, given those before it in its document. If `independent`, no sentence sees another."""
        sums = [np.empty(0)]
        for codes, log10s, _ in self._score(text, independent=independent):
            sums.append(np.add.reduceat(log10s, np.append(0, np.flatnonzero(codes[:-1] == END) + 1)))
        return np.concatenate(sums)

    def start(self) -> Hashable:
        """The state at the start of a document."""
        return self._learned.scorer.start(True)

    def advance(self, state: Hashable, word: str) -> tuple[float, Hashable]:
        """The word's log10 probability, and the state after it. Equal states give equal scores ever after."""
        try:
            return self._learned_.scorer.advance(state, word)
        except AttributeError:
            self._require_fitted()
            raise

    def prob(self, word: str, history: Iterable[str] = ()) -> float:
        """The probability that `word` comes next."""
        return probability_of(self._learned.scorer, word, history)

    def distribution(self, history: Iterable[str] = ()) -> NDArray[np.float64]:
        """The probability of each entry of `vocabulary`."""
        return self._learned.mixture.distribution(*asking(self._learned.vocabulary, UNKNOWN_WORD, history))

    def top_k(self, history: Iterable[str], k: int = 10) -> list[tuple[str, float]]:
        """The k likeliest (word, probability), best first."""
        o.check_value("k", k, o.whole(1))
        found = self.distribution(history)
        k = min(k, len(found))
        best = np.flatnonzero(found >= np.partition(found, -k)[-k])
        best = best[np.argsort(-found[best], kind="stable")[:k]]
        return list(zip(self._learned.vocabulary.words(best.astype(np.int64)), found[best].tolist(), strict=True))

    def generate(self, max_words: int = 50, random_state: o.RandomState = 0, history: Iterable[str] = ()) -> list[str]:
        """Sample the words that follow `history`, up to the end of the sentence. "<unk>" only if training had it."""
        self._require_fitted()
        o.check_value("max_words", max_words, o.whole(0))
        o.check_value("random_state", random_state, o.whole(0), o.GENERATOR, o.NONE)
        rng = np.random.default_rng(o.draw_seed(random_state))
        before = joined_history(split_history(history))
        words: list[str] = []
        while len(words) < max_words:
            found = self.distribution(before + words)
            found[UNKNOWN] *= self._learned.counts[UNKNOWN] > 0
            code = rng.choice(len(found), p=found / found.sum())
            if code == END:
                break
            words += self._learned.vocabulary.words(np.array([code], np.int64))
        return words

    def explain(self, word: str, history: Iterable[str] = ()) -> Explanation:
        """How `prob(word, history)` comes about: each part's weight and answer, and the path in each tree."""
        learned = self._learned
        events, row = asking(learned.vocabulary, word, history)
        spelled = spell_rows(learned.scorer.spelling, events.passage.codes[row : row + 1], events.n_words, events.new)
        return explain_row(learned.mixture, events, row, word, float(10 ** spelled[0]))

    def export(self, format: str = "text", *, max_depth: int | None = None) -> str:
        """The trees as indented "text", or a model of n-grams alone as "arpa"."""
        from dtcore.export.text import to_text

        o.check_value("a language model's format", format, o.one_of("text", "arpa"))
        o.check_value("max_depth", max_depth, o.whole(0), o.NONE)
        if format == "arpa":
            return b"".join(self._arpa_blocks()).decode()
        if not (trees := self._trees()):
            raise ValueError("this language model has no trees")
        model = trees[0] if len(trees) == 1 else Ensemble(trees, [1 / len(trees)] * len(trees))
        return to_text(model, self.vocabulary, max_depth)

    def save_arpa(self, path: str | os.PathLike[str]) -> None:
        """Write what `export("arpa")` gives, without holding it in memory. A name that ends in .gz is gzipped."""
        import gzip

        from dtcore.storage.atomic import replacing

        blocks = self._arpa_blocks()
        with replacing(path) as file:
            is_packed = os.fspath(path).lower().endswith(".gz")
            file.writelines((gzip.compress(block, 1, mtime=0) for block in blocks) if is_packed else blocks)

    def save(self, path: str | os.PathLike[str], *, compress: bool = False) -> None:
        """Write the model for `dtcore.load`. A compressed file is far smaller, but cannot be mapped."""
        self._require_fitted()
        self._write(path, self._state(bool(compress)), mappable=not compress)

    def _arpa_blocks(self) -> Iterator[bytes]:
        learned = self._learned
        if learned.ngram is None or learned.mixture.gate is not None:
            raise ValueError(
                "an ARPA file holds n-grams alone, so a model with trees or a cache cannot be one; "
                "fit with n_trees=0 and cache=0"
            )
        return arpa_blocks(learned.ngram, learned.vocabulary, learned.start_log10)

    def _score(self, text: Sentences, independent: bool = False, parts: bool = False) -> Iterator[Scored]:
        return score_text(self._learned.scorer, text, bool(independent), parts, count_threads(self.n_jobs))

    def _sentence(self, sentence: Iterable[str], bos: bool, eos: bool, summed: bool) -> Any:
        scorer, words = self._learned.scorer, sentence if type(sentence) is list else list(as_list(sentence, 1))
        try:
            return scorer.sentence(words, bos, eos, summed)
        except TypeError:
            return scorer.sentence(bare_words(words, 1), bos, eos, summed)

    def _state(self, compact: bool = True) -> dict[str, Any]:
        return super()._state() | self._learned_.state(compact)

    def _restore(self, state: Mapping[str, Any]) -> None:
        super()._restore(state)
        is_mapped = state.get("is_mapped") is True
        self._learned_ = Fitted.restore(state, is_mapped)
        if "unknown" not in state["options"]:
            self.unknown = "class"
        if is_mapped and isinstance(state["vocabulary"], list):
            warn("this file is compressed, so it was read and not mapped; save the model again to map it", NotMapped)

    def __setstate__(self, attributes: dict[str, Any]) -> None:
        vars(self).update({"unknown": "class"} | attributes)  # A pickle from before the option keeps its answers.


def read_arpa(path: Source, *, encoding: str | None = None) -> LanguageModel:
    """The n-gram model of an ARPA file, which may be gzipped. A damaged one is a ValueError that gives the line."""
    learned = read_fitted(path, encoding)
    assert learned.ngram is not None
    model = LanguageModel(order=len(learned.ngram.orders), n_trees=0, unknown="class")
    with model._draft() as draft:
        draft._learned_ = learned
    return model
