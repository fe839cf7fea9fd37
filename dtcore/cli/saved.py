"""`dtcore predict` and `dtcore evaluate`: a saved model applied to a file."""

import json
import math
import warnings
from argparse import ArgumentParser, Namespace
from types import ModuleType
from typing import Any

import dtcore
from dtcore.cli import annotating, language_models, reading, tables, tagging
from dtcore.data.files.text import suffix
from dtcore.evaluation.tables import figure
from dtcore.models.saved import NotMapped


def open_model(path: str) -> Any:
    """A language model is mapped if it can be, and may be an ARPA file."""
    if suffix(path) == ".arpa":
        from dtcore.nlp import read_arpa

        return read_arpa(path)
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", NotMapped)
        return dtcore.load(path, mmap=True)


def _load(args: Namespace) -> tuple[Any, ModuleType]:
    """The model, and the module whose `predict` and `evaluate` read the kind of file that it takes."""
    model = open_model(args.model)
    if hasattr(model, "_schema_"):
        return model, tables
    if hasattr(model, "tag_sents"):
        return model, tagging
    if hasattr(model, "annotate_many"):
        return model, annotating
    if type(model).__name__ == "LanguageModel":  # By name, so that commands on tables do not import dtcore.nlp.
        return model, language_models
    raise ValueError(f"{args.model} holds a {type(model).__name__}, which can be used from Python only")


def _add_files(parser: ArgumentParser) -> None:
    parser.add_argument("model", metavar="MODEL", help="a saved model")
    parser.add_argument("data", metavar="DATA", help="a file, or - for standard input")
    reading.add_arguments(parser)


def add_predict_arguments(parser: ArgumentParser) -> None:
    add = parser.add_argument_group("tables").add_argument
    add("--proba", action="store_true", help="add each class's probability")
    add("--keep", metavar="COLUMNS", action="append", default=[], help="copy these columns, such as an identifier")
    tagging.add_columns(parser)
    parser.add_argument("--tokenized", action="store_true", help="annotator: a sentence a line, already cut into words")
    parser.add_argument("--independent", action="store_true", help="language model: no line sees an earlier one")
    _add_files(parser)


def predict(args: Namespace) -> None:
    model, family = _load(args)
    family.predict(model, args)


def add_evaluate_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("--json", action="store_true", help="print one JSON object")
    parser.add_argument("--target", metavar="COLUMN", help="default: the column that the model was trained on")
    tagging.add_columns(parser)
    parser.add_argument("--skip-unknown", action="store_true", help="language model: leave unknown words out")
    _add_files(parser)


def evaluate(args: Namespace) -> None:
    model, family = _load(args)
    scores = family.evaluate(model, args)
    if args.json:
        print(json.dumps({name: value if math.isfinite(value) else None for name, value in scores.items()}))
    else:
        width = max(map(len, scores))
        print("\n".join(f"{name:<{width}}  {figure(value)}" for name, value in scores.items()))
