"""The option `costs`, which a classifier gets by deriving from CostSensitive."""

import reprlib
from collections.abc import Mapping
from dataclasses import dataclass, field
from itertools import islice
from typing import TYPE_CHECKING, Any, NamedTuple, TypeAlias

from numpy.typing import NDArray

from dtcore.data.scalars import cell_level
from dtcore.models.options import NONE, OptionError, Valid, check_value, number, option
from dtcore.models.predictors import Predictor
from dtcore.models.spec import DataSpec
from dtcore.models.tasks import Classifier
from dtcore.tree.costs import Costs, default_cost

CostsByLabel: TypeAlias = Mapping[tuple[Any, Any], float]
_AMOUNT = number(0)


def _is_cost_table(value: object) -> bool:
    """Raises for a dict with a bad entry, since a message that showed only the dict might cut that entry off."""
    if not isinstance(value, Mapping):
        return False
    for pair, cost in value.items():
        if not isinstance(pair, tuple) or len(pair) != 2:
            raise OptionError(f"a key of costs must be a pair (true class, predicted class), not {reprlib.repr(pair)}")
        check_value(f"costs[{pair!r}]", cost, _AMOUNT)
    return True


_COST_TABLE = Valid("a dict from (true class, predicted class) to a cost", _is_cost_table)


class _Encoded(NamedTuple):
    """Costs, and what they were made of."""

    given: CostsByLabel
    classes: NDArray[Any]
    costs: Costs | None


@dataclass(kw_only=True, eq=False, repr=False)
class CostSensitive(Classifier):
    """A classifier that predicts the class of least expected cost under its probabilities.

    Nothing that it learns depends on the costs. So they are no part of its predictor: predictions, exports and the
    model file all read the option as it is at the time, and cannot disagree.
    """

    costs: CostsByLabel | None = option(None, NONE, _COST_TABLE)

    _PARTS = (*Classifier._PARTS, "_encoded_costs_")  # Keeps it out of pickles; it is made again on first use.
    if TYPE_CHECKING:
        _encoded_costs_: _Encoded | None = field(init=False)
    else:
        _encoded_costs_ = None

    def _costs_for(self, classes: NDArray[Any]) -> Costs | None:
        if self.costs is None:
            return None
        known = self._encoded_costs_
        if known is None or known.classes is not classes or known.given != self.costs:
            check_value("costs", self.costs, NONE, _COST_TABLE)
            known = self._encoded_costs_ = _Encoded(dict(self.costs), classes, _encode(self.costs, classes.tolist()))
        return known.costs

    def _stored_options(self) -> dict[str, Any]:
        self._costs_for(self.classes_)  # Costs that do not fit the classes would give a file that does not load.
        return {**super()._stored_options(), "costs": None if self.costs is None else _plain(self.costs)}

    def _hold(self, spec: DataSpec, predictor: Predictor) -> None:
        super()._hold(spec, predictor)
        self._encoded_costs_ = None  # Every fitted model has all its `_PARTS`, with costs or without.
        self._costs_for(spec.classes)  # A file's costs have not met its classes before.


def _plain(given: CostsByLabel) -> CostsByLabel:
    """With the labels as classes are held: a date as text, a NumPy number as Python's."""
    plain = {}
    for (true, predicted), cost in given.items():
        if (pair := (cell_level(true), cell_level(predicted))) in plain:
            raise ValueError(f"costs names {pair!r} twice")
        plain[pair] = cost
    return plain


def _encode(given: CostsByLabel, labels: list[Any]) -> Costs | None:
    """None if every cost is the default, so that the decisions are then exactly those without costs."""
    codes = {label: code for code, label in enumerate(labels)}
    listed = {}
    for pair, cost in _plain(given).items():
        for label in pair:
            if label not in codes:
                raise ValueError(f"costs names {label!r} in {pair!r}, which is not among the classes {labels[:10]}")
        true, predicted = codes[pair[0]], codes[pair[1]]
        if cost != default_cost(true, predicted):
            listed[true, predicted] = float(cost)
    if not listed or len(labels) == 1:
        return None
    _refuse_senseless(listed, labels)
    return Costs(listed, len(labels))


def _refuse_senseless(listed: Mapping[tuple[int, int], float], labels: list[Any]) -> None:
    """No error may cost less than the right answer, and some error must cost more."""
    errors = {pair: cost for pair, cost in listed.items() if pair[0] != pair[1]}
    for true in range(len(labels)):  # One unlisted error of a class stands for them all.
        unlisted = (code for code in range(len(labels)) if code != true and (true, code) not in listed)
        errors.update({(true, code): default_cost(true, code) for code in islice(unlisted, 1)})
    for (true, predicted), cost in errors.items():
        if cost < (right := listed.get((true, true), 0.0)):
            raise ValueError(
                f"costs makes the right answer {(labels[true], labels[true])!r} cost {right:g}, "
                f"more than the error {(labels[true], labels[predicted])!r}, which costs {cost:g}"
            )
    if all(cost == listed.get((true, true), 0.0) for (true, _), cost in errors.items()):
        what = "no error dearer than the right answer" if any(errors.values()) else "every cost zero"
        raise ValueError(f"costs makes {what}, so no prediction is better than another")
