"""Time dtcore beside its peers. The sides take turns within one run, and each time is a median."""

import argparse
import os
import sys
from importlib import import_module
from pathlib import Path

from . import results
from .peers import OURS, SIDES, TWO_FITS, TWO_THREADS
from .turns import CLOCKS, Rules, measure
from .verdicts import details, verdicts
from .work import SECOND_CORE, all_work

_LINE = "  {:<22}{:>12}{:>9}{:>10}{:>8}  {}"


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.compare", description=__doc__)
    add = parser.add_argument
    add("rows", nargs="*", default=["*"], help="names or patterns, such as covertype or 'classes2-*'")
    add("--list", action="store_true", help="print the names and stop")
    add("--fraction", type=float, default=1, help="shrink the generated tables and EWT; floors then do not apply")
    add("--peers", nargs="*", choices=list(SIDES)[1:], default=list(SIDES)[1:], help="only these sides")
    add("--repeats", type=int, default=Rules.repeats, help="the most turns of a side")
    add("--budget", type=float, default=Rules.budget, help="seconds within which a side's further turns must fit")
    add("--patience", type=float, default=Rules.patience, help="seconds before a beaten peer may be stopped")
    add("--clock", choices=CLOCKS, default=Rules.clock, help="cpu is steadier on a busy machine, but omits two threads")
    add("--json", type=Path, help="merge the results into this file, for benchmarks.report")
    return parser


def _installed(side: str) -> bool:
    """Also imports it, so that no turn pays for that."""
    try:
        import_module(SIDES[side].module)
    except ImportError as error:
        print(f"{side} is left out: {error}. The `bench` extra installs it.", file=sys.stderr)
        return False
    return True


def main(arguments: list[str] | None = None) -> None:
    parser = _parser()
    options = parser.parse_args(arguments)
    if not (options.repeats >= 1 and options.fraction > 0 and options.patience > 0):
        parser.error("--repeats, --fraction and --patience must be positive")
    if "DTCORE_BENCH_ROWS" in os.environ:
        parser.error("DTCORE_BENCH_ROWS would make the titles untrue; use --fraction")
    names = results.matching((work.name for work in all_work()), options.rows)
    if options.list:
        print(*names, sep="\n")
        return
    os.environ["OMP_NUM_THREADS"] = "1"  # For the steps of a peer that do not heed its own option.
    wanted = {side for work in all_work() if work.name in names for side in work.sides} & set(options.peers)
    peers = {side for side in wanted if _installed(side)} - (
        {TWO_THREADS, TWO_FITS} if options.clock == "cpu" else set()
    )
    rules, bad = Rules(options.repeats, options.budget, options.patience, options.clock), []
    print(results.machine(), _LINE.format("", "time", "turns", "leaves", "score", "dtcore is faster by"), sep="\n")
    for work in (work for work in all_work(options.fraction) if work.name in names):
        data = work.load()
        title = work.title + " (generated stand-in)" * data.stand_in
        print(f"{work.name}: {title}", flush=True)
        sides = measure(work, data, [OURS, *(side for side in work.sides if side in peers)], rules)
        if "seconds" not in sides[OURS]:
            raise SystemExit(f"dtcore failed on {work.name}")
        floors = {} if data.stand_in or options.fraction != 1 else work.floors
        row = {"title": title, "shape": data.X.shape, "clock": rules.clock, "floors": floors, "sides": sides}
        print(*(_LINE.format(*cells).rstrip() for cells in details(row)), sep="\n", flush=True)
        found = {verdict.side: verdict for verdict in verdicts(row).values()}
        if SECOND_CORE in found:
            print(f"  {SECOND_CORE}: {found[SECOND_CORE]}")
        bad += [f"{work.name}, {side}: {verdict}" for side, verdict in found.items() if verdict.bad]
        if options.json:
            results.store(options.json, "compare", work.name, row)
    print("\nLost or below the floor:" if bad else "\nNo row was lost or below its floor.", *bad, sep="\n  ")


if __name__ == "__main__":
    main()
