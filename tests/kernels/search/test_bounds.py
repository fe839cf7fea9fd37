"""The bound of each bin, against the score of every cut in it."""

import numpy as np
import pytest
from helpers import oracle_numpy
from helpers.oracle_tables import CRITERIA, as_matrix, problem

from dtcore.data.encode import learn_schema
from dtcore.growth.encoded_table import prepare
from dtcore.growth.grow import start
from dtcore.growth.options import Growth
from dtcore.kernels.grow.grow import Worker
from dtcore.tree.criteria import FOR_NUMBERS


def bounds_of(task, n_classes):
    """The floor, each bin's least value, and its bound."""
    schema, frame = learn_schema(as_matrix(task))
    weights = None if set(task.weights) == {1} else np.array(task.weights)
    training = prepare(frame, schema)
    rows, settings, *_ = start(training, np.array(task.y), weights, Growth(**task.options), n_classes)
    worker = Worker(settings.growing_tree(training.columns, *rows))
    floor, bins = worker.bin_bounds(worker.open_root(0), 0)
    return floor, *np.array(bins).T


def scores_of(task):
    """The value below each cut, and the cut's score with the missing rows on the better side."""
    search, values = oracle_numpy.Search(task), as_matrix(task)[:, 0]
    present = np.array(task.weights) > 0
    known = np.flatnonzero(present & ~np.isnan(values))
    known = known[np.argsort(values[known])]
    total, lacking = search.sums[present].sum(0), search.sums[present & np.isnan(values)].sum(0)
    below = search.sums[known].cumsum(0)[:-1]
    scores = [search.score(np.stack([lower, total - lower], 1), total)[1] for lower in (below, below + lacking)]
    # The oracle's ratio is per unit of weight.
    return values[known][:-1], np.maximum(*scores) / (total[1] if task.criterion == "gain_ratio" else 1)


def one_column(seed, criterion, n_rows=4000, **given):
    rng = np.random.default_rng(seed)
    n_classes = 0 if criterion in FOR_NUMBERS else int(rng.choice([2, 2, 3, 12]))
    drawn = {
        "weights": rng.choice(["none", "whole", "fractional"]),
        "noise": rng.choice([0.05, 1, 30]),
        "min_samples_leaf": int(rng.choice([1, 1, 300])),
    }
    columns = [("numeric", 0, rng.choice([0, 0.2]))]
    return problem(rng, n_rows, columns, n_classes=n_classes, criterion=criterion, **drawn | given), n_classes


@pytest.mark.parametrize("seed", range(20))
@pytest.mark.parametrize("criterion", CRITERIA)
def test_no_cut_scores_above_the_bound_of_its_bin_or_the_floor(criterion, seed):
    task, n_classes = one_column(seed, criterion)
    (floor, least_values, bounds), (values, scores) = bounds_of(task, n_classes), scores_of(task)
    bins, rounding = np.searchsorted(least_values, values, "right") - 1, 1e-9 * max(scores.max(), 1)
    # With missing rows, a run may have been ruled out for one of their two sides only.
    assert (scores <= np.maximum(bounds[bins], floor) + rounding).all()
    if not np.isnan(as_matrix(task)).any():
        assert (scores <= bounds[bins] + rounding).all()
    assert floor <= scores.max() + rounding or np.isnan(as_matrix(task)).any()  # "Is missing" may be the floor.


@pytest.mark.parametrize("criterion", CRITERIA)
def test_bounds_rule_out_most_bins_of_a_telling_column(criterion):
    task, n_classes = one_column(3, criterion, 20_000, noise=0.3, min_samples_leaf=1)
    floor, _, bounds = bounds_of(task, n_classes)
    assert 0 < (bounds > floor).mean() < 0.25
