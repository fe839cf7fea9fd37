"""What a measured row of the comparison says: its ratios beside their floors."""

from collections.abc import Iterator
from typing import NamedTuple

from .peers import OPTIONS, OTHERS, OURS, TWO_FITS, TWO_THREADS
from .results import Row, duration, figure
from .work import FASTEST_OTHER, SECOND_CORE


class Verdict(NamedTuple):
    side: str
    ratio: float
    """How many times faster dtcore is. For two threads or two fits, how many times the work of one thread they do."""
    floor: float | None
    """For one of the OPTIONS, a ceiling."""
    at_least: bool
    """The side was stopped, so the true ratio is higher."""

    @property
    def lost(self) -> bool:
        return self.ratio < 1 and self.side not in (*OPTIONS, SECOND_CORE)

    @property
    def missed(self) -> bool:
        if self.floor is None:
            return False
        return self.ratio > self.floor if self.side in OPTIONS else self.ratio < self.floor

    @property
    def bad(self) -> bool:
        return self.lost or self.missed

    @property
    def ratio_text(self) -> str:
        """The measurement alone, as the manual gives it."""
        words = f"{figure(1 / self.ratio)}x SLOWER" if self.lost else f"{figure(self.ratio)}x"
        return "over " * self.at_least + words

    def __str__(self) -> str:
        floor = "" if self.floor is None else f" ({'MISSES' if self.missed else 'meets'} {self.floor:g}x)"
        return self.ratio_text + floor


def verdicts(row: Row) -> dict[str, Verdict]:
    """One for each side that has a time. That of the fastest of the others is also under FASTEST_OTHER."""
    found, floors, ours = {}, row["floors"], row["sides"][OURS]["seconds"]
    for side, outcome in row["sides"].items():
        if side != OURS and (seconds := outcome.get("seconds") or outcome.get("stopped_after")):
            ratio = {TWO_THREADS: ours / seconds, TWO_FITS: 2 * ours / seconds}.get(side, seconds / ours)
            found[side] = Verdict(side, ratio, floors.get(side), "stopped_after" in outcome)
    if TWO_THREADS in found and TWO_FITS in found:
        share = found[TWO_THREADS].ratio / found[TWO_FITS].ratio
        found[SECOND_CORE] = Verdict(SECOND_CORE, share, floors.get(SECOND_CORE), False)
    if others := [found[side] for side in OTHERS if side in found]:
        best = min(others, key=lambda verdict: verdict.ratio)
        # A floor against all of them says nothing while one is absent.
        floor = floors.get(FASTEST_OTHER) if len(others) == len(OTHERS) else None
        found[FASTEST_OTHER] = found[best.side] = best._replace(floor=floor or best.floor)
    return found


def details(row: Row) -> Iterator[tuple[str, str, str, str, str, str]]:
    """For each side: its name, time, turns, leaves, score and verdict."""
    found = verdicts(row)
    for side, outcome in row["sides"].items():
        if "seconds" in outcome:
            cells = duration(outcome["seconds"]), str(len(outcome["times"])), f"{outcome['leaves']:,}"
            yield side, *cells, f"{outcome['score']:.4f}", str(found.get(side, ""))
        elif "stopped_after" in outcome:
            yield side, "over " + duration(outcome["stopped_after"]), "stopped", "", "", str(found[side])
        else:
            yield side, "failed", "", "", "", ""
