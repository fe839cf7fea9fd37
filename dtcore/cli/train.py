"""`dtcore train`: a table file to a model."""

import os
from argparse import ArgumentParser, Namespace
from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

from dtcore.cli import judging, learners, reading, tables
from dtcore.cli.output import check_destination
from dtcore.data.files.read import TableFile
from dtcore.data.files.text import place
from dtcore.evaluation.tables import counted
from dtcore.evaluation.trial import Trial

MOST_NUMBERED_CLASSES = 20
"""A target of whole numbers with more distinct values than this is taken for a quantity."""


def add_arguments(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add("data", metavar="DATA", help="a CSV, TSV, Excel, ARFF, C4.5 or Parquet file, or - for standard input")
    add("--target", metavar="COLUMN", help="the column to predict; ARFF and C4.5 files imply one")
    add("-o", "--output", metavar="MODEL", help="save the model here")
    add("--task", choices=("classify", "regress"), help="default: inferred from the target")
    add("--drop", metavar="COLUMNS", action="append", default=[], help="leave these out; commas part the names")
    add("--categorical", metavar="COLUMNS", action="append", default=[], help="read these as categories")
    add("--text", metavar="COLUMNS", action="append", default=[], help="running text: ask which words these hold")
    add("--weight", metavar="COLUMN", help="the rows' weights")
    add("--show-depth", metavar="N", type=int, default=3, help="levels of the tree to print; default: 3")
    add("--cv", metavar="N", type=int, help="also score by cross-validation in N folds, such as 5")
    add("--report", metavar="FILE.html", help="write one page with the data, the scores and the model")
    test = parser.add_mutually_exclusive_group().add_argument
    test("--test", metavar="FILE", help="also score the model on this file")
    test("--test-fraction", metavar="SHARE", type=float, help="keep this random share of the rows to score on")
    add("--test-sheet", metavar="NAME", help="of the workbook that --test gives; default: that of --sheet")
    learners.add_arguments(parser)
    reading.add_arguments(parser)


def _check(args: Namespace) -> None:
    if args.output:
        check_destination(args.output, [args.data, args.test])
    if args.report is not None:
        check_destination(args.report, [args.data, args.test], "--report")
        if args.output and os.path.realpath(args.output) == os.path.realpath(args.report):
            raise ValueError(f"--report and -o both name {args.report}")
    if args.test == "-" == args.data:
        raise ValueError("standard input cannot be both the training data and the test data")
    if args.test not in (None, "-"):
        os.stat(args.test)
    if args.test_sheet and not args.test:
        raise ValueError("--test-sheet needs --test FILE, which may be the training workbook")
    if args.test_fraction is not None and not 0 < args.test_fraction < 1:
        raise ValueError(f"--test-fraction must be between 0 and 1, got {args.test_fraction}")
    if args.cv is not None and args.cv < 2:
        raise ValueError(f"--cv needs 2 folds or more, got {args.cv}")
    if args.show_depth < 0 or args.random_state < 0:
        raise ValueError(f"{'--show-depth' if args.show_depth < 0 else '--random-state'} must be 0 or more")


def infer_task(y: NDArray[Any]) -> tuple[str, str]:
    """The task that labels without a missing cell suggest, and why."""
    if y.dtype.kind == "f":
        return "regress", "it holds fractions" if (y != np.floor(y)).any() else "it holds very large numbers"
    if y.dtype.kind != "i":
        return "classify", "it holds categories"
    distinct = len(np.unique(y))
    few = distinct <= 2 or distinct <= min(MOST_NUMBERED_CLASSES, len(y) // 2)
    return "classify" if few else "regress", f"it holds {counted(distinct, 'distinct whole number')}"


def _read_target(file: TableFile, name: str, task: str | None) -> tuple[NDArray[Any], NDArray[np.bool_], str, str]:
    """The target where it is present, those rows, the task, and a line that tells it."""
    y = file.numbers(name, "regression needs") if task == "regress" else file.target(name)
    if task == "classify" and y.dtype.kind in "fM" and tables.as_labels(y[y == y]).dtype.kind != "i":
        y = file.target(name, categorical=True)
    if y.dtype.kind == "M":
        raise ValueError(f"the target {name!r} holds dates; give --task classify to take them as classes")
    present = tables.labelled_rows(file, name, y)
    y, why = tables.as_labels(y[present]), ""
    if task is None:
        task, reason = infer_task(y)
        why = f" (inferred: {reason}; --task overrides)"
    return y, present, task, f"Task: {task} {name!r}{why}"


def _test_rows(n_rows: int, args: Namespace) -> NDArray[np.bool_]:
    n_test = round(n_rows * (args.test_fraction or 0))
    if args.test_fraction and not 0 < n_test < n_rows:
        raise ValueError(f"--test-fraction {args.test_fraction} of {counted(n_rows, 'row')} leaves one side empty")
    rows = np.zeros(n_rows, bool)
    rows[np.random.default_rng(args.random_state).choice(n_rows, n_test, replace=False)] = True
    return rows


def _trials(model: Any, args: Namespace, training: judging.Labelled, test: judging.Labelled | None) -> Iterator[Trial]:
    """Those that the flags ask for, on rows that the predicting model has not seen."""
    if args.cv:
        yield judging.by_cross_validation(model, training, args.cv, args.random_state)
    if test is not None:
        yield judging.on_test_rows(model, test, f"a random {args.test_fraction * 100:g}% of the data")
    if args.test:
        flags = Namespace(**vars(args) | {"sheet": args.test_sheet or args.sheet})
        rows = judging.Labelled(*tables.read_labelled(args.test, flags, model, model.target_name_))
        sheet = f"the sheet {args.test_sheet!r} of " if args.test_sheet else ""
        trial = judging.on_test_rows(model, rows, f"from {sheet}{place(args.test)}")
        yield trial._replace(method=judging.FLATTERS, is_held_out=False) if rows.equals(training) else trial


def train(args: Namespace) -> None:
    _check(args)
    file = reading.open_table(args.data, args, target=args.target)
    if (target := args.target or file.usual_target) is None:
        raise ValueError(f"name the column to predict with --target, one of {file.listing()}")
    target = file.find(target)
    categorical = reading.column_names(file, args.categorical)
    unused = [target, *reading.column_names(file, args.drop), *([args.weight] if args.weight else [])]
    texts = reading.column_names(file, args.text)
    if clash := next((name for name in texts if name in unused or name in categorical), None):
        raise ValueError(f"--text names {clash!r}, which --target, --drop, --weight or --categorical names too")
    y, present, task, told = _read_target(file, target, args.task or ("classify" if target in categorical else None))
    model = learners.build(args, task, y).set_params(text_features=texts or None)
    X = file.table(categorical, without=unused, texts=texts)
    weight = file.numbers(args.weight, "a weight must be")[present] if args.weight else None
    file.warn()
    if not X.columns:
        raise ValueError(f"{place(file.path)}: no column is left to predict {target!r} from")
    del file  # The cells as text are not needed during the fit.
    training, test = judging.Labelled(X if present.all() else X[present], y, weight), None
    del X
    if args.test_fraction:
        rows = _test_rows(len(y), args)
        training, test = training.take(~rows), training.take(rows)
    n_rows = len(training.y) if training.weights is None else int(np.count_nonzero(training.weights))
    if args.cv and args.cv > n_rows:
        raise ValueError(f"--cv {args.cv} needs a row for each fold, and the training data has {n_rows:,}")

    model.fit(*training)
    model.target_name_ = target
    # Saving comes before printing, so that a closed pipe or a bad test file does not lose the model.
    if args.output:
        model.save(args.output)

    print(told)
    classes = f", {counted(len(model.classes_), 'class', 'classes')}" if task == "classify" else ""
    print(f"Data: {counted(len(training.X), 'row')}, {counted(len(training.X.columns), 'column')}{classes}")
    print(learners.describe(model, args.show_depth))
    flattering = judging.on_training_rows(model, training)
    print(f"{flattering.summary()}\n{flattering.method}")
    trials = []
    for trial in _trials(model, args, training, test):
        print(f"\n{trial.summary()}\n{trial.method}\n\n{trial.evaluation}")
        trials.append(trial)
    if trials:
        print("", *judging.advice(model, args.model, trials), sep="\n")
    else:
        print("New rows usually score worse: measure that with --cv 5, --test FILE or --test-fraction 0.2")
    if args.report:
        from dtcore.models.reporting import write_report

        described = training.X, flattering.predictions, f"the training rows, from {os.path.basename(place(args.data))}"
        held_out = [trial for trial in reversed(trials) if trial.is_held_out]
        write_report(model, args.report, described, [*held_out, flattering])
        print(f"Report written to {args.report}")
    print(f"Saved to {args.output}" if args.output else "Not saved: give -o MODEL to keep the model")
