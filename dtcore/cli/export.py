"""`dtcore export`. The formats are those of `model.export`."""

import sys
from argparse import ArgumentParser, ArgumentTypeError, Namespace
from pathlib import Path

from dtcore.cli.output import check_destination
from dtcore.cli.saved import open_model
from dtcore.export.formats import FORMATS
from dtcore.storage.atomic import replacing

_OPTIONS = (
    "max_depth",
    "max_leaves",
    "max_rules",
    "tree",
    "name",
    "package",
    "dialect",
    "spread",
    "missing_text",
    "tree_operator",
)
_SUFFIXES = {"py": "python", "js": "javascript", "cjs": "javascript", "gv": "dot", "htm": "html", "arpa": "arpa"}


def _count_or_all(text: str) -> int | str:
    if text != "all" and not text.isdecimal():
        raise ArgumentTypeError(f"expected a number or all, not {text!r}")
    return text if text == "all" else int(text)


def add_arguments(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add("model", metavar="MODEL", help="a saved model")
    add("--format", choices=(*FORMATS, "arpa"), help="default: by the suffix of FILE, or else text")
    add("--max-depth", metavar="N", type=int, help="show only the top levels")
    add("--max-leaves", metavar="N", type=int, help="pictures: cut the tree down to this size")
    add("--max-rules", metavar="N", type=int, help="rules: show only this many")
    add(
        "--max-levels", metavar="N", type=_count_or_all, help="text, pictures: the categories named on a branch, or all"
    )
    add("--pos-label", metavar="CLASS", help="pictures: show this class's rate in every node")
    add("--tree", metavar="N", type=int, help="pictures: which tree of an ensemble, from 0")
    add("--name", help="c, java, javascript: the name of the model in the code")
    add("--package", help="java: the class's package")
    add("--dialect", choices=("sqlite", "duckdb", "postgres"), help="sql: by default, what the first two share")
    add("--probability", metavar="CLASS", help="sql: give this class's probability")
    add("--no-spread", dest="spread", action="store_const", const=False, help="sql: NULL for rows that would spread")
    add("--missing-text", metavar="TEXT", help="onnx: the string that stands for a missing value")
    add("--no-tree-operator", dest="tree_operator", action="store_const", const=False, help="onnx: for older runtimes")
    add("-o", "--output", metavar="FILE", help="default: standard output")


def export(args: Namespace) -> None:
    to_file = args.output not in (None, "-")
    if to_file:
        check_destination(args.output, [args.model])
    model = open_model(args.model)
    if not hasattr(model, "export"):
        raise ValueError(f"{args.model} holds a {type(model).__name__}, which cannot be exported")
    path = Path(args.output or "")
    suffix = path.suffix[1:].lower()
    suffix = "arpa" if path.name.lower().endswith(".arpa.gz") else suffix
    format = args.format or (suffix if suffix in FORMATS else _SUFFIXES.get(suffix, "text"))
    options = {name: value for name in _OPTIONS if (value := getattr(args, name)) is not None}
    if format == "java" and suffix == "java":
        options.setdefault("name", path.stem)  # Java insists that they agree.
    if args.max_levels is not None:
        options["max_levels"] = None if args.max_levels == "all" else args.max_levels
    for name in ("probability", "pos_label"):
        if (given := getattr(args, name)) is not None:
            options[name] = {str(label): label for label in getattr(model, "classes_", ())}.get(given, given)
    if format == "arpa" and to_file and hasattr(model, "save_arpa"):
        model.save_arpa(args.output)
        return
    exported = model.export(format, **options)
    if isinstance(exported, str):
        exported = (exported.removesuffix("\n") + "\n").encode(errors="backslashreplace")
    elif not to_file and sys.stdout.isatty():
        raise ValueError(f"{format} is a binary format; name a file with -o")
    if to_file:
        with replacing(args.output) as file:
            file.write(exported)
    else:
        sys.stdout.buffer.write(exported)
