"""The Tagger."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Literal, Self, TypeAlias

import numpy as np

from dtcore.data.frame import starts
from dtcore.data.warn import warn
from dtcore.kernels.tagging.lexicon import AllowedTags
from dtcore.kernels.text.words import tagged_sentences
from dtcore.models import options as o
from dtcore.models.options import option
from dtcore.models.saved import take
from dtcore.nlp import templates as t
from dtcore.nlp.corpus import Codes, Corpus, Sentences, TokenColumn, encode_corpus
from dtcore.nlp.saved import MAX_TREES, TemplateModel, named_by, up_to
from dtcore.nlp.tagging import one_sentence
from dtcore.nlp.tagging.allowed import allow, place_of
from dtcore.nlp.tagging.boosting import DEFAULT_ROUNDS
from dtcore.nlp.tagging.explain import explain
from dtcore.nlp.tagging.fitted import AUTO_BEAM, TOKENS_PER_JOB, Fitted
from dtcore.nlp.tagging.report import Report, compare
from dtcore.nlp.tagging.tagsets import warn_of_strays
from dtcore.nlp.tagging.training import Plan, train
from dtcore.progress import progress_bar
from dtcore.threads import count_threads
from dtcore.tree import view
from dtcore.tree.query import Query

MAX_BEAM = 1000
_BEAMS = up_to(MAX_BEAM), o.one_of("auto")
Tagged: TypeAlias = list[tuple[str, str]]


@dataclass(kw_only=True, eq=False, repr=False)
class Tagger(TemplateModel):
    """Tags words with their part of speech, morphology, chunk or entity, from left to right.

    Options
    -------
    templates : what the trees look at. None is [Lexicon()]: they judge a word's likely tags by counts of tags in
        its contexts. Other templates can be added to that; without it, the trees ask about the templates alone
    queries : a fixed pool of Query on the templates' names; None is every query that the data suggests
    n_trees : above 1, an ensemble
    ensemble : "forest", or "boosted", which tags faster. Boosting takes n_trees=1, the default, for 200
    beam : how many tag sequences are kept at each word; 1 is greedy. "auto" is 1 for a few plain tags, else 4
    n_jobs : the number of threads; -1 is every usable core. The tagger is the same for any number
    random_state : the seed for the held-out sentences and an ensemble
    verbose : show a progress bar
    """

    queries: Sequence[Query] | None = option(None, o.NONE, o.QUERIES)
    n_trees: int = option(1, up_to(MAX_TREES))
    ensemble: Literal["forest", "boosted"] = option("forest", o.one_of("forest", "boosted"))
    beam: int | Literal["auto"] = option("auto", *_BEAMS)
    n_jobs: int | None = option(-1, o.NONE, o.N_JOBS)
    random_state: o.RandomState = option(0, o.NONE, o.whole(0), o.GENERATOR)
    verbose: bool | int = option(False, o.BOOLEAN, o.whole(0))

    _PARTS = "_model_", "_source_"

    def fit(self, corpus: Sentences, heldout: Sentences | None = None) -> Self:
        """Learn from sentences of (word, tag) or (word, extra, ..., tag). If this fails, the tagger stays as it was.

        An extra is a string; one may be a dict of features. A tag may be None, for a word that is not labelled. One
        tree's probabilities are smoothed on `heldout`, or without it on a tenth of the corpus.
        """
        with self._draft() as draft, progress_bar(self.verbose, "Training") as progress:
            plan, encoded = self._plan(), encode_corpus(corpus, tagged=True, for_tagger=True)
            if encoded.features and not plan.by_candidates:
                raise ValueError("features are read by Lexicon(); add it to `templates`")
            held = None if heldout is None else encode_corpus(heldout, tagged=True, for_tagger=True)
            if held is not None and not held.n_tokens:
                raise ValueError("the held-out corpus has no tokens")
            if held is not None and encoded.features and held.features is None:
                raise ValueError("the corpus has dicts of features, so the held-out corpus needs them too")
            draft._model_ = train(encoded, held, plan, progress or (lambda _: None))
            if len(draft.tags_) == 1:
                warn(f"every token has the tag {draft.tags_[0]!r}; is that the right column?")
            if encoded.words.values == ["_"]:
                warn("every word is '_'; is that the right column?")
            warn_of_strays(draft.tags_)
            draft._source_ = getattr(corpus, "_columns", {})
        return self

    @property
    def tags_(self) -> list[str]:
        """The tags of the training corpus, sorted."""
        return list(self._model.tags)

    @property
    def trees_(self) -> tuple[view.Tree, ...]:
        """With the Lexicon their classes are a candidate's being wrong and right; without, they are `tags_`.

        Boosted trees have no classes: a leaf adds to the logarithm of a candidate's probability.
        """
        return tuple(map(view.Tree, self._model.trees))

    @property
    def n_extras_(self) -> int:
        """How many extra columns a token must have after its word. Last ones that never varied do not count."""
        return self._model.n_extras

    def tag(self, words: Iterable[Any], *, allowed: Mapping[int, str | Iterable[str]] | None = None) -> Tagged:
        """(word, tag) for each word. If the tagger was trained with extras or features, give (word, extra, ...).

        `allowed` gives the only tags that some positions may have, as in {2: {"VERB", "AUX"}}.
        """
        model = self._model
        if allowed is None and (tagged := one_sentence.tag(model, words, self._width())):
            return tagged
        corpus = _one_sentence(words)
        restricted = None if allowed is None else allow(allowed, corpus.n_tokens, model.tags, model.roles)
        return self._pairs(corpus, self._decode(corpus, restricted))[0]

    def tag_sents(self, sentences: Sentences) -> list[Tagged]:
        """Tag many sentences, faster than one by one."""
        corpus = encode_corpus(sentences, for_tagger=True)
        return self._pairs(corpus, self._decode(corpus))

    def marginals(self, words: Iterable[Any]) -> list[dict[str, float]]:
        """For each word, the probability of every tag, the likeliest first."""
        tags, found = np.array(self._model.tags, object), self._model.bind(_one_sentence(words)).marginals()
        orders = np.argsort(-found, axis=1, kind="stable")
        return [
            dict(zip(tags[order], row[order].tolist(), strict=True)) for row, order in zip(found, orders, strict=True)
        ]

    def choose_tag(self, tokens: Sequence[Any], index: int, history: Sequence[str]) -> str:
        """The tag that `tag` gives tokens[index]. NLTK's taggers call this and `tag_one` on their `backoff`."""
        # They ask about one word after another. To compare all of a long list each time would cost its square.
        caches, width, near = self._model.caches, self._width(), slice(max(index - 100, 0), index + 100)
        given, words, last_width, tagged = caches.get("last sentence", (None, [], 0, []))
        if given is not tokens or (len(words), words[near], last_width) != (len(tokens), list(tokens[near]), width):
            tagged = self.tag(words := list(tokens))
            caches["last sentence"] = tokens, words, width, tagged
        return str(tagged[index][1])

    tag_one = choose_tag

    @property
    def _taggers(self) -> list[Self]:
        """NLTK's name for a tagger and those that it backs off to."""
        return [self]

    def nbest(self, words: Iterable[Any], n: int = 5) -> list[tuple[Tagged, float]]:
        """Up to `n` (tagged sentence, probability), the likeliest first. The search is a beam of at least `n`."""
        o.check_value("n", n, up_to(MAX_BEAM))
        corpus = _one_sentence(words)
        tags, scores = self._model.bind(corpus).decode(max(self._width(), int(n)), int(n))
        found = np.flatnonzero(scores[:, 0] > -np.inf)
        return [(self._pairs(corpus, tags[k])[0], float(np.exp(scores[k, 0]))) for k in found]

    def explain(self, words: Iterable[Any], position: int) -> str:
        """Why words[position] gets its tag: the probabilities, the evidence, and each query with its answer."""
        corpus = _one_sentence(words)
        place, bound = place_of(position, corpus.n_tokens), self._model.bind(corpus)
        return explain(bound, bound.decode(self._width())[0][0], place)

    def evaluate(self, corpus: Sentences) -> Report:
        """Tag a tagged corpus afresh and compare. Print the Report, or read its fields. It skips unlabelled words."""
        model, encoded = self._model, encode_corpus(corpus, tagged=True, for_tagger=True)
        if not encoded.n_tokens or encoded.tags is None:
            raise ValueError("the corpus has no tokens")
        if set(model.tags).isdisjoint(encoded.tags.values):
            warn(f"the tagger has none of these tags, such as {encoded.tags.values[0]!r}; is that the right column?")
        unknown = encoded.words.recode(model.expansion.index, -1) < 0
        true, found, start = encoded.tags, TokenColumn(model.tags, self._decode(encoded)), encoded.start
        if (labelled := encoded.labelled) is not None:
            return compare(true.take(labelled), found.take(labelled), starts(labelled)[start], unknown[labelled])
        return compare(true, found, start, unknown)

    def export(self, format: str = "text", *, max_depth: int | None = None) -> str:
        """The trees as indented text."""
        from dtcore.export.text import to_text

        o.check_value("format", format, o.one_of("text"))
        o.check_value("max_depth", max_depth, o.NONE, o.whole(0))
        model = self._model
        classes = ["wrong", "right"] if model.evidence else model.tags
        return "\n".join(to_text(tree, classes, max_depth) for tree in model.trees)

    @property
    def _model(self) -> Fitted:
        self._require_fitted()
        return self._model_

    def _plan(self) -> Plan:
        templates = self.templates or ([t.Lexicon()] if self.queries is None else named_by(self.queries))
        boosted, seed = self.ensemble == "boosted", o.draw_seed(self.random_state)
        n_trees = DEFAULT_ROUNDS if boosted and self.n_trees == 1 else int(self.n_trees)
        plan = Plan(templates, self.queries, n_trees, boosted, seed, count_threads(self.n_jobs))
        if boosted and (self.queries is not None or not plan.by_candidates):
            raise ValueError('ensemble="boosted" needs Lexicon() among the `templates`, and takes no `queries`')
        return plan

    def _width(self) -> int:
        if isinstance(self.beam, str) and self.beam == "auto":
            return 1 if self._model.suits_greedy else AUTO_BEAM
        o.check_value("beam", self.beam, *_BEAMS)
        return int(self.beam)

    def _decode(self, corpus: Corpus, allowed: AllowedTags | None = None) -> Codes:
        n_threads = count_threads(self.n_jobs) if corpus.n_tokens > TOKENS_PER_JOB else 1
        tags: Codes = self._model.bind(corpus, allowed).decode(self._width(), 1, n_threads)[0][0]
        return tags

    def _pairs(self, corpus: Corpus, tags: Codes) -> list[Tagged]:
        return tagged_sentences(corpus.words.values, corpus.words.codes, self._model.tags, tags, corpus.start)

    def _state(self) -> dict[str, Any]:
        return {**super()._state(), "tagger": self._model.state(), "source": self._source_}

    def _restore(self, state: Mapping[str, Any]) -> None:
        super()._restore(state)
        self._model_: Fitted = Fitted.restore(take(state, "tagger", dict))
        self._source_: dict[str, Any] = take(state, "source", dict)
        """The columns that `read_tagged` was told to read, so that the command line reads the same ones again."""


def _one_sentence(words: Iterable[Any]) -> Corpus:
    if isinstance(words, str):
        raise TypeError(
            f"a sentence is a list of tokens, not {words!r:.60}; split it first, or give raw text to an Annotator"
        )
    return encode_corpus([words], for_tagger=True)
