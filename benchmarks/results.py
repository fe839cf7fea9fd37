"""The file of results. Each run replaces its own rows and keeps the others, so rows can be measured one at a time."""

import json
import os
import platform
from collections.abc import Iterable
from contextlib import suppress
from fnmatch import fnmatch
from importlib import metadata
from pathlib import Path
from typing import Any

Row = dict[str, Any]
PUBLISHED = Path(__file__).with_name("results.json")
"""The figures of the README and docs/performance.md."""


def machine() -> str:
    name = platform.processor() or platform.machine()
    with suppress(OSError, StopIteration), open("/proc/cpuinfo") as lines:
        name = next(line for line in lines if line.startswith("model name")).partition(":")[2].strip()
    return f"{name}, {os.cpu_count()} cores, {platform.system()}, Python {platform.python_version()}"


def version(package: str) -> str:
    try:
        return metadata.version(package)
    except metadata.PackageNotFoundError:
        return "from source"


def load(path: Path) -> dict[str, dict[str, Row]]:
    """Rows by section and name."""
    return json.loads(path.read_text("utf-8")) if path.exists() else {}


def store(path: Path, section: str, name: str, row: Row) -> None:
    results = load(path)
    results.setdefault(section, {})[name] = {**row, "machine": machine()}
    path.parent.mkdir(parents=True, exist_ok=True)
    unfinished = path.with_suffix(".part")
    unfinished.write_text(json.dumps(results, indent=1) + "\n", "utf-8")
    unfinished.replace(path)


def matching(names: Iterable[str], patterns: list[str]) -> list[str]:
    names = list(names)
    for pattern in patterns:
        if not any(fnmatch(name, pattern) for name in names):
            raise SystemExit(f"No row is called {pattern!r}. The rows are: {', '.join(names)}")
    return [name for name in names if any(fnmatch(name, pattern) for pattern in patterns)]


def duration(seconds: float) -> str:
    scale, unit = next((pair for pair in [(1, "s"), (1e-3, "ms")] if seconds >= pair[0]), (1e-6, "µs"))
    return f"{figure(seconds / scale)} {unit}"


def figure(value: float) -> str:
    """Three significant digits, and never an exponent."""
    return f"{value:,.{0 if value >= 100 else 1 if value >= 10 else 2}f}"
