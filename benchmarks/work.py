"""The rows of the comparison, and the ratios that dtcore is meant to reach in each."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import lru_cache, partial
from typing import Literal

from . import datasets, suite
from .boosters import booster
from .forests import forest
from .peers import LIGHTGBM, ONEDAL, OPTIONS, OTHERS, SCIKIT_LEARN, TWO_FITS, TWO_THREADS, Contender, tree

FASTEST_OTHER = "fastest other peer"
SECOND_CORE = "two threads' share of two fits' gain"
Step = Literal["fit", "predict", "predict-one", "predict-proba"]


@dataclass(frozen=True)
class Work:
    name: str
    title: str
    load: Callable[[], datasets.Data]
    floors: dict[str, float]
    """The least that each side's time should be, over dtcore's; for one of the OPTIONS, the most."""
    also: tuple[str, ...] = ()
    """Sides without a floor of their own. They may be stopped for taking too long."""
    make: Callable[[str, datasets.Data], Contender] = tree
    """Sets up the learner of a side."""
    step: Step = "fit"
    table: Literal["summary", "options", "forests", "boosting"] = "summary"
    """Where performance.md shows it."""

    @property
    def sides(self) -> list[str]:
        return [side for side in (*self.floors, *self.also) if side not in (FASTEST_OTHER, SECOND_CORE)]


def all_work(fraction: float = 1) -> Iterator[Work]:
    """`fraction` shrinks the generated tables and the tagging features, for a quick look."""

    def rows(n_rows: int) -> int:
        return max(100, round(n_rows * fraction))

    def against_all(floor: float) -> dict[str, float]:
        return {SCIKIT_LEARN: floor, FASTEST_OTHER: 1.5}

    for size, n_rows in (("200k", rows(200_000)), ("1m", rows(1_000_000))):
        threads = {SECOND_CORE: 0.9} if size == "1m" else {}
        also = (TWO_THREADS, TWO_FITS, *OTHERS) if threads else OTHERS
        for kind, words, load, floors in (
            ("classes2", "2 classes", partial(datasets.continuous, n_rows, 2), threads | against_all(30)),
            ("classes8", "8 classes", partial(datasets.continuous, n_rows, 8), threads | against_all(30)),
            ("regression", "regression", partial(datasets.friedman, n_rows), threads | {SCIKIT_LEARN: 28}),
        ):
            load, title = lru_cache(load), f"{n_rows:,} x 20, {words}"
            yield Work(f"{kind}-{size}-depth10", f"{title}, depth 10", load, floors, also, partial(tree, max_depth=10))
            yield Work(f"{kind}-{size}-full", f"{title}, full depth", load, floors, also)
    yield Work("covertype", "covertype", datasets.covertype, against_all(16), OTHERS)
    yield Work("flights", "flights, numbers", partial(datasets.flights, categories=False), against_all(25), OTHERS)
    yield Work("letter", "letter", datasets.letter, against_all(10), OTHERS)
    load, make = partial(datasets.flights, categories=True), partial(tree, max_depth=12)
    yield Work("flights-categories", "flights with categories, depth 12", load, {LIGHTGBM: 2}, ("XGBoost",), make)
    load = partial(datasets.one_hot_tagging, None if fraction >= 1 else rows(200_000))
    yield Work("one-hot", "EWT tagging, sparse one-hot", load, {SCIKIT_LEARN: 20})
    yield Work("iris", "iris", datasets.iris, {SCIKIT_LEARN: 1})
    yield Work("chain", f"chain of {rows(14_000):,} rows", partial(datasets.chain, rows(14_000)), {SCIKIT_LEARN: 10})
    load, title = partial(datasets.continuous, rows(200_000), 2), f"predict {rows(200_000) // 4:,} rows, full depth"
    yield Work("predict-batch", title, load, {SCIKIT_LEARN: 5}, step="predict")
    yield Work("predict-one", "predict one row of letter", datasets.letter, {SCIKIT_LEARN: 5}, step="predict-one")
    for n_classes, ceilings in ((2, dict(zip(OPTIONS, (1.4, 1.4, 3, 5, 1.1), strict=True))), (8, {})):
        load = partial(datasets.continuous, rows(200_000), n_classes)
        title, also = f"{rows(200_000):,} x 20, {n_classes} classes", () if ceilings else tuple(OPTIONS)
        yield Work(f"options-classes{n_classes}", title, load, ceilings, also, table="options")
    yield from _forests(rows)
    yield from _boosting(rows, fraction)


def _forests(rows: Callable[[int], int]) -> Iterator[Work]:
    work = partial(Work, make=partial(forest, n_trees=100), table="forests")
    tables = {name: partial(suite.numeric_table, name) for name in suite.NUMERIC} | {"covertype": datasets.covertype}
    for name, load in tables.items():
        yield work(f"forest-{name}", name, load, {SCIKIT_LEARN: 6})
    load = partial(datasets.scattered, rows(3_000))
    yield work("forest-sparse", f"{rows(3_000):,} x 20,000, sparse, 1% filled", load, {SCIKIT_LEARN: 2})
    yield work("forest-tf-idf", "movie reviews, sparse tf-idf", datasets.movie_reviews, {SCIKIT_LEARN: 2})
    load, make = partial(datasets.continuous, rows(200_000), 2), partial(forest, n_trees=20)
    title = f"{rows(200_000):,} x 20, 2 classes, 20 trees"
    yield work("forest-classes2", title, load, {SCIKIT_LEARN: 6, ONEDAL: 2.5}, make=make)
    for name in ("covertype", "magic", "satimage"):
        title = f"`predict_proba`, {name}"
        yield work(f"forest-predict-{name}", title, tables[name], {SCIKIT_LEARN: 3}, step="predict-proba")


def _boosting(rows: Callable[[int], int], fraction: float) -> Iterator[Work]:
    def against_both(floor: float) -> dict[str, float]:
        return {LIGHTGBM: floor, "XGBoost": floor}

    work = partial(Work, make=booster, table="boosting")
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
