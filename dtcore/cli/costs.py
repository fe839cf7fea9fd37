"""The flag `--cost`. A class's name may hold ":" or "=", so only the classes can tell where the two names part."""

from argparse import ArgumentTypeError
from collections.abc import Iterable
from contextlib import suppress
from typing import Any

from numpy.typing import NDArray

from dtcore.data.matching import Matcher

FORM = "TRUE:PREDICTED=COST"


def parse(text: str) -> tuple[str, float]:
    """The two names, still joined, and the cost."""
    names, _, cost = text.rpartition("=")
    if ":" in names:
        with suppress(ValueError):
            return names, float(cost)
    raise ArgumentTypeError(f"expected {FORM}, such as bad:good=5, but got {text}")


def by_classes(flags: Iterable[tuple[str, float]], y: NDArray[Any]) -> dict[tuple[Any, Any], float]:
    """The option `costs` that the parsed flags give for these labels."""
    classes = list(dict.fromkeys(y.tolist()))
    matcher, costs = Matcher(classes), {}
    for names, cost in flags:
        cuts = [(names[:at], names[at + 1 :]) for at, character in enumerate(names) if character == ":"]
        codes = [(matcher.find(true), matcher.find(predicted)) for true, predicted in cuts]
        pairs = [(classes[true], classes[predicted]) for true, predicted in codes if min(true, predicted) >= 0]
        if not pairs:
            unknown = next(name for name in cuts[0] if matcher.find(name) < 0)
            what = f"names {unknown!r}, which is not among" if len(cuts) == 1 else "does not name two of"
            raise ValueError(f"--cost {names} {what} the classes {classes[:10]}")
        if len(pairs) > 1:
            raise ValueError(f"--cost {names} could mean {pairs[0]!r} or {pairs[1]!r}; rename one of these classes")
        if pairs[0] in costs:
            raise ValueError(f"--cost gives {pairs[0]!r} twice")
        costs[pairs[0]] = cost
    return costs
