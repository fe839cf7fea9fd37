"""What a file must supply to add a command, or a family of models to `predict` and `evaluate`."""

from argparse import ArgumentParser, Namespace
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, TypeAlias

Scores: TypeAlias = dict[str, float]
"""Figures by the names that `evaluate --json` gives them."""


@dataclass(frozen=True)
class Command:
    """An entry of `app.COMMANDS`. `run` raises ValueError for a user's mistake."""

    name: str
    summary: str
    add_arguments: Callable[[ArgumentParser], None]
    run: Callable[[Namespace], None]


@dataclass(frozen=True)
class Family:
    """An entry of `saved.FAMILIES`: models that read the same kind of file, which is `args.data`."""

    includes: Callable[[Any], bool]
    predict: Callable[[Any, Namespace], None]
    evaluate: Callable[[Any, Namespace], Scores]
    add_predict_arguments: Callable[[ArgumentParser], None]
    add_evaluate_arguments: Callable[[ArgumentParser], None]
