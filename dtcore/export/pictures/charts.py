"""Charts of importances, and of the objective against a tree's size."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from dtcore.data.schema import Schema
from dtcore.export.pictures.abridge import shortened
from dtcore.export.pictures.palette import COLOURS
from dtcore.export.pictures.plot import LITERAL
from dtcore.tree.criteria import CRITERIA
from dtcore.tree.heldout import Judges
from dtcore.tree.prune import heldout_objectives
from dtcore.tree.query import show_name
from dtcore.tree.trace import trace
from dtcore.tree.tree import Tree


def _axes(ax: Any, width: float, height: float) -> Any:
    if ax is None:
        from matplotlib import pyplot

        ax = pyplot.figure(figsize=(width, height), layout="constrained").add_subplot()
    ax.spines[["top", "right"]].set_visible(False)
    return ax


def plot_importances(schema: Schema, importances: NDArray[np.float64], max_columns: int, ax: Any) -> Any:
    if not isinstance(max_columns, int | np.integer) or max_columns < 1:
        raise ValueError(f"max_columns must be a whole number of at least 1, not {max_columns!r}")
    order = np.argsort(-importances, kind="stable")[:max_columns].tolist()
    names = [show_name(schema.label(j)) for j in range(len(importances))]
    short = shortened(names, 32)
    labels = [short[names[j]] for j in order]
    ax = _axes(ax, max(5.5, 3.3 + 0.08 * max(map(len, labels))), 0.8 + 0.24 * len(order))
    ax.barh(range(len(order)), importances[order], color=COLOURS[0])
    ax.set_yticks(range(len(order)), labels, **LITERAL)
    ax.set(xlabel="share of the fall in the objective", ylim=(len(order) - 0.4, -0.6))
    return ax


def plot_losses(training: NDArray[np.float64], heldout: NDArray[np.float64], loss: str, ax: Any) -> Any:
    from matplotlib.ticker import MaxNLocator

    ax = _axes(ax, 5.5, 3.4)
    ax.plot(training, label="training", color=COLOURS[0])
    if not np.isnan(heldout).all():
        best = int(np.nanargmin(heldout))
        ax.plot(heldout, label="held-out", color=COLOURS[1])
        ax.plot(best, heldout[best], "o", color=COLOURS[5], label=f"least, at round {best:,}")
    ax.xaxis.set_major_locator(MaxNLocator(integer=True))
    ax.set(xlabel="rounds", ylabel=loss)
    ax.legend(frameon=False)
    return ax


def plot_objective(tree: Tree, heldout: Judges | None, ax: Any) -> Any:
    from matplotlib.ticker import MaxNLocator

    steps = trace(tree)
    splits = np.array([step.node for step in steps[1:]], np.intp)
    leaves = np.cumsum(np.append([1], tree.arrays.n_children[splits] - 1))
    curves: dict[str, Any] = {"training": [step.objective for step in steps]}
    if heldout is not None:
        # Raw frequencies would make the log loss infinite, so it is always taken on smoothed ones.
        is_smoothed = tree.trust is not None or CRITERIA[tree.criterion].heldout_loss == "log"
        curves["held-out" + ", of the smoothed tree" * is_smoothed] = heldout_objectives(tree, heldout, splits)
    ax = _axes(ax, 5.5, 3.4)
    for (label, curve), colour in zip(curves.items(), COLOURS, strict=False):
        ax.plot(leaves, curve, label=label, color=colour, marker="." if len(leaves) <= 40 else None)
    if heldout is not None:
        best = int(np.argmin(curve))
        ax.plot(leaves[best], curve[best], "o", color=COLOURS[5], label=f"least, at {leaves[best]:,} leaves")
    if leaves[-1] > 100:
        ax.set_xscale("log")
    else:
        ax.xaxis.set_major_locator(MaxNLocator(integer=True))
    ax.set(xlabel="leaves", ylabel=CRITERIA[tree.criterion].objective)
    ax.legend(frameon=False)
    return ax
