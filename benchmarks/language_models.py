"""Language models: the asv suite, and as a program the figures of docs/language-models.md."""

import argparse
import os
import resource
import tempfile
import time
from pathlib import Path
from typing import Any

import numpy as np

from dtcore.nlp import LanguageModel, read_text

Text = list[list[str]]
SETTINGS: dict[str, dict[str, Any]] = {
    "ngram3": {"n_trees": 0},
    "ngram5": {"n_trees": 0, "order": 5},
    "tree": {"backoff": None},
    "default": {},
    "pruned": {"pruning": "heldout"},
    "forest": {"order": 5, "n_trees": 8},
    "ngram5-cache": {"n_trees": 0, "order": 5, "cache": 1000},
    "forest-cache": {"order": 5, "n_trees": 8, "cache": 1000},
}


def load(name: str) -> list[Text]:
    """Training, held-out and test text from DTCORE_SHARED; without it, generated text stands in."""
    if shared := os.environ.get("DTCORE_SHARED"):
        folder = Path(shared, "data", "lm", name)
        return [list(read_text(folder / f"{name}.{part}.txt.gz")) for part in ("train", "valid", "test")]
    rng = np.random.default_rng(0)
    ranks = np.minimum(rng.zipf(1.2, (20, 24_000)), 10_000)
    # Each word's rank is shifted by the class of the word before it.
    words = np.char.mod("w%d", ranks + 7 * (np.roll(ranks, 1, axis=0) % 30)).T.tolist()
    return [words[:20_000], words[20_000:22_000], words[22_000:]]


def file_size(model: LanguageModel, compress: bool = True) -> int:
    with tempfile.TemporaryDirectory() as folder:
        model.save(path := Path(folder, "model"), compress=compress)
        return path.stat().st_size


class Fit:
    params = ("ngram3", "tree", "default")
    param_names = ("settings",)

    def setup(self, settings: str) -> None:
        self.train, self.heldout, self.test = load("ptb")
        self.model = LanguageModel(**SETTINGS[settings], n_jobs=1)

    def time_fit(self, settings: str) -> None:
        self.model.fit(self.train, self.heldout)

    def peakmem_fit(self, settings: str) -> None:
        self.model.fit(self.train, self.heldout)

    def track_perplexity(self, settings: str) -> float:
        return self.model.fit(self.train, self.heldout).perplexity(self.test)

    def track_file_bytes(self, settings: str) -> int:
        return file_size(self.model.fit(self.train, self.heldout))


class Score:
    def setup(self) -> None:
        train, heldout, self.test = load("ptb")
        self.model = LanguageModel(n_jobs=1).fit(train, heldout)

    def time_perplexity(self) -> None:
        self.model.perplexity(self.test)

    def time_prob(self) -> None:
        self.model.prob(self.test[1][2], self.test[1][:2])

    def time_advance(self) -> None:
        state = self.model.start()
        for word in self.test[1]:
            _, state = self.model.advance(state, word)

    def time_top_k(self) -> None:
        self.model.top_k(self.test[1][:2], 10)


def nltk_seconds(train: Text) -> float:
    from nltk.lm import KneserNeyInterpolated
    from nltk.lm.preprocessing import padded_everygram_pipeline

    start = time.process_time()
    KneserNeyInterpolated(3).fit(*padded_everygram_pipeline(3, train))
    return time.process_time() - start


def prob_seconds(model: LanguageModel, text: Text) -> float:
    """The mean time of one call."""
    asked = [(sentence[-1], sentence[:-1]) for sentence in text[:1000]]
    start = time.process_time()
    for word, history in asked:
        model.prob(word, history)
    return (time.process_time() - start) / len(asked)


def main() -> None:
    parser = argparse.ArgumentParser(description="Perplexity, CPU time on one thread and file size of language models.")
    parser.add_argument("settings", nargs="*", default=list(SETTINGS), help=", ".join(SETTINGS))
    parser.add_argument("--corpus", choices=("ptb", "en_mix"), default="ptb")
    parser.add_argument("--nltk", action="store_true", help="also time NLTK's KneserNeyInterpolated(3).fit")
    args = parser.parse_args()
    train, heldout, test = load(args.corpus)
    print(args.corpus if os.environ.get("DTCORE_SHARED") else "generated text, since DTCORE_SHARED is not set")
    peer = nltk_seconds(train) if args.nltk else None
    for name in args.settings:
        start = time.process_time()
        model = LanguageModel(**SETTINGS[name], n_jobs=1).fit(train, heldout)
        fitted = time.process_time()
        report = model.evaluate(test, skip_unknown=True)
        speed = report.n_events / (time.process_time() - fitted)
        ratio = f" (NLTK {peer:.1f} s, {peer / (fitted - start):.1f}x)" if peer else ""
        print(f"{name}: {report}")
        print(f"    fit {fitted - start:.1f} s{ratio}; {speed:,.0f} events/s")
        print(f"    file {file_size(model, False) / 1e6:.0f} MB, compressed {file_size(model) / 1e6:.1f} MB")
        print(f"    one prob {prob_seconds(model, test) * 1e6:.0f} µs")
    print(f"peak memory {resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 2**20:.2f} GB, with the text as lists")


if __name__ == "__main__":
    main()
