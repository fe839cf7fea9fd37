"""Single measurements of time and memory. Each is meant to be the only work of a fresh process."""

import ctypes
import os
import shlex
import statistics
import subprocess
import time
import warnings
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

import dtcore
import dtcore.nlp
from dtcore.data.encode import learn_schema
from dtcore.growth.encoded_table import prepare

from . import datasets, generated
from .results import Row


def _status(field: str) -> int:
    """Bytes, from Linux's account of this process."""
    lines = Path("/proc/self/status").read_text().splitlines()
    return 1024 * next(int(line.split()[1]) for line in lines if line.startswith(field + ":"))


def cost(call: Callable[[], object]) -> Row:
    """Wall and CPU seconds, and the peak of anonymous memory above that at the start.

    The kernel keeps a peak only of all resident pages. Those of files are taken off, so map and read them beforehand.
    """
    Path("/proc/self/clear_refs").write_text("5")  # Forgets the peak so far.
    before, wall, cpu = _status("RssAnon"), time.perf_counter(), time.process_time()
    call()
    times = {"seconds": time.perf_counter() - wall, "cpu_seconds": time.process_time() - cpu}
    return {**times, "bytes": _status("VmHWM") - _status("RssFile") - _status("RssShmem") - before}


def mapped_table(folder: Path) -> tuple[np.ndarray, np.ndarray]:
    X, y = np.load(folder / "X.npy", mmap_mode="r"), np.load(folder / "y.npy")
    X.reshape(-1)[::256].sum()  # Makes every page resident.
    return X, y


def fit_table(folder: Path, max_bins: int | None) -> Row:
    X, y = mapped_table(folder)
    model = dtcore.TreeClassifier(max_depth=10, max_bins=max_bins, n_jobs=1)
    row = cost(lambda: model.fit(X, y))
    return {**row, "input_bytes": X.nbytes, "leaves": model.get_n_leaves()}


LEARNERS: dict[str, Callable[[], Any]] = {
    "rule set": partial(dtcore.RuleSetClassifier, n_jobs=1),
    "decision list": dtcore.DecisionListClassifier,
    "fractional": partial(dtcore.TreeClassifier, missing="fractional", n_jobs=1),
    "gain ratio": partial(dtcore.TreeClassifier, criterion="gain_ratio", n_jobs=1),
}


def use_learner(folder: Path, learner: str, step: str) -> Row:
    """The cost of one of the LEARNERS' steps, "fit" or "predict", on the table in the folder."""
    (X, y), model = mapped_table(folder), LEARNERS[learner]()
    warnings.simplefilter("ignore")  # The gain ratio warns of the very chains that are measured here.
    if step == "predict":
        model.fit(X, y).predict(X[:9])
    row = cost(lambda: model.fit(X, y) if step == "fit" else model.predict(X))
    is_tree = isinstance(model, dtcore.TreeClassifier)
    return {**row, "quality": f"{model.get_n_leaves():,} leaves, depth {model.get_depth():,}" if is_tree else ""}


def fit_one_line(n_words: int) -> Row:
    """A tagger that asks about the whole sentence, on a corpus of one."""
    line = [token for sentence in generated.tagged_sentences(n_words, seed=0) for token in sentence]
    warnings.simplefilter("ignore")  # It warns that it reads the line in parts.
    model = dtcore.nlp.Tagger(templates=[dtcore.nlp.Word(0), dtcore.nlp.Sentence()], n_jobs=1)
    return {**cost(lambda: model.fit([line])), "quality": ""}


def fit_and_save_forest(folder: Path) -> list[Row]:
    """The default forest on flights with categories."""
    data, model = datasets.flights(categories=True), dtcore.ForestClassifier(n_jobs=1, random_state=0)
    fit, save = cost(lambda: model.fit(data.X, data.y)), cost(lambda: model.save(folder / "forest"))
    size = f"a file of {(folder / 'forest').stat().st_size / 1e6:,.0f} MB"
    return [{**fit, "size": "fit", "quality": "100 trees"}, {**save, "size": "save", "quality": size}]


def fit_corpus(folder: Path, tagged: bool) -> Row:
    read = dtcore.nlp.read_tagged if tagged else dtcore.nlp.read_text
    train, heldout, test = (read(folder / f"{part}.txt") for part in ("train", "heldout", "test"))
    model = dtcore.nlp.Tagger(n_jobs=1) if tagged else dtcore.nlp.LanguageModel(n_jobs=1)
    row = cost(lambda: model.fit(train, heldout=heldout))
    quality = f"accuracy {model.evaluate(test).accuracy:.4f}" if tagged else f"perplexity {model.perplexity(test):.1f}"
    return {**row, "input_bytes": (folder / "train.txt").stat().st_size, "quality": quality}


def cell_costs(folder: Path) -> Row:
    """Nanoseconds for a row, column and level: of a bare counting pass, and of whole fits. They take turns."""
    X, y = np.load(folder / "X.npy"), np.load(folder / "y.npy").astype(np.int32)
    schema, frame = learn_schema(X)
    codes = prepare(frame, schema).codes
    counts = np.zeros((X.shape[1], 256, 2), np.int32)
    source, library = Path(__file__).with_name("counting.c"), folder / "counting.so"
    compiler = shlex.split(os.environ.get("CC", "cc"))
    subprocess.run([*compiler, "-O3", "-funroll-loops", "-shared", "-fPIC", source, "-o", library], check=True)
    count = ctypes.CDLL(str(library)).count
    count.argtypes = [*[ctypes.c_void_p] * 2, *[ctypes.c_int64] * 3, ctypes.c_void_p]

    def bare_pass() -> float:
        counts.fill(0)
        count(codes.ctypes.data, y.ctypes.data, *codes.shape, X.shape[1], counts.ctypes.data)
        return len(y)

    def fit(**options: int) -> float:
        """The rows of every node that was split."""
        arrays = dtcore.TreeClassifier(n_jobs=1, **options).fit(X, y)._tree_.arrays
        return float(arrays.weight[arrays.n_children > 0].sum())

    calls: dict[str, Callable[[], float]] = {
        "bare counting pass": bare_pass,
        "exact, depth 10": lambda: fit(max_depth=10),
        "exact, full depth": fit,
        "256 bins, depth 10": lambda: fit(max_depth=10, max_bins=256),
    }
    turns: dict[str, list[float]] = {name: [] for name in calls}
    for _ in range(3):
        for name, call in calls.items():
            start = time.perf_counter()
            n_row_levels = call()
            turns[name].append(1e9 * (time.perf_counter() - start) / (n_row_levels * X.shape[1]))
    if not np.array_equal(counts[-1].ravel(), np.bincount(2 * codes[:, X.shape[1] - 1].astype(int) + y, minlength=512)):
        raise RuntimeError("The counting pass disagrees with NumPy")
    return {"nanoseconds": {name: statistics.median(times) for name, times in turns.items()}}
