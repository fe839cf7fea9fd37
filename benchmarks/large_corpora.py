"""What it costs to train a language model within a memory budget, on generated text. Linux only."""

import argparse
import multiprocessing
import os
import tempfile
import time
from multiprocessing.connection import Connection
from pathlib import Path
from typing import Any

from dtcore.nlp import LanguageModel, read_text

from .generated import write_open_text
from .language_models import SETTINGS


def anonymous_bytes(process: int | str = "self") -> int:
    lines = Path(f"/proc/{process}/status").read_text().splitlines()
    return 1024 * sum(int(line.split()[1]) for line in lines if line.startswith(("RssAnon:", "RssShmem:")))


def _temporary_bytes(process: int) -> int:
    """Of the files without a name that it holds open."""
    sizes = {}
    for descriptor in Path(f"/proc/{process}/fd").iterdir():
        status = descriptor.stat()
        sizes[status.st_ino] = status.st_size * (status.st_nlink == 0)
    return sum(sizes.values())


def _fit(pipe: Connection, options: dict[str, Any], text: Path, heldout: Path | None, test: Path) -> None:
    start = time.perf_counter()
    model = LanguageModel(**options, n_jobs=1).fit(read_text(text), heldout and read_text(heldout))
    row = {"seconds": time.perf_counter() - start, "words": len(model._learned.vocabulary)}
    row["model_bytes"] = _size_of(model._learned.state(compact=False))
    pipe.send({**row, "perplexity": model.perplexity(read_text(test), skip_unknown=True)})


def _size_of(state: Any) -> int:
    if isinstance(state, dict | list):
        return sum(map(_size_of, state.values() if isinstance(state, dict) else state))
    return getattr(state, "nbytes", 0)


def watched_fit(options: dict[str, Any], text: Path, heldout: Path | None, test: Path) -> dict[str, float]:
    """In a fresh process, whose memory, the interpreter's included, and temporary files are read every 10 ms."""
    context = multiprocessing.get_context("spawn")
    pipe, far_end = context.Pipe()
    process = context.Process(target=_fit, args=(far_end, options, text, heldout, test))
    process.start()
    far_end.close()
    memory = disk = 0
    while not pipe.poll(0.01):
        try:
            memory, disk = max(memory, anonymous_bytes(process.pid)), max(disk, _temporary_bytes(process.pid))
        except OSError:  # A file was closed meanwhile.
            continue
    row = pipe.recv()
    process.join()
    return {**row, "memory": memory, "disk": disk}


def show(name: str, row: dict[str, float]) -> None:
    sizes = ", ".join(f"{key.split('_')[0]} {row[key] / 1e6:,.0f} MB" for key in ("memory", "disk", "model_bytes"))
    print(
        f"{name}: {row['seconds']:.1f} s, {sizes}; {row['words']:,} words, perplexity {row['perplexity']:.2f}",
        flush=True,
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("settings", nargs="*", default=["default", "ngram5"], help=", ".join(SETTINGS))
    parser.add_argument("--tokens", type=float, nargs="*", default=[1e7, 1e8], help="none: en_mix, in DTCORE_SHARED")
    parser.add_argument("--memory", nargs="+", default=["2G"], help="budgets, or none")
    args = parser.parse_args()

    def run(label: str, text: Path, heldout: Path | None, test: Path) -> None:
        for name in args.settings:
            for memory in args.memory:
                options = SETTINGS[name] | {"memory": None if memory == "none" else memory}
                show(f"{label}, {name}, memory={memory}", watched_fit(options, text, heldout, test))

    if not args.tokens:
        folder = Path(os.environ["DTCORE_SHARED"], "data", "lm", "en_mix")
        run("en_mix", *(folder / f"en_mix.{part}.txt.gz" for part in ("train", "valid", "test")))
    for n_tokens in map(int, args.tokens):
        with tempfile.TemporaryDirectory() as folder:
            write_open_text(text := Path(folder, "train.txt"), n_tokens)
            write_open_text(test := Path(folder, "test.txt"), 100_000, seed=1)
            run(f"{n_tokens:,} generated tokens", text, None, test)


if __name__ == "__main__":
    main()
