"""Tagged corpora for the benchmarks: real ones under DTCORE_SHARED, and a generated one."""

import gzip
import os
from pathlib import Path
from typing import Any

import numpy as np


def _parts(pattern: str, dev: str | None = "dev", test: str = "test", **read: Any) -> dict[str, Any]:
    names = {"train": "train", "dev": dev, "test": test}
    return {**{part: pattern.format(name) for part, name in names.items() if name}, "read": read}


CORPORA = {
    "english": _parts("pos/en_ewt/en_ewt-ud-{}.conllu.gz"),
    "czech": _parts("pos/cs_mix/cs_mix-{}.conllu.gz", tag="xpos"),
    "brown": _parts("pos/brown/brown.{}.txt.gz"),
    "spanish": _parts("ner/conll2002_es/esp.{}.gz", "testa", "testb", extras=()),
    "chunks": _parts("chunk/conll2000/{}.txt.gz", None),
}
SENSE_WORDS = ("line", "hard", "serve", "interest")


def shared_file(name: str) -> Path:
    if not os.environ.get("DTCORE_SHARED"):
        raise SystemExit("set DTCORE_SHARED to the folder that holds the corpora")
    return Path(os.environ["DTCORE_SHARED"], "data", name)


def sense_examples(word: str, part: str) -> list[Any]:
    with gzip.open(shared_file(f"wsd/{word}.{part}.tsv.gz"), "rt", encoding="utf-8") as file:
        rows = [line.split("\t") for line in file][1:]
    return [((tokens.split(" "), int(position)), sense) for sense, position, tokens, _ in rows]


def generated_sentences(n: int, seed: int) -> list[list[tuple[str, str]]]:
    """A Markov chain of 17 tags, whose words follow Zipf's law and end in a letter that two tags share."""
    following = np.random.default_rng(17).dirichlet(np.full(17, 0.2), 17).cumsum(axis=1)
    rng = np.random.default_rng(seed)
    tags = [np.zeros(n, int)]
    for _ in range(16):
        tags.append((following[tags[-1], :-1] < rng.random((n, 1))).sum(axis=1))
    chosen = np.transpose(tags[1:])
    stems = rng.zipf(1.4, chosen.shape) * 2 + (chosen % 2) * (rng.random(chosen.shape) < 0.9)
    return [
        [(f"w{stem}{'abcdefghi'[tag // 2]}", f"T{tag}") for stem, tag in zip(*row, strict=True)]
        for row in zip(stems.tolist(), chosen.tolist(), strict=True)
    ]
