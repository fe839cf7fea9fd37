"""The Annotator."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from typing import Any, Self

from dtcore.data.files.text import Source, place
from dtcore.data.warn import warn
from dtcore.models import options as o
from dtcore.models.model import Model
from dtcore.models.options import option
from dtcore.models.saved import take
from dtcore.nlp.annotating.batches import Text, documents, is_table
from dtcore.nlp.annotating.characters import compose
from dtcore.nlp.annotating.document import Document
from dtcore.nlp.annotating.judge import Learning
from dtcore.nlp.annotating.partial import clear_unfinished
from dtcore.nlp.annotating.pipeline import Pipeline
from dtcore.nlp.annotating.scoring import Scores, score
from dtcore.nlp.annotating.spacing import attach_punctuation, part_sentences, vary_sentence_ends
from dtcore.nlp.annotating.training import train
from dtcore.nlp.annotating.treebank import GoldSentence, as_document, read_treebank
from dtcore.progress import progress_bar
from dtcore.threads import count_threads


@dataclass(kw_only=True, eq=False, repr=False)
class Annotator(Model):
    """Cuts raw text into sentences and words, and gives each word its lemma, parts of speech and features.

    Options
    -------
    n_jobs : the number of threads; -1 is every usable core. The annotator is the same for any number
    random_state : the seed for the rows and columns that the trees draw
    verbose : show a progress bar
    """

    n_jobs: int | None = option(-1, o.NONE, o.N_JOBS)
    random_state: o.RandomState = option(0, o.NONE, o.whole(0), o.GENERATOR)
    verbose: bool | int = option(False, o.BOOLEAN, o.whole(0))

    _PARTS = ("_pipeline_",)

    def fit(self, treebank: Source, heldout: Source | None = None, *, encoding: str | None = None) -> Self:
        """Learn from a CoNLL-U file. If this fails, the annotator stays as it was.

        `heldout` is another such file, which decides how many trees to grow.
        """
        with self._draft() as draft, progress_bar(self.verbose, "Training") as progress:
            sentences = _read_to_learn(treebank, encoding)
            held = None if heldout is None else _read_to_learn(heldout, encoding)
            learning = Learning(o.draw_seed(self.random_state), count_threads(self.n_jobs))
            draft._pipeline_ = train(sentences, held, learning, progress or (lambda _: None))
        return self

    def annotate(self, text: Text) -> Document:
        """Annotate a string. A list of words is taken as one sentence, and a list of such lists as several."""
        return next(self.annotate_many([text]))

    def annotate_many(self, texts: Iterable[Text]) -> Iterator[Document]:
        """What `annotate` gives for each text, and far faster for short ones. Texts are read a batch ahead."""
        self._require_fitted()
        if is_table(texts):
            raise TypeError(f"expected many texts, not a {type(texts).__name__}; give the column that holds them")
        if isinstance(texts, str | bytes) or not isinstance(texts, Iterable):
            raise TypeError(f"expected many texts, not a {type(texts).__name__}; for one, use annotate")
        return documents(self._pipeline_, texts, count_threads(self.n_jobs))

    def evaluate(self, treebank: Source, *, encoding: str | None = None) -> Scores:
        """Annotate the raw text of a CoNLL-U file and compare, as the CoNLL 2018 shared task does."""
        self._require_fitted()
        part_sentences(sentences := read_treebank(treebank, encoding))
        true = as_document(sentences)
        return score(true, self.annotate(true.text))

    def _state(self) -> dict[str, Any]:
        return {**super()._state(), "stages": self._pipeline_.state()}

    def _restore(self, state: Mapping[str, Any]) -> None:
        super()._restore(state)
        self._pipeline_: Pipeline = Pipeline.restore(take(state, "stages", dict))


def _read_to_learn(path: Source, encoding: str | None) -> list[GoldSentence]:
    sentences = read_treebank(path, encoding)
    if all(token.form == "_" for sentence in sentences for token in sentence.tokens):
        raise ValueError(f"{place(path)}: every word is '_', so this treebank was released without its text")
    if attach_punctuation(sentences):
        warn(f"{place(path)}: a space follows every token, so punctuation is assumed to touch its word in real text")
    if 100 * (n_cleared := clear_unfinished(sentences)) > sum(len(sentence.tokens) for sentence in sentences):
        warn(f"{place(path)}: {n_cleared:,} words have only some of UPOS, XPOS and features, so they teach no tags")
    part_sentences(sentences)
    vary_sentence_ends(sentences)
    for token in (token for sentence in sentences for token in sentence.tokens):
        token.form = compose(token.form)[0]
    return sentences
