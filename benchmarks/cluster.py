"""Training on a LocalCluster of two one-thread workers: its speed, and a table larger than its memory."""

import argparse
import statistics
import tempfile
import threading
import time
from collections.abc import Callable
from typing import Any

import dask.array as da
import numpy as np
import psutil
from distributed import Client, LocalCluster

import dtcore.dask

N_COLUMNS = 20
MIB = 1 << 20


def block(seed: int, n_rows: int) -> np.ndarray:
    return np.random.default_rng(seed).standard_normal((n_rows, N_COLUMNS), np.float32)


def labels(X: np.ndarray) -> np.ndarray:
    """Twelve columns matter, and the last digits of another flip one label in twenty."""
    signal = X[:, :8] @ np.linspace(1, 0.3, 8, dtype=np.float32) + X[:, 8] * X[:, 9] + np.abs(X[:, 10]) * X[:, 11]
    return ((signal > 0) ^ (np.ascontiguousarray(X[:, 19]).view(np.uint32) // 7 % 20 == 0)).astype(np.int8)


def generate(sizes: list[int]) -> tuple[da.Array, da.Array]:
    """The table, lazily: each worker makes its own blocks."""

    def rows(block_id: Any = None) -> np.ndarray:
        return block(block_id[0], sizes[block_id[0]])

    X = da.map_blocks(rows, chunks=(tuple(sizes), N_COLUMNS), meta=np.empty((0, 0), np.float32))
    return X, X.map_blocks(labels, drop_axis=1, dtype=np.int8)


def two_workers(**options: Any) -> LocalCluster:
    quiet = {"dashboard_address": "127.0.0.1:0", "scheduler_kwargs": {"dashboard": False}}
    return LocalCluster(n_workers=2, threads_per_worker=1, host="127.0.0.1", **quiet, **options)


def cpu_seconds() -> float:
    """Of this process, which holds the client and the scheduler, and of the workers."""
    me = psutil.Process()
    return sum(sum(process.cpu_times()[:2]) for process in [me, *me.children()])


def timed(call: Callable[[], object]) -> tuple[float, float]:
    wall, cpu = time.perf_counter(), cpu_seconds()
    call()
    return time.perf_counter() - wall, cpu_seconds() - cpu


def speed(options: argparse.Namespace) -> None:
    sizes = [options.rows // options.partitions] * options.partitions
    X = np.concatenate([block(seed, size) for seed, size in enumerate(sizes)])
    y, X_test = labels(X), block(len(sizes), 100_000)
    local, remote = (dtcore.TreeClassifier(max_depth=10, max_bins=256, n_jobs=2) for _ in range(2))
    with two_workers() as cluster, Client(cluster) as client:
        held = client.persist(list(generate(sizes)))
        dtcore.dask.fit(remote, *held)  # Waits for the table, and has the workers import dtcore.
        fits = {
            "local": (local, lambda: local.fit(X, y)),
            "cluster": (remote, lambda: dtcore.dask.fit(remote, *held)),
        }
        if not options.no_peer:
            from lightgbm import LGBMClassifier

            peer = LGBMClassifier(
                n_estimators=1,
                learning_rate=1,
                max_depth=10,
                num_leaves=1024,
                min_child_samples=1,
                n_jobs=2,
                verbose=-1,
            )
            fits["LightGBM"] = peer, lambda: peer.fit(X, y)
        rounds = [{name: timed(fit) for name, (_, fit) in fits.items()} for _ in range(options.repeats)]
    medians = {name: [statistics.median(each[name][k] for each in rounds) for k in (0, 1)] for name in fits}
    print(f"{len(X):,} x {N_COLUMNS}, depth 10, {len(sizes)} partitions")
    print(f"{'fit':<10}{'wall':>9}{'/ local':>9}{'CPU':>9}{'/ local':>9}{'accuracy':>10}")
    for name, seconds in medians.items():
        times = "".join(f"{own:>7.2f} s{own / base:>9.2f}" for own, base in zip(seconds, medians["local"], strict=True))
        print(f"{name:<10}{times}{np.mean(fits[name][0].predict(X_test) == labels(X_test)):>10.4f}")
    if remote.export() != local.export():
        raise SystemExit("the cluster's tree differs from the local one")
    print(f"the cluster's tree is the local one, with {remote.get_n_leaves():,} leaves")


def memory(options: argparse.Namespace) -> None:
    limit, rows_each = options.limit * MIB, 200_000
    sizes = [rows_each] * -(-3 * 2 * limit // (rows_each * N_COLUMNS * 4))
    model, me, done = dtcore.TreeClassifier(max_depth=options.depth, max_bins=256), psutil.Process(), threading.Event()
    with (
        tempfile.TemporaryDirectory() as spill,
        two_workers(memory_limit=limit, local_directory=spill) as cluster,
        Client(cluster) as client,
    ):
        X, y = generate(sizes)
        workers = set(client.nthreads())
        peaks = dict.fromkeys([me, *me.children()], 0)
        before = me.memory_info().rss

        def watch() -> None:
            while not done.wait(0.05):
                peaks.update({process: max(peak, process.memory_info().rss) for process, peak in peaks.items()})

        threading.Thread(target=watch, daemon=True).start()
        wall, cpu = timed(lambda: dtcore.dask.fit(model, X, y))
        done.set()
        if set(client.nthreads()) != workers:
            raise SystemExit("a worker ran out of memory and was replaced")
    X_test = block(len(sizes), 100_000)
    print(f"table: {len(X):,} rows, {X.nbytes // MIB:,} MiB, {X.nbytes / (2 * limit):.1f} times the workers' limits")
    print(f"fit: {wall:.0f} s, {cpu:.0f} s of CPU, {model.get_n_leaves():,} leaves")
    print(f"accuracy: {model.score(X_test, labels(X_test)):.4f}")
    print(f"client and scheduler: {before // MIB} MiB before, {peaks.pop(me) // MIB} MiB at most")
    print(f"largest worker: {max(peaks.values()) // MIB} MiB of {options.limit} MiB")


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.cluster", description=__doc__)
    commands = parser.add_subparsers(required=True)
    command = commands.add_parser("speed", help="beside the local fit on two threads, and LightGBM's single tree")
    command.add_argument("--rows", type=int, default=10_000_000)
    command.add_argument("--partitions", type=int, default=4)
    command.add_argument("--repeats", type=int, default=3)
    command.add_argument("--no-peer", action="store_true", help="leave LightGBM out")
    command.set_defaults(run=speed)
    command = commands.add_parser("memory", help="a table three times the workers' combined memory limit")
    command.add_argument("--limit", type=int, default=512, help="MiB for each worker")
    command.add_argument("--depth", type=int, default=10)
    command.set_defaults(run=memory)
    options = parser.parse_args()
    options.run(options)


if __name__ == "__main__":
    main()
