"""Keep the lines that read like a clean text, by their perplexity, as one filters a crawl.

With files: `python filter_text.py CLEAN.txt CRAWL.txt > KEPT.txt`. Without, Python's manual stands in for both.
"""

import random
import re
import sys
from collections.abc import Iterable, Iterator
from itertools import islice
from pydoc_data.topics import topics

import numpy as np

from dtcore.nlp import LanguageModel


def words_of(line: str) -> list[str]:
    return re.findall(r"\w+|\S", line.lower())


def log10_perplexities(lm: LanguageModel, lines: list[str]) -> np.ndarray:
    sentences = list(map(words_of, lines))
    return -lm.log10_probs(sentences, independent=True) / [len(words) + 1 for words in sentences]


def filtered(clean: Iterable[str], crawl: Iterable[str]) -> Iterator[str]:
    """The threshold keeps nine in ten of the clean lines that were set aside: one in ten of the first 100,000."""
    set_aside: list[str] = []

    def training_text() -> Iterator[list[str]]:
        for number, line in enumerate(filter(str.strip, clean)):
            if number < 100_000 and number % 10 == 9:
                set_aside.append(line)
            else:
                yield words_of(line)

    lm = LanguageModel(memory="2G").fit(training_text())
    threshold, lines = np.quantile(log10_perplexities(lm, set_aside), 0.9), iter(crawl)
    while batch := list(islice(lines, 10_000)):
        yield from (line for line, cost in zip(batch, log10_perplexities(lm, batch), strict=True) if cost <= threshold)


def demonstrate() -> dict[str, float]:
    """The share that is kept of each kind of line."""
    rng, manual = random.Random(0), " ".join(" ".join(topics.values()).split())
    lines = [line for line in dict.fromkeys(re.split(r"(?<=[.:]) ", manual)) if 40 < len(line) < 200]
    rng.shuffle(lines)
    crawl = {
        "new sentences": lines[:200],
        "their words shuffled": [" ".join(rng.sample(line.split(), len(line.split()))) for line in lines[:200]],
        "random letters": [re.sub("[a-z]", lambda _: chr(rng.randrange(97, 123)), line) for line in lines[:200]],
    }
    kept = set(filtered(lines[200:], (line for each in crawl.values() for line in each)))
    return {name: len(kept.intersection(each)) / len(each) for name, each in crawl.items()}


if __name__ == "__main__":
    if len(sys.argv) == 3:
        with open(sys.argv[1], encoding="utf-8") as clean, open(sys.argv[2], encoding="utf-8") as crawl:
            sys.stdout.writelines(filtered(clean, crawl))
    else:
        print("\n".join(f"{name}: {share:.0%} kept" for name, share in demonstrate().items()))
