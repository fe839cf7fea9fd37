"""`dtcore train-annotator`, and `predict` and `evaluate` for annotators."""

import sys
from argparse import ArgumentParser, BooleanOptionalAction, Namespace
from dataclasses import asdict
from typing import Any

from dtcore.cli.output import Scores, check_destination


def add_arguments(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add("treebank", metavar="TREEBANK", help="a CoNLL-U file, or - for standard input")
    add("-o", "--output", metavar="MODEL", required=True, help="save the annotator here")
    add("--heldout", metavar="FILE", help="another treebank, which decides how many trees to grow and is then scored")
    add("--n-jobs", metavar="N", type=int, default=-1, help="threads; default: every core")
    add("--random-state", metavar="N", type=int, default=0, help="the seed; default: 0")
    add("-v", "--verbose", action=BooleanOptionalAction, help="show progress; default: on a terminal")
    add("--encoding", metavar="NAME")


def train(args: Namespace) -> None:
    from dtcore.nlp import Annotator

    check_destination(args.output, [args.treebank, args.heldout])
    if args.heldout == "-":
        raise ValueError("the held-out treebank is read twice, so it cannot be standard input")
    verbose = sys.stderr.isatty() if args.verbose is None else args.verbose
    annotator = Annotator(n_jobs=args.n_jobs, random_state=args.random_state, verbose=verbose)
    annotator.fit(args.treebank, args.heldout, encoding=args.encoding).save(args.output)
    print(f"saved as {args.output}")
    if args.heldout is not None:
        print(
            f"\nF1 on the held-out treebank, from raw text:\n{annotator.evaluate(args.heldout, encoding=args.encoding)}"
        )


def predict(model: Any, args: Namespace) -> None:
    from dtcore.nlp.annotating.files import Layout, annotate_file

    if args.layout not in ((None, "text") if args.tokenized else (None, "text", "conllu")):
        raise ValueError(f"--layout {args.layout} does not fit: an annotator reads text, --tokenized text or CoNLL-U")
    layout: Layout | None = "tokenized" if args.tokenized else "raw" if args.layout == "text" else args.layout
    sys.stdout.writelines(annotate_file(model, args.data, layout, args.encoding))


def evaluate(model: Any, args: Namespace) -> Scores:
    return asdict(model.evaluate(args.data, encoding=args.encoding))
