"""The tagger on a generated corpus: an asv suite."""

from dtcore.nlp import Tagger

from .corpora import generated_sentences


class Tagging:
    params = (1, 10)
    param_names = ("n_trees",)

    def setup(self, n_trees: int) -> None:
        self.train, self.test = generated_sentences(6_000, seed=0), generated_sentences(2_000, seed=1)
        self.words = [[word for word, _ in sentence] for sentence in self.test]
        self.tagger = Tagger(n_trees=n_trees, n_jobs=1).fit(self.train)

    def time_fit(self, n_trees: int) -> None:
        self.tagger.fit(self.train)

    def time_tag(self, n_trees: int) -> None:
        self.tagger.tag_sents(self.words)

    def track_accuracy(self, n_trees: int) -> float:
        return self.tagger.evaluate(self.test).accuracy
