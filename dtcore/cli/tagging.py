"""`dtcore train-tagger`, and `predict` and `evaluate` for taggers."""

import sys
from argparse import ArgumentParser, BooleanOptionalAction, Namespace
from collections.abc import Container, Iterable
from typing import Any

from dtcore.cli.output import Scores, check_destination
from dtcore.data.files.text import place, shown
from dtcore.data.warn import warn
from dtcore.evaluation.tables import counted


def _column(text: str) -> str | int:
    return int(text) if text.removeprefix("-").isdecimal() else text


def _columns(text: str) -> list[str | int]:
    return [] if text in ("", "none") else [_column(part.strip()) for part in text.split(",")]


def add_columns(parser: ArgumentParser) -> None:
    add = parser.add_argument_group(
        "tagged corpora (columns count from 0; CoNLL-U's and declared ones have names)"
    ).add_argument
    add("--tag", metavar="COLUMN", type=_column, help="default: upos, or the last column")
    add("--extras", metavar="COLUMNS", type=_columns, help="other columns to read, or none; commas part them")
    add("--word", metavar="COLUMN", type=_column, help="default: form, or the first column")
    add("--layout", choices=("conllu", "columns", "slash", "text"), help="default: found from the file")


def _reading(args: Namespace, model: Any = None) -> dict[str, Any]:
    """The reader's options: those given, else those that the model was trained with."""
    given = {name: getattr(args, name) for name in ("tag", "extras", "word")}
    trained = getattr(model, "_source_", {})
    columns = {name: trained.get(name) if value is None else value for name, value in given.items()}
    return {**columns, "format": args.layout, "encoding": args.encoding}


def add_arguments(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add("corpus", metavar="CORPUS", help="a CoNLL-U, column, vertical or word/TAG file, or - for standard input")
    add("-o", "--output", metavar="MODEL", required=True, help="save the tagger here")
    add("--heldout", metavar="FILE", help="smooth on this corpus; default: a tenth is split off")
    add("--n-trees", metavar="N", type=int, default=1, help="above 1, an ensemble; default: 1, or 200 if boosted")
    add("--ensemble", choices=("forest", "boosted"), default="forest", help="the kind that several trees make")
    add("--beam", metavar="N", type=_column, default="auto", help="1 is greedy; default: auto")
    add("--n-jobs", metavar="N", type=int, default=-1, help="threads; default: every core")
    add("--random-state", metavar="N", type=int, default=0, help="the seed; default: 0")
    add("-v", "--verbose", action=BooleanOptionalAction, help="show progress; default: on a terminal")
    add("--encoding", metavar="NAME")
    add_columns(parser)


def train(args: Namespace) -> None:
    from dtcore.nlp import Tagger, read_tagged

    check_destination(args.output, [args.corpus, args.heldout])
    if args.corpus == "-" == args.heldout:
        raise ValueError("standard input cannot be both the corpus and the held-out corpus")
    corpus = read_tagged(args.corpus, **_reading(args))
    heldout = None if args.heldout is None else read_tagged(args.heldout, **_reading(args))
    verbose = sys.stderr.isatty() if args.verbose is None else args.verbose
    options = {name: getattr(args, name) for name in ("n_trees", "ensemble", "beam", "n_jobs", "random_state")}
    tagger = Tagger(verbose=verbose, **options).fit(corpus, heldout)
    tagger.save(args.output)
    trees, leaves = counted(len(tagger.trees_), "tree"), sum(tree.n_leaves for tree in tagger.trees_)
    print(
        f"{counted(len(tagger.tags_), 'tag')}; {trees} with {counted(leaves, 'leaf', 'leaves')}; saved as {args.output}"
    )
    if heldout is not None:
        print(f"\nOn the held-out corpus:\n{tagger.evaluate(heldout)}")


def predict(model: Any, args: Namespace) -> None:
    from dtcore.nlp.files.annotate import annotate

    is_checked = False

    def tag_sents(sentences: Any) -> Any:
        nonlocal is_checked
        tagged = model.tag_sents(sentences)
        if not is_checked and (word := _untokenised_word(tagged, model._model.expansion.index)):
            advice = "split it into words first, or use a model from train-annotator"
            warn(
                f"{place(args.data)}: this looks like raw text, and a tagger takes {shown(word)} as one word; {advice}"
            )
        is_checked = True
        return tagged

    options = {"n_placeholders": model._model.n_fields - model.n_extras_, **_reading(args, model)}
    sys.stdout.writelines(annotate(args.data, tag_sents, model.tags_, model.n_extras_, **options))


def _untokenised_word(tagged: Iterable[Iterable[tuple[str, str]]], known: Container[str]) -> str | None:
    """An unknown word that ends in punctuation, if the tagger's punctuation is more often found so than alone."""
    words = [word for sentence in tagged for word, _ in sentence]
    ending = [word for word in words if not word[-1:].isalnum() and word[-1:] in known]
    attached = [word for word in ending if word not in known and any(map(str.isalpha, word))]
    return attached[0] if len(attached) > sum(len(word) == 1 for word in ending) else None


def evaluate(model: Any, args: Namespace) -> Scores:
    from dtcore.nlp import read_tagged

    report = model.evaluate(read_tagged(args.data, **_reading(args, model)))
    scores = {"tokens": report.n_tokens, "accuracy": report.accuracy, "unknown_tokens": report.n_unknown}
    names = ("unknown_accuracy", "sentence_accuracy", "precision", "recall", "f1")
    return scores | {name: getattr(report, name) for name in names if getattr(report, name) is not None}
