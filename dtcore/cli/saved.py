"""`dtcore predict` and `dtcore evaluate`: a saved model applied to a file."""

import json
import math
from argparse import ArgumentParser, Namespace
from typing import Any

import dtcore
from dtcore.cli import language_models, reading, tables, tagging
from dtcore.cli.command import Command, Family
from dtcore.cli.output import figure

FAMILIES: tuple[Family, ...] = (
    tables.TABLES,
    tagging.TAGGERS,
    language_models.LANGUAGE_MODELS,
)
"""The first that includes a model serves it."""


def _load(args: Namespace) -> tuple[Any, Family]:
    model = dtcore.load(args.model)
    for family in FAMILIES:
        if family.includes(model):
            return model, family
    raise ValueError(f"{args.model} holds a {type(model).__name__}, which can be used from Python only")


def _add_files(parser: ArgumentParser) -> None:
    parser.add_argument("model", metavar="MODEL", help="a saved model")
    parser.add_argument("data", metavar="DATA", help="a file, or - for standard input")
    reading.add_arguments(parser)


def _add_predict_arguments(parser: ArgumentParser) -> None:
    for family in FAMILIES:
        family.add_predict_arguments(parser)
    _add_files(parser)


def _predict(args: Namespace) -> None:
    model, family = _load(args)
    family.predict(model, args)


def _add_evaluate_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("--json", action="store_true", help="print one JSON object")
    for family in FAMILIES:
        family.add_evaluate_arguments(parser)
    _add_files(parser)


def _evaluate(args: Namespace) -> None:
    model, family = _load(args)
    scores = family.evaluate(model, args)
    if args.json:
        print(json.dumps({name: value if math.isfinite(value) else None for name, value in scores.items()}))
    else:
        width = max(map(len, scores))
        print("\n".join(f"{name:<{width}}  {figure(value)}" for name, value in scores.items()))


PREDICT = Command("predict", "Print a model's prediction for each row.", _add_predict_arguments, _predict)
EVALUATE = Command("evaluate", "Score a model on data with known answers.", _add_evaluate_arguments, _evaluate)
