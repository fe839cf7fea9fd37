"""The benchmarks' tables. Real ones are read from DTCORE_SHARED; without it, generated ones stand in and say so."""

import os
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np
from scipy import sparse
from sklearn.datasets import load_iris, make_classification, make_friedman1
from sklearn.feature_extraction import DictVectorizer
from sklearn.feature_extraction.text import TfidfVectorizer

from dtcore.nlp import read_tagged

from .generated import tagged_sentences

MOST_ROWS = int(os.environ.get("DTCORE_BENCH_ROWS", 2**62))
"""A cap on generated tables, for checking that the asv suite runs."""
FLIGHT_CATEGORIES = ["carrier", "tailnum", "origin", "dest"]


@dataclass(frozen=True)
class Data:
    X: Any
    y: np.ndarray
    X_test: Any
    y_test: np.ndarray
    regression: bool = False
    stand_in: bool = False


def shared_file(*parts: str) -> Path | None:
    return Path(shared, "data", *parts) if (shared := os.environ.get("DTCORE_SHARED")) else None


def _split(X: Any, y: np.ndarray, **facts: bool) -> Data:
    """Every fifth row is a test row."""
    test = np.arange(len(y)) % 5 == 4
    X = X.astype(np.float32)
    return Data(X[~test], y[~test], X[test], y[test], **facts)


def continuous(n_rows: int, n_classes: int) -> Data:
    """`n_rows` training rows of 20 columns."""
    n_rows = min(n_rows, MOST_ROWS)
    X, y = make_classification(n_rows * 5 // 4, 20, n_informative=12, n_classes=n_classes, flip_y=0.05, random_state=0)
    return _split(X, y)


def friedman(n_rows: int) -> Data:
    return _split(*make_friedman1(min(n_rows, MOST_ROWS) * 5 // 4, 20, noise=1, random_state=0), regression=True)


def scattered(n_rows: int) -> Data:
    """20,000 sparse columns with 1% of their cells filled. The class is the sign of a weighted sum of them all."""
    rng = np.random.default_rng(0)
    X = sparse.random(min(n_rows, MOST_ROWS) * 5 // 4, 20_000, 0.01, "csr", np.float32, rng)
    signal = X @ rng.normal(size=X.shape[1])
    return _split(X, (signal > np.median(signal)).astype(int))


def movie_reviews() -> Data:
    """Is a review positive? The tf-idf of its words, as a sparse matrix."""
    import pandas as pd

    paths = [shared_file("text", f"movie_reviews.{part}.csv.gz") for part in ("train", "test")]
    if paths[0] is None:
        return replace(scattered(1500), stand_in=True)
    (train, test), words = map(pd.read_csv, paths), TfidfVectorizer(dtype=np.float32)
    y, y_test = ((part.label == "pos").to_numpy(int) for part in (train, test))
    return Data(words.fit_transform(train.text), y, words.transform(test.text), y_test)


def raw_reviews() -> Data:
    """The same reviews, as one column of running text. Generated ones lean to some words by their class."""
    import pandas as pd

    paths = [shared_file("text", f"movie_reviews.{part}.csv.gz") for part in ("train", "test")]
    if paths[0] is not None:
        train, test = map(pd.read_csv, paths)
        return Data(train[["text"]], train.label.to_numpy(), test[["text"]], test.label.to_numpy())
    rng, n_rows = np.random.default_rng(0), min(1500, MOST_ROWS)
    y, ranks = rng.integers(2, size=n_rows * 4 // 3), rng.zipf(1.2, (n_rows * 4 // 3, 600)) % 20_000
    words = 2 * ranks + (rng.random(ranks.shape) < 0.45 + 0.1 * y[:, None])
    X = pd.DataFrame({"text": [" ".join(f"w{word}" for word in row) for row in words.tolist()]})
    return Data(X[:n_rows], y[:n_rows], X[n_rows:], y[n_rows:], stand_in=True)


def iris() -> Data:
    """All 150 rows, for timing alone: the score is on the training rows."""
    X, y = load_iris(return_X_y=True)
    return Data(X, y, X, y)


def chain(n_rows: int) -> Data:
    """Alternating classes along one column: every split peels off one row. The score is on the training rows."""
    X, y = np.arange(n_rows, dtype=np.float32)[:, None], np.arange(n_rows) % 2
    return Data(X, y, X, y)


def covertype() -> Data:
    return _real("covertype", n_rows=92_962, n_numbers=10, n_flags=44, n_classes=7, step=0.01)


def letter() -> Data:
    return _real("letter", n_rows=20_000, n_numbers=16, n_flags=0, n_classes=26, step=1)


def _real(name: str, *, n_rows: int, n_numbers: int, n_flags: int, n_classes: int, step: float) -> Data:
    """A numeric table whose last column is the class, or a generated one of the same shape."""
    if path := shared_file("tables", f"{name}.csv.gz"):
        cells = np.loadtxt(path, dtype=str, delimiter=",", skiprows=1)
        return _split(cells[:, :-1].astype(np.float32), np.unique(cells[:, -1], return_inverse=True)[1])
    n_rows = min(n_rows, MOST_ROWS)
    X, y = make_classification(n_rows, n_numbers + n_flags, n_informative=10, n_classes=n_classes, random_state=0)
    flags = X[:, n_numbers:]
    return _split(np.hstack([np.round(X[:, :n_numbers] / step), flags > 1.7 * flags.std(0)]), y, stand_in=True)


def flights(*, categories: bool) -> Data:
    """Is a flight over 15 minutes late? The 13 other numeric columns, or a frame with four categorical ones too."""
    import pandas as pd

    if path := shared_file("tables", "flights.csv.gz"):
        table = pd.read_csv(path).dropna(subset="arr_delay")
        y = (table.pop("arr_delay") > 15).to_numpy(int)
    else:
        numbers, y = make_classification(327_346, 13, n_informative=6, random_state=0)
        table = pd.DataFrame(np.round(30 * numbers)).add_prefix("x")
        rng = np.random.default_rng(0)
        for name, n_levels in zip(FLIGHT_CATEGORIES, (16, 4000, 3, 100), strict=True):
            table[name] = (rng.integers(n_levels - y) + y * rng.integers(2, size=len(y))).astype(str)
    X = table.select_dtypes("number").astype(np.float32)
    if not categories:
        return _split(np.ascontiguousarray(X), y, stand_in=path is None)
    X = X.join(table[FLIGHT_CATEGORIES].astype("category"))
    test = np.arange(len(y)) % 5 == 4
    return Data(X[~test], y[~test], X[test], y[test], stand_in=path is None)


def one_hot_tagging(most_rows: int | None = None) -> Data:
    """A row for each word of English EWT's official split, with the usual tagging features as a 0/1 sparse matrix."""
    paths = [shared_file("pos", "en_ewt", f"en_ewt-ud-{part}.conllu.gz") for part in ("train", "test")]
    if stand_in := paths[0] is None:
        corpora = [tagged_sentences(200_000, seed=0), tagged_sentences(25_000, seed=1)]
    else:
        corpora = [read_tagged(path, tag="upos") for path in paths]
    (rows, tags), (test_rows, test_tags) = (zip(*islice(_features(each), most_rows), strict=True) for each in corpora)
    vectorizer = DictVectorizer(dtype=np.float32)
    X, X_test = vectorizer.fit_transform(rows), vectorizer.transform(test_rows)
    for matrix in (X, X_test):  # scikit-learn's trees take no other indices.
        matrix.indices, matrix.indptr = matrix.indices.astype(np.int32), matrix.indptr.astype(np.int32)
    y = np.unique(tags + test_tags, return_inverse=True)[1]
    return Data(X, y[: len(tags)], X_test, y[len(tags) :], stand_in=stand_in)


def _features(corpus: Iterable[Any]) -> Iterator[tuple[dict[str, str], str]]:
    for sentence in corpus:
        words = ["<s>", "<s>", *(word.lower() for word, _ in sentence), "</s>", "</s>"]
        tags = ["<s>", "<s>", *(tag for _, tag in sentence)]
        for i, (word, tag) in enumerate(sentence, 2):
            row = {"word": word, "tag-1": tags[i - 1], "tag-2": tags[i - 2]}
            row |= {f"lower{offset}": words[i + offset] for offset in range(-2, 3)}
            row |= {f"prefix{n}": words[i][:n] for n in (1, 2, 3)}
            row |= {f"suffix{n}": words[i][-n:] for n in (1, 2, 3, 4)}
            row["shape"] = f"{word[:1].isupper()} {word.isupper()} {word.isdigit()} {'-' in word}"
            yield row, tag
