"""`dtcore export`. The formats are those of `model.export`."""

import sys
from argparse import ArgumentParser, Namespace
from pathlib import Path
from typing import Any

import dtcore
from dtcore.cli.command import Command
from dtcore.cli.output import check_destination


def _add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("model", metavar="MODEL", help="a saved model")
    parser.add_argument("--format", default="text", help="default: text")
    parser.add_argument("--max-depth", metavar="N", type=int, help="show only the top levels")
    parser.add_argument("-o", "--output", metavar="FILE", help="default: standard output")


def _export(args: Namespace) -> None:
    to_file = args.output not in (None, "-")
    if to_file:
        check_destination(args.output, [args.model])
    model: Any = dtcore.load(args.model)
    exported = model.export(args.format, **({} if args.max_depth is None else {"max_depth": args.max_depth}))
    if isinstance(exported, str):
        exported = (exported.removesuffix("\n") + "\n").encode(errors="backslashreplace")
    elif not to_file and sys.stdout.isatty():
        raise ValueError(f"{args.format} is a binary format; name a file with -o")
    if to_file:
        Path(args.output).write_bytes(exported)
    else:
        sys.stdout.buffer.write(exported)


EXPORT = Command("export", "Print a model in another format.", _add_arguments, _export)
