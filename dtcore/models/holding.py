"""Held-out rows for an estimator: those that the user gives, or a part split off the training rows."""

from typing import Any

import numpy as np

from dtcore.models.learner import Examples, Learner
from dtcore.tree.heldout import HeldOut


def check_heldout(X: Any, y: Any, sample_weight: Any) -> None:
    """Held-out rows are given whole or not at all."""
    if (X is None) != (y is None) or (X is None and sample_weight is not None):
        raise ValueError("held-out rows need both X_val and y_val")


def encode_heldout(model: Learner, X: Any, y: Any, sample_weight: Any) -> HeldOut:
    """The user's rows, with the model's class weights, so that they are judged by the objective it was grown for."""
    model._require_fitted()
    try:
        (frame, targets, weights), _ = model._encode_examples(X, y, sample_weight)
    except ValueError as error:
        raise ValueError(f"in the held-out rows: {error}") from error
    if not model._n_classes():
        return HeldOut(frame, targets, weights)
    known = np.where(targets >= 0, 1.0 if weights is None else weights, 0.0)
    return HeldOut(frame, targets, model._reweigh(np.maximum(targets, 0), known) if known.any() else weights)


def split_off(examples: Examples, fraction: float, seed: int, by_class: bool) -> tuple[Examples, HeldOut]:
    """A random `fraction` of the rows, and of each class, is held out. Every class keeps a training row.

    No cell is copied: both parts are the whole frame, and a row has weight in only one of them.
    """
    frame, y, weights = examples
    weights = np.ones(frame.n_rows) if weights is None else weights
    rows = np.random.default_rng(seed).permutation(np.flatnonzero(weights))
    groups = y[rows] if by_class else np.zeros(len(rows), np.int32)
    order = np.argsort(groups, kind="stable")
    rows, groups = rows[order], groups[order]
    spare = np.flatnonzero(groups[1:] == groups[:-1]) + 1  # All but the first row of each class.
    if not len(spare):
        cause = "1 sample" if len(rows) == 1 else "a single row of each class"
        raise ValueError(f"cannot split held-out rows off {cause}; pass X_val and y_val, or give more rows")
    count = min(max(round(fraction * len(rows)), 1), len(spare))
    held = np.zeros(frame.n_rows, bool)
    held[rows[spare[(2 * np.arange(count) + 1) * len(spare) // (2 * count)]]] = True
    return Examples(frame, y, weights * ~held), HeldOut(frame, y, weights * held)
