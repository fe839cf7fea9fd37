"""What each mistake of a classifier costs, and the class of least expected cost under given probabilities."""

from collections.abc import Mapping
from typing import Any
from weakref import WeakKeyDictionary

import numpy as np
from numpy.typing import NDArray

TIE = 1e-12
"""Expected costs are tied within TIE x (1 + the least), or rounding would choose between 5 x 1/6 and 1 x 5/6."""
TIE_FACTOR, TIE_OFFSET = 1 + TIE, 2 * TIE
"""The same bound for merits, which are 1 less the expected costs."""


def default_cost(true: int, predicted: int) -> float:
    return float(true != predicted)


class Costs:
    """The costs that differ from the default, one or more, by the codes of (true class, predicted class).

    Predicting a class has a merit: 1 less its expected cost. By default that is the class's probability. Each listed
    pair takes off its surcharge x the probability of its true class, so nothing has the size of classes x classes.
    With (bad, good) costing 5, a row that is 27% bad has the merits 0.27 for bad, and 0.73 - 4 x 0.27 for good.
    """

    def __init__(self, listed: Mapping[tuple[int, int], float], n_classes: int) -> None:
        self.listed, self.n_classes = dict(sorted(listed.items())), n_classes
        pairs = sorted(listed, key=lambda pair: pair[::-1])
        self.true, self.predicted = np.array(pairs, np.intp).T.copy()
        """The pairs, in the order of their predicted classes."""
        is_error = self.true != self.predicted
        amounts = np.array([listed[pair] for pair in pairs], np.float64)
        self.lists_every_error = np.count_nonzero(is_error) == n_classes * (n_classes - 1)
        if self.lists_every_error:
            amounts /= min(amounts.max(), 1)  # No default sets the unit then, and in a tiny one all costs would tie.
        self.surcharges = amounts - is_error
        self.named = np.union1d(self.true, self.predicted)
        """The classes of the pairs, rising."""
        self.by_tree: WeakKeyDictionary[Any, NDArray[np.intp]] = WeakKeyDictionary()
        """What the nodes of each tree decide, once that has been asked."""

    def __reduce__(self) -> tuple[Any, ...]:
        return Costs, (self.listed, self.n_classes)

    def surcharges_on(self, predicted: int) -> list[tuple[int, float]]:
        """The true class and the surcharge of each pair with this predicted class."""
        pairs = slice(*np.searchsorted(self.predicted, [predicted, predicted + 1]))
        return list(zip(self.true[pairs].tolist(), self.surcharges[pairs].tolist(), strict=True))

    def charge(self, probabilities: NDArray[np.float64], classes: NDArray[np.intp]) -> NDArray[np.float64]:
        """Turn probabilities into merits, in place. They have a row for each of `classes`, which include `named`."""
        true, predicted = np.searchsorted(classes, [self.true, self.predicted])
        charges = probabilities[true] * self.surcharges[:, None]
        charged, first = np.unique(predicted, return_index=True)
        probabilities[charged] -= charges if len(charged) == len(charges) else np.add.reduceat(charges, first)
        return probabilities

    def decide(self, probabilities: NDArray[np.float64]) -> NDArray[np.intp]:
        """The class of least expected cost for each of rows x classes, the first on ties."""
        merits = self.charge(probabilities.T.copy(), np.arange(self.n_classes))
        decided: NDArray[np.intp] = (merits >= least_tied(merits.max(axis=0))).argmax(axis=0)
        return decided


def least_tied(merit: NDArray[np.float64]) -> NDArray[np.float64]:
    """The least merit that is tied with this one. The exported programs spell the same formula."""
    return merit * TIE_FACTOR - TIE_OFFSET
