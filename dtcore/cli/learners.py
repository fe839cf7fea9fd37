"""The choices of `train --model`, and the flags that set their options."""

import ast
from argparse import ArgumentParser, ArgumentTypeError, BooleanOptionalAction, Namespace
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from functools import wraps
from typing import Any

from numpy.typing import NDArray

import dtcore
from dtcore.cli import class_flags
from dtcore.evaluation.tables import counted
from dtcore.models.options import LARGEST
from dtcore.tree.query import show_name


def describe(model: Any, depth: int) -> str:
    """A fitted model's size and its top, to the given depth."""
    if hasattr(model, "n_estimators"):
        return _describe_ensemble(model, depth)
    if hasattr(model, "tree_"):
        nodes, leaves = counted(model.tree_.node_count, "node"), counted(model.get_n_leaves(), "leaf", "leaves")
        size = f"Tree: {nodes}, {leaves}, depth {model.get_depth()}"
        limit = {"max_depth": depth}
    else:
        size = f"List: {counted(len(model._predictor_.model) - 1, 'rule')} and a default"
        limit = {"max_rules": 4 * depth}
    return f"{size}\n\n{model.export('text', **limit).rstrip()}\n" if depth else size


def _describe_ensemble(model: Any, depth: int) -> str:
    nodes = counted(sum(tree.node_count for tree in model.trees_), "node")
    lines = [f"Ensemble: {counted(len(model.trees_), 'tree')}, {nodes}"]
    if hasattr(model, "n_estimators_"):
        lines[0] += f", in {counted(model.n_estimators_, 'round')}"
    if depth:
        shares = model.feature_importances_
        best = [j for j in (-shares).argsort(kind="stable")[:5].tolist() if shares[j]]
        named = ", ".join(f"{show_name(model._schema_.label(j))} {shares[j]:.0%}" for j in best)
        lines.append(f"Most important columns: {named or 'none'}")
    if hasattr(model, "oob_score_"):
        lines.append(f"Out-of-bag score: {model.oob_score_:.4f}")
    return "\n".join(lines)


LEARNERS: dict[str, dict[str, Callable[[], Any]]] = {
    "tree": {"classify": dtcore.TreeClassifier, "regress": dtcore.TreeRegressor},
    "optimized": {"classify": dtcore.OptimizedTreeClassifier, "regress": dtcore.OptimizedTreeRegressor},
    "list": {"classify": dtcore.DecisionListClassifier},
    "c45": {"classify": dtcore.C45Classifier},
    "rules": {"classify": dtcore.RuleSetClassifier},
    "linear": {"regress": dtcore.ModelTreeRegressor},
    "forest": {"classify": dtcore.ForestClassifier, "regress": dtcore.ForestRegressor},
    "boosted": {"classify": dtcore.BoostedClassifier},
    "gradient-boosting": {"classify": dtcore.GradientBoostingClassifier, "regress": dtcore.GradientBoostingRegressor},
}
"""The estimators by `--model` and task."""


def _count_or_share(text: str) -> int | float | str:
    return int(text) if text.isdecimal() else text if text.isidentifier() else float(text)


def _or_auto(parse: Callable[[str], Any]) -> Callable[[str], Any]:
    @wraps(parse, assigned=("__name__",), updated=())  # argparse names it in an error.
    def parse_or_auto(text: str) -> Any:
        return text if text == "auto" else parse(text)

    return parse_or_auto


def _class_weight(text: str) -> str | dict[Any, Any]:
    expected = """balanced, CLASS=WEIGHT, or a dict such as '{"no": 1, "yes": 5}'"""
    is_named = "=" in text and not text.rstrip().endswith("}")
    return text if is_named or text == "balanced" else _dict(text, expected)


def _directions(text: str) -> dict[Any, Any]:
    return _dict(text, """a dict such as '{"debt": 1, "age": -1}'""")


def _dict(text: str, expected: str) -> dict[Any, Any]:
    """Written as in JSON or Python."""
    with suppress(ValueError, SyntaxError, TypeError):
        if isinstance(given := ast.literal_eval(text.strip()), dict):
            return given
    raise ArgumentTypeError(f"expected {expected}, but got {text}")


def _most_leaves(text: str) -> int | str:
    """No tree has as many leaves as "none" stands for."""
    return text if text == "auto" else LARGEST if text == "none" else int(text)


@dataclass(frozen=True)
class Flag:
    """Sets the estimator's option of the same name, unless `option` gives another. The estimator checks the value."""

    name: str
    parse: Callable[[str], Any]
    help: str
    option: str | None = None
    repeats: bool = False

    @property
    def key(self) -> str:
        return self.option or self.name.removeprefix("--").replace("-", "_")


FLAGS = (
    Flag("--criterion", str, "entropy, gain_ratio, gini or error; squared_error or poisson for regression"),
    Flag("--categorical-split", str, "subset, regularized, auto, equals or multiway"),
    Flag(
        "--missing-values", str, "what a query does with a missing value: learn, fractional or error", option="missing"
    ),
    Flag("--max-depth", int, "most queries on a path"),
    Flag("--max-leaf-nodes", _most_leaves, "most leaves; for optimized also auto, its default, or none"),
    Flag("--min-samples-split", _count_or_share, "fewest rows in a node that is split: a count or a share"),
    Flag("--min-samples-leaf", _count_or_share, "fewest rows in a leaf: a count or a share"),
    Flag("--min-weight-fraction-leaf", float, "least share of the weight in a leaf"),
    Flag("--min-samples-level", int, "rarer categories are pooled"),
    Flag("--min-impurity-decrease", float, "least fall of the tree's objective"),
    Flag("--min-impurity", float, "a node this pure stays a leaf"),
    Flag("--max-bins", int, "quantile intervals in place of exact thresholds"),
    Flag("--max-features", _count_or_share, "columns tried at a node: a count, a share, sqrt or log2"),
    Flag(
        "--class-weight",
        _class_weight,
        "balanced, or CLASS=WEIGHT, which may be repeated; others weigh 1",
        repeats=True,
    ),
    Flag("--pruning", str, "cv, heldout or pessimistic"),
    Flag("--ccp-alpha", float, "cost-complexity pruning: the charge for a leaf"),
    Flag("--smoothing", str, "em: smooth the probabilities along the path"),
    Flag("--validation-fraction", float, "the share of the rows held out for pruning, smoothing or auto rounds"),
    Flag(
        "--monotonic-cst", _directions, 'columns that predictions only rise or fall with, as in {"debt": 1, "age": -1}'
    ),
    Flag("--effort", str, "optimized: low, normal or high"),
    Flag("--confidence", float, "c45, rules: lower values prune more"),
    Flag("--min-weight-leaf", float, "c45, rules: the weight that two branches must have"),
    Flag("--pruned", bool, "c45, linear: prune the tree; on by default"),
    Flag("--subtree-raising", bool, "c45: pruning may put a child in its parent's place; on by default"),
    Flag("--smoothed", bool, "linear: blend the functions along each path; on by default"),
    Flag("--bootstrap", bool, "forest: draw rows with replacement; on by default"),
    Flag("--oob-score", bool, "forest: score each row by the trees that did not draw it"),
    Flag("--n-estimators", _or_auto(int), "forest, boosted: how many trees; gradient-boosting: rounds, or auto"),
    Flag("--max-samples", _count_or_share, "forest: rows drawn for a tree, as a count or a share"),
    Flag("--learning-rate", _or_auto(float), "boosted, gradient-boosting: scales what each tree adds"),
    Flag("--loss", str, "gradient-boosting: for regression squared_error, absolute_error, quantile, poisson or gamma"),
    Flag("--quantile", float, "gradient-boosting: the one that --loss quantile predicts"),
    Flag("--subsample", _or_auto(float), "gradient-boosting: the share of the rows that a tree draws"),
    Flag("--l2-regularization", _or_auto(float), "gradient-boosting: shrinks the steps of small leaves"),
    Flag("--alpha", float, "list: added to both sides of a rule's odds"),
    Flag("--max-conditions", int, "list: most conditions in a rule"),
    Flag("--n-jobs", int, "threads; default: every usable core"),
)


def add_arguments(parser: ArgumentParser) -> None:
    group = parser.add_argument_group("the learner")
    group.add_argument("--model", choices=list(LEARNERS), default="tree", help="default: tree")
    for flag in FLAGS:
        taking: dict[str, Any] = {"type": flag.parse, "metavar": "N" if flag.parse is int else "VALUE"}
        if flag.parse is bool:
            taking = {"action": BooleanOptionalAction}
        elif flag.repeats:
            taking["action"] = "append"
        group.add_argument(flag.name, dest=f"option_{flag.key}", help=flag.help, **taking)
    group.add_argument(
        "--cost",
        metavar=class_flags.COST_FORM,
        type=class_flags.parse_cost,
        action="append",
        help="the cost of predicting PREDICTED for a row of the class TRUE; other errors cost 1. May be repeated",
    )
    group.add_argument("--random-state", metavar="N", type=int, default=0, help="the seed; default: 0")
    group.add_argument("-v", "--verbose", action="store_true", help="show progress")


def build(args: Namespace, task: str, y: NDArray[Any]) -> Any:
    """The estimator that the flags describe, not yet fitted."""
    estimators = LEARNERS[args.model]
    if task not in estimators:
        raise ValueError(f"--model {args.model} cannot {task}; choose another model, or another --task")
    model = estimators[task]()
    options = {"random_state": args.random_state, "verbose": args.verbose}
    for flag in FLAGS:
        if (value := getattr(args, f"option_{flag.key}")) is not None:
            if flag.key not in model.get_params():
                raise ValueError(f"{flag.name} does not apply to a {type(model).__name__}")
            if flag.key == "max_leaf_nodes" and value == LARGEST and args.model == "gradient-boosting":
                value = None
            if flag.key == "class_weight":
                value = class_flags.class_weight_option(value, class_flags.Classes(y))
            options[flag.key] = value
    if args.cost:
        if "costs" not in model.get_params():
            raise ValueError(f"--cost does not apply to a {type(model).__name__}")
        options["costs"] = class_flags.costs_option(args.cost, class_flags.Classes(y))
    return model.set_params(**options)
