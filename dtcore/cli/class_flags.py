"""The flags that name classes: `--cost` and `--class-weight`.

A class's name may hold ":", "=" or ",", so only the classes can tell where a name ends.
"""

from argparse import ArgumentTypeError
from collections.abc import Iterable
from contextlib import suppress
from typing import Any

from numpy.typing import NDArray

from dtcore.data.matching import Matcher

COST_FORM = "TRUE:PREDICTED=COST"


class Classes:
    """Those of the labels `y`, found by any spelling: a flag is text, whatever the classes are."""

    def __init__(self, y: NDArray[Any]) -> None:
        self._labels = list(dict.fromkeys(y.tolist()))
        self._matcher = Matcher(self._labels)

    def __contains__(self, name: Any) -> bool:
        return self._matcher.find(name) >= 0

    def __getitem__(self, name: Any) -> Any:
        """The class, or the name itself if there is none."""
        return self._labels[self._matcher.find(name)] if name in self else name

    def __str__(self) -> str:
        return f"the classes {self._labels[:10]}"


def parse_cost(text: str) -> tuple[str, float]:
    """The two names, still joined, and the cost."""
    names, _, cost = text.rpartition("=")
    if ":" in names:
        with suppress(ValueError):
            return names, float(cost)
    raise ArgumentTypeError(f"expected {COST_FORM}, such as bad:good=5, but got {text}")


def costs_option(flags: Iterable[tuple[str, float]], classes: Classes) -> dict[tuple[Any, Any], float]:
    costs = {}
    for names, cost in flags:
        cuts = [(names[:at], names[at + 1 :]) for at, character in enumerate(names) if character == ":"]
        pairs = [
            (classes[true], classes[predicted]) for true, predicted in cuts if true in classes and predicted in classes
        ]
        if not pairs:
            unknown = next(name for name in cuts[0] if name not in classes)
            what = f"names {unknown!r}, which is not among" if len(cuts) == 1 else "does not name two of"
            raise ValueError(f"--cost {names} {what} {classes}")
        if len(pairs) > 1:
            raise ValueError(f"--cost {names} could mean {pairs[0]!r} or {pairs[1]!r}; rename one of these classes")
        if pairs[0] in costs:
            raise ValueError(f"--cost gives {pairs[0]!r} twice")
        costs[pairs[0]] = cost
    return costs


def class_weight_option(flags: list[str | dict[Any, Any]], classes: Classes) -> str | dict[Any, Any]:
    """Each flag is "balanced", a dict, or a text CLASS=WEIGHT. Of the first two kinds, the last one counts."""
    named = [flag for flag in flags if isinstance(flag, str) and flag != "balanced"]
    if not named:
        last = flags[-1]
        return last if isinstance(last, str) else {classes[name]: weight for name, weight in last.items()}
    if len(named) < len(flags):
        raise ValueError("--class-weight CLASS=WEIGHT cannot be combined with balanced or a dict")
    weights = {}
    for flag in named:
        parts = flag.split(",")
        is_list = flag.rpartition("=")[0] not in classes and all("=" in part for part in parts)
        for part in parts if is_list else [flag]:
            name, _, weight = part.rpartition("=")
            if name not in classes:
                raise ValueError(f"--class-weight names {name!r}, which is not among {classes}")
            if classes[name] in weights:
                raise ValueError(f"--class-weight gives {classes[name]!r} twice")
            try:
                weights[classes[name]] = float(weight)
            except ValueError:
                raise ValueError(f"--class-weight {part}: the weight must be a number") from None
    return weights
