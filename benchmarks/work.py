"""The rows of the comparison, and the ratios that dtcore is meant to reach in each."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import lru_cache, partial
from typing import Literal

from . import datasets
from .peers import LIGHTGBM, OTHERS, SCIKIT_LEARN, TWO_FITS, TWO_THREADS

FASTEST_OTHER = "fastest other peer"


@dataclass(frozen=True)
class Work:
    name: str
    title: str
    load: Callable[[], datasets.Data]
    floors: dict[str, float]
    """The least that each side's time should be, over dtcore's; for two threads, dtcore's time over theirs."""
    also: tuple[str, ...] = ()
    """Sides without a floor of their own. They may be stopped for taking too long."""
    max_depth: int | None = None
    step: Literal["fit", "predict", "predict-one"] = "fit"
    boosts: bool = False
    """Whether the sides are gradient boosters, and not single trees."""

    @property
    def sides(self) -> list[str]:
        return [side for side in (*self.floors, *self.also) if side != FASTEST_OTHER]


def all_work(fraction: float = 1) -> Iterator[Work]:
    """`fraction` shrinks the generated tables and the tagging features, for a quick look."""

    def rows(n_rows: int) -> int:
        return max(100, round(n_rows * fraction))

    def against_all(floor: float) -> dict[str, float]:
        return {SCIKIT_LEARN: floor, FASTEST_OTHER: 1.5}

    for size, n_rows in (("200k", rows(200_000)), ("1m", rows(1_000_000))):
        threads = {TWO_THREADS: 1.6} if size == "1m" else {}
        also = (TWO_FITS, *OTHERS) if threads else OTHERS
        for kind, words, load, floors in (
            ("classes2", "2 classes", partial(datasets.continuous, n_rows, 2), threads | against_all(30)),
            ("classes8", "8 classes", partial(datasets.continuous, n_rows, 8), threads | against_all(30)),
            ("regression", "regression", partial(datasets.friedman, n_rows), threads | {SCIKIT_LEARN: 20}),
        ):
            load, title = lru_cache(load), f"{n_rows:,} x 20, {words}"
            yield Work(f"{kind}-{size}-depth10", f"{title}, depth 10", load, floors, also, max_depth=10)
            yield Work(f"{kind}-{size}-full", f"{title}, full depth", load, floors, OTHERS)
    yield Work("covertype", "covertype", datasets.covertype, against_all(10), OTHERS)
    yield Work("flights", "flights, numbers", partial(datasets.flights, categories=False), against_all(10), OTHERS)
    yield Work("letter", "letter", datasets.letter, against_all(5), OTHERS)
    load = partial(datasets.flights, categories=True)
    yield Work("flights-categories", "flights with categories, depth 12", load, {LIGHTGBM: 2}, ("XGBoost",), 12)
    load = partial(datasets.one_hot_tagging, None if fraction >= 1 else rows(200_000))
    yield Work("one-hot", "EWT tagging, sparse one-hot", load, {SCIKIT_LEARN: 20})
    yield Work("iris", "iris", datasets.iris, {SCIKIT_LEARN: 1})
    yield Work("chain", f"chain of {rows(14_000):,} rows", partial(datasets.chain, rows(14_000)), {SCIKIT_LEARN: 10})
    load, title = partial(datasets.continuous, rows(200_000), 2), f"predict {rows(200_000) // 4:,} rows, full depth"
    yield Work("predict-batch", title, load, {SCIKIT_LEARN: 2.5}, step="predict")
    yield Work("predict-one", "predict one row of letter", datasets.letter, {SCIKIT_LEARN: 5}, step="predict-one")
    yield from _boosting(rows, fraction)


def _boosting(rows: Callable[[int], int], fraction: float) -> Iterator[Work]:
    def against_both(floor: float) -> dict[str, float]:
        return {LIGHTGBM: floor, "XGBoost": floor}

    work = partial(Work, boosts=True)
    for size, n_rows in (("200k", rows(200_000)), ("1m", rows(1_000_000))):
        floors = ({TWO_THREADS: 1.5} if size == "1m" else {}) | against_both(2)
        load = partial(datasets.continuous, n_rows, 2)
        yield work(f"boosting-classes2-{size}", f"{n_rows:,} x 20, 2 classes", load, floors)
        load = partial(datasets.friedman, n_rows)
        yield work(f"boosting-regression-{size}", f"{n_rows:,} x 20, regression", load, floors)
    yield work("boosting-covertype", "covertype, 7 classes", datasets.covertype, against_both(1.5))
    load = partial(datasets.flights, categories=True)
    yield work("boosting-flights", "flights with categories", load, against_both(1.5))
    load = partial(datasets.one_hot_tagging, None if fraction >= 1 else rows(200_000))
    yield work("boosting-one-hot", "EWT tagging, sparse one-hot", load, {LIGHTGBM: 1.5}, ("XGBoost",))
    load, title = partial(datasets.continuous, rows(200_000), 2), f"predict {rows(200_000) // 4:,} rows"
    yield work("boosting-predict-batch", title, load, {LIGHTGBM: 4}, ("XGBoost",), step="predict")
    yield work("boosting-predict-one", "predict one row", load, {LIGHTGBM: 5}, ("XGBoost",), step="predict-one")
