"""Parses the arguments, runs a command, and turns what goes wrong into one line."""

import argparse
import errno
import os
import sys
import warnings
from collections.abc import Sequence
from typing import Any, NoReturn

from dtcore import __version__
from dtcore.cli import annotating, export, language_models, saved, tagging, train
from dtcore.cli.output import note
from dtcore.cli.streams import standard_streams

COMMANDS = (
    ("train", "Fit a model to a table.", train.add_arguments, train.train),
    ("train-tagger", "Train a tagger on a tagged corpus.", tagging.add_arguments, tagging.train),
    ("train-annotator", "Learn to annotate raw text from a treebank.", annotating.add_arguments, annotating.train),
    ("train-lm", "Fit a language model to plain text.", language_models.add_arguments, language_models.train),
    ("predict", "Print a model's prediction for each row.", saved.add_predict_arguments, saved.predict),
    ("evaluate", "Score a model on data with known answers.", saved.add_evaluate_arguments, saved.evaluate),
    ("export", "Print a model in another format.", export.add_arguments, export.export),
)
"""Each one's name, its summary, what declares its flags, and what runs it, raising ValueError for a user's mistake."""

MISTAKE = 2
# What a shell reports for a program ended by SIGINT or SIGPIPE.
INTERRUPTED = 130
PIPE_CLOSED = 141


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        raise ValueError(f"{message} (see {self.prog} --help)")

    def _print_message(self, message: str, file: Any = None) -> None:
        """For --help and --version. argparse's own ignores a failure."""
        print(message, end="", file=file, flush=True)


def _parser() -> argparse.ArgumentParser:
    parser = _Parser(prog="dtcore", description="Train, apply and export decision trees.", allow_abbrev=False)
    parser.add_argument("--version", action="version", version=f"dtcore {__version__}")
    commands = parser.add_subparsers(metavar="COMMAND", required=True)
    for name, summary, add_arguments, run in COMMANDS:
        own = commands.add_parser(name, help=summary, description=summary, allow_abbrev=False)
        add_arguments(own)
        own.set_defaults(run=run)
    return parser


def _cause(error: BaseException) -> str:
    if isinstance(error, OSError) and error.strerror:
        return f"{error.filename}: {error.strerror}" if error.filename else error.strerror
    if isinstance(error, MemoryError):
        return "out of memory"
    return str(error)


def _is_closed_pipe(error: BaseException) -> bool:
    # Windows reports it as an invalid argument.
    invalid = isinstance(error, OSError) and error.errno == errno.EINVAL and error.filename == "standard output"
    return isinstance(error, BrokenPipeError) or (invalid and os.name == "nt")


def main(argv: Sequence[str] | None = None) -> int:
    """Run the command line and return its exit status."""
    with standard_streams(), warnings.catch_warnings():
        warnings.showwarning = lambda message, *_, **__: note("warning", str(message))
        try:
            args = _parser().parse_args(argv)
            args.run(args)
            sys.stdout.flush()
        except KeyboardInterrupt:
            note("error", "interrupted")
            return INTERRUPTED
        except (ValueError, TypeError, OSError, ImportError, MemoryError) as error:
            if _is_closed_pipe(error):
                return PIPE_CLOSED
            note("error", _cause(error))
            return MISTAKE
    return 0
