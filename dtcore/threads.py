"""Run kernels on threads. A pool lives for one call, so none is left to hang in a forked child."""

from collections.abc import Callable, Sequence
from typing import TypeVar

Job = TypeVar("Job")
Result = TypeVar("Result")


def run_all(work: Callable[[Job], Result], jobs: Sequence[Job], n_threads: int) -> list[Result]:
    """Return `work(job)` for every job, in the order of the jobs. An error or Ctrl-C cancels those not yet begun."""
    if n_threads <= 1 or len(jobs) <= 1:
        return [work(job) for job in jobs]
    from concurrent.futures import ThreadPoolExecutor  # Slow to import, and small fits never need it.

    pool = ThreadPoolExecutor(min(n_threads, len(jobs)))
    try:
        return list(pool.map(work, jobs))
    finally:
        pool.shutdown(cancel_futures=True)


def row_chunks(n_rows: int, size: int) -> list[slice]:
    """Cut the rows into consecutive slices of `size`."""
    return [slice(start, min(start + size, n_rows)) for start in range(0, n_rows, size)]
