"""A Program as flat tables of two-way nodes. `code/traversal.py` says what each table holds."""

import math
from collections import defaultdict
from itertools import accumulate
from typing import Any

import numpy as np

from dtcore.export.program import ABSENT, LEAST_LEFT, OTHER, Answer, Choice, Contains, Distribution, Fork, Program, Test
from dtcore.kernels.predict.link import LARGEST_EXPONENT
from dtcore.tree.costs import TIE_FACTOR, TIE_OFFSET


def first_slots(program: Program) -> list[int]:
    """Where each input starts in the row of numbers, and then the row's length. Each item or word has a slot more."""
    return [0, *accumulate(1 + len(each.levels) * (each.kind in ("set", "text")) for each in program.inputs)]


def slot_of(test: Test, slots: list[int]) -> int:
    """The place in the row of the number that a test asks about. The derived numbers follow the inputs."""
    slot = slots[test.input] if test.input >= 0 else slots[-1] - 1 - test.input
    return slot + 1 + test.code if isinstance(test, Contains) else slot


class _Flattener:
    def __init__(self, program: Program, slots: list[int]) -> None:
        self.tables: dict[str, list[Any]] = defaultdict(list, START=[0])
        self.slots = slots
        self.places: list[int] = []
        self.pending: list[int] = []
        for step in program.steps:
            if isinstance(step, Answer):
                self.places.append(self._answer(step))
                self.pending.append(0)
            else:
                self.places.append(self._fork(step) if isinstance(step, Fork) else self._test(step))
                onward = step.targets if isinstance(step, Fork) else (*step.targets, step.missing)
                self.pending.append(max(self.pending[target] for target in onward) + isinstance(step, Fork))

    def _add(self, **cells: float) -> None:
        for name, cell in cells.items():
            self.tables[name].append(cell)

    def _node(self, slot: int, threshold: float, low: int, high: int, missing: int) -> int:
        self._add(SLOT=slot, THRESHOLD=threshold, LOW=low, HIGH=high, MISSING=missing)
        return len(self.tables["SLOT"]) - 1

    def _answer(self, step: Answer) -> int:
        if isinstance(step, Distribution):
            parent = -1 if step.parent < 0 else -1 - self.places[step.parent]
            self._add(LABEL=step.label, TRUST=step.trust, PARENT=parent)
            self.tables["TERM"] += step.classes
            self.tables["FACTOR"] += step.frequencies
        else:
            self._add(CONSTANT=step.constant, LEAST=step.low, MOST=step.high)
            for term in step.terms:
                self._add(TERM=self.slots[term.input], FACTOR=term.coefficient, CENTRE=term.centre)
        self._add(START=len(self.tables["TERM"]))
        return 1 - len(self.tables["START"])

    def _fork(self, step: Fork) -> int:
        following = len(self.tables["SLOT"])
        for fraction, target in zip(step.fractions[::-1], step.targets[::-1], strict=True):
            following = self._node(-1, fraction, self.places[target], following, self.places[target])
        return following

    def _test(self, step: Test) -> int:
        slot, missing = slot_of(step, self.slots), self.places[step.missing]
        if isinstance(step, Contains):
            edges, targets = [0.0], list(step.targets)
        elif isinstance(step, Choice):
            edges, targets = _runs(step)
        else:
            edges, targets = list(step.edges), list(step.targets)
        nodes = [self.places[target] for target in targets]
        if not edges:
            edges, nodes = [0.0], nodes * 2
        while edges:  # Pair neighbours off, so that a search takes log2(edges) steps.
            paired = [self._node(slot, edges[i], nodes[i], nodes[i + 1], missing) for i in range(0, len(edges), 2)]
            edges, nodes = edges[1::2], paired + nodes[2 * len(paired) :]
        return nodes[0]


def _runs(step: Choice) -> tuple[list[float], list[int]]:
    """The choice as intervals of codes."""
    other = step.targets[-1]
    starts = {code + 1: other for code in step.codes} | dict(zip(step.codes, step.targets, strict=False))
    edges, targets = [], [other]
    for code in sorted(starts):
        if starts[code] != targets[-1]:
            edges.append(code - 1.0)
            targets.append(starts[code])
    return edges, targets


def flatten(program: Program, slots: list[int] | None = None) -> dict[str, Any]:
    """The value of each constant of `code/traversal.py`, by name. A table with no entries is an empty list.

    `slots` lays the row of numbers out in another way than `first_slots` does.
    """
    flat = _Flattener(program, slots or first_slots(program))
    tables: dict[str, Any] = flat.tables
    n_derived, mixes = len(program.derived), bool(program.classes) and program.link is None
    tables.update(
        ROOT=[flat.places[root] for root in program.derived + program.roots],
        SCALE=[1.0] * n_derived + program.scales,
        OUTPUT=[-1 - flat.slots[-1] - k for k in range(n_derived)] + program.outputs,
        TOTAL=program.total,
        N_ROOTS=n_derived + len(program.roots),
        N_SLOTS=max(flat.slots[-1] + n_derived, 1),
        N_OUTPUTS=len(program.classes) or 1,
        MOST_PENDING=max(flat.pending),
        LEAST_LEFT=LEAST_LEFT,
        OTHER=OTHER,
        ABSENT=ABSENT,
        LARGEST_EXPONENT=float(LARGEST_EXPONENT),
        MIXES=mixes,
        CHOOSES=mixes or program.costs is not None,
        SCORES=program.link is not None,
        SOFTMAX=program.link in ("logistic", "softmax"),
        EXPONENTIAL=program.link == "exp",
        COSTS=program.costs is not None,
        FORKS=program.forks,
        SMOOTHED=any(trust < 1 for trust in tables["TRUST"]),
        LINEAR=bool(tables["CENTRE"]) or any(map(math.isfinite, tables["LEAST"])),
    )
    if (costs := program.costs) is not None:
        tables.update(
            COST_START=np.searchsorted(costs.predicted, np.arange(costs.n_classes + 1)).tolist(),
            TRUE_CLASS=costs.true.tolist(),
            SURCHARGE=costs.surcharges.tolist(),
            TIE_FACTOR=TIE_FACTOR,
            TIE_OFFSET=TIE_OFFSET,
        )
    return tables
