"""Gradient boosting as a textbook has it: every loss by its formula, and every split of every leaf tried afresh."""

from itertools import combinations

import numpy as np
from scipy.special import log_expit, log_softmax, xlogy


def row_losses(loss, y, scores, quantile=None):
    """`scores` is scores x rows."""
    score = scores[0]
    match loss:
        case "log_loss" if len(scores) == 1:
            return -log_expit(np.where(y, score, -score))
        case "log_loss":
            return -log_softmax(scores, axis=0)[y, np.arange(len(y))]
        case "squared_error":
            return (y - score) ** 2 / 2
        case "absolute_error":
            return np.abs(y - score)
        case "quantile":
            return np.maximum(quantile * (y - score), (quantile - 1) * (y - score))
        case "poisson":
            return xlogy(y, y) - y * score - y + np.exp(score)
    return y * np.exp(-score) - np.log(y) + score - 1


def finite_differences(loss, y, scores, quantile=None, step=1e-4):
    """Gradients and hessians, each scores x rows. Where K classes step at once, hessians are raised by K / (K - 1)."""
    moves = step * np.eye(len(scores))[:, :, None]
    below, above = (np.array([row_losses(loss, y, scores + s * move, quantile) for move in moves]) for s in (-1, 1))
    hessians = (above + below - 2 * row_losses(loss, y, scores, quantile)) / step**2
    return (above - below) / (2 * step), hessians * len(scores) / max(len(scores) - 1, 1)


def answers(column):
    """Every way in which a query can divide the rows. A column of integers is categorical."""
    if column.dtype.kind == "i":
        levels = np.unique(column)
        return [np.isin(column, some) for n in range(1, len(levels)) for some in combinations(levels[1:], n)]
    missing = np.isnan(column)
    return [(column > cut) | (missing & side) for cut in np.unique(column[~missing]) for side in (False, True)]


def leaves(queries, gradients, hessians, n_leaves, min_rows, ridge, max_depth):
    """A mask of rows for each leaf, after splitting the one that gains most until there are n_leaves."""

    def merit(masks):
        with np.errstate(invalid="ignore"):
            return (masks @ gradients) ** 2 / (masks @ hessians + ridge)

    def best_split(rows, depth):
        yes, no = queries & rows, ~queries & rows
        allowed = (np.minimum(yes.sum(axis=1), no.sum(axis=1)) >= min_rows) & (depth < max_depth)
        gains = np.where(allowed, merit(yes) + merit(no) - merit(rows), 0)
        return gains.max(), rows, yes[gains.argmax()], depth

    found = [best_split(np.ones(len(gradients), bool), 0)]
    while len(found) < n_leaves:
        found.sort(key=lambda leaf: leaf[0])
        if found[-1][0] <= 1e-9:
            break
        _, rows, yes, depth = found.pop()
        found += [best_split(side, depth + 1) for side in (yes, rows & ~yes)]
    return [leaf[1] for leaf in found]


def weighted_quantile(values, weights, quantile):
    order = np.argsort(values)
    return values[order][np.searchsorted(np.cumsum(weights[order]), quantile * weights.sum())]


def first_scores(loss, y, weights, quantile):
    if loss == "log_loss":
        logs = np.log(np.bincount(y, weights))
        return np.diff(logs) if len(logs) == 2 else logs - logs.mean()
    if quantile is not None:
        return [weighted_quantile(y, weights, quantile)]
    mean = np.average(y, weights=weights)
    return [mean if loss == "squared_error" else np.log(mean)]


def boost(model, columns, y, weights):
    """The training rows' scores before the first round and after each, under the options of an estimator."""
    loss, weights = model.loss, weights / weights.mean()
    quantile = 0.5 if loss == "absolute_error" else getattr(model, "quantile", None)
    queries = np.array([mask for column in columns for mask in answers(column)])
    scores = np.outer(first_scores(loss, y, weights, quantile), np.ones(len(y)))
    largest_step = 1 if loss in ("log_loss", "poisson", "gamma") else np.inf
    limits = model.max_leaf_nodes, model.min_samples_leaf, model.l2_regularization, model.max_depth or np.inf
    for _ in range(model.n_estimators + 1):
        yield scores.copy()
        gradients, hessians = finite_differences(loss, y, scores, quantile)
        if quantile is not None:
            gradients, hessians = np.select([scores > y, scores < y], [1 - quantile, -quantile]), np.ones_like(scores)
        elif loss == "poisson":  # The ridge is in rows of the mean target.
            gradients, hessians = (each / np.average(y, weights=weights) for each in (gradients, hessians))
        for own, g, h in zip(scores, gradients * weights, hessians * weights, strict=True):
            for rows in leaves(queries, g, h, *limits):
                step = -g[rows].sum() / (h[rows].sum() + model.l2_regularization)
                if quantile is not None:
                    step = weighted_quantile((y - own)[rows], weights[rows], quantile)
                own[rows] += np.clip(model.learning_rate * step, -largest_step, largest_step)
