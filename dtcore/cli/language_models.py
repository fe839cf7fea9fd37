"""`dtcore train-lm`, and `predict` and `evaluate` for a language model."""

import sys
from argparse import ArgumentParser, ArgumentTypeError, Namespace
from array import array
from collections.abc import Iterator
from dataclasses import asdict
from typing import Any

from dtcore.cli.output import Scores, check_destination
from dtcore.evaluation.tables import counted


def add_arguments(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add("text", metavar="TEXT", help="a sentence a line, words parted by spaces; - for standard input")
    add("-o", "--output", metavar="MODEL", required=True, help="save the model here")
    add("--heldout", metavar="FILE", help="text to learn the weights on; default: a part of TEXT")
    add("--test", metavar="FILE", help="also report the perplexity of this text")
    add("--order", metavar="N", type=int, default=3, help="predict from the last N - 1 words; default: 3")
    add("--n-trees", metavar="N", type=int, default=1, help="0 for the n-gram model alone; default: 1")
    add("--backoff", choices=("kneser_ney", "none"), default="kneser_ney", help="none for the trees alone")
    add("--cache", metavar="N", type=int, default=0, help="favour what the last N words of the document said")
    add("--pruning", choices=("heldout",), help="cut the trees back, for a smaller model")
    add("--min-count", metavar="N", type=int, default=1, help="rarer words become <unk>; default: 1")
    add(
        "--min-ngram-count",
        metavar="N[,N...]",
        type=_counts,
        default=1,
        help="drop rarer n-grams; or one for each order",
    )
    add("--unknown", choices=("spelling", "class"), default="spelling", help="class: a new word has all of <unk>")
    add("--memory", metavar="SIZE", help="such as 4G: stay within it, and keep the rest in temporary files")
    add("--compress", action="store_true", help="a far smaller file, which cannot be mapped")
    add("--encoding", metavar="NAME")
    add("--n-jobs", metavar="N", type=int, default=-1, help="threads; default: every usable core")
    add("--random-state", metavar="N", type=int, default=0, help="the seed; default: 0")
    add("-v", "--verbose", action="store_true", help="show progress")


def _counts(text: str) -> int | list[int]:
    try:
        return list(map(int, text.split(","))) if "," in text else int(text)
    except ValueError:
        raise ArgumentTypeError(f"expected whole numbers with commas between, not {text!r}") from None


def train(args: Namespace) -> None:
    from dtcore.nlp import LanguageModel, read_text

    paths = [args.text, args.heldout, args.test]
    check_destination(args.output, paths)
    if paths.count("-") > 1:
        raise ValueError("standard input can be only one of the texts")
    text, heldout, test = (None if path is None else read_text(path, encoding=args.encoding) for path in paths)
    options = {name: value for name, value in vars(args).items() if name in LanguageModel().get_params()}
    options["backoff"] = None if args.backoff == "none" else args.backoff
    model = LanguageModel(**options)
    model.fit(text or (), heldout).set_params(verbose=False).save(args.output, compress=args.compress)

    leaves = sum(tree.n_leaves for tree in model.trees_)
    trees = f"{counted(len(model.trees_), 'tree')}, {counted(leaves, 'leaf', 'leaves')}"
    print(f"Language model of order {model.order}: {counted(len(model._learned.vocabulary), 'word')}, {trees}")
    if heldout is not None:
        print(f"Held-out text, which set the weights: {model.evaluate(heldout)}")
    if test is not None:
        print(f"Test text: {model.evaluate(test)}")
    print(f"Saved to {args.output}")


def predict(model: Any, args: Namespace) -> None:
    """A line out for each line in, so that `paste` can join them. Lines without a sentence stay blank."""
    from dtcore.nlp.corpus import NEW_DOCUMENT
    from dtcore.nlp.files.layouts import Text
    from dtcore.nlp.files.read import Lines

    blanks = array("q", [0])

    def sentences() -> Iterator[Any]:
        for passage in Text(args.data).passages(Lines(args.data, args.encoding)):
            blanks[-1] += len(passage.lines) - bool(passage.tokens)
            if passage.opens:
                yield NEW_DOCUMENT
            if passage.tokens:
                blanks.append(0)
                yield passage.tokens

    scores = model.log10_probs(sentences(), independent=args.independent).tolist()
    sys.stdout.writelines("\n" * before + f"{score:.6f}\n" for before, score in zip(blanks, scores, strict=False))
    sys.stdout.write("\n" * blanks[-1])


def evaluate(model: Any, args: Namespace) -> Scores:
    from dtcore.nlp import read_text

    report = model.evaluate(read_text(args.data, encoding=args.encoding), args.skip_unknown)
    return {name.removeprefix("n_"): value for name, value in asdict(report).items() if value is not None}
