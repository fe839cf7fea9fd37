"""Every kind of model to a Program."""

from collections import defaultdict
from functools import reduce
from operator import add
from typing import Any

import numpy as np
from numpy.typing import NDArray

from dtcore.data.frame import MISSING
from dtcore.export.program import Answer, Choice, Contains, Cut, Distribution, Fork, Formula, Input, Program, Step, Term
from dtcore.export.subject import Subject, verdicts
from dtcore.rules.rule_list import RuleList
from dtcore.tree.arrays import SPREAD, STOP, Asks
from dtcore.tree.linear import LinearTree
from dtcore.tree.lookups import Lookup
from dtcore.tree.predict import Ensemble
from dtcore.tree.tree import Tree
from dtcore.tree.tree_sum import TreeSum


def lower(subject: Subject) -> Program:
    """The program that predicts what the model does."""
    if isinstance(subject.model, TreeSum):
        return _SumBuilder(subject).sum(subject.model)
    builder, model = _Builder(subject), subject.model
    program = builder.program
    if isinstance(model, Ensemble):
        program.roots = [builder.tree(tree) for tree in model.trees]
        program.scales, program.total = [float(share) for share in model.shares], float(model.total)
    elif isinstance(model, RuleList):
        program.roots, program.scales = [builder.rules(model)], [1.0]
    else:
        root = builder.tree(model.tree, model) if isinstance(model, LinearTree) else builder.tree(model)
        program.roots, program.scales = [root], [1.0]
    return program


def _distribution(a: dict[str, list[Any]], index: int, label: int) -> Distribution:
    held = slice(a["class_start"][index], a["class_start"][index + 1])
    total = reduce(add, a["class_weight"][held])  # The built-in sum rounds otherwise in newer Pythons.
    return Distribution(label, tuple(a["classes"][held]), tuple(weight / total for weight in a["class_weight"][held]))


class _Builder:
    def __init__(self, subject: Subject) -> None:
        self.schema = subject.schema
        self.program = Program(subject.classes, len(self.schema.columns), self.schema.names, subject.costs)
        self.inputs: dict[int, int] = {}
        self.answers: dict[Answer, int] = {}

    def input(self, column: int) -> int:
        if column not in self.inputs:
            self.inputs[column] = len(self.inputs)
            self.program.inputs.append(Input.of(self.schema, column))
        return self.inputs[column]

    def _codes(self, a: dict[str, list[Any]], test: int) -> tuple[int, ...]:
        """The program's codes of the levels that a node or a rule's condition lists."""
        return self._level_codes(a["column"][test], a["levels"][a["level_start"][test] : a["level_start"][test + 1]])

    def _level_codes(self, column: int, levels: list[int]) -> tuple[int, ...]:
        each = self.program.inputs[self.input(column)]
        for level in levels:
            if level not in each.codes:
                each.codes[level] = len(each.levels)
                each.levels.append(self.schema.columns[column].values(level))
        return tuple(each.codes[level] for level in levels)

    def add(self, step: Step) -> int:
        self.program.steps.append(step)
        return len(self.program.steps) - 1

    def answer(self, answer: Answer) -> int:
        """Equal answers are kept once: most of a forest's leaves are alike."""
        if answer not in self.answers:
            self.answers[answer] = self.add(answer)
        return self.answers[answer]

    def tree(self, tree: Tree, linear: LinearTree | None = None) -> int:
        a: dict[str, list[Any]] = {name: array.tolist() for name, array in vars(tree.arrays).items()}
        answers, first = self._answers(tree, a, linear), tree.first_child.tolist()
        places = list(answers)
        for node in np.flatnonzero(tree.arrays.n_children)[::-1].tolist():
            children = slice(first[node], first[node] + a["n_children"][node])
            goes = dict(enumerate(places[children])) | {STOP: answers[node]}
            if SPREAD in (a["missing"][node], a["unseen"][node]):
                goes[SPREAD] = self._fork(a["weight"][children], places[children], answers[node])
            places[node] = self.add(self._test(a, node, goes))
        return places[0]

    def rules(self, rules: RuleList) -> int:
        """From the default backwards. Every condition of a rule fails to the next rule."""
        a: dict[str, list[Any]] = {name: array.tolist() for name, array in vars(rules.arrays).items()}
        trust = (rules.support / (rules.support + rules.alpha * rules.n_classes)).tolist()
        following = -1
        for rule, label in reversed(list(enumerate(rules.majorities.tolist()))):
            passed = self.answer(_distribution(a, rule, label)._replace(trust=trust[rule]))
            for k in reversed(range(a["condition_start"][rule], a["condition_start"][rule + 1])):
                column, asks = a["column"][k], a["asks"][k]
                no, yes = (following, passed) if a["answer"][k] else (passed, following)
                index, missing = self.input(column), passed if a["missing"][k] else following
                codes = self._codes(a, k)
                if asks == Asks.SUBSET:
                    passed = self.add(Choice(index, codes, (*[yes] * len(codes), no), missing))
                elif asks == Asks.CONTAINS:
                    passed = self.add(Contains(index, codes[0], (no, yes), missing))
                elif asks == Asks.GREATER:
                    passed = self.add(Cut(index, (a["threshold"][k],), (no, yes), missing))
                else:
                    passed = self.add(Cut(index, (), (no,), missing))
            following = passed
        return following

    def _fork(self, weights: list[float], targets: list[int], otherwise: int) -> int:
        total = reduce(add, weights)
        parts = [(weight / total, target) for weight, target in zip(weights, targets, strict=True) if weight > 0]
        return self.add(Fork(*zip(*parts, strict=True))) if parts else otherwise

    def _test(self, a: dict[str, list[Any]], node: int, goes: dict[int, int]) -> Step:
        asks, column, missing = a["asks"][node], a["column"][node], goes[a["missing"][node]]
        index = self.input(column)
        if asks == Asks.GREATER:
            return Cut(index, (a["threshold"][node],), (goes[0], goes[1]), missing)
        if asks == Asks.MISSING:
            return Cut(index, (), (goes[0],), missing)
        if asks == Asks.INTERVALS:
            edges = tuple(a["edges"][a["edge_start"][node] : a["edge_start"][node + 1]])
            return Cut(index, edges, tuple(goes[branch] for branch in range(len(edges) + 1)), missing)
        codes = self._codes(a, node)
        if asks == Asks.CONTAINS:
            return Contains(index, codes[0], (goes[0], goes[1]), missing)
        branches = [*a["level_branch"][a["level_start"][node] : a["level_start"][node + 1]], a["unseen"][node]]
        return Choice(index, codes, tuple(goes[branch] for branch in branches), missing)

    def _answers(self, tree: Tree, a: dict[str, list[Any]], linear: LinearTree | None) -> list[int]:
        """The step that answers for each node where a row can end, and for those that it draws on."""
        arrays = tree.arrays
        needed = (arrays.n_children == 0) | (arrays.missing == STOP) | (arrays.unseen == STOP)
        needed[tree.parent[1:][arrays.weight[1:] == 0]] = True
        parent, found = tree.parent.tolist(), [-1] * tree.node_count
        best = verdicts(tree, self.program.costs)[0]
        for node in np.flatnonzero(needed | (tree.trust is not None)).tolist():
            if linear is not None:
                terms = tuple(Term(self.input(column), *rest) for column, *rest in linear.terms(node))
                bounds = float(linear.low[node]), float(linear.high[node])
                found[node] = self.answer(Formula(float(linear.value[node]), terms, *bounds))
            elif not tree.n_classes:
                found[node] = self.answer(Formula(best[node]))
            elif node and not a["weight"][node]:
                found[node] = found[parent[node]]
            else:
                answer = _distribution(a, node, best[node])
                if tree.trust is not None:
                    answer = answer._replace(trust=float(tree.trust[node]), parent=found[parent[node]] if node else -1)
                found[node] = self.answer(answer)
        return found


class _SumBuilder(_Builder):
    """A derived column becomes the number of its thresholds below its value, or -1, so most levels share an answer."""

    def __init__(self, subject: Subject) -> None:
        super().__init__(subject)
        self.derived: dict[int, tuple[int, NDArray[np.float64], bool]] = {}
        """By column: its input, its thresholds, and whether it can be missing."""

    def sum(self, model: TreeSum) -> Program:
        program, arrays = self.program, model.arrays
        rows = [(lookup, values) for lookup in model.lookups for values in lookup.values]
        for column, (lookup, values) in enumerate(rows, len(self.schema.columns)):
            if (asking := arrays.column == column).any():
                thresholds, is_missing = np.unique(arrays.threshold[asking]), np.isnan(values)
                self.derived[column] = -1 - len(program.derived), thresholds, bool(is_missing.any())
                program.derived.append(self._look_up(lookup, np.where(is_missing, -1, thresholds.searchsorted(values))))
        program.roots = [self.answer(Formula(start)) for start in model.baseline.tolist()]
        program.roots += map(self.tree, model.trees)
        scores = [1] if model.link == "logistic" else list(range(len(model.baseline)))
        program.link, program.outputs = model.link, scores * (model.n_rounds + 1)
        program.scales = [1.0] * len(program.roots)
        return program

    def _look_up(self, lookup: Lookup, numbers: NDArray[np.intp]) -> int:
        """The step that gives each key its number. A pair is looked up by its column of fewer levels first."""
        *answers, otherwise = (self.answer(Formula(float(number))) for number in numbers.tolist())
        parts = zip(lookup.columns, lookup.codes(self.schema).tolist(), strict=True)
        (outer, outer_codes), *inner = sorted(parts, key=lambda part: self.schema.columns[part[0]].n_codes)
        targets = dict(zip(outer_codes, answers, strict=True))
        for column, codes in inner:
            within: dict[int, dict[int, int]] = defaultdict(dict)
            for outer_code, code, answer in zip(outer_codes, codes, answers, strict=True):
                within[outer_code][code] = answer
            targets = {code: self._choose(column, each, otherwise) for code, each in within.items()}
        return self._choose(outer, targets, otherwise)

    def _choose(self, column: int, targets: dict[int, int], otherwise: int) -> int:
        index, missing = self.input(column), targets.pop(MISSING, otherwise)
        listed = {level: target for level, target in targets.items() if target != otherwise}
        if not listed:
            return otherwise if missing == otherwise else self.add(Cut(index, (), (otherwise,), missing))
        return self.add(Choice(index, self._level_codes(column, list(listed)), (*listed.values(), otherwise), missing))

    def _test(self, a: dict[str, list[Any]], node: int, goes: dict[int, int]) -> Step:
        if a["column"][node] not in self.derived:
            return super()._test(a, node, goes)
        (index, thresholds, may_be_missing), missing = self.derived[a["column"][node]], goes[a["missing"][node]]
        if a["asks"][node] == Asks.MISSING:
            return Cut(index, (-1.0,), (missing, goes[0]), missing)
        rank = float(thresholds.searchsorted(a["threshold"][node]))
        if may_be_missing and missing != goes[0]:
            return Cut(index, (-1.0, rank), (missing, goes[0], goes[1]), missing)
        return Cut(index, (rank,), (goes[0], goes[1]), goes[0])
