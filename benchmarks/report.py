"""Draw the chart and fill the tables of performance.md from saved results, without running anything."""

import argparse
import re
import shutil
from collections import defaultdict
from collections.abc import Iterable, Sequence
from pathlib import Path

from . import chart, results, scale
from .peers import LIGHTGBM, ONEDAL, OPTIONS, OURS, SCIKIT_LEARN, TWO_FITS, TWO_THREADS
from .results import Row, duration
from .verdicts import Verdict, details, verdicts
from .work import FASTEST_OTHER, all_work

DOCS = Path(__file__).parent.parent / "docs"
_BLOCK = re.compile(r"(<!-- results: (\w+) -->\n).*?(<!-- end -->)", re.DOTALL)


def _table(headings: Sequence[str], lines: Iterable[Sequence[str]]) -> str:
    body = [f"| {' | '.join(cells)} |" for cells in lines]
    return "\n".join([f"| {' | '.join(headings)} |", "|---" * len(headings) + "|", *body]) if body else "Not measured."


def _cell(verdict: Verdict | None, *, named: bool = False) -> str:
    if verdict is None:
        return ""
    text = f"{verdict.side}: {verdict.ratio_text}" if named else verdict.ratio_text
    return f"**{text}**" if verdict.lost else text


def _summary(row: Row) -> list[str]:
    found, title = verdicts(row), row["title"] + " (CPU time)" * (row["clock"] == "cpu")
    others = _cell(found.get(FASTEST_OTHER), named=True)
    ours = duration(row["sides"][OURS]["seconds"])
    second_core = [_cell(found.get(side)) for side in (TWO_THREADS, TWO_FITS)]
    return [title, ours, _cell(found.get(SCIKIT_LEARN)), others, *second_core]


def _options(row: Row) -> list[str]:
    found = verdicts(row)
    return [row["title"], duration(row["sides"][OURS]["seconds"]), *(_cell(found.get(side)) for side in OPTIONS)]


def _scores(row: Row, sides: Iterable[str]) -> str:
    scores = (row["sides"].get(side, {}).get("score") for side in sides)
    return " / ".join("-" if score is None else f"{score:.4f}" for score in scores)


def _forests(row: Row) -> list[str]:
    found, ours = verdicts(row), duration(row["sides"][OURS]["seconds"])
    return [
        row["title"],
        ours,
        *(_cell(found.get(side)) for side in (SCIKIT_LEARN, ONEDAL)),
        _scores(row, row["sides"]),
    ]


def _boosting(row: Row) -> list[str]:
    found, sides, peers = verdicts(row), row["sides"], (LIGHTGBM, "XGBoost")
    ratios = [_cell(found.get(side)) for side in (*peers, TWO_THREADS)]
    return [row["title"], duration(sides[OURS]["seconds"]), *ratios, _scores(row, (OURS, *peers))]


def blocks(tables: dict[str, list[Row]], scaled: list[Row]) -> dict[str, str]:
    """`tables` has the rows of the comparison, by their `Work.table`."""
    compared = [row for rows in tables.values() for row in rows]
    machines = sorted({row["machine"] for row in compared + scaled})
    outcomes = [each for row in compared for each in row["sides"].items() if not each[0].startswith(OURS)]
    peers = sorted({f"{side} {outcome['version']}" for side, outcome in outcomes}, key=str.lower)
    sides = [(row["title"] * (cells[0] == OURS), *cells[:-1]) for row in tables["summary"] for cells in details(row)]
    return {
        "machine": _table(("hardware", "peers"), [("; ".join(machines), ", ".join(peers))] if machines else []),
        "summary": _table(
            ("work", "dtcore", "against scikit-learn", "against the fastest other peer", "two threads", "two fits"),
            map(_summary, tables["summary"]),
        ),
        "options": _table(
            ("work", "plain tree", *(side.partition(", ")[2] for side in OPTIONS)), map(_options, tables["options"])
        ),
        "forests": _table(
            ("work", "dtcore", "against scikit-learn", "against oneDAL", "test scores"),
            map(_forests, tables["forests"]),
        ),
        "boosting": _table(
            ("work", "dtcore", "against LightGBM", "against XGBoost", "two threads", "test loss of the three"),
            map(_boosting, tables["boosting"]),
        ),
        "details": _table(("work", "learner", "time", "turns", "leaves", "test score"), sides),
        "scale": _table(scale.HEADINGS, (line for row in scaled if "steps" in row for line in scale.step_lines(row))),
        "cells": _table(
            ("work", "table", "time for a cell", "over the bare pass"),
            (line for row in scaled if "nanoseconds" in row for line in scale.cell_lines(row)),
        ),
    }


def main(arguments: list[str] | None = None) -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.report", description=__doc__)
    parser.add_argument("json", nargs="?", type=Path, default=results.PUBLISHED)
    parser.add_argument("--into", type=Path, default=DOCS, help="the folder for performance.md and speed.svg")
    options = parser.parse_args(arguments)
    if not (saved := results.load(options.json)):
        parser.error(f"{options.json} holds no results; benchmarks.compare and benchmarks.scale write them with --json")
    tables: dict[str, list[Row]] = defaultdict(list)
    for work in all_work():
        if row := saved.get("compare", {}).get(work.name):
            tables[work.table].append(row)
    scaled = [row for name in scale.ROWS if (row := saved.get("scale", {}).get(name))]
    filled, page = blocks(tables, scaled), options.into / "performance.md"
    options.into.mkdir(parents=True, exist_ok=True)
    if not page.exists():
        shutil.copy(DOCS / page.name, page)
    text = _BLOCK.sub(lambda block: f"{block[1]}{filled[block[2]]}\n\n{block[3]}", page.read_text("utf-8"))
    page.write_text(text, "utf-8")
    print(f"Wrote {page}")
    if tables["summary"]:
        chart.draw(tables["summary"], options.into / "speed.svg")
        print(f"Wrote {options.into / 'speed.svg'}")


if __name__ == "__main__":
    main()
