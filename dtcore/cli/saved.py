"""`dtcore predict` and `dtcore evaluate`: a saved model applied to a file."""

import warnings
from argparse import ArgumentParser, Namespace
from contextlib import nullcontext
from types import ModuleType
from typing import Any

import dtcore
from dtcore.cli import annotating, language_models, reading, tables, tagging
from dtcore.cli.output import check_destination, print_scores, printing_to
from dtcore.data.files.text import suffix
from dtcore.models.saved import NotMapped

_NOT_TEXT = (".gz", ".ods", ".parquet", ".xls", ".xlsb", ".xlsm", ".xlsx", ".zip")


def open_model(path: str) -> Any:
    """A language model is mapped if it can be, and may be an ARPA file."""
    if suffix(path) == ".arpa":
        from dtcore.nlp import read_arpa

        return read_arpa(path)
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", NotMapped)
        return dtcore.load(path, mmap=True)


def _load(args: Namespace) -> tuple[Any, ModuleType]:
    """The model, and the module whose functions read the kind of file that it takes."""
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
    parser.add_argument("-o", "--output", metavar="FILE", help="default: standard output")
    add = parser.add_argument_group("tables").add_argument
    add("--proba", action="store_true", help="add each class's probability")
    add("--reasons", metavar="K", type=int, help="add, in words, the K columns that weigh most in each prediction")
    add("--keep", metavar="COLUMNS", action="append", default=[], help="copy these columns, such as an identifier")
    tagging.add_columns(parser)
    parser.add_argument("--tokenized", action="store_true", help="annotator: a sentence a line, already cut into words")
    parser.add_argument("--independent", action="store_true", help="language model: no line sees an earlier one")
    _add_files(parser)


def predict(args: Namespace) -> None:
    if args.reasons is not None and args.reasons < 1:
        raise ValueError(f"--reasons must be 1 or more, got {args.reasons}")
    to_file = args.output not in (None, "-")
    if to_file:
        check_destination(args.output, [args.model, args.data])
        if args.output.lower().endswith(_NOT_TEXT):
            raise ValueError(f"cannot write {args.output}: predictions are plain text, and for a table CSV")
    model, family = _load(args)
    if args.reasons is not None and not hasattr(model, "expected_value_"):
        raise ValueError(f"--reasons needs a tree, a forest or boosted trees, and this is a {type(model).__name__}")
    if to_file and family is tables and suffix(args.output) == ".tsv":
        raise ValueError(f"cannot write {args.output}: a table's predictions are CSV")
    with printing_to(args.output) if to_file else nullcontext():
        family.predict(model, args)


def add_evaluate_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("--json", action="store_true", help="print one JSON object")
    parser.add_argument("--target", metavar="COLUMN", help="default: the column that the model was trained on")
    tagging.add_columns(parser)
    parser.add_argument("--skip-unknown", action="store_true", help="language model: leave unknown words out")
    _add_files(parser)


def evaluate(args: Namespace) -> None:
    model, family = _load(args)
    if family is tables:
        tables.print_evaluation(model, args)
    else:
        print_scores(family.evaluate(model, args), args.json)
