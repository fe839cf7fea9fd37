"""How time and memory grow with the input. Every fit has a fresh process and one thread. Needs Linux."""

import argparse
import multiprocessing
import statistics
import tempfile
from collections.abc import Callable, Iterator
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from pathlib import Path
from typing import TypeVar

import numpy as np

from . import datasets, generated, probes, results
from .results import Row, duration, figure

MOST_GROWTH = 13
"""For ten times the input."""
MOST_MEMORY = {None: 2.5, 256: 0.6}
"""Beyond the float32 input and as a multiple of it, by `max_bins`."""
MOST_SAVING = 0.2
"""The time to save a forest, over that of its fit."""
HEADINGS = "work", "size", "time", "peak memory", "result", "ratios"
_BUDGET = 20
"""Seconds. Up to five runs are made while they fit in this."""
_LEAST_PEAK = 5e6
"""Bytes. A lower peak says more about the allocator than about the work."""
_Found = TypeVar("_Found")


def in_fresh_process(probe: Callable[[], _Found]) -> _Found:
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        return pool.submit(probe).result()


def _repeated(probe: Callable[[], Row]) -> Row:
    """The median time and the highest peak."""
    runs = [in_fresh_process(probe)]
    while len(runs) < 5 and (len(runs) + 1) * runs[0]["seconds"] <= _BUDGET:
        runs.append(in_fresh_process(probe))
    medians = {key: statistics.median(run[key] for run in runs) for key in ("seconds", "cpu_seconds")}
    return {**runs[0], **medians, "bytes": max(run["bytes"] for run in runs), "runs": len(runs)}


def _tables(sizes: list[int], n_columns: int, max_bins: int | None, folder: Path, fraction: float) -> Row:
    steps = []
    for n_rows in (max(100, round(size * fraction)) for size in sizes):
        generated.write_table(folder, n_rows, n_columns)
        steps.append({"size": f"{n_rows:,} x {n_columns}", **_repeated(partial(probes.fit_table, folder, max_bins))})
    title = "exact, depth 10" if max_bins is None else f"{max_bins} bins, depth 10"
    return {"title": title, "steps": steps, "most_memory": MOST_MEMORY[max_bins]}


def _corpora(tagged: bool, folder: Path, fraction: float) -> Row:
    steps = []
    for n_tokens in (max(1000, round(size * fraction)) for size in (1_000_000, 10_000_000)):
        for seed, part in enumerate(("train", "heldout", "test")):
            generated.write_corpus(folder / f"{part}.txt", 20_000 if seed else n_tokens, tagged=tagged, seed=seed)
        steps.append({"size": f"{n_tokens:,} tokens", **_repeated(partial(probes.fit_corpus, folder, tagged))})
    return {"title": "tagger" if tagged else "language model", "steps": steps}


def _learner(
    learner: str, folder: Path, fraction: float, *, n_classes: int = 2, missing: float = 0, step: str = "fit"
) -> Row:
    """On the comparison's generated tables, with the share `missing` of their cells blanked."""
    steps = []
    for n_rows in (max(100, round(size * fraction)) for size in (10_000, 100_000)):
        data = datasets.continuous(n_rows, n_classes)
        data.X[np.random.default_rng(0).random(data.X.shape) < missing] = np.nan
        steps.append(_use_learner(folder, data.X, data.y, learner, step))
    detail = f"{missing:.0%} missing, {step}" if missing else f"{n_classes} classes"
    return {"title": f"{learner}, {detail}", "steps": steps}


def _gain_ratio(folder: Path, fraction: float) -> Row:
    steps, rng = [], np.random.default_rng(0)
    for n_rows in (max(100, round(size * fraction)) for size in (800, 8_000)):
        X, y = rng.standard_normal((n_rows, 20), np.float32), rng.integers(100, size=n_rows)
        steps.append(_use_learner(folder, X, y, "gain ratio", "fit"))
    return {"title": "gain ratio, 100 random classes", "steps": steps}


def _use_learner(folder: Path, X: np.ndarray, y: np.ndarray, learner: str, step: str) -> Row:
    np.save(folder / "X.npy", X)
    np.save(folder / "y.npy", y)
    return {"size": f"{len(X):,} x {X.shape[1]}", **_repeated(partial(probes.use_learner, folder, learner, step))}


def _one_line(folder: Path, fraction: float) -> Row:
    sizes = (max(100, round(size * fraction)) for size in (4_000, 40_000))
    steps = [{"size": f"{size:,} tokens", **_repeated(partial(probes.fit_one_line, size))} for size in sizes]
    return {"title": "tagger with `Sentence()`, one line", "steps": steps}


def _saving(folder: Path, fraction: float) -> Row:
    steps = in_fresh_process(partial(probes.fit_and_save_forest, folder))
    return {"title": "forest, flights with categories", "steps": steps, "most_share": MOST_SAVING}


def _cells(folder: Path, fraction: float) -> Row:
    n_rows = max(100, round(1_000_000 * fraction))
    generated.write_table(folder, n_rows, 20)
    return {"title": f"{n_rows:,} x 20, 2 classes", **in_fresh_process(partial(probes.cell_costs, folder))}


ROWS: dict[str, Callable[[Path, float], Row]] = {
    "exact": partial(_tables, [1_000_000, 10_000_000], 20, None),
    "binned": partial(_tables, [1_000_000, 10_000_000], 20, 256),
    "huge": partial(_tables, [100_000_000], 10, 256),
    "cells": _cells,
    "tagger": partial(_corpora, True),
    "language-model": partial(_corpora, False),
    "rule-set": partial(_learner, "rule set", n_classes=10),
    "decision-list": partial(_learner, "decision list"),
    "fractional-fit": partial(_learner, "fractional", missing=0.05),
    "fractional-predict": partial(_learner, "fractional", missing=0.05, step="predict"),
    "gain-ratio": _gain_ratio,
    "one-line": _one_line,
    "saving": _saving,
}


def step_lines(row: Row, *, with_limits: bool = False) -> Iterator[tuple[str, ...]]:
    """The cells under HEADINGS. A second step has ten times the input of the first, or saves what that fitted."""

    def text(what: str, ratio: float, most: float) -> str:
        limit = f" ({'meets' if ratio <= most else 'MISSES'} {most:g}x)" if with_limits else ""
        return f"{what} {figure(ratio)}x{limit}"

    first = row["steps"][0]
    for step in row["steps"]:
        words, most = ("time over the fit's", row["most_share"]) if "most_share" in row else ("time grows", MOST_GROWTH)
        ratios = [] if step is first else [text(words, step["seconds"] / first["seconds"], most)]
        if "most_memory" in row:
            ratios.append(text("memory over input", step["bytes"] / step["input_bytes"], row["most_memory"]))
        elif step is not first and first["bytes"] > _LEAST_PEAK and "most_share" not in row:
            ratios.append(text("memory grows", step["bytes"] / first["bytes"], MOST_GROWTH))
        memory = f"{max(0, step['bytes']) / 1e6:,.0f} MB"
        result = step["quality"] if "quality" in step else f"{step['leaves']:,} leaves"
        yield row["title"], step["size"], duration(step["seconds"]), memory, result, "; ".join(ratios)


def cell_lines(row: Row) -> Iterator[tuple[str, ...]]:
    bare = row["nanoseconds"]["bare counting pass"]
    for name, cost in row["nanoseconds"].items():
        yield name, row["title"], f"{figure(cost)} ns", f"{figure(cost / bare)}x"


def main(arguments: list[str] | None = None) -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.scale", description=__doc__)
    parser.add_argument("rows", nargs="*", default=["*"], help=f"any of {', '.join(ROWS)}; huge writes a 4 GB file")
    parser.add_argument("--fraction", type=float, default=1, help="shrink every input")
    parser.add_argument("--json", type=Path, help="merge the results into this file, for benchmarks.report")
    options = parser.parse_args(arguments)
    for name in results.matching(ROWS, options.rows):
        with tempfile.TemporaryDirectory() as folder:
            row = ROWS[name](Path(folder), options.fraction)
        for cells in step_lines(row, with_limits=True) if "steps" in row else cell_lines(row):
            print("".join(f"{cell:<24}" for cell in cells).rstrip(), flush=True)
        if options.json:
            results.store(options.json, "scale", name, row)


if __name__ == "__main__":
    main()
