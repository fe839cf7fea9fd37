"""Tables and corpora of any size, made piece by piece so that they never have to fit in memory."""

from collections.abc import Iterator
from itertools import pairwise
from pathlib import Path

import numpy as np

_CHUNK = 1 << 18
_N_TAGS = 17
_N_WORDS = 50_000


def write_table(folder: Path, n_rows: int, n_columns: int) -> None:
    """X.npy, float32 and normal, and y.npy, two classes in a byte: a noisy, curved function of six columns."""
    rng = np.random.default_rng(0)
    X = np.lib.format.open_memmap(folder / "X.npy", "w+", np.float32, (n_rows, n_columns))
    y = np.empty(n_rows, np.int8)
    for start in range(0, n_rows, _CHUNK):
        rows = X[start : start + _CHUNK]
        rng.standard_normal(dtype=np.float32, out=rows)
        signal = rows[:, 0] + rows[:, 1] * rows[:, 2] + np.sin(2 * rows[:, 3]) + np.abs(rows[:, 4]) - rows[:, 5] ** 2
        y[start : start + _CHUNK] = signal > 0.5 * rng.standard_normal(len(rows), np.float32)
    X.flush()
    np.save(folder / "y.npy", y)


def tagged_sentences(n_tokens: int, seed: int) -> Iterator[list[tuple[str, str]]]:
    """Sentences of 5 to 35 words from a hidden Markov model. Words follow Zipf's law, and a fifth have two tags."""
    language, rng = np.random.default_rng(0), np.random.default_rng([1, seed])
    moves = language.dirichlet(np.full(_N_TAGS, 0.3), _N_TAGS).cumsum(1)[:, :-1]
    endings = ["".join(language.choice(list("aeioulnrst"), 2)) for _ in range(_N_TAGS)]
    stems = [
        "".join(letters[: 3 + k % 4])
        for k, letters in enumerate(language.choice(list("abcdefghiklmnop"), (_N_WORDS, 6)))
    ]
    words = np.array([stem + endings[k % _N_TAGS] for k, stem in enumerate(stems)], object)
    names = np.array([f"T{k}" for k in range(_N_TAGS)], object)
    while n_tokens > 0:
        lengths = rng.integers(5, 36, 2000)
        tags = np.zeros((len(lengths), 36), int)
        for i in range(1, 36):
            tags[:, i] = (rng.random((len(tags), 1)) > moves[tags[:, i - 1]]).sum(1)
        tags = tags[:, 1:][np.arange(35) < lengths[:, None]][:n_tokens]
        ranks = ((_N_WORDS // _N_TAGS) ** rng.random(len(tags))).astype(int) - 1
        borrowed = (ranks % 5 == 0) & (rng.random(len(tags)) < 0.3)
        tokens = list(zip(words[ranks * _N_TAGS + (tags + borrowed) % _N_TAGS], names[tags], strict=True))
        yield from (tokens[start:stop] for start, stop in pairwise([0, *lengths.cumsum()]) if start < len(tokens))
        n_tokens -= len(tokens)


def write_corpus(path: Path, n_tokens: int, *, tagged: bool, seed: int = 0) -> None:
    """A sentence a line, as word/TAG or as plain words."""
    with path.open("w", encoding="utf-8") as file:
        for sentence in tagged_sentences(n_tokens, seed):
            print(" ".join(map("/".join, sentence) if tagged else (word for word, _ in sentence)), file=file)
