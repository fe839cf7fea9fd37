"""Tables and corpora of any size, made piece by piece so that they never have to fit in memory."""

from collections.abc import Iterator
from itertools import pairwise
from pathlib import Path

import numpy as np

from dtcore.nlp.statistics import scatter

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


def _word_of_rank(ranks: np.ndarray) -> np.ndarray:
    """Rows of 13 bytes: a syllable for each digit of the rank in base 64, a space, and NULs for padding."""
    consonants, vowels = np.frombuffer(b"tnsrdlmkpbgvfhzw", np.uint8), np.frombuffer(b"aeio", np.uint8)
    letters = np.zeros((len(ranks), 13), np.uint8)
    for place in range(6):
        digit, is_used = ranks >> 6 * place & 63, (ranks >> 6 * place > 0) | (place == 0)
        letters[:, 2 * place], letters[:, 2 * place + 1] = consonants[digit >> 2] * is_used, vowels[digit & 3] * is_used
    letters[:, 12] = ord(" ")
    return letters


def write_open_text(path: Path, n_tokens: int, seed: int = 0) -> None:
    """Sentences whose vocabulary keeps growing, about as the tokens to the power 2/3, as that of real text does.

    Ranks follow Zipf's law, more steeply beyond 3,000 and without end. Six words in ten are instead drawn from a short
    list that the word before them has, or the two before.
    """
    rng, n_sentences, longest = np.random.default_rng([2, seed]), 50_000, 36

    def ranks_at(shares: np.ndarray) -> np.ndarray:
        tail = 3000 * (0.16 / np.maximum(1 - shares, 1e-9)) ** 2
        return np.where(shares < 0.84, 3001 ** (shares / 0.84) - 1, np.minimum(tail, 2**36 - 1)).astype(np.int64)

    with path.open("wb") as file:
        while n_tokens > 0:
            ranks = np.zeros((longest + 2, n_sentences), np.int64)
            for i in range(2, longest + 2):
                how, place = rng.random(n_sentences), (200 ** rng.random(n_sentences) ** 2).astype(np.int64)
                listed = scatter(
                    scatter(ranks[i - 1] + (how < 0.15) * (ranks[i - 2] + 1 << 26)) + place.astype(np.uint64)
                )
                ranks[i] = ranks_at(np.where(how < 0.6, listed / 2.0**64, rng.random(n_sentences)))
            lengths = rng.integers(5, longest, n_sentences)
            lengths = lengths[: np.searchsorted(lengths.cumsum(), n_tokens) + 1]
            letters = _word_of_rank(ranks[2:].T[: len(lengths)][np.arange(longest) < lengths[:, None]])
            letters[lengths.cumsum() - 1, 12] = ord("\n")
            file.write(letters[letters > 0].tobytes())
            n_tokens -= len(letters)
