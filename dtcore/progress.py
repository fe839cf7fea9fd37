"""The progress bar behind `verbose`."""

import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import TypeAlias

Progress: TypeAlias = Callable[[float], None]
"""Takes the share of the work that is done, from 0 to 1."""
RoundReport: TypeAlias = Callable[[int, float], None]
"""Takes the number of rounds that are done, and the loss after them."""


def part_of(progress: Progress | None, position: int, n_parts: int) -> Progress | None:
    """Report on one of several equal pieces of work that run in turn."""
    return stretch_of(progress, position / n_parts, (position + 1) / n_parts)


def stretch_of(progress: Progress | None, start: float, stop: float) -> Progress | None:
    """Report on the work between two shares of the whole."""
    return None if progress is None else lambda share: progress(start + share * (stop - start))


@contextmanager
def progress_bar(verbose: bool | int, label: str) -> Iterator[Progress | None]:
    """Show a bar on standard error and yield the function that moves it; without `verbose` or that stream, None."""
    if not verbose or sys.stderr is None:
        yield None
        return
    from tqdm.auto import tqdm  # Slow to import.

    with tqdm(total=1.0, desc=label, miniters=0, bar_format="{l_bar}{bar}| {elapsed}<{remaining}") as bar:

        def advance(share: float) -> None:
            bar.update(max(0.0, min(share, 1.0) - bar.n))

        yield advance
        advance(1.0)


@contextmanager
def round_bar(verbose: bool | int, label: str, n_rounds: int, loss_name: str) -> Iterator[RoundReport]:
    """As `progress_bar`, for up to n_rounds that each lower a loss."""
    if not verbose or sys.stderr is None:
        yield lambda n_done, loss: None
        return
    from tqdm.auto import tqdm

    with tqdm(total=n_rounds, desc=label, unit="round") as bar:

        def report(n_done: int, loss: float) -> None:
            bar.set_postfix_str(f"{loss_name} {loss:.5g}", refresh=False)
            bar.update(n_done - bar.n)

        yield report
        bar.total = bar.n  # Rounds that stopped early are complete.
