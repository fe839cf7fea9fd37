"""The kernels and the search behind C4.5's rules, against the same work on plain masks."""

import numpy as np
import pytest
from numpy.testing import assert_array_equal

from dtcore.data.frame import Frame, Sets
from dtcore.data.schema import ColumnSchema, Schema
from dtcore.kernels.rules.coverage import Coverage
from dtcore.rules.conditions import Conditions, list_rows
from dtcore.rules.rule_set import Candidate, RuleSearch
from dtcore.tree.arrays import Asks
from dtcore.tree.prune import confidence_terms, pessimistic_errors

N_ROWS = 333
TERMS = confidence_terms(0.25)


def table(seed, n_rows=N_ROWS):
    """Which rows meet each condition, as masks; the classes; the weights. Long tables have stretches that meet none."""
    rng = np.random.default_rng(seed)
    masks = rng.random((12, n_rows)) < np.linspace(0.5, 0.95, 12)[:, None]
    if n_rows > N_ROWS:
        masks &= (rng.random((12, n_rows // 300 + 1)) < 0.7).repeat(300, axis=1)[:, :n_rows]
    y = np.where(rng.random(n_rows) < 0.15, rng.integers(3, size=n_rows), masks[0] * (1 + masks[1]))
    return masks, y.astype(np.int32), rng.integers(1, 9, n_rows) / 4


def coverage_of(masks, weights=None):
    start = np.append(0, np.cumsum(np.sum(masks, axis=1)))
    ranges = np.column_stack([start[:-1], start[1:], np.zeros((len(masks), 2), np.int64)])
    return Coverage(np.nonzero(masks)[1].astype(np.int32), ranges, len(masks[0]), weights, TERMS)


def test_coverage_is_the_known_rows_that_give_the_answer():
    rng = np.random.default_rng(0)
    numbers = rng.choice([-np.inf, -1, 0, 0.5, 2, np.inf, np.nan], N_ROWS)
    codes, missing = rng.integers(-1, 5, N_ROWS, np.int32), rng.random(N_ROWS) < 0.2
    holds = (rng.random((N_ROWS, 5)) < 0.4) & ~missing[:, None]
    sets = Sets(np.append(0, np.cumsum(holds.sum(axis=1))), np.nonzero(holds)[1].astype(np.int32), missing)
    frame, y = Frame(N_ROWS, columns={0: numbers, 1: codes, 2: sets}), rng.integers(2, size=N_ROWS, dtype=np.int32)
    schema = Schema((ColumnSchema("numeric"), *(ColumnSchema(kind, tuple("abcde")) for kind in ("categorical", "set"))))
    cases = [(0, Asks.GREATER, value, numbers > value, ~np.isnan(numbers)) for value in (-np.inf, -1, 0, 0.5, 1, 2)]
    cases += [(1, Asks.SUBSET, level, codes == level, codes >= 0) for level in (0, 3)]
    cases += [(2, Asks.CONTAINS, level, holds[:, level], ~missing) for level in (0, 3)]
    column, asks, value, yes, known = (np.array(each * 2) for each in zip(*cases, strict=True))
    answer = np.arange(len(column)) < len(cases)
    position = rng.permutation(N_ROWS).astype(np.int32)
    listed, ranges, _ = list_rows(Conditions(column, asks, value, answer), (frame, y, None), schema, 2, position)
    coverage = Coverage(listed, ranges, N_ROWS, None, TERMS)
    for k, mask in enumerate([*np.where(answer[:, None], yes, known & ~yes), y == 0, y == 1]):
        assert_array_equal(coverage.cover(np.array([k], np.int32)).rows(), np.sort(position[mask]))


@pytest.mark.parametrize("weighted", [False, True])
@pytest.mark.parametrize("seed", range(16))
@pytest.mark.parametrize("n_rows", [N_ROWS, 9000])
def test_shortening_drops_the_worst_condition_while_the_rate_does_not_rise(n_rows, seed, weighted):
    masks, y, weights = table(seed, n_rows)

    def rate(rule):
        met = masks[rule].all(axis=0) * (weights if weighted else 1.0)
        return pessimistic_errors([met.sum()], [met[y != 2].sum()], 0.25)[0] / met.sum() if met.any() else 1

    expected = np.random.default_rng(seed).permutation(12)[: 1 + seed % 8].tolist()
    rule = np.array(expected, np.int32)
    while len(expected) > 1:
        fewer = min(([k for k in expected if k != dropped] for dropped in expected), key=rate)
        if rate(fewer) > rate(expected) + 1e-12:
            break
        expected = fewer
    length, found, cover = coverage_of([*masks, y == 2], weights if weighted else None).shorten(rule, 12)
    assert_array_equal(cover.rows(), np.flatnonzero(masks[expected].all(axis=0)))
    assert rule[:length].tolist() == expected and found == pytest.approx(rate(expected))


@pytest.mark.parametrize("seed", range(5))
def test_net_help_is_the_change_in_the_weight_of_right_answers(seed):
    masks, y, weights = table(seed)
    rng = np.random.default_rng(seed)
    rule = rng.permutation(12)[: 1 + seed].astype(np.int32)
    first, answers = rng.integers(3, size=(2, N_ROWS), dtype=np.int32)
    after = np.where(masks[rule].all(axis=0) & (first >= 1), 2, answers)
    expected = weights[after == y].sum() - weights[answers == y].sum()
    assert coverage_of(masks).cover(rule).net_help(2, 1, first, answers, y, weights) == expected


@pytest.mark.parametrize("seed", range(10))
def test_no_single_rule_more_or_less_is_cheaper_than_the_chosen_list(seed):
    masks, y, weights = table(seed)
    rng, search = np.random.default_rng(seed), RuleSearch(y, weights)
    for _ in range(150):
        conditions = rng.permutation(6)[: rng.integers(1, 4)].astype(np.int32)
        search.offer(
            Candidate(conditions, coverage_of(masks).cover(conditions), int(rng.integers(3)), rng.uniform(1, 8))
        )
    *rules, default = search.choose()
    covers = [masks[rule.conditions].all(axis=0) for rule in search.candidates]

    def answers(places, otherwise):
        places = sorted(places)
        return np.select([covers[k] for k in places], [search.candidates[k].label for k in places], otherwise)

    def majority(rows):
        return np.bincount(y[rows], weights[rows]).argmax()

    wrong = weights[answers(range(len(covers)), majority(slice(None))) != y].sum()
    price = max(1, np.log2(2 * (weights.sum() - wrong + 0.5) / (wrong + 0.5)))

    def bits(places):
        errors = weights[(answers(places, majority(default.rows)) if places else majority(default.rows)) != y].sum()
        return price * errors + sum(search.candidates[k].bits for k in places)

    kept = set(search.kept)
    assert kept and all(bits(kept ^ {k}) > bits(kept) - 1e-4 for k in range(len(covers)))
    assert [majority(rule.rows) for rule in rules] == [search.candidates[k].label for k in sorted(kept)]
    assert default.rows.tolist() == np.flatnonzero(answers(kept, -1) < 0).tolist()
