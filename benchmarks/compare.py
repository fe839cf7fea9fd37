"""Time dtcore beside its peers. The sides take turns within one run, and each time is a median."""

import argparse
import json
import statistics
import time
from collections.abc import Callable, Iterator
from dataclasses import asdict, dataclass, field
from fnmatch import fnmatch
from functools import partial
from pathlib import Path
from typing import Literal

from sklearn.metrics import accuracy_score, r2_score

from . import datasets
from .peers import CONTENDERS

CLOCKS = {"wall": time.perf_counter, "cpu": time.process_time}
SHORTEST_SAMPLE = 0.1
"""Seconds. Quicker work is repeated until it has taken this long."""


@dataclass(frozen=True)
class Work:
    name: str
    load: Callable[[], datasets.Data]
    floors: dict[str, float] = field(default_factory=dict)
    """How many times faster than each peer dtcore is meant to be."""
    max_depth: int | None = None
    step: Literal["fit", "predict", "predict-one"] = "fit"
    n_threads: int = 1


@dataclass(frozen=True)
class Result:
    work: str
    contender: str
    seconds: float
    leaves: int
    score: float
    """Accuracy, or R squared, on the test rows."""
    ratio: float
    """This time over dtcore's."""
    floor: float | None


def all_work(n_rows: int) -> Iterator[Work]:
    peer = "scikit-learn"
    for n_classes in (2, 8):
        load = partial(datasets.continuous, n_rows, n_classes)
        yield Work(f"classes{n_classes}-depth10", load, {peer: 20}, max_depth=10)
        yield Work(f"classes{n_classes}-full", load, {peer: 20})
    yield Work("regression-full", partial(datasets.friedman, n_rows), {peer: 12})
    yield Work("covertype", datasets.covertype, {peer: 6})
    yield Work("letter", datasets.letter, {peer: 5})
    yield Work("iris", datasets.iris, {peer: 1})
    yield Work("predict-batch", partial(datasets.continuous, n_rows, 2), {peer: 2.5}, step="predict")
    yield Work("predict-one", datasets.letter, {peer: 5}, step="predict-one")


def sample(call: Callable[[], object], clock: Callable[[], float]) -> float:
    """Seconds a call."""
    start, n_calls, batch = clock(), 0, 1
    while True:
        for _ in range(batch):
            call()
        n_calls = batch = n_calls + batch
        if (elapsed := clock() - start) >= SHORTEST_SAMPLE:
            return elapsed / n_calls


def measure(work: Work, peers: list[str], repeats: int, clock: Callable[[], float]) -> Iterator[Result]:
    data = work.load()
    models = {name: CONTENDERS[name](data, work.max_depth, work.n_threads) for name in ["dtcore", *peers]}
    calls = {name: partial(model.fit, data.X, data.y) for name, model in models.items()}
    if work.step != "fit":
        for fit in calls.values():
            fit()
        rows = data.X_test if work.step == "predict" else data.X_test[:1]
        calls = {name: partial(model.predict, rows) for name, model in models.items()}
    rounds = [{name: sample(call, clock) for name, call in calls.items()} for _ in range(repeats)]
    seconds = {name: statistics.median(each[name] for each in rounds) for name in models}
    label = work.name + " (generated)" * data.stand_in
    for name, model in models.items():
        score = (r2_score if data.regression else accuracy_score)(data.y_test, model.predict(data.X_test))
        floor = None if data.stand_in else work.floors.get(name)
        ratio = seconds[name] / seconds["dtcore"]
        yield Result(label, name, seconds[name], int(model.get_n_leaves()), float(score), ratio, floor)


def show(result: Result) -> str:
    scale, unit = next((pair for pair in [(1, "s"), (1e-3, "ms")] if result.seconds >= pair[0]), (1e-6, "us"))
    verdict = ""
    if result.contender != "dtcore":
        verdict = f"{result.ratio:.1f}x faster" if result.ratio >= 1 else f"{1 / result.ratio:.1f}x SLOWER"
    if result.floor is not None:
        verdict += f", {'meets' if result.ratio >= result.floor else 'MISSES'} {result.floor:g}x"
    figures = f"{result.seconds / scale:>8.2f} {unit:<2}{result.leaves:>9,}{result.score:>8.4f}"
    return f"{result.work:<25}{result.contender:<14}{figures}  {verdict}".rstrip()


def main(arguments: list[str] | None = None) -> None:
    peers = [name for name in CONTENDERS if name != "dtcore"]
    parser = argparse.ArgumentParser(prog="python -m benchmarks.compare", description=__doc__)
    parser.add_argument("work", nargs="*", default=["*"], help="names or patterns, such as covertype or 'classes*'")
    parser.add_argument("--list", action="store_true", help="print the names and stop")
    parser.add_argument("--rows", type=int, default=200_000, help="training rows of the generated tables")
    parser.add_argument("--repeats", type=int, default=3)
    parser.add_argument("--peers", nargs="*", choices=peers, default=peers)
    parser.add_argument("--clock", choices=CLOCKS, default="wall", help="cpu is steadier on a busy machine")
    parser.add_argument("--json", type=Path, help="also write the results to this file")
    options = parser.parse_args(arguments)
    if options.repeats < 1:
        parser.error("--repeats must be at least 1")
    known = list(all_work(options.rows))
    for pattern in options.work:
        if not any(fnmatch(work.name, pattern) for work in known):
            parser.error(f"no work is called {pattern!r}; see --list")
    chosen = [work for work in known if any(fnmatch(work.name, pattern) for pattern in options.work)]
    if options.list:
        print(*(work.name for work in chosen), sep="\n")
        return
    print(f"{'work':<25}{'learner':<14}{'time':>11}{'leaves':>9}{'score':>8}  dtcore is")
    results = []
    for work in chosen:
        for result in measure(work, options.peers, options.repeats, CLOCKS[options.clock]):
            print(show(result), flush=True)
            results.append(asdict(result))
    if options.json:
        options.json.write_text(json.dumps(results, indent=1))


if __name__ == "__main__":
    main()
